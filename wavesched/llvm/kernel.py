"""A kernel's regions, with the orders that LLVM's own schedulers give them."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from wavesched.clock import Deadline, core_count
from wavesched.configs.machine import Machine
from wavesched.errors import ToolError
from wavesched.formats.llvm_ir.reader import explain_failure
from wavesched.formats.logs.dag import DUMP_OPTIONS, Independence, independence_in
from wavesched.formats.logs.dumped_dags import DumpedDags
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Function
from wavesched.ir.region import Phase, Region
from wavesched.llvm.orders import ScheduledFunction
from wavesched.llvm.strategies import SCHEDULER, hints_of
from wavesched.model.groups.hints import Hints, is_hint
from wavesched.model.regions.function import FunctionRegions, Span, node_id
from wavesched.model.values import occupancy_budget
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.hint_calls import STALE_COUNTERS, one_gemm_strategy_each, screened
from wavesched.toolchain.module import Module
from wavesched.verify.schedule.figures import peak_registers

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


@dataclass
class Kernel:
    """Machine functions before one scheduling pass, and the same after each of its variants."""

    machine: Machine
    functions: list[Function]
    scheduled: Mapping[str, list[Function]] = field(default_factory=dict)
    independence: Mapping[str, Independence] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    hints: Hints = field(default_factory=Hints)
    dags: DumpedDags = field(default_factory=DumpedDags)

    def regions(self, function: Function) -> Iterator[tuple[Span, Region]]:
        """Every region of a function, the empty ones included."""
        regions = FunctionRegions(
            function, self.machine, self.independence.get(function.name, Independence()), self.hints
        )
        after = {
            label: same
            for label, functions in self.scheduled.items()
            for same in functions
            if same.name == function.name
        }
        finders = {label: ScheduledFunction(same) for label, same in after.items()}
        waves = after.get("llvm", function).facts.get("occupancy")
        for span in regions.spans:
            draft, block = regions.draft(span), function.blocks[span.block].name
            if any(map(is_hint, ops := regions.ops_in(span))):
                exact = self.dags.memory_order(function.name, ops)
                draft.edges = draft.edges if exact is None else exact
            orders = {label: finder.order_of(block, draft.ops) for label, finder in finders.items()}
            named = {label: list(map(node_id, order)) for label, order in orders.items()}
            region = regions.region(span, draft, orders=named)
            if waves and regions.phase == "pre-ra":
                self._keep_occupancy(region, waves, orders.get("llvm", range(len(draft.ops))))
            yield span, region

    def _keep_occupancy(self, region: Region, waves: int, llvm_order: range | list[int]) -> None:
        """Where LLVM's own order needs more than the occupancy allows, so may ours."""
        region.occupancy = min(waves, self.machine.family.registers.max_waves)
        budget = occupancy_budget(self.machine, region.occupancy)
        peaks = peak_registers(region, llvm_order)
        if any(peaks[pool] > cap for pool, cap in budget.items()):
            region.register_budget = {pool: max(cap, peaks[pool]) for pool, cap in budget.items()}


def compile_kernel(
    module: Module, machine: Machine, phase: Phase, alternatives_by: Deadline | None = None
) -> Kernel:
    """With `alternatives_by`, also run as many of LLVM's other schedulers as finish by then."""
    module, warnings = screened(module)
    stop = f"-stop-after={SCHEDULER[phase]}"

    def alternative(option: str, deadline: Deadline) -> str:
        if deadline.passed:
            raise ToolError("there was no time for it")
        return compile_embedded(module, stop, option, seconds=deadline.left).text

    with ThreadPoolExecutor(core_count()) as pool:
        dumped = pool.submit(
            compile_embedded, module, "-stop-after=machine-scheduler", *DUMP_OPTIONS
        )
        source = pool.submit(compile_embedded, module, f"-stop-before={SCHEDULER[phase]}")
        default = dumped if phase == "pre-ra" else pool.submit(compile_embedded, module, stop)
        hints = pool.submit(hints_of, module, phase)
        others = {
            f"llvm:{name}": pool.submit(alternative, option, alternatives_by)
            for name, option in ALTERNATIVES[phase].items()
            if alternatives_by
        }
        try:
            functions = read_mir(source.result().text)
            scheduled = {"llvm": read_mir(default.result().text)}
            independence = independence_in(dumped.result().log)
            kernel = Kernel(machine, functions, scheduled, independence, warnings, hints.result())
            kernel.dags = DumpedDags(dumped.result().log)
        except ToolError as error:
            pool.shutdown(cancel_futures=True)
            copies = one_gemm_strategy_each(module) if STALE_COUNTERS in str(error) else []
            if len(copies) < 2:
                raise explain_failure(module, error) from None
            kernel = compile_kernel(copies[0], machine, phase, alternatives_by)
            kernel.warnings += warnings
            kernel.warnings.append("only the first iglp_opt(1) is applied: LLVM asserts on more")
            return kernel
        for label, compiled in others.items():
            try:
                scheduled[label] = read_mir(compiled.result())
            except ToolError as error:
                kernel.warnings.append(f"{label} is left out: {error}")
    return kernel
