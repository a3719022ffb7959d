"""Evaluates a whole function, with a phi wherever paths bring different values.

Reasoning about lanes needs to know what a loop does to EXEC. So we guess that it is left as it
was, or failing that only narrowed, and evaluate again if an edge of the loop refutes the guess.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from wavesched.configs.machine import Machine
from wavesched.ir import traits
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.loops import Loop
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Special
from wavesched.verify.values.diagrams import ALL
from wavesched.verify.values.effects import Effect, Role, role_of
from wavesched.verify.values.evaluation import Evaluation, Event, Setting, State
from wavesched.verify.values.flow import Run, flow_of
from wavesched.verify.values.graph import ONES, PHI, Content, Graph, Join, Layer, Node
from wavesched.verify.values.steps import EXEC, FLAT_SCRATCH, M0, MODE, SCC, VCC, VCCZ, VECTOR_FILES

_ALWAYS = (*EXEC, *VCC, *FLAT_SCRATCH, SCC, VCCZ, MODE, M0, ("s", 0), ("s", 1))
_MOST_GUESSES = 4
_INDEXING_BITS = range(27, 29)  # of MODE: GPR_IDX_EN and VSKIP


class Guess(IntEnum):
    """How a mask changes in a loop."""

    KEPT = 0
    WITHIN_EXEC = 1  # as it was on entry to the loop
    UNKNOWN = 2


def units_named(functions: Sequence[Function]) -> list[RegUnit]:
    registers = {one for f in functions for op in f.ops() for one in (*op.defs, *op.uses)}
    return sorted({*_ALWAYS, *reg_units_of(registers)})


class Version:
    """One version of a function: its values, and by run its effects and waits in order."""

    def __init__(self, function: Function, machine: Machine, units: Sequence[RegUnit]) -> None:
        self.function, self.machine, self.units = function, machine, units
        self.flow = flow_of(function)
        self._hides_operands = _hides_operands(function, machine)
        self._guesses: dict[tuple[Run, RegUnit], Guess] = {}
        self._least_guess = Guess.KEPT
        for attempt in range(_MOST_GUESSES + 1):
            if attempt == _MOST_GUESSES:
                self._least_guess = Guess.UNKNOWN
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
            (run, unit): Guess(guess + 1) if unit in EXEC else Guess.UNKNOWN
            for (run, unit), guess in self._guessed.items()
            if not self._holds(guess, run, unit, leaving)
        }
        self._guesses |= refuted
        return not refuted

    def _on_entry(self) -> tuple[State, Setting]:
        """In a kernel, lane 0 is active, and vector registers are undefined in inactive lanes."""
        graph, function = self.graph, self.function
        state: State = {unit: graph.on_entry(unit) for unit in self.units}
        words = [graph.on_entry(unit) for unit in EXEC[: function.wave_size // 32]]
        # Matrix instructions take operands from every lane, so their kernels have full waves.
        if function.is_kernel and any(op.kind is Kind.MFMA for op in function.ops()):
            words = [graph.constant(ONES)] * len(words)
            state |= dict(zip(EXEC, words, strict=False))
        mask = graph.mask(words)
        if function.is_kernel and mask.lanes != ALL:
            for unit in (unit for unit in self.units if unit[0] in VECTOR_FILES):
                state[unit] = Layer(mask, state[unit], graph.leaf("undefined"), 0, None)
        launched = mask.lanes if function.is_kernel else ALL
        setting = Setting(
            graph, self.machine.generation, self.units, launched, self._hides_operands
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
        phis = self._loop_phis[run] = {}
        written = self._written_in(self.flow.loops.innermost[run.position])
        may_guess = differing.isdisjoint(EXEC) and self._least_guess is not Guess.UNKNOWN
        guesses = {unit: self._guesses.get((run, unit), Guess.KEPT) for unit in EXEC}
        narrows = may_guess and Guess.WITHIN_EXEC in guesses.values()
        for unit in sorted(written | differing):
            guess = Guess.UNKNOWN
            if may_guess and unit in EXEC:
                guess = guesses[unit]
            elif narrows and unit[0] == "s" and state[unit] is self.graph.constant(0):
                # A divergent loop gathers the lanes that have left it in such a register.
                guess = self._guesses.get((run, unit), Guess.WITHIN_EXEC)
            if guess is not Guess.UNKNOWN:
                self._guessed[run, unit] = guess
            if guess is not Guess.KEPT:
                phi = phis[unit] = self._phi(run, unit)
                if guess is Guess.WITHIN_EXEC and isinstance(phi, Node):
                    self.graph.bounds[phi] = self._bits(state, self._exec_word(unit))
        return self._with_execs_named(state | phis)

    def _with_execs_named(self, state: State) -> State:
        for unit in EXEC:
            word = state[unit]
            assert isinstance(word, Node)
            self.setting.execs.setdefault(self.graph.bits(word), word)
        return state

    def _phi(self, run: Run, unit: RegUnit) -> Node | Join:
        if unit[0] in VECTOR_FILES:
            return Join(run.position, [])
        return self.graph.add(Node((PHI, run.position), (), run.position, is_phi=True))

    def _exec_word(self, unit: RegUnit) -> RegUnit:
        return EXEC[unit[1] % (self.function.wave_size // 32)]

    def _bits(self, state: State, unit: RegUnit) -> int:
        value = state[unit]
        assert isinstance(value, Node)
        return self.graph.bits(value)

    def _holds(self, guess: Guess, run: Run, unit: RegUnit, leaving: dict[Run, State]) -> bool:
        first, *_ = states = [leaving[source] for source, _ in run.edges]
        if guess is Guess.KEPT:
            return all(self._bits(state, unit) == self._bits(first, unit) for state in states)
        bound = self._bits(first, self._exec_word(unit))
        return all(self.graph.sets.covers(bound, self._bits(state, unit)) for state in states)

    def _written_in(self, loop: Loop) -> set[RegUnit]:
        runs = (self.flow.runs[position] for position in loop.all_blocks)
        ops = [item for run in runs for item in run.items if isinstance(item, Op)]
        if not loop.is_reducible or any(role_of(op) is Role.OPAQUE for op in ops):
            return set(self.units)
        written = set(reg_units_of({register for op in ops for register in op.defs}))
        if self._hides_operands or any(op.mnemonic == "s_set_gpr_idx_on" for op in ops):
            written.update(unit for unit in self.units if unit[0] in VECTOR_FILES)
        return written | {VCCZ, MODE}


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
