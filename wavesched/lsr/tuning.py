"""Finds the order that does best over many kernels, and how far that finding can be trusted."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from wavesched.errors import InputError
from wavesched.lsr.orders import Key, Order, shipped_orders
from wavesched.lsr.trials import TrialOutcome, Trials, searched_orders
from wavesched.results.record import Record

SIGNIFICANCE = 0.05
_SIGN_FLIPS = 20_000
_NO_DATA = "The data cannot tell orders apart: no kernel could be scored. The default stands."
_DIGITS = 12  # sums that differ only by rounding must tie

Floats = NDArray[np.float64]


class ScoredOrder(Record):
    keys: tuple[Key, ...]
    score: float  # the geometric mean of its results over the baselines; lower is better
    equivalent: int  # the orders, this one included, that score the same on every kernel


class Comparison(Record):
    """The winner beside one shipped order. The lists name kernels."""

    order: str
    score: float
    wins: list[str]
    losses: list[str]
    occupancy_drops: list[str]  # where the winner has fewer waves


class KernelRow(Record):
    kernel: str
    problem: str | None
    solutions: int = 0
    unscored: int = 0
    baseline: TrialOutcome | None = None
    winner: TrialOutcome | None = None
    shipped: dict[str, TrialOutcome] = Field(default_factory=dict)


class Validation(Record):
    """Each kernel in turn is scored under the order that wins on all the others."""

    score: float
    default_score: float
    p_value: float  # of doing this much better than the default by chance


class Tuning(Record):
    version: Literal[1] = 1
    metric: str
    orders_searched: int
    orders: list[ScoredOrder]
    winner: Order
    comparator: str
    conclusive: bool
    verdict: str
    cross_validation: Validation | None
    against: list[Comparison]
    kernels: list[KernelRow]
    warnings: list[str] = Field(default_factory=list)
    cut_short: bool = False  # by a time limit or Ctrl-C


def summarise(trials: Sequence[Trials], metric: str, count: int = 10) -> Tuning:
    usable = [one for one in trials if one.outcomes]
    if all(one.bad_input for one in trials):
        raise InputError(f"{trials[0].kernel}: {trials[0].problem}")
    orders = searched_orders()
    by_kernel = [_log_ratios(one)[one.searched] for one in usable]
    losses = np.array(by_kernel or [np.zeros(len(orders))])
    _, firsts, sizes = np.unique(losses, axis=1, return_index=True, return_counts=True)
    # Of equal orders the earliest wins, which is the one that keeps most of the default's front.
    classes = sorted(zip(losses.mean(axis=0).round(_DIGITS)[firsts], firsts, sizes, strict=True))
    best = int(classes[0][1])
    validation = _cross_validate(losses) if len(usable) > 1 else None
    conclusive = bool(validation and validation.p_value < SIGNIFICANCE)
    return Tuning(
        metric=metric,
        orders_searched=len(orders),
        orders=[
            ScoredOrder(keys=orders[first].keys, score=_ratio(loss), equivalent=int(size))
            for loss, first, size in classes[:count]
        ],
        winner=orders[best],
        comparator=comparator(orders[best]),
        conclusive=conclusive,
        verdict=_verdict(len(classes), best == 0, validation, conclusive) if usable else _NO_DATA,
        cross_validation=validation,
        against=[_compare(usable, best, name) for name in shipped_orders()],
        kernels=[_row(one, best) for one in trials],
        warnings=[f"{one.kernel}: {warning}" for one in trials for warning in one.warnings],
    )


def comparator(order: Order) -> str:
    """The order as C++, for LLVM's AMDGPU target."""

    def side(name: str) -> str:
        keys = (
            " + ".join(f"{name}.{_in_llvm(field)}" for field in key.fields) for key in order.keys
        )
        return f"std::make_tuple({', '.join(keys)})"

    return (
        "bool GCNTTIImpl::isLSRCostLess(const TTI::LSRCost &A, const TTI::LSRCost &B) const {\n"
        f"  return {side('A')} <\n"
        f"         {side('B')};\n"
        "}"
    )


def _in_llvm(field: str) -> str:
    return field.title().replace("_", "").replace("Iv", "IV")


def _log_ratios(trials: Trials) -> Floats:
    """Losing waves is charged in proportion, where the value does not show it."""
    base = trials.outcomes[0]

    def ratio(outcome: TrialOutcome) -> float:
        lost = 1 if outcome.counts_waves else (base.occupancy or 1) / (outcome.occupancy or 1)
        return outcome.value / base.value * max(1, lost)

    return np.log([ratio(outcome) for outcome in trials.outcomes])


def _ratio(loss: float | np.floating) -> float:
    return round(float(np.exp(loss)), 6)


def _cross_validate(losses: Floats) -> Validation:
    winners = (losses.sum(axis=0) - losses).round(_DIGITS).argmin(axis=1)
    held_out, default = losses[np.arange(len(losses)), winners], losses[:, 0]
    # If tuning were no better than the default, each kernel's gain could as well be a loss.
    gains = (default - held_out)[default != held_out]
    signs = np.random.default_rng(0).choice([-1, 1], (_SIGN_FLIPS, len(gains)))
    by_chance = (signs @ gains).round(_DIGITS) >= gains.sum().round(_DIGITS)
    return Validation(
        score=_ratio(held_out.mean()),
        default_score=_ratio(default.mean()),
        p_value=float(by_chance.mean()),
    )


def _verdict(classes: int, default_wins: bool, validation: Validation | None, sure: bool) -> str:
    if classes == 1:
        return "The data cannot tell orders apart: every order scores the same on every kernel."
    if default_wins:
        return "No order beats the default on these kernels."
    if validation is None:
        return "The data cannot tell orders apart: one kernel leaves none to validate on."
    evidence = f"on held-out kernels (p = {validation.p_value:.2g})"
    if sure:
        return f"Tuning beats the default {evidence}."
    return f"The data cannot tell the winner from the default: its lead does not hold {evidence}."


def _compare(usable: Sequence[Trials], best: int, name: str) -> Comparison:
    wins: list[str] = []
    losses: list[str] = []
    drops, scores = [], []
    for one in usable:
        ours, theirs, ratios = one.searched[best], one.shipped[name], _log_ratios(one)
        scores.append(ratios[theirs])
        if ratios[ours] != ratios[theirs]:
            (wins if ratios[ours] < ratios[theirs] else losses).append(one.kernel)
        if (one.outcomes[ours].occupancy or 0) < (one.outcomes[theirs].occupancy or 0):
            drops.append(one.kernel)
    score = _ratio(np.mean(scores or [0]))
    return Comparison(order=name, score=score, wins=wins, losses=losses, occupancy_drops=drops)


def _row(trials: Trials, best: int) -> KernelRow:
    if not trials.outcomes:
        return KernelRow(kernel=trials.kernel, problem=trials.problem)
    return KernelRow(
        kernel=trials.kernel,
        problem=None,
        solutions=len(trials.outcomes) - 1,
        unscored=trials.unscored,
        baseline=trials.outcomes[0],
        winner=trials.outcomes[trials.searched[best]],
        shipped={name: trials.outcomes[index] for name, index in trials.shipped.items()},
    )
