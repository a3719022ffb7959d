"""Completes the waits and no-ops of rewritten code, on every path through it.

The search has worked out the waits of each body alone. What reaches a body from outside, or by a
branch that skips a load, can call for more.
"""

from collections.abc import Iterator, Mapping
from itertools import chain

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
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import Kind
from wavesched.transforms.padding import pad_assembly
from wavesched.transforms.reschedule.memory_order import races_with_scalar_loads

Lacking = dict[Op, list[Pending]]  # what must finish before each instruction


def completions(text: str, original: Function, machine: Machine) -> Iterator[str]:
    """Loads that are pending as a loop is entered may need tighter waits than its own do.

    Then there are two versions: one waits for them before the loop, and one in every iteration.
    """
    function = read_program(text, machine.target_id).function(original.name)
    lacking = _lacking(function, original, machine)
    yield _completed(text, function, lacking, machine)
    if (early := _with_waits_before_loops(text, function, lacking, machine)) != text:
        function = read_program(early, machine.target_id).function(original.name)
        yield _completed(early, function, _lacking(function, original, machine), machine)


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


def _with_waits_before_loops(
    text: str, function: Function, lacking: Lacking, machine: Machine
) -> str:
    blocks, tree, sources = function.blocks, loop_tree(function), function.predecessors()
    block_of = {op: index for index, block in enumerate(blocks) for op in block.ops}
    intruders: dict[Op, set[Op]] = {}  # by the last instruction before a loop
    for op, pending in lacking.items():
        loop = tree.innermost[block_of[op]]
        outside = {one.op for one in pending if block_of.get(one.op) not in loop.all_blocks}
        for source in sources[loop.header] if loop.depth and outside else ():
            if source not in loop.all_blocks:
                intruders.setdefault(blocks[source].ops[-1], set()).update(outside)
    needed: dict[Op, Waits] = {}

    def visit(op: Op, access: Access, board: Scoreboard) -> None:
        if op in intruders:
            (after := board.copy()).run(op, access)
            needed[op] = tightest(
                after.pending(queue, one)
                for queue, backlog in after.backlogs.items()
                for one in chain(backlog.registers.values(), *backlog.traffic.values())
                if one.op in intruders[op]
            )

    if intruders:
        walk(function, machine, visit)
    editor = Editor(text.split("\n"))
    for op, waits in needed.items():
        lines = (f"\t{wait}" for wait in wait_instructions(waits, machine))
        editor.insert(op.line + (op.kind is not Kind.BRANCH), *lines)
    return editor.text()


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
