"""A small search for the launches that together run the most of a kernel.

A trial runs one wave, or two where waves have different jobs. The search starts with one value for
all sizes, and then climbs. It begins with the arguments that reach a branch of which one side has
not run, and changes them singly and together.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

from wavesched.checks.execution.coverage import Coverage, Goal, Trips
from wavesched.checks.execution.inputs import SIZES, Inputs, Knob, Role, Setting
from wavesched.checks.executor.code import Segment
from wavesched.checks.executor.faults import NotUnderstood, OutOfWork, Stop
from wavesched.checks.executor.machine import MOST_INSTRUCTIONS, Kernel, Run
from wavesched.checks.executor.memory import Content
from wavesched.checks.executor.wave import Use
from wavesched.ir.code import Function

MOST_LAUNCHES = 4
_TRIAL_COST, _ACCESS_COST = 200, 4  # of setting up a run and of a global access, in instructions
_UNIFORM_SIZES = SIZES[:6]
_SHORTER = (400, 48, 12)
_JOINT_VALUES = (0, 1, 3, 384)
_UNRELATED = 8  # how many values of the promising knobs are tried before one of any other


class _Need(Enum):
    """What the trials so far lack, and how many instructions more trials may run to find it."""

    A_LOOP = 400_000
    MORE_TRIPS = 100_000
    A_SOUND_LAUNCH = 80_000
    OTHER_CODE = 40_000


@dataclass(frozen=True)
class Trial:
    setting: Setting
    reached: frozenset[Goal]
    stop: Stop | None
    has_results: bool
    is_clean: bool  # it read no unwritten scratch, and its lanes kept to their own outputs
    instructions: int
    waves: tuple[int, ...]

    @property
    def is_sound(self) -> bool:
        return not self.stop and self.has_results and self.is_clean

    def blocks(self, function: Function) -> set[int]:
        """Those in which it did some work."""
        return {g.block for g in self.reached if isinstance(g, Segment) and g.function is function}


def trial_of(setting: Setting, waves: tuple[int, ...], run: Run, coverage: Coverage) -> Trial:
    reached, has_results = frozenset(coverage.reached(run)), coverage.has_results(run)
    is_clean = not run.unwritten_scratch_reads and not _lanes_collide(run)
    return Trial(setting, reached, run.stop, has_results, is_clean, run.instructions, waves)


def cost_of(run: Run) -> int:
    return _TRIAL_COST + run.instructions + _ACCESS_COST * len(run.record.accesses)


def deciding_sources(inputs: Inputs, wanted: Collection[int], trial: Trial) -> list[int]:
    """What reaches each branch at which a trial turned away from these blocks of the kernel."""
    kernel, branches, ran = inputs.kernel, inputs.usage.branches, trial.blocks(inputs.kernel)

    def sources(block: int) -> int:
        return sum(branches.get(op, 0) for op in kernel.blocks[block].ops[-1:])

    # A branch that no argument reaches follows a flag, which an earlier branch has decided.
    predecessors, found = kernel.predecessors(), set(wanted)
    pending = list(found - ran)
    while pending:
        fresh = set(predecessors[pending.pop()]) - found
        found |= fresh
        pending += (block for block in fresh if block not in ran or not sources(block))
    return list(dict.fromkeys(filter(None, map(sources, sorted(found)))))


class LaunchSearch:
    def __init__(self, kernel: Kernel, inputs: Inputs, coverage: Coverage) -> None:
        self.kernel, self.inputs, self.coverage = kernel, inputs, coverage
        self.trials: dict[Setting, Trial] = {}
        self.missing = dict(coverage.goals)
        self.allowances = {need: need.value for need in _Need}
        size = sum(len(segment.ops) for segment in kernel.code.segments)
        self.limit, self.short_enough = 4000 + 8 * size, 2000 + 2 * size  # instructions of a trial
        self.runs_last_wave = False

    def launches(self) -> list[Trial]:
        """At least one trial. If it has a `stop`, none ran to its end."""
        self._start()
        chosen: list[Trial] = []
        while len(chosen) < MOST_LAUNCHES and (self.missing or not chosen):
            best = self._climb(self._best())
            if chosen and (best.stop or not self._gain(best)):
                break
            chosen.append(best if best.stop else self._shortened(best))
            if best.stop:
                break
            self.missing = {goal: n for goal, n in self.missing.items() if goal not in best.reached}
        return chosen

    def _start(self) -> None:
        starts = list(dict.fromkeys(map(self._uniform, _UNIFORM_SIZES)))
        if len(starts) == 1:
            self.limit = MOST_INSTRUCTIONS
        for setting in starts:
            trial = self._try_workgroups(setting)
            if self._is_hopeless(trial) or not (trial.stop or self._missing_trips([trial])):
                break
        allowed = [trial for trial in self.trials.values() if not self._fails_an_assertion(trial)]
        if allowed and all(isinstance(trial.stop, OutOfWork) for trial in allowed):
            is_free = len(allowed) == len(self.trials)
            self._allow_long_loops(self._uniform(3) if is_free else allowed[0].setting)
        if not (best := self._best()).stop and (
            self._missing_trips([best]) or not best.has_results
        ):
            self._consider_last_wave(best)

    def _fails_an_assertion(self, trial: Trial) -> bool:
        """Whether it stopped on the way to a trap, which other arguments may avoid."""
        op = trial.stop.op if trial.stop else None
        return op is not None and not any(op in warm.ops for warm in self.coverage.segments)

    def _is_hopeless(self, trial: Trial) -> bool:
        return isinstance(trial.stop, NotUnderstood) and not self._fails_an_assertion(trial)

    def _try_workgroups(self, setting: Setting) -> Trial:
        """A workgroup that stores nothing may lie outside so small a problem."""
        for workgroup in self.inputs.knobs[1].choices[:3]:
            trial = self._try((setting[0], workgroup, *setting[2:]))
            if trial.stop or trial.has_results:
                break
        return trial

    def _allow_long_loops(self, setting: Setting) -> None:
        """No sizes end its loops soon, so their counts may be constants."""
        if self.limit < MOST_INSTRUCTIONS:
            self.limit = MOST_INSTRUCTIONS // 4
            self.trials.clear()
            if not (trial := self._try(setting)).stop:
                self.limit = 4 * trial.instructions

    def _consider_last_wave(self, best: Trial) -> None:
        self.runs_last_wave, self.limit = True, 2 * self.limit
        both = self._run(best.setting)
        if any(isinstance(goal, Trips) for goal in both.reached - best.reached) or (
            both.has_results and not best.has_results
        ):
            self.trials = {best.setting: both}
        else:
            self.runs_last_wave, self.limit = False, self.limit // 2

    def _uniform(self, size: int) -> Setting:
        def value(knob: Knob) -> object:
            if knob.role is Role.SIZE:
                return size
            is_table = knob.role is Role.POINTER and len(knob.choices) > 1
            return Content.SMALL if is_table and size < 16 else knob.choices[0]

        return tuple(map(value, self.inputs.knobs))

    def _try(self, setting: Setting) -> Trial:
        if setting not in self.trials:
            self.trials[setting] = self._run(setting)
        return self.trials[setting]

    def _run(self, setting: Setting) -> Trial:
        launch = self.inputs.launch(setting)
        last = (launch.wave_count(self.kernel.function.wave_size) - 1) * self.runs_last_wave
        waves = tuple(sorted({0, last}))
        run = self.kernel.run(replace(launch, waves=waves), limit=self.limit, skips_matrices=True)
        self.allowances[self._need()] -= cost_of(run)
        return trial_of(setting, waves, run, self.coverage)

    def _gain(self, trial: Trial) -> int:
        return sum(self.missing.get(goal, 0) for goal in trial.reached)

    def _merit(self, trial: Trial) -> tuple[int, ...]:
        gain = self._gain(trial)
        return not trial.stop, gain > 0, trial.has_results, trial.is_clean, gain, len(trial.reached)

    def _best(self) -> Trial:
        return max(self.trials.values(), key=self._merit)

    def _missing_trips(self, trials: Iterable[Trial]) -> list[int]:
        loops: set[Goal] = {goal for goal in self.missing if isinstance(goal, Trips)}
        left = loops.difference(*(trial.reached for trial in trials if not trial.stop))
        return [goal.least for goal in left if isinstance(goal, Trips)]

    def _need(self) -> _Need:
        """The most urgent need that has work left, or else the last."""
        trials = self.trials.values()
        trips = self._missing_trips(trials)
        needs = {
            _Need.A_LOOP: 1 in trips or all(trial.stop for trial in trials),
            _Need.MORE_TRIPS: bool(trips),
            _Need.A_SOUND_LAUNCH: not any(trial.is_sound for trial in trials),
        }
        urgent = (need for need, is_felt in needs.items() if is_felt and self.allowances[need] > 0)
        return next(urgent, _Need.OTHER_CODE)

    def _climb(self, best: Trial) -> Trial:
        while not self._is_hopeless(best):
            if best.is_sound and self.missing.keys() <= best.reached:
                break
            for setting in self._neighbours(best):
                if self.allowances[self._need()] <= 0:
                    return best
                if self._merit(trial := self._try(setting)) > self._merit(best):
                    best = trial
                    break
            else:
                break
        return best

    def _shortened(self, trial: Trial) -> Trial:
        """The same with fewer trips, if it has many. Each later run of each wave gains by it."""
        kernel, branches = self.kernel.function, self.inputs.usage.branches
        counts = 0
        for block, loop in zip(kernel.blocks, self.coverage.trees[kernel].innermost, strict=True):
            if loop.depth and any(
                successor not in loop.all_blocks for successor in block.successors
            ):
                counts |= branches.get(block.ops[-1], 0)
        for index, knob in enumerate(self.inputs.knobs):
            for size in _SHORTER if knob.role is Role.SIZE and knob.sources & counts else ():
                if trial.instructions < self.short_enough or size >= trial.setting[index]:
                    continue
                other = self._try((*trial.setting[:index], size, *trial.setting[index + 1 :]))
                is_shorter = other.instructions < 0.75 * trial.instructions
                if not (is_shorter and other.is_sound and other.reached >= trial.reached):
                    break
                trial = other
        return trial

    def _neighbours(self, trial: Trial) -> Iterator[Setting]:
        """Each knob's likeliest values come before any knob's less likely ones."""
        knobs = self.inputs.knobs
        groups = deciding_sources(self.inputs, self._wanted_blocks(trial), trial)
        moves = [
            (delay + place, {index: value})
            for index, knob in enumerate(knobs)
            if (delay := self._delay(knob, trial, groups)) is not None
            for place, value in enumerate(knob.choices)
        ]
        for group in groups:  # what a branch compares may have to be equal
            joint = {index: knob for index, knob in enumerate(knobs) if knob.sources & group}
            for place, value in enumerate(_JOINT_VALUES if len(joint) > 1 else ()):
                moves.append((2 * place, {i: _like(knob, value) for i, knob in joint.items()}))
        for _, changes in sorted(moves, key=lambda move: move[0]):
            setting = tuple(changes.get(index, old) for index, old in enumerate(trial.setting))
            if setting not in self.trials:
                yield setting

    def _delay(self, knob: Knob, trial: Trial, groups: list[int]) -> int | None:
        """How late this knob's turn comes; None if changing it cannot help."""
        if knob.role in (Role.WORKGROUP, Role.SHAPE):
            return 2 if trial.is_sound else -4
        if not trial.is_sound and knob.sources & self.inputs.usage.indices:
            return -4
        if any(knob.sources & group for group in groups):
            return 0
        return None if knob.role is Role.STRIDE and not trial.stop else _UNRELATED

    def _wanted_blocks(self, trial: Trial) -> set[int]:
        """Loops matter most, so while one is missing nothing else is looked at."""
        kernel = self.kernel.function
        tree, left = self.coverage.trees[kernel], self.missing.keys() - trial.reached
        loops = {goal.loop for goal in left if isinstance(goal, Trips)}
        return {block for block, loop in enumerate(tree.innermost) if loop in loops} or {
            goal.block for goal in left if isinstance(goal, Segment) and goal.function is kernel
        }


def _like(knob: Knob, value: int) -> object:
    """The choice of this knob that comes nearest to an integer."""
    if knob.role is Role.POINTER and len(knob.choices) > 1:
        return Content.ZEROS if value == 0 else Content.SMALL if value < 16 else Content.RISING
    return value if len(knob.choices) > 1 else knob.choices[0]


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
