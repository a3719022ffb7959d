"""Takes one generated kernel through every transform, and executes every candidate.

The right memory comes from the host, and the launch is fixed. So a wrong candidate is found without
the gate's help, and the gate is then asked whether it would have stopped it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

import numpy as np
from contests import held, module_contests

from generated.host import run_on_executor, run_on_host
from generated.kernels import NAME
from wavesched.checks.executor.faults import Stop
from wavesched.checks.executor.wave import Schedule
from wavesched.checks.values import unproved_change
from wavesched.formats.asm.reader import read_program
from wavesched.formats.asm.splice import spliced
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.optimize.plan import Round
from wavesched.transforms.finished.skips import without_skips
from wavesched.transforms.finished.unpack import unpacked
from wavesched.transforms.llvm_options import COMBINABLE, POST_RA_OPTIONS
from wavesched.transforms.reschedule.transform import Reschedule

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
    baseline: str = ""  # LLVM's own code
    executed: int = 0  # candidates with equal code are executed once
    differences: list[Difference] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)  # what the contest's own checks rejected


def symptom_of(kernel, program, expected, late=True):
    """How the code goes wrong when memory is as late, or as early, as it may be; None if not."""
    schedule = Schedule(late, backwards=(kernel.seed % 2 == 1) == late, seed=kernel.seed % 3)
    try:
        buffers = run_on_executor(kernel, program, schedule)
    except Stop as stop:
        return f"stops: {stop}"
    wrong = sum(np.count_nonzero(a != b) for a, b in zip(buffers, expected, strict=True))
    return f"{wrong} wrong words" if wrong else None


def _symptom_of_candidate(kernel, candidate, program, expected):
    """Late memory hides a load that was moved above the last reader of its register."""
    if candidate.stage == "finished" and (early := symptom_of(kernel, program, expected, False)):
        return early
    return symptom_of(kernel, program, expected)


def _expected(kernel, program):
    """The host has no matrix instructions, so there LLVM's own code has to stand in for it."""
    if "matrices" in kernel.features:
        return run_on_executor(kernel, program, Schedule(seed=3))
    return run_on_host(kernel)


def _stopped_by(contest, candidate, kernel, expected):
    mended = contest.mended(candidate)
    if mended is not candidate and not _symptom_of_candidate(
        kernel, mended, mended.program, expected
    ):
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


def _trial_of_baseline(kernel, llc, module, assembly, program, expected):
    trial = Trial(["LLVM"], assembly, executed=1)
    if symptom := symptom_of(kernel, program, expected):
        cause = _llvm_fault(kernel, llc, module, expected)
        trial.differences.append(Difference(kernel.seed, NAME, (), symptom, cause, assembly))
    return trial


def try_baseline(kernel, llc, folder):
    """Only LLVM's own code, beside the host."""
    module = load_module(_written(kernel, folder))
    program = read_program(assembly := llc.compile(module))
    return _trial_of_baseline(kernel, llc, module, assembly, program, _expected(kernel, program))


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


@dataclass(frozen=True)
class _Rewrite:
    """A rewrite of finished code, made whether or not it would gain."""

    name: str
    rewrite: Callable
    stage: str = "finished"

    def apply(self, parent, contest, deadline):
        text = self.rewrite(parent.assembly, parent.function, contest.machine)
        if text != parent.assembly:
            yield contest.admit_finished(self.name, parent, text)


_REWRITES = (_Rewrite("unpacked", unpacked), _Rewrite("without skips", without_skips))


def _finished_plan(machine, work):
    """Each edit starts from a leading compile. Then some edit's result is rescheduled."""

    def edits(contest):
        return [one for one in contest.entries if one.step in {edit.name for edit in _REWRITES}]

    ordering = [Reschedule(work=work)] * Reschedule.covers(machine)
    return [
        Round("", [*_REWRITES, *ordering], lambda contest: contest.best(2), 1),
        Round("", ordering, edits, 1),
    ]


def try_kernel(kernel, llc, folder, only_finished=False):
    """With `only_finished`, just the transforms of finished code run, and search for longer."""
    contests = module_contests(llc, _written(kernel, folder), effort=EFFORT)
    plan = [] if only_finished else [turn for turn in contests.plan if not _is_finished(turn)]
    plan += _finished_plan(contests.gate.machine, work=3 if only_finished else 1)
    contests.plan = _short_plan(plan, Random(f"plan {kernel.seed}"))
    gate = contests.gate
    expected = _expected(kernel, gate.program)
    trial = _trial_of_baseline(kernel, llc, contests.module, gate.assembly, gate.program, expected)
    for function in () if trial.differences else gate.program.functions:
        _judge_entries(held(contests, function.name), kernel, expected, trial)
    return trial


def _is_finished(turn):
    return all(transform.stage == "finished" for transform in turn.transforms)


def _judge_entries(contest, kernel, expected, trial):
    trial.bugs += contest.remarks.bugs
    name, seen = contest.name, {contest.baseline.assembly}
    for candidate in contest.entries[1:]:
        trial.steps.append(candidate.step)
        if candidate.assembly in seen:
            continue
        seen.add(candidate.assembly)
        trial.executed += 1
        program = candidate.program
        if NAME not in program.by_name:  # a callee has its contest without the kernel
            program = read_program(spliced(contest.gate.assembly, {name: candidate.assembly}))
        steps = tuple(one.step for one in candidate.lineage if one.parent)
        if symptom := _symptom_of_candidate(kernel, candidate, program, expected):
            stopped_by = _stopped_by(contest, candidate, kernel, expected)
        elif faults := _static_faults(contest, candidate):
            symptom, stopped_by = "the right results", f"a static check: {faults[0]}"
        else:
            continue
        trial.differences.append(
            Difference(kernel.seed, name, steps, symptom, stopped_by, candidate.assembly)
        )


def _static_faults(contest, candidate):
    """Of an edit of finished code: what the executor cannot see, and what would cost its gain."""
    if candidate.stage != "finished":
        return []
    gate, compiled = contest.gate, candidate.last_compiled
    if unproved := unproved_change(compiled.function, candidate.function, contest.machine):
        return [unproved]
    faults = gate.code_faults(candidate.program, contest.name)
    return [] if faults and gate.code_faults(compiled.program, contest.name) else faults
