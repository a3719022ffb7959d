"""Reads what `llvm-objdump -d` prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from wavesched.configs.machine import Machine, load_machine
from wavesched.formats.asm.decoded import Surroundings, body_of, expression, is_padding
from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.formats.asm.pc_relative import Decoded, pc_uses
from wavesched.formats.asm.reader import program_of
from wavesched.formats.asm.statements import FunctionBody, sort_statements
from wavesched.formats.asm.wave_size import shows_wave64
from wavesched.formats.code_object import RELOCATION_SPECIFIERS
from wavesched.ir.operands import Expression
from wavesched.ir.program import Program
from wavesched.toolchain.assembler import disassemble, find_assembler

_ENCODING = re.compile(r"// *([\da-f]{8,16}): ((?:[\da-f]{8} ?)+|(?:[\da-f]{2} ?)+)", re.I)
_SECTION = re.compile(r"Disassembly of section (.*):$", re.I)
_SYMBOL = re.compile(r"([\da-f]{8,16}) <(.*)>:$", re.I)
_RELOCATION = re.compile(r"([\da-f]+):\s+R_AMDGPU_(\w+)\s+(\S+?)([-+]0x[\da-f]+)?$", re.I)
_NO_CODE = re.compile(r";|//|#|<.*>:$|.*:\s+file format |\.amdgcn_target", re.I)
_HIGH_VGPR_COMMENT = re.compile(r" ?/\*v[\d\[\]:.lh]+\*/")  # the flow graph tells this better
_DESCRIPTOR = re.compile(r"^[ \t]*\.amdhsa_kernel .*?\.end_amdhsa_kernel", re.M | re.S)
_SCALAR_MEMORY = ("s_load_", "s_buffer_load_")
_NEVER_RETURNS = (*ENDS_FLOW, "s_trap", "s_swappc", "s_swap_pc", "s_sethalt")
_MASKS_OF_32 = re.compile(r"^v_.*\bvcc_lo\b|^v_cmp_\w+ s\d|^v_cndmask.*, s\d+$", re.MULTILINE)


@dataclass
class ListedSection:
    name: str
    code: list[Decoded] = field(default_factory=list)
    symbols: dict[int, list[str]] = field(default_factory=dict)
    relocations: dict[int, Expression] = field(default_factory=dict)
    encodings: dict[int, str] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.code[-1].address + self.code[-1].size if self.code else 0


def is_listing(text: str) -> bool:
    """Assembly may keep the comments of a listing, but it has labels or directives of its own."""
    if re.search(r"^(Disassembly of section |[\da-f]{16} <.*>:)", text, re.M | re.I):
        return True
    lines = (line.strip() for line in text.split("\n"))
    code = [line for line in lines if line and not _NO_CODE.match(line)]
    return bool(code) and all(map(_ENCODING.search, code))


def listed_sections(text: str) -> list[ListedSection]:
    sections = [ListedSection(".text")]
    for number, whole in enumerate(text.split("\n"), 1):
        line, section = whole.replace("\xa0", " ").strip(), sections[-1]
        if encoding := _ENCODING.search(line):
            words, address = encoding[2].split(), int(encoding[1], 16)
            code = _as_compilers_spell_it(line[: encoding.start()].strip().lower())
            size = len("".join(words)) // 2
            section.code.append(Decoded(address, size, int(words[0], 16), code or ".byte", number))
            section.encodings[address] = encoding[2]
        elif header := _SECTION.match(line):
            sections.append(ListedSection(header[1]))
        elif symbol := _SYMBOL.match(line):
            section.symbols.setdefault(int(symbol[1], 16), []).append(symbol[2])
        elif found := _RELOCATION.match(line):
            specifier = RELOCATION_SPECIFIERS.get(found[2].upper(), "unknown")
            value = expression(found[3], specifier, int(found[4] or "0", 16))
            section.relocations[int(found[1], 16)] = value
        elif line and line != "..." and not _NO_CODE.match(line):
            # It may be an instruction, so it must not pass unseen.
            section.code.append(Decoded(section.end, 0, 1, f".unread {line}", number))
    return [section for section in sections if section.code]


def _as_compilers_spell_it(code: str) -> str:
    if code.startswith(_SCALAR_MEMORY) and "offset:" not in code:
        return code.replace(", null", ", 0x0")
    if match := re.fullmatch(r"s_barrier_wait (0xff[\da-f]{2})", code):
        return f"s_barrier_wait {int(match[1], 16) - 2**16}"
    if ".h" in code and (match := re.search(r" op_sel:\[[01,]+\](?!.*op_sel_hi)", code)):
        says_no_more = match[0].count("1") == code.count(".h")
        code = code.replace(match[0], "") if says_no_more else code
    return _HIGH_VGPR_COMMENT.sub("", code)


def read_listing(text: str, target_id: str) -> Program:
    """A listing has no data or metadata, and descriptors only if it was made with `-D`."""
    machine = load_machine(target_id)
    descriptors = "\n".join(_DESCRIPTOR.findall(text))
    blanked = _DESCRIPTOR.sub(lambda found: "\n" * found[0].count("\n"), text)
    listing = sort_statements(descriptors)
    sections = listed_sections(blanked)
    # Only `-D` shows other sections, and then their bytes are not instructions.
    sections = [s for s in sections if s.name.lower().startswith(".text")] or sections
    listing.bodies = []
    for section in sections:
        functions = list(_functions(section))
        around = _surroundings(section, {code[0].address: name for name, code in functions})
        for name, code in functions:
            body = body_of(name, code, around)
            stated = listing.descriptors.get(name, {}).get("wavefront_size32")
            if _hides_wave64(body, stated, machine):
                body = body_of(name, _as_wave64(code, section, machine), around)
            listing.bodies.append(body)
    return program_of(listing, target_id)


def _surroundings(section: ListedSection, functions: dict[int, str]) -> Surroundings:
    return Surroundings(
        labels={at: names for at, names in section.symbols.items() if at not in functions},
        symbol_at=lambda at: expression(functions[at], "rel") if functions.get(at) else None,
        relocation_at=lambda at, _: section.relocations.get(at),
    )


def _functions(section: ListedSection) -> Iterator[tuple[str, list[Decoded]]]:
    """A listing shows labels and functions alike. A function starts where no branch crosses."""
    code = list(_with_gaps_marked(section.code))
    index_at = {instruction.address: index for index, instruction in enumerate(code)}
    changes = [0] * (len(code) + 1)
    for index, target in pc_uses(code, section.relocations.__contains__).jumps.items():
        is_tail_call = code[index].branch_target is None and target in section.symbols
        if target in index_at and not (is_tail_call and _starts_apart(code, index_at[target])):
            low, high = sorted((index, index_at[target]))
            changes[low + 1] += 1
            changes[high + 1] -= 1
    crossings = list(accumulate(changes))
    named = sorted(index_at[at] for at in section.symbols if at in index_at)
    starts = [at for at in named if at and not crossings[at] and _starts_apart(code, at)]
    for start, end in pairwise([0, *starts, len(code)]):
        yield section.symbols.get(code[start].address, [""])[0], code[start:end]


def _starts_apart(code: list[Decoded], index: int) -> bool:
    earlier = (code[at] for at in range(index - 1, -1, -1) if not is_padding(code[at]))
    return (last := next(earlier, None)) is None or last.text.startswith(_NEVER_RETURNS)


def _with_gaps_marked(code: list[Decoded]) -> Iterator[Decoded]:
    """The disassembler leaves out runs of zeros, and people leave out what they like."""
    for index, instruction in enumerate(code):
        end = code[index - 1].address + code[index - 1].size
        is_gap = index and end != instruction.address and code[index - 1].size and instruction.size
        if is_gap and not _starts_apart(code, index):
            yield Decoded(end, 0, 1, f".unread bytes from {end:#x}", instruction.line)
        yield instruction


def _hides_wave64(body: FunctionBody, stated_wave32: str | None, machine: Machine) -> bool:
    """Unless told otherwise, the disassembler prints every lane mask as 32 bits wide."""
    text = "\n".join(statement.text for statement in body.statements)
    if machine.generation < 10 or not machine.has_wave64 or not _MASKS_OF_32.search(text):
        return False
    return stated_wave32 == "0" if stated_wave32 else machine.wave_size == 64 or shows_wave64(text)


def _as_wave64(code: list[Decoded], section: ListedSection, machine: Machine) -> list[Decoded]:
    vector = [one for one in code if one.text.startswith("v_") and one.size]
    words = (word for one in vector for word in section.encodings[one.address].split())
    content = find_assembler().assemble("".join(f".long 0x{w}\n" for w in words), machine.target_id)
    [again] = listed_sections(disassemble(content, machine.cpu, 64))
    texts = {old.address: new.text for old, new in zip(vector, again.code, strict=False)}
    return [one._replace(text=texts.get(one.address, one.text)) for one in code]
