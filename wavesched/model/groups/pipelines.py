"""Group pipelines: which instructions may fill which slots, and which of them do in an order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from wavesched.ir.code import Op
from wavesched.ir.masks import MASK_BITS, matches
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Group, Region

# iglp_opt 0 and 3 repeat one MFMA and then this group. The other strategies need LLVM's log.
PLAIN_STRATEGIES = {0: Group(mask=MASK_BITS["ds"], size=2), 3: Group(mask=MASK_BITS["trans"])}
_ONE_MFMA = Group(mask=MASK_BITS["mfma"])
_ROUNDS_PER_MFMA = 3

Assignment = list[list[int]]  # the members of each group of a pipeline


@dataclass(frozen=True)
class SchedGroup:
    """One group of a pipeline. A bundle is one candidate, named by its first member."""

    mask: int
    size: int
    candidates: tuple[int, ...]

    @property
    def capacity(self) -> int:
        return min(self.size, len(self.candidates))


@dataclass(frozen=True)
class Pipeline:
    """An order fills a slot when its member comes after the members of all earlier groups."""

    sync: int
    groups: tuple[SchedGroup, ...]
    surplus: int = 0  # slots of an iglp_opt that nobody expects to be filled

    @property
    def group_slots(self) -> int:
        return sum(group.size for group in self.groups if group.mask) - self.surplus

    @cached_property
    def group_of_slot(self) -> list[int]:
        """Slots beyond a group's capacity are left out."""
        return [k for k, group in enumerate(self.groups) for _ in range(group.capacity)]

    @cached_property
    def slots_of(self) -> dict[int, int]:
        """For each candidate, a bit for each slot that it may fill."""
        found: dict[int, int] = {}
        first = 0
        for group in self.groups:
            slots = ((1 << group.capacity) - 1) << first
            for node in group.candidates if slots else ():
                found[node] = found.get(node, 0) | slots
            first += group.capacity
        return found

    def assignment(self, order: Iterable[int]) -> Assignment:
        """Who fills the slots that `filled_slots` counts: its rows, kept and then walked back."""
        nodes = [node for node in order if node in self.slots_of]
        slot = len(self.group_of_slot)
        rows = [everywhere := (1 << slot) - 1]
        for node in nodes:
            matched = rows[-1] & self.slots_of[node]
            rows.append((rows[-1] + matched | rows[-1] - matched) & everywhere)
        assignment: Assignment = [[] for _ in self.groups]
        for taken in range(len(nodes), 0, -1):
            steps, before = (~rows[k] & ((1 << slot) - 1) for k in (taken, taken - 1))
            if steps.bit_count() > before.bit_count():
                slot = steps.bit_length() - 1
                assignment[self.group_of_slot[slot]].insert(0, nodes[taken - 1])
        return assignment

    def among(self, ops: Sequence[Op]) -> "Pipeline":
        """The same slots in a later form of the region, where only classes can be told.

        LLVM's phases move the barriers and assign afresh, so like instructions trade groups. A
        group that had no candidates still has none.
        """
        matching = {
            mask: tuple(node for node, op in enumerate(ops) if matches(mask, op))
            for mask in {group.mask for group in self.groups}
        }
        groups = (replace(g, candidates=g.candidates and matching[g.mask]) for g in self.groups)
        return Pipeline(self.sync, tuple(groups))

    def filled_by(self, order: Iterable[int]) -> int:
        return member_count(self.assignment(order))


def member_count(assignment: Assignment) -> int:
    return sum(map(len, assignment))


def at_most(count: int, assignment: Assignment) -> Assignment:
    """The same assignment with only its first `count` members."""
    before = accumulate(map(len, assignment), initial=0)
    return [members[: max(0, count - n)] for members, n in zip(assignment, before, strict=False)]


def pipelines_of(region: Region, *, with_surplus: bool = False) -> list[Pipeline]:
    """One per sync id. `with_surplus` keeps every round of an iglp_opt, as LLVM's solver does."""
    bundles = region.bundled_nodes()
    if region.groups or region.iglp_opt not in PLAIN_STRATEGIES:
        return pipelines_over(region.ops, region.groups, bundles, region.index)
    groups = (_all_rounds if with_surplus else strategy_groups)(region.iglp_opt or 0, region.ops)
    return [_with_surplus_noted(found) for found in pipelines_over(region.ops, groups, bundles)]


def pipelines_over(
    ops: Sequence[Op],
    groups: Sequence[Group],
    bundles: Sequence[Sequence[int]] = (),
    index: dict[str, int] | None = None,
) -> list[Pipeline]:
    """`index` resolves the ids in the groups' `members`."""
    bundled = {node for bundle in bundles for node in bundle}
    units = sorted([*map(list, bundles), *([k] for k in range(len(ops)) if k not in bundled)])
    matching = {
        mask: [unit[0] for unit in units if all(matches(mask, ops[node]) for node in unit)]
        for mask in {group.mask for group in groups}
    }
    by_sync: dict[int, list[SchedGroup]] = {}
    for group in groups:
        above = len(ops) if group.above is None else group.above
        candidates = [node for node in matching[group.mask] if node < above]
        if group.members is not None and index is not None:
            members = {index[member] for member in group.members}
            candidates = [node for node in candidates if node in members]
        by_sync.setdefault(group.sync, []).append(
            SchedGroup(group.mask, group.size, tuple(candidates))
        )
    return [Pipeline(sync, tuple(found)) for sync, found in by_sync.items()]


def strategy_groups(strategy: int, ops: Sequence[Op]) -> list[Group]:
    """The rounds of iglp_opt 0 or 3, for as long as there are instructions to fill them.

    One spare MFMA group stays, so that the alternation may open with either class.
    """
    rounds = _all_rounds(strategy, ops)
    left = {mask: sum(matches(mask, op) for op in ops) for mask in {g.mask for g in rounds}}
    groups = rounds[:1]
    for group in rounds[1:]:
        if size := min(group.size, left[group.mask]):
            groups.append(Group(mask=group.mask, size=size))
            left[group.mask] -= size
    return groups


def _all_rounds(strategy: int, ops: Sequence[Op]) -> list[Group]:
    count = _ROUNDS_PER_MFMA * sum(op.kind is Kind.MFMA for op in ops)
    return [_ONE_MFMA, PLAIN_STRATEGIES[strategy]] * count


def _with_surplus_noted(pipeline: Pipeline) -> Pipeline:
    supply = {group.mask: len(group.candidates) for group in pipeline.groups}
    fillable = sum(
        min(count, sum(group.size for group in pipeline.groups if group.mask == mask))
        for mask, count in supply.items()
    )
    return Pipeline(pipeline.sync, pipeline.groups, pipeline.group_slots - fillable)
