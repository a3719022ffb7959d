"""`wavesched hazards`, as a user runs it."""

import json

import pytest
from support import error_of, run, run_json, unwrapped

from wavesched.errors import InputError
from wavesched.jobs.hazards import check_file

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n'
PAIR = "v_readfirstlane_b32 s0, v0\nbuffer_load_dword v1, off, s[4:7], s0\n"
CLAUSE = "global_load_dword v4, v[0:1], off\nglobal_load_dword v0, v[2:3], off\n"


def file_with(folder, text, name="kernel.s"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_a_violation_is_reported_and_padded(tmp_path):
    path, output = file_with(tmp_path, TARGET + PAIR), tmp_path / "padded.s"
    done = run("hazards", path, "-o", output)
    assert done.returncode == 1
    assert f"{path}:3: VALU writes an SGPR, VMEM reads it: 5 of 5 wait states" in unwrapped(
        done.stdout
    )
    assert "2 | v_readfirstlane_b32 s0, v0" in unwrapped(done.stdout)
    result = run_json("hazards", output)
    assert (result["violations"], result["unchecked"], result["nop_wait_states"]) == ([], [], 5)


def test_a_bom_crlf_and_capitals_change_nothing(tmp_path):
    text = "\ufeff" + (TARGET + PAIR).upper().replace("\n", "\r\n")
    done = run("hazards", file_with(tmp_path, text, "KERNEL.S"), "--json")
    [violation] = json.loads(done.stdout)["violations"]
    assert (violation["earlier"]["line"], violation["later"]["line"]) == (2, 3)


@pytest.mark.parametrize(
    ("own", "given", "xnack"),
    [
        ("gfx942", None, True),
        ("gfx942:sramecc+:xnack-", None, False),
        ("gfx942:xnack-", "gfx942", False),
        ("gfx942:xnack-", "gfx942:xnack+", True),
        ("gfx942:xnack-", "gfx90a", True),
    ],
)
def test_xnack_comes_from_the_target_id(tmp_path, own, given, xnack):
    result = check_file(file_with(tmp_path, TARGET.replace("gfx942", own) + CLAUSE), given)
    assert (result.xnack, len(result.violations)) == (xnack, xnack)


@pytest.mark.parametrize(
    ("name", "text", "cpu", "message"),
    [
        ("a.s", PAIR, None, "--cpu gfx942"),
        ("a.s", PAIR, "gfx9420", "did you mean 'gfx942'"),
        ("a.s", "", "gfx942", "empty"),
        ("a.s", b"\x7fELF\xff\xfe", "gfx942", "code object; -o can only"),
        ("a.s", b"v_nop \xff\xfe", "gfx942", "not UTF-8"),
        ("a.s", "just some words\n", "gfx942", "no AMD GPU instruction"),
        ("a.s", PAIR + "{ broken\n", "gfx942", "line 3: cannot read"),
        ("a.ll", "define void @f() { ret void }", "gfx942", "this is LLVM IR"),
        ("a.mir", PAIR, "gfx942", "no machine function"),
        ("a.mir", "name: f\nbody: |\n  bb.0:\n    %0:vgpr_32 = IMPLICIT_DEF\n", "gfx942", "line 4"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, name, text, cpu, message):
    output = tmp_path / "out"
    with pytest.raises(InputError, match=rf"{name}: .*{message}"):
        check_file(file_with(tmp_path, text, name), cpu, output=output)
    assert not output.exists()


def test_a_missing_file_gets_one_line(tmp_path):
    assert "No such file" in error_of("hazards", tmp_path / "absent.s")


def test_a_missing_wait_is_a_violation_and_a_pending_lds_write_is_not(tmp_path):
    code = "ds_write_b32 v0, v1\ns_barrier\nds_read_b32 v1, v0\n"
    assert len(run_json("hazards", file_with(tmp_path, TARGET + code))["warnings"]) == 1
    done = run("hazards", file_with(tmp_path, TARGET + code + "v_mov_b32 v2, v1\n"))
    assert done.returncode == 1
    assert ":5: v1 is read before its load is awaited: s_waitcnt lgkmcnt(0) missing" in unwrapped(
        done.stdout
    )
    assert ":3: warning: an LDS write may still be pending at a barrier" in unwrapped(done.stdout)


def test_an_unread_instruction_is_never_a_pass(tmp_path):
    path = file_with(tmp_path, TARGET + "v_mov_b32 v0, 0\nv_frobnicate_b32 v1, v0\ns_endpgm\n")
    done = run("hazards", path, "--json")
    assert (done.returncode, json.loads(done.stdout)["violations"]) == (2, [])
    assert "kernel.s: line 3: cannot read 'v_frobnicate_b32'" in unwrapped(done.stderr)
    with pytest.raises(InputError, match="line 3: cannot read"):
        check_file(path, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()
