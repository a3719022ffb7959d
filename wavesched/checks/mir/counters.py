"""Finds the counters on which the code counts accesses, by waiting for all but the last few."""

import re
from collections import defaultdict
from collections.abc import Iterator

from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import DS, VMEM, Kind

_GENERATIONS = (9, 10, 11, 12)
_WAITS = (Kind.WAIT, Kind.INLINE_ASM)
_SPELT_COUNT = re.compile(
    r"\b(vm|lgkm)cnt\( *(\w+)|\b(s_wait_\w+cnt|s_waitcnt\w*)(?: +null,)? +(\d\w*|\$)"
)
_SYNONYMS = {"load": "vm", "sample": "vm", "bvh": "vm", "store": "vs", "ds": "lgkm"}


def counted_in(function: Function, generation: int | None) -> dict[str, set[str]]:
    """For each such counter, the `counted_name` of its accesses and of the waits that count them.

    Where the GPU's generation is unknown, the waits are read as on every one.
    """
    counted: dict[str, set[str]] = defaultdict(set)
    examples = {counted_name(op): op for op in function.ops()}
    for assumed in _GENERATIONS if generation is None else (generation,):
        for name, op in examples.items():
            for counter in _partly_awaited(op, assumed) if op.kind in _WAITS else ():
                counted[counter].add(name)
                counted[counter] |= {
                    other for other, one in examples.items() if counter in _counters(one, assumed)
                }
    return dict(counted)


def counted_name(op: Op) -> str:
    """Instructions with one name have the same bearing on the counters."""
    return op.text if op.kind in _WAITS else op.opcode


def _partly_awaited(op: Op, generation: int) -> Iterator[str]:
    if op.kind is Kind.WAIT:
        number = next((text for text in op.operands if re.fullmatch(r"-?\d+", text)), "0")
        yield from _in_immediate(op.mnemonic, int(number), generation)
        return
    text = re.sub(r"\\[0-9A-F]{2}", " ", op.text).lower()
    for counter, count, mnemonic, immediate in _SPELT_COUNT.findall(text.replace("($", "(x")):
        if counter:
            yield from [counter] if count not in ("0", "0x0") else []
        elif re.fullmatch(r"0x[\da-f]+|[1-9]\d*|0", immediate):
            yield from _in_immediate(mnemonic, int(immediate, 0), generation)
        else:  # the count is an operand of the statement
            yield from ("vm", "vs", "lgkm")


def _in_immediate(mnemonic: str, value: int, generation: int) -> Iterator[str]:
    """A field of all ones waits for nothing, and zero waits for everything."""
    if mnemonic == "s_waitcnt" and generation >= 11:
        fields = [("vm", value >> 10, 63), ("lgkm", value >> 4, 63)]
    elif mnemonic == "s_waitcnt":
        vm = value & 15 | value >> 14 << 4
        fields = [("vm", vm, 63), ("lgkm", value >> 8, 63 if generation == 10 else 15)]
    else:
        names = re.findall(r"_([a-z]+)cnt", mnemonic.removeprefix("s_waitcnt"))
        fields = [(name, value >> 8 * k, 63) for k, name in enumerate(reversed(names))]
    for name, field, ones in fields:
        if 0 < field & ones < ones:
            yield _SYNONYMS.get(name, name)


def _counters(op: Op, generation: int) -> set[str]:
    if op.kind is Kind.SMEM:
        return {"km" if generation >= 12 else "lgkm"}
    if op.kind not in VMEM:
        return {"lgkm"} if op.kind in DS else {"exp"} if op.kind is Kind.EXPORT else set()
    if own := re.search(r"async|tensor", op.mnemonic):
        return {own[0]}
    counters = {"lgkm"} if op.mnemonic.startswith("flat") else set()
    if generation < 10 or op.kind is not Kind.VMEM_WRITE:
        counters.add("vm")
    if generation >= 10 and op.kind is not Kind.VMEM_READ:
        counters.add("vs")
    return counters
