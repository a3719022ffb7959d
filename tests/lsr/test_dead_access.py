"""LLVM's strength reduction may delete a buffer load that only fed dead code."""

from generated.kernels import generate
from generated.trials import STATEMENTS, try_kernel


def test_variants_are_still_made_and_right(llc, tmp_path):
    trial = try_kernel(generate(10990, statements=STATEMENTS), llc, tmp_path)
    assert (trial.bugs, trial.differences) == ([], [])
    assert "no LSR" in trial.steps
