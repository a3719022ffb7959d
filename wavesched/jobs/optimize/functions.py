"""Holds a contest for each function of a module, and puts the winners together.

Each function gets a module of its own, so its gain does not depend on any other, and time and
memory grow with the sum of the functions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

from wavesched.checks.gate import Gate
from wavesched.clock import Deadline, core_count
from wavesched.errors import InternalError
from wavesched.ir.code import Function
from wavesched.jobs.analyze.inputs import Loaded
from wavesched.jobs.optimize.finalists import FunctionResult, result_of
from wavesched.jobs.optimize.plan import Round, run_plan
from wavesched.jobs.optimize.workloads import workloads_of
from wavesched.model.throughput.estimate import Workload
from wavesched.model.timing.score import score_estimate, total_score
from wavesched.results.score import KernelScore
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest, Context


@dataclass(frozen=True)
class Build:
    """The assembly of a module, in which the functions of `picks` are not the baseline's."""

    assembly: str
    picks: Mapping[str, Candidate] = field(default_factory=dict)


@dataclass(kw_only=True)
class ModuleContests(ABC):
    """`gate` holds the baseline of the whole module."""

    baseline: ClassVar[Literal["llvm", "input"]]
    gate: Gate
    context: Context
    plan: Sequence[Round]
    progress: Callable[[str], None] = lambda _: None
    source: Path | None = None  # the input, beside which Triton may have stated its launch
    traces: Loaded | None = None
    reserve: float = 0  # the seconds of a time limit that are kept for the gate
    notes: list[str] = field(default_factory=list)  # warnings on the module as a whole
    _passed: set[str] = field(default_factory=set, init=False)  # whole modules

    @abstractmethod
    def contest_for(self, name: str) -> Contest:
        """Raises a `ToolError` that says why, if the function can have none."""

    @abstractmethod
    def joined(self, picks: Mapping[str, Candidate]) -> str:
        """The baseline with these functions replaced."""

    @abstractmethod
    def content(self, build: Build) -> str | bytes:
        """What the output file would hold."""

    def plan_for(self, contest: Contest) -> Sequence[Round]:
        return self.plan

    def run(self, names: Sequence[str], deadline: Deadline, finalists: int) -> list[FunctionResult]:
        """Under a time limit, each function gets a share of the time by its size."""
        sizes = [sum(1 for _ in self.gate.program.function(name).ops()) for name in names]
        workers = min(core_count(), len(names)) or 1

        def run_one(index: int) -> FunctionResult:
            name, share = names[index], min(1, workers * sizes[index] / sum(sizes[index:]))
            if deadline.passed:
                return FunctionResult.kept(name, "the time ran out", skipped=["all transforms"])
            prefix = f"function {index + 1} of {len(names)}: " * (len(names) > 1)
            try:
                contest = self.contest_for(name)
                plan = self.plan_for(contest)
                run_plan(
                    plan, contest, deadline.share(share), lambda at: self.progress(prefix + at)
                )
                self.progress(f"{prefix}checking the best candidate")
                return result_of(contest, contest.winners(finalists))
            except Exception as error:
                return FunctionResult.failed(name, "its contest", error)

        with ThreadPoolExecutor(workers) as pool:
            results = list(pool.map(run_one, range(len(names))))
        return self._fitted([], results)

    def _fitted(
        self, accepted: list[FunctionResult], others: list[FunctionResult]
    ) -> list[FunctionResult]:
        """Both lists, less any winner of `others` that the module does not pass the gate with."""
        try:
            self.build(accepted + others, 0)
        except Exception as error:
            if half := len(others) // 2:
                return self._fitted(self._fitted(accepted, others[:half]), others[half:])
            others = [FunctionResult.failed(one.name, "splicing it in", error) for one in others]
        return accepted + others

    def build(self, results: Sequence[FunctionResult], place: int | None) -> Build:
        """The module with each function's finalist of this rank. It passes the gate once more."""
        finalists = {result.name: result.at(place).candidate for result in results}
        picks = {name: one for name, one in finalists.items() if one and one.parent}
        assembly = self.joined(picks)
        ruled_on = {one.assembly for one in picks.values() if len(self._workloads) == 1}
        if picks and assembly not in ruled_on | self._passed:
            passed = {name: one.function for name, one in picks.items()}
            if faults := self.gate.module_faults(assembly, passed):
                raise InternalError(f"the whole module does not pass the gate: {faults[0]}")
            self._passed.add(assembly)
        return Build(assembly, picks)

    def score(self, build: Build) -> KernelScore:
        picked = {name: pick.score for name, pick in build.picks.items()}
        return total_score(list((self.baseline_scores | picked).values()))

    def workload_of(self, function: Function) -> Workload:
        """`function` is one of the baseline's, though it may be read from a module of its own."""
        workload = self._workloads[function.name]
        return workload if workload.function is function else replace(workload, function=function)

    @cached_property
    def baseline_scores(self) -> dict[str, KernelScore]:
        return {name: score_estimate(one.baseline) for name, one in self._workloads.items()}

    @cached_property
    def _workloads(self) -> dict[str, Workload]:
        program, machine, launch = self.gate.program, self.gate.machine, self.context.launch
        workloads, notes = workloads_of(program, machine, launch, self.source, self.traces)
        self.notes += notes
        return workloads
