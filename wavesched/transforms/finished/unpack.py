"""Splits packed FP32 instructions into two plain ones that give the same bits.

On CDNA a packed instruction cannot run while the matrix unit is busy, and a plain one can.
LLVM 22 does the same in SIPreEmitPeephole, but only just after an MFMA and only low half first.
"""

from collections.abc import Collection
from dataclasses import dataclass

from wavesched.configs.machine import Machine
from wavesched.ir.code import Function, Op, Register
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Float, Integer, Operand, Operation, Reg
from wavesched.transforms.finished.editing import CodeEditor

_MOVE = "v_pk_mov_b32"
_SOURCE_COUNTS = {"v_pk_add_f32": 2, "v_pk_mul_f32": 2, "v_pk_fma_f32": 3, _MOVE: 2}
_MODIFIERS = {"op_sel", "op_sel_hi", "neg_lo", "neg_hi", "clamp"}
_INLINE_INTEGERS = range(-16, 65)
_INLINE_FLOATS = (0.0, 0.5, 1.0, 2.0, 4.0, 0.15915494)


@dataclass(frozen=True)
class _Word:
    """The 32 bits of a packed source that one half reads."""

    value: Register | int | float
    is_negated: bool

    def __str__(self) -> str:
        if not self.is_negated:
            return str(self.value)
        # A minus sign before a number would make another constant, not set the modifier.
        return f"-{self.value}" if isinstance(self.value, Register) else f"neg({self.value})"


@dataclass(frozen=True)
class _Half:
    mnemonic: str
    result: Register
    sources: tuple[_Word, ...]
    clamps: bool

    @property
    def reads(self) -> set[Register]:
        return {word.value for word in self.sources if isinstance(word.value, Register)}

    def __str__(self) -> str:
        """The sources keep their order, which decides whose payload a NaN carries."""
        is_plain = not self.clamps and not any(word.is_negated for word in self.sources)
        fits_short = all(
            isinstance(word.value, Register) and word.value.file == "vgpr"
            for word in self.sources[1:]
        )
        suffix = "" if len(self.sources) == 3 else "_e32" if is_plain and fits_short else "_e64"
        operands = ", ".join(map(str, (self.result, *self.sources)))
        return f"{self.mnemonic}{suffix} {operands}" + " clamp" * self.clamps


def unpacked(
    text: str, function: Function, machine: Machine, only: Collection[Op] | None = None
) -> str:
    """`text` with the function's packed instructions split: all that can be, or those in `only`.

    No hazard opens, since neither half comes nearer to any other instruction.
    """
    if machine.generation != 9:
        return text
    chosen = function.ops() if only is None else only
    splits = {op: halves for op in chosen if (halves := halves_of(op))}
    if not splits:
        return text
    editor = CodeEditor(text, function, machine)
    for op, halves in splits.items():
        if editor.may_replace(op):
            editor.replace(op, halves)
    return editor.text()


def halves_of(op: Op) -> list[str] | None:
    """The two instructions that do the same, in the order in which they must run, if any do."""
    if op.mnemonic not in _SOURCE_COUNTS or op.kind is not Kind.VALU:
        return None
    low, high = (_half(op.operations[0], side) for side in (0, 1))
    if low is None or high is None:
        return None
    for first, second in ((low, high), (high, low)):
        if first.result not in second.reads:
            return [str(first), str(second)]
    return None


def _half(packed: Operation, side: int) -> _Half | None:
    count = _SOURCE_COUNTS[packed.mnemonic]
    allowed = {"op_sel"} if packed.mnemonic == _MOVE else _MODIFIERS
    if len(packed.operands) != 1 + count or not allowed.issuperset(packed.modifiers):
        return None
    result, *sources = packed.operands
    if packed.mnemonic == _MOVE:  # each half is a word of one source
        mnemonic = "v_mov_b32"
        selects, negations = _flags(packed, "op_sel", 0)[side : side + 1], [False]
        sources = sources[side : side + 1]
        if any(isinstance(source, Float) for source in sources):
            return None  # as a 64-bit operand, it may stand for a double
    else:
        mnemonic = packed.mnemonic.replace("_pk", "")
        selects = _flags(packed, ("op_sel", "op_sel_hi")[side], side)
        negations = _flags(packed, ("neg_lo", "neg_hi")[side], 0)
    words = [_word(*choice) for choice in zip(sources, selects, negations, strict=True)]
    target = _word(result, bool(side), False)
    if None in words or target is None or not isinstance(target.value, Register):
        return None
    clamps = bool(packed.modifiers.get("clamp"))
    half = _Half(mnemonic, target.value, tuple(filter(None, words)), clamps)
    # A pair of SGPRs takes the constant bus once, but its two words would take it twice.
    return half if sum(read.file != "vgpr" for read in half.reads) <= 1 else None


def _flags(packed: Operation, name: str, default: int) -> list[bool]:
    """One flag for each source. The assembler fills a short list with zeros."""
    count = _SOURCE_COUNTS[packed.mnemonic]
    stated = packed.modifiers.get(name)
    flags = (*stated, *[0] * count) if isinstance(stated, tuple) else (default,) * count
    return [bool(flag) for flag in flags[:count]]


def _word(operand: Operand, is_high: bool, is_negated: bool) -> _Word | None:
    """The high word of a constant is left alone unless it is zero, as its readers disagree."""
    if operand.neg or operand.abs or operand.sext:
        return None
    match operand:
        case Reg(register) if register.width == 2:
            return _Word(register._replace(first=register.first + is_high, width=1), is_negated)
        case Integer(value, 0) if value in _INLINE_INTEGERS and not (is_high and value):
            return None if is_negated else _Word(value, False)  # `neg(1)` takes an assembler
        case Float(value) if abs(value) in _INLINE_FLOATS and not (is_high and value):
            return _Word(value, is_negated)
    return None
