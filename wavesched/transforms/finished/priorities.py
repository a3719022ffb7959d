"""Gives the waves that are in a kernel's loops, or else those outside them, the first turn.

A SIMD serves its oldest wave first, whatever that wave is doing. So an old wave's epilogue can hold
up a young wave's MFMAs, and an old wave's loop can starve a young wave's first loads. Which of the
two costs more depends on the kernel. Priority changes only when instructions issue.
"""

from collections.abc import Collection, Iterator

from wavesched.formats.edits import Editor
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import Kind

_PRIORITIES = {"in": (1, 0), "outside": (0, 3)}  # in loops and outside them


def with_priorities(
    text: str, function: Function, pinned: Collection[Op]
) -> Iterator[tuple[str, str]]:
    """Both versions, each with its name. A kernel that sets priorities in its loops keeps them.

    Nothing may be put above a `pinned` instruction.
    """
    tree, blocks = loop_tree(function), function.blocks
    own = {
        tree.innermost[index].depth
        for index, block in enumerate(blocks)
        if any(op.mnemonic == "s_setprio" for op in block.ops)
    }
    if not function.is_kernel or 0 in own:
        return
    first_line = next((op.line for op in function.ops() if op not in pinned), 0)
    entering, leaving = set(), set()
    for index, block in enumerate(blocks):
        for successor in block.successors:
            depths = tree.innermost[index].depth, tree.innermost[successor].depth
            if depths[1] and not depths[0]:
                last = block.ops[-1]
                entering.add(last.line + (last.kind is not Kind.BRANCH))
            elif depths[0] and not depths[1] and blocks[successor].ops:
                leaving.add(blocks[successor].ops[0].line)
    if any(op.line in entering | leaving for op in pinned):
        return
    for name, (inside, outside) in _PRIORITIES.items():
        if not entering or (own and inside):
            continue
        editor = Editor(text.split("\n"))
        for line in sorted(leaving) if inside else sorted({first_line, *leaving}):
            editor.insert(line, f"\ts_setprio {outside}")
        for line in sorted(entering):
            editor.insert(line, f"\ts_setprio {inside}")
        yield f"priority for the waves {name} loops", editor.text()
