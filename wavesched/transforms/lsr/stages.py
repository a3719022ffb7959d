"""Splits a compile at strength reduction: the IR before it, the pass alone, and the rest.

The embedded LLVM cannot name `loop-reduce` as a place to start or stop, so these use the nearest
passes that it can name, and switch off whatever else lies between them.
"""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import llvmlite.binding as llvm

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.names import named, with_argument_names
from wavesched.toolchain.embedded import PASS_AFTER_LSR, START_AFTER_LSR, compile_embedded
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import Output

_LSR_ALONE = (
    "-start-after=amdgpu-codegenprepare",
    "-opt-disable=Loop Invariant Code Motion,Canonicalize Freeze Instructions in Loops",
    f"-stop-before={PASS_AFTER_LSR}",
)


@dataclass(frozen=True)
class Prepared:
    """A module as strength reduction would meet it, with a plain name on every value."""

    module: Module
    argument_names: dict[str, list[str]]  # by function, as they were; "" for an unnamed one

    @property
    def text(self) -> str:
        return self.module.text

    def resumable(self, text: str) -> Module:
        """An edit of it, as a module that `llc` compiles from after strength reduction."""
        text = with_argument_names(text, self.argument_names)
        return replace(self.module, text=text, options=(*self.module.options, START_AFTER_LSR))


class Reduced(NamedTuple):
    """What LLVM's own strength reduction makes of a module."""

    text: str
    log: str


def before_lsr(module: Module, deadline: Deadline) -> Prepared:
    options = ("-opt-disable=Loop Strength Reduction", f"-stop-before={PASS_AFTER_LSR}")
    stopped = compile_embedded(module, *options, seconds=deadline)
    text, argument_names = named(_ir_of(stopped))
    return Prepared(replace(module, text=text), argument_names)


def run_lsr(module: Module, deadline: Deadline, *, logged: bool = False) -> Reduced:
    options = (*_LSR_ALONE, *["-debug-only=loop-reduce"] * logged)
    stopped = compile_embedded(module, *options, seconds=deadline)
    return Reduced(_ir_of(stopped), stopped.log)


def verifier_complaint(text: str) -> str | None:
    try:
        llvm.parse_assembly(text, llvm.create_context()).verify()
    except RuntimeError as error:
        return f"LLVM rejects the rewritten IR: {' '.join(str(error).split())[:200]}"
    return None


def _ir_of(stopped: Output) -> str:
    """The IR is the first YAML document, indented by two spaces."""
    document = stopped.text.removeprefix("--- |\n").partition("\n...\n")[0]
    return re.sub(r"(?m)^  ", "", document) + "\n"
