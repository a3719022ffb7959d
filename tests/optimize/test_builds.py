"""Files as they come out of people's builds."""

import pytest
from contests import EFFORT
from pipelines.hinted import INPUTS, from_hip
from support import EXAMPLES, KERNELS

import wavesched
from wavesched.checks.values import is_same_code
from wavesched.clock import CORES_VARIABLE
from wavesched.formats.asm.reader import read_program

BUILDS = KERNELS / "builds"
IR = KERNELS.parent / "llvm_ir"

pytestmark = pytest.mark.usefixtures("llc")


def operators(clang, folder, *flags):
    """A template GEMM with group barriers, a norm and a GEMV."""
    return from_hip(
        clang, BUILDS / "ops.hip", folder / "ops.ll", f"-I{BUILDS}", f"-I{INPUTS}", *flags
    )


def test_a_gemm_gains_beside_small_kernels_what_it_gains_alone(clang, tmp_path):
    together, alone = (
        wavesched.optimize(from_hip(clang, source, tmp_path / "k.ll"), effort=EFFORT, waves=1)
        for source in (BUILDS / "three_kernels.hip", EXAMPLES / "gemm.hip")
    )
    assert together.functions[0].speedup == alone.speedup > 1.1
    assert is_same_code(*(read_program(one.assembly).function("gemm") for one in (together, alone)))


def test_a_file_of_operators_gives_the_same_bytes_each_time(clang, tmp_path, monkeypatch):
    path, results = operators(clang, tmp_path), []
    for cores in "1", "4":
        monkeypatch.setenv(CORES_VARIABLE, cores)
        results.append(wavesched.optimize(path, effort=0.01))
    first, second = results
    assert (first.assembly, first.functions) == (second.assembly, second.functions)
    assert (first.cut_short, first.bugs) == (False, [])
    assert next(one for one in first.functions if "gemm_nt" in one.name).speedup > 1


@pytest.mark.parametrize("hints", ["hints.inc", "suggested.inc"])
def test_pipeline_and_optimize_give_one_figure_for_one_loop(clang, tmp_path, hints):
    path = operators(clang, tmp_path, f'-DHINTS="{hints}"')
    loops = wavesched.optimize(path, time_limit=0).before.loops
    (loop,) = (one for one in loops if one.depth and "gemm_nt" in one.function)
    (outcome,) = wavesched.pipeline(path, effort=0).pipelines
    assert outcome.llvm.cycles == loop.cycles


def test_unoptimized_ir_is_measured_against_clangs_build():
    result = wavesched.optimize(IR / "save_temps.ll", effort=0)
    assert result.after.cycles <= result.before.cycles < 200
    assert "not optimized yet" in result.warnings[0]


def test_ir_without_attributes_is_measured_against_a_build_with_them():
    result = wavesched.optimize(IR / "no_attributor_spills.ll", effort=0)
    for score in result.before, result.after:
        assert (score.scratch_bytes, score.occupancy) == (0, 3)
