"""The validator accepts each change that a rewrite may make, and catches each kind of wrong one."""

import pytest

from wavesched.checks.mir import differences
from wavesched.formats.logs.dag import independence_in


def mir(*lines, later="S_ENDPGM 0", cpu="gfx942"):
    first = "\n".join(f"    {line}" for text in lines for line in text.split("\n"))
    return f"""--- |
  attributes #0 = {{ "target-cpu"="{cpu}" }}
...
---
name: kernel
registers:
  - {{ id: 0, class: vreg_64 }}
  - {{ id: 1, class: vgpr_32 }}
body: |
  bb.0:
    successors: %bb.1
    liveins: $vgpr0

{first}

  bb.1:
    {later}
...
"""


def move(target, source="0"):
    return f"{target} = V_MOV_B32_e32 {source}, implicit $exec"


def load(register=1, memory="load (s32) from %ir.a, addrspace 1"):
    return f"$vgpr{register} = GLOBAL_LOAD_DWORD $vgpr8_vgpr9, 0, 0, implicit $exec :: ({memory})"


def store(memory="store (s32) into %ir.b, addrspace 1"):
    return f"GLOBAL_STORE_DWORD $vgpr8_vgpr9, $vgpr7, 0, 0, implicit $exec :: ({memory})"


def add(register, scc="dead $scc"):
    return f"$sgpr{register} = S_ADD_U32 $sgpr9, 1, implicit-def {scc}"


def edit(before, after, **context):
    return differences(mir(*before, **context), mir(*after, **context), {})


MOVE = move("$vgpr5")
SELECT = "$sgpr5 = S_CSELECT_B32 1, 0, implicit $scc"
LDS_READ = "$vgpr3 = DS_READ_B32 $vgpr6, 0, 0, implicit $exec :: (load (s32), addrspace 3)"
INVARIANT = load(2, "dereferenceable invariant load (s32) from %ir.c, addrspace 4")
TO_LDS = "GLOBAL_LOAD_LDS_DWORD $vgpr8_vgpr9, 0, 0, implicit $m0 :: (load (s32), addrspace 1)"
ASM = 'INLINEASM &"s_barrier", 1 /* sideeffect attdialect */'
BUNDLE = f"BUNDLE implicit-def $vgpr1, implicit-def $vgpr2 {{\n{move('$vgpr1')}\n{load(2)}\n}}"
LOW, HIGH = move("%0.sub0"), move("%0.sub1")
WAIT = "S_WAITCNT_soft 0"
GFX9_VMCNT_1, GFX9_LGKMCNT_0 = 3953, 49279


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MOVE, move("$vgpr6")),
        (move("$vgpr1", "$vgpr0"), move("$vgpr2", "$vgpr0")),
        (LOW, move("%1", "%0.sub1")),
        ("$vgpr1_lo16 = COPY $vgpr2_lo16", "$vgpr3_lo16 = COPY $vgpr1_hi16"),
        (add(0), add(1)),
        (load(1), load(2)),
        (store(), LDS_READ),
        (store(), INVARIANT),
        ("S_BARRIER", INVARIANT),
        ("S_BARRIER", MOVE),
        ("SCHED_BARRIER 2", MOVE),
        ("SCHED_GROUP_BARRIER 2, 1, 0", "S_SETPRIO 1"),
        (BUNDLE, MOVE),
    ],
)
def test_independent_instructions_may_swap(first, second):
    assert edit([first, second], [second, first]) == []
    assert edit([second, first], [first, second]) == []


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (MOVE, move("$vgpr6", "$vgpr5"), "reads v:5"),
        (MOVE, move("$vgpr5", "1"), "writes v:5"),
        (move("$vgpr9"), load(), "reads v:9"),
        (HIGH, "$vgpr2_vgpr3 = COPY %0", "reads %0:1"),
        ("$vgpr1_lo16 = COPY $vgpr2_lo16", move("$vgpr3", "$vgpr1"), "reads v:1:lo16"),
        (add(0, "$scc"), SELECT, "reads scc"),
        (add(0, "$scc"), "$sgpr5 = S_MOV_B32 $src_scc", "reads scc"),
        (add(0, "$scc"), add(1), "writes scc"),
        ("$vcc = S_MOV_B64 0", move("$vgpr1", "$vcc_hi"), "reads vcc:1"),
        ("$vcc = S_MOV_B64 0", move("$vgpr1", "$src_vccz"), "reads vcc"),
        ("$m0 = S_MOV_B32 0", TO_LDS, "reads m0"),
        ("$m0 = S_MOV_B32 0", "$vgpr1_lo16 = COPY $m0_lo16", "reads m0"),
        ("$mode = IMPLICIT_DEF", "$vgpr1 = V_ADD_F32_e32 0, $vgpr0, implicit $mode", "reads mode"),
        (BUNDLE, move("$vgpr6", "$vgpr2"), "reads v:2"),
        (BUNDLE, store(), "alias"),
        (load(), store(), "alias"),
        (store(), store("store (s32) into %ir.a, addrspace 8"), "alias"),
        (LDS_READ, store("store (s32) into %ir.flat").replace("GLOBAL", "FLAT"), "alias"),
        (LDS_READ, TO_LDS, "alias"),
        (load(1, "invariant load (s32) from %ir.a, addrspace 1"), store(), "alias"),
        (load(1, "volatile load (s32) from %ir.a, addrspace 1"), LDS_READ, "volatile"),
        (load(1, "load monotonic (s32) from %ir.a, addrspace 1"), load(2), "atomic"),
        (load().partition(" ::")[0], LDS_READ, "undescribed"),
        ("EXP 0, $vgpr0", "EXP_DONE 1, $vgpr0", "undescribed"),
        *(
            (fence, other, "fence")
            for fence in ("ATOMIC_FENCE 5, 2", WAIT, "S_WAITCNT 0", "BUFFER_WBL2 1", ASM)
            for other in (load(), "S_BARRIER")
        ),
        *(
            (boundary, add(0), "boundary")
            for boundary in (
                "$sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, @f, csr_amdgpu",
                "S_BRANCH %bb.1",
                "S_SETPRIO 1",
                "S_SETREG_IMM32_B32 0, 1",
                "SCHED_BARRIER 0",
                "$exec_lo = S_MOV_B32 -1",
                "NEW_OPCODE 1",
            )
        ),
        ("SCHED_BARRIER 4", MOVE, "mask"),
        ("SCHED_BARRIER 4", "SCHED_BARRIER 2", "mask"),
    ],
)
def test_a_dependent_pair_may_not_swap(first, second, reason):
    for pair in [first, second], [second, first]:
        found = edit(pair, pair[::-1])
        assert any(reason in line for line in found), found
        assert all(line.startswith("kernel: bb.0: ") and "\n" not in line for line in found)


def test_a_distant_crossing_names_both_instructions():
    found = edit([store(), LDS_READ, MOVE, load()], [load(), LDS_READ, MOVE, store()])
    assert found == [f"kernel: bb.0: `{load()}` now precedes `{store()}`, but they may alias"]


def test_a_dead_write_may_not_land_between_a_write_and_its_read():
    assert edit([add(0, "$scc"), SELECT, add(1)], [add(0, "$scc"), add(1), SELECT])


def test_dead_writes_that_also_read_keep_their_order():
    first, second = (f"KILL {n}, implicit-def dead $asynccnt, implicit $asynccnt" for n in (1, 2))
    assert edit([first, second], [second, first])


def test_identical_instructions_are_told_apart_by_what_feeds_them():
    step, use = move("$vgpr1", "$vgpr0"), move("$vgpr2", "$vgpr1")
    before = [step, use, move("$vgpr0"), step, MOVE]
    assert edit(before, [MOVE, step, move("$vgpr0"), use, step]) == []
    assert edit(before, [step, move("$vgpr0"), step, use, MOVE])


@pytest.mark.parametrize(
    ("edge", "accepted"), [("", True), ("    SU(1): Ord  Latency=0 Memory\n", False)]
)
def test_llvms_dag_decides_which_accesses_are_independent(edge, accepted):
    log = (
        "# Machine code for function kernel: NoPHIs\n"
        f"SU(0):   {store()}\n  Successors:\n{edge}SU(1):   {load()}\n"
    )
    found = differences(mir(store(), load()), mir(load(), store()), independence_in(log))
    assert (found == []) is accepted


@pytest.mark.parametrize(
    ("wait", "cpu", "is_counted"),
    [
        (f"S_WAITCNT {GFX9_VMCNT_1}", "gfx942", True),
        (f"S_WAITCNT {GFX9_VMCNT_1}", "unknown", True),
        (f"S_WAITCNT_soft {GFX9_VMCNT_1}", "gfx942", False),
        (f"S_WAITCNT {GFX9_LGKMCNT_0}", "gfx942", False),
        (f"S_WAITCNT {GFX9_LGKMCNT_0}", "gfx1100", True),
        ("S_WAIT_LOADCNT 1", "gfx1201", True),
        ("S_WAIT_LOADCNT 0", "gfx1201", False),
        ("S_WAIT_DSCNT 1", "gfx1201", False),
        ("S_WAIT_LOADCNT_DSCNT 256", "gfx1201", True),
        ("S_WAIT_LOADCNT_DSCNT 1", "gfx1201", False),
        ('INLINEASM &"s_nop 0\\0As_waitcnt vmcnt(1)", 1', "gfx942", True),
        ('INLINEASM &"s_waitcnt vmcnt(0) lgkmcnt(2)", 1', "gfx942", False),
    ],
)
def test_a_counting_wait_keeps_the_order_of_its_accesses(wait, cpu, is_counted):
    swapped = edit([load(), INVARIANT], [INVARIANT, load()], later=wait, cpu=cpu)
    crossed = edit([INVARIANT, wait], [wait, INVARIANT], cpu=cpu)
    assert bool(swapped) is bool(crossed) is is_counted


def test_killed_and_dead_may_go_but_not_come():
    flagged = [move("dead %1"), move("$vgpr2", "killed $vgpr0")]
    plain = [move("%1"), move("$vgpr2", "$vgpr0")]
    assert edit(flagged, plain) == []
    assert len(edit(plain, flagged)) == 2
    assert edit([add(0)], [add(0, "$scc")])


def test_a_killed_flag_may_not_outlive_the_order_that_made_it_true():
    first, last = move("$vgpr1", "$vgpr0"), move("$vgpr2", "killed $vgpr0")
    assert edit([first, last], [last.replace("killed ", ""), first]) == []
    assert edit([first, last], [last, first])


@pytest.mark.parametrize("in_this_block", [True, False])
def test_undef_must_move_to_the_first_partial_definition(in_this_block):
    read = "$vgpr2_vgpr3 = COPY %0"
    tail, context = ([read], {}) if in_this_block else ([], {"later": read})
    before = [f"undef {LOW}", HIGH, *tail]
    assert edit(before, [f"undef {HIGH}", LOW, *tail], **context) == []
    assert edit(before, [HIGH, f"undef {LOW}", *tail], **context)
    assert edit(before, [f"undef {LOW}", f"undef {HIGH}", *tail], **context)


def test_undef_may_lose_only_lanes_that_hold_nothing_needed():
    def found(earlier, read):
        before = mir(earlier, later=f"{LOW}\n    {read}")
        return differences(before, before.replace(LOW, f"undef {LOW}"), {})

    assert found(f"undef {HIGH}", "$vgpr2_vgpr3 = COPY %0")
    assert found(f"undef {HIGH}", "$vgpr2 = COPY %0.sub0") == []
    assert found(MOVE, "$vgpr2_vgpr3 = COPY %0") == []


def test_notes_may_be_dropped_but_not_added():
    notes = ["DBG_VALUE %7, $noreg, !1, !DIExpression()", "IGLP_OPT 0"]
    assert edit([*notes, MOVE], [MOVE]) == []
    assert len(edit([MOVE], [*notes, MOVE])) == 2


@pytest.mark.parametrize(
    "wait", [WAIT, "S_WAIT_LOADCNT_soft 0", "S_WAIT_DSCNT 0", "S_WAITCNT_VSCNT undef $sgpr_null, 0"]
)
def test_a_wait_may_be_inserted_anywhere_before_the_terminators(wait):
    before = [load(), wait, store(), "S_BRANCH %bb.1"]
    for place in range(len(before) + 1):
        found = edit(before, [*before[:place], wait, *before[place:]])
        assert bool(found) is (place == len(before))
    assert edit(before, [wait, load(), store(), wait, before[-1]])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (MOVE, ""),
        (MOVE, f"{MOVE}\n    {MOVE}"),
        (MOVE, f"{MOVE}\n    S_WAITCNT_DEPCTR 0"),
        (MOVE, f"{MOVE}\n    S_WAITCNT_soft 0, implicit-def $vgpr5"),
        (MOVE, move("$vgpr5", "1")),
        (MOVE, move("%9")),
        (MOVE, "what is this"),
        ("SCHED_BARRIER 2", ""),
        ("$vgpr8_vgpr9", "undef $vgpr8_vgpr9"),
        ("%ir.a", "%ir.b"),
        ("    }\n", ""),
        (f"    {load(2)}\n    }}", f"    }}\n    {load(2)}"),
        (f"{MOVE}\n\n  bb.1:", f"\n  bb.1:\n    {MOVE}"),
        ("bb.1:", "bb.1 (align 64):"),
        ("successors: %bb.1", "successors: %bb.0"),
        ("liveins: $vgpr0", "liveins: $vgpr1"),
        ("vreg_64", "areg_64"),
        ("gfx942", "gfx950"),
    ],
)
def test_any_other_edit_is_caught(old, new):
    before = mir(BUNDLE, "SCHED_BARRIER 2", MOVE)
    assert differences(before, before, {}) == []
    assert differences(before, before.replace(old, new), {})


def test_each_function_is_checked_under_its_own_name():
    def module(*lines):
        second = mir(*lines).partition("...\n")[2].replace("kernel", "second")
        return mir(MOVE) + second

    found = differences(module(load(), store()), module(store(), load()), {})
    assert [line.partition(":")[0] for line in found] == ["second"]
