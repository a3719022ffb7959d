"""Helpers that tests share."""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil

from wavesched import Region, solve

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
KERNELS = ROOT / "tests" / "kernels"


def run(*arguments, **options):
    """Run the command line as a user would."""
    command = [sys.executable, "-m", "wavesched", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def run_json(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def run_manual(page, folder, programs=None):
    """Run a page's `sh` blocks in `folder`, with no time to search. Returns what they print."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    script = re.sub(r"--time-limit \d+", "--time-limit 0", script)
    script = script.replace("wavesched ", "python -m wavesched ")
    for name, path in {"python": sys.executable, **(programs or {})}.items():
        script = script.replace(f"{name} ", f"{shlex.quote(path)} ")
    (folder / "examples").symlink_to(EXAMPLES)
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def error_of(*arguments):
    """The one-line message with which a command refuses bad input."""
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def eventually(condition, seconds=120):
    """The first true value of `condition`, which another process or thread brings about."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def region(*instructions, **fields):
    """A region on gfx942. An instruction may be given as "id:class"."""
    listed = [
        dict(zip(("id", "class"), one.split(":"), strict=True)) if isinstance(one, str) else one
        for one in instructions
    ]
    return Region.model_validate({"cpu": "gfx942", "instructions": listed} | fields)


def edge(source, target, **fields):
    return {"from": source, "to": target} | fields


def best_of(typed, **options):
    (result,) = solve(typed, **options).regions
    return result


def cycles_by_id(result):
    return {issue.id: issue.cycle for issue in result.schedule}
