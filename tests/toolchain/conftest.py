import pytest

from wavesched.errors import ToolError
from wavesched.toolchain.linker import find_linker


@pytest.fixture(scope="session")
def linker(llc):
    try:
        return find_linker(llc)
    except ToolError as error:
        pytest.skip(str(error))
