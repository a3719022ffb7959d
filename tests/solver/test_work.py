"""Work is counted: neither cores nor hash seeds change a result, and a cut is reported."""

import json
import os
import sys
from dataclasses import dataclass

import pytest
from pipelines.hinted import typed
from support import EXAMPLES, KERNELS, run

import wavesched
from wavesched.clock import Budget, Deadline
from wavesched.errors import ToolError
from wavesched.report.schedules import compare_report
from wavesched.solver.rounds import run_rounds
from wavesched.toolchain import process

GEMM = EXAMPLES / "gemm.ll"


@dataclass
class Endless:
    """Each round costs twice the last, and is worth half as much."""

    worth: float
    rounds: int = 0

    @property
    def promise(self):
        return self.worth / 2**self.rounds

    @property
    def next_work(self):
        return 2**self.rounds

    def step(self, deadline):
        self.rounds += 1
        return self.next_work / 2


@pytest.mark.parametrize("cores", [1, 2, 7])
def test_rounds_go_to_the_promising_until_the_work_is_spent(cores):
    searches, deadline = [Endless(64), Endless(8), Endless(0)], Deadline.of(None)
    assert run_rounds(searches, deadline, work=78, cores=cores) == 78
    assert ([search.rounds for search in searches], deadline.cut_short) == ([6, 4, 0], False)


def test_a_deadline_is_met_only_by_work_that_was_left():
    job = Deadline.of(0)
    idle, busy = job.part(), job.part()
    run_rounds([Endless(0)], idle)
    assert not job.cut_short
    run_rounds([Endless(1)], busy)
    assert (idle.cut_short, busy.cut_short, job.cut_short) == (False, True, True)


def test_a_share_of_a_budget_leaves_its_rest_to_the_whole():
    whole = Budget(100, Deadline.of(None))
    whole.share(0.5).spend(10)
    (part := whole.share(0.5)).spend(45)
    assert (part.is_spent, whole.is_spent, whole.left) == (True, False, 45)


def test_cores_and_hash_seeds_change_nothing():
    def answer(cores):
        environment = os.environ | {"WAVESCHED_CORES": cores, "PYTHONHASHSEED": cores}
        options = "--phase", "post-ra", "--effort", "0.03", "--json"
        result = json.loads(run("solve", GEMM, *options, env=environment).stdout)
        assert not result["cut_short"]
        return [region | {"seconds": 0} for region in result["regions"]]

    assert answer("1") == answer("5")


def test_more_effort_proves_more():
    none, some = (wavesched.solve(GEMM, effort=effort) for effort in (0, 1))
    assert [one.regions[0].status for one in (none, some)] == ["feasible", "optimal"]
    assert not (none.cut_short or some.cut_short)


def test_a_time_limit_says_what_it_skipped():
    result = wavesched.compare(GEMM, time_limit=0)
    assert result.cut_short
    assert "the order of llvm:max-ilp" in result.skipped
    assert any("regions unproved" in work for work in result.skipped)
    verdicts = wavesched.pipeline(typed("r0 m0", "r0>m0", "mfma ds_read"), time_limit=0)
    assert (verdicts.cut_short, verdicts.skipped[0]) == (True, "the rest of assigning groups")


def test_no_total_for_a_strategy_that_ran_on_some_regions():
    result = wavesched.compare(KERNELS / "pipeline_missed.ll", effort=0)
    *_, totals = (part for part in compare_report(result).renderables if hasattr(part, "columns"))
    rows = {name: cells for name, *cells in zip(*(c.cells for c in totals.columns), strict=True)}
    assert rows["llvm"][0].isdecimal()
    assert rows["llvm-greedy"][0] == "-"
    assert rows["llvm-greedy"][-1].startswith("no total: ran on 1 of")


@pytest.mark.parametrize("code", ["while True: pass", "import time; time.sleep(600)"])
def test_a_tool_that_spins_or_stands_still_is_stopped(monkeypatch, code):
    monkeypatch.setattr(process, "PATIENCE_SECONDS", 0.2)
    with pytest.raises(ToolError, match="seems to hang"):
        process.run("tool", [sys.executable, "-c", code], "")


def test_a_larger_time_limit_gives_a_tool_longer(monkeypatch):
    monkeypatch.setattr(process, "PATIENCE_SECONDS", 0)
    with process.patient_until(Deadline.after(600)):
        assert process.run("tool", ["sh", "-c", "sleep 1.2; cat"], "done").text == "done"


def test_a_tool_that_the_deadline_stops_cuts_the_job_short():
    deadline = Deadline.after(0.1)
    with pytest.raises(ToolError, match="within the time limit"):
        process.run("tool", ["sleep", "600"], "", deadline)
    assert deadline.cut_short
