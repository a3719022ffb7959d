"""Where a compile can be stopped and taken up again."""

from enum import StrEnum

from wavesched.errors import ToolError


class Point(StrEnum):
    """Each is the pass after which the compile stops. They are in pipeline order."""

    SCHEDULED = "machine-scheduler"
    # One pass after `virtregrewriter,0`, from where llc 22 crashes on a function that spills SGPRs.
    SGPRS_ALLOCATED = "stack-slot-coloring,0"
    ALLOCATED = "si-memory-legalizer"  # fences have become waits, and the order is final


class UnrestartableError(ToolError):
    """The function needs something that MIR does not carry. The message is for the report."""
