"""What TRITON_DUMP_MIR writes, as input to the analysing commands."""

import pytest
from support import run_manual

from wavesched import InputError, compare, pipeline, regions, solve
from wavesched.ir.opcodes import Kind
from wavesched.jobs.inputs import load_kernel
from wavesched.llvm.kernel import Wanted

MARKER = "========== SCHEDULING DAG =========="
TWO_STORES = f"""--- |
  target triple = "amdgpu9.0a-amd-amdhsa"
...
---
name: stores
body: |
  bb.7:
    %0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
    DS_WRITE_B32_gfx9 %0, %0, 0, 0, implicit $exec :: (store (s32) into %ir.a, addrspace 3)
    DS_WRITE_B32_gfx9 undef %1:vgpr_32, %0, 4, 0 :: (store (s32) into %ir.b, addrspace 3)
    S_ENDPGM 0
...
---
{MARKER}
region 0 0
node 0 %9 V_MOV_B32_e32
node 1 - DS_WRITE_B32_gfx9
node 2 - DS_WRITE_B32_gfx9
edge 0 1 Data 1 %9
edge 0 2 Data 1 %9
"""


@pytest.fixture(scope="module")
def dump(compile_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_DUMP_MIR", str(folder))
        compile_for("gfx950", "gemm")
    (file,) = folder.glob("*.txt")
    return file


@pytest.fixture
def written(tmp_path):
    def write(text):
        (file := tmp_path / "kernel.TXT").write_bytes(text.encode())
        return file

    return write


def test_each_command_reads_a_real_dump(dump):
    for job in solve, compare:
        result = job(dump, time_limit=0.2)
        assert result.regions[0].depth == 1
        assert not result.warnings
    assert pipeline(dump).pipelines == []


def test_the_manuals_commands_work(compile_for, tmp_path):
    printed = run_manual("triton.md", tmp_path)
    assert "the time ran out" in printed
    assert "gemm_" in printed
    assert (tmp_path / "gemm-gfx942.hsaco").read_bytes().startswith(b"\x7fELF")


def test_what_only_the_newer_llvm_knows_is_in_no_region(dump):
    kernel = load_kernel(dump, {}, Wanted())
    unknown = {op.opcode for op in kernel.functions[0].ops() if op.kind is Kind.UNKNOWN}
    scheduled = {one.opcode for region in regions(dump) for one in region.instructions}
    assert (kernel.machine.cpu, "ASYNCMARK" in unknown) == ("gfx950", True)
    assert not unknown & scheduled


@pytest.mark.parametrize(
    ("text", "ordered"),
    [
        (TWO_STORES, False),
        ("\ufeff" + TWO_STORES.replace("\n", "\r\n"), False),
        (TWO_STORES + "edge 1 2 Memory 0\n", True),
        (TWO_STORES.partition(MARKER)[0], True),
    ],
    ids=["independent", "windows", "dependent", "no DAG"],
)
def test_the_dag_decides_memory_order(written, text, ordered):
    (region,) = regions(written(text))
    assert (region.cpu, len(region.edges)) == ("gfx90a", ordered)


def test_a_stale_dag_is_not_trusted(written):
    file = written(TWO_STORES.replace("node 1 - DS_WRITE_B32", "node 1 - DS_WRITE_B64"))
    assert "does not match" in load_kernel(file, {}, Wanted()).warnings[0]
    assert len(regions(file)[0].edges) == 1


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("edge 1 2 Mem", "the DAG is cut short"),
        ("edge 1 5 Memory 0\n", "an edge must lead"),
        ("edge 2 1 Memory 0\n", "an edge must lead"),
        ("hello\n", "expected a region, node or edge"),
    ],
)
def test_a_broken_dag_is_refused(written, ending, cause):
    with pytest.raises(InputError, match=f"kernel.TXT: line 21: {cause}"):
        solve(written(TWO_STORES + ending))
