"""Proves the code that a test did not run, in two compiles of one source.

Such compiles may differ too much to be proved equal as a whole, so the code that ran is left to
the test. What must pair off, with equal operands, is each effect that did not run, each that
depends on a value from code that did not run, and each branch into such code. Their operands are
followed back to the function's entry, through tested code too.

That assumes three things of the tested code: its other branches go the same way in both versions,
it leaves the same memory for a load to find, and its waits are those that `guards` demands.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.cold import cold_blocks, never_returning
from wavesched.ir.graphs import reachable
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program
from wavesched.verify.values.effects import Effect, Space, spaces_of
from wavesched.verify.values.explanation import explain, explain_new
from wavesched.verify.values.flow import Mark, Run, flow_of
from wavesched.verify.values.graph import Node
from wavesched.verify.values.pairing import Pairing
from wavesched.verify.values.places import places_of
from wavesched.verify.values.registers import launch_changes, unallocated
from wavesched.verify.values.spelling import is_padding
from wavesched.verify.values.version import Version


def unrun_objections(
    programs: tuple[Program, Program], name: str, machine: Machine, unrun: Collection[Op]
) -> Iterator[str]:
    """Of code that can only end in a trap, we show no more than that it still does."""
    baseline, candidate = functions = [program.function(name) for program in programs]
    doomed = [_doomed_blocks(program, name) for program in programs]
    if doomed[0] and not doomed[1]:
        yield "the baseline's trap is gone"
    runs = (run for pair in zip(functions, doomed, strict=True) for run in flow_of(*pair).runs)
    missed = {op for run in runs for op in _work_of(run) if op in unrun}
    if not missed:
        return
    yield from launch_changes(baseline, candidate)
    machine = machine.with_wave_size(baseline.wave_size)
    places = places_of(baseline, candidate, were_tested=True)
    yield from unallocated(baseline, candidate, machine, places.slots)
    old = Version(baseline, machine, places, doomed[0])
    new = Version(candidate, machine, places, doomed[1])
    if old.flow.shape != new.flow.shape:
        yield "its control flow differs"
    pairing = Pairing(old, new)
    owed = {*_owed(old, missed), *_owed(new, missed)}
    if lost := [effect for effect in pairing.lost if effect in owed]:
        yield explain(lost, pairing.new)
    yield from (explain_new(effect, pairing.lost) for effect in pairing.new if effect in owed)
    for pair in pairing.swaps():
        if any(one.op in missed or pairing.partners[one].op in missed for one in pair):
            yield pairing.describe_swap(*pair)


def _doomed_blocks(program: Program, name: str) -> set[int]:
    """A trap at the very start is a header, which firmware that preloads arguments skips."""
    blocks = cold_blocks(program.function(name), never_returning(program.functions))
    return set() if 0 in blocks else blocks


def _work_of(run: Run) -> list[Op]:
    """Without the header that loads a kernel's arguments, which the entry's values stand for."""
    start = run.items.index(Mark.SECOND_ENTRY) if Mark.SECOND_ENTRY in run.items else 0
    ops = (item for item in run.items[start:] if isinstance(item, Op))
    return [op for op in ops if not is_padding(op) and op.kind is not Kind.BRANCH]


def _owed(version: Version, missed: Collection[Op]) -> Iterator[Effect]:
    """The effects that the test says too little about."""
    unreached = _unreached(version, missed)
    untested = _untested_values(version, missed, unreached)
    for run, events in zip(version.flow.runs, version.events, strict=True):
        effects = [event.effect for event in events if event.effect]
        # Only accesses that have partners can be shown to keep their order.
        touched = written = Space.NONE
        for spaces in (spaces_of(effect.op) for effect in effects if effect.op in missed):
            touched, written = touched | spaces[0], written | spaces[1]
        for effect in effects:
            touches, writes = spaces_of(effect.op)
            leads_there = effect.op is run.branch and not unreached.isdisjoint(run.successors)
            if effect.node in untested or leads_there or touches & written or writes & touched:
                yield effect


def _unreached(version: Version, missed: Collection[Op]) -> set[Run]:
    found: set[Run] = set()
    for run in version.flow.runs:
        work = _work_of(run)
        is_cut_off = bool(run.edges) and all(source in found for source, _ in run.edges)
        if is_cut_off or (work and all(op in missed for op in work)):
            found.add(run)
    return found


def _untested_values(version: Version, missed: Collection[Op], unreached: set[Run]) -> set[Node]:
    """A copy makes no value of its own, but shows in the phi at which its path ends."""
    joins = {successor.position for run in unreached for successor in run.successors}
    users: defaultdict[Node, list[Node]] = defaultdict(list)
    for node in version.graph.nodes:
        for one in node.inputs:
            users[one].append(node)
    nodes = version.graph.nodes
    starts = (
        node for node in nodes if node.op in missed or (node.is_phi and node.position in joins)
    )
    return set(reachable(starts, users.__getitem__))
