"""Proves that a use keeps its recurrence, at its own width, in every iteration.

The reference is LLVM's scalar evolution of the original operand, which is trusted. The proof is
made twice: on formulae, to know which may be chosen, and on the text of the rewritten IR.
"""

import re
from collections.abc import Iterable
from functools import cache

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction
from wavesched.formats.llvm_ir.scev import Scev, Unsupported
from wavesched.formats.llvm_ir.values import bits_of
from wavesched.ir.operands import signed
from wavesched.lsr.data import Formula, Role, UseKind
from wavesched.transforms.lsr.algebra import Evaluator, Polynomial, number
from wavesched.transforms.lsr.expand import PREFIX, check_expandable
from wavesched.transforms.lsr.reading import Reader
from wavesched.transforms.lsr.sites import Site, SitedLoop, user_of

EQUALITY = re.compile(r"icmp (?:samesign )?(eq|ne) (.+?) (\S+), ([^\s,]+)")


class RecurrenceProver:
    def __init__(self, loop: SitedLoop) -> None:
        self._loop = loop
        self._evaluator = cache(lambda ahead: Evaluator(ahead=ahead))

    def provable_formulae(self) -> list[list[int]]:
        """For each use, the formulae that may replace it. Raises if a use has none."""
        allowed = []
        for u, use in enumerate(self._loop.data.uses):
            obstacles = [self.obstacle(u, formula) for formula in use.formulae]
            if all(obstacles):
                raise Unsupported(obstacles[0])
            allowed.append([f for f, obstacle in enumerate(obstacles) if not obstacle])
        return allowed

    def obstacle(self, u: int, formula: Formula) -> str | None:
        """Why this formula must not replace use `u`, if it must not."""
        if not self._loop.sites[u]:
            return None
        site = self._loop.sites[u][0]
        evaluate = self._evaluator(site.fixup.incremented)
        bits = self._loop.bits(formula, bits_of(site.type))
        try:
            terms = self._loop.terms(formula)
            for term in terms:
                check_expandable(term)
            offset = number(site.constant_of(formula), bits)
            self._require_same(u, site, offset.plus(*(evaluate(term, bits) for term in terms)))
            if site.type.startswith("ptr") and _base_pointers(terms) != _base_pointers(
                [site.value]
            ):
                raise Unsupported(f"{site.fixup.operand} would be based on another pointer")
            for other in self._loop.sites[u]:
                constant = signed(other.constant_of(formula), 32)
                self._loop.offsets.check_constant(
                    self._loop.function, other.fixup.operand, constant
                )
        except Unsupported as why:
            return str(why)
        return None

    def check_operand(self, u: int, site: Site, value: str, function: IrFunction) -> None:
        self._require_same(u, site, _reader(function).value(value, bits_of(site.type)))

    def check_test(self, u: int, site: Site, test: IrInstruction, function: IrFunction) -> None:
        sides = EQUALITY.match(test.body)
        assert sides
        left, right = (_reader(function).value(sides[n], bits_of(sides[2])) for n in (3, 4))
        self._require_same(u, site, left.plus(right.scaled(-1)))

    def _require_same(self, u: int, site: Site, new: Polynomial) -> None:
        bits = bits_of(site.type)
        old = self._evaluator(site.fixup.incremented)(site.value, bits)
        if new.bits >= bits:
            new = new.truncated(bits)
            is_test = self._loop.data.uses[u].kind == UseKind.ICMP_ZERO
            if new == old or (is_test and self._vanish_together(u, site, old, new)):
                return
        raise Unsupported(f"cannot prove that {site.fixup.operand} keeps its value")

    def _vanish_together(self, u: int, site: Site, old: Polynomial, new: Polynomial) -> bool:
        """Whether `new` is a multiple of `old` that cannot wrap to zero before `old` gets there."""
        if new == old.scaled(-1):
            return True
        start, step = old.split(self._loop.header)
        stride, new_stride = step.number, new.split(self._loop.header)[1].number
        if not stride or not new_stride or new != old.scaled(factor := new_stride // stride):
            return False
        if factor % 2:
            return True  # an odd factor has an inverse
        distance = start if stride < 0 else start.scaled(-1)
        low, high = distance.span()
        return (
            low >= 0
            and high * abs(factor) < 2**old.bits
            and all(signed(part, old.bits) % stride == 0 for _, part in distance.terms)
            and factor != 0
            and self._ends_the_loop(u, site)
        )

    def _ends_the_loop(self, u: int, site: Site) -> bool:
        """Whether the test is a plain recurrence, runs on every trip and leaves when it is zero."""
        data, function = self._loop.data, self._loop.function
        roles = {data.registers[name].role for name in data.uses[u].formulae[0].operands}
        if roles & {Role.PRODUCT, Role.VARYING}:
            return False
        test, loop = user_of(site.fixup, function), function.loops[self._loop.header]
        for label in loop.blocks:
            branch = function.blocks[label].terminator
            if branch.opcode == "br" and branch.operands[0] == test.name:
                when_equal = branch.operands[1 if " eq " in test.text else 2]
                every_trip = all(function.dominates(label, latch) for latch in loop.latches)
                if every_trip and when_equal not in loop.blocks:
                    return True
        return False


def _base_pointers(terms: Iterable[Scev]) -> set[str]:
    """The pointers that a sum is based on. Equal addresses may still differ in what they alias."""
    pointers = [term for term in terms if (term.type or "").startswith("ptr")]
    own = {term.name for term in pointers if term.op == "value"}
    return own.union(*(_base_pointers(term.operands) for term in pointers))


def _reader(function: IrFunction) -> Reader:
    return Reader(function, follows=lambda name: name.startswith(PREFIX))
