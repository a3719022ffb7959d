"""What every order makes of one kernel. Each distinct solution is scored once."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import permutations
from typing import Literal, NamedTuple, TypeVar

from pydantic import Field

from wavesched.clock import Deadline
from wavesched.lsr.cost import Prices
from wavesched.lsr.data import LLVM, NO_TIME, NO_WORK, UNTOUCHED, Choice, Cost, Loop
from wavesched.lsr.every_order import Unfinished, optima
from wavesched.lsr.options import Allowed
from wavesched.lsr.orders import Order, Rules, shipped_orders
from wavesched.lsr.ranking import known_solutions
from wavesched.lsr.selection import Selector
from wavesched.lsr.target import Target
from wavesched.results.record import Record

Picks = TypeVar("Picks", bound=Hashable)  # what an order picks in each loop of a kernel


class TrialOutcome(Record):
    value: float  # lower is better
    counts_waves: bool = False  # whether the value already shows what fewer waves cost
    occupancy: int | None = None
    vgprs: int | None = None


class Trials(Record):
    version: Literal[1] = 1
    kernel: str
    problem: str | None = None  # why it has no outcomes, and takes no part
    bad_input: bool = False
    warnings: list[str] = Field(default_factory=list)
    outcomes: list[TrialOutcome] = Field(default_factory=list)  # the first is the baseline
    searched: list[int] = Field(default_factory=list)  # the outcome of each searched order
    shipped: dict[str, int] = Field(default_factory=dict)
    unscored: int = 0  # solutions that failed or were not reached; they count as the baseline


class Searchable(NamedTuple):
    loop: Loop
    allowed: Allowed | None = None


def base_order() -> Order:
    """The order whose keys are permuted. It is the first permutation."""
    return shipped_orders()["gfx9"]


def searched_orders() -> list[Order]:
    base = base_order()
    return [base.model_copy(update={"name": "tuned", "keys": k}) for k in permutations(base.keys)]


def solved_trials(
    kernel: str,
    loops: Sequence[Searchable],
    target: Target,
    baseline: TrialOutcome,
    score: Callable[[tuple[Choice, ...]], TrialOutcome | None],
    deadline: Deadline,
    effort: float,
) -> Trials:
    """Solve each loop under every order. `score` rates one solution per loop, or gives up."""
    base, by_loop = base_order(), []
    try:
        for loop, allowed in loops:
            selectors = {
                r: Selector(Prices(loop, target, r), allowed=allowed, effort=effort) for r in Rules
            }
            choices = optima(selectors[base.rules], base.keys, deadline)
            same = dict(zip(permutations(base.keys), choices, strict=True))
            for order in shipped_orders().values():
                if order.rules == base.rules and order.keys in same:
                    choices.append(same[order.keys])
                elif best := selectors[order.rules].best(order.search_keys, deadline):
                    choices.append(best.choice)
                else:
                    raise Unfinished
            by_loop.append(choices)
    except Unfinished:
        return Trials(kernel=kernel, problem=NO_TIME if deadline.passed else NO_WORK)
    return _scored(kernel, list(zip(*by_loop, strict=True)), baseline, score)


def measured_trials(kernel: str, loops: Sequence[Loop], target: Target | None) -> Trials:
    """Let every order pick among each loop's measured candidates. A kernel is its loops' sum."""
    orders = [*searched_orders(), *shipped_orders().values()]
    by_loop, baseline = [], 0.0
    for loop in loops:
        measured = {c: known.measured for c, known in enumerate(loop.candidates) if known.measured}
        if not measured:
            continue
        costs = {rules: _known_costs(loop, target, rules) for rules in Rules}
        picks = (min(measured, key=lambda c: o.rank(costs[o.rules][c])) for o in orders)
        by_loop.append([measured[pick] for pick in picks])
        usual = (
            c for name in (LLVM, UNTOUCHED) for c in measured if loop.candidates[c].is_named(name)
        )
        baseline += measured[next(usual, min(measured))]
    if not by_loop:
        return Trials(kernel=kernel, problem='no candidate has a "measured" value', bad_input=True)
    totals = [sum(values) for values in zip(*by_loop, strict=True)]
    return _scored(
        kernel, totals, TrialOutcome(value=baseline), lambda total: TrialOutcome(value=total)
    )


def _known_costs(loop: Loop, target: Target | None, rules: Rules) -> list[Cost]:
    prices = Prices(loop, target, rules) if target and loop.uses else None
    return [solution.cost for solution in known_solutions(loop, prices)]


def _scored(
    kernel: str,
    picks: list[Picks],
    baseline: TrialOutcome,
    score: Callable[[Picks], TrialOutcome | None],
) -> Trials:
    """`picks` follows the searched orders, then the shipped ones, which are scored first."""
    names = list(shipped_orders())
    searched, shipped = picks[: -len(names)], picks[-len(names) :]
    outcomes, index = [baseline], {}
    for pick in dict.fromkeys([*shipped, *(pick for pick, _ in Counter(searched).most_common())]):
        if outcome := score(pick):
            index[pick] = len(outcomes)
            outcomes.append(outcome)
    return Trials(
        kernel=kernel,
        outcomes=outcomes,
        searched=[index.get(pick, 0) for pick in searched],
        shipped={name: index.get(pick, 0) for name, pick in zip(names, shipped, strict=True)},
        unscored=len(set(picks)) - len(index),
    )
