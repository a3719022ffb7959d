"""Completes the waits and no-ops of rewritten code, on every path through it.

The search has worked out the waits of each body alone. What reaches a body from outside, or by a
branch that skips a load, can call for more.
"""

from collections.abc import Iterable, Iterator, Mapping

from wavesched.checks.guards import GuardComparison
from wavesched.checks.waits.accesses import Access
from wavesched.checks.waits.missing import check_waits, tightest
from wavesched.checks.waits.scoreboard import Pending, Scoreboard, walk
from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.edits import Editor
from wavesched.formats.waits import Waits, counter_limit, stated_waits, wait_instructions
from wavesched.ir import traits
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.transforms.padding import pad_assembly
from wavesched.transforms.reschedule.early_waits import Early, Lacking, with_early_waits
from wavesched.transforms.reschedule.memory_order import races_with_scalar_loads


def completions(
    text: str, original: Function, machine: Machine, placements: Iterable[Early]
) -> Iterator[tuple[Early, str]]:
    """Each lacking wait goes where it is needed, unless an early one has taken its place."""

    def read(version: str) -> tuple[Function, Lacking]:
        function = read_program(version, machine.target_id).function(original.name)
        return function, _lacking(function, original, machine)

    first = read(text)
    for version, placement in with_early_waits(text, *first, machine, placements).items():
        function, lacking = first if version == text else read(version)
        yield placement, _completed(version, function, lacking, machine)


def _lacking(function: Function, original: Function, machine: Machine) -> Lacking:
    lacking: Lacking = {}
    for loose in GuardComparison(original, function, machine).loose():
        lacking.setdefault(loose.op, []).append(loose.pending)
    for missing in check_waits(function, machine).missing:
        lacking.setdefault(missing.before, []).append(missing.pending)

    def visit(op: Op, _: Access, board: Scoreboard) -> None:
        if races_with_scalar_loads(op) and (load := _pending_scalar_load(board)):
            lacking.setdefault(op, []).append(load)
            board.wait(tightest([load]))

    walk(function, machine, visit)
    return lacking


def _pending_scalar_load(board: Scoreboard) -> Pending | None:
    for queue, backlog in board.backlogs.items():
        for one in () if queue.order else backlog.registers.values():
            if one.op.kind is Kind.SMEM:
                return board.pending(queue, one)
    return None


def _completed(text: str, function: Function, lacking: Lacking, machine: Machine) -> str:
    needed = {op: tightest(pending) for op, pending in lacking.items()}
    return pad_assembly(_with_waits(text, function, needed, machine), machine)


def _with_waits(text: str, function: Function, needed: Mapping[Op, Waits], machine: Machine) -> str:
    """A wait that already stands before an instruction is tightened, which saves an issue slot."""
    editor = Editor(text.split("\n"))
    for block in function.blocks:
        for previous, op in zip([None, *block.ops], block.ops, strict=False):
            if waits := dict(needed.get(op, {})):
                if previous and _is_plain_wait(previous):
                    for counter, count in stated_waits(previous, machine).items():
                        if count < waits.get(counter, counter_limit(counter, machine)):
                            waits[counter] = count
                    editor.replace(previous.line)
                editor.insert(op.line, *(f"\t{one}" for one in wait_instructions(waits, machine)))
    return editor.text()


def _is_plain_wait(op: Op) -> bool:
    return op.mnemonic == "s_waitcnt" and traits.HAND_WRITTEN not in op.traits and op.own_line
