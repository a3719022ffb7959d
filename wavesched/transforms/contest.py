"""The contest of one function: builds its candidates, ranks them, and takes the best to the gate.

Candidates are entered in the order in which they were asked for, and ties go to the earlier one.
So the outcome does not depend on which thread finishes first.
"""

import math
import threading
from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from wavesched.checks.gate import Gate, Ruling
from wavesched.clock import Deadline, core_count
from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.ir.cold import never_returning
from wavesched.model.groups.hints import Hints, KeptPipeline
from wavesched.model.groups.matching import slot_bound
from wavesched.model.throughput.estimate import Estimate, Workload
from wavesched.model.throughput.launch import Launch, Residents
from wavesched.model.throughput.paths import LoopPath
from wavesched.results.xcnt import KernelOutcome
from wavesched.toolchain.module import Module
from wavesched.transforms.base import Transform
from wavesched.transforms.candidate import Candidate, Code, Recipe, Stage
from wavesched.transforms.compiler import Compiler
from wavesched.transforms.padding import pad_assembly, restore_waits
from wavesched.transforms.ranking import cost_of, is_worth_making
from wavesched.transforms.remarks import Remarks, described, is_our_bug
from wavesched.transforms.restart import Restarter

MENDED = "waits and no-ops that LLVM left out"
GRACE_SECONDS = 3.0  # a compile that starts near the end of a time limit may still finish
MOST_REJECTIONS = 8  # the baseline stays after this many
LATE_RULINGS = 2  # this many candidates go to the gate even after a time limit

Pipelines = Literal["keep", "enforce", "ignore"]


@dataclass(frozen=True)
class Context:
    """What all the contests of one module share: its compiler, and what the user asks for."""

    restarter: Restarter | None  # None if there is only finished code
    deadline: Deadline
    pipelines: Pipelines = "keep"
    min_occupancy: int | None = None
    effort: float = 1
    launch: Launch = field(default_factory=Launch)
    # Contests run side by side, and so do the transforms of each. This bounds the product.
    turns: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(2 * core_count())
    )


class Standing(NamedTuple):
    """Less is better. The baseline loses only to what is safe to prefer to it."""

    gives_up_something: bool  # waves, scratch or group slots
    misses_waves: bool
    enforced_slots: int  # negated
    is_not_worth_making: bool
    cost: float


class Contest:
    """`gate` holds the owner's build. `module` is its IR, if there is any."""

    def __init__(
        self,
        name: str,
        module: Module | None,
        gate: Gate,
        hints: Hints,
        context: Context,
        workload: Workload | None = None,
    ) -> None:
        self.name, self.gate, self.hints, self.context = name, gate, hints, context
        self.machine, self.remarks = gate.machine, Remarks()
        # A further check of the winners, which gives a reason to pass one over.
        self.objection: Callable[[Candidate], str | None] = lambda _: None
        self.xcnt_outcomes: dict[Candidate, KernelOutcome] = {}
        self.workload = workload or Workload(
            gate.program.function(name),
            gate.machine,
            context.launch,
            never_returning(gate.program.functions),
        )
        self.profile = self.workload.baseline.profile

        own = Code(
            gate.assembly, gate.program, gate.program.function(name), self.workload.baseline, hints
        )
        self._codes = {gate.assembly: own}
        self._reading = threading.Lock()
        self._mended: dict[str, str] = {}
        self._rulings: dict[str, Ruling] = {}
        self.baseline = Candidate("baseline", "ir" if module else "finished", None, module, own)
        self.entries = [self.baseline]
        # LLVM's plain compile of the IR. Another compiler may have made the baseline.
        self.start = self.baseline
        self.size = sum(len(block.ops) for block in self.baseline.function.blocks)

    @cached_property
    def compiler(self) -> Compiler:
        if self.context.restarter is None:
            raise ToolError("there is no IR to compile")
        deadline = self.context.deadline.extended(GRACE_SECONDS)
        return Compiler(self.context.restarter, self.baseline, self.workload.no_return, deadline)

    def paths_of(self, candidate: Candidate) -> Sequence[LoopPath]:
        """What its loops run, with the trips of the baseline or of a trace."""
        return candidate.estimate.paths

    def residents_of(self, candidate: Candidate) -> Residents:
        return candidate.estimate.residents

    def pipelines_of(self, candidate: Candidate) -> list[KeptPipeline]:
        """Each must fill as many slots as in the baseline, or all that it can if enforced."""
        if self.context.pipelines == "ignore":
            return []
        by_line, kept = {op.line: op for op in candidate.function.ops()}, []
        own = {delivery.request: delivery for delivery in self.baseline.code.deliveries}
        for delivery in candidate.code.deliveries:
            ops = [by_line[op.line] for op in delivery.ops]
            for sync, pipeline in delivery.pipelines.items():
                wanted = own[delivery.request].filled(sync) if delivery.request in own else 0
                is_enforced = self.context.pipelines == "enforce"
                kept.append(
                    KeptPipeline(pipeline, ops, slot_bound(pipeline) if is_enforced else wanted)
                )
        return kept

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

    def build(self, step: str, stage: Stage, parent: Candidate, recipe: Recipe) -> Candidate:
        """Have LLVM finish a recipe."""
        return self.admit(step, stage, parent, recipe, self.compiler.finish(recipe, parent))

    def admit_finished(self, step: str, parent: Candidate, assembly: str) -> Candidate:
        """An edit of the parent's assembly. The gate demands proof that it computes the same."""
        return self.admit(step, "finished", parent, None, assembly)

    def admit(
        self, step: str, stage: Stage, parent: Candidate, recipe: Recipe | None, assembly: str
    ) -> Candidate:
        with self._reading:  # it holds the GIL anyway, and equal code often comes in pairs
            if assembly not in self._codes:
                program = read_program(assembly, self.machine.target_id)
                function = program.function(self.name)
                estimate = self.workload.estimate(function)
                self._codes[assembly] = Code(assembly, program, function, estimate, self.hints)
        return Candidate(step, stage, parent, recipe, self._codes[assembly])

    @property
    def waves_wanted(self) -> int:
        return max(self.baseline.estimate.occupancy, self.context.min_occupancy or 0)

    def fits(self, candidate: Candidate) -> bool:
        """Whether it has the waves that are wanted, and no more scratch than the baseline."""
        has_waves = candidate.estimate.occupancy >= self.waves_wanted
        return has_waves and not candidate.is_dearer_than(self.baseline)

    def keeps_slots(self, candidate: Candidate) -> bool:
        is_free = self.context.pipelines == "ignore"
        return is_free or candidate.filled_slots >= self.baseline.filled_slots

    def standing(self, candidate: Candidate) -> Standing:
        baseline = self.baseline
        if candidate.is_dearer_than(baseline) or not self.keeps_slots(candidate):
            return Standing(True, True, 0, True, 0)  # it cannot win, so it need not be timed
        new, old = candidate.estimate, baseline.estimate
        slots = candidate.filled_slots if self.context.pipelines == "enforce" else 0
        is_worthless = new is not old and not is_worth_making(new, old)
        return Standing(False, not self.fits(candidate), -slots, is_worthless, self._cost(new))

    def _cost(self, estimate: Estimate) -> float:
        """A change that is worth making beats the baseline."""
        return math.inf if estimate is self.baseline.estimate else cost_of(estimate)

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
                recipe = candidate.compiled_from
                stage: Stage = "post-ra" if recipe else "finished"
                return self.admit(MENDED, stage, candidate, recipe, self._mended[text])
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
                    compiled = candidate.last_compiled
                    origin = None if compiled is candidate else compiled.function
                    ruling = self.gate.rule(text, candidate.program, self.name, origin)
                self.remarks.warnings += [f"{step}: rejected: {one}" for one in ruling.faults[:1]]
            except Exception as error:
                ruling = Ruling(faults=[described(error)])
                self.remarks.add_failure(f"{step}: rejected", error)
            self._rulings[text] = ruling
        return self._rulings[text]
