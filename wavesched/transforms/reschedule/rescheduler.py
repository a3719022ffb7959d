"""Searches all the bodies of one function that have something to gain, and writes the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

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
from wavesched.model.groups.hints import KeptPipeline
from wavesched.model.throughput.clocks import LoopClocks
from wavesched.model.throughput.lives import Lives
from wavesched.model.throughput.lowering import Stream
from wavesched.model.throughput.paths import LoopPath
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.ranking import cost_of
from wavesched.transforms.reschedule.assignment import FILE_NAMES
from wavesched.transforms.reschedule.bodies import Kernel
from wavesched.transforms.reschedule.lifetimes import Counts
from wavesched.transforms.reschedule.lifting import lift
from wavesched.transforms.reschedule.search import BodySearch
from wavesched.transforms.reschedule.waits import completions

LEAST_SHARE = 0.002  # of the function's clocks, that a body must be able to save
MOST_WORK_PER_PAIR = 4000  # of a body's nodes; a short body is done long before the work is
JUDGED_MEMORY = 1.25  # where all waves choose between orders, memory is this much slower


class Rescheduler:
    """Work is counted in simulated instructions."""

    def __init__(self, start: Candidate, pipelines: Sequence[KeptPipeline], waves: int) -> None:
        self.start, function, estimate = start, start.function, start.estimate
        machine = estimate.machine
        self.kernel = Kernel(start.assembly, start.program, function, machine)
        held = Counts(*held_registers(function, machine), registers_named(function).get("s", 0))
        most = Counts(*vector_budget(function, machine, waves)[0], scalar_budget(function, machine))
        least = LEAST_SHARE * estimate.clocks() * estimate.residents.waves
        self.slots_wanted = sum(one.wanted for one in pipelines)
        short = {op for one in pipelines if one.is_short for op in one.ops}
        self.promises = {
            BodySearch(lift(self.kernel, loop.path, pipelines), held, most): promise
            for loop in estimate.loops()
            if (promise := _promise(loop)) > least or not short.isdisjoint(loop.path.ops)
        }

    def anneal(self, work: float, deadline: Deadline) -> None:
        """Each body on one wave with its share."""

        def anneal(search: BodySearch) -> None:
            own = work * self.promises[search] ** 0.5 / total
            search.anneal(min(own, MOST_WORK_PER_PAIR * search.size**2), deadline)

        total = sum(promise**0.5 for promise in self.promises.values())
        with ThreadPoolExecutor(core_count()) as pool:
            list(pool.map(anneal, self.promises))

    def polish(self, lives: Lives, work: float, deadline: Deadline) -> bool:
        """The innermost loops, on all waves, if there are any. `lives` has the annealed code."""
        paths = {search: search.lifted.path for search in self.promises}
        loops = [search for search, path in paths.items() if path.depth and not path.inner_loops]
        loops *= lives.residents.waves > 1  # with one wave, the two models agree
        total = sum(self.promises[search] for search in loops)
        for search in loops:
            clocks = partial(_clocks_with, lives, self.start.estimate.paths.index(paths[search]))
            search.polish(clocks, work * self.promises[search] / total, deadline)
        return bool(loops)

    def best(self, admit: Callable[[str], Candidate]) -> Candidate:
        """The code with the orders so far, less any that is slower among all waves than before."""

        def written(edits: Iterable[Edits]) -> Candidate:
            return min(map(admit, self._texts(edits)), key=lambda one: cost_of(one.estimate))

        old = self.start.estimate
        edits = {old.paths.index(one.lifted.path): one.edits(self.kernel) for one in self.promises}
        made = written(edits.values())
        new = made.estimate.lives
        clocks = _clocks_with(new, 0, new.streams[0])
        gaining = [
            edits[at]
            for at in edits
            if _clocks_with(new, at, old.lives.streams[at], old.paths[at]) >= clocks
        ]
        if len(gaining) == len(edits):
            return made
        fewer = written(gaining)
        is_better = cost_of(fewer.estimate) < cost_of(made.estimate)
        return (
            fewer
            if is_better and fewer.filled_slots >= min(made.filled_slots, self.slots_wanted)
            else made
        )

    def _texts(self, edits: Iterable[Edits]) -> Iterator[str]:
        function, machine = self.kernel.function, self.kernel.machine
        text = edited(self.kernel.lines, {line: new for one in edits for line, new in one.items()})
        named = registers_named(read_program(text, machine.target_id).function(function.name))
        text = with_registers(text, function, machine, *(named.get(file, 0) for file in FILE_NAMES))
        return completions(text, function, machine)


def _clocks_with(lives: Lives, at: int, stream: Stream, path: LoopPath | None = None) -> float:
    """The function's clocks if one of its bodies ran these steps."""
    paths, streams = list(lives.paths), list(lives.streams)
    paths[at], streams[at] = path or paths[at], stream
    trial = Lives(paths, streams, lives.machine, lives.residents)
    return trial.clocks(JUDGED_MEMORY, ASSUMED_TRIPS)


def _promise(loop: LoopClocks) -> float:
    """The clocks that lie between a body and its limit, with a little for what it issues."""
    return loop.path.weight * (1.05 * loop.clocks - max(loop.units.values()))
