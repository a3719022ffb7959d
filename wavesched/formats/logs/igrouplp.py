"""Reads `-debug-only=igrouplp`: the groups that LLVM built, and whom it put in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wavesched.ir.opcodes import Kind, kind_of, mnemonic_of

LOG_OPTION = "-debug-only=igrouplp"

_PIECE = re.compile(
    r"^(?:# Machine code for function (?P<function>.*?): [^:\n]*$"
    r"|(?P<opens>Applying IGroupLP)|(?P<closes>After applying)"
    r"|SU\(\d+\): +(?P<text>.*)|SU\((?P<member>\d+)\)$|SchedGroup with SGID (?P<listed>\d+)"
    r"|Trying SGID # (?P<tried>\d+) with Mask (?P<mask>\d+))",
    re.MULTILINE,
)
_OPCODE = re.compile(r"(?:[^=]*? = )?(?:[a-z-]+ )*(\w+)")


@dataclass
class Application:
    """One run of LLVM's pipeline solver on one region. Groups go by LLVM's ids."""

    function: str  # known only if the log also has a `-print-before` dump
    texts: list[str] = field(default_factory=list)
    masks: dict[int, int] = field(default_factory=dict)
    members: dict[int, list[int]] = field(default_factory=dict)  # a barrier is its group's first

    @property
    def kinds(self) -> list[Kind]:
        opcodes = (_OPCODE.match(text) for text in self.texts)
        return [kind_of(mnemonic_of(opcode[1])) if opcode else Kind.UNKNOWN for opcode in opcodes]


def read_applications(log: str) -> Iterator[Application]:
    """A region appears once for each phase in which it had something to assign."""
    function, current = "", Application("")
    members: list[int] = []
    for piece in _PIECE.finditer(log):
        if piece["function"]:
            function = piece["function"]
        elif piece["opens"]:
            current = Application(function)
        elif piece["closes"]:
            yield current
            current = Application(function)  # takes the second dump of the DAG, and is dropped
        elif piece["text"]:
            current.texts.append(piece["text"])
        elif piece["tried"]:
            current.masks[int(piece["tried"])] = int(piece["mask"])
        elif piece["listed"]:
            members = current.members[int(piece["listed"])] = []
        elif piece["member"]:
            members.append(int(piece["member"]))
