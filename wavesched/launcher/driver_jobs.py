"""The jobs of clang's driver, as it logs them under CC_PRINT_OPTIONS."""

import os
import re
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

HEADING = b"[Logging clang options]\n"
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"', re.DOTALL)
_RESPONSE_FILE = "\n Arguments passed via response file:\n"


class Job(NamedTuple):
    program: str
    arguments: list[str]

    def values(self, option: str) -> list[str]:
        """The word after each `option`, or if it ends in `=`, the rest of each such word."""
        words = self.arguments
        if option.endswith("="):
            return [word.removeprefix(option) for word in words if word.startswith(option)]
        return [word for before, word in pairwise(words) if before == option]

    def value(self, option: str) -> str:
        """The last of `values`, which is the one that counts. It is empty if there is none."""
        return ["", *self.values(option)][-1]

    def without(self, options: Collection[str], flags: tuple[str, ...] = ()) -> "Job":
        """Drops each of `options` with the word after it, and the words that start with a flag."""
        kept, words = [], iter(self.arguments)
        for word in words:
            if word in options:
                next(words, None)
            elif not word.startswith(flags):
                kept.append(word)
        return Job(self.program, kept)

    def plus(self, *words: str | Path) -> "Job":
        return Job(self.program, [*self.arguments, *map(str, words)])

    @property
    def command(self) -> list[str]:
        return [self.program, *self.arguments]

    @property
    def is_for_gpu(self) -> bool:
        """Whether this is clang's compiler or assembler, with an AMD GPU as its target."""
        return self.value("-triple").startswith(("amdgcn", "amdgpu"))

    @property
    def is_optimizing(self) -> bool:
        levels = [word for word in self.arguments if re.fullmatch(r"-O\w*", word)]
        return bool(levels) and levels[-1] not in ("-O0", "-Og")


def logged_jobs(log: Path) -> list[Job]:
    """Those that have started so far, in order."""
    jobs = []
    for entry in map(os.fsdecode, read_log(log).split(HEADING)):
        words = [re.sub(r"\\(.)", r"\1", word, flags=re.DOTALL) for word in _QUOTED.findall(entry)]
        if words:
            jobs.append(Job(words[0], words[2 if _RESPONSE_FILE in entry else 1 :]))
    return jobs


def read_log(log: Path) -> bytes:
    """There is no log if the compiler is not clang, or if a cache has answered in its place."""
    try:
        return log.read_bytes()
    except OSError:
        return b""
