"""However a command is ended, it leaves no process, no partial file and no traceback."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import EXAMPLES, KERNELS, eventually, has_ended

from wavesched.errors import ToolError
from wavesched.toolchain import process

COMMAND = [sys.executable, "-m", "wavesched"]
KERNEL = KERNELS / "nops_fillable.ll"


@pytest.fixture
def stuck_llc(tmp_path, llc):
    """It compiles the baseline. Later compiles, on worker threads, hang in a child of theirs."""
    script = tmp_path / "llc"
    script.write_text(
        f"""#!/bin/sh
        case "$*" in *sched-strategy*) sleep 600 & touch "{tmp_path}/stuck"; wait;; esac
        exec "{llc.path}" "$@"
        """
    )
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    ("number", "as_library"),
    [
        (signal.SIGTERM, False),
        (signal.SIGKILL, False),
        (signal.SIGINT, False),
        (signal.SIGKILL, True),
        (signal.SIGINT, True),
    ],
)
def test_no_child_outlives_the_command(tmp_path, stuck_llc, number, as_library):
    out = tmp_path / "out"
    options = ["--llc", stuck_llc, "--time-limit", "600", *["--results", out] * as_library]
    command = [*COMMAND, "optimize", KERNEL, "-o", out, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as started:
        try:
            eventually((tmp_path / "stuck").exists, seconds=300)
            children = psutil.Process(started.pid).children(recursive=True)
            started.send_signal(number)
            if number == signal.SIGINT and not as_library:
                eventually(lambda: _interrupts(started))
            log = started.communicate(timeout=60)[1]
        finally:
            started.kill()
    assert started.returncode in (128 + number, -number)
    assert len(children) >= 2
    eventually(lambda: all(has_ended(child.pid) for child in children), seconds=30)
    assert "Traceback" not in log
    assert [*out.iterdir()] == [] if as_library else not out.exists()


def _interrupts(started):
    """Signals sent together arrive as one, so the second Ctrl-C may need repeating."""
    time.sleep(0.3)
    started.send_signal(signal.SIGINT)
    return started.poll() is not None


def test_a_timeout_ends_a_tools_own_children(tmp_path):
    before = {one.pid for one in psutil.Process().children()}
    marker = str(tmp_path / "marker")
    script = ["sh", "-c", f'sh -c "sleep 600; :" "{marker}"; :']
    with pytest.raises(ToolError, match="did not finish"):
        process.run("tool", script, "", 0.5)
    eventually(
        lambda: (
            not any(marker in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        ),
        seconds=30,
    )
    assert {one.pid for one in psutil.Process().children()} <= before


@pytest.mark.parametrize(
    "arguments",
    [
        ["schema"],
        ["lsr", "rank", EXAMPLES / "lsr_candidates.json"],
        ["lsr", "rank", EXAMPLES / "lsr_candidates.json", "--json"],
    ],
)
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        done = subprocess.run([*COMMAND, *arguments], stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_a_full_disk_under_standard_output_gets_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "schema"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        2,
        b"wavesched: standard output: No space left on device\n",
    )
