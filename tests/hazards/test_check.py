"""Checking and padding, on code whose answer can be worked out by hand."""

import pytest
from hazard_oracle import as_mir, random_sequences
from support import KERNELS

from wavesched.configs.machine import load_machine
from wavesched.errors import InputError
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.hazards import check_assembly, check_mir, pad_assembly, pad_mir

GFX942 = load_machine("gfx942")
WRITE_S0 = "v_readfirstlane_b32 s0, v0"
READ_S0 = "buffer_load_dword v1, off, s[4:7], s0"  # five wait states after WRITE_S0
WMMA = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[0:7]"


def check(*lines, cpu="gfx942"):
    return check_assembly("\n".join(lines), load_machine(cpu))


def missing(*lines, cpu="gfx942"):
    return [(v.earlier.line, v.later.line, v.missing) for v in check(*lines, cpu=cpu).violations]


def spare(*lines, cpu="gfx942"):
    return [(nop.line, nop.spare) for nop in check(*lines, cpu=cpu).unneeded_nops]


def padded(*lines, cpu="gfx942"):
    return pad_assembly("\n".join(lines), load_machine(cpu)).split("\n")


@pytest.mark.parametrize(
    ("between", "supplies"),
    [("s_nop 2", 3), ("s_nop 0x3", 4), ("v_nop", 1), ("s_waitcnt vmcnt(0)", 1), ("; note", 0)],
)
def test_wait_states_count_instructions(between, supplies):
    assert missing(WRITE_S0, between, READ_S0) == [(1, 3, 5 - supplies)]


def test_meta_instructions_supply_nothing_and_bundle_members_count_singly():
    mir = as_mir(
        [
            [
                "$sgpr0 = V_READFIRSTLANE_B32 $vgpr0, implicit $exec",
                "SCHED_BARRIER 0",
                "KILL $vgpr9",
                "BUNDLE {",
                "  $sgpr9 = S_MOV_B32 0",
                "  $sgpr8 = S_MOV_B32 0",
                "  $vgpr1 = GLOBAL_LOAD_DWORD_SADDR $sgpr0_sgpr1, $vgpr2, 0, 0, implicit $exec",
                "}",
            ]
        ]
    )
    assert [violation.missing for violation in check_mir(mir, GFX942).violations] == [3]
    assert "S_MOV_B32 0\n      S_NOP 2\n      $vgpr1" in pad_mir(mir, GFX942)


def test_the_short_arm_of_a_diamond_decides():
    lines = WRITE_S0, "s_cbranch_scc1 short", "s_nop 1", "s_branch join", "short:", "join:", READ_S0
    assert missing(*lines) == [(1, 7, 4)]
    assert padded(*lines)[-2:] == ["s_nop 3", READ_S0]


def test_back_edges_are_followed_and_dead_ends_are_not():
    assert missing("loop:", READ_S0, WRITE_S0, "s_cbranch_scc1 loop") == [(3, 2, 4)]
    assert missing(WRITE_S0, "s_endpgm", "other:", READ_S0) == []


def test_padding_that_was_right_is_caught_once_an_instruction_is_removed():
    lines = padded(WRITE_S0, "s_waitcnt lgkmcnt(0)", READ_S0)
    assert missing(*lines) == []
    lines.remove("s_waitcnt lgkmcnt(0)")
    assert missing(*lines) == [(1, 3, 1)]


def test_a_later_mfma_hides_only_the_lanes_that_it_rewrites():
    slow = "v_mfma_f32_32x32x2_f32 v[0:15], v40, v41, 0"
    quick = "v_mfma_f32_4x4x1_16b_f32 v[0:3], v40, v41, 0"
    assert missing(slow, quick, "s_nop 3", "v_mov_b32 v50, v0") == []
    assert missing(slow, quick, "s_nop 3", "v_mov_b32 v50, v4") == [(1, 4, 13)]


def test_a_hazard_that_needs_a_third_instruction():
    write, store = "v_mov_b32 v0, 0", "ds_write_b32 v1, v0"
    dgemm = "v_mfma_f64_4x4x4f64 a[0:1], v[2:3], v[2:3], 0"
    assert missing(write, dgemm, store, cpu="gfx90a") == [(1, 3, 1)]
    assert missing(write, "v_mov_b32 v9, 0", store, cpu="gfx90a") == []


@pytest.mark.parametrize(("cpu", "breaks"), [("gfx942", 1), ("gfx942:xnack-", 0), ("gfx803", 0)])
def test_soft_clauses_matter_only_under_xnack(cpu, breaks):
    loads = "flat_load_dword v4, v[0:1]", "flat_load_dword v0, v[2:3]"
    assert len(missing(*loads, cpu=cpu)) == breaks
    assert len(spare(loads[0], "s_nop 0", loads[1], cpu=cpu)) == 1 - breaks


def test_only_valu_instructions_separate_a_wmma_from_its_reader():
    lines = WMMA, "s_nop 7", "v_mov_b32 v40, 0", "v_mov_b32 v41, v0"
    assert missing(*lines, cpu="gfx1250") == [(1, 4, 3)]
    assert padded(*lines, cpu="gfx1250").count("v_nop") == 3
    assert spare(WMMA, *["v_nop"] * 5, lines[-1], cpu="gfx1250") == [(6, 1)]


@pytest.mark.parametrize(("cpu", "needed"), [("gfx1100", 1), ("gfx1201", 1), ("gfx1250", 0)])
def test_the_message_that_frees_vgprs_needs_a_no_op(cpu, needed):
    store, message = "global_store_b32 v0, v1, s[0:1]", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"
    assert len(missing(store, message, cpu=cpu)) == needed
    assert len(spare(store, "s_nop 0", message, cpu=cpu)) == 1 - needed


def test_spare_no_ops_can_all_be_cut_at_once():
    assert spare(WRITE_S0, "s_nop 7", READ_S0) == [(2, 3)]
    assert spare(WRITE_S0, "s_nop 3", "s_mov_b32 s9, 0", "s_nop 3", READ_S0) == [(2, 4)]


def test_a_violation_keeps_only_the_no_ops_that_help_with_it():
    assert spare(WRITE_S0, "s_nop 0", READ_S0, "s_nop 1", "s_endpgm") == [(4, 2)]


@pytest.mark.parametrize("cpu", ["gfx908", "gfx950", "gfx1250"])
def test_cutting_what_is_called_spare_opens_no_hazard(cpu):
    machine = load_machine(cpu)
    text = pad_mir(as_mir(random_sequences(cpu, 1, lengths=(600,), seed=2)), machine)
    text = text.replace("    $vgpr2 =", "    S_NOP 2\n    $vgpr2 =")
    lines, result = text.split("\n"), check_mir(text, machine)
    assert len(result.unneeded_nops) > 10
    for nop in result.unneeded_nops:
        left = 0 if "V_NOP" in nop.text else int(nop.text.split()[1]) + 1 - nop.spare
        lines[nop.line - 1] = f"    S_NOP {left - 1}" if left else ""
    assert check_mir("\n".join(lines), machine).violations == []


@pytest.mark.parametrize("unknown", ["s_frobnicate s1", "v_frobnicate_b32 v1, 0"])
def test_unknown_instructions_are_named_and_protect_the_no_ops_near_them(unknown):
    result = check("s_mov_b32 s9, 0", unknown, "s_mov_b32 s9, 0", "s_nop 3", "s_endpgm")
    assert [(u.kind, u.name, u.lines) for u in result.unchecked] == [
        ("opcode", unknown.split()[0], [2])
    ]
    assert result.unneeded_nops == []


def test_families_without_rules_are_named_and_protect_the_no_ops_near_them():
    lines = "global_atomic_fmin v[0:1], v2, off", "s_nop 2", "s_denorm_mode 0"
    result = check(*lines, cpu="gfx1010")
    assert any("s_denorm_mode" in u.name and u.lines == [3] for u in result.unchecked)
    assert result.unneeded_nops == []
    assert check(WRITE_S0).unchecked == []
    assert "call" in check("s_swappc_b64 s[30:31], s[4:5]").unchecked[0].name


def test_runs_of_no_ops_are_merged_up_to_the_limit():
    mfma, read = "v_mfma_f32_32x32x2_f32 v[0:15], v40, v41, 0", "v_mov_b32 v50, v0"
    assert padded(mfma, "s_nop 0", "s_nop 1", read) == [mfma, "s_nop 15", "s_nop 1", read]
    assert padded(*["s_nop 15"] * 3, cpu="gfx1200") == ["s_nop 47"]
    assert padded("s_nop 0 ; mine", "s_nop 0") == ["s_nop 0 ; mine", "s_nop 0"]


def test_padding_goes_after_a_label_on_the_same_line():
    lines = padded(f"again: {READ_S0} ; why", WRITE_S0, "s_branch again")
    assert lines[:3] == ["again:", "\ts_nop 3", f"\t{READ_S0} ; why"]


def test_padding_refuses_to_move_a_numeric_branch_target():
    with pytest.raises(InputError, match=r"line 3: .*line 1; use a label"):
        padded("s_cbranch_scc1 3", WRITE_S0, READ_S0)


def test_inline_asm_is_checked_and_padded_from_outside():
    statement = 'INLINEASM &"buffer_load_dword v1, off, s[4:7], $0", 1, 9 /* reguse */, $sgpr0'
    mir = as_mir([["$sgpr0 = V_READFIRSTLANE_B32 $vgpr0, implicit $exec", statement]])
    assert "S_NOP 4\n    INLINEASM" in pad_mir(mir, GFX942)
    mir = as_mir([[f'INLINEASM &"{WRITE_S0}\\0A{READ_S0}", 1']])
    assert [violation.missing for violation in check_mir(mir, GFX942).violations] == [5]
    with pytest.raises(InputError, match="inline asm"):
        pad_mir(mir, GFX942)


def test_llvms_own_output_is_clean_and_needs_each_of_its_no_ops(llc):
    module = load_module(KERNELS / "nops_fillable.ll")
    text, machine = llc.compile(module), load_machine(module.target_id)
    result = check_assembly(text, machine)
    assert (result.violations, result.unneeded_nops, result.unchecked) == ([], [], [])
    assert pad_assembly(text, machine) == text
    lines = text.split("\n")
    nops = [index for index, line in enumerate(lines) if line.startswith("\ts_nop")]
    assert nops
    for index in nops:
        assert check_assembly("\n".join(lines[:index] + lines[index + 1 :]), machine).violations
