"""Makes sure that code finished from MIR is launched just as the original is.

MIR does not hold all that LLVM knows of a kernel, and what it leaves out is lost in silence:

- On gfx1100, LLVM pads the user SGPRs to get round a hardware bug, and reads the workgroup ids
  from above the padding. Restarted, it declares no padding, so the ids would arrive elsewhere.
- The hidden argument for the size of dynamic LDS goes missing.
- So does the count of named barriers, and after allocation so do the counts of spills.
"""

import re

from wavesched.errors import ToolError

_KERNEL = re.compile(r"\.amdhsa_kernel (\S+)\n(.*?)\.end_amdhsa_kernel", re.DOTALL)
_SETTING = re.compile(r"\.amdhsa_(\w+) +([^;\n]*)")
_FOLLOWS_FROM_CODE = re.compile(
    r"next_free_[sv]gpr|accum_offset|reserve_(vcc|flat_scratch)|inst_pref_size"
    r"|private_segment_fixed_size|enable_private_segment|system_sgpr_private_segment_wavefront"
)
_IN_KERNEL = r"\.amdhsa_kernel (?P<kernel>\S+)\n(?:.*\n)*?"
_IN_DESCRIPTOR = r"\.amdhsa_kernel (?P<kernel>\S+)\n(?:\t\t.*\n)*?"
_IN_METADATA = r"\n {4}\.name: +(?P<kernel>\S+)\n(?:.*\n)*? {4}"
_ARGUMENTS = r"\n[ -]{4}\.args:\n(?P<value>(?: {6}.*\n)*+)"
_LOST = [
    re.compile(_IN_KERNEL + r"\s*\.amdhsa_user_sgpr_count (?P<value>\d+)"),
    re.compile(_IN_KERNEL + r"; COMPUTE_PGM_RSRC2:USER_SGPR: (?P<value>\d+)"),
    re.compile(_IN_DESCRIPTOR + r"\s*\.amdhsa_named_barrier_count (?P<value>\d+)"),
    re.compile(r"\.set (?P<kernel>\S+)\.num_named_barrier, (?P<value>\d+)"),
    re.compile(_ARGUMENTS + r"(?:.*\n)*? {4}\.name: +(?P<kernel>\S+)"),
]
_LOST_AFTER_ALLOCATION = [
    re.compile(_IN_METADATA + rf"\.{file}_spill_count: +(?P<value>\d+)")
    for file in ("sgpr", "vgpr")
]


def launched_like(original: str, restarted: str, *, same_allocation: bool = False) -> str:
    """`restarted` with what MIR loses put back. Both must come from the same IR."""
    for pattern in _LOST + _LOST_AFTER_ALLOCATION * same_allocation:
        values = {match["kernel"]: match["value"] for match in pattern.finditer(original)}
        for match in reversed(list(pattern.finditer(restarted))):
            start, end = match.span("value")
            value = values.get(match["kernel"], match["value"])
            restarted = restarted[:start] + value + restarted[end:]
    if changes := launch_changes(original, restarted):
        raise ToolError(f"not written back: {changes[0]}")
    return restarted


def launch_changes(original: str, assembly: str) -> list[str]:
    """How the kernel descriptors differ, but for resources and what the assembler works out."""
    wanted, found = _settings(original), _settings(assembly)
    return [
        f"{kernel} needs .amdhsa_{name} {value}, not {new:.40}"
        for (kernel, name), value in wanted.items()
        if value.isdecimal() and (new := found.get((kernel, name), "none")) != value
    ]


def _settings(assembly: str) -> dict[tuple[str, str], str]:
    return {
        (kernel, name): value.strip()
        for kernel, descriptor in _KERNEL.findall(assembly)
        for name, value in _SETTING.findall(descriptor)
        if not _FOLLOWS_FROM_CODE.match(name)
    }
