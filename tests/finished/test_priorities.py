"""Priorities for whole phases of a kernel."""

from dataclasses import replace
from types import SimpleNamespace

from written_kernels import written

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.model.throughput.estimate import Workload
from wavesched.model.throughput.launch import Launch
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.finished.priorities import with_matrix_first, with_priorities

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


MFMA = "\tv_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[6:7], v[8:11]\n"
ADD = "\tv_add_f32 v2, v2, v2\n"


def matrix_first(loop, before="", pins=False):
    """The result's MFMAs as `M`, among its priorities."""
    text = written(before + LOOP.format(loop))
    function = read_program(text).function("k")
    paths = Workload(function, load_machine("gfx942"), Launch()).baseline.paths
    new = with_matrix_first(text, function, paths, list(function.ops()) if pins else ())
    ops = read_program(new).function("k").ops()
    marks = {"s_setprio": lambda op: op.operands[0], MFMA.split()[0]: lambda op: "M"}
    return "".join(marks[op.mnemonic](op) for op in ops if op.mnemonic in marks)


def test_each_run_of_mfmas_goes_before_the_vector_code_of_other_waves():
    assert matrix_first((MFMA + ADD) * 3 + ADD * 20 + MFMA * 2 + ADD * 20) == "2MMM02MM0"


def test_after_such_a_run_the_priority_of_the_loop_is_back():
    assert matrix_first(MFMA * 2 + ADD * 20, before="\ts_setprio 1\n") == "12MM1"


def test_a_loop_that_multiplies_all_the_way_round_gets_no_priority():
    assert matrix_first((MFMA + ADD * 4) * 6) == "M" * 6


def test_pinned_mfmas_get_none():
    assert matrix_first(MFMA * 2 + ADD * 20, pins=True) == "MM"


def test_an_added_priority_leaves_the_slots_of_a_group_pipeline_filled():
    parent = Candidate("llc", "ir", None, None, SimpleNamespace(filled_slots=12))
    cut_in_two = Candidate("priority", "finished", parent, None, SimpleNamespace(filled_slots=7))
    assert (cut_in_two.filled_slots, replace(cut_in_two, keeps_order=True).filled_slots) == (7, 12)
