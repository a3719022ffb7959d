"""Packed FP32 instructions, split in two, leave the same bits."""

from random import Random

import pytest
from written_kernels import output, written

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.instruction import read_instruction
from wavesched.formats.asm.reader import read_program
from wavesched.toolchain.assembler import find_assembler
from wavesched.transforms.finished.unpack import halves_of, unpacked

MACHINE = load_machine("gfx942")
# Zeros, denormals, infinities and NaNs with payloads, of both signs.
EDGES = [0, 1, 0x7FFFFF, 0x3F800000, 0x7F800000, 0x7FC00123, 0x7F800456]
PAIRS = ("v[4:5]", "v[6:7]", "v[8:9]")
SET_UP = """\
\tv_lshlrev_b32_e32 v2, 5, v0
\tglobal_load_dwordx4 v[10:13], v2, s[6:7]
\tglobal_load_dwordx2 v[14:15], v2, s[6:7] offset:16
\ts_load_dwordx2 s[10:11], s[6:7], 0x20
\tv_lshlrev_b32_e32 v2, 3, v0
\ts_waitcnt vmcnt(0) lgkmcnt(0)
"""


def split(text):
    return unpacked(text, read_program(text).function("k"), MACHINE)


def random_instruction(random):
    name = random.choice(["add_f32", "mul_f32", "fma_f32", "mov_b32"])
    count = 3 if name == "fma_f32" else 2
    sources = [random.choice(PAIRS) for _ in range(count)]
    if random.random() < 0.5:
        sources[random.randrange(count)] = random.choice(["s[10:11]", "0", "-3", "1.0", "-0.5"])
    names = ["op_sel"] if name == "mov_b32" else ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"]
    modifiers = [
        f"{modifier}:[{','.join(random.choices('01', k=count))}]"
        for modifier in names
        if random.random() < 0.6
    ]
    modifiers += ["clamp"] * (name != "mov_b32" and random.random() < 0.2)
    return f"\tv_pk_{name} v[4:5], {', '.join(sources)} {' '.join(modifiers)}\n"


@pytest.mark.usefixtures("llc")
@pytest.mark.parametrize("seed", range(6))
def test_the_halves_assemble_and_give_the_same_bits(seed):
    random, body = Random(seed), SET_UP
    edges = EDGES + [edge | 1 << 31 for edge in EDGES]
    words = [random.choice([random.choice(edges), random.getrandbits(32)]) for _ in range(512)]
    for place in range(8):
        body += "".join(f"\tv_mov_b32_e32 v{4 + n}, v{10 + n}\n" for n in range(6))
        body += random_instruction(random)
        body += f"\tglobal_store_dwordx2 v2, v[4:5], s[4:5] offset:{512 * place}\n"
    text = written(body, float_denorm_mode_32=3 * (seed % 2))
    plain = split(text)
    assert plain.count("v_pk_") <= 4
    find_assembler().assemble(plain.partition("\t.amdgpu_metadata")[0], "gfx942")
    assert output(plain, count=1024, words=words) == output(text, count=1024, words=words)


@pytest.mark.parametrize(
    ("packed", "halves"),
    [
        (
            "v_pk_mul_f32 v[0:1], v[2:3], v[0:1] op_sel_hi:[1,0]",
            ["v_mul_f32_e32 v1, v3, v0", "v_mul_f32_e32 v0, v2, v0"],
        ),
        (
            "v_pk_add_f32 v[0:1], v[2:3], 1.0 op_sel_hi:[1,0] neg_hi:[1,1] clamp",
            ["v_add_f32_e64 v0, v2, 1.0 clamp", "v_add_f32_e64 v1, -v3, neg(1.0) clamp"],
        ),
        ("v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]", None),  # a swap
        ("v_pk_add_f32 v[0:1], s[2:3], s[2:3] op_sel:[0,1]", None),  # two SGPRs in the low half
        ("v_pk_add_f32 v[0:1], v[2:3], 1.0", None),  # the high word of a constant
        ("v_pk_add_f16 v0, v1, v2", None),
    ],
)
def test_what_is_split_and_in_which_order(packed, halves):
    assert halves_of(read_instruction(packed, 1, 64)) == halves


def test_only_the_chosen_instruction_is_split_and_its_label_stays():
    text = written("here: v_pk_add_f32 v[2:3], v[4:5], v[6:7]\n\tv_pk_mul_f32 v[2:3], v[4:5], 0")
    function = read_program(text).function("k")
    first = next(op for op in function.ops() if op.mnemonic == "v_pk_add_f32")
    lines = [line.strip() for line in unpacked(text, function, MACHINE, [first]).split("\n")]
    assert lines[lines.index("here:") + 1 :][:3] == [
        "v_add_f32_e32 v2, v4, v6",
        "v_add_f32_e32 v3, v5, v7",
        "v_pk_mul_f32 v[2:3], v[4:5], 0",
    ]


@pytest.mark.parametrize("before", ["s_branch 2", "s_set_gpr_idx_on s8, gpr_idx(SRC0)"])
def test_code_that_is_counted_or_indexed_stays(before):
    text = written(f"\t{before}\n\tv_pk_add_f32 v[2:3], v[4:5], v[6:7]")
    assert split(text) == text
