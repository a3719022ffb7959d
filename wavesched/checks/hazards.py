"""Checks finished code for missing wait states and missing memory waits."""

from collections.abc import Iterable

from wavesched.checks.waits.missing import MissingWait, check_waits, tightest
from wavesched.configs.machine import Machine
from wavesched.formats.waits import wait_instructions
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program
from wavesched.model.hazards.check import HazardCheck, Shortfall
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.pinned import pinned_code
from wavesched.results.hazards import HazardResult, Place, SpareNop, Unchecked, Violation


def check_program(program: Program, machine: Machine) -> HazardResult:
    """The code is clean if the result has no `violations` and nothing is `unread`."""
    result = check_wait_states(program.functions, machine)
    for function in program.functions:
        findings = check_waits(function, machine)
        result.violations += (_lacking_wait(function, one, machine) for one in findings.missing)
        result.warnings += (_lacking_wait(function, one, machine) for one in findings.at_barriers)
    if result.unneeded_nops:
        pinned = {(op.line, op.address) for op in pinned_code(program, machine)}
        spare = result.unneeded_nops
        result.unneeded_nops = [nop for nop in spare if (nop.line, nop.address) not in pinned]
    rank = {function.name: index for index, function in enumerate(program.functions)}
    result.violations.sort(key=lambda v: (rank[v.function], v.later.address or 0, v.later.line))
    return result


def check_wait_states(functions: Iterable[Function], machine: Machine) -> HazardResult:
    """The part of the check that also holds for MIR, whose memory waits are still to come."""
    rules = rules_for(machine)
    result = HazardResult(cpu=machine.cpu, xnack=machine.xnack)
    families: dict[str, list[int]] = {name: [] for name in rules.rule_set.unchecked}
    opcodes: dict[str, list[int]] = {}
    for function in functions:
        check = HazardCheck(function, rules)
        result.instructions += sum(bool(step.op) + len(step.nops) for step in check.steps)
        result.nop_wait_states += check.nop_wait_states()
        for shortfall in check.shortfalls():
            findings = result.violations if shortfall.is_violation else result.cautions
            findings.append(_lacking_states(function, shortfall))
        result.unneeded_nops += [
            SpareNop(**dict(place_of(nop)), function=function.name, spare=spare)
            for nop, spare in check.spare_nops()
        ]
        for op, names in check.unchecked():
            for name in names:
                families[name].append(op.line)
            if op.kind is Kind.UNKNOWN:
                opcodes.setdefault(op.opcode, []).append(op.line)
    result.unchecked = [
        Unchecked(kind="opcode", name=name, lines=lines) for name, lines in opcodes.items()
    ] + [
        Unchecked(kind="family", name=name, lines=lines)
        for name, lines in families.items()
        if lines or not rules.rule_set.unchecked[name].only_if_present
    ]
    return result


def place_of(op: Op) -> Place:
    return Place(line=op.line, text=op.text, address=op.address)


def _lacking_states(function: Function, shortfall: Shortfall) -> Violation:
    """A violation counts the wait states that the ISA requires, and a caution those of LLVM."""
    excused = shortfall.caution if shortfall.is_violation else 0
    return Violation(
        function=function.name,
        rule=shortfall.need.rule,
        earlier=place_of(shortfall.earlier),
        later=place_of(shortfall.later),
        required=shortfall.need.wait_states - excused,
        missing=shortfall.missing - excused,
        valu_only=shortfall.need.valu_only,
    )


def _lacking_wait(function: Function, wait: MissingWait, machine: Machine) -> Violation:
    return Violation(
        function=function.name,
        rule=wait.reason,
        earlier=place_of(wait.pending.op),
        later=place_of(wait.before),
        required=1,
        missing=1,
        valu_only=False,
        wait=wait_instructions(tightest([wait.pending]), machine)[0],
    )
