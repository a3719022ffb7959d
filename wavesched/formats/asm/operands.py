"""One operand or modifier of an assembly instruction, from its text."""

import re
from dataclasses import replace
from functools import lru_cache

from wavesched.formats.asm.expressions import Symbols, number
from wavesched.formats.asm.names import LOCAL_ALIAS, SYMBOL, name_in
from wavesched.ir.code import Register, physical_register
from wavesched.ir.operands import (
    Expression,
    Float,
    Integer,
    Modifier,
    Operand,
    Reg,
    RegList,
    Special,
)

_FLOAT = re.compile(r"-?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?")
_CALL = re.compile(r"(\w+)\((.*)\)")
_SPECIAL = re.compile(
    r"off|null|(src_)?((shared|private)_(base|limit)|pops_exiting_wave_id|vccz|execz)"
    r"|src_flat_scratch_base_(lo|hi)|t[bm]a(_lo|_hi)?|attr\d+\.[xyzw]|p[12]?0"
    r"|mrt[z\d]|pos\d|param\d+|prim|dual_src_blend[01]|uc_version_[\w|]+"
)
_SPECIAL_CALL = re.compile(r"\w+cnt(_sat)?|hwreg|sendmsg|gpr_idx|inst(id[01]|skip)|depctr_\w+")
_RELOCATED = re.compile(rf"({SYMBOL})(?:@([\w@]+))?([-+]\d\w*)?")
_DIFFERENCE = re.compile(rf"\(?({SYMBOL})-({SYMBOL})\)?(&4294967295|>>32)?")
_HALVES = {None: "", "&4294967295": "lo", ">>32": "hi"}


@lru_cache(maxsize=1 << 16)
def read_operand(text: str) -> Operand:
    """`text` has no spaces. What is not understood comes back as an `Expression`."""
    lower = text.lower()
    if register := _register(lower):
        return Reg(register)
    if (value := number(lower)) is not None:
        return Integer(value)
    if _FLOAT.fullmatch(lower):
        return Float(float(lower))
    if lower.endswith((".l", ".h")) and (register := _register(lower[:-2])):
        return Reg(register, lower[-1])
    if _SPECIAL.fullmatch(lower):
        is_source = lower.startswith(("shared", "private", "pops", "vccz", "execz"))
        return Special("src_" * is_source + lower)
    if match := re.fullmatch(r"(-?)\|([^|]+)\||-([a-z]\w*(?:\[[\d:]+\])?(?:\.[lh])?)", lower):
        inner = read_operand(match[2] or match[3])
        if not isinstance(inner, Expression):
            return replace(inner, neg=lower[0] == "-", abs=bool(match[2]))
    if lower[:1] == "[" and lower[-1] == "]":
        registers = [_register(name) for name in lower[1:-1].split(",") if name != "off"]
        if all(registers):
            return RegList(tuple(filter(None, registers)))
    if called := _call(lower):
        return called
    # Some readers go by an operand's text, so even a plain sum is left to the assembler.
    found = read_expression(text)
    return Expression(text) if isinstance(found, Integer) else found


def _register(name: str) -> Register | None:
    if name.startswith(("acc", "src_")):
        name = "a" + name[3:] if name[0] == "a" else name[4:]
    return None if name in ("mode", "other") else physical_register(name)


def _call(text: str) -> Operand | None:
    """An operand such as `sext(v1)`, `-abs(v1)`, `lit(1)` or `hwreg(HW_REG_MODE,0,4)`."""
    if text.count("(") > 4 or not (match := _CALL.fullmatch(text.removeprefix("-"))):
        return None
    name, inner = match[1], read_operand(match[2])
    if _SPECIAL_CALL.fullmatch(name):
        return Special(name, _values(match[2]))
    if name in ("lit", "lit64") and isinstance(inner, Integer):
        return replace(inner, literal_bits=64 if name == "lit64" else 32)
    if name not in ("neg", "abs", "sext") or isinstance(inner, Expression):
        return None
    negated = name == "neg" or text[0] == "-"
    return replace(inner, neg=negated, abs=inner.abs or name == "abs", sext=name == "sext")


def read_expression(text: str) -> Expression | Integer:
    if match := _RELOCATED.fullmatch(text):
        addend = number((match[3] or "0").lstrip("+"))
        if addend is not None:
            return Expression(text, _symbol(match[1]), (match[2] or "").lower(), addend)
    if match := _DIFFERENCE.fullmatch(text):
        return Expression(text, _symbol(match[1]), _HALVES[match[3]], base=name_in(match[2]))
    value = Symbols().evaluate(text)
    return Expression(text) if value is None else Integer(value)


def _symbol(spelling: str) -> str:
    return LOCAL_ALIAS.sub(r"\1", name_in(spelling))


@lru_cache(maxsize=1 << 14)
def read_modifier(value: str) -> Modifier:
    """What follows a modifier's colon, in lower case. A flag has nothing there, and is 1."""
    if value.startswith("["):
        return _values(value.strip("[]"))
    return _value(value) if value else 1


def _values(text: str) -> tuple[int | str, ...]:
    return tuple(map(_value, text.split(","))) if text else ()


def _value(text: str) -> int | str:
    value = number(text)
    return text if value is None else value
