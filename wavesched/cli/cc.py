"""`wavesched cc`. It reads its own arguments, as importing Typer would slow every compile."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from wavesched.errors import InputError
from wavesched.launcher.launch import launch
from wavesched.launcher.session import Options

SUMMARY = "Run a HIP compile, and optimize its device code."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"cc: {message}")


def cc(arguments: Sequence[str]) -> NoReturn:
    parser = _Parser(
        prog="wavesched cc",
        usage="wavesched cc [OPTIONS] COMPILER ARGUMENTS...",
        description=f"{SUMMARY} Put it before hipcc or clang, as you would ccache. "
        "If anything goes wrong, the compiler's own code is kept. "
        "The exit status is the compiler's.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--effort",
        type=_amount,
        default=1.0,
        metavar="FACTOR",
        help="Search this many times as much as usual.",
    )
    add(
        "--time-limit",
        type=_amount,
        metavar="SECONDS",
        help="Stop work on one GPU of one source file after this long.",
    )
    add("--verbose", action="store_true", help="Print what each function has gained.")
    add("--report", metavar="FILE", help="Add a line of JSON to this file for each code object.")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    given = vars(parser.parse_args(arguments))
    command = given.pop("command")
    if not (command := command[1:] if command[:1] == ["--"] else command):
        parser.error("name a compiler, as in `wavesched cc hipcc -c kernel.hip`")
    launch(command, Options(**given))


def _amount(text: str) -> float:
    try:
        if 0 <= (amount := float(text)) <= 1e7:
            return amount
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 10000000, not {text!r}")
