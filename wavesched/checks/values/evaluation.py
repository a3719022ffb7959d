"""Evaluates the instructions of one straight run on symbolic values."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.checks.values.diagrams import ALL, Lanes
from wavesched.checks.values.effects import Effect, Role, Space, role_of, spaces_of
from wavesched.checks.values.flow import CONDITIONS, Mark, Run
from wavesched.checks.values.graph import LOGIC, SELECT, SPILLED, Content, Graph, Layer, Mask, Node
from wavesched.checks.values.normal_forms import steps_of
from wavesched.checks.values.places import Places
from wavesched.checks.values.spelling import LOCAL_LABEL, is_padding
from wavesched.checks.values.steps import (
    AND,
    EXEC,
    M0,
    SCC,
    VCC,
    VCCZ,
    VECTOR_FILES,
    Action,
    Reach,
    Source,
    Step,
)
from wavesched.ir.code import Op, Register, RegUnit
from wavesched.ir.opcodes import DS, GETS_PC, VMEM, Kind

State = dict[RegUnit, Content]


@dataclass
class Setting:
    """What the runs of one function share."""

    graph: Graph
    generation: int
    places: Places
    launched: Lanes  # EXEC on entry
    hides_operands: bool  # whether any vector instruction may use other registers than it names
    execs: dict[Lanes, Node] = field(default_factory=dict)  # the first value of each known word
    made: dict[Op, Node] = field(default_factory=dict)


class Skip(NamedTuple):
    taken: Node  # all ones if the skipped code runs, and otherwise zero
    lanes: Lanes  # EXEC at its start
    scalars: dict[RegUnit, tuple[Node, Op]]  # those that it writes: the old value, and the writer


class Event(NamedTuple):
    """An instruction that a memory counter sees, or that has an effect."""

    op: Op
    guard: Node | None
    effect: Effect | None


class Evaluation:
    def __init__(self, setting: Setting, run: Run, state: State) -> None:
        self.setting, self.graph, self.run, self.state = setting, setting.graph, run, state
        self.events: list[Event] = []
        self._exec = EXEC[: self.graph.wave_size // 32]
        self._skips: list[Skip] = []
        self._passed: Counter[Hashable] = Counter()
        self._is_indexing = False
        self._pc: Hashable = None
        self._active = self._active_lanes()

    def evaluate(self) -> None:
        for index, item in enumerate(self.run.items):
            if item is Mark.SKIP:
                self._start_skip()
            elif item is Mark.RESUME:
                self._end_skip()
            elif item is Mark.SECOND_ENTRY:
                self._read_everything(_pseudo_op("the second entry"), self.setting.places.units)
            elif item is Mark.TRAP:
                return
            elif not is_padding(item):
                self._evaluate(item, index)
            elif item.kind is Kind.WAIT:
                self.events.append(Event(item, self._guard, None))
        if branch := self.run.branch:
            self._test(branch)
        elif not self.run.successors:
            self._leave()

    @property
    def _guard(self) -> Node | None:
        return self._skips[-1].taken if self._skips else None

    def _node(self, label: Hashable, inputs: Sequence[Node], op: Op | None = None) -> Node:
        return self.graph.add(Node(label, inputs, self.run.position, op))

    def _scalar(self, unit: RegUnit) -> Node:
        value = self.state[unit]
        assert isinstance(value, Node)
        return value

    def _both(self, first: Node, second: Node, op: Op | None = None) -> Node:
        node = self._node((LOGIC, AND), (first, second), op)
        node.commutes = True
        return node

    def _active_lanes(self) -> Mask:
        """The lanes that vector instructions run in: none, if this code is skipped."""
        mask = self.graph.mask([self._scalar(unit) for unit in self._exec])
        if (guard := self._guard) and not self.graph.sets.covers(
            self.graph.bits(guard), mask.lanes
        ):
            return self.graph.mask([self._both(word, guard) for word in mask.words])
        return mask

    def _start_skip(self) -> None:
        graph, active = self.graph, self._active
        taken = self._node("any", active.words)
        bits = graph.unknown_bits(taken)
        for word in active.words:
            bits = graph.sets.either(bits, graph.bits(word))
        graph.know(taken, bits)
        self._skips.append(Skip(taken, active.lanes, {}))

    def _end_skip(self) -> None:
        taken, _, scalars = self._skips.pop()
        for unit, (old, op) in scalars.items():
            new, self.state[unit] = self._scalar(unit), old
            if new is not old:
                self._write_scalar(unit, self._node(SELECT, (taken, new, old), op), op)
        self._active = self._active_lanes()

    def _evaluate(self, op: Op, index: int) -> None:
        role, setting = role_of(op), self.setting
        if op.mnemonic in ("s_set_gpr_idx_on", "s_set_gpr_idx_off"):
            self._is_indexing = op.mnemonic.endswith("_on")
        is_indexed = op.kind is Kind.BOUNDARY and op.mnemonic.startswith(("v_movrel", "v_swaprel"))
        if role is Role.OPAQUE and not is_indexed:
            self._overwrite_everything(op, setting.places.units)
            return
        if is_indexed or ((self._is_indexing or setting.hides_operands) and _uses_vectors(op)):
            named = (unit for one in op.defs + op.uses for unit in one.reg_units())
            self._overwrite_everything(
                op, list(dict.fromkeys([*named, *setting.places.indexed, M0]))
            )
            return
        if slot := setting.places.slots.get(op):
            self._spill_or_reload(op, slot)
            return
        writes = []
        for step in steps_of(op, setting.generation, self.graph.wave_size):
            if "@" in op.text or op.mnemonic.startswith(GETS_PC):
                step = step._replace(label=(step.label, self._place_in_code(op, index)))
            values = self._values(op, step, role)
            writes += [(*written, step) for written in zip(step.results, values, strict=True)]
        if op.kind is Kind.DS_PERMUTE:
            self.events.append(Event(op, self._guard, None))
        for unit, value, step in writes:
            if unit[0] in VECTOR_FILES:
                self._write_vector(unit, value, op, step)
            else:
                assert isinstance(value, Node)
                self._write_scalar(unit, value, op)
        self._note_flags([unit for unit, _, _ in writes if unit[0] in ("exec", "vcc")], op)

    def _spill_or_reload(self, op: Op, slot: Register) -> None:
        source, result = (slot, op.defs[0]) if op.defs else (op.uses[0], slot)
        for old, new in zip(source.reg_units(), result.reg_units(), strict=False):
            self._cover(new, self._active, self.state[old], op)
        self.events.append(Event(op, self._guard, None))

    def _note_flags(self, written: Sequence[RegUnit], op: Op) -> None:
        if not written:
            return
        if EXEC[0] in written or EXEC[1] in written:
            self._active = self._active_lanes()
        if self.setting.generation < 10 and (halves := sum(unit in written for unit in VCC)):
            reflected = VCC if halves == 2 else (*VCC, VCCZ)
            self._write_scalar(VCCZ, self._node("any", list(map(self._scalar, reflected)), op), op)

    def _place_in_code(self, op: Op, index: int) -> Hashable:
        """An offset from the PC is right only at one distance from one `s_getpc`."""
        items = self.run.items
        if op.mnemonic.startswith(GETS_PC):
            texts = (one.text for one in items[index + 1 : index + 5] if isinstance(one, Op))
            symbol = next((text.split("@")[0].split()[-1] for text in texts if "@" in text), "")
            self._passed[symbol] += 1
            self._pc = self.run.position, symbol, self._passed[symbol]
            return self._pc
        if "rel" not in op.text.partition("@")[2]:
            return None
        between: list[str] = []
        for one in reversed(items[max(0, index - 8) : index]):
            if isinstance(one, Op) and one.mnemonic.startswith(GETS_PC):
                return self._pc, tuple(between)
            between.append(one.text.split()[0] if isinstance(one, Op) else "")
        return op  # which equals nothing in another function

    def _values(self, op: Op, step: Step, role: Role) -> Sequence[Content]:
        if step.action is Action.READ_LANE:
            return [self._read_lane(op, step)]
        if step.action in (Action.COPY, Action.WRITE_LANE):
            place = step.sources[0].place
            return [self.graph.constant(place) if isinstance(place, int) else self.state[place]]
        label = (LOGIC, step.label) if step.action is Action.LOGIC else step.label
        inputs = [self._read(source, op) for source in step.sources]
        node = Node(label, inputs, self.run.position, op, step.sources, step.commutes)
        self.setting.made.setdefault(op, self.graph.add(node))
        if role is not Role.PURE:
            self._record(op, role, node)
        count = len(step.results)
        if step.action is Action.COMPARE:
            words = enumerate(self._active.words)
            mask = [self._both(self._node(i, (node,), op), word, op) for i, word in words]
            return mask * (count // len(mask))
        return [node, *(self._node(i, (node,), op) for i in range(1, count))][:count]

    def _read(self, source: Source, op: Op) -> Node:
        place, reach, modifier = source
        if isinstance(place, int):
            value = self.graph.constant(place)
        elif isinstance(content := self.state[place], Node):
            value = content
        else:
            value = self.graph.read(content, self._lanes(reach))
        if modifier:
            value = self._node(modifier, (value,), op)
            value.sources = (source,)
        return value

    def _lanes(self, reach: Reach) -> Lanes:
        graph, active = self.graph, self._active.lanes
        if reach is Reach.ACTIVE:
            return active
        if reach is Reach.EVERY_LANE:
            return ALL
        if reach is Reach.FIRST_LANE:
            some = self.setting.launched, *(skip.lanes for skip in self._skips)
            is_occupied = any(graph.sets.covers(active, lanes) for lanes in some)
            return active if is_occupied else graph.sets.either(active, graph.lane(0))
        choice = graph.sets.both if reach is Reach.HIGH_HALF else graph.sets.without
        return choice(active, graph.high_bits)

    def _read_lane(self, op: Op, step: Step) -> Node:
        """A scalar that was spilled to the lane comes back as itself."""
        graph, unit = self.graph, step.sources[0].place
        assert isinstance(step.label, int) and not isinstance(unit, int)
        lanes = graph.lane(step.label)
        if guard := self._guard:
            lanes = graph.sets.both(lanes, graph.bits(guard))
        value = graph.read(self.state[unit], lanes)
        if value.label == SPILLED:
            return value.inputs[0]
        node = self._node(("lane", step.label), (value,), op)
        node.sources = step.sources
        graph.lane_reads.append(node)
        return node

    def _write_scalar(self, unit: RegUnit, value: Node, op: Op) -> None:
        if unit[0] == "exec":  # so that a restored mask is the very value that was saved
            value = self.setting.execs.setdefault(self.graph.bits(value), value)
        if self._skips:
            self._skips[-1].scalars.setdefault(unit, (self._scalar(unit), op))
        self.state[unit] = value

    def _write_vector(self, unit: RegUnit, value: Content, op: Op, step: Step) -> None:
        graph, mask = self.graph, self._active
        if step.action is Action.WRITE_LANE:
            assert isinstance(step.label, int) and isinstance(value, Node)
            value = self._node(SPILLED, (value,), op)
            mask = self._unless_skipped(step.label, graph.lane(step.label))
        elif step.reach is Reach.EVERY_LANE:
            mask = self._unless_skipped("", ALL)
        elif step.reach is Reach.ANY_LANE and mask.lanes != ALL:
            assert isinstance(value, Node)
            old = graph.read(self.state[unit], graph.sets.without(ALL, mask.lanes))
            either = self._node("either", (value, old), op)
            self._cover(unit, self._unless_skipped("", ALL), either, op)
        elif step.reach in (Reach.LOW_HALF, Reach.HIGH_HALF):
            mask = Mask(step.reach.name, mask.words, self._lanes(step.reach))
        self._cover(unit, mask, value, op)

    def _unless_skipped(self, label: Hashable, lanes: Lanes) -> Mask:
        if guard := self._guard:
            return Mask(
                ("if", label), (guard,), self.graph.sets.both(lanes, self.graph.bits(guard))
            )
        return Mask(("always", label), (), lanes)

    def _cover(self, unit: RegUnit, mask: Mask, value: Content, op: Op) -> None:
        old = self.state[unit]
        if isinstance(old, Layer) and old.mask.lanes == mask.lanes:
            old = old.old
        is_whole = mask.lanes == ALL
        self.state[unit] = value if is_whole else Layer(mask, value, old, self.run.position, op)

    def _record(self, op: Op, role: Role, node: Node) -> None:
        """An effect's label says which fences it lies between, so that none can be crossed."""
        passed, guard = self._passed, self._guard
        is_private = role is Role.ACCESS and spaces_of(op)[0] is Space.SCRATCH
        fences = passed[Role.FIXED] + (0 if is_private else passed[Role.FENCE])
        node.label = node.label, self.run.position, fences
        obeys_exec = (op.kind in VMEM or op.kind in DS) and not op.mnemonic.startswith("tensor_")
        if guard and not (obeys_exec and self._active.words[0] is self.state[EXEC[0]]):
            node.inputs = [*node.inputs, guard]
        passed[Role.FIXED if role is Role.OPAQUE else role] += 1
        self.events.append(Event(op, guard, Effect(op, role, node, guard)))

    def _read_everything(self, op: Op, units: Iterable[RegUnit], role: Role = Role.FIXED) -> Node:
        sources = [Source(unit, Reach.EVERY_LANE) for unit in units]
        node = self._node(LOCAL_LABEL.sub("", op.text), [self._read(s, op) for s in sources], op)
        node.sources = sources
        self._record(op, role, node)
        return node

    def _overwrite_everything(self, op: Op, units: Sequence[RegUnit]) -> None:
        """A call does not read SCC. An indexed vector instruction changes no scalar in secret."""
        read = [unit for unit in units if unit != SCC or op.kind is not Kind.CALL]
        node = self._read_everything(op, read, Role.OPAQUE)
        is_understood = op.kind not in (Kind.CALL, Kind.UNKNOWN) and _uses_vectors(op)
        named = {unit for register in op.defs for unit in register.reg_units()}
        for unit in units:
            value = self._node(("left in", unit), (node,), op)
            if unit[0] in VECTOR_FILES:
                self._cover(unit, self._unless_skipped("", ALL), value, op)
            elif unit in named or not is_understood:
                self._write_scalar(unit, value, op)
        self._active = self._active_lanes()

    def _test(self, branch: Op) -> None:
        tested = {"scc": [SCC], "exec": self._exec, "vcc": VCC[: len(self._exec)]}
        name = CONDITIONS[branch.mnemonic][0]
        units = [VCCZ] if name == "vcc" and self.setting.generation < 10 else tested[name]
        node = self._node(("branch", self.run.is_inverted), list(map(self._scalar, units)), branch)
        node.sources = [Source(unit) for unit in units]
        self._record(branch, Role.FIXED, node)

    def _leave(self) -> None:
        """Whatever runs next may read any register but SCC and VCC, unless the wave ends."""
        last = self.run.items[-1] if self.run.items else None
        if not (isinstance(last, Op) and last.mnemonic.startswith("s_endpgm")):
            units = [unit for unit in self.setting.places.units if unit not in (SCC, VCCZ, *VCC)]
            self._read_everything(_pseudo_op("the function's end"), units)


def _pseudo_op(text: str) -> Op:
    return Op("", "", Kind.BOUNDARY, text=text)


def _uses_vectors(op: Op) -> bool:
    return any(register.name in VECTOR_FILES for register in op.defs + op.uses)
