"""Finished code as people have it, through the command line."""

import json
from pathlib import Path

import pytest
from support import EXAMPLES, error_of, run, run_json

INPUTS = Path(__file__).parent / "inputs"
LOOP = (INPUTS / "numeric_label.s").read_text()


def hazards(path, *options):
    done = run("hazards", path, "--json", *options)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["violations"])
    assert [one for one in result["unchecked"] if one["kind"] == "opcode"] == []
    return result


def gaps(result):
    return [
        (one["earlier"]["line"], one["later"]["line"], one["missing"], one["required"])
        for one in result["violations"]
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("macro_dot_name.s", [(7, 8, 5, 5)]),
        ("macro_opcode_like_name.s", []),
        ("nop_count_expression.s", []),
        ("symbolic_registers.s", [(5, 6, 11, 11)]),
        ("numeric_label.s", [(8, 5, 4, 5)]),
        ("objdump_listing.s", [(11, 8, 4, 5)]),
        ("words_only.s", [(3, 4, 5, 5)]),
    ],
)
def test_hazards_are_found_at_the_users_own_lines(linker, name, expected):
    result = hazards(INPUTS / name, "--cpu", "gfx942")
    assert gaps(result) == expected
    assert result["unneeded_nops"] == []


def test_a_code_object_is_checked_by_address(forms_of):
    [violation] = hazards(forms_of(LOOP)["hsaco"])["violations"]
    assert violation["later"]["text"].startswith("buffer_load_dword")
    assert violation["earlier"]["address"] - violation["later"]["address"] == 16


def test_finished_code_is_compared_as_post_ra_regions(compiled, tmp_path):
    assembly = compiled((EXAMPLES / "gemm.ll").read_text(), "-mcpu=gfx942")
    (source := tmp_path / "gemm.amdgcn").write_text(assembly)
    result = run_json("compare", source, "--effort", "0")
    hottest = result["regions"][0]
    assert (result["phase"], hottest["depth"]) == ("post-ra", 1)
    assert 0 < hottest["cycles"] <= hottest["heuristics"]["source"]["cycles"]


def test_regions_are_extracted_from_a_code_object(forms_of, tmp_path):
    [region] = run_json("extract", forms_of(LOOP)["o"], "-o", tmp_path / "out")["regions"]
    written = json.loads(Path(region["path"]).read_text())
    assert (written["phase"], written["loop"], region["size"]) == ("post-ra", True, 4)


def test_a_misspelt_opcode_gets_its_near_match():
    message = error_of("solve", INPUTS / "typo.json")
    assert "'v_epx_f32'; did you mean 'v_exp_f32'?" in message
    assert "did you mean 'v_mfma_f32_16x16x16_f16'?" in message
