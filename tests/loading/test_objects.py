"""The comparison of assembled objects. Each edit is one that a restart from MIR has made."""

import re
from functools import cache

import pytest
from support import ROOT

from wavesched.checks.objects import object_faults

DATA = """
target triple = "amdgcn-amd-amdhsa"
@table = private addrspace(4) constant [2 x i32] [i32 1234, i32 5]
@handlers = addrspace(1) constant [2 x ptr] [ptr @first, ptr @second]
define internal void @first() { ret void }
define internal void @second() { ret void }
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i) "target-cpu"="gfx942" {
  %p = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %v = load i32, ptr addrspace(4) %p
  store i32 %v, ptr addrspace(1) %out
  ret void
}"""


@pytest.fixture(scope="module")
def faults(compiled, linker):
    """The faults of a module's code once a pattern in it is replaced."""

    @cache
    def baseline(name, system):
        text = DATA if name == "data" else next(ROOT.glob(f"tests/**/{name}.ll")).read_text()
        cpu = re.search(r"gfx\d+", text)[0]
        assembly = compiled(text.replace("mesa3d", system), f"-mcpu={cpu}")
        return assembly, cpu, linker.assembler.assemble(assembly, cpu)

    def compare(name, pattern, replacement, same_allocation=False, system="mesa3d"):
        assembly, cpu, original = baseline(name, system)
        edited, count = re.subn(pattern, replacement, assembly)
        assert count
        candidate = linker.assembler.assemble(edited, cpu)
        return "\n".join(object_faults(original, candidate, same_allocation=same_allocation))

    return compare


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "fault"),
    [
        (
            "named_barrier",
            r"(\.set k.num_named_barrier,) .*",
            r"\1 0",
            "named_barrier_count is 0, not 2",
        ),
        ("user_sgprs_mesa3d", r"(user_sgpr_count =) 13", r"\1 8", "user_sgpr_count is 8, not 13"),
        ("arg_names", r"(\.name: +)tmp", r"\1v.1", ".args[1].name is v.1, not tmp"),
        ("mixed_wave", r"(wavefront_size32) 1", r"\1 0", "narrow: wavefront_size32 is 0, not 1"),
        ("realign", r"\b544\b|32\+max.*", "288", "288 bytes of scratch, where its stack needs 544"),
        ("realign", r"(enable_private_segment) .*", r"\1 0", "does not enable it"),
        ("realign", r"(\.set k.num_vgpr,) .*", r"\1 200", "where its code needs 200"),
        ("data", r"\.long\t1234", ".long 1235", "the data in .rodata"),
        ("data", r"\.quad\tsecond", ".quad first", "the data in .data.rel.ro differs"),
        ("data", r"\t\.globl\thandlers", "", "the symbol handlers differs"),
        ("data", r"--gfx942", "--gfx942:xnack+", "the target"),
    ],
)
def test_what_must_not_change_is_caught(faults, name, pattern, replacement, fault):
    assert fault in faults(name, pattern, replacement)


def test_pal_has_its_user_sgprs_in_a_register(faults):
    assert "0x1390, not 0x139a" in faults("user_sgprs_mesa3d", "0x139a", "0x1390", system="amdpal")


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "system"),
    [
        ("arg_names", r"(next_free_vgpr|vgpr_count:) .*", r"\1 64", "amdhsa"),
        ("realign", r"\b544\b|32\+max.*", "560", "amdhsa"),
        ("user_sgprs_mesa3d", r"(workitem_vgpr_count =) \d+", r"\1 9", "mesa3d"),
        ("user_sgprs_mesa3d", r"(RSRC1\)': 0x\w+)0\n", r"\g<1>1\n", "amdpal"),
    ],
)
def test_only_a_new_allocation_may_change_resources(faults, name, pattern, replacement, system):
    assert faults(name, pattern, replacement, system=system) == ""
    assert faults(name, pattern, replacement, same_allocation=True, system=system)


def test_code_may_grow_and_move_the_functions_after_it(faults):
    assert faults("data", r"\ts_setpc", "v_nop\n" * 99 + "s_setpc", same_allocation=True) == ""
