"""Which command lines cannot link device code, and so are handed straight to the compiler.

A wrong "may" costs a few milliseconds, as the linker's stand-in decides from the driver's real
jobs. So this needs no table of the compiler's options.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

_NO_DEVICE_LINK = {"-E", "-M", "-MM", "-###", "-fsyntax-only", "--version", "--help"}
# Of each group the last option counts. Those that are false here rule out a link that we serve.
_CHOICES = (
    {"-fgpu-rdc": False, "-fno-gpu-rdc": True},
    {
        "--offload-host-only": False,
        "--cuda-host-only": False,
        "--offload-device-only": True,
        "--cuda-device-only": True,
        "--offload-host-device": True,
        "--cuda-compile-host-device": True,
    },
)
_SOURCE = re.compile(r"^-x|^[^-].*\.(hipi?|cui?|cl|c|cc|cpp|cxx|c\+\+|ii|ll|bc)$", re.IGNORECASE)
_HINT_OF_A_GPU = re.compile(r"hip|amdgcn|amdgpu|offload|gpu-arch|^--config|\.cu$", re.IGNORECASE)
# Any other compiler may be a wrapper that adds the options for a GPU by itself.
_PLAIN_COMPILER = re.compile(r"(.*-)?(clang|gcc|cc|(clan)?g\+\+|c\+\+)(-[\d.]+)?")
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+""", re.DOTALL)
_MAX_NESTING = 8  # of response files


def may_link_device_code(command: Sequence[str]) -> bool:
    words = list(_driver_words(command[1:]))
    if _NO_DEVICE_LINK.intersection(words) or not any(map(_SOURCE.search, words)):
        return False
    for choices in _CHOICES:
        if not next((choices[word] for word in reversed(words) if word in choices), True):
            return False
    is_plain = _PLAIN_COMPILER.fullmatch(Path(command[0]).name)
    return not is_plain or any(map(_HINT_OF_A_GPU.search, [command[0], *words]))


def _driver_words(words: Sequence[str], depth: int = 0) -> Iterator[str]:
    """The words with response files read, less those that `-Xlinker` and its like pass on."""
    for before, word in pairwise(["", *words]):
        if before.startswith("-X"):
            continue
        if word.startswith("@") and depth < _MAX_NESTING:
            yield from _driver_words(_response_file(Path(word[1:])), depth + 1)
        else:
            yield word


def _response_file(path: Path) -> list[str]:
    """A pipe can be read only once, so it is left to the compiler and taken to ask for HIP."""
    try:
        text = os.fsdecode(path.read_bytes()) if path.is_file() else "-xhip"
    except OSError:
        return []
    return [word.strip("\"'") for word in _WORD.findall(text.removeprefix("\ufeff"))]
