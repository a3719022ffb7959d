"""The cost of a solution. This defines it; the solver in `selection` is tested against it.

LLVM's eight fields follow `Cost::RateFormula` and `Cost::RateRegister` of LLVM 22.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from wavesched.lsr.data import Choice, Cost, Formula, Loop, Register, Role, Use, UseKind
from wavesched.lsr.orders import Rules
from wavesched.lsr.target import Target

FREE_REGISTERS = 3  # LLVM counts each further one as an instruction
MAX_SETUP = 2**16


class Charge(NamedTuple):
    """What one register or formula adds to a cost."""

    insns: int = 0
    scale_cost: int = 0
    num_iv_muls: int = 0
    add_rec_cost: int = 0
    num_base_adds: int = 0
    setup_cost: int = 0
    imm_cost: int = 0
    num_regs: int = 0
    alu_ops: int = 0
    vgprs: int = 0


def total(charges: Iterable[Charge]) -> Charge:
    return Charge(*map(sum, zip(*charges, strict=True)))


class Prices:
    """The charge for each register and formula of one loop, under one set of rules."""

    def __init__(self, loop: Loop, target: Target, rules: Rules) -> None:
        self.loop, self.rules = loop, rules
        self.registers = {
            name: _register_charge(register, target) for name, register in loop.registers.items()
        }
        self.formulae = [
            [_formula_charge(loop, use, formula, target, rules) for formula in use.formulae]
            for use in loop.uses
        ]

    def cost(self, choice: Choice) -> Cost:
        return self.cost_of_part(dict(enumerate(choice)))

    def cost_of_part(self, picks: Mapping[int, int]) -> Cost:
        """The cost of these formulae, by use, if the loop had no other uses."""
        summed = total(self.charges(picks))
        summed = summed._replace(
            insns=summed.insns + max(0, summed.num_regs - FREE_REGISTERS),
            setup_cost=min(summed.setup_cost, MAX_SETUP),
        )
        return Cost(**summed._asdict())

    def charges(self, picks: Mapping[int, int]) -> Iterator[Charge]:
        charged: set[str] = set()
        for u, f in picks.items():
            yield self.formulae[u][f]
            for name in self.loop.uses[u].formulae[f].operands:
                if name in charged:
                    continue
                charged.add(name)
                yield self.registers[name]
                step = self.loop.registers[name].step
                if step is not None and step not in charged:
                    yield self.registers[step]
                    if self.rules != Rules.LLVM22:  # which forgets, and charges it again
                        charged.add(step)


def _register_charge(register: Register, target: Target) -> Charge:
    if register.role == Role.EXISTING:
        return Charge()
    recurs = int(register.role == Role.RECURRENCE)
    add = target.add_instructions(register.bits, register.uniform)
    return Charge(
        insns=recurs,
        add_rec_cost=recurs,
        num_iv_muls=int(register.role == Role.PRODUCT),
        setup_cost=0 if register.role == Role.OUTER else register.setup,
        num_regs=1,
        alu_ops=register.role.varies * register.operations * add,
        vgprs=_vgprs([register]),
    )


def _formula_charge(loop: Loop, use: Use, formula: Formula, target: Target, rules: Rules) -> Charge:
    has_base, scale = bool(formula.registers), formula.index_scale
    is_address = use.kind == UseKind.ADDRESS
    offsets = [formula.offset + fixup.offset for fixup in use.fixups]
    folded_index = bool(scale) and target.folds_everywhere(use, formula, has_base, scale)

    adds = max(0, len(formula.operands) - 1 - folded_index) + bool(formula.unfolded_offset)
    if is_address:
        adds += sum(not target.folds(use, offset, has_base, scale) for offset in offsets if offset)
    if folded_index:
        scale_cost = rules == Rules.GFX9 and is_address and has_base
    else:
        scale_cost = scale not in (0, 1)
    has_extras = scale or formula.offset or formula.unfolded_offset
    ends_at_zero = len(formula.registers) == 1 and not has_extras
    operands = [loop.registers[name] for name in formula.operands]
    invariants = [register for register in operands if not register.role.varies]
    return Charge(
        insns=int(not ends_at_zero) if use.kind == UseKind.ICMP_ZERO else adds,
        scale_cost=int(scale_cost),
        num_base_adds=adds,
        imm_cost=sum(_signed_bits(offset) for offset in offsets if offset),
        alu_ops=_alu_ops(use, formula, operands, target),
        vgprs=_vgprs(invariants) if len(invariants) > 1 else 0,  # their sum is hoisted
    )


def _alu_ops(use: Use, formula: Formula, operands: list[Register], target: Target) -> int:
    """The instructions that combine a formula's registers, once invariant sums are hoisted."""
    varying = sum(register.role.varies for register in operands)
    if not varying or not use.in_loop:
        return 0
    adds = varying - 1 + (abs(formula.index_scale) > 1)
    if use.kind != UseKind.ICMP_ZERO:  # where the invariant part is the other side of the test
        constant = formula.offset + formula.unfolded_offset
        offsets = {constant + fixup.offset for fixup in use.fixups} - {0}
        adds += varying < len(operands) or formula.index_scale == -1
        adds += sum(not target.absorbs(use, offset) for offset in offsets)
    bits = max(register.bits for register in operands)
    return adds * target.add_instructions(bits, all(register.uniform for register in operands))


def _vgprs(summed: list[Register]) -> int:
    return max((-(-register.bits // 32) for register in summed if not register.uniform), default=0)


def _signed_bits(value: int) -> int:
    return (value if value >= 0 else ~value).bit_length() + 1
