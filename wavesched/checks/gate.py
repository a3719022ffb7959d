"""The one gate: what finished code must pass before it is written, whichever way it was made.

Beside its baseline, a function must have no hazard, keep every guard, assemble to the same
descriptor, metadata, symbols and data, and leave the same memory when it is executed. What cannot
be executed, or did not run, must be proved statically instead.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

from wavesched.checks.execution import Baseline
from wavesched.checks.guards import lost_guards
from wavesched.checks.hazards import check_program
from wavesched.checks.objects import object_faults
from wavesched.checks.values import (
    has_same_instructions,
    is_same_code,
    unproved_change,
    unproved_unrun_code,
)
from wavesched.checks.values.spelling import is_only_reordered
from wavesched.configs.machine import Machine
from wavesched.errors import ToolError, one_line
from wavesched.formats.asm.reader import read_program
from wavesched.ir.code import Function, Op
from wavesched.ir.program import Program
from wavesched.results.verify import Verdict


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict = "unverified"  # of the execution
    faults: list[str] = field(default_factory=list)  # why the code may not be written
    coverage: float = 0  # the share of its instructions that ran
    unrun: Collection[Op] = ()  # the instructions of both versions that did not


@dataclass
class Gate:
    assembly: str  # the baseline
    machine: Machine
    assemble: Callable[[str, str], bytes]  # text and target id to an object
    _runs: dict[str, Baseline] = field(default_factory=dict)
    _code_faults: WeakKeyDictionary[Function, list[str]] = field(default_factory=WeakKeyDictionary)

    @cached_property
    def program(self) -> Program:
        return read_program(self.assembly, self.machine.target_id)

    def rule(
        self, assembly: str, program: Program, name: str, rescheduled_from: Function | None = None
    ) -> Ruling:
        """Judge a module in which the function `name` has changed. Cheap checks come first.

        `rescheduled_from` is the last ancestor that a compiler made, if the code was changed
        after that. The two must be proved equal.
        """
        before, after = self.program.function(name), program.function(name)
        if rescheduled_from and (why := unproved_change(rescheduled_from, after, self.machine)):
            return Ruling(faults=[f"it is not proved equal to the code that it came from: {why}"])
        same_allocation = not rescheduled_from and is_only_reordered(before, after)
        faults = self.code_faults(program, name) or self.object_faults(assembly, same_allocation)
        if faults:
            return Ruling(faults=faults)
        run = self.execute(program, name)
        if run.verdict == "different":
            return run
        whole = partial(unproved_change, before, rescheduled_from or after, self.machine)
        if run.verdict == "unverified":
            fault = (why := whole()) and f"it could not be executed ({run.faults[0]}), and {why}"
        else:
            why = unproved_unrun_code((self.program, program), name, self.machine, run.unrun)
            fault = why and whole() and f"some of it did not run, and {why}"
        return replace(run, faults=[fault] if fault else [])

    def module_faults(self, assembly: str, passed: Mapping[str, Function]) -> list[str]:
        """Judge a module that was put together from functions that have each `passed` alone.

        Only what is new here is executed: code that came out otherwise, and a changed callee
        under its kernel.
        """
        program = read_program(assembly, self.machine.target_id)
        faults = self.static_faults(assembly, program)
        for function in () if faults else program.functions:
            name = function.name
            if not has_same_instructions(passed.get(name) or self.program.function(name), function):
                faults += (f"{name}: {one}" for one in self.rule(assembly, program, name).faults)
            elif function.is_kernel and any(
                one is not function and one.name in passed for one in program.with_callees(name)
            ):
                run = self.execute(program, name)
                faults += run.faults if run.verdict == "different" else []
        return faults

    def static_faults(self, assembly: str, program: Program) -> list[str]:
        """All but the execution, for every function of a module."""
        return self.object_faults(assembly) or [
            f"{function.name}: {fault}"
            for function in program.functions
            if not is_same_code(self.program.function(function.name), function)
            for fault in self.code_faults(program, function.name)
        ]

    def code_faults(self, program: Program, name: str) -> list[str]:
        """Hazards, missing waits, and guards that no longer do their job."""
        function = program.function(name)
        if function not in self._code_faults:
            self._code_faults[function] = [
                *hazards_in(program, name, self.machine),
                *lost_guards(self.program.function(name), function, self.machine),
            ]
        return list(self._code_faults[function])

    def object_faults(self, assembly: str, same_allocation: bool = False) -> list[str]:
        baseline = self._object
        try:
            return object_faults(
                baseline, self._assembled(assembly), same_allocation=same_allocation
            )
        except ToolError as error:
            return [str(error)]

    def execute(self, program: Program, name: str) -> Ruling:
        """The verdict of running both, and the reasons for any other than `same`."""
        try:
            result, unrun = self._runs_of(name).test(program)
        except Exception as error:  # code that is too odd for the executor has not been executed
            return Ruling("unverified", [_failure(error)])
        faults = [fault.message for fault in result.faults]
        return Ruling(result.verdict, faults, result.coverage, unrun)

    def why_not_executable(self, name: str) -> str | None:
        """Why a version of the function in which every block has changed could not pass."""
        try:
            return self._runs_of(name).obstacle()
        except Exception as error:
            return _failure(error)

    def _runs_of(self, name: str) -> Baseline:
        return self._runs.setdefault(name, Baseline(self.program, name, self.machine))

    @cached_property
    def _object(self) -> bytes:
        return self._assembled(self.assembly)

    def _assembled(self, assembly: str) -> bytes:
        return self.assemble(assembly, self.machine.target_id)


def _failure(error: Exception) -> str:
    return f"the executor failed with {type(error).__name__}: {one_line(error)}"


def hazards_in(program: Program, name: str, machine: Machine) -> Iterator[str]:
    alone = replace(program, functions=[program.function(name)])
    for violation in check_program(alone, machine).violations:
        yield f"{violation.rule}, at `{violation.later.text}`"
