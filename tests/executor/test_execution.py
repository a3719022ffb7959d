"""Verdicts of execution alone: on code that compilers got wrong, and on the search for launches."""

import subprocess
from functools import cache

import pytest
from support import EXAMPLES, KERNELS, ROOT
from written_kernels import edited, judged, written

from wavesched.checks.execution import Baseline, Stated
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.toolchain.tools import find_tool

WRONG_CODE = KERNELS / "wrong_code"
STORE = "global_store_dword v1, v2, s[4:5]"
LOOP = f"""
    v_mov_b32 v2, 0
    s_mov_b32 s9, 0
    {{guard}}
.Lloop:
    v_lshl_add_u32 v3, s9, 8, v1
    global_load_dword v3, v3, s[6:7]
    s_add_i32 s9, s9, 1
    s_cmp_lt_i32 s9, {{trips}}
    s_waitcnt vmcnt(0)
    v_add_u32 v2, v2, v3
    s_cbranch_scc1 .Lloop
.Lafter:
    {STORE}
"""
pytestmark = pytest.mark.usefixtures("llc")


@cache
def compiled(path, cpu, *options):
    command = [find_tool("llc"), "-O3", f"-mcpu={cpu}", *options, path, "-o", "-"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def loop(guard="", trips="s8"):
    return written(LOOP.format(guard=guard, trips=trips))


@pytest.mark.parametrize(
    ("name", "cpu", "kind", "words"),
    [
        ("stack_block", "gfx90a", "memory", "instead of 0x00000016"),
        ("realign", "gfx942", "scratch", "whose stated size is 288"),
        ("stale_undef", "gfx942", "memory", "reads v2, which nothing wrote"),
        ("lr_split", "gfx1250", "operand", "first, `v_mov_b32_e32 v7, v14`"),
    ],
)
def test_code_from_a_lossy_restart_is_rejected(name, cpu, kind, words):
    right = compiled(WRONG_CODE / f"{name}.ll", cpu)
    verdict = judged(right, (WRONG_CODE / f"{name}.wrong.s").read_text())
    assert (verdict.verdict, verdict.faults[0].kind) == ("different", kind)
    assert words in verdict.faults[0].message
    other = compiled(WRONG_CODE / f"{name}.ll", cpu, "-amdgpu-sched-strategy=max-ilp")
    assert judged(right, other).verdict == "same"


def test_an_lds_write_that_is_pending_at_a_barrier_is_rejected():
    racy = (ROOT / "tests" / "hazards" / "inputs" / "lds_race.s").read_text()
    (fault,) = judged(compiled(WRONG_CODE / "lds_race.ll", "gfx942"), racy).faults
    assert fault.diverged.text.startswith("ds_read")
    assert judged(racy, racy).faults[0].kind == "race"


def test_a_counter_that_is_read_after_a_divergent_exit_is_rejected():
    source = WRONG_CODE / "divergent_exit.ll"
    verdict = judged(compiled(source, "gfx950"), compiled(source, "gfx950", "-disable-lsr"))
    assert verdict.verdict == "different"
    assert "argument sums" in verdict.faults[0].message


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx942"])
def test_a_gemm_is_the_same_under_another_strategy(cpu):
    texts = [
        compiled(EXAMPLES / "gemm.ll", cpu, *options)
        for options in ((), ("-amdgpu-sched-strategy=max-ilp", "-disable-lsr"))
    ]
    assert texts[0] != texts[1]
    verdict = judged(*texts, read_program(texts[0]).kernels[0].name)
    assert (verdict.verdict, verdict.untested) == ("same", [])
    assert verdict.coverage > 0.99


def test_the_search_finds_a_value_that_the_code_compares_with():
    right = loop("s_cmp_eq_u32 s8, 77\ns_cbranch_scc0 .Lafter", trips=5)
    assert judged(right, right).coverage == 1
    assert judged(right, edited(right, "v2, v2, v3", "v2, v2, v1")).verdict == "different"


def test_the_search_makes_an_argument_equal_to_what_is_loaded():
    guard = """
        s_load_dword s10, s[6:7], 0x40
        s_waitcnt lgkmcnt(0)
        s_cmp_eq_u32 s8, s10
        s_cbranch_scc0 .Lafter
    """
    assert judged(loop(guard, trips=5), loop(guard, trips=5)).coverage == 1


def test_a_changed_loop_that_never_ran_is_unverified_until_arguments_are_stated():
    right = loop("s_mul_i32 s10, s8, s8\ns_cmp_eq_u32 s10, 175561\ns_cbranch_scc0 .Lafter", trips=5)
    wrong, program = edited(right, "v2, v2, v3", "v2, v2, v1"), read_program(right)
    verdict = judged(right, wrong)
    assert (verdict.verdict, verdict.faults[0].kind) == ("unverified", "coverage")
    assert [(code.block, code.in_loop) for code in verdict.untested] == [(".Lloop", True)]
    assert ".Lloop" in Baseline(program, "k", load_machine("gfx942")).obstacle()
    assert judged(right, right).verdict == "same"  # the loop has not changed
    assert judged(right, wrong, stated=Stated({"n": 419})).verdict == "different"


def test_pointers_are_found_without_metadata():
    right = loop().partition("\t.amdgpu_metadata")[0]
    verdict = judged(right, edited(right, "s9, 8, v1", "s9, 9, v1"))
    assert "(argument @0 +0x" in verdict.faults[0].message
    assert verdict.launches[0].arguments.keys() == {"@0", "@8", "@16"}


def test_a_stated_grid_runs_its_last_workgroup():
    body = f"s_min_u32 s9, s2, 98\nv_mov_b32 v2, s9\nv_lshl_add_u32 v1, s2, 8, v1\n{STORE}"
    right, wrong = written(body), written(body.replace("98", "99"))
    assert judged(right, wrong).verdict == "same"
    assert judged(right, wrong, stated=Stated(grid=(100, 1, 1))).verdict == "different"


def test_loops_too_long_to_run_are_cut_short_and_their_counts_compared():
    right = loop(trips=1_000_000)
    verdict = judged(right, edited(right, "v2, v2, v3", "v2, v3, v2"))
    assert (verdict.verdict, len(verdict.notes)) == ("same", 1)
    assert verdict.instructions_run < 1000
    for wrong in (loop(trips=1_000_004), edited(right, "v2, v2, v3", "v2, v2, v1")):
        verdict = judged(right, wrong)
        assert (verdict.verdict, verdict.faults[0].kind) == ("unverified", "limit")


def test_code_that_never_ends_is_different():
    verdict = judged(loop(), edited(loop(), "s9, s9, 1", "s9, s9, 0"))
    assert (verdict.verdict, verdict.faults[0].kind) == ("different", "limit")


def test_undefined_values_are_harmless_unless_they_replace_defined_ones():
    body = "v_add_u32 v4, v20, v21\nv_mov_b32 v2, v0\nv_mov_b32 v3, v4\nv_lshlrev_b32 v1, 3, v0\n"
    right = written(body + "global_store_dwordx2 v1, v[2:3], s[4:5]")
    verdict = judged(right, edited(right, "v20", "v22"))
    assert (verdict.verdict, verdict.launches[0].words_compared) == ("same", 64)
    assert judged(right, edited(right, "v2, v0", "v2, v4")).verdict == "different"


def test_an_unknown_opcode_is_named_and_never_guessed_at():
    verdict = judged(loop(), edited(loop(), "v_add_u32 v2", "v_frobnicate_u32 v2"))
    assert (verdict.verdict, verdict.faults[0].kind) == ("unverified", "unknown")
    assert "v_frobnicate_u32" in verdict.faults[0].message


def test_a_kernel_that_stores_nothing_is_unverified():
    silent = written(f"v_mov_b32 v2, 0\ns_mov_b64 exec, 0\n{STORE}")
    assert judged(silent, silent).verdict == "unverified"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (".offset: 16", ".offset: many"),
        (".max_flat_workgroup_size: 64", ".max_flat_workgroup_size: 99999999"),
        (".max_flat_workgroup_size: 64", ".reqd_workgroup_size: [0, 1]"),
        (".amdhsa_kernarg_size 20", ".amdhsa_kernarg_size 4000000000"),
    ],
)
def test_a_kernel_with_impossible_metadata_is_not_launched(old, new):
    verdict = judged(edited(loop(), old, new), loop())
    assert (verdict.verdict, verdict.faults[0].kind) == ("unverified", "launch")


def test_an_lds_access_before_m0_is_set_is_rejected_on_gfx8():
    limit, write = "s_mov_b32 m0, -1\n", "ds_write_b32 v1, v0\n"
    rest = """
        ds_read_b32 v2, v1
        v_mov_b32 v5, s5
        v_add_u32 v4, vcc, s4, v1
        v_addc_u32 v5, vcc, 0, v5, vcc
        s_waitcnt lgkmcnt(0)
        flat_store_dword v[4:5], v2
    """
    right, wrong = (written(start + rest, "gfx803") for start in (limit + write, write + limit))
    assert [judged(right, other).verdict for other in (right, wrong)] == ["same", "different"]
