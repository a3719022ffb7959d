"""Whatever the proof accepts must run the same. Compiled kernels are edited at random to see."""

import os
import re
from random import Random

import numpy as np
import pytest
from generated.host import run_on_executor
from generated.kernels import FEATURES, NAME, generate
from generated.tiles import generate_tiled

from wavesched.checks.executor.wave import Schedule
from wavesched.checks.values import unproved_change
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.ir.opcodes import Kind

SEEDS = range(int(os.environ.get("WAVESCHED_TEST_SEEDS", "6")))
MUTANTS = 30


def move(lines, ops, random):
    """One instruction goes a little way up or down, perhaps into another block."""
    index = random.randrange(len(ops) - 1)
    target = ops[min(max(0, index + random.choice((-9, -4, -2, -1, 2, 3, 5, 10))), len(ops) - 1)]
    text, lines[ops[index].line - 1] = lines[ops[index].line - 1], ""
    lines[target.line - 1] = f"{text}\n{lines[target.line - 1]}"


def rename(lines, ops, random):
    """A result gets another register, as do its mentions up to some later instruction."""
    single = [i for i, op in enumerate(ops) if op.defs[:1] and op.defs[0].name in ("v", "s")]
    single = [index for index in single if ops[index].defs[0].width == 1]
    index = random.choice(single)
    old = ops[index].defs[0]
    new = random.choice([ops[i].defs[0] for i in single if ops[i].defs[0].name == old.name])
    pattern = re.compile(rf"\b{old}\b")
    lines[ops[index].line - 1] = pattern.sub(str(new), ops[index].text, count=1)
    for op in ops[index + 1 :]:
        opcode, comma, sources = op.text.partition(",")
        is_last = old in op.defs and random.random() < 0.8
        if is_last:
            lines[op.line - 1] = opcode + comma + pattern.sub(str(new), sources)
            return
        lines[op.line - 1] = pattern.sub(str(new), op.text)


def delete(lines, ops, random):
    skips = [op for op in ops if op.mnemonic == "s_cbranch_execz" or op.kind is Kind.WAIT]
    lines[random.choice(random.choice((skips, ops[:-1]))).line - 1] = ""


def commute(lines, ops, random):
    op = random.choice([op for op in ops if len(op.operands) == 3 and "::" not in op.text])
    result, first, second = op.operands
    if first[0] == second[0] in "vs" and ("[" in first) == ("[" in second) and op.defs:
        lines[op.line - 1] = f"{op.opcode} {result}, {second}, {first}"


def kernel_of(seed):
    if seed % 4 == 3:
        return generate_tiled(seed, statements=5)
    features = {name for name in FEATURES if Random(f"{name}{seed}").random() < 0.4}
    return generate(seed, features=features - {"calls"} | {"branches", "loops"}, statements=4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_proved_mutant_runs_the_same(seed, llc, tmp_path):
    kernel, random = kernel_of(seed), Random(seed)
    (tmp_path / "k.ll").write_text(kernel.text)
    text = llc.compile(load_module(tmp_path / "k.ll"))
    program = read_program(text)
    baseline, machine = program.function(NAME), load_machine(program.target_id)
    schedules = Schedule(), Schedule(late=True, backwards=True, seed=1)
    expected = [run_on_executor(kernel, program, schedule) for schedule in schedules]
    # Proved edits accumulate, so one run at the end tests them all.
    proved = 0
    for _ in range(MUTANTS):
        lines = text.split("\n")
        ops = list(program.function(NAME).ops())
        random.choice((move, move, rename, rename, delete, commute))(lines, ops, random)
        mutant = read_program(edited := "\n".join(lines))
        if not unproved_change(baseline, mutant.function(NAME), machine):
            text, program, proved = edited, mutant, proved + 1
    assert 0 < proved < MUTANTS
    for schedule, buffers in zip(schedules, expected, strict=True):
        assert all(map(np.array_equal, run_on_executor(kernel, program, schedule), buffers)), text
