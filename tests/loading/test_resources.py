"""Registers, LDS and occupancy, read from descriptors and held against what llc says of them."""

import re

import pytest

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.expressions import Symbols
from wavesched.formats.asm.reader import read_program
from wavesched.formats.resources import occupancy_of

# Workgroup size, bytes of LDS, and the last VGPR and SGPR.
NEEDS = [
    (64, 4, 3, 3), (64, 9000, 3, 3), (256, 24576, 30, 20), (192, 20000, 70, 3), (128, 4, 130, 3),
    (1024, 65536, 10, 3), (256, 4, 250, 3), (256, 4, 10, 85), (256, 4, 10, 97), (320, 14000, 3, 3),
]  # fmt: skip


def kernel(name, size, lds, clobbers, attributes=""):
    listed = ",".join(f"~{{{register}}}" for register in clobbers)
    return f"""
    @{name}.lds = addrspace(3) global [{lds} x i8] poison
    define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="1,{size}" {attributes} {{
      store volatile i8 0, ptr addrspace(3) @{name}.lds
      call void asm sideeffect "", "{listed}"()
      ret void
    }}"""


def without_comments(assembly):
    return re.sub(r";.*", "", assembly)


def stated(name, assembly):
    return [int(value) for value in re.findall(rf"; {name}: (\d+)\n", assembly)]


@pytest.mark.parametrize(
    ("cpu", "system", "features"),
    [
        ("gfx802", "amdhsa", ""),
        ("gfx900", "amdhsa", ""),
        ("gfx900", "mesa3d", ""),
        ("gfx90a", "amdhsa", ""),
        ("gfx950", "amdhsa", ""),
        ("gfx1010", "amdhsa", "+cumode"),
        ("gfx1030", "amdhsa", ""),
        ("gfx1100", "amdhsa", "+wavefrontsize64"),
        ("gfx1201", "amdhsa", ""),
        ("gfx1250", "amdhsa", ""),
    ],
)
def test_occupancy_is_llcs(compiled, cpu, system, features):
    needs = [need for need in NEEDS if cpu != "gfx802" or need[3] < 80]
    if system == "mesa3d":  # it has no metadata to give the workgroup size
        needs = [(1024, lds, min(vgpr, 60), sgpr) for _, lds, vgpr, sgpr in needs]
    text = "".join(
        kernel(f"k{index}", size, lds, [f"v{vgpr}", f"s{sgpr}"])
        for index, (size, lds, vgpr, sgpr) in enumerate(needs)
    )
    options = f"-mtriple=amdgcn-amd-{system}", f"-mcpu={cpu}", f"-mattr={features}"
    assembly = compiled(text, *options)
    resources = [one.resources for one in read_program(without_comments(assembly)).functions]
    assert [one.occupancy for one in resources] == stated("Occupancy", assembly)
    assert [one.vgprs for one in resources] == stated("NumVgprs", assembly)
    assert [one.lds_bytes for one in resources] == [need[1] for need in needs]


def hsa(compiled, text, cpu):
    return compiled(text, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}")


def test_agprs_start_at_a_multiple_of_four(compiled):
    [function] = read_program(hsa(compiled, kernel("k", 64, 4, ["v60", "a2"]), "gfx90a")).functions
    used = function.resources
    assert (used.vgprs, used.agprs, used.occupancy) == (67, 3, 7)
    assert load_machine("gfx90a").occupancy(61, 3) == 7


def test_an_indirect_call_counts_the_registers_of_any_function(compiled):
    text = """
    define void @big() { call void asm sideeffect "", "~{v99}"()
      ret void }
    define amdgpu_kernel void @k(ptr %f) { call void %f()
      ret void }"""
    assembly = hsa(compiled, text, "gfx942")
    assert "next_free_vgpr max(" in assembly
    big, caller = read_program(assembly).functions
    assert (big.descriptor, big.is_kernel, big.resources.vgprs) == (None, False, 100)
    assert (caller.resources.vgprs, caller.resources.occupancy) == (100, 4)


def test_each_function_has_its_own_wave_size(compiled):
    wide = '"target-features"="+wavefrontsize64"'
    text = kernel("narrow", 64, 4, ["v120"]) + kernel("wide", 64, 4, ["v120"], wide)
    assembly = hsa(compiled, text, "gfx1100")
    functions = read_program(assembly).functions
    assert [function.wave_size for function in functions] == [32, 64]
    assert [function.resources.occupancy for function in functions] == stated("Occupancy", assembly)


def test_lds_that_the_launch_adds_lowers_the_occupancy(compiled):
    [function] = read_program(hsa(compiled, kernel("k", 256, 4, ["v3"]), "gfx942")).functions
    assert occupancy_of(function, load_machine("gfx942"), dynamic_lds=24 * 1024) == 2


def test_a_pal_shader_has_the_lds_of_its_registers(compiled):
    text = kernel("k", 1024, 40960, ["v3"]).replace("amdgpu_kernel", "amdgpu_cs")
    assembly = compiled(text, "-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx900")
    used = read_program(assembly).function("k").resources
    assert (used.lds_bytes, [used.occupancy]) == (40960, stated("Occupancy", assembly))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1+2&4", 1),
        ("-7/2", -3),
        ("010+0b11+0x10", 27),
        ("(late>1)&8", 8),
        ("max(1, or(late, 8), 3)", 13),
        ("alignto(totalnumvgprs(3, 61), 8)", 72),
        ("extrasgprs(1, 0, 0)", 6),
        ("occupancy(8, 8, 512, 8, 8, 20, 130)", 3),
        ("circular", None),
        ("1/0", None),
        ("(1", None),
    ],
)
def test_expressions(text, value):
    symbols = Symbols(load_machine("gfx942"), {"late": "2+3", "circular": "circular+1"})
    assert symbols.evaluate(text) == value
