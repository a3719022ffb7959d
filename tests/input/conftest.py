import pytest


@pytest.fixture(autouse=True)
def _outputs_go_to_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
