"""A register is free only if no lane of it is needed."""

import pytest
from proofs import ENTER, LEAVE, function_of, masked

from wavesched.ir.exec_masks import ALL_LANES, LAUNCHED, exec_masks, includes
from wavesched.ir.lane_liveness import lane_liveness
from wavesched.ir.loops import loop_tree

WRITE = "v_mov_b32 v1, 7"
IF_ELSE = f"""{ENTER}; s_xor_b64 s[10:11], exec, s[10:11]; s_cbranch_execz other; v_mov_b32 v2, 1;
    other:; s_andn2_saveexec_b64 s[10:11], s[10:11]; v_mov_b32 v2, 2; {LEAVE}"""
SHRINKING_LOOP = """s_mov_b64 s[12:13], 0; top:; {}; v_cmp_eq_u32 vcc, v3, v4;
    s_or_b64 s[12:13], vcc, s[12:13]; s_andn2_b64 exec, exec, s[12:13]; s_cbranch_execnz top;
    s_or_b64 exec, exec, s[12:13]"""


def lanes_at_the_end(code):
    function = function_of(code)
    return exec_masks(function, loop_tree(function)).before[function.blocks[-1].ops[-1]]


def keeps_the_old_value(code, write=WRITE):
    function = function_of(code)
    (op,) = (op for op in function.ops() if op.text == write)
    return ("v", 1) in lane_liveness(function, loop_tree(function)).kept[op]


@pytest.mark.parametrize(
    "code",
    [
        masked("v_mov_b32 v2, 1"),
        masked("v_mov_b32 v2, 1", "past"),
        IF_ELSE,
        "s_mov_b64 s[2:3], exec; s_mov_b64 exec, -1; s_mov_b64 exec, s[2:3]",
    ],
)
def test_exec_is_known_to_be_restored(code):
    assert lanes_at_the_end(code) == LAUNCHED


@pytest.mark.parametrize(
    "code",
    [
        ENTER,
        masked("s_mov_b32 s11, 0"),
        f"{ENTER}; s_xor_b64 s[10:11], exec, s[10:11]; s_mov_b64 exec, s[10:11]",
        "v_cmpx_eq_u32 vcc, v3, v4",
        "s_mov_b32 exec_lo, 1",
    ],
)
def test_exec_is_not_taken_to_be_restored(code):
    assert not includes(lanes_at_the_end(code), LAUNCHED)


def test_all_lanes_are_more_than_those_that_were_launched():
    assert lanes_at_the_end("s_mov_b64 exec, -1") == ALL_LANES
    assert not includes(LAUNCHED, ALL_LANES)


@pytest.mark.parametrize(
    "code",
    [
        f"{WRITE}; use v1",
        f"{WRITE}; {masked('use v1', 'past')}",
        masked(f"{WRITE}; use v1"),
        SHRINKING_LOOP.format(f"{WRITE}; use v1"),
    ],
)
def test_a_write_that_covers_its_readers_ends_the_old_value(code):
    assert not keeps_the_old_value(code)


@pytest.mark.parametrize(
    "code",
    [
        f"{masked(WRITE)}; use v1",
        f"{masked(WRITE)}; {masked('use v1')}",
        masked(f"{WRITE}; v_readlane_b32 s20, v1, 5"),
        f"{WRITE}; s_mov_b64 exec, -1; use v1",
        SHRINKING_LOOP.format(WRITE) + "; use v1",
        f"{masked(WRITE)}; s_swappc_b64 s[30:31], s[4:5]",
        # The same instruction selects other lanes in the next iteration.
        f"top:; {masked(f'use v1; {WRITE}')}; s_cbranch_scc1 top",
    ],
)
def test_lanes_that_a_write_leaves_out_keep_the_old_value(code):
    assert keeps_the_old_value(code)


def test_a_write_to_half_a_register_keeps_the_old_value():
    write = "v_fma_f16 v1, v2, v3, v4"
    assert keeps_the_old_value(f"{write}; use v1", write)
