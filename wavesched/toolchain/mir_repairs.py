"""Makes the MIR that LLVM prints mean to its parser what it meant to its printer."""

import re

_MMRA = re.compile(r",? mmra !\d+")
_DEFINITION = re.compile(
    r'^  define [^@\n]*@(?P<name>"[^"]*"|[^(]+)\(.*\n(?:.*\n)*?  \}\n', re.MULTILINE
)
_MACHINE_FUNCTION = re.compile(r"^name: +(.*)", re.MULTILINE)
_DOCUMENT_START = re.compile(r"^(?=---)", re.MULTILINE)
_SCAVENGING_SLOT = re.compile(r"^( +scavengeFI: +'%stack\.)(\d+)'\n", re.MULTILINE)
_IMPLICIT_VCC_LO = re.compile(r"(implicit(?:-def)?(?: [a-z]+)*) \$vcc_lo\b")
_MISSING_VCC = re.compile(r"^(?!.*\b(?:BUNDLE|INLINEASM)\b).*\$vcc_lo\b.*$", re.MULTILINE)


def restartable(mir: str) -> str:
    """`mir` as llc 22 can read it. The number of instructions and their order stay the same."""
    # The parser knows no `mmra`. Without the tag a fence orders more memory, which is safe.
    documents = _DOCUMENT_START.split(_MMRA.sub("", mir))
    return round_trippable("".join(map(_with_scavenging_slot, documents)))


def round_trippable(mir: str) -> str:
    """The repairs that later versions of LLVM need too."""
    return _in_compile_order(_with_whole_vcc(mir))


def _with_scavenging_slot(document: str) -> str:
    """The printer leaves out dead stack objects, and the parser numbers the rest afresh."""

    def renumbered(slot: re.Match[str]) -> str:
        stack = document.partition("\nstack:")[2].partition("\nentry_values:")[0]
        numbers = re.findall(r"^  - \{ id: (\d+),", stack, re.MULTILINE)
        return f"{slot[1]}{numbers.index(slot[2])}'\n" if slot[2] in numbers else ""

    return _SCAVENGING_SLOT.sub(renumbered, document)


def _in_compile_order(mir: str) -> str:
    """The IR's definitions in the order of their machine functions, which has callees first.

    A restart compiles in file order, and cannot count the registers of a callee yet to come.
    It also crashes on a definition that the stopped compile skipped because nothing reaches it.
    """
    ir, end, functions = mir.partition("\n...\n")
    definitions = {_plain(match["name"]): match[0] for match in _DEFINITION.finditer(ir)}
    names = list(map(_plain, _MACHINE_FUNCTION.findall(functions)))
    if not definitions.keys() >= set(names):  # a name with escapes, or a number for a name
        return mir
    ordered = (definitions[name] for name in names)
    return _DEFINITION.sub(lambda _: next(ordered, ""), ir) + end + functions


def _plain(name: str) -> str:
    return name.strip("'\"")


def _with_whole_vcc(mir: str) -> str:
    """In wave32 the parser wants the opcode's own implicit $vcc, and narrows it again itself."""
    return _MISSING_VCC.sub(lambda line: _IMPLICIT_VCC_LO.sub(r"\1 $vcc", line[0]), mir)
