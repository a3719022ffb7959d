"""Which `s_cbranch_execz` go, and that the code then does the same."""

import pytest
from written_kernels import output, written

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.transforms.finished.skips import without_skips

LOAD = "global_load_dword v2, v1, s[6:7]"
ADDRESS = "v_add_u32_e32 v3, 4, v3\n" * 6


def masked(block, after="", before="", cpu="gfx942"):
    """The threads below `n` run `block`, and all then store v2."""
    body = f"""\
v_mov_b32_e32 v2, 7
s_mov_b32 s12, 5
v_cmp_gt_u32_e32 vcc, s8, v0
s_and_saveexec_b64 s[10:11], vcc
{before}
s_cbranch_execz .LBB0_2
; %bb.1:
{block}
.LBB0_2: ; the join
s_or_b64 exec, exec, s[10:11]
s_waitcnt vmcnt(0) lgkmcnt(0)
{after}
global_store_dword v1, v2, s[4:5]"""
    return written(body, cpu)


def straightened(text):
    program = read_program(text)
    return without_skips(text, program.function("k"), load_machine(program.target_id))


@pytest.mark.parametrize(
    "block",
    [
        LOAD,
        ADDRESS + LOAD,
        "v_add_u32_e32 v2, v2, v0",
        "s_lshl_b32 s12, s8, 2\nv_add_co_u32_e32 v2, vcc, s12, v0",
        f"{LOAD}\ns_branch .LBB0_2\ns_endpgm",
    ],
)
def test_a_block_that_does_nothing_without_lanes_is_not_skipped(block):
    text = masked(block)
    straight = straightened(text)
    assert straight == text.replace("s_cbranch_execz .LBB0_2\n", "")
    for n in (0, 9, 64):
        assert output(straight, n=n) == output(text, n=n)


@pytest.mark.parametrize(
    ("block", "after"),
    [
        ("s_mov_b32 s12, 6", "v_mov_b32_e32 v2, s12"),
        ("v_cmp_eq_u32_e64 s[12:13], 0, v0", "v_mov_b32_e32 v2, s12"),
        ("s_mov_b32 s12, 6", "s_swappc_b64 s[30:31], s[14:15]"),
        ("s_mov_b64 exec, -1", ""),
        ("s_mov_b32 m0, 0", ""),
        ("v_readfirstlane_b32 s13, v0", ""),
        ("v_writelane_b32 v2, s8, 0", ""),
        ("v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v1, 0", ""),
        ("s_load_dword s13, s[6:7], 0x0", ""),
        ("s_barrier", ""),
        ("s_sendmsg sendmsg(MSG_INTERRUPT)", ""),
        ("s_trap 2", ""),
        ("buffer_wbl2 sc1", ""),
        (f"{LOAD}\ns_waitcnt vmcnt(0)", ""),
        (ADDRESS + "ds_write_b32 v1, v3", ""),
        (ADDRESS * 3 + LOAD, ""),
        (f"{LOAD}\ns_cbranch_scc1 .LBB0_2\nv_mov_b32_e32 v3, 0", ""),
    ],
)
def test_a_block_with_an_effect_or_a_cost_keeps_its_branch(block, after):
    text = masked(block, after)
    assert straightened(text) == text


def test_a_no_op_takes_over_the_wait_state_that_the_branch_gave():
    # Five wait states must lie between a VALU's write of an SGPR and an access that reads it.
    text = masked(LOAD, before="v_readfirstlane_b32 s6, v3\ns_nop 3", cpu="gfx900")
    assert f"s_nop 4\n; %bb.1:\n{LOAD}" in straightened(text)
