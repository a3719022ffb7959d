"""`optimize` for one Triton kernel: the same contest, with Triton's LLVM as the compiler."""

from pathlib import Path

from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.formats.mir.reader import read_mir
from wavesched.jobs.optimize.baseline import gate_for
from wavesched.jobs.optimize.plan import run_plan, triton_plan
from wavesched.jobs.solve import started
from wavesched.model.groups.hints import Hints
from wavesched.results.record import Record
from wavesched.toolchain.hint_calls import hint_calls
from wavesched.toolchain.module import Module
from wavesched.toolchain.triton.compiler import TritonLlvm
from wavesched.transforms.contest import Contest, Context
from wavesched.transforms.restart import Restarter

LEAST_SPEEDUP = 1.005  # anything less is within the error of the estimate


class Rescheduled(Record):
    """The hook's answer. With a `reason`, the code is Triton's own, but for any padding."""

    assembly: str
    reason: str | None = None
    cycles_before: float | None = None
    cycles_after: float | None = None
    steps: list[str] | None = None
    verdict: str | None = None
    padded: str | None = None
    cut_short: bool = False


def reschedule(
    ir: str,
    normal_assembly: str,
    cpu: str,
    fuses_floats: bool,
    time_limit: float | None = None,
    effort: float = 1,
    machine_file: str | None = None,
) -> Rescheduled:
    """Code that beats Triton's normal build and passes the gate, or else why there is none."""
    machine = load_machine(cpu, Path(machine_file) if machine_file else None)
    llvm, module = TritonLlvm(fuses_floats=fuses_floats), Module(Path("kernel.llir"), ir, cpu)
    with started(time_limit, effort, lambda _: None) as deadline:
        gate, padded = gate_for(normal_assembly, machine, llvm.assemble)
        answer = Rescheduled(assembly=gate.assembly, padded=next(iter(padded), None))
        try:
            # Triton's normal build comes from a second LLVM, which may disagree with this one.
            for fault in gate.object_faults(llvm.compile(module)):
                raise ToolError(f"Triton's two compilers disagree: {fault}")
            context = Context(Restarter(llvm, module), deadline, effort=effort)
            name = gate.program.kernels[0].name
            contest = Contest(name, module, gate, _hints_of(module, llvm), context)
            run_plan(triton_plan(), contest, deadline, lambda _: None)
            (winner,) = contest.winners()
            if winner.score.cycles * LEAST_SPEEDUP >= contest.baseline.score.cycles:
                raise ToolError(_why_no_gain(contest))
        except ToolError as error:
            answer.reason = str(error)
        else:
            answer.assembly, answer.verdict = winner.assembly, contest.ruling(winner).verdict
            answer.cycles_before = contest.baseline.score.cycles
            answer.cycles_after = winner.score.cycles
            answer.steps = [candidate.step for candidate in winner.lineage[1:]]
    answer.cut_short = deadline.cut_short
    return answer


def _hints_of(module: Module, llvm: TritonLlvm) -> Hints:
    if all(call.name == "sched_barrier" for call in hint_calls(module.text)):
        return Hints()
    return Hints.of(read_mir(llvm.compile(module, "-stop-before=machine-scheduler")))


def _why_no_gain(contest: Contest) -> str:
    problem = next(iter(contest.remarks.bugs + contest.remarks.warnings), None)
    if tried := len(contest.entries) - 1:
        return f"none of {tried} candidates is clearly faster" + (f"; {problem}" if problem else "")
    return problem or "the time ran out before any candidate was made"
