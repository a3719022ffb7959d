"""Keeps debug information out of the compiles whose dumps are read."""

import re
from dataclasses import replace

from wavesched.toolchain.module import Module

_VERSION = re.compile(r'(!"Debug Info Version",\s*i32\s+)\d+')


def without_debug_info(module: Module) -> Module:
    """The module with an unknown version of debug information, which LLVM drops as it reads.

    A dump numbers all of a module's metadata anew for each instruction that it prints, which takes
    quadratic time. Every line stays where it is.
    """
    return replace(module, text=_VERSION.sub(r"\g<1>0", module.text))
