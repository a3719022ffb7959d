	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
k:                                      ; @k
; %bb.0:                                ; %entry
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	s_clause 0x2
	s_load_b64 s[8:9], s[4:5], 0x0
	s_load_b128 s[0:3], s[4:5], 0x10
	s_load_b32 s6, s[4:5], 0x28
	v_and_b32_e32 v2, 0x3ff, v0
	s_mov_b32 s7, 0
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_dual_mov_b32 v1, 0 :: v_dual_lshlrev_b32 v0, 2, v2
	s_wait_kmcnt 0x0
	v_add_nc_u64_e32 v[0:1], s[8:9], v[0:1]
.LBB0_1:                                ; %loop
                                        ; =>This Inner Loop Header: Depth=1
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_2) | instid1(SALU_CYCLE_1)
	v_mul_lo_u32 v3, v2, v2
	buffer_load_b32 v5, v2, s[0:3], null offen
	s_add_co_i32 s7, s7, 1
	s_cmp_lt_i32 s7, s6
	v_mul_lo_u32 v4, v3, v3
	s_delay_alu instid0(VALU_DEP_1)
	v_mul_lo_u32 v3, v4, v3
	s_wait_xcnt 0x0
	buffer_load_b32 v6, v4, s[0:3], null offen
	v_mul_lo_u32 v2, v3, v3
	buffer_load_b32 v7, v3, s[0:3], null offen
	global_atomic_add_u32 v2, v[0:1], v2, off th:TH_ATOMIC_RETURN scope:SCOPE_DEV
	s_wait_loadcnt 0x2
	s_wait_xcnt 0x1
	v_add_nc_u32_e32 v3, v5, v6
	s_wait_loadcnt 0x1
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_mul_lo_u32 v3, v3, v7
	s_wait_loadcnt 0x0
	v_xor_b32_e32 v2, v3, v2
	s_cbranch_scc1 .LBB0_1
; %bb.2:                                ; %exit
	s_load_b64 s[0:1], s[4:5], 0x20
	v_mov_b32_e32 v0, 0
	s_wait_kmcnt 0x0
	global_store_b32 v0, v2, s[0:1]
	s_endpgm
