"""Finished code of any kind as assembly that can be edited, and built again after the edits."""

import re
import struct
import subprocess
from pathlib import Path

import pytest
from support import EXAMPLES

from wavesched.configs.machine import load_machine
from wavesched.errors import InputError, InternalError
from wavesched.formats.asm.allocation import with_registers
from wavesched.formats.asm.flow import expressions_in
from wavesched.formats.asm.parts import Parts
from wavesched.formats.asm.reader import read_program
from wavesched.formats.bundles import code_objects_in
from wavesched.formats.code_object import read_code_object
from wavesched.formats.editable import built_like
from wavesched.formats.editable.equivalence import first_difference
from wavesched.formats.editable.layout import Layout
from wavesched.formats.load import load_program
from wavesched.formats.object_program import ObjectReader
from wavesched.jobs.optimize import optimize
from wavesched.jobs.optimize.finished_file import FinishedFile
from wavesched.jobs.verify import verify

INPUTS = Path(__file__).parent / "inputs"
LONG_BRANCHES = ["-mllvm", "-amdgpu-s-branch-bits=4"]
PRELOAD = ["-mllvm", "-amdgpu-kernarg-preload-count=4"]
UNBUNDLED = ["-c", "--no-gpu-bundle-output"]


@pytest.fixture
def hip(clang, linker, tmp_path):
    def build(name, cpu="gfx942", *options):
        command = [clang, "-x", "hip", "-nogpulib", "-nogpuinc", "--offload-device-only", "-O3"]
        command += [f"--offload-arch={cpu}", *options, INPUTS / "globals.hip"]
        subprocess.run([*command, "-o", tmp_path / name], check=True)
        return tmp_path / name

    return build


def kernel(name, body):
    return f"""
.text
.globl {name}
.p2align 8
.type {name},@function
{name}:
{body}
.L{name}_end:
.size {name}, .L{name}_end-{name}
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
"""


def module(**bodies):
    kernels = (kernel(name, body) for name, body in bodies.items())
    return '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n' + "".join(kernels)


def grown(assembly):
    """With 12 more bytes before each instruction that computes or leaves."""
    return re.sub(r"^\t(?=v_|s_endpgm|s_setpc)", "\tv_nop\n" * 3 + "\t", assembly, flags=re.M)


def written(file, assembly, path):
    content = file.content(assembly, path)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def meaning(path):
    """The code without its filling, with each address as the symbol and offset that it means."""
    program = load_program(path)

    def pointer(value):
        return value.symbol, value.specifier, value.addend

    def said(op):
        named = [one for one in expressions_in(op) if "rel" in one.specifier]
        is_jump = any(expressions_in(op))
        return (op.mnemonic, *map(pointer, named)) if is_jump else op.text

    code = {
        function.name: [
            ([said(op) for op in block.ops if op.mnemonic != "v_nop"], block.successors)
            for block in function.blocks
        ]
        for function in program.functions
    }
    launches = {one.name: (one.descriptor, one.metadata) for one in program.kernels}
    data = {
        section.name: {at: pointer(value) for at, (_, value) in section.relocations.items()}
        for section in program.sections
        if section.name == ".data"
    }
    return code, launches, data, program.target_id


@pytest.mark.parametrize(
    ("cpu", "options", "link"),
    [
        ("gfx942", [], True),
        ("gfx942", ["-ffunction-sections"], False),
        ("gfx90a:xnack-", ["-g", *LONG_BRANCHES], True),
        ("gfx950", ["-mcode-object-version=4", *PRELOAD], True),
        ("gfx803", [], False),
        ("gfx1201", [], True),
    ],
)
def test_code_may_grow_and_every_address_follows(hip, linker, tmp_path, cpu, options, link):
    content = linker.assembler.assemble(hip("k.s", cpu, "-S", *options).read_text(), cpu)
    path = tmp_path / ("k.hsaco" if link else "k.o")
    path.write_bytes(linker.link(content) if link else content)

    file = FinishedFile.read(path)
    assert (file.flaw, file.fixed) == (None, {})
    assert file.content(file.assembly, path) == path.read_bytes()
    assert file.warnings(file.assembly) == []

    edited = grown(file.assembly)
    output = written(file, edited, tmp_path / f"out{path.suffix}")
    assert meaning(output) == meaning(path)
    assert "v_nop" in {op.mnemonic for op in load_program(output).function("calls").ops()}
    found = read_code_object(output.read_bytes())
    assert (found.is_linked, found.abi_version) == (link, content[8])
    assert not [section for section in found.sections if "debug" in section.name]
    assert bool(file.warnings(edited)) == ("-g" in options)


def test_the_grown_code_computes_the_same(hip, tmp_path):
    file = FinishedFile.read(path := hip("k.hsaco", "gfx942", *UNBUNDLED))
    output = written(file, grown(file.assembly), tmp_path / "out.hsaco")
    assert verify(path, output, function="calls").all_same


def test_register_counts_may_change(hip, tmp_path):
    file, name = FinishedFile.read(hip("k.co", "gfx942", *UNBUNDLED)), "_Z5scaleILi2EEvPfPKfi"
    function = read_program(file.assembly).function(name)
    edited = with_registers(file.assembly, function, load_machine("gfx942"), 40, 24)
    after = load_program(written(file, edited, tmp_path / "out.co")).function(name)
    assert (after.descriptor["accum_offset"], after.descriptor["next_free_vgpr"]) == (40, 64)
    assert (after.metadata[".vgpr_count"], after.metadata[".agpr_count"]) == (64, 24)


def test_a_kernel_of_a_disassembly_can_be_cut_out(hip, linker):
    file, name = FinishedFile.read(hip("k.co", "gfx942", *UNBUNDLED)), "_Z5scaleILi3EEvPfPKfi"
    part = Parts(file.assembly).with_only([name]).text
    found = read_code_object(linker.assembler.assemble(part, "gfx942"))
    assert list(found.descriptors) == list(found.entries) == [name]


def test_the_name_of_the_output_chooses_its_form(hip, linker, tmp_path):
    text = hip("k.s", "gfx942", "-S")
    (relocatable := tmp_path / "k.o").write_bytes(
        linker.assembler.assemble(text.read_text(), "gfx942")
    )
    for path, unnamed in (text, str), (relocatable, bytes):
        file = FinishedFile.read(path)
        for assembly in file.assembly, grown(file.assembly):
            assert file.content(assembly, Path("out.AMDGCN")) == assembly
            assert read_code_object(file.content(assembly, Path("out.hsaco"))).is_linked
            assert not read_code_object(file.content(assembly, Path("out.o"))).is_linked
            assert isinstance(file.content(assembly, Path("out")), unnamed)


def test_a_bundle_keeps_the_code_of_its_other_gpus(hip):
    path = hip("k.hsaco", "gfx942", "-c", "--offload-arch=gfx90a")
    file = FinishedFile.read(path, "gfx90a")
    old, new = path.read_bytes(), file.content(grown(file.assembly), path)
    assert code_objects_in(new, "gfx942") == code_objects_in(old, "gfx942")
    assert len(code_objects_in(new, "gfx90a")[0]) > len(code_objects_in(old, "gfx90a")[0])


def test_a_stripped_object_stays_stripped_and_its_calls_arrive(hip, linker, tmp_path):
    content = linker.assembler.assemble(hip("k.s", "gfx942", "-S").read_text(), "gfx942")
    (path := tmp_path / "k.co").write_bytes(linker.link(content, ["-s", "--build-id"]))
    file = FinishedFile.read(path)
    assert [name[:9] for name in file.fixed] == [".Lunnamed"]
    edited = file.assembly.replace("\ts_endpgm", "\tv_nop\n\ts_endpgm")
    output = written(file, edited, tmp_path / "out.co")
    names = {section.name for section in read_code_object(output.read_bytes()).sections}
    assert names & {".symtab", ".note.gnu.build-id"} == {".note.gnu.build-id"}
    assert FinishedFile.read(output).flaw is None


def test_local_functions_of_one_name_stay_apart(linker, tmp_path):
    call = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, helper@rel32@lo+4\n"
    call += "s_addc_u32 s1, s1, helper@rel32@hi+12\ns_swappc_b64 s[2:3], s[0:1]\ns_endpgm"
    for name, value in ("a", 1), ("b", 2):
        helper = f".text\n.type helper,@function\nhelper: v_mov_b32 v0, {value}\ns_setpc_b64 s[2:3]"
        content = linker.assembler.assemble(module(**{name: call}) + helper, "gfx942")
        (tmp_path / f"{name}.o").write_bytes(content)
    subprocess.run([linker.lld, "-shared", "a.o", "b.o", "-o", "k.co"], cwd=tmp_path, check=True)
    file = FinishedFile.read(tmp_path / "k.co")
    program = read_program(file.assembly)
    assert (file.flaw, file.fixed) == (None, {})
    firsts = [next(program.with_callees(name)[1].ops()).text for name in "ab"]
    assert firsts == ["v_mov_b32_e32 v0, 1", "v_mov_b32_e32 v0, 2"]


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        ("\ts_endpgm", "\ts_nop 1", "the section .text"),
        ("gain@rel32@lo+4", "gain@rel32@lo+8", "the address at"),
        (".quad\tgain", ".quad\ttable", "the address at"),
        (".amdhsa_float_denorm_mode_32 3", ".amdhsa_float_denorm_mode_32 0", "the descriptor of"),
        (".byte\t0,0,32,64", ".byte\t0,0,32,65", "the section .data"),
        ("global_buffer", "by_value", "the metadata"),
        ("\t.globl\tcounter\n", "", "the symbol counter"),
        ("code_object_version 6", "code_object_version 5", "the code object version"),
        ("--gfx942", "--gfx942:xnack+", "the target id"),
    ],
)
def test_the_proof_sees_each_kind_of_difference(hip, old, new, what):
    file = FinishedFile.read(hip("k.co", "gfx942", *UNBUNDLED))
    layout = Layout.of(ObjectReader(file.disassembled, "gfx942"))
    assert old in file.assembly
    content = built_like(layout.found, file.assembly.replace(old, new), "gfx942", link=True)
    assert first_difference(layout, read_code_object(content)).startswith(what)


PLAIN = "v_mov_b32 v0, 1\ns_endpgm"
GET_PC = "s_getpc_b64 s[0:1]\n.Lpc:\n"
JUMP = "s_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]\n"
TARGET = ".Ltarget: v_mov_b32 v0, 2\ns_endpgm"


@pytest.mark.parametrize("form", ["s", "o", "hsaco"])
@pytest.mark.parametrize(
    ("body", "fixed"),
    [
        (f"{GET_PC}s_add_u32 s0, s0, .Ltarget-.Lpc\n{JUMP}{TARGET}", []),
        (f"s_cbranch_scc1 1\nv_nop\n{TARGET}", []),
        (f"{GET_PC}s_add_u32 s0, s0, 12\n{JUMP}{TARGET}", ["odd"]),
        (f"{GET_PC}s_add_i32 s2, .Ltarget-.Lpc, 0\ns_add_u32 s0, s0, s2\n{JUMP}{TARGET}", ["odd"]),
        (f"{GET_PC}s_add_u32 s0, s0, .Ltarget-.Lpc\ns_add_u32 s0, s0, s4\n{JUMP}{TARGET}", ["odd"]),
        (f"s_call_b64 s[0:1], .Ltarget\n{TARGET}", ["odd"]),
        (f".long 0xffffffff\n{TARGET}", ["odd"]),
        (f".long 0xbf8a1234\n{TARGET}", ["odd"]),  # s_barrier, with bits that its text lacks
        (f"{GET_PC}s_add_u32 s0, s0, s4\n{JUMP}{TARGET}", ["odd", "plain"]),
        (f"s_branch .Lplain_end\n{TARGET}", ["odd", "plain"]),
    ],
)
def test_code_that_counts_its_bytes_is_fixed(forms_of, tmp_path, form, body, fixed):
    paths = forms_of(module(odd=body, plain=PLAIN))
    file = FinishedFile.read(paths[form])
    assert (file.flaw, sorted(file.fixed)) == (None, fixed)
    assert file.content(file.assembly, Path("out.hsaco")) == paths["hsaco"].read_bytes()
    edited = file.assembly.replace("\nodd:\n", "\nodd:\n\tv_nop\n")
    if fixed:
        with pytest.raises(InternalError, match="odd was edited"):
            file.content(edited, None)
    else:
        edited = re.sub(r"(s_setpc.*|v_nop)\n", r"\g<0>\tv_nop\n", edited)
        [odd, _] = load_program(written(file, edited, tmp_path / "out.co")).functions
        assert odd.blocks[odd.blocks[0].successors[0]].ops[0].text == "v_mov_b32_e32 v0, 2"


def test_a_table_of_addresses_fixes_the_function_that_they_lead_into(forms_of):
    paths = forms_of(module(odd=f"v_nop\n{TARGET}", plain=PLAIN) + ".data\n.quad .Ltarget, plain")
    for form in "s", "o", "hsaco":
        assert FinishedFile.read(paths[form]).fixed == {"odd": ".data holds an address inside it"}


def test_an_object_that_does_not_build_back_is_left_as_it_is(forms_of, tmp_path):
    content = bytearray(forms_of(module(plain=PLAIN))["hsaco"].read_bytes())
    found = read_code_object(bytes(content))
    at = content.index(found.descriptor_bytes("plain")) + 48
    struct.pack_into("<I", content, at, struct.unpack_from("<I", content, at)[0] | 1 << 10)
    (path := tmp_path / "priority.co").write_bytes(content)  # no directive sets a priority
    file = FinishedFile.read(path)
    assert file.fixed["plain"].startswith("the descriptor of plain would differ")
    assert file.content(file.assembly, path) == content
    with pytest.raises(InputError, match="cannot be written as assembly, as the descriptor"):
        file.content(file.assembly, Path("out.s"))


def test_macros_and_symbolic_registers_are_expanded(linker, tmp_path):
    (tmp_path / "names.inc").write_text(
        ".set sum, 4\n.macro add n\nv_add_u32 v[sum], \\n, v0\n.endm"
    )
    body = "s_getreg_b32 s1, hwreg(HW_REG_MODE)\n.Lagain:\n.rept 2\nadd 7\n.endr\n"
    body += "s_cbranch_scc1 .Lagain\ns_endpgm"
    (path := tmp_path / "k.s").write_text('.include "names.inc"\n' + module(k=body))
    file = FinishedFile.read(path)
    assert (file.flaw, file.fixed) == (None, {})
    loop = read_program(file.assembly).function("k").blocks[1]
    assert [op.text for op in loop.ops] == [
        *["v_add_u32_e32 v4, 7, v0"] * 2,
        "s_cbranch_scc1 .Lagain",
    ]
    assert file.content(file.assembly, Path("out.s")) == path.read_text()
    for assembly in file.assembly, grown(file.assembly):
        assert meaning(written(file, assembly, tmp_path / "out.co"))[1] == meaning(path)[1]
    assert "expansion" in file.warnings(grown(file.assembly))[0]


def test_text_as_people_save_it_is_the_clean_text(tmp_path):
    body = [
        "s_getreg_b32 s1, hwreg(HW_REG_MODE)",
        "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD",
        "v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf",
        "s_waitcnt vmcnt(0)",
        "s_endpgm",
    ]
    clean = module(Mixed="\n".join(f"{line} ; A Note" for line in body))
    for shout in str.upper, lambda line: re.sub(r"^\w+", lambda word: word[0].upper(), line):
        saved = module(Mixed="\n".join(f"{shout(line)} ; A Note" for line in body))
        (path := tmp_path / "K.S").write_bytes(("\ufeff" + saved.replace("\n", "\r\n")).encode())
        file = FinishedFile.read(path)
        assert file.assembly == file.content(file.assembly, path) == clean


def test_names_may_hold_quotes(compiled, forms_of):
    paths = forms_of(
        compiled(
            r"""
            target triple = "amdgcn-amd-amdhsa"
            define void @"f\22\5C, ;x"(ptr addrspace(1) %p) noinline {
              store i32 2, ptr addrspace(1) %p
              ret void
            }
            define amdgpu_kernel void @"a\22b"(ptr addrspace(1) %p) {
              call void @"f\22\5C, ;x"(ptr addrspace(1) %p)
              ret void
            }
            """,
            "-mcpu=gfx942",
        )
    )
    for form in "s", "o", "hsaco":
        file = FinishedFile.read(paths[form])
        assert (file.flaw, file.fixed) == (None, {})
        for program in load_program(paths[form]), read_program(file.assembly):
            [one] = program.kernels
            assert (one.name, one.callees, one.metadata[".name"]) == ('a"b', ('f"\\, ;x',), 'a"b')
            assert one.descriptor is not None


def test_what_cannot_be_written_back_is_refused(forms_of):
    with pytest.raises(InputError, match="this is a disassembler's listing; expected assembly"):
        FinishedFile.read(forms_of(module(plain=PLAIN))["lst"], "gfx942")


def test_a_damaged_object_is_refused_before_it_is_built(forms_of, tmp_path):
    content = bytearray(forms_of(module(plain=PLAIN))["o"].read_bytes())
    [symbol] = (one for one in read_code_object(bytes(content)).symbols if one.name == "plain")
    struct.pack_into("<Q", content, symbol.entry + 8, 2**40)
    (path := tmp_path / "far.o").write_bytes(content)
    with pytest.raises(InputError, match="damaged: the symbol plain lies outside its section"):
        FinishedFile.read(path)


def test_optimize_turns_a_code_object_into_a_faster_one(compiled, forms_of, tmp_path):
    path = forms_of(compiled((EXAMPLES / "gemm.ll").read_text(), "-mcpu=gfx942"))["hsaco"]
    result = optimize(path, output := tmp_path / "out.hsaco", effort=0.05, waves=1)
    assert result.after.clocks < result.before.clocks
    assert read_code_object(output.read_bytes()).is_linked
    assert verify(path, output).all_same
