"""The orders that the user's own builds of llc give.

A build is asked only for its MIR before and after the scheduler, which a release build prints
too. Its order counts for a block if the scheduler was given the same instructions as ours was.
"""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from wavesched.clock import Deadline
from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Block, Function, Op, unbundled
from wavesched.ir.region import Phase
from wavesched.llvm.orders import ScheduledFunction, identity
from wavesched.llvm.strategies import SCHEDULER
from wavesched.toolchain.embedded import LLVM_VERSION
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import ToolFailedError, run

_OUR_ROWS = re.compile(
    r"wavesched|llvm(:.*)?|source|top-down|bottom-up|bidirectional|min-registers"
)
_VIRTUAL_REGISTER, _BLOCK_NUMBER = re.compile(r"%\d+"), re.compile(r"%bb\.\d+")
_QUOTED_LETTERS = 80

_Shape = tuple[str, ...]


@dataclass(frozen=True)
class Build:
    name: str  # of its row
    path: Path

    def compile(self, module: Module, phase: Phase, deadline: Deadline) -> "BuildOutput":
        def functions(when: str) -> dict[str, Function]:
            option = f"-stop-{when}={SCHEDULER[phase]}"
            mir = Llc(str(self.path)).compile(module, option, seconds=deadline)
            try:
                return {function.name: function for function in read_mir(mir)}
            except InputError as error:
                raise ToolError(f"its MIR cannot be read: {error}") from None

        return BuildOutput(self.name, functions("before"), functions("after"))


def builds_at(paths: str | Path | Sequence[str | Path]) -> list[Build]:
    """Each is named after its file, with as many folders before that as tell it from the others."""
    several = [paths] if isinstance(paths, str | Path) else paths
    programs = list(dict.fromkeys(map(_program, several)))

    def name_of(program: Path) -> str:
        for length in range(1, len(program.parts)):
            ending = program.parts[-length:]
            is_alone = sum(other.parts[-length:] == ending for other in programs) == 1
            if is_alone and not _OUR_ROWS.fullmatch(name := "/".join(ending)):
                return name
        return str(program)

    return [Build(name_of(program), program) for program in programs]


def _program(path: str | Path) -> Path:
    with errors_in(f"--llc {path}"):
        found = str(path) if Path(path).is_file() else shutil.which(path)
    if found is None or not os.access(found, os.X_OK):
        raise InputError(f"--llc {path}: {'is not executable' if found else 'no such program'}")
    program = Path(found).absolute()  # a link keeps its own name
    with suppress(ToolFailedError):  # a wrapper need not answer this
        if "amdgcn" not in run("llc", [str(program), "--version"], "").text:
            raise InputError(f"--llc {path}: this is no llc with the AMDGPU target")
    return program


@dataclass(frozen=True)
class BuildOutput:
    """What one build's scheduler was given, and what it made of that."""

    name: str
    before: dict[str, Function]
    after: dict[str, Function]

    def orders_for(self, ours: Function) -> "BuildOrders | None":
        if ours.name not in self.before or ours.name not in self.after:
            return None
        twins = {
            op: (theirs.name, twin)
            for block, theirs in self._pairs(ours)
            if theirs
            for op, twin in zip(unbundled(block.ops), unbundled(theirs.ops), strict=True)
        }
        return BuildOrders(twins, ScheduledFunction(self.after[ours.name]))

    def mismatch(self, ours: Function, phase: Phase) -> str | None:
        """Tells the user where this build has no row, and why."""
        if ours.name not in self.before:
            return f"{self.name} has no function {ours.name}, so it has no row there"
        blocks = [(block, theirs) for block, theirs in self._pairs(ours) if len(block.ops) > 1]
        if not (unmatched := [block for block, theirs in blocks if theirs is None]):
            return None
        largest = max(unmatched, key=lambda block: len(block.ops))
        namesakes = (one for one in self.before[ours.name].blocks if one.name == largest.name)
        lines = zip_longest(_shape(largest), _shape(next(namesakes, Block(""))), fillvalue="")
        wanted, found = (
            f"`{text[:_QUOTED_LETTERS]}`" if text else "nothing"
            for text in next(pair for pair in lines if pair[0] != pair[1])
        )
        what = "selects other instructions" if phase == "pre-ra" else "allocates other code"
        return (
            f"{self.name} {what} than the embedded LLVM {LLVM_VERSION} in {len(unmatched)} of "
            f"{len(blocks)} blocks of {ours.name}, so it has no row there; {largest.name} has "
            f"{found} in place of {wanted}"
        )

    def _pairs(self, ours: Function) -> Iterator[tuple[Block, Block | None]]:
        """Each block, and the build's with the same code. Blocks may be numbered otherwise."""
        alike: dict[_Shape, list[Block]] = {}
        for theirs in self.before[ours.name].blocks:
            alike.setdefault(_shape(theirs), []).append(theirs)
        for block in ours.blocks:
            left = alike.get(_shape(block), [])
            place = next((at for at, one in enumerate(left) if one.name == block.name), 0)
            yield block, left.pop(place) if left else None


@dataclass(frozen=True)
class BuildOrders:
    twins: dict[Op, tuple[str, Op]]  # for each of our instructions, the build's and its block
    scheduled: ScheduledFunction

    def order_of(self, ops: Sequence[Op]) -> list[int] | None:
        """Ask about a block's regions in layout order. None if the build has other code there."""
        if not ops or not all(op in self.twins for op in ops):
            return None
        return self.scheduled.order_of(self.twins[ops[0]][0], [self.twins[op][1] for op in ops])


def _shape(block: Block) -> _Shape:
    """Its code, with the virtual registers numbered as they come."""
    numbers: dict[str, int] = {}

    def renumbered(register: re.Match[str]) -> str:
        return f"%{numbers.setdefault(register[0], len(numbers))}"

    texts = (_BLOCK_NUMBER.sub("%bb", identity(op.text)) for op in unbundled(block.ops))
    return tuple(_VIRTUAL_REGISTER.sub(renumbered, text).strip() for text in texts)
