"""The page of `pipeline`: each region's orders, and the groups that stay unfilled."""

from collections import Counter
from pathlib import Path

from wavesched.configs.machine import Machine, load_machine
from wavesched.report.html.page import MOST_PANELS, Page, Tile, left_out, on_cpu
from wavesched.report.html.panels import Panel, PipelineView, filling, panel, track
from wavesched.report.labels import RegionNames
from wavesched.report.pipeline import (
    conflicts_of,
    hottest_first,
    meaning_of,
    pipeline_report,
    which,
)
from wavesched.results.pipeline import GroupOutcome, PipelineOutcome, PipelineResult


def pipeline_page(result: PipelineResult, machine_file: Path | None = None) -> Page:
    by_region: dict[str, list[PipelineOutcome]] = {}
    for one in hottest_first(result):
        if one.best.schedule:
            by_region.setdefault(one.region, []).append(one)
    machine, names = load_machine(result.cpu, machine_file), RegionNames(by_region)
    panels = [_panel(own, names, machine) for own in list(by_region.values())[:MOST_PANELS]]
    verdicts = Counter(one.verdict for one in result.pipelines)
    asked = f"of {sum(one.slots for one in result.pipelines)} slots"
    tiles = [
        *(
            Tile(verdict, str(count), "pipeline" + "s" * (count > 1))
            for verdict, count in verdicts.items()
        ),
        Tile("filled by LLVM", str(sum(one.filled_by_llvm for one in result.pipelines)), asked),
        Tile("filled at best", str(sum(one.filled_at_best for one in result.pipelines)), asked),
    ]
    subject, report = on_cpu(result.file, result.cpu), pipeline_report(result, verbose=True)
    rest = left_out(len(panels), len(by_region), "regions")
    return Page("pipeline", subject, tiles, report, panels, rest)


def _panel(pipelines: list[PipelineOutcome], names: RegionNames, machine: Machine) -> Panel:
    """The pipelines of a region share its orders."""
    first, slots = pipelines[0], sum(one.slots for one in pipelines)
    llvm = "LLVM" + " (stand-in)" * (not first.compiled)
    llvm += "'s order, before its later passes" * bool(first.llvm.order_cycles)
    orders = {
        llvm: first.llvm,
        "best with the pipeline": first.best,
        "best without it": first.unconstrained,
    }
    tracks = [
        track(label, one.order_cycles or one.cycles, one.schedule, machine, filling(one, slots))
        for label, one in orders.items()
    ]
    verdicts = " and ".join(dict.fromkeys(one.verdict for one in pipelines))
    verdict = f"{verdicts}, {sum(one.filled_by_llvm for one in pipelines)} of {slots} slots"
    made = panel(names.parts(first.region), tracks, machine, verdict=verdict)
    made["pipelines"] = list(map(_view, pipelines))
    return made


def _view(outcome: PipelineOutcome) -> PipelineView:
    asked = Counter[str]()
    for group in outcome.groups:
        asked[group.mask] += group.size
    return PipelineView(
        headline=f"{which(outcome)}: {outcome.verdict} ({meaning_of(outcome)})",
        reasons=[*conflicts_of(outcome), *outcome.notes],
        unfilled=[
            [
                str(number),
                group.mask,
                *(f"{len(members)} of {group.size}" for members in (group.by_llvm, group.at_best)),
                _why_short(group, asked[group.mask], outcome),
            ]
            for number, group in enumerate(outcome.groups, 1)
            if len(group.by_llvm) < group.size
        ],
    )


def _why_short(group: GroupOutcome, slots_of_mask: int, outcome: PipelineOutcome) -> str:
    if len(group.at_best) > len(group.by_llvm) and outcome.verdict == "missed":
        return "LLVM missed it: a legal order fills more."
    if group.candidates < slots_of_mask:
        return f"The groups ask for {slots_of_mask} of these; the region has {group.candidates}."
    if outcome.filled_at_best < outcome.most_slots:
        return "No order was found that fills it along with the others."
    return "No legal order fills it without a loss to another group."
