"""Text that fits the terminal, or 80 columns in a log. No word or path is ever split."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from wavesched.names import readable

LOG_WIDTH, LEAST_WIDTH = 80, 40
LONGEST_NAME = 60
_MOST_WORDS_IN_PATH = 6
# A mangled or very long name that is no part of a path.
_SYMBOL = re.compile(rf"(?<![\w/.-])(?:_Z\w+|\w{{{LONGEST_NAME + 1},}})(?![\w/-]|\.\w)")
_AFTER_PATH = re.compile(r"(?::\w*)*[.,;)'\"]*$")


def width_of(descriptor: int, in_a_log: int = LOG_WIDTH) -> int:
    """The columns of standard output (1) or standard error (2). COLUMNS overrides them."""
    with suppress(KeyError, ValueError):
        return max(LEAST_WIDTH, int(os.environ["COLUMNS"]))
    with suppress(OSError):
        return max(LEAST_WIDTH, os.get_terminal_size(descriptor).columns or LOG_WIDTH)
    return in_a_log


def with_readable_names(text: str, width: int = LONGEST_NAME) -> str:
    def name(found: re.Match[str]) -> str:
        return found[0] if os.path.lexists(found[0]) else readable(found[0], width)

    return _SYMBOL.sub(name, text)


def wrapped(text: str, width: int, hang: int = 2) -> list[str]:
    """The lines of `text`. What does not fit goes on below, indented by `hang` more columns."""
    named = with_readable_names(text, min(LONGEST_NAME, width - 12))
    return [line for long in named.split("\n") for line in broken(long, width, hang)]


def broken(line: str, width: int, hang: int = 0) -> list[str]:
    """A word that is too long for any line gets one to itself."""
    if len(line) <= width:
        return [line]
    indent, lines = len(line) - len(line.lstrip(" ")), list[str]()
    for word in words_of(line):
        if lines and len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += " " + word
        else:
            margin = indent + hang * bool(lines)
            lines.append(
                " " * (min(margin, width - len(word)) if len(word) <= width else margin) + word
            )
    return lines


def words_of(line: str) -> Iterator[str]:
    """A path with spaces counts as one word, if it exists or was named on the command line."""
    words, at = line.split(), 0
    while at < len(words):
        is_start = "/" in words[at] or any(one.startswith(f"{words[at]} ") for one in sys.argv)
        ends = range(min(len(words), at + _MOST_WORDS_IN_PATH), at + 1, -1) if is_start else ()
        end = next((end for end in ends if _is_path(" ".join(words[at:end]))), at + 1)
        yield " ".join(words[at:end])
        at = end


def _is_path(text: str) -> bool:
    """It need exist only as far as the folder or file that has its last space."""
    path = _AFTER_PATH.sub("", text)
    head, _, last = path.rpartition(" ")
    return os.path.lexists(f"{head} {last.partition('/')[0]}") or (
        path in sys.argv and " -" not in path
    )


def complain(text: str) -> None:
    """Prints an error. In a log it is one line, as a compiler's is, so that grep finds it all."""
    lines = wrapped(f"wavesched: {text}", width_of(2, in_a_log=sys.maxsize))
    print(*lines, sep="\n", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
