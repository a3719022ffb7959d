"""The same code reads the same as assembly, as a listing and as a code object."""

import re

import pytest
from support import EXAMPLES

from wavesched.checks.hazards import check_program
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.source import read_source
from wavesched.formats.load import load_program
from wavesched.ir.opcodes import Kind

MODULE = """
target triple = "amdgcn-amd-amdhsa"
@table = internal addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 3, i32 -1]
@pointer = protected addrspace(1) global ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 8)
@shared = addrspace(1) global i32 7

define hidden i32 @callee(i32 %x) noinline {
  %c = icmp ult i32 %x, 9
  %y = select i1 %c, i32 %x, i32 3
  ret i32 %y
}

define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %skip = icmp sgt i32 %id, %n
  br i1 %skip, label %done, label %work
work:
  %p = getelementptr i32, ptr addrspace(4) @table, i32 %id
  %a = load i32, ptr addrspace(4) %p
  %b = call i32 @callee(i32 %a)
  %c = load volatile i32, ptr addrspace(1) @shared
  %d = add i32 %b, %c
  call void asm sideeffect "PADDING", ""()
  store i32 %d, ptr addrspace(1) %out
  br label %done
done:
  ret void
}
""".replace("PADDING", r"v_nop\0A" * 40)  # noqa: E501


def shape(function):
    ops = [(op.mnemonic, op.kind, op.defs, op.uses, op.traits) for op in function.ops()]
    return ops, [(len(block.ops), block.successors) for block in function.blocks]


def symbols_used(function):
    operands = (one for op in function.ops() for one in op.operations[0].operands)
    relative = (one for one in operands if "rel" in getattr(one, "specifier", ""))
    return [(one.symbol, one.specifier, one.addend) for one in relative]


def launch(function):
    """Bytes cannot tell the reserved SGPRs from the numbered ones. `resources` has their sum."""
    fields = (function.descriptor or {}).items()
    kept = {name: value for name, value in fields if not re.match("reserve|next_free_sgpr", name)}
    return kept, function.metadata, function.resources, function.wave_size


@pytest.mark.parametrize(
    ("cpu", "features"),
    [("gfx900", ""), ("gfx942", ""), ("gfx1100", "+wavefrontsize64"), ("gfx1250", "")],
)
def test_calls_data_and_long_branches(compiled, forms_of, cpu, features):
    assembly = compiled(MODULE, f"-mcpu={cpu}", f"-mattr={features}", "-amdgpu-s-branch-bits=6")
    assert re.search(r"\.LBB\w+-\.Lpost_", assembly)
    paths = forms_of(assembly)
    original = load_program(paths["s"])
    kernel = original.function("k")
    assert kernel.callees == ("callee",)
    assert all(op.kind is not Kind.UNKNOWN for op in kernel.ops())
    assert all(b.successors or b.ops[-1].mnemonic == "s_endpgm" for b in kernel.blocks)

    listed = load_program(paths["lst"], cpu)
    assert shape(listed.function("k")) == shape(kernel)
    objects = [load_program(paths["o"]), load_program(paths["hsaco"]), read_source(assembly, cpu)]
    for program in objects:
        assert list(program.by_name) == ["callee", "k"]
        for name, function in program.by_name.items():
            assert shape(function) == shape(original.function(name))
        assert launch(program.function("k")) == launch(kernel)
        assert symbols_used(program.function("k")) == symbols_used(kernel)
    for program in (original, *objects):
        table, pointer = program.data["table"], program.data["pointer"]
        assert table.section.content[table.offset + 8 :][:8] == b"\3\0\0\0\xff\xff\xff\xff"
        width, value = pointer.section.relocations[pointer.offset]
        assert (width, value.symbol, value.addend) == (8, "table", 8)


def test_hazards_are_the_same_in_every_form(compiled, forms_of):
    assembly = compiled((EXAMPLES / "gemm.ll").read_text(), "-mcpu=gfx942")
    machine = load_machine("gfx942")
    answers = set()
    for path in forms_of(re.sub(r"\ts_(nop|waitcnt) .*", "", assembly)).values():
        result = check_program(load_program(path, "gfx942"), machine)
        answers.add((result.instructions, *((v.rule, v.missing) for v in result.violations)))
    [answer] = answers
    assert len(answer) > 5


def test_halves_of_registers_survive_disassembly(forms_of):
    target = '.amdgcn_target "amdgcn-amd-amdhsa--gfx1200"\n'
    paths = forms_of(target + "k: v_add_f16 v0.h, v1.l, v2.l\ns_endpgm\n")
    first = next(load_program(paths["o"]).function("k").ops())
    assert [one.half for one in first.operations[0].operands] == ["h", "l", "l"]
