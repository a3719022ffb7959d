"""Every method against brute force. WAVESCHED_TEST_SEEDS=5000 runs a larger sample."""

import math
import os
import random
from dataclasses import replace

import numpy as np
import pytest
from random_regions import brute_force, config_of, legal_orders, random_problem, random_region

from wavesched import Region, solve
from wavesched.checks.schedule import check_schedule
from wavesched.clock import Budget, Deadline
from wavesched.configs.machine import load_machine
from wavesched.files import validate
from wavesched.lexicographic import minimise
from wavesched.model.cost import describe
from wavesched.model.problem import Problem
from wavesched.solver.encoding.cycles import cycle_model
from wavesched.solver.heuristics import heuristic_orders
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.interleaving.chains import chains_of
from wavesched.solver.interleaving.labels import least_cycles
from wavesched.solver.interleaving.orders import orders_along
from wavesched.solver.local_search import LocalSearch
from wavesched.solver.proof import Effort, Prover
from wavesched.solver.symmetry import symmetric_nodes_of
from wavesched.solver.windows import own_tails

SEEDS = int(os.environ.get("WAVESCHED_TEST_SEEDS", "240"))
ODD_SEEDS = [933]  # its hint makes CP-SAT's presolve throw
BATCHES = [[*range(first, SEEDS, 4), *ODD_SEEDS] for first in range(4)]


@pytest.mark.parametrize("seeds", BATCHES)
@pytest.mark.parametrize("always", [(), ("hazards",), ("groups",), ("ports", "queues")])
def test_solve_proves_the_optimum(seeds, always):
    for seed in seeds:
        problem = random_problem(seed, 9 if seed % 5 == 0 else 7, always)
        optimum = brute_force(problem)
        (result,) = solve(problem.region, machine_file=config_of(problem)).regions
        found = result.over_cap, -(result.filled_slots or 0), result.cycles
        assert (result.status, found) == ("optimal", optimum[:3]), seed
        assert Incumbent.of(problem).lower_bounds[:3] <= optimum[:3], seed
        assert Incumbent.of(problem).lower_bounds.cycles <= optimum.cycles, seed


@pytest.mark.parametrize("seeds", BATCHES)
def test_solve_then_uses_the_fewest_registers(seeds):
    for seed in seeds:
        problem = random_problem(seed, always=["registers"])
        (result,) = solve(problem.region, machine_file=config_of(problem)).regions
        order = [problem.region.index[issue.id] for issue in result.schedule]
        assert Incumbent.of(problem).offer(order) == brute_force(problem), seed


@pytest.mark.parametrize("seeds", BATCHES)
@pytest.mark.parametrize(("with_symmetry", "with_hazards"), [(False, False), (True, True)])
def test_cp_sat_never_bounds_above_the_optimum(seeds, with_symmetry, with_hazards):
    closed = {False: [], True: []}
    for seed in seeds:
        problem = random_problem(seed, always=["wait_states"] * with_hazards)
        optimum, best = brute_force(problem), Incumbent.of(problem)
        symmetric = symmetric_nodes_of(problem, best.tables) if with_symmetry else []
        prover = Prover(best, symmetric, with_hazards=with_hazards)
        effort = Effort(10, Budget(math.inf, Deadline.of(None)))
        for _ in range(2):
            prover.settle_order(effort)
        assert best.rank[:2] == best.lower_bounds[:2] == optimum[:2], seed
        for _ in range(4):
            prover.settle_cycles(effort)
        assert best.lower_bounds.cycles <= optimum.cycles, seed
        closed[problem.region.loop].append(best.is_optimal)
    # The model is a relaxation, but a tight one. It sees less of a loop's other iterations.
    assert np.mean(closed[False]) >= 0.8
    assert np.mean(closed[True]) >= 0.6


def test_cp_sat_counts_wait_states_exactly():
    """With no memory, soft clause or loop, nothing is left that the model relaxes."""
    needed_them = 0
    for seed in range(SEEDS // 2):
        rng = random.Random(seed)
        typed = validate(Region, random_region(rng, 7, {"latencies", "wait_states", "units"}))
        problem = Problem.of(typed, load_machine(typed.cpu))
        optimum, best = brute_force(problem).cycles, Incumbent.of(problem)
        models = (
            cycle_model(problem, best.windows, best.lower_bounds.cycles, optimum, [], tables)
            for tables in (None, best.tables)
        )
        (loose,), (exact,) = (
            minimise(one.timeline.model, [one.cycles], Deadline.of(None)).bounds for one in models
        )
        assert exact == optimum, seed
        needed_them += loose < exact
    assert needed_them


@pytest.mark.parametrize("always", [("ports",), ("ports", "queues", "groups"), ("hazards",)])
def test_interleaving_never_bounds_above_the_optimum(always):
    raised = 0
    for seed in range(SEEDS):
        problem = random_problem(seed, always=always)
        optimum, best = brute_force(problem), Incumbent.of(problem)
        chains = chains_of(problem, best.tables, best.windows, -optimum.unfilled)
        found = least_cycles(chains, optimum.cycles + seed % 3, 10**6)
        assert found.bound <= optimum.cycles, seed
        raised += found.bound > best.lower_bounds.cycles
        legal = list(legal_orders(problem))
        along = orders_along(problem, chains.chain_of.tolist(), found.sequence, legal[0])
        assert all(order in legal for order in along), seed
    assert raised


@pytest.mark.parametrize("seeds", BATCHES)
def test_implied_and_dominance_rules_leave_the_models_optimum_alone(seeds):
    def optimum(problem, windows, lower_bound, symmetric_nodes):
        encoded = cycle_model(problem, windows, lower_bound, ceiling, symmetric_nodes)
        return minimise(encoded.timeline.model, [encoded.cycles], Deadline.after(60)).bounds

    for seed in seeds:
        problem = random_problem(seed)
        best = Incumbent.of(problem)
        ceiling, tails = best.rank.cycles, own_tails(best.tables)
        bare = optimum(
            problem,
            replace(best.windows, head=0 * tails, tail=tails),
            0,
            [],
        )
        implied = optimum(problem, best.windows, 0, [])
        assert (
            bare
            <= implied
            == optimum(problem, best.windows, 0, symmetric_nodes_of(problem, best.tables))
        )
        # Only heads and tails bring in open hazards, and all that a bundle implies.
        if not (problem.region.preceded_by or problem.bundles):
            assert bare == implied, seed


@pytest.mark.parametrize("seeds", BATCHES)
def test_the_checker_accepts_every_order_that_the_solver_can_make(seeds):
    for seed in seeds:
        problem = random_problem(seed)
        best = Incumbent.of(problem)
        best.lower_bounds = best.lower_bounds._replace(cycles=0)
        LocalSearch(best, random.Random(seed)).run(5000, Deadline.after(60))
        orders = [best.order, *heuristic_orders(problem, best.tables).values()]
        legal = list(legal_orders(problem))
        for order in [o.tolist() for o in orders] + random.Random(seed).choices(legal, k=5):
            figures, schedule = describe(problem, best.tables, order)
            assert order in legal, seed
            assert check_schedule(problem.region, problem.machine, schedule, figures) == [], seed
