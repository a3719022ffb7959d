"""The rescheduling of finished code as a transform: which versions are searched, and how long."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from wavesched.clock import Deadline, core_count
from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.opcodes import Kind
from wavesched.model.hazards.pinned import pinned_code
from wavesched.transforms.base import Search
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.finished.priorities import with_priorities
from wavesched.transforms.finished.skips import without_skips
from wavesched.transforms.finished.unpack import unpacked
from wavesched.transforms.padding import pad_assembly
from wavesched.transforms.ranking import cost_of
from wavesched.transforms.reschedule.rescheduler import Rescheduler

# In simulated instructions: for each version of the code, and for the best of them.
ANNEALING, POLISHING = 120e6, 40e6
LEAST_GAIN_OF_PRIORITY = 1.005


@dataclass(frozen=True)
class Reschedule(Search):
    name: str = "our order and registers for the finished code"
    stage: Stage = "finished"

    @staticmethod
    def covers(machine: Machine) -> bool:
        """Later CPUs have clauses, delay hints and paired instructions that depend on the order."""
        return machine.generation < 10

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        effort = self.work * contest.context.effort
        waves = max(contest.waves_wanted, parent.estimate.occupancy)

        def written(one: Rescheduler) -> Candidate:
            return one.best(lambda text: contest.admit_finished(self.name, one.start, text))

        def annealed(start: Candidate) -> tuple[Rescheduler, Candidate]:
            one = Rescheduler(start, contest.pipelines_of(start), waves)
            one.anneal(ANNEALING * effort, deadline)
            return one, written(one)

        with ThreadPoolExecutor(core_count()) as pool:
            results = list(pool.map(annealed, _starts(parent, contest)))
        yield from (made for _, made in results)
        one, made = min(
            results,
            key=lambda result: (not contest.keeps_slots(result[1]), cost_of(result[1].estimate)),
        )
        if one.polish(made.estimate.lives, POLISHING * effort, deadline):
            yield (polished := written(one))
            made = min(made, polished, key=contest.standing)
        yield from _prioritised(made, contest)


def _prioritised(parent: Candidate, contest: Contest) -> Iterator[Candidate]:
    """Priorities are added only for a clear gain, as it rests on how the hardware takes turns."""
    if parent.estimate.lives.overlaps:
        pinned = pinned_code(parent.program, contest.machine)
        for name, text in with_priorities(parent.assembly, parent.function, pinned):
            made = contest.admit_finished(name, parent, text)
            if cost_of(made.estimate) * LEAST_GAIN_OF_PRIORITY < cost_of(parent.estimate):
                yield made


def _starts(parent: Candidate, contest: Contest) -> list[Candidate]:
    """Packed FP32 cannot run under an MFMA. Two plain instructions can, but take two slots."""
    machine = contest.machine
    if (text := without_skips(parent.assembly, parent.function, machine)) != parent.assembly:
        parent = contest.admit_finished("no branches around short masked code", parent, text)
    text = unpacked(parent.assembly, parent.function, machine, _beside_matrix_work(parent))
    if text == parent.assembly:
        return [parent]
    return [
        parent,
        contest.admit_finished("packed FP32 split", parent, pad_assembly(text, machine)),
    ]


def _beside_matrix_work(candidate: Candidate) -> set[Op]:
    loops = (path.ops for path in candidate.estimate.paths if path.depth)
    return {op for ops in loops if any(op.kind is Kind.MFMA for op in ops) for op in ops}
