"""`analyze` on each kind of file, with its advice and its reports."""

import json
import subprocess

import pytest
from support import EXAMPLES, error_of, run, run_json

from wavesched import InputError, analyze
from wavesched.toolchain.tools import find_tool

ADD = "v_add_f32 v0, v1, v2\n"
MFMA = "v_mfma_f32_16x16x16_f16 v[12:15], v[4:5], v[6:7], v[12:15]\n"
LOAD = "global_load_dword v8, v[2:3], off\n"
USE = "s_waitcnt vmcnt(0)\nv_add_f32 v0, v8, v8\n"


def kernel(folder, body, vgprs=32, lds=0, before="", after="", name="k.s"):
    (path := folder / name).write_text(
        f""".amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.file 1 "/src" "k.hip"
.globl k
.p2align 8
.type k,@function
k:
{before}s_mov_b32 s0, 0
.Lloop:
.loc 1 7 0
{body}s_add_i32 s0, s0, 1
s_cmp_lt_i32 s0, 100
s_cbranch_scc1 .Lloop
s_endpgm
.size k, .-k
{after}.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_next_free_sgpr 16
.amdhsa_accum_offset 16
.amdhsa_group_segment_fixed_size {lds}
.end_amdhsa_kernel
"""
    )
    return path


def test_the_json_has_the_clocks_the_limit_and_the_stalls(tmp_path):
    [found] = run_json("analyze", kernel(tmp_path, MFMA * 8))["kernels"]
    assert (found["name"], found["waves_per_simd"], found["bound_by"]) == ("k", 8, "matrix")
    assert 100 * 128 <= found["limit"] <= found["clocks"] < 101 * 128
    [loop] = found["loops"]
    assert (loop["name"], loop["trips"]) == (".Lloop", 100)
    assert loop["clocks"] == pytest.approx(8 * 128, rel=0.01)
    assert next(iter(loop["stalls"])) == "matrix"
    assert (loop["instructions"][0]["line"], loop["instructions"][0]["source"]) == (11, "k.hip:7")


@pytest.mark.parametrize(
    ("shape", "options", "advice"),
    [
        ({"body": ADD * 20}, {}, "Nothing but fewer VALU instructions"),
        ({"body": LOAD + USE, "vgprs": 136}, {}, "8 fewer VGPRs give 4 waves per SIMD"),
        ({"body": LOAD + USE, "lds": 33000}, {"workgroup_size": 256}, "232 fewer bytes of LDS"),
        ({"body": LOAD + USE + MFMA * 20}, {"waves": 1}, "Reordering can gain up to 2."),
        ({"body": ("scratch_load_dword v8, off, off\n" + USE) * 4}, {}, "Remove the spills"),
        (
            {"body": LOAD + "s_waitcnt vmcnt(0)\ns_barrier\n"},
            {"waves": 1},
            "Remove the early wait at line 12",
        ),
    ],
)
def test_the_advice(tmp_path, shape, options, advice):
    assert analyze(kernel(tmp_path, **shape), **options).advice.startswith(advice)


def test_dynamic_lds_limits_the_waves(tmp_path):
    path = kernel(tmp_path, "ds_read_b32 v0, v1\n", name="k.amdgcn")
    assert "pass --lds-bytes" in analyze(path).warnings[0]
    assert analyze(path, workgroup_size=256, lds_bytes=32768).kernels[0].waves_per_simd == 2
    (tmp_path / "k.json").write_text(json.dumps({"name": "k", "shared": 16384}))
    assert analyze(path, workgroup_size=256).kernels[0].waves_per_simd == 4


def test_a_load_ahead_of_a_loop_is_not_taken_to_be_pending_after_it(tmp_path):
    path = kernel(tmp_path, USE, before=LOAD)
    path.write_text(path.read_text().replace("s_endpgm", f"s_waitcnt vmcnt(0)\n{ADD}s_endpgm"))
    assert analyze(path).kernels[0].outside_loops[0].early_waits == []


def test_only_whole_workgroups_fit(tmp_path):
    path = kernel(tmp_path, ADD, vgprs=72)
    fitting = [analyze(path, workgroup_size=size).kernels[0] for size in (256, 512, 1024)]
    assert [one.waves_per_simd for one in fitting] == [7, 6, 4]


def test_a_barrier_that_some_waves_skip_means_ping_pong(tmp_path):
    skipped = "s_cbranch_scc1 .Lover\ns_barrier\n.Lover:\n"
    paths = (kernel(tmp_path, "s_barrier\n", before=text) for text in (skipped, "s_barrier\n"))
    assert [analyze(path).kernels[0].barrier_lag for path in paths] == [1, 0]


def test_a_callee_counts_as_often_as_it_is_called(tmp_path):
    call = (
        "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_addc_u32 s5, s5, f@rel32@hi+12\n"
        "s_swappc_b64 s[30:31], s[4:5]\n"
    )
    callee = f".type f,@function\nf:\n{ADD * 50}s_setpc_b64 s[30:31]\n"
    [found] = analyze(kernel(tmp_path, call, after=callee)).kernels
    assert (found.parts[0].function, found.parts[0].iterations) == ("f", 100)
    assert "the time in f is left out" in analyze(kernel(tmp_path, call)).warnings[0]


@pytest.mark.parametrize(
    ("text", "clocks"),
    [
        (ADD * 3, 12),
        (f"top:\n{ADD}s_cbranch_scc1 9\ns_cbranch_scc0 65530 ; taken\ns_branch top\n", 4 + 8 + 40),
        (f"\ufeff.L1:\r\n{ADD.upper()}s_cbranch_scc1 .L1\r\n", 4 + 20),
    ],
)
def test_a_loop_body_counts_as_a_kernel(tmp_path, text, clocks):
    (path := tmp_path / "body.s").write_bytes(text.encode())
    [loop] = analyze(path, cpu="gfx942", waves=1).kernels[0].loops
    assert loop.clocks == clocks


def test_a_code_object_gives_what_its_assembly_gives(tmp_path, llc):
    source, linked = kernel(tmp_path, LOAD + USE + MFMA), tmp_path / "k.hsaco"
    assemble = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "-g"]
    text = source.read_text().replace('.file 1 "/src" "k.hip"\n', "").replace(".loc 1 7 0\n", "")
    source.write_text(text)
    subprocess.run([find_tool("llvm-mc"), *assemble, source, "-o", tmp_path / "k.o"], check=True)
    subprocess.run([find_tool("ld.lld"), "-shared", tmp_path / "k.o", "-o", linked], check=True)
    result = analyze(source, linked)
    assert result.comparison[0].speedup == 1
    assert result.other.kernels[0].loops[0].instructions[0].source.endswith("k.s:9")


def test_ir_is_compiled_and_the_report_fits_a_terminal(tmp_path):
    done = run("analyze", EXAMPLES / "gemm.ll", "--html", tmp_path / "page.html")
    lines = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert "clocks per wave" in lines[0]
    assert max(map(len, lines)) <= 80
    assert "v_mfma" in (tmp_path / "page.html").read_text()


def test_two_files_are_compared(tmp_path):
    slow = kernel(tmp_path, LOAD + USE + MFMA * 30, vgprs=512)
    fast = kernel(tmp_path, LOAD + MFMA * 30 + USE, vgprs=512, name="fast.s")
    assert analyze(slow, fast).comparison[0].speedup == pytest.approx(1.7, abs=0.15)
    assert analyze(fast, slow).advice.startswith("Keep the first file")
    assert "less than the model's error" in analyze(slow, slow).advice
    done = run("analyze", slow, fast, "--html", tmp_path / "page.html")
    assert done.stdout.startswith("Take the second file")
    assert "second file" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"waves": 9}, "--waves 9: expected 1 to 8"),
        ({"waves": 0}, "--waves 0"),
        ({"workgroup_size": 2048}, "--workgroup-size 2048"),
        ({"lds_bytes": 65537}, "--lds-bytes 65537"),
        ({"function": "kk"}, "did you mean 'k'"),
        ({"trace": EXAMPLES / "gemm.ll"}, "expected the stats_"),
        ({"trace": EXAMPLES}, "no stats_"),
        ({"other": EXAMPLES / "lds_loop.json"}, "this is JSON"),
    ],
)
def test_bad_input_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        analyze(kernel(tmp_path, ADD), **options)


def test_a_page_never_overwrites_the_input(tmp_path):
    path = kernel(tmp_path, ADD)
    assert "overwrite the input" in error_of("analyze", path, "--html", path)
