"""What ends a run early."""

from wavesched.ir.code import Op


class Stop(Exception):
    """The run cannot go on. The machine fills in `op` if the raiser did not."""

    op: Op | None = None


class Fault(Stop):
    """The code did what no correct kernel does. The message completes "the instruction ..."."""

    def __init__(self, kind: str, message: str, op: Op | None = None) -> None:
        super().__init__(message)
        self.kind, self.op = kind, op


class OutOfWork(Stop):
    """The run needs more instructions or memory than it was given."""


class NotUnderstood(Stop):
    """The run reached an instruction whose meaning the executor does not know."""
