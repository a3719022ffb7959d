"""PyJobShop: an instruction is an issue task, and a unit task that starts with it."""

from pyjobshop import Model, SolveStatus

from peers import Answer


def solve(task, seconds, cores):
    model, horizon = Model(), task.horizon
    port, machines = model.add_machine(), {unit: model.add_machine() for unit in set(task.units)}
    issues = [model.add_task(latest_end=horizon) for _ in task.units]
    for issue, unit, busy in zip(issues, task.units, task.busy, strict=True):
        model.add_mode(issue, port, duration=1)
        work = model.add_task(latest_end=horizon)
        model.add_mode(work, machines[unit], duration=busy)
        model.add_start_at_start(issue, work)
    for source, target, latency in task.edges:
        model.add_start_before_start(issues[source], issues[target], latency)
    result = model.solve(time_limit=seconds, display=False, num_workers=cores)
    times = [scheduled.start for scheduled in result.best.tasks[: task.size]]
    return Answer(times or None, result.status == SolveStatus.OPTIMAL)
