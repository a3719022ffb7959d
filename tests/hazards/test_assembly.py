"""The assembly reader."""

import pytest
from support import KERNELS

from wavesched.formats.asm.reader import read_assembly
from wavesched.formats.llvm_ir.reader import load_module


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
        ("V_ACCVGPR_READ_B32 V0, ACC3", "v0", "a3 exec"),
    ],
)
def test_registers(text, defs, uses):
    [op] = read_assembly(text)[0].ops()
    assert (" ".join(map(str, op.defs)), " ".join(map(str, op.uses))) == (defs, uses)


def test_an_mfma_is_named_with_its_operand_formats():
    [op] = read_assembly("v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[8:15], 0 cbsz:4")[0].ops()
    assert op.mnemonic == "v_mfma_f32_16x16x128_f8f6f4_f4_f8"


def test_blocks_and_what_is_not_code():
    [function] = read_assembly(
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
    [function] = read_assembly(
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


def test_llvms_comments_become_facts(llc):
    [function] = read_assembly(llc.compile(load_module(KERNELS / "nops_fillable.ll")))
    assert function.facts.keys() == {"vgprs", "agprs", "sgprs", "occupancy", "scratch_bytes"}
    written = (r for op in function.ops() for r in op.defs if r.name == "v")
    assert max(r.first + r.width for r in written) <= function.facts["vgprs"]
