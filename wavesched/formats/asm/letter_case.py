"""Puts assembly into the letter case that the assembler reads.

It takes `S0` for a symbol, and it knows named constants such as `HW_REG_MODE` only in capitals.
"""

import re

from wavesched.formats.asm.names import QUOTED
from wavesched.formats.asm.statements import code_lines
from wavesched.ir.opcodes import is_real_opcode, mnemonic_of

_DEFINITION = re.compile(r"^([\w.$]+) *[:=]|\.(?:set|equ|macro)\s+([\w.$]+)", re.I | re.M)
_CAPITAL_REGISTER = re.compile(r"(?<![\w.$\\])(?:[VSA]\d+\b|[VSA](?=\[)|VCC\b|EXEC\b)")
_CAPITAL_OPCODE = re.compile(r"^[A-Z]\w*", re.MULTILINE)
# Strings, comments, metadata and the symbols of relocations keep their case.
_WORD = re.compile(
    rf"({QUOTED}|;.*|//.*|/\*[\s\S]*?\*/|(?<=\.amdgpu_metadata)[\s\S]*?(?=\.end_amdgpu_metadata)"
    r"|[\w.$]+(?=@(?:rel|got|abs)))|[\w.$]+",
    re.IGNORECASE,
)
_CONSTANTS = re.compile(
    r"(\b(?:hwreg|sendmsg|swizzle|gpr_idx|instid[01]|instskip)\(|\bformat:\[)([a-z][\w, ]*)"
    r"|(\b(?:dst_sel|dst_unused|src[01]_sel|th|scope|dim|matrix_[ab]_\w+):)([a-z]\w*)"
)


def in_usual_case(text: str) -> str:
    """Code in capitals as a compiler would print it. The file's own names stay as they are."""
    code = "\n".join(code_lines(text))
    own = {name for pair in _DEFINITION.findall(code) for name in pair}
    capitals = {
        *_CAPITAL_REGISTER.findall(code),
        *filter(_is_opcode, _CAPITAL_OPCODE.findall(code)),
    }
    if ".include" in code or own >= capitals:
        return text

    def lowered(word: re.Match[str]) -> str:
        is_shouted = word[0].isupper() or _is_opcode(word[0])
        return word[0].lower() if is_shouted and not word[1] and word[0] not in own else word[0]

    return with_capital_constants(_WORD.sub(lowered, text), own)


def with_capital_constants(text: str, own: frozenset[str] | set[str] = frozenset()) -> str:
    """`own` holds the names that the file defines, which may stand in place of a constant."""

    def raised(match: re.Match[str]) -> str:
        words = re.split(r"(\W+)", match[2] or match[4])
        capitals = (word if word in own or word[:1].isdigit() else word.upper() for word in words)
        return (match[1] or match[3]) + "".join(capitals)

    return _CONSTANTS.sub(raised, text)


def _is_opcode(word: str) -> bool:
    return is_real_opcode(mnemonic_of(word))
