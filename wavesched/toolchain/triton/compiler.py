"""Triton's LLVM in the place of `llc`. It can restart only from just after the scheduler."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

from wavesched.clock import Deadline
from wavesched.errors import ToolError
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.mir_repairs import round_trippable
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import Output, run

# A swap starts before the scheduler and skips it. So it runs the passes that are attached to the
# scheduler, which `-stop-after` includes as well, and these must not run twice.
_STAND_INS = {"-stop-after=machine-scheduler": "-stop-before=amdgpu-pre-ra-optimizations"}
_SWAP = "-start-after=machine-scheduler"


@dataclass(frozen=True)
class TritonLlvm(Llc):
    path: str = str(Path(__file__).with_name("_driver.py"))
    fuses_floats: bool = True  # Triton's `enable_fp_fusion`
    home: str = ""  # the folder that holds the `triton` package, if not the usual one

    def compile(
        self,
        module: Module,
        *options: str,
        mir: str | None = None,
        seconds: float | Deadline = math.inf,
    ) -> str:
        if mir is None:
            return self.dump(module, *options, seconds=seconds).text
        if _SWAP not in options:
            raise ToolError("Triton's LLVM takes MIR only from before register allocation")
        others = (option for option in options if option != _SWAP)
        return self._run("mir", module.with_options(*others), mir, seconds).text

    def dump(self, module: Module, *options: str, seconds: float | Deadline = math.inf) -> Output:
        return self._run("ir", module.with_options(*options), module.text, seconds)

    def restartable(self, mir: str) -> str:
        return round_trippable(mir)

    def assemble(self, assembly: str, target_id: str) -> bytes:
        """Triton assembles with a second, later LLVM, which may know of more hardware bugs."""
        output = self._run("assemble", Module(Path(), "", target_id), assembly)
        for line in output.log.splitlines():
            if complaint := line.partition("warning: ")[2]:
                raise ToolError(f"Triton's assembler objects: {complaint}")
        return output.data

    def _run(
        self, action: str, module: Module, source: str, seconds: float | Deadline = math.inf
    ) -> Output:
        options = (_STAND_INS.get(option, option) for option in module.options)
        fusion = "fuse" if self.fuses_floats else "exact"
        arguments = self.home, action, module.cpu, fusion, *options
        return run("Triton's LLVM", [sys.executable, "-P", self.path, *arguments], source, seconds)
