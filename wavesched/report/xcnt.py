"""The terminal report of the xcnt rewrite."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from wavesched.names import readable
from wavesched.report.tables import table
from wavesched.results.xcnt import KernelOutcome, XcntFigures, XcntReport


def xcnt_report(report: XcntReport) -> RenderableType:
    """For each kernel that had a wait, its figures and what became of its accesses."""
    kernels = [kernel for kernel in report.kernels if kernel.before.waits]
    return Group(*(part for kernel in kernels for part in _kernel(kernel, report.method)))


def _kernel(kernel: KernelOutcome, method: str) -> list[RenderableType]:
    columns = "", "waits", "due to bases", "added instructions", "VGPRs", "occupancy"
    figures = table(f"s_wait_xcnt in {readable(kernel.name)}", *columns)
    figures.add_row("LLVM", *_cells(kernel.before, 0))
    figures.add_row("greedy rule", *_cells(kernel.greedy, kernel.greedy_added_instructions))
    if method != "greedy":
        figures.add_row(method, *_cells(kernel.after, kernel.added_instructions))
    outcomes = Counter(
        (access.action, f": {access.detail}" if access.action == "skipped" else "")
        for access in kernel.accesses
    )
    lines = [f"{count:>4} {action}{why}" for (action, why), count in sorted(outcomes.items())]
    return [figures, Text("\n".join([*lines, ""]))]


def _cells(figures: XcntFigures, added: int) -> list[str]:
    numbers = figures.waits, figures.base_waits, added, figures.vgprs, figures.occupancy
    return list(map(str, numbers))
