"""Hand-written assembly, listings, bundles, and what is said of bad input."""

import random
import struct
import subprocess
import zlib

import pytest
import zstandard

from wavesched.errors import InputError, ToolError
from wavesched.formats.load import FileKind, kind_of_file, load_assembly, load_program
from wavesched.ir.opcodes import Kind

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n'
LOOP = TARGET + "k: s_mov_b32 s0, 4\nagain: v_nop\ns_cbranch_scc1 again\ns_endpgm\n"


def placed(program):
    return [(op.line, op.own_line, op.text) for op in program.functions[0].ops()]


def test_each_instruction_has_the_line_that_made_it(linker, tmp_path):
    (tmp_path / "more.inc").write_text(".macro twice r\n.rept 2\ns_mov_b32 \\r, 0\n.endr\n.endm\n")
    (source := tmp_path / "k.s").write_text(
        """.include "more.inc"
        n = 1
        k: twice s3
        .if n == 2
          s_nop 1
        .else
          /* a comment
          */ s_nop n + 1
        .endif
        .irp r, s5
          s_mov_b32 \\r, n
        .endr
        .set n, n + 1
        .long 0xE0501000
        .long 0x02020100
        .p2align 8
        ds_read_b32 v[n], v0 offset: 4 * n
        """
    )
    assert placed(load_program(source, "gfx942")) == [
        (3, False, "s_mov_b32 s3, 0"),
        (3, False, "s_mov_b32 s3, 0"),
        (8, True, "s_nop 2"),
        (10, False, "s_mov_b32 s5, 1"),
        (14, False, "buffer_load_dword v1, v0, s[8:11], s2 offen"),
        (17, True, "ds_read_b32 v2, v0 offset:8"),
    ]


@pytest.mark.parametrize("line", ["s_nop 3 -1", "s_nop (1 + 1)", "S_NOP TWO", "s_nop 4 / TWO"])
def test_no_expression_is_misread(linker, line):
    assert placed(load_assembly(f"{TARGET}TWO = 2\n{line}"))[0][2] == "s_nop 2"


def test_registers_in_capitals_are_not_taken_for_symbols(linker):
    program = load_assembly(f"{TARGET}.SET N, 3\nK: V_MOV_B32 V[N], S0".upper())
    assert (program.functions[0].name, placed(program)[0][2]) == ("K", "v_mov_b32_e32 v3, s0")


def test_both_arms_of_a_signed_long_branch_lead_to_its_label(linker):
    program = load_assembly(
        TARGET
        + """k: s_getpc_b64 s[0:1]
        s_add_i32 s2, far, 4
        s_cmp_ge_i32 s2, 0
        s_cbranch_scc1 forward
        s_abs_i32 s2, s2
        s_sub_u32 s0, s0, s2
        s_subb_u32 s1, s1, 0
        s_setpc_b64 s[0:1]
        forward: s_add_u32 s0, s0, s2
        s_addc_u32 s1, s1, 0
        s_setpc_b64 s[0:1]
        v_nop
        far: s_endpgm"""
    )
    assert [block.successors for block in program.functions[0].blocks] == [
        [2, 1],
        [4],
        [4],
        [4],
        [],
    ]


def test_an_offset_given_as_a_number_is_followed_but_stays_a_number(linker):
    [function] = load_assembly(f"{TARGET}k: s_branch 1\nv_nop\nend: s_endpgm").functions
    assert (function.blocks[0].successors, function.blocks[0].ops[0].text) == ([2], "s_branch 1")


@pytest.mark.parametrize("line", [".long 0xffffffff", "v_epx_f32 v0, v1", ".byte 1"])
def test_what_cannot_be_decoded_stays_visible(linker, line):
    [function] = load_assembly(f"{TARGET}k: v_nop\n{line}\n").functions
    assert [op.line for op in function.ops() if op.kind is Kind.UNKNOWN] == [3]


def test_lines_cut_from_a_listing_stay_visible(forms_of):
    listing = forms_of(LOOP.replace("v_nop", "v_nop\ns_nop 1"))["lst"]
    lines = listing.read_text().splitlines()
    listing.write_text("\n".join(line for line in lines if "s_nop" not in line))
    [function] = load_program(listing, "gfx942").functions
    assert [op.kind for op in function.ops()].count(Kind.UNKNOWN) == 1


def test_a_label_in_a_listing_starts_no_function(forms_of):
    [function] = load_program(forms_of(LOOP)["lst"], "gfx942").functions
    assert [(b.name, b.successors) for b in function.blocks][:2] == [("k", [1]), ("again", [1, 2])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".macro m\nv_mov_b32 v0\n.endm\nv_nop\nm", r"k.s: line 6: too few operands .*expands to"),
        ('v_nop\n.include "absent.inc"', r"line 3: Could not find include file"),
        ("v_mov_b32 v[base], 0", r"line 2: expected absolute expression"),
        (".rept 9000\n.rept 9000\nv_nop\n.endr\n.endr", r"line 3: more than the limit"),
        (".fill 9000000000, 4, 0", r"line 2: more than the limit"),
        ("v_nop\n.amdhsa_kernel k", r"line 3: .amdhsa_kernel has no .end_amdhsa_kernel"),
    ],
)
def test_bad_source_is_refused_at_its_line(linker, tmp_path, text, message):
    (source := tmp_path / "k.s").write_text(TARGET + text + "\n")
    with pytest.raises(InputError, match=message):
        load_program(source)


def test_only_what_needs_the_assembler_asks_for_it(tmp_path, monkeypatch):
    for name in ("PATH", "ROCM_PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("WAVESCHED_LLC", raising=False)
    assert len(placed(load_assembly(LOOP))) == 4
    with pytest.raises(ToolError, match=r"needs llvm-mc .*install .*llvm-22"):
        load_assembly(TARGET + ".long 0xBF810000")


def test_kinds_of_file_are_told_by_content_where_the_suffix_says_nothing(forms_of, tmp_path):
    paths = forms_of(LOOP)
    contents = {
        FileKind.ASSEMBLY: LOOP.encode(),
        FileKind.LISTING: paths["lst"].read_bytes(),
        FileKind.OBJECT: paths["hsaco"].read_bytes(),
        FileKind.MIR: b"---\nname: k\nbody:  |\n  bb.0:\n",
        FileKind.DATA: b' {"cpu": "gfx942"}',
    }
    for kind, content in contents.items():
        (path := tmp_path / "dump.txt").write_bytes(content)
        assert kind_of_file(path) is kind


def test_a_code_object_is_not_read_as_another_cpus(forms_of):
    with pytest.raises(InputError, match="is for gfx942, not for gfx1100"):
        load_program(forms_of(LOOP)["o"], "gfx1100")


def test_a_damaged_object_is_read_or_refused_with_a_message(forms_of, tmp_path):
    content, generator, refused = forms_of(LOOP)["hsaco"].read_bytes(), random.Random(1), 0
    for trial in range(30):
        damaged = bytearray(content[: generator.randrange(4, len(content)) if trial < 5 else None])
        for _ in range(12):
            damaged[generator.randrange(4, len(damaged))] = generator.randrange(256)
        (path := tmp_path / "damaged.co").write_bytes(damaged)
        try:
            assert load_program(path).functions
        except (InputError, ToolError) as error:
            refused += str(error).startswith(f"{path}: ")
    assert refused >= 5


def bundle(objects):
    entries = {f"hipv4-amdgcn-amd-amdhsa--{cpu}".encode(): code for cpu, code in objects.items()}
    entries = {b"host-x86_64-unknown-linux-gnu-": b""} | entries
    header, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)), b""
    for name, code in entries.items():
        header += struct.pack("<QQQ", 4096 + len(body), len(code), len(name)) + name
        body += code
    return header.ljust(4096, b"\0") + body


@pytest.mark.parametrize("method", [None, 0, 1])
def test_a_bundle_gives_the_code_for_the_chosen_cpu(linker, tmp_path, method):
    sources = {"gfx942": "s_endpgm", "gfx1100": "v_nop\ns_endpgm"}
    content = bundle({cpu: linker.assembler.assemble(text, cpu) for cpu, text in sources.items()})
    if method is not None:
        packed = (zlib, zstandard)[method].compress(content)
        sizes = 32 + len(packed), len(content)
        content = struct.pack("<4sHHQQ8x", b"CCOB", 3, method, *sizes) + packed
    (path := tmp_path / "k.co").write_bytes(content)
    with pytest.raises(InputError, match="has code for gfx1100, gfx942; choose one"):
        load_program(path)
    assert [len(placed(load_program(path, cpu))) for cpu in sources] == [1, 2]


def test_a_hip_library_gives_the_kernels_of_all_its_source_files(linker, tmp_path):
    objects = (linker.assembler.assemble(f"{name}: s_endpgm", "gfx942") for name in "ab")
    (fat := tmp_path / "fat").write_bytes(b"".join(bundle({"gfx942": code}) for code in objects))
    command = [linker.assembler.path, "-triple=x86_64-linux", "-filetype=obj", "-o", "-"]
    source = f'.section .hip_fatbin, "a"\n.incbin "{fat}"\n'.encode()
    (host := tmp_path / "host.o").write_bytes(subprocess.check_output(command, input=source))
    assert list(load_program(host).by_name) == ["a", "b"]


def test_the_raw_bytes_that_clang_prints_in_comments_are_passed_over(tmp_path):
    debug = b".section .debug_loc\n\t.byte\t0    ; \0\n\t.byte\t128    ; \x80\n"
    (path := tmp_path / "k.s").write_bytes(b"s_endpgm\n" + debug)
    assert len(placed(load_program(path, "gfx942"))) == 1
