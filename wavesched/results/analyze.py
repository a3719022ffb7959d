"""What `analyze` returns."""

from pydantic import Field

from wavesched.results.record import Record


class InstructionCost(Record):
    text: str
    line: int | None = None  # in the assembly
    address: int | None = None
    source: str | None = None  # `file:line`, from debug information
    kind: str
    clocks: float  # from the end of the instruction before it to its own end
    stalls: dict[str, float] = Field(default_factory=dict)
    measured_clocks: float | None = None

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.line else f"{self.address or 0:#x}"


class EarlyWait(Record):
    """A `vmcnt(0)` that comes before the results are needed."""

    instruction: int  # its index in the loop's `instructions`
    cause: str
    explanation: str
    pending: int  # the accesses that it waits for
    clocks: float


class LoopAnalysis(Record):
    """Clocks are one wave's in one iteration, beside the other waves and without inner loops."""

    name: str
    function: str
    depth: int  # 0 for the code outside loops
    trips: float
    trips_known: bool
    iterations: float  # in one run of the kernel
    share: float  # of the kernel's clocks
    clocks: float
    limit: float  # the largest of `units`, which no order of these instructions can beat
    bound_by: str
    units: dict[str, float]
    stalls: dict[str, float]  # by cause, the largest first; the rest of `clocks` goes to issuing
    spills: int  # instructions
    clocks_without_spills: float | None = None
    measured_clocks: float | None = None
    memory_scale: float | None = None  # traced memory times over the machine's own
    early_waits: list[EarlyWait]
    instructions: list[InstructionCost]


class NextWave(Record):
    """What it takes to fit more waves on a SIMD, and what they would give."""

    waves_per_simd: int
    fewer_vgprs: int
    fewer_sgprs: int
    fewer_lds_bytes: int
    speedup: float


class KernelAnalysis(Record):
    name: str
    cpu: str
    waves_per_simd: int
    workgroup_size: int
    barrier_lag: int
    vgprs: int
    lds_bytes: int  # with what the launch adds
    clocks: float  # the SIMD's, for each wave that it runs; lower is faster at any occupancy
    limit: float
    bound_by: str
    measured_clocks: float | None = None
    next_wave: NextWave | None = None
    advice: str = ""
    loops: list[LoopAnalysis]  # the hottest first, with those of callees
    outside_loops: list[LoopAnalysis]  # for the kernel and for each callee

    @property
    def parts(self) -> list[LoopAnalysis]:
        """The loops and the code outside them, the hottest first."""
        return sorted((*self.loops, *self.outside_loops), key=lambda part: -part.share)


class FileAnalysis(Record):
    file: str
    kernels: list[KernelAnalysis]
    warnings: list[str]


class KernelComparison(Record):
    name: str
    other_name: str
    clocks: float
    other_clocks: float
    speedup: float  # of the second file over the first


class AnalyzeResult(FileAnalysis):
    other: FileAnalysis | None = None
    comparison: list[KernelComparison] = Field(default_factory=list)
    advice: str
