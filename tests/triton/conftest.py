import runpy

import pytest
from support import EXAMPLES


@pytest.fixture(scope="module")
def compile_for(tmp_path_factory):
    """Compiles an example kernel ahead of time, with a cache of these tests' own."""
    pytest.importorskip("triton")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton-cache")))
        patch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
        yield runpy.run_path(str(EXAMPLES / "triton_kernels.py"))["compile_for"]
