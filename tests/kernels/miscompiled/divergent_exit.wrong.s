	.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
	.amdhsa_code_object_version 6
	.text
	.globl	k
	.p2align	8
	.type	k,@function
k:
	s_load_dwordx4 s[0:3], s[4:5], 0x18
	v_and_b32_e32 v0, 0x3ff, v0
	v_mul_u32_u24_e32 v2, 0x3d1, v0
	v_lshlrev_b32_e32 v8, 2, v0
	v_mul_u32_u24_e32 v3, 0x3f9, v0
	ds_write2st64_b32 v8, v2, v3 offset1:1
	v_mul_u32_u24_e32 v2, 0x421, v0
	v_mul_u32_u24_e32 v3, 0x449, v0
	v_mov_b32_e32 v1, 0
	ds_write2st64_b32 v8, v2, v3 offset0:2 offset1:3
	s_mov_b32 s20, 0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s3, 0
	v_mov_b32_e32 v3, 1
	v_mov_b32_e32 v4, s2
	v_lshlrev_b32_e32 v2, 2, v0
	s_cbranch_scc1 .LBB0_4
	s_load_dword s6, s[4:5], 0x2c
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	s_load_dwordx2 s[12:13], s[4:5], 0x10
	s_ashr_i32 s5, s2, 31
	v_mov_b32_e32 v3, v1
	s_waitcnt lgkmcnt(0)
	s_ashr_i32 s7, s6, 31
	s_mov_b32 s4, s2
	v_lshl_add_u64 v[4:5], s[12:13], 0, v[2:3]
	s_add_u32 s2, s6, 0xfffffbb4
	v_lshl_add_u64 v[6:7], v[0:1], 0, s[6:7]
	s_mov_b64 s[12:13], 0x3e8
	s_addc_u32 s21, s7, -1
	v_lshl_add_u64 v[6:7], v[6:7], 0, s[12:13]
	s_mov_b64 s[14:15], 0
	v_mov_b32_e32 v3, 1
	s_mov_b64 s[12:13], 0
	s_mov_b64 s[18:19], s[4:5]
.LBB0_2:
	s_mov_b64 s[16:17], s[18:19]
	s_add_u32 s18, s16, 2
	s_mov_b64 s[22:23], s[14:15]
	s_addc_u32 s19, s17, 0
	s_add_i32 s26, s20, 1
	s_add_u32 s14, s22, 0x60
	s_addc_u32 s15, s23, 0
	s_add_i32 s24, s16, -1
	s_add_u32 s22, s22, s6
	s_addc_u32 s23, s23, s7
	s_lshl_b64 s[22:23], s[22:23], 2
	s_sext_i32_i16 s24, s24
	s_add_u32 s22, s8, s22
	v_mad_i64_i32 v[10:11], s[24:25], s24, 2, v[0:1]
	s_addc_u32 s23, s9, s23
	s_sub_u32 s24, s4, s18
	s_subb_u32 s25, s5, s19
	s_add_u32 s24, s24, s2
	s_addc_u32 s25, s25, s21
	s_lshl_b64 s[24:25], s[24:25], 2
	v_lshl_add_u64 v[10:11], v[10:11], 2, s[10:11]
	s_add_u32 s24, s10, s24
	global_load_dword v10, v[10:11], off offset:64
	s_addc_u32 s25, s11, s25
	s_load_dword s27, s[24:25], 0x0
	s_sub_u32 s24, s16, s4
	s_subb_u32 s25, s17, s5
	v_lshl_add_u64 v[12:13], s[24:25], 0, v[6:7]
	v_lshl_add_u64 v[12:13], v[12:13], 2, s[10:11]
	global_load_dword v12, v[12:13], off offset:4
	s_load_dword s17, s[22:23], 0x0
	v_lshl_add_u32 v9, s20, 2, v8
	ds_read_b32 v16, v9
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v22, s27
	v_mov_b32_e32 v14, s16
	v_mov_b32_e32 v18, s17
	s_bfe_i64 s[22:23], s[18:19], 0x100000
	s_lshl_b64 s[22:23], s[22:23], 8
	s_cmp_ge_i32 s26, s3
	v_lshl_add_u64 v[20:21], v[4:5], 0, s[22:23]
	s_cselect_b64 s[22:23], -1, 0
	s_mov_b32 s20, s26
	s_waitcnt vmcnt(1)
	v_mad_u64_u32 v[10:11], s[24:25], v3, 31, v[10:11]
	v_mad_u64_u32 v[10:11], s[24:25], v10, 31, v[18:19]
	v_mad_u64_u32 v[10:11], s[24:25], v10, 31, v[22:23]
	v_mad_u64_u32 v[10:11], s[24:25], v10, 31, v[14:15]
	v_mad_u64_u32 v[10:11], s[24:25], v10, 31, v[16:17]
	s_waitcnt vmcnt(0)
	v_mad_u64_u32 v[10:11], s[24:25], v10, 31, v[12:13]
	v_add_u32_e32 v3, 1, v10
	v_and_b32_e32 v9, 31, v3
	v_cmp_eq_u32_e32 vcc, 0, v9
	s_or_b64 s[22:23], vcc, s[22:23]
	s_and_b64 s[22:23], exec, s[22:23]
	s_or_b64 s[12:13], s[22:23], s[12:13]
	global_store_dword v[20:21], v10, off
	s_andn2_b64 exec, exec, s[12:13]
	s_cbranch_execnz .LBB0_2
	s_or_b64 exec, exec, s[12:13]
	v_mov_b32_e32 v4, s16
.LBB0_4:
	v_xor_b32_e32 v0, v3, v4
	global_store_dword v2, v0, s[0:1]
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel k
		.amdhsa_group_segment_fixed_size 1024
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 304
		.amdhsa_user_sgpr_count 8
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 24
		.amdhsa_next_free_sgpr 28
		.amdhsa_accum_offset 24
		.amdhsa_reserve_vcc 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	k, .Lfunc_end0-k
	.set k.num_vgpr, 24
	.set k.num_agpr, 0
	.set k.numbered_sgpr, 28
	.set k.num_named_barrier, 0
	.set k.private_seg_size, 0
	.set k.uses_vcc, 1
	.set k.uses_flat_scratch, 0
	.set k.has_dyn_sized_stack, 0
	.set k.has_recursion, 0
	.set k.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
	.text
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 0
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 0
	.set amdgpu.max_num_named_barrier, 0
	.text
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .name:           in
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .name:           in2
        .offset:         8
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .name:           out
        .offset:         16
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .name:           sums
        .offset:         24
        .size:           8
        .value_kind:     global_buffer
      - .name:           start
        .offset:         32
        .size:           4
        .value_kind:     by_value
      - .name:           n
        .offset:         36
        .size:           4
        .value_kind:     by_value
      - .name:           step
        .offset:         40
        .size:           4
        .value_kind:     by_value
      - .name:           pitch
        .offset:         44
        .size:           4
        .value_kind:     by_value
      - .offset:         48
        .size:           4
        .value_kind:     hidden_block_count_x
      - .offset:         52
        .size:           4
        .value_kind:     hidden_block_count_y
      - .offset:         56
        .size:           4
        .value_kind:     hidden_block_count_z
      - .offset:         60
        .size:           2
        .value_kind:     hidden_group_size_x
      - .offset:         62
        .size:           2
        .value_kind:     hidden_group_size_y
      - .offset:         64
        .size:           2
        .value_kind:     hidden_group_size_z
      - .offset:         66
        .size:           2
        .value_kind:     hidden_remainder_x
      - .offset:         68
        .size:           2
        .value_kind:     hidden_remainder_y
      - .offset:         70
        .size:           2
        .value_kind:     hidden_remainder_z
      - .offset:         88
        .size:           8
        .value_kind:     hidden_global_offset_x
      - .offset:         96
        .size:           8
        .value_kind:     hidden_global_offset_y
      - .offset:         104
        .size:           8
        .value_kind:     hidden_global_offset_z
      - .offset:         112
        .size:           2
        .value_kind:     hidden_grid_dims
      - .offset:         128
        .size:           8
        .value_kind:     hidden_hostcall_buffer
      - .offset:         136
        .size:           8
        .value_kind:     hidden_multigrid_sync_arg
      - .offset:         144
        .size:           8
        .value_kind:     hidden_heap_v1
      - .offset:         152
        .size:           8
        .value_kind:     hidden_default_queue
      - .offset:         160
        .size:           8
        .value_kind:     hidden_completion_action
      - .offset:         248
        .size:           8
        .value_kind:     hidden_queue_ptr
    .group_segment_fixed_size: 1024
    .kernarg_segment_align: 8
    .kernarg_segment_size: 304
    .max_flat_workgroup_size: 64
    .name:           k
    .private_segment_fixed_size: 0
    .sgpr_count:     34
    .sgpr_spill_count: 0
    .symbol:         k.kd
    .uses_dynamic_stack: false
    .vgpr_count:     24
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx950
amdhsa.version:
  - 1
  - 2
...
	.end_amdgpu_metadata
