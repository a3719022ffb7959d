"""Gives a restarted function's calls the register masks that they have in the baseline.

LLVM compiles a callee first, may let it skip its register saves, and tells its callers what it
overwrites. A compile that stops early never learns that, and assumes the calling convention.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from wavesched.formats.llvm_ir.entities import unescaped
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import run

_NAME = r'@(?:"(?P<quoted>[^"]*)"|(?P<plain>[\w.$-]+))'
_CALL = re.compile(
    rf"(?P<call>\bSI_(?:CALL|TCRETURN\w*) [^,\n]*, {_NAME}, (?:-?\d+, )?)"
    r"(?P<mask>CustomRegMask\([^)]*\)|\w+)"
)
# Another definition may replace a weak one at link time, so its callers assume the convention.
_EXACT_DEFINITION = re.compile(
    rf"^\s*define (?!weak|linkonce|available_externally)[^@\n]*{_NAME}", re.MULTILINE
)
_CLOBBERS = re.compile(r"^(.*) Clobbered Registers: (.*)", re.MULTILINE)
_NOTHING_PRESERVED = "CustomRegMask()"
_PROBE = """target triple = "amdgcn-amd-amdhsa"
define void @callee() { ret void }
define void @caller() { call void @callee() ret void }
"""


def exact_definitions(ir: str) -> set[str]:
    return set(map(_name, _EXACT_DEFINITION.finditer(ir)))


def callees_in(mir: str) -> Iterator[str]:
    """The functions that are called by name."""
    return map(_name, _CALL.finditer(mir))


def compile_with_clobbers(llc: Llc, module: Module) -> tuple[str, dict[str, str]]:
    """The module's assembly, and the registers that each called function overwrites in it."""
    command = [llc.path, *llc.arguments(module), "-print-regusage", "-o", "-"]
    output = run("llc", command, module.text)
    return output.text, dict(_CLOBBERS.findall(output.log))


def preserved_mask(llc: Llc, cpu: str, clobbered: str) -> str:
    lost = set(clobbered.split())
    return f"CustomRegMask({','.join(r for r in _all_registers(llc, cpu) if r not in lost)})"


def with_masks(mir: str, masks: Mapping[str, str]) -> str:
    return _CALL.sub(lambda call: call["call"] + masks.get(_name(call), call["mask"]), mir)


def without_masks(mir: str) -> str:
    """A mask that names its registers takes a megabyte, so only llc gets to see it."""
    return re.sub(r"CustomRegMask\([^)]*\)", _NOTHING_PRESERVED, mir)


@cache
def _all_registers(llc: Llc, cpu: str) -> list[str]:
    """An empty function preserves every register, tuples and halves included."""
    options = "-print-after=reg-usage-propagation", "-print-regmask-num-regs=-1"
    arguments = llc.arguments(Module(Path("probe.ll"), _PROBE, cpu, options))
    log = run("llc", [llc.path, *arguments, "-o", "-"], _PROBE).log
    return log.partition("<regmask ")[2].partition(">")[0].split()


def _name(match: re.Match[str]) -> str:
    return match["plain"] or unescaped(match["quoted"])
