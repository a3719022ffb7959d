"""Proves that two versions of a finished function feed every operand the same value.

Each version is evaluated on symbolic values, lane by lane, and both graphs are numbered together.
Registers, copies, dead code and the order of pure instructions leave no trace in the numbers.
What remains must pair off: accesses, barriers, calls and branches, each with equal operands. The
pairs then show whether accesses that may conflict kept their order, and whether each wait that
orders memory still covers what it did. Nothing here asks how the candidate was made.

Wait states are left to the check of hazards. docs/architecture/proof.md lists the assumptions.
"""

from collections.abc import Collection, Iterator

from wavesched.checks.values.diagrams import TooIntricate
from wavesched.checks.values.explanation import explain
from wavesched.checks.values.fences import loosened_waits
from wavesched.checks.values.pairing import Pairing
from wavesched.checks.values.places import places_of
from wavesched.checks.values.registers import illegal_overlaps, launch_changes, unallocated
from wavesched.checks.values.spelling import has_same_instructions, is_same_code, quoted
from wavesched.checks.values.unrun import unrun_objections
from wavesched.checks.values.version import Version
from wavesched.configs.machine import Machine
from wavesched.ir import traits
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import GETS_PC
from wavesched.ir.operands import Expression
from wavesched.ir.program import Program

__all__ = ["has_same_instructions", "is_same_code", "unproved_change", "unproved_unrun_code"]

_OFFSET_WINDOW = 4  # how soon after `s_getpc` its offset is added


def unproved_change(baseline: Function, candidate: Function, machine: Machine) -> str | None:
    """Why `candidate` is not proved to compute what `baseline` does, or None if it is."""
    return _first(_objections(baseline, candidate, machine.with_wave_size(baseline.wave_size)))


def unproved_unrun_code(
    programs: tuple[Program, Program], name: str, machine: Machine, unrun: Collection[Op]
) -> str | None:
    """The same for the instructions of either version that a successful test did not run."""
    return _first(unrun_objections(programs, name, machine, unrun))


def _first(objections: Iterator[str]) -> str | None:
    try:
        return next(objections, None)
    except (TooIntricate, RecursionError):
        return "its masks, loops or waits are too intricate to prove anything about"


def _objections(baseline: Function, candidate: Function, machine: Machine) -> Iterator[str]:
    yield from launch_changes(baseline, candidate)
    places = places_of(baseline, candidate)
    yield from unallocated(baseline, candidate, machine, places.slots)
    if has_same_instructions(baseline, candidate):
        return
    for function in (baseline, candidate):
        yield from _computed_offsets(function)
    old, new = Version(baseline, machine, places), Version(candidate, machine, places)
    if old.flow.shape != new.flow.shape:
        yield "its control flow differs"
    pairing = Pairing(old, new)
    if pairing.lost or pairing.new:
        yield explain(pairing.lost, pairing.new)
    yield from (pairing.describe_swap(*pair) for pair in pairing.swaps())
    yield from illegal_overlaps(old, new)
    yield from loosened_waits(pairing)


def _computed_offsets(function: Function) -> Iterator[str]:
    """Such code depends on its own layout."""
    for block in function.blocks:
        for index, op in enumerate(block.ops):
            is_computed = traits.UNKNOWN_TARGET in op.traits
            if op.mnemonic.startswith(GETS_PC):
                following = block.ops[index + 1 :][:_OFFSET_WINDOW]
                operands = (
                    o for one in following for each in one.operations for o in each.operands
                )
                is_computed = not any(isinstance(operand, Expression) for operand in operands)
            if is_computed:
                yield f"{quoted(op)} depends on where the code lies"
