"""The pipelines that a module's scheduling hints ask for, and how many slots its code fills.

LLVM's schedulers move the group barriers too, and do not keep them in order. So what a region asks
for is read before scheduling, and later code is only searched for that region.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from wavesched.formats.logs.igrouplp import Application
from wavesched.ir.code import Function, Op, nodes_in, unbundled
from wavesched.ir.masks import ALL_BITS
from wavesched.ir.opcodes import DS, MEMORY, Kind
from wavesched.ir.region import Group
from wavesched.model.groups.barriers import barriers_in, is_hint, strategy_in
from wavesched.model.groups.finished import is_added_late, read_hinted_assembly
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.pipelines import (
    PLAIN_STRATEGIES,
    Assignment,
    Pipeline,
    at_most,
    member_count,
    pipelines_over,
    strategy_groups,
)
from wavesched.model.regions.describe import ends_region, immediates

_NEVER_ADDED = DS | {Kind.MFMA, Kind.TRANS}  # no pass after selection makes or drops these
LANDMARKS = MEMORY - {Kind.SMEM} | {Kind.MFMA, Kind.TRANS, Kind.NOTE, Kind.SCHED_BARRIER}

Signature = tuple[tuple[int, ...], ...]  # the operands of each hint


@dataclass(frozen=True, eq=False)
class Request:
    """One region before scheduling, and its pipelines."""

    ops: Sequence[Op]
    pipelines: list[Pipeline]

    @cached_property
    def groups(self) -> list[Group]:
        """By class alone, since later code does not show which instruction was above a barrier."""
        return [
            Group(mask=group.mask, size=group.size, sync=pipeline.sync)
            for pipeline in self.pipelines
            for group in pipeline.groups
            if group.capacity
        ]

    def distance_to(self, ops: Sequence[Op]) -> tuple[int, ...]:
        """How unlike this region some later code with the same hints is."""
        ours, theirs = unbundled(self.ops), unbundled(ops)
        moved = sum(a != b for a, b in zip(_signature(ours), _signature(theirs), strict=True))
        lost = _vector_mnemonics(ours) - _vector_mnemonics(theirs)
        return _difference(landmarks(ours), landmarks(theirs)).total(), lost.total(), moved


@dataclass(frozen=True)
class Delivery:
    """One region of finished code, against what it asked for."""

    request: Request
    ops: list[Op]  # without what was added after scheduling

    @cached_property
    def pipelines(self) -> dict[int, Pipeline]:
        """By sync id, the pipelines that were asked for, with these instructions as candidates."""
        return {one.sync: one.among(self.ops) for one in self.request.pipelines}

    @cached_property
    def assignments(self) -> dict[int, Assignment]:
        """By sync id, who fills the slots. It is never more than the source had candidates for."""
        order = range(len(self.ops))
        return {
            asked.sync: at_most(slot_bound(asked), self.pipelines[asked.sync].assignment(order))
            for asked in self.request.pipelines
        }

    def filled(self, sync: int | None = None) -> int:
        return sum(member_count(one) for k, one in self.assignments.items() if sync in (None, k))


class KeptPipeline(NamedTuple):
    """A pipeline over these instructions of finished code, and the slots that it must fill."""

    pipeline: Pipeline
    ops: Sequence[Op]
    wanted: int

    @property
    def is_short(self) -> bool:
        return self.pipeline.filled_by(range(len(self.ops))) < self.wanted


@dataclass
class Hints:
    """What one module asks for. `applications` tell what its iglp_opt 1 and 2 came to."""

    applications: list[Application] = field(default_factory=list)
    # By function and by their hints in any order, the regions in layout order.
    _requests: dict[tuple[str, Signature], list[Request]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, unscheduled: Iterable[Function], applications: Iterable[Application] = ()
    ) -> "Hints":
        """`unscheduled` is the module's MIR before the machine scheduler."""
        hints = cls(list(applications))
        for function in unscheduled:
            for block in function.blocks:
                for run in filter(_signature, _runs(block.ops)):
                    groups = barriers_in(run) + hints._strategy_groups(function.name, run)
                    request = Request(run, pipelines_over(nodes_in(run), groups))
                    hints._requests.setdefault(_key(function.name, run), []).append(request)
        return hints

    def requests(self) -> Iterator[tuple[str, Request]]:
        """Each hinted region, with the name of its function."""
        return ((name, one) for (name, _), alike in self._requests.items() for one in alike)

    def fields_in(self, function_name: str, ops: Sequence[Op]) -> dict[str, Any]:
        """A region's `groups` and `iglp_opt`. Where it has both, the groups spell out the two."""
        request = self.request_for(function_name, ops)
        source = request.ops if request else ops
        groups, strategy = barriers_in(source), strategy_in(source)
        if request and source[0] is not ops[0]:
            groups = _after_scheduling(groups, request)
        if groups or strategy not in PLAIN_STRATEGIES:
            groups += self._strategy_groups(function_name, source)
            strategy = None if strategy in PLAIN_STRATEGIES else strategy
        return {"groups": groups, "iglp_opt": strategy}

    def groups_in(self, function_name: str, ops: Sequence[Op]) -> list[Group]:
        """The groups that a region's finished code will be judged by, from its MIR at any stage."""
        request = self.request_for(function_name, ops)
        return request.groups if request else []

    def filled_in(self, assembly: str, sync: int | None = None) -> dict[str, int]:
        """By function, how many slots finished assembly fills in order; with `sync`, of that id."""
        return {
            function.name: sum(one.filled(sync) for one in self.deliveries(function))
            for function in read_hinted_assembly(assembly)
        }

    def deliveries(self, finished: Function) -> Iterator[Delivery]:
        """The hinted regions of a function from `read_hinted_assembly`."""
        taken: set[Request] = set()
        for block in finished.blocks:
            ops: list[Op] = []
            for run in _runs(block.ops):
                # A late pass may have cut a region in two, so hints that match none are kept.
                joined = [*ops, *run] if _signature(ops) else run
                for attempt in joined, run:
                    if request := self.request_for(finished.name, attempt, taken):
                        taken.add(request)
                        known = {op.mnemonic for op in unbundled(request.ops)}
                        yield Delivery(request, [o for o in attempt if not is_added_late(o, known)])
                        joined = []
                        break
                ops = joined

    def request_for(
        self, function_name: str, ops: Sequence[Op], besides: Container[Request] = ()
    ) -> Request | None:
        """The region that `ops` came from."""
        alike = self._requests.get(_key(function_name, ops), ())
        left = [request for request in alike if request not in besides]
        same = [request for request in left if request.ops[0] is ops[0]]
        return min(same or left, key=lambda request: request.distance_to(ops), default=None)

    def _strategy_groups(self, function_name: str, ops: Sequence[Op]) -> list[Group]:
        """The log shows no sizes, so a logged group is as large as LLVM made it."""
        strategy, members = strategy_in(ops), unbundled(ops)
        if strategy is None:
            return []
        if strategy in PLAIN_STRATEGIES:
            # Among stated groups, the strategy's spare first one would count as a slot.
            return strategy_groups(strategy, members)[bool(barriers_in(ops)) :]
        kinds = Counter(op.kind for op in members if not op.is_debug)
        differences = [
            (difference.total(), application)
            for application in self.applications
            if application.function == function_name
            and any(text.startswith(f"IGLP_OPT {strategy}") for text in application.texts)
            for difference in [_difference(Counter(application.kinds), kinds)]
            if not difference.keys() & _NEVER_ADDED
        ]
        if not differences:
            return []
        _, logged = min(differences, key=lambda entry: entry[0])
        return [
            Group(mask=logged.masks[number], size=len(group))
            for number, group in sorted(logged.members.items())
            if group and not logged.texts[group[0]].startswith("SCHED_GROUP_BARRIER")
        ]


def landmarks(ops: Sequence[Op]) -> Counter[Kind]:
    """What a run of code keeps through every pass, and can be recognised by."""
    return Counter(op.kind for op in ops if op.kind in LANDMARKS and not op.is_debug)


def _after_scheduling(barriers: list[Group], request: Request) -> list[Group]:
    """The barriers for a region that has been scheduled: any instruction may now fill a group.

    A group that had no candidates still has none.
    """
    groups = {pipeline.sync: iter(pipeline.groups) for pipeline in request.pipelines}
    return [
        barrier.model_copy(update={"above": None if next(groups[barrier.sync]).candidates else 0})
        for barrier in barriers
    ]


def _runs(ops: Iterable[Op]) -> Iterator[list[Op]]:
    return (list(run) for ends, run in groupby(ops, ends_region) if not ends)


def _signature(ops: Sequence[Op]) -> Signature:
    """The group barriers and strategies. The embedded LLVM is not given undefined mask bits."""
    hints = (op for op in unbundled(ops) if is_hint(op) and op.mnemonic != "sched_barrier")
    return tuple((first & ALL_BITS, *rest) for first, *rest in filter(None, map(immediates, hints)))


def _key(function_name: str, ops: Sequence[Op]) -> tuple[str, Signature]:
    return function_name, tuple(sorted(_signature(ops)))


def _vector_mnemonics(ops: Sequence[Op]) -> Counter[str]:
    return Counter(op.mnemonic for op in ops if op.kind is Kind.VALU)


def _difference(one: Counter[Kind], other: Counter[Kind]) -> Counter[Kind]:
    return (one - other) + (other - one)
