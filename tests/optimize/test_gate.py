"""The gate, on finished code that has been tampered with."""

import pytest
from contests import module_contests
from support import KERNELS

from wavesched.checks.gate import Ruling
from wavesched.transforms.contest import LATE_RULINGS, MENDED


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
