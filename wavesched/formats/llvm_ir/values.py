"""What is known of each IR value: its type, and whether it differs between lanes."""

import re
from collections import defaultdict

import llvmlite.binding as llvm

from wavesched.formats.llvm_ir.function import LOCAL, SCALAR, IrFunction, IrInstruction
from wavesched.ir.graphs import reachable

_NARROW_SPACES = (2, 3, 5, 6, 7, 9)  # whose offsets have 32 bits
_FLOAT_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8}
_PER_WAVE = re.compile(
    r"@llvm\.amdgcn\.(readfirstlane|readlane|ballot|[if]cmp)\b|\basm [\w ]*\"[^\"]*\", \"=&?s(?!,=)"
)
# Intrinsics that give all lanes the same result if they pass the same arguments.
_LIKE_ITS_OPERANDS = re.compile(
    r"@llvm\.(?!amdgcn\.|masked\.|vp\.)|@llvm\.amdgcn\.(s\.|workgroup\.id|cluster\.|wave\.id"
    r"|wavefrontsize|\w+(\.segment)?\.ptr\(|make\.buffer|[\w.]*buffer\.load|mul(hi)?\.[iu]24|[su]bfe)"
)
_PRIVATE_OR_FLAT_LOAD = re.compile(r"load .*, ptr (?!addrspace\([1-46-9]\))")


def bits_of(scalar: str) -> int:
    """The width of an integer, or of the offsets of a pointer."""
    if scalar.startswith("i"):
        return int(scalar[1:])
    space = int(re.sub(r"\D", "", scalar) or 0)
    return 32 if space in _NARROW_SPACES else 48 if space == 8 else 64


def size_of(type_name: str) -> int | None:
    """The bytes of a number or of a vector or array of numbers."""
    if several := re.fullmatch(r"[<\[](\d+) x (.+)[>\]]", type_name):
        each = size_of(several[2])
        return each and int(several[1]) * each
    if re.fullmatch(r"i\d+", type_name):
        return -(-int(type_name[1:]) // 8)
    return _FLOAT_BYTES.get(type_name)


def scalar_types(text: str) -> list[dict[str, str]]:
    """For each function that a module defines, the type of each integer or pointer in scope."""
    module = llvm.parse_assembly(text, llvm.create_context())
    symbols = {
        f"@{symbol.name}": str(symbol.type)
        for symbol in (*module.global_variables, *module.functions)
    }
    tables = []
    for function in module.functions:
        if not function.is_declaration:
            values = [*function.arguments, *(i for b in function.blocks for i in b.instructions)]
            types = {f"%{value.name}": str(value.type) for value in values if value.name}
            tables.append(symbols | {n: t for n, t in types.items() if re.fullmatch(SCALAR, t)})
    return tables


def divergent_values(function: IrFunction) -> set[str]:
    """The values that may differ between the lanes that compute them together.

    It errs towards divergence, as long as all lanes leave each loop at once.
    """
    per_lane: list[str] = []
    if "amdgpu_kernel" not in function.signature:
        parameters = function.parameters.split(", ")
        per_lane += [name for p in parameters if "inreg" not in p for name in LOCAL.findall(p)]
    dependents = defaultdict(list)
    for block in function.blocks.values():
        choosers = _branch_operands_before(block.label, function) if block.phis else []
        for instruction in block.instructions:
            if instruction.name is None or _PER_WAVE.search(instruction.text):
                continue
            if _is_per_lane(instruction):
                per_lane.append(instruction.name)
            for source in instruction.operands + choosers * (instruction.opcode == "phi"):
                dependents[source].append(instruction.name)
    return set(reachable(per_lane, dependents.__getitem__))


def _is_per_lane(instruction: IrInstruction) -> bool:
    if instruction.opcode == "call":
        return not _LIKE_ITS_OPERANDS.search(instruction.text)
    if instruction.opcode in ("atomicrmw", "cmpxchg", "va_arg", "callbr"):
        return True
    return bool(_PRIVATE_OR_FLAT_LOAD.match(instruction.body))


def _branch_operands_before(label: str, function: IrFunction) -> list[str]:
    """What the branches read that decide by which edge a lane reaches this block."""
    loop = function.loops.get(label)
    if (loop and loop.is_simple) or label not in function.dominator:
        return []
    return branch_operands_between(label, function)


def branch_operands_between(label: str, function: IrFunction) -> list[str]:
    """What the branches read on the paths to this block from its immediate dominator."""
    dominator, sources = function.dominator[label], function.graph.predecessors
    between = reachable(
        [dominator, *sources(label)], lambda block: () if block == dominator else sources(block)
    )
    return [name for block in between for name in function.blocks[block].terminator.operands]
