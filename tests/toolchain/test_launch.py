"""Code finished from MIR must be launched as LLVM's own is."""

import re

import pytest

from wavesched import ToolError
from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.optimize.candidates import Contest, Recipe
from wavesched.jobs.optimize.output import Emitter
from wavesched.model.groups.hints import Hints
from wavesched.verify.launch import launched_like

# Two kernels with different padding; one has dynamic LDS, and one calls what is defined below it.
KERNELS = """
@tile = external addrspace(3) global [0 x i32]

define amdgpu_kernel void @first(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  store volatile i32 %id, ptr addrspace(3) @tile
  call void @callee(ptr addrspace(1) %out)
  ret void
}

define amdgpu_kernel void @second(ptr addrspace(1) %out, i32 %n) #0 {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  store i32 %id, ptr addrspace(1) %out
  ret void
}

define internal void @callee(ptr addrspace(1) %out) noinline norecurse {
  store i32 7, ptr addrspace(1) %out
  ret void
}

attributes #0 = { "amdgpu-no-workgroup-id-y" "amdgpu-no-cluster-id-y" }
"""


@pytest.fixture
def contest(llc, tmp_path):
    (source := tmp_path / "kernels.ll").write_text(KERNELS)
    contest = Contest(llc, load_machine("gfx1100"), Hints(), "keep", None, lambda: 60)
    contest.enter("llc", None, Recipe(load_module(source, "gfx1100")))
    return contest


def launch_of(assembly):
    return re.findall(r"(?:user_sgpr_count|USER_SGPR:|value_kind:|Occupancy:) +(\S+)", assembly)


@pytest.mark.parametrize("after", ["machine-scheduler", "si-memory-legalizer"])
def test_what_mir_loses_is_put_back(llc, contest, after):
    original = contest.baseline
    mir = llc.restartable(original.recipe.run(llc, f"-stop-after={after}", seconds=60))
    recipe = Recipe(original.recipe.module, mir, f"-start-after={after}")
    wanted = launch_of(original.assembly)
    assert {"13", "14", "hidden_dynamic_lds_size"} <= set(wanted)
    assert launch_of(recipe.run(llc, seconds=60)) != wanted
    assert launch_of(contest.enter("restart", original, recipe).assembly) == wanted


def test_any_other_loss_is_refused(contest):
    original = contest.baseline.assembly
    with pytest.raises(ToolError, match=r"needs \.amdhsa_ieee_mode 1, not 0"):
        launched_like(original, original.replace("ieee_mode 1", "ieee_mode 0"))


def test_emitted_mir_says_what_llc_will_lose(llc, contest):
    header = Emitter(llc, ".mir").content(contest.baseline).partition("---")[0]
    assert "second needs .amdhsa_user_sgpr_count 14" in header


def test_named_barriers_and_spill_counts_survive_a_restart(tmp_path, llc):
    path = tmp_path / "barrier.ll"
    path.write_text(
        """
        @bar = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
        define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-num-vgpr"="12" {
          %wide = load volatile <32 x i32>, ptr addrspace(1) %p
          call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) @bar, i32 2)
          store volatile <32 x i32> %wide, ptr addrspace(1) %p
          ret void
        }"""
    )
    module, stage = load_module(path, "gfx1250"), "si-memory-legalizer"
    original = llc.compile(module)
    mir = llc.restartable(llc.compile(module, f"-stop-after={stage}"))
    restarted = llc.compile(module, f"-start-after={stage}", mir=mir)
    counts = re.compile(r"(?:named_barrier_count|vgpr_spill_count:) +(\d+)")
    mended = launched_like(original, restarted, same_allocation=True)
    assert counts.findall(mended) == counts.findall(original)
    assert "0" not in counts.findall(original)
