"""`optimize` from IR to assembly. No test depends on how far the search gets in its time."""

import re
import subprocess
import textwrap

import pytest
from contests import EFFORT, module_contests
from support import EXAMPLES, KERNELS, error_of, run_json

import wavesched
from wavesched.configs.machine import load_machine
from wavesched.jobs.hazards import check_assembly
from wavesched.jobs.optimize import choices, routes
from wavesched.jobs.optimize.plan import Round
from wavesched.transforms.llvm_options import COMBINABLE, SWITCHES, UNPACKED
from wavesched.transforms.reorder import transform as reorder
from wavesched.transforms.reorder.search import Reordering
from wavesched.transforms.reschedule.transform import Reschedule

GEMM = EXAMPLES / "gemm.ll"
pytestmark = pytest.mark.usefixtures("llc")


@pytest.fixture
def only_our_orders(monkeypatch):
    """With no other candidates, a gain can only come from writing our own order back."""
    plan = [
        Round("", [reorder.OrderBeforeAllocation()], choices.plain_compile, 1),
        Round("", [reorder.OrderAfterAllocation()], choices.two_leaders, 1),
    ]
    monkeypatch.setattr(routes, "llc_plan", lambda *_, **__: plan)


def optimized(path, **options):
    result = wavesched.optimize(path, effort=EFFORT, **options)
    assert result.bugs == []
    assert check_assembly(result.assembly, load_machine(result.cpu)).violations == []
    assert result.after.scratch_bytes <= result.before.scratch_bytes
    assert result.after.occupancy >= result.before.occupancy
    return result


def reordered(path, **options):
    """A lone wave hides no stall, so even a small kernel has something to gain."""
    result = optimized(path, waves=1, **options)
    assert result.warnings == []
    assert result.after.clocks < result.before.clocks
    return result


def test_the_command_writes_assembly_with_llvms_comments(tmp_path):
    output = tmp_path / "out.s"
    result = run_json("optimize", KERNELS / "nops_fillable.ll", "-o", output)
    assert result["after"]["cycles"] < result["before"]["cycles"]
    assert (result["after"]["occupancy"], result["after"]["scratch_bytes"]) == (8, 0)
    assert "; Occupancy: 8" in output.read_text()
    assert "s_nop" not in output.read_text()


def test_a_gemm_gets_faster_and_its_order_survives(only_our_orders):
    result = reordered(GEMM)
    assert result.order_survived
    assert result.after.clocks_with_fast_memory <= result.before.clocks_with_fast_memory
    assert result.after.clocks_with_slow_memory <= result.before.clocks_with_slow_memory


def pattern(assembly):
    return "".join("RM"[op == "v_mfma"] for op in re.findall(r"\t(ds_read|v_mfma)", assembly))


def test_pipelines_are_enforced_kept_or_ignored():
    results = {
        mode: optimized(KERNELS / "pipeline_missed.ll", pipelines=mode, waves=1)
        for mode in ("enforce", "keep", "ignore")
    }
    assert pattern(results["enforce"].assembly) == "RMRMRMRM"
    assert results["enforce"].pipelines.clocks_if_not_kept < results["enforce"].after.clocks
    assert results["keep"].pipelines.filled_after >= results["keep"].pipelines.filled_before
    assert results["ignore"].after.clocks <= results["ignore"].before.clocks


def test_a_kernel_at_its_limit_is_not_searched_and_stays_as_it_is(monkeypatch):
    monkeypatch.delattr(Reordering, "search")
    monkeypatch.delattr(Reschedule, "apply")
    result = optimized(KERNELS / "lsr_shared_offset.ll", llvm_options=["-disable-lsr"])
    assert result.before.clocks < 1.02 * result.before.limit
    assert result.assembly == result.baseline_assembly


def test_options_that_win_alone_are_tried_together(llc):
    contests = module_contests(llc, GEMM, effort=0)
    contest = contests.contest_for("gemm")
    start, (first, second, loser) = contest.start, SWITCHES[0:5:2]
    shorter = start.assembly.replace("\ts_barrier\n", "").replace("\ts_waitcnt", "\t;")
    for option, assembly in (first, shorter), (second, shorter), (loser, start.assembly):
        module = start.module.with_options(option.name)
        contest.entries.append(contest.admit(option.name, option.stage, start, module, assembly))
    (parent,) = choices.best_compiles(contest)
    added = [one for one in COMBINABLE if choices.if_it_won_alone(contest, one, parent)]
    assert (parent.step, added) == (first.name, [second])


@pytest.mark.parametrize(
    ("operation", "is_dropped"), [("v_fma_f32", False), ("v_mad_u32_u24", True)]
)
def test_unpacked_code_is_built_on_only_if_it_gives_the_same_results(
    llc, monkeypatch, operation, is_dropped
):
    contest = module_contests(llc, KERNELS / "nops_fillable.ll").contest_for("nops_fillable")
    start = contest.start
    monkeypatch.setattr(choices, "CLEAR_LEAD", 0.5)
    text = start.assembly.replace("v_fma_f32", operation) + "\n"
    unpacked = contest.admit(UNPACKED.name, "ir", start, start.module, text)
    assert choices.is_dead_end(contest, unpacked) == is_dropped


def test_a_shared_offset_is_kept_out_of_four_pointers():
    result = optimized(KERNELS / "lsr_shared_offset.ll")
    loop = result.assembly.partition("Loop Header")[2].partition("s_cbranch")[0]
    assert 10 < len(re.findall(r"^\t[a-z]+_", loop, re.M)) <= 17
    assert result.after.vgprs <= 7


def kernel(name, body, attributes=""):
    """Twelve wide loads that feed one chain of products."""
    chains = "".join(
        f"""
        %p{k} = getelementptr <4 x float>, ptr addrspace(1) %row, i32 {64 * k}
        %v{k} = load <4 x float>, ptr addrspace(1) %p{k}
        %e{k} = extractelement <4 x float> %v{k}, i32 0
        %r{k} = call float @llvm.amdgcn.rcp.f32(float %e{k})
        %i{k} = insertelement <4 x float> %v{k}, float %r{k}, i32 1
        %s{k} = fmul <4 x float> %i{k}, {f"%s{k - 1}" if k else "%i0"}"""
        for k in range(12)
    )
    return textwrap.dedent(f"""
        define amdgpu_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out)
            {attributes} {{
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        %row = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %id
        {chains}
        {body}
        store <4 x float> %s11, ptr addrspace(1) %out
        ret void
        }}
        """)


CALLEE = """
define void @callee(ptr addrspace(1) %p) noinline {
  store i32 1, ptr addrspace(1) %p
  ret void
}
"""
AWKWARD = {
    "a call": kernel("k", "call void @callee(ptr addrspace(1) %out)") + CALLEE,
    "fences": kernel("k", 'fence syncscope("agent") acq_rel\ncall void @llvm.amdgcn.s.barrier()'),
    "inline asm": kernel(
        "k", '%a = call float asm sideeffect "v_mov_b32 $0, $1", "=v,v"(float %r3)'
    ),
    "several kernels": kernel("first", "")
    + kernel("second", "store float %r5, ptr addrspace(1) %in"),
}


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100", "gfx1201:wavefrontsize64+"])
@pytest.mark.parametrize("feature", AWKWARD)
def test_write_back_copes_with(tmp_path, only_our_orders, monkeypatch, feature, cpu):
    monkeypatch.setattr("wavesched.transforms.contest.is_worth_making", lambda *_: True)
    path = tmp_path / "awkward.ll"
    path.write_text(AWKWARD[feature])
    result = optimized(path, cpu=cpu, waves=1)
    assert result.warnings == []
    assert result.steps
    assert result.assembly != result.baseline_assembly


def test_write_back_keeps_debug_info(tmp_path, only_our_orders):
    path = tmp_path / "debug.ll"
    body = """#dbg_value(float %r3, !5, !DIExpression(), !6)
        store float %r3, ptr addrspace(1) %in, !dbg !6"""
    path.write_text(
        kernel("k", body, "!dbg !3")
        + textwrap.dedent("""
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "k.c", directory: ".")
        !2 = !{i32 2, !"Debug Info Version", i32 3}
        !3 = distinct !DISubprogram(name: "k", file: !1, type: !4, unit: !0,
            spFlags: DISPFlagDefinition)
        !4 = !DISubroutineType(types: !{})
        !5 = !DILocalVariable(name: "r", scope: !3, file: !1, type: !7)
        !6 = !DILocation(line: 7, scope: !3)
        !7 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
        """)
    )
    assembly = reordered(path, cpu="gfx942").assembly
    assert "DEBUG_VALUE: k:r" in assembly
    assert re.search(r"\.loc\s+\d+ 7 ", assembly)


def test_min_occupancy_trades_speed_for_waves_or_says_that_it_cannot(tmp_path, only_our_orders):
    path = tmp_path / "greedy.ll"
    path.write_text(kernel("k", "", '"amdgpu-sched-strategy"="max-ilp"'))
    result = optimized(path, cpu="gfx900", min_occupancy=10)
    assert result.before.occupancy < result.after.occupancy == 10
    assert "found no way to reach 8 waves" in optimized(GEMM, min_occupancy=8).warnings[-1]


def test_emitted_mir_finishes_to_the_same_code(tmp_path, llc):
    output = tmp_path / "out.mir"
    result = wavesched.optimize(KERNELS / "nops_fillable.ll", output, emit="mir", effort=EFFORT)
    options = output.read_text().partition("\n")[0].split()[4:]
    finished = subprocess.run(
        [llc.path, *options, output, "-o", "-"], capture_output=True, text=True, check=True
    )
    assert re.findall(r"^\t[a-z]+_.*", finished.stdout, re.M) == re.findall(
        r"^\t[a-z]+_.*", result.assembly, re.M
    )


def test_llvms_own_output_stands_when_nothing_beats_it(tmp_path):
    path = tmp_path / "empty.ll"
    path.write_text("define amdgpu_kernel void @k() {\n ret void\n}\n")
    result = optimized(path, cpu="gfx942")
    assert (result.steps, result.assembly) == ([], result.baseline_assembly)


def test_an_illegal_rewrite_is_discarded_and_reported(monkeypatch):
    def without_a_store(self):
        return re.sub(r"\n +GLOBAL_STORE.*", "", "\n".join(self.lines), count=1)

    monkeypatch.setattr(Reordering, "text", without_a_store)
    result = wavesched.optimize(KERNELS / "nops_fillable.ll", effort=EFFORT)
    assert "the validator rejected" in result.bugs[0]
    assert result.assembly.count("global_store") == result.baseline_assembly.count("global_store")


def test_nothing_is_written_back_if_the_two_compilers_differ(monkeypatch):
    censuses = iter(range(1000))
    monkeypatch.setattr(reorder, "opcode_census", lambda _: next(censuses))
    result = wavesched.optimize(KERNELS / "nops_fillable.ll", effort=EFFORT)
    assert "select different instructions" in result.warnings[0]
    assert result.order_survived is None


def test_without_llc_it_says_how_to_get_one(tmp_path):
    message = error_of("optimize", GEMM, "-o", tmp_path / "out.s", "--llc", tmp_path / "none")
    assert "llvm-22" in message
    assert not (tmp_path / "out.s").exists()


def test_a_load_hidden_in_inline_asm_keeps_llvms_allocation(tmp_path, only_our_orders):
    path = tmp_path / "hidden.ll"
    body = """
        %h = call float asm sideeffect "global_load_dword $0, $1, off",
            "=v,v"(ptr addrspace(1) %row)
        call void asm sideeffect "s_waitcnt vmcnt(0)", "~{memory}"()
        store float %h, ptr addrspace(1) %in"""
    path.write_text(kernel("k", body))
    result = optimized(path, cpu="gfx942", waves=1)
    assert "inline asm has a late result" in " ".join(result.warnings)
    assert result.after.vgprs == result.before.vgprs
    assert all(step.name != "our order before allocation" for step in result.steps)


def test_accesses_that_a_hand_written_wait_counts_keep_their_order(tmp_path):
    path = tmp_path / "counted.ll"
    path.write_text(kernel("k", "call void @llvm.amdgcn.s.waitcnt(i32 3953)"))  # vmcnt(1)
    result = optimized(path, cpu="gfx942", waves=1)
    loads = [
        re.findall(r"global_load.*?(offset:\d+)?$", text, re.M)
        for text in (result.baseline_assembly, result.assembly)
    ]
    assert loads[0] == loads[1]
    assert len(loads[0]) == 12
