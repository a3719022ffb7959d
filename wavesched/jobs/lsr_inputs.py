"""What the LSR commands share: reading either kind of input, and scoring a compiled kernel."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in, read_model
from wavesched.formats.llvm_ir.reader import explain_failure, load_module
from wavesched.formats.load import FileKind, expect
from wavesched.lsr.data import LoopFile
from wavesched.lsr.ranking import Compiled
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.extract import LsrKernel, extract


def load_source(path: Path, cpu: str | None, llvm_options: Sequence[str]) -> Module | LoopFile:
    """LLVM IR, or loops as JSON. `cpu` overrides the file's own."""
    wanted = "strength reduction works on LLVM IR (.ll, .bc) or JSON loops"
    if expect(path, wanted, FileKind.IR, FileKind.DATA) is FileKind.IR:
        return load_module(path, cpu, llvm_options)
    loops = read_model(path, LoopFile)
    loops.cpu = cpu or loops.cpu
    with errors_in(path):
        if machine_of(loops) is None and any(loop.uses for loop in loops.loops):
            raise InputError('formulae are priced per CPU; add "cpu": "gfx942", or pass --cpu')
    return loops


def machine_of(loops: LoopFile) -> Machine | None:
    return load_machine(loops.cpu) if loops.cpu else None


def kernel_of(module: Module, deadline: Deadline) -> LsrKernel | None:
    """None if time runs out."""
    try:
        return extract(module, deadline)
    except ToolError as error:
        if deadline.passed:
            return None
        raise explain_failure(module, error) from None


def measure(module: Module, baseline: Module, deadline: Deadline, header: str = "") -> Compiled:
    """Compile and score a module, whose loops run as often as the baseline's.

    `header` names a loop whose own size is wanted too.
    """
    from wavesched.model.timing.score import score_assembly  # loads the simulator, which is slow

    like, assembly = _assembly_of(baseline, deadline), _assembly_of(module, deadline)
    score = score_assembly(assembly, load_machine(module.target_id), like)
    label = re.search(rf"(?m)^\.L(BB\w+): +; {re.escape(header)}$", assembly)
    own = (loop for loop in score.loops if label and loop.depth and loop.header.endswith(label[1]))
    return Compiled(
        clocks=score.clocks,
        cycles=score.cycles,
        loop_instructions=score.loop_instructions,
        vgprs=score.vgprs,
        occupancy=score.occupancy,
        scratch_bytes=score.scratch_bytes,
        instructions_per_iteration=next((loop.instructions for loop in own), None),
    )


@lru_cache(maxsize=2)  # so the baseline is compiled once for all its variants
def _assembly_of(module: Module, deadline: Deadline) -> str:
    return compile_embedded(module, seconds=deadline).text
