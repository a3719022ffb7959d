"""Predicted waits, against hand-worked cases and against llc."""

import random

import pytest

from wavesched.configs.machine import load_machine
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.waits import wait_counts
from wavesched.jobs.hazards import check_assembly
from wavesched.model.timing.xcnt import must_wait, predict_waits
from wavesched.report.hazards import hazard_report
from wavesched.toolchain.process import run

GFX1250 = load_machine("gfx1250")
SIZE = "0, 0, implicit $exec :: ({} (s32), addrspace 1)"


def pair(first):
    return f"$sgpr{first}_sgpr{first + 1}"


def load(result, base, offset=0):
    operands = f"{pair(base)}, $vgpr{offset}, {SIZE.format('load')}"
    return f"$vgpr{result} = GLOBAL_LOAD_DWORD_SADDR {operands}"


def store(data, base, offset=0):
    operands = f"$vgpr{offset}, $vgpr{data}, {pair(base)}, {SIZE.format('store')}"
    return f"GLOBAL_STORE_DWORD_SADDR {operands}"


def scalar_load(result, base):
    return f"$sgpr{result} = S_LOAD_DWORD_IMM {pair(base)}, 0, 0"


def move(result, source="0"):
    if "vgpr" in result:
        return f"{result} = V_MOV_B32_e32 {source}, implicit $exec"
    return f"{result} = S_MOV_B32 {source}"


def function_text(lines, name="f", kernel=True):
    body = "".join(f"  {line}\n" for line in ["bb.0:", *lines])
    info = f"machineFunctionInfo:\n  isEntryFunction: {str(kernel).lower()}"
    return f"---\nname: {name}\n{info}\nbody: |\n{body}...\n"


def waits_of(*lines, machine=GFX1250):
    return predict_waits(read_mir(function_text(lines))[0], machine, wait_counts)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([load(1, 2), load(2, 4), move("$sgpr3")], [("s[2:3]", 1)]),
        ([store(1, 2), move("$vgpr1")], [("v1", 0)]),
        ([load(1, 2), move("$exec_lo")], [("exec", 0)]),
        ([scalar_load(8, 2), scalar_load(9, 4), move("$sgpr2")], [("s[2:3]", 0)]),
        ([load(1, 2), load(0, 2, offset=3)], []),
        ([load(1, 2), scalar_load(8, 4), move("$sgpr2")], []),
        ([load(1, 2), move("$vgpr2", "$vgpr1"), move("$sgpr2")], []),
        ([store(3, 4), load(1, 2), move("$vgpr2", "$vgpr1"), move("$sgpr2")], [("s[2:3]", 0)]),
        (["bb.1:", move("$sgpr2"), store(1, 2), store(1, 4), "S_BRANCH %bb.1"], [("s[2:3]", 1)]),
    ],
)
def test_each_wait_names_its_register(lines, expected):
    assert [(str(wait.register), wait.count) for wait in waits_of(*lines)] == expected


def test_a_wait_names_both_instructions_and_whether_it_is_there():
    (missing,) = waits_of(load(1, 2), move("$sgpr2"))
    assert (missing.holder.text, missing.overwriter.text) == (load(1, 2), move("$sgpr2"))
    assert must_wait(missing.holder, missing.overwriter)
    assert not must_wait(missing.holder, missing.holder)
    (there,) = waits_of(load(1, 2), "S_WAIT_XCNT 0", move("$sgpr2"))
    assert (missing.present, there.present) == (False, True)


def test_other_cpus_have_no_such_wait():
    assert waits_of(load(1, 2), move("$sgpr2"), machine=load_machine("gfx1200")) == []


def random_instruction(rng):
    v, w, base, s = rng.randrange(8), rng.randrange(8), 2 * rng.randrange(5), rng.randrange(10)
    atomic = f"$vgpr{w}, $vgpr{w}, {pair(base)}, 0"
    to_lds = f"$vgpr{v}, {pair(base)}, $vgpr{w}, 0, 0, implicit-def $asynccnt, implicit $exec"
    weights = {
        load(v, base, w): 12,
        store(v, base, w): 2,
        scalar_load(s, base): 2,
        move(f"$sgpr{s}"): 8,
        move(f"$vgpr{v}", f"$vgpr{w}"): 4,
        move("$exec_lo"): 0.5,
        f"$vgpr{v} = DS_READ_B32_gfx9 $vgpr{w}, 0, 0, implicit $exec": 1,
        f"GLOBAL_ATOMIC_ADD_SADDR {atomic}, 0, implicit $exec": 0.5,
        f"$vgpr{v} = GLOBAL_ATOMIC_ADD_SADDR_RTN {atomic}, 1, implicit $exec": 0.5,
        f"GLOBAL_LOAD_ASYNC_TO_LDS_B32_SADDR {to_lds}, implicit $asynccnt": 0.5,
        "GLOBAL_INV 0, implicit $exec": 0.3,
        f"$sgpr{s} = IMPLICIT_DEF": 0.5,
        f"S_WAIT_LOADCNT {rng.randrange(3)}": 0.5,
        "S_WAIT_STORECNT 0": 0.5,
    }
    return rng.choices(list(weights), list(weights.values()))[0]


def random_function(seed):
    rng = random.Random(seed)
    blocks, lines = rng.choice([1, 1, 3, 5]), []
    for block in range(1, blocks + 1):
        lines += [f"bb.{block}:", *(random_instruction(rng) for _ in range(40 // blocks))]
        if block < blocks:
            lines.append(f"S_CBRANCH_SCC1 %bb.{rng.randint(1, blocks)}, implicit $scc")
    return function_text([*lines, "S_ENDPGM 0"], f"f{seed}", kernel=seed % 8 > 0)


def placed_waits(function):
    """Each s_wait_xcnt as (instructions before it other than waits, count)."""
    position, waits = 0, []
    for op in function.ops():
        if op.mnemonic == "s_wait_xcnt":
            waits.append((position, int(op.operands[0])))
        position += not op.mnemonic.startswith("s_wait")
    return waits


def test_predicted_waits_are_those_that_llc_inserts(llc):
    source = "".join(map(random_function, range(300)))
    command = [llc.path, "-mtriple=amdgcn", "-mcpu=gfx1250", "-run-pass=si-insert-waitcnts"]
    padded = read_mir(run("llc", [*command, "-x=mir", "-o", "-"], source, 60).text)
    for bare, expected in zip(read_mir(source), padded, strict=True):
        others = (op for op in bare.ops() if not op.mnemonic.startswith("s_wait"))
        position = {op: index for index, op in enumerate(others)}
        predicted = predict_waits(bare, GFX1250, wait_counts)
        assert [(position[w.overwriter], w.count) for w in predicted] == placed_waits(expected)
        assert all(wait.present for wait in predict_waits(expected, GFX1250, wait_counts))
    assert sum(len(placed_waits(function)) for function in padded) > 1000


def test_hazards_names_the_waits_of_assembly():
    text = "global_load_b32 v1, v0, s[2:3]\n{}s_add_nc_u64 s[2:3], s[0:1], s[4:5]\ns_endpgm\n"
    result = check_assembly(text.format(""), GFX1250)
    (wait,) = result.xcnt_waits
    assert (wait.held, wait.holder.line, wait.overwriter.line) == ("s[2:3]", 1, 2)
    assert "s[2:3] is overwritten before the access that reads it is translated" in hazard_report(
        result
    )
    early = text.format("s_wait_xcnt 0x0\ns_mov_b32 s8, 0\n")
    assert [wait.present for wait in check_assembly(early, GFX1250).xcnt_waits] == [True]
