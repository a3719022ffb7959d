"""The contest of one function: builds its candidates, ranks them, and takes the best to the gate.

Candidates are entered in the order in which they were asked for, and ties go to the earlier one.
So the outcome does not depend on which thread finishes first.
"""

import threading
from bisect import insort
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from wavesched.clock import Deadline, core_count
from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.asm.splice import launched_like, spliced
from wavesched.formats.logs.dag import Independence
from wavesched.ir.cold import never_returning
from wavesched.ir.profile import profile_of
from wavesched.model.groups.hints import Hints
from wavesched.model.timing.score import score_function
from wavesched.results.xcnt import KernelOutcome
from wavesched.toolchain.module import Module
from wavesched.transforms.base import Transform
from wavesched.transforms.candidate import Candidate, Recipe, Stage, cost_of, is_dearer
from wavesched.transforms.counted_order import CountedOrder
from wavesched.transforms.padding import pad_assembly, restore_waits
from wavesched.transforms.remarks import Remarks, described, is_our_bug
from wavesched.transforms.restart import Point, Restart, Restarter
from wavesched.verify.gate import Gate, Ruling

MENDED = "waits and no-ops that LLVM left out"
GRACE_SECONDS = 3.0  # a compile that starts near the end of a time limit may still finish
MOST_REJECTIONS = 8  # the baseline stays after this many
LATE_RULINGS = 2  # this many candidates go to the gate even after a time limit

Pipelines = Literal["keep", "enforce", "ignore"]


@dataclass(frozen=True)
class Context:
    """What all the contests of one module share: its compiler, and what the user asks for."""

    restarter: Restarter
    deadline: Deadline
    pipelines: Pipelines = "keep"
    min_occupancy: int | None = None
    effort: float = 1
    # Contests run side by side, and so do the transforms of each. This bounds the product.
    turns: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(2 * core_count())
    )


class Standing(NamedTuple):
    """Less is better. The baseline loses only to what is safe to prefer to it."""

    gives_up_something: bool  # waves, scratch or group slots
    misses_waves: bool
    enforced_slots: int  # negated
    is_slower: bool  # at any memory latency
    cost: float


class Contest:
    """`module` holds the function `name` and what it needs. `gate` holds its owner's build."""

    def __init__(
        self, name: str, module: Module, gate: Gate, hints: Hints, context: Context
    ) -> None:
        self.name, self.gate, self.hints, self.context = name, gate, hints, context
        self.machine = machine = gate.machine
        self.llc, self.deadline = context.restarter.llc, context.deadline.extended(GRACE_SECONDS)
        self.remarks = Remarks()
        # A further check of the winners, which gives a reason to pass one over.
        self.objection: Callable[[Candidate], str | None] = lambda _: None
        # What transforms have worked out: aliasing by source, and each xcnt rewrite's report.
        self.independence: dict[Candidate, Independence] = {}
        self.xcnt_outcomes: dict[Candidate, KernelOutcome] = {}

        self._no_return = never_returning(self.gate.program.functions)
        self.profile = profile_of(self.gate.program.function(name), no_return=self._no_return)
        self._counted_order = CountedOrder(self.llc, module, name, machine)
        self._scored: dict[str, Candidate] = {}
        self._scoring = threading.Lock()
        self._mended: dict[str, str] = {}
        self._rulings: dict[str, Ruling] = {}
        self.baseline = self.admit("LLVM", "ir", None, module, gate.assembly)
        self.entries = [self.baseline]
        self.size = sum(len(block.ops) for block in self.baseline.function.blocks)

    def run(
        self, jobs: Iterable[tuple[Transform, Candidate]], deadline: Deadline
    ) -> list[Candidate]:
        """Apply each transform to its parent, side by side, and enter all that they make."""
        with ThreadPoolExecutor(core_count()) as pool:
            done = list(pool.map(lambda job: self._attempt(job[0], job[1], deadline), jobs))
        for _, remarks in done:
            self.remarks.extend(remarks)
        entered = [candidate for made, _ in done for candidate in made]
        self.entries += entered
        return entered

    def _attempt(
        self, transform: Transform, parent: Candidate, deadline: Deadline
    ) -> tuple[list[Candidate], Remarks]:
        """A transform that fails costs only its own candidates."""
        made: list[Candidate] = []
        remarks, own = Remarks(), deadline.part()
        try:
            with self.context.turns:
                for candidate in () if own.passed else transform.apply(parent, self, own):
                    made.append(candidate)
        except Exception as error:
            if is_our_bug(error) or not own.passed:
                remarks.add_failure(transform.name, error)
        if own.cut_short:
            remarks.skipped.append(transform.name)
        return made, remarks

    def stop(self, recipe: Recipe, point: Point) -> Restart:
        """The function's MIR at `point`, or an `UnrestartableError` that says why not."""
        if isinstance(recipe, Module):
            return self.context.restarter.stop(recipe, self.name, point, self.deadline)
        return recipe if recipe.point is point else recipe.advance(point, self.deadline)

    def build(self, step: str, stage: Stage, parent: Candidate, recipe: Recipe) -> Candidate:
        """Have LLVM finish a recipe, and score the function among the baseline's others."""
        if not self._counted_order.is_kept_by(recipe, self.deadline):
            raise ToolError("dropped, as it reorders accesses that a hand-written wait counts")
        finishing = recipe
        if isinstance(recipe, Module) and set(parent.function.callees) - self._no_return:
            # A plain compile would trust its own callees to leave registers alone.
            finishing = self.stop(recipe, Point.SCHEDULED)
        if isinstance(finishing, Module):
            assembly = self.llc.compile(finishing, seconds=self.deadline)
        else:
            finished, is_allocated = (
                finishing.finish(self.deadline),
                finishing.point is Point.ALLOCATED,
            )
            assembly = launched_like(parent.assembly, finished, self.name, is_allocated)
        assembly = spliced(self.baseline.assembly, {self.name: assembly})
        return self.admit(step, stage, parent, recipe, assembly)

    def admit(
        self, step: str, stage: Stage, parent: Candidate | None, recipe: Recipe, assembly: str
    ) -> Candidate:
        """Score assembly that is already finished."""
        with self._scoring:  # scoring holds the GIL anyway, and equal code often comes in pairs
            if known := self._scored.get(assembly):
                return replace(known, step=step, stage=stage, parent=parent, recipe=recipe)
            program = (
                read_program(assembly, self.machine.target_id) if parent else self.gate.program
            )
            function = program.function(self.name)
            score = score_function(function, self.machine, self.profile, self._no_return)
            slots = self.hints.filled_in(assembly).get(self.name, 0)
            self._scored[assembly] = made = Candidate(
                step, stage, parent, recipe, assembly, program, function, score, slots
            )
            return made

    @property
    def waves_wanted(self) -> int:
        return max(self.baseline.score.occupancy, self.context.min_occupancy or 0)

    def fits(self, candidate: Candidate) -> bool:
        """Whether it has the waves that are wanted, and no more scratch than the baseline."""
        before, after = self.baseline.score, candidate.score
        return after.occupancy >= self.waves_wanted and after.scratch_bytes <= before.scratch_bytes

    def standing(self, candidate: Candidate) -> Standing:
        old, new, pipelines = self.baseline.score, candidate.score, self.context.pipelines
        lost_slots = candidate.filled_slots < self.baseline.filled_slots and pipelines != "ignore"
        is_slower = (
            new.cycles > old.cycles
            or new.cycles_with_fast_memory > old.cycles_with_fast_memory
            or new.cycles_with_slow_memory > old.cycles_with_slow_memory
        )
        slots = candidate.filled_slots if pipelines == "enforce" else 0
        is_worse = is_dearer(new, old) or lost_slots
        return Standing(is_worse, not self.fits(candidate), -slots, is_slower, cost_of(candidate))

    def best(
        self, count: int, key: Callable[[Candidate], Any] | None = None, *, gated: bool = False
    ) -> list[Candidate]:
        """The best distinct entries by `key` or else by standing, each with what it lacks added.

        With `gated`, they have passed the gate, and the baseline is the last if it is among them.
        """
        key, rejections = key or self.standing, 0
        queue, found = sorted(self.entries, key=key), dict[str, Candidate]()
        while queue and len(found) < count:
            candidate = queue.pop(0)
            if gated and (candidate is self.baseline or self._gives_up(rejections, len(found))):
                return [*found.values(), self.baseline]
            if (mended := self.mended(candidate)) is not candidate:
                insort(queue, mended, key=key)  # its score has changed
            elif not gated or not self.ruling(candidate).faults:
                found.setdefault(candidate.assembly, candidate)
            else:
                rejections += 1
        return list(found.values())

    def _gives_up(self, rejections: int, passed: int) -> bool:
        """Executing is slow. Past a time limit, only the first few candidates get their turn."""
        if rejections + passed >= LATE_RULINGS and self.context.deadline.passed:
            self.remarks.skipped.append("checking further candidates")
            return True
        return rejections == MOST_REJECTIONS

    def winners(self, count: int = 1) -> list[Candidate]:
        return self.best(count, gated=True)

    def mended(self, candidate: Candidate) -> Candidate:
        """With the waits that LLVM dropped and the no-ops that it left out, if there are any.

        What cannot be mended is left for the gate to reject.
        """
        if candidate is self.baseline:
            return candidate
        text = candidate.assembly
        try:
            if text not in self._mended:
                mended = self._with_what_it_lacks(candidate)
                self._mended |= {text: mended, mended: mended}
            if self._mended[text] != text:
                return self.admit(
                    MENDED, "post-ra", candidate, candidate.recipe, self._mended[text]
                )
        except Exception as error:
            self._mended[text] = text
            self.remarks.add_failure(MENDED, error)
        return candidate

    def _with_what_it_lacks(self, candidate: Candidate) -> str:
        text = candidate.assembly
        if self.gate.code_faults(candidate.program, self.name):
            with suppress(InputError):
                text = restore_waits(self.baseline.function, text, self.machine)
                text = pad_assembly(text, self.machine)
        return text

    def ruling(self, candidate: Candidate) -> Ruling:
        """A check that cannot finish rejects the candidate."""
        if (text := candidate.assembly) not in self._rulings:
            step = next(one.step for one in reversed(candidate.lineage) if one.step != MENDED)
            try:
                if objection := self.objection(candidate):
                    ruling = Ruling(faults=[objection])
                else:
                    ruling = self.gate.rule(text, candidate.program, self.name)
                self.remarks.warnings += [f"{step}: rejected: {one}" for one in ruling.faults[:1]]
            except Exception as error:
                ruling = Ruling(faults=[described(error)])
                self.remarks.add_failure(f"{step}: rejected", error)
            self._rulings[text] = ruling
        return self._rulings[text]
