"""The compile hook, through Triton's real compiler and on to a code object."""

import re
import sys
from collections import Counter
from itertools import count

import pytest

import wavesched.triton
import wavesched.worker
from wavesched import InputError, ToolError
from wavesched.configs.machine import load_machine
from wavesched.jobs.hazards import check_assembly
from wavesched.jobs.optimize import plan
from wavesched.jobs.optimize import triton as job
from wavesched.model.timing.score import score_assembly
from wavesched.toolchain.triton.compiler import TritonLlvm
from wavesched.transforms.reorder.search import Reordering
from wavesched.triton import stage


@pytest.fixture(autouse=True)
def runtime(compile_for, monkeypatch):
    from triton import knobs

    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", None)
    yield knobs.runtime
    wavesched.triton.uninstall()


def worker(monkeypatch, code):
    monkeypatch.setattr(wavesched.worker, "_COMMAND", (sys.executable, "-c", code))


def work_in(assembly):
    return Counter(re.findall(r"^\t(v_mfma|v_exp|ds_|buffer_|s_barrier)", assembly, re.MULTILINE))


def test_a_kernel_is_rescheduled_and_then_cached(compile_for, monkeypatch):
    normal, machine = compile_for("gfx950", "attention"), load_machine("gfx950")
    wavesched.triton.install(effort=0.1)
    ours = compile_for("gfx950", "attention")
    outcome, old, new = ours.metadata.wavesched, normal.asm["amdgcn"], ours.asm["amdgcn"]
    assert outcome["rescheduled"], outcome
    assert (outcome["verdict"], outcome["cut_short"]) == ("same", False)
    before, after = score_assembly(old, machine), score_assembly(new, machine)
    assert outcome["cycles_before"] == before.cycles > after.cycles
    assert outcome["clocks_before"] > outcome["clocks_after"]
    assert (after.occupancy >= before.occupancy, after.scratch_bytes) == (True, 0)
    assert work_in(new) == work_in(old)
    assert not check_assembly(new, machine).violations
    for kept in "hidden_dynamic_lds_size", "\t.loc\t", "kernarg_preload_length 8":
        assert kept in new
    assert ours.asm["hsaco"].startswith(b"\x7fELF")
    assert ours.asm["hsaco"] != normal.asm["hsaco"]

    worker(monkeypatch, "raise SystemExit('searched again')")
    again = compile_for("gfx950", "attention")
    assert (again.metadata.wavesched, again.asm["hsaco"]) == (outcome, ours.asm["hsaco"])
    wavesched.triton.uninstall()
    assert compile_for("gfx950", "attention").asm["hsaco"] == normal.asm["hsaco"]


def test_the_lines_of_inlined_files_survive_rescheduling(compile_for, monkeypatch):
    """LLVM declares each file just above its first line, and that instruction may move up."""
    normal, declared = compile_for("gfx942", "attention").asm["amdgcn"], count(3)
    # With a file for each line, any instruction that moves up passes a declaration.
    varied = re.sub(
        r"\t\.loc\t\d+",
        lambda _: '\t.file\t{0} "inlined{0}.py"\n\t.loc\t{0}'.format(next(declared)),
        normal,
    )
    contests = []
    monkeypatch.setattr(job, "_record_winner", lambda contest, _: contests.append(contest))
    job.reschedule(None, varied, "gfx942", True, effort=0.05)
    assert contests[0].gate.object_faults(contests[0].entries[1:][-1].assembly) == []


def test_an_illegal_order_never_reaches_triton(compile_for, monkeypatch):
    def write_before_barrier(self):
        lines = list(self.lines)
        barrier, write = next(
            (barrier, write)
            for barrier, line in enumerate(lines)
            if line.startswith("    S_BARRIER")
            for write in range(barrier, barrier + 8)
            if lines[write].startswith("    DS_WRITE")
        )
        lines.insert(write, lines.pop(barrier))
        return "\n".join(lines)

    swaps, compile_mir = [], TritonLlvm.compile

    def spy(self, *arguments, mir=None, **options):
        swaps.append(mir)
        return compile_mir(self, *arguments, mir=mir, **options)

    monkeypatch.setattr(Reordering, "search", lambda *_: None)
    monkeypatch.setattr(Reordering, "text", write_before_barrier)
    monkeypatch.setattr(TritonLlvm, "compile", spy)
    monkeypatch.setattr(plan, "STRATEGIES", ())
    normal = compile_for("gfx942", "gemm").asm
    answer = job.reschedule(normal["llir"], normal["amdgcn"], "gfx942", True)
    assert re.search(r"the validator rejected a rewrite: .*S_BARRIER", answer.reason)
    assert answer.assembly == normal["amdgcn"]
    assert set(swaps) == {None}


def fallback_reason(compile_for, caplog, cpu="gfx942", **settings):
    normal = compile_for(cpu, "variance")
    wavesched.triton.install(**settings)
    ours = compile_for(cpu, "variance")
    outcome = ours.metadata.wavesched
    assert (outcome["rescheduled"], ours.asm["hsaco"]) == (False, normal.asm["hsaco"])
    assert f"variance on {cpu} keeps Triton's code: {outcome['reason']}" in caplog.text
    return outcome["reason"]


def test_code_that_tritons_assembler_objects_to_is_not_used(compile_for, caplog):
    assert "assembler objects" in fallback_reason(compile_for, caplog, "gfx1250", time_limit=0)


def test_a_crash_costs_only_the_gain(compile_for, caplog, monkeypatch):
    worker(monkeypatch, "import os; os.kill(os.getpid(), 9)")
    assert "its process died" in fallback_reason(compile_for, caplog, time_limit=1)


def test_a_hang_costs_only_the_gain(compile_for, caplog, monkeypatch):
    worker(monkeypatch, "import time; time.sleep(600)")
    monkeypatch.setattr(stage, "SPARE_SECONDS", 0)
    assert "no answer within" in fallback_reason(compile_for, caplog, time_limit=0.1)


def test_a_debugging_build_is_left_alone(compile_for, caplog, monkeypatch):
    monkeypatch.setenv("DISABLE_LLVM_OPT", "disable-lsr")
    assert fallback_reason(compile_for, caplog) == "DISABLE_LLVM_OPT is set"


def test_a_build_that_is_launched_differently_is_not_restarted(compile_for, monkeypatch):
    monkeypatch.setattr(job, "finished_plan", lambda _: [])
    normal = compile_for("gfx942", "variance").asm
    other = normal["amdgcn"].replace("ieee_mode 1", "ieee_mode 0")
    answer = job.reschedule(normal["llir"], other, "gfx942", True, time_limit=0)
    assert re.search(r"disagree: variance: ieee_mode is 1, not 0", answer.reason)


def test_the_waves_follow_the_lds_and_warps_of_the_launch(compile_for):
    wavesched.triton.install(time_limit=0)
    kernel = compile_for("gfx942", "gemm", num_warps=8, num_stages=3).metadata
    assert kernel.shared > 2**15, "so only one workgroup fits"
    assert kernel.wavesched["waves_per_simd"] == 8 // 4


def test_a_result_that_was_cut_short_is_not_reused(compile_for, monkeypatch):
    wavesched.triton.install(time_limit=0)
    assert compile_for("gfx942", "variance").metadata.wavesched["cut_short"]
    for attempt in "second", "third":  # a failure is not kept either
        worker(monkeypatch, f"raise SystemExit('{attempt} search')")
        assert compile_for("gfx942", "variance").metadata.wavesched["reason"] == f"{attempt} search"


@pytest.mark.parametrize("version", ["3.3.1", "3.10.0", "4.0.0+git12ab", "nightly"])
def test_an_unsupported_version_is_named_and_left_alone(compile_for, caplog, monkeypatch, version):
    with monkeypatch.context() as patch:
        patch.setattr("triton.__version__", version)
        wavesched.triton.install()
    assert f"Triton {version} is not one of 3.4 to 3.9" in caplog.text
    assert not hasattr(compile_for("gfx942", "variance").metadata, "wavesched")


def test_a_triton_that_lacks_a_part_is_left_wholly_alone(compile_for, caplog, monkeypatch):
    monkeypatch.delattr("triton.runtime.autotuner.Autotuner._bench")
    wavesched.triton.install()
    assert "cannot hook Triton" in caplog.text
    assert not hasattr(compile_for("gfx942", "variance").metadata, "wavesched")


def test_the_key_follows_the_settings(runtime, tmp_path):
    def key(*settings):
        wavesched.triton.install(*settings)
        return runtime.add_stages_inspection_hook()

    (machine := tmp_path / "machine.toml").write_text("# first")
    keys = [key(1), key(2), key(), key(1, None, 2), key(1, machine)]
    machine.write_text("# second")
    keys.append(key(1, machine))
    assert [len(set(part)) for part in zip(*keys, strict=True)] == [6, 6]
    assert key(1.0) == keys[0]


def test_another_hook_runs_before_ours(compile_for, runtime, monkeypatch):
    def other(*arguments):
        if not arguments:
            return "their key", "their hash"
        stages, normal = arguments[1], arguments[1]["amdgcn"]
        stages["amdgcn"] = lambda *given: normal(*given) + "; theirs\n"
        return None

    runtime.add_stages_inspection_hook = other
    worker(monkeypatch, "raise SystemExit('ours')")
    wavesched.triton.install()
    wavesched.triton.install()
    key, digest = runtime.add_stages_inspection_hook()
    assert (key.count("their key"), digest.count("their hash")) == (1, 1)
    kernel = compile_for("gfx942", "variance")
    assert kernel.asm["amdgcn"].endswith("; theirs\n")
    assert kernel.metadata.wavesched["reason"] == "ours"
    wavesched.triton.uninstall()
    assert runtime.add_stages_inspection_hook is other


def test_bad_settings_are_refused_at_once(tmp_path, monkeypatch):
    for seconds in -1, float("nan"), "5":
        with pytest.raises(InputError, match="time_limit"):
            wavesched.triton.install(seconds)
    with pytest.raises(InputError, match="did you mean 'winner'"):
        wavesched.triton.install(autotune="winners")
    with pytest.raises(InputError, match=r"absent\.toml"):
        wavesched.triton.install(machine_file=tmp_path / "absent.toml")
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(ToolError, match=r"wavesched\[triton\]"):
        wavesched.triton.install()
