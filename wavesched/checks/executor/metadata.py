"""What a launch needs from a kernel's descriptor and metadata, which people may have written."""

from math import prod
from typing import NamedTuple

from wavesched.ir.code import Function

MOST_THREADS = 1024
MOST_LDS = 1 << 20
_MOST_KERNARG_BYTES = 1 << 16


class Argument(NamedTuple):
    offset: int
    size: int
    kind: str
    name: str  # empty if the compiler dropped it

    @property
    def is_hidden(self) -> bool:
        return self.kind.startswith("hidden_")


def arguments_of(kernel: Function) -> list[Argument]:
    """Those of its metadata that are complete."""
    listed = kernel.metadata.get(".args")
    return [
        Argument(each[".offset"], each[".size"], each[".value_kind"], str(each.get(".name", "")))
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
        and isinstance(each.get(".value_kind"), str)
        and all(_is_within(each.get(key), 0, _MOST_KERNARG_BYTES) for key in (".offset", ".size"))
    ]


def why_unlaunchable(kernel: Function) -> str | None:
    """What completes the sentence "the kernel ...", if anything does."""
    if kernel.descriptor is None:
        return "has no kernel descriptor"
    if not any(kernel.ops()):
        return "has no instructions"
    for name, most in (
        ("kernarg_size", _MOST_KERNARG_BYTES),
        ("group_segment_fixed_size", MOST_LDS),
        ("private_segment_fixed_size", 1 << 32),
        ("user_sgpr_count", 32),
        ("user_sgpr_kernarg_preload_length", 32),
        ("user_sgpr_kernarg_preload_offset", 511),
        ("system_vgpr_workitem_id", 2),
    ):
        if not _is_within(value := kernel.descriptor.get(name), 0, most):
            return f"has .amdhsa_{name} {value}, which is not from 0 to {most:,}"
    listed = kernel.metadata.get(".args") or []
    if not isinstance(listed, list) or len(arguments_of(kernel)) < len(listed):
        return "has an argument without a valid .offset, .size and .value_kind"
    required = kernel.metadata.get(".reqd_workgroup_size", [1, 1, 1])
    if not (
        isinstance(required, list)
        and len(required) == 3
        and all(_is_within(size, 1, MOST_THREADS) for size in required)
        and prod(required) <= MOST_THREADS
        and _is_within(kernel.metadata.get(".max_flat_workgroup_size", 1), 1, MOST_THREADS)
    ):
        return f"states a workgroup size that is not from 1 to {MOST_THREADS:,} threads"
    return None


def _is_within(value: object, least: int, most: int) -> bool:
    return isinstance(value, int) and least <= value <= most
