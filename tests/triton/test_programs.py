"""Whole programs under `wavesched triton`, with the installed Triton and with the oldest."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, error_of, run

from wavesched.toolchain.tools import find_tool

TUNED_PROGRAM = Path(__file__).with_name("tuned_program.py")
OLDEST = Path(sys.prefix, "triton-3.4")  # `make test` installs it there


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton-cache"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


@pytest.fixture
def oldest(own_cache, linker, monkeypatch):
    """Triton 3.4 itself needs a linker."""
    if not OLDEST.is_dir():
        pytest.skip(f"needs: pip install --no-deps --target {OLDEST} 'triton==3.4.*'")
    monkeypatch.setenv("PYTHONPATH", str(OLDEST), prepend=os.pathsep)
    monkeypatch.setenv("TRITON_HIP_LLD_PATH", find_tool("ld.lld"))


def lines_of(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def searched(*options):
    """The warps of each kernel that the tuned program launches, and whether it had a search."""
    launches = lines_of(run("triton", "--effort", 0, *options, sys.executable, TUNED_PROGRAM))
    return [(warps, outcome is not None) for _, warps, outcome in launches]


def test_only_the_winning_configuration_is_searched(own_cache):
    assert searched() == [(1, False), (2, False), (4, False), (2, True)]


def test_the_oldest_tritons_warm_cache_does_not_hide_the_hook(oldest):
    plain = subprocess.run([sys.executable, TUNED_PROGRAM], capture_output=True, text=True)
    assert lines_of(plain) == [["3.4.0", warps, None] for warps in (1, 2, 4)]
    assert searched() == [(1, False), (2, False), (4, False), (2, True)]
    assert searched("--autotune", "all") == [(1, True), (2, True), (4, True)]


def test_the_oldest_triton_gains_without_a_system_llvm(oldest, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES), prepend=os.pathsep)
    script = (
        "import json, triton_kernels; kernel = triton_kernels.compile_for('gfx942', 'attention');"
        "print(json.dumps([kernel.metadata.wavesched, kernel.asm['hsaco'][1:4].decode()]))"
    )
    ((outcome, magic),) = lines_of(run("triton", "--effort", 0.1, sys.executable, "-c", script))
    assert (outcome.get("verdict"), magic) == ("same", "ELF"), outcome
    assert outcome["clocks_after"] < outcome["clocks_before"]


def test_children_get_the_hook_and_their_own_sitecustomize(own_cache, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    script = (
        "import importlib.util, sys; importlib.util.find_spec('triton');"
        "print('wavesched' in sys.modules); import triton;"
        "print(bool(triton.knobs.runtime.add_stages_inspection_hook)); sys.exit(7)"
    )
    done = run("triton", shutil.which("sh"), "-c", '"$0" -uc "$1"; exit $?', sys.executable, script)
    assert (done.returncode, done.stdout.split()[-3:]) == (7, ["theirs", "False", "True"])


def test_bad_input_is_refused_before_the_program_runs():
    assert "cannot run no-such-program" in error_of("triton", "no-such-program")
    assert "absent.toml" in error_of("triton", "--machine", "absent.toml", "true")
    assert "time_limit" in error_of("triton", "--time-limit", "-1", "true")
