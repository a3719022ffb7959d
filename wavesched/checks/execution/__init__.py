"""Runs a kernel beside its baseline, and says whether they leave the same memory.

This is a test and not a proof: it says nothing of arguments or code that did not run.
"""

from functools import cached_property

from wavesched.checks.execution.comparison import Comparison
from wavesched.checks.execution.inputs import Stated
from wavesched.checks.execution.suite import Suite
from wavesched.checks.executor.machine import Kernel
from wavesched.checks.executor.metadata import why_unlaunchable
from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.program import Program
from wavesched.results.verify import KernelFault, KernelVerdict

__all__ = ["Baseline", "Stated", "compare_kernels"]


def compare_kernels(
    baseline: Program, other: Program, name: str, machine: Machine, stated: Stated | None = None
) -> KernelVerdict:
    """Run the kernel `name` of both programs. To judge several programs, keep one `Baseline`."""
    return Baseline(baseline, name, machine, stated).compare(other)


class Baseline:
    """A kernel to compare others with. Its launches and their results are worked out once."""

    def __init__(
        self, program: Program, name: str, machine: Machine, stated: Stated | None = None
    ) -> None:
        self.program, self.name, self.machine = program, name, machine
        self.stated = stated or Stated()

    @cached_property
    def _suite(self) -> Suite:
        return Suite(Kernel(self.program, self.name, self.machine), self.stated)

    def compare(self, other: Program) -> KernelVerdict:
        return self.test(other)[0]

    def test(self, other: Program) -> tuple[KernelVerdict, set[Op]]:
        """The verdict, and if it is `same`, the instructions of both that did not run."""
        if fault := self._unlaunchable(self.program) or self._unlaunchable(other):
            return KernelVerdict(name=self.name, verdict="unverified", faults=[fault]), set()
        comparison = Comparison(self._suite, Kernel(other, self.name, self.machine))
        return comparison.verdict(), comparison.unrun()

    def obstacle(self) -> str | None:
        """What would keep code in which every block has changed from being `same`."""
        fault = self._unlaunchable(self.program) or next(self._suite.obstacles(), None)
        return fault.message if fault else None

    def _unlaunchable(self, program: Program) -> KernelFault | None:
        if not (problem := why_unlaunchable(program.function(self.name))):
            return None
        is_baseline = program is self.program
        which = "the baseline" if is_baseline else "the other code"
        message = f"{which} {problem}, so it cannot be launched"
        return KernelFault(kind="launch", message=message, in_baseline=is_baseline)
