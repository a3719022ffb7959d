"""The child process that makes an `llc` and an `llvm-mc` of the LLVM inside Triton.

    _driver.py ir|mir|assemble CPU fuse|exact [LLVM OPTION...] < input

LLVM's options are process-wide and it may abort, so each compile gets a process of its own.
"""

import ctypes
import sys

NO_LATER_SCHEDULER = "-enable-post-misched=0"


def main(action: str, cpu: str, fusion: str, *options: str) -> None:
    from triton._C import libtriton
    from triton.backends.amd import compiler

    if action == "assemble":
        sys.stdout.buffer.write(compiler.assemble_amdgcn(sys.stdin.read(), cpu, ""))
        return
    llvm = libtriton.llvm
    llvm.init_targets()
    # Triton's bindings can only turn boolean options on. LLVM's C API sets any.
    words = [word.encode() for word in ("llvm", *options)]
    parse = ctypes.CDLL(libtriton.__file__).LLVMParseCommandLineOptions
    parse(len(words), (ctypes.c_char_p * len(words))(*words), b"")

    flags = compiler.get_llvm_flags(cpu)
    if action == "mir" and NO_LATER_SCHEDULER not in options:
        flags.append("enable-post-misched")  # a swap turns both schedulers off
    target = compiler.get_amd_codegen_target_triple(cpu), cpu, "", flags, fusion == "fuse"
    if action == "mir":
        output = llvm.translate_mir_to_asm("/dev/stdin", *target, False)
    else:
        output = llvm.translate_to_asm(sys.stdin.buffer.read().decode(), *target, False, False)
    sys.stdout.buffer.write(output.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
