"""`hazards -o` adds what is missing, and moves nothing that something else counts on."""

from pathlib import Path

import pytest
from support import KERNELS

from wavesched.configs.machine import load_machine
from wavesched.errors import InputError
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.hazards import check_assembly, hazards, pad_assembly
from wavesched.toolchain.assembler import find_assembler

INPUTS = Path(__file__).parent / "inputs"
TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"'
PAIR = ["v_readfirstlane_b32 s8, v0", "buffer_load_dword v1, off, s[4:7], s8"]
NOPS = ["s_nop 0", "s_nop 0"]
GETPC, JUMP = "s_getpc_b64 s[0:1]", ["s_addc_u32 s1, s1, 0", "s_setpc_b64 s[0:1]"]


def padded(*lines, cpu="gfx942"):
    return pad_assembly("\n".join(lines), load_machine(cpu)).split("\n")


def written(folder, content):
    path, output = folder / "kernel.s", folder / "padded.s"
    path.write_bytes(content)
    hazards(path, output=output)
    return output.read_bytes()


@pytest.mark.parametrize("name", ["pad_preload.s", "pad_getpc.s"])
def test_no_ops_that_hold_code_in_place_are_neither_merged_nor_called_spare(tmp_path, name):
    assert written(tmp_path, (INPUTS / name).read_bytes()) == (INPUTS / name).read_bytes()
    assert hazards(INPUTS / name).unneeded_nops == []


def test_code_after_a_preload_header_is_padded_and_the_header_is_not():
    text = (INPUTS / "pad_preload.s").read_text()
    after = text.replace("\ts_endpgm", "\n".join([*PAIR, *NOPS, "s_endpgm"]))
    assert padded(after) == after.replace(PAIR[1], "s_nop 4\n" + PAIR[1]).replace(
        "\n".join(NOPS), "s_nop 1"
    ).split("\n")
    with pytest.raises(InputError, match="preloading"):
        padded(text.replace("\ts_nop 0\n" * 3, "\n".join([*PAIR, ""]), 1))


@pytest.mark.parametrize(
    "jump",
    [
        ["s_cbranch_scc1 4"],
        ["s_cbranch_scc1 end+4"],
        ["s_cbranch_scc1 .+20"],
        [".set WORDS, 4", "s_cbranch_scc1 WORDS"],
        [GETPC, "s_add_u32 s0, s0, k@rel32@lo+36", *JUMP],
        ["s_call_b64 s[30:31], 4"],
        [GETPC, "s_add_u32 s0, s0, 32", *JUMP],
        [GETPC, "s_add_u32 s0, s0, s9", *JUMP],
        [GETPC, "s_load_dword s2, s[0:1], 24"],
        [GETPC, "here:", "s_add_u32 s0, s0, end-here", "s_add_u32 s0, s0, s9", *JUMP],
    ],
)
def test_a_counted_offset_keeps_its_code_as_it_is(jump):
    lines = ["k:", *jump, "end:", *NOPS, "s_endpgm"]
    assert padded(*lines) == lines
    with pytest.raises(InputError, match=r"line \d+: adding 's_nop 4' here would move"):
        padded("k:", *jump, "end:", *PAIR, *NOPS, "s_endpgm")


def test_a_backward_offset_pins_only_what_it_spans():
    loop = [*NOPS, "s_cbranch_scc1 65533"]
    lines = padded(*PAIR, *loop, *NOPS, "s_endpgm")
    assert lines == [PAIR[0], "s_nop 4", PAIR[1], *loop, "s_nop 1", "s_endpgm"]


@pytest.mark.parametrize(
    "address",
    [
        ["s_add_u32 s0, s0, table@rel32@lo+4", "s_addc_u32 s1, s1, table@rel32@hi+12"],
        ["here:", "s_add_u32 s0, s0, (end-here)&4294967295", "s_addc_u32 s1, s1, (end-here)>>32"],
        ["s_add_i32 s2, k, 4", "s_add_u32 s0, s0, s2", "s_addc_u32 s1, s1, 0"],
    ],
)
def test_an_address_from_a_label_pins_only_its_own_arithmetic(address):
    lines = padded("k:", GETPC, *address, *NOPS, *PAIR, "end:", "s_endpgm")
    assert lines[-6:-2] == ["s_nop 1", PAIR[0], "s_nop 4", PAIR[1]]
    lines = ["k:", GETPC, *NOPS, *address, "end:", "s_endpgm"]
    assert padded(*lines) == lines


def test_macros_are_padded_around_but_not_inside():
    macro = [".macro lane0", PAIR[0], ".endm", ".macro both", *PAIR, ".endm", "k:"]
    assert padded(*macro, "lane0", PAIR[1])[-3:] == ["lane0", "s_nop 4", PAIR[1]]
    with pytest.raises(InputError, match="comes from a macro"):
        padded(*macro, "both")
    with pytest.raises(InputError, match="comes from a macro"):
        padded("k:", ".rept 2", *PAIR, ".endr")
    repeated = ["k:", ".rept 2", *NOPS, ".endr", "s_endpgm"]
    assert padded(*repeated) == repeated


def test_a_code_object_is_checked_but_not_rewritten(tmp_path):
    path, output = tmp_path / "kernel.o", tmp_path / "padded.o"
    path.write_bytes(find_assembler().assemble("\n".join([TARGET, "k:", *PAIR]), "gfx942"))
    assert [(v.later.address, v.missing) for v in hazards(path).violations] == [(4, 5)]
    with pytest.raises(InputError, match="code object; -o can only add to assembly"):
        hazards(path, output=output)
    assert not output.exists()


def test_a_bom_and_each_line_ending_are_kept(tmp_path):
    def content(*lines):
        return ("\ufeff" + TARGET + "\n" + "\r\n".join(lines)).encode()

    expected = content("s_nop 1", PAIR[0], "s_nop 4", PAIR[1])
    assert written(tmp_path, content(*NOPS, *PAIR)) == expected
    assert written(tmp_path, expected) == expected


def test_lines_that_end_in_cr_alone_are_padded_and_kept(tmp_path):
    def content(*lines):
        return "\r".join([TARGET.strip(), *lines, ""]).encode()

    assert written(tmp_path, content(*PAIR)) == content(PAIR[0], "s_nop 4", PAIR[1])


def test_an_added_wait_counts_as_a_wait_state():
    load, store = "global_load_dword v1, v0, s[0:1]", "buffer_store_dword v1, off, s[4:7], s8"
    assert padded(load, PAIR[0], store)[2:] == ["s_waitcnt vmcnt(0)", "s_nop 3", store]


def test_a_wait_goes_before_a_clause_or_splits_it():
    first = "global_load_b32 v1, v0, s[0:1]"
    free = [f"global_load_b32 v{n}, v0, s[0:1]" for n in (2, 3)]
    chased = [f"global_load_b32 v{n}, v1, s[0:1]" for n in (4, 5)]
    assert padded(first, "s_clause 0x1", *chased, cpu="gfx1100") == [
        first, "s_waitcnt vmcnt(0)", "s_clause 0x1", *chased
    ]  # fmt: skip
    assert padded(first, "s_clause 0x3", *free, *chased, cpu="gfx1100") == [
        first, "s_clause 0x1", *free, "s_waitcnt vmcnt(2)", "s_clause 0x1", *chased
    ]  # fmt: skip
    counted = ["s_clause 0x3", free[0], *NOPS, free[1]]
    assert padded(*counted, cpu="gfx1100") == counted


def test_a_delay_still_reaches_its_instruction():
    load, use, other = "ds_load_b32 v1, v0", "v_mov_b32 v2, v1", "v_mov_b32 v3, v4"
    delay = "s_delay_alu instid0(VALU_DEP_1) | instskip({}) | instid1(VALU_DEP_2)".format
    wait = "s_waitcnt lgkmcnt(0)"
    assert padded(load, delay("NEXT"), use, other, cpu="gfx1100")[1:3] == [wait, delay("NEXT")]
    assert padded(load, delay("NEXT"), other, use, cpu="gfx1100")[1:] == [
        delay("SKIP_1"), other, wait, use
    ]  # fmt: skip
    too_far = padded(load, delay("SKIP_4"), *[other] * 5, use, cpu="gfx1100")
    assert too_far[1] == "s_delay_alu instid0(VALU_DEP_1)"


def test_an_mfma_in_inline_asm_gets_the_padding_that_llvm_leaves_out(llc):
    text, machine = (
        llc.compile(load_module(KERNELS / "wrong_code" / "asm_mfma.ll")),
        load_machine("gfx950"),
    )
    assert len(check_assembly(text, machine).violations) == 4
    cured = pad_assembly(text, machine)
    assert check_assembly(cured, machine).violations == []
    assert [line for line in cured.split("\n") if "s_nop" not in line] == [
        line for line in text.split("\n") if "s_nop" not in line
    ]


def test_llvms_own_preload_header_leaves_the_code_after_it_free():
    header = [
        "s_load_dwordx2 s[2:3], s[0:1], 0",
        "s_waitcnt lgkmcnt(0)",
        "s_branch go",
        ".p2align 8",
    ]
    text = (INPUTS / "pad_preload.s").read_text().replace("\ts_nop 0\n", "")
    text = text.replace("k:\n", "\n".join(["k:", *header, "go:", *PAIR, ""]))
    assert padded(text) == text.replace(PAIR[1], "s_nop 4\n" + PAIR[1]).split("\n")
