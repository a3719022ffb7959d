"""A small search for the launches that together run the most of a kernel.

Each trial runs one wave. The search starts with one value for all sizes, and then changes one
argument at a time, beginning with those that reach a branch of which one side has not run.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from wavesched.ir.loops import Loop
from wavesched.verify.execution.coverage import Coverage, Goal
from wavesched.verify.execution.inputs import SIZES, Inputs, Knob, Role, Setting
from wavesched.verify.executor.code import Segment
from wavesched.verify.executor.faults import NotUnderstood, OutOfWork, Stop
from wavesched.verify.executor.machine import MOST_INSTRUCTIONS, Kernel, Run
from wavesched.verify.executor.memory import Content
from wavesched.verify.executor.wave import Use

MOST_LAUNCHES = 4
# The instructions that trials may run, while a loop has not run and after all have.
_WORK_FOR_LOOPS, _WORK_FOR_THE_REST = 400_000, 40_000
_TRIAL_COST = 200  # of setting up a run, in instructions
_UNIFORM_SIZES = SIZES[:6]


@dataclass(frozen=True)
class Trial:
    setting: Setting
    reached: frozenset[Goal]
    stop: Stop | None
    is_clean: bool  # it read no unwritten scratch, and its lanes kept to their own outputs
    instructions: int


class Search:
    def __init__(self, kernel: Kernel, inputs: Inputs, coverage: Coverage) -> None:
        self.kernel, self.inputs, self.coverage = kernel, inputs, coverage
        self.trials: dict[Setting, Trial] = {}
        self.missing = dict(self.coverage.goals)
        self.work = 0
        self.limit = 4000 + 8 * sum(len(segment.ops) for segment in kernel.code.segments)

    def launches(self) -> list[Trial]:
        """At least one trial. If it has a `stop`, none ran to its end."""
        self._start()
        chosen: list[Trial] = []
        while len(chosen) < MOST_LAUNCHES and (self.missing or not chosen):
            best = self._climb(max(self.trials.values(), key=self._merit))
            if chosen and (best.stop or not self._gain(best)):
                break
            chosen.append(best)
            if best.stop:
                break
            self.missing = {
                g: weight for g, weight in self.missing.items() if g not in best.reached
            }
        return chosen

    def _start(self) -> None:
        starts = list(dict.fromkeys(map(self._uniform, _UNIFORM_SIZES)))
        if not any(knob.role is Role.SIZE for knob in self.inputs.knobs):
            starts = starts[:2]
        if len(starts) == 1:
            self.limit = MOST_INSTRUCTIONS
        for setting in starts:
            trial = self._try(setting)
            if isinstance(trial.stop, NotUnderstood) or self._runs_every_loop(trial):
                break
        if all(isinstance(trial.stop, OutOfWork) for trial in self.trials.values()):
            self._allow_long_loops()

    def _allow_long_loops(self) -> None:
        """No sizes end its loops soon, so their counts may be constants."""
        if self.limit < MOST_INSTRUCTIONS:
            self.limit = MOST_INSTRUCTIONS // 4
            self.trials.clear()
            if not (trial := self._try(self._uniform(3))).stop:
                self.limit = 4 * trial.instructions

    def _uniform(self, size: int) -> Setting:
        def value(knob: Knob) -> object:
            if knob.role is Role.SIZE:
                return size
            is_table = knob.role is Role.POINTER and len(knob.choices) > 1
            return Content.SMALL if is_table and size < 16 else knob.choices[0]

        return tuple(map(value, self.inputs.knobs))

    def _try(self, setting: Setting) -> Trial:
        if setting not in self.trials:
            launch = replace(self.inputs.launch(setting), waves=(0,))
            run = self.kernel.run(launch, limit=self.limit, skips_matrices=True)
            self.work += run.instructions + _TRIAL_COST
            is_clean = not run.unwritten_scratch_reads and not _lanes_collide(run)
            reached = frozenset(self.coverage.reached(run))
            self.trials[setting] = Trial(setting, reached, run.stop, is_clean, run.instructions)
        return self.trials[setting]

    def _gain(self, trial: Trial) -> int:
        return sum(self.missing.get(goal, 0) for goal in trial.reached)

    def _merit(self, trial: Trial) -> tuple[bool, bool, bool, int, int]:
        gain = self._gain(trial)
        return not trial.stop, gain > 0, trial.is_clean, gain, len(trial.reached)

    def _runs_every_loop(self, trial: Trial) -> bool:
        left = (goal for goal in self.missing if goal not in trial.reached)
        return not trial.stop and not any(_is_loop(goal) for goal in left)

    def _has_work_left(self) -> bool:
        finished = [trial for trial in self.trials.values() if not trial.stop]
        loops = {goal for goal in self.missing if _is_loop(goal)}
        is_urgent = not finished or loops.difference(*(trial.reached for trial in finished))
        return self.work < (_WORK_FOR_LOOPS if is_urgent else _WORK_FOR_THE_REST)

    def _climb(self, best: Trial) -> Trial:
        while not self._is_perfect(best) and not isinstance(best.stop, NotUnderstood):
            for setting in self._neighbours(best):
                if not self._has_work_left():
                    return best
                if self._merit(trial := self._try(setting)) > self._merit(best):
                    best = trial
                    break
            else:
                break
        return best

    def _is_perfect(self, trial: Trial) -> bool:
        return not trial.stop and trial.is_clean and self.missing.keys() <= trial.reached

    def _neighbours(self, trial: Trial) -> Iterator[Setting]:
        """Each knob's likeliest values come before any knob's less likely ones."""
        knobs = self.inputs.knobs
        steering = self._steering(trial)
        is_flawed = bool(trial.stop) or not trial.is_clean

        def rank(knob: Knob) -> int | None:
            if knob.role in (Role.WORKGROUP, Role.SHAPE):
                return 0 if is_flawed else 2
            if is_flawed and knob.sources & self.inputs.usage.indices:
                return 0
            if knob.sources & steering:
                return 0
            return None if knob.role is Role.STRIDE and not trial.stop else 8

        moves = sorted(
            (delay + place, index, place)
            for index, knob in enumerate(knobs)
            if (delay := rank(knob)) is not None
            for place in range(len(knob.choices))
        )
        for _, index, place in moves:
            setting = (
                *trial.setting[:index],
                knobs[index].choices[place],
                *trial.setting[index + 1 :],
            )
            if setting not in self.trials:
                yield setting

    def _steering(self, trial: Trial) -> int:
        """The sources that reach a branch at which this trial turned away from something missing."""
        kernel, branches = self.kernel.function, self.inputs.usage.branches
        left = self.missing.keys() - trial.reached
        wanted = {g.block for g in left if isinstance(g, Segment) and g.function is kernel}
        loops: set[Loop] = {goal[0] for goal in left if isinstance(goal, tuple)}
        tree = self.coverage.trees[kernel]
        if loops:  # they matter most, so nothing else is looked at
            wanted = {block for block in wanted if tree.innermost[block] in loops}
        unreached = set(range(len(kernel.blocks))) - {
            goal.block for goal in trial.reached if isinstance(goal, Segment)
        }
        predecessors, pending = kernel.predecessors(), list(wanted)
        while pending:
            fresh = set(predecessors[pending.pop()]) - wanted
            wanted |= fresh
            pending += fresh & unreached
        wanted |= {block for loop in loops if loop in tree.loops for block in loop.blocks}
        sources = 0
        for block in wanted:
            for op in kernel.blocks[block].ops[-1:]:
                sources |= branches.get(op, 0)
        return sources


def _is_loop(goal: Goal) -> bool:
    return isinstance(goal, tuple)


def _lanes_collide(run: Run) -> bool:
    """Whether a lane stores where another has, which a real launch's strides would prevent."""
    owners: dict[int, int] = {}
    for access in run.record.accesses:
        if access.use is Use.STORE:
            stored = dict(zip(access.addresses.tolist(), access.lanes.tolist(), strict=True))
            if any(owners[address] != stored[address] for address in stored.keys() & owners.keys()):
                return True
            owners |= stored
    return False
