	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 6
	.text
	.p2align	2
	.type	callee,@function
callee:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_mov_b32 s1, s33
	s_add_i32 s33, s32, 0xff
	s_and_b32 s33, s33, 0xffffff00
	s_mov_b32 s0, s33
	v_lshl_add_u32 v0, v0, 2, s0
	v_mov_b32_e32 v1, 1
	scratch_store_dword v0, v1, off sc0 sc1
	s_mov_b32 s2, s34
	s_mov_b32 s34, s32
	s_addk_i32 s32, 0x200
	s_mov_b32 s32, s34
	s_mov_b32 s34, s2
	s_mov_b32 s33, s1
	s_waitcnt vmcnt(0)
	s_setpc_b64 s[30:31]
.Lfunc_end0:
	.size	callee, .Lfunc_end0-callee
	.set .Lcallee.num_vgpr, 2
	.set .Lcallee.num_agpr, 0
	.set .Lcallee.numbered_sgpr, 35
	.set .Lcallee.num_named_barrier, 0
	.set .Lcallee.private_seg_size, 256
	.set .Lcallee.uses_vcc, 0
	.set .Lcallee.uses_flat_scratch, 0
	.set .Lcallee.has_dyn_sized_stack, 0
	.set .Lcallee.has_recursion, 0
	.set .Lcallee.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
	.text
	.globl	k
	.p2align	8
	.type	k,@function
k:
	v_mov_b32_e32 v40, v0
	v_mov_b32_e32 v0, 7
	scratch_store_dword off, v0, off sc0 sc1
	s_load_dwordx2 s[34:35], s[4:5], 0x10
	s_load_dwordx4 s[36:39], s[4:5], 0x0
	s_mov_b32 s12, s8
	s_mov_b32 s13, s9
	s_add_u32 s8, s4, 24
	s_addc_u32 s9, s5, 0
	s_mov_b32 s14, s10
	s_getpc_b64 s[16:17]
	s_add_u32 s16, s16, callee@rel32@lo+4
	s_addc_u32 s17, s17, callee@rel32@hi+12
	s_mov_b64 s[10:11], s[6:7]
	s_mov_b32 s32, 32
	s_mov_b64 s[4:5], s[0:1]
	s_mov_b64 s[6:7], s[2:3]
	v_mov_b32_e32 v31, v40
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v0, s34
	s_waitcnt vmcnt(0)
	s_swappc_b64 s[30:31], s[16:17]
	s_mov_b32 s6, 0
	v_and_b32_e32 v0, 0x3ff, v40
	v_mov_b32_e32 v4, 0
	s_mov_b32 s7, 0xc2fc0000
	v_not_b32_e32 v1, 63
	v_mov_b32_e32 v2, 0x42800000
	s_mov_b32 s8, 0xf800000
	v_mov_b32_e32 v3, 0x260
.LBB1_1:
	v_xor_b32_e32 v6, s6, v0
	v_ashrrev_i32_e32 v7, 31, v6
	v_lshl_add_u64 v[8:9], v[6:7], 2, s[38:39]
	global_load_dword v5, v[8:9], off
	v_mul_lo_u32 v8, v6, v6
	v_mul_lo_u32 v6, v8, v6
	v_cmp_gt_f32_e32 vcc, s7, v4
	v_ashrrev_i32_e32 v7, 31, v6
	v_ashrrev_i32_e32 v9, 31, v8
	v_lshl_add_u64 v[8:9], v[8:9], 2, s[38:39]
	v_lshl_add_u64 v[6:7], v[6:7], 2, s[38:39]
	v_cndmask_b32_e32 v10, 0, v2, vcc
	global_load_dword v11, v[6:7], off
	v_add_f32_e32 v4, v4, v10
	global_load_dword v10, v[8:9], off
	v_exp_f32_e32 v4, v4
	v_cndmask_b32_e32 v12, 0, v1, vcc
	v_ldexp_f32 v4, v4, v12
	v_cmp_gt_f32_e32 vcc, s8, v4
	s_add_i32 s6, s6, 1
	v_mul_f32_e32 v12, 0x4f800000, v4
	v_cndmask_b32_e32 v4, v4, v12, vcc
	v_sqrt_f32_e32 v6, v4
	s_cmp_lt_i32 s6, s35
	v_add_u32_e32 v7, -1, v6
	v_fma_f32 v8, -v7, v6, v4
	v_cmp_ge_f32_e64 s[0:1], 0, v8
	v_add_u32_e32 v8, 1, v6
	v_fma_f32 v9, -v8, v6, v4
	v_cmp_lt_f32_e64 s[2:3], 0, v9
	v_cmp_class_f32_e64 s[4:5], v4, v3
	v_cndmask_b32_e64 v6, v6, v7, s[0:1]
	v_cndmask_b32_e64 v6, v6, v8, s[2:3]
	v_mul_f32_e32 v7, 0x37800000, v6
	v_cndmask_b32_e32 v6, v6, v7, vcc
	v_cndmask_b32_e64 v4, v6, v4, s[4:5]
	s_waitcnt vmcnt(2)
	v_div_scale_f32 v6, s[0:1], v5, v5, v4
	v_rcp_f32_e32 v7, v6
	v_div_scale_f32 v8, vcc, v4, v5, v4
	v_fma_f32 v9, -v6, v7, 1.0
	v_fmac_f32_e32 v7, v9, v7
	v_mul_f32_e32 v9, v8, v7
	v_fma_f32 v12, -v6, v9, v8
	v_fmac_f32_e32 v9, v12, v7
	v_fma_f32 v6, -v6, v9, v8
	v_div_fmas_f32 v6, v6, v7, v9
	v_div_fixup_f32 v4, v6, v5, v4
	s_waitcnt vmcnt(0)
	v_add_f32_e32 v4, v4, v10
	v_mul_f32_e32 v4, v4, v11
	s_cbranch_scc1 .LBB1_1
	v_mov_b32_e32 v0, 0
	global_store_dword v0, v4, s[36:37] offset:4
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel k
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 288
		.amdhsa_kernarg_size 280
		.amdhsa_user_sgpr_count 8
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 41
		.amdhsa_next_free_sgpr 40
		.amdhsa_accum_offset 44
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
.Lfunc_end1:
	.size	k, .Lfunc_end1-k
	.set k.num_vgpr, max(41, .Lcallee.num_vgpr)
	.set k.num_agpr, max(0, .Lcallee.num_agpr)
	.set k.numbered_sgpr, max(40, .Lcallee.numbered_sgpr)
	.set k.num_named_barrier, max(0, .Lcallee.num_named_barrier)
	.set k.private_seg_size, 32+max(.Lcallee.private_seg_size)
	.set k.uses_vcc, or(1, .Lcallee.uses_vcc)
	.set k.uses_flat_scratch, or(0, .Lcallee.uses_flat_scratch)
	.set k.has_dyn_sized_stack, or(0, .Lcallee.has_dyn_sized_stack)
	.set k.has_recursion, or(0, .Lcallee.has_recursion)
	.set k.has_indirect_call, or(0, .Lcallee.has_indirect_call)
	.section	.AMDGPU.csdata,"",@progbits
	.text
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 2
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 35
	.set amdgpu.max_num_named_barrier, 0
	.text
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .name:           out
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .name:           in
        .offset:         8
        .size:           8
        .value_kind:     global_buffer
      - .name:           i
        .offset:         16
        .size:           4
        .value_kind:     by_value
      - .name:           n
        .offset:         20
        .size:           4
        .value_kind:     by_value
      - .offset:         24
        .size:           4
        .value_kind:     hidden_block_count_x
      - .offset:         28
        .size:           4
        .value_kind:     hidden_block_count_y
      - .offset:         32
        .size:           4
        .value_kind:     hidden_block_count_z
      - .offset:         36
        .size:           2
        .value_kind:     hidden_group_size_x
      - .offset:         38
        .size:           2
        .value_kind:     hidden_group_size_y
      - .offset:         40
        .size:           2
        .value_kind:     hidden_group_size_z
      - .offset:         42
        .size:           2
        .value_kind:     hidden_remainder_x
      - .offset:         44
        .size:           2
        .value_kind:     hidden_remainder_y
      - .offset:         46
        .size:           2
        .value_kind:     hidden_remainder_z
      - .offset:         64
        .size:           8
        .value_kind:     hidden_global_offset_x
      - .offset:         72
        .size:           8
        .value_kind:     hidden_global_offset_y
      - .offset:         80
        .size:           8
        .value_kind:     hidden_global_offset_z
      - .offset:         88
        .size:           2
        .value_kind:     hidden_grid_dims
      - .offset:         104
        .size:           8
        .value_kind:     hidden_hostcall_buffer
      - .offset:         112
        .size:           8
        .value_kind:     hidden_multigrid_sync_arg
      - .offset:         120
        .size:           8
        .value_kind:     hidden_heap_v1
      - .offset:         128
        .size:           8
        .value_kind:     hidden_default_queue
      - .offset:         136
        .size:           8
        .value_kind:     hidden_completion_action
      - .offset:         224
        .size:           8
        .value_kind:     hidden_queue_ptr
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 280
    .max_flat_workgroup_size: 1024
    .name:           k
    .private_segment_fixed_size: 288
    .sgpr_count:     46
    .sgpr_spill_count: 0
    .symbol:         k.kd
    .uses_dynamic_stack: false
    .vgpr_count:     41
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...
	.end_amdgpu_metadata
