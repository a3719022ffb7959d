import os
import shutil

import pytest
from hypothesis import settings

from wavesched.errors import ToolError
from wavesched.toolchain.linker import find_linker
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.tools import find_tool

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """No test reuses a result that was stored by an earlier run."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def llc():
    """LLVM 22's llc. A test that asks for it is skipped where there is none."""
    try:
        return find_llc()
    except ToolError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def linker(llc):
    try:
        find_tool("llvm-objdump")
        return find_linker(llc)
    except ToolError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def clang():
    return shutil.which("clang-22") or shutil.which("clang") or pytest.skip("needs clang 22")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test is a failure in CI: {report.longrepr}"
    return report
