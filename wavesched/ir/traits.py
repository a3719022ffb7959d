"""Traits: what hazard rules must know about an instruction beyond its opcode and registers."""

from functools import cache

DPP = "dpp"
SDWA = "sdwa"
PARTIAL_WRITE = "partial_write"  # dst_sel or op_sel picks a part of the result register
GDS = "gds"
LDS_DIRECT = "lds_direct"
CONSTANT_LANE = "constant_lane"  # v_readlane or v_writelane whose lane is not in a register
CONSTANT_ADDEND = "constant_addend"  # a dot product whose last source is not a register
FREES_VGPRS = "frees_vgprs"  # s_sendmsg of message 3, which on gfx11 and later is DEALLOC_VGPRS
UNKNOWN_TARGET = "unknown_target"  # a branch to an offset, or to no label of its function
FLAGS = (
    DPP, SDWA, PARTIAL_WRITE, GDS, LDS_DIRECT,
    CONSTANT_LANE, CONSTANT_ADDEND, FREES_VGPRS, UNKNOWN_TARGET,
)  # fmt: skip
HAND_WRITTEN = "hand_written"  # between a compiler's ;;#ASMSTART and ;;#ASMEND

# These two change how long a vector memory access takes.
NON_TEMPORAL = "non_temporal"
SPILL = "spill"

# These two carry a value, as in "hwreg=1".
HWREG = "hwreg="  # the hardware register of s_getreg or s_setreg
SOURCES = "sources="  # how many of `uses` are operands, where MIR adds more to track liveness


@cache
def opcode_traits(opcode: str) -> frozenset[str]:
    """The traits that the opcode's own spelling reveals."""
    parts = opcode.lower().replace("_dpp8", "_dpp").split("_")
    return frozenset({DPP, SDWA}.intersection(parts))


def value_of(prefix: str, traits: frozenset[str]) -> str:
    """The value of the trait that starts with `prefix`, or "" if there is none."""
    return next((trait.removeprefix(prefix) for trait in traits if trait.startswith(prefix)), "")
