"""The LLVM that ships inside llvmlite. It has assertions and debug logs, but cannot read MIR."""

import math
import sys
from pathlib import Path

from wavesched.clock import Deadline
from wavesched.toolchain.module import Module, with_overrides
from wavesched.toolchain.process import Output, run

LLVM_VERSION = 22
# -P keeps this package's modules from shadowing the standard library in the child.
_DRIVER = (sys.executable, "-P", str(Path(__file__).with_name("_driver.py")))
START_AFTER_LSR = "-start-after=loop-reduce"
# It cannot name that pass, so this one stands in. Only mergeicmps, idle on AMDGPU, lies between.
PASS_AFTER_LSR = "expand-memcmp"
_STAND_INS = {START_AFTER_LSR: f"-start-before={PASS_AFTER_LSR}"}


def compile_embedded(module: Module, *options: str, seconds: float | Deadline = math.inf) -> Output:
    """Assembly at -O3, or MIR if `options` stop the compile early."""
    named = (_STAND_INS.get(option, option) for option in with_overrides(module.options, options))
    arguments = ["compile", module.cpu, module.features, *named]
    return run("LLVM", [*_DRIVER, *arguments], module.text, seconds)


def optimize_ir(module: Module, *options: str) -> str:
    """The IR after the passes of `clang -O3`."""
    arguments = ["optimize", module.cpu, module.features, *with_overrides(module.options, options)]
    return run("LLVM", [*_DRIVER, *arguments], module.text).text


def print_ir(source: str | bytes) -> str:
    """IR or bitcode, verified and printed as text."""
    return run("LLVM", [*_DRIVER, "print", "", ""], source).text
