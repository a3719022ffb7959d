"""Every command is a function of the `wavesched` package."""

import subprocess
import sys

import pytest
import typer
from support import ROOT

import wavesched
from wavesched.cli.app import app
from wavesched.triton import install


def command_names(group, prefix=""):
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        yield from command_names(command, f"{name}_") if is_group else [prefix + name]


def test_every_command_is_a_function():
    names = set(command_names(typer.main.get_command(app)))
    assert names >= {"cc", "verify", "lsr_schema"}
    assert names - {"triton"} <= set(wavesched.__all__)
    assert callable(install)  # which is what the command `triton` does in each process
    assert [name for name in wavesched.__all__ if not callable(getattr(wavesched, name))] == []


@pytest.mark.parametrize("first", ["wavesched", "wavesched.checks.gate"])
def test_verify_works_whatever_was_imported_first(first):
    script = f"""
import {first}
for _ in range(2):
    try:
        wavesched.verify("missing.s", "missing.s")
    except wavesched.InputError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT)
    assert printed == "missing.s: No such file or directory\n" * 2


def test_cc_returns_the_status_of_the_compiler():
    assert wavesched.cc([sys.executable, "-c", "raise SystemExit(7)"], effort=0) == 7
