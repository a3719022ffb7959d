"""Gives the first turn to the waves that are in one phase of a kernel.

A SIMD serves its oldest wave first, whatever that wave is doing. So an old wave's epilogue or
softmax can hold up a young wave's MFMAs, and an old wave's loop can starve a young wave's first
loads. Which costs most depends on the kernel. Priority changes only when instructions issue.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from wavesched.formats.edits import Editor
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import Kind
from wavesched.model.hazards.pinned import pinned_code
from wavesched.model.throughput.paths import LoopPath
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.ranking import cost_of

_PRIORITIES = {"in": (1, 0), "outside": (0, 3)}  # in loops and outside them
_MATRIX_PRIORITY = 2
_LEAST_GAIN = 1.005
_LONG_STRETCH = 16  # vector instructions; two MFMAs cannot hide so many


def prioritised(parent: Candidate, contest: Contest) -> list[Candidate]:
    """The versions that gain clearly, as any gain rests on how the hardware takes turns."""
    if not (parent.function.is_kernel and parent.estimate.lives.overlaps):
        return []

    def pinned(candidate: Candidate) -> Collection[Op]:
        return pinned_code(candidate.program, contest.machine)

    def gains(start: Candidate, versions: Iterable[tuple[str, str]]) -> list[Candidate]:
        made = (contest.admit_finished(name, start, text) for name, text in versions)
        bar = cost_of(start.estimate) / _LEAST_GAIN
        return [replace(one, keeps_order=True) for one in made if cost_of(one.estimate) < bar]

    found = gains(parent, with_priorities(parent.assembly, parent.function, pinned(parent)))
    if any(op.mnemonic == "s_setprio" for op in parent.function.ops()):
        return found
    best = min([parent, *found], key=lambda one: cost_of(one.estimate))
    text = with_matrix_first(best.assembly, best.function, best.estimate.paths, pinned(best))
    return found + gains(best, [("priority for MFMAs", text)])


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
    if 0 in own:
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


def with_matrix_first(
    text: str, function: Function, paths: Sequence[LoopPath], pinned: Collection[Op]
) -> str:
    """Raises the priority for each run of MFMAs that long stretches of vector code set apart.

    An MFMA needs the VALU for only a moment, so the other waves lose little by giving way.
    """
    editor, usual = Editor(text.split("\n")), _priorities_in_force(function)
    for path in paths:
        for first, last in _matrix_phases(path):
            is_editable = all(op.own_line and op not in pinned for op in (first, last))
            if is_editable and usual[first] == usual[last] < _MATRIX_PRIORITY:
                editor.insert(first.line, f"\ts_setprio {_MATRIX_PRIORITY}")
                editor.insert(last.line + 1, f"\ts_setprio {usual[last]}")
    return editor.text()


def _priorities_in_force(function: Function) -> dict[Op, int]:
    """By the order of the text, which is all that `with_priorities` needs."""
    priority, found = 0, {}
    for op in function.ops():
        found[op] = priority = int(op.operands[0]) if op.mnemonic == "s_setprio" else priority
    return found


def _matrix_phases(path: LoopPath) -> list[tuple[Op, Op]]:
    """The first and last MFMA of each. There are none in a loop that is one phase all round."""
    phases: list[tuple[Op, Op]] = []
    stretch = leading = 0
    for op in path.ops:
        stretch += _LONG_STRETCH * (op in path.resumes)
        if op.kind is Kind.MFMA:
            leading = leading if phases else stretch
            goes_on = phases and stretch < _LONG_STRETCH
            phases.append((phases.pop()[0] if goes_on else op, op))
            stretch = 0
        stretch += op.kind in (Kind.VALU, Kind.TRANS)
    return phases if len(phases) > 1 or leading + stretch >= _LONG_STRETCH else []
