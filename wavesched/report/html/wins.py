"""The plot of `lsr tune`: where the winning order beats each shipped one, and where it loses."""

from typing import NamedTuple

from wavesched.lsr.tuning import Tuning


class Bar(NamedTuple):
    kernel: str
    change: float  # relative to the shipped order; less is better
    width: float  # as a share of the longest bar in any plot
    loses_waves: bool


class Plot(NamedTuple):
    order: str
    wins: list[Bar]
    losses: list[Bar]
    ties: int


def plots_of(tuning: Tuning) -> list[Plot]:
    changes = {
        (row.kernel, order): row.winner.value / outcome.value - 1
        for row in tuning.kernels
        if row.winner
        for order, outcome in row.shipped.items()
    }
    longest = max(map(abs, changes.values()), default=0) or 1
    scored = sum(row.winner is not None for row in tuning.kernels)

    def bars(kernels: list[str], order: str, drops: list[str]) -> list[Bar]:
        ranked = sorted((changes[kernel, order], kernel) for kernel in kernels)
        return [Bar(name, change, abs(change) / longest, name in drops) for change, name in ranked]

    return [
        Plot(
            one.order,
            bars(one.wins, one.order, one.occupancy_drops),
            bars(one.losses, one.order, one.occupancy_drops),
            scored - len(one.wins) - len(one.losses),
        )
        for one in tuning.against
    ]
