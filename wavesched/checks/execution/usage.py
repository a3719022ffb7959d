"""What a kernel does with each word of its arguments, read off its code.

Metadata gives no types, and says nothing of what a struct holds. So each word is followed through
the registers: into an address, a float operation, a comparison or a branch. The result only guides
the choice of arguments, and a mistake costs coverage but never a wrong verdict.

Sets of sources are bit masks. Bit `n` is word `n` of the arguments, and bit `WORDS + n` is the
content of the buffer whose pointer has its high half in word `n`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.ir.code import Function, Op, Register, RegUnit, reg_units_of
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import DS, VMEM, Kind
from wavesched.ir.operands import Integer, Reg

WORDS = 1024  # arguments take at most 4 KiB
_ALL_WORDS = (1 << WORDS) - 1
_BEFORE_KERNARG_POINTER = {"private_segment_buffer": 4, "dispatch_ptr": 2, "queue_ptr": 2}

# These keep a value what it is: a pointer stays a pointer, and a float a float.
_CARRIES = re.compile(
    r"[sv]_(dual_)?(mov|cselect|cndmask|readfirstlane|readlane|writelane|accvgpr|and_b|or_b"
    r"|(add|addc|lshl_add|mad)_(co_|ci_|nc_)*([ui](32|64)$|[ui]64_))"
)
_READS_FLOATS = re.compile(r"[sv]_(?!cvt_\w*f\d+_[ui]).*_b?f(16|32|64)")
_COMPARES = re.compile(r"[sv]_(bit)?cmp")
_COPIES_KERNARG_POINTER = re.compile(r"[sv]_mov_b|s_add_(u32|co_u32|nc_u64)")


class _Value(NamedTuple):
    carried: int = 0  # the sources that it is a copy of, or an offset from
    derived: int = 0  # all that it depends on
    kernarg: int | None = None  # for a pointer into the arguments, its offset


_UNKNOWN = _Value()
_State = dict[RegUnit, _Value]


@dataclass
class Usage:
    loaded: int = 0
    pointers: int = 0  # their high halves
    floats: int = 0
    compared: int = 0
    indices: int = 0  # these reach a scratch or LDS address, or a callee, and so must be small
    uniform: int = 0  # contents that reach scalar registers
    branches: dict[Op, int] = field(default_factory=dict)
    # The constants with which each set of sources is compared.
    constants: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))


def thread_dimensions(kernel: Function, is_packed: bool) -> int:
    """How many of the thread's ids the code reads. A compiler that cannot tell asks for all."""
    offered = (kernel.descriptor or {})["system_vgpr_workitem_id"] + 1
    if offered < 3:
        return offered
    intact, used = set(range(offered)), 1
    for op in kernel.ops():
        read = {number for name, number in reg_units_of(op.uses) if name == "v"} & intact
        if not is_packed:
            used = max([used, *(axis + 1 for axis in read)])
        elif 0 in read and op.mnemonic.startswith(("v_bfe_u32", "v_lshrrev_b32")):
            used = max([used, *(bit // 10 + 1 for bit in _constants(op)[:1] if 10 <= bit < 30)])
        intact -= {number for name, number in reg_units_of(op.defs) if name == "v"}
    return used


def usage_of(kernel: Function) -> Usage:
    usage = Usage()
    entering = {0: _initial_state(kernel.descriptor or {}, usage)}
    for index in loop_tree(kernel).order:
        state = entering.pop(index, {})
        for op in kernel.blocks[index].ops:
            _follow(op, state, usage)
        for successor in kernel.blocks[index].successors:
            _merge(entering.setdefault(successor, {}), state)
    return usage


def _initial_state(descriptor: dict[str, int], usage: Usage) -> _State:
    state: _State = {}
    if descriptor["user_sgpr_kernarg_segment_ptr"]:
        before = _BEFORE_KERNARG_POINTER.items()
        first = sum(width * descriptor[f"user_sgpr_{name}"] for name, width in before)
        state["s", first] = _Value(kernarg=0)
    count = descriptor["user_sgpr_kernarg_preload_length"]
    for place in range(count):
        bit = 1 << descriptor["user_sgpr_kernarg_preload_offset"] + place
        state["s", descriptor["user_sgpr_count"] - count + place] = _Value(bit, bit)
        usage.loaded |= bit
    return state


def _merge(state: _State, other: _State) -> None:
    for unit, value in other.items():
        if (old := state.setdefault(unit, value)) is not value:
            state[unit] = _Value(
                old.carried | value.carried, old.derived | value.derived, old.kernarg
            )


def _follow(op: Op, state: _State, usage: Usage) -> None:
    is_scalar = op.mnemonic.startswith("s_")
    # EXEC only picks the lanes of a vector instruction, or of a uniform branch's condition.
    is_masked = not is_scalar or (
        op.mnemonic.startswith("s_and") and any(result.name == "vcc" for result in op.defs)
    )
    uses = [use for use in op.uses if not is_masked or use.name != "exec"]
    carried = derived = 0
    for unit in reg_units_of(uses):
        if value := state.get(unit):
            carried, derived = carried | value.carried, derived | value.derived
    if op.kind is Kind.BRANCH:
        usage.branches[op] = derived
        usage.compared |= derived
    elif op.kind is Kind.CALL:
        for number in range(31):
            usage.indices |= state.get(("v", number), _UNKNOWN).derived
    elif op.kind is Kind.SMEM or op.kind in VMEM or op.kind in DS:
        _follow_access(op, state, usage)
        return
    elif _READS_FLOATS.match(op.mnemonic):
        usage.floats |= carried
    elif _COMPARES.match(op.mnemonic):
        usage.compared |= derived
        usage.constants[derived].update(_constants(op))
    if is_scalar or op.mnemonic.startswith("v_read"):
        usage.uniform |= derived
    results = _results(op, state, derived)
    for unit in reg_units_of(op.defs):
        state.pop(unit, None)
    state.update(results)


def _constants(op: Op) -> list[int]:
    operands = (operand for operation in op.operations for operand in operation.operands)
    return [operand.value for operand in operands if isinstance(operand, Integer)]


def _results(op: Op, state: _State, derived: int) -> _State:
    results = dict.fromkeys(reg_units_of(op.defs), _Value(0, derived)) if derived else {}
    if not op.defs or (not _CARRIES.match(op.mnemonic) and len(op.operations) < 2):
        return results
    for operation in op.operations:
        if not _CARRIES.match(operation.mnemonic):
            continue
        result, *sources = (o.register for o in operation.operands if isinstance(o, Reg))
        alike = [source for source in sources if source.width == result.width]
        for place, unit in enumerate(result.reg_units()):
            values = [state.get(source.reg_units()[place], _UNKNOWN) for source in alike]
            carried, kernarg = 0, values[0].kernarg if len(values) == 1 else None
            for value in values:
                carried |= value.carried
            if kernarg is not None and _COPIES_KERNARG_POINTER.match(op.mnemonic):
                results[unit] = _Value(kernarg=kernarg + sum(_constants(op)))
            elif carried:
                own = values[0].derived if "mov" in operation.mnemonic else derived
                results[unit] = _Value(carried, own)
    return results


def _follow_access(op: Op, state: _State, usage: Usage) -> None:
    sources = _address_registers(op)
    if op.kind in DS or op.mnemonic.startswith("scratch_") or _is_stack_buffer(op, sources, state):
        for unit in reg_units_of(sources):
            usage.indices |= state.get(unit, _UNKNOWN).derived
    bases = [source.reg_units() for source in sources if source.width > 1]
    pointers, offset = 0, None
    for low, high, *_ in bases:
        pointers |= state.get(high, _UNKNOWN).carried & _ALL_WORDS
        offset = state.get(low, _UNKNOWN).kernarg
    usage.pointers |= pointers
    if op.kind is Kind.SMEM:
        usage.uniform |= pointers << WORDS
    if offset is not None:
        stated = op.operations[0].modifiers.get("offset", 0)
        offset += sum(_constants(op)) + (stated if isinstance(stated, int) else 0)
    for place, unit in enumerate(reg_units_of(op.defs)):
        is_argument = offset is not None and 0 <= offset // 4 + place < WORDS
        bits = 1 << (offset or 0) // 4 + place if is_argument else pointers << WORDS
        usage.loaded |= bits
        state[unit] = _Value(bits, bits)


def _address_registers(op: Op) -> list[Register]:
    operation = op.operations[0] if op.operations else None
    operands = list(operation.operands[operation.results :]) if operation else []
    if op.kind in DS:
        operands = operands[:1]
    elif re.match(r"\w+_(store|atomic)", op.mnemonic) and len(operands) > 1:
        is_buffer = op.mnemonic.startswith("buffer_")
        if not (is_buffer and op.defs):
            del operands[0 if is_buffer else 1]
    return [operand.register for operand in operands if isinstance(operand, Reg)]


def _is_stack_buffer(op: Op, sources: list[Register], state: _State) -> bool:
    """A descriptor that owes nothing to the arguments is that of scratch."""
    descriptors = (source for source in sources if source.width == 4)
    is_foreign = any(state.get(unit, _UNKNOWN).derived for unit in reg_units_of(descriptors))
    return op.mnemonic.startswith("buffer_") and not is_foreign
