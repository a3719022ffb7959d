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
TRITON_NAME = "_gemm_kernel" + "".join(f"_BLOCK_SIZE_{axis}_128" for axis in "MNKLPQRSTU") + "_LAST"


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
    """The one message with which a command refuses bad input, on one line."""
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert messages_in(done.stderr) == [done.stderr.rstrip("\n")], done.stderr
    return unwrapped(done.stderr) + "\n"


def messages_in(log):
    """Each of our errors and warnings. One goes on in a line that is indented, or one long word."""
    return re.findall(r"^wavesched:.*(?:\n(?: .*|\S{39,}$))*", log, re.MULTILINE)


def unwrapped(text):
    """What was printed, with no regard to where its lines were broken."""
    return " ".join(text.split())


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


def ck_symbol(rows):
    """A kernel's symbol in the manner of Composable Kernel, for tiles of so many rows."""
    return (
        "_ZN2ck27kernel_gemm_xdl_cshuffle_v3INS_28GridwiseGemm_xdl_cshuffle_v3INS_13tensor_layout"
        f"4gemm8RowMajorENS3_11ColumnMajorELi256ELi{rows}ELi128ELi64ENS_8SequenceIJLi8ELi32ELi1"
        "EEEEEELb1ELNS_25InMemoryDataOperationEnumE0EEEvNT_8ArgumentE"
    )
