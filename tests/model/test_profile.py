"""Trip counts, cold paths and callees, in what LLVM emits and in edits of it."""

import itertools
import re
import subprocess

import pytest
from support import EXAMPLES

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.profile import profile_of
from wavesched.model.timing.score import score_assembly
from wavesched.toolchain.embedded import compile_embedded

CPUS = ["gfx900", "gfx942", "gfx1100", "gfx1250"]
GFX942 = load_machine("gfx942")


def compiled(ir, cpu, *options):
    command = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *options]
    return subprocess.run(command, input=ir, capture_output=True, text=True, check=True).stdout


def counting(name, bits, start, step, predicate, bound, use="i32 %t", operation="add"):
    return f"""
define amdgpu_kernel void @{name}(ptr addrspace(1) %p, i{bits} %n) {{
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i{bits} [{start}, %entry], [%next, %loop]
  %q = getelementptr i64, ptr addrspace(1) %p, i{bits} %i
  store volatile {use}, ptr addrspace(1) %{"p" if use == "i32 %t" else "q"}
  %next = {operation} i{bits} %i, {step}
  %more = icmp {predicate} i{bits} %next, {bound}
  br i1 %more, label %loop, label %done
done:
  ret void
}}"""


@pytest.mark.parametrize("cpu", CPUS)
def test_constant_trip_counts_are_found(llc, cpu):
    counters = [
        (0, 1, "ne", 100, 100),
        (0, 1, "ult", 2, 2),
        (5, 3, "slt", 1000, 332),
        (-70000, 64, "sle", 70000, 2188),
        (37, -1, "sgt", -1, 38),
        (4096, -128, "ne", 0, 32),
        (50, -1, "ult", 100, 51),
        (0, 1, "ult", "%n", None),
    ]
    cases = {}
    for bits, is_used, (*counter, trips) in itertools.product((32, 64), (False, True), counters):
        use = f"i{bits} %i" if is_used else "i32 %t"
        cases[counting(f"k{len(cases)}", bits, *counter, use)] = trips
    cases[counting("wide", 64, 0, 1 << 30, "ult", 1 << 40, "i64 %i")] = 1024
    cases[counting("narrow", 16, 0, 2, "ult", 600, "i16 %i")] = 300
    cases[counting("halved", 32, 512, 1, "ne", 0, "i32 %i", "lshr")] = 10
    score = score_assembly(compiled("".join(cases), cpu), load_machine(cpu))
    loops = [loop for loop in score.loops if loop.depth]
    assert [loop.trips if loop.trips_known else None for loop in loops] == list(cases.values())
    assert {loop.trips for loop in loops if not loop.trips_known} == {16}


def trips_in(code):
    (function,) = read_program(code.replace("; ", "\n") + "\ns_endpgm\n").functions
    profile = profile_of(function)
    counts = (profile.loops[loop] for loop in profile.tree.root.nest() if loop.depth)
    return [one.trips if one.is_counted else None for one in counts]


@pytest.mark.parametrize(
    ("code", "trips"),
    [
        (
            "v_mov_b32 v1, -9; L: v_add_co_u32 v1, vcc, 1, v1; s_andn2_b64 vcc, exec, vcc; "
            "s_cbranch_vccnz L",
            [9],
        ),
        (
            "s_mov_b32 s0, 20; L: s_add_u32 s0, s0, -1; s_cselect_b64 s[2:3], -1, 0; "
            "s_and_b64 vcc, exec, s[2:3]; s_cbranch_vccnz L",
            [21],
        ),
        (
            "v_mov_b32 v1, 0; s_mov_b64 s[0:1], 0; L: v_add_u32 v1, 2, v1; "
            "v_cmp_lt_u32 vcc, 49, v1; s_or_b64 s[0:1], vcc, s[0:1]; "
            "s_andn2_b64 exec, exec, s[0:1]; s_cbranch_execnz L",
            [25],
        ),
        (
            "s_mov_b32 s0, 0; A: s_mov_b32 s1, 7; B: s_sub_u32 s1, s1, 1; s_cmp_eq_u32 s1, 0; "
            "s_cbranch_scc0 B; s_addk_i32 s0, 0xffff; s_cmpk_gt_i32 s0, 0xff00; s_cbranch_scc1 A",
            [256, 7],
        ),
        # The inner loop starts where the outer one stands.
        (
            "s_mov_b32 s0, 0; A: s_mov_b32 s1, s0; B: s_add_i32 s1, s1, 1; s_cmp_lt_i32 s1, 40; "
            "s_cbranch_scc1 B; s_add_i32 s0, s0, 1; s_cmp_lt_i32 s0, 40; s_cbranch_scc1 A",
            [40, None],
        ),
        # The counter only advances on one arm.
        (
            "s_mov_b32 s0, 0; L: s_cbranch_vccz M; s_add_i32 s0, s0, 1; M: s_cmp_lt_i32 s0, 40; "
            "s_cbranch_scc1 L",
            [None],
        ),
        # Two paths give different starts.
        (
            "s_mov_b32 s0, 0; s_cbranch_vccz L; s_mov_b32 s0, 8; L: s_add_i32 s0, s0, 1; "
            "s_cmp_lt_i32 s0, 40; s_cbranch_scc1 L",
            [None],
        ),
        # The data may end it sooner.
        (
            "s_mov_b32 s0, 0; L: s_cbranch_vccz E; s_add_i32 s0, s0, 1; s_cmp_lt_i32 s0, 9999; "
            "s_cbranch_scc1 L; E:",
            [None],
        ),
        # It steps over its bound.
        ("s_mov_b32 s0, 0; L: s_add_i32 s0, s0, 2; s_cmp_lg_u32 s0, 41; s_cbranch_scc1 L", [None]),
    ],
)
def test_forms_of_counter(code, trips):
    assert trips_in(code) == trips


FAILING = """
spin:
  %k = phi i32 [0, %entry], [%l, %spin]
  store volatile i32 %k, ptr addrspace(1) %p
  %l = add i32 %k, 1
  %again = icmp ult i32 %l, %t
  br i1 %again, label %spin, label %stop
stop:
  call void @llvm.trap()
  unreachable"""
CHECKING = """
define amdgpu_kernel void @{name}(ptr addrspace(1) %p, i32 %n) {{
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %ok = icmp ult i32 %t, %n
  br i1 %ok, label %loop, label %spin
{failure}
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  call void @helper(ptr addrspace(1) %p)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 50
  br i1 %more, label %loop, label %done
done:
  ret void
}}"""
ASSERTING = (
    f"""
define internal void @helper(ptr addrspace(1) %p) noinline {{
  store volatile i32 1, ptr addrspace(1) %p
  ret void
}}
define internal void @fail(ptr addrspace(1) %p, i32 %t) noinline noreturn {{
entry:
  br label %spin
{FAILING}
}}"""
    + CHECKING.format(name="inlined", failure=FAILING)
    + CHECKING.format(
        name="called",
        failure=FAILING.replace("@llvm.trap()", "@fail(ptr addrspace(1) %p, i32 %t)"),
    )
)


@pytest.mark.parametrize("cpu", CPUS)
def test_paths_to_a_trap_are_cold_and_callees_count_per_call(llc, cpu):
    score = score_assembly(compiled(ASSERTING, cpu), load_machine(cpu))
    runs = {name: one.runs for name, one in score.functions.items()}
    assert runs == {"helper": 100, "fail": 0, "inlined": 1, "called": 1}
    assert [(loop.function, loop.trips) for loop in score.loops if loop.depth] == [
        ("inlined", 50),
        ("called", 50),
    ]
    assert score.cycles == sum(one.runs * one.cycles for one in score.functions.values())


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_mir_loops_take_the_weights_of_finished_code(llc, cpu):
    finished = {one.name: one for one in read_program(compiled(ASSERTING, cpu)).functions}
    mir = read_mir(compiled(ASSERTING, cpu, "-stop-before=machine-scheduler"))
    (function,) = (one for one in mir if one.name == "inlined")
    profile = profile_of(function, like=profile_of(finished["inlined"]))
    calling = [
        index
        for index, block in enumerate(function.blocks)
        if any(op.mnemonic == "si_call" for op in block.ops)
    ]
    assert [profile.frequency(block) for block in calling] == [50]
    assert sorted(profile.loops[loop].weight for loop in profile.warm_loops) == [1, 50]


WORK = """
global_load_dword v1, v[2:3], off
s_waitcnt vmcnt(0)
v_fma_f32 v4, v1, v1, v4
"""
OTHER_WORK = "\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\n"


def loop(label, body, bound, step=1):
    return f"""
s_mov_b32 s0, 0
{label}:{body}
s_add_i32 s0, s0, {step}
s_cmp_lt_i32 s0, {bound}
s_cbranch_scc1 {label}
"""


def scored(code, like=None):
    return score_assembly(f"k:{code}s_endpgm", GFX942, like and f"k:{like}s_endpgm")


@pytest.mark.parametrize("bound", [64, "s9"])
def test_unrolling_neither_doubles_nor_halves_the_score(bound):
    once, twice = loop("L", WORK, bound), loop("L", WORK * 2, bound, step=2)
    assert scored(twice, like=once).cycles == pytest.approx(scored(once).cycles, rel=0.05)
    assert scored(once, like=twice).cycles == pytest.approx(scored(twice).cycles, rel=0.05)


def test_a_hidden_count_gains_nothing():
    stated, hidden = loop("L", WORK, 64), loop("L", WORK, "s9")
    assert scored(hidden).cycles < scored(stated).cycles == scored(hidden, like=stated).cycles
    assert scored(loop("L", WORK, 2), like=hidden).cycles == scored(hidden).cycles


def test_an_iteration_that_the_baseline_peeled_off_is_still_paid_for():
    peeled = WORK + loop("L", WORK, 3)
    assert scored(loop("L", WORK, 4), like=peeled).loops[1].trips == 4


def test_a_reload_is_not_mistaken_for_unrolling():
    spilling = loop("L", WORK + "scratch_load_dword v9, off, off\n", "s9")
    assert scored(spilling, like=loop("L", WORK, "s9")).loops[1].trips == 16


@pytest.mark.parametrize(
    ("whole", "parts"),
    [
        ("global_load_dwordx2 v[0:1], v[2:3], off", "global_load_dword v0, v[2:3], off\n" * 2),
        ("ds_read2_b32 v[0:1], v2 offset1:1", "ds_read_b32 v0, v2\n" * 2),
        (
            "s_load_dword s4, s[2:3], 0\nflat_load_dword v0, v[2:3]",
            "flat_load_dword v0, v[2:3]\n" * 2,
        ),
    ],
)
def test_split_loads_are_not_mistaken_for_unrolling(whole, parts):
    split = scored(loop("L", f"\n{parts}", "s9"), like=loop("L", f"\n{whole}", "s9"))
    assert split.loops[1].trips == 16


def test_comments_and_block_layout_do_not_change_the_score():
    load, use = "global_load_dword v1, v[2:3], off", "s_waitcnt vmcnt(0)\nv_add_f32 v4, v1, v4"
    in_line = f"\ns_cbranch_execz J\n{load}\nJ: {use}\n"
    out_of_line = f"\ns_cbranch_execnz O\nJ: {use}\ns_endpgm\nO: {load}\ns_branch J\n"
    assert scored(out_of_line).cycles == scored(in_line).cycles > 100
    gemm = compile_embedded(load_module(EXAMPLES / "gemm.ll")).text
    stated, bare = (score_assembly(text, GFX942) for text in (gemm, re.sub(";.*", "", gemm)))
    assert (bare.cycles, bare.vgprs, bare.occupancy) == (stated.cycles, 58, 3)


def test_a_vanished_loop_only_gains_if_its_count_was_known():
    unknown, known = loop("L", WORK, "s9"), loop("L", WORK, 4)
    assert scored(WORK * 4, like=unknown).cycles == scored(unknown).cycles
    assert scored(WORK * 4, like=known).cycles == scored(WORK * 4).cycles < scored(known).cycles


def test_loops_on_parallel_arms_pair_by_their_work():
    def arms(first, second):
        return f"\ns_cbranch_vccz ELSE{first}s_endpgm\nELSE:{second}"

    a, b = loop("A", WORK, 100), loop("B", OTHER_WORK, 3)
    swapped = re.sub(r"s0, (100|3)\n", "s0, s9\n", arms(b, a))
    loops = scored(swapped, like=arms(a, b)).loops
    assert {one.header: one.trips for one in loops if one.depth} == {"A": 100, "B": 3}
