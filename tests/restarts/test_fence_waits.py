"""A fence in a loop keeps its wait, also when nothing is pending as the loop is entered."""

import pytest

from wavesched.checks.guards import lost_guards
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.edits import edited
from wavesched.formats.mir.reader import read_mir
from wavesched.transforms.reorder.entry_waits import loop_entry_waits
from wavesched.transforms.restart import Point
from wavesched.transforms.restart.fence_waits import with_fence_waits


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"])
@pytest.mark.parametrize("point", [Point.SCHEDULED, Point.ALLOCATED])
def test_a_wait_before_the_loop_opens_no_race(llc, kernel, stop, cpu, point):
    module, machine = kernel("lds_race", cpu), load_machine(cpu)
    restart = stop(module, point)
    lines = restart.mir.split("\n")
    waits = loop_entry_waits(lines, read_mir(restart.mir)[0], machine)
    restart = restart.edited(edited(lines, waits))

    def lost(assembly):
        own, new = (read_program(text).function("k") for text in (llc.compile(module), assembly))
        return lost_guards(own, new, machine)

    assert lost(llc.compile(module, restart.option, mir=restart.text())), "LLVM alone drops it"
    assert lost(restart.finish()) == []


WRITE = "DS_WRITE_B32_gfx9 $vgpr0, $vgpr1, 0, 0, implicit $exec"
READ = "$vgpr2 = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec"
USE = "$vgpr3 = V_MOV_B32_e32 $vgpr2, implicit $exec"
STORE = "GLOBAL_STORE_DWORD $vgpr4_vgpr5, $vgpr1, 0, 0, implicit $exec"
LOAD = "$vgpr2 = GLOBAL_LOAD_DWORD $vgpr4_vgpr5, 0, 0, implicit $exec"
TO_LDS = "GLOBAL_LOAD_LDS_DWORD $vgpr4_vgpr5, 0, 0, implicit $m0, implicit $exec"
ALL, LGKM, VM_0, VM_1 = "S_WAITCNT_soft 112", *(f"S_WAITCNT {n}" for n in (49279, 3952, 3953))


@pytest.mark.parametrize(
    ("cpu", "loop", "added"),
    [
        ("gfx942", [ALL, WRITE], [LGKM]),
        ("gfx942", [ALL, READ], [LGKM]),
        ("gfx942", [ALL, STORE], [VM_0]),
        ("gfx942", [WRITE, ALL], []),
        ("gfx942", [ALL, WRITE, LGKM], []),
        ("gfx942", [ALL, WRITE, READ, USE], []),
        ("gfx942", [ALL, READ, WRITE, USE], [LGKM]),
        ("gfx942", ["S_WAITCNT_lds_direct", TO_LDS], [VM_0]),
        ("gfx942", ["S_WAITCNT_lds_direct", TO_LDS, LOAD], [VM_1]),
        ("gfx942", ["S_WAITCNT_lds_direct", LOAD], []),
        ("gfx1100", ["ATOMIC_FENCE 5, 2, mmra !1", WRITE, STORE], ["S_WAITCNT 64519"]),
        (
            "gfx1030",
            ["S_WAITCNT_VSCNT_soft undef $sgpr_null, 0", STORE],
            ["S_WAITCNT_VSCNT undef $sgpr_null, 0"],
        ),
        (
            "gfx1201",
            ["S_WAIT_STORECNT_soft 0", "S_WAIT_DSCNT_soft 0", STORE],
            ["S_WAIT_STORECNT 0"],
        ),
        ("gfx1250", ["S_WAIT_XCNT_soft 0", STORE], ["S_WAIT_XCNT 0"]),
        ("gfx1250", ["S_WAIT_XCNT_soft 0", LOAD, USE], []),
    ],
)
def test_only_what_a_back_edge_carries_gets_a_hard_wait(cpu, loop, added):
    def mir(lines):
        body = "".join(f"    {line}\n" for line in [*lines, "S_BRANCH %bb.1"])
        return f"---\nname: k\nbody: |\n  bb.0:\n    S_NOP 0\n  bb.1:\n{body}...\n"

    hardened = with_fence_waits(mir(loop), read_mir(mir(loop))[0], load_machine(cpu))
    assert hardened == mir(added + loop)
