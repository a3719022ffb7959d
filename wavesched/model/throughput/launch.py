"""Which waves share a SIMD: how many, in which workgroups, and whether some run a phase behind."""

from collections.abc import Sequence
from dataclasses import dataclass

from wavesched.configs.machine import MAX_WORKGROUP_SIZE, Machine
from wavesched.errors import InputError
from wavesched.formats.metadata import count_in
from wavesched.formats.resources import occupancy_of, required_workgroup_size
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import MEMORY, Kind
from wavesched.model.throughput.steps import SIMDS

USUAL_WORKGROUP_SIZE = 256
MAX_BARRIER_LAG = 16


@dataclass(frozen=True)
class Launch:
    """What the user knows about a launch. The code decides whatever is None."""

    waves: int | None = None  # per SIMD
    workgroup_size: int | None = None  # threads
    lds_bytes: int | None = None  # that the launch adds to the kernel's own
    barrier_lag: int | None = None


@dataclass(frozen=True)
class Residents:
    waves: int
    workgroup_size: int = USUAL_WORKGROUP_SIZE
    barrier_lag: int = 0  # half of each workgroup runs this many barriers behind the other half


def check_launch(launch: Launch, function: Function, machine: Machine) -> None:
    """Raise an `InputError` that names the option, if no GPU could launch the function so."""
    family = machine.with_wave_size(function.wave_size).family
    ranges = {
        "--waves": (launch.waves, 1, family.registers.max_waves),
        "--workgroup-size": (launch.workgroup_size, 1, MAX_WORKGROUP_SIZE),
        "--lds-bytes": (launch.lds_bytes, 0, family.lds_bytes - function.resources.lds_bytes),
        "--barrier-lag": (launch.barrier_lag, 0, MAX_BARRIER_LAG),
    }
    for option, (value, least, most) in ranges.items():
        if value is not None and not least <= value <= max(least, most):
            raise InputError(
                f"{option} {value}: expected {least} to {max(least, most)} "
                f"for {function.name} on {machine.cpu}"
            )


def residents_of(function: Function, machine: Machine, launch: Launch) -> Residents:
    def occupancy(size: int | None) -> int:
        return occupancy_of(
            function, machine, dynamic_lds=launch.lds_bytes or 0, workgroup_size=size
        )

    size = launch.workgroup_size or required_workgroup_size(function)
    if size is None:
        size = count_in(function.metadata, ".max_flat_workgroup_size") or MAX_WORKGROUP_SIZE
        # A kernel gets the largest size by saying nothing, so only a need for it counts.
        if size >= MAX_WORKGROUP_SIZE and occupancy(USUAL_WORKGROUP_SIZE) >= occupancy(None):
            size = USUAL_WORKGROUP_SIZE
    size = min(size, MAX_WORKGROUP_SIZE)
    fitting, together = occupancy(size), waves_together(size, machine)
    lag = barrier_lag_of(function) if launch.barrier_lag is None else launch.barrier_lag
    return Residents(launch.waves or fitting // together * together or fitting, size, lag)


def waves_together(workgroup_size: int, machine: Machine) -> int:
    """The waves of one workgroup that share a SIMD."""
    return -(-workgroup_size // (machine.wave_size * SIMDS))


def barrier_lag_of(function: Function) -> int:
    """A ping-pong kernel sets its halves apart with a barrier that only one of them runs.

    That barrier stands alone in a block ahead of a loop. A file without such code may show the
    pattern in its loop.
    """
    blocks = function.blocks
    if not any(map(_is_barrier, function.ops())):
        return 0
    if all(op.mnemonic != "s_endpgm" for op in function.ops()):
        return int(_alternates(list(function.ops())))
    tree = loop_tree(function)
    headers = (loop.header for loop in tree.loops if loop.depth and not loop.children)
    last = max(map(tree.order.index, headers), default=0)
    for index in tree.order[:last]:
        block = blocks[index]
        is_skipped = index and set(block.successors) <= set(blocks[index - 1].successors) - {index}
        work = (op for op in block.ops if op.mnemonic.startswith("v_") or op.kind in MEMORY)
        if is_skipped and any(map(_is_barrier, block.ops)) and not any(work):
            return 1
    return 0


def _alternates(ops: Sequence[Op]) -> bool:
    """Whether barriers fence several runs of matrix instructions off from all memory accesses."""
    phases: list[set[Kind]] = [set()]
    for op in ops:
        if _is_barrier(op):
            phases.append(set())
        phases[-1].add(op.kind)
    return sum(Kind.MFMA in kinds and kinds.isdisjoint(MEMORY) for kinds in phases) > 1


def _is_barrier(op: Op) -> bool:
    return op.mnemonic in ("s_barrier", "s_barrier_wait")
