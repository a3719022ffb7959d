"""The LSR commands and jobs, as users meet them."""

import json
import pickle
import re

import pytest
from support import EXAMPLES, KERNELS, error_of, run, run_json

from wavesched.clock import Deadline
from wavesched.errors import InputError
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.lsr_inputs import measure
from wavesched.jobs.lsr_rank import lsr_extract, lsr_rank
from wavesched.jobs.lsr_tune import Settings, lsr_tune, try_file
from wavesched.lsr.orders import load_order
from wavesched.transforms.lsr.variants import LsrChoices

SHARED_OFFSET = KERNELS / "lsr_shared_offset.ll"
ROWS = EXAMPLES / "lsr_rows.ll"
FIELDS = "insns scale_cost num_iv_muls add_rec_cost num_base_adds setup_cost imm_cost num_regs"


def variants_of(module):
    return LsrChoices(module, Deadline.of(None)).variants()


def written(tmp_path, loops, **fields):
    path = tmp_path / "loops.json"
    path.write_text(json.dumps({"loops": loops, **fields}))
    return path


def test_rank_prints_costs_best_first():
    [loop] = run_json("lsr", "rank", EXAMPLES / "lsr_loop.json")["loops"]
    best = loop["solutions"][0]
    assert set(FIELDS.split()) <= best["cost"].keys()
    assert (loop["status"], best["formulae"]) == ("optimal", ["left", "pa", "pb", "pc"])


def test_the_order_changes_the_winner():
    [loop] = lsr_rank(EXAMPLES / "lsr_loop.json", order="Instructions_First").loops
    assert loop.solutions[0].formulae == ("n + -1*i", "a + i", "b + i", "c + i")


def test_the_report_names_the_deciding_key():
    report = run("lsr", "rank", EXAMPLES / "lsr_candidates.json").stdout
    assert re.search(r"indexed .*\n *untouched .* num_base_adds", report)


def test_compiling_shows_that_the_untouched_loop_beats_llvm():
    [loop] = lsr_rank(SHARED_OFFSET, compile=True, top=1).loops
    code = {solution.name: solution.compiled for solution in loop.solutions}
    assert (code["llvm"].vgprs, code["untouched"].vgprs) == (14, 7)
    assert code["untouched"].instructions_per_iteration == 11


def test_extracted_loops_rank_as_the_ir_does(tmp_path):
    path = tmp_path / "loops.json"
    path.write_text(lsr_extract(ROWS).as_json())
    assert lsr_rank(path).loops == lsr_rank(ROWS).loops


def test_registers_have_their_width_and_uniformity():
    [loop] = lsr_extract(SHARED_OFFSET).loops
    first = [loop.registers[use.formulae[0].operands[0]] for use in loop.uses]
    assert [(r.bits, r.uniform) for r in first] == [(32, True), *[(64, False)] * 4]


def test_running_out_of_time_is_an_answer():
    ranking = lsr_rank(ROWS, time_limit=0)
    assert "time ran out" in ranking.skipped[0].reason
    [loop] = lsr_rank(EXAMPLES / "lsr_loop.json", time_limit=0).loops
    assert (loop.status, loop.solutions[0].name) == ("feasible", "untouched")


def test_variants_are_distinct_and_include_no_lsr(llc):
    variants = dict(variants_of(load_module(SHARED_OFFSET)))
    assert len({module.text for module in variants.values()}) == len(variants) > 1
    assert "; NumVgprs: 7" in llc.compile(variants["no LSR"])


def test_a_variant_beats_llvm():
    module, deadline = load_module(ROWS), Deadline.of(None)
    _, first = next(LsrChoices(module, deadline).variants(load_order("gfx9")))
    ours, llvms = (measure(one, module, deadline) for one in (first, module))
    assert ours.loop_instructions < llvms.loop_instructions


def test_the_report_says_how_the_file_was_taken():
    assert (
        "not optimized yet" in run("lsr", "rank", KERNELS.parent / "llvm_ir/save_temps.ll").stdout
    )


def test_a_kernel_without_loops_has_no_variants():
    assert not list(variants_of(load_module(KERNELS / "nops_fillable.ll")))


def trade(name, few_registers, few_instructions):
    """Two candidates that only the first of num_regs and eff_insns tells apart."""
    costs = ({"insns": 6, "num_regs": 2}, {"insns": 4, "num_regs": 5})
    times = (few_registers, few_instructions)
    candidates = [{"name": f"c{n}", "cost": costs[n], "measured": times[n]} for n in (0, 1)]
    return {"name": name, "candidates": candidates}


@pytest.mark.parametrize("config", ["tuned.toml", "tuned.json"])
def test_tuning_finds_a_planted_order_and_rank_accepts_it(tmp_path, config):
    path = written(tmp_path, [trade(f"k{n}", 100, 110 + n) for n in range(8)])
    tuning = lsr_tune([path], output=tmp_path / config)
    assert tuning.conclusive
    assert [order.equivalent for order in tuning.orders] == [2520, 2520]
    assert len(next(one for one in tuning.against if one.order == "gfx9").wins) == 8
    assert re.search(r"A\.NumRegs, .*A\.Insns \+ A\.ScaleCost", tuning.comparator)
    assert lsr_rank(path, order=tmp_path / config).loops[0].solutions[0].name == "c0"


def test_tuning_admits_when_a_lead_does_not_hold(tmp_path):
    tuning = lsr_tune([written(tmp_path, [trade("a", 100, 130), trade("b", 110, 100)])])
    assert not tuning.conclusive
    assert "cannot tell" in tuning.verdict
    assert tuning.cross_validation.score > tuning.orders[0].score


def test_tuning_admits_when_all_orders_tie(tmp_path):
    tuning = lsr_tune([written(tmp_path, [trade("a", 100, 100)])])
    assert "every order scores the same" in tuning.verdict


def test_tuning_without_time_keeps_the_default():
    tuning = lsr_tune([ROWS], Settings(seconds=0))
    assert "time ran out" in tuning.kernels[0].problem
    assert tuning.winner.keys == load_order("gfx9").keys


def test_tuning_refuses_data_without_measurements():
    with pytest.raises(InputError, match='no candidate has a "measured" value'):
        lsr_tune([EXAMPLES / "lsr_loop.json"])


def test_tune_prints_orders_best_first():
    orders = run_json("lsr", "tune", EXAMPLES / "lsr_candidates.json")["orders"]
    assert [order["score"] for order in orders] == sorted(order["score"] for order in orders)
    assert len(orders) > 1 and len(orders[0]["keys"]) == 7


def test_a_kernel_that_llvm_rejects_costs_only_its_row(tmp_path):
    broken = tmp_path / "broken.ll"
    broken.write_text(ROWS.read_text().replace("%i.next = add", "%i.next = sum"))
    bad, good = lsr_tune([broken, ROWS], Settings(metric="instructions")).kernels
    assert re.search(r"line \d+", bad.problem)
    assert good.winner.value < good.baseline.value


def test_the_work_for_one_file_can_cross_processes():
    job = pickle.loads(pickle.dumps((try_file, EXAMPLES / "lsr_candidates.json", Settings())))
    result = job[0](*job[1:])
    assert type(result).model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize(
    ("loop", "message"),
    [
        ({"uses": [{"formulae": [{"registers": ["q"]}]}]}, r"formulae\[0\]: unknown register 'q'"),
        ({"uses": [{"kind": "adress", "formulae": [{}]}]}, "did you mean 'address'"),
        ({"uses": [{"formulae": []}]}, r"uses\[0\].formulae: .*at least 1"),
        ({"uses": [{"formulae": [{}]}]}, "pass --cpu"),
        ({"registers": {"i": {"role": "recurrence", "step": "i"}}}, "a step has none"),
        ({"candidates": [{"name": "c"}]}, "needs a cost or formulae"),
        ({"candidates": [{"name": "c", "cost": {"insn": 1}}]}, "did you mean 'insns'"),
        ({"candidates": [{"name": "c", "cost": {"insns": -1}}]}, r"cost.insns: .*not -1"),
        ({"candidates": [{"name": "c", "formulae": [0]}]}, "one for each of 0 uses"),
    ],
)
def test_bad_loops_are_refused_with_their_place(tmp_path, loop, message):
    with pytest.raises(InputError, match=f"loops.json: .*{message}"):
        lsr_rank(written(tmp_path, [{"name": "l", **loop}]))


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ("gfx99", "did you mean 'gfx9'"),
        ("insns,regs", "unknown key 'regs'"),
        ("insns,Insns", "listed twice"),
        ("missing.toml", "No such file"),
    ],
)
def test_bad_orders_are_refused(order, message):
    with pytest.raises(InputError, match=message):
        load_order(order)


def test_keys_may_be_spelt_as_llvm_does():
    assert load_order("EffInsns, NumIVMuls").keys == ("eff_insns", "num_iv_muls")


def test_an_error_is_one_line():
    assert "needs LLVM IR" in error_of("lsr", "rank", EXAMPLES / "lsr_loop.json", "--compile")
