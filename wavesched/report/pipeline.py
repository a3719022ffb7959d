"""The terminal report of `pipeline`."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from wavesched.model.groups.patterns import LETTERS
from wavesched.report.tables import ESTIMATE, short, table
from wavesched.results.pipeline import OrderFigures, PipelineOutcome, PipelineResult, Suggestion

_STYLES = {"honoured": "green", "missed": "red", "impossible": "yellow", "unknown": "dim"}
LONGEST_PATTERN = 400
MOST_IR_LINES = 40


def pipeline_report(result: PipelineResult) -> RenderableType:
    parts: list[RenderableType] = []
    if len(result.pipelines) > 1:
        parts += [_summary(result), ""]
    for outcome in result.pipelines:
        if outcome.slots:
            parts += [_headline(outcome), *_details(outcome), ""]
    if not any(outcome.slots for outcome in result.pipelines):
        parts.append(f"{result.file}: no pipeline with any slots; --suggest proposes one")
    for suggestion in result.suggestions:
        parts += [*_suggested(suggestion), ""]
    parts += [Text(f"warning: {warning}", "yellow") for warning in result.warnings]
    parts += [Text(f"cut short: skipped {work}", "yellow") for work in result.skipped]
    patterns = "".join(
        [s.pattern for s in result.suggestions] + [p.patterns.asked for p in result.pipelines]
    )
    if key := ", ".join(f"{one} {name}" for name, one in LETTERS.items() if one in patterns):
        parts.append(Text(f"{key}. {ESTIMATE}", "dim"))
    return Group(*parts)


def _llvm(is_compiled: bool) -> str:
    return "LLVM" if is_compiled else "LLVM (stand-in)"


def _summary(result: PipelineResult) -> Table:
    llvm = _llvm(any(one.compiled for one in result.pipelines))
    made = table(
        f"{result.file} on {result.cpu}", "region", "sync", "<verdict", "slots", llvm, "best"
    )
    for one in result.pipelines:
        counts = one.slots, one.filled_by_llvm, one.filled_at_best
        verdict = Text(one.verdict, _STYLES[one.verdict])
        made.add_row(_place(one.region), str(one.sync), verdict, *map(str, counts))
    return made


def _place(region: str) -> str:
    function, colon, block = region.rpartition(":")
    return short(function, 40) + colon + block


def _headline(outcome: PipelineOutcome) -> Text:
    which = f"sync {outcome.sync}" if outcome.iglp_opt is None else f"iglp_opt({outcome.iglp_opt})"
    meaning = {
        "honoured": "every slot is filled in order",
        "missed": f"a legal order fills more; lost in: {outcome.lost_in}",
        "impossible": "no legal order fills more"
        + ", if accesses that may alias do" * outcome.rests_on_aliasing,
        "unknown": f"not settled; at most {outcome.most_slots} can be filled",
    }[outcome.verdict]
    return Text.assemble(
        (f"{_place(outcome.region)}, {which}: ", "bold"),
        (outcome.verdict, _STYLES[outcome.verdict]),
        f" ({meaning})",
    )


def _details(outcome: PipelineOutcome) -> Iterator[RenderableType]:
    made, patterns = table("", "", "slots", "cycles", "<pattern"), outcome.patterns
    for label, slots, timing, pattern in (
        ("asked", outcome.slots, None, patterns.asked),
        (_llvm(outcome.compiled), outcome.filled_by_llvm, outcome.llvm, patterns.llvm),
        ("best", outcome.filled_at_best, outcome.best, patterns.best),
        ("no pipeline", "", outcome.unconstrained, ""),
    ):
        made.add_row(label, str(slots), _cycles(timing), short(pattern, LONGEST_PATTERN))
    yield made
    if cost := (outcome.best.cycles or 0) - (outcome.unconstrained.cycles or 0):
        yield f"the pipeline costs {cost:+} cycles against the best order found without it"
    if outcome.llvm.order_cycles is not None:
        yield "LLVM's cycles are those of its finished loop; ours are estimates before later passes"
    elif outcome.llvm_loop_cycles is not None:
        yield f"LLVM's finished loop around this region takes {outcome.llvm_loop_cycles} cycles"
    if len(set(outcome.filled_after.values())) > 1:
        counts = (f"{phase} {count}" for phase, count in outcome.filled_after.items())
        yield f"slots filled after each phase: {', '.join(counts)}"
    yield from (f"conflict: {line}" for line in outcome.conflict)
    yield from (f"note: {line}" for line in outcome.notes)


def _cycles(timing: OrderFigures | None) -> str:
    return "" if timing is None else f"{'optimal ' * timing.optimal}{timing.cycles}"


def _suggested(suggestion: Suggestion) -> Iterator[RenderableType]:
    yield Text(f"Suggested for {_place(suggestion.region)}: {suggestion.pattern}", "bold")
    yield f"It describes a schedule of {suggestion.target_cycles} cycles. {_achieved(suggestion)}"
    yield "\n// HIP: at the end of the region, in place of its hints"
    yield from suggestion.hip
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
