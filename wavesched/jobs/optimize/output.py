"""A finished module as the kind of file that the user asked for."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wavesched.checks.gate import Gate
from wavesched.checks.values import is_same_code
from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.mir.documents import Document, documents_of
from wavesched.jobs.optimize.functions import Build
from wavesched.toolchain.linker import CODE_OBJECT_SUFFIXES, Linker, find_linker
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Recipe
from wavesched.transforms.restart import Point, Restart

Emit = Literal["asm", "mir", "hsaco"]

_FINISH = f"-start-after={Point.ALLOCATED}"
# Names of IR values, blocks and metadata, which the last passes do not need.
_NAMES_IN_IR = re.compile(
    r' (from|into|on) (%ir\.("[^"]*"|[\w.$-]+)|`[^`]*`)( [+-] \d+)?'
    r'|(?<=^  bb\.)(?P<block>\d+)(\.("[^"]*"|[\w.$-]+))?( \(%ir-block\.\w+\))?'
    r'|%ir-block\.("[^"]*"|[\w.$-]+), '
    r"|,? (![\w.]+|debug-location|pcsections) !\d+|, !\d+(?=,|$)"
    r"|^ +DBG_\w+ .*\n|^ +debug-info-\w+: .*!.*\n",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Emitter:
    llc: Llc
    suffix: str = ".s"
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

    def content(self, module: Module, build: Build, gate: Gate) -> str | bytes:
        """Raises a `ToolError` if the build cannot be had in this form."""
        if self.linker:
            return self.linker.code_object(module, build.assembly)
        return self._checked_mir(module, build, gate) if self.suffix == ".mir" else build.assembly

    def objection(self, module: Module, build: Build, gate: Gate) -> str | None:
        """Why one function's candidate cannot be written. Linking needs the whole module."""
        try:
            if self.suffix == ".mir":
                self._checked_mir(module, build, gate)
        except ToolError as error:
            return str(error)
        return None

    def _checked_mir(self, module: Module, build: Build, gate: Gate) -> str:
        """MIR that its first line finishes to the very code that has passed the gate."""
        mir = self._mir(module, build)
        finished = self.llc.compile(module, _FINISH, mir=mir)
        checked = Gate(build.assembly, gate.machine, gate.assemble)
        program = read_program(finished, gate.machine.target_id)
        faults = checked.object_faults(finished) or [
            f"{function.name} comes out with other instructions"
            for function in checked.program.functions
            if not is_same_code(function, program.function(function.name))
        ]
        if faults:
            raise ToolError(
                f"llc would not finish MIR to the checked code ({faults[0]}); ask for assembly"
            )
        command = self.llc.arguments(module.with_options(_FINISH))
        return f"# Finish with: llc {' '.join(command)}\n{mir}"

    def _mir(self, module: Module, build: Build) -> str:
        documents = documents_of(self._allocated(module))
        for name, pick in build.picks.items():
            own = self._allocated(pick.recipe)
            if len(documents) == 2:  # the IR and this function
                return own
            (text,) = (one.text for one in documents_of(own) if one.name == name)
            detached = Document(_NAMES_IN_IR.sub(lambda found: found["block"] or "", text))
            documents = [detached if one.name == name else one for one in documents]
        return "".join(document.text for document in documents)

    def _allocated(self, recipe: Recipe) -> str:
        if not isinstance(recipe, Restart):
            return self.llc.restartable(self.llc.compile(recipe, f"-stop-after={Point.ALLOCATED}"))
        if recipe.point is not Point.ALLOCATED:
            recipe = recipe.advance(Point.ALLOCATED)
        return recipe.last_leg().text()
