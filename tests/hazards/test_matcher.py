"""The matcher as the scheduler uses it, and users' rule files."""

import pytest
from hazard_oracle import as_mir, random_sequences

from wavesched.configs.machine import load_machine
from wavesched.errors import InputError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Op, reg_units_of
from wavesched.ir.opcodes import EMITS_NOTHING, Kind
from wavesched.model.hazards.matcher import open_hazards, rules_for

GFX942 = load_machine("gfx942")


def ops_of(*lines):
    return list(read_program("\n".join(lines), "gfx942").functions[0].ops())


def test_virtual_registers_reveal_hazards():
    mir = as_mir(
        [
            [
                "%0:vgpr_32 = V_EXP_F32_e32 0, implicit $mode, implicit $exec",
                "%1:sreg_32 = V_READFIRSTLANE_B32 %0, implicit $exec",
                "%2:vgpr_32 = V_MOV_B32_e32 %1, implicit $exec",
            ]
        ]
    )
    pairs = rules_for(GFX942).pairs(list(read_mir(mir)[0].ops()))
    assert [(a, b, need.wait_states) for a, b, need in pairs] == [(0, 1, 1), (1, 2, 2)]


def test_an_instruction_with_only_a_class_has_no_hazards():
    trans, use = ops_of("v_exp_f32 v0, v1", "v_mov_b32 v2, v0")
    rules = rules_for(GFX942)
    assert rules.between(trans, use).wait_states == 1
    assert rules.between(Op("", "", Kind.TRANS, defs=trans.defs), use) is None
    assert rules.between(trans, Op("", "", Kind.VALU, uses=use.uses)) is None


@pytest.mark.parametrize("cpu", ["gfx908", "gfx950", "gfx1250"])
def test_every_pair_that_is_left_out_is_implied(cpu):
    """Distances are taken along register dependences, which every legal order respects."""
    rules = rules_for(load_machine(cpu))
    ops = list(read_mir(as_mir(random_sequences(cpu, 1, lengths=(150,), seed=3)))[0].ops())
    stated = {(a, b): need.wait_states for a, b, need in rules.pairs(ops)}
    written = [set(reg_units_of(op.defs)) for op in ops]
    touched = [set(reg_units_of(op.defs + op.uses)) for op in ops]
    left_out = 0
    for first, earlier in enumerate(ops):
        apart = {}  # the fewest wait states between `earlier` and each op that depends on it
        for last in range(first + 1, len(ops)):
            ways = [
                stated.get((k, last), 0)
                + (0 if k == first else apart[k] + (ops[k].kind not in EMITS_NOTHING))
                for k in [first, *apart]
                if written[k] & touched[last] or touched[k] & written[last] or (k, last) in stated
            ]
            if not ways:
                continue
            apart[last] = max(ways)
            need = rules.between(earlier, ops[last])
            hidden = earlier.kind is Kind.MFMA and any(
                ops[k].kind is Kind.MFMA and written[k] & written[first] for k in list(apart)[:-1]
            )
            if need and not hidden and "v_fma_f64" not in need.rule:
                assert apart[last] >= need.wait_states, (earlier.text, ops[last].text)
                left_out += (first, last) not in stated
    assert left_out > 0


def test_pairs_grow_linearly():
    chain = ops_of("v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]", "v_mov_b32 v4, v0")
    assert len(list(rules_for(GFX942).pairs(chain * 2000))) <= 3 * 4000


def test_open_hazards_take_the_worst_path_and_back_edges():
    [function] = read_program(
        """
        v_readfirstlane_b32 s0, v0
        s_nop 1
    loop:
        s_nop 0
        s_mov_b32 s9, 0
        v_readfirstlane_b32 s1, v0
        s_cbranch_scc1 loop
        """
    ).functions

    def open_before(op_index):
        return [(op.line, states) for op, states in open_hazards(function, 1, op_index, GFX942)]

    assert open_before(0) == [(7, 1), (2, 2)]
    assert open_before(1) == [(7, 2), (2, 3)]


def test_clause_mates():
    first, second, third, store, scalar = ops_of(
        "global_load_dword v4, v[0:1], off",
        "global_load_dword v5, v[2:3], off",
        "global_load_dword v0, v[2:3], off",
        "global_store_dword v[2:3], v9, off",
        "s_load_dword s4, s[0:1], 0",
    )
    rules = rules_for(GFX942)
    assert [rules.clause_kind(op) for op in (first, store, scalar)] == ["vmem", "vmem", "smem"]
    assert [rules.breaks_clause(first, op) for op in (second, third, store)] == [False, True, True]
    assert rules_for(load_machine("gfx942:xnack-")).clause_kind(first) == ""


def users_rules(folder, text):
    (folder / "rules.toml").write_text('extends = "gfx942"\n' + text)
    (folder / "machine.toml").write_text('hazards = "rules.toml"')
    return rules_for(load_machine("gfx942", folder / "machine.toml"))


def test_a_users_file_changes_and_adds_rules(tmp_path):
    rules = users_rules(
        tmp_path,
        """
        overrides = { "VALU writes an SGPR, VALU reads it" = 30 }
        [rules.mine]
        earlier = { is = "salu", writes = ["scalar"] }
        later = { is = "valu", reads = ["scalar"] }
        wait_states = 3
        """,
    )
    valu, salu, use = ops_of("v_readfirstlane_b32 s0, v0", "s_mov_b32 s0, 0", "v_mov_b32 v1, s0")
    assert (rules.between(valu, use).wait_states, rules.longest) == (30, 30)
    assert rules.between(salu, use) == (3, "mine", False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('overrides = { "VALU writes an SGPR, VALU reads" = 1 }', "did you mean"),
        ('groups = { mine = "vlau" }', "unknown tag 'vlau'"),
        ('opcodes = { mine = "(" }', "invalid regular expression"),
        ("rule = {}", "did you mean 'rules'"),
    ],
)
def test_a_mistake_in_a_rule_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"rules\.toml: .*{message}"):
        users_rules(tmp_path, text)
