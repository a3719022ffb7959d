"""Chooses, for each access, among keeping its base, renaming it and converting to VADDR."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise

from ortools.sat.python import cp_model

from wavesched.clock import Deadline
from wavesched.lexicographic import Objective, minimise
from wavesched.model.xcnt_plan import ADDRESS_VGPRS, Choice, Plan, Policy, Problem, Span, Visit

# Per objective. Deterministic time, unlike seconds, gives the same plan on every run.
_EFFORT = {"max_deterministic_time": 0.15, "linearization_level": 0}
_LONGEST_CLAUSE = 128


def greedy_plan(problem: Problem, policy: Policy) -> Plan:
    """Convert each access whose base is redefined within the window, while VGPRs last."""
    plan, pressure = Plan(), list(problem.pressure)
    capacity = max(pressure) + policy.spare_vgprs
    for visit in problem.visits:
        if "convert" in visit.due.keys() & policy.choices and visit.access not in plan.choices:
            live = range(visit.time, min(visit.time + 1 + policy.kill_distance, visit.block_end))
            fits = all(pressure[time] + ADDRESS_VGPRS <= capacity for time in live)
            plan.choices[visit.access] = "convert" if fits else "keep"
            if fits:
                plan.addresses[visit.access] = len(live)
                for time in live:
                    pressure[time] += ADDRESS_VGPRS
    return plan


def best_plan(problem: Problem, policy: Policy, deadline: Deadline) -> Plan:
    """Fewest waits, then fewest added instructions. With no time, everything is kept."""
    encoding = _Encoding(problem, policy)
    outcome = minimise(
        encoding.model, encoding.objectives(), deadline, workers=1, parameters=_EFFORT
    )
    if outcome.values is None:
        return Plan()
    plan = Plan(holds_operands=policy.holds_operands)
    plan.drains = [site for site in problem.sites if outcome.value(encoding.drains[site.line])]
    for access, options in encoding.chosen.items():
        plan.choices[access] = next(c for c, literal in options.items() if outcome.value(literal))
    _assign_registers(plan, problem, policy)
    return plan


class _Encoding:
    def __init__(self, problem: Problem, policy: Policy) -> None:
        self.problem, self.policy, self.model = problem, policy, cp_model.CpModel()
        self.site_times = [site.time for site in problem.sites]
        self.drains = {site.line: self.model.new_bool_var("") for site in problem.sites}
        self.first_visits = {visit.access: visit for visit in reversed(problem.visits)}
        self.chosen = self._choose_one_each()
        self.next_drain = self._chain_drains()
        self._retire_in_time()
        self._fit_sgprs()
        self._fit_vgprs()

    def objectives(self) -> list[Objective]:
        sites = {site.line: site for site in self.problem.sites}.values()
        added: dict[tuple[Choice, int], Objective] = {}
        blemishes = [self.drains[site.line] for site in sites if site.early]
        for access, visit in self.first_visits.items():
            options = self.chosen[access]
            if "convert" in options:
                added["convert", access] = visit.weight * options["convert"]
                blemishes += [options["convert"]] * 2  # a copy adds no VALU work
            if "rename" in options:
                added["rename", visit.base] = visit.weight * visit.rename_cost * options["rename"]
                # A later scheduler may lift the overwrite above the wait that makes it free.
                at_risk = visit.reused_soon and visit.freed <= visit.due["keep"]
                blemishes.append(options["keep" if at_risk else "rename"])
        waits = sum(site.cost * self.drains[site.line] for site in sites)
        return [waits, sum(added.values()), sum(blemishes)]

    def _choose_one_each(self) -> dict[int, dict[Choice, cp_model.IntVar]]:
        """Each access gets one choice, and those that share a base are renamed together."""
        renamed: dict[int, cp_model.IntVar] = defaultdict(lambda: self.model.new_bool_var(""))
        chosen = {}
        for access, visit in self.first_visits.items():
            chosen[access] = {
                choice: renamed[visit.base] if choice == "rename" else self.model.new_bool_var("")
                for choice in visit.due
                if choice == "keep" or choice in self.policy.choices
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

    def _fit_sgprs(self) -> None:
        """A renamed base takes a spare pair until its last access is retired."""
        last_visits = {
            (visit.base, visit.base_span): visit
            for visit in self.problem.visits
            if "rename" in self.chosen[visit.access]
        }
        taken = [
            self._interval(v, v.base_span, v.freed, self.chosen[v.access]["rename"])
            for v in last_visits.values()
        ]
        for spans in self.problem.spare_pairs.values():
            edges = [0, *(time for span in spans for time in span), self.problem.horizon]
            taken += map(self._fixed, map(Span, edges[::2], edges[1::2]))
        self.model.add_cumulative(taken, [1] * len(taken), len(self.problem.spare_pairs))

    def _fit_vgprs(self) -> None:
        """Addresses and held operands fit on top of the VGPRs that are live anyway."""
        problem, policy = self.problem, self.policy
        uses: list[tuple[cp_model.IntervalVar, int]] = []
        for visit in problem.visits:
            if (converted := self.chosen[visit.access].get("convert")) is not None:
                least = Span(visit.time, visit.time + 1)
                most = visit.address_span(problem.horizon, policy.kill_distance).stop
                uses.append((self._interval(visit, least, most, converted), ADDRESS_VGPRS))
            for _, last_read, limit, lanes in visit.operands if policy.holds_operands else ():
                if lanes and last_read + 1 < (most := min(limit, visit.freed)):
                    least = Span(last_read + 1, last_read + 1)
                    uses.append((self._interval(visit, least, most, True), lanes))
        edges = {0, problem.horizon, *self.site_times, *(visit.time for visit in problem.visits)}
        for start, stop in pairwise(sorted(edges)):
            uses.append((self._fixed(Span(start, stop)), max(problem.pressure[start:stop])))
        self.model.add_cumulative(
            [interval for interval, _ in uses],
            [size for _, size in uses],
            max(problem.pressure) + policy.spare_vgprs,
        )

    def _interval(
        self, visit: Visit, least: Span, most: int, present: cp_model.IntVar | bool
    ) -> cp_model.IntervalVar:
        """It covers `least`, and goes on to the visit's next drain, but not past `most`."""
        drain = self.next_drain[bisect_right(self.site_times, visit.time)]
        retired = self.model.new_int_var(0, most, "")
        self.model.add_min_equality(retired, [drain, most])
        stop = self.model.new_int_var(least.stop, max(least.stop, most), "")
        self.model.add(stop >= retired)
        return self.model.new_optional_interval_var(
            least.start, stop - least.start, stop, present, ""
        )

    def _fixed(self, span: Span) -> cp_model.IntervalVar:
        return self.model.new_fixed_size_interval_var(span.start, span.stop - span.start, "")


def _assign_registers(plan: Plan, problem: Problem, policy: Policy) -> None:
    """Give each address its life and each renamed base its pair. Sets of times are bit masks."""
    drain_times = [*(site.time for site in plan.drains), problem.horizon]
    live: dict[int, int] = defaultdict(int)
    held: dict[int, int] = defaultdict(int)
    for visit in problem.visits:
        drain = drain_times[bisect_right(drain_times, visit.time)]
        if plan.choice(visit) == "convert":
            life = visit.address_span(drain, policy.kill_distance).stop - visit.time
            plan.addresses.setdefault(visit.access, life)
        elif plan.choice(visit) == "rename":
            live[visit.base] |= _mask(visit.base_span)
            held[visit.base] |= _mask(Span(visit.base_span.start, min(drain, visit.freed)))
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


def _mask(span: Span) -> int:
    return (1 << span.stop) - (1 << span.start)
