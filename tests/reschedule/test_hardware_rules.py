"""What the hardware asks of an order, although the values and the emulated results are equal."""

import re

import pytest
from rescheduling import LOAD, STORE, WAIT, kernel, pattern, rescheduled, sums

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.transforms.finished.priorities import with_priorities
from wavesched.transforms.finished.skips import without_skips
from wavesched.transforms.reschedule import memory_order, scope
from wavesched.transforms.reschedule.bodies import Kernel
from wavesched.transforms.reschedule.early_waits import PLACEMENTS, Early
from wavesched.transforms.reschedule.waits import completions

pytestmark = pytest.mark.usefixtures("llc")

SCALAR_LOAD, SCALAR_WAIT = "s_load_dword s20, s[6:7], 0x0", "s_waitcnt lgkmcnt(0)"
OVERWRITE = "global_store_dword v1, v0, s[6:7]"


def known(text, cpu="gfx942"):
    program = read_program(text, cpu)
    return Kernel(text, program, program.functions[0], load_machine(cpu))


def function(*lines):
    return "\t.text\n\t.type f,@function\nf:\n" + "".join(f"\t{line}\n" for line in lines)


def pinned(text):
    found = known(text)
    return [op.text for op in found.function.ops() if op in found.pinned]


def orderings(text, cpu="gfx942", only_awaited=False):
    found = known(text, cpu)
    ops, are_apart = list(found.function.ops()), found.addresses.are_apart
    made = memory_order.memory_orderings([ops], False, found.guards, are_apart, found.machine)
    return [(one.earlier.text, one.later.text) for one in made if one.awaits >= only_awaited]


def test_a_store_waits_for_a_scalar_load_of_what_it_may_overwrite():
    """The two go through different caches, so the order in which they issue decides nothing."""
    text = kernel(SCALAR_LOAD, SCALAR_WAIT, "v_mov_b32 v3, s20", OVERWRITE, *sums(3)[1:])
    for made in rescheduled(text):
        assert "lgkmcnt(0)" in made.assembly.partition(SCALAR_LOAD[-12:])[2].split("_store")[0]


def test_that_holds_for_a_store_in_a_later_block():
    lines = ["s_cbranch_scc1 .Lon", "v_mov_b32 v4, 0", ".Lon:", OVERWRITE]
    old = known(kernel(SCALAR_LOAD, SCALAR_WAIT, *lines))
    ((_, text),) = completions(kernel(SCALAR_LOAD, *lines), old.function, old.machine, PLACEMENTS)
    assert re.search(rf"{re.escape(SCALAR_WAIT)}\s+{re.escape(OVERWRITE)}", text)


def test_one_wait_before_a_row_of_masked_stores_can_replace_one_in_each():
    store = "global_store_dword v1, v2, s[4:5]"
    rows = [
        [f"s_cbranch_vccz .L{n}", WAIT, f"{store} offset:{256 * n}", f".L{n}:"] for n in range(3)
    ]
    old = known(text := kernel(LOAD.format(0), *(line for row in rows for line in row)))
    made = completions(text.replace(WAIT, ""), old.function, old.machine, PLACEMENTS)
    patterns = {placement: pattern(new, WAIT, "global_store") for placement, new in made}
    assert patterns == {Early.NOTHING: [0, 1, 0, 1, 0, 1], Early.BRANCHES: [0, 1, 1, 1]}


@pytest.mark.parametrize("is_awaited", [True, False])
def test_a_load_into_lds_waits_for_the_reads_that_had_finished_before_it(is_awaited):
    read, copy = "ds_read_b32 v2, v1", "global_load_lds_dword v1, s[6:7]"
    use = [SCALAR_WAIT, "v_mov_b32 v3, v2"]
    text = kernel("s_mov_b32 m0, 0", read, *([*use, copy] if is_awaited else [copy, *use]))
    assert ((read, copy) in orderings(text, only_awaited=True)) == is_awaited


@pytest.mark.parametrize(
    ("cpu", "is_kept"), [("gfx900", True), ("gfx90a", True), ("gfx942", False)]
)
def test_a_store_that_may_be_a_release_stays_below_the_stores_before_it(cpu, is_kept):
    flag = f"{STORE} offset:1024"
    assert ((STORE, flag) in orderings(kernel(STORE, flag, cpu=cpu), cpu)) == is_kept


def test_nothing_passes_the_wait_for_what_the_caller_left_in_flight():
    entry = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
    assert pinned(function(entry, "v_mov_b32 v33, 0", "s_setpc_b64 s[30:31]"))[0] == entry


def test_exports_keep_their_order():
    exports = ["exp mrt0 v0, v0, v0, v0", "exp mrt1 v1, v1, v1, v1 done vm"]
    assert pinned(function(*exports, "s_endpgm"))[:2] == exports


def test_a_no_op_beside_a_call_stays():
    lines = ["v_readfirstlane_b32 s4, v0", "s_nop 4", "s_swappc_b64 s[30:31], s[8:9]"]
    assert "s_nop 4" in pinned(function("s_mov_b32 s5, 0", *lines, "s_endpgm"))


def test_an_unknown_instruction_keeps_its_neighbours_and_every_wait():
    filler = [f"v_mov_b32 v9, {n}" for n in range(30)]
    lines = ["v_novel_b32 v5, v4", "s_nop 1", *filler, LOAD.format(0), WAIT, "v_mov_b32 v3, v2"]
    found = pinned(function(*lines, "s_endpgm"))
    assert {"s_nop 1", filler[0], WAIT} <= set(found)
    assert filler[-1] not in found


def test_a_comparison_keeps_its_distance_from_a_reader_of_vccz():
    filler = [f"v_mov_b32 v9, {n}" for n in range(5)]
    lines = ["v_cmp_eq_u32 vcc, 0, v0", *filler, "v_mov_b32 v3, src_vccz"]
    assert set(filler) <= set(pinned(function(*lines, "s_endpgm")))


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (["s_endpgm", "s_nop 0"], None),
        (["v_mov_b32 v0, v2"], "runs on past its end"),
        (["s_setvskip s4, 0", "s_endpgm"], "s_setvskip"),
        (["v_mov_b32 v0, v2"] * 10 + ["s_endpgm"], "more than the limit of 10"),
    ],
)
def test_what_is_left_alone(ending, reason, monkeypatch):
    monkeypatch.setattr(scope, "MOST_INSTRUCTIONS", 10)
    found = scope.why_left_alone(known(function(LOAD.format(0), WAIT, *ending)).function)
    assert reason in found if reason else found is None


def test_orderings_grow_linearly_with_accesses_that_may_overlap():
    few, many = (len(orderings(kernel(*[OVERWRITE, STORE] * n))) for n in (200, 800))
    assert many < 5 * few


def test_a_long_run_of_such_accesses_keeps_its_order(monkeypatch):
    monkeypatch.setattr(memory_order, "MOST_PAIRS", 3)
    for made in rescheduled(kernel(*sums(6, [STORE]))):
        assert pattern(made.assembly, "global_load", "global_store")[:12] == [0, 1] * 6


def test_more_loads_in_flight_than_a_counter_holds():
    reads = [[f"ds_read_b32 v2, v1 offset:{4 * n}", "v_add_u32 v3, v3, v2"] for n in range(24)]
    fill = ["ds_write_b32 v1, v0", "ds_write_b32 v1, v0 offset:256", "v_mov_b32 v3, 0"]
    for made in rescheduled(kernel(*fill, *(line for two in reads for line in two), STORE)):
        assert max(map(int, re.findall(r"lgkmcnt\((\d+)\)", made.assembly))) < 15


def test_a_store_from_lds_keeps_the_branch_that_skips_it():
    lines = ["s_cbranch_execz .Lon", "buffer_store_lds_dword s[12:15], 0 lds", ".Lon:"]
    old = known(text := kernel(*lines, cpu="gfx900"), "gfx900")
    assert without_skips(text, old.function, old.machine) == text


def test_a_loop_may_lead_to_an_end_that_is_never_reached():
    text = kernel(".Ltop:", "s_cbranch_scc1 .Lend", "s_branch .Ltop", ".Lend:")
    text = text.replace("\ts_endpgm\n", "")
    versions = with_priorities(text, known(text).function, ())
    assert ["s_setprio" in version for _, version in versions] == [True, True]
