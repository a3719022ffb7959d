"""The embedded LLVM in the place of `llc`, for contests that write no code."""

import math
from dataclasses import dataclass

from wavesched.clock import Deadline
from wavesched.errors import ToolError
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module


@dataclass(frozen=True)
class EmbeddedLlc(Llc):
    path: str = ""

    def compile(
        self,
        module: Module,
        *options: str,
        mir: str | None = None,
        seconds: float | Deadline = math.inf,
    ) -> str:
        if mir is not None:
            raise ToolError("the embedded LLVM cannot read MIR")
        return compile_embedded(module, *options, seconds=seconds).text
