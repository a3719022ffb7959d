"""The executor on LLVM's code must leave the memory that the same IR leaves on the host."""

import pytest
from generated.host import run_on_host
from generated.kernels import FEATURES, TARGETS, generate
from generated.trials import ESCAPED, STATEMENTS, symptom_of, try_baseline, try_kernel

from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_each_family_agrees_with_the_host(llc, tmp_path, target):
    seed = TARGETS.index(target)
    for kernel in (generate(seed, target), generate(seed + 100, target, FEATURES)):
        assert try_baseline(kernel, llc, tmp_path).differences == []


def test_the_host_notices_a_wrong_instruction(llc, tmp_path):
    kernel = generate(0, ("gfx942", 64), features=())
    (tmp_path / "k.ll").write_text(kernel.text)
    assembly = llc.compile(load_module(tmp_path / "k.ll"))
    assert "s_mul_i32" in assembly
    wrong = read_program(assembly.replace("s_mul_i32", "s_add_i32"))
    assert symptom_of(kernel, wrong, run_on_host(kernel))


@pytest.mark.parametrize(("seed", "fault"), [(79, "MachineSink"), (388, "DPP")])
def test_a_miscompile_is_laid_at_llvms_door(llc, tmp_path, seed, fault):
    (difference,) = try_baseline(generate(seed), llc, tmp_path).differences
    assert fault in difference.stopped_by


@pytest.mark.parametrize("seed", [2, 4, 11, 14])
def test_no_transform_gets_wrong_code_past_the_gate(llc, tmp_path, seed):
    trial = try_kernel(generate(seed, statements=STATEMENTS), llc, tmp_path)
    assert trial.executed > 3
    assert trial.bugs == []
    assert [one for one in trial.differences if one.stopped_by == ESCAPED] == []
