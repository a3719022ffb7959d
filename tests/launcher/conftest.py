import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _build_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test builds in a folder of its own. All share one cache, so each search runs once."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    monkeypatch.setenv("WAVESCHED_CACHE_DIR", str(shared / "launcher-cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    for name in "MAKEFLAGS", "MAKELEVEL":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
