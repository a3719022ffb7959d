"""The cache of machine code, with a small package that real processes compile."""

import os
import resource
import subprocess
import sys

import pytest

FILES = {
    "__init__": "",
    "numbers": "OFFSET = 1\n",
    "pair": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: int\n    b: int\n",
    "helper": """
from wavesched.model.native import compiled, inner
from toy import numbers
@inner
def scaled(x): return 10 * x + numbers.OFFSET
@compiled
def callee(x): return scaled(x)
def plain(): return "not compiled"
""",
    "entry": """
from wavesched.model.native import compiled
from toy.helper import callee
from toy.pair import Pair
@compiled
def entry(pair: Pair): return callee(pair.a)
@compiled
def unused(x): return x
""",
}
CALL = """
from toy.entry import Pair, entry
from wavesched.clock import Deadline
import time
deadline, began = Deadline.after(1000), time.monotonic()
answer = entry(Pair(2, 3))
assert 1000 - deadline.left < (time.monotonic() - began) / 2, "the compile was charged"
print(answer, "compiled" if entry.dispatcher.stats.cache_misses else "loaded")
"""
FINGERPRINT = """
from toy.entry import entry
from wavesched.model.fingerprint import fingerprint
print(fingerprint(entry.__wrapped__))
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (package := tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "native"))
    return package


def start(script=CALL, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], **pipes, **options)


def outcome(process):
    output, log = process.communicate()
    assert process.returncode == 0, log
    return output.strip(), log.splitlines()


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_parallel_first_runs_compile_once_and_an_edit_is_noticed(toy, tmp_path):
    outcomes = sorted(map(outcome, [start() for _ in range(3)]))
    assert outcomes == [("21 compiled", []), ("21 loaded", []), ("21 loaded", [])]
    assert not list(tmp_path.rglob("*unused*"))
    edit(toy / "numbers.py", "1", "5")
    assert outcome(start()) == ("25 compiled", [])


def test_the_fingerprint_follows_what_is_built_in_and_nothing_else(toy):
    prints = [outcome(start(FINGERPRINT))[0]]
    for file, old, new in (
        ("helper", "not compiled", "still not compiled"),
        ("helper", "10 * x", "11 * x"),
        ("helper", "* x +", "* x -"),
        ("pair", "a: int\n    b", "b: int\n    a"),
    ):
        edit(toy / f"{file}.py", old, new)
        prints.append(outcome(start(FINGERPRINT))[0])
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4


def test_a_damaged_cache_is_mended(toy, tmp_path):
    outcome(start())
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    answer, (warning,) = outcome(start())
    assert (answer, "cannot use the cache" in warning) == ("21 compiled", True)
    assert outcome(start()) == ("21 compiled", [])


def test_a_full_disk_costs_one_line(toy):
    def allow_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    answer, (warning,) = outcome(start(preexec_fn=allow_small_files_only))
    assert (answer, "File too large" in warning) == ("21 compiled", True)


def test_without_a_writable_home_a_private_temporary_folder_serves(toy, tmp_path, monkeypatch):
    for variable in "NUMBA_CACHE_DIR", "XDG_CACHE_HOME":
        monkeypatch.setenv(variable, os.devnull)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for expected in "21 compiled", "21 loaded":
        answer, (warning,) = outcome(start())
        assert (answer, f"using {tmp_path}" in warning) == (expected, True)
    next(tmp_path.glob("wavesched-cache-*")).chmod(0o777)
    answer, (warning,) = outcome(start())
    assert (answer, "compiled again" in warning) == ("21 compiled", True)
