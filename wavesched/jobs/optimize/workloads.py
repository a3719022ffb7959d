"""How each function of a module runs: by the user's options, a trace, or the code alone."""

from pathlib import Path

from wavesched.configs.machine import Machine
from wavesched.ir.cold import never_returning
from wavesched.ir.program import Program
from wavesched.jobs.analyze import apply_trace, launch_of
from wavesched.jobs.analyze.inputs import Loaded, Subject, triton_launch
from wavesched.model.throughput.estimate import Workload
from wavesched.model.throughput.launch import Launch
from wavesched.model.throughput.traced import Traced


def workloads_of(
    program: Program, machine: Machine, given: Launch, source: Path | None, traces: Loaded | None
) -> tuple[dict[str, Workload], list[str]]:
    """Each function's, as `analyze` would time it, and notes on where the figures came from."""
    loaded = Loaded(source or Path("the code"), [], [])
    stated = triton_launch(source, program, loaded.warnings) if source else Launch()
    for function in program.functions:
        sized = machine.with_wave_size(function.wave_size)
        loaded.subjects.append(Subject(function, sized, {}, lambda _: None, stated))
    if traces:
        apply_trace(loaded, traces, given)
    no_return, workloads = never_returning(program.functions), {}
    for subject in loaded.subjects:
        function, launch = subject.function, launch_of(subject, given)
        traced = Traced.of(function, subject.paths) if subject.paths else None
        workloads[function.name] = Workload(function, machine, launch, no_return, traced)
    return workloads, loaded.warnings
