"""A function's control flow in a normal form, as a graph of straight runs.

Blocks that always follow one another are joined. So is code that a branch skips when EXEC is
zero, which stays marked. Instructions may then move across such code, and the branch may go,
without a change to the graph. An edge that has no run of its own gets an empty one, since one
compile may put copies there.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto

from wavesched.ir.code import Function, Op
from wavesched.ir.loops import LoopTree, find_loops
from wavesched.ir.opcodes import Kind

# Each conditional branch: what it tests, and whether it is taken when that is not zero.
CONDITIONS = {
    "s_cbranch_scc1": ("scc", True),
    "s_cbranch_scc0": ("scc", False),
    "s_cbranch_vccnz": ("vcc", True),
    "s_cbranch_vccz": ("vcc", False),
    "s_cbranch_execnz": ("exec", True),
    "s_cbranch_execz": ("exec", False),
}


class Mark(Enum):
    SKIP = auto()  # what follows, up to the matching RESUME, is skipped if EXEC is zero
    RESUME = auto()
    SECOND_ENTRY = auto()  # firmware that preloads a kernel's arguments starts it here
    TRAP = auto()  # stands for code that can only end in one


@dataclass(eq=False)
class Run:
    """`items` holds no direct branch."""

    items: list[Op | Mark]
    successors: list["Run"] = field(default_factory=list)
    branch: Op | None = None
    is_inverted: bool = False  # whether the branch leads to the first successor on a zero
    position: int = 0  # in an order in which only the edges of loops lead backward
    # The runs that lead here, each with the place of this one among its successors.
    edges: list[tuple["Run", int]] = field(default_factory=list)


@dataclass(frozen=True)
class Flow:
    runs: list[Run]  # by position. No edge leads to the first.
    loops: LoopTree

    @property
    def shape(self) -> list[list[int]]:
        return [[successor.position for successor in run.successors] for run in self.runs]

    def dominator_of(self, run: Run) -> Run:
        """The last run on every path to this one, without going round a loop."""
        found = {source for source, _ in run.edges if source.position < run.position}
        while len(found) > 1:
            found.remove(last := max(found, key=lambda one: one.position))
            found.update(source for source, _ in last.edges if source.position < last.position)
        return found.pop()


def flow_of(function: Function, doomed: Collection[int] = ()) -> Flow:
    """The `doomed` blocks are replaced by a trap."""
    blocks = [_run_of(block.ops) for block in function.blocks]
    for run, block in zip(blocks, function.blocks, strict=True):
        run.successors = [blocks[index] for index in block.successors]
        if run.branch and len(run.successors) < 2:
            run.items, run.branch = [*run.items, *[run.branch] * _may_leave(run, function)], None
        elif run.branch and not CONDITIONS[run.branch.mnemonic][1]:
            run.successors.reverse()
    for index in doomed:
        blocks[index].items, blocks[index].successors, blocks[index].branch = [Mark.TRAP], [], None
    if (function.descriptor or {}).get("user_sgpr_kernarg_preload_length"):
        _mark_second_entry(function, blocks)
    entry = Run([], blocks[:1])
    _join(_ordered(entry))
    _regularize_branches(_flow_from(entry))
    return _flow_from(entry)


def _flow_from(entry: Run) -> Flow:
    runs = _ordered(entry)
    return Flow(runs, find_loops([[one.position for one in run.successors] for run in runs]))


def _regularize_branches(flow: Flow) -> None:
    """The edge that stays in a loop comes first, however the loop's test is written."""
    for run in (run for run in flow.runs if run.branch):
        loop = flow.loops.innermost[run.position]
        if loop.depth and [one.position in loop.all_blocks for one in run.successors] == [
            False,
            True,
        ]:
            run.successors.reverse()
            run.is_inverted = True
        run.successors = [Run([], [one]) if len(one.edges) > 1 else one for one in run.successors]


def _run_of(ops: list[Op]) -> Run:
    last = ops[-1] if ops and ops[-1].kind is Kind.BRANCH else None
    if last and last.mnemonic in CONDITIONS:
        return Run(list(ops[:-1]), branch=last)
    return Run(list(ops[:-1] if last and last.mnemonic == "s_branch" else ops))


def _may_leave(run: Run, function: Function) -> bool:
    """A last branch may fall off the end of the function. Any other leads to one place."""
    return run.branch in function.blocks[-1].ops[-1:]


def _mark_second_entry(function: Function, blocks: list[Run]) -> None:
    """The header either loads the arguments and branches, or stops the wave."""
    header, first = function.blocks[0].ops, blocks[0]
    if header and header[0].mnemonic in ("s_trap", "s_endpgm"):
        first.items.insert(1, Mark.SECOND_ENTRY)
        if header[0].mnemonic == "s_endpgm":
            first.successors = blocks[1:2]
    else:
        first.items.append(Mark.SECOND_ENTRY)


def _ordered(entry: Run) -> list[Run]:
    """The runs that can be reached, in reverse postorder. This sets their positions and edges."""
    finished: list[Run] = []
    seen, pending = {entry}, [(entry, iter(entry.successors))]
    while pending:
        run, successors = pending[-1]
        if child := next((one for one in successors if one not in seen), None):
            seen.add(child)
            pending.append((child, iter(child.successors)))
        else:
            finished.append(pending.pop()[0])
    runs = finished[::-1]
    for position, run in enumerate(runs):
        run.position, run.edges = position, []
    for run in runs:
        for slot, successor in enumerate(run.successors):
            successor.edges.append((run, slot))
    return runs


def _join(runs: list[Run]) -> None:
    """Inner skips go first. Of the edges, only their number is kept right meanwhile."""
    followers: dict[Run, Run] = {}
    for run in reversed(runs):
        if run.branch and CONDITIONS[run.branch.mnemonic][0] == "exec":
            body, after = run.successors
            if len(body.edges) == 1 and body.successors == [after]:
                run.items += Mark.SKIP, *_items_from(body, followers), Mark.RESUME
                run.successors, run.branch = [after], None
                after.edges.pop()
        if len(run.successors) == 1 and len((following := run.successors[0]).edges) == 1:
            followers[run] = following
            run.successors, run.branch = following.successors, following.branch
    for run in runs:
        run.items = _items_from(run, followers)


def _items_from(run: Run, followers: dict[Run, Run]) -> list[Op | Mark]:
    items = list(run.items)
    while run in followers:
        run = followers.pop(run)
        items += run.items
    return items
