"""What may be renamed, and that the check rejects what may not. No LLVM is needed."""

import random

import pytest

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import InternalError
from wavesched.formats.mir.reader import read_mir
from wavesched.transforms.xcnt.check import check_rewrite
from wavesched.transforms.xcnt.emit import rewrite_for
from wavesched.transforms.xcnt.plan import Policy
from wavesched.transforms.xcnt.registers import allocatable_pairs
from wavesched.transforms.xcnt.solver import best_plan
from wavesched.transforms.xcnt.timeline import AccessTimeline

GFX1250 = load_machine("gfx1250")
BASE = "renamable $sgpr6_sgpr7"
NEW_BASE = f"{BASE} = S_ADD_U64 $sgpr0_sgpr1, $sgpr2_sgpr3"
MAD = "%9:vreg_64_align2 = V_MAD_NC_I64_I32_e64 %0, {}, $sgpr6_sgpr7, 0, implicit $exec"


def load(result, opcode="DWORD", policy=2048):
    return (
        f"%{result}:vgpr_32 = GLOBAL_LOAD_{opcode}_SADDR {BASE}, %0, -8, {policy}, implicit $exec"
    )


def mir_of(*lines):
    start = ["bb.0:", "liveins: $vgpr0, $sgpr0_sgpr1_sgpr2_sgpr3", "%0:vgpr_32 = COPY $vgpr0"]
    return "name: f\nbody: |\n" + "".join(f"  {line}\n" for line in [*start, *lines, "S_ENDPGM 0"])


def rewrite(*lines, choices=("rename",), pairs=None, spare_vgprs=0):
    """The best plan and its checked text."""
    text = mir_of(*lines)
    (function,) = read_mir(text)
    pairs = allocatable_pairs(function, text.split("\n"), GFX1250) if pairs is None else pairs
    timeline = AccessTimeline(function, GFX1250, pairs, window=64)
    policy = Policy(frozenset(choices), spare_vgprs, kill_distance=16)
    plan = best_plan(timeline.problem, policy, Deadline.of(None))
    changed = rewrite_for(plan, timeline, text.split("\n"))
    edited = changed.mir if changed else text
    check_rewrite(function, read_mir(edited)[0])
    return plan, edited


def rows(count):
    return [line for row in range(1, count + 1) for line in (NEW_BASE, load(row))]


def test_a_value_made_and_used_in_one_block_is_moved():
    halves = ["renamable $sgpr6 = S_MOV_B32 1", "renamable $sgpr7 = S_MOV_B32 2"]
    plan, text = rewrite(*halves, load(1), NEW_BASE, pairs=[20])
    assert not plan.drains
    assert "$sgpr20 = S_MOV_B32 1" in text
    assert "$sgpr21 = S_MOV_B32 2" in text
    assert "S_MOV_B64" not in text


@pytest.mark.parametrize(
    "lines",
    [
        [NEW_BASE, load(1), "bb.1:", f"S_NOP 0, implicit {BASE}"],
        [NEW_BASE, "bb.1:", load(1)],
        [NEW_BASE.replace("renamable ", ""), load(1)],
        [NEW_BASE, load(1), f'INLINEASM &"", 1, 9, {BASE}'],
        [NEW_BASE, load(1), "renamable $sgpr6 = S_ADDK_I32 renamable $sgpr6, 4"],
        [NEW_BASE, load(1), "renamable $sgpr6 = S_CMOV_B32 0, implicit $scc"],
        ["renamable $sgpr4_sgpr5_sgpr6_sgpr7 = IMPLICIT_DEF", load(1)],
    ],
    ids=["live out", "live in", "fixed", "inline asm", "tied", "conditional", "part of a tuple"],
)
def test_a_value_that_cannot_move_is_copied(lines):
    _, text = rewrite(*lines, NEW_BASE, pairs=[20])
    assert "$sgpr20_sgpr21 = S_MOV_B64 $sgpr6_sgpr7" in text
    assert text.count("$sgpr20") == 2


def test_a_pair_that_a_later_block_reads_is_not_taken():
    filler = ["S_NOP 0"] * 40
    later = ["bb.1:", "$sgpr8 = S_MOV_B32 $sgpr21"]
    plan, _ = rewrite("$sgpr21 = S_MOV_B32 1", *rows(2), *filler, *later, pairs=[20, 22])
    assert list(plan.pairs.values()) == [22]


def test_reserved_preloaded_and_hand_written_registers_are_not_offered():
    text = "name: f\nsgprForEXECCopy: '$sgpr105'\n" + mir_of('INLINEASM &"s_mov_b32 s41, 0", 1')[8:]
    pairs = allocatable_pairs(read_mir(text)[0], text.split("\n"), GFX1250)
    assert set(range(0, 106, 2)) - set(pairs) == {0, 2, 32, 34, 40, 104}


@pytest.mark.parametrize(("pairs", "drains"), [([], 8), ([20], 4), ([20, 22], 2)])
def test_scarce_pairs_share_their_waits(pairs, drains):
    # Between two drains go one access for each spare pair, and one that keeps its own.
    plan, _ = rewrite(*rows(9), pairs=pairs)
    assert len(plan.drains) == drains


def test_conversion_takes_over_where_pairs_run_out():
    plan, text = rewrite(*rows(4), choices=("rename", "convert"), pairs=[20], spare_vgprs=4)
    assert (len(plan.drains), len(plan.pairs), text.count("V_MAD")) == (0, 1, 2)


def test_an_unfamiliar_access_is_not_converted():
    atomic = f"GLOBAL_ATOMIC_ADD_SADDR %0, %0, {BASE}, 0, 0, implicit $exec"
    plan, _ = rewrite(NEW_BASE, atomic, NEW_BASE, choices=("convert",), spare_vgprs=8)
    assert (len(plan.drains), plan.addresses) == (1, {})


def check(original, rewritten):
    return check_rewrite(read_mir(mir_of(*original))[0], read_mir(mir_of(*rewritten))[0])


def vaddr(opcode="DWORD", rest="-8, 0"):
    return f"%1:vgpr_32 = GLOBAL_LOAD_{opcode} %9, {rest}, implicit $exec"


@pytest.mark.parametrize(
    ("opcode", "size"),
    [("SBYTE", 1), ("USHORT", 2), ("DWORD", 4), ("DWORDX2", 8), ("DWORDX3", 12), ("DWORDX4", 16)],
)
def test_the_check_knows_each_size(opcode, size):
    assert check([load(1, opcode)], [MAD.format(size), vaddr(opcode)]) == 1
    assert check([load(1, opcode, policy=0)], [MAD.format(1), vaddr(opcode)]) == 1
    with pytest.raises(InternalError, match="another address"):
        check([load(1, opcode)], [MAD.format(size * 2), vaddr(opcode)])


@pytest.mark.parametrize(
    "rewritten",
    [
        [MAD.format(4).replace("I64_I32", "U64_U32"), vaddr()],
        [MAD.format(4).replace("sgpr6_sgpr7", "sgpr2_sgpr3"), vaddr()],
        ["%9:vreg_64_align2 = COPY $sgpr6_sgpr7", vaddr()],
        [MAD.format(4), vaddr(rest="8, 0")],
        [MAD.format(4), vaddr(rest="-8, 2048")],
        ["$sgpr6_sgpr7 = S_MOV_B64 $sgpr0_sgpr1", load(1)],
        [],
    ],
    ids=["unsigned", "base", "no offset", "immediate", "policy", "overwritten", "dropped"],
)
def test_the_check_rejects_a_wrong_access(rewritten):
    with pytest.raises(InternalError):
        check([load(1)], rewritten)


def test_the_check_rejects_a_rename_onto_a_register_that_is_live_out():
    later = ["bb.1:", "S_NOP 0, implicit $sgpr21"]
    moved = [line.replace("sgpr6_sgpr7", "sgpr20_sgpr21") for line in rows(1)]
    assert check([*rows(1), "bb.1:"], [*moved, "bb.1:"]) == 0
    with pytest.raises(InternalError, match="ends with other values"):
        check([*rows(1), *later], [*moved, *later])


def random_line(rng, number):
    first = 2 * rng.randrange(2, 6)
    pair, half = f"renamable $sgpr{first}_sgpr{first + 1}", f"renamable $sgpr{rng.randrange(4, 12)}"
    return rng.choice(
        [
            load(number).replace(BASE, pair),
            load(number, policy=0).replace(BASE, pair),
            f"GLOBAL_STORE_DWORD_SADDR %0, %0, {pair}, 4, 2048, implicit $exec",
            NEW_BASE.replace(BASE, pair),
            f"{pair} = S_ADD_U64 {rng.choice([pair, BASE])}, 4",
            f"{half} = S_MOV_B32 renamable $sgpr{rng.randrange(4, 24)}",
            f"{half} = S_MULK_I32 {half}, 3",
            f"{pair} = COPY {BASE}",
            "$sgpr30_sgpr31 = SI_CALL $sgpr0_sgpr1, 0" if number % 8 == 0 else f"KILL {pair}",
        ]
    )


def test_plans_for_random_code_pass_the_check():
    renamed = converted = 0
    for seed in range(40):
        rng, lines = random.Random(seed), []
        for block in (1, 2, 3):
            lines += [f"bb.{block}:", *(random_line(rng, 16 * block + k) for k in range(16))]
            lines.append(f"S_CBRANCH_SCC1 %bb.{rng.randint(1, 3)}, implicit $scc")
        pairs = [4, 6, 8, 10, 12, 20, 22, 24]
        plan, _ = rewrite(*lines, choices=("rename", "convert"), pairs=pairs, spare_vgprs=4)
        renamed, converted = renamed + len(plan.pairs), converted + len(plan.addresses)
    assert min(renamed, converted) > 40
