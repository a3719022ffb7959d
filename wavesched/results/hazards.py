"""What `hazards` returns."""

from typing import Literal

from pydantic import Field

from wavesched.results.record import Record


class Place(Record):
    line: int
    text: str
    address: int | None = None  # in a listing or a code object


class Violation(Record):
    """Two instructions that lack wait states, or a memory wait, between them on some path.

    For a memory wait, `wait` is the instruction that cures it, and `required` and `missing` are 1.
    """

    function: str
    rule: str
    earlier: Place
    later: Place
    required: int
    missing: int
    valu_only: bool  # only VALU instructions, such as v_nop, supply these wait states
    wait: str | None = None


class SpareNop(Place):
    function: str
    spare: int  # the wait states that it could lose


class Unchecked(Record):
    """An opcode that is not known, or a family of hazards that has no rule on this CPU."""

    kind: Literal["opcode", "family"]
    name: str
    lines: list[int]


class TranslationWait(Record):
    """An `s_wait_xcnt count` due before `overwriter`, since `holder` still reads a register."""

    function: str
    held: str  # the register
    holder: Place
    overwriter: Place
    count: int
    present: bool  # whether the input has it


class HazardResult(Record):
    file: str = ""
    cpu: str
    xnack: bool
    instructions: int = 0
    nop_wait_states: int = 0  # what the input's no-ops supply
    violations: list[Violation] = Field([])
    cautions: list[Violation] = Field([])  # LLVM pads these, but the ISA does not require it
    warnings: list[Violation] = Field([])  # LDS writes that may be pending at a barrier
    unneeded_nops: list[SpareNop] = Field([])
    unchecked: list[Unchecked] = Field([])
    xcnt_waits: list[TranslationWait] = Field([])
    output: str | None = None  # where the padded file was written

    @property
    def unread(self) -> list[Unchecked]:
        """The instructions that could not be understood, and so were not checked."""
        return [item for item in self.unchecked if item.kind == "opcode"]
