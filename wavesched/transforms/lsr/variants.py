"""The strength reductions of a kernel that are most worth compiling."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.formats.llvm_ir.entities import Entities
from wavesched.formats.llvm_ir.function import read_functions
from wavesched.formats.llvm_ir.scev import Unsupported
from wavesched.lsr.cost import Prices
from wavesched.lsr.orders import Order, Rules, default_order, shipped_orders
from wavesched.lsr.selection import Selector
from wavesched.lsr.target import target_of
from wavesched.lsr.trials import Searchable
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.check import RecurrenceProver
from wavesched.transforms.lsr.divergence import may_exit_divergently, scalar_leaves_divergent_loop
from wavesched.transforms.lsr.extract import LsrKernel, extract
from wavesched.transforms.lsr.rewrite import Plan, rewrite

MOST_ORDERS = 3  # at the default effort
_LABEL_OR_TARGET = re.compile(r'(?<![-\w$.%])([-\w$.]+|"[^"\n]*"):|\blabel\s+%([-\w$.]+|"[^"]*")')


class LsrChoices:
    """The other ways to reduce one module's loops. Its questions share two runs of LLVM.

    They are extras: where the embedded LLVM fails or time runs out, there are fewer or none.
    """

    def __init__(self, module: Module, deadline: Deadline) -> None:
        self._module, self._deadline = module, deadline

    def variants(
        self, order: Order | None = None, effort: float = 1
    ) -> Iterator[tuple[str, Module]]:
        """A few distinct rewrites of the module, the most promising first, each with a label."""
        if (kernel := self._kernel) is None:
            return
        with suppress(ToolError):
            solved = self._solved(kernel, order, effort)
            yield from islice(solved, 1)
            if kernel.offsets.complaint(kernel.prepared.text) is None:
                untouched = kernel.prepared.resumable(kernel.prepared.text)
                if self._is_safe_from_divergence(untouched):
                    yield "no LSR", untouched
            yield from solved

    def allows(self, *options: str) -> bool:
        """Whether LLVM's `-disable-lsr` or `-lsr-drop-solution` may change the code, and safely.

        Both leave loops as they were, so the buffer offsets to judge are those before the pass.
        """
        if (kernel := self._kernel) is None or kernel.offsets.complaint(kernel.prepared.text):
            return False
        try:
            return self._is_safe_from_divergence(self._module.with_options(*options))
        except ToolError:
            return False

    @cached_property
    def _kernel(self) -> LsrKernel | None:
        """None if there is nothing to reduce."""
        if not _branches_backward(self._module.text) or self._deadline.passed:
            return None
        try:
            kernel = extract(self._module, self._deadline)
        except ToolError:
            return None
        return kernel if kernel.reduced else None

    @cached_property
    def _may_exit_divergently(self) -> bool:
        assert self._kernel
        return any(map(may_exit_divergently, read_functions(self._kernel.prepared.text)))

    def _is_safe_from_divergence(self, variant: Module) -> bool:
        """No rewrite changes when lanes leave a loop, so most modules need no closer look."""
        if not self._may_exit_divergently:
            return True
        return not scalar_leaves_divergent_loop(variant, self._deadline)

    def _solved(
        self, kernel: LsrKernel, own: Order | None, effort: float
    ) -> Iterator[tuple[str, Module]]:
        """The optimum under each of a few orders, which between them cover most of the gains."""
        machine, shipped = load_machine(kernel.module.target_id), shipped_orders()
        loops, deadline = rewritable_loops(kernel), self._deadline
        orders = [
            *filter(None, [own]),
            shipped["hardware"],
            default_order(machine),
            shipped["llvm"],
        ]
        if effort > 1:
            orders += shipped.values()

        @cache
        def selector(header: str, rules: Rules) -> Selector:
            loop, allowed = loops[header]
            return Selector(Prices(loop, target_of(machine), rules), allowed=allowed, effort=effort)

        plans: list[Plan] = [{}]
        texts: set[str] = set()
        for order in orders:
            if len(texts) >= math.ceil(MOST_ORDERS * effort) or deadline.passed:
                return
            found = {h: selector(h, order.rules).best(order.search_keys, deadline) for h in loops}
            if (plan := {h: best.choice for h, best in found.items() if best}) in plans:
                continue
            plans.append(plan)
            variant, refused = rewrite(kernel, plan, deadline)
            if len(refused) < len(plan) and variant.text not in texts:
                texts.add(variant.text)
                if self._is_safe_from_divergence(variant):
                    yield f"LSR by the {order.name} order", variant


def rewritable_loops(kernel: LsrKernel) -> dict[str, Searchable]:
    """By header, each loop that can be rewritten, with the formulae that are proved safe."""
    loops = {}
    for loop in kernel.loops:
        try:
            loops[loop.header] = Searchable(loop.data, RecurrenceProver(loop).provable_formulae())
        except Unsupported:
            continue
    return loops


def _branches_backward(text: str) -> bool:
    """Every loop does, however its blocks are laid out. Asking LLVM would take far longer."""
    for function in Entities(text).functions:
        above: set[str] = set()
        for label, target in _LABEL_OR_TARGET.findall(function.code):
            if label:
                above.add(label)
            elif target in above:
                return True
    return False
