"""The text reports of `lsr rank` and `lsr tune`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from rich.console import RenderableType
from rich.table import Table

from wavesched.lsr.orders import Key, Order
from wavesched.lsr.ranking import Placed, RankedLoop, Ranking, Solution
from wavesched.lsr.trials import TrialOutcome
from wavesched.lsr.tuning import Tuning
from wavesched.names import told_apart
from wavesched.report.tables import said_once, sections, table

_ESTIMATE = "Clocks are per wave, for the whole kernel with all its waves, and estimated."
_SAME_CLOCKS = 1.005  # within this, the smaller loop is the better one
_CUT_SHORT = "The work was cut short, so another run may give another result."


def rank_report(ranking: Ranking, formulae: bool = False, verbose: bool = False) -> RenderableType:
    order, loops = ranking.order, ranking.loops
    titles = _titles(loops)
    parts: list[Iterable[RenderableType]] = [_ranked(ranking, titles)]
    for loop, title in zip(loops, titles, strict=True):
        parts += [[_solutions(loop, title, order, verbose)], _compiled(loop)]
        if loop.uses and formulae:
            parts += [[_formulae(loop, order)], [_registers(loop)]]
        elif loop.uses and verbose:
            parts.append([_picks(loop)])
    return sections(*parts, _rank_notes(ranking, formulae or verbose))


def _ranked(ranking: Ranking, titles: Sequence[str]) -> Iterator[str]:
    """For each loop, the solution that comes first, and what becomes of LLVM's."""
    for loop, title in zip(ranking.loops, titles, strict=True):
        first, *others = loop.solutions
        llvm = next((one for one in others if one.name == "llvm"), None)
        versus = ""
        if llvm:
            is_tie = all(key.of(llvm.cost) == key.of(first.cost) for key in ranking.order.keys)
            versus = ", and LLVM's choice " + ("ties with it" if is_tie else "costs more")
        yield f'{title}: "{first.name}" comes first{versus}.'
    if not ranking.loops:
        yield f"{ranking.file} has no loops{' that can be ranked' * bool(ranking.skipped)}."
    elif ranking.loops[0].function and not _has_code(ranking):
        yield "For a kernel in IR, --compile shows which solution gives the fastest code."


def _has_code(ranking: Ranking) -> bool:
    return any(one.compiled for loop in ranking.loops for one in loop.solutions)


def _titles(loops: Sequence[RankedLoop]) -> list[str]:
    names = told_apart(loop.function for loop in loops if loop.function)
    return [
        f"Loop {loop.name}" + (f" in {names[loop.function]}" if loop.function else "")
        for loop in loops
    ]


def _rank_notes(ranking: Ranking, is_detailed: bool) -> Iterator[str]:
    yield f"Order {ranking.order.name}: {', '.join(ranking.order.keys)}."
    yield from said_once(
        ((loop.name, f"{loop.reason}.") for loop in ranking.skipped), "loop", "Skipped "
    )
    yield from dict.fromkeys(ranking.warnings)
    if _has_code(ranking):
        yield _ESTIMATE
    if not is_detailed and any(loop.uses for loop in ranking.loops):
        yield "--verbose shows every key and each use's formula, and --formulae ranks those."
    if ranking.cut_short:
        yield _CUT_SHORT
    elif any(loop.status != "optimal" for loop in ranking.loops):
        yield "A larger --effort lets the solver work longer."


def _keyed(placed: Placed, keys: Sequence[Key], is_first: bool) -> list[str]:
    loses_on = "" if is_first else placed.decided_by or "tie"
    return [*(str(key.of(placed.cost)) for key in keys), loses_on]


def _solutions(loop: RankedLoop, title: str, order: Order, verbose: bool) -> Table:
    """Only the keys that decide a place get a column, unless `verbose`."""
    deciding = {order.keys[0], *(solution.decided_by for solution in loop.solutions)}
    keys = [key for key in order.keys if verbose or key in deciding]
    proof = "proved optimal" if loop.status == "optimal" else "not proved optimal"
    made = table(f"{title} ({proof})", "solution", *keys, "<loses on")
    for place, solution in enumerate(loop.solutions):
        name = solution.name + " (dropped)" * solution.dropped
        made.add_row(name, *_keyed(solution, keys, place == 0))
    return made


def _compiled(loop: RankedLoop) -> Iterator[RenderableType]:
    made = table("", "compiled", "instructions", "VGPRs", "occupancy", "scratch", "clocks")
    codes = {}
    for solution in loop.solutions:
        if code := solution.compiled:
            size = code.instructions_per_iteration or f"{code.loop_instructions} in all loops"
            figures = (size, code.vgprs, code.occupancy, code.scratch_bytes, f"{code.clocks:,.0f}")
            made.add_row(solution.name, *map(str, figures))
            codes[solution.name] = code
    if codes:
        yield made
        enough = _SAME_CLOCKS * min(code.clocks for code in codes.values())
        ranks = {name: (max(c.clocks, enough), c.loop_instructions) for name, c in codes.items()}
        best, first = min(ranks, key=ranks.__getitem__), loop.solutions[0].name
        if best != first:
            yield f'"{best}" compiles best, though the order does not put it first.'
    yield from (f"{s.name}: {s.not_applied}" for s in loop.solutions if s.not_applied)


def _picks(loop: RankedLoop) -> Table:
    """The best solution's formulae beside those that came with the loop."""

    def is_shown(solution: Solution) -> bool:
        is_runner_up = solution.name.startswith("solver ") and solution is not loop.solutions[0]
        return bool(solution.formulae) and not is_runner_up

    shown = list(filter(is_shown, loop.solutions))[:4]
    made = table("", "use", "<kind", *(f"<{solution.name}" for solution in shown))
    for u, use in enumerate(loop.uses):
        made.add_row(use.name, use.kind, *(solution.formulae[u] for solution in shown))
    return made


def _formulae(loop: RankedLoop, order: Order) -> Table:
    made = table("Each use on its own", "use", "<formula", *order.keys, "<loses on")
    for use in loop.uses:
        for place, formula in enumerate(use.formulae):
            name = "" if place else f"{use.name} ({use.formula_count} formulae)"
            made.add_row(name, formula.formula, *_keyed(formula, order.keys, place == 0))
    return made


def _registers(loop: RankedLoop) -> Table:
    made = table("", "register", "<role", "bits", "<lanes", "<value")
    for name, register in loop.registers.items():
        lanes = "uniform" if register.uniform else "divergent"
        made.add_row(name, register.role, str(register.bits), lanes, register.expression or "")
    return made


def tune_report(tuning: Tuning, verbose: bool = False) -> RenderableType:
    winner = f"The winner is the order {', '.join(tuning.winner.keys)}."
    advice = (
        "--output saves it for --lsr-order." if tuning.conclusive else "Keep the default order."
    )
    orders = table(
        f"The best of {tuning.orders_searched:,} orders", "", "<keys", "score", "equivalent"
    )
    for place, order in enumerate(tuning.orders, 1):
        figures = f"{order.score:.4f}", f"{order.equivalent:,}"
        rank = str(place) if place > 1 else "winner"
        orders.add_row(rank, ", ".join(order.keys), *figures, style="bold" * (place == 1))
    against = table("The winner against", "order", "its score", "wins", "losses", "occupancy drops")
    for one in tuning.against:
        counts = map(len, (one.wins, one.losses, one.occupancy_drops))
        against.add_row(one.order, f"{one.score:.4f}", *map(str, counts))
    metric = "measured times" if tuning.metric == "measured" else tuning.metric
    notes = [f"A score is the geometric mean of {metric} over the baseline's; lower is better."]
    if tuning.metric == "clocks":
        notes.append(_ESTIMATE)
    if validation := tuning.cross_validation:
        notes.append(
            f"Held out one at a time, kernels score {validation.score:.4f} under the others' "
            f"winner and {validation.default_score:.4f} under the default."
        )
    if not verbose:
        notes.append("--verbose adds each kernel's figures, and the winner as C++ for LLVM.")
    return sections(
        [tuning.verdict, winner, advice],
        [against],
        [orders] * bool(verbose or tuning.orders[1:]),
        *([part] for part in (_kernels(tuning), tuning.comparator) if verbose),
        [
            *_left_out(tuning),
            *dict.fromkeys(tuning.warnings),
            *notes,
            *[_CUT_SHORT] * tuning.cut_short,
        ],
    )


def _kernels(tuning: Tuning) -> Table:
    def change(outcome: TrialOutcome, base: TrialOutcome) -> str:
        waves = f" ({outcome.occupancy} waves)" * (outcome.occupancy != base.occupancy)
        return f"{outcome.value / base.value - 1:+.1%}{waves}"

    names = [one.order for one in tuning.against]
    made = table("", "kernel", "solutions", "baseline", "winner", *names)
    for row in tuning.kernels:
        if row.baseline and row.winner:
            outcomes = [row.winner, *(row.shipped[name] for name in names)]
            changes = (change(outcome, row.baseline) for outcome in outcomes)
            made.add_row(
                PurePath(row.kernel).name, str(row.solutions), f"{row.baseline.value:,g}", *changes
            )
    return made


def _left_out(tuning: Tuning) -> Iterator[str]:
    problems = ((row.kernel, f"{row.problem}.") for row in tuning.kernels if row.problem)
    yield from said_once(problems, "kernel", "Left out ")
    for row in tuning.kernels:
        if row.unscored and not row.problem:
            yield f"{row.kernel}: {row.unscored} solutions were not compiled and count as LLVM's."
