"""Blocks that a correct run never reaches, because every path through them ends in a trap."""

from collections.abc import Collection, Iterable, Sequence

from wavesched.ir.calls import call_targets
from wavesched.ir.code import Block, Function, Op
from wavesched.ir.graphs import reachable
from wavesched.ir.opcodes import Kind

# These are known by name, since their code may be in another module.
_NEVER_RETURN = frozenset({"abort", "__assert_fail", "__assertfail"})


def never_returning(functions: Sequence[Function]) -> frozenset[str]:
    """The names of the functions that can only end in a trap."""
    found: set[str] = set()
    callers: dict[str, list[Function]] = {}
    for function in functions:
        for callee in set(call_targets(function).values()):
            callers.setdefault(callee, []).append(function)
    pending = list(functions)
    while pending:
        function = pending.pop()
        if function.name not in found and 0 in cold_blocks(function, found):
            found.add(function.name)
            pending += callers.get(function.name, ())
    return frozenset(found)


def cold_blocks(function: Function, no_return: Collection[str] = ()) -> set[int]:
    """The blocks that a correct run never reaches. They include the entry if it never returns.

    After a trap that only some lanes reach, LLVM's code seems to go on. Those edges are ignored.
    """
    blocks, sources = function.blocks, function.predecessors()
    fatal_calls = {
        call
        for call, callee in call_targets(function).items()
        if callee in no_return or callee in _NEVER_RETURN
    }
    fatal = {
        index
        for index, block in enumerate(blocks)
        if any(op in fatal_calls or _is_trap(op) for op in block.ops)
        or (not block.successors and block.ops and block.ops[-1].kind is Kind.CALL)
    }
    if not fatal:
        return fatal
    fatal |= {
        source
        for trap in fatal
        for source in sources[trap]
        if _always_branches(blocks[source], [blocks[other] for other in sources[source]])
    }

    def onward(block: int) -> Iterable[int]:
        return () if block in fatal else blocks[block].successors

    def backward(block: int) -> Iterable[int]:
        return (source for source in sources[block] if source not in fatal)

    everything = set(range(len(blocks)))
    may_trap = reachable(fatal, backward)
    doomed = may_trap - reachable(everything - may_trap, backward)
    afterward = reachable(fatal, lambda block: blocks[block].successors)
    return doomed | (afterward - reachable([0], onward))


def _is_trap(op: Op) -> bool:
    """Trap 2 is `llvm.trap`. The debugger's traps return. MIR marks where lanes cannot arrive."""
    if op.mnemonic == "si_masked_unreachable":
        return True
    return op.mnemonic == "s_trap" and op.text.split()[-1] in ("2", "0x2")


def _always_branches(block: Block, sources: list[Block]) -> bool:
    """Whether its `s_cbranch_execnz` is sure to be taken. That is how gfx11 jumps to a trap."""
    if not any(op.mnemonic == "s_cbranch_execnz" for op in block.ops[-2:]):
        return False
    masks = [op for op in block.ops if any(register.name == "exec" for register in op.defs)]
    if masks:
        return masks[-1].mnemonic in ("s_or_b32", "s_or_b64")
    return all(source.ops and source.ops[-1].kind is Kind.BRANCH for source in sources)
