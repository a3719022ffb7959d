"""The child process that runs the LLVM inside llvmlite, in place of `llc`, `opt` and `llvm-dis`.

    _driver.py print|optimize|compile CPU FEATURES [LLVM OPTION...] < IR or bitcode

LLVM's options are process-wide and it may abort, so each compile gets a process of its own.
"""

import gc
import os
import sys


def main(action: str, cpu: str, features: str, *options: str) -> None:
    import llvmlite.binding as llvm

    source = sys.stdin.buffer.read()
    for option in options:
        llvm.set_option("llvm", option)
    try:
        is_bitcode = source.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))
        module = llvm.parse_bitcode(source) if is_bitcode else llvm.parse_assembly(source.decode())
        module.verify()
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if not line.endswith("parsing error")]
        located = "error:" in lines[0]
        sys.exit(lines[0].replace("<string>:", "line ") if located else f"error: {lines[0]}")
    if action != "print":
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple(module.triple).create_target_machine(
            cpu=cpu, features=features, opt=3, reloc="pic", codemodel="small"
        )
        machine.set_asm_verbosity(True)
    if action == "optimize":
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.slp_vectorization = True  # as clang has it
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
    output = machine.emit_assembly(module) if action == "compile" else str(module)
    sys.stdout.buffer.write(output.encode())
    sys.stdout.flush()
    os._exit(0)  # Tearing Python and LLVM down takes as long as compiling a small kernel.


if __name__ == "__main__":
    gc.disable()
    main(*sys.argv[1:])
