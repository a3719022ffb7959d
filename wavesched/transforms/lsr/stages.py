"""Splits a compile at strength reduction: the IR before it, the pass alone, and the rest.

The embedded LLVM cannot name `loop-reduce` as a place to start or stop, so these use the nearest
passes that it can name, and switch off whatever else lies between them.
"""

import re
from dataclasses import replace
from itertools import count

import llvmlite.binding as llvm

from wavesched.clock import Deadline
from wavesched.toolchain.embedded import PASS_AFTER_LSR, START_AFTER_LSR, compile_embedded
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import COMPILE_SECONDS, Output

_LSR_ALONE = (
    "-start-after=amdgpu-codegenprepare",
    "-opt-disable=Loop Invariant Code Motion,Canonicalize Freeze Instructions in Loops",
    f"-stop-before={PASS_AFTER_LSR}",
)
# Names that the pass gives its own values are not kept, so one in its log is never mistaken.
_PLAIN_NAME = re.compile(
    r"(?!lsr|scevgep|[su]m(in|ax)|tmp|indvar|scmp|IV\.)[A-Za-z_.][\w.]{0,47}", re.ASCII
)


def before_lsr(module: Module, deadline: Deadline) -> Module:
    """The module as strength reduction would meet it, with a plain name on every value."""
    options = ("-opt-disable=Loop Strength Reduction", f"-stop-before={PASS_AFTER_LSR}")
    text = _ir_of(_compile(deadline, module, *options))
    return replace(module, text=_named(text))


def lsr_log(prepared: Module, deadline: Deadline) -> str:
    return _compile(deadline, prepared, *_LSR_ALONE, "-debug-only=loop-reduce").log


def run_lsr(prepared: Module, deadline: Deadline) -> str:
    """The IR after LLVM's own strength reduction."""
    return _ir_of(_compile(deadline, prepared, *_LSR_ALONE))


def verifier_complaint(text: str) -> str | None:
    try:
        llvm.parse_assembly(text, llvm.create_context()).verify()
    except RuntimeError as error:
        return f"LLVM rejects the rewritten IR: {' '.join(str(error).split())[:200]}"
    return None


def resumable(prepared: Module, text: str) -> Module:
    """`text` as a module that `llc` compiles from after strength reduction."""
    return replace(prepared, text=text, options=(*prepared.options, START_AFTER_LSR))


def assembly_of(module: Module, deadline: Deadline) -> str:
    """Compile with the embedded LLVM, from after strength reduction if the module says so."""
    return _compile(deadline, module).text


def _compile(deadline: Deadline, module: Module, *options: str) -> Output:
    return compile_embedded(module, *options, seconds=min(deadline.left, COMPILE_SECONDS))


def _ir_of(stopped: Output) -> str:
    """The IR is the first YAML document, indented by two spaces."""
    document = stopped.text.removeprefix("--- |\n").partition("\n...\n")[0]
    return re.sub(r"(?m)^  ", "", document) + "\n"


def _named(text: str) -> str:
    """Name each value, and each block uniquely in the module, since the log names no function.

    Numbers would shift as LLVM edits, and printing one costs it a walk of the whole function.
    """
    module = llvm.parse_assembly(text, llvm.create_context())
    types = set(re.findall(r"(?m)^%(\S+) = type ", text))
    labels: set[str] = set()
    for function in module.functions:
        if function.is_declaration:
            continue
        values = list(function.arguments)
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
    return str(module)
