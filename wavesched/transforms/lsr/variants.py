"""The strength reductions of a kernel that are most worth compiling."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.formats.llvm_ir.scev import Unsupported
from wavesched.lsr.cost import Prices
from wavesched.lsr.orders import Order, Rules, default_order, shipped_orders
from wavesched.lsr.selection import Selector
from wavesched.lsr.target import target_of
from wavesched.lsr.trials import Searchable
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.check import RecurrenceProver
from wavesched.transforms.lsr.extract import LsrKernel, read_kernel
from wavesched.transforms.lsr.rewrite import rewrite
from wavesched.transforms.lsr.stages import before_lsr, lsr_log, resumable

MOST_ORDERS = 3


def lsr_variants(
    module: Module, deadline: Deadline, order: Order | None = None
) -> Iterator[tuple[str, Module]]:
    """A few distinct rewrites of the module, the most promising first, each with a label.

    They are extras: where the embedded LLVM fails or time runs out, there are fewer or none.
    """
    if deadline.passed or " phi " not in module.text:
        return
    with suppress(ToolError):
        prepared = before_lsr(module, deadline)
        no_lsr = [("no LSR", resumable(prepared, prepared.text))]
        try:
            kernel = read_kernel(module, prepared, lsr_log(prepared, deadline.share(0.75)))
        except ToolError:
            yield from no_lsr
            return
        if kernel.reduced:
            solved = _solved(kernel, deadline, order)
            yield from islice(solved, 1)
            yield from no_lsr
            yield from solved


def rewritable_loops(kernel: LsrKernel) -> dict[str, Searchable]:
    """By header, each loop that can be rewritten, with the formulae that are proved safe."""
    loops = {}
    for loop in kernel.loops:
        try:
            loops[loop.header] = Searchable(loop.data, RecurrenceProver(loop).provable_formulae())
        except Unsupported:
            continue
    return loops


def _solved(
    kernel: LsrKernel, deadline: Deadline, own: Order | None
) -> Iterator[tuple[str, Module]]:
    """The optimum under each of a few orders, which between them cover most of the gains."""
    machine, shipped = load_machine(kernel.module.target_id), shipped_orders()
    loops = rewritable_loops(kernel)
    orders = [*filter(None, [own]), shipped["hardware"], default_order(machine), shipped["llvm"]]

    @cache
    def selector(header: str, rules: Rules) -> Selector:
        loop, allowed = loops[header]
        return Selector(Prices(loop, target_of(machine), rules), allowed=allowed)

    seen: set[str] = set()
    for order in orders:
        if deadline.passed or len(seen) == MOST_ORDERS:
            return
        found = {h: selector(h, order.rules).best(order.search_keys, deadline) for h in loops}
        plan = {header: best.choice for header, best in found.items() if best}
        variant, refused = rewrite(kernel, plan, deadline)
        if len(refused) < len(plan) and variant.text not in seen:
            seen.add(variant.text)
            yield f"LSR by the {order.name} order", variant
