"""Each function's part compiles as the function does in the whole module."""

import re
from pathlib import Path

import pytest
from support import KERNELS

from wavesched.formats.llvm_ir.entities import Entities
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.llvm_ir.split import split_module
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.process import run

HERE = Path(__file__).parent
WRONG_CODE = KERNELS / "wrong_code"


def code_of(assembly, name):
    """A function's instructions, without what is numbered across the module."""
    [text] = re.findall(rf'(?ms)^"?{name}"?:.*?^\.Lfunc_end', assembly)
    lines = re.findall(r"(?m)^\t([a-z][^;\n]*)", text)
    return [re.sub(r"\.LBB\d+", ".LBB", line).strip() for line in lines]


def defined_in(module):
    return {function.symbol for function in Entities(module.text).functions}


def with_debug_info(count):
    """Kernels with a variable each, which the compile unit and `llvm.used` both list."""
    kernels = range(100, 100 + count)
    each = """
        @g{n} = addrspace(1) global i32 0, !dbg !1{n}
        define amdgpu_kernel void @k{n}() "target-cpu"="gfx942" !dbg !2{n} {{
          store i32 {n}, ptr addrspace(1) @g{n}, !dbg !DILocation(line: {n}, scope: !2{n})
          ret void
        }}
        !1{n} = !DIGlobalVariableExpression(var: !3{n}, expr: !DIExpression())
        !2{n} = distinct !DISubprogram(name: "k", type: !5, spFlags: DISPFlagDefinition, unit: !0)
        !3{n} = distinct !DIGlobalVariable(name: "g", scope: !0, type: !4, isDefinition: true)
    """
    used = ", ".join(f"ptr @k{n}" for n in kernels)
    return f"""{"".join(each.format(n=n) for n in kernels)}
        @llvm.used = appending global [{count} x ptr] [{used}], section "llvm.metadata"
        !llvm.dbg.cu = !{{!0}}
        !llvm.module.flags = !{{!3}}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug,
                                     globals: !2)
        !1 = !DIFile(filename: "kernels.c", directory: "")
        !2 = !{{{", ".join(f"!1{n}" for n in kernels)}}}
        !3 = !{{i32 2, !"Debug Info Version", i32 3}}
        !4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
        !5 = !DISubroutineType(types: !{{null}})
    """


@pytest.fixture(scope="module")
def module():
    return load_module(HERE / "users.ll")


def test_every_part_gives_the_code_of_the_whole(module, llc):
    whole, parts = llc.compile(module), split_module(module)
    assert parts.keys() == defined_in(module)
    for name, part in parts.items():
        assert code_of(llc.compile(part), name) == code_of(whole, name), name


def test_anonymous_globals_get_the_names_that_llc_gives_them(module, llc):
    direct = run("llc", [llc.path, "-O3", "-mcpu=gfx942"], module.path.read_text()).text
    assert re.sub(";.*", "", llc.compile(module)) == re.sub(";.*", "", direct)


def test_a_part_holds_only_what_bears_on_its_function(module):
    parts = split_module(module)
    assert defined_in(parts["lone kernel"]) == {"lone kernel"}
    assert defined_in(parts["tail_calls"]) == {"tail_calls", "tail_called"}
    assert {"uses_left", "uses_right", "uses_both"} < defined_in(parts["uses_left"])
    assert "lone kernel" not in defined_in(parts["uses_left"])


def test_parts_do_not_grow_with_the_module(tmp_path):
    texts = []
    for count in (2, 60):
        (path := tmp_path / "kernels.ll").write_text(with_debug_info(count))
        part = split_module(load_module(path))["k101"]
        texts.append(part.text)
    assert texts[0] == texts[1]
    assert re.search(r"\.loc\s+\d+ 101 ", compile_embedded(part).text)


def test_each_part_has_its_own_wave_size():
    parts = split_module(load_module(WRONG_CODE / "mixed_wave.ll"))
    assert {name: part.target_id for name, part in parts.items()} == {
        "narrow": "gfx1100",
        "wide": "gfx1100:wavefrontsize64+",
    }
