"""Formulae that LLVM misses: a recurrence of another use, plus an offset that costs nothing.

LLVM tries only a few of the offsets between uses, and none that its expressions hide, as
2 * (512 + x) hides 1024. Comparing polynomials finds them all.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from wavesched.formats.llvm_ir.scev import Unsupported
from wavesched.formats.llvm_ir.values import bits_of
from wavesched.ir.operands import signed
from wavesched.lsr.data import MAX_FORMULAE, Formula, Role, Use, UseKind
from wavesched.lsr.target import Target
from wavesched.transforms.lsr.algebra import Evaluator, Polynomial
from wavesched.transforms.lsr.sites import Site, SitedLoop


def with_neighbours(loop: SitedLoop, target: Target) -> SitedLoop:
    evaluate = Evaluator()
    families: dict[Polynomial, dict[int, str]] = defaultdict(dict)
    for name, (expression, bits) in loop.registers.items():
        if loop.data.registers[name].role == Role.RECURRENCE:
            with suppress(Unsupported):
                value = evaluate(expression, bits)
                families[value.shifted(-value.constant)].setdefault(value.constant, name)

    def neighbours(use: Use, site: Site) -> Iterator[Formula]:
        with suppress(Unsupported):
            value = evaluate(site.value, bits_of(site.type)).shifted(-site.offset)
            for start, name in families[value.shifted(-value.constant)].items():
                offset = signed(value.constant - start, value.bits)
                if loop.registers[name].expression.type not in (None, site.type):
                    continue
                if all(target.absorbs(use, offset + fixup.offset) for fixup in use.fixups):
                    field = "offset" if use.kind == UseKind.ADDRESS else "unfolded_offset"
                    yield Formula.model_validate({"registers": (name,), field: offset})

    def extended(use: Use, sites: list[Site]) -> Use:
        if not sites or use.kind == UseKind.ICMP_ZERO:
            return use
        formulae = dict.fromkeys([*use.formulae, *neighbours(use, sites[0])])
        return use.model_copy(update={"formulae": tuple(formulae)})

    uses = tuple(map(extended, loop.data.uses, loop.sites))
    if sum(len(use.formulae) for use in uses) > MAX_FORMULAE:
        return loop
    return replace(loop, data=loop.data.model_copy(update={"uses": uses}))
