"""The operands that hazard rules name, such as an MFMA's addend, found among an Op's registers.

Assembly, MIR and JSON all list sources in the same order but for tied ones, and leave constants
out. So an operand is found by its order, file and width, and never by its position alone.
"""

import re
from collections.abc import Callable, Sequence

from wavesched.configs.hazard_rules import Read, Written
from wavesched.ir import traits
from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import Kind

Finder = Callable[[Op], Sequence[Register]]

_VECTOR_FILES = ("vgpr", "agpr")
_TAKES_A_CARRY = re.compile(r"v_(addc|subb|subbrev|cndmask)_")
_SCALAR_SPECIALS = frozenset({"vcc", "exec", "m0", "ttmp", "flat_scratch", "xnack_mask"})


def _vector(registers: Sequence[Register]) -> list[Register]:
    return [register for register in registers if register.file in _VECTOR_FILES]


def _scalar(registers: Sequence[Register]) -> list[Register]:
    return [r for r in registers if r.file == "sgpr" or r.name in _SCALAR_SPECIALS]


def _source_count(op: Op) -> int:
    stated = traits.value_of(traits.SOURCES, op.traits) if op.traits else ""
    return int(stated) if stated.isdecimal() else len(op.uses)


def _sources(op: Op) -> Sequence[Register]:
    return op.uses[: _source_count(op)]


def _results(op: Op) -> list[Register]:
    """Without the whole tuple that MIR says a write to one of its parts defines."""
    written = _vector(op.defs)
    return written[:1] + [other for other in written[1:] if not other.overlaps(written[0])]


def _scalar_sources(op: Op) -> list[Register]:
    """Without EXEC as the mask of active lanes, which comes last."""
    found = _scalar(_sources(op))
    return found[:-1] if found and found[-1].name == "exec" else found


def _split_product(op: Op) -> tuple[list[Register], list[Register]]:
    """The sources of D = A * B + C, as (A, B and any index or scale; C)."""
    sources = _vector(_sources(op))
    if op.kind is not Kind.MFMA:
        operands = [r for r in _sources(op) if r.name not in ("exec", "mode")]
        if traits.CONSTANT_ADDEND in op.traits or sources[-1:] != operands[-1:]:
            return sources, []
        return sources[:-1], sources[-1:]
    if op.mnemonic.startswith("v_wmma_scale"):  # the scales are read at once
        return sources[:2], [source for source in sources[2:3] if source.width > 2]
    for position, source in enumerate(sources[2:], 2):
        if op.defs and source.width == op.defs[0].width:
            return sources[:position] + sources[position + 1 :], [source]
    return sources, []


def _wide_data(op: Op) -> list[Register]:
    """No address is over 64 bits wide."""
    return [register for register in _vector(_sources(op)) if register.width > 2]


def _has_sgpr_offset(op: Op) -> bool:
    return "buffer" in op.mnemonic and any(r.width == 1 for r in _scalar_sources(op))


def _scalar_constants(op: Op) -> list[Register]:
    """Without a carry-in or the mask of a select, which is the last of the scalar sources."""
    return _scalar_sources(op)[: -1 if _TAKES_A_CARRY.match(op.mnemonic) else None]


def _shuffled(op: Op) -> list[Register]:
    """The source that DPP takes from other lanes. MIR puts the result's old value before it."""
    sources = _vector(_sources(op))
    return sources[: 2 if sources[:1] == list(op.defs[:1]) else 1]


def _hwreg(op: Op) -> list[Register]:
    return [Register(traits.HWREG + traits.value_of(traits.HWREG, op.traits), 0, 1, "special")]


def _written(name: str) -> Finder:
    return lambda op: [register for register in op.defs if register.name == name]


def _always(name: str, width: int) -> Finder:
    """For a register that the rule's opcodes read whether or not the input says so."""
    return lambda _: [Register(name, 0, width, "special")]


WRITTEN: dict[Written, Finder] = {
    "result": _results,
    "vector": lambda op: _vector(op.defs),
    "vgpr": lambda op: [register for register in op.defs if register.file == "vgpr"],
    "scalar": lambda op: _scalar(op.defs),
    "exec": _written("exec"),
    "vcc": _written("vcc"),
    "m0": _written("m0"),
    "hwreg": _hwreg,
}
READ: dict[Read, Finder] = {
    "vector": lambda op: _vector(_sources(op)),
    "vgpr": lambda op: [register for register in _sources(op) if register.file == "vgpr"],
    "agpr": lambda op: [register for register in _sources(op) if register.file == "agpr"],
    "scalar": _scalar_sources,
    "exec": _always("exec", 2),
    "vcc": _always("vcc", 2),
    "m0": _always("m0", 1),
    "hwreg": _hwreg,
    "factors": lambda op: _split_product(op)[0],
    "addend": lambda op: _split_product(op)[1],
    "wide_data": lambda op: () if _has_sgpr_offset(op) else _wide_data(op),
    "wide_data_at_sgpr_offset": lambda op: _wide_data(op) if _has_sgpr_offset(op) else (),
    "scalar_constants": _scalar_constants,
    "dpp_source": _shuffled,
    "lane_select": lambda op: _scalar_sources(op)[-1:],
    "kept_alive": lambda op: op.uses[_source_count(op) :],
}
