"""A loaded module compiles as its file does under llc, or as its owner would build it."""

import re
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from support import EXAMPLES, KERNELS

from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir import owner
from wavesched.formats.llvm_ir.reader import DATA_LAYOUT, load_module
from wavesched.toolchain.assembler import HSA_TRIPLE
from wavesched.toolchain.embedded import compile_embedded, print_ir
from wavesched.toolchain.process import run

HERE = Path(__file__).parent
WRONG_CODE = KERNELS / "wrong_code"
SPILLS = HERE / "no_attributor_spills.ll"
OLD_CLANG = '!llvm.ident = !{!0}\n!0 = !{!"AMD clang version 19.0.0git"}\n'


@pytest.fixture
def loaded(tmp_path):
    def load(text, cpu=None):
        (path := tmp_path / "kernel.ll").write_text(text)
        return load_module(path, cpu)

    return load


def embedded(module):
    return compile_embedded(module).text


def kernels(assembly):
    return {kernel.name: kernel for kernel in read_program(assembly).kernels}


def kernel_for(cpu, features, body=""):
    target = f'"target-cpu"="{cpu}" "target-features"="{features}"'
    kernel = f"define amdgpu_kernel void @k() #0 {{\n{body}\nret void\n}}"
    return f"{kernel}\nattributes #0 = {{ {target} }}"


@pytest.mark.parametrize(
    "path",
    [
        WRONG_CODE / "mixed_wave.ll",
        WRONG_CODE / "cpu_override_wave64.ll",
        HERE / "no_datalayout.ll",
    ],
)
def test_a_module_compiles_as_its_file_does(llc, path):
    module = load_module(path)
    direct = run("llc", [llc.path, "-O3", f"-mcpu={module.cpu}"], path.read_text()).text
    assert llc.compile(module) == direct
    assert not module.notes


@pytest.mark.parametrize(
    ("cpu", "sizes"),
    [
        (None, (32, 64)),
        ("gfx1101", (32, 64)),
        ("gfx1201", (32, 64)),
        ("gfx1100:wavefrontsize64+", (64, 64)),
        ("gfx1100:wavefrontsize64-", (32, 32)),
    ],
)
def test_each_function_keeps_its_wave_size_unless_told(llc, cpu, sizes):
    module = load_module(WRONG_CODE / "mixed_wave.ll", cpu)
    for assembly in (llc.compile(module), embedded(module)):
        assert tuple(kernel.wave_size for kernel in kernels(assembly).values()) == sizes


def test_xnack_of_one_function_is_not_forced_on_another(loaded):
    module = loaded(kernel_for("gfx942", "-xnack") + "\ndefine void @any() { ret void }")
    assert (module.target_id, module.features) == ("gfx942", "")
    assert loaded(kernel_for("gfx942", "-xnack")).target_id == "gfx942:xnack-"


def test_modes_carry_over_to_another_cpu_and_instructions_do_not(loaded):
    module = loaded(kernel_for("gfx1100", "+cumode,+gfx11-insts,+wavefrontsize64"), "gfx1030")
    assert re.findall(r'"target-features"="(.*?)"', module.text) == ["+cumode,+wavefrontsize64"]
    assert ".amdhsa_workgroup_processor_mode 0" in embedded(module)
    assert loaded(kernel_for("gfx90a", "-xnack"), "gfx942").target_id == "gfx942:xnack-"
    assert loaded(kernel_for("gfx90a", "+xnack"), "gfx1100").target_id == "gfx1100:wavefrontsize64+"


def test_a_wave_size_that_cannot_be_had_is_reported(loaded):
    [note] = load_module(WRONG_CODE / "cpu_override_wave64.ll", "gfx1250").notes
    assert "gfx1250 has only waves of 32 lanes, and wide was built for 64" in note
    with pytest.raises(InputError, match=r"narrow was built for 32 and calls llvm.amdgcn.mbcnt"):
        load_module(WRONG_CODE / "mixed_wave.ll", "gfx942")
    assert not load_module(WRONG_CODE / "mixed_wave.ll", "gfx942:wavefrontsize64+").notes
    with pytest.raises(InputError, match="gfx942 has no waves of 32 lanes"):
        loaded(kernel_for("gfx942", ""), "gfx942:wavefrontsize64-")


@pytest.mark.parametrize("layout", ["", 'target datalayout = "e-p:64:64"\n'])
def test_the_targets_data_layout_applies_while_parsing(loaded, layout):
    module = loaded(layout + (HERE / "no_datalayout.ll").read_text())
    assert "load ptr addrspace(3), ptr addrspace(3) %p, align 4" in print_ir(module.text)


def test_the_data_layout_is_llvms():
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(HSA_TRIPLE).create_target_machine()
    assert str(machine.target_data) == DATA_LAYOUT


def test_loading_keeps_line_numbers(loaded):
    with pytest.raises(ToolError, match="line 2:"):
        embedded(loaded(kernel_for("gfx1100", "+cumode", "nonsense"), "gfx1101"))


def test_unoptimized_ir_gets_clangs_passes(tmp_path):
    bitcode = llvm.parse_assembly((HERE / "save_temps.ll").read_text()).as_bitcode()
    (path := tmp_path / "temps.bc").write_bytes(bitcode)
    module = load_module(path)
    assembly = embedded(module)
    assert "not optimized yet" in module.notes[0]
    assert assembly.count("v_pk_mul_f32") == 4
    assert not re.search("scratch_(load|store)|flat_load|s_swappc", assembly)


def test_other_ir_is_not_optimized(loaded):
    text = (HERE / "save_temps.ll").read_text()
    optnone = text.replace("attributes #0 = { ", "attributes #0 = { noinline optnone ")
    assert not loaded(optnone).notes
    assert not loaded(text.replace("clang version", "another front end")).notes
    assert not loaded(loaded(text).text).notes


def spills_and_waves(module):
    resources = kernels(embedded(module))["wide"].resources
    return resources.scratch_bytes, resources.occupancy


def test_ir_that_spills_for_want_of_attributes_gets_them():
    module = load_module(SPILLS)
    built = owner.owners_build(module, embedded)
    assert spills_and_waves(module)[0] > 400
    assert spills_and_waves(built) == (0, 3)
    assert "amdgpu-attributor" in built.notes[0]

    def arguments(one):
        return kernels(embedded(one))["wide"].metadata[".args"]

    assert arguments(built) == arguments(module)


@pytest.mark.parametrize("has_opt", [True, False])
def test_ir_from_an_old_clang_gets_them_on_loading(loaded, monkeypatch, has_opt):
    def missing(_):
        raise ToolError("this needs opt")

    if not has_opt:
        monkeypatch.setattr(owner, "find_tool", missing)
    module = loaded(SPILLS.read_text() + OLD_CLANG)
    assert "clang 19" in module.notes[0]
    assert spills_and_waves(module) == (0, 3)


def test_the_old_name_for_no_agprs_is_understood(loaded):
    text = SPILLS.read_text().replace('"1,512"', '"1,512" "amdgpu-no-agpr"')
    assert spills_and_waves(loaded(text)) == (0, 3)


def test_ir_that_is_far_slower_for_want_of_them_gets_them_too(loaded):
    """Its accumulators are scaled in every iteration, which AGPRs make dear."""
    tiles, vector = range(6), "<16 x float>"
    mfma = f"call {vector} @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float %x, {vector}"
    lines = [
        "define amdgpu_kernel void @wide(ptr addrspace(1) %out, float %x, i32 %n) #0 {",
        "entry: br label %loop\nloop: %i = phi i32 [0, %entry], [%j, %loop]",
        *(f"%c{t} = phi {vector} [zeroinitializer, %entry], [%d{t}, %loop]" for t in tiles),
        *(f"%s{t} = fmul {vector} %c{t}, splat (float {t + 2}.0)" for t in tiles),
        *(f"%d{t} = {mfma} %s{t}, i32 0, i32 0, i32 0)" for t in tiles),
        "%j = add i32 %i, 1\n%more = icmp ne i32 %j, %n\nbr i1 %more, label %loop, label %exit",
        "exit:",
        *(f"store volatile {vector} %d{t}, ptr addrspace(1) %out" for t in tiles),
        'ret void }\nattributes #0 = { "amdgpu-flat-work-group-size"="1,256" }',
    ]
    module = loaded("\n".join(lines), "gfx942")
    built = owner.owners_build(module, embedded)
    assert spills_and_waves(module)[0] == 0
    assert "v_accvgpr" in embedded(module) and "v_accvgpr" not in embedded(built)


@pytest.mark.usefixtures("llc")
def test_a_kernel_with_calls_gets_them_from_the_attributor(loaded):
    callee = "define internal void @done() noinline { fence release\n ret void }\n"
    module = loaded(SPILLS.read_text().replace("ret void", "call void @done()\nret void") + callee)
    built = owner.owners_build(module, embedded)
    assert "amdgpu-attributor ran first" in built.notes[0]
    assert spills_and_waves(built)[0] < spills_and_waves(module)[0]


def test_a_kernel_that_the_attributes_harm_keeps_its_agprs(loaded):
    module = loaded(SPILLS.read_text() + OLD_CLANG)
    good, bad = embedded(module), embedded(load_module(SPILLS))
    assert owner.owners_build(module, embedded) is module
    built = owner.owners_build(module, lambda one: bad if one is module else good)
    assert "AGPRs stay in use in wide" in built.notes[-1]
    assert spills_and_waves(built)[0] > 0


def test_the_other_division_of_registers_is_a_candidate():
    [(_, variant)] = owner.attribute_variants(load_module(SPILLS), "wide")
    assert spills_and_waves(variant) == (0, 3)


def test_ir_with_its_attributes_is_left_alone():
    module = load_module(EXAMPLES / "gemm.ll")
    assert owner.owners_build(module, lambda _: pytest.fail("it was compiled")) is module
    assert not list(owner.attribute_variants(module, "gemm"))
