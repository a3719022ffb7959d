"""The wave size of one function. From gfx10 on, the functions of a file need not agree."""

import re

from wavesched.configs.machine import Machine
from wavesched.formats.asm.statements import Body
from wavesched.ir.code import Function

# Either size can do scalar work on any half of a mask, but these have a mask as a whole.
_MASK_USE = r"s_\w+exec_b{bits} |v_cmp_\w+ +{mask},|v_cndmask_b32\w* .*, {mask}$"
_EVIDENCE = {
    64: re.compile(_MASK_USE.format(bits=64, mask=r"(vcc|s\[\d+:\d+\])"), re.MULTILINE),
    32: re.compile(_MASK_USE.format(bits=32, mask=r"(vcc_lo|s\d+)"), re.MULTILINE),
}


def wave_size_of(function: Function, body: Body, machine: Machine | None) -> int:
    """From the descriptor or metadata, or else from the masks in the code, or else the target's."""
    if machine and machine.generation < 10:
        return 64
    if function.descriptor is not None:
        return 32 if function.descriptor.get("wavefront_size32") else 64
    if function.metadata.get(".wavefront_size") in (32, 64):
        return int(function.metadata[".wavefront_size"])
    code = "\n".join(statement.text for statement in body.statements).lower()
    found = (size for size, pattern in _EVIDENCE.items() if pattern.search(code))
    return next(found, machine.wave_size if machine else 64)
