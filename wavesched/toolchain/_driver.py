"""The child process that runs the LLVM inside llvmlite: a small stand-in for `llc` and `llvm-dis`.

    _driver.py print|compile CPU FEATURES [LLVM OPTION...] < IR or bitcode

LLVM's options are process-wide and it may abort, so each compile gets a process of its own.
"""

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
    if action == "print":
        output = str(module)
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple(module.triple).create_target_machine(
            cpu=cpu, features=features, opt=3, reloc="pic", codemodel="small"
        )
        machine.set_asm_verbosity(True)
        output = machine.emit_assembly(module)
    sys.stdout.buffer.write(output.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
