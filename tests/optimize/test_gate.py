"""The gate, on finished code that has been tampered with."""

import pytest
from contests import module_contests
from support import KERNELS

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.transforms.contest import LATE_RULINGS, MENDED
from wavesched.verify.gate import Ruling
from wavesched.verify.values import unproved_change


@pytest.fixture
def contest(llc):
    return module_contests(llc, KERNELS / "wrong_code" / "lds_race.ll", "gfx942").contest_for("k")


def entered(contest, old, new):
    """The baseline with the last `old` replaced, as a candidate that ranks first."""
    baseline = contest.baseline
    head, found, tail = baseline.assembly.rpartition(old)
    assert found
    candidate = contest.admit("edit", "pre-ra", baseline, baseline.recipe, head + new + tail)
    contest.standing = lambda one: one is baseline
    contest.entries.append(candidate)
    return candidate


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("v_add_f32_e32", "v_sub_f32_e32", "global_store"),
        ("\ts_barrier\n", "", "barrier"),
        (".amdhsa_ieee_mode 1", ".amdhsa_ieee_mode 0", "ieee_mode"),
        (".kernarg_segment_align: 8", ".kernarg_segment_align: 4", "kernarg_segment_align"),
    ],
)
def test_a_wrong_candidate_gives_way_to_the_next(contest, old, new, fault):
    wrong = entered(contest, old, new)
    assert contest.best(1) == [wrong]
    assert contest.winners() == [contest.baseline]
    assert fault in contest.remarks.warnings[0]


def test_past_a_time_limit_few_candidates_are_checked(contest):
    for opcode in "sub", "mul", "max", "min":
        entered(contest, "v_add_f32_e32", f"v_{opcode}_f32_e32")
    contest.context.deadline.cancelled.set()
    assert contest.winners() == [contest.baseline]
    assert len(contest.remarks.warnings) == LATE_RULINGS
    assert contest.remarks.skipped == ["checking further candidates"]


def test_a_wait_that_llvm_dropped_is_put_back(contest):
    loop = contest.baseline.assembly.partition("Loop Header")[2]
    first_barrier = loop[: loop.index("s_barrier")]
    racy = entered(contest, first_barrier, first_barrier.replace("\ts_waitcnt lgkmcnt(0)\n", ""))
    assert contest.ruling(racy).faults
    mended = contest.mended(racy)
    assert (mended.step, contest.ruling(mended).faults) == (MENDED, [])


def test_code_that_cannot_run_may_only_be_reordered(contest, monkeypatch):
    monkeypatch.setattr(contest.gate, "execute", lambda *_: Ruling("unverified", ["it is odd"]))
    changed = entered(contest, "v_add_f32_e32", "v_sub_f32_e32")
    assert "could not be executed (it is odd)" in contest.ruling(changed).faults[0]
    padded = entered(contest, "\ts_endpgm", "\ts_nop 0\n\ts_endpgm")
    assert (contest.ruling(padded).verdict, contest.ruling(padded).faults) == ("unverified", [])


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
        ("ds_write_b32 v0, v1", "global_load_dword v2, v[4:5], off", True),
        ("ds_write_b32 v0, v1", "flat_load_dword v2, v[4:5]", False),
        ("global_load_dword v0, v[4:5], off sc0 sc1", "global_load_dword v1, v[6:7], off", False),
        ("s_barrier", "ds_read_b32 v0, v1", False),
        ("s_barrier", "v_mov_b32 v0, 1", True),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0", "v_add_f32 v0, v1, v2", False),
        ("s_getpc_b64 s[0:1]", "v_mov_b32 v0, 1", False),
        ("s_add_u32 s0, s0, 1", "s_swappc_b64 s[30:31], s[4:5]", False),
    ],
)
def test_the_static_proof_accepts_only_independent_swaps(first, second, may_swap):
    assert is_proved([first, second], [second, first]) == may_swap


@pytest.mark.parametrize(
    ("cpu", "before", "pair", "after"),
    [
        ("gfx803", "", "s_mov_b32 m0, -1; ds_read_b32 v0, v1", ""),
        ("gfx900", "", "s_mov_b32 m0, 4; ds_add_u32 v0, v1 gds", ""),
        ("gfx900", "", "s_mov_b32 flat_scratch_lo, s0; flat_load_dword v0, v[2:3]", ""),
        ("gfx900", "", "s_mov_b64 vcc, 0; s_mov_b32 s0, src_vccz", ""),
        ("gfx900", "", "s_add_u32 s1, s1, 1; s_mov_b32 s0, src_scc", ""),
        ("gfx900", "", "s_mov_b32 s5, 0; s_mov_b32 s5, 1", "s_movrels_b32 s0, s4; s_mov_b32 s5, 2"),
        ("gfx900", "s_set_gpr_idx_on s0, gpr_idx(DST)", "v_mov_b32 v0, 1; v_mov_b32 v1, 2", ""),
        ("gfx900", "", "s_add_u32 s0, s0, 1; s_add_u32 s1, s1, 1", "s_branch b; b:; .long 0"),
        ("gfx900", "s_getpc_b64 s[0:1]", "s_add_u32 s0, s0, f@rel32@lo+4; s_nop 0", ""),
    ],
)
def test_the_static_proof_sees_what_operands_leave_unsaid(cpu, before, pair, after):
    before, pair, after = (text.split("; ") for text in (before, pair, after))
    original = [*before, *pair, *after]
    assert is_proved(original, original, cpu)
    assert not is_proved(original, [*before, *reversed(pair), *after], cpu)


def is_proved(old, new, cpu="gfx942"):
    old, new = (
        read_program("\n".join(["k:", *lines, "s_endpgm"]), cpu).function("k")
        for lines in (old, new)
    )
    return unproved_change(old, new, load_machine(cpu)) is None
