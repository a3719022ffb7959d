"""Stops the compile of one function, so that its MIR can be edited, and finishes it again.

MIR does not carry all that LLVM knows of a function. So a function is restarted only if it needs
nothing of what is lost. What only feeds a kernel's descriptor is the exception: whoever uses the
finished code must take the descriptor and the metadata from the baseline.

    restart = Restarter(llc, whole_module).stop(module, "kernel", Point.SCHEDULED)
    assembly = restart.edited(rewrite(restart.mir)).finish()
"""

import math
import re
import threading
from dataclasses import dataclass, field, replace

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.mir.documents import documents_of
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.loops import loops_of
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.toolchain.triton.compiler import TritonLlvm
from wavesched.transforms.restart import calls
from wavesched.transforms.restart.fence_waits import with_fence_waits
from wavesched.transforms.restart.joins import stranded_instruction
from wavesched.transforms.restart.points import Point, UnrestartableError
from wavesched.transforms.restart.refusals import Stopped
from wavesched.transforms.restart.undef_flags import with_true_undef_flags

__all__ = ["Point", "Restart", "Restarter", "UnrestartableError"]

# A copy into LDS with alias information, by which LLVM decides what has to wait for it.
_DESCRIBED_COPY = re.compile(r"^ +\w*LOAD\w*_LDS.*!(alias\.scope|noalias|tbaa)", re.MULTILINE)
_SYNCHRONIZES = re.compile(
    r"ATOMIC_FENCE|_soft |_lds_direct| (monotonic|acquire|release|acq_rel|seq_cst) |[( ]volatile "
)


@dataclass(frozen=True)
class Restart:
    """One function at a restart point."""

    restarter: "Restarter"
    module: Module  # for its target and options
    function: str
    point: Point
    mir: str  # the IR module and this function alone
    # The machine functions above and below it, such as its callees. Their new code is not used.
    others: tuple[str, str] = ("", "")

    def edited(self, mir: str) -> "Restart":
        return replace(self, mir=mir)

    def with_options(self, *options: str) -> "Restart":
        return replace(self, module=self.module.with_options(*options))

    @property
    def option(self) -> str:
        """What makes llc continue from `text()`."""
        return f"-start-after={self.point}"

    def text(self) -> str:
        """The MIR as llc needs it."""
        ir, own = (document.text for document in documents_of(self.mir))
        above, below = self.others
        return ir + above + calls.with_masks(own, self.restarter.masks_for(own)) + below

    def advance(self, point: Point, seconds: float | Deadline = math.inf) -> "Restart":
        """Run on to a later point. LLVM's verifier checks every pass on the way."""
        self.restarter.require(point)
        stopped = self.run("-verify-machineinstrs", f"-stop-after={point}", seconds=seconds)
        return self.restarter.accept(self.module, self.function, point, stopped)

    def finish(self, seconds: float | Deadline = math.inf) -> str:
        """The assembly of the module, or a `ToolError` if LLVM has made something unsound of it."""
        last = self.last_leg(seconds)
        if self.restarter.machine.generation < 10:
            assembly = last.run("-verify-machineinstrs", seconds=seconds)
        else:  # the verifier misreads the header of a hard clause that holds half-register loads
            last.run(
                "-verify-machineinstrs", "-stop-before=si-insert-hard-clauses", seconds=seconds
            )
            assembly = last.run(seconds=seconds)
        if self.point is not Point.ALLOCATED and "s_cbranch_exec" in assembly:
            function = read_program(assembly, self.module.target_id).function(self.function)
            if op := stranded_instruction(function):
                raise ToolError(f"LLVM's allocator put `{op.text}` above an EXEC restore")
        return assembly

    def last_leg(self, seconds: float | Deadline = math.inf) -> "Restart":
        """What one run of llc turns into the finished code: this, with its fences made safe."""
        if not _SYNCHRONIZES.search(self.mir.rpartition("\nbody:")[2]):
            return self
        (function,) = read_mir(self.mir)
        if not any(loop.depth for loop in loops_of(function)):
            return self
        if self.point is not Point.ALLOCATED and Point.ALLOCATED in self.restarter.points:
            return self.advance(Point.ALLOCATED, seconds).last_leg(seconds)
        return self.edited(with_fence_waits(self.mir, function, self.restarter.machine))

    def run(self, *options: str, seconds: float | Deadline = math.inf) -> str:
        """What llc makes of this very MIR. Only `finish` gives code that is fit to use."""
        llc, text = self.restarter.llc, self.text()
        return llc.compile(self.module, self.option, *options, mir=text, seconds=seconds)


@dataclass
class Restarter:
    """Restarts functions whose new code will stand among the code of `baseline`, a whole module."""

    llc: Llc
    baseline: Module
    machine: Machine = field(init=False)
    _exact: set[str] = field(init=False)
    _compiled: tuple[str, dict[str, str]] | None = field(default=None, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __post_init__(self) -> None:
        self.machine = load_machine(self.baseline.target_id)
        self._exact = calls.exact_definitions(self.baseline.text)

    @property
    def points(self) -> tuple[Point, ...]:
        """Where this compiler can be restarted."""
        return (Point.SCHEDULED,) if isinstance(self.llc, TritonLlvm) else tuple(Point)

    def stop(
        self, module: Module, function: str, point: Point, seconds: float | Deadline = math.inf
    ) -> Restart:
        """Compile `module` up to `point`, or raise an `UnrestartableError` that says why not."""
        self.require(point)
        stopped = self.llc.compile(module, f"-stop-after={point}", seconds=seconds)
        restart = self.accept(module, function, point, stopped)
        if self.masks_for(restart.mir) and point is not Point.SCHEDULED:
            # Registers were allocated round calls with the wrong masks.
            return self.stop(module, function, Point.SCHEDULED, seconds).advance(point, seconds)
        if not re.search(r"^  isEntryFunction: true", restart.mir, re.MULTILINE):
            # Callers keep their code, so a callee must keep its registers, saves and frame.
            if not _gives(restart, self._baseline_code()[0], seconds):
                raise UnrestartableError("a restart changes its code, which its callers rely on")
        elif point is Point.ALLOCATED and _DESCRIBED_COPY.search(restart.mir):
            own = self.llc.compile(module, seconds=seconds)
            if not _gives(restart, own, seconds):
                raise UnrestartableError("without LLVM's alias analysis it would wait for more")
        return restart

    def require(self, point: Point) -> None:
        if point not in self.points:
            raise UnrestartableError("Triton's LLVM takes MIR only from before register allocation")

    def accept(self, module: Module, function: str, point: Point, stopped: str) -> Restart:
        """The restart of `function` in what the compiler printed at `point`."""
        ir, *functions = documents_of(self.llc.restartable(calls.without_masks(stopped)))
        own = next((document for document in functions if document.name == function), None)
        if own is None:
            raise UnrestartableError("LLVM makes no machine function of that name")
        state = Stopped(own, ir, point)
        if reason := next(state.refusals(), None):
            raise UnrestartableError(reason)
        mir = own.text
        if point is not Point.ALLOCATED:
            mir = with_true_undef_flags(mir, state.function)
        texts, place = [document.text for document in functions], functions.index(own)
        others = "".join(texts[:place]), "".join(texts[place + 1 :])
        if any(others) and isinstance(self.llc, TritonLlvm):
            raise UnrestartableError("Triton's LLVM does not tell which registers a callee saves")
        return Restart(self, module, function, point, ir.text + mir, others)

    def masks_for(self, mir: str) -> dict[str, str]:
        """The baseline's masks for those callees in `mir` that need not follow the convention."""
        if not (callees := self._exact.intersection(calls.callees_in(mir))):
            return {}
        _, clobbers = self._baseline_code()
        if unknown := sorted(callees - clobbers.keys()):
            raise UnrestartableError(f"LLVM does not tell which registers {unknown[0]} overwrites")
        cpu = self.baseline.cpu
        return {name: calls.preserved_mask(self.llc, cpu, clobbers[name]) for name in callees}

    def _baseline_code(self) -> tuple[str, dict[str, str]]:
        with self._lock:
            if self._compiled is None:
                self._compiled = calls.compile_with_clobbers(self.llc, self.baseline)
            return self._compiled


def _gives(restart: Restart, assembly: str, seconds: float | Deadline) -> bool:
    """Whether llc, with nothing edited, arrives at the code that the function has in `assembly`."""
    name = restart.function
    return _code_of(name, restart.run(seconds=seconds)) == _code_of(name, assembly)


def _code_of(function: str, assembly: str) -> list[str]:
    """A function's instructions and its frame size, without comments or the numbers of labels."""
    label = rf'^"?(?:\.L)?{re.escape(function)}"?:'
    found = re.search(
        rf"{label}(.*?)^\.Lfunc_end.*?private_seg_size\"?, (\d+)", assembly, re.M | re.S
    )
    if found is None:
        raise UnrestartableError("its code was not found in LLVM's assembly")
    code = re.sub(r";.*|(?<=\.L)([A-Za-z_]+)\d+", lambda part: part[1] or "", found[1])
    return [*re.findall(r"^\s+([^.\s].*?)\s*$", code, re.MULTILINE), found[2]]
