"""The rewrites of a kernel's IR as candidates: at most two, and none where nothing applies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.entities import Entities
from wavesched.formats.llvm_ir.function import IrFunction, read_functions, with_functions
from wavesched.formats.llvm_ir.names import named, with_argument_names
from wavesched.ir.code import Function
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.ir.dynamic_lds import dynamic_arrays, pin_dynamic_lds
from wavesched.transforms.ir.early_loads import harmless_callees, load_early
from wavesched.transforms.ir.lane_reads import hoist_lane_reads
from wavesched.transforms.ir.late_uses import delay_uses
from wavesched.transforms.ir.masks import share_thresholds
from wavesched.transforms.lsr.divergence import may_exit_divergently, scalar_leaves_divergent_loop
from wavesched.transforms.lsr.tidy import remove_dead_code

_MOST_LOOPS = 16  # whose loads are moved, as the function is read anew after each


@dataclass(frozen=True)
class RewriteIr:
    name: str = "rewriting the IR"
    stage: Stage = "ir"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        if not parent.function.is_kernel or not contest.paths_of(parent):
            return
        for label, module in rewrites(parent.module, parent.function, deadline):
            yield contest.build(label, self.stage, parent, module)


def rewrites(
    module: Module, compiled: Function, deadline: Deadline
) -> Iterator[tuple[str, Module]]:
    """Versions of the module with labels. `compiled` is the kernel to rewrite, as LLVM made it.

    The first has less to do. The second also loads early, which may cost too many registers.
    """
    text, argument_names = named(module.text)
    functions, entities = read_functions(text), Entities(text)
    index = [one.symbol for one in entities.functions].index(compiled.name)
    kernel, done = functions[index], list[str]()
    may_diverge = may_exit_divergently(kernel)

    def version() -> Iterator[tuple[str, Module]]:
        remove_dead_code(kernel)
        functions[index] = kernel
        edited = with_argument_names(with_functions(text, functions), argument_names)
        variant = replace(module, text=edited)
        # A rewrite changes which values leave a loop, and LLVM 22 gets some of those wrong.
        if not (may_diverge and scalar_leaves_divergent_loop(variant, deadline)):
            yield ", ".join(done), variant

    changes = {
        "readfirstlane hoisted": hoist_lane_reads(kernel),
        "shared mask thresholds": share_thresholds(kernel),
        "late uses of masked loads": delay_uses(kernel),
    }
    done += (label for label, has_changed in changes.items() if has_changed)
    # This one pays by the registers that it frees, so alone it is worth a compile only for spills.
    is_pinned = pin_dynamic_lds(kernel, dynamic_arrays(entities, compiled))
    is_worth_compiling = done or (is_pinned and compiled.resources.scratch_bytes)
    done += ["dynamic LDS at zero"] * is_pinned
    if is_worth_compiling:
        yield from version()

    harmless, has_moved = harmless_callees(entities), False
    for header in list(islice(kernel.loops, _MOST_LOOPS)):
        if load_early(kernel, kernel.loops[header], harmless):
            kernel, has_moved = IrFunction(str(kernel)), True
    if has_moved:
        done.append("early loads")
        yield from version()
