"""The hint calls in IR text, and those among them that LLVM cannot take."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wavesched.errors import InputError
from wavesched.ir.masks import ALL_BITS
from wavesched.toolchain.module import Module

STRATEGIES = range(4)

_CALL = re.compile(
    r"[^;]*\bcall\b[^;@]*@llvm\.amdgcn\.(sched\.barrier|sched\.group\.barrier|iglp\.opt)"
    r"\(\s*i32 (?:[a-z]+ )*(-?\d{1,19})\b"
)
_DEFINITION = re.compile(r'\s*define\b[^@]*@("[^"]*"|[-\w.$]+)')


@dataclass(frozen=True)
class HintCall:
    function: str
    line: int  # counted from 0
    name: str  # as in assembly, such as "iglp_opt"
    number: int  # its mask or its strategy
    columns: tuple[int, int]  # of the number


def hint_calls(text: str) -> Iterator[HintCall]:
    function = ""
    for index, line in enumerate(text.split("\n") if "@llvm.amdgcn." in text else ()):
        if definition := _DEFINITION.match(line):
            function = definition[1].strip('"')
        if "@llvm.amdgcn." in line and (call := _CALL.match(line)):
            yield HintCall(function, index, call[1].replace(".", "_"), int(call[2]), call.span(2))


def screened(module: Module) -> tuple[Module, list[str]]:
    """The module as a release build of LLVM reads it, and a warning for each change.

    A release build ignores undefined mask bits, on which the embedded one would abort.
    """
    lines, warnings = module.text.split("\n"), []
    for call in hint_calls(module.text):
        place = f"line {call.line + 1}, in {call.function}"
        if call.name == "iglp_opt" and call.number not in STRATEGIES:
            raise InputError(f"{module.path}: {place}: {no_such_strategy(call.number)}")
        if call.name == "sched_group_barrier" and (stray := call.number & 0xFFFFFFFF & ~ALL_BITS):
            warnings.append(f"{place}: {undefined_bits(stray)}")
        if call.name != "iglp_opt" and call.number & ~ALL_BITS:
            # A sched_barrier with only undefined bits is still no boundary, so it stays as it is.
            kept = call.number & ALL_BITS or call.number * (call.name == "sched_barrier")
            line, (start, stop) = lines[call.line], call.columns
            lines[call.line] = f"{line[:start]}{kept}{line[stop:]}"
    return replace(module, text="\n".join(lines)), warnings


def no_such_strategy(number: int) -> str:
    return f"iglp_opt({number}) would crash LLVM; the valid ids are 0, 1, 2 and 3"


def undefined_bits(bits: int) -> str:
    return f"the mask has undefined bits ({bits:#x}), which match nothing"
