"""The regions that `pipeline` looks at, with what LLVM did to each."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.files import errors_in
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES, load_module
from wavesched.ir.code import Function, Op, nodes_in
from wavesched.ir.region import Region
from wavesched.jobs.inputs import (
    Selection,
    Source,
    check_selection,
    is_mir,
    load_input,
    load_kernel,
    named,
)
from wavesched.jobs.pipeline.warnings import warnings_for
from wavesched.llvm.kernel import Kernel
from wavesched.llvm.trail import INITIAL, POST_RA, REENTRY, Snapshot, Trail
from wavesched.model.groups.pipelines import pipelines_of
from wavesched.model.regions.describe import immediates
from wavesched.model.regions.function import Span
from wavesched.toolchain.hint_calls import (
    STALE_COUNTERS,
    STRATEGIES,
    no_such_strategy,
    one_gemm_strategy_each,
    screened,
)
from wavesched.toolchain.module import Module


@dataclass
class HintedRegion:
    region: Region
    function: str = ""
    ops: list[Op] = field(default_factory=list)  # its MIR, hints and all
    # After each of LLVM's phases, the order of the nodes that are left. Empty if LLVM was not run.
    orders: dict[str, list[int]] = field(default_factory=dict)

    @property
    def has_pipelines(self) -> bool:
        return bool(pipelines_of(self.region))


@dataclass
class HintedRegions:
    name: str
    machine: Machine
    subjects: list[HintedRegion]
    warnings: list[str]
    module: Module | None = None
    assembly: str = ""


def load_subjects(
    source: Source, selection: Selection, every_region: bool = False
) -> HintedRegions:
    """The hinted regions, or with `every_region` the others too."""
    check_selection(selection)
    path = None if isinstance(source, Region) else Path(source)
    if path is None or not (path.suffix.lower() in IR_SUFFIXES or is_mir(path)):
        typed = load_input(source, selection)
        loaded = HintedRegions(
            typed.name, typed.machine, list(map(HintedRegion, typed.regions)), []
        )
    elif is_mir(path):
        loaded = _from_kernel(path, load_kernel(path, selection), None, selection, every_region)
    else:
        module = load_module(path, selection.get("cpu"), selection.get("llvm_options") or ())
        try:
            loaded = _compiled(module, selection, every_region)
        except InputError as error:
            if STALE_COUNTERS not in str(error):
                raise
            loaded = _compiled_apart(module, selection, every_region)
    for subject in loaded.subjects:
        loaded.warnings += warnings_for(subject.region, subject.ops, loaded.module is not None)
    return loaded


def _compiled(module: Module, selection: Selection, every_region: bool) -> HintedRegions:
    clean, _ = screened(module)
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(Trail.of, clean, selection.get("phase", "pre-ra"))
        kernel, trail = load_kernel(module.path, selection, module=module), following.result()
    loaded = _from_kernel(module.path, kernel, trail, selection, every_region)
    return replace(loaded, module=clean, assembly=trail.assembly)


def _compiled_apart(module: Module, selection: Selection, every_region: bool) -> HintedRegions:
    parts = [_compiled(part, selection, every_region) for part in one_gemm_strategy_each(module)]
    subjects: dict[str, HintedRegion] = {}
    for subject in (subject for part in parts for subject in part.subjects):
        if subject.region.iglp_opt == 1 or subject.region.name not in subjects:
            subjects[subject.region.name] = subject
    warning = (
        "the iglp_opt(1) regions were compiled one at a time: LLVM keeps counting LDS writes from "
        "one to the next, so your build may give the later ones other pipelines"
    )
    return replace(
        parts[0], subjects=list(subjects.values()), warnings=[warning, *parts[0].warnings]
    )


def _from_kernel(
    path: Path, kernel: Kernel, trail: Trail | None, selection: Selection, every_region: bool
) -> HintedRegions:
    found = []
    with errors_in(path):
        for function in kernel.functions:
            if _asks_for_groups(function.name, list(function.ops())) or every_region:
                found += [(function, *place) for place in kernel.regions(function)]
    chosen = named([region for _, _, region in found], str(path), selection.get("region"))
    subjects, names = [], {region.name for region in chosen}
    for function, span, region in found:
        ops = function.blocks[span.block].ops[span.start : span.stop]
        if region.name in names and (every_region or _asks_for_groups(function.name, ops)):
            if waves := selection.get("occupancy"):
                region.occupancy, region.register_budget = waves, {}
            subjects.append(subject := HintedRegion(region, function.name, ops))
            if trail and subject.has_pipelines:
                subject.orders = _orders(kernel, trail, function, span, subject)
    return HintedRegions(str(path), kernel.machine, subjects, kernel.warnings)


def _asks_for_groups(function_name: str, ops: list[Op]) -> bool:
    for op in ops:
        for number in immediates(op) if op.mnemonic == "iglp_opt" else ():
            if number not in STRATEGIES:
                raise InputError(f"line {op.line}, in {function_name}: {no_such_strategy(number)}")
    return any(op.mnemonic in ("iglp_opt", "sched_group_barrier") for op in ops)


def _orders(
    kernel: Kernel, trail: Trail, function: Function, span: Span, subject: HintedRegion
) -> dict[str, list[int]]:
    orders = {}
    phase = INITIAL if subject.region.phase == "pre-ra" else POST_RA
    if first := kernel.dags.order_on_reentry(function.name, subject.ops):
        orders[INITIAL], phase = first, REENTRY
    scheduled = Snapshot(phase, kernel.scheduled["llvm"], reorders=True)
    nodes = nodes_in(subject.ops)
    return orders | dict(trail.orders(scheduled, function, function.blocks[span.block], nodes))
