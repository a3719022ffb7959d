"""One wave's share of the compute unit: gaps, pipes and queues, and what stated numbers replace."""

import pytest
from support import best_of, cycles_by_id, edge, region

from wavesched import regions
from wavesched.jobs.extract import region_json

MFMA, ADD, PACKED = "v_mfma_f32_16x16x16_f16", "v_add_f32", "v_pk_add_f32"
READ, LOAD = "ds_read_b128", "global_load_dwordx4"


def in_order(*instructions, **fields):
    """The best result for instructions, or opcodes, that must stay as listed."""
    listed = [
        {"id": k} | ({"opcode": one} if isinstance(one, str) else one)
        for k, one in enumerate(instructions)
    ]
    chain = [edge(k, k + 1, kind="order") for k in range(len(listed) - 1)]
    edges = chain + fields.pop("edges", [])
    options = {"machine_file": fields.pop("machine_file", None)}
    return best_of(region(*listed, edges=edges, **fields), **options)


def times(*instructions, **fields):
    return [issue.cycle for issue in in_order(*instructions, **fields).schedule]


@pytest.mark.parametrize(
    ("cpu", "instructions", "expected"),
    [
        ("gfx942", [MFMA, ADD, ADD, ADD, MFMA], [0, 1, 2, 3, 4]),
        ("gfx950", [MFMA, ADD, ADD, MFMA], [0, 2, 3, 4]),
        ("gfx950", [MFMA, "s_mov_b32", READ], [0, 1, 2]),
        ("gfx942", [MFMA, PACKED], [0, 4 + 3]),
        ("gfx942", ["v_exp_f32", ADD], [0, 4]),
        ("gfx950", ["v_exp_f32", ADD], [0, 2]),
        ("gfx1100", ["v_exp_f32", ADD, "v_exp_f32"], [0, 1, 4]),
        ("gfx900", ["v_mul_lo_u32", ADD], [0, 4]),
        ("gfx942", [ADD, READ], [0, 3]),
        ("gfx942", [ADD, "s_mov_b32", LOAD], [0, 1, 3]),
        ("gfx942", [{"opcode": "v_cmp_eq_u32", "defs": ["vcc"]}, "s_mov_b32"], [0, 5]),
        ("gfx942", ["ds_write_b64", "ds_write_b64", ADD], [0, 6, 9]),
        ("gfx942", [READ] * 6, [0, 1, 2, 3, 8, 16]),
        ("gfx950", [READ] * 6, [0, 1, 2, 3, 4, 8]),
        ("gfx942:xnack-", [LOAD] * 14, [*range(12), 32 + 100, 2 * 32 + 100]),
        ("gfx1201", ["s_barrier_signal", ADD, "s_barrier_wait"], [0, 1, 21]),
    ],
)
def test_when_each_instruction_issues(cpu, instructions, expected):
    assert times(*instructions, cpu=cpu) == expected


def test_a_result_takes_longer_to_leave_the_valu_where_the_hardware_waits_for_it():
    add = {"opcode": ADD, "defs": ["v0"]}
    assert times(add, {"opcode": ADD, "uses": ["v0"]}, cpu="gfx1100") == [0, 5]
    assert times(add, {"opcode": READ, "uses": ["v0"]}, cpu="gfx1100") == [0, 18]
    assert times(add, READ, cpu="gfx1100") == [0, 1]


def test_a_stall_names_its_cause():
    schedule = in_order(ADD, *[READ] * 5).schedule
    causes = [(stall.cycles, stall.cause) for issue in schedule for stall in issue.stalls]
    assert causes == [(2, "issue gap"), (4, "lds queue")]


def test_the_solver_fills_a_gap_with_what_may_issue_in_it():
    opcodes = {"s": "s_mov_b32", "t": "s_mov_b32", "v": ADD, "read": READ}
    listed = ({"id": name, "opcode": opcode} for name, opcode in opcodes.items())
    result = best_of(region(*listed, edges=[edge("v", "read")]))
    assert (result.status, result.cycles) == ("optimal", 4)
    assert (cycles_by_id(result)["v"], cycles_by_id(result)["read"]) == (0, 3)


@pytest.mark.parametrize(
    ("instructions", "cycles"),
    [
        ([ADD, ADD], 2 + 5),
        ([{"opcode": "v_cmp_eq_u32", "defs": ["vcc"]}], 5 + 5),
        ([READ, READ], 2 * 8),
        ([LOAD], 32),
        (["global_store_dwordx4"], 103),  # 4 KiB from four SIMDs, at 10 bytes a clock
    ],
)
def test_a_loop_pays_for_its_jump_and_for_its_busiest_pipe(instructions, cycles):
    assert in_order(*instructions, loop=True).cycles == cycles


@pytest.mark.parametrize("cpu", ["gfx942", "gfx950", "gfx1100"])
def test_the_three_plain_classes_cost_their_edges_and_busy_times_alone(cpu):
    plain = [{"class": "mfma", "busy": 3}, {"class": "valu", "defs": ["s0"]}, {"class": "salu"}]
    assert times(*plain, cpu=cpu) == [0, 1, 2]
    assert in_order(plain[0], {"class": "valu"}, plain[2], cpu=cpu, loop=True).cycles == 3
    assert times({"class": "mfma"}, {"class": "valu"}, cpu=cpu) == [0, 1]


def test_stated_numbers_replace_the_machines():
    assert times({"opcode": "v_exp_f32", "busy": 1}, ADD) == [0, 1]
    assert times({"opcode": "s_barrier", "slots": 1}, ADD) == [0, 1]
    assert times({"opcode": ADD, "latency": 1}, READ) == [0, 1]
    reads = [{"opcode": READ, "latency": 5}] * 6
    assert times(*reads, "s_mov_b32", edges=[edge(5, 6)]) == [*range(6), 5 + 5 + 1]


def test_a_latency_in_a_machine_file_is_still_the_time_until_the_result(tmp_path):
    (own := tmp_path / "own.toml").write_text(
        "classes = { vmem_read = { latency = 20 }, ds_read = { latency = 16 } }\n"
        "opcodes = [{ match = 'v_add', latency = 6 }, { match = 'ds_read', lds_cycles = 4 }]\n"
    )
    for opcode, arrives in (LOAD, 20 + 1), (READ, 4 - 1 + 16 + 1), (ADD, 6):
        found = times(opcode, "s_mov_b32", "s_mov_b32", edges=[edge(0, 2)], machine_file=own)
        assert found == [0, 1, arrives]


@pytest.mark.parametrize(
    ("line", "cycles"),
    [
        ("global_load_dword v0, v[2:3], off", 8 + 100),
        ("global_load_dword v0, v[2:3], off nt", 8 + 243),
        ("buffer_load_dword v0, off, s[0:3], 0", 8 + 52),
    ],
)
def test_an_extracted_region_keeps_where_a_load_comes_from(line, cycles, tmp_path):
    (source := tmp_path / "k.s").write_text(f"k:\n{line}\nv_add_f32 v1, v0, v0\ns_endpgm\n")
    (found,) = regions(source, cpu="gfx942")
    (stored := tmp_path / "region.json").write_text(region_json(found))
    assert best_of(found).cycles == best_of(stored).cycles == cycles + 2
