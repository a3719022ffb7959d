"""What ALU instructions compute."""

from wavesched.ir.code import Op
from wavesched.verify.executor.registers import Step, Target


def decode(op: Op, target: Target) -> Step | None:
    """`op` as a function of a wave's registers, or None if it is no known ALU instruction."""
    return None
