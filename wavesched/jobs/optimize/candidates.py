"""Candidates, and the contest that keeps the best of them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from wavesched.configs.machine import Machine
from wavesched.errors import InternalError, ToolError
from wavesched.ir.loops import weight_at
from wavesched.jobs.hazards import check_assembly, pad_assembly
from wavesched.model.cost import objective
from wavesched.model.groups.hints import Hints
from wavesched.model.timing.score import score_assembly
from wavesched.results.score import KernelScore
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.verify.launch import launched_like

SCHEDULED, ALLOCATED = "machine-scheduler", "si-memory-legalizer"  # where we restart after
PADDING = "no-ops that LLVM left out"
WORK_WEIGHT = 0.5

Made = TypeVar("Made")
Pipelines = Literal["keep", "enforce", "ignore"]


@dataclass(frozen=True)
class Recipe:
    """A compile that llc can finish: of the module's IR, or of `mir` from `restart` on."""

    module: Module
    mir: str | None = None
    restart: str | None = None

    def run(self, llc: Llc, *options: str, seconds: float) -> str:
        start = [self.restart] if self.restart else []
        return llc.compile(self.module, *start, *options, mir=self.mir, seconds=seconds)

    @property
    def is_allocated(self) -> bool:
        return self.restart == f"-start-after={ALLOCATED}"

    def with_options(self, *options: str) -> "Recipe":
        return replace(self, module=self.module.with_options(*options))


@dataclass(frozen=True, eq=False)
class Candidate:
    step: str  # what made it from its parent
    parent: "Candidate | None"
    recipe: Recipe
    assembly: str
    score: KernelScore
    filled_slots: dict[str, int]  # by function

    @property
    def lineage(self) -> list["Candidate"]:
        return [*(self.parent.lineage if self.parent else []), self]

    @property
    def work(self) -> int:
        """Instructions run, which take their time even where other waves hide every stall."""
        return sum(loop.instructions * weight_at(loop.depth) for loop in self.score.loops)

    @property
    def merit(self) -> float:
        score = self.score
        cost = objective(score.cycles, score.cycles_with_slow_memory, score.nops_run)
        return cost + WORK_WEIGHT * self.work


@dataclass
class Contest:
    """Every rewrite enters its results here, and they are judged as finished assembly."""

    llc: Llc
    machine: Machine
    hints: Hints
    pipelines: Pipelines
    min_occupancy: int | None
    compile_seconds: Callable[[], float]
    vet: Callable[[Recipe], None] = lambda _: None  # raises ToolError on what must not enter
    entries: list[Candidate] = field(default_factory=list)  # the first is plain `llc -O3`
    notes: list[str] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)
    _scored: dict[str, tuple[KernelScore, dict[str, int]]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def baseline(self) -> Candidate:
        return self.entries[0]

    def enter(self, step: str, parent: Candidate | None, recipe: Recipe) -> Candidate:
        """Finish a recipe and score it. MIR that we edited must pass LLVM's verifier."""
        self.vet(recipe)
        seconds = self.compile_seconds()
        if recipe.mir is None:
            assembly = recipe.run(self.llc, seconds=seconds)
        else:
            original = (parent or self.baseline).assembly
            finished = self._verified(recipe, seconds)
            assembly = launched_like(original, finished, same_allocation=recipe.is_allocated)
        return self.admit(step, parent, recipe, assembly)

    def admit(
        self, step: str, parent: Candidate | None, recipe: Recipe, assembly: str
    ) -> Candidate:
        """Score assembly that is already finished."""
        candidate = Candidate(step, parent, recipe, assembly, *self._score(assembly))
        self.entries.append(candidate)
        return candidate

    def _verified(self, recipe: Recipe, seconds: float) -> str:
        if self.machine.generation < 10:
            return recipe.run(self.llc, "-verify-machineinstrs", seconds=seconds)
        # The verifier misreads the header of a hard clause that holds half-register loads.
        recipe.run(
            self.llc,
            "-verify-machineinstrs",
            "-stop-before=si-insert-hard-clauses",
            seconds=seconds,
        )
        return recipe.run(self.llc, seconds=seconds)

    def _score(self, assembly: str) -> tuple[KernelScore, dict[str, int]]:
        with self._lock:  # scoring holds the GIL anyway, and equal code often comes in pairs
            if assembly not in self._scored:
                is_hinted = "; sched_group_barrier" in assembly or "; iglp_opt" in assembly
                filled = self.hints.filled_in(assembly) if is_hinted else {}
                self._scored[assembly] = score_assembly(assembly, self.machine), filled
        return self._scored[assembly]

    def waves_wanted(self, function: str) -> int:
        return max(self.baseline.score.functions[function].occupancy, self.min_occupancy or 0)

    def spoilt_functions(self, candidate: Candidate) -> list[str]:
        """Those with too few waves or too much scratch."""
        return [
            name
            for name, before in self.baseline.score.functions.items()
            for after in [candidate.score.functions.get(name, before)]
            if after.occupancy < self.waves_wanted(name)
            or after.scratch_bytes > before.scratch_bytes
        ]

    def standing(self, candidate: Candidate) -> tuple[bool, bool, int, bool, float]:
        """Less is better. The baseline loses only to what is safe to prefer to it."""
        before, after = self.baseline, candidate
        pairs = [
            (f, after.score.functions.get(name, f)) for name, f in before.score.functions.items()
        ]
        is_dearer = any(
            new.occupancy < old.occupancy or new.scratch_bytes > old.scratch_bytes
            for old, new in pairs
        )
        lost_slots = any(
            after.filled_slots.get(name, 0) < count for name, count in before.filled_slots.items()
        )
        is_slower = any(
            new.cycles > old.cycles
            or new.cycles_with_fast_memory > old.cycles_with_fast_memory
            or new.cycles_with_slow_memory > old.cycles_with_slow_memory
            for old, new in pairs
        )
        return (
            is_dearer or (lost_slots and self.pipelines != "ignore"),
            bool(self.spoilt_functions(candidate)),
            -sum(after.filled_slots.values()) if self.pipelines == "enforce" else 0,
            is_slower,
            after.merit,
        )

    def ranking(self) -> list[Candidate]:
        return sorted(self.entries, key=self.standing)

    def winners(self, count: int = 1) -> list[Candidate]:
        """The best few distinct candidates that have no hazard, down to the baseline."""
        found: list[Candidate] = []
        for candidate in self.ranking():
            if len(found) < count and all(candidate.assembly != other.assembly for other in found):
                if candidate is self.baseline:
                    return [*found, candidate]
                found += self._without_hazards(candidate)
        return found

    def _without_hazards(self, candidate: Candidate) -> list[Candidate]:
        """A new order can expose a gap that LLVM under-pads."""
        if not check_assembly(candidate.assembly, self.machine).violations:
            return [candidate]
        assembly = pad_assembly(candidate.assembly, self.machine)
        if violations := check_assembly(assembly, self.machine).violations:
            self.bugs.append(f"{candidate.step}: a hazard is left unpadded: {violations[0].rule}")
            return []
        padded = Candidate(
            PADDING,
            candidate,
            candidate.recipe,
            assembly,
            *self._score(assembly),
        )
        return [padded] if self.standing(padded) < self.standing(self.baseline) else []

    def attempt(self, step: str, make: Callable[[], Made]) -> Made | None:
        """A step that fails costs only its own candidate."""
        try:
            return make()
        except ToolError as error:
            is_ours = "Bad machine code" in str(error)
            (self.bugs if is_ours else self.notes).append(f"{step}: {error}")
        except InternalError as error:
            self.bugs.append(f"{step}: {error}")
        return None
