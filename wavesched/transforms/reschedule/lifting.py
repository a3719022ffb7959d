"""A body of finished code as a problem for the solver, with its renameable webs made virtual."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Op, Register
from wavesched.ir.lane_liveness import VECTOR_FILES
from wavesched.ir.opcodes import DS, MEMORY, Kind
from wavesched.ir.region import FILES, Edge, Group, Instruction, Region
from wavesched.model.groups.hints import KeptPipeline
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.problem import Problem
from wavesched.model.throughput.paths import LoopPath
from wavesched.transforms.reschedule.bodies import Kernel, Run
from wavesched.transforms.reschedule.memory_order import Ordering, memory_orderings
from wavesched.transforms.reschedule.webs import RunValues, Web, values_of

_PLAIN = Instruction(id="", kind=Kind.UNKNOWN, invariant=True)
_M0 = Register("m0", 0, 1, "special")


@dataclass(frozen=True, eq=False)
class LiftedRun:
    run: Run
    values: RunValues
    nodes: range  # also the positions that they take in every order


@dataclass(frozen=True, eq=False)
class Lifted:
    path: LoopPath
    problem: Problem
    originals: list[Op]  # by node; a node that is no instruction has an empty mnemonic
    runs: list[LiftedRun]


def lift(kernel: Kernel, path: LoopPath, pipelines: Sequence[KeptPipeline]) -> Lifted:
    builder, runs = _Builder(kernel), []
    for run in kernel.runs_in(path.ops):
        values = values_of(run, kernel)
        runs.append(LiftedRun(run, values, builder.add_run(run, values, path)))
    is_loop, written = path.depth > 0, [one.run.ops for one in runs]
    are_apart = kernel.addresses.are_apart
    builder.order(memory_orderings(written, is_loop, kernel.guards, are_apart, kernel.machine))
    builder.order(ordering for ops in written for ordering in _around_priorities(ops))
    own = [one for one in pipelines if any(op in builder.ids for op in one.ops)]
    region = Region.of_ops(
        builder.ops,
        builder.instructions,
        phase="post-ra",
        loop=is_loop,
        edges=tuple(builder.edges),
        bundles=tuple(builder.bundles),
        groups=tuple(builder.groups(own)),
    )
    problem = replace(
        Problem.of(region, kernel.machine), slots_wanted=sum(one.wanted for one in own)
    )
    return Lifted(path, problem, builder.originals, runs)


def _around_priorities(ops: Sequence[Op]) -> Iterator[Ordering]:
    """An author's `s_setprio` keeps the matrix and memory instructions that it was meant for."""
    since: list[Op] = []
    latest = None
    for op in ops:
        if op.mnemonic == "s_setprio":
            yield from (Ordering(earlier, op) for earlier in since)
            since, latest = [op], op
        elif op.kind in MEMORY or op.kind in (Kind.MFMA, Kind.BARRIER):
            yield from [Ordering(latest, op)] if latest else []
            since.append(op)


@dataclass
class _Builder:
    kernel: Kernel
    ops: list[Op] = field(default_factory=list)
    originals: list[Op] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    bundles: list[tuple[str, ...]] = field(default_factory=list)
    ids: dict[Op, str] = field(default_factory=dict)
    names: dict[Web, str] = field(default_factory=dict)

    def add_run(self, run: Run, values: RunValues, path: LoopPath) -> range:
        kernel, first = self.kernel, len(self.ops)
        masked = {op for stretch in run.stretches for op in stretch}
        for place, op in enumerate(run.ops):
            for line, mask in kernel.sched_barriers_above(op) if place else ():
                self._add(barrier := Op("", "", Kind.SCHED_BARRIER, line=line), barrier, mask=mask)
            if not kernel.is_derived(op):
                is_pinned = op in kernel.pinned and not (op in masked and op.kind is Kind.BRANCH)
                self._add(op, self._as_node(op, values, op in masked), pinned=is_pinned)
        last = len(self.ops)
        # What an inner loop reads must have arrived, or it would wait there instead.
        needed = kernel.read_by_loops_after(run, path.depth)
        end = Op("", "", Kind.BOUNDARY if needed else Kind.META, uses=needed)
        self._add(end, end, pinned=True, issue_cycles=0)
        for whole in (*run.stretches, *kernel.statements(run)):
            self.bundles.append(tuple(self.ids[op] for op in whole if op in self.ids))
        return range(first, last)

    def order(self, orderings: Iterable[Ordering]) -> None:
        for earlier, later, awaits, carried in orderings:
            if earlier in self.ids and later in self.ids:
                self.edges.append(
                    Edge.model_construct(
                        source=self.ids[earlier],
                        target=self.ids[later],
                        kind="data" if awaits else "order",
                        carried=carried,
                    )
                )

    def groups(self, pipelines: Sequence[KeptPipeline]) -> Iterator[Group]:
        for sync, (pipeline, ops, _) in enumerate(pipelines):
            members = tuple(self.ids[op] for op in ops if op in self.ids)
            for group in pipeline.groups:
                if group.capacity:
                    yield Group.model_construct(
                        mask=group.mask, size=group.size, sync=sync, members=members
                    )

    def _add(self, original: Op, node: Op, **fields: object) -> None:
        machine = self.kernel.machine
        if original.kind is Kind.WAIT:
            fields["waits"] = wait_counts(original, machine)
        elif original.kind is Kind.NOP:
            fields["issue_cycles"] = nop_states(original, rules_for(machine).rule_set.longest_nop)
        self.ids[original] = name = str(len(self.ops))
        # Accesses count as invariant, as `memory_orderings` alone says what they may not cross.
        self.instructions.append(_PLAIN.model_copy(update={"id": name, **fields}))
        self.originals.append(original)
        self.ops.append(node)

    def _as_node(self, op: Op, values: RunValues, is_masked: bool) -> Op:
        """A masked stretch leaves EXEC as it was, so from outside it only reads it."""
        named = [
            self._virtual(register, value.web) for register, value in values.operands.get(op, ())
        ]
        results = sum(register.file in FILES for register in op.defs)
        tied = sum(register.file in FILES for register in op.uses) - len(named) + results
        defs = _with_numbered(op.defs, named[:results])
        uses = _with_numbered(op.uses, named[results:] + named[:tied])
        if op.kind in DS and self.kernel.machine.generation < 9:  # M0 bounds the address
            uses += (_M0,)
        if is_masked:
            defs = tuple(register for register in defs if register.name != "exec")
        unread = self.kernel.liveness.unread.get(op, set())
        clobbers = tuple(
            register
            for register in defs
            if register.file not in VECTOR_FILES
            and register != _M0
            and unread.issuperset(register.reg_units())
        )
        is_plain = op.mnemonic == "s_setprio" or (is_masked and op.kind is Kind.BRANCH)
        kind = Kind.SALU if is_plain else op.kind
        return replace(op, kind=kind, defs=defs, uses=uses, clobbers=clobbers)

    def _virtual(self, register: Register, web: Web) -> Register:
        if web.is_fixed:
            return register
        return register._replace(name=self.names.setdefault(web, f"%{len(self.names)}"))


def _with_numbered(
    registers: Sequence[Register], numbered: Sequence[Register]
) -> tuple[Register, ...]:
    remaining = iter(numbered)
    return tuple(next(remaining, r) if r.file in FILES else r for r in registers)
