"""The flow graph of finished code.

A block starts where a branch may land and ends with a branch. Labels and comments only name
blocks, so assembly, a listing and a code object give the same graph.
"""

from collections.abc import Container, Iterator, Sequence

from wavesched.formats.asm.names import name_in
from wavesched.formats.asm.statements import Statement
from wavesched.ir.code import DEBUG_LABELS, Block, Function, Op, Remark
from wavesched.ir.opcodes import SETS_PC, Kind
from wavesched.ir.operands import Expression
from wavesched.ir.traits import UNKNOWN_TARGET

DIRECT_BRANCHES = ("s_branch", "s_cbranch", "s_subvector_loop")
ENDS_FLOW = ("s_branch", "s_endpgm", *SETS_PC, "s_add_pc", "s_code_end", "s_rfe")
_COMPUTED_JUMPS = (*SETS_PC, "s_add_pc")
_LONG_BRANCH_OPS = 12  # how far above its jump a long branch may compute the address


def build_blocks(name: str, ops: Sequence[Op], statements: Sequence[Statement]) -> list[Block]:
    """`ops` has an instruction for each of the statements that is one."""
    labels: dict[str, int] = {}  # the index of the instruction that each stands before
    remarks: list[Remark] = []
    jumps: list[str | None] = []
    for statement in statements:
        if statement.role == "op":
            jumps.append(statement.jump)
        elif statement.role == "label":
            labels[statement.text] = len(jumps)
        else:
            remarks.append(Remark(len(jumps), statement.line, statement.text))
    places = {name: 0} | labels
    targets = {
        index: jumps[index] or _target(ops, index, places)
        for index, op in enumerate(ops)
        if op.kind is Kind.BRANCH
    }
    landings = {places[label]: label for label in targets.values() if label}
    starts = sorted({0, *landings, *(index + 1 for index in targets if index + 1 < len(ops))})
    # A label that a branch uses is the best name, and one of debug information is none.
    names = {index: label for label, index in labels.items() if not label.startswith(DEBUG_LABELS)}
    names |= landings
    blocks = [Block(names.get(start) or _unlabelled(name, ops, start)) for start in starts]
    number = {start: index for index, start in enumerate(starts)}
    owners: list[int] = []
    for block, start, end in zip(blocks, starts, [*starts[1:], len(ops)], strict=True):
        block.ops = list(ops[start:end])
        owners += [start] * (end - start)
        if block.ops and (label := targets.get(end - 1)):
            block.successors.append(number[places[label]])
        falls_on = block.ops and not block.ops[-1].mnemonic.startswith(ENDS_FLOW)
        if falls_on and end in number and number[end] not in block.successors:
            block.successors.append(number[end])
    owners.append(starts[-1])
    for label, index in labels.items():
        blocks[number[owners[index]]].labels[label] = index - owners[index]
    for remark in remarks:
        start = owners[remark.at]
        blocks[number[start]].remarks.append(remark._replace(at=remark.at - start))
    return blocks


def _unlabelled(function: str, ops: Sequence[Op], start: int) -> str:
    if start == 0 and function:
        return function
    first = ops[min(start, len(ops) - 1)]
    is_in_object = first.address is not None and not first.own_line
    return f".L{first.address:x}" if is_in_object else f"line {first.line}"


def _target(ops: Sequence[Op], index: int, labels: Container[str]) -> str | None:
    """The label of this function that a branch goes to."""
    op = ops[index]
    if op.mnemonic.startswith(DIRECT_BRANCHES):
        label = name_in(op.operands[-1]) if op.operands else ""
        if label and label in labels:
            return label
        op.traits |= {UNKNOWN_TARGET}
    elif op.mnemonic.startswith(_COMPUTED_JUMPS):
        # A long branch adds the difference of two labels to the PC.
        for earlier in reversed(ops[max(0, index - _LONG_BRANCH_OPS) : index + 1]):
            if earlier is not op and earlier.kind is Kind.BRANCH:
                break
            for expression in expressions_in(earlier):
                if expression.base and expression.symbol in labels:
                    return expression.symbol
    return None


def expressions_in(op: Op) -> Iterator[Expression]:
    return (
        operand
        for operation in op.operations
        for operand in operation.operands
        if isinstance(operand, Expression)
    )


def callees_of(function: Function, functions: Container[str], data: Container[str]) -> list[str]:
    """The functions whose address the code takes. One that the file does not define counts too."""
    labels = {label for block in function.blocks for label in block.labels}
    ops = [op for op in function.ops() if op.mnemonic.startswith("s_")]
    calls = any(op.kind is Kind.CALL or op.mnemonic.startswith(_COMPUTED_JUMPS) for op in ops)
    named = (expression for op in ops for expression in expressions_in(op))
    return list(
        dict.fromkeys(
            found.symbol
            for found in named
            if found.symbol not in labels
            and found.symbol not in data
            and (found.symbol in functions or (calls and "rel" in found.specifier))
        )
    )
