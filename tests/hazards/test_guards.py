"""A candidate must keep what the baseline's waits, fences and replay guards achieve."""

# ruff: noqa: E501  (the tables have one case per line)

from pathlib import Path

import pytest
from support import KERNELS

from wavesched.checks.guards import lost_guards
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.transforms.padding import restore_waits

INPUTS = Path(__file__).parent / "inputs"
WRITE, READ = "ds_write_b32 v0, v1", "ds_read_b32 v2, v0"
LOAD, STORE = "global_load_dword v3, v0, s[0:1]", "global_store_dword v0, v1, s[0:1]"
DMA = "buffer_load_dword v0, s[4:7], 0 offen lds"
LGKM, VM, VS = "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0"
BARRIER, ATOMIC = "s_barrier", "global_atomic_add v0, v1, s[0:1]"


def text_of(lines):
    return "\n".join(["k:", *lines, "s_endpgm", ""])


def function_of(text, cpu):
    return read_program(text, cpu).functions[0]


def lost(baseline, candidate, cpu="gfx942"):
    functions = (function_of(text_of(lines), cpu) for lines in (baseline, candidate))
    return lost_guards(*functions, load_machine(cpu))


@pytest.mark.parametrize(
    ("cpu", "before", "wait", "after"),
    [
        ("gfx942", [WRITE], LGKM, [BARRIER]),
        ("gfx942", [READ], LGKM, [BARRIER]),
        ("gfx942", [DMA, DMA], "s_waitcnt vmcnt(1)", [BARRIER]),
        ("gfx942", [WRITE, DMA], VM, [READ]),
        ("gfx942", [LOAD], VM, [BARRIER]),
        ("gfx942", [STORE], VM, [ATOMIC]),
        ("gfx942", ["buffer_wbl2 sc1"], VM, [STORE + " sc1"]),
        ("gfx942", [LOAD + " sc1"], VM, ["buffer_inv sc1"]),
        ("gfx942", [STORE + " sc0 sc1"], VM, [STORE]),
        ("gfx90a", [WRITE], LGKM, [STORE]),
        ("gfx900", [STORE], VM, ["s_sendmsg sendmsg(MSG_INTERRUPT)"]),
        ("gfx942", ["s_waitcnt 0", WRITE], LGKM, ["s_setpc_b64 s[30:31]"]),
        ("gfx1030", [STORE], VS, [BARRIER]),
        ("gfx1030", [STORE], VS, [WRITE]),
        ("gfx1250", ["global_load_b32 v3, v0, s[0:1]"], "s_wait_xcnt 0", ["global_load_b32 v4, v0, s[0:1] scope:SCOPE_SYS"]),
        ("gfx1250", ["global_load_async_to_lds_b32 v0, v[2:3], off"], "s_wait_asynccnt 0", ["s_barrier_signal -1"]),
    ],
)  # fmt: skip
def test_a_dropped_wait_is_found_and_restored(cpu, before, wait, after):
    baseline, candidate, machine = [*before, wait, *after], before + after, load_machine(cpu)
    assert lost(baseline, baseline, cpu) == lost(candidate, baseline, cpu) == []
    assert "may still be pending" in lost(baseline, candidate, cpu)[0]
    original = function_of(text_of(baseline), cpu)
    restored = restore_waits(original, text_of(candidate), machine)
    assert restored.count("\n") == text_of(baseline).count("\n")
    assert lost_guards(original, function_of(restored, cpu), machine) == []


def test_a_hand_written_wait_must_still_cover_what_it_did():
    wait = [";;#ASMSTART", LGKM, ";;#ASMEND"]
    assert lost([WRITE, *wait], [*wait, WRITE]) == []
    partial = [";;#ASMSTART", "s_waitcnt lgkmcnt(1)", ";;#ASMEND"]
    assert "LDS write" in lost([WRITE, READ, *partial], [READ, WRITE, *partial])[0]
    assert "is missing" in lost([WRITE, *wait], [WRITE])[0]


def test_a_write_left_pending_on_purpose_excuses_only_its_own_barrier():
    lax, strict = [WRITE, BARRIER], [WRITE, LGKM, BARRIER]
    assert lost(lax + strict, lax + strict) == []
    assert len(lost(lax + strict, strict + lax)) == 1


def test_a_load_may_cross_a_barrier_unless_a_fence_could_wait_for_it():
    use = [VM, "v_mov_b32 v9, v3"]
    assert lost([LOAD, *use, BARRIER], [LOAD, BARRIER, *use]) == []
    acquire = "buffer_gl0_inv"
    assert lost([LOAD, *use, BARRIER, acquire], [LOAD, BARRIER, *use, acquire], "gfx1030")


@pytest.mark.parametrize("guard", [BARRIER, ATOMIC, "buffer_inv sc1", "buffer_wbl2 sc1"])
def test_a_guard_may_not_vanish_or_leave_its_loop(guard):
    def loop(*body):
        return ["top:", *body, "s_cbranch_scc1 top"]

    assert "is missing" in lost([guard, guard], [guard])[0]
    assert "is missing" in lost(loop(guard), [*loop(), guard])[0]


def test_no_path_may_skip_a_barrier():
    assert "is missing" in lost([BARRIER], ["s_cbranch_scc1 past", BARRIER, "past:"])[0]


def test_blocks_may_be_moved_and_duplicated():
    def arms(first, second, *tail):
        return ["s_cbranch_scc1 else", *first, "s_branch join", "else:", *second, "join:", *tail]

    shared = arms([WRITE], [READ], LGKM, BARRIER)
    duplicated = arms([READ, LGKM, BARRIER], [WRITE, LGKM, BARRIER])
    assert lost(shared, duplicated) == lost(duplicated, shared) == []
    assert lost(shared, arms([READ, LGKM, BARRIER], [WRITE, BARRIER]))
    assert lost(duplicated, arms([READ, LGKM, BARRIER], [WRITE]))
    lax, strict = [WRITE, BARRIER], [WRITE, LGKM, BARRIER]
    assert lost(arms(lax, strict), arms(strict, lax)) == []


@pytest.mark.parametrize(
    ("name", "fault", "cure"),
    [
        ("lds_race", "LDS write", "s_waitcnt lgkmcnt(0)\n\ts_barrier"),
        ("xcnt_atomic", "address translation", "s_wait_xcnt 0x0\n\tglobal_atomic"),
        ("asm_memtime", "s2 is read before its load is awaited", None),
    ],
)
def test_code_that_an_earlier_release_wrote_is_rejected(llc, name, fault, cure):
    module = load_module(
        KERNELS / "wrong_code" / f"{name}.ll", "gfx942" if name == "lds_race" else None
    )
    cpu, machine = module.target_id, load_machine(module.target_id)
    baseline, text = function_of(llc.compile(module), cpu), (INPUTS / f"{name}.s").read_text()
    assert any(fault in found for found in lost_guards(baseline, function_of(text, cpu), machine))
    if cure:
        restored = restore_waits(baseline, text, machine)
        assert (cure in text, cure in restored) == (False, True)
        assert lost_guards(baseline, function_of(restored, cpu), machine) == []
    for option in ("-amdgpu-sched-strategy=max-ilp", "-disable-lsr"):
        assert lost_guards(baseline, function_of(llc.compile(module, option), cpu), machine) == []
