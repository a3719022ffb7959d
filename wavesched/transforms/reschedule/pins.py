"""The instructions that nothing may cross, because we do not know all that they rely on."""

import re
from collections.abc import Iterator

from wavesched.configs.machine import Machine
from wavesched.ir import traits
from wavesched.ir.code import Block, Function, Op
from wavesched.ir.lane_liveness import hides_operands
from wavesched.ir.opcodes import GETS_PC, IMMOVABLE, Kind
from wavesched.model.hazards.check import NEAR, HazardCheck
from wavesched.model.hazards.matcher import rules_for

_TRACKED = ("v", "a", "s", "scc", "vcc", "exec", "m0")  # each reader of these is known
# The ISA keeps such an operand five wait states from a VALU write. LLVM never uses one.
_ZERO_FLAG, _ZERO_FLAG_STATES = re.compile(r"\b(src_)?(vccz|execz)\b", re.IGNORECASE), 5


def pinned_ops(function: Function, machine: Machine) -> Iterator[Op]:
    yield from _beyond_our_rules(HazardCheck(function, rules_for(machine)))
    yield from _waits_for_unseen_loads(function)
    for block in function.blocks:
        yield from _fixed_in(block)


def inner_entries(block: Block) -> set[int]:
    """The places inside a block to which code that we cannot see may jump.

    That is at any label, unless it is local to a compiler's output.
    """
    return {at for label, at in block.labels.items() if at and not label.startswith((".L", "bb."))}


def _beyond_our_rules(check: HazardCheck) -> Iterator[Op]:
    """What may be keeping the two sides of a hazard apart for which we have no rule."""
    yield from (nop for nop, _ in check.spare_nops())
    unchecked = {op for op, _ in check.unchecked()}
    for index, step in enumerate(check.steps):
        if step.op is None:
            continue
        if step.op in unchecked:
            around = [(0, index), *check.stream.preceding(index, NEAR, False)]
            around += check.stream.following(index, NEAR, False)
            yield from (nop for _, near in around for nop in check.steps[near].nops)
            if step.op.kind is Kind.UNKNOWN:
                yield from filter(None, (check.steps[near].op for _, near in around))
        if _ZERO_FLAG.search(step.op.text):
            above = check.stream.preceding(index, _ZERO_FLAG_STATES, False)
            yield from filter(None, (check.steps[near].op for _, near in above))


def _waits_for_unseen_loads(function: Function) -> Iterator[Op]:
    """A caller may leave a load into any register in flight, and so may an unknown instruction."""
    ops = list(function.ops())
    waits = [op for op in ops if op.kind is Kind.WAIT]
    if any(op.kind is Kind.UNKNOWN for op in ops):
        yield from waits
    elif not function.is_kernel:
        yield from waits[:1]


def _fixed_in(block: Block) -> Iterator[Op]:
    places = inner_entries(block) | {remark.at for remark in block.remarks}
    is_indexing = False
    for at, op in enumerate(block.ops):
        is_indexing |= op.mnemonic == "s_set_gpr_idx_on"
        if is_indexing or at in places or _is_fixed(op):
            yield op
        is_indexing &= op.mnemonic != "s_set_gpr_idx_off"


def _is_fixed(op: Op) -> bool:
    return (
        (op.kind in IMMOVABLE and op.mnemonic != "s_setprio")
        or op.kind is Kind.EXPORT  # the one that says `done` must be the last
        or any(register.name not in _TRACKED for register in op.defs)  # such as `flat_scratch`
        or not op.own_line
        or op.mnemonic.startswith(GETS_PC)
        or not op.traits.isdisjoint((traits.LDS_DIRECT, traits.GDS))
        or hides_operands(op)
    )
