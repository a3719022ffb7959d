"""Drives CP-SAT through a list of objectives, most important first, within a deadline."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ortools.sat.python import cp_model

from wavesched.clock import MICROSECOND, SECOND, Budget, Deadline
from wavesched.errors import InternalError

Objective = cp_model.LinearExpr | int

# What CP-SAT costs, in the units of `clock.Budget`.
WORK_PER_DETERMINISTIC_SECOND = SECOND
WORK_PER_INTERVAL = SECOND / 200  # more for each such second, as its count leaves these out
WORK_PER_CONSTRAINT = 30 * MICROSECOND  # to build it in Python and to load it


@dataclass
class Outcome:
    """What a solve found. `bounds[k]` holds once the objectives before it are at their best."""

    values: list[int] | None = None
    bounds: list[int] = field(default_factory=list)
    proved: int = 0  # how many of the leading objectives are proved optimal
    infeasible: bool = False
    deterministic_time: float = 0  # what it took, in CP-SAT's own measure

    def value(self, variable: cp_model.IntVar) -> int:
        assert self.values is not None
        return self.values[variable.index]


def minimise(
    model: cp_model.CpModel,
    objectives: Sequence[Objective],
    deadline: Deadline,
    *,
    parameters: Mapping[str, object] | None = None,
) -> Outcome:
    """Minimise each objective in turn, holding the earlier ones at their best.

    The model is changed: it gains those limits, and each solution becomes the next hint.
    `parameters` are fields of CP-SAT's `SatParameters`. One worker searches, so that a limit on
    `max_deterministic_time` ends the search at the same point on every run.
    """
    outcome = Outcome()
    for level, objective in enumerate(objectives):
        model.minimize(objective)
        last = level == len(objectives) - 1
        solver, status = _run(model, deadline if last else deadline.share(0.6), parameters)
        outcome.deterministic_time += solver.deterministic_time
        if status == cp_model.INFEASIBLE:
            outcome.infeasible = True
            break
        if status == cp_model.UNKNOWN:
            # Stopped before presolve ends, CP-SAT reports a bound of zero, which proves nothing.
            if solver.best_objective_bound:
                outcome.bounds.append(round(solver.best_objective_bound))
            break
        outcome.bounds.append(round(solver.best_objective_bound))
        outcome.values = list(solver.response_proto.solution)
        if status == cp_model.OPTIMAL and outcome.proved == level:
            outcome.proved += 1
        if not last:
            model.add(objective <= solver.value(objective))
            _hint(model, outcome.values)
    return outcome


def minimise_within(
    model: cp_model.CpModel, objective: Objective, budget: Budget, deterministic_time: float
) -> Outcome:
    """Minimise one objective for at most that long, and charge the work to `budget`."""
    constraints = model.proto.constraints
    intervals = sum(constraint.has_interval() for constraint in constraints)
    rate = WORK_PER_DETERMINISTIC_SECOND + WORK_PER_INTERVAL * intervals
    parameters = {"max_deterministic_time": min(deterministic_time, max(0, budget.left) / rate)}
    outcome = minimise(model, [objective], budget.deadline, parameters=parameters)
    budget.spend(rate * outcome.deterministic_time + WORK_PER_CONSTRAINT * len(constraints))
    return outcome


def complete_hint(model: cp_model.CpModel, deadline: Deadline) -> bool:
    """Extend the hint on the main variables to all variables. False if it could not be done."""
    model.clear_objective()  # type: ignore[no-untyped-call]
    fixed = {"fix_variables_to_their_hinted_value": True, "cp_model_probing_level": 0}
    solver, status = _run(model, deadline, fixed)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return False
    _hint(model, list(solver.response_proto.solution))
    return True


def _hint(model: cp_model.CpModel, values: list[int]) -> None:
    model.clear_hints()  # type: ignore[no-untyped-call]
    model.proto.solution_hint.vars.extend(range(len(values)))
    model.proto.solution_hint.values.extend(values)


def _run(
    model: cp_model.CpModel,
    deadline: Deadline,
    parameters: Mapping[str, object] | None,
) -> tuple[cp_model.CpSolver, cp_model.CpSolverStatus]:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.catch_sigint_signal = False
    for name, value in (parameters or {}).items():
        setattr(solver.parameters, name, value)

    # The solve runs on its own thread so that this one can still take a Ctrl-C.
    statuses: list[cp_model.CpSolverStatus] = []
    search = threading.Thread(target=lambda: statuses.append(_solve(solver, model)), daemon=True)
    search.start()
    while search.is_alive():
        if deadline.passed:
            solver.stop_search()
        search.join(0.05)
    if not statuses:
        raise InternalError("CP-SAT failed")
    if statuses[0] == cp_model.MODEL_INVALID:
        raise InternalError(f"invalid CP-SAT model: {model.validate()}")
    return solver, statuses[0]


def _solve(solver: cp_model.CpSolver, model: cp_model.CpModel) -> cp_model.CpSolverStatus:
    try:
        return solver.solve(model)
    except IndexError:  # OR-Tools 9.15 can trip over a hint while it presolves
        model.clear_hints()  # type: ignore[no-untyped-call]
        return solver.solve(model)
