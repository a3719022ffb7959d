"""Whatever is done to an input, the run ends in an answer or in a short error that names a file."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from input.mutations import mutated
from input.samples import USES, sample, use


def check_one(name, random):
    path = Path(f"mutant-{USES[name][0]}")
    text = mutated(sample(USES[name][0]), path.suffix == ".json", random)
    path.write_text(text)
    as_json = random.random() < 0.5
    status, output = use(name, path, *["--json"] * as_json)
    if status == 2:
        assert any(suffix in output for suffix in (".json", ".toml", ".mir", ".s:")), output
        assert len(output) < 1000
    else:
        assert status in (0, 1)
        output.encode()
        assert not as_json or isinstance(json.loads(output), dict)


@pytest.mark.parametrize("name", USES)
@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_file_gives_an_answer_or_an_error(name, random):
    check_one(name, random)
