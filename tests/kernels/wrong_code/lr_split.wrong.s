	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 6
	.text
	.globl	k
	.p2align	8
	.type	k,@function
k:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	;;#ASMSTART
	s_mov_b32 s0, 1
	;;#ASMEND
	v_writelane_b32 v13, s0, 0
	;;#ASMSTART
	s_mov_b32 s24, 2
	s_mov_b32 s20, 3
	s_mov_b32 s0, 4
	;;#ASMEND
	v_writelane_b32 v13, s0, 1
	v_and_b32_e32 v12, 0x3ff, v0
	;;#ASMSTART
	s_mov_b32 s0, 5
	;;#ASMEND
	v_writelane_b32 v13, s0, 2
	;;#ASMSTART
	s_mov_b32 s0, 6
	;;#ASMEND
	v_writelane_b32 v13, s0, 3
	;;#ASMSTART
	s_mov_b32 s0, 7
	;;#ASMEND
	v_writelane_b32 v13, s0, 4
	;;#ASMSTART
	s_mov_b32 s0, 8
	s_mov_b32 vcc_hi, 9
	;;#ASMEND
	v_writelane_b32 v13, s0, 5
	;;#ASMSTART
	s_mov_b32 s0, 10
	;;#ASMEND
	v_writelane_b32 v13, s0, 6
	;;#ASMSTART
	s_mov_b32 s0, 11
	s_mov_b32 s15, 12
	;;#ASMEND
	v_writelane_b32 v13, s0, 7
	;;#ASMSTART
	s_mov_b32 s0, 13
	s_mov_b32 s14, 14
	;;#ASMEND
	v_writelane_b32 v13, s0, 8
	;;#ASMSTART
	s_mov_b32 s0, 15
	s_mov_b32 s11, 16
	s_mov_b32 s23, 17
	s_mov_b32 s22, 18
	;;#ASMEND
	v_writelane_b32 v13, s0, 9
	;;#ASMSTART
	s_mov_b32 s0, 19
	v_mov_b32 v9, 20
	v_mov_b32 v15, 21
	v_mov_b32 v0, 22
	;;#ASMEND
	scratch_store_b32 off, v0, off offset:12
	v_writelane_b32 v13, s0, 10
	s_mov_b32 s0, exec_lo
	;;#ASMSTART
	v_mov_b32 v5, 23
	v_mov_b32 v1, 24
	v_mov_b32 v14, 25
	v_mov_b32 v6, 26
	;;#ASMEND
	s_wait_xcnt 0x0
	;;#ASMSTART
	v_mov_b32 v0, 27
	;;#ASMEND
	scratch_store_b32 off, v0, off offset:4
	s_wait_xcnt 0x0
	;;#ASMSTART
	v_mov_b32 v0, 28
	;;#ASMEND
	scratch_store_b32 off, v0, off
	;;#ASMSTART
	v_mov_b32 v10, 29
	;;#ASMEND
	s_wait_xcnt 0x0
	v_cmpx_gt_u32_e32 5, v12
	s_cbranch_execz .LBB0_2
	;;#ASMSTART
	s_mov_b32 s1, 31
	s_mov_b32 s2, 32
	s_mov_b32 s3, 33
	s_mov_b32 s4, 34
	s_mov_b32 s5, 35
	s_mov_b32 s6, 36
	s_mov_b32 s7, 37
	s_mov_b32 s8, 38
	s_mov_b32 s9, 39
	v_mov_b32 v0, 40
	v_mov_b32 v2, 41
	v_mov_b32 v3, 42
	v_mov_b32 v4, 43
	; use s1
	; use s2
	; use s3
	; use s4
	; use s5
	; use s6
	; use s7
	; use s8
	; use s9
	; use v0
	; use v2
	; use v3
	; use v4
	; use vcc_hi
	;;#ASMEND
	v_readlane_b32 s1, v13, 8
	;;#ASMSTART
	; use s1
	; use v6
	; use v5
	;;#ASMEND
	scratch_load_b32 v0, off, off
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	;;#ASMEND
.LBB0_2:
	s_wait_xcnt 0x0
	s_or_b32 exec_lo, exec_lo, s0
	v_readlane_b32 s0, v13, 1
	;;#ASMSTART
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 6
	v_mov_b32_e32 v8, v5
	;;#ASMSTART
	; use s24
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 9
	;;#ASMSTART
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 5
	;;#ASMSTART
	; use s20
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 3
	s_mov_b32 s2, exec_lo
	s_mov_b32 s13, s15
	;;#ASMSTART
	; use s15
	; use s23
	; use s11
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 7
	;;#ASMSTART
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 4
	;;#ASMSTART
	; use s0
	; use s22
	; use vcc_hi
	;;#ASMEND
	scratch_store_b32 off, v10, off offset:16
	;;#ASMSTART
	; use v10
	; use v5
	;;#ASMEND
	scratch_store_b32 off, v6, off offset:8
	;;#ASMSTART
	; use v6
	; use v15
	;;#ASMEND
	s_wait_xcnt 0x0
	v_cmpx_gt_u32_e32 6, v12
	s_cbranch_execz .LBB0_4
	v_dual_mov_b32 v0, v9 :: v_dual_mov_b32 v2, v15
	s_mov_b32 s3, s23
	s_mov_b32 s13, s15
	v_readlane_b32 s0, v13, 2
	s_mov_b32 s23, s3
	v_dual_mov_b32 v9, v0 :: v_dual_mov_b32 v15, v2
	;;#ASMSTART
	v_mov_b32 v0, 45
	v_mov_b32 v2, 46
	v_mov_b32 v3, 47
	v_mov_b32 v4, 48
	v_mov_b32 v5, 49
	v_mov_b32 v6, 50
	; use v0
	; use v2
	; use v3
	; use v4
	; use v5
	; use v6
	; use s0
	;;#ASMEND
	v_readlane_b32 s0, v13, 4
	;;#ASMSTART
	; use s15
	; use s3
	; use s0
	; use s14
	; use s20
	;;#ASMEND
	v_readlane_b32 s0, v13, 1
	;;#ASMSTART
	; use s0
	;;#ASMEND
	scratch_load_b32 v0, off, off
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	;;#ASMEND
	scratch_load_b32 v0, off, off offset:4
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	; use v14
	; use v9
	;;#ASMEND
.LBB0_4:
	s_mov_b32 s7, s11
	v_mov_b32_e32 v7, v14
	s_wait_xcnt 0x0
	s_or_b32 exec_lo, exec_lo, s2
	v_cmp_gt_u32_e32 vcc_lo, 7, v12
	v_readlane_b32 s3, v13, 10
	;;#ASMSTART
	; use s3
	;;#ASMEND
	s_mov_b32 s0, exec_lo
	s_delay_alu instid0(SALU_CYCLE_1)
	s_and_b32 s1, s0, vcc_lo
	v_mov_b32_e32 v6, v1
	s_mov_b32 exec_lo, s1
	s_cbranch_execz .LBB0_6
	;;#ASMSTART
	s_mov_b32 s1, 52
	s_mov_b32 s2, 53
	v_mov_b32 v0, 54
	v_mov_b32 v1, 55
	v_mov_b32 v2, 56
	v_mov_b32 v3, 57
	v_mov_b32 v4, 58
	; use s1
	;;#ASMEND
	v_readlane_b32 s1, v13, 2
	;;#ASMSTART
	; use s2
	; use v0
	; use v1
	; use v2
	; use v3
	; use v4
	; use s24
	; use s1
	;;#ASMEND
	v_readlane_b32 s1, v13, 9
	;;#ASMSTART
	; use s1
	;;#ASMEND
	v_readlane_b32 s1, v13, 5
	;;#ASMSTART
	; use s1
	;;#ASMEND
	v_readlane_b32 s1, v13, 7
	;;#ASMSTART
	; use s1
	; use s14
	; use s22
	; use v6
	;;#ASMEND
	scratch_load_b32 v0, off, off
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	;;#ASMEND
	scratch_load_b32 v0, off, off offset:8
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	;;#ASMEND
	scratch_load_b32 v0, off, off offset:4
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	;;#ASMEND
.LBB0_6:
	s_wait_xcnt 0x0
	s_or_b32 exec_lo, exec_lo, s0
	s_mov_b32 s0, s14
	s_mov_b32 s1, s22
	v_readlane_b32 s6, v13, 0
	;;#ASMSTART
	; use s23
	; use s0
	;;#ASMEND
	v_readlane_b32 s4, v13, 7
	;;#ASMSTART
	; use s4
	; use s7
	;;#ASMEND
	v_readlane_b32 s8, v13, 3
	;;#ASMSTART
	; use s8
	; use s1
	; use vcc_hi
	; use s13
	;;#ASMEND
	v_readlane_b32 s9, v13, 2
	;;#ASMSTART
	; use s9
	;;#ASMEND
	v_readlane_b32 s5, v13, 5
	;;#ASMSTART
	; use s5
	; use s24
	; use s3
	;;#ASMEND
	v_readlane_b32 s2, v13, 9
	;;#ASMSTART
	; use s2
	; use s20
	; use v7
	; use v8
	;;#ASMEND
	scratch_load_b32 v1, off, off offset:4 th:TH_LOAD_LU
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v1
	;;#ASMEND
	scratch_load_b32 v0, off, off offset:12 th:TH_LOAD_LU
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	;;#ASMEND
	scratch_load_b32 v2, off, off offset:16 th:TH_LOAD_LU
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v2
	; use s6
	;;#ASMEND
	v_readlane_b32 s6, v13, 1
	;;#ASMSTART
	; use s24
	; use s20
	; use s6
	; use s9
	; use s8
	;;#ASMEND
	v_readlane_b32 s6, v13, 4
	;;#ASMSTART
	; use s6
	; use s5
	; use vcc_hi
	;;#ASMEND
	v_readlane_b32 s5, v13, 6
	;;#ASMSTART
	; use s5
	; use s4
	; use s13
	;;#ASMEND
	v_readlane_b32 s4, v13, 8
	;;#ASMSTART
	; use s4
	; use s0
	; use s2
	; use s7
	; use s23
	; use s1
	; use s3
	; use v9
	; use v15
	; use v0
	; use v8
	; use v6
	; use v7
	;;#ASMEND
	scratch_load_b32 v0, off, off offset:8 th:TH_LOAD_LU
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	; use v1
	;;#ASMEND
	scratch_load_b32 v0, off, off th:TH_LOAD_LU
	s_wait_loadcnt 0x0
	;;#ASMSTART
	; use v0
	; use v2
	;;#ASMEND
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel k
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 24
		.amdhsa_kernarg_size 40
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 16
		.amdhsa_next_free_sgpr 25
		.amdhsa_named_barrier_count 0
		.amdhsa_reserve_vcc 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_fp16_overflow 0
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 6
		.amdhsa_round_robin_scheduling 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	k, .Lfunc_end0-k
	.set k.num_vgpr, 16
	.set k.num_agpr, 0
	.set k.numbered_sgpr, 25
	.set k.num_named_barrier, 0
	.set k.private_seg_size, 24
	.set k.uses_vcc, 1
	.set k.uses_flat_scratch, 0
	.set k.has_dyn_sized_stack, 0
	.set k.has_recursion, 0
	.set k.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
	.text
	.globl	rows
	.p2align	8
	.type	rows,@function
rows:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	s_clause 0x1
	s_load_b96 s[8:10], s[4:5], 0x10
	s_load_b128 s[0:3], s[4:5], 0x0
	v_mov_b32_e32 v1, 0
	v_and_b32_e32 v0, 0x3ff, v0
	s_mov_b32 s11, 0
	s_wait_kmcnt 0x0
	s_lshl_b64 s[4:5], s[8:9], 1
	s_mul_u64 s[6:7], s[8:9], 3
	s_lshl_b64 s[12:13], s[8:9], 2
	s_mul_u64 s[14:15], s[8:9], 5
	s_mul_u64 s[16:17], s[8:9], 6
	s_mul_u64 s[18:19], s[8:9], 7
.LBB1_1:
	v_bitop3_b32 v2, v0, 0x3ff, s11 bitop3:0x48
	s_add_nc_u64 s[20:21], s[2:3], s[8:9]
	s_add_nc_u64 s[22:23], s[2:3], s[4:5]
	s_add_nc_u64 s[24:25], s[2:3], s[6:7]
	s_add_nc_u64 s[26:27], s[2:3], s[12:13]
	s_clause 0x4
	global_load_b32 v3, v2, s[2:3] scale_offset
	global_load_b32 v4, v2, s[20:21] scale_offset
	global_load_b32 v5, v2, s[22:23] scale_offset
	global_load_b32 v6, v2, s[24:25] scale_offset
	global_load_b32 v7, v2, s[26:27] scale_offset
	s_add_nc_u64 s[28:29], s[2:3], s[14:15]
	s_add_nc_u64 s[30:31], s[2:3], s[16:17]
	s_clause 0x1
	global_load_b32 v8, v2, s[28:29] scale_offset
	global_load_b32 v9, v2, s[30:31] scale_offset
	s_add_nc_u64 s[34:35], s[2:3], s[18:19]
	s_add_co_i32 s11, s11, 1
	global_load_b32 v10, v2, s[34:35] scale_offset
	s_cmp_lt_i32 s11, s10
	s_wait_loadcnt 0x7
	v_add_f32_e32 v1, v1, v3
	s_add_nc_u64 s[2:3], s[20:21], s[8:9]
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	s_add_nc_u64 s[2:3], s[2:3], s[8:9]
	s_wait_loadcnt 0x6
	v_add_f32_e32 v1, v1, v4
	s_add_nc_u64 s[2:3], s[2:3], s[8:9]
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	s_add_nc_u64 s[2:3], s[2:3], s[8:9]
	s_wait_loadcnt 0x5
	v_add_f32_e32 v1, v1, v5
	s_add_nc_u64 s[2:3], s[2:3], s[8:9]
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	s_add_nc_u64 s[2:3], s[2:3], s[8:9]
	s_wait_loadcnt 0x4
	v_add_f32_e32 v1, v1, v6
	s_add_nc_u64 s[2:3], s[2:3], s[8:9]
	s_wait_loadcnt 0x3
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_add_f32_e32 v1, v1, v7
	s_wait_loadcnt 0x2
	v_add_f32_e32 v1, v1, v8
	s_wait_loadcnt 0x1
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_add_f32_e32 v1, v1, v9
	s_wait_loadcnt 0x0
	v_add_f32_e32 v1, v1, v10
	s_cbranch_scc1 .LBB1_1
	v_mov_b32_e32 v0, 0
	global_store_b32 v0, v1, s[0:1]
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel rows
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 288
		.amdhsa_user_sgpr_count 8
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 11
		.amdhsa_next_free_sgpr 36
		.amdhsa_named_barrier_count 0
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_fp16_overflow 0
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 3
		.amdhsa_round_robin_scheduling 0
	.end_amdhsa_kernel
	.text
.Lfunc_end1:
	.size	rows, .Lfunc_end1-rows
	.set rows.num_vgpr, 11
	.set rows.num_agpr, 0
	.set rows.numbered_sgpr, 36
	.set rows.num_named_barrier, 0
	.set rows.private_seg_size, 0
	.set rows.uses_vcc, 0
	.set rows.uses_flat_scratch, 0
	.set rows.has_dyn_sized_stack, 0
	.set rows.has_recursion, 0
	.set rows.has_indirect_call, 0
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
  - .args:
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
      - .address_space:  constant
        .name:           c
        .offset:         16
        .size:           8
        .value_kind:     global_buffer
      - .name:           n
        .offset:         24
        .size:           4
        .value_kind:     by_value
      - .name:           stride
        .offset:         32
        .size:           8
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 40
    .max_flat_workgroup_size: 64
    .name:           k
    .private_segment_fixed_size: 24
    .sgpr_count:     27
    .sgpr_spill_count: 11
    .symbol:         k.kd
    .uses_dynamic_stack: false
    .vgpr_count:     16
    .vgpr_spill_count: 5
    .wavefront_size: 32
  - .args:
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
      - .name:           stride
        .offset:         16
        .size:           8
        .value_kind:     by_value
      - .name:           n
        .offset:         24
        .size:           4
        .value_kind:     by_value
      - .offset:         32
        .size:           4
        .value_kind:     hidden_block_count_x
      - .offset:         36
        .size:           4
        .value_kind:     hidden_block_count_y
      - .offset:         40
        .size:           4
        .value_kind:     hidden_block_count_z
      - .offset:         44
        .size:           2
        .value_kind:     hidden_group_size_x
      - .offset:         46
        .size:           2
        .value_kind:     hidden_group_size_y
      - .offset:         48
        .size:           2
        .value_kind:     hidden_group_size_z
      - .offset:         50
        .size:           2
        .value_kind:     hidden_remainder_x
      - .offset:         52
        .size:           2
        .value_kind:     hidden_remainder_y
      - .offset:         54
        .size:           2
        .value_kind:     hidden_remainder_z
      - .offset:         72
        .size:           8
        .value_kind:     hidden_global_offset_x
      - .offset:         80
        .size:           8
        .value_kind:     hidden_global_offset_y
      - .offset:         88
        .size:           8
        .value_kind:     hidden_global_offset_z
      - .offset:         96
        .size:           2
        .value_kind:     hidden_grid_dims
      - .offset:         112
        .size:           8
        .value_kind:     hidden_hostcall_buffer
      - .offset:         120
        .size:           8
        .value_kind:     hidden_multigrid_sync_arg
      - .offset:         128
        .size:           8
        .value_kind:     hidden_heap_v1
      - .offset:         136
        .size:           8
        .value_kind:     hidden_default_queue
      - .offset:         144
        .size:           8
        .value_kind:     hidden_completion_action
      - .offset:         232
        .size:           8
        .value_kind:     hidden_queue_ptr
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 288
    .max_flat_workgroup_size: 1024
    .name:           rows
    .private_segment_fixed_size: 0
    .sgpr_count:     36
    .sgpr_spill_count: 0
    .symbol:         rows.kd
    .uses_dynamic_stack: false
    .vgpr_count:     11
    .vgpr_spill_count: 0
    .wavefront_size: 32
amdhsa.target:   amdgcn-amd-amdhsa--gfx1250
amdhsa.version:
  - 1
  - 2
...
	.end_amdgpu_metadata
