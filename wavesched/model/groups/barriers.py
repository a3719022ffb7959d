"""The scheduling hints in a region's instructions, as they are written there."""

from collections.abc import Sequence

from wavesched.ir.code import Op, unbundled
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Group
from wavesched.model.regions.describe import immediates
from wavesched.toolchain.hint_calls import STRATEGIES


def barriers_in(ops: Sequence[Op]) -> list[Group]:
    groups, above = [], 0
    for op in unbundled(ops):
        above += op.kind is not Kind.NOTE
        if op.mnemonic == "sched_group_barrier" and len(numbers := immediates(op)) == 3:
            mask, size, sync = numbers
            groups.append(Group(mask=mask & 0xFFFFFFFF, size=max(0, size), sync=sync, above=above))
    return groups


def strategy_in(ops: Sequence[Op]) -> int | None:
    """The iglp_opt that LLVM applies: the last, unless a barrier of either kind is below it."""
    last = next((op for op in reversed(unbundled(ops)) if is_hint(op)), None)
    if last is None or last.mnemonic != "iglp_opt":
        return None
    return next((number for number in immediates(last) if number in STRATEGIES), None)


def is_hint(op: Op) -> bool:
    return op.mnemonic in ("sched_barrier", "sched_group_barrier", "iglp_opt")
