"""The rescheduling of finished code as a transform: what is searched, and for how long."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from wavesched.clock import Deadline, core_count
from wavesched.configs.machine import Machine
from wavesched.formats.asm.allocation import scalar_budget, vector_budget, with_registers
from wavesched.formats.asm.reader import read_program
from wavesched.formats.edits import Edits, edited
from wavesched.formats.resources import registers_named
from wavesched.ir.opcodes import Kind
from wavesched.model.throughput.clocks import LoopClocks
from wavesched.transforms.base import Search
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.finished.unpack import unpacked
from wavesched.transforms.reschedule.bodies import Kernel
from wavesched.transforms.reschedule.lifting import lift
from wavesched.transforms.reschedule.search import BodySearch
from wavesched.transforms.reschedule.waits import completed

WORK = 300e6  # simulated instructions, for all bodies together
MOST_WORK_PER_PAIR = 4000  # of one body's nodes; a short body is done long before the work is
LEAST_SHARE = 0.002  # of the kernel's clocks, that a body must be able to save


@dataclass(frozen=True)
class Reschedule(Search):
    name: str = "our order and registers for the finished code"
    stage: Stage = "finished"

    @staticmethod
    def covers(machine: Machine) -> bool:
        """Later CPUs have clauses, delay hints and paired instructions that depend on the order."""
        return machine.generation < 10

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        work, starts = WORK * self.work * contest.context.effort, [parent]
        if (text := _unpacked_loops(parent, contest)) != parent.assembly:
            starts.append(contest.admit_finished("packed FP32 split up", parent, text))
        for start in starts:
            text = _rescheduled(start, contest, work / len(starts), deadline)
            yield contest.admit_finished(self.name, start, text)


def _unpacked_loops(parent: Candidate, contest: Contest) -> str:
    loops = (path.ops for path in contest.paths_of(parent) if path.depth)
    ops = {op for ops in loops if any(op.kind is Kind.MFMA for op in ops) for op in ops}
    return (
        completed(
            unpacked(parent.assembly, parent.function, contest.machine, ops),
            parent.function,
            contest.machine,
        )
        if ops
        else parent.assembly
    )


def _rescheduled(parent: Candidate, contest: Contest, work: float, deadline: Deadline) -> str:
    function, estimate = parent.function, parent.estimate
    machine, pipelines = estimate.machine, contest.pipelines_of(parent)
    kernel = Kernel(parent.assembly, parent.program, function, machine)
    vgprs, agprs = vector_budget(function, machine, function.resources.occupancy)[0]
    budget = vgprs, agprs, scalar_budget(function, machine)
    least = LEAST_SHARE * estimate.clocks() * estimate.residents.waves
    promises = {
        loop.path: _promise(loop) ** 0.5 for loop in estimate.loops() if _promise(loop) > least
    }
    searches = [
        BodySearch(lift(kernel, path, pipelines, True), estimate.residents, budget, Random(0))
        for path in promises
    ]

    def run(search: BodySearch) -> None:
        share = work * promises[search.lifted.path] / sum(promises.values())
        search.anneal(min(share, MOST_WORK_PER_PAIR * search.size**2), 1, deadline)

    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(run, searches))
    edits: Edits = {}
    for search in searches:
        edits |= search.edits(kernel)
    text = edited(kernel.lines, edits)
    named = registers_named(read_program(text, machine.target_id).function(function.name))
    text = with_registers(text, function, machine, *(named.get(file, 0) for file in "vas"))
    return completed(text, function, machine)


def _promise(loop: LoopClocks) -> float:
    """The clocks that lie between a body and its limit, with a little for what it issues."""
    return loop.path.weight * (1.01 * loop.clocks - max(loop.units.values()))
