"""Which functions are not rescheduled at all."""

from wavesched.checks.waits.scoreboard import is_callable
from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.ir.code import Function
from wavesched.ir.graphs import reachable

MOST_INSTRUCTIONS = 30_000  # which take about 1 GB


def why_left_alone(function: Function) -> str | None:
    ops = list(function.ops())
    if len(ops) > MOST_INSTRUCTIONS:
        return f"it has more than the limit of {MOST_INSTRUCTIONS:,} instructions"
    if any(op.mnemonic == "s_setvskip" for op in ops):
        return "s_setvskip decides which of its instructions run"
    if _hands_on_its_registers(function):
        return "it runs on past its end, into code that may read any register"
    return None


def _hands_on_its_registers(function: Function) -> bool:
    """A part of a shader does so. In other code, such an end stands for `unreachable`."""
    blocks = function.blocks
    if function.is_kernel or is_callable(function):
        return False
    stops = blocks[-1].ops and blocks[-1].ops[-1].mnemonic.startswith(ENDS_FLOW)
    return not stops and len(blocks) - 1 in reachable([0], lambda at: blocks[at].successors)
