"""Ranks one loop's formulae and solutions under an order, and says what decided each place."""

from itertools import pairwise
from typing import Literal

from pydantic import Field

from wavesched.clock import Deadline
from wavesched.lsr.cost import Prices
from wavesched.lsr.data import UNTOUCHED, Choice, Cost, Loop, Register, Skipped, UseKind
from wavesched.lsr.orders import Key, Order
from wavesched.lsr.selection import Selector
from wavesched.lsr.target import Target
from wavesched.results.record import Record
from wavesched.results.score import Allocation


class Compiled(Allocation):
    """A whole kernel, compiled with some solution. Times are estimates."""

    clocks: float  # the SIMD's for each wave, with all waves resident
    cycles: float  # of one wave alone
    loop_instructions: int  # of all its loops, without waits, no-ops and branches
    instructions_per_iteration: int | None = None  # of the one loop that is being ranked


class Placed(Record):
    cost: Cost
    decided_by: Key | None = None  # the key on which it loses to the one above; None for a tie


class RankedFormula(Placed):
    index: int
    formula: str


class RankedUse(Record):
    name: str
    kind: UseKind
    formula_count: int
    formulae: list[RankedFormula]  # each priced as if its use were alone


class Solution(Placed):
    name: str  # "solver 1" and so on, "llvm", "untouched", or a candidate's own
    choice: Choice | None = None
    formulae: tuple[str, ...] = ()
    dropped: bool = False  # worse than the untouched loop, under an order that minds
    logged_cost: Cost | None = None  # a ready cost that came beside formulae
    compiled: Compiled | None = None
    not_applied: str | None = None


class RankedLoop(Record):
    name: str
    function: str | None
    status: Literal["optimal", "feasible"]  # whether no solution can beat the first
    solutions: list[Solution]
    uses: list[RankedUse]
    registers: dict[str, Register]  # those that the listed formulae name


class Ranking(Record):
    version: Literal[1] = 1
    file: str
    cpu: str | None
    order: Order
    loops: list[RankedLoop]
    skipped: list[Skipped]
    warnings: list[str] = Field(default_factory=list)
    cut_short: bool = False  # by a time limit or Ctrl-C


def known_solutions(loop: Loop, prices: Prices | None) -> list[Solution]:
    """The candidates in their order, then the untouched loop unless it is one of them."""
    solutions = []
    for candidate in loop.candidates:
        if prices and candidate.formulae is not None:
            solution = _solution(candidate.name, candidate.formulae, prices)
            solution.logged_cost = candidate.cost
        else:
            solution = Solution(name=candidate.name, cost=candidate.cost or Cost())
        solutions.append(solution)
    if prices and not loop.candidate(UNTOUCHED):
        solutions.append(_solution(UNTOUCHED, (0,) * len(loop.uses), prices))
    return solutions


def rank_loop(
    loop: Loop,
    target: Target | None,
    order: Order,
    count: int,
    deadline: Deadline,
    effort: float = 1,
) -> RankedLoop:
    """`target` may be None for a loop that has only ready costs."""
    prices = Prices(loop, target, order.rules) if target and loop.uses else None
    solutions, uses, proved = known_solutions(loop, prices), [], not loop.uses
    if prices:
        uses = [_rank_use(prices, u, order, count) for u in range(len(loop.uses))]
    if prices and not deadline.passed:
        found = Selector(prices, count, effort=effort).top(order.search_keys, count, deadline)
        proved = bool(found) and found[0].proved
        solutions[:0] = [_solution(f"solver {n}", s.choice, prices) for n, s in enumerate(found, 1)]
    solutions.sort(key=lambda solution: order.rank(solution.cost))
    _explain(solutions, order)
    untouched = next((s for s in solutions if s.name.lower() == UNTOUCHED), None)
    if untouched and order.drop_if_worse:
        for solution in solutions:
            solution.dropped = order.rank(solution.cost) > order.rank(untouched.cost)

    shown = [(u, f) for solution in solutions for u, f in enumerate(solution.choice or ())]
    shown += [(u, formula.index) for u, use in enumerate(uses) for formula in use.formulae]
    named = {name for u, f in shown for name in loop.uses[u].formulae[f].operands}
    return RankedLoop(
        name=loop.name,
        function=loop.function,
        status="optimal" if proved else "feasible",
        solutions=solutions,
        uses=uses,
        registers={name: register for name, register in loop.registers.items() if name in named},
    )


def _solution(name: str, choice: Choice, prices: Prices) -> Solution:
    formulae = tuple(str(use.formulae[f]) for use, f in zip(prices.loop.uses, choice, strict=True))
    return Solution(name=name, cost=prices.cost(choice), choice=choice, formulae=formulae)


def _rank_use(prices: Prices, u: int, order: Order, count: int) -> RankedUse:
    use = prices.loop.uses[u]
    costs = [prices.cost_of_part({u: f}) for f in range(len(use.formulae))]
    best = sorted(range(len(costs)), key=lambda f: order.rank(costs[f]))[:count]
    formulae = [RankedFormula(index=f, formula=str(use.formulae[f]), cost=costs[f]) for f in best]
    _explain(formulae, order)
    name = use.name or f"use {u}"
    return RankedUse(name=name, kind=use.kind, formula_count=len(costs), formulae=formulae)


def _explain(ranked: list[Solution] | list[RankedFormula], order: Order) -> None:
    for above, below in pairwise(ranked):
        below.decided_by = order.deciding_key(above.cost, below.cost)
