"""`optimize --measure`, with stand-ins for a harness."""

import shlex
from pathlib import Path

import pytest
from contests import EFFORT
from support import EXAMPLES, KERNELS, run, run_json, unwrapped

import wavesched
from wavesched import InputError, ToolError
from wavesched.jobs.optimize.measure import WHOLE_RUN, Harness

GEMM = EXAMPLES / "gemm.ll"


def script(body):
    """A command in which "$1" is the file."""
    return shlex.join(["sh", "-c", body, "harness"])


def measured(body):
    path = KERNELS / "nops_fillable.ll"
    return wavesched.optimize(path, effort=EFFORT, waves=1, measure=script(body))


def test_the_harness_overrules_the_estimate(llc, tmp_path):
    seen = shlex.quote(str(tmp_path / "seen"))
    result = measured(
        f'case "$1" in *candidate2.s) cp "$1" {seen}; echo 9.5;; *) echo 10.25;; esac'
    )
    assert result.assembly == (tmp_path / "seen").read_text()
    assert [one.kept for one in result.timings][:3] == [False, False, True]
    assert result.timings[0].steps == []
    assert result.timings[2].steps == [step.name for step in result.steps]
    assert result.timings[2].cycles == result.after.cycles


def test_llvm_wins_a_tie(llc):
    result = measured("echo 1")
    assert len(result.timings) > 1
    assert (result.assembly, result.steps) == (result.baseline_assembly, [])


def test_units_may_not_change(llc):
    with pytest.raises(ToolError, match="mixes ms and us"):
        measured('case "$1" in *llvm.s) echo 1.1 ms;; *) echo 900 us;; esac')


def test_a_failure_names_the_candidate(llc):
    with pytest.raises(ToolError, match="on candidate 1, the harness failed: wrong result"):
        measured('case "$1" in *llvm.s) echo 1;; *) echo wrong result >&2; exit 1;; esac')


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("12", (12, "")),
        ("warm-up 1 of 3\n0.5ms\n\n", (0.5, "ms")),
        ("gfx942 p50: 1.5e-3 s.", (0.0015, "s")),
        ('{"time": 7.25}', (7.25, "")),
        ("$1 took 3 µs", (3, "µs")),
    ],
)
def test_the_time_is_the_one_number_on_the_last_line(printed, expected):
    harness = Harness.of(script(f"cat <<END\n{printed}\nEND"), 60)
    assert harness.time(Path("run 2 of 3.s"), "it") == expected


@pytest.mark.parametrize("printed", ["done", "1.2 ms over 100 runs", "nan", "-1", "1e999", "1,200"])
def test_a_doubtful_time_is_refused(printed):
    with pytest.raises(ToolError, match="one number"):
        Harness.of(script(f"echo {printed}"), 60).time(Path("x.s"), "it")


def test_a_silent_harness_is_timed_whole():
    taken, unit = Harness.of("true", 60).time(Path("x.s"), "it")
    assert (taken > 0, unit) == (True, WHOLE_RUN)


def test_a_run_has_a_time_limit():
    with pytest.raises(ToolError, match=r"did not finish within 0\.2 s"):
        Harness.of(script("sleep 600"), 0.2).time(Path("x.s"), "it")


@pytest.mark.parametrize("placed", [False, True])
def test_no_shell_sees_the_command_or_the_file(tmp_path, placed):
    seen, file = tmp_path / "seen", Path("a b; $(echo c) 'é'.s")
    record = script(f'printf "%s\\n" "$@" > {shlex.quote(str(seen))}')
    Harness.of(record + " {}" * placed + " $HOME * 'x y'", 60).time(file, "it")
    words = ["$HOME", "*", "x y"]
    assert seen.read_text().splitlines() == ([str(file), *words] if placed else [*words, str(file)])


@pytest.mark.parametrize(
    ("command", "cause"),
    [(" ", "is empty"), ("echo 'a", "no closing quotation"), ("./absent", "not a program")],
)
def test_a_bad_command_is_refused(command, cause):
    with pytest.raises(InputError, match=cause):
        Harness.of(command, 60)


def test_the_harness_gets_the_kind_of_file_that_is_written(linker, tmp_path):
    output, copy = tmp_path / "out.hsaco", tmp_path / "copy"
    harness = script(f'cp "$1" {shlex.quote(str(copy))}; echo 2 ms')
    result = run_json("optimize", GEMM, "-o", output, "--time-limit", 0, "--measure", harness)
    assert [(one["time"], one["unit"], one["kept"]) for one in result["timings"]] == [
        (2, "ms", True)
    ]
    assert output.read_bytes() == copy.read_bytes()


def test_a_failing_harness_leaves_no_output(llc, tmp_path):
    options = "-o", tmp_path / "out.s", "--time-limit", 0, "--measure", "false"
    done = run("optimize", GEMM, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert unwrapped(done.stderr).endswith(
        "--measure: on LLVM's code, the harness failed: exit status 1"
    )
    assert not list(tmp_path.iterdir())
