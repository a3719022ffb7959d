"""The runner on a Dask cluster of this machine's own, on loopback."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from batch.scripted import job, statuses, waiting_at, written
from support import EXAMPLES, eventually, has_ended, run_json

from wavesched.errors import ToolError
from wavesched.jobs.library import workers
from wavesched.jobs.library.runner import Runner


def local_cluster(folder, worker_count):
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder / "dask",
    )


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Its workers stay in another directory, so they cannot open our relative paths."""
    with local_cluster(tmp_path, 2) as started:
        monkeypatch.chdir(tmp_path)
        yield started.scheduler_address


def test_a_killed_workers_file_goes_to_another(cluster, tmp_path):
    gate, runner = tmp_path / "gate", Runner(cluster=cluster)
    files = written(Path(), f"wait {gate}", "crash", "refuse", "b", "c")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(runner.run, job(), files)
        try:
            (pid,) = eventually(lambda: waiting_at(gate))
            psutil.Process(pid).parent().kill()
            eventually(lambda: has_ended(pid))
            gate.touch()
            rows, results = running.result(timeout=120)
        finally:
            runner.cancelled.set()
    assert statuses(rows) == ["done", "failed", "failed", "done", "done"]
    assert [result.text for result in results] == [f"wait {gate}", "b", "c"]
    assert len(waiting_at(gate)) == 2


def test_a_cluster_without_workers_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WORKERLESS_SECONDS", 0.3)
    files, said = written(tmp_path, "a"), []
    with local_cluster(tmp_path, 0) as empty:
        address = empty.scheduler_address
        with pytest.raises(ToolError, match=f"no workers; start one with: dask worker {address}"):
            Runner(tmp_path / "results", address, said.append).run(job(), files)
        (row,), _ = Runner(cluster=address).run(job(), files)
    assert "no workers" in said[0]
    assert (row.status, "no workers" in row.error) == ("failed", True)


def test_compare_ships_the_region_and_the_machine_files(cluster):
    shutil.copy(EXAMPLES / "matrix_unit.json", "region.json")
    Path("rules.toml").write_text('extends = "gfx942"\n')
    Path("machine.toml").write_text('hazards = "rules.toml"\n')
    answer = run_json("compare", "region.json", "--machine", "machine.toml", "--cluster", cluster)
    (row,) = answer["files"]
    assert row == {"file": "region.json", "status": "done", "error": None, "cut_short": False}
    assert [region["cycles"] for region in answer["regions"]] == [6]
