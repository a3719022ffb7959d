"""Turns disassembled instructions back into the assembly that a compiler would have printed.

Offsets become labels and symbols again, and the padding that nothing executes is dropped, so
that one reader builds the same function from either.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.formats.asm.instruction import tokens_of
from wavesched.formats.asm.names import spelt
from wavesched.formats.asm.operands import read_operand
from wavesched.formats.asm.pc_relative import Decoded, PcUses, Reference, pc_uses
from wavesched.formats.asm.statements import FunctionBody, Statement
from wavesched.ir.operands import Expression, Integer

_ZERO_WORD_SIZE = 4
_HALVES = {"lo": "&4294967295", "hi": ">>32"}


def expression(symbol: str, specifier: str = "", addend: int = 0) -> Expression:
    name = spelt(symbol) + (f"@{specifier}" if specifier else "")
    return Expression(name + (f"{addend:+}" if addend else ""), symbol, specifier, addend)


def difference(label: str, base: str, half: str, addend: int = 0) -> str:
    """The distance between two labels, as a long branch adds it to the PC."""
    whole = f"{spelt(label)}-{spelt(base)}" + (f"{addend:+}" if addend else "")
    return f"({whole}){_HALVES[half]}" if half else whole


def is_padding(instruction: Decoded) -> bool:
    is_zero = instruction.word == 0 and instruction.size == _ZERO_WORD_SIZE
    return is_zero or instruction.text in ("s_nop 0", "s_code_end")


@dataclass
class Surroundings:
    """What the file knows about the addresses in and around one section of code."""

    labels: Mapping[int, Sequence[str]] = field(default_factory=dict)
    # The symbol at an address outside the function, with "rel" or "gotpcrel" and an offset.
    symbol_at: Callable[[int], Expression | None] = lambda address: None
    # What the linker will put in the literal at an address, given how far that is from the PC read.
    relocation_at: Callable[[int, int], Expression | None] = lambda address, distance: None
    # Whether an instruction's offset may be shown as a label. One that the user's own source
    # gives as a number stays a number, as it will not follow the code that it points at.
    may_use_label: Callable[[Decoded, int], bool] = lambda instruction, target: True


def body_of(name: str, code: Sequence[Decoded], around: Surroundings) -> FunctionBody:
    uses = pc_uses(code, lambda address: around.relocation_at(address, 0) is not None)
    namer = _Namer(name, code, uses, around)
    texts = [namer.text_of(index) for index in range(len(code))]
    jumps = {
        index: namer.label_at(target)
        for index, target in uses.jumps.items()
        if target in namer.addresses or code[index].branch_target is not None  # no tail call
    }
    body, reachable = FunctionBody(name), True
    for index, (instruction, text) in enumerate(zip(code, texts, strict=True)):
        line, address = instruction.line, instruction.address
        labels = around.labels.get(address) or namer.made.get(address, ())
        body.statements += [Statement(line, label, "label") for label in labels]
        reachable |= address in namer.made
        if reachable or instruction.own_line or not is_padding(instruction):
            own_line, jump = instruction.own_line, jumps.get(index)
            body.statements.append(Statement(line, text, "op", address, own_line, jump=jump))
            reachable = not text.startswith(ENDS_FLOW)
    ending = namer.made.get(namer.end, ())
    body.statements += [Statement(code[-1].line, label, "label") for label in ending]
    return body


class _Namer:
    def __init__(
        self, name: str, code: Sequence[Decoded], uses: PcUses, around: Surroundings
    ) -> None:
        self.name, self.code, self.uses, self.around = name, code, uses, around
        # A branch to code that the compiler knows to be unreachable may go to the very end.
        self.end = code[-1].address + code[-1].size
        self.addresses = {instruction.address for instruction in code}
        self.made: dict[int, Sequence[str]] = {}  # the labels that something refers to

    def label_at(self, address: int) -> str | None:
        if address not in self.addresses and address != self.end:
            return None
        self.made[address] = self.around.labels.get(address) or [f".L{address:x}"]
        return self.made[address][-1]

    def text_of(self, index: int) -> str:
        instruction, reference = self.code[index], self.uses.references.get(index)
        literal = instruction.address + 4
        distance = literal - reference.pc if reference else 0
        if instruction.size > 4 and (relocated := self.around.relocation_at(literal, distance)):
            return with_literal(instruction.text, relocated.text)
        if reference and (value := self._relative(instruction, reference, distance)):
            return with_literal(instruction.text, value)
        if (target := instruction.branch_target) is not None:
            return with_last_operand(instruction.text, self._destination(instruction, target))
        return instruction.text

    def _destination(self, instruction: Decoded, target: int) -> str:
        is_call = instruction.text.startswith("s_call")
        label = None if is_call and target == self.end else self.label_at(target)
        if not label and (outside := self.around.symbol_at(target)) and not outside.addend:
            return spelt(outside.symbol)
        if label and self.around.may_use_label(instruction, target):
            return spelt(label)
        return str(instruction.word & 0xFFFF)

    def _relative(self, instruction: Decoded, reference: Reference, distance: int) -> str | None:
        if reference.target is None:
            return None
        is_recursion = reference.target == self.code[0].address and self.name
        if reference.target in self.addresses and not is_recursion:
            if not self.around.may_use_label(instruction, reference.target):
                return None
            label, base = self.label_at(reference.target), self._base_label(reference.pc)
            return difference(label or "", base, reference.half)
        if (found := self.around.symbol_at(reference.target)) is None:
            return None
        whole = "64" if found.specifier == "rel" else ""
        specifier = found.specifier + (f"32@{reference.half}" if reference.half else whole)
        return expression(found.symbol, specifier, found.addend + distance).text

    def _base_label(self, pc: int) -> str:
        return self.label_at(pc) or f".L{pc:x}"


def with_last_operand(text: str, value: str) -> str:
    opcode, operands, _ = tokens_of(text)
    return f"{opcode} {', '.join([*operands[:-1], value])}"


def with_literal(text: str, value: str) -> str:
    """The instruction with `value` for its literal."""
    opcode, operands, modifiers = tokens_of(text)
    parsed = {place: read_operand(operand) for place, operand in enumerate(operands)}
    places = {place: one for place, one in parsed.items() if isinstance(one, Integer)}
    if not places or "::" in text:
        return f".reloc {value} in {text}"  # which nothing can read, and so it shows
    # Other constants are inline ones, and a literal that awaits the linker is usually zero.
    place = max(places, key=lambda at: (places[at].literal_bits, places[at].value == 0, at))
    operands[place] = value
    return " ".join([opcode, ", ".join(operands), *modifiers])
