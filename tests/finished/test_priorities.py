"""Priorities for whole phases of a kernel."""

from written_kernels import written

from wavesched.formats.asm.reader import read_program
from wavesched.transforms.finished.priorities import with_priorities

LOOP = ".Ltop:\n{}\ts_add_u32 s8, s8, -1\n\ts_cmp_lg_u32 s8, 0\n\ts_cbranch_scc1 .Ltop"


def priorities(body):
    """For each version, the priorities that each block sets."""
    text = written(body)
    versions = with_priorities(text, read_program(text).function("k"), ())
    return [
        [
            [int(op.operands[0]) for op in block.ops if op.mnemonic == "s_setprio"]
            for block in blocks
        ]
        for blocks in (read_program(new).function("k").blocks for _, new in versions)
    ]


def test_priority_changes_on_the_way_into_a_loop_and_out_of_it():
    assert priorities(LOOP.format("")) == [[[1], [], [0]], [[3, 0], [], [3]]]


def test_a_loop_that_sets_priorities_starts_with_the_one_that_it_had():
    assert priorities(LOOP.format("\ts_setprio 2\n")) == [[[3, 0], [2], [3]]]


def test_priorities_that_an_author_set_outside_loops_are_left_alone():
    assert priorities("\ts_setprio 2\n" + LOOP.format("")) == []


def test_code_without_loops_gets_none():
    assert priorities("\tv_mov_b32 v2, 0") == []
