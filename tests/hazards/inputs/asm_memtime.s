	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:                                      ; @k
; %bb.0:
	s_load_dword s2, s[4:5], 0x8
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	v_and_b32_e32 v0, 0x3ff, v0
                                        ; kill: killed $sgpr4_sgpr5
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u32 v1, v0, 2, s2
	;;#ASMSTART
	s_memtime s[2:3]
	;;#ASMEND
	ds_read_b32 v1, v1
	v_mul_lo_u32 v0, s2, v0
	v_mov_b32_e32 v2, 0
	s_waitcnt lgkmcnt(0)
	v_xor_b32_e32 v0, v0, v1
	;;#ASMSTART
	s_waitcnt lgkmcnt(0)
	;;#ASMEND
	global_store_dword v2, v0, s[0:1]
	s_endpgm
