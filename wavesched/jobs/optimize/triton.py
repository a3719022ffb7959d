"""`optimize` for one Triton kernel: the same contest, with Triton's LLVM for tools."""

from pathlib import Path

from wavesched.checks.gate import Gate
from wavesched.configs.machine import load_machine
from wavesched.errors import InputError, ToolError
from wavesched.formats.mir.reader import read_mir
from wavesched.jobs.optimize.baseline import gate_for
from wavesched.jobs.optimize.finalists import speedup_of
from wavesched.jobs.optimize.plan import finished_plan, run_plan, triton_plan
from wavesched.jobs.solve import started
from wavesched.model.groups.hints import Hints
from wavesched.model.throughput.launch import Launch, check_launch
from wavesched.results.record import Record
from wavesched.toolchain.hint_calls import hint_calls
from wavesched.toolchain.module import Module
from wavesched.toolchain.triton.compiler import TritonLlvm
from wavesched.transforms.contest import Contest, Context
from wavesched.transforms.restart import Restarter

MIR_TIME_SHARE = 0.4  # of a time limit. Rescheduling the finished code gets the rest.


class Rescheduled(Record):
    """The hook's answer. With a `reason`, the code is Triton's own, but for any padding."""

    assembly: str
    reason: str | None = None
    speedup: float | None = None  # in clocks
    clocks_before: float | None = None
    clocks_after: float | None = None
    cycles_before: float | None = None
    cycles_after: float | None = None
    waves_per_simd: int | None = None
    steps: list[str] | None = None
    verdict: str | None = None
    padded: str | None = None
    cut_short: bool = False
    provisional: bool = False  # another search may do better, so no cache may keep this


def reschedule(
    ir: str | None,
    normal_assembly: str,
    cpu: str,
    fuses_floats: bool,
    *,
    lds_bytes: int | None = None,
    workgroup_size: int | None = None,
    triton_home: str = "",
    time_limit: float | None = None,
    effort: float = 1,
    machine_file: str | None = None,
) -> Rescheduled:
    """Code that beats Triton's normal build and passes the gate, or else why there is none.

    `ir` is None if this Triton cannot compile MIR.
    """
    answer = Rescheduled(assembly=normal_assembly)
    llvm = TritonLlvm(fuses_floats=fuses_floats, home=triton_home)
    launch = Launch(workgroup_size=workgroup_size, lds_bytes=lds_bytes)
    with started(time_limit, effort, lambda _: None) as deadline:
        try:
            machine = load_machine(cpu, Path(machine_file) if machine_file else None)
            gate, padded = gate_for(normal_assembly, machine, llvm.assemble)
            answer.assembly, answer.padded = gate.assembly, next(iter(padded), None)
            check_launch(launch, gate.program.kernels[0], machine)
        except InputError as error:
            answer.reason = str(error)
            return answer
        module = Module(Path("kernel.llir"), ir, cpu) if ir else None
        obstacle = (
            _why_no_restart(module, llvm, gate) if module else "MIR needs Triton 3.7 or later"
        )
        module = None if obstacle else module
        finishing = finished_plan(machine)
        if not (module or finishing):
            answer.reason = f"finished code for {cpu} cannot be rescheduled, and {obstacle}"
            return answer
        restarter = Restarter(llvm, module) if module else None
        context = Context(restarter, deadline, effort=effort, launch=launch)
        hints = _hints_of(module, llvm) if module else Hints()
        contest = Contest(gate.program.kernels[0].name, module, gate, hints, context)
        if module:
            share = MIR_TIME_SHARE if finishing else 1
            run_plan(triton_plan(), contest, deadline.share(share), lambda _: None)
        run_plan(finishing, contest, deadline, lambda _: None)
        _record_winner(contest, answer)
    answer.cut_short = answer.provisional = deadline.cut_short
    return answer


def _why_no_restart(module: Module, llvm: TritonLlvm, gate: Gate) -> str | None:
    """Why Triton's LLVM cannot make candidates from the IR."""
    try:
        # Triton's normal build may come from a second LLVM, which may disagree with this one.
        faults = gate.object_faults(llvm.compile(module))
    except ToolError as error:
        return str(error)
    return f"Triton's two compilers disagree: {faults[0]}" if faults else None


def _hints_of(module: Module, llvm: TritonLlvm) -> Hints:
    if all(call.name == "sched_barrier" for call in hint_calls(module.text)):
        return Hints()
    return Hints.of(read_mir(llvm.compile(module, "-stop-before=machine-scheduler")))


def _record_winner(contest: Contest, answer: Rescheduled) -> None:
    baseline, (winner,) = contest.baseline, contest.winners()
    answer.waves_per_simd = contest.residents_of(winner).waves
    if winner is baseline:
        answer.reason = _why_no_gain(contest)
        return
    answer.assembly, answer.verdict = winner.assembly, contest.ruling(winner).verdict
    answer.clocks_before, answer.clocks_after = baseline.score.clocks, winner.score.clocks
    answer.cycles_before, answer.cycles_after = baseline.score.cycles, winner.score.cycles
    answer.speedup = speedup_of(baseline.estimate.clocks(), winner.estimate.clocks())
    answer.steps = [candidate.step for candidate in winner.lineage[1:]]


def _why_no_gain(contest: Contest) -> str:
    problem = next(iter(contest.remarks.bugs + contest.remarks.warnings), None)
    if tried := len(contest.entries) - 1:
        return f"none of {tried} candidates is clearly faster" + (f"; {problem}" if problem else "")
    if contest.context.deadline.cut_short:
        return problem or "the time ran out before any candidate was made"
    return problem or "no faster order was found"
