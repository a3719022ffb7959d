"""Splits a compile at strength reduction: the IR before it, the pass alone, and the rest.

The embedded LLVM cannot name `loop-reduce` as a place to start or stop, so these use the nearest
passes that it can name, and switch off whatever else lies between them.
"""

import re
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import llvmlite.binding as llvm

from wavesched.clock import Deadline
from wavesched.toolchain.embedded import PASS_AFTER_LSR, START_AFTER_LSR, compile_embedded
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import Output

_LSR_ALONE = (
    "-start-after=amdgpu-codegenprepare",
    "-opt-disable=Loop Invariant Code Motion,Canonicalize Freeze Instructions in Loops",
    f"-stop-before={PASS_AFTER_LSR}",
)
# Names that the pass gives its own values are not kept, so one in its log is never mistaken.
_PLAIN_NAME = re.compile(
    r"(?!lsr|scevgep|[su]m(in|ax)|tmp|indvar|scmp|IV\.)[A-Za-z_.][\w.]{0,47}", re.ASCII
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
        text = _with_argument_names(text, self.argument_names)
        return replace(self.module, text=text, options=(*self.module.options, START_AFTER_LSR))


class Reduced(NamedTuple):
    """What LLVM's own strength reduction makes of a module."""

    text: str
    log: str


def before_lsr(module: Module, deadline: Deadline) -> Prepared:
    options = ("-opt-disable=Loop Strength Reduction", f"-stop-before={PASS_AFTER_LSR}")
    stopped = compile_embedded(module, *options, seconds=deadline)
    text, argument_names = _named(_ir_of(stopped))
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


def _named(text: str) -> tuple[str, dict[str, list[str]]]:
    """Name each value, and each block uniquely in the module, since the log names no function.

    Numbers would shift as LLVM edits, and printing one costs it a walk of the whole function.
    """
    module = llvm.parse_assembly(text, llvm.create_context())
    types = set(re.findall(r"(?m)^%(\S+) = type ", text))
    labels: set[str] = set()
    argument_names = {}
    for function in module.functions:
        if function.is_declaration:
            continue
        values = list(function.arguments)
        argument_names[function.name] = [argument.name for argument in values]
        for block in function.blocks:
            values += [block, *(i for i in block.instructions if str(i.type) != "void")]
        slots = count()
        for position, value in enumerate(values):
            name = value.name or f"{'bb' if value.is_block else 'v'}{next(slots)}"
            if not _PLAIN_NAME.fullmatch(name):
                name = f"{'bb' if value.is_block else 'v'}.{position}"
            while name in types or name in labels:
                name += f".{len(labels)}"
            value.name = name  # LLVM adds a number if the function has this name already
            while value.is_block and value.name in labels:
                value.name += f".{len(labels)}"
            if value.is_block:
                labels.add(value.name)
    return str(module), argument_names


def _with_argument_names(text: str, names: dict[str, list[str]]) -> str:
    """Give the arguments their own names back, since a kernel's metadata lists them."""
    module = llvm.parse_assembly(text, llvm.create_context())
    for function in module.functions:
        if function.is_declaration:
            continue
        renamed = list(zip(function.arguments, names[function.name], strict=True))
        for argument, _ in renamed:
            argument.name = ""
        if wanted := set(filter(None, names[function.name])):
            for block in function.blocks:
                for value in (block, *block.instructions):
                    if value.name in wanted:
                        value.name = ""
        for argument, name in renamed:
            argument.name = name
    return str(module)
