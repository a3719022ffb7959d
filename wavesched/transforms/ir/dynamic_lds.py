"""Tells LLVM early that dynamic LDS starts at address zero.

Dynamic LDS follows the static. LLVM fills its address in only after instruction selection, so a
kernel with no static LDS, as Triton's are, is left with `v_add_u32 v1, 0, v0` for each address, and
often with a register to hold both. In LDS, `null` is address zero and may be accessed.
"""

import re

from wavesched.formats.llvm_ir.entities import NAME, Entities, canonical
from wavesched.formats.llvm_ir.function import IrFunction
from wavesched.ir.code import Function

_DYNAMIC = re.compile(r"= external [^=]*\bglobal \[0 x ")
_GLOBAL_OR_STRING = re.compile(rf'@{NAME}|"[^"]*"')


def dynamic_arrays(entities: Entities, compiled: Function) -> set[str]:
    """The arrays that this function's finished code has at address zero, and can do without."""
    arguments = compiled.metadata.get(".args") or []
    # LLVM passes this argument only to a kernel that mentions such an array.
    is_told_size = any(one.get(".value_kind") == "hidden_dynamic_lds_size" for one in arguments)
    if not compiled.is_kernel or compiled.resources.lds_bytes or compiled.callees or is_told_size:
        return set()
    return {one.name for one in entities.all if one.is_lds and _DYNAMIC.search(one.code)}


def pin_dynamic_lds(function: IrFunction, arrays: set[str]) -> bool:
    """Put `null` for each of the arrays. Returns whether anything changed."""
    # Once the arrays are gone, LLVM would feel free to move private memory to the same address.
    if not arrays or any(one.opcode == "alloca" for one in function.instructions()):
        return False
    before = str(function)
    for instruction in function.instructions():
        instruction.text = _GLOBAL_OR_STRING.sub(
            lambda found: "null" if canonical(found[0]) in arrays else found[0], instruction.text
        )
    return str(function) != before
