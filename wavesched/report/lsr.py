"""The text reports of `lsr rank` and `lsr tune`."""

from collections.abc import Iterator
from pathlib import PurePath

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from wavesched.lsr.orders import Order
from wavesched.lsr.ranking import Placed, RankedLoop, Ranking, Solution
from wavesched.lsr.trials import TrialOutcome
from wavesched.lsr.tuning import Tuning
from wavesched.report.tables import short, table

_ESTIMATE = "Clocks are per wave, for the whole kernel with all its waves, and estimated."
_SAME_CLOCKS = 1.005  # within this, the smaller loop is the better one
_CUT_SHORT = "The work was cut short, so another run may give another result."


def rank_report(ranking: Ranking, formulae: bool = False) -> RenderableType:
    order = ranking.order
    parts: list[RenderableType] = [
        *ranking.warnings,
        f"Order {order.name}: {', '.join(order.keys)}",
    ]
    for loop in ranking.loops:
        parts += ["", _solutions(loop, order)]
        if any(solution.compiled or solution.not_applied for solution in loop.solutions):
            parts += ["", *_compiled(loop)]
        if loop.uses:
            parts += ["", _formulae(loop, order) if formulae else _picks(loop)]
            parts += ["", _registers(loop)] if formulae else []
    if ranking.skipped:
        parts += ["", *(f"Skipped {loop.name}: {loop.reason}." for loop in ranking.skipped)]
    elif not ranking.loops:
        parts.append(f"{ranking.file} has no loops.")
    if not formulae and any(loop.uses for loop in ranking.loops):
        parts += ["", "--formulae ranks each use's formulae and shows what the registers hold."]
    if ranking.cut_short:
        parts += ["", _CUT_SHORT]
    elif any(loop.status != "optimal" for loop in ranking.loops):
        parts += ["", "A larger --effort lets the solver work longer."]
    return Group(*parts)


def _keyed(placed: Placed, order: Order, is_first: bool) -> list[str]:
    loses_on = "" if is_first else placed.decided_by or "tie"
    return [*(str(key.of(placed.cost)) for key in order.keys), loses_on]


def _solutions(loop: RankedLoop, order: Order) -> Table:
    owner = f" in {short(loop.function, 40)}" if loop.function else ""
    proof = "proved optimal" if loop.status == "optimal" else "not proved optimal"
    made = table(f"Loop {loop.name}{owner} ({proof})", "solution", *order.keys, "<loses on")
    for place, solution in enumerate(loop.solutions):
        name = solution.name + " (dropped)" * solution.dropped
        made.add_row(name, *_keyed(solution, order, place == 0))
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
        yield _ESTIMATE + (
            f' "{best}" compiles best, though the order does not put it first.' * (best != first)
        )
    yield from (f"{s.name}: {s.not_applied}" for s in loop.solutions if s.not_applied)


def _picks(loop: RankedLoop) -> Table:
    """The best solution's formulae beside those that came with the loop."""

    def is_shown(solution: Solution) -> bool:
        is_runner_up = solution.name.startswith("solver ") and solution is not loop.solutions[0]
        return bool(solution.formulae) and not is_runner_up

    shown = list(filter(is_shown, loop.solutions))[:4]
    made = table("", "use", "<kind", *(f"<{solution.name}" for solution in shown))
    for u, use in enumerate(loop.uses):
        made.add_row(short(use.name, 30), use.kind, *(solution.formulae[u] for solution in shown))
    return made


def _formulae(loop: RankedLoop, order: Order) -> Table:
    made = table("Each use on its own", "use", "<formula", *order.keys, "<loses on")
    for use in loop.uses:
        for place, formula in enumerate(use.formulae):
            name = "" if place else f"{short(use.name, 30)} ({use.formula_count} formulae)"
            made.add_row(name, formula.formula, *_keyed(formula, order, place == 0))
    return made


def _registers(loop: RankedLoop) -> Table:
    made = table("", "register", "<role", "bits", "<lanes", "<value")
    for name, register in loop.registers.items():
        lanes = "uniform" if register.uniform else "divergent"
        made.add_row(name, register.role, str(register.bits), lanes, register.expression or "")
    return made


def tune_report(tuning: Tuning) -> RenderableType:
    orders = table(f"The best of {tuning.orders_searched:,} orders", "keys", "score", "equivalent")
    for order in tuning.orders:
        orders.add_row(", ".join(order.keys), f"{order.score:.4f}", f"{order.equivalent:,}")
    against = table("The winner against", "order", "its score", "wins", "losses", "occupancy drops")
    for one in tuning.against:
        counts = map(len, (one.wins, one.losses, one.occupancy_drops))
        against.add_row(one.order, f"{one.score:.4f}", *map(str, counts))
    notes = [
        f"A score is the geometric mean of {tuning.metric} over the baseline's; lower is better."
    ]
    if tuning.metric == "clocks":
        notes.append(_ESTIMATE)
    if validation := tuning.cross_validation:
        notes.append(
            f"Held out one at a time, kernels score {validation.score:.4f} under the others' "
            f"winner and {validation.default_score:.4f} under the default."
        )
    comparator = Text(tuning.comparator, overflow="fold")
    sections: list[list[RenderableType]] = [
        [*_kernels(tuning), *tuning.warnings],
        [orders],
        [against],
        [*notes, tuning.verdict, *[_CUT_SHORT] * tuning.cut_short],
        [comparator],
    ]
    return Group(*[part for section in sections for part in ("", *section)][1:])


def _kernels(tuning: Tuning) -> Iterator[RenderableType]:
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
    yield made
    for row in tuning.kernels:
        if row.problem:
            yield f"Left out {row.kernel}: {row.problem}."
        elif row.unscored:
            yield f"{row.kernel}: {row.unscored} solutions were not compiled and count as LLVM's."
