"""Which accesses are proved apart: cases with known answers, and the executor as the judge."""

import struct
from itertools import combinations
from pathlib import Path
from random import Random

import pytest
from generated.host import launch_of
from generated.kernels import NAME, TARGETS, generate
from touched_bytes import Touches
from written_kernels import IN, OUT, written

from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.ir.addresses import Addresses
from wavesched.ir.opcodes import MEMORY, Kind
from wavesched.toolchain.module import Module


def with_size(text, sides):
    return text.replace(
        "    .name: k\n", f"    .name: k\n    .reqd_workgroup_size: {list(sides)}\n"
    )


def last_two_are_apart(text):
    program = read_program(text)
    function = program.function("k")
    *_, a, b = (op for op in function.ops() if op.kind in MEMORY)
    addresses = Addresses(function, load_machine(program.target_id))
    assert addresses.are_apart(a, b) == addresses.are_apart(b, a)
    return addresses.are_apart(a, b)


def lines(body):
    return "\n".join(body.split("; "))


def looped(before, body):
    return f"{before}; .Lloop:; {body}; s_sub_u32 s8, s8, 1; s_cbranch_scc0 .Lloop"


WRITE, READ = "ds_write_b32 v2, v9", "ds_read_b32 v8, v3"
MASK, UNMASK = "s_and_saveexec_b64 s[10:11], vcc", "s_or_b64 exec, exec, s[10:11]"
LOADED = "global_load_dword v2, v1, s[6:7]"
BOTH = f"v_add_u32 v2, s12, v1; v_add_u32 v3, s13, v1; {WRITE}; {READ}"
BUFFER = "s_and_b32 s5, s5, 0xffff; s_mov_b32 s7, 0x20000"


# In each, v1 holds four times the id of one of 64 threads.
@pytest.mark.parametrize(
    ("body", "is_apart"),
    [
        ("ds_write_b32 v1, v9; ds_read_b32 v8, v1 offset:4", False),  # the next lane's
        ("ds_write_b32 v1, v9; ds_read_b32 v8, v1 offset:252", False),
        ("ds_write_b32 v1, v9; ds_read_b32 v8, v1 offset:256", True),
        ("ds_write_b16 v1, v9; ds_read_u16 v8, v1 offset:2", True),
        ("ds_write_b16 v1, v9; ds_read_u8 v8, v1 offset:1", False),
        ("ds_write_b96 v1, v[4:6]; ds_read_b32 v8, v1 offset:260", False),
        ("ds_write_b96 v1, v[4:6]; ds_read_b32 v8, v1 offset:264", True),
        ("ds_write2_b32 v1, v8, v9 offset1:128; ds_read_b32 v8, v1 offset:256", True),
        ("ds_write2_b32 v1, v8, v9 offset1:127; ds_read_b32 v8, v1 offset:256", False),
        ("ds_write2st64_b64 v1, v[4:5], v[6:7] offset1:2; ds_read_b32 v8, v1 offset:512", True),
        ("ds_write2st64_b64 v1, v[4:5], v[6:7] offset1:1; ds_read_b32 v8, v1 offset:512", False),
        ("ds_read_b64_tr_b16 v[4:5], v1; ds_write_b32 v1, v9 offset:256", False),
        ("ds_read_b64_tr_b16 v[4:5], v1; ds_write_b32 v1, v9 offset:260", True),
        # What all lanes share cancels, and what each has for itself leaves only its low bits.
        (f"s_mov_b32 s12, s8; s_add_u32 s13, s8, 256; {BOTH}", True),
        (f"s_mov_b32 s12, s8; s_add_u32 s13, s4, 256; {BOTH}", False),
        (f"{LOADED}; v_add_u32 v3, 0x4000, v2; {WRITE}; {READ}", False),
        (f"{LOADED}; v_lshlrev_b32 v2, 3, v2; v_or_b32 v3, 4, v2; {WRITE}; {READ}", True),
        (f"{LOADED}; v_and_b32 v2, 0xfc, v2; v_add_u32 v3, 256, v1; {WRITE}; {READ}", True),
        # The lanes outside a mask keep their old address.
        (f"v_mov_b32 v2, 0; v_mov_b32 v3, v1; {MASK}; v_mov_b32 v2, 256; {WRITE}; {READ}", True),
        (
            f"v_mov_b32 v2, 0; v_mov_b32 v3, v1; {MASK}; v_mov_b32 v2, 256; {UNMASK}; "
            f"{WRITE}; {READ}",
            False,
        ),
        # Double buffers: swapped, toggled, chosen by a counter's low bit, and out of step.
        (
            looped(
                "s_mov_b32 s12, 0; s_mov_b32 s13, 256",
                f"{BOTH}; s_mov_b32 s14, s12; s_mov_b32 s12, s13; s_mov_b32 s13, s14",
            ),
            True,
        ),
        (
            looped(
                "v_mov_b32 v2, v1; v_add_u32 v3, 256, v1",
                f"{WRITE}; {READ}; v_xor_b32 v2, 256, v2; v_xor_b32 v3, 256, v3",
            ),
            True,
        ),
        (
            looped(
                "",
                f"s_lshl_b32 s12, s8, 8; s_and_b32 s12, s12, 256; s_xor_b32 s13, s12, 256; {BOTH}",
            ),
            True,
        ),
        (looped("s_mov_b32 s12, 0; s_mov_b32 s13, 256", f"{BOTH}; s_xor_b32 s12, s12, 256"), False),
        # A ring of three, and two pointers that advance together or do not.
        (
            looped(
                "s_mov_b32 s13, 0",
                "s_mov_b32 s12, s13; s_add_i32 s13, s13, 256; s_cmp_lt_i32 s13, 768; "
                f"s_cselect_b32 s13, s13, 0; {BOTH}",
            ),
            True,
        ),
        *(
            (
                looped(
                    "v_mov_b32 v2, v1; v_add_u32 v3, 256, v1",
                    f"{WRITE}; {READ}; v_add_u32 v2, 8, v2; v_add_u32 v3, {step}, v3",
                ),
                step == 8,
            )
            for step in (8, 4)
        ),
        # Each lane advances by a step of its own.
        (
            looped(
                "v_mov_b32 v2, v1", f"{WRITE}; ds_read_b32 v8, v2 offset:256; v_add_u32 v2, v1, v2"
            ),
            False,
        ),
        # A lane that has left the loop keeps the address of its last trip.
        (
            looped(
                "v_mov_b32 v2, v1; s_mov_b64 s[10:11], exec",
                "v_add_u32 v2, 4, v2; s_and_b64 exec, exec, vcc",
            )
            + f"; s_mov_b64 exec, s[10:11]; {WRITE}; ds_read_b32 v8, v2 offset:256",
            False,
        ),
        # Every trip comes before what follows the loop.
        (
            looped("v_mov_b32 v2, v1", f"v_add_u32 v2, 256, v2; {WRITE}")
            + f"; v_subrev_u32 v3, 256, v2; {READ}",
            False,
        ),
        ("scratch_store_dword off, v1, off offset:4; scratch_load_dword v2, off, off", True),
        ("scratch_store_dword off, v1, off offset:4; scratch_load_dwordx2 v[2:3], off, off", False),
        (f"scratch_store_dword off, v1, off; {LOADED}", True),
        ("scratch_store_dword off, v1, off; flat_load_dword v2, v[4:5]", False),
        # An address that was spilled, and one that another store may have replaced.
        *(
            (
                f"scratch_store_dword off, v1, off; {store}; scratch_load_dword v3, off, off; "
                f"ds_write_b32 v1, v9 offset:256; {READ}",
                not store,
            )
            for store in ("", "scratch_store_dword v9, v9, off", "flat_store_dword v[4:5], v9")
        ),
        (f"{WRITE}; flat_load_dword v2, v[4:5]", False),
        (f"{WRITE}; {LOADED}", True),
        (f"global_store_dword v1, v9, s[6:7] offset:256; {LOADED}", True),
        (f"global_store_dword v1, v9, s[6:7] offset:-252; {LOADED}", False),
        (f"global_store_dword v1, v9, s[4:5] offset:256; {LOADED}", False),
        *(
            (
                f"{descriptor}; buffer_store_dword v9, v1, s[4:7], 0 offen offset:256; "
                "buffer_load_dword v8, v1, s[4:7], 0 offen",
                bool(descriptor),  # one that is not known may swizzle
            )
            for descriptor in (BUFFER, "")
        ),
        ("s_mov_b32 m0, 0; global_load_lds_dword v1, s[6:7]; ds_read_b32 v8, v1 offset:256", True),
        ("s_mov_b32 m0, 4; global_load_lds_dword v1, s[6:7]; ds_read_b32 v8, v1 offset:256", False),
        # Anything may have changed v1.
        *(
            (f"{spoiler}; ds_write_b32 v1, v9; ds_read_b32 v8, v1 offset:256", False)
            for spoiler in (
                "s_swappc_b64 s[30:31], s[4:5]",
                "s_set_gpr_idx_on s8, gpr_idx(DST); v_mov_b32 v0, s8; s_set_gpr_idx_off",
                "v_unheard_of v5, v6",
            )
        ),
    ],
)
def test_cases_with_known_answers(body, is_apart):
    assert last_two_are_apart(written(lines(body), "gfx950")) == is_apart


def test_only_a_required_size_says_which_threads_share_a_wave():
    text = written(lines("ds_write_b32 v1, v9; ds_read_b32 v8, v1 offset:256"), threads=128)
    assert not last_two_are_apart(text)
    assert last_two_are_apart(with_size(text, (128, 1, 1)))
    assert not last_two_are_apart(with_size(text, (80, 2, 1)))


@pytest.mark.parametrize(
    ("scalar", "offset", "is_apart"), [(0, 4, True), (0, 0, False), (64, 4, False)]
)
def test_spills_through_the_scratch_descriptor(scalar, offset, is_apart):
    body = f"""s_add_u32 s0, s0, s9
    s_addc_u32 s1, s1, 0
    buffer_store_dword v1, off, s[0:3], 0 offset:{offset}
    buffer_load_dword v2, off, s[0:3], {scalar}"""
    text = written(body, "gfx900", user_sgpr_private_segment_buffer=1)
    assert last_two_are_apart(text) == is_apart


BINARY = """add_u32 sub_u32 subrev_u32 and_b32 or_b32 xor_b32 lshlrev_b32 lshrrev_b32 ashrrev_i32
mul_lo_u32 mul_hi_u32 mul_u32_u24 mul_i32_i24 min_u32 max_u32 add_u16 sub_u16 mul_lo_u16
lshlrev_b16 lshrrev_b16 ashrrev_i16""".split()  # noqa: SIM905
TERNARY = """lshl_add_u32 add_lshl_u32 lshl_or_b32 and_or_b32 or3_b32 add3_u32 xad_u32 bfi_b32
bfe_u32 mad_u32_u24 mad_i32_i24""".split()  # noqa: SIM905
SCALAR = """add_u32 sub_i32 mul_i32 and_b32 or_b32 xor_b32 andn2_b32 orn2_b32 lshl_b32 lshr_b32
ashr_i32 lshl2_add_u32 min_u32 cselect_b32""".split()  # noqa: SIM905
PARTS = ("BYTE_0", "BYTE_3", "WORD_0", "WORD_1", "DWORD")


class RandomCode:
    """Arithmetic on a few registers, under masks, branches and loops, with accesses between."""

    def __init__(self, seed):
        self.random, self.labels = Random(seed), 0
        self.is_tame = seed % 3 > 0  # with small steps alone, near misses are common

    def vector(self):
        return f"v{self.random.randrange(2, 4 if self.is_tame else 6)}"

    def scalar(self):
        return f"s{self.random.randrange(12, 15)}"

    def source(self, *others):
        return self.random.choice([self.scalar(), str(self.random.randrange(-16, 17)), *others])

    def arithmetic(self):
        pick, v, s = self.random.choice, self.vector, self.scalar
        relation = f"{pick(['eq', 'lg', 'lt', 'gt', 'le', 'ge'])}_{pick('iu')}32"
        sdwa = f"dst_sel:{pick(PARTS)} dst_unused:UNUSED_PAD src0_sel:{pick(PARTS)}"
        return pick(
            [
                *[f"v_{pick(BINARY)}_e64 {v()}, {self.source(v(), 'v0')}, {v()}"] * 4,
                *[f"v_{pick(TERNARY)} {v()}, {v()}, {self.source(v())}, {pick([v(), 'v0'])}"] * 2,
                *[f"s_{pick(SCALAR)} {s()}, {s()}, {self.source()}"] * 2,
                f"s_cmp_{relation} {s()}, {self.source()}; s_cselect_b32 {s()}, {s()}, 3",
                f"v_bfe_i32 {v()}, {v()}, {pick([0, 3, 30])}, {pick([1, 5])}",
                f"v_bitop3_b32 {v()}, {v()}, v0, {v()} bitop3:{self.random.randrange(256)}",
                f"v_{pick(['add_u32', 'ashrrev_i16'])}_sdwa {v()}, sext({v()}), {v()} {sdwa}",
                f"v_mbcnt_{pick(['lo', 'hi'])}_u32_b32 {v()}, -1, {v()}",
            ]
        )

    def access(self):
        random = self.random
        kept = random.choice([0x1F, 0x30, 0x7F, 0x1F0])
        address = f"v_and_b32 v6, {kept}, {self.vector()}; ds_write_b8 v6, v0"
        plain = f"ds_write_b8 {self.vector()}, v0"
        return f"{random.choice([address, plain])} offset:{random.randrange(4)}"

    def statements(self, count, depth=0):
        return "; ".join(self.statement(depth) for _ in range(count))

    def statement(self, depth):
        pick, v, s = self.random.choice, self.vector(), self.scalar()
        if depth < 2 and self.random.random() < 0.25:
            return self.nested(depth)
        step = pick([f"v_add_u32 {v}, {self.source()}, {v}", f"v_xor_b32 {v}, 16, {v}"])
        if self.is_tame:
            near = f"ds_write_b8 {v}, v0 offset:{self.random.randrange(12)}"
            small = f"v_add_u32 {v}, {pick(['1', '3', 'v0', 's12'])}, {v}"
            return pick([near, near, small, f"v_xor_b32 {v}, 4, {v}", "s_xor_b32 s12, s12, 2"])
        slot = f"offset:{pick([0, 4])}"
        moves = [
            f"v_mov_b32 {v}, {self.source()}",
            f"v_readfirstlane_b32 {s}, {v}",
            f"scratch_store_dword off, {v}, off {slot}",
            f"scratch_load_dword {v}, off, off {slot}",
        ]
        return pick(
            [
                self.arithmetic(),
                step,
                pick([*moves, f"s_xor_b32 {s}, {s}, 8"]),
                *[self.access()] * 2,
            ]
        )

    def nested(self, depth):
        self.labels += 1
        label, saved, counter = (
            f".L{self.labels}",
            f"s[{20 + 2 * depth}:{21 + 2 * depth}]",
            f"s{30 + depth}",
        )
        body = self.statements(self.random.randrange(2, 6), depth + 1)
        test = f"v_cmp_gt_u32 vcc, {self.source()}, {self.vector()}"
        masked = f"{test}; s_and_saveexec_b64 {saved}, vcc"
        again = f"s_sub_u32 {counter}, {counter}, 1; s_cbranch_scc0 {label}"
        narrow = f"{test}; s_and_b64 exec, exec, vcc"
        restore = f"s_or_b64 exec, exec, {saved}"
        loop = f"s_mov_b32 {counter}, 4; {label}:; {body}"
        return self.random.choice(
            [
                f"{masked}; {body}; {restore}",
                f"{masked}; s_cbranch_execz {label}; {body}; {label}:; {restore}",
                f"{masked}; {body}; s_xor_b64 exec, exec, {saved}; {self.access()}; {restore}",
                f"s_bitcmp1_b32 s8, {depth}; s_cbranch_scc1 {label}; {body}; {label}:",
                *[f"{loop}; {again}"] * 2,
                f"s_mov_b64 {saved}, exec; {loop}; {narrow}; {again}; {restore}",
            ]
        )


START = (
    "v_mov_b32 v2, v0; v_mov_b32 v3, v1; v_mov_b32 v4, 9; v_add_u32 v5, s8, v0; "
    "s_mov_b32 s12, 1; s_mov_b32 s13, 8"
)


def touches_of(text, sides, n):
    launch = Launch(struct.pack("<QQI", OUT, IN, n), sides)
    kernel = Kernel(read_program(text), "k")
    touches = Touches(kernel, launch)
    assert touches.run.stop is None, (touches.run.stop, touches.run.stop.op)
    return kernel, touches


def verdicts(kernel, touches):
    """For each pair of accesses that ran, whether it is proved apart and whether it met."""
    addresses = Addresses(kernel.function, kernel.machine)
    return {
        (a.line, b.line): (addresses.are_apart(a, b), touches.meet(a, b))
        for a, b in combinations([op for op in touches.ops if op.kind is not Kind.SMEM], 2)
    }


@pytest.mark.parametrize("seed", range(40))
def test_arithmetic_on_thread_ids_is_exact(seed):
    code = RandomCode(seed)
    start = (
        START.replace("v5, s8", "v5, 0x89abcdef") + "; s_movk_i32 s14, 0x8421; s_cmp_eq_u32 0, 0"
    )
    steps = (code.arithmetic() for _ in range(12))
    # Carries are not followed, and lane numbers are taken over a full wave.
    exact = (step for step in steps if not step.startswith(("s_cselect", "v_mbcnt")))
    body = "; ".join([start, *exact])
    for register in range(2, 6):
        for shift in (0, 8, 16, 24):
            body += f"; v_bfe_u32 v6, v{register}, {shift}, 8; ds_write_b8 v6, v0"
    text = with_size(written(lines(body), "gfx950"), (5, 1, 1))
    assert all(apart != met for apart, met in verdicts(*touches_of(text, (5, 1, 1), 0)).values())


def check_random_code(seed):
    """How many pairs were proved apart, none of which met."""
    sides = [(3, 1, 1), (70, 1, 1), (5, 14, 1), (2, 3, 2)][seed % 4]
    start = (
        f"{START}; s_mov_b32 s14, s8; scratch_store_dwordx2 off, v[2:3], off; s_cmp_eq_u32 s8, 1"
    )
    body = f"{start}; {RandomCode(seed).statements(12)}"
    scratch = {"private_segment_fixed_size": 8, "enable_private_segment": 1}
    threads = sides[0] * sides[1] * sides[2]
    text = written(lines(body), "gfx950", threads, system_vgpr_workitem_id=seed // 8 % 3, **scratch)
    text = with_size(text, sides) if seed // 4 % 2 else text
    found = verdicts(*touches_of(text, sides, seed // 24 % 4))
    assert [pair for pair, verdict in found.items() if all(verdict)] == [], seed
    return sum(apart for apart, _ in found.values())


def test_accesses_of_random_code_that_are_proved_apart_never_meet():
    assert sum(map(check_random_code, range(300))) > 1000


@pytest.mark.parametrize("seed", range(12))
def test_accesses_of_compiled_kernels_that_are_proved_apart_never_meet(llc, seed):
    generated = generate(seed, TARGETS[seed % 6])
    assembly = llc.compile(Module(Path("generated.ll"), generated.text, generated.cpu))
    kernel = Kernel(read_program(assembly), NAME)
    found = verdicts(kernel, Touches(kernel, launch_of(generated)))
    assert found
    assert [pair for pair, verdict in found.items() if all(verdict)] == []
