"""LLVM's assembler and disassembler."""

import re
from dataclasses import dataclass

from wavesched.configs.machine import load_machine, split_target_id
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.process import run
from wavesched.toolchain.tools import find_tool

HSA_TRIPLE = "amdgcn-amd-amdhsa"
TARGET_DIRECTIVE = re.compile(
    r'^[ \t]*\.(?:amdgcn_target|amd_amdgpu_isa)\s+"((?:[^"-]*-){3}[^"-]*)-([^"]+)"',
    re.MULTILINE | re.IGNORECASE,
)
# Newer LLVMs name the GPU in the triple, as in `amdgpu9.42`, and spell out an unknown environment.
_NEW_TRIPLE = re.compile(r"amdgpu[\w.]*(-\w*-\w*-)(?:unknown)?", re.IGNORECASE)
_WAVE_SIZE_IS_STATED = re.compile(r"\.amdhsa_wavefront_size32|\.amdgpu_pal_metadata")
# llc quotes a name such as `my-kernel` everywhere but here.
_UNQUOTED_NAME = re.compile(r'^(\t\.amdhsa_kernel )(?!")([^\n;/]*[^\w\s.$;/][^\n;/]*)$', re.M)
_ESCAPED_NAME = re.compile(r'^\s*\.amdhsa_kernel\s+"(.*\\.*)"\s*$', re.M)
_HALF_REGISTER = re.compile(r"v\d+\.[lh]\b")


@dataclass(frozen=True)
class Assembler:
    path: str

    def assemble(self, assembly: str, target_id: str, *options: str, triple: str = "") -> bytes:
        """The relocatable object. The text's own target directive wins over `target_id`."""
        directive = TARGET_DIRECTIVE.search(assembly)
        cpu, settings = split_target_id(directive[2] if directive else target_id)
        features = ["-+"[on] + name for name, on in settings.items() if name != "wavefrontsize64"]
        machine = load_machine(target_id)
        if machine.generation >= 10 and machine.has_wave64:
            # With both sizes on, each function of a file may have its own.
            wave64_only = machine.wave_size == 64 and not _WAVE_SIZE_IS_STATED.search(assembly)
            features += ["+wavefrontsize64", *["+wavefrontsize32"] * (not wave64_only)]
        if machine.generation >= 11 and _HALF_REGISTER.search(assembly):
            features.append("+real-true16")
        command = [self.path, f"-triple={triple or triple_of(assembly)}", f"-mcpu={cpu}"]
        command += [f"-mattr={','.join(features)}", *options, "-filetype=obj", "-o", "-"]
        text, names = _with_readable_kernel_names(_with_old_triple(assembly))
        content = run("llvm-mc", command, text).data
        for stand_in, name in names.items():
            content = content.replace(stand_in.encode(), name.encode())
        return content


def _with_readable_kernel_names(assembly: str) -> tuple[str, dict[str, str]]:
    """The text as llvm-mc can read it, and the true name for each stand-in that this takes.

    `.amdhsa_kernel` does not undo escapes, so it cannot name a kernel with a quote or a backslash
    in its name. A stand-in has the same length, and so it can be replaced in the object.
    """

    def quoted(line: re.Match[str]) -> str:
        return '{}"{}"'.format(line[1], re.sub(r'["\\]', r"\\\g<0>", line[2]))

    text, names = _UNQUOTED_NAME.sub(quoted, assembly), {}
    for spelling in _ESCAPED_NAME.findall(text):
        name = re.sub(r'\\(["\\])', r"\1", spelling)
        stand_in = name.translate({ord('"'): 1, ord("\\"): 2})
        text, names[stand_in] = text.replace(f'"{spelling}', f'"{stand_in}'), name
    return text, names


def _with_old_triple(assembly: str) -> str:
    """The text with the triple that every release of llvm-mc knows in its target directives."""
    return TARGET_DIRECTIVE.sub(lambda line: _NEW_TRIPLE.sub(r"amdgcn\1", line[0], 1), assembly)


def triple_of(assembly: str) -> str:
    directive = TARGET_DIRECTIVE.search(_with_old_triple(assembly))
    return directive[1].rstrip("-").lower() if directive else HSA_TRIPLE


def find_assembler(llc: Llc | None = None) -> Assembler:
    return Assembler(find_tool("llvm-mc", llc.path if llc else None))


def disassemble(code_object: bytes, cpu: str, wave_size: int) -> str:
    """A listing of every byte of code. The encoding does not say how wide a lane mask is."""
    command = [find_tool("llvm-objdump"), "--disassemble", "--disassemble-zeroes"]
    # Without true16, the high half of v0 would read as v128.
    halves = ",+real-true16" * (load_machine(cpu).generation >= 11)
    command += [f"--mcpu={cpu}", f"--mattr=+wavefrontsize{wave_size}{halves}", "-"]
    return run("llvm-objdump", command, code_object).text
