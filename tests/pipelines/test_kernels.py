"""`pipeline` on IR and MIR, and our account of LLVM against LLVM itself."""

import random
import re

import pytest
from pipelines.hinted import attention, group, iglp, kernel, reads_and_mfmas
from support import EXAMPLES, KERNELS, error_of, run, run_json

from wavesched import pipeline, regions
from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.logs.igrouplp import LOG_OPTION, read_applications
from wavesched.llvm.strategies import hints_of
from wavesched.model.problem import Problem
from wavesched.solver.groups.greedy import Greedy
from wavesched.toolchain.embedded import compile_embedded

MISSED = KERNELS / "pipeline_missed.ll"
ALTERNATING = [group("ds_read"), group("mfma")] * 4


def counts(outcome):
    return outcome.verdict, outcome.slots, outcome.filled_by_llvm, outcome.filled_at_best


def test_a_missed_pipeline_on_the_command_line():
    (outcome,) = run_json("pipeline", MISSED)["pipelines"]
    fields = "sync", "verdict", "slots", "filled_by_llvm", "filled_at_best", "conflict", "lost_in"
    assert [outcome[field] for field in fields] == [0, "missed", 8, 5, 8, [], "initial"]
    assert outcome["patterns"] == {"asked": "(R M)x4", "llvm": "R4 M4", "best": "(R M)x4"}
    assert outcome["best"]["cycles"] > outcome["unconstrained"]["cycles"]


def test_the_report_of_the_example():
    shown = run("pipeline", EXAMPLES / "pipeline_impossible.json", "--suggest").stdout
    for words in "impossible", "conflict: no legal order", "__builtin_amdgcn_sched_group_barrier":
        assert words in shown


def test_the_users_own_flags_reach_llvm():
    (outcome,) = pipeline(MISSED, llvm_options=["-amdgpu-igrouplp-exact-solver"]).pipelines
    assert counts(outcome) == ("honoured", 8, 8, 8)


def test_after_allocation_only_the_later_phases_count():
    (outcome,) = pipeline(MISSED, phase="post-ra").pipelines
    assert list(outcome.filled_after) == ["post-ra", "late passes"]
    assert outcome.filled_by_llvm == 5


def test_degenerate_barriers():
    result = pipeline(KERNELS / "degenerate_barriers.ll")
    assert [(outcome.sync, *counts(outcome)) for outcome in result.pipelines] == [
        (0, "honoured", 0, 0, 0),
        (0, "honoured", 0, 0, 0),
        (7, "honoured", 6, 6, 6),
        (9, "impossible", 4, 0, 0),
    ]
    first = result.pipelines[0]
    assert first.best.cycles == first.unconstrained.cycles < first.llvm.cycles
    assert len([warning for warning in result.warnings if re.search("(mask|size) 0", warning)]) == 6
    assert "sync 9, group 1 (mfma): no candidates" in result.warnings[-1]


def test_an_impossible_kernel(tmp_path):
    path = kernel(tmp_path, [*reads_and_mfmas("a", [0]), group("mfma"), group("ds_read")])
    (outcome,) = pipeline(path).pipelines
    assert counts(outcome) == ("impossible", 2, 1, 1)
    assert re.search(r"v_mfma.* cannot precede .*ds_read.*\(reads %", outcome.conflict[1])


def test_only_instructions_above_a_barrier_are_its_candidates(tmp_path):
    (outcome,) = pipeline(kernel(tmp_path, [*ALTERNATING, *reads_and_mfmas("a", [0, 1])])).pipelines
    assert counts(outcome) == ("impossible", 8, 0, 0)


def test_mir_is_judged_by_the_stand_in(tmp_path):
    path = tmp_path / "kernel.mir"
    path.write_text(compile_embedded(load_module(MISSED), "-stop-before=machine-scheduler").text)
    result = pipeline(path)
    assert (result.compiled, counts(result.pipelines[0])) == (False, ("missed", 8, 5, 8))


def test_each_of_many_regions_is_followed_to_its_own_assembly(tmp_path):
    feeds = [[0, 1, 2, 3], [3, 2, 1, 0]] * 10
    hinted = ([*reads_and_mfmas(f"t{k}", one), *ALTERNATING] for k, one in enumerate(feeds))
    path = kernel(tmp_path, *hinted, reads_and_mfmas("plain", [0, 1]))
    outcomes, module = pipeline(path).pipelines, load_module(path)
    assert [outcome.verdict for outcome in outcomes] == ["honoured", "missed"] * 10
    counted = hints_of(module).filled_in(compile_embedded(module).text)
    assert counted == {"tile": sum(outcome.filled_by_llvm for outcome in outcomes)}


def test_the_greedy_assignment_is_llvms(tmp_path):
    rng, drawn = random.Random(0), []
    for k in range(40):
        masks = rng.choices(["ds_read", "mfma", "mfma|ds", "vmem|mfma"], [3, 3, 1, 1], k=8)
        barriers = [group(mask, rng.randint(1, 2), rng.randrange(1 + k % 3)) for mask in masks]
        drawn.append([*reads_and_mfmas(f"t{k}", rng.choices(range(5), k=5)), *barriers])
    path = kernel(tmp_path, *drawn)
    log = compile_embedded(load_module(path), LOG_OPTION, "-stop-after=machine-scheduler").log
    logged = []
    for application in read_applications(log):
        nodes = [k for k, text in enumerate(application.texts) if "SCHED_GROUP" not in text]
        by_barrier = sorted(application.members.values())
        logged.append([[nodes.index(unit) for unit in members[1:]] for members in by_barrier])
    hinted, dropped = [region for region in regions(path) if region.groups], 0
    for region in hinted:
        greedy = Greedy.of(Problem.of(region, load_machine("gfx942")))
        members = {sync: iter(assignment) for sync, assignment in greedy.assignments.items()}
        assert [next(members[one.sync]) for one in region.groups] in logged, region.name
        dropped += greedy.dropped > 0
    assert (len(hinted), dropped > 10) == (40, True)


def test_strategies(tmp_path):
    feeds = [0, 1, 2, 3, 4, 5]
    bodies = ([iglp(k), *reads_and_mfmas(f"t{k}", feeds[: 3 + k])] for k in range(4))
    path = kernel(tmp_path, *bodies)
    result = pipeline(path)
    assert [(o.iglp_opt, o.slots) for o in result.pipelines] == [(0, 6), (1, 5), (3, 6)]
    assert result.pipelines[1].patterns.asked == "R4 M"
    (warning,) = result.warnings
    assert "iglp_opt(2) does nothing here" in warning


def test_hints_that_cancel_or_combine(tmp_path):
    path = kernel(
        tmp_path,
        [iglp(0), *reads_and_mfmas("a", [0, 1]), group(0x908, 2)],
        [*reads_and_mfmas("b", [0, 1]), group("vmem_write", 1, 5), iglp(0)],
    )
    result = pipeline(path)
    assert [(o.sync, o.slots) for o in result.pipelines] == [(0, 2), (5, 1), (0, 4)]
    bits, cancelled = result.warnings
    assert "in tile: the mask has undefined bits (0x800)" in bits
    assert "iglp_opt(0) is ignored: the sched_group_barrier below it" in cancelled


def test_an_id_that_would_crash_llvm(tmp_path):
    message = error_of("pipeline", kernel(tmp_path, [iglp(4), *reads_and_mfmas("a", [0])]))
    assert "in tile: iglp_opt(4) would crash LLVM; the valid ids are 0, 1, 2 and 3" in message


def test_a_second_iglp_opt_1_with_lds_writes(tmp_path):
    bodies = ([iglp(1), *reads_and_mfmas(tag, [0, 1, 2, 3], stores=True)] for tag in "ab")
    result = pipeline(kernel(tmp_path, *bodies, [*reads_and_mfmas("c", [0]), group("mfma")]))
    assert sorted(outcome.iglp_opt or 0 for outcome in result.pipelines) == [0, 1, 1]
    assert "one at a time" in result.warnings[0]


def test_the_attention_strategy_is_read_from_the_log(tmp_path):
    (outcome,) = pipeline(kernel(tmp_path, [iglp(2), *attention()])).pipelines
    assert {group.mask for group in outcome.groups} >= {"mfma", "trans", "valu"}
    assert outcome.slots >= outcome.filled_at_best >= outcome.filled_by_llvm > outcome.slots / 2


@pytest.mark.parametrize("own", [[], ALTERNATING])
def test_a_suggestion_does_what_it_claims_once_pasted(tmp_path, own):
    body = reads_and_mfmas("a", [0, 1, 2, 3])
    (suggestion,) = pipeline(kernel(tmp_path, [*body, *own]), suggest=True).suggestions
    assert suggestion.after.cycles <= suggestion.before.cycles - 20 * bool(own)
    (outcome,) = pipeline(kernel(tmp_path, [*body, *suggestion.ir])).pipelines
    assert (outcome.slots, outcome.filled_by_llvm) == (suggestion.slots, suggestion.filled_by_llvm)
