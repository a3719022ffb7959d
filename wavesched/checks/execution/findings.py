"""Puts what went wrong into words."""

from collections.abc import Callable

from wavesched.checks.execution.divergence import first_divergence, traced
from wavesched.checks.execution.outcomes import Output, observations, word_at, writers
from wavesched.checks.execution.reference import Reference
from wavesched.checks.executor.faults import Fault, NotUnderstood, Stop
from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel, Run
from wavesched.checks.executor.wave import Access, Observation, Schedule
from wavesched.checks.hazards import place_of
from wavesched.ir.code import Block, Op
from wavesched.results.verify import KernelFault

Describe = Callable[[Launch, int], str]  # puts an address into words


def quoted(op: Op) -> str:
    return f"`{op.text}`" + (f" at line {op.line}" if op.line else "")


def stop_fault(stop: Stop, in_baseline: bool) -> KernelFault:
    kind = stop.kind if isinstance(stop, Fault) else "limit"
    message = f"{quoted(stop.op)} {stop}" if stop.op else str(stop)
    return KernelFault(
        kind="unknown" if isinstance(stop, NotUnderstood) else kind,
        message=f"in the baseline, {message}" if in_baseline else message,
        in_baseline=in_baseline,
        instruction=place_of(stop.op) if stop.op else None,
    )


def loop_fault(function: str, header: Block) -> KernelFault:
    return KernelFault(
        kind="coverage",
        message=f"no arguments were found that run the loop {header.name} of {function}",
        instruction=place_of(header.ops[0]) if header.ops else None,
    )


def race_fault(reference: Reference, describe: Describe) -> KernelFault:
    race = reference.race
    assert race
    wrong = reference.kernel, race.one, reference.run(race.one)
    fault = difference_fault(wrong, reference, race.other, race.outputs, describe)
    message = f"the baseline races with itself, depending on {race.cause}: {fault.message}"
    return fault.model_copy(update={"kind": "race", "message": message, "in_baseline": True})


def crossed_lanes_fault(load: Op | None) -> KernelFault:
    what = f"{quoted(load)} reads what another lane stores" if load else "its lanes share outputs"
    return KernelFault(
        kind="race",
        message=f"the results differ, but the baseline races with itself: {what}; "
        "other arguments may keep the lanes apart",
        in_baseline=True,
        instruction=place_of(load) if load else None,
    )


def _sources(run: Run, outputs: set[Output]) -> list[tuple[Output, Access | Observation]]:
    """What gave each of these outputs its final value, in the order in which that happened."""
    last: dict[Output, Access | Observation] = {}
    for access, _, word in writers(run, outputs):
        last.pop(word, None)
        last[word] = access
    return [*last.items(), *((k, o) for k, o in observations(run).items() if k in outputs)]


def difference_fault(
    wrong: tuple[Kernel, Schedule, Run],
    reference: Reference,
    right_schedule: Schedule,
    outputs: set[Output],
    describe: Describe,
) -> KernelFault:
    """Name the first of `outputs` that the wrong run wrote, and follow it back."""
    kernel, schedule, run = wrong
    right, launch = reference.run(right_schedule), reference.launch
    fault = KernelFault(kind="memory", message="")
    if not (sources := _sources(run, outputs)):
        output, source = _sources(right, outputs)[0]
        fault.in_baseline, fault.instruction = True, place_of(source.op)
        fault.address = 4 * output if isinstance(output, int) else None
        what = (
            f"nothing is stored at {describe(launch, 4 * output)}"
            if isinstance(output, int)
            else "no value"
        )
        fault.message = f"{what}, where the baseline has {quoted(source.op)}"
        return fault
    output, source = sources[0]
    fault.instruction = place_of(source.op)
    if isinstance(output, int):
        fault.address = 4 * output
        fault.message = (
            f"{describe(launch, 4 * output)} gets {word_at(run, output):#010x} instead of "
            f"{word_at(right, output):#010x} from {quoted(source.op)}"
        )
    else:
        fault.kind, fault.message = "operand", f"{quoted(source.op)} is given another value"
    if len(outputs) > 1:
        fault.message += f" ({len(outputs):,} results differ)"
    if launch.stress:
        fault.message += f" in a run with {launch.stress.value}"
    again, trace = traced(kernel, launch, schedule, source.wave)
    right_trace = traced(reference.kernel, launch, right_schedule, source.wave)[1]
    op, cause = first_divergence(trace, right_trace, _sources(again, {output})[0][1].time)
    if op is not source.op or "reads" in cause:
        fault.diverged = place_of(op)
        fault.message += f"; first, {quoted(op)} {cause}"
    return fault
