"""Writes an order and its registers into the text, and leaves every other line where it is."""

import re
from collections.abc import Iterator, Mapping, Sequence

from wavesched.formats.edits import Edits
from wavesched.formats.waits import Waits, wait_instructions
from wavesched.ir.code import DEBUG_LABELS, Op
from wavesched.transforms.reschedule.assignment import FILE_NAMES, FILE_SIZE
from wavesched.transforms.reschedule.bodies import ASM_MARK, LOCATION, Kernel
from wavesched.transforms.reschedule.lifetimes import number_of
from wavesched.transforms.reschedule.lifting import Lifted, LiftedRun
from wavesched.transforms.reschedule.webs import NUMBERED_REGISTER, Web

_ONLY_ONCE = re.compile(r" (prologue_end|epilogue_begin)\b")
# What llc says of registers that hold nothing, which renaming would make untrue.
_STALE_COMMENT = re.compile(r"\s*; (implicit-def|kill): ")


def rewritten(
    kernel: Kernel,
    lifted: Lifted,
    order: Sequence[int],
    shifts: Mapping[Web, int],
    waits: Mapping[int, Waits],
) -> Edits:
    """`shifts` is how far each web has moved, and `waits` what stands before each node."""
    edits: Edits = {}
    for run in lifted.runs:
        if run.run.ops:
            nodes = order[run.nodes.start : run.nodes.stop]
            placed = [(lifted.originals[node], waits.get(node, {})) for node in nodes]
            edits |= _RunWriter(kernel, run, shifts).edits(placed)
    return edits


class _RunWriter:
    """A line that is no instruction goes with one, or else keeps its place among them."""

    def __init__(self, kernel: Kernel, run: LiftedRun, shifts: Mapping[Web, int]) -> None:
        self.kernel, self.run, self.shifts = kernel, run, shifts
        self.ops = ops = run.run.ops
        self.first, self.last = ops[0].line, ops[-1].line
        self.attached: dict[Op, list[str]] = {}  # the lines that go above an instruction
        self.staying: dict[int, list[str]] = {}  # by the number of nodes above them
        self._sort_lines()

    def edits(self, placed: Sequence[tuple[Op, Waits]]) -> Edits:
        return {number: [] for number in range(self.first, self.last + 1)} | {
            self.first: list(self._lines(placed))
        }

    def _sort_lines(self) -> None:
        kernel, count, waiting = self.kernel, 0, list[str]()
        masked = {op for stretch in self.run.run.stretches for op in stretch[1:]}
        for op in self.ops:
            barriers = {number for number, _ in kernel.sched_barriers_above(op)}
            for number in kernel.lines_above(op) if op is not self.ops[0] else ():
                line = kernel.lines[number - 1]
                if number in barriers:
                    count += 1
                elif any(kind.match(line) for kind in (LOCATION, ASM_MARK, _STALE_COMMENT)):
                    continue
                elif line.lower().split()[:1] == [".file"]:  # it must precede each `.loc` of it
                    self.staying.setdefault(0, []).append(line)
                elif (op in masked or op in kernel.pinned) and not _is_for_debuggers(line):
                    waiting.append(line)
                else:
                    self.staying.setdefault(count, []).append(line)
            if not kernel.is_derived(op):
                self.attached[op], waiting = waiting, []
                count += 1

    def _lines(self, placed: Sequence[tuple[Op, Waits]]) -> Iterator[str]:
        kernel, location = self.kernel, self.kernel.locations.get(self.ops[0])
        statements = kernel.statements(self.run.run)
        opening, closing = ({ops[end] for ops in statements} for end in (0, -1))
        # The marks around the run's first and last instruction lie outside of its lines.
        yield from ["\t;;#ASMEND"] * (self.ops[0] in kernel.inline_asm)
        for count, (op, waits) in enumerate(placed):
            yield from self.staying.get(count, ())
            yield from self.attached.get(op, ())
            if (own := kernel.locations.get(op, location)) != location and own:
                yield _ONLY_ONCE.sub("", location := own)
            yield from (f"\t{wait}" for wait in wait_instructions(waits, kernel.machine))
            yield from ["\t;;#ASMSTART"] * (op in opening)
            yield self._renamed(op)
            yield from ["\t;;#ASMEND"] * (op in closing)
        yield from self.staying.get(len(placed), ())
        if (own := kernel.locations.get(self.ops[-1])) and own != location:
            yield _ONLY_ONCE.sub("", own)
        yield from ["\t;;#ASMSTART"] * (self.ops[-1] in kernel.inline_asm)

    def _renamed(self, op: Op) -> str:
        line, operands = self.kernel.lines[op.line - 1], self.run.values.operands.get(op, [])
        if not any(self.shifts.get(value.web) for _, value in operands):
            return line
        names = []
        for register, value in operands:
            file, first = divmod(number_of(value.unit) + self.shifts.get(value.web, 0), FILE_SIZE)
            names.append(str(register._replace(name=FILE_NAMES[file], first=first)))
        return line.replace(op.text, NUMBERED_REGISTER.sub(lambda _: names.pop(0), op.text), 1)


def _is_for_debuggers(line: str) -> bool:
    return line.lstrip().startswith((*DEBUG_LABELS, ".cfi_"))
