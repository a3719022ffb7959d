"""Adds waits to MIR before its loops are entered."""

from collections.abc import Iterator, Sequence

from wavesched.configs.machine import Machine
from wavesched.formats.edits import INDENT, Edits, line_numbers, without_stale_flags
from wavesched.ir.code import Function
from wavesched.ir.loops import loops_of
from wavesched.ir.opcodes import Kind
from wavesched.transforms.restart.fence_waits import waitcnt_immediate


def loop_entry_waits(lines: Sequence[str], function: Function, machine: Machine) -> Edits:
    """A wait before each innermost loop, which LLVM drops if no load is pending there.

    Loads still pending on entry make LLVM tighten the waits of every iteration.
    """
    edits: Edits = {}
    for block in _preheaders(function):
        ops = function.blocks[block].ops
        edits |= {n: [without_stale_flags(lines[n - 1])] for op in ops for n in line_numbers(op)}
        ends = (op for op in ops if op.kind is Kind.BRANCH or op.mnemonic.endswith("_term"))
        branch = next(ends, None)
        waits = [INDENT + wait for wait in _wait_for_loads(machine)]
        if branch:
            edits[branch.line][:0] = waits
        elif ops:
            edits[line_numbers(ops[-1])[-1]] += waits
    return edits


def _preheaders(function: Function) -> Iterator[int]:
    loops, predecessors = loops_of(function), function.predecessors()
    depth = {block: loop.depth for loop in loops for block in loop.blocks}
    for loop in loops:
        followers = (after for block in loop.blocks for after in function.blocks[block].successors)
        if loop.depth and all(depth[after] <= loop.depth for after in followers):
            yield from (block for block in predecessors[loop.header] if block not in loop.blocks)


def _wait_for_loads(machine: Machine) -> list[str]:
    if machine.generation >= 12:
        return [f"S_WAIT_{counter}CNT_soft 0" for counter in ("LOAD", "DS", "KM")]
    return [f"S_WAITCNT_soft {waitcnt_immediate(machine, vm=0, lgkm=0)}"]
