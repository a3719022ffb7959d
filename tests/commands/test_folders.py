"""`hazards`, `analyze` and `pipeline` as gates of a CI job."""

import json
import shutil
import subprocess

import pytest
from support import EXAMPLES, KERNELS, error_of, run, run_json, unwrapped

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n'
CLEAN = f"{TARGET}k:\nv_mov_b32 v0, 1\ns_endpgm\n"
UNWAITED = f"{TARGET}k:\nds_read_b32 v0, v1\nv_mov_b32 v2, v0\ns_endpgm\n"
UNREAD = f"{TARGET}k:\nv_from_the_future v0\ns_endpgm\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "clean.S").write_text(CLEAN)
    (tmp_path / "notes.txt").write_text("no kernel")
    return tmp_path


def outcome(*arguments):
    done = run(*arguments, "--json")
    document = json.loads(done.stdout)
    statuses = {row["file"].rpartition("/")[2]: row["status"] for row in document["files"]}
    return done.returncode, statuses, document["results"], unwrapped(done.stderr)


def test_hazards_gives_the_worst_status_and_every_result(folder, linker):
    command = [linker.assembler.path, "-triple=x86_64-linux", "-filetype=obj", "-o", "host.o"]
    subprocess.run(command, input=b"", cwd=folder, check=True)
    assert outcome("hazards", folder)[:2] == (0, {"clean.S": "done"})

    (folder / "unwaited.s").write_text(UNWAITED)
    done = run("hazards", folder)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "1 violation in 1 of 2 files.")

    (folder / "cut.hsaco").write_bytes(b"\x7fELF")
    (folder / "unread.s").write_text(UNREAD)
    status, statuses, results, errors = outcome("hazards", folder)
    assert status == 2
    assert [name for name in statuses if statuses[name] == "failed"] == ["cut.hsaco", "unread.s"]
    assert results[-1] == json.loads(run("hazards", folder / "unwaited.s", "--json").stdout)
    assert errors.count("wavesched: ") == 2


def test_analyze_takes_a_folder_of_kernels(folder):
    (folder / "empty.s").touch()
    status, statuses, results, errors = outcome("analyze", folder, "--waves", 2)
    assert (status, statuses) == (2, {"clean.S": "done", "empty.s": "failed"})
    assert results == [run_json("analyze", folder / "deep" / "clean.S", "--waves", 2)]
    assert errors == f"wavesched: {folder}/empty.s: the file is empty"
    assert "clean.S" in run("analyze", folder / "deep").stdout


def test_pipeline_fails_only_on_the_verdicts_named(tmp_path):
    region = shutil.copy(EXAMPLES / "pipeline_impossible.json", tmp_path)
    assert run("pipeline", region, "--fail-on", "missed").returncode == 0
    assert run("pipeline", KERNELS / "pipeline_missed.ll", "--fail-on", "missed").returncode == 1
    done = run("pipeline", tmp_path, "--fail-on", "missed", "--fail-on", "IMPOSSIBLE")
    assert done.returncode == 1
    assert unwrapped(done.stderr).endswith("is impossible")

    (tmp_path / "bad.json").write_text("{")
    status, statuses, [result], _ = outcome("pipeline", tmp_path, "--fail-on", "impossible")
    assert (status, statuses["bad.json"]) == (2, "failed")
    assert result["pipelines"][0]["verdict"] == "impossible"


def test_options_for_one_file_are_refused_with_a_folder(folder):
    assert "one input file" in error_of("hazards", folder, "-o", folder / "out.s")
    assert "one input file" in error_of("pipeline", folder, "--html", folder / "out.html")
    assert "needs a file" in error_of("analyze", folder, folder / "deep" / "clean.S")
