"""The child process that makes an `llc` and an `llvm-mc` of the LLVM inside Triton.

    _driver.py TRITON_HOME ir|mir|assemble CPU fuse|exact [LLVM OPTION...] < input

LLVM's options are process-wide and it may abort, so each compile gets a process of its own.
"""

import ctypes
import os
import sys
from typing import Any

NO_LATER_SCHEDULER = "-enable-post-misched=0"


def main(home: str, action: str, cpu: str, fusion: str, *options: str) -> None:
    os.environ.pop("WAVESCHED_TRITON", None)  # this process needs no hook
    if home and home not in sys.path:  # the program found its Triton in a way of its own
        sys.path.insert(0, home)
    import triton
    from triton._C import libtriton
    from triton.backends.amd import compiler

    minor, source = int(triton.__version__.split(".")[1]), sys.stdin.buffer.read().decode()
    # Triton passes these features to its code generator, and in 3.7 and 3.8 to its assembler.
    features = "-real-true16" if cpu.startswith("gfx11") and minor in (7, 8) else ""
    if action == "assemble":
        libtriton.llvm.init_targets()
        assembler = compiler if minor >= 9 else libtriton.amd
        sys.stdout.buffer.write(assembler.assemble_amdgcn(source, cpu, features))
        return
    _set_options(libtriton, options)
    if minor >= 9:
        triple, flags = compiler.get_amd_codegen_target_triple(cpu), compiler.get_llvm_flags(cpu)
    else:
        is_expert = minor == 8 and compiler.is_expert_scheduling_enabled(cpu)
        triple, flags = libtriton.amd.TARGET_TRIPLE, ["amdgpu-expert-scheduling-mode"] * is_expert
    if action == "mir" and NO_LATER_SCHEDULER not in options:
        flags.append("enable-post-misched")  # a swap turns both schedulers off
    target = triple, cpu, features, flags, fusion == "fuse", False
    if action == "mir":
        os.lseek(0, 0, os.SEEK_SET)
        output = libtriton.llvm.translate_mir_to_asm("/dev/stdin", *target)
    else:
        output = libtriton.llvm.translate_to_asm(source, *target, *[False] * (minor >= 8))
    sys.stdout.buffer.write(output.encode())


def _set_options(libtriton: Any, options: tuple[str, ...]) -> None:
    """Triton's bindings can only turn boolean options on. LLVM's C API sets any."""
    libtriton.llvm.init_targets()
    words = [word.encode() for word in ("llvm", *options)]
    parse = ctypes.CDLL(libtriton.__file__).LLVMParseCommandLineOptions
    parse(len(words), (ctypes.c_char_p * len(words))(*words), b"")


if __name__ == "__main__":
    main(*sys.argv[1:])
