"""Finished code with IR that must not be used: the code is then optimized without it."""

import pytest
from hip_builds import WITHOUT_ROCM, call, program

from wavesched.jobs.optimize import optimize_assembly

SOURCE = """
#include <hip/hip_runtime.h>
__global__ void scale(float *at, float a, float b) { at[threadIdx.x + MORE] = at[0] * a + b; }
"""


def compiled(*flags, more="1"):
    device = ("--offload-arch=gfx90a", "--offload-device-only", "-fuse-cuid=none", f"-DMORE={more}")
    command = (program("clang++-19"), *WITHOUT_ROCM, *device, "-O3", *flags, "-S", "-", "-o", "-")
    return call(*command, input=SOURCE).stdout


@pytest.mark.parametrize(
    ("make_ir", "cause"),
    [
        (lambda: compiled("-emit-llvm"), "llc's plain code does not pass the gate"),
        (
            lambda: compiled("-emit-llvm", more="__builtin_amdgcn_workgroup_id_y()"),
            "disagree on .amdhsa_system_sgpr_workgroup_id_y",
        ),
        (lambda: compiled("-emit-llvm").replace("ret void", "return"), "llc failed"),
    ],
    ids=["fused", "other inputs", "unreadable"],
)
def test_ir_that_does_not_match_the_code_is_left_out(llc, make_ir, cause):
    unfused = compiled("-ffp-contract=off")
    result = optimize_assembly(unfused, "gfx90a", ir=make_ir(), effort=0)
    (warning,) = result.warnings
    assert "its IR was not used" in warning and cause in warning
    assert result.functions[0].kept_because is None
    assert "v_mul_f32" in result.assembly and "v_fma" not in result.assembly
