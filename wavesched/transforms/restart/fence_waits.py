"""Keeps LLVM from dropping the wait of a fence inside a loop.

A fence becomes soft waits. SIInsertWaitcnts deletes a soft wait for good if nothing is pending the
first time it gets there, before it has followed any back edge. An access of the previous iteration
is then never awaited. So where such an access can reach a soft wait, a hard one is added.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from wavesched.configs.machine import Machine
from wavesched.formats.edits import INDENT, Editor
from wavesched.formats.mir.reader import register_operand, resolve_register
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of, unbundled
from wavesched.ir.opcodes import DS, VECTOR_ALU, VMEM, Kind

_READERS = VECTOR_ALU | VMEM | DS | {Kind.SALU, Kind.EXPORT}
_MOST_PENDING = 63
# The youngest access of each sort is all that a wait has to know of.
_ANY, _CARRIED, _TO_LDS, _CARRIED_TO_LDS = "any", "carried", "to LDS", "carried to LDS"


@dataclass
class _Pending:
    """What is in flight on one counter. An age is the number of accesses issued since."""

    youngest: dict[str, int] = field(default_factory=dict)  # on some path
    results: dict[RegUnit, int] = field(default_factory=dict)  # on every path

    def issue(self, sorts: list[str], results: list[RegUnit]) -> None:
        self.youngest = {sort: min(age + 1, _MOST_PENDING) for sort, age in self.youngest.items()}
        self.results = {r: age + 1 for r, age in self.results.items() if age < _MOST_PENDING}
        self.youngest |= dict.fromkeys(sorts, 0)
        self.results |= dict.fromkeys(results, 0)

    def wait(self, count: int) -> None:
        self.youngest = {sort: age for sort, age in self.youngest.items() if age < count}
        self.results = {result: age for result, age in self.results.items() if age < count}

    def copy(self, over_back_edge: bool = False) -> "_Pending":
        youngest = dict(self.youngest)
        for sort, carried in (_ANY, _CARRIED), (_TO_LDS, _CARRIED_TO_LDS):
            if over_back_edge and sort in youngest:
                youngest[carried] = youngest[sort]
        return _Pending(youngest, self.results.copy())

    def merged(self, other: "_Pending") -> "_Pending":
        youngest = other.youngest | {
            sort: min(age, other.youngest.get(sort, age)) for sort, age in self.youngest.items()
        }
        both = self.results.keys() & other.results.keys()
        return _Pending(youngest, {r: max(self.results[r], other.results[r]) for r in both})


_State = dict[str, _Pending]
_COUNTERS = ("vm", "vs", "lgkm", "x", "sample", "bvh")


def with_fence_waits(mir: str, function: Function, machine: Machine) -> str:
    """`mir` with a hard wait above each soft wait or fence of `function` that needs one."""
    editor = Editor(mir.split("\n"))
    for op, needed in _Analysis(function, machine).endangered().items():
        editor.insert(op.line, *(INDENT + _hard_wait(c, n, machine) for c, n in needed.items()))
    return editor.text()


class _Analysis:
    def __init__(self, function: Function, machine: Machine) -> None:
        self.function, self.machine = function, machine
        # A flat access may finish on either of two counters, so only a wait for zero tells.
        self.counts_in_order = not any(op.mnemonic.startswith("flat") for op in function.ops())

    def endangered(self) -> dict[Op, dict[str, int]]:
        """The soft waits that an access reaches over a back edge, and the counts that it needs."""
        blocks, order = self.function.blocks, _reverse_post_order(self.function)
        rank = {block: place for place, block in enumerate(order)}
        entering = {0: {counter: _Pending() for counter in _COUNTERS}}
        found: dict[Op, dict[str, int]] = {}
        dirty = {0}
        while dirty:
            dirty.remove(block := min(dirty, key=rank.__getitem__))
            state = {counter: pending.copy() for counter, pending in entering[block].items()}
            for op in unbundled(blocks[block].ops):
                if needed := self._step(op, state):
                    found[op] = found.get(op, {}) | needed
            for successor in blocks[block].successors:
                arriving = {c: p.copy(rank[successor] <= rank[block]) for c, p in state.items()}
                if known := entering.get(successor):
                    arriving = {c: pending.merged(known[c]) for c, pending in arriving.items()}
                if arriving != known:
                    entering[successor] = arriving
                    dirty.add(successor)
        return found

    def _step(self, op: Op, state: _State) -> dict[str, int]:
        if op.mnemonic == "s_waitcnt_lds_direct":
            return self._wait_for_copies(state["vm"])
        if op.kind in (Kind.WAIT, Kind.FENCE):
            return self._wait(op, state)
        if op.kind in _READERS and any(pending.results for pending in state.values()):
            read = list(self._read_by(op))
            for pending in state.values():
                if ages := [pending.results[r] for r in read if r in pending.results]:
                    pending.wait(min(ages))
        for pending in state.values() if op.defs else ():
            for reg_unit in reg_units_of(op.defs) if pending.results else ():
                pending.results.pop(reg_unit, None)
        sorts = [_ANY, _TO_LDS] if op.kind is Kind.VMEM_ATOMIC and "_lds" in op.mnemonic else [_ANY]
        results = list(reg_units_of(r for r in op.defs if r.file != "special"))
        for counter in _counters_of(op, self.machine):
            state[counter].issue(sorts, [] if counter == "x" else results)
        return {}

    def _wait(self, op: Op, state: _State) -> dict[str, int]:
        counts = {c: n for c, n in _counts_of(op, self.machine).items() if c in state}
        # An access that has finished has had its address translated.
        if not any(_CARRIED in state[counter].youngest for counter in ("vm", "vs")):
            state["x"].youngest.pop(_CARRIED, None)
        is_soft = op.kind is Kind.FENCE
        needed = {c: n for c, n in counts.items() if is_soft and _CARRIED in state[c].youngest}
        for counter, count in counts.items():
            if count == 0 or self.counts_in_order:
                state[counter].wait(count)
        return needed

    def _wait_for_copies(self, pending: _Pending) -> dict[str, int]:
        """LLVM turns this marker into a wait for the copies into LDS that are pending."""
        if _TO_LDS not in pending.youngest:
            return {}
        count = min(pending.youngest[_TO_LDS], _MOST_PENDING - 1) if self.counts_in_order else 0
        needed = {"vm": count} if _CARRIED_TO_LDS in pending.youngest else {}
        pending.wait(count)
        return needed

    def _read_by(self, op: Op) -> Iterator[RegUnit]:
        """Only the operands that LLVM is sure to wait for."""
        written = set(reg_units_of(op.defs)) if "_d16" in op.mnemonic else set()
        for operand in filter(None, map(register_operand, op.operands)):
            if operand.flags <= {"killed", "renamable", "internal"}:
                register = resolve_register(operand, self.function.virtual_registers)
                yield from set(register.reg_units()) - written if register else ()


def _reverse_post_order(function: Function) -> list[int]:
    """The order in which LLVM first visits the blocks."""
    order, seen, path = [], {0}, [(0, iter(function.blocks[0].successors))]
    while path:
        successors = path[-1][1]
        if (child := next((other for other in successors if other not in seen), None)) is None:
            order.append(path.pop()[0])
        else:
            seen.add(child)
            path.append((child, iter(function.blocks[child].successors)))
    return order[::-1]


def _counters_of(op: Op, machine: Machine) -> list[str]:
    """Scalar loads are left out, as no fence has to wait for them."""
    if op.kind is Kind.CALL:  # a callee may return with stores in flight
        return ["vs"] if machine.generation >= 10 else []
    if op.kind not in VMEM:
        return ["lgkm"] if op.kind in DS else []
    counters = ["x"] * bool(machine.family.xcnt_cycles) + ["lgkm"] * op.mnemonic.startswith("flat")
    if "async" in op.mnemonic or "tensor" in op.mnemonic:
        return counters
    if machine.generation >= 12 and op.mnemonic.startswith("image_bvh"):
        return [*counters, "bvh"]
    if machine.generation >= 12 and op.mnemonic.startswith(("image_sam", "image_gat", "image_ms")):
        return [*counters, "sample"]
    returns = any(register.file != "special" for register in op.defs) or "_lds" in op.mnemonic
    return [*counters, "vm" if returns or machine.generation < 10 else "vs"]


def _counts_of(op: Op, machine: Machine) -> dict[str, int]:
    for counter in "sample", "bvh":
        if op.mnemonic.startswith(f"s_wait_{counter}cnt"):
            return {counter: int(op.operands[0])}
    if op.mnemonic == "atomic_fence" and "mmra " in op.text:  # Triton's, which order only LDS
        return {"lgkm": 0}
    return {str(counter): count for counter, count in wait_counts(op, machine).items()}


def _hard_wait(counter: str, count: int, machine: Machine) -> str:
    if machine.generation >= 12:
        name = {"vm": "load", "vs": "store", "lgkm": "ds"}.get(counter, counter)
        return f"S_WAIT_{name.upper()}CNT {count}"
    if counter == "vs":
        return f"S_WAITCNT_VSCNT undef $sgpr_null, {count}"
    return f"S_WAITCNT {waitcnt_immediate(machine, **{counter: count})}"


def waitcnt_immediate(machine: Machine, vm: int = 63, lgkm: int = 63) -> int:
    """The operand of s_waitcnt before gfx12. A field of all ones waits for nothing."""
    if machine.generation == 11:
        return vm << 10 | lgkm << 4 | 7
    lgkm = lgkm if machine.generation == 10 else min(lgkm, 15)
    vm = vm if machine.generation >= 9 else min(vm, 15)
    return vm >> 4 << 14 | lgkm << 8 | 7 << 4 | vm & 15
