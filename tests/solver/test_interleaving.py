"""The bound from interleaving classes, on regions too large for brute force or enumeration."""

from support import best_of, edge, region

from wavesched.configs.machine import load_machine
from wavesched.model.problem import Problem
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.interleaving.chains import chains_of
from wavesched.solver.interleaving.labels import least_cycles


def stores_of_sums(stores, feeders):
    listed, edges = [], []
    for k in range(stores):
        own = [f"v{k}.{j}" for j in range(feeders + k)]
        listed += [{"id": name, "opcode": "v_add_f32"} for name in own]
        listed.append({"id": f"w{k}", "opcode": "ds_write_b128"})
        edges += [edge(name, f"w{k}") for name in own]
    return region(*listed, edges=edges)


def test_it_proves_that_every_store_costs_a_gap():
    result = best_of(stores_of_sums(8, 6), rounds=2)
    adds = sum(range(6, 14))
    assert (result.status, result.cycles) == ("optimal", adds + 8 * (5 + 2))
    assert result.closed_by == "interleaving"


def test_it_claims_nothing_when_its_work_runs_out():
    best = Incumbent.of(Problem.of(stores_of_sums(8, 6), load_machine("gfx942")))
    chains = chains_of(best.problem, best.tables, best.windows, 0)
    assert least_cycles(chains, best.rank.cycles, 50).bound is None
