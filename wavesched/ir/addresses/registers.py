"""Which node each register holds, as instructions run one after another."""

from dataclasses import dataclass
from itertools import starmap

from wavesched.ir import traits
from wavesched.ir.addresses import semantics
from wavesched.ir.addresses.graph import WORD, Node, choose, constant, is_within, leaf
from wavesched.ir.addresses.spills import SLOT
from wavesched.ir.code import Op, Register, RegUnit, reg_units_of
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Integer, Operand, Operation, Reg

EXEC = (("exec", 0), ("exec", 1))
_SCC = ("scc", 0)
_VECTOR = ("v", "a", SLOT)
_ORDINARY = ("s", "vcc", "scc", "m0", "exec", *_VECTOR)  # others may change by themselves


def is_vector(unit: RegUnit) -> bool:
    return unit[0] in _VECTOR


def anything_in(unit: RegUnit) -> Node:
    return leaf(not is_vector(unit), 2 if unit == _SCC else 0)


@dataclass(frozen=True)
class Launch:
    """What a wave starts with."""

    lane: Node
    every_lane: tuple[Node, ...]  # the words of EXEC, if no other lane ever holds a thread
    contents: dict[RegUnit, Node]


class Registers:
    """A write under a mask leaves the other lanes as they were.

    It makes a "masked" node: a choice between the old and the new value, followed by the two
    words of EXEC. A later instruction whose lanes lie within that mask reads just the new value.
    """

    def __init__(self, launch: Launch, contents: dict[RegUnit, Node]) -> None:
        self.launch, self.contents = launch, contents

    def read(self, operand: Operand, word: int = 0) -> Node:
        """One word of an operand, in the active lanes."""
        if not (operand.neg or operand.abs):
            match operand:
                case Reg(register, "") if register.name in _ORDINARY and word < register.width:
                    return self._in_active_lanes(
                        self.contents[register.name, register.first + word]
                    )
                # The high word of a literal depends on the opcode.
                case Integer(value) if word == 0 or (
                    -16 <= value <= 64 and not operand.literal_bits
                ):
                    return constant(value >> 32 * word)
        return leaf(not (isinstance(operand, Reg) and operand.register.name in _VECTOR))

    def run(self, op: Op) -> None:
        if op.kind is Kind.CALL:
            self.contents.update({unit: anything_in(unit) for unit in self.contents})
            return
        known = self._results(op) if op.kind in (Kind.SALU, Kind.VALU) and op.defs else {}
        for unit in reg_units_of(op.defs):
            self.contents[unit] = known.get(unit) or anything_in(unit)

    def spill_or_reload(self, op: Op, slot: Register) -> None:
        source, target = (slot, op.defs[0]) if op.defs else (op.uses[0], slot)
        for old, new in zip(source.reg_units(), target.reg_units(), strict=True):
            self.contents[new] = self._masked(new, self._in_active_lanes(self.contents[old]))

    def _in_active_lanes(self, node: Node) -> Node:
        if node.operation == "masked":
            choice, *mask = node.operands
            active = (self.contents[unit] for unit in EXEC)
            if all(starmap(is_within, zip(active, mask, strict=True))):
                return choice.operands[-1]
        return node

    def _results(self, op: Op) -> dict[RegUnit, Node]:
        operation = op.operations[0]
        sources = operation.operands[operation.results :]
        if op.mnemonic.startswith("s_cmp_") and len(sources) == 2:
            flag = semantics.comparison(op.mnemonic, *map(self.read, sources))
            return {_SCC: flag} if flag else {}
        if not operation.results or traits.DPP in op.traits:
            return {}
        units = op.defs[0].reg_units()
        if formula := semantics.mask_formula_of(op.mnemonic):
            words = [[self.read(source, word) for source in sources] for word in (0, 1)]
            if "saveexec" not in op.mnemonic:
                return dict(zip(units, starmap(formula, words), strict=False))
            saved = [self.contents[unit] for unit in EXEC]
            masks = (formula(*word, old) for word, old in zip(words, saved, strict=True))
            return dict(zip(units, saved, strict=False)) | dict(zip(EXEC, masks, strict=True))
        if (value := self._low_word(operation)) is None:
            return {}
        return {units[0]: self._masked(units[0], value) if is_vector(units[0]) else value}

    def _low_word(self, operation: Operation) -> Node | None:
        mnemonic, modifiers = operation.mnemonic, operation.modifiers
        operands = operation.operands[operation.results :]
        if formula := semantics.formula_of(mnemonic):
            sources = [self.read(operand) for operand in operands]
            if not (modifiers or any(operand.sext for operand in operands)):
                return formula(*sources)
            is_sdwa = semantics.SDWA_MODIFIERS.issuperset(modifiers)
            return semantics.with_sdwa(formula, operation, sources) if is_sdwa else None
        if mnemonic == "v_bitop3_b32" and modifiers.keys() == {"bitop3"}:
            table, sources = modifiers["bitop3"], list(map(self.read, operands))
            return semantics.truth_table(table, sources) if isinstance(table, int) else None
        return None if modifiers else self._from_wave_state(mnemonic, operands)

    def _from_wave_state(self, mnemonic: str, operands: tuple[Operand, ...]) -> Node | None:
        match mnemonic, operands:
            case "s_cselect_b32", (if_set, if_clear):
                return choose(self.contents[_SCC], self.read(if_clear), self.read(if_set))
            case "v_readfirstlane_b32", (Reg(register),) if register.name == "v":
                # With no lane active it reads lane 0, so the mask says nothing here.
                return Node("some_lane", (self.contents["v", register.first],))
            case "v_mbcnt_lo_u32_b32", (Integer(-1), addend):
                return self.launch.lane.apply("min", 32) + self.read(addend)
            case "v_mbcnt_hi_u32_b32", (Integer(-1), addend):
                return self.launch.lane.apply("max", 32) - 32 + self.read(addend)
        return None

    def _masked(self, unit: RegUnit, value: Node) -> Node:
        mask = tuple(self.contents[word] for word in EXEC)
        is_whole = all(word.operation == "constant" and word.number == WORD for word in mask)
        if is_whole or mask == self.launch.every_lane:
            return value
        is_active = leaf(is_uniform=False, choices=2)
        return Node("masked", (choose(is_active, self.contents[unit], value), *mask))
