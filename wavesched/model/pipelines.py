"""Group pipelines: which instructions may fill which slots."""

from dataclasses import dataclass

from wavesched.ir.masks import MASK_BITS, matches
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Group, Region

# The strategies of iglp_opt that are a plain repeated round. The others need LLVM's log.
_STRATEGY_ROUNDS = {0: (("ds", 2), ("mfma", 1)), 3: (("trans", 1), ("mfma", 1))}


@dataclass(frozen=True)
class Stage:
    """One group of a pipeline. A bundle is one candidate, named by its first member."""

    mask: int
    size: int
    candidates: tuple[int, ...]

    @property
    def capacity(self) -> int:
        return min(self.size, len(self.candidates))


@dataclass(frozen=True)
class Pipeline:
    """An order fills a slot when its member comes after the members of all earlier stages."""

    sync: int
    stages: tuple[Stage, ...]

    @property
    def slots(self) -> int:
        return sum(stage.size for stage in self.stages if stage.mask)


def pipelines_of(region: Region) -> list[Pipeline]:
    bundles = [[region.index[member] for member in bundle] for bundle in region.bundles if bundle]
    bundled = {node for bundle in bundles for node in bundle}
    units = sorted(bundles + [[node] for node in range(len(region.ops)) if node not in bundled])
    groups = region.groups or _strategy_groups(region)
    matching = {
        mask: [unit for unit in units if all(matches(mask, region.ops[node]) for node in unit)]
        for mask in {group.mask for group in groups}
    }
    stages: dict[int, list[Stage]] = {}
    for group in groups:
        above = len(region.ops) if group.above is None else group.above
        candidates = [unit[0] for unit in matching[group.mask] if unit[0] < above]
        if group.members is not None:
            members = {region.index[member] for member in group.members}
            candidates = [node for node in candidates if node in members]
        stages.setdefault(group.sync, []).append(Stage(group.mask, group.size, tuple(candidates)))
    return [Pipeline(sync, tuple(found)) for sync, found in stages.items()]


def _strategy_groups(region: Region) -> tuple[Group, ...]:
    """The rounds of iglp_opt 0 or 3, without the surplus slots that nothing is left to fill."""
    one_round = _STRATEGY_ROUNDS.get(-1 if region.iglp_opt is None else region.iglp_opt, ())
    left = {name: sum(matches(MASK_BITS[name], op) for op in region.ops) for name, _ in one_round}
    groups = []
    for _ in range(3 * sum(op.kind is Kind.MFMA for op in region.ops)):
        for name, size in one_round:
            if taken := min(size, left[name]):
                groups.append(Group(mask=MASK_BITS[name], size=taken))
                left[name] -= taken
    return tuple(groups)
