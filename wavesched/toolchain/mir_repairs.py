"""Makes the MIR that LLVM 22 prints acceptable to its own parser."""

import re

_REPAIRS = [
    # The parser knows no `mmra`. Without the tag a fence orders more memory, which is safe.
    (re.compile(r",? mmra !\d+"), ""),
    # After frame lowering, this may name a stack slot that is gone.
    (re.compile(r"^ +scavengeFI: .*\n", re.MULTILINE), ""),
]
_DEFINITION = re.compile(r"^  (?P<header>define .*)\n(?:.*\n)*?  \}$", re.MULTILINE)
_IMPLICIT_VCC_LO = re.compile(r"(implicit(?:-def)?(?: [a-z]+)*) \$vcc_lo\b")
_MISSING_VCC = re.compile(r"^(?!.*\b(?:BUNDLE|INLINEASM)\b).*\$vcc_lo\b.*$", re.MULTILINE)


def restartable(mir: str) -> str:
    """`mir` as llc can read it. The number of instructions and their order stay the same."""
    for pattern, replacement in _REPAIRS:
        mir = pattern.sub(replacement, mir)
    return round_trippable(mir)


def round_trippable(mir: str) -> str:
    """The repairs that later versions of LLVM need too."""
    return _with_kernels_last(_with_whole_vcc(mir))


def _with_kernels_last(mir: str) -> str:
    """A restart compiles in file order, and cannot count the registers of a callee yet to come."""
    definitions = list(_DEFINITION.finditer(mir))
    ordered = iter(sorted(definitions, key=lambda match: " amdgpu_kernel " in match["header"]))
    return _DEFINITION.sub(lambda _: next(ordered)[0], mir)


def _with_whole_vcc(mir: str) -> str:
    """In wave32 the parser wants the opcode's own implicit $vcc, and narrows it again itself."""
    return _MISSING_VCC.sub(lambda line: _IMPLICIT_VCC_LO.sub(r"\1 $vcc", line[0]), mir)
