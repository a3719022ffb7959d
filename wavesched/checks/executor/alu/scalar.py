"""SALU integer instructions. They compute with Python's unbounded integers."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

from wavesched.checks.executor.alu.access import scalar_reader, scalar_writer
from wavesched.checks.executor.alu.instruction import Constant, Instruction, Place, Scalar
from wavesched.checks.executor.alu.table import TYPES, Type
from wavesched.checks.executor.registers import EXEC, M0, VCC, Registers, Step, Unsupported
from wavesched.ir.operands import signed

Function = Callable[..., int]


class Scc(Enum):
    """What an instruction leaves in SCC, where that is no function of the sources."""

    KEPT = auto()
    NONZERO = auto()
    OUT_OF_RANGE = auto()  # a carry or an overflow, by the sign of the result's type


@dataclass(frozen=True)
class _Operation:
    result: Type
    sources: tuple[Type, ...]
    compute: Function
    scc: Scc | Function = Scc.KEPT
    reads_scc: bool = False  # as a last argument
    accumulates: bool = False  # the destination is also the first source


_OPERATIONS: dict[str, _Operation] = {}


def _define(
    names: str, signature: str, compute: Function, scc: Scc | Function = Scc.KEPT, **traits: bool
) -> None:
    result, *sources = (TYPES[name] for name in signature.split())
    for name in names.split():
        _OPERATIONS[name] = _Operation(result, tuple(sources), compute, scc, **traits)


def _field(value: int, control: int, bits: int, is_signed: bool) -> int:
    width = control >> 16 & 0x7F
    field = value >> (control & bits - 1) & (1 << width) - 1
    return signed(field, width) if is_signed and width else field


def _first_set(value: int) -> int:
    return (value & -value).bit_length() - 1


def _leading_zeros(value: int, bits: int) -> int:
    return bits - value.bit_length() if value else -1


def _quads(value: int) -> list[int]:
    """The groups of four bits in which some bit is set."""
    return [quad for quad in range(16) if value >> 4 * quad & 15]


_LOGIC: dict[str, Function] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    **dict.fromkeys(("andn2", "and_not1"), lambda a, b: a & ~b),
    **dict.fromkeys(("orn2", "or_not1"), lambda a, b: a | ~b),
    **dict.fromkeys(("andn1", "and_not0"), lambda a, b: ~a & b),
    **dict.fromkeys(("orn1", "or_not0"), lambda a, b: ~a | b),
}


def _define_width(n: int) -> None:
    u, i, b, low = f"u{n}", f"i{n}", f"b{n}", n - 1
    unary, binary, counted = f"{u} {u}", f"{u} {u} {u}", f"u32 {u}"
    for name, function in _LOGIC.items():
        _define(f"{name}_{b}", binary, function, Scc.NONZERO)
    _define(f"mov_{b}", unary, lambda a: a)
    _define(f"not_{b}", unary, operator.invert, Scc.NONZERO)
    _define(f"cselect_{b}", binary, lambda a, b, scc: a if scc else b, reads_scc=True)
    _define(f"cmov_{b}", binary, _move_if, reads_scc=True, accumulates=True)
    _define(f"lshl_{b}", f"{u} {u} u32", lambda a, count: a << (count & low), Scc.NONZERO)
    _define(f"lshr_{b}", f"{u} {u} u32", lambda a, count: a >> (count & low), Scc.NONZERO)
    _define(f"ashr_{i}", f"{i} {i} u32", lambda a, count: a >> (count & low), Scc.NONZERO)
    _define(f"bfe_{u}", f"{u} {u} u32", lambda a, at: _field(a, at, n, False), Scc.NONZERO)
    _define(f"bfe_{i}", f"{i} {i} u32", lambda a, at: _field(a, at, n, True), Scc.NONZERO)
    _define(f"bfm_{b}", f"{u} u32 u32", lambda width, at: (1 << (width & low)) - 1 << (at & low))
    _define(f"brev_{b}", unary, lambda a: int(f"{a:0{n}b}"[::-1], 2))
    _define(f"wqm_{b}", unary, lambda a: sum(15 << 4 * quad for quad in _quads(a)), Scc.NONZERO)
    _define(f"quadmask_{b}", unary, lambda a: sum(1 << quad for quad in _quads(a)), Scc.NONZERO)
    _define(f"bcnt1_i32_{b}", counted, int.bit_count, Scc.NONZERO)
    _define(f"bcnt0_i32_{b}", counted, lambda a: n - a.bit_count(), Scc.NONZERO)
    _define(f"ff1_i32_{b} ctz_i32_{b}", counted, _first_set)
    _define(f"ff0_i32_{b}", counted, lambda a: _first_set(a ^ (1 << n) - 1))
    _define(f"flbit_i32_{b} clz_i32_{u}", counted, lambda a: _leading_zeros(a, n))
    wide = "_i64" * (n == 64)
    _define(f"flbit_i32{wide} cls_i32{wide}", f"u32 {i}", lambda a: _leading_zeros(a ^ a >> n, n))
    _define(f"bitset0_{b}", f"{unary} u32", lambda d, at: d & ~(1 << (at & low)), accumulates=True)
    _define(f"bitset1_{b}", f"{unary} u32", lambda d, at: d | 1 << (at & low), accumulates=True)


def _move_if(old: int, new: int, scc: int) -> int:
    return new if scc else old


_define_width(32)
_define_width(64)
_U, _I = "u32 u32 u32", "i32 i32 i32"
for _t, _binary in (("u32", _U), ("i32", _I)):
    _define(f"add_{_t} add_co_{_t}", _binary, operator.add, Scc.OUT_OF_RANGE)
    _define(f"sub_{_t} sub_co_{_t}", _binary, operator.sub, Scc.OUT_OF_RANGE)
    _define(f"min_{_t}", _binary, min, operator.lt)
    _define(f"max_{_t}", _binary, max, operator.ge)
    _define(f"mul_hi_{_t}", _binary, lambda a, b: a * b >> 32)
for _n in range(1, 5):
    _define(f"lshl{_n}_add_u32", _U, lambda a, b, n=_n: (a << n) + b, Scc.OUT_OF_RANGE)
_define("addc_u32 add_co_ci_u32", _U, lambda a, b, c: a + b + c, Scc.OUT_OF_RANGE, reads_scc=True)
_define("subb_u32 sub_co_ci_u32", _U, lambda a, b, c: a - b - c, Scc.OUT_OF_RANGE, reads_scc=True)
_define("mul_i32", _U, operator.mul)
_define("add_nc_u64", "u64 u64 u64", operator.add)
_define("sub_nc_u64", "u64 u64 u64", operator.sub)
_define("mul_u64", "u64 u64 u64", operator.mul)
_define("abs_i32", "i32 i32", abs, Scc.NONZERO)
_define("absdiff_i32", _I, lambda a, b: abs(signed(a - b, 32)), Scc.NONZERO)
_define("sext_i32_i8", "u32 u32", lambda a: signed(a, 8))
_define("sext_i32_i16 movk_i32", "u32 u32", lambda a: signed(a, 16))
_define(
    "addk_i32 addk_co_i32", _I, lambda d, k: d + signed(k, 16), Scc.OUT_OF_RANGE, accumulates=True
)
_define("mulk_i32", _U, lambda d, k: d * signed(k, 16), accumulates=True)
_define(
    "cmovk_i32",
    _U,
    lambda d, k, scc: _move_if(d, signed(k, 16), scc),
    reads_scc=True,
    accumulates=True,
)
_define("pack_ll_b32_b16", _U, lambda a, b: a & 0xFFFF | b << 16)
_define("pack_lh_b32_b16", _U, lambda a, b: a & 0xFFFF | b >> 16 << 16)
_define("pack_hl_b32_b16", _U, lambda a, b: a >> 16 | b << 16)
_define("pack_hh_b32_b16", _U, lambda a, b: a >> 16 | b >> 16 << 16)
_define("bitreplicate_b64_b32", "u64 u32", lambda a: 3 * int(f"{a:b}", 4))

_RELATIONS: dict[str, Function] = {
    **{name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")},
    "lg": operator.ne,
}


def _reader(place: Place, kind: Type) -> Callable[[Registers], int]:
    read, sign = scalar_reader(place, kind), 1 << kind.bits - 1
    return (lambda wave: (read(wave) ^ sign) - sign) if kind.name[0] == "i" else read


def _arithmetic(instruction: Instruction, operation: _Operation) -> Step:
    destination, *sources = instruction.expect(len(operation.sources) + (not operation.accumulates))
    sources = [destination] * operation.accumulates + sources
    readers = [_reader(*pair) for pair in zip(sources, operation.sources, strict=True)]
    readers += [lambda wave: wave.scc] * operation.reads_scc
    compute, rule, bits = operation.compute, operation.scc, operation.result.bits
    write, ones = scalar_writer(destination, bits), (1 << bits) - 1
    least = -(1 << bits - 1) if operation.result.name[0] == "i" else 0
    kept, nonzero = rule is Scc.KEPT, rule is Scc.NONZERO

    def step(wave: Registers) -> None:
        values = [read(wave) for read in readers]
        result = compute(*values)
        write(wave, result & ones)
        if nonzero:
            wave.scc = 1 if result & ones else 0
        elif callable(rule):
            wave.scc = int(rule(*values))
        elif not kept:
            wave.scc = 0 if 0 <= result - least <= ones else 1

    return step


def _compare(instruction: Instruction, test: Function, kinds: tuple[str, str]) -> Step:
    first, second = instruction.expect(2)
    if instruction.name.startswith("cmpk") and isinstance(second, Constant):
        short = int(second.value) & 0xFFFF
        second = replace(second, value=signed(short, 16) if kinds[1] == "i32" else short)
    a, b = _reader(first, TYPES[kinds[0]]), _reader(second, TYPES[kinds[1]])

    def step(wave: Registers) -> None:
        wave.scc = 1 if test(a(wave), b(wave)) else 0

    return step


def _change_exec(instruction: Instruction, combine: Function, bits: int, saves: bool) -> Step:
    """A `saveexec` opcode keeps the old EXEC in its destination, and a `wrexec` one the new."""
    destination, source = instruction.expect(2)
    mask, kind = Scalar(slot=EXEC, width=bits // 32), TYPES[f"u{bits}"]
    read, read_exec = scalar_reader(source, kind), scalar_reader(mask, kind)
    write, write_exec = scalar_writer(destination, bits), scalar_writer(mask, bits)
    ones = (1 << bits) - 1

    def step(wave: Registers) -> None:
        old = read_exec(wave)
        new = combine(read(wave), old) & ones
        write_exec(wave, new)
        write(wave, old if saves else new)
        wave.scc = 1 if new else 0

    return step


def _move_relative(instruction: Instruction, indexes_source: bool, bits: int) -> Step:
    """An index past the registers reads s0 and writes nothing, as on hardware."""
    destination, source = instruction.expect(2)
    kind, indexed = TYPES[f"u{bits}"], source if indexes_source else destination
    if not isinstance(indexed, Scalar):
        raise Unsupported("expected a scalar register")

    def step(wave: Registers) -> None:
        slot = indexed.slot + wave.s[M0]
        in_range = slot + indexed.width <= VCC
        if indexes_source:
            value = scalar_reader(replace(indexed, slot=slot * in_range), kind)(wave)
            scalar_writer(destination, bits)(wave, value)
        elif in_range:
            scalar_writer(replace(indexed, slot=slot), bits)(
                wave, scalar_reader(source, kind)(wave)
            )

    return step


def decode_scalar(instruction: Instruction) -> Step | None:
    name = instruction.name
    if operation := _OPERATIONS.get(name):
        return _arithmetic(instruction, operation)
    if match := re.fullmatch(r"cmpk?_(eq|lg|lt|le|gt|ge)_([iu]32|u64)", name):
        return _compare(instruction, _RELATIONS[match[1]], (match[2], match[2]))
    if match := re.fullmatch(r"bitcmp([01])_b(32|64)", name):
        wanted, bits = int(match[1]), int(match[2])
        return _compare(
            instruction, lambda a, at: a >> at % bits & 1 == wanted, (f"u{bits}", "u32")
        )
    if (match := re.fullmatch(r"(\w+)_(save|wr)exec_b(32|64)", name)) and match[1] in _LOGIC:
        return _change_exec(instruction, _LOGIC[match[1]], int(match[3]), match[2] == "save")
    if match := re.fullmatch(r"movrel([sd])_b(32|64)", name):
        return _move_relative(instruction, match[1] == "s", int(match[2]))
    return None
