"""Restating a kernel's vector register counts, and the budget for them."""

import re
from pathlib import Path

import pytest

from wavesched.checks.objects import object_faults
from wavesched.configs.machine import load_machine
from wavesched.errors import InputError
from wavesched.formats.asm.allocation import vector_budget, with_registers
from wavesched.formats.asm.reader import read_program
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.module import Module

pytestmark = pytest.mark.usefixtures("llc")

MODULE = """
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @first() #0 {
  call void asm sideeffect "v_mov_b32 v0, 0", "~{REGISTERS}"()
  ret void
}
define amdgpu_kernel void @second() #0 {
  call void asm sideeffect "v_mov_b32 v0, 0", "~{v6}"()
  ret void
}
define void @callee() noinline {
  call void asm sideeffect "v_mov_b32 v0, 0", "~{v9}"()
  ret void
}
define amdgpu_kernel void @caller() #0 {
  call void @callee()
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
"""
BY_HAND = """
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.set VGPRS, 8
.text
.globl k
.p2align 8
.type k,@function
k:
  v_mov_b32 v7, 0
  v_accvgpr_write_b32 a3, v7
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr VGPRS + 4 // with the accumulators
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset VGPRS
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: 'k.kd', .agpr_count: 4, .vgpr_count: 12, .sgpr_count: 8,
     .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0,
     .private_segment_fixed_size: 0, .wavefront_size: 64, .max_flat_workgroup_size: SIZE}
...
.end_amdgpu_metadata
"""


def compiled(cpu, vgprs, agprs):
    registers = f"v{vgprs - 1}" + f"}},~{{a{agprs - 1}" * bool(agprs)
    return find_llc().compile(
        Module(Path("counts.ll"), MODULE.replace("REGISTERS", registers), cpu)
    )


def read(text, name):
    program = read_program(text)
    return program.function(name), load_machine(program.target_id)


def gate_faults(before, after):
    target_id = read_program(before).target_id
    objects = (find_assembler().assemble(text, target_id) for text in (before, after))
    return object_faults(*objects, same_allocation=False)


@pytest.mark.parametrize(
    ("cpu", "old", "new"),
    [
        ("gfx900", (10, 0), (61, 0)),
        ("gfx908", (10, 20), (31, 70)),
        ("gfx90a", (10, 0), (101, 0)),
        ("gfx942", (10, 0), (10, 3)),
        ("gfx950", (10, 20), (130, 41)),
    ],
)
def test_the_counts_are_those_that_llc_would_print(cpu, old, new):
    text = compiled(cpu, *old)
    restated = with_registers(text, *read(text, "first"), *new)
    assert restated == compiled(cpu, *new)
    assert gate_faults(text, restated) == []


def test_no_count_shrinks():
    text = compiled("gfx942", 50, 20)
    assert with_registers(text, *read(text, "first"), 3, 0) == text


@pytest.mark.parametrize("name", ["callee", "caller"])
def test_neither_side_of_a_call_gets_more(name):
    text = compiled("gfx900", 10, 0)
    function, machine = read(text, name)
    assert vector_budget(function, machine, 1) == [(function.resources.vgprs, 0)]
    assert with_registers(text, function, machine, 10, 0) == text
    with pytest.raises(InputError, match="cannot be raised"):
        with_registers(text, function, machine, 200, 0)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_hand_written_descriptor_is_restated(ending):
    text = BY_HAND.replace("SIZE", "256").replace("\n", ending)
    restated = with_registers(text, *read(text, "k"), 101, 9)
    function, _ = read(restated, "k")
    assert (function.descriptor["accum_offset"], function.descriptor["next_free_vgpr"]) == (
        104,
        113,
    )
    assert (function.metadata[".vgpr_count"], function.metadata[".agpr_count"]) == (113, 9)
    assert "113 // with the accumulators" in restated
    assert re.findall(r"\r?\n", restated) == re.findall(r"\r?\n", text)
    assert gate_faults(text, restated) == []


@pytest.mark.parametrize(
    ("size", "waves", "first", "last"),
    [
        (256, 1, (256, 256), (256, 256)),
        (256, 3, (164, 4), (8, 160)),
        (512, 1, (252, 4), (8, 248)),
        (1024, 1, (124, 4), (8, 120)),
    ],
)
def test_the_budget_keeps_the_waves_and_the_largest_workgroup(size, waves, first, last):
    text = BY_HAND.replace("SIZE", str(size))
    function, machine = read(text, "k")
    budget = vector_budget(function, machine, waves)
    assert (budget[0], budget[-1]) == (first, last)
    for split in (first, last):
        grown, _ = read(with_registers(text, function, machine, *split), "k")
        assert grown.resources.occupancy == max(waves, size // 256)
