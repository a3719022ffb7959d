"""Which lanes EXEC holds at each instruction of wave64 code, as far as inclusion goes.

A set of lanes is named by a path. Each step takes some unknown part of the set before it, so a
path names a subset of each of its prefixes. That is enough to see that an `if` ends with the lanes
that it began with.
"""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from wavesched.ir.code import Function, Op, Register
from wavesched.ir.loops import LoopTree
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Integer, Operand, Reg


class Part(NamedTuple):
    """The lanes that `origin` selected when it last ran, or else the others."""

    origin: Hashable
    is_rest: bool = False


Lanes = tuple[Part, ...]
ALL_LANES: Lanes = ()
LAUNCHED: Lanes = (Part("launch"),)  # the last wave of a workgroup may lack some
EXEC = Register("exec", 0, 2, "special")

_NO_LANES: Lanes = (Part("none"),)  # a subset of everything, whatever its path says
_MASK_OPERATION = re.compile(r"s_(mov|and|or|xor|andn2|cselect)(_saveexec)?_b64")
_MOST_SWEEPS = 12

Masks = dict[Register, Lanes]


def includes(outer: Lanes, inner: Lanes) -> bool:
    return inner[: len(outer)] == outer or inner == _NO_LANES


def covering(sets: Iterable[Lanes]) -> Lanes:
    """The smallest named set that includes all of these."""
    cover = _NO_LANES
    for lanes in sets:
        cover = lanes if cover == _NO_LANES else cover
        while not includes(cover, lanes):
            cover = cover[:-1]
    return cover


@dataclass(frozen=True)
class ExecMasks:
    before: dict[Op, Lanes]
    after: dict[Op, Lanes]  # only for the instructions that write EXEC
    leaving: list[Lanes]  # by block


def exec_masks(function: Function, tree: LoopTree) -> ExecMasks:
    """If the facts do not settle, no two instructions are known to have the same lanes."""
    blocks, sources = function.blocks, function.predecessors()
    masks = ExecMasks({}, {}, [ALL_LANES] * len(blocks))
    leaving: dict[int, Masks] = {}
    entry = {EXEC: LAUNCHED if function.is_kernel else (Part("caller"),)}
    for _ in range(_MOST_SWEEPS):
        known = dict(leaving)
        for index in tree.order:
            arriving = [leaving[one] for one in sources[index] if one in leaving]
            state = leaving[index] = _joined(arriving + [entry] * (index == 0), index)
            for op in blocks[index].ops:
                masks.before[op] = state[EXEC]
                _run(op, state)
                if any(register.name == "exec" for register in op.defs):
                    masks.after[op] = state[EXEC]
            masks.leaving[index] = state[EXEC]
        if leaving == known:
            return masks
    return ExecMasks({op: (Part(op),) for op in function.ops()}, {}, [ALL_LANES] * len(blocks))


def _joined(arriving: list[Masks], block: int) -> Masks:
    joined: Masks = {EXEC: (Part((block, EXEC)),)}
    for register in arriving[0] if arriving else ():
        if all(register in state for state in arriving):
            first, *others = sets = [state[register] for state in arriving]
            is_same = all(other == first for other in others)
            joined[register] = first if is_same else (*covering(sets), Part((block, register)))
    return joined


def _run(op: Op, state: Masks) -> None:
    written = [register for register in op.defs if register.file not in ("vgpr", "agpr")]
    is_opaque = op.kind in (Kind.CALL, Kind.UNKNOWN) or op.mnemonic.startswith("s_movreld")
    if not (written or is_opaque):
        return
    results, active = _results(op, state), state[EXEC]
    for held in list(state):
        if is_opaque or any(map(held.overlaps, written)):
            del state[held]
    state.update(results)
    # By the calling convention, a callee returns with the lanes that it was given.
    state.setdefault(EXEC, active if op.kind is Kind.CALL else (Part(op),))


def _results(op: Op, state: Masks) -> Masks:
    """The lane masks that an instruction leaves in its results."""
    if op.kind is Kind.VALU and op.mnemonic.startswith("v_cmp"):  # inactive lanes compare false
        return {register: (*state[EXEC], Part(op)) for register in op.defs}
    if op.kind is not Kind.SALU or not (match := _MASK_OPERATION.fullmatch(op.mnemonic)):
        return {}
    result, *sources = op.operations[0].operands
    inputs = [_lanes_in(source, op, place, state) for place, source in enumerate(sources)]
    if not isinstance(result, Reg) or len(inputs) != (1 if match[2] or match[1] == "mov" else 2):
        return {}
    active = state[EXEC]
    if match[2]:
        return {result.register: active, EXEC: _combined(match[1], inputs[0], active, active, op)}
    if match[1] == "mov":
        return {result.register: inputs[0]}
    return {result.register: _combined(match[1], inputs[0], inputs[1], active, op)}


def _lanes_in(operand: Operand, op: Op, place: int, state: Masks) -> Lanes:
    if isinstance(operand, Integer) and operand.value in (0, -1):
        return ALL_LANES if operand.value else _NO_LANES
    known = state.get(operand.register) if isinstance(operand, Reg) else None
    return (Part((op, place)),) if known is None else known


def _combined(operation: str, first: Lanes, second: Lanes, active: Lanes, op: Op) -> Lanes:
    outer, inner = sorted((first, second), key=lambda lanes: (lanes == _NO_LANES, len(lanes)))
    is_nested = includes(outer, inner)
    are_halves = bool(first) and second == _rest_of(first)
    if operation == "and":
        # It lies within both. Named as a part of EXEC, it has a rest that gives EXEC back.
        whole = max((first, second), key=lambda lanes: (lanes == active, lanes[:1] == LAUNCHED))
        return _NO_LANES if _NO_LANES in (first, second) else (*whole, Part(op))
    if operation == "andn2":
        return first if are_halves or first == _NO_LANES else (*first, Part(op))
    if operation == "or" and is_nested:
        return outer
    if operation in ("or", "xor") and are_halves:
        return first[:-1]
    if operation == "xor" and is_nested and len(inner) == len(outer) + 1 and inner != _NO_LANES:
        return _rest_of(inner)
    within = covering((first, second))
    return within if within == _NO_LANES else (*within, Part(op))


def _rest_of(lanes: Lanes) -> Lanes:
    return (*lanes[:-1], lanes[-1]._replace(is_rest=not lanes[-1].is_rest))
