"""The scheduler and the validator agree, each for reasons of its own, on which pairs may swap."""

from pathlib import Path

import pytest
from support import run_json

from wavesched.checks.mir import differences
from wavesched.configs.machine import load_machine
from wavesched.formats.logs.dag import Independence, independence_in
from wavesched.formats.mir.reader import read_mir
from wavesched.model.problem import Problem
from wavesched.model.regions.bodies import bodies_of
from wavesched.model.regions.function import FunctionRegions
from wavesched.model.regions.memory import memory_order

IR = """--- |
  define amdgpu_kernel void @k(ptr addrspace(1) noalias align 4 %own, ptr addrspace(1) %a, ptr addrspace(1) %b) #0 {
  entry:
    %row = getelementptr inbounds i8, ptr addrspace(1) %own, i64 64
    br label %loop
  loop:
    %walk = phi ptr addrspace(1) [ %row, %entry ], [ %next, %loop ]
    %mixed = phi ptr addrspace(1) [ %row, %entry ], [ %a, %loop ]
    %next = getelementptr i8, ptr addrspace(1) %walk, i64 4
    %read = load ptr addrspace(1), ptr addrspace(1) %b
    br label %loop
  }
  attributes #0 = { "target-cpu"="CPU" }
  !0 = distinct !{!0}
  !1 = distinct !{!1, !0}
  !2 = distinct !{!2, !0}
  !3 = !{!1}
  !4 = !{!1, !2}
...
"""  # noqa: E501


def mir(lines, cpu="gfx942"):
    body = "".join(f"    {line}\n" for line in lines)
    return IR.replace("CPU", cpu) + f"---\nname: k\nbody: |\n  bb.0:\n{body}...\n"


def load(pointer="%ir.a", offset=0, base="$vgpr8_vgpr9", result=1, flags=""):
    memory = f"({flags}load (s32) from {pointer}, addrspace 1)"
    return f"$vgpr{result} = GLOBAL_LOAD_DWORD {base}, {offset}, 0, implicit $exec :: {memory}"


def store(pointer="%ir.b", offset=0, base="$vgpr10_vgpr11", flags=""):
    memory = f"({flags}store (s64) into {pointer}, addrspace 1)"
    return f"GLOBAL_STORE_DWORDX2 {base}, $vgpr6_vgpr7, {offset}, 0, implicit $exec :: {memory}"


def asm(text, result=""):
    operands = f", 10 /* regdef */, def {result}" * bool(result)
    return f'INLINEASM &"{text}", 1 /* sideeffect attdialect */{operands}'


def verdicts(lines, cpu="gfx942"):
    """Whether the scheduler, and whether the validator, lets the last two lines swap."""
    before = mir(lines, cpu)
    machine = load_machine(cpu)
    (body,) = bodies_of(FunctionRegions(read_mir(before)[0], machine), lambda *_: [])
    last_two = len(lines) - 2, len(lines) - 1
    is_free = last_two not in map(tuple, Problem.of(body.region, machine).precedences)
    return is_free, not differences(before, mir([*lines[:-2], lines[-1], lines[-2]], cpu), {})


BASE = "$vgpr8_vgpr9"
MOVE_BASE = "$vgpr9 = V_MOV_B32_e32 0, implicit $exec"
INVARIANT = load("%ir.c", result=2, flags="dereferenceable invariant ")
SCALAR = "$sgpr0 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, 0, 0 :: (dereferenceable invariant load (s32))"
GUARD, VOLATILE = "S_WAIT_XCNT_soft 0", store(flags="volatile ")
WAIT, USE = asm("s_waitcnt lgkmcnt(0)"), "$vgpr3 = V_MOV_B32_e32 $sgpr2, implicit $exec"


@pytest.mark.parametrize(
    "lines",
    [
        [load("%ir.own"), store()],
        [load("%ir.walk"), store("%ir.a")],
        [load("%ir.a + 8"), store("%ir.a")],
        [load("%ir.a, !alias.scope !3"), store("%ir.b, !noalias !4")],
        [load(offset=8), store(base=BASE)],
        [load(offset=-4), store(base=BASE)],
        [asm("v_readfirstlane_b32 $0, v0", "$sgpr2"), WAIT, USE],
        [INVARIANT, VOLATILE],
    ],
)
def test_these_may_swap(lines):
    assert verdicts(lines) == (True, True)


@pytest.mark.parametrize(
    "lines",
    [
        [load(), store()],
        [load("%ir.walk"), store("%ir.row")],
        [load("%ir.mixed"), store("%ir.own")],
        [load("%ir.read"), store("%ir.own")],
        [load("%ir.a + 4"), store("%ir.a")],
        [load("%ir.a, !alias.scope !4"), store("%ir.b, !noalias !3")],
        [load("%ir.own"), store(flags="volatile ")],
        [load(offset=4), store(base=BASE)],
        [load(offset=8), store()],
        *(
            [asm(late, "$sgpr2_sgpr3"), WAIT, USE]
            for late in (
                "s_memtime $0",
                "s_memrealtime $0",
                "s_sendmsg_rtn_b64 $0, sendmsg(MSG_RTN_GET_REALTIME)",
                "s_nop 0\\0A\\09s_load_dwordx2 $0, s[4:5], 0",
                "my_macro $0",
                ".long 0xc0900080, 0",
            )
        ),
        ["S_NOP 3", USE],
        ["S_WAITCNT_DEPCTR 0", USE],
    ],
)
def test_these_may_not(lines):
    assert verdicts(lines) == (False, False)


@pytest.mark.parametrize("other", [INVARIANT, SCALAR])
def test_nothing_that_is_translated_comes_between_a_guard_and_its_access(other):
    assert verdicts([other, GUARD], "gfx1250") == (False, False)
    assert verdicts([GUARD, VOLATILE, other], "gfx1250") == (False, False)
    assert verdicts([GUARD, VOLATILE, USE], "gfx1250") == (True, True)


def test_offsets_count_only_while_the_base_keeps_its_value():
    ops = list(read_mir(mir([store(base=BASE), MOVE_BASE, load(offset=8)]))[0].ops())
    assert list(memory_order(ops, Independence())) == [(0, 2)]


@pytest.mark.parametrize(
    ("lines", "is_certain"),
    [
        ([load(), store()], False),
        ([load().partition(" ::")[0], store()], False),
        ([load("%ir.a + 4"), store("%ir.a")], True),
        ([load(offset=4), store(base=BASE)], True),
        ([load(), VOLATILE], True),
    ],
)
def test_a_guess_is_told_from_a_proved_alias(lines, is_certain):
    ops = list(read_mir(mir(lines))[0].ops())
    assert list(memory_order(ops, Independence())) == [(0, 1)]
    assert bool(list(memory_order(ops, Independence(), certain_only=True))) is is_certain


def test_noalias_in_mir_lets_a_pipeline_be_filled():
    path = Path(__file__).with_name("kernels") / "mir_noalias.mir"
    (pipeline,) = run_json("pipeline", path, "--cpu", "gfx942")["pipelines"]
    assert pipeline["verdict"] == "honoured"


def test_a_stale_undef_flag_in_the_original_excuses_no_lost_value():
    low, high = (f"%0.sub{k}:vreg_64 = V_MOV_B32_e32 0, implicit $exec" for k in (0, 1))
    lines = [low, f"undef {high}", "$vgpr2_vgpr3 = COPY %0"]
    found = differences(mir([MOVE_BASE, *lines]), mir([*lines, MOVE_BASE]), {})
    assert any("`undef`" in line for line in found)


def test_a_duplicated_access_may_belong_to_another_iteration():
    accesses = [load("%ir.walk + 8"), store("%ir.walk")]
    log = "# Machine code for function k: NoPHIs\n"
    log += "".join(f"SU({node}):   {text}\n" for node, text in enumerate(accesses))
    for lines, edges in (accesses, []), ([*accesses, accesses[0]], [(0, 1), (1, 2)]):
        (function,) = read_mir(mir(lines))
        independence = independence_in(log)["k"].within(function)
        assert list(memory_order(list(function.ops()), independence)) == edges


def test_the_header_of_an_empty_bundle_holds_nothing_back():
    header = "BUNDLE implicit $exec"
    assert differences(mir([header, USE]), mir([USE, header]), {}) == []


def test_a_dump_with_source_locations_reads():
    header = 'BUNDLE implicit-def $sgpr0, debug-location !5; a "b".hip:3:1 {'
    member = "  $sgpr0 = S_MOV_B32 0, debug-location !5; a.hip:3:1 @[ a.hip:9:2 ]"
    (bundle,) = read_mir(mir([header, member, "}"]))[0].blocks[0].ops
    assert [op.opcode for op in bundle.members] == ["S_MOV_B32"]
