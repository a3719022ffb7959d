"""Missing memory waits, on code whose answer can be worked out by hand."""

# ruff: noqa: E501  (the tables have one case per line)

import re

import pytest
from support import KERNELS

from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.hazards import check_assembly, pad_assembly

LOAD_V1, LOAD_V2 = (f"global_load_dword v{n}, v0, s[0:1]" for n in (1, 2))
READ_V1, READ_V2 = (f"ds_read_b32 v{n}, v0" for n in (1, 2))
USE_V1 = "v_mov_b32 v9, v1"
STORE = "global_store_dword v0, v8, s[0:1]"
RETURN = "s_setpc_b64 s[30:31]"
LOAD_12, STORE_12 = "global_load_b32 v1, v0, s[0:1]", "global_store_b32 v0, v8, s[0:1]"
SAMPLE = "image_sample v1, v0, s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_1D"
DMA = "buffer_load_dword v0, s[4:7], 0 offen lds"


def check(cpu, *lines):
    return check_assembly("\n".join(lines), load_machine(cpu))


def lacks(cpu, *lines):
    """Each missing wait, with the line that it must precede."""
    return [(v.later.line, v.wait) for v in check(cpu, *lines).violations if v.wait]


@pytest.mark.parametrize(
    ("cpu", "lines", "wait"),
    [
        ("gfx942", [LOAD_V1, USE_V1], "s_waitcnt vmcnt(0)"),
        ("gfx942", [LOAD_V1, "v_mov_b32 v1, 0"], "s_waitcnt vmcnt(0)"),
        ("gfx942", [LOAD_V1, LOAD_V2, "s_waitcnt vmcnt(2)", USE_V1], "s_waitcnt vmcnt(1)"),
        ("gfx942", [LOAD_V1, "s_waitcnt lgkmcnt(0)", USE_V1], "s_waitcnt vmcnt(0)"),
        ("gfx942", [LOAD_V1, READ_V1], "s_waitcnt vmcnt(0)"),
        # Stores count with loads until gfx10.
        ("gfx942", [LOAD_V1, STORE, USE_V1], "s_waitcnt vmcnt(1)"),
        ("gfx1030", [LOAD_V1, STORE, USE_V1], "s_waitcnt vmcnt(0)"),
        # A scalar load may return first or last, so it neither ages nor helps others to.
        ("gfx942", ["s_load_dword s4, s[0:1], 0", READ_V1, "s_mov_b32 s9, s4"], "s_waitcnt lgkmcnt(0)"),
        ("gfx942", [READ_V1, "s_load_dword s4, s[0:1], 0", USE_V1], "s_waitcnt lgkmcnt(0)"),
        ("gfx942", [LOAD_V1, "flat_load_dword v2, v[4:5]", USE_V1], "s_waitcnt vmcnt(0)"),
        ("gfx942", ["flat_load_dword v1, v[4:5]", "s_waitcnt vmcnt(0)", USE_V1], "s_waitcnt lgkmcnt(0)"),
        ("gfx803", ["flat_load_dword v1, v[4:5]", "flat_load_dword v2, v[4:5]", USE_V1], "s_waitcnt vmcnt(1)"),
        ("gfx942", ["s_memtime s[4:5]", "s_mov_b32 s9, s5"], "s_waitcnt lgkmcnt(0)"),
        ("gfx1100", ["s_sendmsg_rtn_b32 s4, sendmsg(MSG_RTN_GET_DOORBELL)", "s_mov_b32 s9, s4"], "s_waitcnt lgkmcnt(0)"),
        ("gfx942", ["global_atomic_add v1, v0, v2, s[0:1] sc0", USE_V1], "s_waitcnt vmcnt(0)"),
        ("gfx942", ["ds_add_rtn_u32 v1, v0, v2", USE_V1], "s_waitcnt lgkmcnt(0)"),
        ("gfx942", ["ds_bpermute_b32 v1, v0, v2", USE_V1], "s_waitcnt lgkmcnt(0)"),
        ("gfx900", ["exp mrt0 v1, v2, v3, v4", "v_mov_b32 v2, 0"], "s_waitcnt expcnt(0)"),
        ("gfx900", ["exp mrt0 v1, v2, v3, v4", "s_mov_b64 exec, 0"], "s_waitcnt expcnt(0)"),
        ("gfx900", ["ds_write_b32 v0, v1 gds", "v_mov_b32 v1, 0"], "s_waitcnt expcnt(0)"),
        ("gfx1100", ["lds_param_load v1, attr0.x", USE_V1], "s_waitcnt expcnt(0)"),
        ("gfx900", [READ_V1, "global_load_short_d16_hi v1, v0, s[0:1]"], "s_waitcnt lgkmcnt(0)"),
        ("gfx900", ["global_load_short_d16 v1, v0, s[0:1]", "global_load_short_d16_hi v1, v1, s[0:1]"], "s_waitcnt vmcnt(0)"),
        # Results overtake each other between the sampler and memory, and on gfx12 anywhere.
        ("gfx1030", [SAMPLE, LOAD_V1], "s_waitcnt vmcnt(0)"),
        ("gfx1200", [LOAD_12, LOAD_12], "s_wait_loadcnt 0x0"),
        ("gfx1200", [SAMPLE, "s_wait_loadcnt 0", USE_V1], "s_wait_samplecnt 0x0"),
        ("gfx1200", ["image_bvh_intersect_ray v[1:4], [v10, v11, v[12:14], v[15:17], v[18:20]], s[0:3]", USE_V1], "s_wait_bvhcnt 0x0"),
        ("gfx1200", ["s_load_b32 s4, s[0:1], 0", "s_wait_dscnt 0", "s_mov_b32 s9, s4"], "s_wait_kmcnt 0x0"),
        ("gfx1200", ["s_barrier_signal_isfirst -1", "s_cselect_b32 s0, 1, 0"], "s_wait_kmcnt 0x0"),
        ("gfx942", [READ_V1, *[READ_V2] * 20, USE_V1], "s_waitcnt lgkmcnt(14)"),
        ("gfx1250", [LOAD_12, STORE_12, "v_mov_b32 v8, 0"], "s_wait_xcnt 0x0"),
        ("gfx1250", [LOAD_12, "global_load_b32 v2, v3, s[2:3]", "s_mov_b32 s0, 0"], "s_wait_xcnt 0x1"),
        ("gfx1250", [STORE_12, "s_mov_b32 exec_lo, 0"], "s_wait_xcnt 0x0"),
        ("gfx1250", ["s_load_b32 s4, s[0:1], 0", "s_mov_b32 s0, 0"], "s_wait_xcnt 0x0"),
        ("gfx942", [DMA, READ_V1], "s_waitcnt vmcnt(0)"),
    ],
)  # fmt: skip
def test_the_missing_wait_is_named_and_cures_the_code(cpu, lines, wait):
    assert lacks(cpu, *lines) == [(len(lines), wait)]
    padded = pad_assembly("\n".join(lines), load_machine(cpu)).split("\n")
    assert wait in padded
    assert check(cpu, *padded).violations == []


@pytest.mark.parametrize(
    ("cpu", "lines"),
    [
        ("gfx942", [LOAD_V1, LOAD_V1]),
        ("gfx942", [READ_V1, READ_V1]),
        ("gfx900", ["ds_read_u16_d16 v1, v0", "ds_read_u16_d16_hi v1, v0 offset:2"]),
        ("gfx942", [STORE, "v_mov_b32 v8, 0"]),
        ("gfx942", ["global_atomic_add v0, v1, s[0:1]", USE_V1]),
        ("gfx942", [READ_V1, "s_load_dword s4, s[0:1], 0", READ_V2, "s_waitcnt lgkmcnt(1)", USE_V1]),
        ("gfx942", [READ_V1, *[READ_V2] * 15, "s_waitcnt lgkmcnt(15)", USE_V1]),
        ("gfx942", [LOAD_V1, "s_waitcnt 0x0f70", USE_V1]),
        ("gfx942", [LOAD_V1, "s_swappc_b64 s[30:31], s[4:5]", USE_V1]),
        ("gfx942", [DMA, DMA, "s_waitcnt vmcnt(1)", READ_V1]),
        ("gfx1100", ["lds_param_load v1, attr0.x", "v_interp_p10_f32 v2, v1, v0, v1 wait_exp:0"]),
        ("gfx1200", [LOAD_12, "ds_load_b32 v2, v0", "s_wait_loadcnt_dscnt 0", "v_add_f32 v9, v1, v2"]),
        ("gfx1250", [STORE_12, "s_barrier_signal -1", "v_mov_b32 v8, 0"]),
        ("gfx1250", [LOAD_12, "s_wait_loadcnt 0", "v_mov_b32 v0, 0"]),
        ("gfx1250", [LOAD_12, "global_load_b32 v0, v3, s[2:3]"]),
        ("gfx1250", [LOAD_12, "s_load_b32 s4, s[2:3], 0", "v_mov_b32 v0, 0"]),
    ],
)  # fmt: skip
def test_what_the_hardware_keeps_in_order_needs_no_wait(cpu, lines):
    assert lacks(cpu, *lines) == []


def test_the_path_with_the_fewest_later_loads_decides():
    lines = LOAD_V1, "s_cbranch_scc1 join", LOAD_V2, "join:", "s_waitcnt vmcnt(1)", USE_V1
    assert lacks("gfx942", *lines) == [(6, "s_waitcnt vmcnt(0)")]


def test_a_load_is_followed_round_a_loop_but_not_past_an_end():
    loop = "loop:", USE_V1, LOAD_V1, LOAD_V2, "s_cbranch_scc1 loop"
    assert lacks("gfx942", *loop) == [(2, "s_waitcnt vmcnt(1)")]
    assert lacks("gfx942", LOAD_V1, "s_endpgm", "other:", USE_V1) == []


def test_one_missing_wait_is_one_violation():
    lines = LOAD_V1, USE_V1, "s_cbranch_scc1 on", USE_V1, "on:", USE_V1
    assert lacks("gfx942", *lines) == [(2, "s_waitcnt vmcnt(0)")]


def test_a_callee_waits_for_its_arguments_and_for_its_own_loads():
    entry = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
    assert lacks("gfx942", entry, USE_V1, STORE, RETURN) == []
    assert {line for line, _ in lacks("gfx942", USE_V1, RETURN)} == {1}
    assert lacks("gfx942", entry, LOAD_V1, RETURN) == [(3, "s_waitcnt vmcnt(0)")]


@pytest.mark.parametrize(
    ("cpu", "write", "barrier", "wait"),
    [
        ("gfx942", "ds_write_b32 v0, v1", "s_barrier", "s_waitcnt lgkmcnt(0)"),
        ("gfx942", DMA, "s_barrier", "s_waitcnt vmcnt(0)"),
        ("gfx1200", "ds_store_b32 v0, v1", "s_barrier_signal -1", "s_wait_dscnt 0x0"),
        ("gfx1250", "global_load_async_to_lds_b32 v0, v[2:3], off", "s_barrier_signal -1", "s_wait_asynccnt 0x0"),
    ],
)  # fmt: skip
def test_an_lds_write_pending_at_a_barrier_is_only_a_warning(cpu, write, barrier, wait):
    result = check(cpu, write, barrier)
    assert (result.violations, [warning.wait for warning in result.warnings]) == ([], [wait])
    assert pad_assembly(f"{write}\n{barrier}", load_machine(cpu)) == f"{write}\n{barrier}"
    assert check(cpu, write, wait, barrier).warnings == []


@pytest.mark.parametrize("cpu", ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1250"])
def test_llvms_code_lacks_no_wait_and_needs_each_that_it_has(llc, cpu):
    text = llc.compile(load_module(KERNELS / "lsr_shared_offset.ll", cpu))
    lines = text.split("\n")
    assert lacks(cpu, text) == []
    waits = [at for at, line in enumerate(lines) if re.match(r"\ts_wait\w*cnt ", line)]
    assert waits
    for at in waits:
        assert lacks(cpu, *lines[:at], *lines[at + 1 :]), lines[at]
