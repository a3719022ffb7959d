"""Applies solutions to a kernel's IR. A loop that cannot be proved safe keeps LLVM's choice."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.function import (
    IrFunction,
    IrInstruction,
    read_functions,
    with_functions,
)
from wavesched.formats.llvm_ir.scev import Scev, Unsupported, combine, constant
from wavesched.formats.llvm_ir.values import bits_of
from wavesched.lsr.data import Choice, Formula, UseKind
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr import tidy
from wavesched.transforms.lsr.check import EQUALITY, RecurrenceProver
from wavesched.transforms.lsr.expand import Expander, IrValue, literal
from wavesched.transforms.lsr.extract import LsrKernel
from wavesched.transforms.lsr.sites import Site, SitedLoop, user_of
from wavesched.transforms.lsr.stages import run_lsr, verifier_complaint

# By loop header. None leaves a loop untouched, and a loop that is not named keeps LLVM's choice.
Plan = Mapping[str, Choice | None]


class Rewritten(NamedTuple):
    module: Module  # to be compiled from after strength reduction
    refused: dict[str, str]  # why each of these loops keeps LLVM's choice


def rewrite(kernel: LsrKernel, plan: Plan, deadline: Deadline) -> Rewritten:
    prepared = kernel.prepared
    functions = {function.name: function for function in read_functions(prepared.text)}
    refused: dict[str, str] = {}
    edited: dict[str, list[str]] = {}
    for loop in kernel.loops:
        if (choice := plan.get(loop.header)) is not None:
            draft = IrFunction(str(functions[loop.function.name]))
            try:
                _LoopRewriter(loop, draft).apply(choice)
            except Unsupported as why:
                refused[loop.header] = str(why)
            else:
                functions[draft.name] = draft
                edited.setdefault(draft.name, []).append(loop.header)
    for name in edited:
        tidy.merge_equal_phis(functions[name])
        tidy.remove_dead_code(functions[name])
    text = with_functions(prepared.text, list(functions.values()))
    if edited and (complaint := verifier_complaint(text)):
        refused |= {header: complaint for headers in edited.values() for header in headers}
        text = prepared.text

    settled = plan.keys() - refused.keys()
    if not settled:
        return Rewritten(prepared.resumable(kernel.by_llvm), refused)
    if kernel.reduced - settled:
        hidden = replace(prepared.module, text=tidy.hide_recurrences(text, settled))
        text = tidy.reveal_recurrences(run_lsr(hidden, deadline).text)
    if complaint := kernel.offsets.complaint(text):
        return Rewritten(
            prepared.resumable(kernel.by_llvm), dict.fromkeys(plan, complaint) | refused
        )
    return Rewritten(prepared.resumable(text), refused)


class _LoopRewriter:
    def __init__(self, loop: SitedLoop, function: IrFunction) -> None:
        self._loop, self._function = loop, function
        self._expander, self._prover = Expander(function), RecurrenceProver(loop)

    def apply(self, choice: Choice) -> None:
        for u, (use, f) in enumerate(zip(self._loop.data.uses, choice, strict=True)):
            if obstacle := self._prover.obstacle(u, use.formulae[f]):
                raise Unsupported(obstacle)
            for site in self._loop.sites[u]:
                user = user_of(site.fixup, self._function)
                if user.opcode == "icmp" and site.fixup.incremented:
                    user = self._moved_to_its_branch(user)
                if use.kind == UseKind.ICMP_ZERO:
                    self._replace_test(u, site, use.formulae[f], user)
                else:
                    self._replace_operand(u, site, use.formulae[f], user)

    def _replace_operand(self, u: int, site: Site, formula: Formula, user: IrInstruction) -> None:
        def new_value(at: IrInstruction) -> str:
            offset = site.constant_of(formula)
            value = self._sum(site, formula, self._loop.terms(formula), offset, at)
            if value.type != site.type:
                raise Unsupported(f"{site.fixup.operand} would change its type")
            self._prover.check_operand(u, site, value.name, self._function)
            return value.name

        old, block = site.fixup.operand, user.block
        if user.opcode != "phi":
            new = new_value(user)
            user.substitute(lambda name: new if name == old else name)
        elif len(user.incoming) == 1:
            # Such a phi only carries a value out of the loop, so compute that once, outside.
            new = new_value(block.instructions[len(block.phis)])
            tidy.replace_everywhere(self._function, {user.name or "": new})
        else:
            for label, value in user.incoming.items():
                if value == old:
                    user.set_incoming(label, new_value(self._function.blocks[label].terminator))

    def _replace_test(self, u: int, site: Site, formula: Formula, test: IrInstruction) -> None:
        """Compare the part that varies with the rest, which the loop then does not compute."""
        if not (old := EQUALITY.match(test.body)):
            raise Unsupported(f"{test.name} is not a plain equality test")
        names = [*formula.registers, *filter(None, [formula.scaled])]
        varies = [self._loop.data.registers[name].role.varies for name in names]
        terms = list(zip(self._loop.terms(formula), varies, strict=True))
        moving, fixed = ([term for term, side in terms if side == want] for want in (True, False))
        offset = site.constant_of(formula)
        if formula.index_scale == -1 and varies.count(True) == varies[-1] == 1:
            moving = [moving[0].operands[1]]  # rest - x == 0 is x == rest
        else:
            fixed, offset = [combine("*", constant(-1), term) for term in fixed], -offset
        left = self._sum(site, formula, moving, 0, test)
        right = self._sum(site, formula, fixed, offset, test)
        if left.type.startswith("ptr") or left.type != right.type:
            raise Unsupported(f"{test.name} would compare a pointer with a number")
        metadata = re.findall(r", !\w+ !\d+", test.text)
        test.text = "".join([f"{test.name} = icmp {old[1]} {left}, {right.name}", *metadata])
        self._prover.check_test(u, site, test, self._function)

    def _sum(
        self, site: Site, formula: Formula, terms: list[Scev], offset: int, at: IrInstruction
    ) -> IrValue:
        """The terms, then the offset: last, where an addressing mode can take it."""
        wanted = bits_of(site.type)
        bits = self._loop.bits(formula, wanted)
        if not terms:
            return literal(offset, wanted)
        expression = combine("+", *terms).incremented(site.fixup.incremented)
        value = self._expander.expand(expression, bits, at)
        if bits > wanted:
            value = self._expander.cast("trunc", value, wanted, at)
        return self._expander.binary("+", value, literal(offset, wanted), at)

    def _moved_to_its_branch(self, test: IrInstruction) -> IrInstruction:
        """An early test of the next iteration's value would keep both values alive."""
        users = [i for i in self._function.instructions() if test.name in i.operands]
        if len(users) != 1 or users[0].opcode != "br":
            return test
        self._function.remove(test)
        return self._function.insert(test.text, users[0])
