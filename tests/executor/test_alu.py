"""ALU instructions on values that can be worked out by hand, or by exact arithmetic."""

import struct
from fractions import Fraction

import numpy as np
import pytest

from wavesched.checks.executor import alu
from wavesched.checks.executor.alu.rounding import FNUZ_MINIFLOATS, MINIFLOATS, fma32, fma64
from wavesched.checks.executor.registers import Registers, Target, scalar_slot, vector_slot
from wavesched.formats.asm.reader import read_program
from wavesched.ir.code import physical_register

LANES = np.arange(64)


@pytest.fixture(autouse=True)
def _quiet_floats():
    with np.errstate(all="ignore"):
        yield


def steps_of(text, cpu):
    target = Target(cpu, 32 if cpu.startswith("gfx1") else 64)
    (function,) = read_program("k:\n" + text.replace(";", "\n") + "\ns_endpgm", cpu).functions
    return target, [alu.decode(op, target) for op in function.ops()][:-1]


def bits(value):
    return struct.unpack("I", struct.pack("f", value))[0] if isinstance(value, float) else value


def run(text, cpu="gfx950", **registers):
    """The wave after `text`. A register is given as one value, or as one for each lane."""
    target, steps = steps_of(text, cpu)
    wave = Registers(target.wave_size)
    for name, value in registers.items():
        register = physical_register(name)
        if register.file == "vgpr":
            row = np.resize(bits(value), wave.size).astype(np.uint32)
            wave.v[vector_slot(register)] = row
        else:
            wave.write_scalars(scalar_slot(register), [bits(value)])
    for step in steps:
        step(wave)
    return wave


# Each is the CPU, the code, v0 and up before it, and v0 after it.
# fmt: off
VECTOR_CASES = [
    ("gfx950", "v_sub_u32_e64 v0, v1, v2 clamp", (0, 3, 5), 0),
    ("gfx950", "v_add_i32 v0, v1, v2 clamp", (0, 0x7FFFFFFE, 5), 0x7FFFFFFF),
    ("gfx803", "v_add_u32_e64 v0, vcc, v1, v2 clamp", (0, 0xFFFFFFFE, 5), 0xFFFFFFFF),
    ("gfx950", "v_mul_i32_i24_e32 v0, v1, v2", (0, 0x12FFFFFE, 3), 0xFFFFFFFA),
    ("gfx950", "v_bfe_i32 v0, v1, 4, 4", (0, 0xA5), 0xFFFFFFFA),
    ("gfx950", "v_bfe_i32 v0, v1, 4, 0", (0, 0xA5), 0),
    ("gfx950", "v_alignbit_b32 v0, v1, v2, 0", (0, 1, 2), 2),
    ("gfx950", "v_perm_b32 v0, v1, v2, v3", (0, 0x11223344, 0x5566F788, 0x080C0700), 0xFF001188),
    ("gfx950", "v_bitop3_b32 v0, v1, v2, v3 bitop3:0x96", (0, 0xF0, 0xCC, 0xAA), 0x96),
    ("gfx950", "v_ffbh_i32_e32 v0, v1", (0, 0xFFFF0000), 16),
    ("gfx950", "v_ffbl_b32_e32 v0, v1", (0, 0), 0xFFFFFFFF),
    ("gfx950", "v_sad_u8 v0, v1, v2, 1", (0, 0x01FF0005, 0x03000002), 261),
    # What a 16-bit result does to the other half depends on the opcode and the generation.
    ("gfx900", "v_add_u16_e32 v0, v1, v1", (0xAAAABBBB, 0x18001), 2),
    ("gfx900", "v_mad_u16 v0, v1, v1, 1", (0xAAAABBBB, 3), 0xAAAA000A),
    ("gfx1030", "v_add_nc_u16 v0, v1, v1", (0xAAAABBBB, 0x18001), 0xAAAA0002),
    ("gfx1100", "v_add_nc_u16 v0.h, v1.h, v1.l op_sel:[1,0,1]", (0xBBBB, 0x20003), 0x5BBBB),
    ("gfx900", "v_add_u32_sdwa v0, sext(v1), v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE "
     "src0_sel:BYTE_1 src1_sel:BYTE_0", (0xAAAABBBB, 0xFE01), 0xFFFFBBBB),
    ("gfx900", "v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:DWORD",
     (7, 0x80), 0xFFFF8000),
    ("gfx950", "v_add_f32_e64 v0, -|v1|, 4.0 div:2", (0, -1.0), 1.5),
    ("gfx950", "v_mul_f32_e64 v0, v1, 4.0 clamp", (0, 0.5), 1.0),
    ("gfx950", "v_max_f32_e32 v0, v1, v2", (0, 0.0, -0.0), 0.0),
    ("gfx950", "v_min_f32_e32 v0, v1, v2", (0, 0.0, -0.0), -0.0),
    ("gfx950", "v_add_f32_e32 v0, v1, v2", (0, 0xFFC00123, 0x7FC00456), 0x7FC00000),
    ("gfx1030", "v_add_f32_e32 v0, v1, v1", (0, 1), 2),
    ("gfx1030", "s_denorm_mode 12; v_add_f32_e32 v0, v1, v1", (0, 1), 0),
    ("gfx900", "v_mad_f32 v0, v1, 1.0, v1", (0, 1), 0),
    ("gfx950", "v_cvt_i32_f32_e32 v0, v1", (0, 1e20), 0x7FFFFFFF),
    ("gfx950", "v_cvt_pkrtz_f16_f32 v0, v1, v2", (0, 1.0009, 1e9), 0x7BFF3C00),
    ("gfx950", "v_cvt_pk_bf16_f32 v0, v1, v2", (0, 0x3F808000, 0x3F818000), 0x3F823F80),
    ("gfx950", "v_cvt_sr_f16_f32 v0, v1, -1 op_sel:[0,0,1]", (7, 1.0001), 0x3C010007),
    ("gfx950", "v_cvt_sr_f16_f32 v0, v1, 0", (0, 1.0009), 0x3C00),
    ("gfx950", "v_pk_add_f16 v0, v1, 1.0 op_sel_hi:[1,0] neg_hi:[0,1]",
     (0, 0x44004000), 0x42004200),
    ("gfx950", "v_fma_mix_f32 v0, v1, v2, -v1 op_sel:[1,0,0] op_sel_hi:[1,0,1]",
     (0, 0x44004000, 3.0), 10.0),
    ("gfx950", "v_dot2_f32_f16 v0, v1, v1, 1.0", (0, 0x44004000), 21.0),
    ("gfx1100", "v_dot4_i32_iu8 v0, v1, v1, 0 neg_lo:[1,0,0]", (0, 0x02FF), (4 - 255) % 2**32),
    ("gfx950", "v_dot8_i32_i4 v0, v1, v2, 1", (0, 0xF2, 0x33), 4),
    ("gfx950", "v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1]", (0x1234, 1.0, -448.0), 0xFE381234),
    ("gfx942", "v_cvt_pk_fp8_f32 v0, v1, v2", (0x12340000, 1.0, -240.0), 0x1234FF40),
    ("gfx1201", "v_cvt_f32_bf8_e64 v0, v1 byte_sel:1", (0, 0xC200), -3.0),
    ("gfx950", "v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, 2.0 op_sel:[0,0,1,0]",
     (0, 5.0, -99.0), 0xF400),
    ("gfx950", "v_cvt_scalef32_pk_f16_fp4 v0, v1, 2.0 op_sel:[1,0,0]", (0, 0xF400), 0xCA004400),
    ("gfx1100", "v_dual_mov_b32 v1, v0 :: v_dual_add_nc_u32 v0, 1, v1", (5, 7), 8),
    ("gfx900", "s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32_e32 v0, v1", (0, 1, 2, 3), 3),
    ("gfx1030", "s_mov_b32 m0, 1; v_movrels_b32_e32 v0, v1", (0, 1, 2, 3), 2),
]
# Each is the code, s0 and up before it, and s0 and SCC after it.
SCALAR_CASES = [
    ("s_add_co_i32 s0, s1, 1", (0, 0x7FFFFFFF), (0x80000000, 1)),
    ("s_add_co_u32 s0, s1, 1", (0, 0x7FFFFFFF), (0x80000000, 0)),
    ("s_sub_co_u32 s0, 0, 1; s_sub_co_ci_u32 s0, s1, 1", (0, 2), (0, 0)),
    ("s_addk_co_i32 s0, 0xffff", (5,), (4, 0)),
    ("s_lshl4_add_u32 s0, s1, 1", (0, 0x10000000), (1, 1)),
    ("s_bfe_i32 s0, s1, 0x40004", (0, 0xA5), (0xFFFFFFFA, 1)),
    ("s_min_i32 s0, s1, -1", (0, 3), (0xFFFFFFFF, 0)),
    ("s_wqm_b32 s0, s1", (0, 0x204), (0xF0F, 1)),
    ("s_and_not1_saveexec_b32 s0, s1", (0, 6), (0xFFFFFFFF, 0)),
    ("s_cmp_nlt_f32 s1, 1.0; s_fmac_f32 s0, s1, s1", (1.0, 3.0), (10.0, 1)),
    ("s_cmp_eq_u32 0, 1; s_mov_b32 m0, 1; s_movrels_b32 s0, s1", (0, 1, 2), (2, 0)),
]
# fmt: on


@pytest.mark.parametrize(("cpu", "text", "before", "after"), VECTOR_CASES)
def test_vector_results(cpu, text, before, after):
    wave = run(text, cpu, **{f"v{index}": value for index, value in enumerate(before)})
    assert set(wave.v[0].tolist()) == {bits(after)}


@pytest.mark.parametrize(("text", "before", "after"), SCALAR_CASES)
def test_scalar_results(text, before, after):
    wave = run(text, "gfx1201", **{f"s{index}": value for index, value in enumerate(before)})
    assert (wave.s[0], wave.scc) == tuple(map(bits, after))


@pytest.mark.parametrize(
    "text",
    [
        "v_frobnicate_b32 v0, v1",
        "v_and_b32_e64 v0, v1, v2 clamp",
        "v_add_f32_e64 v0, v1, v2 op_sel:[1,0,0]",
        "v_mov_b32_dpp v0, v1 row_mask:0xf",
        "v_add_f64 v0, v1, v2",
        "v_add_f32 v0, v1",
        "s_mov_b32 s0, v1",
    ],
)
def test_what_is_not_understood_is_not_guessed(text):
    assert steps_of(text, "gfx950")[1] == [None]


def test_inactive_lanes_keep_their_values_and_compare_as_false():
    wave = run("v_cmpx_gt_u32_e64 s[0:1], 2, v1; v_mov_b32 v0, 9", v0=1, v1=LANES, exec_lo=0xFE)
    assert (wave.exec, wave.s[:2]) == (2, [2, 0])
    assert wave.v[0].tolist() == [1, 9] + [1] * 62


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        ("row_shr:1", np.where(LANES % 16, LANES - 1, 99)),
        ("row_shl:2 bound_ctrl:1", np.where(LANES % 16 < 14, LANES + 2, 0)),
        ("row_ror:1 bank_mask:0x1", np.where(LANES % 16 < 4, LANES & 48 | (LANES - 1) % 16, 99)),
        ("row_bcast:15 row_mask:0xa", np.repeat([99, 15, 99, 47], 16)),
        ("row_bcast:31 row_mask:0xc", np.repeat([99, 31], 32)),
        ("wave_shr:1", np.array([99, *range(63)])),
    ],
)
def test_dpp(control, expected):
    assert run(f"v_mov_b32_dpp v0, v1 {control}", v0=99, v1=LANES).v[0].tolist() == list(expected)


def test_dpp_does_not_read_an_inactive_lane():
    wave = run("v_mov_b32_dpp v0, v1 row_shr:1", v0=99, v1=LANES, exec_lo=0b1101)
    assert wave.v[0][:5].tolist() == [99, 99, 99, 2, 99]


def test_lane_permutes():
    crossed = run("v_permlanex16_b32 v0, v1, s0, s1", "gfx1100", v1=LANES, s0=0x3, s1=0xF0000000)
    assert crossed.v[0][[0, 1, 15, 16, 31]].tolist() == [19, 16, 31, 3, 15]
    swapped = run("v_permlane32_swap_b32_e32 v0, v1", v0=LANES, v1=LANES + 100)
    assert [swapped.v[0][[0, 32]].tolist(), swapped.v[1][[0, 32]].tolist()] == [[0, 100], [32, 132]]


def random_floats(random, dtype, count):
    """Values of every size, denormals among them, with few or many significant bits."""
    info = np.finfo(dtype)
    mantissas = random.integers(-(1 << 53), 1 << 53, count) >> random.choice([0, 28, 41, 50], count)
    spread = random.choice([4, 60, info.maxexp + info.nmant], count)
    exponents = np.minimum(random.integers(-spread, spread), info.maxexp - 1)
    return np.ldexp(np.frexp(mantissas)[0], exponents).astype(dtype)


@pytest.mark.parametrize(("fma", "dtype"), [(fma32, np.float32), (fma64, np.float64)])
def test_fma_is_the_nearest_value(fma, dtype):
    random = np.random.default_rng(0)
    a, b, c = (random_floats(random, dtype, 3000) for _ in range(3))
    c[::3] = -(a * b)[::3]
    results = fma(a, b, c)
    finite = np.isfinite(results)
    assert finite.mean() > 0.9
    for x, y, z, result in zip(*(v[finite] for v in (a, b, c, results)), strict=True):
        exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        around = [result, *np.nextafter(result, dtype([-np.inf, np.inf]))]
        errors = [abs(Fraction(float(v)) - exact) for v in around if np.isfinite(v)]
        assert errors[0] == min(errors)


def test_fma_does_not_round_twice():
    """The product is a tie, and the addend is too small to show in a double."""
    a = np.float32([1 + 2**-12])
    assert fma32(a, a, np.float32([2**-80]))[0] == 1 + 2**-11 + 2**-23


def test_division_is_exact_over_the_whole_range():
    """This is the sequence that LLVM emits."""
    text = """v_div_scale_f32 v2, s[4:5], v1, v1, v0; v_rcp_f32 v3, v2; v_fma_f32 v4, -v2, v3, 1.0
        v_fmac_f32 v3, v4, v3; v_div_scale_f32 v4, vcc, v0, v1, v0; v_mul_f32 v5, v4, v3
        v_fma_f32 v6, -v2, v5, v4; v_fmac_f32 v5, v6, v3; v_fma_f32 v2, -v2, v5, v4
        v_div_fmas_f32 v2, v2, v3, v5; v_div_fixup_f32 v0, v2, v1, v0"""
    random = np.random.default_rng(0)
    for _ in range(100):
        a, b = random.integers(0, 1 << 32, (2, 64), np.uint32)
        quotient = run(text, v0=a, v1=b).v[0].view(np.float32)
        np.testing.assert_array_equal(quotient, a.view(np.float32) / b.view(np.float32))


@pytest.mark.parametrize("form", [*MINIFLOATS.values(), *FNUZ_MINIFLOATS.values()])
def test_minifloats_round_trip_and_tie_to_even(form):
    codes = np.flatnonzero(~np.isnan(form.values))
    assert form.encode(form.values[codes], saturate=False).tolist() == codes.tolist()
    finite = form.values[: form.finite_codes]
    assert not (form.encode((finite[1:] + finite[:-1]) / 2, saturate=False) & 1).any()


@pytest.mark.parametrize(
    ("cpu", "text", "register", "lanes"),
    [
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[30:31], 0", 1, range(16, 32)),
        ("gfx942", "v_mfma_f32_32x32x8_f16 v[0:15], v[20:21], v[30:31], 0", 9, range(32, 64)),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[20:27], v[30:37], 0", 2, range(16, 32)),
        ("gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[20:23], v[30:33], 0", 5, range(16)),
    ],
)
def test_a_lane_of_a_matrix_reaches_only_its_row_or_column(cpu, text, register, lanes):
    side = 32 if "32x32" in text else 16

    def result(**changed):
        rows = {"v20": LANES, "v30": LANES} | changed
        return np.array(run(text, cpu, **rows).v[:16])

    flipped = LANES ^ (LANES == 21) << 31
    in_row = np.argwhere(result() != result(v20=flipped))
    assert in_row.tolist() == [[register, lane] for lane in lanes]
    in_column = np.argwhere(result() != result(v30=flipped))
    assert len(in_column) == side
    assert set(in_column[:, 1] % side) == {21 % side}
