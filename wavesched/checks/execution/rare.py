"""A seeded random search for the code that ordinary launches miss.

Such code is often behind several conditions at once, or needs a zero, a negative size, a NaN or a
distant workgroup. For each missed stretch, the search takes the trial that came nearest, and draws
new values for what the branches on the way depend on. A trial ends as soon as it has passed its
target by, so most are short.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from random import Random

from wavesched.checks.execution.inputs import Knob, Role, Setting
from wavesched.checks.execution.search import (
    LaunchSearch,
    Trial,
    cost_of,
    deciding_sources,
    trial_of,
)
from wavesched.checks.execution.usage import WORDS
from wavesched.checks.executor.code import Segment
from wavesched.checks.executor.faults import Stop
from wavesched.checks.executor.launch import Triple
from wavesched.checks.executor.machine import Run
from wavesched.checks.executor.wave import Wave
from wavesched.ir.code import Op
from wavesched.ir.graphs import reachable
from wavesched.ir.opcodes import Kind

MOST_LAUNCHES = 4
_ALLOWANCE = 100_000  # instructions
_ROUNDS = 300  # the most trials for one target
_MOST_HOLLOW = 5  # trials that run a target but store nothing, before such a one has to do
_MOST_PASSES = 6  # how often a trial may turn away from a target in a loop
_TILES = (1, 16, 128, 128, 256)
_LARGEST_SIZE = 2000  # larger ones only make loops longer


class _PassedBy(Stop):
    """The wave has had its chances to reach its target."""


class RareSearch:
    def __init__(self, search: LaunchSearch, shape: Triple, visited: Collection[int]) -> None:
        self.kernel, self.inputs, self.coverage = search.kernel, search.inputs, search.coverage
        self.shape, self.limit = shape, search.limit
        finished = (trial for trial in search.trials.values() if not trial.stop)
        self.bases = {trial: trial.blocks(self.kernel.function) for trial in finished}
        self.missed = self.coverage.missed(visited)
        self.random, self.allowance = Random(0), _ALLOWANCE
        self.hollow: Counter[Segment] = Counter()  # how often each ran with nothing stored
        self.tried: set[tuple[Setting, int]] = set()

    def launches(self) -> list[Trial]:
        """A few trials that together run all that was found."""
        left, found = set(self.missed), []
        for target in self._targets():
            if trial := self._aim_at(target):
                self.bases[trial] = trial.blocks(self.kernel.function)
                found.append(trial)
                # A launch that stores nothing shows little, so a better one is looked for.
                if trial.has_results or self.hollow[target] >= _MOST_HOLLOW:
                    self.missed = [one for one in self.missed if one not in trial.reached]
                self.hollow.update(one for one in self.missed if one in trial.reached)
        chosen: list[Trial] = []
        while len(chosen) < MOST_LAUNCHES and (found := [t for t in found if left & t.reached]):
            chosen.append(max(found, key=lambda t: (t.has_results, len(left & t.reached))))
            left -= chosen[-1].reached
        return chosen

    def _targets(self) -> Iterator[Segment]:
        """They take turns, so that one which cannot be reached does not use up the allowance."""
        for _ in range(_ROUNDS):
            for target in self.missed:
                if self.allowance <= 0:
                    return
                if target in self.missed:
                    yield target

    def _aim_at(self, target: Segment) -> Trial | None:
        """One more trial. It is returned if it runs something new, and then finishes."""
        function, blocks = self.kernel.function, self._blocks_of(target)
        predecessors = function.predecessors()
        leading = reachable(blocks, predecessors.__getitem__)  # the nearest come first

        def remoteness(trial: Trial) -> tuple[int, bool, int]:
            ran = self.bases[trial]
            steps = next((n for n, block in enumerate(leading) if block in ran), len(leading))
            return steps, not trial.is_sound, trial.instructions

        storing = [trial for trial in self.bases if trial.has_results or not self.hollow[target]]
        base = min(storing or self.bases, key=remoteness)
        setting = self._mutated(base.setting, deciding_sources(self.inputs, blocks, base))
        wave = self.random.randrange(self.inputs.launch(setting).wave_count(function.wave_size))
        self.allowance -= len(function.blocks) + len(self.bases)
        if (setting, wave) in self.tried:
            return None
        self.tried.add((setting, wave))
        # The wave may try the ways into the target a few times, and may not go beyond it.
        passes = {op: 0 for n, b in enumerate(function.blocks) if n not in leading for op in b.ops}
        for guard in (before for block in blocks for before in predecessors[block]):
            passes |= dict.fromkeys(function.blocks[guard].ops[-1:], _MOST_PASSES)
        run = self._run(setting, wave, min(self.limit, 3 * base.instructions + 2000), passes)
        if not any(segment.number in run.visits for segment in self.missed):
            return None
        run = self._run(setting, wave, self.limit, {}) if run.stop else run
        return None if run.stop else trial_of(setting, (wave,), run, self.coverage)

    def _blocks_of(self, target: Segment) -> list[int]:
        """For a callee's code, the kernel's blocks that make calls."""
        function = self.kernel.function
        if target.function is function:
            return [target.block]
        return [n for n, b in enumerate(function.blocks) if any(o.kind is Kind.CALL for o in b.ops)]

    def _run(self, setting: Setting, wave: int, limit: int, passes: dict[Op, int]) -> Run:
        def watch(_: Wave, op: Op) -> None:
            if op in passes:
                if not passes[op]:
                    raise _PassedBy
                passes[op] -= 1

        launch = replace(self.inputs.launch(setting), waves=(wave,))
        run = self.kernel.run(launch, limit=limit, tracer=watch, skips_matrices=True)
        self.allowance -= cost_of(run)
        return run

    def _mutated(self, setting: Setting, groups: list[int]) -> Setting:
        random, deciding = self.random, 0
        for group in groups:
            deciding |= group
        workgroup = setting[1]
        if random.random() < 0.7:  # low ids are likelier to lie inside the problem
            skew = random.choice((1, 3, 6))
            drawn = [int(n * random.random() ** skew) for n in self.inputs.widest_grid]
            workgroup = (drawn[0], 0, 0) if random.random() < 0.5 else tuple(drawn)
        values = [self.shape, workgroup]
        for knob, value in zip(self.inputs.knobs[2:], setting[2:], strict=True):
            sources = knob.sources | knob.sources >> WORDS  # a pointer, and what it points to
            is_called_for = sources & self.inputs.usage.indices or knob.rare
            chance = 0.6 if sources & deciding else 0.1 if is_called_for else 0
            values.append(self._drawn(knob) if random.random() < chance else value)
        return tuple(values)

    def _drawn(self, knob: Knob) -> object:
        if knob.rare and self.random.random() < (0.3 if knob.role is Role.SIZE else 0.8):
            return self.random.choice(knob.rare)
        if knob.role is Role.SIZE and self.random.random() < 0.5:
            return self.random.choice(_TILES) * self.random.randint(1, 7)
        is_size = knob.role is Role.SIZE
        return self.random.choice([c for c in knob.choices if not is_size or c <= _LARGEST_SIZE])
