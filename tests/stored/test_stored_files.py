"""Files that release 0.1.0 wrote or documented still open, with nothing lost.

Never edit the files in `0.1.0/`. A release that changes a format adds a folder of its own.
"""

import json
import tomllib
from pathlib import Path

import pytest
from support import run, run_json

from wavesched import Region, check
from wavesched.configs.hazard_rules import RuleSet, load_rule_set
from wavesched.configs.machine import load_machine
from wavesched.files import read_model
from wavesched.ir.opcodes import Kind
from wavesched.jobs.inputs import load_input
from wavesched.lsr.data import LoopFile
from wavesched.lsr.orders import Order
from wavesched.results.schedule import TIMING_MODEL, SolveResult

STORED = Path(__file__).parent / "0.1.0"
MODELS = {
    "region_pre_ra.json": Region,
    "region_post_ra.json": Region,
    "region_typed.json": Region,
    "region_loop.json": Region,
    "result_solve.json": SolveResult,
    "result_compare.json": SolveResult,
    "lsr_extracted.json": LoopFile,
    "lsr_formulae.json": LoopFile,
    "lsr_candidates.json": LoopFile,
    "lsr_order.toml": Order,
    "rules.toml": RuleSet,
    "rules_shipped.toml": RuleSet,
}


def stored(name):
    text = (STORED / name).read_text()
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


def lost(old, new, path=""):
    """The places where `new` does not say what `old` does. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [place for index, pair in pairs for place in lost(*pair, f"{path}[{index}]")]
    # A short form comes back spelt out.
    return (
        []
        if new in (old, f"{old}:1", {"offset": old, "user": None})
        else [f"{path}: {old!r} is now {new!r}"]
    )


@pytest.mark.parametrize("name", MODELS)
def test_every_field_survives(name):
    opened = read_model(STORED / name, MODELS[name])
    assert lost(stored(name), opened.model_dump(mode="json")) == []


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("region")])
def test_a_region_loads_with_all_its_opcodes_known(name):
    loaded = load_input(STORED / name, {})
    assert loaded.warnings == []
    assert len(loaded.regions[0].instructions) == len(stored(name)["instructions"])


def test_a_result_still_checks():
    assert run_json("check", STORED / "region_typed.json", STORED / "result_solve.json")["valid"]


def test_a_result_of_the_old_model_checks_and_is_timed_again():
    verdict = check(STORED / "region_loop.json", STORED / "result_compare.json")
    assert verdict.valid
    assert [(one.stored_cycles, one.cycles) for one in verdict.retimed] == [(21, 24)]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda data: data["regions"][0]["schedule"].reverse(), "gets"),
        (lambda data: data["regions"][0]["schedule"][1].update(cycle=0), "already taken"),
        (lambda data: data.update(timing_model=TIMING_MODEL), "already taken"),
        (lambda data: data["regions"][0]["schedule"][0].pop("nops"), "already taken"),
    ],
    ids=["illegal order", "impossible in any model", "claims today's model", "typed by hand"],
)
def test_only_the_old_models_own_times_are_excused(change, complaint):
    change(data := stored("result_compare.json"))
    verdict = check(STORED / "region_loop.json", SolveResult.model_validate(data))
    assert complaint in " ".join(violation.message for violation in verdict.violations)
    assert not verdict.retimed


def test_a_machine_file_overrides_the_family():
    machine = load_machine("gfx942", STORED / "machine.toml")
    assert machine.timing(Kind.VMEM_READ).latency == 200
    assert machine.timing(Kind.DS_READ, "ds_read_b128").lds_cycles == 8


def test_opcodes_that_a_machine_file_calls_full_rate_take_one_cycle(tmp_path):
    (path := tmp_path / "machine.toml").write_text("[simd]\nfull_rate = 'v_mul_lo_'\n")
    assert load_machine("gfx900").timing(Kind.VALU, "v_mul_lo_u32").hold == 4
    assert load_machine("gfx900", path).timing(Kind.VALU, "v_mul_lo_u32").hold == 1


def test_a_copy_of_a_whole_family_serves_as_a_machine_file():
    family = load_machine("gfx803", STORED / "machine_whole.toml").family.model_dump(mode="json")
    old = stored("machine_whole.toml")
    family["opcodes"] = family["opcodes"][: len(old["opcodes"])]
    assert lost(old, family) == []


@pytest.mark.parametrize("name", ["rules.toml", "rules_shipped.toml"])
def test_rules_still_fit_those_that_they_extend(name):
    assert stored(name).get("rules", {}).keys() <= load_rule_set(str(STORED / name)).rules.keys()


def test_a_users_own_rule_is_applied(tmp_path):
    (source := tmp_path / "k.s").write_text(
        "v_mfma_f32_4x4x1_16b_f32 v[0:3], v4, v5, v[0:3]\nds_swizzle_b32 v6, v0 offset:1\n"
    )
    done = run("hazards", source, "--cpu=gfx942", "--machine", STORED / "machine.toml", "--json")
    required = {one["rule"]: one["required"] for one in json.loads(done.stdout)["violations"]}
    assert required["MFMA writes a register, a swizzle reads it"] == 8


def test_loops_are_ranked_under_a_stored_order():
    ranked = run_json(
        "lsr", "rank", STORED / "lsr_formulae.json", "--order", STORED / "lsr_order.toml"
    )
    assert ranked["order"]["keys"] == stored("lsr_order.toml")["keys"]
