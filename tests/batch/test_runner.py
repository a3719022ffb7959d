"""The runner on this machine's cores, with a job that misbehaves on request."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from batch.scripted import job, statuses, waiting_at, written
from support import eventually, has_ended

from wavesched import cache
from wavesched.errors import InputError, ToolError
from wavesched.jobs.library import runner as runner_module
from wavesched.jobs.library.discovery import find_files, mirrored
from wavesched.jobs.library.runner import Runner


def test_each_failure_costs_only_its_own_row(tmp_path):
    files = written(tmp_path, "first", "crash", "refuse", "bug", "", "last")
    rows, results = Runner().run(job(), files)
    assert [result.text for result in results] == ["first", "last"]
    assert [row.error for row in rows] == [
        None,
        "its process died: Killed",
        "line 1: refused",
        "internal error, please report it: KeyError: 'oops'",
        "the file is empty",
        None,
    ]


def test_a_hang_is_ended(tmp_path):
    (row,), _ = Runner(overtime=1).run(job(), written(tmp_path, f"wait {tmp_path / 'never'}"))
    assert (row.status, row.error) == ("failed", "no answer within 1 s")


@pytest.mark.parametrize(("count", "cores"), [(1, 4), (2, 2), (4, 1)])
def test_the_cores_are_shared_out(tmp_path, monkeypatch, count, cores):
    monkeypatch.setenv("WAVESCHED_CORES", "4")
    _, results = Runner().run(job(), written(tmp_path, *["x"] * count))
    assert [result.cores for result in results] == [cores] * count


def test_a_result_is_reused_only_while_nothing_changes(tmp_path, monkeypatch):
    runner, (file, setting) = Runner(tmp_path / "results"), written(tmp_path, "a", "b")

    def outcome(**options):
        (row,), (result,) = runner.run(job(also=setting, **options), [file])
        return row.status, result.text

    assert [outcome(), outcome()] == [("done", "ab"), ("reused", "ab")]
    assert outcome(suffix="-") == ("done", "a-b")
    file.write_text("c")
    assert outcome() == ("done", "cb")
    setting.write_text("d")
    assert [outcome(), outcome()] == [("done", "cd"), ("reused", "cd")]
    file.with_suffix(".json").write_text('{"shared": 1024}')  # Triton's account of the launch
    assert [outcome(), outcome()] == [("done", "cd"), ("reused", "cd")]
    for stored in runner.results.iterdir():
        stored.write_text('{"text": ')
    assert outcome() == ("done", "cd")
    monkeypatch.setattr(runner_module, "installed_version", lambda: "another")
    (row,), _ = runner.run(job(also=setting), [file])
    assert "another version" in row.error


def test_a_result_is_not_reused_with_another_compiler(tmp_path):
    runner, files, llc = Runner(tmp_path / "results"), written(tmp_path, "a"), tmp_path / "llc"
    (banner := tmp_path / "banner").write_text("LLVM version 22.1.0")

    def status_with(script):
        llc.write_text(f"#!/bin/sh\n{script}\n")
        llc.chmod(0o755)
        return statuses(runner.run(job(llc=llc), files)[0])[0]

    assert [status_with(f"cat {banner}") for _ in range(2)] == ["done", "reused"]
    banner.write_text("LLVM version 22.1.8")
    assert status_with(f"cat {banner}") == "done"
    assert status_with(f"cat {banner} # rebuilt") == "done"


def test_nothing_in_the_users_directory_of_results_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.SIZE_VARIABLE, "0")
    files = written(tmp_path, "a")
    assert [statuses(Runner(tmp_path).run(job(), files)[0]) for _ in "12"] == [["done"], ["reused"]]


def test_results_that_cannot_be_stored_are_still_given(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cache, "_warnings", [])
    files = written(tmp_path, "a", "b")
    rows, results = Runner(files[0] / "results").run(job(), files)
    assert (statuses(rows), [result.text for result in results]) == (["done"] * 2, ["a", "b"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "cannot use the cache" in line


def test_an_interrupted_run_keeps_what_it_finished_and_resumes(tmp_path):
    gate, runner = tmp_path / "gate", Runner(tmp_path / "results")
    files = written(tmp_path, "quick", f"wait {gate}")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(runner.run, job(), files)
        try:
            (pid,) = eventually(lambda: waiting_at(gate))
            eventually(lambda: list(runner.results.glob("0-*")))
        finally:
            runner.cancelled.set()
    assert statuses(running.result()[0]) == ["done", "interrupted"]
    assert has_ended(pid)
    gate.touch()
    assert statuses(Runner(runner.results).run(job(), files)[0]) == ["reused", "done"]


def test_a_malformed_cluster_address_is_refused(tmp_path):
    with pytest.raises(ToolError, match="--cluster"):
        Runner(cluster="nonsense://127.0.0.1").run(job(), written(tmp_path, "x"))


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_a_directory_gives_its_kernels_and_not_their_metadata(tmp_path):
    *kernels, _, _, region = tree(tmp_path, "a.ll", "b/C.LL", ".git/d.ll", "a.json", "r/e.json")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert find_files([tmp_path, kernels[0]], [".ll"], [".json"]) == kernels
    assert find_files([region.parent], [".ll"], [".json"]) == [region]
    with pytest.raises(InputError, match=r"r: holds no \.ll file"):
        find_files([region.parent], [".ll"])
    with pytest.raises(InputError, match="typo: No such file"):
        find_files([tmp_path, tmp_path / "typo"], [".ll"])


def test_outputs_mirror_the_tree_and_never_collide(tmp_path):
    *files, twin = tree(tmp_path, "a/k.ll", "b/k.ll", "b/k.bc")
    out = tmp_path / "out"
    assert [*mirrored(files, files, out, lambda _: ".s").values()] == [out / "a/k.s", out / "b/k.s"]
    with pytest.raises(InputError, match="would both be written to"):
        mirrored([tmp_path], [*files, twin], out, lambda _: ".s")
