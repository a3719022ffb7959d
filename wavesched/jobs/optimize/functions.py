"""Holds a contest for each function of a module, and puts the winners together.

Each function is compiled from a module of its own, so its gain does not depend on any other, and
time and memory grow with the sum of the functions.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wavesched.clock import Deadline, core_count
from wavesched.configs.machine import load_machine
from wavesched.errors import InternalError, ToolError
from wavesched.formats.asm.splice import spliced
from wavesched.formats.llvm_ir.split import split_module
from wavesched.ir.cold import never_returning
from wavesched.jobs.optimize.baseline import gate_for
from wavesched.jobs.optimize.finalists import FunctionResult, result_of
from wavesched.jobs.optimize.output import Build, Emitter
from wavesched.jobs.optimize.plan import Round, run_plan
from wavesched.llvm.stand_ins import is_too_slow_for_llvm
from wavesched.llvm.strategies import hints_of
from wavesched.model.timing.score import score_function, total_score
from wavesched.results.score import KernelScore
from wavesched.toolchain.module import Module
from wavesched.transforms.contest import Contest, Context
from wavesched.verify.gate import Gate
from wavesched.verify.values import is_same_code


@dataclass
class ModuleContests:
    """`gate` holds the owner's build of `module`."""

    module: Module
    gate: Gate
    context: Context
    plan: Sequence[Round]
    emitter: Emitter
    machine_file: Path | None = None
    progress: Callable[[str], None] = lambda _: None
    _parts: dict[str, Module] = field(init=False)
    _passed: set[str] = field(default_factory=set, init=False)  # whole modules

    def __post_init__(self) -> None:
        is_alone = len(self.gate.program.functions) == 1
        self._parts = {} if is_alone else split_module(self.module)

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
                run_plan(
                    self.plan, contest, deadline.share(share), lambda at: self.progress(prefix + at)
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

    def contest_for(self, name: str) -> Contest:
        part, gate = self.module, self.gate
        if self._parts:
            if name not in self._parts:
                raise ToolError("it is not a function of the IR")
            part = self._parts[name]
            machine = load_machine(part.target_id, self.machine_file)
            gate, _ = gate_for(self.context.restarter.llc.compile(part), machine, gate.assemble)
            for function in self.gate.program.with_callees(name):
                alone = gate.program.by_name.get(function.name)
                if alone is None or not is_same_code(function, alone):
                    raise ToolError("LLVM compiles it differently apart from the other functions")
        hints, effort = hints_of(part), self.context.effort
        if any(is_too_slow_for_llvm(request.pipelines, effort) for _, request in hints.requests()):
            raise ToolError(
                "LLVM is too slow on its group pipelines; a larger --effort tries anyway"
            )
        contest = Contest(name, part, gate, hints, self.context)
        contest.objection = lambda candidate: self.emitter.objection(
            Build(part, candidate.assembly, {name: candidate}), gate
        )
        return contest

    def build(self, results: Sequence[FunctionResult], place: int | None) -> Build:
        """The module with each function's finalist of this rank. It passes the gate once more."""
        finalists = {result.name: result.at(place).candidate for result in results}
        picks = {name: one for name, one in finalists.items() if one and one.parent}
        assembly = spliced(self.gate.assembly, {name: one.assembly for name, one in picks.items()})
        ruled_on = {one.assembly for one in picks.values() if not self._parts}
        if picks and assembly not in ruled_on | self._passed:
            passed = {name: one.function for name, one in picks.items()}
            if faults := self.gate.module_faults(assembly, passed):
                raise InternalError(f"the whole module does not pass the gate: {faults[0]}")
            self._passed.add(assembly)
        return Build(self.module, assembly, picks)

    def score(self, build: Build) -> KernelScore:
        picked = {name: pick.score for name, pick in build.picks.items()}
        return total_score(list((self.baseline_scores | picked).values()))

    @cached_property
    def baseline_scores(self) -> dict[str, KernelScore]:
        functions = self.gate.program.functions
        no_return = never_returning(functions)
        return {
            f.name: score_function(f, self.gate.machine, no_return=no_return) for f in functions
        }
