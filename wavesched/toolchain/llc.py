"""An installed `llc` 22: the only way to finish a compile from edited MIR."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from wavesched.clock import Deadline
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.hint_calls import screened
from wavesched.toolchain.mir_repairs import restartable
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import Output, run
from wavesched.toolchain.tools import find_tool, named_tool


@dataclass(frozen=True)
class Llc:
    path: str

    @staticmethod
    def arguments(module: Module) -> list[str]:
        features = [f"-mattr={module.features}"] if module.features else []
        return ["-O3", f"-mcpu={module.cpu}", *features, *module.options]

    def compile(
        self,
        module: Module,
        *options: str,
        mir: str | None = None,
        seconds: float | Deadline = math.inf,
    ) -> str:
        """Compile the module at -O3, or `mir` under the module's target and options."""
        command = [self.path, *self.arguments(module.with_options(*options)), "-o", "-"]
        command += [] if mir is None else ["-x=mir"]
        return run("llc", command, module.text if mir is None else mir, seconds).text

    def dump(self, module: Module, *options: str, seconds: float | Deadline = math.inf) -> Output:
        """Compile with debug logs. A release llc has none, so the embedded LLVM stands in."""
        module, _ = screened(module)
        # LLVM's generic scheduler builds the same DAGs, and does not run the group solver.
        return compile_embedded(module, *options, "-misched=converge", seconds=seconds)

    def restartable(self, mir: str) -> str:
        """MIR that this compiler printed, as it can read it back."""
        return restartable(mir)


def find_llc(path: Path | None = None) -> Llc:
    """The `llc` that the user named, or else the first of the right version on PATH."""
    named = path or os.environ.get("WAVESCHED_LLC")
    return Llc(named_tool("llc", named) if named else find_tool("llc"))
