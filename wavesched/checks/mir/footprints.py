"""Finds the bytes that a plain load or store touches, counted from the values in its registers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wavesched.checks.mir.instructions import MirInstruction, Part, Unit

# The operands of each form up to its immediate offset: a for the address, d for stored data.
_FORMS = {
    r"(DS_READ|FLAT_LOAD|GLOBAL_LOAD)_{width}": "a",
    r"(DS_WRITE|FLAT_STORE|GLOBAL_STORE)_{width}": "ad",
    r"(FLAT|GLOBAL)_LOAD_{width}_SADDR|BUFFER_LOAD_{width}_OFFSET": "aa",
    r"(FLAT|GLOBAL)_STORE_{width}_SADDR": "ada",
    r"BUFFER_LOAD_{width}_OFFEN": "aaa",
    r"BUFFER_STORE_{width}_OFFSET": "daa",
    r"BUFFER_STORE_{width}_OFFEN": "daaa",
}
_BYTES = {"BYTE": 1, "SHORT": 2, "DWORD": 4} | {f"DWORDX{n}": 4 * n for n in (2, 3, 4)}
_BYTES |= {sign + name: _BYTES[name] for sign in "SU" for name in ("BYTE", "SHORT")}
_BYTES |= {f"{sort}{8 * n}": n for sort in "BIU" for n in (1, 2, 4, 8, 12, 16)}
_PATTERNS = [
    (re.compile(form.format(width=f"({'|'.join(_BYTES)})")), roles)
    for form, roles in _FORMS.items()
]


class Footprint(NamedTuple):
    origin: tuple[object, ...]  # equal for two accesses whose offsets count from one address
    touched: range

    def misses(self, other: "Footprint | None") -> bool:
        if other is None or other.origin != self.origin:
            return False
        return set(self.touched).isdisjoint(other.touched)


def footprints(units: Sequence[Unit]) -> Iterator[tuple[int, int, Footprint]]:
    """Each with the places of its unit and of the member in that unit."""
    versions: dict[Part, int] = {}
    for index, unit in enumerate(units):
        members = (one for one in unit.instructions if not one.op.is_bundle)
        for member, one in enumerate(members):
            if member in unit.effects.accesses and (footprint := _footprint(one, versions)):
                yield index, member, footprint
            for part in one.writes + one.clobbers + one.resets:
                versions[part] = versions.get(part, 0) + 1


def _footprint(one: MirInstruction, versions: dict[Part, int]) -> Footprint | None:
    name = one.op.mnemonic.upper()
    roles = next((roles for pattern, roles in _PATTERNS if pattern.fullmatch(name)), "")
    texts = one.op.operands
    if not roles or len(texts) <= len(roles) or not re.fullmatch(r"-?\d+", texts[len(roles)]):
        return None
    places = [place for place, role in enumerate(roles) if role == "a"]
    if any("undef" in texts[place] for place in places):
        return None
    # A constant stands for itself, and a register for the value that it holds by now.
    values = {
        (part, versions.get(part, 0)) for place in places for part in one.operand_reads[place]
    }
    names = sorted(texts[place].split(" ")[-1] for place in places)
    modes = [text for text in texts[len(roles) + 1 :] if text.isdecimal()]
    family, _, width, *form = name.split("_")
    start = int(texts[len(roles)])
    origin = family, *form, *names, *modes, frozenset(values)
    return Footprint(origin, range(start, start + _BYTES[width]))
