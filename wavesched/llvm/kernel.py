"""A kernel's regions, with the orders that LLVM's own schedulers give them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from wavesched.clock import Deadline, core_count
from wavesched.configs.machine import Machine
from wavesched.errors import ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import explain_failure
from wavesched.formats.logs.dag import Independence
from wavesched.formats.logs.dumped_dags import DumpedDags
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Function, Op
from wavesched.ir.region import Phase, Region
from wavesched.llvm import dumps, stand_ins
from wavesched.llvm.builds import Build, BuildOutput
from wavesched.llvm.finished_loops import FinishedLoops
from wavesched.llvm.occupancy import keep_occupancy
from wavesched.llvm.orders import ScheduledFunction
from wavesched.llvm.strategies import SCHEDULER, applications_in, functions_before
from wavesched.llvm.trail import Trail
from wavesched.model.groups.barriers import is_hint
from wavesched.model.groups.hints import Hints
from wavesched.model.regions.function import FunctionRegions, Span, node_id
from wavesched.results.score import LoopScore
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.module import Module

_STRATEGIES = (
    "max-ilp",
    "max-memory-clause",
    "iterative-ilp",
    "iterative-minreg",
    "iterative-maxocc",
)
ALTERNATIVES: dict[Phase, dict[str, str]] = {
    "pre-ra": {name: f"-amdgpu-sched-strategy={name}" for name in _STRATEGIES},
    "post-ra": {
        name: f"-misched-postra-direction={name}" for name in ("bottomup", "bidirectional")
    },
}


@dataclass(frozen=True)
class Wanted:
    """What to ask of LLVM besides its default order."""

    finished_code: bool = False
    alternatives_by: Deadline | None = None  # its other schedulers, as many as finish by then
    builds: Sequence[Build] = ()  # the user's own, which have the same time
    effort: float = 1  # more lets its group solver loose on larger pipelines


@dataclass(frozen=True)
class CompiledRegion:
    """A region, and the compile that it was taken from."""

    region: Region
    kernel: "Kernel"
    function: Function
    span: Span

    @property
    def ops(self) -> list[Op]:
        """Its MIR, hints and all."""
        return self.function.blocks[self.span.block].ops[self.span.start : self.span.stop]

    @property
    def trail(self) -> Trail | None:
        """What became of it, if LLVM finished its function."""
        return None if self.function.name in self.kernel.unscheduled else self.kernel.trail

    @property
    def finished_loop(self) -> LoopScore | None:
        """The score of the innermost loop around it, in the finished code."""
        loops = self.kernel.finished_loops
        if loops is None or self.function.name in self.kernel.unscheduled:
            return None
        return loops.around(self.function, self.span.block)


@dataclass
class Kernel:
    """Machine functions before one scheduling pass, and the same after each of its variants."""

    machine: Machine
    functions: list[Function]
    module: Module | None = None  # the IR that they came from, if any
    scheduled: dict[str, dict[str, Function]] = field(default_factory=dict)  # by scheduler and name
    builds: list[BuildOutput] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # what the time limit left no time for
    hints: Hints = field(default_factory=Hints)
    dags: DumpedDags = field(default_factory=DumpedDags)
    trail: Trail | None = None
    finished_loops: FinishedLoops | None = None
    unscheduled: frozenset[str] = frozenset()  # functions whose pipelines are too large for LLVM
    # By function, the compiles that each apply one iglp_opt(1), where this one applies none.
    apart: dict[str, list["Kernel"]] = field(default_factory=dict)

    def regions(self, function: Function) -> list[CompiledRegion]:
        """Every region of a function, the empty ones included."""
        found = {one.region.name: one for one in self._own_regions(function)}
        for kernel in self.apart.get(function.name, ()):
            (same,) = (other for other in kernel.functions if other.name == function.name)
            applied = (one for one in kernel._own_regions(same) if one.region.iglp_opt == 1)
            found |= {one.region.name: one for one in applied}
        return list(found.values())

    def _own_regions(self, function: Function) -> Iterator[CompiledRegion]:
        independence = self.dags.independence.get(function.name, Independence())
        regions = FunctionRegions(function, self.machine, independence, self.hints)
        after = {
            label: functions[function.name]
            for label, functions in self.scheduled.items()
            if function.name in functions and function.name not in self.unscheduled
        }
        finders = {label: ScheduledFunction(same) for label, same in after.items()}
        builds = {
            build.name: matched
            for build in self.builds
            if function.name not in self.unscheduled and (matched := build.orders_for(function))
        }
        waves = after.get("llvm", function).facts.get("occupancy")
        for span in regions.spans:
            draft, block = regions.draft(span), function.blocks[span.block].name
            if any(map(is_hint, ops := regions.ops_in(span))):
                exact = self.dags.memory_order(function.name, ops)
                draft.edges = draft.edges if exact is None else exact
            orders = {label: finder.order_of(block, draft.ops) for label, finder in finders.items()}
            for name, build in builds.items():
                if order := build.order_of(draft.ops):
                    orders[name] = order
            named = {label: list(map(node_id, order)) for label, order in orders.items()}
            region = regions.region(span, draft, orders=named)
            if waves and regions.phase == "pre-ra":
                llvm_order = orders.get("llvm", range(len(draft.ops)))
                keep_occupancy(region, self.machine, waves, llvm_order)
            yield CompiledRegion(region, self, function, span)


def compile_kernel(module: Module, machine: Machine, phase: Phase, wanted: Wanted) -> Kernel:
    clean, warnings = stand_ins.prepared(module)
    parts = stand_ins.one_gemm_strategy_each(clean)
    try:
        kernel, *others = (_compiled(part, machine, phase, wanted) for part in parts)
    except ToolError as error:
        raise explain_failure(module, error) from None
    kernel.module = clean
    for other in others:
        for function in other.functions:
            kernel.apart.setdefault(function.name, []).append(other)
        kernel.warnings += other.warnings
        kernel.skipped += other.skipped
    warnings += [stand_ins.COMPILED_APART] * bool(others)
    kernel.warnings = list(dict.fromkeys([*module.notes, *warnings, *kernel.warnings]))
    return kernel


def _compiled(module: Module, machine: Machine, phase: Phase, wanted: Wanted) -> Kernel:
    kernel = Kernel(machine, source := functions_before(module, "pre-ra"))
    if phase == "pre-ra":  # after allocation there is no MIR without LLVM's first scheduler
        module = _within_reach(module, kernel, wanted.effort)
    stop = f"-stop-after={SCHEDULER[phase]}"

    def alternative(option: str, deadline: Deadline) -> str:
        if deadline.passed:
            raise ToolError("there was no time for it")
        return compile_embedded(module, stop, option, seconds=deadline).text

    with ThreadPoolExecutor(core_count()) as pool:
        is_small = len(source) <= dumps.MOST_DUMPED_TOGETHER
        dumped = pool.submit(dumps.dump, module) if is_small else None
        default = (phase == "pre-ra" and dumped) or pool.submit(compile_embedded, module, stop)
        allocated = None if phase == "pre-ra" else pool.submit(functions_before, module, phase)
        logged = pool.submit(applications_in, module)
        trail = pool.submit(Trail.of, module, phase) if wanted.finished_code else None
        builds = {
            build.name: pool.submit(build.compile, module, phase, wanted.alternatives_by)
            for build in wanted.builds
            if wanted.alternatives_by
        }
        others = {
            f"llvm:{name}": pool.submit(alternative, option, wanted.alternatives_by)
            for name, option in ALTERNATIVES[phase].items()
            if wanted.alternatives_by
        }
        try:
            kernel.functions = allocated.result() if allocated else source
            kernel.scheduled["llvm"] = _by_name(default.result().text)
            if dumped:
                kernel.dags = DumpedDags(dumped.result().log)
            else:
                kernel.dags = dumps.dags_by_function(module, pool)
            kernel.hints = Hints.of(source, logged.result())
            if trail:
                kernel.trail = trail.result()
                program = read_program(kernel.trail.assembly, machine.target_id)
                kernel.finished_loops = FinishedLoops(program, machine)
        except ToolError:
            pool.shutdown(cancel_futures=True)
            raise
        for label, compiled in others.items():
            with _left_out_on_failure(kernel, label, wanted):
                kernel.scheduled[label] = _by_name(compiled.result())
        for label, built in builds.items():
            with _left_out_on_failure(kernel, label, wanted):
                kernel.builds.append(output := built.result())
                mismatches = (output.mismatch(function, phase) for function in kernel.functions)
                kernel.warnings += filter(None, mismatches)
    return kernel


@contextmanager
def _left_out_on_failure(kernel: Kernel, label: str, wanted: Wanted) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        if wanted.alternatives_by and wanted.alternatives_by.left == 0:
            kernel.skipped.append(f"the order of {label}")
        else:
            kernel.warnings.append(f"{label} is left out: {error}")


def _within_reach(module: Module, kernel: Kernel, effort: float) -> Module:
    """The module without the pipelines that would keep LLVM busy for minutes."""
    kernel.unscheduled = frozenset(
        function
        for function, request in Hints.of(kernel.functions).requests()
        if stand_ins.is_too_slow_for_llvm(request.pipelines, effort)
    )
    kernel.warnings += [
        f"{function}: LLVM's group solver needs minutes for a pipeline this long, so a copy of its "
        "greedy assignment stands in for LLVM; a larger --effort runs LLVM itself"
        for function in sorted(kernel.unscheduled)
    ]
    return stand_ins.without_pipelines(module, kernel.unscheduled)


def _by_name(mir: str) -> dict[str, Function]:
    return {function.name: function for function in read_mir(mir)}
