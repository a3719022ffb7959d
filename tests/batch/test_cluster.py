"""The runner on a Dask cluster of this machine's own, on loopback."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from batch.scripted import job, statuses, waiting_at, written
from support import EXAMPLES, eventually, has_ended, run_json

from wavesched.jobs.library.runner import Runner


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Its workers stay in another directory, so they cannot open our relative paths."""
    with pytest.importorskip("distributed").LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    ) as started:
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


def test_compare_ships_the_region_and_the_machine_files(cluster):
    shutil.copy(EXAMPLES / "matrix_unit.json", "region.json")
    Path("rules.toml").write_text('extends = "gfx942"\n')
    Path("machine.toml").write_text('hazards = "rules.toml"\n')
    answer = run_json("compare", "region.json", "--machine", "machine.toml", "--cluster", cluster)
    (row,) = answer["files"]
    assert row == {"file": "region.json", "status": "done", "error": None, "cut_short": False}
    assert [region["cycles"] for region in answer["regions"]] == [6]
