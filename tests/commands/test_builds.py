"""`compare --llc`: the orders of the user's own builds."""

import re
import shutil

import pytest
from support import EXAMPLES, error_of, run

from wavesched import InputError, compare
from wavesched.llvm.builds import builds_at

GEMM = EXAMPLES / "gemm.ll"
MAX_ILP = "-amdgpu-sched-strategy=max-ilp"


@pytest.fixture
def wrapper(llc, tmp_path):
    def write(name, options="", then=""):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\n"{llc.path}" {options} "$@" {then}\n')
        path.chmod(0o755)
        return path

    return write


def test_each_build_gives_its_own_order_or_says_why_not(wrapper):
    # Another version of LLVM numbers its registers otherwise.
    renumbered = wrapper(
        "renumbered",
        MAX_ILP,
        r"| sed -E 's/%([0-9])/%1\1/g; s/id: ([0-9]+), class/id: 1\1, class/'",
    )
    other = wrapper("other", then="| sed s/V_MFMA_F32/V_MFMA_I32/")
    broken = wrapper("broken", "-no-such-option")
    builds = [wrapper("old"), wrapper("ilp", MAX_ILP), renumbered, other, broken]
    result = compare(GEMM, llc=builds, effort=0)

    assert result.builds == ["old", "ilp", "renumbered", "other", "broken"]
    differing = set()
    for region in result.regions:
        rows = region.heuristics
        assert rows["old"] == rows["llvm"]
        assert rows["ilp"] == rows["renumbered"] == rows["llvm:max-ilp"]
        has_mfma = any("V_MFMA" in issue.text for issue in region.schedule)
        assert not (has_mfma and "other" in rows)
        differing |= {region.name} if rows["old"].cycles != rows["ilp"].cycles else set()
    assert any("other" in region.heuristics for region in result.regions)
    mismatch, failure = result.warnings
    assert re.match(r"other selects other instructions .* no row there; .*V_MFMA_I32", mismatch)
    assert failure.startswith("broken is left out: llc failed")

    changes = {one.region: one for one in result.changes if one.after.build == "ilp"}
    assert changes.keys() >= differing != set()
    for region in (one for one in result.regions if one.name in differing):
        change, rows = changes[region.name], region.heuristics
        assert change.verdict == ("worse", "better")[rows["ilp"].cycles < rows["old"].cycles]
        assert change.after.gap == rows["ilp"].cycles - region.lower_bound


def test_a_folder_lists_what_changed_between_two_builds(wrapper, tmp_path):
    (folder := tmp_path / "kernels").mkdir()
    shutil.copy(GEMM, folder)
    builds = "--llc", wrapper("old/llc"), "--llc", wrapper("new/llc", MAX_ILP)
    done = run("compare", folder, *builds, "--effort", 0)
    assert done.returncode == 0, done.stderr
    assert re.search(r"From old/llc to new/llc: \d+ better, \d+ worse, .* 0 not comp", done.stdout)
    assert re.search(r"gemm\.ll\s+\S*bb\.\d.*(better|worse)", done.stdout)


def test_a_build_never_takes_the_name_of_another_row(wrapper):
    paths = [wrapper("a/llvm"), wrapper("b/bin/llc"), wrapper("c/bin/llc")]
    assert [one.name for one in builds_at(paths * 2)] == ["a/llvm", "b/bin/llc", "c/bin/llc"]


def test_what_is_no_build_or_no_ir_is_refused(llc, tmp_path):
    assert "no such program" in error_of("compare", GEMM, "--llc", tmp_path / "missing")
    with pytest.raises(InputError, match="is not executable"):
        compare(GEMM, llc=GEMM)
    with pytest.raises(InputError, match="this is no llc with the AMDGPU target"):
        compare(GEMM, llc="true")
    with pytest.raises(InputError, match="this is JSON; --llc needs LLVM IR"):
        compare(EXAMPLES / "lds_loop.json", llc=llc.path)
