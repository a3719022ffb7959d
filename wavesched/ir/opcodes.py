"""The one opcode table: the class of every instruction, in MIR, assembly and JSON alike."""

import re
from collections.abc import Collection
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Literal, get_args

# The wait counters under their gfx9 names; on gfx12, vm, vs and lgkm are load, store and ds.
Counter = Literal["vm", "vs", "lgkm", "km", "async", "x"]
COUNTERS: tuple[Counter, ...] = get_args(Counter)
MAX_CYCLES = 1_000_000  # the largest latency or count that a file may state


class Kind(StrEnum):
    """An instruction class. Each class has a unit of its own."""

    SALU = "salu"
    VALU = "valu"
    TRANS = "trans"
    MFMA = "mfma"  # WMMA too
    SMEM = "smem"
    VMEM_READ = "vmem_read"
    VMEM_WRITE = "vmem_write"
    VMEM_ATOMIC = "vmem_atomic"  # reads and writes: atomics, and loads straight into LDS
    DS_READ = "ds_read"
    DS_WRITE = "ds_write"
    DS_ATOMIC = "ds_atomic"
    DS_PERMUTE = "ds_permute"  # uses the LDS pipe but no LDS memory
    EXPORT = "export"
    COPY = "copy"
    NOP = "nop"
    WAIT = "wait"  # an explicit counter wait
    FENCE = "fence"  # becomes a wait only if something is pending
    BARRIER = "barrier"  # s_barrier and other known side effects that order memory
    SCHED_BARRIER = "sched_barrier"
    META = "meta"  # KILL and IMPLICIT_DEF: they touch registers but emit nothing
    NOTE = "note"  # debug values and group hints: not scheduled at all
    INLINE_ASM = "inline_asm"
    BRANCH = "branch"
    CALL = "call"
    BOUNDARY = "boundary"  # known, and nothing may cross it
    UNKNOWN = "unknown"


VMEM = frozenset({Kind.VMEM_READ, Kind.VMEM_WRITE, Kind.VMEM_ATOMIC})
DS = frozenset({Kind.DS_READ, Kind.DS_WRITE, Kind.DS_ATOMIC, Kind.DS_PERMUTE})
MEMORY = VMEM | DS | {Kind.SMEM}
VECTOR_ALU = frozenset({Kind.VALU, Kind.TRANS, Kind.MFMA})
READS_MEMORY = frozenset(
    {Kind.SMEM, Kind.VMEM_READ, Kind.VMEM_ATOMIC, Kind.DS_READ, Kind.DS_ATOMIC}
)
WRITES_MEMORY = frozenset({Kind.VMEM_WRITE, Kind.VMEM_ATOMIC, Kind.DS_WRITE, Kind.DS_ATOMIC})
EMITS_NOTHING = frozenset({Kind.FENCE, Kind.SCHED_BARRIER, Kind.META, Kind.NOTE})
ISSUE_HINTS = ("s_clause", "s_delay_alu")  # they follow from the order, and take no issue slot
IMMOVABLE = frozenset({Kind.BRANCH, Kind.CALL, Kind.BOUNDARY, Kind.UNKNOWN})

_VMEM = "(global|buffer|tbuffer|flat|scratch|image|cluster)"
_SALU = (
    "abs|absdiff|add|addc|addk|and|andn[12]|ashr|bcnt[01]|bfe|bfm|bitcmp[01]|bitreplicate|bitset[01]"
    "|brev|ceil|cls|clz|cmov|cmovk|cmp|cmpk|cselect|ctz|cvt|ff[01]|flbit|floor|fmaak|fmac|fmamk"
    "|getpc|get_pc|lshl[1-4]?|lshr|max|maximum|min|minimum|mov|movk|mul|mulk|nand|nor|not|or|orn[12]"
    "|pack|quadmask|rndne|sext|sub|subb|trunc|wqm|xnor|xor"
)
# The first pattern that matches the start of a mnemonic decides.
_PATTERNS = [
    (Kind.NOTE, r"dbg_|sched_group_barrier$|iglp_opt$"),
    (Kind.BOUNDARY, r".*_term$"),
    (Kind.SCHED_BARRIER, r"sched_barrier$"),
    (Kind.META, r"(kill|implicit_def)$"),
    (Kind.COPY, r"copy$"),
    (Kind.INLINE_ASM, r"inlineasm$"),
    (Kind.NOP, r"[sv]_nop$"),
    (Kind.FENCE, r"(atomic_fence|wave_barrier|s_waitcnt_lds_direct)$|s_wait.*_soft$"),
    (Kind.WAIT, r"s_wait(cnt|_[a-z_]+cnt|_alu|_idle)"),
    (Kind.BRANCH, r"s_(c?branch|endpgm|setpc|set_pc|add_pc|code_end|subvector_loop|rfe)"),
    (Kind.BRANCH, r"si_(return|tcreturn|br_undef)"),
    (Kind.CALL, r"s_(swappc|swap_pc|call)|si_call"),
    (Kind.BARRIER, r"s_(barrier|sleep|sendmsg|getreg|memtime|memrealtime|dcache|icache|ttrace)"),
    (Kind.BARRIER, rf"{_VMEM}_(inv|wb|gl[01]_inv)"),
    (Kind.BOUNDARY, r"s_(setprio|setreg|set_gpr_idx|set_vgpr_msb|denorm_mode|round_mode|trap)"),
    (Kind.BOUNDARY, r"s_(clause|delay_alu)$|adjcallstack|[sv]_movrel|v_.*indirect_(read|write)"),
    (Kind.UNKNOWN, r"v_set_inactive"),
    (Kind.BOUNDARY, r"v_(pipeflush|illegal|clrexcp|interp|swaprel)|l?ds_(direct|param)_load"),
    (Kind.BOUNDARY, r"ds_(append|consume|gws_|nop|atomic_|bvh_|cond|wrap)|tensor_(save|stop)"),
    (Kind.BOUNDARY, r"s_(buffer_|scratch_)?(store|atomic)_|(s|s_buffer|flat|global)_prefetch_"),
    (Kind.BOUNDARY, r"s_(alloc_vgpr|atc_probe|(de|in)cperflevel|get_(barrier|shader|waveid))"),
    (Kind.BOUNDARY, r"s_(gl1_inv|(set_)?inst_prefetch|monitor_sleep|set(halt|kill|vskip))"),
    (Kind.BOUNDARY, r"s_(version|wait_event|wakeup)"),
    (Kind.SMEM, r"s_(buffer_|scratch_)?load_"),
    (Kind.SALU, rf"s_({_SALU})_|si_pc_add_rel_offset"),
    (Kind.MFMA, r"v_(mfma|smfmac|wmma|swmmac)_"),
    (Kind.TRANS, r"v_(s_)?(exp|log|rcp|rsq|sqrt|sin|cos|tanh)_"),
    (Kind.VALU, r"v_[a-z]|av_mov_"),
    (Kind.VMEM_ATOMIC, rf"{_VMEM}_(atomic|(load|store).*_lds)|tensor_(load|store)"),
    (Kind.VMEM_READ, rf"{_VMEM}_load|image_(sample|gather|get_|msaa_load|bvh)"),
    (Kind.VMEM_WRITE, rf"{_VMEM}_store"),
    (Kind.DS_PERMUTE, r"ds_(b?permute|swizzle)"),
    (Kind.DS_READ, r"ds_(read|load)"),
    (Kind.DS_WRITE, r"ds_(write|store[^x])"),
    (Kind.DS_ATOMIC, r"ds_(pk_)?(add|r?sub|inc|dec|min|max|and|x?or|mskor|cmpst|wrxchg|storexchg)"),
    (Kind.EXPORT, r"exp(ort)?(_done|_row)*$"),
]
# Both spellings of each, as prefixes of mnemonics.
GETS_PC, SETS_PC = ("s_getpc", "s_get_pc"), ("s_setpc", "s_set_pc")
_ENCODING = re.compile(
    r"_(e32|e64|e96|dpp8?|sdwa|gfx\d+|vgprcd|mac(?=_vgprcd|_e64)|t16|fake16|opsel|exact|ec|nosdst"
    r"|twoaddr|threeaddr|w32|w64|vbuffer|pseudo)(?=_|$)"
)

_HARDWARE = re.compile(rf"(s|v|ds|tensor|{_VMEM})_")
# MIR has an opcode for each way of addressing, each width of operands and each encoding family.
_VARIANT = re.compile(
    r"_(v\d+|nsa|[vsc]i|gfx\w+|(no)?rtn|indexed|bothen|idxen|offset|offen|addr64|tfe|sgpr|imm|saddr"
    r"|svs|st|agpr|alt|lds|[av]cd|f[468]|pad|s_nop|ve|term|soft|a16|m0|inreg|noinline|done|row|sa"
    r"|16bank|tied|d[24]|op_sel|opt|sideeffects|format)$"
)


@cache
def real_opcodes() -> Collection[str]:
    _, names = Path(__file__).with_suffix(".txt").read_text().split("\n", 1)
    return dict.fromkeys(names.split())  # in a fixed order, unlike a set


@cache
def is_real_opcode(mnemonic: str) -> bool:
    """Whether some GPU has this instruction, under its name in assembly or in MIR."""
    while mnemonic not in real_opcodes():
        mnemonic, stripped = _VARIANT.subn("", mnemonic)
        if not stripped:
            return False
    return True


def is_pseudo(mnemonic: str) -> bool:
    """Whether it is one of MIR's own opcodes, which stand for no single instruction."""
    is_generic = kind_of(mnemonic) is not Kind.UNKNOWN and not _HARDWARE.match(mnemonic)
    return is_generic or mnemonic.startswith("si_")


@cache
def mnemonic_of(opcode: str) -> str:
    """The opcode in lower case, without the parts that only select an encoding."""
    return _ENCODING.sub("", opcode.lower())


@cache
def kind_of(mnemonic: str) -> Kind:
    return next((kind for kind, pattern in _PATTERNS if re.match(pattern, mnemonic)), Kind.UNKNOWN)
