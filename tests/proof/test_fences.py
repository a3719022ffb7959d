"""Waits that may order memory must keep covering the very accesses that they covered."""

import pytest
from proofs import masked, objection

A, B = "global_load_lds_dword v[4:5], off", "global_store_dword v[6:7], v1, off"
LOAD, OTHER = "global_load_dword v2, v[8:9], off", "global_load_dword v3, v[10:11], off"
READ = "ds_read_b32 v0, v1"


def wait(count, counter="vm"):
    return f"s_waitcnt {counter}cnt({count})"


@pytest.mark.parametrize(
    ("old", "new", "is_proved"),
    [
        # A wait for a register follows its load.
        ([LOAD, OTHER, wait(1), "use v2"], [OTHER, LOAD, wait(0), "use v2"], True),
        ([LOAD, OTHER, wait(1), "use v2"], [OTHER, LOAD, wait(1), "use v2"], False),
        # The same count covers another access.
        ([A, LOAD, wait(1), READ], [LOAD, A, wait(1), READ], False),
        ([A, LOAD, wait(1), READ], [LOAD, A, wait(0), READ], True),
        ([A, LOAD, OTHER, wait(2), READ], [A, OTHER, LOAD, wait(2), READ], True),
        # A wait that no register explains.
        ([B, wait(0), "use v1"], [B, "use v1"], False),
        ([B, wait(0), "use v1"], [B, "use v1", wait(0)], False),
        (
            [B, wait(0), "v_not_b32 v1, v9", "use v1"],
            [B, "v_not_b32 v1, v9", wait(0), "use v1"],
            True,
        ),
        (["use v1", wait(0, "lgkm"), LOAD], [LOAD, "use v1", wait(0, "lgkm")], False),
        ([LOAD, B, wait(0), "use v2"], [LOAD, B, wait(1), "use v2"], False),
        (
            [B, LOAD, wait(0), "use v2", "use v1"],
            [B, LOAD, "s_nop 0", wait(0), "use v2", "use v1"],
            True,
        ),
        ([LOAD, OTHER, wait(0), "use v2"], [LOAD, OTHER, wait(1), "use v2"], True),
        ([LOAD, OTHER, f"HAND{wait(0)}END", "use v2"], [LOAD, OTHER, wait(1), "use v2"], False),
        (
            [B, wait(0), masked("use v1", "a"), "use v2"],
            [B, masked(f"{wait(0)}; use v1", "a"), "use v2"],
            False,
        ),
        (
            [B, masked(f"{wait(0)}; use v1", "a"), "use v2"],
            [B, wait(0), masked("use v1", "a"), "use v2"],
            True,
        ),
        # At a barrier, LDS must be as complete as it was, and global loads need not be.
        (
            ["use v1", READ, wait(0, "lgkm"), "v_not_b32 v0, v0", "s_barrier"],
            ["use v1", READ, "s_barrier", wait(0, "lgkm"), "v_not_b32 v0, v0"],
            False,
        ),
        (
            [LOAD, wait(0), "v_not_b32 v2, v2", "s_barrier", "use v2"],
            [LOAD, "s_barrier", wait(0), "v_not_b32 v2, v2", "use v2"],
            True,
        ),
        ([LOAD, wait(0), "s_barrier", "use v2"], [LOAD, "s_barrier", wait(0), "use v2"], False),
        # The access is pending on one path in the baseline, and on both in the candidate.
        (
            [A, "s_cbranch_scc0 a", LOAD, "a:", wait(1), "s_barrier"],
            [A, "s_cbranch_scc0 a", LOAD, "a:", wait(2), "s_barrier"],
            False,
        ),
        (
            [A, masked(LOAD, "a"), wait(1), "s_barrier"],
            [masked(LOAD, "a"), A, wait(1), "s_barrier"],
            False,
        ),
        (
            [A, masked(LOAD, "a"), wait(1), "s_barrier"],
            [A, masked(LOAD), wait(1), "s_barrier"],
            True,
        ),
        (
            [A, masked(LOAD), wait(1), "s_barrier"],
            [A, masked(LOAD, "a"), wait(1), "s_barrier"],
            False,
        ),
        # The same instructions are pending, but from one more trip.
        (
            ["a:", A, B, wait(2), "s_cbranch_scc0 a"],
            ["a:", A, B, wait(4), "s_cbranch_scc0 a"],
            False,
        ),
        (
            ["a:", A, LOAD, wait(3), "s_cbranch_scc0 a"],
            ["a:", LOAD, A, wait(3), "s_cbranch_scc0 a"],
            False,
        ),
        (
            ["a:", A, LOAD, wait(4), "s_cbranch_scc0 a"],
            ["a:", LOAD, A, wait(4), "s_cbranch_scc0 a"],
            True,
        ),
    ],
)
def test_a_fence_covers_what_it_covered(old, new, is_proved):
    old, new = "; ".join(old), "; ".join(new)
    assert objection(old, f"s_nop 0; {old}") is None
    found = objection(old, new)
    assert (found is None) == is_proved, found
