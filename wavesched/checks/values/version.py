"""Evaluates a whole function, with a phi wherever paths bring different values.

Reasoning about lanes needs to know what a loop does to EXEC. So we guess that it is left as it
was, or failing that only narrowed, and evaluate again if an edge of the loop refutes the guess.
"""

from collections.abc import Collection, Iterator
from enum import Enum, auto

from wavesched.checks.values.diagrams import ALL, Lanes
from wavesched.checks.values.effects import Effect, Role, role_of
from wavesched.checks.values.evaluation import Evaluation, Event, Setting, State
from wavesched.checks.values.flow import Run, flow_of
from wavesched.checks.values.graph import ONES, PHI, Content, Graph, Join, Layer, Node
from wavesched.checks.values.places import Places
from wavesched.checks.values.steps import EXEC, MODE, VCCZ, VECTOR_FILES
from wavesched.configs.machine import Machine
from wavesched.ir import traits
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.loops import Loop
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Special

_MOST_GUESSES = 6
_INDEXING_BITS = range(27, 29)  # of MODE: GPR_IDX_EN and VSKIP


class Guess(Enum):
    """What a loop does to a mask."""

    KEPT = auto()
    NARROWED = auto()
    GATHERS = auto()  # the lanes that EXEC has lost since the loop was entered
    UNKNOWN = auto()


class Version:
    """One version of a function: its values, and by run its effects and waits in order."""

    def __init__(
        self, function: Function, machine: Machine, places: Places, doomed: Collection[int] = ()
    ) -> None:
        self.function, self.machine, self.places = function, machine, places
        self.flow = flow_of(function, doomed)
        self._hides_operands = _hides_operands(function, machine)
        self._guesses: dict[tuple[Run, RegUnit], Guess] = {}
        for attempt in range(_MOST_GUESSES + 1):
            self._may_guess = attempt < _MOST_GUESSES
            if self._evaluate():
                break
        self.graph.close()

    def effects(self) -> Iterator[Effect]:
        return (event.effect for events in self.events for event in events if event.effect)

    def _evaluate(self) -> bool:
        """Whether every guess held."""
        self.graph = Graph(self.flow, self.function.wave_size)
        self.events: list[list[Event]] = []
        self._loop_phis: dict[Run, State] = {}
        self._guessed: dict[tuple[Run, RegUnit], Guess] = {}
        entering, self.setting = self._on_entry()
        leaving: dict[Run, State] = {}
        for run in self.flow.runs:
            state = self._joined(run, leaving) if run.edges else entering
            evaluation = Evaluation(self.setting, run, state)
            evaluation.evaluate()
            leaving[run] = state
            self.events.append(evaluation.events)
        for run, phis in self._loop_phis.items():
            for unit, phi in phis.items():
                _fill(phi, [leaving[source][unit] for source, _ in run.edges])
        refuted = {
            (run, unit): Guess.NARROWED if guess is Guess.KEPT else Guess.UNKNOWN
            for (run, unit), guess in self._guessed.items()
            if not self._holds(guess, unit, [leaving[source] for source, _ in run.edges])
        }
        self._guesses |= refuted
        return not refuted

    def _on_entry(self) -> tuple[State, Setting]:
        """In a kernel, lane 0 is active, and vector registers are undefined in inactive lanes."""
        graph, function = self.graph, self.function
        state: State = {unit: graph.on_entry(unit) for unit in self.places.units}
        state |= dict.fromkeys(self.places.undefined, graph.leaf("unwritten"))
        words = [graph.on_entry(unit) for unit in EXEC[: function.wave_size // 32]]
        # Matrix instructions take operands from every lane, so their kernels have full waves.
        if function.is_kernel and any(op.kind is Kind.MFMA for op in function.ops()):
            words = [graph.constant(ONES)] * len(words)
            state |= dict(zip(EXEC, words, strict=False))
        mask = graph.mask(words)
        if function.is_kernel and mask.lanes != ALL:
            for unit in (unit for unit in self.places.units if unit[0] in VECTOR_FILES):
                state[unit] = Layer(mask, state[unit], graph.leaf("undefined"), 0, None)
        launched = mask.lanes if function.is_kernel else ALL
        setting = Setting(
            graph, self.machine.generation, self.places, launched, self._hides_operands
        )
        for word in (graph.constant(0), graph.constant(ONES), *words):
            setting.execs.setdefault(graph.bits(word), word)
        return state, setting

    def _joined(self, run: Run, leaving: dict[Run, State]) -> State:
        arriving = [leaving[source] for source, _ in run.edges if source in leaving]
        state = dict(arriving[0])
        differing = {u for other in arriving[1:] for u in state if other[u] is not state[u]}
        if len(arriving) == len(run.edges):
            for unit in sorted(differing):
                state[unit] = _fill(self._phi(run, unit), [other[unit] for other in arriving])
            return self._with_execs_named(state)
        written = self._written_in(self.flow.loops.innermost[run.position])
        phis = self._loop_phis[run] = {u: self._phi(run, u) for u in sorted(written | differing)}
        if self._may_guess and differing.isdisjoint(EXEC):
            self._guess(run, state, phis)
        return self._with_execs_named(state | phis)

    def _guess(self, run: Run, entering: State, phis: State) -> None:
        """A divergent loop gathers the lanes that have left it in a register that starts as 0."""
        graph, narrowed = self.graph, set()
        for unit in (unit for unit in EXEC if unit in phis):
            guess = self._guesses.get((run, unit), Guess.KEPT)
            if guess is Guess.KEPT:
                del phis[unit]
            elif guess is Guess.NARROWED:
                phi = _scalar(phis, unit)
                graph.know(
                    phi, graph.sets.both(self._bits(entering, unit), graph.unknown_bits(phi))
                )
                narrowed.add(unit)
            self._guessed[run, unit] = guess
        for unit in phis:
            word, is_empty = self._exec_word(unit), entering[unit] is graph.constant(0)
            if (
                unit[0] == "s"
                and is_empty
                and word in narrowed
                and (run, unit) not in self._guesses
            ):
                left = graph.sets.without(self._bits(entering, word), self._bits(phis, word))
                graph.know(_scalar(phis, unit), left)
                self._guessed[run, unit] = Guess.GATHERS

    def _with_execs_named(self, state: State) -> State:
        for word in (_scalar(state, unit) for unit in EXEC):
            self.setting.execs.setdefault(self.graph.bits(word), word)
        return state

    def _phi(self, run: Run, unit: RegUnit) -> Node | Join:
        if unit[0] in VECTOR_FILES:
            return Join(run.position, [])
        return self.graph.add(Node((PHI, run.position), (), run.position, is_phi=True))

    def _exec_word(self, unit: RegUnit) -> RegUnit:
        return EXEC[unit[1] % (self.function.wave_size // 32)]

    def _bits(self, state: State, unit: RegUnit) -> Lanes:
        return self.graph.bits(_scalar(state, unit))

    def _holds(self, guess: Guess, unit: RegUnit, arriving: list[State]) -> bool:
        """The first edge enters the loop."""
        sets, word = self.graph.sets, self._exec_word(unit)
        entering = self._bits(arriving[0], word if guess is Guess.GATHERS else unit)
        match guess:
            case Guess.KEPT:
                return all(self._bits(state, unit) == entering for state in arriving)
            case Guess.NARROWED:
                return all(sets.covers(entering, self._bits(state, unit)) for state in arriving)
            case Guess.GATHERS:
                left = (sets.without(entering, self._bits(state, word)) for state in arriving)
                return list(left) == [self._bits(state, unit) for state in arriving]
        return True

    def _written_in(self, loop: Loop) -> set[RegUnit]:
        runs = (self.flow.runs[position] for position in loop.all_blocks)
        ops = [item for run in runs for item in run.items if isinstance(item, Op)]
        if not loop.is_reducible or any(role_of(op) is Role.OPAQUE for op in ops):
            return set(self.places.units)
        written = set(reg_units_of({register for op in ops for register in op.defs}))
        written.update(reg_units_of(filter(None, map(self.places.slots.get, ops))))
        if self._hides_operands or any(op.mnemonic == "s_set_gpr_idx_on" for op in ops):
            written.update(unit for unit in self.places.units if unit[0] in VECTOR_FILES)
        return written | {VCCZ, MODE}


def _scalar(state: State, unit: RegUnit) -> Node:
    value = state[unit]
    assert isinstance(value, Node)
    return value


def _fill(phi: Content, contents: list[Content]) -> Content:
    if isinstance(phi, Join):
        phi.contents = contents
    elif isinstance(phi, Node):
        phi.inputs = [one for one in contents if isinstance(one, Node)]
    return phi


def _hides_operands(function: Function, machine: Machine) -> bool:
    """Whether indexing or VSKIP may be on anywhere but between two instructions of one block."""
    for block in function.blocks:
        switches = [op for op in block.ops if op.mnemonic.startswith("s_set_gpr_idx_o")]
        if switches and switches[-1].mnemonic.endswith("_on"):
            return True
    return machine.generation < 10 and any(map(_may_switch_indexing, function.ops()))


def _may_switch_indexing(op: Op) -> bool:
    if not op.mnemonic.startswith("s_setreg") or traits.value_of(traits.HWREG, op.traits) != "1":
        return op.mnemonic == "s_setvskip"
    match op.operations[0].operands[0]:
        case Special(arguments=[_, int(first), int(width)]):
            return first < _INDEXING_BITS.stop and first + width > _INDEXING_BITS.start
    return True
