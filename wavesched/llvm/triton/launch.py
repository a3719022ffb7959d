"""Makes sure that swapped code is launched just as Triton's normal code is.

MIR does not hold all that LLVM knows of a kernel, and what it leaves out is lost in silence.
"""

import re

from wavesched.errors import ToolError

_SETTING = re.compile(r"^\s*\.amdhsa_(\w+) +([^;\n]*)", re.MULTILINE)
_FOLLOWS_FROM_CODE = re.compile(
    r"next_free_[sv]gpr|accum_offset|reserve_vcc|inst_pref_size|.*private_segment_fixed_size"
    r"|enable_private_segment|system_sgpr_private_segment_wavefront_offset"
)
_ARGUMENTS = re.compile(r"^[ -]{4}\.args:\n((?: {6}.*\n)*)", re.MULTILINE)


def launched_like(normal: str, assembly: str) -> str:
    """`assembly` with the normal list of arguments, if their kernel descriptors agree.

    The list is taken over because a swap drops the hidden argument for the size of dynamic LDS.
    """
    wanted, found = _settings(normal), _settings(assembly)
    for name in sorted(wanted.keys() | found.keys()):
        if wanted.get(name) != found.get(name):
            change = f"from {wanted.get(name)} to {found.get(name)}"
            raise ToolError(f"a swap would change the kernel's {name} {change}")
    arguments = _ARGUMENTS.search(normal)
    return _ARGUMENTS.sub(lambda _: arguments[0], assembly) if arguments else assembly


def _settings(assembly: str) -> dict[str, str]:
    stated = _SETTING.findall(assembly)
    return {name: value.strip() for name, value in stated if not _FOLLOWS_FROM_CODE.match(name)}
