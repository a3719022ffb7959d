"""`solve`, `compare`, `extract`, `check` and `schema`, as a user runs them."""

import json
import signal
import subprocess
import sys

import llvmlite.binding as llvm
import pytest
from support import EXAMPLES, KERNELS, ROOT, error_of, run, run_json, unwrapped

import wavesched
from wavesched import schema
from wavesched.errors import InputError

REGION, GEMM = EXAMPLES / "matrix_unit.json", EXAMPLES / "gemm.ll"


def answers(result):
    return [(r.name, r.status, r.cycles, r.lower_bound, r.schedule) for r in result.regions]


def test_solve_prints_the_contracts_fields():
    (region,) = run_json("solve", REGION)["regions"]
    assert (region["size"], region["status"], region["cycles"], region["lower_bound"]) == (
        4,
        "optimal",
        6,
        6,
    )
    assert (region["schedule"][0]["id"], region["schedule"][0]["cycle"]) == ("m1", 0)


def test_a_timeline_gives_the_cause_of_each_stall():
    assert "2 unit" in run("solve", REGION).stdout


def test_check_passes_a_stored_result_and_fails_a_changed_one(tmp_path):
    result, stored = run_json("solve", REGION), tmp_path / "result.json"
    stored.write_text(json.dumps(result))
    assert run("check", REGION, stored).returncode == 0
    result["regions"][0]["schedule"][2]["cycle"] -= 1
    stored.write_text(json.dumps(result))
    done = run("check", REGION, stored)
    assert done.returncode == 1
    assert "holds the mfma unit" in unwrapped(done.stdout)


@pytest.mark.parametrize("phase", ["pre-ra", "post-ra"])
def test_compare_leads_with_the_loop_and_is_behind_no_heuristic(phase):
    regions = run_json("compare", GEMM, "--phase", phase, "--rounds", 1, "--time-limit", 300)[
        "regions"
    ]
    assert (regions[0]["depth"], regions[0]["loop"]) == (1, True)
    theirs = "llvm:max-ilp" if phase == "pre-ra" else "llvm:bottomup"
    assert {"llvm", theirs, "source", "top-down", "bottom-up", "bidirectional"} <= regions[0][
        "heuristics"
    ].keys()
    for region in regions:
        fair = [h["cycles"] for h in region["heuristics"].values() if h["meets_constraints"]]
        assert region["lower_bound"] <= region["cycles"] <= min(fair)
    assert regions[0]["cycles"] < regions[0]["heuristics"]["llvm"]["cycles"]


def test_compare_takes_several_files():
    done = run("compare", REGION, KERNELS / "nops_fillable.ll", "--rounds", 1)
    assert done.returncode == 0
    assert "matrix_unit" in unwrapped(done.stdout)
    assert "llvm" in unwrapped(done.stdout)


@pytest.mark.parametrize("phase", ["pre-ra", "post-ra"])
def test_an_extracted_region_gives_the_kernels_answer(tmp_path, phase):
    options = {"rounds": 1, "time_limit": 300}
    whole = wavesched.solve(GEMM, phase=phase, **options)
    files = [one.path for one in wavesched.extract(GEMM, tmp_path, phase=phase).regions]
    assert [answers(wavesched.solve(path, **options))[0] for path in files] == answers(whole)
    assert wavesched.check(files[0], whole).valid
    assert len(wavesched.check(GEMM, whole).checked) == len(files)


def test_bitcode_and_mir_are_read(tmp_path, llc):
    source = KERNELS / "nops_fillable.ll"
    bitcode, mir = tmp_path / "k.bc", tmp_path / "k.mir"
    bitcode.write_bytes(llvm.parse_assembly(source.read_text()).as_bitcode())
    subprocess.run(
        [llc.path, "-O3", "-mcpu=gfx942", "-stop-before=machine-scheduler", source, "-o", mir],
        check=True,
    )
    sizes = [
        [len(r.instructions) for r in wavesched.regions(path)] for path in (source, bitcode, mir)
    ]
    assert sizes[0] == sizes[1] == sizes[2] != []


@pytest.mark.parametrize("cpu", ["gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1201", "gfx1250"])
def test_other_generations(cpu):
    result = wavesched.solve(KERNELS / "lsr_shared_offset.ll", cpu=cpu, rounds=1)
    assert result.cpu.partition(":")[0] == cpu  # the kernel keeps its wave size
    assert all(region.cycles >= region.lower_bound > 0 for region in result.regions)


def test_a_function_and_a_region_can_be_selected():
    loop = wavesched.regions(GEMM)[0].name
    assert [
        r.name for r in wavesched.regions(GEMM, function="gemm", region=loop.split(":")[1])
    ] == [loop]
    with pytest.raises(InputError, match="unknown function 'gem'; did you mean 'gemm'"):
        wavesched.regions(GEMM, function="gem")


def test_no_time_still_gives_a_schedule_and_a_bound():
    loop = wavesched.solve(GEMM, time_limit=0).regions[0]
    assert loop.status == "feasible"
    assert len(loop.schedule) == loop.size
    assert loop.lower_bound < loop.cycles


def test_ctrl_c_gives_the_best_so_far(tmp_path):
    nodes = [{"id": k, "class": "valu"} for k in range(300)]
    # The bounds take each stall for wait states, and this is too long to enumerate.
    edges = [{"from": k, "to": k + 1, "latency": 1 if k % 3 else 10} for k in range(299)]
    edges += [{"from": k, "to": k + 2, "wait_states": 4} for k in range(0, 298, 3)]
    hard, answer = tmp_path / "hard.json", tmp_path / "answer.json"
    hard.write_text(json.dumps({"cpu": "gfx942", "instructions": nodes, "edges": edges}))
    command = [sys.executable, "-m", "wavesched", "solve", hard, "--json", "--effort", "1000"]
    with (
        answer.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process,
    ):
        next(line for line in process.stderr if "regions proved" in line)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=50) == 0
    assert json.loads(answer.read_text())["regions"][0]["status"] == "feasible"


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs" / "region.schema.json").read_text()) == schema()


VALID = {
    "cpu": "gfx942",
    "instructions": [{"id": "a", "class": "valu"}, {"id": "b", "class": "salu"}],
}
BAD_REGIONS = {
    "invalid JSON: Expecting value: line 1 column 9": '{"cpu": }',
    "unknown field 'egdes'; did you mean 'edges'?": {"egdes": []},
    "edges[0].to: unknown id 'bb'; did you mean 'b'?": {"edges": [{"from": "a", "to": "bb"}]},
    "instructions[0].class: unknown class 'vlau'; did you mean 'valu'?": {
        "instructions": [{"id": "a", "class": "vlau"}]
    },
    "unknown CPU 'gfx943'; did you mean": {"cpu": "gfx943"},
    "duplicate id 'a'": {"instructions": [{"id": "a", "class": "valu"}] * 2},
    "cycle: a -> b -> a": {"edges": [{"from": "a", "to": "b"}, {"from": "b", "to": "a"}]},
    "edges[0].latency: Input should be greater than or equal to 0": {
        "edges": [{"from": "a", "to": "b", "latency": -1}]
    },
    "format version 2 needs a newer wavesched": {"version": 2},
    "the limit is 100,000": {"instructions": [{}] * 100_001},
    "no CPU is named": {"cpu": None},
}


@pytest.mark.parametrize("message", BAD_REGIONS)
def test_a_bad_region_gets_one_message(tmp_path, message):
    path, fault = tmp_path / "bad.json", BAD_REGIONS[message]
    path.write_text(fault if isinstance(fault, str) else json.dumps(VALID | fault))
    with pytest.raises(InputError) as error:
        wavesched.solve(path)
    assert str(error.value).startswith(f"{path}: ")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("amdgcn-amd-amdhsa", "x86_64-pc-linux-gnu", "needs amdgcn"),
        ("amdgcn-amd-amdhsa", "amdgpu9.42-amd-amdhsa", "newer than the embedded LLVM 22"),
        ("ret void", "ret viod", "expected type"),
    ],
)
def test_bad_ir_gets_one_message(tmp_path, old, new, message):
    path = tmp_path / "bad.ll"
    path.write_text(GEMM.read_text().replace(old, new))
    assert message in error_of("solve", path)
