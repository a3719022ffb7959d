"""Adds the wait states and memory waits that finished code lacks, and changes nothing else.

This must be the last step of a build: any later pass that removes an instruction may reopen a
hazard that the instruction was covering.
"""

from collections.abc import Callable, Mapping, Sequence

from wavesched.checks.guards import GuardComparison
from wavesched.checks.waits.missing import MissingWait, check_waits, tightest
from wavesched.checks.waits.scoreboard import Pending
from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.nops import NopWriter
from wavesched.formats.waits import wait_instructions
from wavesched.ir.code import Function, Op
from wavesched.ir.program import Program
from wavesched.model.hazards.check import HazardCheck
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.pinned import pinned_code
from wavesched.transforms.padding.inserter import Inserter

Reader = Callable[[str], Program]
_MOST_ROUNDS = 3


def pad_assembly(text: str, machine: Machine, read: Reader | None = None) -> str:
    """The text with the waits and no-ops that it lacks, those of cautions included.

    Runs of `s_nop` are merged where nothing depends on their size. `read` reads the text, if it
    is more than compilers print. Raises InputError if something missing cannot be added.
    """
    read = read or (lambda source: read_program(source, machine.target_id))
    program = read(text)
    inserter = _inserter(text, program, machine)
    for function in program.functions:
        waits = _instructions(_by_place(check_waits(function, machine).missing), machine)
        _pad(inserter, function, waits, machine)
    if (padded := inserter.text()) != text:
        for function in read(padded).functions:
            _refuse_shortfalls(function, machine)
            for wait in check_waits(function, machine).missing:
                raise InputError(f"cannot wait before {wait.before.text[:60]!r} ({wait.reason})")
    return padded


def pad_mir(text: str, machine: Machine, read: Callable[[str], list[Function]]) -> str:
    """The text with the no-ops that it lacks. LLVM adds memory waits to MIR itself."""
    inserter = Inserter(NopWriter(text, True, rules_for(machine).rule_set.longest_nop), [], {})
    for function in read(text):
        _pad(inserter, function, {}, machine)
    for function in read(padded := inserter.text()):
        _refuse_shortfalls(function, machine)
    return padded


def restore_waits(baseline: Function, text: str, machine: Machine) -> str:
    """The text with the waits that its namesake of `baseline` has lost before barriers and such.

    What no wait can mend, such as a missing barrier, is left for `lost_guards` to find.
    """
    for _ in range(_MOST_ROUNDS):
        program = read_program(text, machine.target_id)
        pending: dict[Op, list[Pending]] = {}
        for loose in GuardComparison(baseline, program.function(baseline.name), machine).loose():
            pending.setdefault(loose.op, []).append(loose.pending)
        if not pending:
            break
        inserter = _inserter(text, program, machine)
        for op, instructions in _instructions(pending, machine).items():
            inserter.insert(op, instructions)
        text = inserter.text()
    return text


def _inserter(text: str, program: Program, machine: Machine) -> Inserter:
    writer = NopWriter(text, False, rules_for(machine).rule_set.longest_nop)
    return Inserter(writer, program.functions, pinned_code(program, machine))


def _by_place(waits: Sequence[MissingWait]) -> dict[Op, list[Pending]]:
    pending: dict[Op, list[Pending]] = {}
    for wait in waits:
        pending.setdefault(wait.before, []).append(wait.pending)
    return pending


def _instructions(pending: Mapping[Op, list[Pending]], machine: Machine) -> dict[Op, list[str]]:
    return {op: wait_instructions(tightest(ops), machine) for op, ops in pending.items()}


def _pad(
    inserter: Inserter, function: Function, waits: dict[Op, list[str]], machine: Machine
) -> None:
    """Each added wait is also a wait state, so it may save a no-op."""
    check = HazardCheck(function, rules_for(machine))
    for gap in check.padding({op: len(lines) for op, lines in waits.items()}):
        inserter.fill(gap, waits.get(gap.before, []) if gap.before else [])


def _refuse_shortfalls(function: Function, machine: Machine) -> None:
    for shortfall in HazardCheck(function, rules_for(machine)).shortfalls():
        raise InputError(
            f"cannot pad before {shortfall.later.text[:60]!r} ({shortfall.need.rule}); "
            "if it is inline asm, add the wait states to its source"
        )
