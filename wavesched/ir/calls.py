"""Which function each call in machine code goes to."""

import re

from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import SETS_PC, Kind
from wavesched.ir.operands import Expression

_MIR_SYMBOL = re.compile(r'[ ,]@([\w.$]+|"[^"]+")')


def call_targets(function: Function) -> dict[Op, str]:
    """The callee of each direct call or tail call, found by following its address."""
    targets: dict[Op, str] = {}
    if not any(_may_call(op) for op in function.ops()):
        return targets
    labels = {label for block in function.blocks for label in block.labels} - {function.name}
    holds: dict[RegUnit, str] = {}
    for op in function.ops():
        read = (holds[unit] for unit in reg_units_of(op.uses) if unit in holds)
        symbol = _symbol_in(op) or next(read, None)
        if symbol and _may_call(op):
            targets |= {} if symbol in labels else {op: symbol}  # a long branch is no call
            continue
        for unit in reg_units_of(register for register in op.defs if register.file == "sgpr"):
            if symbol:
                holds[unit] = symbol
            else:
                holds.pop(unit, None)
    return targets


def _may_call(op: Op) -> bool:
    return op.kind is Kind.CALL or op.mnemonic.startswith((*SETS_PC, "si_tcreturn"))


def _symbol_in(op: Op) -> str | None:
    if op.operations:
        operands = op.operations[0].operands
        return next((one.symbol for one in operands if isinstance(one, Expression)), None)
    match = _MIR_SYMBOL.search(op.text)
    return match[1].strip('"') if match else None
