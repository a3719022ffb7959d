"""One assembly instruction as an `Op`: which operands it writes, and what it leaves unsaid."""

import re
from dataclasses import replace
from functools import cache, lru_cache

from wavesched.formats.asm.names import QUOTED
from wavesched.formats.asm.operands import read_expression, read_modifier, read_operand
from wavesched.formats.traits import assembly_traits, integer
from wavesched.ir import traits
from wavesched.ir.code import Op, Register, physical_register
from wavesched.ir.opcodes import (
    DS,
    VECTOR_ALU,
    VMEM,
    Kind,
    is_real_opcode,
    kind_of,
    mnemonic_of,
)
from wavesched.ir.operands import Expression, Modifier, Operand, Operation, Reg, RegList, Special

_TOKEN = re.compile(
    rf"(?:{QUOTED}|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\((?:[^()]|\([^()]*\))*\)|[^\s,])+"
)
_MODIFIER = re.compile(
    r"[a-z]\w*:|(clamp|row_\w+|offen|idxen|addr64|(no)?([gsd]lc|sc[01]|nt)|lds|gds|tfe|nv|swz"
    r"|scale_offset|unorm|da|r128|[ad]16|lwe|done|compr|vm|high|matrix_[ab]_reuse)$",
    re.IGNORECASE,
)
_SPACED_OUT = re.compile(r"[\w)\]]\s+[-+]\d|\w:\s")  # as in `4 -1` or `offset: 4`
_NAMED_CONSTANT = re.compile(
    r"(byte|word)_\d|dword|src[012]|dst|swizzle\([\w\",]*\)|\[?buf_[\w,]+\]?|no_dep|same|next"
    r"|(unused|th|scope|matrix|sq_rsrc_img|hw_reg|msg|gs_op|sysmsg_op|valu_dep|trans32_dep)_\w+"
    r"|(fma_accum_cycle|salu_cycle|skip)_\d|[123]d(_\w+)?|cube"
)
_TAKES_A_LABEL = ("s_branch", "s_cbranch", "s_call", "s_subvector_loop")
_F8F6F4_FORMATS = ("f8", "f8", "f6", "f6", "f4")

_SCALAR_WITH_RESULT = re.compile(r"s_(get|mem(real)?time|sendmsg_rtn|swap_?pc|call|movrel)")
_DS_WITH_RESULT = re.compile(r"ds_(append|consume|ordered_count)|l?ds_(direct|param)_load")
_SCALAR_ATOMIC = re.compile(r"s_(buffer_)?atomic_")
_CARRY_OUT = re.compile(
    r"v_(add|sub|subrev)_co_|v_(addc|subb|subbrev)_|v_div_scale|v_mad_(co_)?[ui]64"
)
_SWAP = re.compile(r"v_(permlane\d+_)?swap")
_READS_ITS_RESULT = re.compile(
    r"v_(dual_|pk_)?(f?mac_|dot\d(c|acc)_)|v_(smfmac|swmmac|writelane|permlanex?16_(var_)?b32)"
    r"|v_(fma|mad)_mix(lo|hi)|v_cvt_(scalef32_)?(sr_|pk_|sr_pk_)(fp8|bf8|fp4)_|v_cvt_pkaccum"
    r"|s_(addk|mulk|cmov|bitset|fmac)|(?!.*format_d16_x).*_(load|read)_.*d16|(buffer|image)_atomic"
    r"|s_(buffer_)?atomic|ds_bvh_stack"
)
# (opcodes, registers written, registers read), for the registers that have no operand.
_IMPLICIT = [
    (r"s_.*(save|wr)exec", "exec", "exec"),
    (
        r"s_(?!.*_f(16|32)$|add_nc|sub_nc)(abs|add|and|ashr|bcnt|bfe|lsh|max|min|nand|no[rt]_|or"
        r"|quadmask|sub|wqm|xn?or)|s_(bit)?cmp",
        "scc",
        "",
    ),
    (r"s_(addc|subb|(add|sub)_co_ci|cselect|cmov|cbranch_scc)", "", "scc"),
    (r"s_cbranch_vcc|v_div_fmas", "", "vcc"),
    (r"s_cbranch_exec", "", "exec"),
    (r"s_alloc_vgpr|s_barrier_signal_isfirst", "scc", ""),
    (r"v_cmpx", "exec", ""),
    (r"s_set_gpr_idx_(on|idx)", "m0", "m0"),
    (r"s_(sendmsg(halt)?|ttracedata)$|[sv]_movrel|v_interp|v_swaprel", "", "m0"),
    (r"ds_(.*addtid|gws|append|consume|ordered)|l?ds_(direct|param)_load", "", "m0"),
    (r"(?!.*async|tensor).*_(load|store).*_lds", "", "m0"),
]


def read_instruction(text: str, line: int, wave_size: int) -> Op:
    """`text` is one instruction with no label or comment.

    One whose registers cannot be worked out, such as `v[base+1]`, is of unknown kind.
    """
    op = _parsed(text, wave_size)
    return Op(
        op.opcode, op.mnemonic, op.kind, op.defs, op.uses, op.traits, op.operands,
        text=text, line=line, operations=op.operations,
    )  # fmt: skip


def tokens_of(text: str) -> tuple[str, list[str], list[str]]:
    """The opcode, operands and modifiers of an instruction or of one half of a pair."""
    opcode, *rest = text.split(None, 1)
    operands, modifiers = [], []
    is_branch = opcode.lower().startswith(_TAKES_A_LABEL)  # a label may be spelt like a modifier
    for token in _TOKEN.findall("".join(rest)):
        token = token if token[0] == '"' else "".join(token.split())
        is_agpr = token.lower() == "a16" and not opcode.lower().startswith("image_")
        if _MODIFIER.match(token) and not (is_branch or is_agpr):
            modifiers.append(token)
        elif token not in ("|", "&") or not opcode.lower().startswith(("s_wait", "s_delay")):
            operands.append(token)
    return opcode, operands, modifiers


@lru_cache(maxsize=1 << 16)
def _parsed(text: str, wave_size: int) -> Op:
    halves = [_single(half, wave_size) for half in text.split("::", 1) if half.strip()]
    if len(halves) < 2:
        return halves[0] if halves else Op(text, text, Kind.UNKNOWN)
    x, y = halves
    return replace(
        x,
        kind=y.kind if y.kind is Kind.UNKNOWN else x.kind,
        defs=x.defs + y.defs,
        uses=tuple(dict.fromkeys(sorted(x.uses + y.uses, key=lambda use: use.name == "exec"))),
        operands=x.operands + y.operands,
        operations=x.operations + y.operations,
    )


def _single(text: str, wave_size: int) -> Op:
    opcode, written, modifier_tokens = tokens_of(text)
    modifiers = dict(token.lower().partition(":")[::2] for token in modifier_tokens)
    mnemonic = _as_in_mir(mnemonic_of(opcode), modifiers)
    kind = kind_of(mnemonic)
    op = Op(opcode, mnemonic, kind, operands=(*written, *modifier_tokens))
    op.traits = assembly_traits(opcode, mnemonic, [token.lower() for token in written], modifiers)
    operands = _with_omitted_vcc(mnemonic, written, wave_size)
    typed = list(map(read_operand, operands))
    if mnemonic.startswith(_TAKES_A_LABEL) and operands and "_fork" not in mnemonic:
        typed[-1] = read_expression(operands[-1])  # a label may be spelt like a register
    values = {name: read_modifier(value) for name, value in modifiers.items()}
    if not _is_understood(text, mnemonic, typed, values):
        op.kind = Kind.UNKNOWN
    results = min(len(typed), _result_count(mnemonic, kind, operands, modifiers))
    op.operations = (Operation(opcode.lower(), mnemonic_of(opcode), tuple(typed), values, results),)
    defs, uses = _registers_in(typed[:results]), _registers_in(typed[results:])
    if _SWAP.match(mnemonic) or _READS_ITS_RESULT.match(mnemonic):
        uses += defs
    elif defs and defs[0].file == "vgpr":
        keeps_a_part = modifiers.get("dst_unused") == "unused_preserve" or "." in operands[0]
        uses += defs[:1] if keeps_a_part or traits.DPP in op.traits else ()
    implicit_defs, implicit_uses = _implicit(mnemonic, kind, wave_size)
    op.defs, op.uses = defs + implicit_defs, uses + implicit_uses
    return op


def _is_understood(
    text: str, mnemonic: str, operands: list[Operand], modifiers: dict[str, Modifier]
) -> bool:
    """False for what takes an assembler: a macro, or a symbol or sum in place of a number."""
    opcode, *rest = text.split(None, 1)
    is_hint = kind_of(mnemonic) in (Kind.NOTE, Kind.SCHED_BARRIER)  # put back from its comment
    if not (is_hint or is_real_opcode(mnemonic_of(opcode))) or _SPACED_OUT.search("".join(rest)):
        return False
    for place, operand in enumerate(operands, 1):
        is_label = place == len(operands) and mnemonic.startswith(_TAKES_A_LABEL)
        match operand:
            case Expression(symbol=""):
                return False
            case Expression(specifier="", base="") if not is_label:
                if not operand.symbol.startswith("SCRATCH_RSRC_DWORD"):  # Mesa fills these in
                    return False
            case Special(arguments=arguments) if not all(map(_is_constant, arguments)):
                return False
    values = (v if isinstance(v, tuple) else (v,) for v in modifiers.values())
    return all(_is_constant(value) for several in values for value in several)


def _is_constant(value: int | str) -> bool:
    return isinstance(value, int) or bool(_NAMED_CONSTANT.fullmatch(value))


def _as_in_mir(mnemonic: str, modifiers: dict[str, str]) -> str:
    """Add what MIR spells in the opcode and assembly in a modifier."""
    if "lds" in modifiers and "_lds" not in mnemonic:
        return mnemonic + "_lds"
    if not mnemonic.endswith("f8f6f4"):
        return mnemonic
    for number, name in (("cbsz", "matrix_a_fmt"), ("blgp", "matrix_b_fmt")):
        if name in modifiers:
            mnemonic += "_f" + modifiers[name][-1:]
        else:
            mnemonic += "_" + _F8F6F4_FORMATS[(integer(modifiers.get(number, "")) or 0) % 5]
    return mnemonic


def _with_omitted_vcc(mnemonic: str, operands: list[str], wave_size: int) -> list[str]:
    """The assembler lets the short encodings leave out their `vcc`."""
    vcc = _mask("vcc", wave_size)
    if mnemonic.startswith("v_cmp_") and len(operands) == 2:
        return [vcc, *operands]
    if len(operands) == 3 and "_cndmask" in mnemonic:
        return [*operands, vcc]
    if len(operands) == 3 and _CARRY_OUT.match(mnemonic):
        carries_in = re.match(r"v_(addc|subb)|.*_ci_", mnemonic)
        return [operands[0], vcc, *operands[1:], *([vcc] if carries_in else [])]
    return operands


def _result_count(mnemonic: str, kind: Kind, operands: list[str], modifiers: dict[str, str]) -> int:
    if mnemonic.startswith("v_"):
        if mnemonic.startswith("v_cmpx"):
            return int(len(operands) > 2)
        # On gfx8, v_add_u32 has a carry too.
        has_carry = len(operands) == 4 and re.fullmatch(r"v_(add|sub|subrev)_u32", mnemonic)
        return 2 if has_carry or _CARRY_OUT.match(mnemonic) or _SWAP.match(mnemonic) else 1
    if kind is Kind.SALU:
        return int(not mnemonic.startswith(("s_cmp", "s_bitcmp")))
    if mnemonic.startswith("ds_bvh_stack"):
        return 2
    if _DS_WITH_RESULT.match(mnemonic):
        return 1
    if kind is Kind.VMEM_ATOMIC or _SCALAR_ATOMIC.match(mnemonic):
        returns = "glc" in modifiers or "sc0" in modifiers or "return" in modifiers.get("th", "")
        return int(returns and "atomic" in mnemonic)
    loads = kind in (Kind.SMEM, Kind.VMEM_READ, Kind.DS_READ, Kind.DS_PERMUTE)
    return int(loads or "_rtn" in mnemonic or bool(_SCALAR_WITH_RESULT.match(mnemonic)))


def _registers_in(operands: list[Operand]) -> tuple[Register, ...]:
    found: list[Register] = []
    for operand in operands:
        if isinstance(operand, Reg):
            found.append(operand.register)
        elif isinstance(operand, RegList):
            found += operand.registers
    return tuple(found)


@cache
def _implicit(
    mnemonic: str, kind: Kind, wave_size: int
) -> tuple[tuple[Register, ...], tuple[Register, ...]]:
    matching = [row for row in _IMPLICIT if re.match(row[0], mnemonic)]
    written, read = [row[1] for row in matching], [row[2] for row in matching]
    is_vector = kind in VECTOR_ALU | VMEM | DS | {Kind.EXPORT} or (
        kind is Kind.BOUNDARY and mnemonic.startswith(("v_", "ds_", "lds_", "flat_", "global_"))
    )
    if is_vector and not re.match("v_(read|write)l", mnemonic):
        read.append("exec")

    def registers(names: list[str]) -> tuple[Register, ...]:
        return tuple(filter(None, (physical_register(_mask(name, wave_size)) for name in names)))

    return registers(written), registers(read)


def _mask(name: str, wave_size: int) -> str:
    return f"{name}_lo" if wave_size == 32 and name in ("vcc", "exec") else name
