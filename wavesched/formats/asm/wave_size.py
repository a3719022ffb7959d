"""The wave size of one function. From gfx10 on, the functions of a file need not agree."""

import re

from wavesched.configs.machine import Machine
from wavesched.formats.asm.statements import FunctionBody
from wavesched.ir.code import Function

_SCALAR_WAVE32 = re.compile(r"^s_\w+exec_b32 ", re.MULTILINE)
_SCALAR_WAVE64 = re.compile(r"^s_\w+(exec_b64 |_b64 +(vcc|exec),)", re.MULTILINE)
_MASK_USE = r"^(v_cmp_\w+ +{0},|v_cndmask_b32\w* .*, {0}$)"
_VECTOR_WAVE32 = re.compile(_MASK_USE.format(r"(vcc_lo|s\d+)"), re.MULTILINE)
_VECTOR_WAVE64 = re.compile(_MASK_USE.format(r"(vcc|s\[\d+:\d+\])"), re.MULTILINE)


def shows_wave32(code: str) -> bool:
    """Only scalar instructions encode the width of a mask, so only they tell it in a listing."""
    return bool(_SCALAR_WAVE32.search(code))


def shows_wave64(code: str) -> bool:
    return not shows_wave32(code) and bool(_SCALAR_WAVE64.search(code))


def stated_wave_size(function: Function) -> int | None:
    if function.descriptor is not None:
        return 32 if function.descriptor.get("wavefront_size32") else 64
    stated = function.metadata.get(".wavefront_size")
    return int(stated) if stated in (32, 64) else None


def wave_size_of(function: Function, body: FunctionBody, machine: Machine | None) -> int:
    """From the descriptor or metadata, or else from the masks in the code, or else the target's."""
    if machine and (machine.generation < 10 or not machine.has_wave64):
        return machine.family.wave_size
    if stated := stated_wave_size(function):
        return stated
    code = "\n".join(statement.text for statement in body.statements).lower()
    if _VECTOR_WAVE64.search(code):
        return 64
    if _VECTOR_WAVE32.search(code) or shows_wave32(code):
        return 32
    return 64 if shows_wave64(code) or machine is None else machine.wave_size
