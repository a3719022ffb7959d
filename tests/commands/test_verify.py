"""`wavesched verify`, as a user runs it."""

import json
import subprocess

import pytest
from support import KERNELS, error_of, run, unwrapped
from written_kernels import edited, written

from wavesched.errors import InputError
from wavesched.jobs.verify import verify
from wavesched.toolchain.tools import find_tool

RIGHT = written(
    """
    global_load_dword v2, v1, s[6:7]
    v_readfirstlane_b32 s9, v0
    s_waitcnt vmcnt(0)
    v_add_u32 v2, s8, v2
    s_nop 0
    global_store_dword v1, v2, s[4:5]
    """
)


@pytest.fixture
def files(tmp_path):
    def write(other, baseline=RIGHT):
        paths = tmp_path / "baseline.s", tmp_path / "other.s"
        for path, text in zip(paths, (baseline, other), strict=True):
            path.write_text(text, encoding="utf-8")
        return paths

    return write


def test_equal_code_gives_status_0_whatever_its_line_ends(files):
    done = run(
        "verify", *files("\ufeff" + RIGHT.replace("\n", "\r\n")), "--json", "--arg", "n=0x10"
    )
    (kernel,) = json.loads(done.stdout)["kernels"]
    assert done.returncode == 0
    assert [kernel[key] for key in ("name", "verdict", "coverage", "faults")] == [
        "k",
        "same",
        1,
        [],
    ]
    assert kernel["launches"][0]["arguments"]["n"] == 16


def test_a_difference_gives_status_1_and_names_its_place(files):
    done = run("verify", *files(edited(RIGHT, "v_add_u32", "v_sub_u32")))
    assert done.returncode == 1
    assert done.stdout.startswith("1 kernel on gfx942: 1 different")
    assert "(argument out +0x0)" in unwrapped(done.stdout)
    assert "first, `v_sub_u32 v2, s8, v2` at line 13" in unwrapped(done.stdout)


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        ("next_free_vgpr 32", "next_free_vgpr 32\n.amdhsa_ieee_mode 0", "descriptor", "ieee_mode"),
        ("s_nop 0", "v_mov_b32 v40, 0", "descriptor", "uses v40"),
        (".size: 4", ".size: 2", "descriptor", "the argument at offset 16"),
        (
            "v_readfirstlane_b32 s9",
            "v_mov_b32 v0, s4\ns_nop 0\nv_readfirstlane_b32 s4",
            "hazard",
            "lacks",
        ),
    ],
)
def test_what_execution_cannot_show_is_checked_statically(files, old, new, kind, words):
    (kernel,) = verify(*files(edited(RIGHT, old, new))).kernels
    assert (kernel.verdict, [fault.kind for fault in kernel.faults]) == ("different", [kind])
    assert words in kernel.faults[0].message


def test_a_lost_kernel_is_a_difference(files):
    renamed = RIGHT.replace(" k", " other").replace("\nk:", "\nother:")
    verdicts = [(kernel.name, kernel.verdict) for kernel in verify(*files(renamed)).kernels]
    assert verdicts == [("k", "different"), ("other", "unverified")]


@pytest.mark.usefixtures("llc")
def test_assembly_an_object_and_a_linked_object_agree(tmp_path):
    assembly, relocatable, linked = (tmp_path / f"k.{suffix}" for suffix in ("s", "o", "hsaco"))
    llc = [find_tool("llc"), "-O3", KERNELS / "wrong_code" / "stale_undef.ll", "-mcpu=gfx942"]
    subprocess.run([*llc, "-o", assembly], check=True)
    subprocess.run([*llc, "-filetype=obj", "-o", relocatable], check=True)
    subprocess.run([find_tool("ld.lld"), "-shared", relocatable, "-o", linked], check=True)
    assert verify(assembly, relocatable).all_same
    assert verify(linked, assembly).all_same
    (kernel,) = verify(linked, KERNELS / "wrong_code" / "stale_undef.wrong.s").kernels
    assert kernel.faults[0].kind == "memory"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arguments": {"ou": 1}}, "did you mean 'out'"),
        ({"arguments": {"n": 1 << 40}}, "has 32 bits"),
        ({"arguments": {"n": "small"}}, "is no pointer"),
        ({"arguments": {"in": "smal"}}, "did you mean 'small'"),
        ({"workgroup_size": (64, 64)}, "at most 1,024 threads"),
        ({"grid": (0,)}, "positive sizes"),
        ({"lds_bytes": -1}, "dynamic LDS"),
        ({"function": "q"}, "unknown kernel 'q'"),
    ],
)
def test_bad_options_are_refused(files, options, words):
    with pytest.raises(InputError, match=words):
        verify(*files(RIGHT), **options)


def test_bad_input_gets_one_line(files):
    assert "code for gfx90a" in error_of("verify", *files(RIGHT.replace("gfx942", "gfx90a")))
    assert "NAME=VALUE" in error_of("verify", *files(RIGHT), "--arg", "n")
