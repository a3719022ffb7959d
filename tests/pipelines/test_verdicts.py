"""`pipeline` on typed regions, where LLVM's greedy assignment stands in for LLVM."""

import pytest
from pipelines.hinted import random_problem, typed
from random_regions import legal_orders

from wavesched import InputError, Region, pipeline
from wavesched.model.groups.patterns import Run, folded, smoothed, spelt
from wavesched.model.groups.pipelines import pipelines_of


def counts(outcome):
    return outcome.verdict, outcome.slots, outcome.filled_by_llvm, outcome.filled_at_best


def only(region, **options):
    (outcome,) = pipeline(region, **options).pipelines
    return outcome


def test_honoured():
    outcome = only(typed("r0 r1 m0 m1", "r0>m0 r1>m1", "ds_read mfma ds_read mfma"))
    assert (counts(outcome), outcome.conflict) == (("honoured", 4, 4, 4), [])
    assert outcome.best.cycles > outcome.unconstrained.cycles  # each read's latency is exposed


def test_missed():
    outcome = only(typed("r0 r1 m1 m0", "r0>m0 r1>m1 m1>m0", "ds_read mfma ds_read mfma"))
    assert (counts(outcome), outcome.lost_in) == (("missed", 4, 3, 4), "greedy assignment")
    assert [group.at_best for group in outcome.groups] == [["r1"], ["m1"], ["r0"], ["m0"]]
    assert (outcome.patterns.llvm, outcome.patterns.best) == ("R2 M2", "(R M)x2")


def test_impossible_names_the_groups_and_the_dependence():
    outcome = only(typed("s0 r0 v0 m0", "r0>v0 v0>m0", "salu mfma ds_read"))
    assert counts(outcome) == ("impossible", 3, 2, 2)
    groups, example = outcome.conflict
    assert groups == "no legal order fills all of group 2 (mfma) and group 3 (ds_read)"
    assert "m0 follows v0" in example
    assert "v0 follows r0" in example


def test_too_few_candidates_counts_overlapping_masks_together():
    outcome = only(typed("v0 m0 r0", groups="valu alu:2 ds_read"))
    assert counts(outcome) == ("impossible", 4, 3, 3)
    assert outcome.conflict == [
        "too few candidates: 2 for the 3 slots of group 1 (valu) and group 2 (alu)"
    ]


def test_two_sync_ids_that_clash_name_each_other():
    result = pipeline(typed("m0 s0", groups="mfma:1:0 salu:1:0 salu:1:1 mfma:1:1"))
    assert sorted(map(counts, result.pipelines)) == [("honoured", 2, 2, 2), ("impossible", 2, 1, 1)]
    (line,) = (line for outcome in result.pipelines for line in outcome.conflict)
    assert "of sync 0, against" in line
    assert "different orders of m0, s0" in line


def test_no_time_gives_unknown():
    assert only(typed("r0 m0", "r0>m0", "mfma ds_read"), time_limit=0).verdict == "unknown"


def test_verdicts_agree_with_brute_force():
    verdicts = set()
    for seed in range(60):
        problem = random_problem(seed, size=6)
        outcomes = pipeline(problem.region).pipelines
        fills = [[p.filled_by(order) for p in problem.pipelines] for order in legal_orders(problem)]
        no_worse = (
            sum(fill)
            for fill in fills
            if all(count >= o.filled_by_llvm for count, o in zip(fill, outcomes, strict=True))
        )
        assert [outcome.filled_at_best for outcome in outcomes] in fills, seed
        assert sum(outcome.filled_at_best for outcome in outcomes) == max(no_worse), seed
        for outcome in outcomes:
            assert bool(outcome.conflict) == (outcome.filled_at_best < outcome.slots), seed
            assert sum(len(group.at_best) for group in outcome.groups) == outcome.filled_at_best
            verdicts.add(outcome.verdict)
    assert verdicts == {"honoured", "missed", "impossible"}


def hungry(**limit):
    """Both slots for reads come first, which takes two registers."""
    instructions = [
        {"id": f"{name}{k}", "class": kind, operand: [f"x{k}"]}
        for k in range(2)
        for name, kind, operand in (("r", "ds_read", "defs"), ("w", "ds_write", "uses"))
    ]
    fields = {
        "registers": {"x0": "vgpr", "x1": "vgpr"},
        "orders": {"llvm": ["r0", "w0", "r1", "w1"]},
    }
    return typed("", groups="ds_read:2 ds_write:2", instructions=instructions, **fields, **limit)


def test_an_occupancy_target_adds_a_note_and_a_hard_limit_a_conflict():
    soft, hard = only(hungry(register_budget={"vgpr": 1})), only(hungry(max_registers={"vgpr": 1}))
    assert counts(soft) == ("missed", 4, 3, 4)
    assert "within it fills 3" in soft.notes[0]
    assert counts(hard) == ("impossible", 4, 3, 3)
    assert "max_registers" in hard.conflict[0]


@pytest.mark.parametrize(
    ("strategy", "ids", "slots"), [(0, "r0 r1 r2 r3 m0 m1", 6), (3, "t0 t1 t2 m0 m1", 5)]
)
def test_surplus_rounds_of_a_strategy_are_no_slots(strategy, ids, slots):
    assert counts(only(typed(ids, iglp_opt=strategy))) == ("honoured", slots, slots, slots)


def test_a_strategy_may_open_with_either_class():
    fed = typed("r0 r1 r2 r3 m0 m1", "r0>m0 r1>m0 r2>m1 r3>m1", iglp_opt=0)
    assert counts(only(fed)) == ("honoured", 6, 6, 6)


@pytest.mark.parametrize(
    ("region", "words"),
    [
        (typed("m0", groups="0"), "mask 0"),
        (typed("m0", groups="mfma:0"), "size 0"),
        (typed("m0", groups="valu"), "no candidates"),
        (typed("m0", groups="0x808"), "undefined bits (0x800)"),
        (typed("m0", groups="mfma", iglp_opt=0), "iglp_opt(0) is ignored"),
        (typed("r0", iglp_opt=0), "does nothing here"),
        (typed("m0", iglp_opt=1), "needs .ll or .bc"),
    ],
)
def test_warnings(region, words):
    (warning,) = pipeline(region).warnings
    assert words in warning


def test_a_region_with_no_legal_order_is_bad_input():
    with pytest.raises(InputError, match="back to back"):
        pipeline(typed("m0 v0 m1", "m0>v0 v0>m1", "mfma", bundles=[["m0", "m1"]]))


def test_like_instructions_may_trade_groups_when_seen_by_class():
    groups = [{"mask": "ds_read", "above": 1}, {"mask": "mfma"}, {"mask": "ds_read"}]
    region = Region.model_validate(typed("r0 m0 r1").model_dump(by_alias=True) | {"groups": groups})
    (strict,) = pipelines_of(region)
    assert (strict.filled_by([2, 1, 0]), strict.among(region.ops).filled_by([2, 1, 0])) == (2, 3)


def test_three_hundred_groups_fold_into_a_line():
    runs = [Run(0x100, 4), *[Run(8, 2), Run(0x100, 1)] * 100, *[Run(8, 1), Run(0x22, 1)] * 50]
    assert spelt(runs) == "R4 (M2 R)x100 (M [VL])x50"
    assert [run for repeat in folded(runs) for run in repeat.runs * repeat.times] == runs


def test_smoothing_keeps_every_instruction_and_shortens_the_spelling():
    runs = [Run(mask, 1 + k * k % 7) for k in range(30) for mask in (8, 0x100)]
    even = smoothed(runs, 24)
    for mask in 8, 0x100:
        assert sum(n for m, n in even if m == mask) == sum(n for m, n in runs if m == mask)
    assert sum(len(repeat.runs) for repeat in folded(even)) <= 12
