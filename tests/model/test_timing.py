"""Each rule of the model on a region whose optimum can be worked out by hand."""

import pytest
from support import best_of, cycles_by_id, edge, region


def load(name, register, kind="vmem_read", **fields):
    return {"id": name, "class": kind, "defs": [register]} | fields


def use(name, register):
    return {"id": name, "class": "valu", "uses": [register]}


def test_independent_work_fills_a_latency():
    typed = region("a:valu", "b:valu", "x:salu", "y:salu", edges=[edge("a", "b", latency=4)])
    result = best_of(typed)
    assert (result.status, result.cycles, result.lower_bound) == ("optimal", 5, 5)
    assert (cycles_by_id(result)["a"], cycles_by_id(result)["b"]) == (0, 4)


def test_a_load_is_followed_by_a_wait_that_takes_a_slot():
    result = best_of(region(load("l", "v0"), use("u", "v0")))
    assert cycles_by_id(result) == {"l": 0, "u": 8 + 100 + 1}  # service, latency and wait
    assert result.waits == 1
    assert [(s.cause, s.on) for s in result.schedule[1].stalls] == [("vmcnt", "l")]


def test_loads_complete_in_order():
    slow, fast = load("slow", "v0", latency=50), load("fast", "v1", latency=5)
    typed = region(slow, fast, use("u", "v1"), edges=[edge("slow", "fast", kind="order")])
    assert cycles_by_id(best_of(typed))["u"] == 51


def test_a_scalar_load_makes_a_wait_drain_the_counter():
    scalar, shared = load("s", "s0", "smem", latency=40), load("d", "v0", "ds_read")
    order = [edge("d", "s", kind="order"), edge("s", "u", kind="order")]
    assert cycles_by_id(best_of(region(shared, scalar, use("u", "v0"), edges=order)))["u"] == 42


def test_wide_lds_reads_queue_in_the_pipe():
    reads = [
        {"id": f"r{k}", "opcode": "ds_read_b128", "defs": [f"v[{4 * k}:{4 * k + 3}]"]}
        for k in range(3)
    ]
    result = best_of(region(*reads, {"id": "u", "class": "valu", "uses": ["v[0:11]"]}))
    assert cycles_by_id(result)["u"] == 2 * 8 + 13 + 1


def test_stalls_are_not_wait_states():
    edges = [edge("a", "b", latency=10), edge("a", "c", wait_states=4), edge("b", "c")]
    result = best_of(region("a:valu", "b:valu", "c:valu", edges=edges))
    assert (result.cycles, result.nops) == (15, 3)


def test_a_hazard_left_open_by_earlier_code_is_padded():
    writer = {"id": "w", "opcode": "v_readfirstlane_b32", "defs": ["s0"], "wait_states_since": 2}
    reader = {"id": "r", "opcode": "global_load_dword", "defs": ["v0"], "uses": ["v1", "s[0:1]"]}
    result = best_of(region(reader, "x:salu", preceded_by=[writer], phase="post-ra"))
    assert (cycles_by_id(result), result.nops) == ({"x": 0, "r": 3}, 2)


def test_a_loop_costs_its_repeating_interval():
    prefetch = region(use("u", "v0"), load("l", "v0", latency=20), "x:salu", "y:salu", loop=True)
    assert best_of(prefetch).cycles == 22  # the load, its latency, a wait and the use


def test_a_barrier_holds_the_wave_until_it_opens():
    typed = region({"id": "b", "opcode": "s_barrier"}, "x:valu", edges=[edge("b", "x")])
    assert cycles_by_id(best_of(typed))["x"] == 6 + 1


@pytest.mark.parametrize(("mask", "cycles"), [("none", 12), ("salu", 11), ("valu", 12)])
def test_a_sched_barrier_lets_only_its_mask_cross(mask, cycles):
    barrier = {"id": "|", "class": "sched_barrier", "mask": mask}
    edges = [edge("a", "b", latency=10), edge("b", "|", kind="order")]
    assert best_of(region("a:valu", "b:valu", barrier, "s:salu", edges=edges)).cycles == cycles


def test_nothing_crosses_an_unknown_opcode():
    typed = region(
        "a:valu",
        "b:valu",
        {"id": "?", "opcode": "s_mystery"},
        "s:salu",
        edges=[edge("a", "b", latency=5)],
    )
    assert [issue.id for issue in best_of(typed).schedule] == ["a", "b", "?", "s"]


def wide_loads(**fields):
    pairs = [(load(f"l{k}", f"r{k}"), use(f"u{k}", f"r{k}")) for k in range(2)]
    return region(*pairs[0], *pairs[1], registers={"r0": "vgpr:64", "r1": "vgpr:64"}, **fields)


def test_the_occupancy_target_comes_before_cycles():
    free, capped = best_of(wide_loads()), best_of(wide_loads(occupancy=8))
    assert (free.cycles, free.occupancy) == (118, 4)
    assert (capped.status, capped.cycles, capped.occupancy) == ("optimal", 220, 8)


def test_a_hard_limit_that_cannot_hold_is_named():
    result = best_of(wide_loads(max_registers={"vgpr": 63}))
    assert (result.status, result.schedule) == ("infeasible", [])
    assert "max_registers allows 63 vgpr" in result.conflict[0]


def test_a_bundle_that_a_dependence_splits_is_named():
    typed = region(
        "a:valu", "b:valu", "c:valu", edges=[edge("a", "b"), edge("b", "c")], bundles=[["a", "c"]]
    )
    result = best_of(typed)
    assert result.status == "infeasible"
    assert result.conflict[0] == "the bundle a, c must issue back to back"


def test_an_empty_region_takes_no_time():
    assert (best_of(region()).status, best_of(region()).cycles) == ("optimal", 0)


def test_loads_into_the_two_halves_of_a_register_overlap():
    low = {"id": "low", "opcode": "global_load_short_d16", "defs": ["v0"], "uses": ["v[2:3]"]}
    high = low | {"id": "high", "opcode": "global_load_short_d16_hi", "uses": ["v[2:3]", "v0"]}
    assert best_of(region(low, high, cpu="gfx1030")).cycles == 2
