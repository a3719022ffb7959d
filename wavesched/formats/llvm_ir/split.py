"""One module for each function, in which LLVM compiles it as it does in the whole.

A part holds the function and all that it names, directly or not. The back end also looks the
other way, from a function to its users and to the rest of the module. `_Splitter.company` lists
where, and the part then keeps those functions too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from wavesched.formats.llvm_ir.entities import NAME, Entities, Entity, canonical
from wavesched.formats.llvm_ir.target import target_id_of_function
from wavesched.ir.graphs import reachable
from wavesched.toolchain.module import Module

_USE = re.compile(rf'(\b(?:must)?tail\s+call\b[^@\n]*)?(@{NAME})(\s*\()?|"[^"]*"')
_INDIRECT_CALL = re.compile(rf'\bcall\b[^@"\n]*%{NAME}\s*\(')
_DYNAMIC_LDS = re.compile(r"\b(?:global|constant)\s+\[\s*0\s+x\b")
# These list all that a source file declares. No instruction depends on them.
_UNIT_LISTS = re.compile(r",\s*(?:enums|retainedTypes|globals|imports|macros):\s*!\d+")
_READ_BY_BACK_END = re.compile(
    r"!(llvm\.(module\.flags|ident|printf\.fmts)|opencl\.ocl\.|amdgpu\.)"
)
# Named barriers are numbered, and sanitized LDS is laid out, for a whole module at once.
_INDIVISIBLE = re.compile(r'target\("amdgcn\.named\.barrier"|\bsanitize_address\b')


def split_module(module: Module) -> dict[str, Module]:
    """A part for each defined function, by its name, in the module's order.

    Each part has its function's own target id. Its text may define other functions as well.
    """
    entities = Entities(module.text)
    whole = len(entities.functions) == 1 or _INDIVISIBLE.search(module.text)
    splitter = _Splitter(entities)
    return {
        function.symbol: replace(
            module,
            text=module.text if whole else splitter.text_for(function),
            target_id=target_id_of_function(entities, function, module),
            mattr=module.features,
        )
        for function in entities.functions
    }


class _Splitter:
    def __init__(self, entities: Entities) -> None:
        self.entities = entities
        self.position = {entity: index for index, entity in enumerate(entities.all)}
        self._named_by: dict[Entity, list[Entity]] = {}
        self._texts: dict[frozenset[Entity], str] = {}
        self.users: dict[Entity, list[Entity]] = defaultdict(list)
        self.tail_callers: dict[Entity, list[Entity]] = defaultdict(list)
        self.address_taken: set[Entity] = set()
        self.calls_unknown_code: set[Entity] = set()
        for entity in entities.all:
            if entity.name.startswith("@"):
                self._note_uses(entity)

    def _note_uses(self, user: Entity) -> None:
        if user.is_definition and _INDIRECT_CALL.search(user.code):
            self.calls_unknown_code.add(user)
        for tail, name, call in dict.fromkeys(_USE.findall(user.code)):
            if (used := self.entities.named.get(canonical(name))) is None:
                continue
            if used.is_definition and not call:
                self.address_taken.add(used)
            if tail and call:
                self.tail_callers[used].append(user)
            if used is not user:
                self.users[used].append(user)
                if call and used.keyword == "declare" and not name.startswith("@llvm."):
                    self.calls_unknown_code.add(user)

    def text_for(self, function: Entity) -> str:
        symbols = self._symbols_for(function)
        if symbols not in self._texts:
            self._texts[symbols] = self._text_of(symbols)
        return self._texts[symbols]

    def _symbols_for(self, function: Entity) -> frozenset[Entity]:
        """The functions and variables of a part."""
        found: set[Entity] = set()
        fresh = {function, *self._way_in(function)}
        while fresh:
            found.update(reachable(fresh, self._symbols_named_by))
            fresh = self.company(found) - found
        return frozenset(found)

    def company(self, symbols: set[Entity]) -> set[Entity]:
        """The other functions that bear on how these are compiled."""
        others: set[Entity] = set()
        for function in symbols:
            # A local function skips its register saves unless some call to it is marked `tail`.
            callers = self.tail_callers.get(function, ())
            if function.is_local and callers and symbols.isdisjoint(callers):
                others.add(callers[0])
        if not symbols.isdisjoint(self.calls_unknown_code):
            # Such a call is given the most registers that any callable function needs.
            others.update(f for f in self.entities.functions if not f.is_kernel)
        if (printf := self.entities.named.get("@printf")) in symbols:
            others.update(self.users[printf])  # Format strings are numbered across the module.
        # A callee finds its LDS at an address, or in a table, agreed among the kernels.
        reached = symbols & self._kernels_by_callee_lds.keys()
        others.update(*(self._kernels_by_callee_lds[variable] for variable in reached))
        if not reached.isdisjoint(self._shared_lds):
            others |= self._shared_lds
        return others

    def _way_in(self, function: Entity) -> list[Entity]:
        """The shortest chain of callers from outside. LLVM skips a function that has none."""
        chains, seen = [[function]], {function}
        for chain in chains:
            if not chain[-1].is_local or chain[-1] in self.address_taken:
                return chain
            callers = [user for user in self.users[chain[-1]] if user not in seen]
            seen.update(callers)
            chains += ([*chain, caller] for caller in callers)
        return []

    @cached_property
    def _kernels_by_callee_lds(self) -> dict[Entity, set[Entity]]:
        """For each LDS variable that a callable function uses, the kernels that may reach it."""

        def callers(entity: Entity) -> list[Entity]:
            unknown = self.calls_unknown_code if entity in self.address_taken else ()
            return [*self.users.get(entity, ()), *unknown]

        kernels = {}
        for variable, users in self.users.items():
            callees = [user for user in users if not user.is_kernel and user.is_definition]
            if callees and variable.is_lds:
                kernels[variable] = {f for f in reachable(callees, callers) if f.is_kernel}
        return kernels

    @cached_property
    def _shared_lds(self) -> set[Entity]:
        """Those variables whose place does not follow from one kernel alone."""
        return {
            variable
            for variable, kernels in self._kernels_by_callee_lds.items()
            if len(kernels) > 1 or _DYNAMIC_LDS.search(variable.code)
        }

    def _symbols_named_by(self, entity: Entity) -> list[Entity]:
        return [named for named in self._names_in(entity) if named.name.startswith("@")]

    def _names_in(self, entity: Entity) -> list[Entity]:
        if entity not in self._named_by:
            names = list(_trimmed(entity).references)
            if entity.name.startswith("@"):
                names.append(f"${entity.name[1:]}")  # A bare `comdat` means the one of its name.
            self._named_by[entity] = list(filter(None, map(self.entities.named.get, names)))
        return self._named_by[entity]

    @cached_property
    def _common(self) -> dict[Entity, str]:
        """What every part has: the target, module-level assembly and the module's flags."""
        common = {}
        for entity in self.entities.all:
            if entity.keyword.startswith(("target", "module", "source")):
                common[entity] = f"{entity.code.strip()}\n"
            elif _READ_BY_BACK_END.match(entity.name):
                # Linking repeats operands, and only the list of formats is read by position.
                operands = re.findall(r"!\d+", entity.code)
                kept = operands if "printf" in entity.name else dict.fromkeys(operands)
                common[entity] = _named_metadata(entity.name, kept)
        return common

    def _text_of(self, symbols: frozenset[Entity]) -> str:
        kept = sorted(
            reachable([*symbols, *self._common], self._names_in), key=self.position.__getitem__
        )
        pieces = [self._common.get(e) or f"{_trimmed(e).code.rstrip()}\n" for e in kept]
        if units := [entity.name for entity in kept if _is_unit(entity)]:
            pieces.append(_named_metadata("!llvm.dbg.cu", units))
        # Whatever took a function's address may be gone, and this list takes it instead.
        if taken := [f"ptr {e.name}" for e in kept if e in self.address_taken and e.is_local]:
            array = f"[{len(taken)} x ptr] [{', '.join(taken)}]"
            pieces.append(
                f'@llvm.compiler.used = appending global {array}, section "llvm.metadata"\n'
            )
        return "".join(pieces)


def _is_unit(entity: Entity) -> bool:
    return entity.name.startswith("!") and "!DICompileUnit(" in entity.text


def _trimmed(entity: Entity) -> Entity:
    return replace(entity, text=_UNIT_LISTS.sub("", entity.text)) if _is_unit(entity) else entity


def _named_metadata(name: str, operands: Iterable[str]) -> str:
    return f"{name} = !{{{', '.join(operands)}}}\n"
