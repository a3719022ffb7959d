"""Every command counts slots alike, gives a loop one figure, and claims only what it proved."""

import re

import pytest
from pipelines.hinted import INPUTS, from_hip, group, iglp, kernel, reads_and_mfmas, typed
from support import EXAMPLES

import wavesched
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.inputs import load_kernel
from wavesched.llvm import dumps
from wavesched.llvm.kernel import Wanted
from wavesched.llvm.strategies import hints_of
from wavesched.model.timing.score import score_function
from wavesched.toolchain.embedded import compile_embedded

EVENS_FIRST = INPUTS / "enforce_miscounted.ll"
READ, MFMA = "\tds_read_b64 v[2:3], v1", "\tv_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]"


def counts(outcome):
    return outcome.verdict, outcome.slots, outcome.filled_by_llvm, outcome.filled_at_best


def finished(function, *runs):
    """Assembly of one function. R and M are instructions, and r and m their group barriers."""
    spelt = {
        "R": READ,
        "M": MFMA,
        "r": "\t; sched_group_barrier mask(0x00000100) size(1) SyncID(0)",
        "m": "\t; sched_group_barrier mask(0x00000008) size(1) SyncID(0)",
    }
    body = (spelt[letter] for letter in "".join(runs))
    return "\n".join([f".type {function},@function", f"{function}:", *body, "\ts_endpgm\n"])


def test_slots_are_counted_in_the_order_that_was_asked_for_wherever_llvm_left_the_barriers():
    hints, name = hints_of(load_module(EVENS_FIRST)), "exact_solver_slow"
    permuted = "rrmm" + "rm" * 10
    assert hints.filled_in(finished(name, "RRMM" + "RM" * 10, permuted)) == {name: 23}
    assert hints.filled_in(finished(name, "RM" * 12, permuted)) == {name: 24}


def test_enforce_writes_the_pattern_that_it_claims(llc):
    assembly = wavesched.optimize(EVENS_FIRST, pipelines="enforce").assembly
    assert re.findall(r"ds_read|v_mfma", assembly) == ["ds_read", "v_mfma"] * 12


@pytest.mark.parametrize("phase", ["pre-ra", "post-ra"])
def test_pipeline_counts_llvms_code_as_optimize_does(llc, phase):
    module = load_module(EVENS_FIRST)
    (outcome,) = wavesched.pipeline(EVENS_FIRST, phase=phase).pipelines
    assert outcome.patterns.asked == "(R M)x12"
    assert hints_of(module).filled_in(llc.compile(module)) == {"exact_solver_slow": 20}
    assert outcome.filled_by_llvm == 20


def test_spills_lowered_copies_and_a_late_cut_change_no_count(tmp_path):
    body = [*reads_and_mfmas("a", [0, 1]), *[group("ds_read"), group("mfma")] * 2]
    hints = hints_of(load_module(kernel(tmp_path, body)))
    whole = finished("tile", "RMrmRMrm")
    cut = whole.replace(READ, f"\ts_denorm_mode 15\n{READ}")
    spilt = whole.replace(READ, f"{READ} ; 8-byte Folded Reload", 1)
    assert [hints.filled_in(text)["tile"] for text in (whole, cut, spilt)] == [4, 4, 3]

    bump = "%i = mul i32 %tid, %tid", "store volatile i32 %i, ptr addrspace(1) %dst"
    body = [*bump, *reads_and_mfmas("a", [0]), group("valu"), group("mfma")]
    hints = hints_of(load_module(kernel(tmp_path, body)))
    barriers = "\t; sched_group_barrier mask(0x2) size(1) SyncID(0)\n"
    for first, filled in ("v_accvgpr_write_b32 a0, v1", 1), ("v_add_u32 v0, v1, v2", 2):
        text = finished("tile", "Mm").replace(MFMA, f"\t{first}\n{barriers}{MFMA}")
        assert hints.filled_in(text) == {"tile": filled}


def test_a_pipeline_too_long_for_llvms_solver_gets_a_verdict():
    result = wavesched.pipeline(INPUTS / "many_groups.ll", effort=0)
    (outcome,) = result.pipelines
    assert (counts(outcome), outcome.compiled) == (("missed", 1200, 1121, 1200), False)
    assert "stands in for LLVM" in result.warnings[0]
    assert not result.cut_short


def test_line_tables_change_no_verdict(clang, tmp_path):
    plain, debug = (
        wavesched.pipeline(from_hip(clang, INPUTS / "dbg_pipeline.hip", tmp_path / "k.ll", *flags))
        for flags in ([], ["-gline-tables-only"])
    )
    without_places = re.sub(r'"place":"[^"]*"', '"place":""', debug.model_dump_json())
    assert without_places == plain.model_dump_json()
    assert [outcome.verdict for outcome in debug.pipelines] == ["honoured"]


def test_debug_information_stays_out_of_the_dumps(clang, tmp_path):
    """Printing it for each instruction takes time in proportion to the whole module."""
    path = from_hip(clang, EXAMPLES / "gemm.hip", tmp_path / "k.ll", "-g")
    assert "debug-location" in compile_embedded(load_module(path), "-stop-after=amdgpu-isel").text
    log = load_kernel(path, {}, Wanted()).dags.log
    assert ("SU(0)" in log, "debug-location" in log) == (True, False)


def test_scopes_and_offsets_free_the_accesses_of_mir():
    (outcome,) = wavesched.pipeline(INPUTS / "mir_noalias.mir", cpu="gfx942").pipelines
    assert counts(outcome) == ("honoured", 4, 4, 4)


@pytest.mark.parametrize(("flag", "is_guess"), [("", True), ("volatile ", False)])
def test_a_verdict_that_rests_on_a_guess_at_aliasing_says_so(tmp_path, flag, is_guess):
    path = tmp_path / "copy.mir"
    text = re.sub(
        r", !(alias.scope|noalias) !2| noalias", "", (INPUTS / "mir_noalias.mir").read_text()
    )
    path.write_text(text.replace(":: (", f":: ({flag}"))
    (outcome,) = wavesched.pipeline(path, cpu="gfx942").pipelines
    assert (counts(outcome), outcome.rests_on_aliasing) == (("impossible", 4, 3, 3), is_guess)
    assert any("an order fills 4 slots" in note for note in outcome.notes) == is_guess


@pytest.mark.parametrize("hints", ["hints.inc", "suggested.inc"])
def test_llvms_loop_has_the_figure_of_its_finished_code(clang, tmp_path, llc, hints):
    path = from_hip(clang, INPUTS / "hinted_gemm.hip", tmp_path / "k.ll", f'-DHINTS="{hints}"')
    (function,) = read_program(llc.compile(load_module(path))).functions
    (loop,) = (one for one in score_function(function, load_machine("gfx942")).loops if one.depth)
    (outcome,) = wavesched.pipeline(path, effort=0.1).pipelines
    assert outcome.llvm.cycles == outcome.llvm_loop_cycles == loop.cycles
    assert outcome.unconstrained.cycles <= min(outcome.best.cycles, loop.cycles)
    if hints == "hints.inc":
        assert wavesched.compare(path, effort=0).regions[0].llvm_loop_cycles == loop.cycles


def test_the_best_is_never_below_an_order_that_was_found():
    """With no time to search, the source order is still known to fill every slot."""
    stated = {"orders": {"llvm": ["r0", "r1", "m0", "m1"]}}
    region = typed("r0 m0 r1 m1", "r0>m0 r1>m1", "ds_read mfma ds_read mfma", **stated)
    assert counts(wavesched.pipeline(region, time_limit=0).pipelines[0]) == ("missed", 4, 3, 4)


def test_each_iglp_opt_1_reaches_every_command(tmp_path):
    bodies = ([iglp(1), *reads_and_mfmas(tag, [0, 1, 2, 3], stores=True)] for tag in "ab")
    path = kernel(tmp_path, *bodies)
    hinted = [region for region in wavesched.regions(path) if region.iglp_opt == 1]
    assert [bool(region.groups) for region in hinted] == [True, True]
    assert len(hints_of(load_module(path)).applications) >= 2
    (suggestion,) = wavesched.pipeline(path, suggest=True, effort=0).suggestions
    assert suggestion.before is None  # no compile stands for the user's build


def test_dumping_each_function_apart_gives_the_same_regions(tmp_path, monkeypatch):
    path = kernel(tmp_path, [*reads_and_mfmas("a", [0, 1], stores=True), group("mfma")])
    one = re.search(r"^define.*^}\n", path.read_text(), re.M | re.S)[0]
    path.write_text(path.read_text() + one.replace("@tile", "@other"))
    together = wavesched.regions(path)
    monkeypatch.setattr(dumps, "MOST_DUMPED_TOGETHER", 1)
    assert [r.model_dump() for r in wavesched.regions(path)] == [r.model_dump() for r in together]
    assert {dag.function for dag in load_kernel(path, {}, Wanted()).dags.listed} == {
        "tile",
        "other",
    }
