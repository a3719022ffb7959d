"""What an explicit wait or a fence waits for, in MIR and in assembly, and how to write one."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.opcodes import COUNTERS, Counter

# Every counter of the hardware. The timing model follows only those of `Counter`.
WaitCounter = Counter | Literal["exp", "sample", "bvh", "tensor"]
Waits = dict[WaitCounter, int]  # how many operations each counter may still have pending

_GFX12_NAMES: dict[WaitCounter, str] = {
    "vm": "load",
    "vs": "store",
    "lgkm": "ds",
    "km": "km",
    "exp": "exp",
    "sample": "sample",
    "bvh": "bvh",
    "async": "async",
    "tensor": "tensor",
    "x": "x",
}
_BY_NAME = {name: counter for counter, new in _GFX12_NAMES.items() for name in (counter, new)}
_S_WAITCNT_FIELDS: tuple[WaitCounter, ...] = ("vm", "exp", "lgkm")
_NARROW_LIMITS: dict[WaitCounter, int] = {"exp": 7, "bvh": 7}
_RELEASING_ORDERS = ("5", "6", "7")  # release, acq_rel and seq_cst in LLVM's AtomicOrdering


def wait_counts(op: Op, machine: Machine) -> dict[Counter, int]:
    """How many operations each counter of the timing model may still have pending after `op`."""
    if op.mnemonic == "atomic_fence":
        return _fence_counts(op, machine)
    return {
        counter: count
        for counter, count in stated_waits(op, machine).items()
        if counter in COUNTERS and count < counter_limit(counter, machine)
    }


def stated_waits(op: Op, machine: Machine) -> Mapping[WaitCounter, int]:
    """Every count that a wait encodes. A field that it leaves out holds the counter's limit."""
    return _stated(op.mnemonic.removesuffix("_soft"), op.operands, machine)


def counter_limit(counter: WaitCounter, machine: Machine) -> int:
    """The largest count that a wait can encode."""
    if counter in COUNTERS:
        return machine.family.counter_limits.get(counter, 63)
    return _NARROW_LIMITS.get(counter, 63)


def counter_name(counter: WaitCounter, machine: Machine) -> str:
    """The counter as this CPU's assembly spells it, such as `vmcnt` or `loadcnt`."""
    return (_GFX12_NAMES[counter] if machine.generation >= 12 else counter) + "cnt"


def wait_instructions(waits: Mapping[WaitCounter, int], machine: Machine) -> list[str]:
    """The assembly that waits for these counts."""
    if machine.generation >= 12:
        ordered = (counter for counter in _GFX12_NAMES if counter in waits)
        return [f"s_wait_{counter_name(one, machine)} {waits[one]:#x}" for one in ordered]
    fields = [
        f"{counter}cnt({waits[counter]})" for counter in _S_WAITCNT_FIELDS if counter in waits
    ]
    lines = ["s_waitcnt " + " ".join(fields)] if fields else []
    return lines + ([f"s_waitcnt_vscnt null, {waits['vs']:#x}"] if "vs" in waits else [])


@lru_cache(maxsize=1 << 12)
def _stated(name: str, operand_texts: tuple[str, ...], machine: Machine) -> Waits:
    if name == "s_wait_idle" or (name == "s_waitcnt" and machine.generation >= 12):
        return dict.fromkeys(_GFX12_NAMES, 0)  # gfx12 ignores the operand of s_waitcnt
    operands = " ".join(operand_texts).lower()
    if named := re.findall(r"\b(vm|exp|lgkm)cnt(?:_sat)?\((0x[\da-f]+|\d{1,19})\)", operands):
        given = {_BY_NAME[key]: int(count, 16 if "x" in count else 10) for key, count in named}
        return {counter: counter_limit(counter, machine) for counter in _S_WAITCNT_FIELDS} | given
    number = re.search(r"(?<![\w(])(0x[\da-f]+|-?[1-9]\d{0,18}|0)\b", operands)
    if number is None or re.match(r"\$?s(gpr)?\d", operands):  # an SGPR adds to the count
        return {}
    value = int(number[1], 0) & 0xFFFF
    if name == "s_waitcnt":
        return _unpacked(value, machine.generation)
    if both := re.fullmatch(r"s_wait_(load|store)cnt_dscnt", name):
        return {_BY_NAME[both[1]]: value >> 8 & 63, "lgkm": value & 63}
    one = re.fullmatch(r"s_wait(?:cnt)?_(\w+)cnt", name)
    return {_BY_NAME[one[1]]: value} if one and one[1] in _BY_NAME else {}


def _unpacked(value: int, generation: int) -> Waits:
    """The fields of s_waitcnt's immediate."""
    if generation >= 11:
        return {"vm": value >> 10, "exp": value & 7, "lgkm": value >> 4 & 63}
    high_vm = value >> 14 << 4 if generation >= 9 else 0
    lgkm = value >> 8 & (63 if generation == 10 else 15)
    return {"vm": value & 15 | high_vm, "exp": value >> 4 & 7, "lgkm": lgkm}


def _fence_counts(op: Op, machine: Machine) -> dict[Counter, int]:
    """A guess at what SIMemoryLegalizer will make of a fence, taking it to be workgroup-wide.

    Before gfx10 a workgroup shares its vector cache, so only LDS traffic has to finish.
    """
    if machine.generation < 10:
        return {"lgkm": 0}
    releases = bool(op.operands) and op.operands[0] in _RELEASING_ORDERS
    return {"lgkm": 0, "vm": 0, "vs": 0} if releases else {"lgkm": 0, "vm": 0}
