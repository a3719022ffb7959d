"""A user's LLVM IR, checked and tied to one target."""

import re
from collections.abc import Sequence
from pathlib import Path

from wavesched.configs.machine import split_target_id
from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in, read_bytes, read_text
from wavesched.toolchain.embedded import LLVM_VERSION, print_ir
from wavesched.toolchain.module import Module

IR_SUFFIXES = (".ll", ".bc", ".llir")
TRIPLE = "amdgcn-amd-amdhsa"


def load_module(path: Path, cpu: str | None = None, options: Sequence[str] = ()) -> Module:
    """Read `.ll` or `.bc`. `cpu` overrides the module's own `target-cpu`."""
    source = read_bytes(path) if path.suffix.lower() == ".bc" else read_text(path)
    with errors_in(path):
        text = source if isinstance(source, str) else _disassembled(source)
        if not re.search(r"^\s*define\b", text, re.MULTILINE):
            raise InputError("no function is defined here; expected LLVM IR")
        text = _with_amdgpu_triple(text)
        target_id = target_id_of(text, cpu)
        return Module(path, _retargeted(text, target_id), target_id, tuple(options))


def target_id_of(text: str, cpu: str | None) -> str:
    """The target id that IR asks for, under what `cpu` overrides."""
    own = sorted(set(re.findall(r'"target-cpu"="([^"]+)"', text)))
    # Triton's newer LLVM names the CPU in the triple instead.
    own = own or [f"gfx{a}{b}" for a, b in re.findall(r'triple = "amdgpu(\d+)\.(\w\w)-', text)[:1]]
    if cpu is None and len(own) != 1:
        found = f"names several CPUs ({', '.join(own)})" if own else "names no CPU"
        raise InputError(f"the file {found}; pass one with --cpu, such as --cpu gfx942")
    name, given = split_target_id(cpu or own[0])
    features = ",".join(re.findall(r'"target-features"="([^"]*)"', text))
    stated = re.findall(r"([+-])(xnack|sramecc|wavefrontsize64)\b", features)
    kept = {setting: sign == "+" for sign, setting in stated} if own in ([], [name]) else {}
    return ":".join([name, *(setting + "-+"[on] for setting, on in (kept | given).items())])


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


def _with_amdgpu_triple(text: str) -> str:
    match = re.search(r'^\s*target triple\s*=\s*"([^"]*)"', text, re.MULTILINE)
    if match is None:
        return f'target triple = "{TRIPLE}" {text}'  # it must come first, and line numbers hold
    if match[1].startswith("amdgpu"):
        raise InputError(
            f"the triple {match[1]!r} comes from an LLVM newer than the embedded LLVM "
            f"{LLVM_VERSION}: build the IR with clang {LLVM_VERSION} or older, or for a Triton "
            "kernel call wavesched.triton.install() or pass what TRITON_DUMP_MIR writes"
        )
    if not match[1].startswith("amdgcn"):
        raise InputError(f"this IR is for {match[1]!r}; wavesched needs amdgcn (AMD GPU) IR")
    return text


def _retargeted(text: str, target_id: str) -> str:
    """A function's own attributes beat `-mcpu` and `-mattr`, so they must agree with the target."""
    cpu, settings = split_target_id(target_id)
    if set(re.findall(r'"target-cpu"="([^"]+)"', text)) - {cpu}:
        text = re.sub(r'"target-features"="[^"]*"', '"target-features"=""', text)
        text = re.sub(r'"target-cpu"="[^"]*"', f'"target-cpu"="{cpu}"', text)
    for name, on in settings.items():
        text = re.sub(rf'(?<=[",])[+-]{name}(?=[",])', "-+"[on] + name, text)
    return text
