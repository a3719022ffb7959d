"""The clocks of a whole function, and of other versions of it under the same conditions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from wavesched.configs.machine import Machine
from wavesched.formats.resources import occupancy_of
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import ASSUMED_TRIPS
from wavesched.ir.opcodes import ISSUE_HINTS, Kind
from wavesched.ir.profile import Profile, profile_of
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.throughput.clocks import LoopClocks
from wavesched.model.throughput.launch import Launch, Residents, residents_of
from wavesched.model.throughput.lives import Lives
from wavesched.model.throughput.lowering import lower
from wavesched.model.throughput.paths import LoopPath, assumed_paths
from wavesched.model.throughput.traced import Traced

FAST_MEMORY, SLOW_MEMORY = 0.5, 2


class Issued(NamedTuple):
    """What a wave issues, apart from branches and the waits for its results."""

    instructions: float
    nops: float  # in wait states
    xcnt_waits: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """Figures are the SIMD's clocks for each wave that it runs, without callees.

    Each is worked out when it is first asked for.
    """

    profile: Profile
    paths: Sequence[LoopPath]
    residents: Residents
    occupancy: int  # the waves that could be resident, with any LDS that the launch adds
    machine: Machine
    floor: "Estimate | None" = None  # a baseline that this cannot be shown to beat

    def loops(self, memory_scale: float = 1) -> list[LoopClocks]:
        return self.lives.loops(memory_scale)

    def clocks(self, memory_scale: float = 1) -> float:
        least = self.floor.clocks(memory_scale) if self.floor else 0
        return max(self.lives.clocks(memory_scale), least)

    @property
    def clocks_with_short_loops(self) -> float:
        """If no loop ran more often than one of unknown trips is taken to."""
        return self.lives.clocks(most_trips=ASSUMED_TRIPS)

    @property
    def limit(self) -> float:
        """No order of these instructions takes fewer clocks."""
        return max(self.lives.limit, self.floor.limit if self.floor else 0)

    @property
    def bound_by(self) -> str:
        return self.lives.bound_by

    @cached_property
    def lives(self) -> Lives:
        streams = [lower(path, self.machine) for path in self.paths]
        return Lives(self.paths, streams, self.machine, self.residents)

    @cached_property
    def alone(self) -> "Estimate":
        """With one wave on each SIMD, as in a grid that does not fill the GPU."""
        if self.residents.waves == 1:
            return self
        residents, floor = replace(self.residents, waves=1), self.floor and self.floor.alone
        return Estimate(self.profile, self.paths, residents, self.occupancy, self.machine, floor)

    @cached_property
    def issued(self) -> Issued:
        """In one run of the function."""
        runs = [
            (op, path.weight * share)
            for path in self.paths
            for op, share in zip(path.ops, path.shares, strict=True)
        ]
        return self._count(runs)

    @cached_property
    def written(self) -> Issued:
        """With each instruction counted once."""
        return self._count([(op, 1) for op in self.profile.function.ops()])

    def _count(self, runs: Sequence[tuple[Op, float]]) -> Issued:
        longest = rules_for(self.machine).rule_set.longest_nop
        instructions = nops = xcnt_waits = 0.0
        for op, times in runs:
            if op.kind is Kind.NOP:
                nops += times * nop_states(op, longest)
            elif op.mnemonic == "s_wait_xcnt":
                xcnt_waits += times
            elif op.kind not in (Kind.WAIT, Kind.BRANCH) and op.mnemonic not in ISSUE_HINTS:
                instructions += times
        return Issued(instructions, nops, xcnt_waits)


@dataclass(frozen=True, eq=False)
class Workload:
    """How a function runs. Its other versions inherit that, so that all are weighed alike."""

    function: Function
    machine: Machine
    launch: Launch = field(default_factory=Launch)
    no_return: Collection[str] = ()
    traced: Traced | None = None

    @cached_property
    def baseline(self) -> Estimate:
        return self._estimate(self._profile)

    def estimate(self, version: Function) -> Estimate:
        if version is self.function:
            return self.baseline
        return self._estimate(profile_of(version, self._profile, self.no_return))

    @cached_property
    def _profile(self) -> Profile:
        """What the baseline's code alone says."""
        return profile_of(self.function, no_return=self.no_return)

    def _estimate(self, profile: Profile) -> Estimate:
        machine = self.machine.with_wave_size(profile.function.wave_size)
        if self.traced:
            profile, paths = self.traced.applied(self._profile, profile)
        else:
            paths = assumed_paths(profile)
        residents = residents_of(profile.function, machine, self.launch)
        floor = None if profile.is_comparable else self.baseline
        occupancy = profile.function.resources.occupancy
        if self.launch.lds_bytes:
            lds, size = self.launch.lds_bytes, residents.workgroup_size
            fitting = occupancy_of(profile.function, machine, dynamic_lds=lds, workgroup_size=size)
            occupancy = min(occupancy, fitting)
        paths = [path for path in paths if path.ops]
        return Estimate(profile, paths, residents, occupancy, machine, floor)
