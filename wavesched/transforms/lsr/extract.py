"""Turns the log of LLVM's strength reduction into loops that can be priced and rewritten."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.function import read_functions
from wavesched.formats.llvm_ir.scev import Unsupported, combine, constant
from wavesched.formats.llvm_ir.values import bits_of, scalar_types, size_of
from wavesched.lsr import data
from wavesched.lsr.target import Target, target_of
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.algebra import Evaluator
from wavesched.transforms.lsr.buffers import OffsetLimits
from wavesched.transforms.lsr.log import LoggedFormula, LoggedLoop, LoggedUse, read_log
from wavesched.transforms.lsr.neighbours import with_neighbours
from wavesched.transforms.lsr.registers import LoopRegisters, Scope
from wavesched.transforms.lsr.sites import Site, SitedLoop, summands, user_of
from wavesched.transforms.lsr.stages import Prepared, Reduced, before_lsr, run_lsr


@dataclass(frozen=True)
class LsrKernel:
    """A module's loops, as strength reduction meets them."""

    module: Module
    prepared: Prepared
    by_llvm: str  # the prepared text after LLVM's own strength reduction
    offsets: OffsetLimits
    loops: list[SitedLoop]
    skipped: list[data.Skipped]
    reduced: frozenset[str]  # the headers of the loops that LLVM would rewrite

    def as_file(self) -> data.LoopFile:
        loops = tuple(loop.data for loop in self.loops)
        return data.LoopFile(cpu=self.module.target_id, loops=loops, skipped=tuple(self.skipped))


def extract(module: Module, deadline: Deadline) -> LsrKernel:
    prepared = before_lsr(module, deadline)
    return read_kernel(module, prepared, run_lsr(prepared.module, deadline, logged=True))


def read_kernel(module: Module, prepared: Prepared, by_llvm: Reduced) -> LsrKernel:
    target = target_of(load_machine(module.target_id))
    logged = {loop.header: loop for loop in read_log(by_llvm.log)}
    loops, skipped = [], []
    functions = read_functions(prepared.text)
    offsets = OffsetLimits(functions, by_llvm.text, load_machine(module.target_id))
    for function, types in zip(functions, scalar_types(prepared.text), strict=True):
        scope = Scope(function, types)
        for header in filter(function.loops.__contains__, function.blocks):
            try:
                loop = _LoopReader(scope, _worth_reading(header, scope, logged), target).read(
                    offsets
                )
                loops.append(with_neighbours(loop, target))
            except Unsupported as why:
                skipped.append(
                    data.Skipped(name=header[1:], function=function.name, reason=str(why))
                )
    reduced = frozenset(header for header, loop in logged.items() if loop.chosen)
    return LsrKernel(module, prepared, by_llvm.text, offsets, loops, skipped, reduced)


def _worth_reading(header: str, scope: Scope, logged: dict[str, LoggedLoop]) -> LoggedLoop:
    loops = scope.function.loops
    if len(loops[header].blocks & loops.keys()) > 1:
        raise Unsupported("only innermost loops are reduced")
    if (loop := logged.get(header)) is None or not loop.uses:
        raise Unsupported("LLVM finds no use of an induction variable to reduce")
    if not loop.chosen:
        raise Unsupported("LLVM finds no solution")
    formulae = sum(len(use.formulae) for use in loop.uses)
    if len(loop.uses) > data.MAX_USES or formulae > data.MAX_FORMULAE:
        raise Unsupported(f"it has over {data.MAX_USES} uses or {data.MAX_FORMULAE} formulae")
    return loop


@dataclass(frozen=True)
class _Group:
    """A use as LLVM generated its formulae, with the fixups that it has by the end."""

    use: LoggedUse
    sites: list[Site]


class _LoopReader:
    def __init__(self, scope: Scope, logged: LoggedLoop, target: Target) -> None:
        self.scope, self.logged, self.target = scope, logged, target
        self.registers = LoopRegisters(scope, logged.header)
        # Only a register's company tells its width if it has just constants, like {0,+,4}.
        self.widths: dict[str, set[int]] = {}
        for use in logged.uses:
            for formula in use.formulae:
                bits = self._stated_bits(formula, use) or bits_of(use.type)
                for text in formula.operands:
                    self.widths.setdefault(text, set()).add(bits)

    def read(self, offsets: OffsetLimits) -> SitedLoop:
        groups = self._regrouped(list(self._groups()))
        uses, choice = [], []
        for group, final, bits in zip(groups, self.logged.chosen, self._chosen_bits(), strict=True):
            picked = self._formula(final.formulae[0], final, bits)
            uses.append(self._use(group, final, picked))
            choice.append(uses[-1].formulae.index(picked))
        llvm = data.Candidate(name=data.LLVM, formulae=tuple(choice), cost=self.logged.cost)
        loop = data.Loop(
            name=self.logged.header[1:],
            function=self.scope.function.name,
            registers=self.registers.described,
            uses=tuple(uses),
            candidates=(llvm,),
        )
        sites = [group.sites for group in groups]
        header, function = self.logged.header, self.scope.function
        return SitedLoop(header, function, loop, self.registers.typed, sites, offsets)

    def _groups(self) -> Iterator[_Group]:
        fixups = iter(self.logged.fixups)
        for use in self.logged.uses:
            own = list(islice(fixups, len(use.offsets)))
            if own and tuple(fixup.offset for fixup in own) != use.offsets:
                raise Unsupported("LLVM's log does not show which use each fixup belongs to")
            first = use.formulae[0]
            plain = [self.registers.parse(text, use) for text in first.registers]
            scaled = self.registers.parse(first.scaled, use) if first.scaled else None
            terms = summands(plain, scaled, first.scale)
            offset = first.offset + first.unfolded_offset
            values = (combine("+", *terms, constant(offset + fixup.offset)) for fixup in own)
            sites = [
                Site(f, use.type, value, f.offset) for f, value in zip(own, values, strict=True)
            ]
            yield _Group(use, sites)

    def _regrouped(self, groups: list[_Group]) -> list[_Group]:
        """In a large loop LLVM merges uses that are a constant apart. Follow it."""
        finals = self.logged.chosen
        if len(groups) == len(finals):
            return groups

        def take_survivor(final: LoggedUse) -> _Group:
            for index, group in enumerate(groups):
                use = group.use
                alike = (use.kind, use.access, use.type) == (final.kind, final.access, final.type)
                grew = final.offsets[: len(use.offsets)] == use.offsets
                if alike and grew and final.formulae[0] in use.formulae:
                    return groups.pop(index)
            raise Unsupported("LLVM merges its uses in a way that cannot be followed")

        survivors = [take_survivor(final) for final in finals]
        moved = [site for group in groups for site in group.sites]
        evaluate = Evaluator()

        def take_moved(first: Site, offset: int) -> Site:
            bits = bits_of(first.type)
            wanted = evaluate(first.value, bits).shifted(offset - first.offset)
            for index, site in enumerate(moved):
                if site.type == first.type and evaluate(site.value, bits) == wanted:
                    return moved.pop(index)._replace(offset=offset)
            raise Unsupported("LLVM merges its uses in a way that cannot be followed")

        def grown(group: _Group, final: LoggedUse) -> _Group:
            gained = final.offsets[len(group.use.offsets) :] if group.sites else ()
            sites = [take_moved(group.sites[0], offset) for offset in gained]
            return replace(group, sites=group.sites + sites)

        return [grown(group, final) for group, final in zip(survivors, finals, strict=True)]

    def _use(self, group: _Group, final: LoggedUse, picked: data.Formula) -> data.Use:
        generated = group.use.formulae
        first = self._formula(generated[0], final, self._possible_bits(generated[0], final)[0])
        users = [site.fixup.user for site in group.sites]
        use = data.Use(
            name=group.sites[0].fixup.operand if group.sites else generated[0].operands[0],
            kind=final.kind,
            address_space=final.address_space,
            access_bytes=size_of(final.access) or 4,
            buffer_offset=bool(group.sites) and all(map(self._is_buffer_offset, group.sites)),
            in_loop=final.in_loop,
            fixups=tuple(
                data.Fixup(offset=offset, user=user)
                for offset, user in zip_longest(final.offsets, users)
            ),
            formulae=(first,),
        )
        merged = final.offsets != group.use.offsets
        formulae = (
            self._formula(formula, final, bits)
            for formula in generated
            for bits in self._possible_bits(formula, final)
        )
        usable = (
            formula
            for formula in formulae
            if self.registers.losers.isdisjoint(formula.operands)
            and (not merged or self.target.is_legal(use, formula))
        )
        return use.model_copy(update={"formulae": tuple(dict.fromkeys([first, *usable, picked]))})

    def _is_buffer_offset(self, site: Site) -> bool:
        try:
            return ".buffer." in user_of(site.fixup, self.scope.function).text
        except Unsupported:
            return False

    def _formula(self, logged: LoggedFormula, use: LoggedUse, bits: int) -> data.Formula:
        return data.Formula(
            registers=tuple(self.registers.name(text, use, bits) for text in logged.registers),
            scaled=logged.scaled and self.registers.name(logged.scaled, use, bits),
            scale=logged.scale,
            offset=logged.offset,
            unfolded_offset=logged.unfolded_offset,
        )

    def _stated_bits(self, formula: LoggedFormula, use: LoggedUse) -> int | None:
        types = (self.registers.parse(text, use).type for text in formula.operands)
        return next((bits_of(type_name) for type_name in types if type_name), None)

    def _possible_bits(self, formula: LoggedFormula, use: LoggedUse) -> list[int]:
        """A formula of constants has its use's width, or truncates a register of a wider use."""
        if stated := self._stated_bits(formula, use):
            return [stated]
        own = bits_of(use.type)
        wider = {bits for text in formula.operands for bits in self.widths[text] if bits > own}
        return [own, *sorted(wider)]

    def _chosen_bits(self) -> list[int]:
        """LLVM lists a chosen register once for each width at which it holds it."""
        listed = Counter(self.logged.chosen_registers)
        picks = [
            (use.formulae[0], self._possible_bits(use.formulae[0], use))
            for use in self.logged.chosen
        ]
        needed: dict[str, int] = {}
        for formula, widths in picks:
            for text in formula.operands:
                needed[text] = max(needed.get(text, 0), widths[0])
        return [
            max([widths[0], *(needed[text] for text in formula.operands if listed[text] == 1)])
            for formula, widths in picks
        ]
