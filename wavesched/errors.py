"""The errors that users see. Each is one message that names the place and the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class WaveschedError(Exception):
    """Base of every error that wavesched raises on purpose."""


class InputError(WaveschedError):
    """A file, option or argument is wrong."""


class ToolError(WaveschedError):
    """LLVM or another outside program is missing, failed or ran out of time."""


class InternalError(WaveschedError):
    """One of wavesched's own checks rejected one of its own results."""


def one_line(error: Exception | str) -> str:
    """A message may quote the input, which can hold line breaks and be of any length."""
    line = " ".join(str(error).splitlines())
    return line if len(line) <= 900 else f"{line[:450]} ... {line[-450:]}"


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `what`, with the nearest match or else a short list."""
    names = list(known)
    by_folded = {candidate.lower(): candidate for candidate in names}
    if near := get_close_matches(name.lower(), by_folded, n=1):
        return f"unknown {what} {name!r}; did you mean {by_folded[near[0]]!r}?"
    choices = f"; expected one of: {', '.join(names)}" if 0 < len(names) <= 24 else ""
    return f"unknown {what} {name!r}{choices}"
