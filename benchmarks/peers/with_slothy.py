"""SLOTHY, unchanged, on a made-up machine: each node writes a register that its edges read."""

import logging
from enum import Enum
from types import SimpleNamespace

from ortools.sat.python import cp_model
from slothy.core.core import SlothyBase
from slothy.helper import SourceLine

from peers import Answer


def solve(task, seconds, cores):
    """It picks its own number of workers, which is the number of cores."""
    logger = logging.getLogger("slothy")
    logger.disabled, logger.propagate = True, False
    logger.addHandler(logging.NullHandler())
    slothy = SlothyBase(_architecture(task), _target(task), logger=logger)
    config = slothy.config
    config.variable_size, config.selftest, config.timeout = True, False, max(1, round(seconds))
    config.max_solutions = 1 << 30  # so that it stops only at a proof or at the time limit
    config.outputs = [f"r{task.size - 1}"]
    config.constraints.allow_renaming = False
    config.constraints.stalls_allowed = task.horizon - task.size
    if not slothy.optimize([SourceLine(f"n{node}") for node in range(task.size)]):
        return Answer(None, False)
    model = slothy._model
    times = [model.cp_solver.value(node.cycle_start_var) for node in model.tree.nodes]
    return Answer(times, model.cp_model.status == cp_model.OPTIMAL)


def _architecture(task):
    names = [f"r{node}" for node in range(task.size)]
    reads = [[] for _ in names]
    for source, target, _ in task.edges:
        reads[target].append(names[source])

    class RegisterType(Enum):
        VALUE = 1

        is_renamed = spillable = staticmethod(lambda _: False)
        find_type = staticmethod(lambda _: RegisterType.VALUE)
        default_reserved = staticmethod(set)
        default_aliases = staticmethod(dict)
        list_registers = staticmethod(
            lambda _, only_extra=False, **__: [] if only_extra else list(names)
        )

    class Instruction:
        def __init__(self, node):
            self.node = node
            for role, registers in ("in", reads[node]), ("out", [names[node]]), ("in_out", []):
                setattr(self, f"args_{role}", list(registers))
                setattr(self, f"num_{role}", len(registers))
                setattr(self, f"arg_types_{role}", [RegisterType.VALUE] * len(registers))
                setattr(self, f"args_{role}_restrictions", [None] * len(registers))
                setattr(self, f"args_{role}_combinations", None)
            self.args_in_out_different = self.args_in_inout_different = None
            self.args_inout_out_different = None

        def write(self):
            return f"n{self.node}"

        __str__ = write
        parser = staticmethod(lambda line: [Instruction(int(line.text.strip()[1:]))])
        is_load_store_instruction = is_load_or_store = staticmethod(lambda: False)
        global_parsing_cb = global_fusion_cb = staticmethod(lambda *_, **__: False)

    return SimpleNamespace(RegisterType=RegisterType, Instruction=Instruction, arch_name="dag")


def _target(task):
    units = Enum("ExecutionUnit", sorted(set(task.units)))
    latency = {(source, target): cycles for source, target, cycles in task.edges}
    return SimpleNamespace(
        issue_rate=1,
        ExecutionUnit=units,
        get_units=lambda instruction: [units[task.units[instruction.node]]],
        get_inverse_throughput=lambda instruction: task.busy[instruction.node],
        get_latency=lambda source, _, target: latency[source.node, target.node],
        add_further_constraints=lambda _: None,
        has_min_max_objective=lambda _: False,
    )
