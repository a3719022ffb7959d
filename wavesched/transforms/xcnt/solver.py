"""Chooses, for each access, among keeping its base, renaming it and converting to VADDR."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise

from ortools.sat.python import cp_model

from wavesched.clock import Deadline
from wavesched.lexicographic import Objective, Outcome, complete_hint, minimise
from wavesched.transforms.xcnt.greedy import swept_plan
from wavesched.transforms.xcnt.plan import (
    Choice,
    Demand,
    DrainPoint,
    Policy,
    Resource,
    TimeSpan,
    Visit,
    XcntPlan,
    XcntProblem,
    sgpr_pairs,
    vgprs,
)

# Per objective. Deterministic time, unlike seconds, gives the same plan on every run.
_EFFORT = {"max_deterministic_time": 0.04, "linearization_level": 0, "cp_model_probing_level": 0}
_LONGEST_CLAUSE = 128
_PREFERENCES: list[list[Choice]] = [["rename"], ["rename", "convert"], ["convert", "rename"], []]


def best_plan(problem: XcntProblem, policy: Policy, deadline: Deadline) -> XcntPlan:
    """Fewest waits, then fewest added instructions. With no time, the best of a few sweeps."""
    sweeps = [swept_plan(problem, policy, preferred) for preferred in _PREFERENCES]
    sweeps.append(swept_plan(problem, policy, ["rename"], eager=True))
    plan = min(sweeps, key=lambda plan: plan_cost(plan, problem))
    encoding = _Encoding(problem, policy)
    encoding.hint(plan)
    if complete_hint(encoding.model, deadline):
        objectives = encoding.objectives()
        outcome = minimise(encoding.model, objectives, deadline, parameters=_EFFORT)
        if outcome.values is not None:
            plan = min(encoding.plan_of(outcome), plan, key=lambda plan: plan_cost(plan, problem))
    plan.anchors = True
    _assign_registers(plan, problem, policy)
    return plan


def plan_cost(plan: XcntPlan, problem: XcntProblem) -> tuple[int, int, int]:
    """Waits, added instructions and a tie-break, the first two weighted by loop depth."""
    prices = [_drain_price(site) for site in {site.line: site for site in plan.drains}.values()]
    visits = problem.first_visits().values()
    prices += (_choice_price(visit, plan.choice(visit)) for visit in visits)
    waits, added, blemishes = (sum(price[level] for price in prices) for level in range(3))
    return waits, added, blemishes


def _drain_price(site: DrainPoint) -> tuple[int, int, int]:
    return site.cost, 0, site.early


def _choice_price(visit: Visit, choice: Choice) -> tuple[int, int, int]:
    """On a tie, rename each base that is overwritten: a later scheduler may lift that write."""
    in_the_way = visit.due["keep"] < visit.due.get("rename", 0)
    if choice == "convert":
        return 0, visit.weight, 2
    if choice == "rename":
        return 0, visit.weight * visit.rename_cost, not in_the_way
    return 0, 0, in_the_way


class _Encoding:
    def __init__(self, problem: XcntProblem, policy: Policy) -> None:
        self.problem, self.policy, self.model = problem, policy, cp_model.CpModel()
        self.site_times = [site.time for site in problem.sites]
        self.drains = {site.line: self.model.new_bool_var("") for site in problem.sites}
        self.first_visits = problem.first_visits()
        self.chosen = self._choose_one_each()
        self.next_drain = self._chain_drains()
        self._retire_in_time()
        self._fit(sgpr_pairs(problem, policy))
        self._fit(vgprs(problem, policy))

    def hint(self, plan: XcntPlan) -> None:
        lines = {site.line for site in plan.drains}
        values = {drain.index: line in lines for line, drain in self.drains.items()}
        for access, options in self.chosen.items():
            made = plan.choices.get(access, "keep")
            values |= {literal.index: choice == made for choice, literal in options.items()}
        for index, value in values.items():
            self.model.add_hint(self.model.get_bool_var_from_proto_index(index), value)

    def plan_of(self, outcome: Outcome) -> XcntPlan:
        return XcntPlan(
            choices={
                access: next(c for c, literal in options.items() if outcome.value(literal))
                for access, options in self.chosen.items()
            },
            drains=[site for site in self.problem.sites if outcome.value(self.drains[site.line])],
            holds_operands=self.policy.holds_operands,
        )

    def objectives(self) -> list[Objective]:
        sites = {site.line: site for site in self.problem.sites}.values()
        priced = [(_drain_price(site), self.drains[site.line]) for site in sites]
        for access, visit in self.first_visits.items():
            priced += ((_choice_price(visit, c), made) for c, made in self.chosen[access].items())
        return [sum(int(price[level]) * made for price, made in priced) for level in range(3)]

    def _choose_one_each(self) -> dict[int, dict[Choice, cp_model.IntVar]]:
        """Each access gets one choice, and those that share a base are renamed together."""
        renamed: dict[int, cp_model.IntVar] = defaultdict(lambda: self.model.new_bool_var(""))
        chosen = {}
        for access, visit in self.first_visits.items():
            chosen[access] = {
                choice: renamed[visit.base] if choice == "rename" else self.model.new_bool_var("")
                for choice in self.policy.open_to(visit)
            }
            self.model.add_exactly_one(chosen[access].values())
        return chosen

    def _chain_drains(self) -> list[cp_model.IntVar]:
        """For each site, and for the end, the time of the first drain there or later."""
        horizon, sites = self.problem.horizon, self.problem.sites
        times = [self.model.new_int_var(time, horizon, "") for time in (*self.site_times, horizon)]
        for site, (here, later) in zip(sites, pairwise(times), strict=True):
            self.model.add(here == site.time).only_enforce_if(self.drains[site.line])
            self.model.add(here == later).only_enforce_if(~self.drains[site.line])
            self.model.add(here <= later)  # implied: it lets bounds pass before a site is decided
        return times

    def _retire_in_time(self) -> None:
        """An access that is not retired for free by the time it is due takes a drain."""
        for visit in self.problem.visits:
            first = bisect_right(self.site_times, visit.time)
            for choice, literal in self.chosen[visit.access].items():
                if visit.due[choice] < visit.freed:
                    stop = bisect_right(self.site_times, visit.due[choice])
                    sites = self.problem.sites[max(first, stop - _LONGEST_CLAUSE) : stop]
                    self.model.add_bool_or([~literal, *(self.drains[s.line] for s in sites)])

    def _fit(self, resource: Resource) -> None:
        """Demands fit the room. That is taken at its least between one event and the next."""
        room, demands = resource
        if not demands:
            return
        capacity = max(room)
        intervals, sizes = list(map(self._interval, demands)), [d.size for d in demands]
        events = {time for demand in demands for time in (*demand.least, demand.most)}
        for start, stop in pairwise(sorted({0, len(room), *self.site_times, *events})):
            intervals.append(self.model.new_fixed_size_interval_var(start, stop - start, ""))
            sizes.append(capacity - min(room[start:stop]))
        self.model.add_cumulative(intervals, sizes, capacity)

    def _interval(self, demand: Demand) -> cp_model.IntervalVar:
        visit, choice, (start, least_stop), most, _ = demand
        drain = self.next_drain[bisect_right(self.site_times, visit.time)]
        retired = self.model.new_int_var(0, most, "")
        self.model.add_min_equality(retired, [drain, most])
        stop = self.model.new_int_var(least_stop, max(least_stop, most), "")
        self.model.add_max_equality(stop, [retired, least_stop])
        present = True if choice is None else self.chosen[visit.access][choice]
        return self.model.new_optional_interval_var(start, stop - start, stop, present, "")


def _assign_registers(plan: XcntPlan, problem: XcntProblem, policy: Policy) -> None:
    """Give each address its life and each renamed base its pair. Sets of times are bit masks."""
    live: dict[int, int] = defaultdict(int)
    held: dict[int, int] = defaultdict(int)
    for visit, drain in plan.next_drains(problem):
        if plan.choice(visit) == "convert":
            life = visit.address_span(drain, policy.kill_distance).stop - visit.time
            plan.addresses.setdefault(visit.access, life)
        elif plan.choice(visit) == "rename":
            live[visit.base] |= _mask(visit.base_span)
            held[visit.base] |= _mask(TimeSpan(visit.base_span.start, min(drain, visit.freed)))
    unused = {pair: sum(map(_mask, spans)) for pair, spans in problem.spare_pairs.items()}
    unheld, turn = dict(unused), dict.fromkeys(unused, 0)
    for base in sorted(live, key=lambda base: live[base] & -live[base]):
        legal = [pair for pair in unused if not live[base] & ~unused[pair]]
        if legal:  # counting pairs does not promise that one is free throughout
            pair = min(legal, key=lambda p: (bool(held[base] & ~unheld[p]), turn[p]))
            plan.pairs[base], turn[pair] = pair, len(plan.pairs) + 1
            unused[pair] &= ~live[base]
            unheld[pair] &= ~(live[base] | held[base])
    for visit in problem.visits:
        if plan.choice(visit) == "rename" and visit.base not in plan.pairs:
            plan.choices[visit.access] = "keep"


def _mask(span: TimeSpan) -> int:
    return (1 << span.stop) - (1 << span.start)
