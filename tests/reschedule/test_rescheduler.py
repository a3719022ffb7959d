"""What rescheduling does to kernels that are written by hand."""

import re
from random import Random

import pytest
from rescheduling import LOAD, STORE, WAIT, best, kernel, pattern, rescheduled, sums
from written_kernels import EARLY, LATE, output

from wavesched import optimize
from wavesched.formats.asm.reader import read_program
from wavesched.transforms.reschedule import search

pytestmark = pytest.mark.usefixtures("llc")


def test_loads_that_shared_a_register_are_in_flight_together():
    text = kernel(*sums(4))
    new = best(text)
    assert pattern(new, "global_load", "v_add_u32") == [0] * 4 + [1] * 4
    assert output(new) == output(text)


def test_renaming_takes_no_more_registers_than_the_kernel_holds_if_those_do():
    new = read_program(best(kernel(*sums(4)))).function("k")
    assert new.resources.vgprs == 32


def test_the_descriptor_grows_with_the_registers_and_keeps_the_occupancy():
    text = kernel(*sums(8), next_free_vgpr=4, accum_offset=4)
    old, new = (read_program(one).function("k").resources for one in (text, best(text)))
    assert new.vgprs > old.vgprs
    assert new.occupancy == old.occupancy


def test_a_load_does_not_pass_a_store_that_may_overlap_it():
    new = best(kernel(*sums(3, [STORE])))
    assert pattern(new, "global_load", "global_store")[:6] == [0, 1] * 3


def test_lanes_that_talk_through_lds_keep_their_order():
    """Each lane reads what its neighbour wrote, though no lane's own two addresses are equal."""
    exchange = ["ds_write_b32 v1, v3", "ds_read_b32 v3, v1 offset:4", "s_waitcnt lgkmcnt(0)"]
    text = kernel("ds_write_b32 v1, v0 offset:4", *sums(2, exchange))
    assert pattern(new := best(text), "ds_write", "ds_read") == [0, 0, 1, 0, 1]
    assert output(new) == output(text)


def test_no_load_crosses_a_barrier_and_lds_writes_finish_before_it():
    new = best(kernel(*sums(2, ["ds_write_b32 v1, v3", "s_waitcnt lgkmcnt(0)", "s_barrier"])))
    assert pattern(new, "global_load", "ds_write", "s_barrier") == [0, 1, 2] * 2
    assert len(re.findall(r"lgkmcnt\(0\)\s+s_barrier", new)) == 2


def test_a_wait_that_no_register_explains_keeps_covering_its_store():
    flag = "global_store_dword v1, v0, s[4:5] offset:1024"
    new = best(kernel(*sums(2), WAIT, flag))
    assert re.search(rf"{re.escape(STORE)}\s+{re.escape(WAIT)}\s+{re.escape(flag)}", new)


def test_nothing_crosses_a_sched_barrier():
    new = best(kernel(*sums(3, ["; sched_barrier mask(0x00000000)"])))
    assert pattern(new, "global_load", "v_add_u32") == [0, 1] * 3
    assert new.count("; sched_barrier") == 3


def test_inline_asm_stays_whole():
    asm = [";;#ASMSTART", "v_mov_b32 v9, v3", "s_nop 3", "v_xor_b32 v3, 5, v9", ";;#ASMEND"]
    statements = re.findall(r";;#ASMSTART(.*?);;#ASMEND", best(kernel(*sums(3, asm))), re.DOTALL)
    assert [pattern(kernel(one), "v_mov", "s_nop", "v_xor") for one in statements] == [
        [0, 1, 2]
    ] * 3


def test_a_no_op_that_no_rule_explains_stays():
    assert best(kernel(*sums(3, ["s_nop 7"]))).count("s_nop 7") == 3


def test_masked_loads_move_with_their_branches():
    lines = ["v_mov_b32 v3, 0", "s_mov_b32 s20, 0"]
    for n in range(3):
        lines += ["v_mov_b32 v2, 0", f"v_cmp_gt_u32 vcc, {20 * n + 5}, v0"]
        lines += ["s_and_saveexec_b64 s[10:11], vcc", f"s_cbranch_execz .Lpast{n}"]
        # The scalar result outlives the stretch, so its branch cannot be dropped.
        lines += [LOAD.format(256 * n), "s_add_u32 s20, s20, 1", f".Lpast{n}:"]
        lines += ["s_or_b64 exec, exec, s[10:11]", WAIT, "v_add_u32 v3, v3, v2"]
    text = kernel(*lines, "v_add_u32 v3, s20, v3", STORE)
    new = best(text)
    assert pattern(new, "s_cbranch_execz", "global_load", "s_waitcnt vmcnt")[:6] == [0, 1] * 3
    assert output(new) == output(text)


def test_each_instruction_keeps_its_source_line():
    lines = [part for n, line in enumerate(sums(3), 1) for part in (f".loc 1 {n} 0", line)]
    text = kernel('.file 1 "k.hip"', *lines)

    def load_lines(assembly):
        return re.findall(r"\.loc 1 (\d+) 0\s+(?:s_\w+ .*\s+)*global_load.*offset:(\d+)", assembly)

    assert pattern(new := best(text), "global_load", "v_add_u32") == [0] * 3 + [1] * 3
    assert sorted(load_lines(new)) == load_lines(text)


def random_lines(random, count, depth=0):
    """Arithmetic and memory traffic in a few registers, some of it under masks."""

    def v():
        return f"v{random.randrange(2, 8)}"

    def pair():
        return random.choice(["v[2:3]", "v[4:5]", "v[6:7]"])

    for _ in range(count):
        offset, s = f"offset:{4 * random.randrange(128)}", f"s{random.randrange(20, 23)}"
        if depth < 2 and random.random() < 0.15:
            saved, label = f"s[{10 + 2 * depth}:{11 + 2 * depth}]", f".L{random.getrandbits(32)}"
            yield f"v_cmp_gt_u32 vcc, {random.randrange(64)}, v0"
            yield f"s_and_saveexec_b64 {saved}, vcc"
            yield from [f"s_cbranch_execz {label}"] * random.randrange(2)
            yield from random_lines(random, random.randrange(1, 4), depth + 1)
            yield from (f"{label}:", f"s_or_b64 exec, exec, {saved}")
            continue
        yield random.choice(
            [
                f"v_add_u32 {v()}, {s}, {v()}",
                f"v_mad_u32_u24 {v()}, {v()}, {v()}, {v()}",
                f"v_mov_b32 {v()}, {random.randrange(64)}",
                f"v_mov_b32_dpp {v()}, {v()} row_shr:1",
                f"v_mad_u16 {v()}, {v()}, {v()}, {v()}",
                f"v_lshlrev_b64 {pair()}, 3, {pair()}",
                f"v_readlane_b32 {s}, {v()}, {random.randrange(64)}",
                f"s_add_u32 {s}, s{random.randrange(20, 23)}, 3",
                f"global_load_dword {v()}, v1, s[6:7] {offset}",
                f"global_load_dwordx2 {pair()}, v1, s[6:7] {offset}",
                f"ds_write_b32 v1, {v()} {offset}",
                f"ds_read_b32 {v()}, v1 {offset}",
            ]
        )


@pytest.mark.parametrize("seed", range(12))
def test_random_code_computes_the_same_however_it_is_shuffled(seed, monkeypatch):
    monkeypatch.setattr(search, "HOTTEST", 30)
    random, cpu = Random(seed), ("gfx900", "gfx90a", "gfx942")[seed % 3]
    start = [f"v_add_u32 v{n}, {n}, v0" for n in range(2, 8)]
    start += [f"s_mov_b32 s{n}, {n - 20}" for n in range(20, 24)]
    start += [f"ds_write_b32 v1, v0 offset:{256 * n}" for n in range(3)]
    loop = [".Ltop:", *random_lines(random, 30), "s_add_u32 s23, s23, -1"]
    loop += ["s_cmp_lg_u32 s23, 0", "s_cbranch_scc1 .Ltop"]
    end = [f"global_store_dword v1, v{n}, s[4:5] offset:{256 * n}" for n in range(2, 5)]
    text = kernel(*start, *loop, *random_lines(random, 10), *end, cpu=cpu)
    made = rescheduled(text, cpu)
    assert any(candidate.assembly != text for candidate in made)
    for candidate in made:
        for schedule in (EARLY, LATE):
            assert output(candidate.assembly, schedule, 320) == output(text, schedule, 320)


@pytest.mark.parametrize(
    ("cpu", "write", "reader"),
    [
        ("gfx803", "s_mov_b32 m0, s8", "ds_read_b32 v2, v1"),
        ("gfx900", "s_mov_b32 flat_scratch_lo, s8", "flat_load_dword v2, v[4:5]"),
    ],
)
def test_an_access_stays_below_the_write_of_a_register_that_it_does_not_name(cpu, write, reader):
    address = ["v_mov_b32 v4, s6", "v_mov_b32 v5, s7"]
    slow = ["s_load_dword s8, s[0:1], 0x10", "s_waitcnt lgkmcnt(0)", "s_or_b32 s8, s8, -1"]
    use = ["s_waitcnt vmcnt(0) lgkmcnt(0)", "flat_store_dword v[4:5], v2"]
    for made in rescheduled(kernel(*address, *slow, write, reader, *use, cpu=cpu), cpu):
        assert pattern(made.assembly, write[:12], reader[:7]) == [0, 1]


def test_assembly_with_a_newer_llvms_triple_is_optimized_and_keeps_it(tmp_path):
    directive = '.amdgcn_target "amdgpu9.42-amd-amdhsa-unknown-gfx942"'
    path = tmp_path / "k.amdgcn"
    path.write_text(re.sub(r"\.amdgcn_target .*", directive, kernel(*sums(4))))
    result = optimize(path, effort=0.01, waves=1)
    assert result.after.clocks < result.before.clocks
    assert directive in result.assembly
