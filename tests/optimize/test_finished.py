"""`optimize` on assembly and code objects, with no IR and no llc."""

import csv
import json

import pytest
from contests import EFFORT
from support import EXAMPLES, KERNELS, error_of, run, run_json

import wavesched
from wavesched.checks.values import is_same_code
from wavesched.formats.asm.parts import Edit, Parts
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.toolchain.llc import Llc

FILLABLE = KERNELS / "nops_fillable.ll"
QUICK = "--effort", EFFORT


@pytest.fixture
def shipped(llc, tmp_path):
    """A file of llc's assembly, with the kernel of `source` once under each name."""

    def compile_ir(*names, source=FILLABLE, cpu=None):
        module = load_module(source, cpu)
        if names:
            start, stop = module.text.index("define "), module.text.index("\n}\n") + 3
            kernel = module.text[start:stop]
            own = kernel[kernel.index("@") : kernel.index("(")]
            copies = "".join(kernel.replace(own, f"@{name}") for name in names)
            (source := tmp_path / "copies.ll").write_text(module.text.replace(kernel, copies))
            module = load_module(source, cpu)
        (path := tmp_path / "in" / "k.s").parent.mkdir(exist_ok=True)
        path.write_text(llc.compile(module))
        return path

    return compile_ir


def test_assembly_is_its_own_baseline_and_needs_no_llc(shipped, tmp_path, monkeypatch):
    path, output = shipped(), tmp_path / "out.s"
    monkeypatch.delattr(Llc, "compile")
    result = wavesched.optimize(path, output, waves=1)
    assert (result.baseline_assembly, result.baseline) == (path.read_text(), "input")
    assert (result.bugs, result.warnings, result.functions[0].verdict) == ([], [], "same")
    assert result.speedup == pytest.approx(result.before.clocks / result.after.clocks, abs=1e-3)
    assert result.after.limit <= result.after.clocks < result.before.clocks
    assert result.before.clocks == pytest.approx(wavesched.analyze(path, waves=1).kernels[0].clocks)
    assert wavesched.verify(path, output).kernels[0].verdict == "same"


def test_each_kernel_of_a_code_object_gains_what_it_gains_alone(shipped, tmp_path):
    alone = wavesched.optimize(shipped("a"), waves=1, effort=EFFORT)
    packed, output = tmp_path / "k.hsaco", tmp_path / "out.hsaco"
    wavesched.optimize(shipped("a", "b", "c"), packed, effort=0)
    result = wavesched.optimize(packed, output, waves=1, effort=EFFORT)
    assert [outcome.speedup for outcome in result.functions] == [alone.speedup] * 3
    assert alone.speedup > 1
    assert [kernel.verdict for kernel in wavesched.verify(packed, output).kernels] == ["same"] * 3


def test_a_part_holds_one_kernel_and_its_edits_go_back(shipped):
    text = shipped("a", "b", "c").read_text()
    parts, edits = Parts(text), []
    for name in "ac":
        part = parts.with_only([name])
        new = part.text.replace("\ts_endpgm", "\ts_nop 7\n\ts_endpgm").replace("vgpr 12", "vgpr 13")
        (before,), (after,) = (read_program(one).functions for one in (part.text, new))
        edits.append(Edit(part, before, new, after))
    whole, joined = read_program(text), read_program(parts.joined(edits))
    assert [one.descriptor["next_free_vgpr"] for one in joined.kernels] == [13, 12, 13]
    expected = edits[0].new, whole.function("b"), edits[1].new
    assert all(map(is_same_code, joined.functions, expected))
    assert parts.joined([]) == text


def test_a_cpu_that_is_not_covered_is_left_alone_and_told_so(shipped, tmp_path):
    path = shipped(source=KERNELS / "lsr_shared_offset.ll", cpu="gfx1100")
    result = run_json("optimize", path, "-o", tmp_path / "out.s")
    assert "does not cover gfx1100" in result["functions"][0]["kept_because"]
    assert (tmp_path / "out.s").read_text() == path.read_text()


def test_a_folder_keeps_each_files_form_and_is_never_overwritten(shipped, tmp_path):
    folder = shipped().rename(tmp_path / "in" / "k.amdgcn").parent
    for _ in range(2):
        result = run_json("optimize", folder, "-o", folder / "fast", "--effort", 0)
        assert [one["output"] for one in result["kernels"]] == [str(folder / "fast" / "k.amdgcn")]
    assert "would be overwritten" in error_of("optimize", folder / "fast", "-o", folder / "fast")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--emit", "mir"], "--emit mir needs LLVM IR"),
        (["--pipelines", "enforce"], "--pipelines enforce needs LLVM IR"),
        (["--waves", "9"], "--waves 9: expected 1 to 8"),
        (["--function", "other"], "other"),
        (["--trace", FILLABLE], "rocprofv3"),
    ],
)
def test_options_that_cannot_apply_are_refused(shipped, tmp_path, options, message):
    assert message in error_of("optimize", shipped(), "-o", tmp_path / "out.s", *options)
    assert not (tmp_path / "out.s").exists()


def test_tritons_dynamic_lds_sets_the_waves(shipped):
    path = shipped("k")
    path.with_suffix(".json").write_text(json.dumps({"name": "k", "shared": 32768}))
    limited = wavesched.optimize(path, effort=0, workgroup_size=256)
    assert limited.before.waves_per_simd == 2
    assert wavesched.optimize(path, effort=0, lds_bytes=0).before.waves_per_simd == 8


def test_a_trace_gives_both_sides_their_trips(shipped, tmp_path):
    path = shipped(source=EXAMPLES / "gemm.ll")
    loop = wavesched.analyze(path).kernels[0].loops[0]
    lines = {instruction.line for instruction in loop.instructions}
    rows = [["CodeObj", "Vaddr", "Instruction", "Hitcount", "Latency", "Stall", "Idle", "Source"]]
    for at, op in enumerate(read_program(path.read_text()).kernels[0].ops()):
        hits = 32 * (300 if op.line in lines else 1)
        rows.append([1, 4 * at, op.text, hits, 12 * hits, 0, 0, ""])
    with (trace := tmp_path / "stats_k.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    result = wavesched.optimize(path, trace=trace, effort=EFFORT)
    for score in result.before, result.after:
        assert [(one.trips, one.trips_known) for one in score.loops if one.depth] == [(300, True)]
    traced = wavesched.analyze(path, trace=trace).kernels[0]
    assert result.before.clocks == pytest.approx(traced.clocks, rel=0.02)


@pytest.mark.parametrize("flags", [[], ["-v"]])
def test_the_report_leads_with_the_gain_and_fits_80_columns(shipped, flags):
    lines = run("optimize", shipped("a", "b"), "--waves", 1, *QUICK, *flags).stdout.splitlines()
    assert "times as fast as the input on gfx942" in lines[0]
    assert "the limit of" in lines[1]
    assert any(line.startswith("Verdict: same") for line in lines)
    assert any("memory clauses" in line for line in lines) == bool(flags)
    assert max(len(line.rstrip()) for line in lines if "k.s" not in line) <= 80
