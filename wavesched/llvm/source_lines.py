"""Source lines for a kernel that was compiled without its debug information."""

from contextlib import suppress

from wavesched.errors import ToolError
from wavesched.ir.region import Phase
from wavesched.llvm.kernel import Kernel
from wavesched.llvm.strategies import functions_before
from wavesched.toolchain.module import Module


def add_source_lines(kernel: Kernel, module: Module, phase: Phase) -> None:
    """Compile `module` once more as it is, and copy the places where a block came out the same."""
    if "!DILocation(" not in module.text or (kernel.unscheduled and phase != "pre-ra"):
        return
    with suppress(ToolError):  # the lines are only for reports
        located = {function.name: function for function in functions_before(module, phase)}
        for function in (one for one in kernel.functions if one.name in located):
            for blocks in zip(function.blocks, located[function.name].blocks, strict=False):
                ours, theirs = (
                    [op for whole in block.ops for op in whole.unbundled() if not op.is_debug]
                    for block in blocks
                )
                if [op.opcode for op in ours] == [op.opcode for op in theirs]:
                    for op, twin in zip(ours, theirs, strict=True):
                        op.place = twin.place
