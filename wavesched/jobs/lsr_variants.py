"""The strength reductions of a kernel that are most worth compiling."""

from collections.abc import Iterator

from wavesched.clock import Deadline
from wavesched.llvm.lsr.stages import before_lsr, resumable
from wavesched.llvm.module import Module
from wavesched.lsr.orders import Order, load_order

__all__ = ["Order", "load_order", "lsr_variants"]


def lsr_variants(
    module: Module, deadline: Deadline, order: Order | None = None
) -> Iterator[tuple[str, Module]]:
    """A few distinct rewrites of the module, the most promising first, each with a label."""
    if deadline.passed or " phi " not in module.text:
        return
    prepared = before_lsr(module)
    yield "no LSR", resumable(prepared, prepared.text)
