"""The CP-SAT model that one would write first."""

from ortools.sat.python import cp_model

from peers import Answer


def solve(task, seconds, cores):
    model, horizon = cp_model.CpModel(), task.horizon
    start = [model.new_int_var(0, horizon - 1, "") for _ in task.units]
    for source, target, latency in task.edges:
        model.add(start[source] + latency <= start[target])
    model.add_no_overlap(model.new_fixed_size_interval_var(at, 1, "") for at in start)
    for unit in set(task.units):
        users = [node for node in range(task.size) if task.units[node] == unit]
        model.add_no_overlap(
            model.new_fixed_size_interval_var(start[i], task.busy[i], "") for i in users
        )
    model.minimize(start[-1])
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, cores
    status = solver.solve(model)
    found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return Answer(list(map(solver.value, start)) if found else None, status == cp_model.OPTIMAL)
