"""Our padding against that of llc's hazard pass, and each place where we differ on purpose."""

import pytest
from hazard_forms import M, X
from hazard_oracle import CPUS, as_mir, compare, random_sequences

from wavesched.configs.machine import load_machine
from wavesched.jobs.hazards import check_mir
from wavesched.toolchain.process import run

READ_FIRST_LANE = f"$sgpr0 = V_READFIRSTLANE_B32 $vgpr0, {X}"
LOAD_WITH_S0 = f"$vgpr1 = BUFFER_LOAD_DWORD_OFFSET $sgpr4_sgpr5_sgpr6_sgpr7, $sgpr0, 0, 0, 0, {X}"


def tuple_of(file, first, width):
    return "$" + "_".join(f"{file}gpr{first + lane}" for lane in range(width))


def mfma(shape, first, width):
    accumulator = tuple_of("a", first, width)
    factor = "$vgpr40" if shape.endswith("F32") else "$vgpr40_vgpr41"
    return f"{accumulator} = V_MFMA_F32_{shape}_e64 {factor}, {factor}, {accumulator}, 0, 0, 0, {M}"


def last_gaps(llc, cpu, *lines):
    """What LLVM and what we put before the last line, and the excuse for any difference."""
    [outcome] = compare(llc, cpu, [list(lines)])
    return outcome.llvm[-2], outcome.from_mir[-2], outcome.excuse


def still_missing_after_llvm(llc, cpu, *lines):
    command = [llc.path, "-mtriple=amdgcn", f"-mcpu={cpu}", "-x=mir", "-o", "-"]
    padded = run("llc", [*command, "-run-pass=post-RA-hazard-rec"], as_mir([lines]), 60).text
    return [violation.missing for violation in check_mir(padded, load_machine(cpu)).violations]


@pytest.mark.parametrize("cpu", CPUS)
def test_random_sequences_get_llvms_wait_states(llc, cpu):
    outcomes = compare(llc, cpu, random_sequences(cpu, 300, lengths=(2, 2, 3, 5), seed=1))
    assert [outcome for outcome in outcomes if not outcome.agrees and not outcome.excuse] == []
    assert sum(outcome.agrees for outcome in outcomes) >= 285


def test_llvm_takes_the_first_path_through_a_diamond_and_we_the_shortest(llc):
    diamond = [READ_FIRST_LANE, "S_CBRANCH_SCC1 %bb.2, implicit $scc", "bb.1:", "S_NOP 1"]
    diamond += ["S_BRANCH %bb.3", "bb.2:", "bb.3:", LOAD_WITH_S0]
    assert still_missing_after_llvm(llc, "gfx942", *diamond) == [3]


def test_llvm_sees_only_five_members_of_a_clause(llc):
    loads = [
        f"$vgpr{20 + k} = GLOBAL_LOAD_DWORD {tuple_of('v', 2 * k, 2)}, 0, 0, {X}" for k in range(6)
    ]
    loads.append(f"$vgpr0 = GLOBAL_LOAD_DWORD $vgpr12_vgpr13, 0, 0, {X}")
    assert still_missing_after_llvm(llc, "gfx942", *loads) == [1]


def test_llvm_does_not_look_into_inline_asm(llc):
    load = 'INLINEASM &"buffer_load_dword v1, off, s[4:7], s0", 1'
    assert still_missing_after_llvm(llc, "gfx942", READ_FIRST_LANE, load) == [5]


def test_llvm_trusts_bits_of_s_nop_that_the_hardware_ignores(llc):
    assert still_missing_after_llvm(llc, "gfx942", READ_FIRST_LANE, "S_NOP 16", LOAD_WITH_S0) == [4]


def test_llvm_sees_only_the_nearest_mfma_that_overlaps(llc):
    slow, quick = mfma("32X32X2F32", 0, 16), mfma("4X4X1F32", 16, 4)
    store = f"DS_WRITE_B128_gfx9 $vgpr0, {tuple_of('a', 14, 4)}, 0, 0, {X}"
    assert last_gaps(llc, "gfx90a", slow, quick, store) == (5, 18, "a matrix op behind another")


def test_llvm_stops_at_the_first_class_of_wmma_that_has_a_hazard(llc):
    a, d, e = (tuple_of("v", first, 8) for first in (32, 0, 8))
    quick = f"{d} = V_WMMA_F32_16X16X32_BF16_w32_twoaddr 8, {a}, 8, {a}, 8, {d}, 0, 0, 0, 0, {X}"
    slow = f"{e} = V_WMMA_I32_16X16X64_IU8_w32_twoaddr 8, {a}, 8, {a}, {e}, 0, 0, 0, 0, {X}"
    add = f"$vgpr50 = V_ADD_F32_e32 $vgpr0, $vgpr8, {M}"
    assert last_gaps(llc, "gfx1250", quick, slow, add) == (3, 8, "a matrix op behind another")


def test_llvm_stops_looking_one_wait_state_short_on_gfx950(llc):
    read = f"$vgpr0 = V_ACCVGPR_READ_B32_e64 $agpr0, {X}"
    lines = mfma("32X32X4F16", 0, 32), "S_NOP 15", "S_NOP 1", "$sgpr0 = S_MOV_B32 0", read
    assert last_gaps(llc, "gfx950", *lines) == (0, 1, "the 20th wait state")


def test_llvm_charges_the_passes_of_an_unrelated_mfma_on_gfx908(llc):
    read = f"$vgpr0 = V_ACCVGPR_READ_B32_e64 $agpr0, {X}"
    lines = mfma("4X4X1F32", 0, 4), mfma("32X32X2F32", 16, 16), read
    assert last_gaps(llc, "gfx908", *lines) == (17, 3, "passes of an unrelated MFMA")


def test_llvm_overlooks_the_address_of_a_load_into_lds_on_gfx908(llc):
    read = f"$vgpr0 = V_ACCVGPR_READ_B32_e64 $agpr0, {X}"
    load = f"BUFFER_LOAD_DWORD_LDS_OFFEN $vgpr0, {tuple_of('s', 0, 4)}, 0, 0, 0, 0, {X}"
    assert last_gaps(llc, "gfx908", read, load + ", implicit $m0") == (0, 2, "a load into LDS")


def test_llvm_overlooks_the_results_of_a_vopd_pair(llc):
    d, a = tuple_of("v", 8, 8), tuple_of("v", 0, 8)
    wmma = f"{d} = V_WMMA_F32_16X16X32_BF16_w32_twoaddr 8, {a}, 8, {a}, 8, {d}, 0, 0, 0, 0, {X}"
    pair = f"$vgpr0, $vgpr1 = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx1250 1, 2, {X}, {X}, {X}"
    assert last_gaps(llc, "gfx1250", wmma, pair) == (0, 4, "results of a VOPD pair")


def test_llvm_pads_after_a_definition_that_emits_nothing(llc):
    dpp = f"$vgpr2 = V_MOV_B32_dpp $vgpr2, $vgpr1, 1, 15, 15, 0, {X}"
    assert last_gaps(llc, "gfx900", "$vgpr1 = IMPLICIT_DEF", dpp)[:2] == (2, 0)
