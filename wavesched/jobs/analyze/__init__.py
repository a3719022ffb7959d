"""`analyze`: where a kernel's clocks go, and what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Unpack

from wavesched.errors import InputError, unknown
from wavesched.files import errors_in
from wavesched.ir.opcodes import DS, Kind
from wavesched.jobs.analyze.advice import advice_for, comparison_advice
from wavesched.jobs.analyze.inputs import Loaded, Subject, load, load_trace
from wavesched.jobs.analyze.kernel import analyze_kernel
from wavesched.jobs.target import Target, check_keywords
from wavesched.model.throughput.launch import Launch, check_launch, residents_of
from wavesched.model.throughput.measured import transfer, transfer_to_body
from wavesched.names import symbol_for
from wavesched.results.analyze import AnalyzeResult, FileAnalysis, KernelComparison

_STEADY = (
    0.8  # the mean over the most waves of a trace, from which its occupancy counts as constant
)
_LONGEST_NAME, _MOST_NAMED = 60, 5


def analyze(
    source: str | Path,
    other: str | Path | None = None,
    *,
    function: str | None = None,
    waves: int | None = None,
    workgroup_size: int | None = None,
    lds_bytes: int | None = None,
    barrier_lag: int | None = None,
    trace: str | Path | None = None,
    **target: Unpack[Target],
) -> AnalyzeResult:
    """Time finished code, IR or a thread trace with all resident waves, and compare `other`.

    `trace` supplies trips, branch frequencies and memory times to the kernels that it holds.
    """
    check_keywords(target, Target)
    launch = Launch(waves, workgroup_size, lds_bytes, barrier_lag)
    files = [first := load(Path(source), target)]
    files += [load(Path(other), target, like=first)] if other is not None else []
    if trace is not None:
        cpu = first.subjects[0].machine.target_id
        traces = load_trace(Path(trace), {**target, "cpu": cpu})
        for loaded in files:
            apply_trace(loaded, traces, launch)
    own, *others = (_analyze_file(loaded, function, launch) for loaded in files)
    if not others:
        slowest = max(own.kernels, key=lambda kernel: kernel.clocks)
        return AnalyzeResult(**dict(own), advice=slowest.advice)
    comparison = _compare(own, others[0])
    advice = comparison_advice(comparison)
    return AnalyzeResult(**dict(own), other=others[0], comparison=comparison, advice=advice)


def _analyze_file(loaded: Loaded, name: str | None, given: Launch) -> FileAnalysis:
    name = name and symbol_for(name, (one.function.name for one in loaded.subjects))
    named = [one for one in loaded.subjects if one.function.name == name]
    if not (chosen := loaded.kernels if name is None else named):
        names = [one.function.name for one in loaded.subjects]
        raise InputError(f"{loaded.path}: {unknown('function', name or '', names)}")
    callees = {
        one.function.name: one
        for one in loaded.subjects
        if not (one.function.is_kernel or one.traced)
    }
    kernels, warnings = [], list(loaded.warnings)
    for subject in chosen:
        launch = launch_of(subject, given)
        kernel = analyze_kernel(subject, callees, launch)
        kernel.advice = advice_for(kernel)
        kernels.append(kernel)
        about = f"{_names([subject])}: " if chosen[1:] else ""
        warnings += (about + doubt for doubt in _doubts(subject, callees, launch))
    return FileAnalysis(file=str(loaded.path), kernels=kernels, warnings=warnings)


def launch_of(subject: Subject, given: Launch) -> Launch:
    """The user's options, over what the file says."""
    stated = {key: value for key, value in asdict(given).items() if value is not None}
    launch = replace(subject.launch, **stated)
    check_launch(launch, subject.function, subject.machine)
    return launch


def _doubts(subject: Subject, callees: dict[str, Subject], launch: Launch) -> Iterator[str]:
    function = subject.function
    ops = list(function.ops())
    if unread := [op for op in ops if op.kind is Kind.UNKNOWN]:
        yield f"{unread[0].text!r} and any other unknown instruction count as one issue slot"
    if missing := [name for name in subject.calls if name not in callees]:
        yield f"the time in {missing[0]} is left out, as its code is not here"
    uses_lds = any(op.kind in DS - {Kind.DS_PERMUTE} for op in ops)
    is_known = launch.waves or launch.lds_bytes is not None or function.resources.lds_bytes
    if uses_lds and not is_known:
        yield "the kernel uses LDS but declares none, so fewer waves may fit; pass --lds-bytes"
    if (mean := subject.mean_waves) and mean < _STEADY * (subject.launch.waves or 0):
        yield (
            f"on average only {mean:.1f} waves shared a SIMD in the trace, "
            "so a measured iteration is shorter than one beside all of them"
        )


def _names(subjects: Sequence[Subject]) -> str:
    return ", ".join(one.function.name[:_LONGEST_NAME] for one in subjects[:_MOST_NAMED])


def apply_trace(loaded: Loaded, traces: Loaded, given: Launch) -> None:
    """Functions pair by name, or else if each side has only one. The first dispatch counts."""
    by_name = {one.function.name: one for one in reversed(traces.subjects)}
    pairs = [
        (one, by_name[name]) for one in loaded.subjects if (name := one.function.name) in by_name
    ]
    if not pairs and len(loaded.kernels) == len(by_name) == 1:
        pairs = [(loaded.kernels[0], traces.subjects[0])]
    if not pairs:
        raise InputError(
            f"{traces.path}: no kernel of {loaded.path} is in this trace, "
            f"which holds {_names(list(by_name.values()))}"
        )
    for subject, model in pairs:
        assert model.traced is not None
        # Only the trace shows what dynamic LDS or a small grid left of the occupancy.
        own = residents_of(subject.function, subject.machine, launch_of(subject, given))
        waves = model.launch.waves or own.waves
        if waves < model.function.resources.occupancy:
            subject.launch = replace(subject.launch, waves=min(waves, own.waves))
        subject.mean_waves = model.mean_waves
        with errors_in(traces.path):
            residents = replace(own, waves=round(model.mean_waves or given.waves or waves))
            if subject.body:
                paths = transfer_to_body(model.traced, subject.body, subject.machine, residents)
            else:
                paths = transfer(model.traced, subject.function, subject.machine, residents)
        subject.paths = paths
    traced = [subject for subject, _ in pairs]
    if missed := [one for one in loaded.kernels if one not in traced]:
        loaded.warnings.append(f"the trace has nothing on {_names(missed)}")


def _compare(first: FileAnalysis, second: FileAnalysis) -> list[KernelComparison]:
    by_name = {kernel.name: kernel for kernel in second.kernels}
    pairs = [(kernel, by_name[kernel.name]) for kernel in first.kernels if kernel.name in by_name]
    if len(first.kernels) == len(second.kernels) == 1:
        pairs = [(first.kernels[0], second.kernels[0])]
    if not pairs:
        raise InputError(f"{first.file} and {second.file} have no kernel of the same name")
    return [
        KernelComparison(
            name=one.name,
            other_name=other.name,
            clocks=one.clocks,
            other_clocks=other.clocks,
            speedup=max(round((one.clocks or 1) / (other.clocks or 1), 4), 1e-4),
        )
        for one, other in pairs
    ]
