"""A restart gives the function's own code, or says why it cannot."""

import re
import subprocess
import sys

import pytest
from support import ROOT

from wavesched.errors import ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.mir.documents import documents_of
from wavesched.ir.code import reg_units_of
from wavesched.ir.opcodes import Kind
from wavesched.toolchain.mir_repairs import restartable
from wavesched.transforms.restart import Point, Restart, Restarter, UnrestartableError

BEFORE_ALLOCATION = Point.SCHEDULED, Point.SGPRS_ALLOCATED


def instructions(assembly, name="k"):
    return [re.sub(r"\.LBB\d+", "", op.text) for op in read_program(assembly).function(name).ops()]


@pytest.mark.parametrize(
    ("name", "function", "points", "reason"),
    [
        ("stack_block", "k", BEFORE_ALLOCATION, "private arrays"),
        ("realign", "callee", BEFORE_ALLOCATION, "its callers rely"),
        ("realign", "callee", [Point.ALLOCATED], "realigns its stack"),
        ("lr_split", "k", [Point.SGPRS_ALLOCATED], "EXEC restores"),
        ("user_sgprs_mesa3d", "k", Point, "user SGPRs"),
        ("lds_copies", "k", [Point.ALLOCATED], "alias analysis"),
        ("asm_memtime", "k", BEFORE_ALLOCATION, "late result"),
    ],
)
def test_a_function_that_needs_lost_state_is_refused(kernel, stop, name, function, points, reason):
    for point in points:
        with pytest.raises(UnrestartableError, match=reason):
            stop(kernel(name), point, function)


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("user_sgprs_mesa3d", {"os": ("mesa-mesa3d", "amd-amdpal")}, "user SGPRs"),
        ("named_barrier", {"os": ("amd-amdhsa", "amd-amdpal")}, "named barriers|user SGPRs"),
        ("dynamic_vgprs", {}, "dynamic VGPRs"),
    ],
)
def test_launch_settings_outside_hsa_are_not_lost(kernel, stop, name, changes, reason):
    with pytest.raises(UnrestartableError, match=reason):
        stop(kernel(name, **changes), Point.ALLOCATED)


@pytest.mark.parametrize(
    ("name", "function", "changes", "points"),
    [
        ("stack_block", "k", {}, [Point.ALLOCATED]),
        ("stack_block", "k", {"same": ("align 16, addrspace", "align 4, addrspace")}, Point),
        ("lr_split", "k", {}, [Point.ALLOCATED]),
        ("lr_split", "rows", {}, [Point.SGPRS_ALLOCATED]),
        ("user_sgprs_mesa3d", "k", {"os": ("mesa-mesa3d", "amd-amdhsa")}, Point),
        ("user_sgprs_mesa3d", "k", {"unpadded": ("gfx1100", "gfx1030")}, Point),
        ("stale_undef", "pair", {}, [Point.ALLOCATED]),
        ("asm_memtime", "k", {}, [Point.ALLOCATED]),
    ],
)
def test_its_neighbours_keep_their_code(llc, kernel, stop, name, function, changes, points):
    module = kernel(name, **changes)
    own = instructions(llc.compile(module), function)
    for point in points:
        assert instructions(stop(module, point, function).finish(), function) == own


def test_a_vector_copy_above_an_exec_restore_is_caught_in_the_finished_code(llc, kernel):
    module, point = kernel("lr_split"), Point.SGPRS_ALLOCATED
    ir, own, *others = documents_of(llc.restartable(llc.compile(module, f"-stop-after={point}")))
    below = "".join(document.text for document in others)
    unvetted = Restart(Restarter(llc, module), module, "k", point, ir.text + own.text, ("", below))
    with pytest.raises(ToolError, match=r"v_mov_b32.* above an EXEC restore"):
        unvetted.finish()


def test_a_stale_undef_flag_drops_no_value(kernel, stop):
    inlined = kernel("stale_undef", entry=("define internal void", "define amdgpu_kernel void"),
                     alone=("  call void @pair(ptr addrspace(1) %out2)\n", ""))  # fmt: skip
    for point in BEFORE_ALLOCATION:
        ops = list(read_program(stop(inlined, point, "pair").finish()).function("pair").ops())
        store = next(op for op in ops if op.kind is Kind.VMEM_WRITE)
        written = {unit for op in ops[: ops.index(store)] for unit in reg_units_of(op.defs)}
        assert written >= set(reg_units_of(r for r in store.uses if r.file == "vgpr"))


@pytest.mark.parametrize("point", Point)
def test_nothing_lives_across_a_call_in_a_register_that_the_callee_does_not_save(
    llc, kernel, stop, point
):
    module = kernel("unsaved_callee")
    callee = read_program(llc.compile(module)).function("callee")
    clobbered = {unit for op in callee.ops() for unit in reg_units_of(op.defs) if unit[0] == "v"}
    assert ("v", 40) in clobbered, "the convention would have the callee save this"

    ops = list(read_program(stop(module, point).finish()).function("k").ops())
    after_call = ops[[op.kind for op in ops].index(Kind.CALL) + 1 :]
    for op in after_call:
        assert clobbered.isdisjoint(reg_units_of(op.uses)), op.text
        clobbered -= set(reg_units_of(op.defs))
    assert any(op.kind is Kind.VMEM_WRITE for op in after_call)


def test_a_definition_that_nothing_reaches_does_not_crash_the_restart(llc, kernel):
    dead = "define internal void @dead() { ret void }\ndefine amdgpu_kernel"
    module = kernel("asm_memtime", dead=("define amdgpu_kernel", dead))
    mir = llc.restartable(llc.compile(module, f"-stop-after={Point.SCHEDULED}"))
    assert "s_memtime" in llc.compile(module, f"-start-after={Point.SCHEDULED}", mir=mir)


@pytest.mark.parametrize(("slot", "kept"), [(3, "  scavengeFI: '%stack.1'\n"), (2, "")])
def test_the_scavenging_slot_follows_the_parsers_numbering(slot, kept):
    head = (
        "---\nname: k\nstack:\n  - { id: 1, size: 4 }\n  - { id: 3, size: 4 }\nentry_values: []\n"
    )
    assert restartable(f"{head}  scavengeFI: '%stack.{slot}'\n") == head + kept


def test_a_chain_of_restarts_gives_the_code_of_a_single_one(stop):
    module = load_module(ROOT / "examples" / "gemm.ll", "gfx942")
    first = stop(module, Point.SCHEDULED, "gemm")
    chained = first.advance(Point.SGPRS_ALLOCATED).advance(Point.ALLOCATED)
    assert instructions(chained.finish(), "gemm") == instructions(first.finish(), "gemm")


@pytest.mark.usefixtures("llc")
def test_unedited_restarts_give_the_objects_of_a_straight_compile():
    command = [sys.executable, ROOT / "benchmarks" / "restarts.py", ROOT / "tests" / "kernels"]
    done = subprocess.run([*command, "--files", "4"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"legalizer: ([1-9]) functions\n +\1  identical\n", done.stdout), done.stdout
