"""Follows the integers that finished code computes from constants alone.

This is just enough arithmetic for loop counters and their exit tests. Whatever else an instruction
writes becomes unknown. A known vector register is the same in every active lane, so a known lane
mask is all ones or all zeros.
"""

import operator
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from wavesched.ir.code import Op, Register, RegUnit, reg_units_of
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Float, Integer, Operation, Reg, Source, Special, signed

_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_SCC = Register("scc", 0, 1, "special")
_RETURNED = Register("v", 0, 32, "vgpr")  # of what a callee changes, its caller only reads these


class Comparison(NamedTuple):
    relation: str
    left: int
    right: int
    bits: int
    is_signed: bool = False

    def wrapped(self, number: int) -> int:
        return signed(number, self.bits) if self.is_signed else number % (1 << self.bits)

    @property
    def holds(self) -> bool:
        return bool(_RELATIONS[self.relation](self.wrapped(self.left), self.wrapped(self.right)))


class Constant(NamedTuple):
    number: int
    cause: Comparison | None = None  # the number changes when this comparison does


Constants = dict[RegUnit, Constant]
Operand = Register | int
# From the sources to the result and to the flag, which is SCC or a vector carry.
Rule = Callable[..., tuple[Constant | None, Constant | None]]


class Transfer:
    """What a run of instructions does to the known constants."""

    def __init__(self, ops: Iterable[Op]) -> None:
        self._effects: list[tuple[list[_Step], set[RegUnit]]] = [([], set())]
        for op in ops:
            if steps := list(filter(None, map(_step, op.operations))):
                self._effects.append((steps, set()))
            spoilt = (*op.defs, _RETURNED) if op.kind is Kind.CALL else op.defs
            if not steps and self._effects[-1][0]:
                self._effects.append(([], set()))
            self._effects[-1][1].update(reg_units_of(spoilt))
        self.written = set[RegUnit]().union(*(written for _, written in self._effects))

    def apply(self, known: Constants) -> None:
        for steps, written in self._effects:
            results = [result for step in steps for result in step.results(known)]
            for unit in written:
                known.pop(unit, None)
            for register, (number, cause) in results:
                for place, unit in enumerate(register.reg_units()):
                    known[unit] = Constant(number >> 32 * place & 0xFFFFFFFF, cause)


class _Step(NamedTuple):
    rule: Rule
    result: Operand | None
    flag: Operand | None
    sources: Sequence[Operand]

    def results(self, known: Constants) -> list[tuple[Register, Constant]]:
        sources = []
        for source in self.sources:
            if (value := _read(source, known)) is None:
                return []
            sources.append(value)
        written = zip((self.result, self.flag), self.rule(*sources), strict=True)
        return [(to, value) for to, value in written if isinstance(to, Register) and value]


def _read(operand: Operand, known: Constants) -> Constant | None:
    if isinstance(operand, int):
        return Constant(operand)
    if (low := known.get((operand.name, operand.first))) is None:
        return Constant(-1) if operand.name == "exec" else None
    if operand.width == 1:
        return low
    high = known.get((operand.name, operand.first + 1))
    return high and Constant(high.number << 32 | low.number, low.cause)


def _truth(comparison: Comparison, *sources: Constant) -> Constant:
    """The comparison's result. If an earlier one decided a source, that one stays the cause."""
    return Constant(-comparison.holds, _first_cause(sources) or comparison)


def _first_cause(sources: Iterable[Constant]) -> Comparison | None:
    return next((source.cause for source in sources if source.cause), None)


def _add(bits: int, a: Constant, b: Constant, *carry: Constant) -> tuple[Constant, Constant]:
    addend = b.number % (1 << bits) + any(one.number for one in carry)
    carries = Comparison("gt", a.number, ~addend, bits)
    return Constant(a.number + addend), _truth(carries)


def _subtract(bits: int, a: Constant, b: Constant, *borrow: Constant) -> tuple[Constant, Constant]:
    taken = b.number + any(one.number for one in borrow)
    return Constant(a.number - taken), _truth(Comparison("lt", a.number, taken, bits))


def _compare(kind: Comparison, a: Constant, b: Constant) -> tuple[None, Constant]:
    return None, _truth(kind._replace(left=a.number, right=b.number), a, b)


def _select(a: Constant, b: Constant, condition: Constant) -> tuple[Constant, None]:
    return Constant((a if condition.number else b).number, condition.cause), None


def _apply(
    function: Callable[..., int], nonzero: Comparison, *sources: Constant
) -> tuple[Constant, Constant]:
    """`nonzero` is the test that sets SCC, and has the type of the operands."""
    number = function(*(nonzero.wrapped(source.number) for source in sources))
    is_set = _truth(nonzero._replace(left=number), *sources)
    return Constant(number, _first_cause(sources)), is_set


_FUNCTIONS: dict[str, Callable[..., int]] = {
    "mov|readfirstlane|accvgpr_read|accvgpr_write": lambda a: a,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "andn2|and_not1": lambda a, b: a & ~b,
    "orn2|or_not1": lambda a, b: a | ~b,
    "mul|mul_lo": operator.mul,
    "lshl": lambda a, b: a << (b & 63),
    "lshr|ashr": lambda a, b: a >> (b & 63),
    "lshl_add": lambda a, b, c: (a << (b & 63)) + c,
}


class _Form(NamedTuple):
    """What a mnemonic computes, and how its operands are arranged."""

    rule: Rule
    sources: int
    has_result: bool = True
    has_flag: bool = True
    is_reversed: bool = False
    is_short: bool = False  # its constant has 16 bits
    is_signed: bool = True


@cache
def _form(mnemonic: str) -> _Form | None:
    if not (match := re.fullmatch(r"[sv]_(?:dual_)?(\w+?)_([biu])(16|32|64)", mnemonic)):
        return None
    name, is_signed, bits = match[1], match[2] == "i", int(match[3])
    name, is_reversed = re.subn("rev", "", name)
    name, is_short = re.subn(r"(?<=mov|add|mul|cmp)k", "", name)
    if compare := re.fullmatch(r"cmp_(eq|lg|ne|lt|le|gt|ge)", name):
        kind = Comparison(compare[1].replace("lg", "ne"), 0, 0, bits, is_signed)
        form = _Form(partial(_compare, kind), 2, has_result=False)
    elif sum_ := re.fullmatch(r"(add|sub)([cb])?(?:_nc|_co)?(_ci)?", name):
        rule = partial(_add if sum_[1] == "add" else _subtract, bits)
        form = _Form(rule, 3 if sum_[2] or sum_[3] else 2, has_flag=not is_signed and bits == 32)
    elif name in ("cselect", "cndmask"):
        form, is_reversed = _Form(_select, 3, has_flag=False), name == "cndmask"
    elif function := next(
        (f for names, f in _FUNCTIONS.items() if re.fullmatch(names, name)), None
    ):
        sources = 1 if re.match("mov|read|acc|not", name) else 3 if name == "lshl_add" else 2
        rule = partial(_apply, function, Comparison("ne", 0, 0, bits, is_signed))
        form = _Form(rule, sources, has_flag=name not in ("mov", "mul"))
    else:
        return None
    return form._replace(
        is_reversed=bool(is_reversed), is_short=bool(is_short), is_signed=is_signed
    )


def _step(operation: Operation) -> _Step | None:
    if operation.modifiers or (form := _form(operation.mnemonic)) is None:
        return None
    operands = [operand for operand in map(_operand, operation.operands) if operand is not None]
    if len(operands) < len(operation.operands) or not operands:
        return None
    if form.is_short and form.is_signed and isinstance(operands[-1], int):
        operands[-1] = signed(operands[-1], 16)
    result = operands.pop(0) if form.has_result else None
    flag: Operand | None = None
    if operation.mnemonic[0] == "s":
        flag = _SCC if form.has_flag else None
        if len(operands) < form.sources and result is not None:
            operands = [result, *operands] if form.is_short else [*operands, _SCC]
    elif len(operands) > form.sources:
        flag = operands.pop(0)
    if len(operands) != form.sources:
        return None
    if form.is_reversed:
        operands[:2] = operands[1::-1]
    return _Step(form.rule, result, flag, operands)


def _operand(operand: Source) -> Operand | None:
    match operand:
        case Reg(register, half="", neg=False, abs=False):
            return register
        case Integer(value):
            return value
        case Float(value) if abs(value) <= 4:  # how LLVM spells an integer such as 1 << 30
            return int.from_bytes(struct.pack("<f", value), "little")
        case Special("null"):
            return 0
    return None
