"""Each kernel is right, and goes wrong with one small edit that only timing can show."""

import pytest
from written_kernels import edited, execute, judged, output, written

STORE = "global_store_dword v1, v2, s[4:5]"
TWO_LOADS = f"""
    global_load_dword v2, v1, s[6:7]
    global_load_dword v3, v1, s[6:7] offset:256
    s_waitcnt vmcnt(1)
    {STORE}
"""
EXCHANGE = f"""
    ds_write_b32 v1, v0
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_xor_b32 v3, 0x100, v1
    ds_read_b32 v2, v3
    s_waitcnt lgkmcnt(0) ; for the read
    s_barrier ; after the read
    ds_write_b32 v1, v1
    s_waitcnt lgkmcnt(0)
    {STORE}
"""
SCALAR_BESIDE_LDS = f"""
    s_load_dword s9, s[6:7], 0x0
    ds_write_b32 v1, v0
    s_waitcnt lgkmcnt(0) ; all
    v_mov_b32 v2, s9
    {STORE}
"""
OVERWRITTEN = f"""
    global_load_dword v2, v1, s[6:7]
    s_waitcnt vmcnt(0) ; before the write
    v_mov_b32 v2, v0
    s_waitcnt vmcnt(0)
    {STORE}
"""
THROUGH_GLOBAL = """
    global_store_b32 v1, v0, s[4:5] offset:1024
    s_wait_storecnt 0x0
    s_barrier_signal -1
    s_barrier_wait -1
    v_xor_b32 v3, 0x100, v1
    global_load_b32 v2, v3, s[4:5] offset:1024
    s_wait_loadcnt 0x0
    global_store_b32 v1, v2, s[4:5]
"""
ASYNC_COPY = """
    global_load_async_to_lds_b32 v1, v1, s[6:7]
    s_wait_asynccnt 0x0
    ds_load_b32 v2, v1
    s_wait_loadcnt_dscnt 0x0
    global_store_b32 v1, v2, s[4:5]
"""
REPLAYED = """
    v_add_nc_u32 v3, 64, v1
    global_load_b32 v2, v3, s[6:7]
    s_wait_xcnt 0x0 ; for v3
    v_mov_b32 v3, 1
    global_load_b32 v4, v1, s[6:7]
    s_wait_xcnt 0x0 ; for the atomic
    global_atomic_add_u32 v1, v3, s[4:5] offset:1024
    s_wait_loadcnt 0x0
    global_store_b32 v1, v2, s[4:5]
"""


@pytest.mark.parametrize(
    ("cpu", "body", "old", "new", "kind"),
    [
        ("gfx942", TWO_LOADS, "vmcnt(1)", "vmcnt(2)", "memory"),
        ("gfx900", TWO_LOADS, "s_waitcnt vmcnt(1)", "s_waitcnt 0xf72", "memory"),
        ("gfx942", EXCHANGE, "s_waitcnt lgkmcnt(0)\n    s_barrier\n", "s_barrier\n", "memory"),
        ("gfx942", EXCHANGE, "s_waitcnt lgkmcnt(0) ; for the read", "", "memory"),
        ("gfx942", EXCHANGE, "s_barrier ; after the read", "", "memory"),
        ("gfx942", SCALAR_BESIDE_LDS, "lgkmcnt(0) ; all", "lgkmcnt(1)", "memory"),
        ("gfx942", OVERWRITTEN, "s_waitcnt vmcnt(0) ; before the write", "", "memory"),
        ("gfx1201", THROUGH_GLOBAL, "s_wait_storecnt 0x0", "", "memory"),
        ("gfx1201", THROUGH_GLOBAL, "s_barrier_signal -1", "", "deadlock"),
        ("gfx1250", ASYNC_COPY, "s_wait_asynccnt 0x0", "s_wait_loadcnt 0x0", "memory"),
        ("gfx1250", REPLAYED, "s_wait_xcnt 0x0 ; for v3", "", "replay"),
        ("gfx1250", REPLAYED, "s_wait_xcnt 0x0 ; for the atomic", "", "replay"),
    ],
    ids=lambda value: value[:24].strip(),
)
def test_a_missing_wait_or_barrier_shows(cpu, body, old, new, kind):
    right = written(body, cpu, threads=128)
    assert judged(right, right).verdict == "same"
    verdict = judged(right, edited(right, old, new))
    assert (verdict.verdict, verdict.faults[0].kind) == ("different", kind)


def test_a_difference_names_the_address_the_store_and_the_unawaited_read():
    right = written(TWO_LOADS.replace(STORE, f"v_add_u32 v2, 1, v2\n{STORE} offset:8"))
    (fault,) = judged(right, edited(right, "vmcnt(1)", "vmcnt(2)")).faults
    assert "(argument out +0x8)" in fault.message
    assert fault.instruction.text.startswith("global_store_dword")
    assert fault.diverged.text == "v_add_u32 v2, 1, v2"
    assert "reads v2 with no wait for line" in fault.message


@pytest.mark.parametrize(
    ("old", "cause"),
    [
        ("s_waitcnt lgkmcnt(0) ; for the read", "when its accesses land"),
        ("s_barrier ; after the read", "the order of its waves"),
    ],
)
def test_a_baseline_that_races_with_itself_is_reported_as_that(old, cause):
    right = written(EXCHANGE, threads=128)
    verdict = judged(edited(right, old, ""), right)
    assert (verdict.verdict, verdict.faults[0].kind) == ("unverified", "race")
    assert verdict.faults[0].in_baseline
    assert cause in verdict.faults[0].message


def test_the_order_of_atomics_and_of_stores_to_one_place_is_no_race():
    body = f"""
        v_mov_b32 v3, 0
        global_store_dword v3, v0, s[4:5] offset:2048
        global_atomic_add v2, v3, v0, s[4:5] offset:1024 sc0
        s_waitcnt vmcnt(0)
        {STORE}
    """
    right = written(body, threads=128)
    assert judged(right, right).verdict == "same"
    assert judged(right, edited(right, "v2, v3, v0", "v2, v3, v1")).verdict == "different"


def test_a_named_barrier_holds_only_its_members():
    body = """
        v_readfirstlane_b32 s9, v0
        s_mov_b32 m0, 0x20001
        s_barrier_init m0
        s_barrier_signal -1
        s_barrier_wait -1
        s_cmp_ge_u32 s9, 64
        s_cbranch_scc1 .Lend
        s_barrier_join 1
        ds_store_b32 v1, v0
        s_wait_dscnt 0x0
        s_barrier_signal 1
        s_barrier_wait 1
        v_xor_b32 v3, 0x80, v1
        ds_load_b32 v2, v3
        s_wait_dscnt 0x0
        global_store_b32 v1, v2, s[4:5]
    .Lend:
    """
    text = written(body, "gfx1250", named_barrier_count=1)
    assert output(text, threads=128) == [thread ^ 32 for thread in range(64)]
    assert execute(edited(text, "0x20001", "0x30001"), threads=128).stop.kind == "deadlock"


def test_a_wave_that_spins_lets_the_others_run():
    body = f"""
        v_mov_b32 v3, 0
        v_readfirstlane_b32 s9, v0
        s_cmp_eq_u32 s9, 0
        s_cbranch_scc1 .Lspin
        ds_write_b32 v3, v3
        s_endpgm
    .Lspin:
        s_sleep 1
        ds_read_b32 v2, v3
        s_waitcnt lgkmcnt(0)
        v_cmp_ne_u32 vcc, 0, v2
        s_cbranch_vccnz .Lspin
        v_mov_b32 v2, 7
        {STORE}
    """
    assert output(written(body), threads=128) == [7] * 64
