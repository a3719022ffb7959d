"""Reads the machine functions of MIR text, before or after register allocation."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from wavesched.errors import InputError
from wavesched.formats.mir.accesses import IrModule, Pointers
from wavesched.formats.mir.documents import unquoted
from wavesched.formats.mir.locations import place_in_source
from wavesched.formats.traits import mir_traits
from wavesched.ir.code import Block, Function, Op, Register, physical_register
from wavesched.ir.opcodes import Kind, kind_of, mnemonic_of

_INSTRUCTION = re.compile(r'(?:([^"]*?) = )?(?:[a-z][a-z-]* )*([A-Z]\w*)(?: (.*))?')
_OPERAND = re.compile(r'(?:"[^"]*"|\([^()]*\)|<[^<>]*>|[^,])+')
_COMMENTED = re.compile(r'((?:"[^"]*"|[^";])*+);')
_REGISTER = re.compile(r"((?:[a-z-]+ )*)(\$\w+|%\w+)(?:\.(\w+))?(?::(\w+))?(?:\(.*\))?")
_NOT_REGISTERS = ("%bb.", "%stack.", "%fixed-stack.", "%ir", "%const.", "%jump-table.", "%subreg.")
_CONSTANT = re.compile(r"noreg|sgpr_null|src_|\w+_reg$")
_ALIASES = {"src_scc": "scc", "src_vccz": "vcc", "src_execz": "exec"}
_BLOCK = re.compile(r"bb\.(\d+)\b.*:")
_NEVER_FALLS_THROUGH = re.compile(r"s_(branch|endpgm|setpc|set_pc)|si_(return|tcreturn)")
_FACT = re.compile(r"\s+(occupancy|ldsSize|isEntryFunction):\s+(\w{1,19})")
_WITH_CLASS = re.compile(r"(%\w+)(?:\.\w+)?:([a-z]\w+)")
_DECLARATION = re.compile(r"\s+- \{ id: (\d+), class: (\w+)")


class RegisterOperand(NamedTuple):
    """A register operand as MIR spells it."""

    flags: frozenset[str]  # such as "undef", "killed", "implicit-def"
    name: str  # "%12" or "$vgpr0_vgpr1"
    subregister: str
    register_class: str

    @property
    def is_half(self) -> bool:
        return (self.subregister or self.name).endswith(("lo16", "hi16"))


@dataclass(eq=False)
class MachineFunction(Function):
    pointers: Pointers = field(default_factory=Pointers)


def read_mir(text: str) -> list[Function]:
    """Every machine function in the text. Each instruction keeps its line number."""
    module = IrModule(ir := text.partition("\n...")[0])
    functions: list[Function] = []
    for lines in _function_documents(text):
        functions.append(function := _FunctionReader().read(lines))
        function.pointers = Pointers(module, function.name)
    if not functions:
        raise InputError("no machine function found; expected MIR with a `name:` and a `body:`")
    place_in_source((op for function in functions for op in function.ops()), ir)
    return functions


def opcode_census(text: str) -> Counter[str]:
    """How often each opcode occurs in the functions' bodies."""
    return Counter(
        re.findall(r"^    (?:.*? = )?(?:[a-z-]+ )*([A-Z]\w+)", text.partition("\nbody:")[2], re.M)
    )


def without_comment(line: str) -> str:
    """LLVM's dumps put a source location, as a comment, between a BUNDLE and its brace."""
    if ";" not in line or not (match := _COMMENTED.match(line)):
        return line.strip()
    opens_bundle = "BUNDLE" in match[1] and line.rstrip().endswith(" {")
    return match[1].strip() + " {" * opens_bundle


def split_instruction(text: str) -> tuple[list[str], str, list[str], str] | None:
    """An instruction's results, opcode, operands and memory operands."""
    code, separator, memory = text.rpartition(" :: (")
    match = _INSTRUCTION.fullmatch(code if separator else text)
    if match is None:
        return None
    results, operands = ([o.strip() for o in _OPERAND.findall(match[k] or "")] for k in (1, 3))
    return results, match[2], operands, f"({memory}" if separator else ""


@cache
def register_operand(text: str) -> RegisterOperand | None:
    match = _REGISTER.fullmatch(text)
    if match is None or text.startswith(_NOT_REGISTERS, match.start(2)):
        return None
    return RegisterOperand(frozenset(match[1].split()), match[2], match[3] or "", match[4] or "")


@cache
def mir_physical_register(name: str) -> Register | None:
    """The register that MIR spells `$vgpr4_vgpr5`; None for those that hold constants."""
    name = name.removeprefix("$").removesuffix("_lo16").removesuffix("_hi16")
    name = _ALIASES.get(name, name)
    if _CONSTANT.match(name):
        return None
    if numbers := re.findall(r"(?:gpr|ttmp)(\d+)", name):
        prefix = "ttmp" if name.startswith("ttmp") else name[0]
        return physical_register(f"{prefix}[{numbers[0]}:{numbers[-1]}]")
    spelt = name.replace("flat_scr", "flat_scratch")
    return physical_register(spelt) or physical_register("other")


def resolve_register(operand: RegisterOperand, virtual: Mapping[str, Register]) -> Register | None:
    """The reg units that an operand names, given each virtual register whole."""
    if operand.name[0] == "$":
        return mir_physical_register(operand.name)
    whole = virtual.get(operand.name)
    if whole is None:
        raise InputError(f"{operand.name} has no register class")
    if not operand.subregister:
        return whole
    reg_units = [int(n) for n in re.findall(r"sub(\d\d?)", operand.subregister)] or [0]
    if not reg_units[0] <= reg_units[-1] < whole.width:
        raise InputError(f"{operand.name} has no sub-register {operand.subregister}")
    return whole._replace(first=reg_units[0], width=reg_units[-1] - reg_units[0] + 1)


def _function_documents(text: str) -> Iterator[list[tuple[int, str]]]:
    """The numbered lines of each YAML document that holds a machine function."""
    document: list[tuple[int, str]] = []
    for number, line in enumerate([*text.split("\n"), "..."], 1):
        if line.startswith(("---", "...")):
            if any(line.startswith("body:") for _, line in document):
                yield document
            document = []
        else:
            document.append((number, line))


def _virtual_register(name: str, register_class: str) -> Register:
    if register_class.startswith(("s", "c")):
        file = "sgpr"
    elif register_class.startswith(("ag", "ar")):
        file = "agpr"
    else:
        file = "vgpr"
    bits = re.search(r"_(\d{1,4})", register_class)
    return Register(name, 0, max(1, int(bits[1]) // 32) if bits else 1, file)


@dataclass
class _FunctionReader:
    function: MachineFunction = field(default_factory=lambda: MachineFunction(""))
    stated_successors: dict[int, list[str]] = field(default_factory=dict)
    open_bundle: list[Op] | None = None

    def read(self, lines: list[tuple[int, str]]) -> MachineFunction:
        start = next(k for k, (_, line) in enumerate(lines) if line.startswith("body:"))
        body = [(n, line) for n, line in lines[start + 1 :] if line[:1].isspace()]
        for _, line in lines:
            self._read_header(line)
        # A class may be given at any one mention of its register.
        for name, register_class in _WITH_CLASS.findall("\n".join(line for _, line in body)):
            self.function.virtual_registers[name] = _virtual_register(name, register_class)
        for number, line in body:
            try:
                self._read_body(number, without_comment(line))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
        if self.open_bundle is not None:
            raise InputError(f"line {body[-1][0]}: a bundle is not closed")
        self._link_blocks()
        return self.function

    def _read_header(self, line: str) -> None:
        if line.startswith("name:"):
            self.function.name = unquoted(line.removeprefix("name:").strip())
        elif match := _DECLARATION.match(line):
            name = f"%{match[1]}"
            self.function.virtual_registers[name] = _virtual_register(name, match[2])
        elif match := _FACT.match(line):
            value = match[2]
            self.function.facts[match[1]] = int(value) if value.isdecimal() else value == "true"

    def _read_body(self, number: int, text: str) -> None:
        blocks = self.function.blocks
        if not text or text.startswith("liveins:"):
            return
        if label := _BLOCK.fullmatch(text):
            blocks.append(Block(f"bb.{label[1]}"))
        elif not blocks:
            raise InputError("expected a block label such as `bb.0:`")
        elif text.startswith("successors:"):
            self.stated_successors[len(blocks) - 1] = re.findall(r"%(bb\.\d+)", text)
        elif text == "}":
            self._close_bundle()
        elif self.open_bundle is not None:
            self.open_bundle.append(self._instruction(number, text))
        else:
            op = self._instruction(number, text.removesuffix("{").strip())
            blocks[-1].ops.append(op)
            if text.endswith("{"):
                self.open_bundle = []

    def _close_bundle(self) -> None:
        if self.open_bundle is None:
            raise InputError("`}` closes no bundle")
        ops = self.function.blocks[-1].ops
        head = ops[-1]
        if not head.is_bundle:  # the first member stands in for a BUNDLE header
            self.open_bundle.insert(0, head)
            ops[-1] = Op("BUNDLE", "bundle", Kind.UNKNOWN, text=head.text, line=head.line)
        ops[-1].members, self.open_bundle = tuple(self.open_bundle), None

    def _instruction(self, number: int, text: str) -> Op:
        parts = split_instruction(text)
        if parts is None:
            raise InputError(f"cannot read {text[:60]!r} as a MIR instruction")
        results, opcode, operands, memory = parts
        mnemonic = mnemonic_of(opcode)
        kind = kind_of(mnemonic)
        defs: list[Register] = []
        uses: list[Register] = []
        kept_halves: list[Register] = []
        clobbers: list[Register] = []
        resets: list[Register] = []
        for position, spelt in enumerate([] if kind is Kind.NOTE else results + operands):
            operand = register_operand(spelt)
            register = operand and resolve_register(operand, self.function.virtual_registers)
            if operand is None or register is None:
                continue
            if position < len(results) or operand.flags & {"def", "implicit-def"}:
                defs.append(register)
                if operand.is_half and "undef" not in operand.flags:
                    kept_halves.append(register)
                if "dead" in operand.flags and operand.name[0] == "$":
                    clobbers.append(register)
                if "undef" in operand.flags and operand.subregister:
                    resets.append(self.function.virtual_registers[operand.name])
            elif "undef" not in operand.flags or operand.name[0] == "$":
                uses.append(register)
        return Op(
            opcode,
            mnemonic,
            kind,
            defs=tuple(defs),
            uses=tuple(uses + kept_halves),
            traits=mir_traits(opcode, mnemonic, operands, len(uses)),
            operands=tuple(operands),
            memory=memory,
            clobbers=tuple(clobbers),
            resets=tuple(resets),
            text=text,
            line=number,
        )

    def _link_blocks(self) -> None:
        """Where successors are not stated, infer them as LLVM's MIR parser does."""
        blocks = self.function.blocks
        index_of = {block.name: index for index, block in enumerate(blocks)}
        for index, block in enumerate(blocks):
            names = self.stated_successors.get(index)
            if names is None:
                names = [n for op in block.ops for n in re.findall(r"%(bb\.\d+)", op.text)]
                ends = block.ops and _NEVER_FALLS_THROUGH.match(block.ops[-1].mnemonic)
                if not ends and index + 1 < len(blocks):
                    names.append(blocks[index + 1].name)
            if missing := [name for name in names if name not in index_of]:
                raise InputError(
                    f"{self.function.name}: {block.name} leads to missing {missing[0]}"
                )
            block.successors = [index_of[name] for name in dict.fromkeys(names)]
