"""MIR instruction forms for the hazard oracle, in groups from which a sequence draws evenly."""

import re

X, M = "implicit $exec", "implicit $mode, implicit $exec"
MODE = "implicit-def $mode, implicit $mode"

VALU = [
    f"<v> = V_MOV_B32_e32 {{<v>|<s>|0}}, {X}",
    f"<v> = V_ADD_F32_e32 {{<v>|<s>}}, <v>, {M}",
    f"<v> = V_LSHL_ADD_U32_e64 {{8|<v>}}, <v>, <v>, {X}",
    f"<v2> = V_FMA_F64_e64 0, <v2>, 0, <v2>, 0, <v2>, 0, 0, {M}",
    f"<v> = V_{{EXP|RCP|SQRT}}_F32_e32 <v>, {M}",
]
GCN_VALU = [
    *VALU[:2],
    *VALU[3:],
    f"<v2> = V_RCP_F64_e32 <v2>, {M}",
    f"<v> = V_MOV_B32_dpp <=>, <v>, 1, 15, 15, 0, {X}",
    f"<v> = V_ADD_F32_dpp <=>, 0, <v>, 0, <v>, 280, 15, 15, 1, {M}",
    f"<v> = V_OR_B32_sdwa 0, <v>, 0, <v>, 0, {{0|5|6}}, 0, 6, {{1|6}}, {X}",
    f"<v> = V_MOV_B32_sdwa 0, <v>, 0, {{1|6}}, 0, {{4|6}}, {X}",
]
MASKS = [
    f"<s> = V_READFIRSTLANE_B32 <v>, {X}",
    "<s> = V_READLANE_B32 <v>, {<s>|3}",
    "<v> = V_WRITELANE_B32 {<s>, 1|0, <s>|<s>, $m0}, <=>",
    f"V_CMP_EQ_U32_e32 {{0|<s>}}, <v>, implicit-def $vcc, {X}",
    f"<s2> = V_CMP_LT_U32_e64 <v>, <v>, {X}",
    f"V_CMPX_EQ_U32_e32 0, <v>, implicit-def $vcc, implicit-def $exec, {X}",
    f"<v> = V_CNDMASK_B32_e32 0, <v>, implicit $vcc, {X}",
    f"<v> = V_CNDMASK_B32_e64 0, 0, 0, <v>, <s2>, {X}",
    f"<v>, <s2> = V_ADD_CO_U32_e64 <v>, <v>, 0, {X}",
    f"<v> = V_ADDC_U32_e32 0, <v>, implicit-def $vcc, implicit $vcc, {X}",
    f"<v>, $vcc = V_DIV_SCALE_F32_e64 0, $vgpr1, 0, $vgpr1, 0, <v>, 0, 0, {M}",
    f"<v> = V_DIV_FMAS_F32_e64 0, <v>, 0, <v>, 0, <v>, 0, 0, implicit $mode, implicit $vcc, {X}",
]
FILLERS = ["$sgpr40 = S_MOV_B32 0", "S_NOP {0|1|4}", f"V_NOP_e32 {X}", "$vgpr99 = IMPLICIT_DEF"]
SCALAR_LOADS = ["<s> = S_LOAD_DWORD_IMM <s2>, 0, 0", "<s2> = S_LOAD_DWORDX2_IMM <s2>, 0, 0"]
SCALAR = [
    "{<s>|$m0|$m0} = S_MOV_B32 {<s>|0}",
    "S_WAITCNT 0",
    f"S_SETREG_B32 <s>, {{1|3|2049}}, {MODE}",
    "<s> = S_GETREG_B32 {1|3}, implicit $mode",
    f"S_SENDMSG 1, {X}, implicit $m0",
    "<s> = S_MOVRELS_B32 $sgpr30, implicit $m0, implicit $sgpr30",
    *SCALAR_LOADS,
]
MEMORY = [
    f"<v> = BUFFER_LOAD_DWORD_OFFEN <v>, <s4>, {{<s>|0}}, 0, 0, 0, {X}",
    f"BUFFER_STORE_DWORDX4_OFFSET <v4>, <s4>, {{<s>|0}}, 0, 0, 0, {X}",
    f"BUFFER_STORE_DWORDX2_OFFSET <v2>, <s4>, 0, 0, 0, 0, {X}",
    f"<v> = FLAT_LOAD_DWORD <v2>, 0, 0, {X}, implicit $flat_scr",
    f"FLAT_STORE_DWORDX3 <v2>, <v3>, 0, 0, {X}, implicit $flat_scr",
    f"<v> = FLAT_ATOMIC_ADD_RTN <v2>, <v>, 0, 1, {X}, implicit $flat_scr",
    f"<v> = DS_READ_B32 <v>, 0, 0, implicit $m0, {X}",
    f"DS_WRITE_B64 <v>, <v2>, 0, 0, implicit $m0, {X}",
]
GFX9_MEMORY = [
    f"<v2> = GLOBAL_LOAD_DWORDX2_SADDR <s2>, <v>, 0, 0, {X}",
    f"GLOBAL_STORE_DWORDX4 <v2>, <v4>, 0, 0, {X}",
    f"BUFFER_LOAD_DWORD_LDS_OFFEN <v>, <s4>, 0, 0, 0, 0, {X}, implicit $m0",
]
GFX9_VALU = [
    VALU[2],
    f"<v> = V_PK_ADD_F16 {{8|0}}, <v>, 8, <v>, 0, 0, 0, 0, 0, {M}",
    f"<v> = V_MAX3_U16_e64 {{0|4|8}}, <v>, 0, <v>, 0, <v>, 0, 0, {X}",
]
CDNA_VALU = [
    f"<v> = V_ACCVGPR_READ_B32_e64 <a>, {X}",
    f"<a> = V_ACCVGPR_WRITE_B32_e64 {{<v>|0}}, {X}",
    f"<v> = V_DOT2C_F32_F16_e32 <v>, <v>, <=>, {M}",
    f"<v> = V_DOT2_F32_F16 8, <v>, 8, <v>, 8, {{<v>|0}}, 0, 0, 0, 0, 0, {M}",
    f"<v> = V_FMA_MIXHI_F16 {{0|8}}, <v>, 0, <v>, 0, <v>, 0, <=>, 0, 0, {M}",
]
GFX942_VALU = [
    f"<v2> = V_PK_MUL_F32 {{8|0}}, <v2>, 8, <v2>, 0, 0, 0, 0, 0, {M}",
    f"<v> = V_CVT_PK_FP8_F32_e64 {{0|8}}, <v>, 0, <v>, <=>, 0, {M}",
    f"<v> = V_CVT_SR_FP8_F32_e64 {{0|8}}, <v>, 0, <v>, {{0|4}}, <=>, 0, {M}",
]
GFX950_VALU = [
    f"<v> = V_CVT_SCALEF32_PK_FP4_F16_e64 {{0|8}}, <v>, 0, <v>, {{0|4}}, <=>, 0, {M}",
    f"<v> = V_CVT_SCALEF32_PK_FP8_F32_e64 {{0|8}}, <v>, 0, <v>, 0, <v>, <=>, 0, {M}",
    f"<v> = V_CVT_SCALEF32_F16_FP8_e64 {{0|4|8}}, <v>, 0, <v>, <=>, 0, {M}",
    f"$vgpr0, $vgpr1 = V_PERMLANE{{16|32}}_SWAP_B32_e32 $vgpr0, $vgpr1, {X}",
    f"<v> = V_CVT_SCALEF32_PK_FP4_F32_e64 {{0|8}}, <v>, 0, <v>, {{0|4}}, <v>, <=>, 0, {M}",
    f"<v> = V_CVT_SCALEF32_SR_PK_FP4_F16_e64 0, <v>, 0, <v>, {{0|4}}, <v>, <=>, 0, {M}",
    f"<v> = V_CVT_SCALEF32_SR_FP8_F32_e64 {{0|8}}, <v>, 0, <v>, {{0|4}}, <v>, <=>, 0, {M}",
]

# (the CPUs that have it, opcode, width of D and C, width of A and B)
MFMAS = [
    ("9(08|0a|42|50)", "F32_4X4X1F32", 4, 1),
    ("9(08|0a|42|50)", "F32_16X16X4F32", 4, 1),
    ("9(08|0a|42|50)", "F32_16X16X1F32", 16, 1),
    ("9(08|0a|42|50)", "F32_32X32X2F32", 16, 1),
    ("9(08|0a|42|50)", "F32_4X4X4F16", 4, 2),
    ("9(08|0a|42|50)", "F32_16X16X4F16", 16, 2),
    ("9(08|0a|42|50)", "F32_16X16X16F16", 4, 2),
    ("9(08|0a|42|50)", "F32_32X32X8F16", 16, 2),
    ("9(08|0a|42|50)", "F32_32X32X4F16", 32, 2),
    ("9(08|0a)", "I32_16X16X16I8", 4, 1),
    ("9(0a|42|50)", "F32_32X32X8BF16_1K", 16, 2),
    ("9(0a|42|50)", "F64_4X4X4F64", 2, 2),
    ("9(0a|42|50)", "F64_16X16X4F64", 8, 2),
    ("942", "F32_32X32X4XF32", 16, 2),
    ("9(42|50)", "I32_16X16X32I8", 4, 2),
    ("9(42|50)", "F32_32X32X16_FP8_FP8", 16, 2),
    ("950", "F32_16X16X32_F16", 4, 4),
    ("950", "I32_32X32X32_I8", 16, 4),
]
SPARSE_MFMAS = [
    f"<v4> = V_SMFMAC_F32_16X16X32_F16_e64 <v2>, <v4>, <v>, 0, 0, <=>, {M}",
    f"<v16> = V_SMFMAC_I32_32X32X32_I8_e64 <v2>, <v4>, <v>, 0, 0, <=>, {M}",
]
SCALED_MFMAS = [
    f"<v4> = V_MFMA_F32_16X16X128_F8F6F4_f4_f8_vgprcd_e64 <v4>, <v8>, <v4>, 4, 0, {M}",
    f"<v16> = V_MFMA_F32_32X32X64_F8F6F4_f8_f8_vgprcd_e64 <v8>, <v8>, <=>, 0, 1, {M}",
    "<v4> = V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_vgprcd_e64 <v4>, <v4>, {<=>|0}, 4, 4, "
    f"<v>, <v>, {{0|4|8}}, 0, {M}",
]
WMMAS = {
    "gfx11": [
        f"<v8> = V_WMMA_F32_16X16X16_F16_twoaddr_w32 8, <v8>, 8, <v8>, 8, <=>, 0, 0, {X}",
    ],
    "gfx120": [
        f"<v8> = V_WMMA_F32_16X16X16_F16_w32_twoaddr 8, <v4>, 8, <v4>, 8, <=>, 0, 0, {X}",
        f"<v8> = V_SWMMAC_F32_16X16X32_F16_w32_twoaddr 8, <v4>, 8, <v8>, <=>, <v>, 0, 0, 0, {X}",
    ],
    "gfx125": [
        f"<v8> = V_WMMA_F32_16X16X32_BF16_w32_twoaddr 8, <v8>, 8, <v8>, 8, <=>, 0, 0, 0, 0, {X}",
        f"<v8> = V_WMMA_F32_16X16X4_F32_w32_twoaddr 8, <v2>, 8, <v2>, 8, <=>, 0, 0, 0, 0, {X}",
        f"<v8> = V_WMMA_I32_16X16X64_IU8_w32_twoaddr 8, <v8>, 8, <v8>, <=>, 0, 0, 0, 0, {X}",
        f"<v8> = V_WMMA_F32_16X16X128_FP8_FP8_w32_twoaddr <v16>, <v16>, 8, <=>, 0, 0, 0, 0, {X}",
        "<v8> = V_WMMA_F32_16X16X128_F8F6F4_{f8_f8_w32_twoaddr <v16>, <v16>, 8, <=>, 0, 0"
        f"|f4_f4_w32_twoaddr <v8>, <v8>, 8, <=>, 4, 4}}, 0, 0, {X}",
        "<v8> = V_SWMMAC_F32_16X16X64_F16_w32_twoaddr 8, <v8>, 8, <v16>, <=>, <v>, "
        f"0, 0, 0, 0, 0, {X}",
        "<v8> = V_SWMMAC_I32_16X16X128_IU8_w32_twoaddr 8, <v8>, 8, <v16>, <=>, <v2>, "
        f"0, 0, 0, 0, 0, {X}",
    ],
}
GFX1250_VALU = [
    f"<v2> = V_RCP_F64_e32 <v2>, {M}",
    f"<s> = V_S_RCP_F32_e64 0, <s>, 0, 0, {M}",
    f"<s> = V_READFIRSTLANE_B32 <v>, {X}",
    f"<v> = V_EXP_F32_e32 <s>, {M}",
    "$vgpr0, $vgpr1 = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx1250 {$vgpr2|$vgpr34}, $vgpr3, "
    f"{X}, {X}, {X}",
]


def forms_for(cpu):
    def only(pattern, forms):
        return forms if re.match(f"gfx({pattern})", cpu) else []

    if cpu.startswith("gfx1"):
        wmmas = [form for start, forms in WMMAS.items() for form in only(start[3:], forms)]
        groups = [VALU + only("125", GFX1250_VALU), FILLERS, wmmas, only("10|125", SCALAR_LOADS)]
    else:
        groups = [
            GCN_VALU + only("9", GFX9_VALU),
            MASKS,
            SCALAR,
            MEMORY + only("9", GFX9_MEMORY),
            FILLERS,
            only("9(08|0a|42|50)", CDNA_VALU) + only("942|950", GFX942_VALU),
            only("950", GFX950_VALU),
            _mfmas(cpu) + only("942|950", SPARSE_MFMAS) + only("950", SCALED_MFMAS),
            _mfmas(cpu),
        ]
    return [group for group in groups if group]


def _mfmas(cpu):
    files = [("a", "")] if cpu == "gfx908" else [("a", ""), ("v", "_vgprcd"), ("v", "_vgprcd")]
    return [
        f"<{file}{wide}> = V_MFMA_{name}{suffix}_e64 {{<v{narrow}>|<a{narrow}>}}, <v{narrow}>, "
        f"{{<=>|<{file}{wide}>}}, 0, 0, 0, {M}"
        for cpus, name, wide, narrow in MFMAS
        if re.match(f"gfx{cpus}", cpu)
        for file, suffix in files
    ]
