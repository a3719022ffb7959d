"""Code that only unusual arguments reach, and faults that only unusual data shows."""

import pytest
from written_kernels import edited, judged, written

pytestmark = pytest.mark.usefixtures("llc")

LOAD = "global_load_dword v2, v1, s[6:7]\ns_waitcnt vmcnt(0)\n"
STORE = "global_store_dword v1, v2, s[4:5]"
GUARDS = {
    "a float that is zero": "v_cmp_eq_f32 vcc, s8, v3\ns_cbranch_vccz .Lafter",
    "a negative size": "s_lshr_b32 s9, s8, 31\ns_cmp_eq_u32 s9, 1\ns_cbranch_scc0 .Lafter",
    "a null pointer": "s_cmp_eq_u64 s[6:7], 0\ns_cbranch_scc0 .Lafter",
    "a distant workgroup": "s_cmp_gt_u32 s2, 40\ns_cbranch_scc0 .Lafter",
    "a NaN": "v_cmp_u_f32 vcc, v2, v2\ns_cbranch_vccz .Lafter",
    "a size and a workgroup at once": """
        s_lshr_b32 s9, s8, 7
        s_cmp_eq_u32 s9, 5
        s_cbranch_scc0 .Lafter
        s_cmp_gt_u32 s2, 9
        s_cbranch_scc0 .Lafter
    """,
}


def guarded(guard, rare="v_xor_b32 v2, 5, v2"):
    return written(f"{LOAD}v_mov_b32 v3, 0\n{guard}\n{rare}\n.Lafter:\n{STORE}")


@pytest.mark.parametrize("guard", GUARDS.values(), ids=GUARDS)
def test_rare_code_is_reached(guard):
    right = guarded(guard)
    verdict = judged(right, edited(right, "v2, 5, v2", "v2, v2, 5"))
    assert (verdict.verdict, verdict.unrun) == ("same", [])
    assert judged(right, edited(right, "v2, 5, v2", "v2, 6, v2")).verdict == "different"


def test_code_that_nothing_reaches_is_listed_whether_or_not_it_changed():
    right = guarded("s_mul_i32 s9, s8, s8\ns_cmp_eq_u32 s9, 2\ns_cbranch_scc0 .Lafter")
    same, changed = judged(right, right), judged(right, edited(right, "5, v2", "6, v2"))
    assert (len(same.unrun), same.untested) == (1, [])
    assert len(changed.untested) == 1
    assert changed.unrun == changed.untested


def test_a_launch_that_stores_nothing_counts_only_if_its_loads_agree():
    rare = "global_load_dword v2, v1, s[6:7] offset:512\ns_waitcnt vmcnt(0)\ns_endpgm"
    right = guarded(GUARDS["a distant workgroup"], rare)
    assert judged(right, edited(right, "v2, v1, s[6:7] o", "v3, v1, s[6:7] o")).untested == []
    assert len(judged(right, edited(right, "offset:512", "offset:516")).untested) == 1


SUMS = """
    v_lshlrev_b32 v6, 4, v0
    global_load_dwordx3 v[2:4], v6, s[6:7]
    s_waitcnt vmcnt(0)
    {}
    v_cvt_f16_f32 v2, v2
"""


def summing(*lines):
    return written(SUMS.format("\n".join(lines)) + STORE)


def test_a_last_bit_that_narrowing_loses_is_caught():
    first, second = "v_add_f32 v2, v3, v2", "v_fmac_f32 v2, v4, v4"
    (fault,) = judged(summing(first, second), summing(second, first)).faults
    assert "magnified rounding errors" in fault.message


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("v_add_f32 v2, v3, v2", "v_add_f32 v2, v2, v3"),
        ("v_sub_f32 v2, v3, v2", "v_add_f32 v2, -v2, v3"),
        ("v_sub_f32 v2, v3, v2", "v_fma_f32 v2, v2, -1.0, v3"),
        ("v_add_f32 v2, v2, v2", "v_mul_f32 v2, 2.0, v2"),
        ("v_mul_f32 v2, v2, v3", "v_fma_f32 v2, v2, v3, 0"),
        ("v_fma_f32 v2, v2, v3, v4", "v_fma_mix_f32 v2, v2, v3, v4"),
        ("v_add_f32 v2, v2, v3", "v_pk_add_f32 v[2:3], v[2:3], v[2:3] op_sel:[0,1]"),
    ],
)
def test_sums_that_are_equal_stay_equal_when_their_errors_are_magnified(one, other):
    verdict = judged(summing(one), summing(other))
    assert verdict.verdict == "same"
    assert "magnified rounding errors" in [launch.variation for launch in verdict.launches]


def test_a_lost_carry_is_caught():
    right = written(f"""
        v_lshlrev_b32 v6, 8, v0
        v_add_u32 v6, 0x10000, v6
        v_mov_b32 v7, 0
        v_lshl_add_u64 v[6:7], v[6:7], 0, s[6:7]
        v_add_co_u32 v6, vcc, 0x800, v6
        v_addc_co_u32 v7, vcc, 0, v7, vcc
        global_load_dword v2, v[6:7], off
        s_waitcnt vmcnt(0)
        {STORE}
    """)
    assert (
        judged(right, edited(right, "v_addc_co_u32 v7, vcc, 0, v7, vcc", "")).verdict == "different"
    )


@pytest.mark.parametrize(
    "source", ["", "v_mfma_f32_4x4x1_16b_f32 v[8:11], v2, v2, 0\ns_nop 7\nv_mov_b32 v2, v8\n"]
)
def test_a_wrong_value_for_nan_is_caught(source):
    right = written(f"{LOAD}{source}v_cmp_o_f32 vcc, v2, v2\nv_cndmask_b32 v2, 7, v2, vcc\n{STORE}")
    assert judged(right, edited(right, "v2, 7, v2", "v2, 8, v2")).verdict == "different"


def test_a_fault_that_nan_would_hide_is_caught_with_finite_data():
    """The sum over a wave is NaN if any element is, and then so is every result."""
    spread = "v_add_f32_dpp v3, v2, v2 row_ror:1\n" + "".join(
        f"s_nop 1\nv_add_f32_dpp v3, v3, v3 row_ror:{lanes}\n" for lanes in (2, 4, 8)
    )
    mix = "ds_bpermute_b32 v4, v1, v3 offset:{}\ns_waitcnt lgkmcnt(0)\nv_add_f32 v3, v3, v4\n"
    select = "v_cmp_lt_f32 vcc, 4.0, v2\nv_cndmask_b32 v2, 1.0, 2.0, vcc\nv_mul_f32 v2, v2, v3\n"
    right = written(LOAD + spread + mix.format(64) + mix.format(128) + select + STORE)
    assert judged(right, edited(right, "1.0, 2.0", "1.0, 0.5")).verdict == "different"
