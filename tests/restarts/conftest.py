from dataclasses import replace
from pathlib import Path

import pytest
from support import KERNELS

from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.llvm_ir.split import split_module
from wavesched.transforms.restart import Restarter

FOLDERS = Path(__file__).with_name("kernels"), KERNELS / "wrong_code"


@pytest.fixture
def kernel(tmp_path):
    """Loads a kernel by name, after any replacements in its text."""

    def load(name, cpu=None, **changes):
        text = next(path for folder in FOLDERS for path in folder.glob(f"{name}.ll")).read_text()
        for old, new in changes.values():
            assert old in text
            text = text.replace(old, new)
        (path := tmp_path / f"{name}.ll").write_text(text)
        return load_module(path, cpu or (None if "target-cpu" in text else "gfx942"))

    return load


@pytest.fixture
def stop(llc):
    """Stops one function of a module, as `optimize` does."""

    def stopped(module, point, function="k"):
        part = replace(module, text=split_module(module)[function].text)
        return Restarter(llc, module).stop(part, function, point)

    return stopped
