"""Takes one generated kernel through every transform, and executes every candidate.

The right memory comes from the host, and the launch is fixed. So a wrong candidate is found without
the gate's help, and the gate is then asked whether it would have stopped it.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

import numpy as np
from contests import held, module_contests

from generated.host import run_on_executor, run_on_host
from generated.kernels import NAME
from wavesched.formats.asm.reader import read_program
from wavesched.formats.asm.splice import spliced
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.transforms.llvm_options import COMBINABLE, POST_RA_OPTIONS
from wavesched.verify.executor.faults import Stop
from wavesched.verify.executor.wave import Schedule

EFFORT = 0.01
STATEMENTS = 5  # time grows with size, and most faults show in small kernels
ESCAPED = "nothing"
# Miscompiles of LLVM 22.1.8 that these kernels meet, by the option that avoids each.
LLVM_FAULTS = {
    "-disable-machine-sink": "MachineSink moves an LDS load out of a loop, past a barrier",
    "-amdgpu-dpp-combine=0": "a DPP instruction is commuted, so another source is permuted",
    "-mattr=-dot1-insts,-dot8-insts": "a shift of a product is combined into v_dot4",
    "-opt-disable=si-fold-operands": "SIFoldOperands drops `clamp` as it folds a constant on gfx8",
}


@dataclass(frozen=True)
class Difference:
    seed: int
    function: str
    steps: tuple[str, ...]  # the transforms that made the candidate; none for LLVM's own code
    symptom: str
    stopped_by: str
    assembly: str


@dataclass
class Trial:
    steps: list[str] = field(default_factory=list)  # the last transform of each candidate
    executed: int = 0  # candidates with equal code are executed once
    differences: list[Difference] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)  # what the contest's own checks rejected


def symptom_of(kernel, program, expected):
    """How the code goes wrong when memory is as late as it may be, or None if it does not."""
    schedule = Schedule(late=True, backwards=kernel.seed % 2 == 1, seed=kernel.seed % 3)
    try:
        buffers = run_on_executor(kernel, program, schedule)
    except Stop as stop:
        return f"stops: {stop}"
    wrong = sum(np.count_nonzero(a != b) for a, b in zip(buffers, expected, strict=True))
    return f"{wrong} wrong words" if wrong else None


def _stopped_by(contest, candidate, kernel, expected):
    mended = contest.mended(candidate)
    if mended is not candidate and not symptom_of(kernel, mended.program, expected):
        return "mending its waits"
    ruling = contest.ruling(mended)
    if not ruling.faults:
        return ESCAPED
    return (
        f"{'execution' if ruling.verdict == 'different' else 'a static check'}: {ruling.faults[0]}"
    )


def _written(kernel, folder):
    path = folder / f"{kernel.seed}.ll"
    path.write_text(kernel.text)
    return path


def _llvm_fault(kernel, llc, module, expected):
    """The known fault of LLVM without which the code is right, if there is one."""
    for option, fault in LLVM_FAULTS.items():
        if not symptom_of(kernel, read_program(llc.compile(module, option)), expected):
            return f"nothing, as LLVM's own code is wrong: {fault}"
    return ESCAPED


def _trial_of_baseline(kernel, llc, module, assembly, expected):
    trial = Trial(["LLVM"], executed=1)
    if symptom := symptom_of(kernel, read_program(assembly), expected):
        cause = _llvm_fault(kernel, llc, module, expected)
        trial.differences.append(Difference(kernel.seed, NAME, (), symptom, cause, assembly))
    return trial


def try_baseline(kernel, llc, folder):
    """Only LLVM's own code, beside the host."""
    module = load_module(_written(kernel, folder))
    return _trial_of_baseline(kernel, llc, module, llc.compile(module), run_on_host(kernel))


def _short_plan(plan, random):
    """Every kind of transform, but only one of LLVM's options and one parent in each round."""
    options = [*COMBINABLE, *POST_RA_OPTIONS]
    options.remove(random.choice(options))

    def one_parent(stage, contest):
        parents = stage.parents(contest)
        return random.sample(parents, min(1, len(parents)))

    return [
        replace(
            stage,
            transforms=[one for one in stage.transforms if one not in options],
            parents=partial(one_parent, stage),
            tailored=lambda contest, transform, parent: transform,  # whether or not it may gain
        )
        for stage in plan
        if stage.transforms is not COMBINABLE
    ]


def try_kernel(kernel, llc, folder):
    contests = module_contests(llc, _written(kernel, folder), effort=EFFORT)
    contests.plan = _short_plan(contests.plan, Random(f"plan {kernel.seed}"))
    baseline, expected = contests.gate, run_on_host(kernel)
    trial = _trial_of_baseline(kernel, llc, contests.module, baseline.assembly, expected)
    if trial.differences:
        return trial
    for function in baseline.program.functions:
        contest = held(contests, function.name)
        trial.bugs += contest.remarks.bugs
        seen = {contest.baseline.assembly}
        for candidate in contest.entries[1:]:
            trial.steps.append(candidate.step)
            if candidate.assembly in seen:
                continue
            seen.add(candidate.assembly)
            trial.executed += 1
            program = candidate.program
            if NAME not in program.by_name:  # a callee has its contest without the kernel
                text = spliced(baseline.assembly, {function.name: candidate.assembly})
                program = read_program(text)
            if symptom := symptom_of(kernel, program, expected):
                steps = tuple(one.step for one in candidate.lineage if one.parent)
                stopped_by = _stopped_by(contest, candidate, kernel, expected)
                trial.differences.append(
                    Difference(
                        kernel.seed, function.name, steps, symptom, stopped_by, candidate.assembly
                    )
                )
    return trial
