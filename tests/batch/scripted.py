"""A job that does what its input file says, so that tests can make it crash, hang or wait."""

import os
import signal
import time
from pathlib import Path

from wavesched.clock import core_count
from wavesched.errors import InputError
from wavesched.files import read_text
from wavesched.jobs.library.runner import Job
from wavesched.results.record import Record


class Echo(Record):
    text: str
    cores: int


def follow(path, suffix="", also=None, llc=None):
    print("what a job prints is no part of its reply")
    action, _, gate = (text := read_text(path)).partition(" ")
    if action == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "refuse":
        raise InputError(f"{path}: line 1: refused")
    if action == "bug":
        raise KeyError("oops")
    if action == "wait":
        Path(f"{gate}.{os.getpid()}").touch()
        while not Path(gate).exists():
            time.sleep(0.02)
    return Echo(text=text + suffix + (read_text(also) if also else ""), cores=core_count())


def job(**options):
    return Job(follow, Echo, options, seconds=0, also_reads=[*filter(None, [options.get("also")])])


def written(directory, *texts):
    paths = [directory / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


def waiting_at(gate):
    """The ids of the processes that have reached a gate."""
    return [int(path.suffix[1:]) for path in gate.parent.glob(f"{gate.name}.*")]


def statuses(rows):
    return [row.status for row in rows]
