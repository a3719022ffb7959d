"""Quick plans for freeing SGPR bases: the rule to compare against, and CP-SAT's starting point."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from wavesched.transforms.xcnt.plan import (
    ADDRESS_VGPRS,
    Choice,
    Demand,
    Policy,
    Resource,
    Visit,
    XcntPlan,
    XcntProblem,
    sgpr_pairs,
    vgprs,
)


def greedy_plan(problem: XcntProblem, policy: Policy) -> XcntPlan:
    """Convert each access whose base is redefined within the window, while VGPRs last."""
    plan, room = XcntPlan(), vgprs(problem, policy).room
    for visit in problem.visits:
        if "convert" in policy.open_to(visit) and visit.access not in plan.choices:
            live = range(visit.time, min(visit.time + 1 + policy.kill_distance, visit.block_end))
            fits = all(room[time] >= ADDRESS_VGPRS for time in live)
            plan.choices[visit.access] = "convert" if fits else "keep"
            if fits:
                plan.addresses[visit.access] = len(live)
                for time in live:
                    room[time] -= ADDRESS_VGPRS
    return plan


def swept_plan(
    problem: XcntProblem, policy: Policy, preferred: Sequence[Choice], eager: bool = False
) -> XcntPlan:
    """Free each base that is in the way by the first choice that fits, and drain only if forced.

    If `eager`, also move the bases that are overwritten only after their access is retired.
    """
    plan = XcntPlan(holds_operands=policy.holds_operands)
    resources = [sgpr_pairs(problem, policy), vgprs(problem, policy)]
    _choose(plan, problem, resources, preferred, eager)
    lines = _forced_drains(plan, problem, resources)
    plan.drains = [site for site in problem.sites if site.line in lines]
    return plan


def _choose(
    plan: XcntPlan,
    problem: XcntProblem,
    resources: list[Resource],
    preferred: Sequence[Choice],
    eager: bool,
) -> None:
    """Takes the least that the choices need out of each resource's room."""

    def group(visit: Visit, choice: Choice | None) -> tuple[Choice | None, int]:
        return choice, visit.base if choice == "rename" else visit.access

    needs: dict[tuple[Choice | None, int], list[tuple[list[int], Demand]]] = defaultdict(list)
    for room, demands in resources:
        for demand in demands:
            needs[group(demand.visit, demand.choice)].append((room, demand))
    sharing: dict[tuple[Choice | None, int], set[int]] = defaultdict(set)
    for visit in problem.visits:
        for choice in visit.due:
            sharing[group(visit, choice)].add(visit.access)
    for visit in problem.visits:
        for choice in preferred:
            key = group(visit, choice)
            wanted = visit.due["keep"] < visit.freed or (eager and not visit.rename_cost)
            helps = wanted and visit.due["keep"] < visit.due.get(choice, 0)
            if helps and key in needs and sharing[key].isdisjoint(plan.choices):
                taken = [(room, t, d.size) for room, d in needs.pop(key) for t in range(*d.least)]
                if all(room[time] >= size for room, time, size in taken):
                    plan.choices.update(dict.fromkeys(sharing[key], choice))
                    for room, time, size in taken:
                        room[time] -= size


def _forced_drains(plan: XcntPlan, problem: XcntProblem, resources: list[Resource]) -> set[int]:
    """The lines of the sites past which some access would be overdue, or some resource short."""
    times = [site.time for site in problem.sites]
    arriving: dict[int, list[Visit]] = defaultdict(list)  # by the first site after them
    for visit in problem.visits:
        arriving[bisect_right(times, visit.time)].append(visit)
    made: dict[int, list[tuple[int, Demand]]] = defaultdict(list)
    for index, resource in enumerate(resources):
        for demand in resource.demands:
            if demand.choice in (None, plan.choice(demand.visit)):
                made[demand.visit.time].append((index, demand))
    lines: set[int] = set()
    due, held = problem.horizon, list[tuple[int, Demand]]()
    stops = [*times[1:], problem.horizon]
    for number, (site, stop) in enumerate(zip(problem.sites, stops, strict=True)):
        for visit in arriving[number]:
            held += made[visit.time]
            if visit.due[plan.choice(visit)] < visit.freed:
                due = min(due, visit.due[plan.choice(visit)])
        held = [(index, demand) for index, demand in held if demand.most > site.time]
        short = any(
            sum(d.size for k, d in held if k == index and d.least.stop <= time < d.most)
            > room[time]
            for index, (room, _) in enumerate(resources)
            for time in range(site.time, stop)
        )
        if short or due < stop or site.line in lines:
            lines.add(site.line)
            due, held = problem.horizon, []
    return lines
