"""Each way to assign groups, against brute force and against one another."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from pipelines.hinted import problem_of, random_problem, typed
from random_regions import legal_orders

from wavesched import compare, solve
from wavesched.clock import Budget, Deadline
from wavesched.ir.region import Region
from wavesched.model.cost import new_scratch
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.pipelines import member_count
from wavesched.model.groups.slots import filled_slots
from wavesched.model.timing.tables import tables_of
from wavesched.solver.groups import fill_slots
from wavesched.solver.groups.assignment import AssignmentSearch
from wavesched.solver.groups.candidate_graph import CandidateGraph
from wavesched.solver.groups.conflicts import smallest_clash
from wavesched.solver.groups.reach import Reach
from wavesched.solver.groups.sweep import sweep
from wavesched.solver.incumbent import Incumbent


def forever():
    return Budget(math.inf, Deadline.of(None))


def started(problem, pipelines=None):
    return AssignmentSearch(problem, pipelines or problem.pipelines, problem.source_order)


def most_slots(problem):
    tables = tables_of(problem)
    row = new_scratch(tables).row
    return max(filled_slots(tables, row, np.array(order)) for order in legal_orders(problem))


def chains(count):
    """Read, multiply and write, with a pipeline that asks for each round backwards."""
    ids = " ".join(f"r{k} v{k} w{k}" for k in range(count))
    edges = " ".join(f"r{k}>v{k} v{k}>w{k}" for k in range(count))
    return typed(ids, edges, "ds_write valu ds_read " * count)


@pytest.mark.parametrize("method", ["all", "cp-sat", "defining constraints only"])
def test_assignment_equals_brute_force(method):
    improved = 0
    for seed in range(120):
        problem = random_problem(seed)
        assignment = started(problem)
        before = assignment.filled
        if method == "all":
            assignment.settle(forever())
        else:
            assignment.solve(forever(), plain=method != "cp-sat")
        assert assignment.filled == assignment.bound == most_slots(problem), seed
        assert problem.nearest_legal(assignment.order) == assignment.order, seed
        improved += assignment.filled > before
    assert improved > 30


@pytest.mark.parametrize("syncs", [1, 2])
def test_sweeps_and_extra_constraints_keep_the_optimum_of_larger_cases(syncs):
    for seed in range(20):
        problem = random_problem(seed, size=14, syncs=syncs, density=0.2)
        quick, narrowed, plain = (started(problem) for _ in range(3))
        quick.settle(forever())
        narrowed.solve(forever())
        plain.solve(forever(), plain=True)
        assert quick.filled == quick.bound == narrowed.bound == plain.filled == plain.bound, seed


def test_a_relaxed_board_never_bounds_below_the_optimum():
    tightened = 0
    for seed in range(150):
        problem = random_problem(seed, syncs=1, density=0.4)
        (pipeline,), optimum = problem.pipelines, most_slots(problem)
        if slot_bound(pipeline):
            graphs = CandidateGraph.of(
                pipeline, Reach.of(problem), problem.source_order
            ).refinements()
            ways = [way.relaxed() for graph in graphs for way in (graph, graph.mirrored())]
            bounds = [sweep(way, 0, width, forever()).bound for way in ways for width in (1, 99)]
            assert min(bounds) >= optimum, seed
            tightened += min(bounds) < slot_bound(pipeline)
    assert tightened > 10


def test_a_seating_holds_as_many_as_the_counting_function_counts():
    for seed in range(30):
        problem = random_problem(seed, size=60, density=0.02)
        order = problem.nearest_legal(random.Random(seed).sample(range(60), 60))
        tables = tables_of(problem)
        assignments = [pipeline.assignment(order) for pipeline in problem.pipelines]
        counted = filled_slots(tables, new_scratch(tables).row, np.array(order))
        assert sum(map(member_count, assignments)) == counted
        for pipeline, assignment in zip(problem.pipelines, assignments, strict=True):
            members = [node for group in assignment for node in group]
            assert members == sorted(set(members), key=order.index)
            for group, some in zip(pipeline.groups, assignment, strict=True):
                assert len(some) <= group.size
                assert set(some) <= set(group.candidates)


def test_two_hundred_candidates_are_proved_without_cp_sat():
    best = Incumbent.of(problem_of(chains(67)))
    fill_slots(best, Deadline.of(None))
    assert best.rank.unfilled == best.lower_bounds.unfilled == -199


def test_a_clash_is_minimal():
    found = 0
    for seed in range(120):
        problem = random_problem(seed, size=6, syncs=1, density=0.4)
        (pipeline,) = problem.pipelines

        def clashes(groups, problem=problem, pipeline=pipeline):
            part = replace(pipeline, groups=tuple(pipeline.groups[k] for k in groups))
            return most_slots(replace(problem, pipelines=[part])) < slot_bound(part)

        if clashes(range(len(pipeline.groups))):
            clash = smallest_clash(started(problem), [0], forever())
            groups = [group for _, group in clash.places]
            assert clash.is_minimal, seed
            assert clashes(groups), seed
            assert not any(clashes([k for k in groups if k != gone]) for gone in groups), seed
            found += 1
    assert found > 10


def test_filling_never_raises_the_register_excess():
    """Issuing every read first would fill all slots, and needs a register for each."""
    instructions = [
        one
        for k in range(6)
        for one in (
            {"id": f"r{k}", "class": "ds_read", "defs": [f"x{k}"]},
            {"id": f"w{k}", "class": "ds_write", "uses": [f"x{k}"]},
        )
    ]
    fields = {"instructions": instructions, "registers": {f"x{k}": "vgpr" for k in range(6)}}
    for budget, filled in (6, 12), (3, 9):
        region = typed(
            "", groups="ds_read:6 ds_write:6", register_budget={"vgpr": budget}, **fields
        )
        best = Incumbent.of(problem_of(region))
        fill_slots(best, Deadline.of(None))
        assert best.rank[:2] == (0, -filled)


def test_filling_keeps_each_pipeline_to_its_members_between_pins():
    halves = [[f"{name}{half}{k}" for name in "rm" for k in range(8)] for half in "ab"]
    groups = [
        {"mask": mask, "sync": sync, "members": members}
        for sync, members in enumerate(halves)
        for mask in ("ds_read", "mfma") * 8
    ]
    edges = " ".join(f"r{half}{7 - k}>m{half}{k}" for half in "ab" for k in range(8))
    data = typed(" ".join([*halves[0], "s", *halves[1]]), edges).model_dump(by_alias=True)
    data["instructions"][16]["pinned"] = True
    best = Incumbent.of(problem_of(Region.model_validate(data | {"groups": groups})))
    fill_slots(best, Deadline.of(None))
    assert best.rank.unfilled == -32


def test_solving_a_solved_region_changes_nothing():
    region = chains(3)
    (first,) = solve(region).regions
    listed = [region.instructions[region.index[issue.id]] for issue in first.schedule]
    again = Region.model_validate(region.model_dump(by_alias=True) | {"instructions": listed})
    (second,) = solve(again).regions
    assert [issue.id for issue in second.schedule] == [issue.id for issue in first.schedule]


def test_compare_shows_the_greedy_assignment():
    region = typed("r0 r1 m1 m0", "r0>m0 r1>m1 m1>m0", "ds_read mfma ds_read mfma")
    (result,) = compare(region).regions
    assert (result.heuristics["llvm-greedy"].filled_slots, result.filled_slots) == (3, 4)
    assert "llvm-greedy" not in compare(typed("r0 m0")).regions[0].heuristics
