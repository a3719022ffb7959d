"""Searches all the bodies of one function that have something to gain, and writes the result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from wavesched.clock import Deadline, core_count
from wavesched.formats.asm.allocation import (
    held_registers,
    scalar_budget,
    vector_budget,
    with_registers,
)
from wavesched.formats.asm.reader import read_program
from wavesched.formats.edits import Edits, edited
from wavesched.formats.resources import registers_named
from wavesched.ir.loops import ASSUMED_TRIPS
from wavesched.model.cost import NOP_PRICE
from wavesched.model.groups.hints import KeptPipeline
from wavesched.model.throughput.clocks import LoopClocks
from wavesched.model.throughput.lives import Lives
from wavesched.model.throughput.lowering import Stream
from wavesched.model.throughput.paths import LoopPath
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.ranking import cost_of, is_near_limit
from wavesched.transforms.reschedule.assignment import FILE_NAMES
from wavesched.transforms.reschedule.bodies import Kernel
from wavesched.transforms.reschedule.early_waits import PLACEMENTS, Early
from wavesched.transforms.reschedule.lifetimes import Counts
from wavesched.transforms.reschedule.lifting import lift
from wavesched.transforms.reschedule.search import BodySearch
from wavesched.transforms.reschedule.waits import completions

LEAST_SHARE = 0.002  # of the function's clocks, that a body must be able to save
MOST_WORK_PER_PAIR = 4000  # of a body's nodes; a short body is done long before the work is
JUDGED_MEMORY = 1.25  # where all waves choose between orders, memory is this much slower
DEAR_NOP = 4.0  # cycles


class Version(NamedTuple):
    """One order of one body, as it came out in the text."""

    search: BodySearch | None  # None for the order that it came with
    edits: Edits
    path: LoopPath
    stream: Stream
    lacks_slots: bool


class Rescheduler:
    """Work is counted in simulated instructions. `admit` makes a candidate of a text.

    A body's order leaves the registers at its borders alone, so versions of bodies mix freely.
    Bodies are named by their place among the paths of the estimate.
    """

    def __init__(
        self,
        start: Candidate,
        pipelines: Sequence[KeptPipeline],
        waves: int,
        admit: Callable[[str], Candidate],
    ) -> None:
        function, estimate = start.function, start.estimate
        machine, lives, self.admit = estimate.machine, estimate.lives, admit
        self.kernel, self.lives = Kernel(start.assembly, start.program, function, machine), lives
        held = Counts(*held_registers(function, machine), registers_named(function).get("s", 0))
        most = Counts(*vector_budget(function, machine, waves)[0], scalar_budget(function, machine))
        # At the limit other waves hide every stall, so no-ops are all that is left to remove.
        nop_price = DEAR_NOP if is_near_limit(estimate) else NOP_PRICE
        self.new_search = partial(BodySearch, held=held, most=most, nop_price=nop_price)
        self.placements: Sequence[Early] = PLACEMENTS

        least = LEAST_SHARE * estimate.clocks() * estimate.residents.waves
        short = {op for one in pipelines if one.is_short for op in one.ops}
        self.promises: dict[int, float] = {}
        self.versions: dict[int, list[Version]] = {}
        for at, loop in enumerate(estimate.loops()):
            lacks_slots = not short.isdisjoint(loop.path.ops)
            if _promise(loop) > least or lacks_slots:
                self.promises[at] = _promise(loop)
                self.versions[at] = [Version(None, {}, loop.path, lives.streams[at], lacks_slots)]
        self.lifted = {at: lift(self.kernel, lives.paths[at], pipelines) for at in self.versions}

    def anneal(self, seeds: Sequence[int], work: float, deadline: Deadline) -> list[Candidate]:
        """Search each body afresh for each seed, on one wave with its share."""

        def annealed(seed: int, at: int) -> BodySearch:
            search = self.new_search(self.lifted[at], seed=seed)
            own = work * self.promises[at] ** 0.5 / total
            search.anneal(min(own, MOST_WORK_PER_PAIR * search.size**2), deadline)
            return search

        total = sum(promise**0.5 for promise in self.promises.values())
        with ThreadPoolExecutor(core_count()) as pool:
            attempts = [
                {at: pool.submit(annealed, seed, at) for at in self.lifted} for seed in seeds
            ]
            return [
                self._noted({at: job.result() for at, job in jobs.items()}) for jobs in attempts
            ]

    def polish(self, work: float, deadline: Deadline) -> None:
        """Take the best version of each innermost loop further, on all waves."""
        chosen = self._chosen()
        loops = {
            at: one.search
            for at, one in chosen.items()
            if one.search and one.path.depth and not one.path.inner_loops
        }
        if not loops or self.lives.residents.waves == 1:  # then the two models agree
            return
        for at, search in loops.items():

            def clocks(stream: Stream, at: int = at) -> float:
                return self._clocks(chosen | {at: chosen[at]._replace(stream=stream)})

            share = self.promises[at] / sum(self.promises[other] for other in loops)
            search.polish(clocks, work * share, deadline)
        self._noted(loops, [one.edits for at, one in chosen.items() if at not in loops])

    def best(self) -> Candidate:
        """The code with the version of each body that does best among all waves."""
        return self._written(one.edits for one in self._chosen().values())

    def _chosen(self) -> dict[int, Version]:
        chosen = {at: versions[-1] for at, versions in self.versions.items()}
        for at in sorted(chosen, key=lambda at: -self.promises[at]):
            trials = (
                (one.lacks_slots, self._clocks(chosen | {at: one})) for one in self.versions[at]
            )
            ranks = list(trials)
            chosen[at] = self.versions[at][ranks.index(min(ranks))]
        return chosen

    def _clocks(self, chosen: Mapping[int, Version]) -> float:
        paths, streams = list(self.lives.paths), list(self.lives.streams)
        for at, version in chosen.items():
            paths[at], streams[at] = version.path, version.stream
        trial = Lives(paths, streams, self.lives.machine, self.lives.residents)
        return trial.clocks(JUDGED_MEMORY, ASSUMED_TRIPS)

    def _noted(self, searches: Mapping[int, BodySearch], others: Sequence[Edits] = ()) -> Candidate:
        """Write these orders out, and keep each as a version of its body."""
        edits = {at: search.edits(self.kernel) for at, search in searches.items()}
        made = self._written([*edits.values(), *others])
        paths, streams = made.estimate.paths, made.estimate.lives.streams
        for at, search in searches.items():
            lacks_slots = search.lacks_slots(search.order)
            self.versions[at].append(
                Version(search, edits[at], paths[at], streams[at], lacks_slots)
            )
        return made

    def _written(self, edits: Iterable[Edits]) -> Candidate:
        """Whether to wait before branches hardly depends on the order, so it is decided once."""
        function, machine = self.kernel.function, self.kernel.machine
        text = edited(self.kernel.lines, {line: new for one in edits for line, new in one.items()})
        named = registers_named(read_program(text, machine.target_id).function(function.name))
        text = with_registers(text, function, machine, *(named.get(file, 0) for file in FILE_NAMES))
        versions = completions(text, function, machine, self.placements)
        made = {placement: self.admit(version) for placement, version in versions}
        best = min(made, key=lambda placement: cost_of(made[placement].estimate))
        if any(Early.BRANCHES in placement for placement in made):
            self.placements = best & ~Early.LOOPS, best | Early.LOOPS
        return made[best]


def _promise(loop: LoopClocks) -> float:
    """The clocks that lie between a body and its limit, with a little for what it issues."""
    return loop.path.weight * (1.05 * loop.clocks - max(loop.units.values()))
