"""The executor on LLVM's code must leave the memory that the same IR leaves on the host."""

import pytest
from generated.kernels import FEATURES, TARGETS, generate
from generated.tiles import generate_tiled
from generated.trials import ESCAPED, STATEMENTS, try_baseline, try_kernel

from wavesched.jobs.optimize.plan import Round


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_each_family_agrees_with_the_host(llc, tmp_path, target):
    seed = TARGETS.index(target)
    for kernel in (generate(seed, target), generate(seed + 100, target, FEATURES)):
        assert try_baseline(kernel, llc, tmp_path).differences == []


@pytest.mark.parametrize(
    ("seed", "statements", "fault"),
    [(79, 10, "MachineSink"), (388, 10, "DPP"), (10800, 5, "clamp")],
)
def test_a_miscompile_is_laid_at_llvms_door(llc, tmp_path, seed, statements, fault):
    (difference,) = try_baseline(generate(seed, statements=statements), llc, tmp_path).differences
    assert fault in difference.stopped_by


@pytest.mark.parametrize("seed", [2, 4, 11, 14])
def test_no_transform_gets_wrong_code_past_the_gate(llc, tmp_path, seed):
    trial = try_kernel(generate(seed, statements=STATEMENTS), llc, tmp_path)
    assert trial.executed > 3
    assert trial.bugs == []
    assert [one for one in trial.differences if one.stopped_by == ESCAPED] == []


@pytest.mark.parametrize("seed", range(4))
def test_no_edit_of_finished_code_changes_the_results(llc, tmp_path, seed):
    trial = try_kernel(generate_tiled(seed), llc, tmp_path, only_finished=True)
    assert trial.executed > 1
    assert (trial.bugs, trial.differences) == ([], [])


class WrongOpcode:
    name, stage = "wrong opcode", "post-ra"

    def apply(self, parent, contest, deadline):
        wrong = parent.assembly.replace("s_mul_i32", "s_add_i32")
        yield contest.admit(self.name, self.stage, parent, parent.recipe, wrong)


def test_a_wrong_candidate_is_listed_with_what_stopped_it(llc, tmp_path, monkeypatch):
    plan = [Round("", [WrongOpcode()], lambda contest: [contest.baseline], 1)]
    monkeypatch.setattr("contests.llc_plan", lambda *_: plan)
    (difference,) = try_kernel(generate(0, ("gfx942", 64), ()), llc, tmp_path).differences
    assert difference.steps == ("wrong opcode",)
    assert difference.stopped_by.startswith("execution")
