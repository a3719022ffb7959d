"""A user's LLVM IR, checked and tied to one target."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in, read_bytes, read_text
from wavesched.formats.llvm_ir.entities import Entities
from wavesched.formats.llvm_ir.owner import completed
from wavesched.formats.llvm_ir.target import retargeted, target_id_of
from wavesched.toolchain.assembler import HSA_TRIPLE
from wavesched.toolchain.embedded import LLVM_VERSION, print_ir
from wavesched.toolchain.module import Module

IR_SUFFIXES = (".ll", ".bc", ".llir")
DATA_LAYOUT = (
    "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32"
    "-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256"
    "-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
)


def load_module(path: Path, cpu: str | None = None, options: Sequence[str] = ()) -> Module:
    """Read `.ll` or `.bc`. `cpu` overrides the module's own `target-cpu`.

    The result compiles as the file does under `llc -O3`, unless its notes say otherwise.
    """
    source = read_bytes(path) if path.suffix.lower() == ".bc" else read_text(path)
    return module_of(source, path, cpu, options)


def module_of(
    source: str | bytes, path: Path, cpu: str | None = None, options: Sequence[str] = ()
) -> Module:
    """As `load_module`, for text or bitcode in memory. `path` is what errors call it."""
    with errors_in(path):
        text = source if isinstance(source, str) else _disassembled(source)
        if not Entities(text).functions:
            raise InputError("no function is defined here; expected LLVM IR")
        text = _with_named_globals(_with_amdgpu_target(text))
        target_id = target_id_of(text, cpu)
        text, notes = retargeted(text, cpu)
    module = Module(path, text, target_id, tuple(options), notes=tuple(notes))
    try:
        return completed(module)
    except ToolError as error:
        raise explain_failure(module, error) from None


def explain_failure(module: Module, error: ToolError) -> InputError:
    """Why LLVM could not compile a module as the user gave it."""
    return InputError(f"{module.path}: {error}{_newer_llvm_advice(module.text + str(error))}")


def _disassembled(bitcode: bytes) -> str:
    try:
        return print_ir(bitcode)
    except ToolError as error:
        raise InputError(f"{error}{_newer_llvm_advice(str(error))}") from None


def _newer_llvm_advice(text: str) -> str:
    versions = re.findall(r"(?:clang version |LLVM ?)(\d\d)\.\d", text)
    newest = max(map(int, versions), default=0)
    if newest <= LLVM_VERSION:
        return ""
    return (
        f" (this IR comes from LLVM {newest}, newer than the embedded LLVM {LLVM_VERSION}: "
        f"build it with clang {LLVM_VERSION} or older)"
    )


def _with_amdgpu_target(text: str) -> str:
    """The text with a triple and, as in llc, the target's data layout in place of its own.

    The layout gives each access that states no alignment its default, already while parsing.
    """
    missing = {"target triple": HSA_TRIPLE, "target datalayout": DATA_LAYOUT}
    pieces = []
    for entity in Entities(text).all:
        piece = entity.text
        if entity.keyword == "target triple":
            _check_triple("".join(re.findall(r'"([^"]*)"', entity.code)))
        elif entity.keyword == "target datalayout":
            piece = re.sub(r'"[^"]*"', f'"{DATA_LAYOUT}"', piece, count=1)
        missing.pop(entity.keyword, None)
        pieces.append(piece)
    # They must come first, and on the first line they leave all line numbers as they are.
    return "".join([*(f'{key} = "{value}" ' for key, value in missing.items()), *pieces])


def _with_named_globals(text: str) -> str:
    """Name each anonymous global as llc would.

    It numbers them as the code first mentions them, so a new order of instructions could swap two.
    """
    if not re.search(r"@\d", text):
        return text
    entities = Entities(text)
    anonymous = {e.name for e in entities.all if re.fullmatch(r"@\d+", e.name) and not e.is_lds}
    mentioned = (name for e in (*entities.functions, *entities.all) for name in e.references)
    free = (name for n in count(1) if (name := f"@__unnamed_{n}") not in entities.named)
    names = {name: next(free) for name in dict.fromkeys(mentioned) if name in anonymous}
    return re.sub(r'"[^"]*"|;.*|@\d+', lambda found: names.get(found[0], found[0]), text)


def _check_triple(triple: str) -> None:
    if triple.startswith("amdgpu"):
        raise InputError(
            f"the triple {triple!r} comes from an LLVM newer than the embedded LLVM "
            f"{LLVM_VERSION}: build the IR with clang {LLVM_VERSION} or older, or for a Triton "
            "kernel call wavesched.triton.install() or pass what TRITON_DUMP_MIR writes"
        )
    if not triple.startswith("amdgcn"):
        raise InputError(f"this IR is for {triple!r}; wavesched needs amdgcn (AMD GPU) IR")
