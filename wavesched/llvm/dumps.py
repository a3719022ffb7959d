"""Has LLVM dump the DAGs of a module, in time that grows linearly with it."""

from concurrent.futures import Executor

from wavesched.formats.llvm_ir.split import split_module
from wavesched.formats.logs.dag import DUMP_OPTIONS, Dag, read_dags
from wavesched.formats.logs.dumped_dags import DumpedDags
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import Output

# LLVM walks the whole module for each instruction that it dumps. Beyond this many functions, that
# costs more than starting LLVM once for each.
MOST_DUMPED_TOGETHER = 64


def dump(module: Module) -> Output:
    """MIR after the scheduler, with the DAGs in the log."""
    return compile_embedded(module, "-stop-after=machine-scheduler", *DUMP_OPTIONS)


def dags_by_function(module: Module, pool: Executor) -> DumpedDags:
    """A part may define more than its own function, and several functions may share one."""
    owners: dict[Module, set[str]] = {}
    for name, part in split_module(module).items():
        owners.setdefault(part, set()).add(name)

    def own_dags(part: Module) -> list[Dag]:
        return [dag for dag in read_dags(dump(part).log) if dag.function in owners[part]]

    return DumpedDags(listed=[dag for dags in pool.map(own_dags, owners) for dag in dags])
