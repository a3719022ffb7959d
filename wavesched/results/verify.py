"""What `verify` returns."""

from typing import Literal

from pydantic import Field

from wavesched.results.hazards import Place
from wavesched.results.record import Record

Verdict = Literal["same", "different", "unverified"]


class KernelFault(Record):
    """Why a kernel is `different` or `unverified`."""

    kind: str  # the manual lists them
    message: str  # complete in itself
    in_baseline: bool = False  # whether the instructions below are the baseline's
    address: int | None = None  # of the first word that differs
    instruction: Place | None = None  # the one that stored it, or that faulted
    diverged: Place | None = None  # the first one on the way to it whose result went wrong


class UntestedCode(Record):
    """A block of which some part did not run."""

    function: str
    block: str
    line: int
    instructions: int
    in_loop: bool


class LaunchSummary(Record):
    arguments: dict[str, int | float | str]  # pointers have the kind of their buffer's content
    workgroup_size: tuple[int, int, int]
    workgroups: list[tuple[int, int, int]]
    words_compared: int = 0
    variation: str | None = None  # what sets it apart from the first launch, beyond its arguments


class KernelVerdict(Record):
    name: str
    verdict: Verdict
    coverage: float = 0.0  # the share of its instructions that ran, without paths to a trap
    faults: list[KernelFault] = Field([])
    unrun: list[UntestedCode] = Field([])
    untested: list[UntestedCode] = Field([])  # those of `unrun` that the baseline does not have
    notes: list[str] = Field([])
    launches: list[LaunchSummary] = Field([])
    instructions_run: int = 0  # of this code, over all waves and runs
    proved: bool = False  # whether a static proof shows the two to be equal on every input
    unproved: str | None = None  # if not, where that proof fails

    def reject(self, fault: KernelFault) -> None:
        self.faults.append(fault)
        self.verdict = "different"

    def doubt(self, fault: KernelFault) -> None:
        self.faults.append(fault)
        if self.verdict == "same":
            self.verdict = "unverified"


class VerifyResult(Record):
    baseline: str
    other: str
    cpu: str
    kernels: list[KernelVerdict]

    @property
    def all_same(self) -> bool:
        return all(kernel.verdict == "same" for kernel in self.kernels)
