"""With one wave on a SIMD, the model of one wave and the model of all waves agree."""

import random

import numba
import numpy as np
import pytest

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.ir.profile import profile_of
from wavesched.model.throughput.clocks import time_loop
from wavesched.model.throughput.launch import Residents
from wavesched.model.throughput.paths import assumed_paths
from wavesched.model.timing.score import finished_problem
from wavesched.model.timing.simulator import estimate, new_wave, simulate
from wavesched.model.timing.tables import UNLIMITED, tables_of

COMMON = [
    *["v_add_f32 v{a}, v{b}, v{c}"] * 4,
    "v_exp_f32 v{a}, v{b}",
    "v_mul_lo_u32 v{a}, v{b}, v{c}",
    "v_readfirstlane_b32 s4, v{a}",
    "s_add_u32 s5, s4, 1",
    "s_nop 2",
    "s_load_dword s6, s[0:1], 0",
    "ds_read_b32 v20, v{a}",
    "ds_read_b128 v[24:27], v{a}",
    "ds_write_b64 v{a}, v[10:11]",
    "global_load_dword v21, v[10:11], off",
    "global_load_dwordx4 v[28:31], v[10:11], off",
    "global_store_dword v[10:11], v{a}, off",
    "s_waitcnt lgkmcnt({few})",
    "s_waitcnt vmcnt({many})",
    "s_barrier",
]
MFMA = "v_mfma_f32_16x16x16_f16 a[0:3], v[12:13], v[14:15], a[0:3]"
CDNA = [*COMMON, MFMA, MFMA, "v_pk_add_f32 v[16:17], v[10:11], v[10:11]"]
RDNA3 = [*COMMON, "v_wmma_f32_16x16x16_f16 v[32:39], v[40:47], v[40:47], v[32:39]"]
RDNA4 = [*COMMON[:-3], "s_wait_dscnt {few}", "s_wait_loadcnt {many}"]
RDNA4 += ["s_barrier_signal -1\nv_add_f32 v{a}, v{b}, v{c}\ns_barrier_wait -1"]
LINES = {"gfx900": COMMON, "gfx942": CDNA, "gfx950": CDNA, "gfx1100": RDNA3, "gfx1201": RDNA4}


@numba.njit
def estimated(tables, wave, order):
    return estimate(tables, wave, order, UNLIMITED)


def random_loop(rng, cpu):
    """It draws on a few kinds of instruction only, so that each unit gets to be the limit."""
    lines = rng.choices(rng.sample(LINES[cpu], rng.randint(2, 10)), k=rng.randint(3, 40))
    registers = (dict(zip("abc", rng.choices(range(6), k=3), strict=True)) for _ in lines)
    body = [
        line.format(few=rng.randrange(3), many=rng.randrange(8), **own)
        for line, own in zip(lines, registers, strict=True)
    ]
    ending = ["s_cbranch_scc1 .Lloop", "s_endpgm"]
    return read_program("\n".join(["k:", "s_nop 0", ".Lloop:", *body, *ending]), cpu).functions[0]


@pytest.mark.parametrize("cpu", LINES)
def test_a_loop_takes_the_same_time_in_both(cpu, tmp_path):
    (steady := tmp_path / "steady.toml").write_text("simd = { latency_drift = 0 }")
    machine, exact = load_machine(cpu, steady), 0
    for seed in range(60):
        profile = profile_of(random_loop(random.Random(seed), cpu))
        loop = next(loop for loop in profile.warm_loops if loop.depth)
        path = next(path for path in assumed_paths(profile) if path.depth)
        tables = tables_of(finished_problem(profile, loop, machine))
        wave, order = new_wave(tables), np.arange(len(tables.node) - 1)
        cycles = simulate(tables, wave, order)
        clocks = time_loop(path, machine, Residents(1)).clocks
        assert cycles == pytest.approx(clocks / machine.family.simd.issue, abs=1), seed
        exact += estimated(tables, wave, order) == cycles
    assert exact >= 57
