"""Which changes are worth making, and how a trace carries over to a candidate."""

import pytest
from xcnt.rows import row_kernel

import wavesched
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.model.throughput.estimate import Workload
from wavesched.model.throughput.launch import Launch
from wavesched.model.throughput.traced import Traced
from wavesched.transforms.ranking import cost_of, is_faster, is_near_limit, is_worth_making

GFX942 = load_machine("gfx942")
ADD, EXP = "v_add_f32_e32 v1, v1, v1\n", "v_exp_f32_e32 v5, v5\n"
LOAD, WAIT = "global_load_dword v0, v[2:3], off\n", "s_waitcnt vmcnt(0)\n"


def looped(body, trips=None, before=""):
    limit = trips or "s1"
    latch = f"s_add_i32 s0, s0, 1\ns_cmp_lg_u32 s0, {limit}\ns_cbranch_scc1 .Lloop\n"
    text = f"k:\n{before}s_mov_b32 s0, 0\n.Lloop:\n{body}{latch}s_endpgm"
    return read_program(text, "gfx942").function("k")


def estimates(old, new, waves, traced=None):
    """Of the new code, and of the old."""
    workload = Workload(old, GFX942, Launch(waves=waves), traced=traced)
    return workload.estimate(new), workload.baseline


def test_hiding_a_load_pays_for_one_wave_but_not_for_eight():
    versions = looped(LOAD + WAIT + ADD * 100), looped(LOAD + ADD * 100 + WAIT)
    assert is_worth_making(*estimates(*versions, waves=1))
    new, old = estimates(*versions, waves=8)
    assert is_near_limit(old)
    assert not is_worth_making(new, old)
    assert cost_of(new) < cost_of(old)


def test_at_the_limit_no_ops_are_still_removed_unless_a_lone_wave_loses():
    padded = looped(LOAD + (ADD * 10 + "s_nop 1\n") * 10 + WAIT)
    assert is_worth_making(*estimates(padded, looped(LOAD + ADD * 100 + WAIT), waves=8))
    assert not is_worth_making(*estimates(padded, looped(LOAD + WAIT + ADD * 100), waves=8))


@pytest.mark.parametrize(("first", "is_enough"), [("", True), ("s_setprio 1\n", False)])
def test_a_loop_that_sets_priorities_must_gain_more(first, is_enough):
    new, old = estimates(looped(first + ADD * 200), looped(first + ADD * 193), waves=2)
    assert 1.02 < old.clocks() / new.clocks() < 1.05
    assert is_faster(new, old) == is_enough


def test_xcnt_waits_go_even_for_more_instructions(llc, tmp_path):
    (path := tmp_path / "rows.ll").write_text(row_kernel(8, "load", loop=True, bases="xor"))
    result = wavesched.optimize(path, cpu="gfx1250", effort=0)
    assert result.after.xcnt_waits <= 1 < 8 <= result.before.xcnt_waits


def test_a_gain_that_slower_memory_turns_into_a_loss_is_refused():
    cover = ADD * (GFX942.family.simd.memory_latency // 3)  # a third more than a load needs
    hidden = looped(LOAD + cover * 2 + WAIT + ADD * 20)
    new, old = estimates(hidden, looped(LOAD + cover + WAIT + cover), waves=1)
    assert new.clocks() * 1.02 < old.clocks()
    assert not is_worth_making(new, old)


def test_a_sliver_in_a_long_loop_does_not_buy_a_slow_prologue():
    versions = looped(ADD * 50, 4096), looped(ADD * 48, 4096, before=ADD * 200)
    new, old = estimates(*versions, waves=1)
    assert new.clocks() * 1.02 < old.clocks()
    assert not is_worth_making(new, old)


def rarely(code, after=""):
    return f"s_cbranch_vccz .Lskip\n{code}.Lskip:\n{after}"


TRACED = Traced(runs=[1, 200, 20, 200, 1], memory_scales=[1, 3, 3, 3, 1])


def share_of(mnemonic, estimate):
    (loop,) = (path for path in estimate.paths if path.depth)
    assert (loop.trips, loop.weight, loop.memory_scale) == (200, 200, 3)
    (share,) = {s for op, s in zip(loop.ops, loop.shares, strict=True) if mnemonic in op.mnemonic}
    return share


def test_a_candidate_inherits_the_trips_branches_and_memory_of_a_trace():
    baseline = looped(LOAD + WAIT + ADD * 8 + rarely(EXP * 40))
    moved = looped(LOAD + ADD * 7 + rarely(EXP * 40, ADD + WAIT))
    new, old = estimates(baseline, moved, 1, TRACED)
    assert share_of("v_exp", new) == share_of("v_exp", old) == pytest.approx(0.1)
    assert share_of("v_add", new) == 1
    assert old.clocks() > 2 * 200 * GFX942.family.simd.memory_latency


def test_a_rare_block_that_loses_its_branch_runs_every_time():
    baseline = looped(LOAD + WAIT + rarely(EXP * 40))
    new, old = estimates(baseline, looped(LOAD + WAIT + EXP * 40), 1, TRACED)
    assert share_of("v_exp", new) == 1
    assert new.clocks() > old.clocks()
