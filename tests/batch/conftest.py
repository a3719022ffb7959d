import os

import pytest
from support import ROOT


@pytest.fixture(autouse=True)
def _workers_find_the_scripted_job(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    monkeypatch.setenv("WAVESCHED_CORES", "2")
