"""What a CPU's instructions absorb for free: offsets, an index, a negation."""

import re
from functools import cache

from pydantic import Field

from wavesched.configs.machine import Machine
from wavesched.files import Document, read_data
from wavesched.lsr.data import Formula, Use, UseKind
from wavesched.lsr.orders import CONFIGS

# Address spaces. Any other is addressed as global memory is.
FLAT, REGION, LOCAL, PRIVATE, UNKNOWN_SPACE = 0, 2, 3, 5, 2**32 - 1
CONSTANT, BUFFER = (4, 6), (7, 8, 9)

Span = tuple[int, int]


class Target(Document):
    flat: Span
    global_: Span = Field(alias="global")
    local: Span
    buffer: Span
    scalar: Span
    flat_scratch: bool
    scalar_subword_loads: bool
    vector_add64: int
    scalar_add64: int

    def add_instructions(self, bits: int, uniform: bool) -> int:
        if bits <= 32:
            return 1
        return -(-bits // 64) * (self.scalar_add64 if uniform else self.vector_add64)

    def folds(self, use: Use, offset: int, has_base: bool, scale: int) -> bool:
        """Whether the user absorbs base + scale * index + offset (`isAMCompletelyFolded`)."""
        match use.kind:
            case UseKind.ADDRESS:
                return self._is_address(use, offset, has_base, scale)
            case UseKind.ICMP_ZERO:
                return scale in (0, -1) and not (scale and has_base and offset)
            case UseKind.SPECIAL:
                return scale in (0, -1) and not offset
            case UseKind.BASIC:
                return not scale and not offset

    def absorbs(self, use: Use, offset: int) -> bool:
        """Whether the finished instruction adds this constant to a register for free."""
        if use.buffer_offset or (use.kind == UseKind.ADDRESS and use.address_space in BUFFER):
            return self.buffer[0] <= offset <= self.buffer[1]
        return self.folds(use, offset, True, 0)

    def folds_everywhere(self, use: Use, formula: Formula, has_base: bool, scale: int) -> bool:
        offsets = [formula.offset + fixup.offset for fixup in use.fixups]
        return all(self.folds(use, end, has_base, scale) for end in (min(offsets), max(offsets)))

    def is_legal(self, use: Use, formula: Formula) -> bool:
        """Whether LLVM would consider it: all of it folds, once its registers are summed."""
        scale = formula.index_scale
        return self.folds_everywhere(use, formula, bool(formula.registers), scale) or (
            scale == 1 and self.folds_everywhere(use, formula, True, 0)
        )

    def _is_address(self, use: Use, offset: int, has_base: bool, scale: int) -> bool:
        def within(span: Span) -> bool:
            return span[0] <= offset <= span[1]

        space = use.address_space
        as_global = not scale and within(self.global_)
        as_buffer = within(self.buffer) and (scale in (0, 1) or (scale == 2 and not has_base))
        plain_index = not scale or (scale == 1 and has_base)
        if space in CONSTANT or space in BUFFER:
            if offset % 4:
                return as_buffer
            if use.access_bytes < 4 and not self.scalar_subword_loads:
                return as_global
            return plain_index and within(self.scalar) and (offset >= 0 or space in BUFFER)
        if space == PRIVATE:
            return as_global if self.flat_scratch else as_buffer
        if space in (LOCAL, REGION):
            return plain_index and within(self.local)
        if space in (FLAT, UNKNOWN_SPACE):
            return not scale and within(self.flat)
        return as_global


@cache
def target_of(machine: Machine) -> Target:
    fields: dict[str, object] = {}
    for entry in read_data(CONFIGS / "targets.toml")["targets"]:
        generation, cpus = entry.pop("from_generation", 0), entry.pop("cpus", "")
        if machine.generation >= generation and re.match(cpus, machine.cpu):
            fields |= entry
    return Target.model_validate(fields)
