"""One assembly instruction as an `Op`: which operands it writes, and what it leaves unsaid."""

import re
from dataclasses import replace
from functools import cache, lru_cache

from wavesched.formats.traits import assembly_traits, integer
from wavesched.ir import traits
from wavesched.ir.code import Op, Register, physical_register
from wavesched.ir.opcodes import DS, VECTOR_ALU, VMEM, Kind, kind_of, mnemonic_of

_TOKEN = re.compile(r"(?:\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\)|[^\s,])+")
_MODIFIER = re.compile(r"[a-z]\w*:|(clamp|row_\w+|offen|idxen|[gsd]lc|sc[01]|nt|lds|gds|tfe)$")
_REGISTER = re.compile(r"(?<![\w.$@])(?:(?:v|a|acc|s|ttmp)\[[^\]]*\]|[a-z]\w*)")
_F8F6F4_FORMATS = ("f8", "f8", "f6", "f6", "f4")

_SCALAR_WITH_RESULT = re.compile(r"s_(get|mem(real)?time|sendmsg_rtn|swap_?pc|call|movrel)")
_CARRY_OUT = re.compile(
    r"v_(add|sub|subrev)_co_|v_(addc|subb|subbrev)_|v_div_scale|v_mad_(co_)?[ui]64"
)
_SWAP = re.compile(r"v_(permlane\d+_)?swap")
_READS_ITS_RESULT = re.compile(
    r"v_(dual_|pk_)?(f?mac_|dot\d(c|acc)_)|v_(smfmac|swmmac|writelane|permlanex?16_(var_)?b32)"
    r"|v_(fma|mad)_mix(lo|hi)|v_cvt_(scalef32_)?(sr_|pk_|sr_pk_)(fp8|bf8|fp4)_|v_cvt_pkaccum"
    r"|s_(addk|mulk|cmov|bitset|fmac)|(?!.*format_d16_x).*_(load|read)_.*d16|(buffer|image)_atomic"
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
    (r"v_cmpx", "exec", ""),
    (r"s_set_gpr_idx_(on|idx)", "m0", "m0"),
    (r"s_(sendmsg(halt)?|ttracedata)$|[sv]_movrel|v_interp|ds_(.*addtid|gws|append)", "", "m0"),
    (r"(?!.*async|tensor).*_(load|store).*_lds", "", "m0"),
]


def read_instruction(text: str, line: int, wave_size: int) -> Op:
    """`text` is one instruction with no label or comment.

    One whose registers cannot be worked out, such as `v[base+1]`, is of unknown kind.
    """
    op = _parsed(text, wave_size)
    return Op(
        op.opcode, op.mnemonic, op.kind, op.defs, op.uses, op.traits, op.operands,
        text=text, line=line,
    )  # fmt: skip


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
    )


def _single(text: str, wave_size: int) -> Op:
    opcode, *rest = text.split(None, 1)
    tokens = ["".join(token.split()) for token in _TOKEN.findall("".join(rest))]
    operands: list[str] = []
    modifiers: dict[str, str] = {}
    for token in map(str.lower, tokens):
        if _MODIFIER.match(token):
            name, _, value = token.partition(":")
            modifiers[name] = value
        else:
            operands.append(token)
    mnemonic = _as_in_mir(mnemonic_of(opcode), modifiers)
    kind = kind_of(mnemonic)
    op = Op(opcode, mnemonic, kind, operands=tuple(tokens))
    op.traits = assembly_traits(opcode, mnemonic, operands, modifiers)
    operands = _with_omitted_vcc(mnemonic, operands, wave_size)
    registers = [_registers_in(operand) for operand in operands]
    if mnemonic.startswith(("s_branch", "s_cbranch")):
        registers = []  # a label may be spelt like a register
    if None in registers:
        op.kind = Kind.UNKNOWN
    results = _result_count(mnemonic, kind, operands, modifiers)
    defs = tuple(register for found in registers[:results] for register in found or ())
    uses = tuple(register for found in registers[results:] for register in found or ())
    if _SWAP.match(mnemonic) or _READS_ITS_RESULT.match(mnemonic):
        uses += defs
    elif defs and defs[0].file == "vgpr":
        keeps_a_part = modifiers.get("dst_unused") == "unused_preserve" or "." in operands[0]
        uses += defs[:1] if keeps_a_part or traits.DPP in op.traits else ()
    implicit_defs, implicit_uses = _implicit(mnemonic, kind, wave_size)
    op.defs, op.uses = defs + implicit_defs, uses + implicit_uses
    return op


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
    if kind is Kind.VMEM_ATOMIC:
        returns = "glc" in modifiers or "sc0" in modifiers or "return" in modifiers.get("th", "")
        return int(returns and "atomic" in mnemonic)
    loads = kind in (Kind.SMEM, Kind.VMEM_READ, Kind.DS_READ, Kind.DS_PERMUTE)
    return int(loads or "_rtn" in mnemonic or bool(_SCALAR_WITH_RESULT.match(mnemonic)))


@lru_cache(maxsize=1 << 14)
def _registers_in(operand: str) -> tuple[Register, ...] | None:
    """The registers in `-|v3|` or `[v1,v4]`; None if one is there but cannot be read."""
    found = []
    for name in _REGISTER.findall(operand):
        if register := physical_register(re.sub(r"^acc", "a", name)):
            found.append(register)
        elif "[" in name or re.fullmatch(r"[vas]\d+", name):
            return None
    return tuple(found)


@cache
def _implicit(
    mnemonic: str, kind: Kind, wave_size: int
) -> tuple[tuple[Register, ...], tuple[Register, ...]]:
    matching = [row for row in _IMPLICIT if re.match(row[0], mnemonic)]
    written, read = [row[1] for row in matching], [row[2] for row in matching]
    if kind in VECTOR_ALU | VMEM | DS | {Kind.EXPORT} and not re.match("v_(read|write)l", mnemonic):
        read.append("exec")

    def registers(names: list[str]) -> tuple[Register, ...]:
        return tuple(filter(None, (physical_register(_mask(name, wave_size)) for name in names)))

    return registers(written), registers(read)


def _mask(name: str, wave_size: int) -> str:
    return f"{name}_lo" if wave_size == 32 and name in ("vcc", "exec") else name
