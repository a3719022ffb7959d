"""The assembly reader."""

import pytest

from wavesched.formats.asm.reader import read_program
from wavesched.ir.code import physical_register
from wavesched.ir.opcodes import Kind, kind_of, real_opcodes
from wavesched.ir.operands import Expression, Float, Integer, Reg, RegList, Special


def functions_in(text, target_id="gfx942"):
    return read_program(text, target_id).functions


def operations_in(text):
    return next(functions_in(text)[0].ops()).operations


def reg(name, **modifiers):
    return Reg(physical_register(name), **modifiers)


@pytest.mark.parametrize(
    ("text", "defs", "uses"),
    [
        ("v_fmac_f32_e32 v0, -|v1|, s2", "v0", "v1 s2 v0 exec"),
        ("v_addc_co_u32 v0, vcc, v1, v2, vcc", "v0 vcc", "v1 v2 vcc exec"),
        ("v_cmp_eq_u32 v0, v1", "vcc", "v0 v1 exec"),
        ("v_cmpx_eq_u32_e32 0, v0", "exec", "v0 exec"),
        ("v_writelane_b32 v0, s1, 3", "v0", "s1 v0"),
        ("v_dual_mov_b32 v0, v2 :: v_dual_cndmask_b32 v1, v3, v4", "v0 v1", "v2 v3 v4 vcc exec"),
        ("v_mov_b32 v0 /*v256*/, v1 // v9", "v256", "v1 exec"),
        ("s_and_saveexec_b64 s[0:1], vcc", "s[0:1] exec scc", "vcc exec"),
        ("s_cselect_b32 s0, s1, 0", "s0", "s1 scc"),
        ("global_load_short_d16_hi v0, v[2:3], off", "v0", "v[2:3] v0 exec"),
        ("global_atomic_add v0, v[2:3], v1, off sc0", "v0", "v[2:3] v1 exec"),
        ("global_atomic_add v[2:3], v1, off", "", "v[2:3] v1 exec"),
        ("buffer_load_dword v1, s[4:7], 0 offen lds", "", "v1 s[4:7] m0 exec"),
        ("v_accvgpr_mov_b32 a7, a16", "a7", "a16 exec"),
        ("image_load v0, v1, s[0:7] dmask:0x1 a16", "v0", "v1 s[0:7] exec"),
        ("V_ACCVGPR_READ_B32 V0, ACC3", "v0", "a3 exec"),
    ],
)
def test_registers(text, defs, uses):
    [op] = functions_in(text)[0].ops()
    assert (" ".join(map(str, op.defs)), " ".join(map(str, op.uses))) == (defs, uses)


def test_an_mfma_is_named_with_its_operand_formats():
    [op] = functions_in("v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[8:15], 0 cbsz:4")[0].ops()
    assert op.mnemonic == "v_mfma_f32_16x16x128_f8f6f4_f4_f8"


def test_blocks_and_what_is_not_code():
    [function] = functions_in(
        """
        .macro twice
          v_nop
        .endm
        size = 4
    kernel: /* a comment
        v_nop */
        s_cbranch_scc1 done
        s_mov_b32 s0, size
    done: s_endpgm
        .rodata
    table: .long 1
        """
    )
    assert function.name == "kernel"
    assert [([op.line for op in block.ops], block.successors) for block in function.blocks] == [
        ([8], [2, 1]),
        ([9], [2]),
        ([10], []),
    ]


def test_a_long_branch_leads_to_its_label():
    [function] = functions_in(
        """
        s_getpc_b64 s[0:1]
    .Lpost_getpc0:
        s_add_u32 s0, s0, (.LBB0_2-.Lpost_getpc0)&4294967295
        s_addc_u32 s1, s1, (.LBB0_2-.Lpost_getpc0)>>32
        s_setpc_b64 s[0:1]
    .LBB0_1: v_nop
    .LBB0_2: s_endpgm
        """
    )
    assert function.blocks[0].successors == [2]


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("-|v1|", reg("v1", neg=True, abs=True)),
        ("-abs(s2)", reg("s2", neg=True, abs=True)),
        ("sext(v1)", reg("v1", sext=True)),
        ("-v1.h", reg("v1", neg=True, half="h")),
        ("src_scc", reg("scc")),
        ("-16", Integer(-16)),
        ("0xffffffff", Integer(2**32 - 1)),
        ("lit(1)", Integer(1, 32)),
        ("-0.5", Float(-0.5)),
        ("neg(4.0)", Float(4.0, neg=True)),
        ("src_shared_base", Special("src_shared_base")),
        ("hwreg(HW_REG_MODE, 0, 4)", Special("hwreg", ("hw_reg_mode", 0, 4))),
        ("[v4, v1]", RegList((physical_register("v4"), physical_register("v1")))),
        ("Callee@rel32@lo+4", Expression("Callee@rel32@lo+4", "Callee", "rel32@lo", 4)),
        ("(.La-.Lb)>>32", Expression("(.La-.Lb)>>32", ".La", "hi", base=".Lb")),
    ],
)
def test_operands(text, operand):
    assert operations_in(f"v_mov_b32 v0, {text}")[0].operands == (reg("v0"), operand)


def test_modifiers_belong_to_their_half_of_a_pair():
    x, y = operations_in("v_dual_mov_b32 v0, 1 :: v_dual_bitop2_b32 v1, v2, v3 bitop3:0x54")
    assert (x.modifiers, y.mnemonic, y.modifiers) == ({}, "v_dual_bitop2_b32", {"bitop3": 0x54})
    [one] = operations_in("v_add_f16_sdwa v0, v1, v2 clamp mul:2 op_sel:[0,1] dst_sel:WORD_1")
    assert one.modifiers == {"clamp": 1, "mul": 2, "op_sel": (0, 1), "dst_sel": "word_1"}


@pytest.mark.parametrize(
    "text", ["s_nop GAP", "v_mov_b32 v[a], 0", "ds_read_b32 v0, v1 offset:n", "v_step", ".long 1"]
)
def test_what_takes_an_assembler_is_of_unknown_kind(text):
    assert [op.kind for op in functions_in(f"v_nop\n{text}")[0].ops()] == [Kind.NOP, Kind.UNKNOWN]


def test_every_instruction_that_a_gpu_has_is_of_a_known_kind():
    only_in_mir = {"lds_direct", "s_uaddo", "s_usubo", "v_set_inactive_b32"}
    unknown = {name for name in real_opcodes() if kind_of(name) is Kind.UNKNOWN} - only_in_mir
    assert {name for name in unknown if not name.startswith(("s_indirect", "s_inverse"))} == set()


def test_high_vgprs_follow_the_mode_along_the_flow():
    [function] = functions_in(
        """
        s_set_vgpr_msb 0x49
        s_cbranch_scc1 taken
        s_set_vgpr_msb 0
        v_add_f32 v0, v1, v2
        s_endpgm
    taken:
        v_add_f32 v0, v1, v2
        global_store_b32 v[2:3], v4, off
        buffer_store_b32 v4, v2, s[0:3], null offen
        s_endpgm
        """,
        "gfx1250",
    )
    vector = [op for op in function.ops() if op.mnemonic[0] != "s"]
    assert [[str(r) for r in op.defs + op.uses if r.name == "v"] for op in vector] == [
        ["v0", "v1", "v2"],
        ["v256", "v257", "v514"],
        ["v[258:259]", "v516"],
        ["v260", "v258"],
    ]


def test_data_is_read_with_its_escapes_and_alignment():
    program = read_program('s_endpgm\n.data\na: .asciz "x;\\101\\n"\n.p2align 3\nb: .short -2')
    assert program.data["a"].section.content == b"x;A\n\0\0\0\0\xfe\xff"
    assert program.data["b"].offset == 8


def test_a_modifier_may_apply_to_an_integer():
    [op] = read_program("v_add_f32_e64 v4, abs(2), neg(0)", "gfx942").functions[0].ops()
    assert op.kind is Kind.VALU
    assert op.operations[0].operands[1:] == (Integer(2, abs=True), Integer(0, neg=True))
