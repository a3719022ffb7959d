"""The operands and modifiers of an instruction in finished code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wavesched.ir.code import Register


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """The input modifiers that any operand may carry. `abs` applies before `neg`."""

    neg: bool = False
    abs: bool = False
    sext: bool = False


@dataclass(frozen=True, slots=True)
class Reg(Source):
    register: "Register"
    half: str = ""  # "l" or "h" for one half of a VGPR


@dataclass(frozen=True, slots=True)
class RegList(Source):
    """Registers that need not be adjacent, as an image's address `[v4, v1, v9]`."""

    registers: tuple["Register", ...]


@dataclass(frozen=True, slots=True)
class Integer(Source):
    """An inline constant or a literal, as written: `-1` is negative and `0xffffffff` is not."""

    value: int
    literal_bits: int = 0  # 32 for `lit(...)` and 64 for `lit64(...)`, which force a literal


@dataclass(frozen=True, slots=True)
class Float(Source):
    """A number such as `-0.5`. Its bits depend on the type of the operand that it fills."""

    value: float


@dataclass(frozen=True, slots=True)
class Expression(Source):
    """A value that the assembler or linker works out: a label, or an address relative to the PC.

    `callee@rel32@lo+4` has the symbol `callee`, the specifier `rel32@lo` and the addend 4.
    `(.LBB0_2-.Lpost_getpc0)>>32` has the symbol `.LBB0_2`, the base `.Lpost_getpc0` and the
    specifier `hi`. An expression of any other form has only its text.
    """

    text: str
    symbol: str = ""
    specifier: str = ""
    addend: int = 0
    base: str = ""


@dataclass(frozen=True, slots=True)
class Special(Source):
    """A name with a fixed meaning, in lower case: `off`, `null`, `src_shared_base`, `vmcnt(0)`."""

    name: str
    arguments: tuple[int | str, ...] = ()


Operand = Reg | RegList | Integer | Float | Expression | Special
# `glc` is 1, `offset:16` is 16, `op_sel:[0,1]` is (0, 1) and `dst_sel:WORD_1` is "word_1".
Modifier = int | str | tuple[int | str, ...]


@dataclass(frozen=True, slots=True)
class Operation:
    """All that an instruction says, or one half of a VOPD pair."""

    opcode: str  # in lower case, with any encoding suffix
    mnemonic: str  # without it
    operands: tuple[Operand, ...]  # results first, and with any `vcc` that the text leaves out
    modifiers: Mapping[str, Modifier]
    results: int  # how many of the operands are written


def signed(value: int, bits: int) -> int:
    """The low `bits` of `value`, read as a number in two's complement."""
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
