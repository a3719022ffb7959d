"""What the ISA requires, what only LLVM pads, and what LLVM learnt after 22."""

# ruff: noqa: E501  (the tables have one case per line)

from pathlib import Path

import pytest
from support import run_json

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.jobs.hazards import check_assembly, hazards, pad_assembly
from wavesched.model.hazards.matcher import rules_for

INPUTS = Path(__file__).parent / "inputs"
DPP = "row_shr:1 row_mask:0xf bank_mask:0xf"
WMMA = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[0:7]"


def missing(cpu, *lines):
    """The wait states that the ISA misses, and those that only LLVM does."""
    result = check_assembly("\n".join(lines), load_machine(cpu))
    return [v.missing for v in result.violations], [c.missing for c in result.cautions]


def scheduler_distance(text):
    """What the schedulers keep between a file's first two instructions."""
    program = read_program(text)
    ops = list(program.functions[0].ops())[:2]
    [(_, _, need)] = rules_for(load_machine(program.target_id)).pairs(ops)
    return need.wait_states


@pytest.mark.parametrize(
    ("name", "states"), [("carry_in", 2), ("cmpx_then_load", 5), ("packed_is_not_partial", 1)]
)
def test_a_caution_leaves_the_status_alone_but_is_padded_and_scheduled_for(tmp_path, name, states):
    path, output = INPUTS / f"{name}.s", tmp_path / "padded.s"
    result = run_json("hazards", path, "-o", output)
    assert (result["violations"], [c["missing"] for c in result["cautions"]]) == ([], [states])
    padded = hazards(output)
    assert (padded.cautions, padded.unneeded_nops, padded.nop_wait_states) == ([], [], states)
    assert scheduler_distance(path.read_text()) == states


@pytest.mark.parametrize(
    ("first", "excused", "required"),
    [
        ("v_cmp_eq_u32 s[0:1], v0, v1", "v_cndmask_b32 v2, v3, v4, s[0:1]", "v_mov_b32 v2, s0"),
        ("v_add_co_u32 v2, vcc, v2, v6", "v_addc_co_u32 v3, vcc, 0, v7, vcc", "v_addc_co_u32 v3, s[2:3], vcc_lo, v7, s[4:5]"),
        ("v_cmpx_gt_u32 s[2:3], 9, v0", "buffer_load_dword v1, off, s[4:7], 0", "buffer_load_dword v1, off, s[4:7], s2"),
        ("v_mov_b32 v1, 0", f"v_add_f32_dpp v3, v2, v1 {DPP}", f"v_add_f32_dpp v3, v1, v2 {DPP}"),
        ("s_mov_b32 m0, 0", "buffer_load_dword v0, s[4:7], 0 offen lds", "global_load_lds_dword v0, s[0:1]"),
        ("v_mov_b32_sdwa v1, v0 dst_sel:WORD_1 dst_unused:UNUSED_PAD", "v_mov_b32 v1, 0", "v_mov_b32 v2, v1"),
        ("global_load_dword v4, v[0:1], off", "global_store_dword v[2:3], v9, off", "global_load_dword v0, v[2:3], off"),
    ],
)  # fmt: skip
def test_each_caution_has_a_near_case_that_is_a_violation(first, excused, required):
    violations, cautions = missing("gfx942", first, excused)
    assert (violations, len(cautions)) == ([], 1)
    assert missing("gfx942", first, required) == (cautions, [])


@pytest.mark.parametrize(
    ("name", "states"), [("wide_store_sgpr_offset", 1), ("mixed_mfma_accumulator", 6)]
)
def test_a_hazard_found_after_llvm_22_is_a_violation_and_its_cure_is_needed(name, states):
    path = INPUTS / f"{name}.s"
    result, text = hazards(path), path.read_text()
    assert [(v.earlier.line, v.later.line, v.missing) for v in result.violations] == [
        (4, 5, states)
    ]
    assert result.unneeded_nops == []
    assert scheduler_distance(text) == states
    assert pad_assembly(text, load_machine("gfx950")).count(f"s_nop {states - 1}") == 2


@pytest.mark.parametrize(
    ("cpu", "first", "second", "states"),
    [
        ("gfx90a", "buffer_store_dwordx4 v[4:7], v1, s[4:7], s9 offen", "v_mov_b32 v4, 0", []),
        ("gfx942", "buffer_store_dwordx2 v[4:5], v1, s[4:7], s9 offen", "v_mov_b32 v4, 0", []),
        ("gfx950", *["v_mfma_f32_16x16x32_bf16 a[0:3], v[0:3], v[4:7], a[0:3]"] * 2, []),
        ("gfx1250", WMMA, "v_exp_f32 v40, v0", [4]),
        ("gfx1250", WMMA.removesuffix("v[0:7]") + "v[24:31]", "v_mov_b32 v24, 0", [4]),
        ("gfx1250", "v_exp_f32 v1, s2", "v_cmp_eq_u32 s2, v3, v4", [1]),
        ("gfx1251", WMMA, "v_mov_b32 v40, v0", [8]),
        ("gfx1251", "v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[0:7]", "v_mov_b32 v40, v0", [16]),
    ],
)  # fmt: skip
def test_the_later_rules_hold_where_they_should(cpu, first, second, states):
    assert missing(cpu, first, second) == (states, [])


def test_the_no_op_that_later_compilers_put_at_a_gfx1250_entry_is_kept():
    text = "global_prefetch_b8 v0, s[0:1] scope:SCOPE_SE\nv_nop\ns_endpgm"
    assert check_assembly(text, load_machine("gfx1250")).unneeded_nops == []


def test_a_rule_file_can_state_cautions_and_one_of_version_1_still_opens(tmp_path):
    rules, machine = tmp_path / "rules.toml", tmp_path / "machine.toml"
    machine.write_text('hazards = "rules.toml"')
    rule = '"VALU writes an SGPR, VALU reads it"'
    rules.write_text(f'version = 1\nextends = "gfx942"\n[overrides]\n{rule} = 3\n')
    assert [c.missing for c in hazards(INPUTS / "carry_in.s", machine_file=machine).cautions] == [3]
    rules = rules.with_name("stricter.toml")
    machine.write_text('hazards = "stricter.toml"')
    rules.write_text(f'extends = "gfx942"\n[cautions]\n{rule} = [{{ required = 1 }}]\n')
    [violation] = hazards(INPUTS / "carry_in.s", machine_file=machine).violations
    assert (violation.required, violation.missing) == (1, 1)
