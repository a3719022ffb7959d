"""The variables that every model shares: when each node issues."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ortools.sat.python import cp_model, cp_model_helper

from wavesched.lexicographic import Outcome
from wavesched.model.problem import Problem
from wavesched.solver.windows import Windows

Literal = cp_model.IntVar | cp_model_helper.Literal | bool
Counts = dict[int, cp_model.IntVar]  # by node


@dataclass
class Timeline:
    """Node `i` occupies `start[i]` up to `start[i] + length[i]`, and all is over by `horizon`."""

    model: cp_model.CpModel
    problem: Problem
    windows: Windows
    earliest: Sequence[int]
    latest: Sequence[int]
    length: Sequence[int]
    horizon: int
    start: list[cp_model.IntVar] = field(init=False)
    _before: dict[tuple[int, int], Literal] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spans = zip(self.earliest, self.latest, strict=True)
        self.start = [self.model.new_int_var(low, high, "") for low, high in spans]

    def end(self, node: int) -> cp_model.LinearExpr:
        return self.start[node] + self.length[node]

    def known_before(self, a: int, b: int) -> bool | None:
        """Whether `a` comes before `b`, if dependences or domains settle it."""
        distance = self.windows.distance
        if self.latest[a] < self.earliest[b] or (distance is not None and distance[b, a] >= 0):
            return True
        if self.latest[b] < self.earliest[a] or (distance is not None and distance[a, b] >= 0):
            return False
        return None

    def before(self, a: int, b: int) -> Literal:
        if (a, b) not in self._before:
            if (known := self.known_before(a, b)) is not None:
                return known
            first = self.model.new_bool_var("")
            self.model.add(self.end(a) <= self.start[b]).only_enforce_if(first)
            self.model.add(self.end(b) <= self.start[a]).only_enforce_if(~first)
            self._before[a, b], self._before[b, a] = first, ~first
        return self._before[a, b]

    def hint(self, times: Sequence[int]) -> None:
        for variable, time in zip(self.start, times, strict=True):
            self.model.add_hint(variable, time)

    def order(self, outcome: Outcome) -> list[int]:
        """What takes no time goes before what issues in the same cycle."""
        by_time = sorted(
            self.problem.source_order,
            key=lambda node: (outcome.value(self.start[node]), self.length[node]),
        )
        return self.problem.nearest_legal(by_time)
