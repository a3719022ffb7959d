"""The regions that `pipeline` looks at, with what LLVM did to each."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.files import errors_in
from wavesched.formats.load import FINISHED, kind_of_file
from wavesched.formats.logs.dag import Independence
from wavesched.ir.code import Function, Op, nodes_in
from wavesched.ir.region import Region
from wavesched.jobs.inputs import Source, holds_functions, load_input, load_kernel, named
from wavesched.jobs.pipeline.warnings import warnings_for
from wavesched.jobs.target import Selection, check_keywords
from wavesched.llvm.kernel import CompiledRegion, Kernel, Wanted
from wavesched.llvm.trail import INITIAL, POST_RA, REENTRY, Snapshot, Trail
from wavesched.model.groups.hints import Delivery
from wavesched.model.groups.pipelines import pipelines_of
from wavesched.model.regions.describe import immediates
from wavesched.model.regions.memory import memory_order, replay_order
from wavesched.results.score import LoopScore
from wavesched.toolchain.hint_calls import STRATEGIES, no_such_strategy
from wavesched.toolchain.module import Module


@dataclass
class HintedRegion:
    region: Region
    function: str = ""
    ops: list[Op] = field(default_factory=list)  # its MIR, hints and all
    # The rest is empty unless LLVM finished it.
    # After each of LLVM's phases, the order of the nodes that are left.
    orders: dict[str, list[int]] = field(default_factory=dict)
    delivery: Delivery | None = None
    finished_loop: LoopScore | None = None

    @property
    def has_pipelines(self) -> bool:
        return bool(pipelines_of(self.region))

    @cached_property
    def certain_order(self) -> set[tuple[int, int]] | None:
        """The memory order that rests on no guess at aliasing. A typed region has no guesses."""
        if not (nodes := nodes_in(self.ops)):
            return None
        return {*memory_order(nodes, Independence(), certain_only=True), *replay_order(nodes)}


@dataclass
class HintedRegions:
    name: str
    machine: Machine
    regions: list[HintedRegion]
    warnings: list[str]
    module: Module | None = None
    assembly: str = ""  # of the whole module, if LLVM compiled it with all of its hints


def load_hinted_regions(
    source: Source, selection: Selection, effort: float = 1, every_region: bool = False
) -> HintedRegions:
    """The hinted regions, or with `every_region` the others too."""
    check_keywords(selection, Selection)
    path = None if isinstance(source, Region) else Path(source)
    if path is None or not holds_functions(path):
        typed = load_input(source, selection)
        regions = list(map(HintedRegion, typed.regions))
        loaded = HintedRegions(typed.name, typed.machine, regions, typed.warnings)
    else:
        kernel = load_kernel(path, selection, Wanted(finished_code=True, effort=effort))
        if kind_of_file(path) in FINISHED:
            kernel.warnings.append("finished code does not show what was asked for; pass its IR")
        is_whole = not (kernel.unscheduled or kernel.apart)
        loaded = HintedRegions(
            str(path),
            kernel.machine,
            _regions_of(kernel, path, selection, every_region),
            kernel.warnings,
            kernel.module,
            kernel.trail.assembly if kernel.trail and is_whole else "",
        )
    for hinted in loaded.regions:
        loaded.warnings += warnings_for(hinted.region, hinted.ops, loaded.module is not None)
    return loaded


def _regions_of(
    kernel: Kernel, path: Path, selection: Selection, every_region: bool
) -> list[HintedRegion]:
    found: list[CompiledRegion] = []
    with errors_in(path):
        for function in kernel.functions:
            is_hinted = _asks_for_groups(function.name, list(function.ops()))
            if is_hinted or function.name in kernel.apart or every_region:
                found += kernel.regions(function)
    chosen = named([one.region for one in found], str(path), selection.get("region"))
    names, regions = {region.name for region in chosen}, []
    deliveries: dict[Function, dict[Op, Delivery]] = {}
    for one in found:
        region, function = one.region, one.function
        if region.name in names and (every_region or _asks_for_groups(function.name, one.ops)):
            if waves := selection.get("occupancy"):
                region.occupancy, region.register_budget = waves, {}
            regions.append(hinted := HintedRegion(region, function.name, one.ops))
            if one.trail and hinted.has_pipelines:
                if function not in deliveries:
                    deliveries[function] = _deliveries(one.kernel, one.trail, function)
                request = one.kernel.hints.request_for(function.name, one.ops)
                hinted.delivery = deliveries[function].get(request.ops[0]) if request else None
                hinted.orders, hinted.finished_loop = _orders(one, one.trail), one.finished_loop
    return regions


def _asks_for_groups(function_name: str, ops: list[Op]) -> bool:
    for op in ops:
        for number in immediates(op) if op.mnemonic == "iglp_opt" else ():
            if number not in STRATEGIES:
                raise InputError(f"line {op.line}, in {function_name}: {no_such_strategy(number)}")
    return any(op.mnemonic in ("iglp_opt", "sched_group_barrier") for op in ops)


def _deliveries(kernel: Kernel, trail: Trail, function: Function) -> dict[Op, Delivery]:
    """By the first instruction of the region that each came from."""
    finished = trail.finished(function.name)
    found = kernel.hints.deliveries(finished) if finished else ()
    return {delivery.request.ops[0]: delivery for delivery in found}


def _orders(one: CompiledRegion, trail: Trail) -> dict[str, list[int]]:
    orders, function = {}, one.function
    phase = INITIAL if one.region.phase == "pre-ra" else POST_RA
    if first := one.kernel.dags.order_on_reentry(function.name, one.ops):
        orders[INITIAL], phase = first, REENTRY
    scheduled = Snapshot(phase, list(one.kernel.scheduled["llvm"].values()), reorders=True)
    block = function.blocks[one.span.block]
    return orders | dict(trail.orders(scheduled, function, block, nodes_in(one.ops)))
