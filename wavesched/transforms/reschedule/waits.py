"""Completes the waits and no-ops of rewritten code, on every path through it.

The search has worked out the waits of each body alone. What reaches a body from outside, or by a
branch that skips a load, can call for more.
"""

from collections.abc import Mapping

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.edits import Editor
from wavesched.formats.waits import Waits, counter_limit, stated_waits, wait_instructions
from wavesched.ir import traits
from wavesched.ir.code import Function, Op
from wavesched.transforms.padding import pad_assembly
from wavesched.verify.guards import GuardComparison
from wavesched.verify.waits.missing import check_waits, tightest
from wavesched.verify.waits.scoreboard import Pending


def completed(text: str, original: Function, machine: Machine) -> str:
    function = read_program(text, machine.target_id).function(original.name)
    pending: dict[Op, list[Pending]] = {}
    for loose in GuardComparison(original, function, machine).loose():
        pending.setdefault(loose.op, []).append(loose.pending)
    for missing in check_waits(function, machine).missing:
        pending.setdefault(missing.before, []).append(missing.pending)
    needed = {op: tightest(found) for op, found in pending.items()}
    return pad_assembly(with_waits(text, function, needed, machine), machine)


def with_waits(text: str, function: Function, needed: Mapping[Op, Waits], machine: Machine) -> str:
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
