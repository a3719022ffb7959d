"""What an explicit wait or a fence waits for, in MIR and in assembly."""

import re

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.opcodes import Counter

_COUNTER_NAMES: dict[str, Counter] = {
    "vm": "vm",
    "load": "vm",
    "vs": "vs",
    "store": "vs",
    "lgkm": "lgkm",
    "ds": "lgkm",
    "km": "km",
    "async": "async",
    "x": "x",
}
_RELEASING_ORDERS = ("5", "6", "7")  # release, acq_rel and seq_cst in LLVM's AtomicOrdering


def wait_counts(op: Op, machine: Machine) -> dict[Counter, int]:
    """How many operations each counter may still have pending after `op`."""
    if op.mnemonic == "atomic_fence":
        return _fence_counts(op, machine)
    name = op.mnemonic.removesuffix("_soft")
    operands = " ".join(op.operands).lower()
    counts: dict[Counter, int] = {}
    if named := re.findall(r"\b(vm|lgkm)cnt\((\d{1,19})\)", operands):
        counts = {_COUNTER_NAMES[counter]: int(count) for counter, count in named}
    elif number := re.search(r"(?<![\w(])(0x[\da-f]+|-?[1-9]\d{0,18}|0)\b", operands):
        value = int(number[1], 0) & 0xFFFF
        if name == "s_waitcnt":
            counts = _unpacked(value, machine.generation)
        elif both := re.fullmatch(r"s_wait_(load|store)cnt_dscnt", name):
            counts = {_COUNTER_NAMES[both[1]]: value >> 8 & 63, "lgkm": value & 63}
        elif (one := re.fullmatch(r"s_wait(?:cnt)?_(\w+)cnt", name)) and one[1] in _COUNTER_NAMES:
            counts = {_COUNTER_NAMES[one[1]]: value}
    limits = machine.family.counter_limits
    return {counter: count for counter, count in counts.items() if count < limits.get(counter, 64)}


def _unpacked(value: int, generation: int) -> dict[Counter, int]:
    """The fields of s_waitcnt's immediate."""
    if generation >= 11:
        return {"vm": value >> 10, "lgkm": value >> 4 & 63}
    high_vm = value >> 14 << 4 if generation >= 9 else 0
    return {"vm": value & 15 | high_vm, "lgkm": value >> 8 & (63 if generation == 10 else 15)}


def _fence_counts(op: Op, machine: Machine) -> dict[Counter, int]:
    """A guess at what SIMemoryLegalizer will make of a fence, taking it to be workgroup-wide.

    Before gfx10 a workgroup shares its vector cache, so only LDS traffic has to finish.
    """
    if machine.generation < 10:
        return {"lgkm": 0}
    releases = bool(op.operands) and op.operands[0] in _RELEASING_ORDERS
    return {"lgkm": 0, "vm": 0, "vs": 0} if releases else {"lgkm": 0, "vm": 0}
