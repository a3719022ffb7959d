"""The rescheduling of finished code as a transform: which versions are searched, and how long."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from wavesched.clock import Deadline, core_count
from wavesched.configs.machine import Machine
from wavesched.ir.opcodes import Kind
from wavesched.transforms.base import Search
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.finished.priorities import prioritised
from wavesched.transforms.finished.skips import without_skips
from wavesched.transforms.finished.unpack import unpacked
from wavesched.transforms.padding import pad_assembly
from wavesched.transforms.ranking import cost_of
from wavesched.transforms.reschedule.rescheduler import Rescheduler
from wavesched.transforms.reschedule.scope import why_left_alone

ANNEALING, POLISHING = 70e6, 40e6  # simulated instructions; the first is for each attempt
ATTEMPTS, MOST_ATTEMPTS = 2, 3  # after the first
FINALISTS = 3  # priorities suit one order better than another


@dataclass(frozen=True)
class Reschedule(Search):
    """A trial makes one attempt, to tell which of several versions deserves the whole search."""

    is_trial: bool = False
    name: str = "our order and registers for the finished code"
    stage: Stage = "finished"

    @staticmethod
    def covers(machine: Machine) -> bool:
        """Later CPUs have clauses, delay hints and paired instructions that depend on the order."""
        return machine.generation < 10

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        if reason := why_left_alone(parent.function):
            contest.remarks.warnings.append(f"its code is not rescheduled, as {reason}")
            return
        effort = self.work * contest.context.effort
        waves = max(contest.waves_wanted, parent.estimate.occupancy)

        def first_attempt(start: Candidate) -> tuple[Rescheduler, Candidate]:
            admit = partial(contest.admit_finished, self.name, start)
            one = Rescheduler(start, contest.pipelines_of(start), waves, admit)
            return one, one.anneal([0], ANNEALING * effort, deadline)[0]

        def rank(made: Candidate) -> tuple[bool, float]:
            return not contest.keeps_slots(made), cost_of(made.estimate)

        with ThreadPoolExecutor(core_count()) as pool:
            firsts = dict(pool.map(first_attempt, _starts(parent, contest)))
        yield from firsts.values()
        if self.is_trial:
            yield from (one for made in firsts.values() for one in prioritised(made, contest))
            return
        one = min(firsts, key=lambda one: rank(firsts[one]))
        # A longer walk gains less than choosing among several.
        seeds = range(1, 1 + min(round(effort * ATTEMPTS), MOST_ATTEMPTS))
        made = [firsts[one], *one.anneal(seeds, ANNEALING * effort, deadline)]
        one.polish(POLISHING * effort, deadline)
        made.append(one.best())
        yield from made[1:]
        for finalist in sorted(made, key=rank)[:FINALISTS]:
            yield from (gains := prioritised(finalist, contest))
            if not gains:
                break


def _starts(parent: Candidate, contest: Contest) -> list[Candidate]:
    """Packed FP32 cannot run under an MFMA. Two plain instructions can, but take two slots."""
    machine = contest.machine
    if parent.stage == "finished" and parent.parent:  # a trial has chosen it
        return [parent]
    if (text := without_skips(parent.assembly, parent.function, machine)) != parent.assembly:
        parent = contest.admit_finished("no branches around short masked code", parent, text)
    paths = parent.estimate.paths
    loops = [path.ops for path in paths if any(op.kind is Kind.MFMA for op in path.ops)]
    if loops and parent.estimate.lives.overlaps:  # other waves bring their MFMAs everywhere
        loops = [path.ops for path in paths]
    text = unpacked(parent.assembly, parent.function, machine, {op for ops in loops for op in ops})
    if text == parent.assembly:
        return [parent]
    return [
        parent,
        contest.admit_finished("packed FP32 split", parent, pad_assembly(text, machine)),
    ]
