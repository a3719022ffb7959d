"""What memory instructions read and write, against values worked out by hand."""

import numpy as np
import pytest
from written_kernels import EARLY, IN, LATE, execute, output, written

from wavesched.checks.executor.faults import Fault, NotUnderstood
from wavesched.checks.executor.memory import Content, GlobalMemory, buffer_address

LANES = range(64)
STORE = "s_waitcnt vmcnt(0) lgkmcnt(0)\nglobal_store_dword v1, v2, s[4:5]"
DESCRIPTOR = (
    "s_mov_b32 s12, s6\ns_or_b32 s13, s7, {stride} << 16\n"
    "s_mov_b32 s14, {records}\ns_mov_b32 s15, {flags}\n"
)


def descriptor(records, stride=0, flags=0x20000):
    return DESCRIPTOR.replace("{stride} << 16", hex(stride << 16)).format(
        records=records, flags=flags
    )


def result(body, **options):
    """What each lane has in v2 after `body`. Timing must make no difference."""
    text = written(f"{body}\n{STORE}", options.pop("cpu", "gfx942"), **options.pop("fields", {}))
    found = output(text, EARLY, **options)
    assert found == output(text, LATE, **options)
    return found


def test_global_memory_agrees_with_an_array_of_bytes_at_every_width_and_alignment():
    random, memory = np.random.default_rng(0), GlobalMemory({}, {})
    model = bytearray(memory.read_bytes(IN, 256))
    for size in random.choice([1, 2, 4, 8, 12, 16], 200).tolist():
        at, data = int(random.integers(240)), random.integers(0, 1 << 32, (4, 1), np.uint32)
        memory.write(np.array([IN + at]), size, data[: max(size // 4, 1)])
        model[at : at + size] = data.tobytes()[:size]
        at = int(random.integers(240))
        found = memory.read(np.array([IN + at]), size).tobytes()
        assert found == model[at : at + size].ljust(4, b"\0")


def test_unwritten_memory_is_finite_in_every_float_format_and_small_where_asked():
    memory = GlobalMemory({7: Content.SMALL, 8: Content.RISING}, {})
    octets = memory.read_bytes(IN, 4096)
    for kind in (np.float16, np.float32, np.float64):
        assert (np.abs(np.frombuffer(octets, kind)) < 2).all()
    assert len(set(np.frombuffer(octets, np.uint32).tolist())) > 1000
    assert set(np.frombuffer(memory.read_bytes(buffer_address(7), 400), np.uint32)) == {2, 3, 4, 5}
    assert np.frombuffer(memory.read_bytes(buffer_address(8), 12), np.uint32).tolist() == [
        0,
        320,
        640,
    ]


@pytest.mark.parametrize(
    ("cpu", "load", "expected"),
    [
        ("gfx942", "global_load_sbyte v2, v1, s[6:7] offset:1", 0xFFFF_FF82),
        ("gfx942", "global_load_ushort v2, v1, s[6:7] offset:2", 0x8483),
        ("gfx900", "global_load_short_d16_hi v2, v1, s[6:7]", 0x8281_0007),
        ("gfx900", "global_load_sbyte_d16 v2, v1, s[6:7]", 0x0005_FF81),
        ("gfx942", "global_load_short_d16_hi v2, v1, s[6:7]", 0x8281_0000),
    ],
)
def test_narrow_loads(cpu, load, expected):
    found = result(f"v_mov_b32 v2, 0x50007\n{load}", cpu=cpu, words=[0x8483_8281] * 64)
    assert found == [expected] * 64


def test_a_buffer_checks_each_word_against_its_size():
    load = "buffer_load_dwordx2 v[2:3], v1, s[12:15], 0 offen offset:4\ns_waitcnt vmcnt(0)\n"
    assert result(descriptor(16) + load)[:4] == [1, 2, 3, 0]
    assert result(descriptor(16) + load + "v_mov_b32 v2, v3")[:4] == [2, 3, 0, 0]


def test_a_structured_buffer_checks_the_index():
    load = "buffer_load_dword v2, v0, s[12:15], 4 idxen"
    assert result(descriptor(3, stride=16) + load)[:4] == [1, 5, 9, 0]


def test_a_swizzled_buffer_interleaves_its_records():
    load = "buffer_load_dword v2, v0, s[12:15], 0 idxen offset:4"
    found = result(descriptor(64, stride=0x8000 | 8) + load)  # 8 records of 2 words go together
    assert found == [lane // 8 * 16 + 8 + lane % 8 for lane in LANES]


def test_gfx1250_keeps_the_size_of_a_buffer_above_a_base_of_57_bits():
    body = """
        s_mov_b32 s12, s6
        s_or_b32 s13, s7, 0x18000000
        s_mov_b64 s[14:15], 0
        buffer_load_b32 v2, v1, s[12:15], null offen
        s_wait_loadcnt 0x0
        global_store_b32 v0, v2, s[4:5] scale_offset
    """
    assert output(written(body, "gfx1250"), threads=32, count=5) == [0, 1, 2, 0, 0]


def test_scalar_buffer_loads_give_zero_out_of_range():
    load = "s_buffer_load_dwordx2 s[2:3], s[12:15], 0xc\ns_waitcnt lgkmcnt(0)\n"
    assert result(descriptor(16) + load + "v_mov_b32 v2, s2\nv_add_u32 v2, s3, v2")[0] == 3


def test_lds_pairs_have_offsets_in_elements():
    body = """
        v_add_u32 v3, 0x64, v0
        ds_write2st64_b32 v1, v0, v3 offset0:1 offset1:2
        ds_read2_b32 v[2:3], v1 offset0:65 offset1:128
        s_waitcnt lgkmcnt(0)
        v_lshl_add_u32 v2, v3, 8, v2
    """
    assert result(body) == [(100 + lane << 8) + (lane + 1 if lane < 63 else 100) for lane in LANES]


def test_lds_beyond_the_launch_reads_as_zero():
    body = "v_add_u32 v3, 1, v0\nds_write_b32 v1, v3\nds_read_b32 v2, v1"
    assert result(body, dynamic_lds=8)[:4] == [1, 2, 0, 0]


def test_a_transposing_read_gives_each_lane_a_column():
    body = """
        v_lshlrev_b32 v4, 1, v0
        ds_write_b16 v4, v0
        v_lshlrev_b32 v4, 3, v0
        ds_read_b64_tr_b16 v[2:3], v4
    """
    assert result(body, cpu="gfx950")[:16] == [lane | 16 + lane << 16 for lane in range(16)]


@pytest.mark.parametrize(
    ("permute", "source"),
    [
        ("ds_bpermute_b32 v2, v1, v0 offset:12", lambda lane: (lane + 3) % 64),
        ("ds_permute_b32 v2, v1, v0 offset:12", lambda lane: (lane - 3) % 64),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,16)", lambda lane: lane ^ 16),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(REVERSE,8)", lambda lane: lane ^ 7),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(BROADCAST,4,1)", lambda lane: lane & ~3 | 1),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(QUAD_PERM,1,2,3,0)", lambda n: n & ~3 | (n + 1) % 4),
        ('ds_swizzle_b32 v2, v0 offset:swizzle(BITMASK_PERM,"01pip")', lambda n: n & 39 ^ 10),
        ("ds_swizzle_b32 v2, v0 offset:0xc020", lambda lane: lane & 32 | (lane + 1) % 32),
    ],
)
def test_permutes(permute, source):
    assert result(permute) == [source(lane) for lane in LANES]


def test_loads_straight_into_lds():
    body = """
        s_mov_b32 m0, 0x100
        v_lshlrev_b32 v3, 1, v1
        global_load_lds_dword v3, s[6:7] offset:4
        s_waitcnt vmcnt(0)
        ds_read_b32 v2, v1 offset:260
    """
    assert result(body) == [2 * lane + 1 for lane in LANES]


def test_atomics_take_the_lanes_in_turn():
    shared = "v_mov_b32 v3, 0\nglobal_atomic_add v2, v3, v0, s[6:7] offset:20 sc0"
    assert result(shared) == [5 + sum(range(lane)) for lane in LANES]
    exchange = """
        ds_write_b32 v1, v0
        v_mov_b32 v3, 2
        ds_cmpst_b32 v1, v3, v1
        ds_read_b32 v2, v1
    """
    assert result(exchange)[:4] == [0, 1, 8, 3]


def test_a_flat_access_goes_where_each_lane_points():
    body = """
        v_add_u32 v3, 0x3e8, v0
        ds_write_b32 v1, v3
        v_add_u32 v3, 0x7d0, v0
        scratch_store_dword off, v3, off offset:8
        s_mov_b64 s[10:11], src_shared_base
        s_mov_b64 s[12:13], src_private_base
        v_mov_b32 v4, s6
        v_mov_b32 v5, s7
        s_mov_b64 exec, 2
        v_mov_b32 v4, v1
        v_mov_b32 v5, s11
        s_mov_b64 exec, 4
        v_mov_b32 v4, 8
        v_mov_b32 v5, s13
        s_mov_b64 exec, -1
        flat_load_dword v2, v[4:5]
    """
    assert result(body, fields={"private_segment_fixed_size": 12})[:4] == [0, 1001, 2002, 0]


def test_scratch_beyond_the_stated_size_is_a_fault():
    text = written("scratch_store_dword off, v0, off offset:12", private_segment_fixed_size=12)
    stop = execute(text).stop
    assert isinstance(stop, Fault)
    assert (stop.kind, stop.op.mnemonic) == ("scratch", "scratch_store_dword")


@pytest.mark.parametrize(
    "instruction",
    [
        "v_frobnicate_b32 v2, v1",
        "buffer_load_format_x v2, v1, s[4:7], 0 offen",
        "ds_write_b32 v1, v0 gds",
        "global_load_dword v[2:3], v1, s[6:7]",
        "s_getreg_b32 s2, hwreg(HW_REG_TRAPSTS)",
        "global_load_dword",
    ],
)
def test_what_is_not_understood_stops_the_run(instruction):
    stop = execute(written(instruction)).stop
    assert isinstance(stop, NotUnderstood)
    assert stop.op.text == instruction
