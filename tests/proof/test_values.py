"""Each rule of the static proof, with a change that it must accept and one that it must not."""

from random import Random

import pytest
from proofs import ENTER, LEAVE, masked, objection

from wavesched.ir.opcodes import real_opcodes

ALL_USED = "s_waitcnt vmcnt(0) lgkmcnt(0); use v0; use v1; use v2; use v3; use s0; use s1"
MFMA = "v_mfma_f32_32x32x8_f16"
NORMALIZED = """s_mov_b64 v_mov_b32 v_readlane_b32 v_writelane_b32 v_pk_add_f32 v_pk_mov_b32
    s_addk_i32 s_and_saveexec_b64 v_sub_f32 v_cmpx_gt_u32 v_mad_u64_u32 v_pack_b32_f16
    s_setreg_b32 v_bfrev_b32 v_cvt_pk_bf16_f32 v_mfma_f32_32x32x8_f16 s_cmpk_lt_u32"""
OPERANDS = "v1 v[2:3] a0 s1 s[2:3] exec vcc vcc_lo m0 1 -2.0 1e99 off null v1.h -v2 f@rel32@lo"


@pytest.mark.parametrize(
    ("first", "second", "may_swap"),
    [
        ("v_add_u32 v0, v1, v2", "v_add_u32 v3, v1, v2", True),
        ("v_add_u32 v0, v1, v2", "v_add_u32 v3, v0, v2", False),
        ("v_add_u32 v0, v1, v2", "v_add_u32 v1, v3, v2", False),
        ("v_mov_b32 v0, 1", "v_mov_b32 v0, 2", False),
        ("s_add_u32 s0, s0, 1", "s_add_u32 s1, s1, 1", True),
        ("s_add_u32 s0, s0, 1", "s_addc_u32 s1, s1, 0", False),
        ("s_mov_b64 exec, s[0:1]", "v_mov_b32 v0, 1", False),
        ("ds_read_b32 v0, v1", "ds_read_b32 v2, v3", True),
        ("ds_read_b32 v0, v1", "ds_write_b32 v2, v3", False),
        ("ds_write_b32 v0, v1", "ds_write_b32 v0, v2", False),
        ("ds_write_b32 v0, v1", "global_load_dword v2, v[4:5], off", True),
        ("ds_write_b32 v0, v1", "flat_load_dword v2, v[4:5]", False),
        ("s_load_dword s0, s[4:5], 0", "global_store_dword v[4:5], v1, off", False),
        ("global_load_lds_dword v[4:5], off", "ds_read_b32 v0, v1", False),
        ("global_load_dword v0, v[4:5], off sc0 sc1", "global_load_dword v1, v[6:7], off", False),
        ("global_atomic_add v[4:5], v1, off", "ds_read_b32 v0, v1", False),
        ("s_barrier", "ds_read_b32 v0, v1", False),
        ("s_barrier", "v_mov_b32 v0, 1", True),
        ("s_mov_b32 s0, 1", "v_movrels_b32 v0, v4", True),
        ("s_mov_b32 m0, 1", "v_movrels_b32 v0, v4", False),
        ("v_mov_b32 v5, 1", "v_movrels_b32 v0, v4", False),
        ("s_mov_b64 exec, s[8:9]", "v_movreld_b32 v0, v4", False),
        ("s_barrier", "scratch_load_dword v0, off, s4", True),
        ("s_barrier", "ds_bpermute_b32 v0, v1, v2", True),
        ("s_setprio 1", "v_mov_b32 v0, 1", True),
        ("s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0", "v_add_f32 v0, v1, v2", False),
        ("s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0", "v_mov_b32 v0, v1", True),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0", "v_mov_b32 v0, v1", False),
        ("s_getpc_b64 s[0:1]", "v_mov_b32 v0, 1", False),
        ("s_mov_b32 s20, 1", "s_swappc_b64 s[30:31], s[4:5]", False),
    ],
)
def test_only_independent_instructions_swap(first, second, may_swap):
    found = objection(f"{first}; {second}; {ALL_USED}", f"{second}; {first}; {ALL_USED}")
    assert (found is None) == may_swap, found


@pytest.mark.parametrize(
    ("cpu", "before", "pair", "after"),
    [
        ("gfx803", "", "s_mov_b32 m0, -1; ds_read_b32 v0, v1", ""),
        ("gfx900", "", "s_mov_b32 m0, 4; ds_add_u32 v0, v1 gds", ""),
        ("gfx900", "", "s_mov_b32 flat_scratch_lo, s0; flat_load_dword v0, v[2:3]", ""),
        ("gfx900", "", "s_mov_b64 vcc, 0; s_mov_b32 s0, src_vccz", ""),
        ("gfx900", "", "s_add_u32 s1, s1, 1; s_mov_b32 s0, src_scc", ""),
        ("gfx900", "", "s_mov_b64 vcc, 0; v_div_fmas_f32 v0, v1, v2, v3", ""),
        ("gfx900", "", "s_mov_b32 s5, 0; s_mov_b32 s5, 1", "s_movrels_b32 s0, s4; s_mov_b32 s5, 2"),
        ("gfx900", "s_set_gpr_idx_on s0, gpr_idx(DST)", "v_mov_b32 v0, 1; v_mov_b32 v1, 2", ""),
        ("gfx900", "", "s_add_u32 s0, s0, 1; s_add_u32 s1, s1, 1", "s_branch b; b:; .long 0"),
        ("gfx900", "s_getpc_b64 s[0:1]", "s_add_u32 s0, s0, f@rel32@lo+4; s_nop 0", ""),
        ("gfx900", "", "s_mov_b32 vcc_lo, 0; s_mov_b64 vcc, vcc", "s_cbranch_vccz b; use v9; b:"),
    ],
)
def test_what_operands_leave_unsaid_is_seen(cpu, before, pair, after):
    swapped = "; ".join(reversed(pair.split("; ")))
    old, new = (f"{before}; {middle}; {after}; {ALL_USED}" for middle in (pair, swapped))
    assert objection(old, f"s_nop 0; {old}", cpu) is None
    assert objection(old, new, cpu)


def renamed(code, cpu="gfx942"):
    """Moves the value `T` from v5, where it overwrites a dead one, to v6."""
    old, new = (f"v_mul_f32 v5, v1, v1; {code}".replace("T", name) for name in ("v5", "v6"))
    return objection(old, new, cpu)


@pytest.mark.parametrize(
    "code",
    [
        "v_add_u32 T, v1, v2; use T",
        f"v_add_u32 T, v1, v2; {masked('use T', 'a')}",
        masked("v_add_u32 T, v1, v2; use T", "a"),
        f"{masked('v_add_u32 T, v1, v2', 'a')}; {masked('use T', 'b')}",
        f"{ENTER}; v_mov_b32 T, 1; s_xor_b64 exec, exec, s[10:11]; v_mov_b32 T, 2; {LEAVE}; use T",
        f"v_mov_b32 T, 0; a:; {masked('v_add_u32 T, T, v1', 'b')}; s_cbranch_scc1 a; use T",
        "s_cbranch_scc0 a; v_mov_b32 T, 1; s_branch b; a:; v_mov_b32 T, 2; b:; use T",
        "s_mov_b64 s[4:5], 0; v_mov_b32 T, 0; a:; v_add_u32 T, 1, T; v_cmp_gt_u32 vcc, T, v0;"
        "s_or_b64 s[4:5], vcc, s[4:5]; s_andn2_b64 exec, exec, s[4:5]; s_cbranch_execnz a;"
        "s_or_b64 exec, exec, s[4:5]; use T",
        "v_add_u32 T, v1, v2; v_mov_b32_dpp v0, T row_shr:1; use v0",
        "v_mov_b32_dpp T, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1; use T",
        "v_writelane_b32 T, s3, 7; v_readlane_b32 s0, T, 7; use s0",
        "v_cvt_f16_f32 T, v1; use T",
        "v_fma_mixlo_f16 T, v1, v2, v3; v_fma_mixhi_f16 T, v2, v2, v3; use T",
        "v_fma_mixlo_f16 T, v1, v2, v3; ds_write_b16 v0, T",
        "v_add_u16_sdwa T, v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD; use T".replace(
            "UNUSED", "unused"
        ),
        masked("v_add_u32 T, v1, v2; v_readfirstlane_b32 s0, T; use s0", "a"),
    ],
)
def test_a_value_may_move_to_a_register_whose_old_lanes_are_never_read(code):
    assert renamed(code) is None


@pytest.mark.parametrize(
    "code",
    [
        f"{masked('v_add_u32 T, v1, v2', 'a')}; use T",
        f"{masked('v_add_u32 T, v1, v2')}; s_and_b64 exec, exec, s[6:7]; use T",
        f"a:; {masked('v_mov_b32 T, v1', 'b')}; s_cbranch_scc1 a; use T",
        "s_cbranch_scc0 a; v_mov_b32 T, 1; a:; use T",
        f"{ENTER}; v_mov_b32 T, 1; a:; use T; {LEAVE}; s_cbranch_scc1 a",
        # The mask has the same name in each trip, but other lanes.
        f"{masked('v_mov_b32 T, 1')}; a:; {masked('use T')}; s_not_b64 s[8:9], s[8:9];"
        "s_cbranch_scc1 a",
        masked("v_add_u32 T, v1, v2; v_mov_b32_dpp v0, T row_shr:1; use v0"),
        masked("v_add_u32 T, v1, v2; v_readlane_b32 s0, T, 3; use s0"),
        masked("v_add_u32 T, v1, v2; v_readfirstlane_b32 s0, T") + "; use s0",
        masked("v_add_u32 T, v1, v2; ds_bpermute_b32 v0, v1, T; s_waitcnt 0; use v0"),
        masked("v_add_u32 T, v1, v2; v_mfma_f32_4x4x1_16b_f32 a[0:3], T, v1, 0; use a0"),
        masked("v_add_u32 T, v1, v2; ds_read_b64_tr_b16 v[2:3], T; s_waitcnt 0; use v2"),
        "v_mov_b32_dpp T, v1 row_shr:1; use T",
        "v_mov_b32_dpp T, v1 row_shr:1 row_mask:0x5 bound_ctrl:1; use T",
        "v_writelane_b32 T, s3, 7; use T",
        "v_writelane_b32 T, s3, 7; v_readlane_b32 s0, T, 8; use s0",
        f"{masked('v_writelane_b32 T, s3, 7', 'a')}; v_readlane_b32 s0, T, 7; use s0",
        "ds_read_u16_d16_hi T, v1; s_waitcnt 0; use T",
        "v_add_u16_sdwa T, v1, v2 dst_sel:WORD_1 dst_unused:unused_preserve; use T",
        "v_add_u16_sdwa T, v1, v2 dst_sel:WORD_1; use T",
        "v_fma_f16 T, v1, v2, v3; use T",
        "v_mad_u16 T, v1, v2, v3 op_sel:[0,0,0,1]; use T",
        "v_fma_mixlo_f16 T, v1, v2, v3; use T",
        "v_fma_mixlo_f16 T, v1, v2, v3; ds_write_b16_d16_hi v0, T",
        "v_cvt_pk_fp8_f32 T, v1, v2; use T",
        "v_fmac_f32 T, v1, v2; use T",
        "v_mov_b32 T, 1; s_swappc_b64 s[30:31], s[4:5]",
        "v_mov_b32 T, 1; s_set_gpr_idx_on s0, gpr_idx(SRC0); v_mov_b32 v0, v1; s_set_gpr_idx_off",
        "v_mov_b32 T, 1; s_setpc_b64 s[30:31]",
    ],
)
def test_a_value_may_not_leave_old_lanes_or_bits_that_are_read(code):
    assert renamed(code, "gfx950")


@pytest.mark.parametrize(("gathered", "is_restored"), [("vcc, s[4:5]", True), ("vcc, 0", False)])
def test_exec_is_known_again_after_a_divergent_loop(gathered, is_restored):
    loop = (
        f"s_mov_b64 s[4:5], 0; a:; v_not_b32 v0, v0; v_cmp_gt_u32 vcc, v1, v0;"
        f"s_or_b64 s[4:5], {gathered}; s_andn2_b64 exec, exec, s[4:5]; s_cbranch_execnz a;"
        "s_or_b64 exec, exec, s[4:5]"
    )
    found = renamed(f"{loop}; v_not_b32 T, v1; v_readlane_b32 s0, T, 3; use s0")
    assert (found is None) == is_restored, found


def test_sixteen_bit_results_keep_the_high_half_from_gfx10():
    assert renamed("v_cvt_f16_f32 T, v1; use T", "gfx1030")
    assert renamed("v_cvt_f16_f32 T, v1; v_pack_b32_f16 v0, T, T; use v0", "gfx1030") is None


@pytest.mark.parametrize(
    ("old", "new", "is_equal"),
    [
        ("v_add_u32 v0, v1, v2", "v_add_u32_e64 v0, v2, v1", True),
        ("v_sub_u32 v0, v1, v2", "v_sub_u32 v0, v2, v1", False),
        ("s_min_i32 s0, s2, s3; use src_scc", "s_min_i32 s0, s3, s2; use src_scc", False),
        ("v_sub_u32 v0, v1, v2", "v_subrev_u32 v0, v2, v1", True),
        ("v_cmp_gt_i32 s[0:1], v1, v2", "v_cmp_lt_i32 vcc, v2, v1; s_mov_b64 s[0:1], vcc", True),
        ("v_cmp_gt_i32 s[0:1], v1, v2", "v_cmp_lt_i32 s[0:1], v1, v2", False),
        ("v_fmac_f32 v0, v1, v2", "v_fma_f32 v0, v2, v1, v0", True),
        ("v_fmac_f32 v0, v1, v2", "v_fma_f32 v0, v0, v1, v2", False),
        ("s_movk_i32 s9, 0xff00; s_add_i32 s0, s0, s9", "s_addk_i32 s0, 0xff00", True),
        ("s_add_i32 s0, s0, 0xff00", "s_addk_i32 s0, 0xff00", False),
        ("v_mov_b32 v0, 0x80000000", "v_bfrev_b32 v0, 1", True),
        ("v_mov_b32 v9, 1.0; v_add_f16 v0, v9, v1", "v_add_f16 v0, 1.0, v1", False),
        ("v_accvgpr_write_b32 a0, v1; v_accvgpr_read_b32 v0, a0", "v_mov_b32 v0, v1", True),
        ("v_mov_b32 v0, v1", "v_mov_b32_e64 v0, -v1", False),
        ("v_mul_f32 v9, v1, v1", "", True),
        ("global_load_dword v9, v[4:5], off", "", False),
        (
            "v_pk_mov_b32 v[0:1], v[2:3], v[4:5] op_sel:[1,0]",
            "v_mov_b32 v0, v3; v_mov_b32 v1, v4",
            True,
        ),
        (
            "v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]",
            "v_mov_b32 v0, v1; v_mov_b32 v1, v0",
            False,
        ),
        (
            "v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[1,0] neg_hi:[0,1]",
            "v_sub_f32 v1, v3, v4; v_add_f32 v0, v2, v4",
            True,
        ),
        (
            "v_pk_mul_f32 v[0:1], v[0:1], v[4:5] op_sel_hi:[0,1]",
            "v_mul_f32 v0, v0, v4; v_mul_f32 v1, v0, v5",
            False,
        ),
        ("v_pk_mul_f32 v[0:1], v[2:3], 2.0", "v_mul_f32 v0, 2.0, v2; v_mul_f32 v1, 2.0, v3", False),
        (masked("v_mov_b32 v0, 1; use v1", "a"), masked("v_mov_b32 v0, 1; use v1"), True),
        (masked("s_mov_b32 s9, 1; use s9", "a"), masked("s_mov_b32 s9, 1; use s9"), True),
        (masked("s_mov_b32 s0, 1", "a"), masked("s_mov_b32 s0, 1"), False),
        (masked("s_barrier", "a"), masked("s_barrier"), False),
        (masked("s_load_dword s9, s[4:5], 0", "a"), masked("s_load_dword s9, s[4:5], 0"), False),
        (masked("s_mov_b64 exec, -1; use v1", "a"), masked("s_mov_b64 exec, -1; use v1"), False),
        (masked("v_writelane_b32 v0, s3, 1", "a"), masked("v_writelane_b32 v0, s3, 1"), False),
        (
            f"v_not_b32 v0, v1; {masked('use v2', 'a')}",
            f"{masked('use v2', 'a')}; v_not_b32 v0, v1",
            True,
        ),
        (
            f"v_not_b32 v0, v1; {masked('use v2', 'a')}",
            masked("use v2; v_not_b32 v0, v1", "a"),
            False,
        ),
        (
            f"s_not_b32 s0, s1; {masked('use v2', 'a')}",
            masked("use v2; s_not_b32 s0, s1", "a"),
            False,
        ),
        ("s_cbranch_scc0 a; use v9; a:", "s_cbranch_scc1 a; use v9; a:", False),
        ("s_cbranch_scc0 a; use v9; a:", "use v9; s_cbranch_scc0 a; a:", False),
        (
            "a:; v_swap_b32 v0, v1; s_cbranch_scc0 a",
            "v_swap_b32 v0, v1; a:; s_cbranch_scc0 a",
            False,
        ),
        (
            "a:; v_mov_b32 v0, v1; v_mov_b32 v1, v2; v_not_b32 v2, v2; s_cbranch_scc0 a",
            "a:; v_mov_b32 v1, v2; v_mov_b32 v0, v1; v_not_b32 v2, v2; s_cbranch_scc0 a",
            False,
        ),
    ],
)
def test_what_counts_as_the_same_computation(old, new, is_equal):
    for pair in (old, new), (new, old):
        found = objection(*(f"{code}; {ALL_USED}" for code in pair))
        assert (found is None) == is_equal, found


def test_two_loads_of_one_address_differ_only_across_a_store():
    def loads(first, second, between):
        return f"ds_read_b32 {first}, v9; {between}; ds_read_b32 {second}, v9; {ALL_USED}"

    assert objection(loads("v0", "v1", ""), loads("v1", "v0", "")) is None
    assert objection(loads("v0", "v1", "use v7"), loads("v1", "v0", "use v7"))


def test_accesses_that_are_provably_apart_swap():
    def stores(*offsets):
        return "v_mov_b32 v0, s0;" + ";".join(
            f"ds_write_b64 v0, v[2:3] offset:{n}" for n in offsets
        )

    assert objection(stores(0, 8), stores(8, 0)) is None
    assert "has overtaken" in objection(stores(0, 4), stores(4, 0))


def test_the_objection_names_the_instruction_and_the_operand():
    code = (
        "v_not_b32 v3, v1; v_mul_f32 v4, v1, v1; v_sub_u32 v0, v2, {}; v_bfrev_b32 v0, v0; use v0"
    )
    assert objection(code.format("v3"), code.format("v4")) == (
        "`v_sub_u32 v0, v2, v4` at line 4 finds the result of `v_mul_f32 v4, v1, v1` at line 3 in "
        "v4, where the baseline has the result of `v_not_b32 v3, v1` at line 2"
    )


@pytest.mark.parametrize(
    ("cpu", "code", "old", "new", "is_legal"),
    [
        ("gfx942", MFMA + " v[{0}:{1}], v[40:41], v[42:43], v[0:15]", 16, 0, True),
        ("gfx942", MFMA + " v[{0}:{1}], v[40:41], v[42:43], v[0:15]", 16, 8, False),
        ("gfx942", MFMA + " v[{0}:{1}], v[40:41], v[42:43], v[0:15]", 16, 32, False),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[{0}:{2}], v[0:1], v[2:3], v[4:7]", 16, 2, True),
        ("gfx942", "v_qsad_pk_u16_u8 v[{0}:{3}], v[0:1], v2, v[4:5]", 16, 4, False),
        ("gfx942", "v_mad_u64_u32 v[{0}:{3}], vcc, v0, v1, v[2:3]", 16, 0, True),
        ("gfx1100", "v_mad_u64_u32 v[{0}:{3}], null, v0, v1, v[2:3]", 16, 0, False),
        ("gfx942:xnack-", "s_load_dwordx2 s[{0}:{3}], s[4:5], 0", 16, 4, True),
        ("gfx942", "s_load_dwordx2 s[{0}:{3}], s[4:5], 0", 16, 4, False),
    ],
)
def test_some_results_may_not_overlap_their_sources(cpu, code, old, new, is_legal):
    found = objection(*(code.format(n, n + 15, n + 3, n + 1) for n in (old, new)), cpu)
    assert found is None if is_legal else "may not overlap" in found


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1201"])
def test_malformed_instructions_get_an_answer(cpu):
    random = Random(0)
    opcodes, operands = (NORMALIZED.split(), list(real_opcodes())), OPERANDS.split()
    for _ in range(300):
        lines = (
            f"{random.choice(random.choice(opcodes))} "
            + ", ".join(random.choices(operands, k=random.randrange(5)))
            for _ in range(2)
        )
        code = masked("; ".join(lines), "a")
        assert objection(f"use v1; {code}", f"use v2; {code}", cpu)
