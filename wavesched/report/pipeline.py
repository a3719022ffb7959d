"""The terminal report of `pipeline`."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from wavesched.ir.loops import weight_at
from wavesched.model.groups.patterns import LETTERS
from wavesched.report.labels import RegionNames, cites_instructions, with_instructions
from wavesched.report.tables import ESTIMATE, said_once, sections, table
from wavesched.results.pipeline import OrderFigures, PipelineOutcome, PipelineResult, Suggestion
from wavesched.terminal import LOG_WIDTH, counted

_STYLES = {"honoured": "green", "missed": "red", "impossible": "yellow", "unknown": "dim"}
VERDICTS = tuple(_STYLES)
_NEXT_STEPS = {
    "missed": "On IR, `wavesched optimize --pipelines enforce` fills what LLVM misses.",
    "impossible": "An impossible pipeline needs other barriers, which --suggest proposes.",
    "unknown": "A larger --effort may settle the unknown ones.",
}
LONGEST_PATTERN = 400
MOST_IR_LINES = 40


def pipeline_report(result: PipelineResult, verbose: bool = False) -> RenderableType:
    warnings = said_once((("", warning) for warning in result.warnings), "", "warning: ")
    return sections(
        answer_on(result.pipelines),
        *findings(result, verbose),
        [*(Text(warning, "yellow") for warning in warnings), *footnotes([result], verbose)],
    )


def answer_on(pipelines: Sequence[PipelineOutcome]) -> Iterator[str]:
    if not (slots := sum(one.slots for one in pipelines)):
        yield "There is no pipeline with any slots; --suggest proposes one."
        return
    counts = Counter[str](one.verdict for one in pipelines)
    verdicts = ", ".join(f"{counts[one]} {one}" for one in VERDICTS if counts[one])
    theirs = sum(one.filled_by_llvm for one in pipelines)
    best = sum(one.filled_at_best for one in pipelines)
    yield (
        f"{counted(len(pipelines), 'pipeline')}: {verdicts}. LLVM fills {theirs} of "
        f"{counted(slots, 'slot')}" + f", and the best order {best}" * (theirs < slots) + "."
    )
    yield from (step for verdict, step in _NEXT_STEPS.items() if counts[verdict])


def findings(result: PipelineResult, verbose: bool) -> Iterator[list[RenderableType]]:
    """An honoured pipeline is only listed, unless `verbose`."""
    regions = [one.region for one in result.pipelines] + [s.region for s in result.suggestions]
    names = RegionNames(regions)
    if len(result.pipelines) > 1:
        yield [_summary(result, names)]
    for outcome in _detailed(result, verbose):
        yield [_headline(outcome, names), *_details(outcome, verbose)]
    notes = ((names(one.region), note) for one in result.pipelines for note in one.notes)
    yield list(said_once(notes, "region", "note: "))
    yield from (list(_suggested(one, names)) for one in result.suggestions)


def footnotes(results: Sequence[PipelineResult], verbose: bool) -> Iterator[RenderableType]:
    for work in dict.fromkeys(work for result in results for work in result.skipped):
        yield Text(f"cut short: skipped {work}", "yellow")
    shown = [one for result in results for one in _detailed(result, verbose)]
    suggested = [one.pattern for result in results for one in result.suggestions]
    patterns = "".join(suggested + [one.patterns.asked for one in shown])
    if any(one.llvm.order_cycles is not None for one in shown):
        yield "In a loop, LLVM's cycles are of its finished code, and ours before later passes."
    if key := ", ".join(f"{one} {name}" for name, one in LETTERS.items() if one in patterns):
        yield Text(f"{key}. {ESTIMATE}", "dim")


def hottest_first(result: PipelineResult) -> list[PipelineOutcome]:
    return sorted(result.pipelines, key=lambda one: -weight_at(one.depth) * (one.llvm.cycles or 0))


def which(outcome: PipelineOutcome) -> str:
    return f"sync {outcome.sync}" if outcome.iglp_opt is None else f"iglp_opt({outcome.iglp_opt})"


def meaning_of(outcome: PipelineOutcome) -> str:
    return {
        "honoured": "every slot is filled in order",
        "missed": f"a legal order fills more; lost in LLVM's phase: {outcome.lost_in}",
        "impossible": "no legal order fills more"
        + ", if accesses that may alias do" * outcome.rests_on_aliasing,
        "unknown": f"not settled; at most {outcome.most_slots} can be filled",
    }[outcome.verdict]


def conflicts_of(outcome: PipelineOutcome) -> list[str]:
    """A result that was stored has no schedule, and so cannot name the instructions."""
    if not outcome.best.schedule and any(map(cites_instructions, outcome.conflict)):
        plain = [line for line in outcome.conflict if not cites_instructions(line)]
        return [*plain, "run this file by itself to see the instructions at fault"]
    return with_instructions(outcome.conflict, outcome.best.schedule)


def _detailed(result: PipelineResult, verbose: bool) -> list[PipelineOutcome]:
    return [
        one for one in hottest_first(result) if one.slots and (verbose or one.verdict != "honoured")
    ]


def _llvm(is_compiled: bool) -> str:
    return "LLVM" if is_compiled else "LLVM (stand-in)"


def _summary(result: PipelineResult, names: RegionNames) -> Table:
    llvm = _llvm(any(one.compiled for one in result.pipelines))
    title = f"{names.function or result.file} on {result.cpu}"
    made = table(title, "region", "sync", "<verdict", "slots", llvm, "best")
    for one in hottest_first(result):
        counts = one.slots, one.filled_by_llvm, one.filled_at_best
        verdict = Text(one.verdict, _STYLES[one.verdict])
        made.add_row(names.cell(one.region), str(one.sync), verdict, *map(str, counts))
    return made


def _headline(outcome: PipelineOutcome, names: RegionNames) -> Text:
    place = f"{names.whole(outcome.region)}, {which(outcome)}"
    return Text(f"{place}: {outcome.verdict} ({meaning_of(outcome)})", _STYLES[outcome.verdict])


def _details(outcome: PipelineOutcome, verbose: bool) -> Iterator[RenderableType]:
    yield from (f"conflict: {line}" for line in conflicts_of(outcome))
    made, patterns = table("", "", "slots", "cycles", "<pattern"), outcome.patterns
    for label, slots, timing, pattern in (
        ("asked", outcome.slots, None, patterns.asked),
        (_llvm(outcome.compiled), outcome.filled_by_llvm, outcome.llvm, patterns.llvm),
        ("best", outcome.filled_at_best, outcome.best, patterns.best),
        ("no pipeline", "", outcome.unconstrained, ""),
    ):
        shown = textwrap.shorten(pattern, LONGEST_PATTERN, placeholder=" ...")
        made.add_row(label, str(slots), _cycles(timing), shown)
    yield made
    if cost := (outcome.best.cycles or 0) - (outcome.unconstrained.cycles or 0):
        yield f"The pipeline costs {cost:+} cycles against the best order found without it."
    if verbose and outcome.llvm.order_cycles is None and outcome.llvm_loop_cycles is not None:
        yield f"LLVM's finished loop around this region takes {outcome.llvm_loop_cycles} cycles."
    if verbose and len(set(outcome.filled_after.values())) > 1:
        counts = (f"{phase} {count}" for phase, count in outcome.filled_after.items())
        yield f"Slots filled after each phase: {', '.join(counts)}."


def _cycles(timing: OrderFigures | None) -> str:
    return "" if timing is None else f"{'optimal ' * timing.optimal}{timing.cycles}"


def _suggested(suggestion: Suggestion, names: RegionNames) -> Iterator[RenderableType]:
    yield Text(f"Suggested for {names.whole(suggestion.region)}: {suggestion.pattern}", "bold")
    yield f"It describes a schedule of {suggestion.target_cycles} cycles. {_achieved(suggestion)}"
    yield "\n// HIP: at the end of the region, in place of its hints"
    for line in suggestion.hip:  # a comment that wrapped would no longer compile
        yield line if len(line) <= LOG_WIDTH else line.partition("  //")[0]
    yield "\n; IR" + f": above line {suggestion.ir_line}" * bool(suggestion.ir_line)
    yield from suggestion.ir[:MOST_IR_LINES]
    if len(suggestion.ir) > MOST_IR_LINES:
        yield f"; {len(suggestion.ir) - MOST_IR_LINES} more calls; --json lists them all"


def _achieved(suggestion: Suggestion) -> str:
    filled = f"fills {suggestion.filled_by_llvm} of its {suggestion.slots} slots"
    before, after = suggestion.before, suggestion.after
    if before and after:
        return (
            f"Stock LLVM {filled}. The kernel goes from {before.cycles:.0f} to {after.cycles:.0f} "
            f"cycles, {before.vgprs} to {after.vgprs} VGPRs, occupancy {before.occupancy} to "
            f"{after.occupancy}, and {before.scratch_bytes} to {after.scratch_bytes} scratch bytes"
            + (": no gain, so try `wavesched optimize`." if after.cycles >= before.cycles else ".")
        )
    if suggestion.cycles is None:
        return "It was not compiled."
    return f"LLVM's greedy assignment {filled}, in {suggestion.cycles} cycles."
