"""What is known of each IR value: its type, and whether it differs between lanes."""

import re
from collections import defaultdict

import llvmlite.binding as llvm

from wavesched.formats.llvm_ir.function import LOCAL, SCALAR, IrFunction

_NARROW_SPACES = (2, 3, 5, 6, 7, 9)  # whose offsets have 32 bits
_PER_LANE = re.compile(
    r"@llvm\.amdgcn\.(workitem\.id|mbcnt|mfma|wmma|interp|ds\.(swizzle|b?permute)|[\w.]*atomic)"
    r"|^(atomicrmw|cmpxchg)\b|^load [^,]*, ptr( addrspace\(5\))? [%@]|\bcall [^@]*@(?!llvm\.)"
)
_PER_WAVE = re.compile(r"@llvm\.amdgcn\.(readfirstlane|readlane|ballot|[if]cmp)\b")


def bits_of(scalar: str) -> int:
    """The width of an integer, or of the offsets of a pointer."""
    if scalar.startswith("i"):
        return int(scalar[1:])
    space = int(re.sub(r"\D", "", scalar) or 0)
    return 32 if space in _NARROW_SPACES else 48 if space == 8 else 64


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
    """The values that may differ between lanes. An estimate: it informs costs, never safety."""
    pending: list[str] = []
    if "amdgpu_kernel" not in function.signature:
        parameters = function.parameters.split(", ")
        pending += [name for p in parameters if "inreg" not in p for name in LOCAL.findall(p)]
    dependents = defaultdict(list)
    for instruction in function.instructions():
        if instruction.name is None or _PER_WAVE.search(instruction.text):
            continue
        if _PER_LANE.search(instruction.body):
            pending.append(instruction.name)
        sources, label = instruction.operands, instruction.block.label
        if instruction.opcode == "phi" and label not in function.loops:
            fork = function.blocks[function.dominator.get(label, label)]
            sources += fork.terminator.operands
        for source in sources:
            dependents[source].append(instruction.name)
    divergent: set[str] = set()
    while pending:
        if (value := pending.pop()) not in divergent:
            divergent.add(value)
            pending += dependents[value]
    return divergent
