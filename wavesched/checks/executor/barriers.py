"""The barriers of one workgroup."""

from collections import defaultdict
from dataclasses import dataclass, field

WORKGROUP, CLUSTER = -1, -3  # named barriers have positive numbers


@dataclass
class _Barrier:
    members: int = 0
    signals: int = 0
    completions: int = 0
    seen: dict[int, int] = field(default_factory=dict)  # the completions that each wave has used

    def settle(self) -> None:
        if self.signals and self.signals >= self.members:
            self.signals = 0
            self.completions += 1


class Barriers:
    def __init__(self, waves: int) -> None:
        self._barriers: defaultdict[int, _Barrier] = defaultdict(_Barrier)
        self._barriers[WORKGROUP].members = waves
        self._barriers[CLUSTER].members = 1  # each workgroup is a cluster of its own

    def set_members(self, number: int, members: int) -> None:
        self._barriers[number].members = members

    def join(self, number: int, wave: int) -> None:
        barrier = self._barriers[number]
        barrier.seen[wave] = barrier.completions

    def signal(self, number: int) -> bool:
        """Arrive, and say whether no other wave had."""
        barrier = self._barriers[number]
        is_first = not barrier.signals
        barrier.signals += 1
        barrier.settle()
        return is_first

    def passes(self, number: int, wave: int) -> bool:
        """Let the wave through if the barrier has completed since it last passed."""
        barrier = self._barriers[number]
        if barrier.seen.get(wave, 0) == barrier.completions:
            return False
        barrier.seen[wave] = barrier.completions
        return True

    def leave(self, number: int) -> bool:
        """Count one member fewer, and say whether none is left."""
        barrier = self._barriers[number]
        barrier.members -= 1
        barrier.settle()
        return barrier.members <= 0

    def leave_workgroup(self) -> None:
        self.leave(WORKGROUP)
