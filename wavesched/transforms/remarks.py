"""What a contest has to say, beside its winner."""

from dataclasses import dataclass, field

from wavesched.errors import InternalError, ToolError, one_line


@dataclass
class Remarks:
    warnings: list[str] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)  # our own work, which failed or was rejected
    skipped: list[str] = field(default_factory=list)  # what the time limit cut short

    def extend(self, other: "Remarks") -> None:
        self.warnings += other.warnings
        self.bugs += other.bugs
        self.skipped += other.skipped

    def add_failure(self, step: str, error: Exception) -> None:
        (self.bugs if is_our_bug(error) else self.warnings).append(f"{step}: {described(error)}")


def is_our_bug(error: Exception) -> bool:
    """All but a tool's refusal. The user's input has been accepted before any contest starts."""
    return not isinstance(error, ToolError) or "Bad machine code" in str(error)


def described(error: Exception) -> str:
    is_worded = isinstance(error, ToolError | InternalError)
    return one_line(error) if is_worded else f"{type(error).__name__}: {one_line(error)}"
