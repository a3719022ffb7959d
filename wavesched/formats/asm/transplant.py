"""Puts a function that llc has compiled into the assembly of another compiler.

Each version of LLVM describes a kernel with other directives, symbols and metadata, and cannot
read all that a later one writes. So only the instructions and the register counts move. The rest,
here called the frame, stays as the host's compiler printed it.
"""

import re
from collections.abc import Mapping

from wavesched.errors import ToolError
from wavesched.formats.asm.splice import counts_in, places_of, spliced_into, with_counts

_FRAME = re.compile(
    r"^\t\.section\t\.rodata.*\n\t\.p2align.*\n\t\.amdhsa_kernel |^\.Lfunc_end", re.M
)
_DIRECTIVE = re.compile(r"^(\t\t\.amdhsa_\w+|\t\.set \S+,) (.*)$", re.MULTILINE)
_COMMENTS = re.compile(r"^(?:;.*\n)*\Z", re.MULTILINE)
# What the instructions rely on as a wave starts.
_ENTRY_STATE = re.compile(
    r"user_sgpr|system_[sv]gpr_work|wavefront_size|group_segment|float_|ieee_mode|dx10_clamp"
)
_HIDDEN_ARGUMENT = re.compile(r"\.value_kind: +(hidden_(?!none)\w+)")
_CALL = re.compile(r"^\ts_(?:swap_?pc|call)_", re.MULTILINE)


def transplanted(host: str, donors: Mapping[str, str]) -> str:
    """As `spliced`. It raises a `ToolError` if a function would not run in the host's frame."""
    return spliced_into(host, {name: _reframed(text, host, name) for name, text in donors.items()})


def _reframed(donor: str, host: str, name: str) -> str:
    old, new = places_of(host).get(name), places_of(donor).get(name)
    if old is None or new is None:
        raise ToolError("it is not laid out as LLVM prints a function")
    (_, frame), (body, own_frame) = _divided(host[old.code]), _divided(donor[new.code])
    entry, own_entry = host[old.metadata], donor[new.metadata]
    stated, own = (dict(_DIRECTIVE.findall(text)) for text in (frame, own_frame))
    if not entry or _CALL.search(body):
        # The counts of callers and callees are tied together by symbols, which must stay whole.
        if stated.keys() != own.keys():
            raise ToolError("the two compilers count the registers of calls in different ways")
        return donor
    for key in filter(_ENTRY_STATE.search, stated):
        if own.get(key, stated[key]) != stated[key]:
            raise ToolError(f"the two compilers disagree on {key.strip()}")
    needed, given = (set(_HIDDEN_ARGUMENT.findall(text)) for text in (own_entry, entry))
    if needed - given:
        raise ToolError(f"only our LLVM asks for {min(needed - given)}")

    def recounted(line: re.Match[str]) -> str:
        is_count = line[1].startswith("\t.set") or "inst_pref_size" in line[1]
        return f"{line[1]} {own.get(line[1], line[2])}" if is_count else line[0]

    frame = _DIRECTIVE.sub(recounted, with_counts(frame, counts_in(own_frame)))
    frame = re.sub(rf"(\.Lfunc_end){old.number}\b", rf"\g<1>{new.number}", frame)
    frame = _COMMENTS.sub("", frame) + "".join(_COMMENTS.findall(own_frame))
    entry = with_counts(entry, counts_in(own_entry))
    pieces = donor[: new.code.start], body, frame, donor[new.code.stop : new.metadata.start], entry
    return "".join([*pieces, donor[new.metadata.stop :]])


def _divided(code: str) -> tuple[str, str]:
    start = next(_FRAME.finditer(code)).start()
    return code[:start], code[start:]
