"""Our DAG against the one that LLVM builds."""

import pytest
from llvm_edges import compare_with_llvm
from support import EXAMPLES, KERNELS

from wavesched.formats.llvm_ir.reader import load_module


@pytest.mark.parametrize(
    "path", [EXAMPLES / "gemm.ll", *sorted(KERNELS.glob("*.ll"))], ids=lambda p: p.stem
)
def test_our_dag_implies_every_true_dependence_of_llvm(path):
    comparison = compare_with_llvm(load_module(path))
    assert comparison.edges > 0
    assert (comparison.missing, comparison.unmatched) == ([], [])
