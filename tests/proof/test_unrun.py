"""Code that did not run passes the gate only if it is proved, whatever the tested code became."""

import pytest
from support import run, run_json
from written_kernels import edited, written

from wavesched.checks.gate import Gate
from wavesched.checks.values import unproved_change, unproved_unrun_code
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.toolchain.assembler import find_assembler

# No launch makes the square of `n` equal to 3.
BASELINE = written("""
    global_load_dword v2, v1, s[6:7]
    v_mul_lo_u32 v3, v0, 3
    s_lshl_b32 s10, s8, 2
    s_mul_i32 s9, s8, s8
    s_waitcnt vmcnt(0)
    s_cmp_eq_u32 s9, 3
    s_cbranch_scc0 .Lafter
    v_add_u32 v2, s10, v2
    global_store_dword v1, v2, s[4:5] offset:1024
    v_mov_b32 v2, 7
.Lafter:
    global_store_dword v1, v2, s[4:5]
    global_store_dword v1, v3, s[4:5] offset:2048
""")
RARE = BASELINE[BASELINE.index("    v_add_u32 v2, s10") : BASELINE.index(".Lafter:")]
# The tested code works out one result in a way that the proof cannot follow.
RECOMPILED = edited(BASELINE, "v_mul_lo_u32 v3, v0, 3", "v_lshl_add_u32 v3, v0, 1, v0")


def assemble(text, target_id):
    """The metadata of a written kernel has only what the executor needs."""
    return find_assembler().assemble(text.partition("\t.amdgpu_metadata")[0], target_id)


def ruling(text, baseline=BASELINE, **options):
    gate = Gate(baseline, load_machine("gfx942"), assemble)
    return gate.rule(text, read_program(text), "k", **options)


def objection(text, baseline=BASELINE):
    functions = (read_program(one).function("k") for one in (baseline, text))
    return unproved_change(*functions, load_machine("gfx942"))


@pytest.mark.usefixtures("llc")
class TestGate:
    @pytest.mark.parametrize(
        "changes",
        [
            [],
            [("v_add_u32 v2, s10, v2", "v_mov_b32 v9, s10\nv_add_u32_e64 v2, v2, v9")],
            [("s_lshl_b32 s10, s8, 2", "s_lshl_b32 s11, s8, 2"), ("s10, v2", "s11, v2")],
            [
                ("s_lshl_b32 s10, s8, 2", "s_lshl_b32 s9, s8, 2\nv_writelane_b32 v20, s9, 5"),
                ("v_add_u32 v2, s10", "v_readlane_b32 s12, v20, 5\ns_nop 4\nv_add_u32 v2, s12"),
            ],
        ],
    )
    def test_another_compile_of_it_passes(self, changes):
        text = RECOMPILED
        for change in changes:
            text = edited(text, *change)
        assert objection(text)
        found = ruling(text)
        assert (found.verdict, found.faults) == ("same", [])

    @pytest.mark.parametrize(
        ("old", "new", "words"),
        [
            ("v_add_u32 v2, s10", "v_add_u32 v2, s9", "in s9"),
            ("offset:1024", "offset:1028", "offset:1028"),
            ("v_mov_b32 v2, 7", "v_mov_b32 v2, 8", "constant 0x8"),
            ("v_mov_b32 v2, 7", "v_mov_b32 v2, 7\nv_mov_b32 v3, 0", "in v3"),
            ("v_mov_b32 v2, 7", "", "in v2"),
            (RARE, "", "control flow"),
            # The block is as it was, but what leads to it is not.
            ("s_lshl_b32 s10, s8, 2", "s_lshl_b32 s10, s8, 3", "constant 0x3"),
            ("s_cmp_eq_u32 s9, 3", "s_cmp_eq_u32 s9, 7", "constant 0x7"),
        ],
    )
    def test_a_fault_that_no_run_shows_is_rejected(self, old, new, words):
        found = ruling(edited(RECOMPILED, old, new))
        assert found.verdict == "same"
        assert "did not run" in found.faults[0]
        assert words in found.faults[0]

    def test_its_result_may_go_on_into_tested_code_that_differs(self):
        def storing(text, scaling):
            return edited(text, ".Lafter:", f".Lafter:\n{scaling}")

        baseline = storing(BASELINE, "v_mul_lo_u32 v2, v2, 5")
        text = storing(BASELINE, "v_lshl_add_u32 v2, v2, 2, v2")
        assert not ruling(text, baseline).faults
        assert ruling(edited(text, "v_mov_b32 v2, 7", "v_mov_b32 v2, 8"), baseline).faults

    @pytest.mark.parametrize("rare", ["v_mov_b32 v3, 7", "v_mov_b32 v2, 7\nv_mov_b32 v3, 7"])
    def test_its_result_must_go_to_the_right_one_of_two_equal_registers(self, rare):
        baseline = edited(BASELINE, "s_cmp_eq_u32", "v_mov_b32 v3, v2\ns_cmp_eq_u32")
        assert ruling(edited(baseline, "v_mov_b32 v2, 7", rare), baseline).faults

    def test_code_on_the_way_to_a_trap_need_only_trap(self):
        baseline, text = (
            edited(one, "v_mov_b32 v2, 7", "s_trap 2") for one in (BASELINE, RECOMPILED)
        )
        assert not ruling(edited(text, "s10, v2", "s9, v2"), baseline).faults
        assert "trap is gone" in ruling(RECOMPILED, baseline).faults[0]

    def test_rescheduled_code_must_be_proved_although_it_runs_the_same(self):
        ancestor = read_program(BASELINE).function("k")
        assert "not proved" in ruling(RECOMPILED, rescheduled_from=ancestor).faults[0]
        assert not ruling(BASELINE.replace("v3,", "v9,"), rescheduled_from=ancestor).faults


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASELINE.replace("v3,", "v32,"), "uses v32, but the descriptor provides only 32"),
        (BASELINE.replace("s10,", "s48,"), "uses s48, but the descriptor provides only 48"),
        (
            edited(BASELINE, ".amdhsa_kernarg_size", ".amdhsa_ieee_mode 0\n.amdhsa_kernarg_size"),
            "ieee_mode",
        ),
    ],
)
def test_the_descriptor_must_provide_what_the_proof_assumes(text, words):
    assert words in objection(text)


def test_a_spill_to_scratch_is_a_copy():
    def spilling(offset, size=16):
        spill = "scratch_store_dword off, v3, off offset:4\nv_mov_b32 v3, 0"
        reload = f"scratch_load_dword v3, off, off offset:{offset}\ns_waitcnt vmcnt(0)"
        fields = f".amdhsa_private_segment_fixed_size {size}\n.amdhsa_kernarg_size"
        text = edited(BASELINE, "s_mul_i32", f"{spill}\ns_mul_i32")
        text = edited(text, "global_store_dword v1, v3", f"{reload}\nglobal_store_dword v1, v3")
        return edited(text, ".amdhsa_kernarg_size", fields)

    assert objection(BASELINE, spilling(4)) is None
    assert objection(BASELINE, spilling(8))
    assert "4 bytes of scratch" in objection(spilling(4, size=4))


@pytest.mark.parametrize(("offset", "is_proved"), [(4, True), (8, False)])
def test_unrun_code_may_reload_from_the_scratch_buffer(offset, is_proved):
    def kernel(before, rare, size):
        lines = f"{before}\ns_cbranch_scc0 .La\n{rare}\nds_write_b32 v0, v3\n.La:\ns_endpgm"
        fields = {"private_segment_fixed_size": size, "user_sgpr_private_segment_buffer": 1}
        program = read_program(
            written("BODY", "gfx900", **fields).replace("s[0:1]", "s[4:5]").replace("BODY", lines)
        )
        return program, program.function("k").blocks[1].ops

    slot = "v3, off, s[0:3], 0 offset:"
    value = "s_cmp_eq_u32 s8, 3\nv_not_b32 v3, v0"
    set_up = "s_add_u32 s0, s0, s7\ns_addc_u32 s1, s1, 0"
    spill = f"{set_up}\n{value}\nbuffer_store_dword {slot}4\nv_mov_b32 v3, 0"
    old, unrun = kernel(spill, f"buffer_load_dword {slot}{offset}\ns_waitcnt 0", 16)
    new, unrun_too = kernel(value, "", 0)
    found = unproved_unrun_code((old, new), "k", load_machine("gfx900"), {*unrun, *unrun_too})
    assert (found is None) == is_proved, found


def test_a_scalar_in_a_lane_is_followed_round_a_loop():
    loop = "s_mov_b32 s9, 0\n{}\n.La:\n{}\ns_mul_i32 s9, s8, s9\n{}\ns_cbranch_scc1 .La\n"
    store = "v_mov_b32 v2, s9\nglobal_store_dword v1, v2, s[4:5]"
    spill = "v_writelane_b32 v9, s9, 1"

    def spilling(lane):
        return written(loop.format(spill, f"v_readlane_b32 s9, v9, {lane}", spill) + store)

    plain = written(loop.format("", "", "") + store)
    assert objection(spilling(1), plain) is None
    assert objection(spilling(2), plain)


def test_verify_says_whether_a_kernel_is_also_proved(tmp_path):
    texts = {"old": BASELINE, "renamed": BASELINE.replace("v3,", "v9,"), "new": RECOMPILED}
    old, renamed, new = (tmp_path / f"{name}.s" for name in texts)
    for path in (old, renamed, new):
        path.write_text(texts[path.stem])
    assert "also proved" in run("verify", old, renamed).stdout
    [kernel] = run_json("verify", old, new)["kernels"]
    assert (kernel["verdict"], kernel["proved"]) == ("same", False)
    assert "v_lshl_add_u32" in kernel["unproved"]
