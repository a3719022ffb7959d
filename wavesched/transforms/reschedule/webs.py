"""Which registers of a run may be renamed, and which must be renamed together.

A value is what one instruction writes to one reg unit. Values that an operand names together, or
of which one keeps a part of the other, form a web. A web moves as a whole, so its tuples stay
adjacent and its accumulators stay tied. One that is seen from outside its run does not move.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from networkx.utils import UnionFind

from wavesched.ir.code import Op, Register, RegUnit
from wavesched.ir.lane_liveness import keeps_old_bits
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Reg
from wavesched.ir.region import FILES
from wavesched.transforms.reschedule.bodies import Kernel, Run

NUMBERED_REGISTER = re.compile(
    r"(?<![\w.$@])[vas](?:\d+(?![\w.$@])|\[\s*\d+\s*(?::\s*\d+\s*)?\])", re.I
)

# Like scalar loads, which XNACK may replay, these can write before they have read all sources.
_CLOBBERS_EARLY = re.compile(r"v_m?qsad|v_mad_[iu]64|v_cvt_scalef32_(sr_|2x)?pk(16|32)")
# gfx90a misreads a shift amount in the last register of an allocation, which LLVM then avoids.
_PLACES_ITS_AMOUNT = re.compile(r"v_(lshl|lshr|ashr)rev_[bi]64")
_STORES_FIRST_OPERAND = ("buffer_store", "tbuffer_store")
_LOADS = (Kind.VMEM_READ, Kind.DS_READ)


@dataclass(eq=False)
class Web:
    is_fixed: bool = False
    widest: int = 1  # of its operands, which sets its alignment
    fits_either_file: bool = True
    values: list["Value"] = field(default_factory=list)


@dataclass(eq=False)
class Value:
    unit: RegUnit
    writer: Op | None  # None if it comes from outside the run
    readers: list[Op] = field(default_factory=list)
    is_live_out: bool = False
    clobbers_early: bool = False  # it may not share a register with its writer's sources
    web: Web = field(default_factory=Web)


@dataclass(frozen=True)
class RunValues:
    values: list[Value]
    # For each instruction, the first value of each numbered operand, in the order of the text.
    operands: dict[Op, list[tuple[Register, Value]]]
    passing: frozenset[RegUnit]  # live throughout, and not named


def values_of(run: Run, kernel: Kernel) -> RunValues:
    finder = _Finder(kernel, run)
    for op in run.ops:
        finder.add(op, run.is_opaque)
    for unit in run.live_out & finder.current.keys():
        finder.current[unit].is_live_out = True
    webs: dict[Value, Web] = {}
    for value in finder.values:
        own, web = value.web, webs.setdefault(finder.sets[value], Web())
        web.is_fixed |= own.is_fixed or value.is_live_out or value.writer is None
        web.widest = max(web.widest, own.widest)
        web.fits_either_file &= own.fits_either_file
        web.values.append(value)
        value.web = web
    unnamed = run.live_out - finder.current.keys()
    passing = frozenset(unit for unit in unnamed if unit[0] in ("v", "a", "s"))
    return RunValues(finder.values, finder.operands, passing)


class _Finder:
    """Until the webs are joined, each value has one of its own, for what its operands demand."""

    def __init__(self, kernel: Kernel, run: Run) -> None:
        self.kernel = kernel
        # What a stretch that is skipped would have written stays as it was.
        self.surviving = {
            op: kernel.live_after_block_of(op)
            for stretch in run.stretches
            if stretch[1].kind is Kind.BRANCH
            for op in stretch[2:-1]
        }
        self.values: list[Value] = []
        self.current: dict[RegUnit, Value] = {}
        self.operands: dict[Op, list[tuple[Register, Value]]] = {}
        self.sets: UnionFind[Value] = UnionFind()

    def add(self, op: Op, is_opaque: bool) -> None:
        named = _numbered_operands(op)
        results = [(at, register) for at, register in named if at < op.operations[0].results]
        sources = [
            (at, self._read(op, register.reg_units())) for at, register in named[len(results) :]
        ]
        reads_result = sum(register.file in FILES for register in op.uses) > len(sources)
        written = [(at, self._write(op, register, reads_result)) for at, register in results]
        if named:
            pairs = zip(named, written + sources, strict=True)
            self.operands[op] = [(register, values[0]) for (_, register), (_, values) in pairs]
        is_fixed = is_opaque or not self._may_rename(op, len(named))
        for at, values in written + sources:
            self.sets.union(*values)
            demands = values[0].web
            demands.is_fixed |= is_fixed or (at == 1 and self._places_its_amount(op))
            demands.widest = max(demands.widest, len(values))
            demands.fits_either_file &= _takes_either_file(op, at)
        if op.kind in (Kind.MFMA, Kind.SMEM) or _CLOBBERS_EARLY.match(op.mnemonic):
            for _, result in written:
                self._keep_overlaps(op, result, sources)

    def _read(self, op: Op, units: Iterable[RegUnit]) -> list[Value]:
        values = [self.current.get(unit) or self._new(unit, None) for unit in units]
        for value in values:
            value.readers.append(op)
        return values

    def _write(self, op: Op, register: Register, reads_result: bool) -> list[Value]:
        is_tied, kept = reads_result or keeps_old_bits(op), self.kernel.liveness.kept.get(op, ())
        values, surviving = [], self.surviving.get(op, ())
        for unit in register.reg_units():
            old = self._read(op, [unit]) if is_tied or unit in kept or unit in surviving else []
            values.append(self._new(unit, op))
            self.sets.union(values[-1], *old)
        return values

    def _new(self, unit: RegUnit, writer: Op | None) -> Value:
        self.current[unit] = value = Value(unit, writer)
        self.values.append(value)
        return value

    def _keep_overlaps(
        self, op: Op, result: list[Value], sources: Sequence[tuple[int, list[Value]]]
    ) -> None:
        """An MFMA that accumulates in place goes on doing so. A small one may overlap anything."""
        is_early = op.kind is not Kind.MFMA or len(result) > 4
        for at, values in sources:
            shared = {value.unit for value in values} & {value.unit for value in result}
            if shared and (is_early or (at == 3 and len(shared) == len(result))):
                self.sets.union(result[0], values[0])
        for value in result:
            value.clobbers_early = is_early

    def _may_rename(self, op: Op, operands: int) -> bool:
        is_plain = op not in self.kernel.pinned
        hides_some = op.mnemonic.startswith("image_") or "tfe" in op.operands
        return is_plain and not hides_some and len(NUMBERED_REGISTER.findall(op.text)) == operands

    def _places_its_amount(self, op: Op) -> bool:
        return self.kernel.machine.cpu == "gfx90a" and bool(_PLACES_ITS_AMOUNT.match(op.mnemonic))


def _numbered_operands(op: Op) -> list[tuple[int, Register]]:
    return [
        (at, operand.register)
        for at, operand in enumerate(op.operations[0].operands if op.operations else ())
        if isinstance(operand, Reg) and operand.register.file in FILES
    ]


def _takes_either_file(op: Op, at: int) -> bool:
    """Where VGPRs and AGPRs are one pool, an MFMA's factors and memory data may be in either."""
    if op.kind is Kind.MFMA:
        return at in (1, 2)
    if op.kind is Kind.VMEM_WRITE:
        return at == (not op.mnemonic.startswith(_STORES_FIRST_OPERAND))
    if op.kind is Kind.DS_WRITE:
        return at == 1 and len(op.operations[0].operands) == 2
    return op.kind in _LOADS and at == 0
