"""Finished code as the post-RA scheduler would see it, so that it can be cut into regions."""

from dataclasses import replace

from wavesched.ir.code import Block, Function, Op
from wavesched.ir.opcodes import DS, MEMORY, WRITES_MEMORY, Kind

# These follow from an order, and the timing model works out what another order would need.
_FOLLOW_THE_ORDER = ("s_clause", "s_delay_alu", "s_set_vgpr_msb", "s_wait_alu", "s_waitcnt_depctr")
_SPACES = {"flat": 0, "scratch": 5}  # LLVM's address spaces; global memory is 1 and LDS is 3
_COHERENT = {"glc", "sc1", "dlc", "scope"}  # the cache bits of volatile and atomic accesses


def unscheduled(function: Function) -> Function:
    """A copy with no padding, and with only the waits that do more than await a register."""
    copies_to_lds = any(op.kind in MEMORY and "_lds" in op.mnemonic for op in function.ops())
    blocks = [
        Block(block.name, _schedulable(block.ops, copies_to_lds), block.successors)
        for block in function.blocks
    ]
    return replace(function, blocks=blocks)


def _schedulable(ops: list[Op], copies_to_lds: bool) -> list[Op]:
    kept: list[Op] = []
    guards_something = False  # whether a barrier or an ordered access comes before the next wait
    is_in_run = False
    for op in reversed(ops):
        if op.kind is Kind.NOP or op.mnemonic.startswith(_FOLLOW_THE_ORDER):
            continue
        if op.kind is Kind.WAIT:
            if guards_something or (copies_to_lds and _awaits_vector_memory(op)):
                kept.append(op)
        else:
            kept.append(replace(op, memory=_memory_operand(op)) if op.kind in MEMORY else op)
            orders = op.kind is Kind.BARRIER or (op.kind in MEMORY and _is_ordered(op))
            guards_something = orders or (guards_something and not is_in_run)
        is_in_run = op.kind is Kind.WAIT
    return kept[::-1]


def _awaits_vector_memory(op: Op) -> bool:
    return any(name in op.text.lower() for name in ("vmcnt", "loadcnt", "asynccnt", "tensorcnt"))


def _is_ordered(op: Op) -> bool:
    is_atomic = op.kind is Kind.DS_ATOMIC or "atomic" in op.mnemonic
    return is_atomic or not _COHERENT.isdisjoint(op.operations[0].modifiers)


def _memory_operand(op: Op) -> str:
    """What MIR would say of the access, as far as its opcode tells."""
    space = 3 if op.kind in DS else _SPACES.get(op.mnemonic.partition("_")[0], 1)
    action = "store" if op.kind in WRITES_MEMORY else "load"
    return f"({'volatile ' * _is_ordered(op)}{action} unknown-size, addrspace {space})"
