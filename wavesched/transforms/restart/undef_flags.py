"""Mends the `undef` flags that LLVM's scheduler leaves on the wrong instruction.

`undef` on a write to part of a register says that the other parts hold nothing. The scheduler moves
copies of physical registers without moving that flag. A straight compile does not mind, since it
keeps its live ranges. A restart works them out from the flags, and would drop a value.
"""

import re

from wavesched.formats.edits import Editor
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of, unbundled


def with_true_undef_flags(mir: str, function: Function) -> str:
    editor = Editor(mir.split("\n"))
    for block in function.blocks:
        written: dict[str, set[RegUnit]] = {}
        first_write: dict[str, Op] = {}  # while nothing older than it has been read
        for op in unbundled(block.ops):
            for register in op.uses:
                if not written.get(register.name, set()).issuperset(register.reg_units()):
                    first_write.pop(register.name, None)
            for name in (whole.name for whole in op.resets):
                if written.get(name, set()).difference(reg_units_of(op.defs)):
                    editor.replace(op.line, with_undef(editor[op.line], name, False))
                    if first := first_write.get(name):
                        editor.replace(first.line, with_undef(editor[first.line], name, True))
            for register in (register for register in op.defs if register.name[0] == "%"):
                if register.name not in written:
                    first_write[register.name] = op
                written.setdefault(register.name, set()).update(register.reg_units())
    return editor.text()


def with_undef(line: str, register: str, is_undef: bool) -> str:
    """An instruction with the flag set or cleared on its writes to parts of `register`."""
    flag = "undef " * is_undef
    part = rf"(?:undef )?((?:early-clobber )?{register}\.)"
    results, equals, rest = line.partition(" = ")
    if not equals or '"' in results:  # inline asm states its results among its operands
        return re.sub(rf"(?<=def )((?:dead )?){part}", rf"\1{flag}\2", line)
    return re.sub(part, rf"{flag}\1", results) + equals + rest
