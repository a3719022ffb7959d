"""Compares our DAG of each region with the one that the embedded LLVM dumps."""

import re
from dataclasses import dataclass, field

from wavesched.configs.machine import load_machine
from wavesched.formats.logs.dag import DUMP_OPTIONS, read_dags
from wavesched.llvm.kernel import Wanted, compile_kernel
from wavesched.llvm.orders import identity
from wavesched.model.problem import Problem
from wavesched.toolchain.embedded import compile_embedded

# The generic scheduler builds the same DAGs, and visits each region once, in its source order.
FIRST_STAGE_ONLY = ("-misched=converge",)


@dataclass
class Comparison:
    edges: int = 0
    missing: list = field(default_factory=list)  # LLVM's edges that ours do not imply
    unmatched: list = field(default_factory=list)  # LLVM's regions that are none of ours


def compare_with_llvm(module):
    machine, comparison, ours = load_machine(module.target_id), Comparison(), {}
    kernel = compile_kernel(module, machine, "pre-ra", Wanted())
    for function in kernel.functions:
        for one in kernel.regions(function):
            ours[function.name, *(_comparable(op.text) for op in one.region.ops)] = one.region
    options = "-stop-after=machine-scheduler", *DUMP_OPTIONS, *FIRST_STAGE_ONLY
    for dag in read_dags(compile_embedded(module, *options).log):
        kept = [k for k, text in enumerate(dag.texts) if not re.match("SCHED_GROUP|IGLP", text)]
        region = ours.get((dag.function, *(_comparable(dag.texts[k]) for k in kept)))
        if region is None:
            comparison.unmatched.append(dag.texts)
            continue
        ancestors = [0] * len(kept)
        for source, target in Problem.of(region, machine).precedences:
            ancestors[target] |= ancestors[source] | 1 << source
        node = {k: index for index, k in enumerate(kept)}
        for source, target, kind in dag.edges:
            if source in node and target in node:
                comparison.edges += 1
                if not ancestors[node[target]] >> node[source] & 1:
                    comparison.missing.append((kind, dag.texts[source], dag.texts[target]))
    return comparison


def _comparable(text):
    """A dump and MIR spell many operands differently, but not opcodes and virtual registers."""
    return tuple(re.findall(r"%\d+|\b[A-Z][A-Z\d]*_\w+|\bCOPY", identity(text))[:4])
