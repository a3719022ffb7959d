"""Proves the code that a test did not run, in two compiles of one source.

Such compiles may differ too much to be proved equal as a whole, so the code that ran is left to
the test. Each effect that did not run, and each branch into such code, must pair off with equal
operands. Each value that such code leaves behind must be equal to one of the other version. If the
test could have mistaken that value for another, every effect that depends on it must pair off too.
Operands are followed back to the function's entry, through tested code as well.

That assumes three things of the tested code: its other branches go the same way in both versions,
it leaves the same memory for a load to find, and its waits are those that `guards` demands.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from wavesched.checks.values.effects import Effect, Space, spaces_of
from wavesched.checks.values.explanation import explain, explain_new
from wavesched.checks.values.flow import Mark, Run, flow_of
from wavesched.checks.values.graph import Node
from wavesched.checks.values.pairing import Pairing
from wavesched.checks.values.places import places_of
from wavesched.checks.values.registers import launch_changes, unallocated
from wavesched.checks.values.spelling import is_padding
from wavesched.checks.values.version import Version
from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.cold import cold_blocks, never_returning
from wavesched.ir.graphs import reachable
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program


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
    sides = _Untested(old, missed), _Untested(new, missed)
    old_values, new_values = ({node.number for node in side.live} for side in sides)
    settled = (old_values & new_values) - sides[0].confusable() - sides[1].confusable()
    owed = {effect for side in sides for effect in side.owed(settled)}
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


class _Untested:
    """What the code that did not run means for one version, once its values are numbered."""

    def __init__(self, version: Version, missed: Collection[Op]) -> None:
        self.version, self.missed = version, missed
        self.unreached: set[Run] = set()
        for run in version.flow.runs:
            work, sources = _work_of(run), [source for source, _ in run.edges]
            is_cut_off = bool(sources) and self.unreached.issuperset(sources)
            if is_cut_off or (work and all(op in missed for op in work)):
                self.unreached.add(run)
        effects = (effect.node for effect in version.effects())
        self.live = reachable(effects, lambda node: node.inputs)
        self.users: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in self.live:
            for one in node.inputs:
                self.users[one].append(node)
        # The values in which that code leaves its results, with what each was in the test.
        self.exits = {node: tested for node in self.live if (tested := self._as_tested(node))}

    def _as_tested(self, node: Node) -> tuple[int, ...]:
        """A copy makes no value of its own, so every phi counts at which an untested path ends."""
        if node.is_phi:
            edges = self.version.flow.runs[node.position].edges
            pairs = zip(edges, node.inputs, strict=True)
            tested = tuple(one.number for (run, _), one in pairs if run not in self.unreached)
            return tested if len(tested) < len(edges) else ()
        match node.label:
            case "select" if node.op in self.missed:
                return (node.inputs[2].number,)
            case ("layer", _) if node.op in self.missed:
                return (node.inputs[1].number,)
        return ()

    def confusable(self) -> set[int]:
        """The exits that the test could not have told from another value that is in use there."""
        alike: defaultdict[frozenset[int], set[int]] = defaultdict(set)
        for node, tested in self.exits.items():
            alike[frozenset(tested)].add(node.number)
        last_use: defaultdict[int, int] = defaultdict(int)
        for value, users in self.users.items():
            for user in users:
                if user not in self.exits and user.op not in self.missed:
                    last_use[value.number] = max(last_use[value.number], self._end(value, user))
        return {
            node.number
            for node, tested in self.exits.items()
            if len(alike[frozenset(tested)]) > 1
            or (len(set(tested)) == 1 and last_use[tested[0]] >= node.position)
        }

    def _end(self, value: Node, user: Node) -> int:
        """The last run in which the user needs the value, which a loop may put after its own."""
        flow, last = self.version.flow, user.position
        if user.is_phi:
            edges = zip(flow.runs[last].edges, user.inputs, strict=True)
            last = max(source.position for (source, _), one in edges if one is value)
        loop = flow.loops.innermost[last]
        while loop.parent and value.position not in loop.all_blocks:
            last, loop = max(loop.all_blocks), loop.parent
        return last

    def owed(self, settled: Collection[int]) -> Iterator[Effect]:
        """The effects that must be proved. The test vouches for the use of a `settled` exit."""

        def is_open(node: Node) -> bool:
            tested = self.exits.get(node)
            return not tested or not (node.number in settled or set(tested) == {node.number})

        starts = (node for node in self.live if node.op in self.missed or node in self.exits)
        doubtful = reachable(
            filter(is_open, starts), lambda node: filter(is_open, self.users[node])
        )
        for run, events in zip(self.version.flow.runs, self.version.events, strict=True):
            effects = [event.effect for event in events if event.effect]
            # Only accesses that have partners can be shown to keep their order.
            touched = written = Space.NONE
            for spaces in (spaces_of(effect.op) for effect in effects if effect.op in self.missed):
                touched, written = touched | spaces[0], written | spaces[1]
            leads_there = not self.unreached.isdisjoint(run.successors)
            for effect in effects:
                touches, writes = spaces_of(effect.op)
                may_conflict = touches & written or writes & touched
                if (
                    effect.node in doubtful
                    or may_conflict
                    or (leads_there and effect.op is run.branch)
                ):
                    yield effect
