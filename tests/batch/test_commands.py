"""`compare`, `optimize` and `lsr tune` on directories."""

import io
import json
import re
import shutil
from contextlib import redirect_stderr

import pytest
from input.samples import invoke
from support import EXAMPLES, KERNELS, run, unwrapped

SMALL = KERNELS / "nops_fillable.ll"


@pytest.fixture
def library(tmp_path):
    root = tmp_path / "mes noyaux é"
    (root / "deep").mkdir(parents=True)
    shutil.copy(SMALL, root / "deep" / "good.ll")
    (root / "broken.ll").write_text(SMALL.read_text().replace("ret void", "return"))
    return root


def incomplete(*arguments):
    """What a run prints if only broken.ll fails."""
    with redirect_stderr(io.StringIO()) as log:
        status, output = invoke(*arguments)
    assert status == 2
    assert re.search(r"broken\.ll: (LLVM|llc) failed", unwrapped(log.getvalue()))
    return output


def test_compare_lists_all_regions_and_reuses_them(library):
    arguments = "compare", library, "--rounds", 0
    answer = json.loads(incomplete(*arguments, "--json"))
    assert [row["status"] for row in answer["files"]] == ["failed", "done"]
    (region,) = answer["regions"]
    assert region["file"] == str(library / "deep" / "good.ll")
    assert region["cycles"] <= region["heuristics"]["llvm"]["cycles"]
    assert "1 failed, 1 reused" in incomplete(*arguments)


def test_optimize_mirrors_the_tree_and_restores_a_lost_output(library, tmp_path, llc):
    out, page = tmp_path / "new" / "out", tmp_path / "report.html"
    arguments = "optimize", library, "-o", out, "--effort", 0
    (kernel,) = json.loads(incomplete(*arguments, "--json"))["kernels"]
    (output,) = out.rglob("*.*")
    assert kernel["output"] == str(output) == str(out / "deep" / "good.s")
    assert "s_endpgm" in (assembly := output.read_text())
    output.unlink()
    assert "1 failed, 1 reused" in incomplete(*arguments, "--html", page)
    assert output.read_text() == assembly
    assert "v_mfma" in page.read_text()


def test_a_result_that_was_cut_short_is_not_reused(library, tmp_path, llc):
    arguments = "optimize", library, "-o", tmp_path / "out", "--time-limit", 0, "--json"
    for _ in range(2):
        answer = json.loads(incomplete(*arguments))
        assert [row["status"] for row in answer["files"]] == ["failed", "done"]
        assert answer["cut_short"]
        assert answer["kernels"][0]["skipped"]


def test_tune_weighs_the_files_that_it_could_read(tmp_path):
    shutil.copy(EXAMPLES / "lsr_candidates.json", tmp_path / "good.json")
    (tmp_path / "cut.json").write_text('{"loops": [')
    done = run("lsr", "tune", tmp_path, "--json")
    answer, alone = json.loads(done.stdout), invoke("lsr", "tune", tmp_path / "good.json", "--json")
    assert (done.returncode, alone[0]) == (2, 0)
    assert "cut.json: invalid JSON" in unwrapped(done.stderr)
    assert answer["orders"] == json.loads(alone[1])["orders"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", SMALL], "is not a directory"),
        (["-o", "all.s"], "must be a directory"),
        (["--results", SMALL], "is not a directory"),
        (["--measure", "true"], "takes one file"),
        (["--cpu", "gfx94"], "unknown CPU"),
    ],
)
def test_a_mistake_that_would_fail_every_file_is_said_once(library, llc, options, message):
    status, error = invoke("optimize", library, *options)
    assert status == 2
    assert message in error
