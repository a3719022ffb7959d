"""The model of all waves, on loops whose clocks can be worked out by hand."""

import random

import pytest

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.model.throughput.clocks import time_loop
from wavesched.model.throughput.drains import early_drains
from wavesched.model.throughput.estimate import Workload
from wavesched.model.throughput.launch import Launch, Residents
from wavesched.model.throughput.paths import body_path
from wavesched.model.throughput.steps import bytes_per_lane

ADD = "v_add_f32 v0, v1, v2"
MFMA = "v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[6:7], a[0:3]"
LOAD = "global_load_dwordx4 v[8:11], v[2:3], off"
READ = "ds_read_b128 v[12:15], v1"
DRAIN = "s_waitcnt vmcnt(0)"


def path_of(lines, cpu):
    return body_path(read_program("\n".join(lines), cpu).functions[0], ())


def timed(lines, cpu="gfx942", waves=1, threads=256, lag=0, **options):
    residents = Residents(waves, threads, lag)
    return time_loop(path_of(lines, cpu), load_machine(cpu), residents, **options)


@pytest.mark.parametrize(
    ("lines", "cpu", "waves", "clocks"),
    [
        ([ADD] * 10, "gfx942", 1, 40),
        ([ADD] * 10, "gfx942", 4, 160),
        ([ADD, "s_add_u32 s0, s0, 1"] * 5, "gfx942", 2, 40),  # two units side by side
        ([MFMA, *[ADD] * 3], "gfx942", 1, 16),
        ([MFMA, *[ADD] * 4], "gfx942", 1, 20),
        ([MFMA, *[ADD] * 3], "gfx950", 1, 20),
        ([MFMA, "v_pk_add_f32 v[0:1], v[2:3], v[2:3]"], "gfx942", 1, 16 + 12 + 4),
        (["v_exp_f32 v0, v1"], "gfx942", 2, 32),
        (["v_exp_f32 v0, v1"], "gfx950", 2, 16),
        (["v_mul_lo_u32 v0, v1, v2"], "gfx900", 1, 16),
        (["v_cmp_eq_u32 vcc, v0, v1", "s_add_u32 s0, s0, 1"], "gfx942", 1, 24),
        (["s_nop 3", "s_cbranch_scc1 0", "s_branch 0"], "gfx942", 1, 16 + 8 + 20),
        ([READ, "s_waitcnt lgkmcnt(0)"], "gfx942", 1, 52 + 4),
        ([ADD, READ, "s_waitcnt lgkmcnt(0)"], "gfx942", 1, 12 + 52 + 4),
        ([READ], "gfx942", 1, 32),
        ([READ], "gfx950", 1, 16),
        (["ds_write_b64 v0, v[2:3]"], "gfx942", 1, 24),
        ([LOAD], "gfx942", 2, 256),
        ([LOAD + " nt"], "gfx942", 1, 410),
        ([LOAD, DRAIN], "gfx942", 1, 128 + 400 + 4),
        (["scratch_load_dword v0, off, off", DRAIN], "gfx942", 1, 32 + 205 + 4),
        (["v_add_f32 v0, v0, v0"], "gfx1100", 1, 5),
        (["v_add_f32 v0, v0, v0"], "gfx1100", 8, 8),
        (["global_load_b32 v0, v[2:3], off", "s_wait_loadcnt 0x0"], "gfx1201", 1, 8 + 320 + 1),
    ],
)
def test_clocks_per_iteration(lines, cpu, waves, clocks):
    assert timed(lines, cpu, waves).clocks == pytest.approx(clocks, rel=0.01)


@pytest.mark.parametrize(
    ("mnemonic", "size"),
    [
        ("ds_read2st64_b64", 16),
        ("ds_store_2addr_b32", 8),
        ("ds_read_b64_tr_b16", 8),
        ("buffer_load_dwordx3", 12),
        ("buffer_load_format_xyzw", 16),
        ("global_load_ushort", 2),
        ("global_load_u8", 1),
        ("global_atomic_pk_add_f16", 4),
        ("global_atomic_add_x2", 8),
    ],
)
def test_the_size_of_an_access(mnemonic, size):
    assert bytes_per_lane(mnemonic) == size


def test_ping_pong_overlaps_the_phases_that_barriers_keep_apart():
    lines = [*["s_nop 7"] * 8, "s_barrier", *[MFMA] * 16, "s_barrier"]
    together, apart = (timed(lines, waves=2, threads=512, lag=lag).clocks for lag in (0, 1))
    assert together >= 256 + 2 * 256
    assert 2 * 256 <= apart < 2 * 256 + 80


@pytest.mark.parametrize(
    ("cpu", "barrier"),
    [("gfx942", ["s_barrier"]), ("gfx1201", ["s_barrier_signal -1", "s_barrier_wait -1"])],
)
def test_a_barrier_binds_only_the_waves_of_one_workgroup(cpu, barrier):
    lines = [*[ADD] * 40, *barrier, *["s_nop 7"] * 5, *barrier]
    lanes = load_machine(cpu).wave_size
    one, two = (timed(lines, cpu, 2, waves * lanes).clocks for waves in (8, 4))
    assert two < 0.85 * one


@pytest.mark.parametrize("line", ["s_delay_alu 0", "s_barrier_wait -1"])
def test_a_run_ends_though_a_loop_takes_no_time_or_signals_no_barrier(line):
    assert timed([line], "gfx1201", waves=4, threads=256, lag=1).clocks <= 1


def test_a_wave_of_higher_priority_does_not_wait_for_the_others():
    def waited(priority):
        lines = [*[ADD] * 200, f"s_setprio {priority}", *[ADD, "s_nop 0"] * 4, "s_setprio 0"]
        return timed(lines, waves=4).stalls["valu"][203:].sum()

    assert waited(3) == 0 < waited(0)


@pytest.mark.parametrize("seed", range(12))
def test_random_loops_are_repeatable_stable_and_fully_accounted_for(seed):
    chance = random.Random(seed)
    choices = [ADD] * 6 + [MFMA] * 4 + [READ, LOAD, "s_waitcnt vmcnt(1)", "s_waitcnt lgkmcnt(0)"]
    lines = chance.choices([*choices, "s_barrier", "s_setprio 1", "s_setprio 0"], k=120)
    launch = {"waves": chance.randint(1, 8), "threads": chance.choice([64, 256, 512])}
    loop = timed(lines, **launch)
    assert timed(lines, **launch).clocks == loop.clocks
    assert timed(lines, **launch, length=8).clocks == pytest.approx(loop.clocks, rel=0.02)
    assert loop.by_instruction.sum() == pytest.approx(loop.clocks, rel=0.02)


def test_a_kernel_is_as_fast_as_its_simd_turns_waves_over():
    text = "\n".join(["k:", LOAD, DRAIN, ADD, "s_endpgm"])
    function, machine = read_program(text, "gfx942").functions[0], load_machine("gfx942")
    alone, eight = (Workload(function, machine, Launch(waves=n)).baseline.clocks() for n in (1, 8))
    assert (alone, eight) == pytest.approx((128 + 400 + 4 + 4 + 16, 128), rel=0.01)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([LOAD, DRAIN, "v_add_f32 v0, v8, v8"], None),
        ([LOAD, DRAIN, "v_mov_b32 v0, v8"], "copy"),
        ([LOAD, DRAIN, "v_add_f32 v8, v0, v0"], "overwrite"),
        ([LOAD, "scratch_load_dword v1, off, off", DRAIN, ADD], "spill"),
        ([LOAD, DRAIN, "s_barrier"], "barrier"),
        ([LOAD, ";;#ASMSTART", DRAIN, ";;#ASMEND", ADD], "inline asm"),
        (["buffer_load_dword v0, s[4:7], 0 offen lds", DRAIN, READ], "lds dma"),
        (["flat_load_dword v1, v[2:3]", LOAD, DRAIN, ADD], "flat"),
        ([LOAD, DRAIN, "buffer_inv sc1"], "fence"),
        (["global_load_dword v1, v[2:3], off", "s_cbranch_execz 2", LOAD, DRAIN, ADD], "branch"),
        ([DRAIN, ADD, LOAD], "unneeded"),
        ([LOAD, DRAIN, ADD, "v_add_f32 v0, v8, v8"], None),
    ],
)
def test_the_cause_of_an_early_wait(lines, cause):
    drains = early_drains(path_of(lines, "gfx942"), load_machine("gfx942"))
    assert [drain.cause for drain in drains] == [cause] * bool(cause)
