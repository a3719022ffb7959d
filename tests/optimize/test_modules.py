"""Modules of several functions: each has its own contest, and the winners are put together."""

import os
import pkgutil
import re
import subprocess

import pytest
from contests import EFFORT
from support import KERNELS, error_of, run

import wavesched
from wavesched.checks.values import is_same_code
from wavesched.formats.asm.reader import read_program
from wavesched.formats.asm.splice import spliced
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.tools import find_tool

HEADER = """
#define __global__ extern "C" __attribute__((global))
#define __device__ __attribute__((device))
#include "square.h"
"""
SUM = """
__global__ void sum(const float *__restrict in, float *__restrict out, int n) {
  unsigned t = __builtin_amdgcn_workitem_id_x();
  float s = 0;
  for (int i = 0; i < n; i++) s += square(in[i * 256 + t]) * in[i * 256 + 64 + t] + in[i * 3];
  out[t] = s;
}
"""
SCALE = """
__global__ void scale(const float *__restrict in, float *__restrict out, int n) {
  unsigned t = __builtin_amdgcn_workitem_id_x();
  CHECK
  for (int i = 0; i < n; i++)
    out[i * 64 + t] = __builtin_amdgcn_rcpf(in[i * 128 + t]) * square(in[i * 128 + 64 + t]);
}
"""
CALLER = """
__device__ __attribute__((noinline)) static float far(float x) { return x * 3 + 1; }
__global__ void caller(const float *__restrict in, float *__restrict out, int n) {
  unsigned t = __builtin_amdgcn_workitem_id_x();
  float s = far(in[t]);
  for (int i = 0; i < n; i++) s += square(in[i * 256 + t]) * in[i * 256 + 64 + t] + in[i * 3];
  out[t] = far(s);
}
"""
FAILURE = """
__device__ __attribute__((noinline)) static void fail(volatile int *log) {
  __builtin_amdgcn_s_sendmsg(1, 0);  // as assert() calls the host, which the executor cannot
  for (int i = 0; i < log[0]; i++) for (int j = 0; j < log[1]; j++) log[i + j + 2] = j;
  __builtin_trap();
}
#define CHECK if (n % 128) fail((int *)out);
"""


@pytest.fixture
def compiled(llc, clang, tmp_path):
    """HIP source as a file of IR."""
    (tmp_path / "square.h").write_text("__device__ inline float square(float x) { return x * x; }")

    def compile_hip(name, source, *flags):
        hip, ir = tmp_path / f"{name}.hip", tmp_path / f"{name}.ll"
        hip.write_text(HEADER + "#define CHECK\n" * (FAILURE not in source) + source)
        device = "--offload-arch=gfx942", "--offload-device-only", "-nogpuinc", "-nogpulib"
        subprocess.run(
            [clang, "-O3", *device, *flags, "-S", "-emit-llvm", hip, "-o", ir], check=True
        )
        return ir

    return compile_hip


def optimized(path, output=None, **options):
    """For a lone wave, since at full occupancy these kernels only wait for memory."""
    result = wavesched.optimize(path, output, effort=EFFORT, waves=1, **options)
    assert (result.bugs, result.cut_short) == ([], False)
    return result


def outcomes(result):
    return {outcome.name: outcome for outcome in result.functions}


def test_a_kernel_gains_beside_others_what_it_gains_alone(compiled, tmp_path):
    together = optimized(compiled("all", SUM + SCALE + CALLER), tmp_path / "all.hsaco")
    for name, source in ("sum", SUM), ("scale", SCALE), ("caller", CALLER):
        alone, beside = optimized(compiled(name, source)), outcomes(together)[name]
        assert beside.speedup == outcomes(alone)[name].speedup > 1
        assert (beside.verdict, beside.coverage > 0.9) == ("same", True)
        assert is_same_code(
            *(read_program(one.assembly).function(name) for one in (alone, together))
        )
    assert together.steps[-1].clocks == pytest.approx(together.after.clocks, abs=0.5)


@pytest.mark.parametrize("flag", ["-g", "-gline-tables-only"])
def test_spliced_kernels_keep_their_source_lines(compiled, llc, tmp_path, flag):
    output = tmp_path / "out.hsaco"
    result = optimized(compiled("all", SUM + SCALE, flag), output)
    assert all(outcome.steps for outcome in result.functions)
    command = [find_tool("llvm-objdump", llc.path), "--disassemble", "--line-numbers", output]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = (tmp_path / "all.hip").read_text().split("\n")
    (rcp_line,) = re.findall(r"all\.hip:(\d+)\n(?:\t.*\n)*?\tv_rcp", listing)[:1]
    assert "rcpf" in lines[int(rcp_line) - 1]
    assert "square.h:1" in listing


def test_kernels_with_odd_names_sections_and_labels_are_spliced(compiled, tmp_path):
    jump = 'asm volatile("s_branch over%=\\nover%=:" ::);\n  for'
    body = SCALE.replace("for", jump).replace("__global__", "__attribute__((global))")
    signature = body.partition("{")[0]
    named = [
        f'{signature} asm("{symbol}");{body}'.replace("scale", f"scale{number}")
        for number, symbol in enumerate(["it's", "BB0_1"])
    ]
    template = f"template <int> {body} template {signature.replace('scale', 'scale<1>')};"
    result = optimized(compiled("all", "".join([*named, template])), tmp_path / "all.hsaco")
    assert [bool(outcome.steps) for outcome in result.functions] == [True] * 3
    for kernel in read_program(result.assembly).kernels:
        assert kernel.metadata[".vgpr_count"] == kernel.descriptor["next_free_vgpr"]


def test_long_branches_are_spliced(compiled, monkeypatch):
    monkeypatch.setattr("wavesched.transforms.contest.is_worth_making", lambda *_: True)
    result = optimized(compiled("all", SUM + SCALE), llvm_options=["-amdgpu-s-branch-bits=5"])
    assert all(outcome.steps for outcome in result.functions)
    assert result.assembly.count("s_setpc_b64") >= 2


def test_what_llc_reads_grows_linearly_with_the_kernels(compiled, monkeypatch):
    sizes, compile_module = [], Llc.compile

    def counting(llc, module, *options, mir=None, **rest):
        sizes[-1].append(len(mir or module.text))
        return compile_module(llc, module, *options, mir=mir, **rest)

    monkeypatch.setattr(Llc, "compile", counting)
    for count in 2, 6:
        sizes.append([])
        source = "".join(SUM.replace("sum", f"sum{number}") for number in range(count))
        wavesched.optimize(compiled("all", source, "-g"), effort=0)
    assert sum(sizes[1]) < 3.1 * sum(sizes[0])


@pytest.mark.parametrize(
    ("broken", "still_gains"),
    [
        ("transforms.llvm_options.OtherAttributes.apply", True),
        ("checks.gate.Gate.code_faults", False),
        ("jobs.optimize.functions.result_of", False),
    ],
)
def test_a_crash_costs_no_other_function_its_gain(compiled, monkeypatch, broken, still_gains):
    working = pkgutil.resolve_name(f"wavesched.{broken}")

    def crashing(*arguments):
        if any(getattr(one, "name", one) == "sum" for one in arguments):
            raise KeyError("oddity")
        return working(*arguments)

    monkeypatch.setattr(f"wavesched.{broken}", crashing)
    result = wavesched.optimize(compiled("all", SUM + SCALE), effort=EFFORT, waves=1)
    assert [bool(outcome.steps) for outcome in result.functions] == [still_gains, True]
    assert result.bugs
    assert all(re.fullmatch("sum: .*KeyError: 'oddity'", bug) for bug in result.bugs)


def test_a_kernel_on_which_the_executor_fails_is_only_reordered(compiled, monkeypatch):
    monkeypatch.setattr("wavesched.checks.execution.Suite", lambda *_: 1 / 0)
    result = optimized(compiled("all", SCALE))
    assert "the executor failed with ZeroDivisionError" in result.warnings[0]
    assert all(outcome.verdict == "unverified" for outcome in result.functions if outcome.steps)
    assert result.after.vgprs == result.before.vgprs


def test_a_winner_that_splicing_spoils_is_withdrawn(compiled, monkeypatch):
    def spoiling(host, donors):
        return spliced(
            host, {name: text.replace("v_rcp", "v_rsq") for name, text in donors.items()}
        )

    monkeypatch.setattr("wavesched.jobs.optimize.from_ir.spliced", spoiling)
    result = wavesched.optimize(compiled("all", SUM + SCALE), effort=EFFORT, waves=1)
    assert [bool(outcome.steps) for outcome in result.functions] == [True, False]
    assert "v_rsq" not in result.assembly
    assert result.bugs[0].startswith("scale: splicing it in: the whole module does not pass")


def test_a_harness_chooses_among_whole_modules(compiled):
    prefers_ours = "sh -c 'case $0 in */candidate1.s) echo 1 us;; *) echo 2 us;; esac'"
    result = optimized(compiled("all", SUM + SCALE), measure=prefers_ours)
    assert [one.kept for one in result.timings[:2]] == [False, True]
    assert all(outcome.steps for outcome in result.functions)


def test_one_function_can_be_selected(compiled):
    path = compiled("all", SUM + SCALE)
    result = optimized(path, function="scale")
    assert [bool(outcome.steps) for outcome in result.functions] == [False, True]
    sides = (
        read_program(text).function("sum") for text in (result.baseline_assembly, result.assembly)
    )
    assert is_same_code(*sides)
    assert "did you mean 'scale'" in error_of("optimize", path, "--function", "scales")


def test_the_way_to_a_trap_is_cold(compiled):
    plain, checked = optimized(compiled("a", SCALE)), optimized(compiled("b", FAILURE + SCALE))
    assert checked.before.cycles < 1.1 * plain.before.cycles
    assert checked.speedup > 1
    assert (outcomes(checked)["scale"].verdict, checked.warnings) == ("same", [])
    (failure,) = (outcome for outcome in checked.functions if outcome.name != "scale")
    assert failure.kept_because == "it runs only on the way to a trap"


def test_the_bytes_depend_on_neither_cores_nor_hash_order(compiled, tmp_path):
    path, written = compiled("all", SUM + SCALE), []
    for cores in "1", "3":
        settings = os.environ | {"WAVESCHED_CORES": cores, "PYTHONHASHSEED": cores}
        done = run("optimize", path, "--effort", 0.2, "-o", tmp_path / "out.s", env=settings)
        assert done.returncode == 0, done.stderr
        written.append((done.stdout, (tmp_path / "out.s").read_bytes()))
    assert written[0] == written[1]


def test_a_time_limit_says_what_it_cut(compiled):
    result = wavesched.optimize(compiled("all", SUM + SCALE), time_limit=0)
    assert result.cut_short
    assert result.skipped == ["sum: all transforms", "scale: all transforms"]
    assert result.assembly == result.baseline_assembly


def test_mir_of_several_kernels_finishes_to_the_checked_code(compiled, llc, tmp_path):
    output = tmp_path / "out.mir"
    result = optimized(compiled("all", SUM + SCALE, "-g"), output, emit="mir")
    assert all(outcome.steps for outcome in result.functions)
    options = output.read_text().partition("\n")[0].split()[4:]
    done = subprocess.run([llc.path, *options, output, "-o", "-"], capture_output=True, text=True)
    finished, checked = read_program(done.stdout), read_program(result.assembly)
    assert all(is_same_code(one, finished.function(one.name)) for one in checked.functions)


@pytest.mark.parametrize(
    ("file", "cpu", "cause"),
    [
        ("lds_race.ll", "gfx1100", "user_sgpr_count"),
        ("asm_mfma.ll", "gfx950", "other instructions"),
    ],
)
def test_mir_that_llc_would_finish_otherwise_is_not_written(llc, tmp_path, file, cpu, cause):
    output = tmp_path / "out.mir"
    options = "--cpu", cpu, "--emit", "mir", "-o", output
    assert cause in error_of("optimize", KERNELS / "wrong_code" / file, *options)
    assert not output.exists()
