"""The values and webs of a body as the flat arrays of an `Assignment`."""

from typing import NamedTuple

import numpy as np

from wavesched.ir.code import Op, RegUnit
from wavesched.ir.opcodes import MEMORY
from wavesched.model.native import as_table
from wavesched.transforms.reschedule.assignment import (
    FILE_NAMES,
    FILE_SIZE,
    NONE,
    SGPR_FILE,
    Assignment,
    Lifetime,
    Placement,
)
from wavesched.transforms.reschedule.lifting import Lifted, LiftedRun
from wavesched.transforms.reschedule.webs import Value, Web

JOURNAL_SIZE = 1 << 12


class Counts(NamedTuple):
    vgprs: int
    agprs: int
    sgprs: int


def number_of(unit: RegUnit) -> int:
    return unit[1] + FILE_SIZE * FILE_NAMES.index(unit[0])


def assignment_of(lifted: Lifted, held: Counts, most: Counts) -> tuple[Assignment, list[Web]]:
    """The registers as they are, and the webs in the order of the assignment's rows."""
    rows, webs = _Rows(lifted), []
    for run in lifted.runs:
        for web in dict.fromkeys(value.web for value in run.values.values):
            rows.add_web(web, run)
            webs.append(web)
    # A last row of each table says where the one before it ends.
    for number, start, end in [*_passing(lifted), [0, 0, 0]]:
        rows.add_passing(number, start, end)
    file_starts = FILE_SIZE * np.arange(len(FILE_NAMES))
    assignment = Assignment(
        value=as_table(Lifetime, np.array(rows.lifetimes, np.int64)),
        web=as_table(Placement, np.array(rows.placements, np.int64)),
        readers=np.array(rows.readers, np.int64),
        touched_at=np.cumsum([0, *map(len, rows.touched)]),
        touched=np.array([value for values in rows.touched for value in values], np.int64),
        first_in=np.zeros(len(FILE_NAMES) * FILE_SIZE, np.int64),
        held_ends=file_starts + held,
        ends=file_starts + most,
        journal=np.zeros(JOURNAL_SIZE, np.int64),
    )
    return assignment, webs


class _Rows:
    def __init__(self, lifted: Lifted) -> None:
        self.is_unified = lifted.problem.machine.family.registers.unified
        self.node_of = {op: node for node, op in enumerate(lifted.originals)}
        self.placements: list[tuple[int, ...]] = []
        self.lifetimes: list[tuple[int, ...]] = []
        self.readers: list[int] = []
        self.touched: list[list[int]] = [[] for _ in lifted.originals]

    def add_web(self, web: Web, run: LiftedRun) -> None:
        numbers = [number_of(value.unit) for value in web.values]
        base, index = min(numbers), len(self.placements)
        is_scalar = base // FILE_SIZE == SGPR_FILE
        alignment = min(
            4 if is_scalar else 2 if self.is_unified else 1, 4 if web.widest > 2 else web.widest
        )
        fits_either_file = web.fits_either_file and self.is_unified and not is_scalar
        stride, width = 0 if web.is_fixed else alignment, max(numbers) - base + 1
        self.placements.append((base, width, stride, fits_either_file, len(self.lifetimes)))
        for value, number in zip(web.values, numbers, strict=True):
            readers = [self.node_of[op] for op in _holders(value, web)]
            writer = self.node_of[value.writer] if value.writer else NONE
            for node in dict.fromkeys([*readers, writer] if value.writer else readers):
                self.touched[node].append(len(self.lifetimes))
            start = int(not value.clobbers_early) if value.writer else 2 * run.nodes.start
            times = (
                writer,
                start,
                2 * run.nodes.stop * value.is_live_out,
                max(readers, default=NONE),
            )
            self.lifetimes.append((index, number - base, *times, len(self.readers), NONE))
            self.readers += readers

    def add_passing(self, number: int, start: int, end: int) -> None:
        web = len(self.placements)
        self.placements.append((number, 1, 0, False, len(self.lifetimes)))
        self.lifetimes.append((web, 0, NONE, start, end, NONE, len(self.readers), NONE))


def _holders(value: Value, web: Web) -> list[Op]:
    """A part of a load's result that nothing reads is in flight until the rest has been awaited."""
    if value.readers or value.writer is None or value.writer.kind not in MEMORY:
        return value.readers
    firsts = (one.readers[0] for one in web.values if one.writer is value.writer and one.readers)
    return sorted(firsts, key=lambda op: op.line)[:1]


def _passing(lifted: Lifted) -> list[list[int]]:
    """Each register that is live through runs that do not name it, from when and until when."""
    spans: list[list[int]] = []
    latest: dict[int, list[int]] = {}
    for run in lifted.runs:
        start, end = 2 * run.nodes.start, 2 * run.nodes.stop
        for number in sorted(map(number_of, run.values.passing)):
            if number in latest and latest[number][2] == start - 2:
                latest[number][2] = end
            else:
                spans.append([number, start, end])
                latest[number] = spans[-1]
    return spans
