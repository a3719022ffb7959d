"""A candidate as the kind of file that the user asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wavesched.errors import InputError
from wavesched.jobs.optimize.candidates import ALLOCATED, PADDING, Candidate, Recipe
from wavesched.toolchain.linker import CODE_OBJECT_SUFFIXES, Linker, find_linker
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.process import COMPILE_SECONDS
from wavesched.verify.launch import launch_changes

Emit = Literal["asm", "mir", "hsaco"]


@dataclass(frozen=True)
class Emitter:
    llc: Llc
    suffix: str
    linker: Linker | None = None

    @classmethod
    def of(cls, output: str | Path | None, emit: Emit, llc: Llc) -> "Emitter":
        """The output's name can ask for a code object, as `emit` can."""
        suffix = ".hsaco" if emit == "hsaco" else Path(output or "").suffix.lower()
        if suffix not in CODE_OBJECT_SUFFIXES:
            return cls(llc, ".mir" if emit == "mir" else ".s")
        if emit == "mir":
            raise InputError(f"{output}: this names a code object, but --emit asks for MIR")
        return cls(llc, suffix, find_linker(llc))

    def check(self, baseline: Candidate) -> None:
        """Fail before the search, not after it, on a kernel that cannot be linked."""
        if self.linker:
            self.content(baseline)

    def content(self, candidate: Candidate) -> str | bytes:
        if self.linker:
            return self.linker.code_object(candidate.recipe.module, candidate.assembly)
        return self._mir(candidate) if self.suffix == ".mir" else candidate.assembly

    def _mir(self, candidate: Candidate) -> str:
        recipe = candidate.recipe
        mir, restart = recipe.mir, f"-start-after={ALLOCATED}"
        if mir is None or not recipe.is_allocated:
            stopped = recipe.run(self.llc, f"-stop-after={ALLOCATED}", seconds=COMPILE_SECONDS)
            mir = self.llc.restartable(stopped)
        finishing = self.llc.arguments(recipe.module.with_options(restart))
        finished = Recipe(recipe.module, mir, restart).run(self.llc, seconds=COMPILE_SECONDS)
        changes = launch_changes(candidate.assembly, finished)
        if candidate.step == PADDING:
            changes.append("it lacks no-ops, which `wavesched hazards FILE -o FILE` adds")
        warnings = "".join(f"# Then correct the assembly: {change}\n" for change in changes)
        return f"# Finish with: llc {' '.join(finishing)}\n{warnings}{mir}"
