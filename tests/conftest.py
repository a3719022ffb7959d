import os

import pytest
from hypothesis import settings

from wavesched.errors import ToolError
from wavesched.llvm.llc import find_llc

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def llc():
    """LLVM 22's llc. A test that asks for it is skipped where there is none."""
    try:
        return find_llc()
    except ToolError as error:
        pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test is a failure in CI: {report.longrepr}"
    return report
