"""The one assembly reader: functions, blocks and instructions, each with its line number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wavesched.errors import InputError
from wavesched.formats.asm.instruction import read_instruction
from wavesched.formats.mir.reader import mir_physical_register, register_operand
from wavesched.ir.code import Block, Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.ir.traits import UNKNOWN_TARGET

# LLVM gives the true name of a VGPR above 255 in a comment: `v0 /*v256*/`.
_HIGH_VGPR = re.compile(r"\bv(?:\d+(?:\.[lh])?|\[\d+:\d+\]) ?/\*(v[\d\[\]:.lh]+)\*/")
_COMMENT = re.compile(r'"[^"\n]*"|;.*|//.*|^[ \t]*#.*|(/\*[\s\S]*?(?:\*/|\Z))', re.MULTILINE)
_LABEL = re.compile(r'([\w.$@]+|"[^"]*")\s*:(?!:)\s*')
_BLOCK_COMMENT = re.compile(r"; %(bb\.\d+):")
_FACT = re.compile(r"; (\w+): (\d{1,12})\s*$")
_FACTS = {
    "NumVgprs": "vgprs",
    "TotalNumVgprs": "vgprs",  # comes later, and so wins
    "NumAgprs": "agprs",
    "NumSgprs": "sgprs",
    "TotalNumSgprs": "sgprs",
    "Occupancy": "occupancy",
    "ScratchSize": "scratch_bytes",
}
_SKIPPED_UNTIL = {
    ".amdgpu_metadata": ".end_amdgpu_metadata",
    ".amdgpu_pal_metadata": ".end_amdgpu_pal_metadata",
    ".amd_kernel_code_t": ".end_amd_kernel_code_t",
    ".macro": ".endm",
}
# These change which instructions there are, so they stand in the code as unknown ones.
_SHAPES_CODE = re.compile(r"\.(rept|irpc?|endr|if\w*|else\w*|endif|include|inst|long|byte|quad)$")
_ASSIGNMENT = re.compile(r"[\w.$]+\s*=")
_OPCODE = re.compile(r"[A-Za-z_][\w.]*(\s|$)")
_ENDS_FLOW = re.compile(r"s_(branch|endpgm|set_?pc|code_end)")


def read_assembly(text: str, wave_size: int = 64) -> list[Function]:
    """Every function that has instructions. Code before any label is a function with no name."""
    reader = _Reader(wave_size)
    reader.read(text)
    functions = [function for function in reader.functions if any(function.ops())]
    if all(op.kind is Kind.UNKNOWN for function in functions for op in function.ops()):
        raise InputError("no AMD GPU instruction found; expected assembly")
    for function in functions:
        _link_blocks(function)
    return functions


def target_id_in(text: str) -> str | None:
    """The target id of the `.amdgcn_target` or `.amd_amdgpu_isa` directive."""
    directive = r'^[ \t]*\.(?:amdgcn_target|amd_amdgpu_isa)\s+"(?:[^"-]*-){4}([^"]+)"'
    match = re.search(directive, text, re.MULTILINE | re.IGNORECASE)
    return match[1] if match else None


def inline_asm_ops(op: Op, wave_size: int = 64) -> tuple[Op, ...]:
    """The instructions of a MIR INLINEASM, with `$0` and the like replaced by their registers.

    One that names a virtual register is of unknown kind.
    """
    quoted = re.search(r'&"([^"]*)"|&(\S+?),', op.text)
    source = (quoted[1] or quoted[2] or "") if quoted else ""
    source = re.sub(r"\\([\dA-Fa-f]{2})", lambda code: chr(int(code[1], 16)), source)
    # Each asm operand is a flag word with a comment, and then its value.
    values = re.findall(r"\d+ /\* [^*]* \*/, (?!\d+ /\*)([^,]+)", op.text)

    def spelt(mention: re.Match[str]) -> str:
        number = int(mention[1] or mention[2])
        value = values[number] if number < len(values) else "%missing"
        if (operand := register_operand(value)) is None:
            return str(value)
        return str(mir_physical_register(operand.name)) if operand.name[0] == "$" else "v[?]"

    source = re.sub(r"\$(\d{1,4})|\$\{(\d{1,4})[^}]*\}", spelt, source)
    statements = (_split_labels(code)[1] for _, code, _ in _lines(source))
    return tuple(
        read_instruction(code, op.line, wave_size)
        for code in statements
        if code and (code[0] != "." or _SHAPES_CODE.match(code.split()[0]))
    )


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its code without comments, and the line as it is."""

    def blanked(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")

    code = _COMMENT.sub(blanked, _HIGH_VGPR.sub(r"\1", text))
    for number, (bare, whole) in enumerate(zip(code.split("\n"), text.split("\n"), strict=True), 1):
        yield number, bare.strip(), whole


def _split_labels(code: str) -> tuple[list[str], str]:
    labels, start = [], 0
    while label := _LABEL.match(code, start):
        labels.append(label[1])
        start = label.end()
    return labels, code[start:]


@dataclass
class _Reader:
    wave_size: int
    functions: list[Function] = field(default_factory=lambda: [Function("", [Block("")])])
    declared: set[str] = field(default_factory=set)  # symbols that `.type` calls functions
    in_code: bool = True

    def read(self, text: str) -> None:
        skipping_until = ""
        for number, code, whole in _lines(text.removeprefix("\ufeff")):
            if skipping_until:
                skipping_until = "" if code.lower().startswith(skipping_until) else skipping_until
                continue
            if not code:
                self._read_comment(whole)
                continue
            labels, code = _split_labels(code)
            for label in labels if self.in_code else ():
                self._start_block(label)
            if code.startswith("."):
                skipping_until = self._read_directive(number, code)
            elif code and self.in_code and not _ASSIGNMENT.match(code):
                if not _OPCODE.match(code):
                    raise InputError(f"line {number}: cannot read {code[:60]!r} as an instruction")
                self._add(read_instruction(code, number, self.wave_size))

    def _read_comment(self, line: str) -> None:
        if block := _BLOCK_COMMENT.match(line):
            self._start_block(block[1])
        elif (fact := _FACT.match(line)) and fact[1] in _FACTS:
            self.functions[-1].facts[_FACTS[fact[1]]] = int(fact[2])

    def _read_directive(self, number: int, code: str) -> str:
        """Returns the directive up to which lines are to be skipped, if any."""
        name, *arguments = re.split(r"[\s,]+", code)
        name = name.lower()
        if name == ".type" and arguments[1:] == ["@function"]:
            self.declared.add(arguments[0])
        elif name in (".text", ".data", ".rodata", ".bss", ".section"):
            self.in_code = ".text" in code.lower() or bool(re.search(r'"a?w?x|execinstr', code))
        elif self.in_code and _SHAPES_CODE.match(name):
            self._add(Op(name, name, Kind.UNKNOWN, text=code, line=number))
        return _SKIPPED_UNTIL.get(name, "")

    def _start_block(self, label: str) -> None:
        function = self.functions[-1]
        if label in self.declared:
            self.functions.append(Function(label, [Block(label)]))
        elif not label.startswith((".Ltmp", ".Lfunc_")):  # these only mark debug ranges
            if len(function.blocks) == 1 and not function.blocks[0].ops:
                function.name = function.name or label
                if label.startswith("bb.") or not function.blocks[0].name:
                    function.blocks.clear()
            function.blocks.append(Block(label))

    def _add(self, op: Op) -> None:
        blocks = self.functions[-1].blocks
        last = blocks[-1].ops[-1] if blocks[-1].ops else None
        if last and last.kind is Kind.BRANCH and op.kind is not Kind.BRANCH:
            blocks.append(Block(f"line {op.line}"))
        blocks[-1].ops.append(op)


def _link_blocks(function: Function) -> None:
    blocks = function.blocks
    index_of = {function.name: 0} | {block.name: index for index, block in enumerate(blocks)}
    for index, block in enumerate(blocks):
        targets: list[str] = []
        for op in block.ops:
            if op.mnemonic.startswith(("s_branch", "s_cbranch")):
                targets += op.operands[-1:]
                if not op.operands or op.operands[-1] not in index_of:
                    op.traits |= {UNKNOWN_TARGET}
            elif op.mnemonic.startswith(("s_setpc", "s_set_pc", "s_add_pc")):
                # A long branch computes its address from the label.
                targets += re.findall(r"[\w.$]+(?=-)", " ".join(o.text for o in block.ops[-4:]))
        successors = [index_of[target] for target in targets if target in index_of]
        if index + 1 < len(blocks) and not (block.ops and _ENDS_FLOW.match(block.ops[-1].mnemonic)):
            successors.append(index + 1)
        block.successors = list(dict.fromkeys(successors))
