"""The traits that come from operands, which MIR gives by position and assembly by name."""

import re
from collections.abc import Sequence

from wavesched.ir import traits
from wavesched.ir.traits import opcode_traits

_SDWA_WHOLE_REGISTER = "6"
_OP_SEL, _RESULT_OP_SEL = 4, 8  # bits of a source's modifiers; the second is also op_sel_hi
_HWREG_ID_MASK = 63
_HWREGS = ("mode", "status", "trapsts", "hw_id", "gpr_alloc", "lds_alloc", "ib_sts")
_HWREG_IDS = {f"hw_reg_{name}": str(number) for number, name in enumerate(_HWREGS, 1)}
_HWREG_IDS |= {name.replace("reg_", "reg_wave_"): id for name, id in _HWREG_IDS.items()}  # gfx12
_FREES_VGPRS = ("3", "0x3", "sendmsg(3)", "sendmsg(msg_dealloc_vgprs)")
_LANE_ACCESS = ("v_readlane", "v_writelane")
_HWREG_ACCESS = ("s_getreg", "s_setreg")
_DOT_WITH_ADDEND = re.compile(r"v_dot\d_")
_WRITES_A_BYTE = re.compile(r"v_cvt_(scalef32_)?sr_(fp8|bf8)_|v_cvt_scalef32_pk_fp4_")
_PACKED = re.compile(r"v_pk_(?!fmac)|v_dot\d_")
_DPP_CONTROL = re.compile(r"quad_perm|row_|wave_|dpp8")
_LIVENESS_USE = re.compile(r"implicit (?:[a-z]+ )*(?:%|\$[vas]gpr\d)")


def integer(text: str) -> int | None:
    """The value of a plain decimal or hexadecimal operand."""
    return int(text, 0) if re.fullmatch(r"-?(0x[\da-f]{1,16}|[1-9]\d{0,18}|0)", text) else None


def mir_traits(opcode: str, mnemonic: str, operands: Sequence[str], uses: int) -> frozenset[str]:
    """`uses` is how many registers the instruction reads, implicit ones included."""
    explicit = [operand for operand in operands if not operand.startswith(("implicit", "debug-"))]
    found = set(opcode_traits(opcode))
    if extra := sum(1 for operand in operands if _LIVENESS_USE.match(operand)):
        found.add(f"{traits.SOURCES}{max(0, uses - extra)}")
    last = explicit[-1] if explicit else ""
    if mnemonic.startswith(_HWREG_ACCESS):
        found.add(_hwreg(last))
    elif mnemonic == "s_sendmsg" and last in _FREES_VGPRS:
        found.add(traits.FREES_VGPRS)
    elif mnemonic.startswith("ds_") and last == "1" and "permute" not in mnemonic:
        found.add(traits.GDS)
    elif mnemonic.startswith("v_"):
        constant = [integer(operand) is not None for operand in explicit]
        if mnemonic.startswith(_LANE_ACCESS) and any(constant[1:2]):
            found.add(traits.CONSTANT_LANE)
        if _DOT_WITH_ADDEND.match(mnemonic) and any(constant[5:6]):
            found.add(traits.CONSTANT_ADDEND)
        if "$lds_direct" in explicit:
            found.add(traits.LDS_DIRECT)
        if _mir_writes_a_part(mnemonic, explicit, traits.SDWA in found):
            found.add(traits.PARTIAL_WRITE)
    return frozenset(found)


def _mir_writes_a_part(mnemonic: str, operands: list[str], is_sdwa: bool) -> bool:
    """As getDstSelForwardingOperand in LLVM 22, which also takes op_sel_hi[0] for a part."""
    if len(operands) < 5 or mnemonic.startswith("v_cmp"):  # too few to have modifiers
        return False
    if is_sdwa:
        return operands[-4 if len(operands) >= 9 else -3] != _SDWA_WHOLE_REGISTER
    if _WRITES_A_BYTE.match(mnemonic) and (integer(operands[4]) or 0) & _OP_SEL:
        return True
    modifiers = operands[-2 if mnemonic.startswith("v_mfma_scale") else 0]
    return bool((integer(modifiers) or 0) & _RESULT_OP_SEL)


def assembly_traits(
    opcode: str, mnemonic: str, operands: Sequence[str], modifiers: dict[str, str]
) -> frozenset[str]:
    """`operands` start with the results. `modifiers` maps `op_sel:[0,1]` as op_sel to [0,1]."""
    found = set(opcode_traits(opcode))
    if mnemonic.startswith(_HWREG_ACCESS) and operands:
        found.add(_hwreg(operands[-1 if mnemonic.startswith("s_getreg") else 0]))
    elif mnemonic == "s_sendmsg" and "".join(operands) in _FREES_VGPRS:
        found.add(traits.FREES_VGPRS)
    elif "gds" in modifiers:
        found.add(traits.GDS)
    elif mnemonic.startswith("v_"):
        constant = bool(operands) and re.fullmatch(r"-?\d[\w.]*", operands[-1])
        if mnemonic.startswith(_LANE_ACCESS) and constant:
            found.add(traits.CONSTANT_LANE)
        if _DOT_WITH_ADDEND.match(mnemonic) and constant:
            found.add(traits.CONSTANT_ADDEND)
        if any(operand.endswith("lds_direct") for operand in operands):
            found.add(traits.LDS_DIRECT)
        if any(map(_DPP_CONTROL.match, modifiers)):
            found.add(traits.DPP)
        if any(name in modifiers for name in ("dst_sel", "src0_sel", "src1_sel")):
            found.add(traits.SDWA)
        if _assembly_writes_a_part(mnemonic, len(operands) - 1, modifiers):
            found.add(traits.PARTIAL_WRITE)
    return frozenset(found)


def _assembly_writes_a_part(mnemonic: str, sources: int, modifiers: dict[str, str]) -> bool:
    if "op_sel_hi" in modifiers:
        return modifiers["op_sel_hi"].startswith("[1")
    if _PACKED.match(mnemonic):
        return True
    first_result_bit = 2 if _WRITES_A_BYTE.match(mnemonic) else sources
    result_bits = re.findall(r"[01]", modifiers.get("op_sel", ""))[first_result_bit:]
    return "1" in result_bits or modifiers.get("dst_sel", "dword") != "dword"


def _hwreg(operand: str) -> str:
    name = re.split(r"[,)]", operand.removeprefix("hwreg("))[0]
    if (number := integer(name)) is None:
        return traits.HWREG + _HWREG_IDS.get(name, name)
    return traits.HWREG + str(number & _HWREG_ID_MASK)
