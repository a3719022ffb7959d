"""Makes IR stand for its owner's build, where `llc` alone would compile it far worse.

Two kinds of file lack work that their own compiler goes on to do. What `clang -save-temps` writes
has not been optimized. And before LLVM 20 it was the back end that ran `amdgpu-attributor`, so
IR from ROCm 6 does not say which inputs and registers a kernel can do without. Above all, LLVM 22
then holds half of the vector registers back as AGPRs.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from wavesched.errors import ToolError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.entities import Entities, Entity
from wavesched.ir.code import Function
from wavesched.ir.profile import profile_of
from wavesched.toolchain.embedded import optimize_ir
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import run
from wavesched.toolchain.tools import find_tool

Compiler = Callable[[Module], str]  # gives assembly

_FIRST_TO_INFER_IN_CLANG = 20
_FAR_BETTER = 1.15  # one more wave than seven is not
_CLANG = re.compile(r'!"[^"\n]*\bclang version (\d+)')
_INFERRED = re.compile(r'"amdgpu-(?:no-[\w-]+|agpr-alloc)"')
# Every level of optimization leaves some of these on a kernel, and clang's front end none.
_OPTIMIZED = re.compile(r"\blocal_unnamed_addr\b|(?<!must)tail call\b|\bcaptures\(|\bnocapture\b")
_NO_AGPRS = '"amdgpu-agpr-alloc"="0"'
_NO_AGPRS_BEFORE_21 = '"amdgpu-no-agpr"'  # which LLVM 22 ignores
_SHARES_VECTOR_REGISTERS = re.compile(r"gfx9(0a|4.|5.)")
_MAY_NAME_REGISTERS = re.compile(r"\basm\b|@llvm\.(read|write)_(volatile_)?register")
_CALLS_A_FUNCTION = re.compile(r'\bcall\b[^@\n]*(?:@(?!llvm\.)|%[-\w$."]+\s*\()')


def completed(module: Module) -> Module:
    """The module after the passes that the file itself shows to be missing, with a note on them."""
    if _NO_AGPRS_BEFORE_21 in module.text and _SHARES_VECTOR_REGISTERS.fullmatch(module.cpu):
        note = f"{_NO_AGPRS_BEFORE_21} is taken to mean {_NO_AGPRS}, as LLVM now spells it."
        module = _noted(module, module.text.replace(_NO_AGPRS_BEFORE_21, _NO_AGPRS), note)
    if not (versions := [int(version) for version in _CLANG.findall(module.text)]):
        return module
    entities = Entities(module.text)
    if _is_unoptimized(entities):
        # Like clang, take a HIP source file with kernels to be a whole program.
        is_whole = "@__hip_cuid_" in module.text and any(f.is_kernel for f in entities.functions)
        text = optimize_ir(module, *["-amdgpu-internalize-symbols"] * is_whole)
        note = "This IR was not optimized yet, so clang's -O3 passes ran first."
        return _noted(module, text, note)
    if min(versions) < _FIRST_TO_INFER_IN_CLANG and _lacks_attributes(entities):
        why = f"This IR comes from clang {min(versions)}, whose back end infers attributes"
        return _with_inferred_attributes(module, entities, why)
    return module


def owners_build(module: Module, compile: Compiler) -> Module:
    """A loaded module, as the baseline to measure gains against.

    This settles what only compiling shows. A file that does not name its compiler gets the
    attributes where it is far worse without them, and a kernel that they harm does without.
    A module that came with its attributes is not compiled.
    """
    if not module.attributes_inferred:
        entities = Entities(module.text)
        if not _SHARES_VECTOR_REGISTERS.fullmatch(module.cpu) or not _lacks_attributes(entities):
            return module
        module = _with_attributes_if_calls_spill(module, entities, compile)
    return _with_better_division(module, compile)


def attribute_variants(module: Module, name: str) -> Iterator[tuple[str, Module]]:
    """The kernel with its registers divided the other way, where that was never its owner's choice.

    Its arguments and its descriptor's inputs stay as they are.
    """
    entities = Entities(module.text)
    if module.attributes_inferred or _lacks_attributes(entities):
        for kernel in _free_to_divide(module, entities):
            if kernel.symbol == name:
                label = "with AGPRs" if _NO_AGPRS in entities.attributes(kernel) else "no AGPRs"
                yield label, replace(module, text=_toggled(entities, [kernel]))


def _is_unoptimized(entities: Entities) -> bool:
    """Judged by the kernels, since device libraries arrive optimized.

    Before optimization, clang keeps each parameter in an alloca.
    """
    functions = [f for f in entities.functions if f.is_kernel] or entities.functions
    functions = [f for f in functions if "optnone" not in entities.attributes(f)]
    return bool(functions) and all(
        not _OPTIMIZED.search(function.code)
        and not _INFERRED.search(entities.attributes(function))
        and (" alloca " in function.code or function.header[1] == "()")
        for function in functions
    )


def _lacks_attributes(entities: Entities) -> bool:
    """Other runtimes than HSA pass a kernel's inputs by position, so none may be left out there."""
    is_hsa = any(e.keyword == "target triple" and "-amdhsa" in e.code for e in entities.all)
    stated = [entities.attributes(f) for f in entities.functions if f.is_kernel]
    return is_hsa and any(not _INFERRED.search(one) and "optnone" not in one for one in stated)


def _with_inferred_attributes(module: Module, entities: Entities, why: str) -> Module:
    module = replace(module, attributes_inferred=True)
    try:
        opt = find_tool("opt")
    except ToolError as error:
        kernels = _free_to_divide(module, entities)
        text = _toggled(entities, [k for k in kernels if _NO_AGPRS not in entities.attributes(k)])
        return _noted(module, text, f"{why}. Only the use of AGPRs was inferred, as {error}.")
    target = f"-mcpu={module.cpu}", f"-mattr={module.features}"
    text = run("opt", [opt, *target, "-passes=amdgpu-attributor", "-S"], module.text).text
    return _noted(module, text, f"{why}, so amdgpu-attributor ran first.")


def _with_attributes_if_calls_spill(
    module: Module, entities: Entities, compile: Compiler
) -> Module:
    """Only the attributor sees through calls and inline assembly, but it drops hidden arguments."""
    free = set(_free_to_divide(module, entities))
    others = {f.symbol for f in entities.functions if f.is_kernel and f not in free}
    if not (scratch := _scratch_bytes(module, others, compile)):
        return module
    why = "This IR lacks the attributes that LLVM infers, and spills more without them"
    inferred = _with_inferred_attributes(module, entities, why)
    return inferred if _scratch_bytes(inferred, others, compile) < scratch else module


def _with_better_division(module: Module, compile: Compiler) -> Module:
    """Give AGPRs back where inferring did harm, or else rule them out where they do much harm."""
    entities, was_inferred = Entities(module.text), module.attributes_inferred
    kernels = [
        kernel
        for kernel in _free_to_divide(module, entities)
        if (_NO_AGPRS in entities.attributes(kernel)) == was_inferred
    ]
    if not kernels:
        return module
    before, margin = _kernels(module, compile), 1 if was_inferred else _FAR_BETTER
    try:
        after = _kernels(replace(module, text=_toggled(entities, kernels)), compile)
    except ToolError:
        return module
    better = [k for k in kernels if _is_better(after[k.symbol], before[k.symbol], margin)]
    if not better:
        return module
    names = better[0].symbol + f" and {len(better) - 1} more" * (len(better) > 1)
    if was_inferred:
        note = f"AGPRs stay in use in {names}, as the code is better with them."
    else:
        note = (
            "This IR lacks the attributes that amdgpu-attributor infers, and compiles far worse "
            f"for it. The baseline of {names} has {_NO_AGPRS}, as a normal build would."
        )
    return _noted(module, _toggled(entities, better), note)


def _is_better(one: Function, other: Function, margin: float) -> bool:
    """Scratch decides, then waves, then how many instructions run."""
    ours, theirs = one.resources, other.resources
    if ours.scratch_bytes != theirs.scratch_bytes:
        return ours.scratch_bytes < theirs.scratch_bytes
    if ours.occupancy < theirs.occupancy:
        return False
    return ours.occupancy > margin * theirs.occupancy or _executed(other) > margin * _executed(one)


def _executed(kernel: Function) -> float:
    profile = profile_of(kernel)
    return sum(profile.frequency(b) * len(block.ops) for b, block in enumerate(kernel.blocks))


def _scratch_bytes(module: Module, names: Collection[str], compile: Compiler) -> int:
    kernels = _kernels(module, compile) if names else {}
    return sum(kernel.resources.scratch_bytes for name, kernel in kernels.items() if name in names)


def _kernels(module: Module, compile: Compiler) -> dict[str, Function]:
    program = read_program(compile(module), module.target_id)
    return {kernel.name: kernel for kernel in program.kernels}


def _free_to_divide(module: Module, entities: Entities) -> list[Entity]:
    """The kernels that work with AGPRs and without: nothing but LLVM picks their registers."""
    return [
        function
        for function in entities.functions
        if function.is_kernel
        and _SHARES_VECTOR_REGISTERS.fullmatch(module.cpu)
        and entities.attribute(function, "amdgpu-agpr-alloc") in (None, "0")
        and not _MAY_NAME_REGISTERS.search(function.code)
        and not _CALLS_A_FUNCTION.search(function.code)
    ]


def _toggled(entities: Entities, kernels: Collection[Entity]) -> str:
    """The module's text, in which these kernels gain the attribute against AGPRs or lose it."""
    pieces = {entity: entity.text for entity in entities.all}
    unused = 1 + max((int(name[1:]) for name in entities.named if name[0] == "#"), default=0)
    groups = []
    for number, kernel in enumerate(kernels, unused):
        lists = (g.code.partition("{")[2].rpartition("}")[0] for g in entities.groups(kernel))
        gained = "" if _NO_AGPRS in entities.attributes(kernel) else _NO_AGPRS
        own = " ".join([*lists, ""]).replace(_NO_AGPRS, "") + gained
        if own.strip():
            groups.append(f"\nattributes #{number} = {{ {own} }}\n")
        pieces[kernel] = kernel.with_attributes(f"#{number}", dropped=rf"#\d+|{_NO_AGPRS}")
    return "".join([*pieces.values(), *groups])


def _noted(module: Module, text: str, note: str) -> Module:
    return replace(module, text=text, notes=(*module.notes, note))
