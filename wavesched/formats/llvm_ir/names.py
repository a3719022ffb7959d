"""Gives each value of a module a plain name, so that its text can be edited line by line."""

import re
from itertools import count

import llvmlite.binding as llvm

# Names that strength reduction gives its own values are not kept, so one in its log is never
# mistaken. That also leaves them free for the values that we add.
_PLAIN_NAME = re.compile(
    r"(?!lsr|scevgep|[su]m(in|ax)|tmp|indvar|scmp|IV\.)[A-Za-z_.][\w.]{0,47}", re.ASCII
)


def named(text: str) -> tuple[str, dict[str, list[str]]]:
    """Name each value, and each block uniquely in the module, since LLVM's logs name no function.

    Numbers would shift as LLVM edits, and printing one costs it a walk of the whole function.
    """
    module = llvm.parse_assembly(text, llvm.create_context())
    types = set(re.findall(r"(?m)^%(\S+) = type ", text))
    labels: set[str] = set()
    argument_names = {}
    for function in module.functions:
        if function.is_declaration:
            continue
        values = list(function.arguments)
        argument_names[function.name] = [argument.name for argument in values]
        for block in function.blocks:
            values += [block, *(i for i in block.instructions if str(i.type) != "void")]
        slots = count()
        for position, value in enumerate(values):
            name = value.name or f"{'bb' if value.is_block else 'v'}{next(slots)}"
            if not _PLAIN_NAME.fullmatch(name):
                name = f"{'bb' if value.is_block else 'v'}.{position}"
            while name in types or name in labels:
                name += f".{len(labels)}"
            value.name = name  # LLVM adds a number if the function has this name already
            while value.is_block and value.name in labels:
                value.name += f".{len(labels)}"
            if value.is_block:
                labels.add(value.name)
    return str(module), argument_names


def with_argument_names(text: str, names: dict[str, list[str]]) -> str:
    """Give the arguments their own names back, since a kernel's metadata lists them."""
    module = llvm.parse_assembly(text, llvm.create_context())
    for function in module.functions:
        if function.is_declaration:
            continue
        renamed = list(zip(function.arguments, names[function.name], strict=True))
        for argument, _ in renamed:
            argument.name = ""
        if wanted := set(filter(None, names[function.name])):
            for block in function.blocks:
                for value in (block, *block.instructions):
                    if value.name in wanted:
                        value.name = ""
        for argument, name in renamed:
            argument.name = name
    return str(module)
