"""Rewrites of a kernel's IR: what they do, executed beside the original, and what they refuse."""

import re
from pathlib import Path

import pytest

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.function import read_functions
from wavesched.formats.llvm_ir.reader import module_of
from wavesched.jobs.optimize.baseline import owners_baseline
from wavesched.transforms.ir.transform import rewrites

BARRIER = """fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire"""
WORK = "\n".join(f"  %w{n + 1} = mul i32 %w{n}, %other" for n in range(24))
WORD = "ptr addrspace(1)"


def kernel(body, before="", top="", test="%n"):
    """A loop over `%i` that adds up the `%x` of its body, whose last block is `%end`."""
    return f"""{top}
define amdgpu_kernel void @k({WORD} noalias %in, {WORD} noalias %out, i32 %trips) #0 {{
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %trips, 3
  %n = add nuw nsw i32 %low, 3
  %odd = trunc i32 %lane to i1
  %to = getelementptr i32, {WORD} %out, i32 %lane
  {before}
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %end ]
  %sum = phi i32 [ 0, %entry ], [ %total, %end ]
  {body}
  %scaled = mul i32 %sum, 31
  %total = add i32 %scaled, %x
  %next = add nuw nsw i32 %i, 1
  %more = icmp ult i32 %next, {test}
  br i1 %more, label %loop, label %exit
exit:
  store i32 %total, {WORD} %to
  ret void
}}
attributes #0 = {{ "amdgpu-flat-work-group-size"="128,128" "amdgpu-no-implicitarg-ptr" }}
"""


@pytest.fixture
def rewritten(llc):
    """By label, each version of a kernel's IR. All have passed the gate by execution."""

    def versions(text):
        module = module_of(text, Path("k.ll"), "gfx942")
        module, gate = owners_baseline(module, llc, load_machine("gfx942"))
        found = {}
        for label, version in rewrites(module, gate.program.function("k"), Deadline.of(None)):
            assembly = llc.compile(version)
            ruling = gate.rule(assembly, read_program(assembly, module.target_id), "k")
            assert (ruling.verdict, ruling.faults) == ("same", [])
            (found[label],) = read_functions(version.text)
        return found

    return versions


def in_loop(function, pattern):
    blocks = function.loops["%loop"].blocks
    inside = (one for one in function.instructions() if one.block.label in blocks)
    return [one for one in inside if re.search(pattern, one.text)]


def lane_read(condition="true", operand="%lane", after=""):
    return f"""br i1 {condition}, label %then, label %end
then:
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 {operand})
  br label %end
end:
  %y = phi i32 [ %first, %then ], [ 7, %loop ]
  {after or "%x = add i32 %y, 1"}"""


def test_a_lane_read_leaves_a_loop_through_a_uniform_branch(rewritten):
    body = "%again = icmp ne i32 %i, 1\n  " + lane_read("%again")
    earlier = "%wave = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)"
    new = rewritten(kernel(body, earlier))["readfirstlane hoisted"]
    assert str(new).count("readfirstlane") == 1
    assert not in_loop(new, "readfirstlane")


def test_only_the_lane_read_after_a_divergent_branch_has_joined_is_hoisted(rewritten):
    after = "%all = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)\n  %x = add i32 %y, %all"
    new = rewritten(kernel(lane_read("%odd", after=after)))["readfirstlane hoisted"]
    assert [one.name for one in in_loop(new, "readfirstlane")] == ["%first"]


@pytest.mark.parametrize(
    "text",
    [
        kernel(lane_read("%odd")),
        kernel(lane_read(operand="%sum")),
        kernel(lane_read(), test="%lane"),
        kernel(lane_read(), 'call void asm sideeffect "s_mov_b64 exec, exec", ""()'),
    ],
    ids=["some lanes", "varying operand", "divergent exit", "assembly that writes EXEC"],
)
def test_a_lane_read_stays_where_it_may_give_something_else(rewritten, text):
    assert not rewritten(text)


def staged(load, between="", top="@tile = addrspace(3) global [128 x i32] poison"):
    """Each iteration passes the `%v` that it loads to another wave through LDS."""
    before = """%mine = getelementptr i32, ptr addrspace(3) @tile, i32 %lane
  %other = xor i32 %lane, 65
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %other"""
    body = f"""%row = shl i32 %i, 7
  %index = or disjoint i32 %row, %lane
  %from = getelementptr i32, {WORD} %in, i32 %index
  {load}
  {BARRIER}
  store i32 %v, ptr addrspace(3) %mine
  {BARRIER}
  %w0 = load i32, ptr addrspace(3) %theirs
{WORK}
  {between}
  %x = xor i32 %w0, %w24"""
    return kernel(body, before, top)


PLAIN = f"br label %end\nend:\n  %v = load i32, {WORD} %from"
MASKED = f"""%past = icmp ugt i32 %index, 300
  br i1 %past, label %end, label %then
then:
  %loaded = load i32, {WORD} %from
  br label %end
end:
  %v = phi i32 [ %loaded, %then ], [ OTHERWISE, %loop ]"""


@pytest.mark.parametrize(
    "load", [PLAIN, MASKED.replace("OTHERWISE", "5"), MASKED.replace("OTHERWISE", "%sum")]
)
def test_the_first_load_of_a_loop_starts_after_the_last_barrier(rewritten, load):
    new = rewritten(staged(load))["early loads"]
    (early,) = in_loop(new, r"load i32, ptr addrspace\(1\)")
    last = in_loop(new, "fence")[-1]
    assert new.dominates(last.block.label, early.block.label)
    order = list(new.instructions())
    assert order.index(last) < order.index(early)
    assert str(new).count(f"load i32, {WORD}") == 2


@pytest.mark.parametrize(
    "text",
    [
        staged(PLAIN, f"store i32 %w24, {WORD} %to"),
        staged(PLAIN, BARRIER),
        staged(PLAIN, f"%old = atomicrmw add {WORD} %to, i32 1 monotonic"),
        staged(PLAIN, 'call void asm sideeffect "", "~{memory}"()'),
        staged(PLAIN.replace("load", "load volatile")),
        staged(PLAIN).replace("shl i32 %i, 7", "and i32 %sum, 384"),
    ],
    ids=["store", "barrier", "atomic", "assembly", "volatile", "address from later data"],
)
def test_a_load_is_not_started_early(rewritten, text):
    assert not rewritten(text)


DYNAMIC = "@tile = external addrspace(3) global [0 x i32]"
PRIVATE = "entry:\n  %private = alloca i32, addrspace(5)"
HIDDEN = """entry:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load volatile i32, ptr addrspace(4) %hidden"""


def test_dynamic_lds_is_at_zero(rewritten):
    new = rewritten(staged(PLAIN, top=DYNAMIC))["dynamic LDS at zero, early loads"]
    assert "@tile" not in str(new)
    assert "ptr addrspace(3) null" in str(new)


@pytest.mark.parametrize(
    "text",
    [
        staged(
            PLAIN,
            "store i32 1, ptr addrspace(3) @flag",
            top=f"{DYNAMIC}\n@flag = addrspace(3) global i32 poison",
        ),
        staged(PLAIN, top=DYNAMIC).replace("entry:", PRIVATE),
        staged(PLAIN, top=DYNAMIC)
        .replace(' "amdgpu-no-implicitarg-ptr"', "")
        .replace("entry:", HIDDEN),
    ],
    ids=["static LDS", "private memory", "hidden size argument"],
)
def test_dynamic_lds_keeps_its_symbol(rewritten, text):
    assert "@tile" in str(rewritten(text)["early loads"])


def masked_arithmetic(operation):
    return kernel(f"""%from = getelementptr i32, {WORD} %in, i32 %i
  %own = getelementptr i32, {WORD} %from, i32 %lane
  br i1 %odd, label %join, label %then
then:
  %loaded = load i32, {WORD} %own
  %changed = {operation}
  br label %join
join:
  %a = phi i32 [ %changed, %then ], [ %sum, %loop ]
  %small = icmp ult i32 %lane, 100
  br i1 %small, label %second, label %end
second:
  %further = getelementptr i32, {WORD} %own, i32 200
  %also = load i32, {WORD} %further
  br label %end
end:
  %b = phi i32 [ %also, %second ], [ 0, %join ]
  %x = sub i32 %a, %b""")


def test_arithmetic_on_a_masked_load_follows_the_next_load(rewritten):
    new = rewritten(masked_arithmetic("xor i32 %loaded, %i"))["late uses of masked loads"]
    assert [one.block.label for one in in_loop(new, "= xor ")] == ["%end"]


def test_a_division_that_may_trap_stays_under_its_mask(rewritten):
    assert not rewritten(masked_arithmetic("udiv i32 %i, %loaded"))


def test_debug_information_changes_no_rewrite(rewritten):
    top = """@tile = addrspace(3) global [128 x i32] poison
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "k.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", type: !6, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "v", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
!6 = !DISubroutineType(types: !{})"""
    record = "\n  #dbg_value(i32 {}, !4, !DIExpression(), !5)"
    load = MASKED.replace("OTHERWISE", "5").replace("%from\n", f"%from{record.format('%loaded')}\n")
    text = staged(load + record.format("%v"), top=top).replace("#0 {", "#0 !dbg !3 {")
    assert list(rewritten(text)) == ["early loads"]
