"""Hand-written assembly, which only the assembler can read: macros, expressions, raw words.

A label is put before each of the user's lines, the file is assembled, and the object is read
back. Those labels then tell which line made each instruction.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from math import prod
from pathlib import Path

from wavesched.errors import InputError
from wavesched.files import MAX_FILE_BYTES
from wavesched.formats.asm.decoded import is_padding
from wavesched.formats.asm.expressions import number
from wavesched.formats.asm.letter_case import in_usual_case
from wavesched.formats.asm.names import SYMBOL, name_in
from wavesched.formats.asm.pc_relative import Decoded
from wavesched.formats.asm.statements import RAW_BLOCKS, code_lines, split_directive, split_labels
from wavesched.formats.code_object import CodeObject, ElfSection, read_code_object
from wavesched.formats.object_program import ObjectReader
from wavesched.ir.opcodes import is_real_opcode, mnemonic_of
from wavesched.ir.program import Program
from wavesched.toolchain.assembler import TARGET_DIRECTIVE, find_assembler, triple_of
from wavesched.toolchain.process import ToolFailedError

MAX_REPEATS = 10_000_000
_MARK = "wavesched.line."
_OPENS_BODY = (".macro", ".rept", ".rep", ".irp", ".irpc")
_CLOSES_BODY = (".endm", ".endmacro", ".endr")
_COUNTED = (".rept", ".rep", ".fill", ".zero", ".space", ".skip")
_CONDITIONAL = (".if", ".else", ".endif")
_ALIGNS = (".p2align", ".align", ".balign")
_DIAGNOSTIC = re.compile(r"^(.*?):(\d+)(?::\d+)?: (error|note): (.*)", re.MULTILINE)


def read_source(text: str, target_id: str, folder: Path | None = None) -> Program:
    """`folder` is where to look for included files."""
    lines = code_lines(text := in_usual_case(text))
    found, target_id = assemble_source(text, target_id, folder, with_marks=True)
    return _SourceReader(found, target_id, lines).read()


def assemble_source(
    text: str, target_id: str, folder: Path | None, with_marks: bool = False
) -> tuple[CodeObject, str]:
    """The object, with all of the source's labels, and the target id that the source fits."""
    options = ["--save-temp-labels", *([f"-I={folder}"] if folder else [])]
    prepared = "\n".join(_prepared(text, with_marks))
    try:
        content = find_assembler().assemble(prepared, target_id, *options, triple=triple_of(text))
    except ToolFailedError as error:
        if "reserve_xnack_mask does not match" in str(error) and "xnack" not in target_id:
            return assemble_source(text, f"{target_id}:xnack-", folder, with_marks)
        raise InputError(f"{_complaint(error)}, says llvm-mc for {target_id}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it assembles to more than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return read_code_object(content), target_id


def _prepared(text: str, with_marks: bool) -> Iterator[str]:
    """The same lines. A mark goes on each that is outside any macro's or repetition's body."""
    repeats: list[int] = []  # of each body that is open, as far as plain numbers tell
    raw_until = ""
    for line, (whole, code) in enumerate(zip(text.split("\n"), code_lines(text), strict=True), 1):
        word, rest = split_directive(split_labels(code)[1])
        is_marked = word and not (repeats or raw_until or word.startswith(_CONDITIONAL))
        count = (number(rest.partition(",")[0].strip()) or 1) if word in _COUNTED else 1
        if count * prod(repeats) > MAX_REPEATS:
            raise InputError(f"line {line}: more than the limit of {MAX_REPEATS:,} repeats")
        if raw_until:
            raw_until = "" if word == raw_until else raw_until
        elif word in _OPENS_BODY:
            repeats.append(count)
        elif word in _CLOSES_BODY:
            del repeats[-1:]
        elif not repeats:
            raw_until = RAW_BLOCKS.get(word, "")
        if TARGET_DIRECTIVE.match(code):
            yield ""  # the target is settled, and the user may have overridden this one
        elif is_marked and with_marks:
            # The line may start in the middle of a comment.
            start = 0 if whole.lstrip()[:1] == code[0] else whole.find("*/") + 2
            yield f"{whole[:start]}{_MARK}{line}: {whole[start:]}"
        else:
            yield whole


def _complaint(error: ToolFailedError) -> str:
    """The assembler's first error, at the user's line that led to it."""
    found = _DIAGNOSTIC.findall(error.log)
    errors = [at for at, diagnostic in enumerate(found) if diagnostic[2] == "error"]
    if not errors:
        return str(error)
    first = found[errors[0] : errors[1] if errors[1:] else None]
    own = [line for file, line, _, _ in first if file == "<stdin>"]
    own = own or re.findall(r"^Included from <stdin>:(\d+)", error.log, re.MULTILINE)[:1]
    file, line, _, cause = first[0]
    if file == "<instantiation>":
        cause += " (in what this line expands to)"
    elif file[0] != "<":
        cause += f" (at {file}:{line})"
    return f"line {own[-1]}: {cause}" if own else cause


class _SourceReader(ObjectReader):
    def __init__(self, found: CodeObject, target_id: str, lines: list[str]) -> None:
        super().__init__(found, target_id)
        self.statements = ["", *(split_labels(code)[1] for code in lines)]
        self.macros = {
            re.split(r"[\s,]", rest)[0].lower()
            for word, rest in map(split_directive, self.statements)
            if word == ".macro"
        }
        self.marks: dict[ElfSection, list[tuple[int, int]]] = {}  # addresses and their lines
        for section, symbols in self.symbols.items():
            marks = (symbol for symbol in symbols if symbol.name.startswith(_MARK))
            self.marks[section] = sorted((s.value, int(s.name[len(_MARK) :])) for s in marks)
            self.symbols[section] = [s for s in symbols if not s.name.startswith(_MARK)]

    def located(self, section: ElfSection, code: list[Decoded]) -> list[Decoded]:
        marks = self.marks[section]
        below = (bisect_right(marks, one.address, key=lambda mark: mark[0]) for one in code)
        lines = [marks[count - 1][1] if count else 0 for count in below]
        sharing = Counter(lines)
        return [
            one._replace(line=line, own_line=sharing[line] == 1 and self._is_instruction(line))
            for one, line in zip(code, lines, strict=True)
            # How much an alignment pads depends on all the code above it, so it is not counted on.
            if not (is_padding(one) and self.statements[line].lower().startswith(_ALIGNS))
        ]

    def _is_instruction(self, line: int) -> bool:
        word = split_directive(self.statements[line])[0]
        return word not in self.macros and is_real_opcode(mnemonic_of(word))

    def may_use_label(self, section: ElfSection) -> Callable[[Decoded, int], bool]:
        names = {symbol.name for symbol in self.symbols[section]}
        labelled = {symbol.value for symbol in self.symbols[section]}

        def names_a_label(instruction: Decoded, target: int) -> bool:
            statement = self.statements[instruction.line]
            if target not in labelled or statement.lower().startswith((".long", ".byte", ".int")):
                return False
            mentions = re.findall(rf"\b\d+[bf]\b|{SYMBOL}", statement)
            named = (word[0].isdigit() or name_in(word) in names for word in mentions)
            return not instruction.own_line or any(named)

        return names_a_label
