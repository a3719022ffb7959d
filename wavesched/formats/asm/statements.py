"""The first pass over assembly: it sorts the lines into code, data, descriptors and symbols."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wavesched.errors import InputError
from wavesched.formats.asm.data import DataSections
from wavesched.formats.asm.names import LOCAL_ALIAS, QUOTED, SYMBOL, name_in

# LLVM gives the true name of a VGPR above 255 in a comment: `v0 /*v256*/`.
_HIGH_VGPR = re.compile(r"\bv(?:\d+(?:\.[lh])?|\[\d+:\d+\]) ?/\*(v[\d\[\]:.lh]+)\*/")
_COMMENT = re.compile(rf"{QUOTED}|;.*|//.*|^[ \t]*#.*|(/\*[\s\S]*?(?:\*/|\Z))", re.MULTILINE)
_LABEL = re.compile(rf"([\w.$@]+|{QUOTED})\s*:(?!:)\s*")
_BLOCK_COMMENT = re.compile(r"; %(bb\.\d+):")
_ASSIGNMENT = re.compile(rf"({SYMBOL})\s*=(?!=)\s*(.*)")
_NAME_AND_REST = re.compile(rf"({SYMBOL})\s*,?\s*(.*)")
_OPCODE = re.compile(r"[A-Za-z_][\w.]*([\s,]|$)")
_CODE_FLAGS = re.compile(r'"a?w?x|execinstr')

# The directives that open a stretch of lines which are not statements, and those that end it.
RAW_BLOCKS = {
    ".amdgpu_metadata": ".end_amdgpu_metadata",
    ".amd_amdgpu_hsa_metadata": ".end_amd_amdgpu_hsa_metadata",
    ".amdgpu_pal_metadata": ".end_amdgpu_pal_metadata",
    ".amd_kernel_code_t": ".end_amd_kernel_code_t",
    ".amdhsa_kernel": ".end_amdhsa_kernel",
    ".macro": ".endm",
}
# These decide which statements there are, and only the assembler can follow them.
_STEERS = re.compile(
    r"\.(macro|rept?|irpc?|endr|if\w*|else\w*|endif|include|end|(push|pop|sub)section|previous)"
)
# These add no instruction. Any other directive in code stands there as an unknown instruction.
_ADDS_NO_CODE = re.compile(
    r"\.(loc|loc_label|file|cfi_\w+|globa?l|weak|weakref|local|hidden|protected|internal|size|ident"
    r"|p2align[lw]?|b?align[lw]?|addrsig\w*|amd\w+|hsa_code_object_\w+|no_dead_strip|cg_profile)"
)
_CODE_END_PADDING = re.compile(r"\d+, 4, (3212836864|3214868480)")  # s_nop 0 or s_code_end


class Statement(NamedTuple):
    line: int
    text: str
    role: Literal["op", "label", "remark"] = "op"
    address: int | None = None
    own_line: bool = True
    hand_written: bool = False
    jump: str | None = None  # the label that it goes to, where its text does not say


@dataclass
class FunctionBody:
    """The labels and instructions of one function."""

    name: str
    statements: list[Statement] = field(default_factory=list)
    kernel_code: dict[str, str] | None = None  # the fields of its `.amd_kernel_code_t`


@dataclass
class Listing:
    bodies: list[FunctionBody] = field(default_factory=lambda: [FunctionBody("")])
    descriptors: dict[str, dict[str, str]] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    metadata: list[str] = field(default_factory=list)  # YAML documents
    data: DataSections = field(default_factory=DataSections)
    needs_assembler: bool = False


def code_lines(text: str) -> list[str]:
    """Each line without its comments."""

    def blanked(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")

    text = _HIGH_VGPR.sub(r"\1", text) if "/*v" in text else text
    return [line.strip() for line in _COMMENT.sub(blanked, text).split("\n")]


def split_labels(code: str) -> tuple[list[str], str]:
    labels, start = [], 0
    while label := _LABEL.match(code, start):
        labels.append(name_in(label[1]))
        start = label.end()
    return labels, code[start:]


def split_directive(code: str) -> tuple[str, str]:
    """A statement's first word in lower case, and the rest."""
    name, *rest = code.split(None, 1) or [""]
    return name.lower(), "".join(rest)


def adds_code(directive: str) -> bool:
    return not _ADDS_NO_CODE.fullmatch(directive) and directive not in (".set", ".equ", ".type")


def sort_statements(text: str) -> Listing:
    return _Sorter(text.removeprefix("\ufeff")).run()


class _Sorter:
    def __init__(self, text: str) -> None:
        self.listing = Listing()
        self.lines = enumerate(zip(code_lines(text), text.split("\n"), strict=True), 1)
        declared = rf"\.type\s+({SYMBOL})\s*,\s*[@%]function|\.amdhsa_kernel\s+({SYMBOL})"
        self.functions = {name_in(m[1] or m[2]) for m in re.finditer(declared, text, re.I)}
        self.in_code, self.in_inline_asm = True, False

    def run(self) -> Listing:
        for line, (code, whole) in self.lines:
            if not code:
                if self.in_code:
                    self._comment(line, whole.strip())
                continue
            labels, code = split_labels(code) if ":" in code else ((), code)
            for label in labels:
                self._label(line, label)
            if "=" in code and (assignment := _ASSIGNMENT.match(code)):
                self._define(assignment[1], assignment[2])
            elif code.startswith("."):
                self._directive(line, code)
            elif code and self.in_code:
                if not _OPCODE.match(code) and not self.listing.needs_assembler:
                    raise InputError(f"line {line}: cannot read {code[:60]!r} as an instruction")
                self._add(line, code, "op")
            elif code:
                self.listing.needs_assembler = True
        return self.listing

    def _add(self, line: int, text: str, role: Literal["op", "remark"]) -> None:
        statement = Statement(line, text, role, hand_written=self.in_inline_asm)
        self.listing.bodies[-1].statements.append(statement)

    def _comment(self, line: int, text: str) -> None:
        if text in (";;#ASMSTART", ";;#ASMEND"):
            self.in_inline_asm = text == ";;#ASMSTART"
        elif self.in_inline_asm and text.startswith(";"):
            self._add(line, text.lstrip("; "), "remark")
        elif block := _BLOCK_COMMENT.match(text):
            self._label(line, block[1])

    def _label(self, line: int, name: str) -> None:
        bodies = self.listing.bodies
        if LOCAL_ALIAS.fullmatch(name):
            return
        if not self.in_code:
            self.listing.data.label(name)
        elif name in self.functions:
            bodies.append(FunctionBody(name))
        else:
            self.listing.needs_assembler |= name.isdecimal()
            if not (bodies[-1].name or bodies[-1].statements or name.startswith("bb.")):
                bodies[-1].name = name
            bodies[-1].statements.append(Statement(line, name, "label"))

    def _define(self, name: str, expression: str) -> None:
        name = name_in(name)
        self.listing.needs_assembler |= name in self.listing.definitions
        self.listing.definitions[name] = expression

    def _directive(self, line: int, code: str) -> None:
        name, rest = split_directive(code)
        self.listing.needs_assembler |= bool(_STEERS.fullmatch(name))
        if name in RAW_BLOCKS:
            self._raw_block(name, rest, list(self._lines_until(line, name)))
        elif name in (".set", ".equ", ".equiv") and (match := _NAME_AND_REST.match(rest)):
            self._define(match[1], match[2])
        elif name in (".text", ".data", ".rodata", ".bss", ".section"):
            section = rest.split(",")[0].strip('" ') if name == ".section" else name
            self.in_code = section.lower().startswith(".text") or bool(_CODE_FLAGS.search(rest))
            self.listing.data.switch_to(section)
        elif not self.in_code or name in (".comm", ".lcomm"):
            self.listing.needs_assembler |= not self.listing.data.add(name, rest) and adds_code(
                name
            )
        elif adds_code(name) and not (name == ".fill" and _CODE_END_PADDING.fullmatch(rest)):
            self._add(line, code, "op")

    def _lines_until(self, start: int, directive: str) -> Iterator[tuple[str, str]]:
        for _, (code, whole) in self.lines:
            if code.lower().startswith(RAW_BLOCKS[directive]):
                return
            yield code, whole
        raise InputError(f"line {start}: {directive} has no {RAW_BLOCKS[directive]}")

    def _raw_block(self, directive: str, name: str, lines: list[tuple[str, str]]) -> None:
        if directive == ".amdhsa_kernel":
            fields = dict(split_directive(code) for code, _ in lines if code)
            self.listing.needs_assembler |= not all(key.startswith(".amdhsa_") for key in fields)
            self.listing.descriptors[name_in(name)] = {
                key.removeprefix(".amdhsa_"): value for key, value in fields.items()
            }
        elif directive == ".amd_kernel_code_t":
            matches = filter(None, (_ASSIGNMENT.match(code) for code, _ in lines))
            self.listing.bodies[-1].kernel_code = {match[1]: match[2] for match in matches}
        elif directive in (".amdgpu_metadata", ".amdgpu_pal_metadata"):
            self.listing.metadata.append("\n".join(whole for code, whole in lines if code))
