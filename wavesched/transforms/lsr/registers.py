"""Names and describes the registers of one loop: their role, width, uniformity and setup."""

from functools import cached_property

from wavesched.formats.llvm_ir import scev
from wavesched.formats.llvm_ir.function import IrFunction
from wavesched.formats.llvm_ir.scev import Scev, Unsupported
from wavesched.formats.llvm_ir.values import bits_of, divergent_values
from wavesched.lsr.data import Register, Role
from wavesched.transforms.lsr.algebra import Evaluator
from wavesched.transforms.lsr.log import LoggedUse
from wavesched.transforms.lsr.reading import Reader
from wavesched.transforms.lsr.sites import Typed


class Scope:
    """What the loops of one function share."""

    def __init__(self, function: IrFunction, types: dict[str, str]) -> None:
        self.function, self.types = function, types
        self._reader = Reader(function, follows=types.__contains__)
        self._evaluate = Evaluator(self._reader.value)

    @cached_property
    def divergent(self) -> set[str]:
        return divergent_values(self.function)

    def has_phi_for(self, recurrence: Scev, bits: int) -> bool:
        phis = self.function.blocks[recurrence.name].phis
        names = [phi.name for phi in phis if phi.name in self.types]
        try:
            return any(
                self._reader.value(name, bits) == self._evaluate(recurrence, bits)
                for name in names
                if name and bits_of(self.types[name]) == bits
            )
        except Unsupported:
            return False


class LoopRegisters:
    def __init__(self, scope: Scope, header: str) -> None:
        self._scope, self._header = scope, header
        self._parsed: dict[tuple[str, str], Scev] = {}
        self._names: dict[Typed, str] = {}
        self.typed: dict[str, Typed] = {}
        self.described: dict[str, Register] = {}
        self.losers: set[str] = set()  # would add a phi to a sibling loop, which LLVM never does

    def parse(self, text: str, use: LoggedUse) -> Scev:
        null = use.type if "null" in text and use.type.startswith("ptr") else ""
        if (text, null) not in self._parsed:
            types = self._scope.types | {"null": null} if null else self._scope.types
            self._parsed[text, null] = scev.parse(text, types)
        return self._parsed[text, null]

    def name(self, text: str, use: LoggedUse, bits: int) -> str:
        return self._name(Typed(self.parse(text, use), bits))

    def _name(self, register: Typed) -> str:
        if (name := self._names.get(register)) is None:
            described = self._describe(*register)
            name = f"{'iv' if described.role == Role.RECURRENCE else 'r'}{len(self._names)}"
            self._names[register] = name
            self.typed[name] = register
            self.described[name] = described
            loops = self._scope.function.loops
            if described.role == Role.OUTER and self._header not in loops[register[0].name].blocks:
                self.losers.add(name)
        return name

    def _describe(self, expression: Scev, bits: int) -> Register:
        parts = list(expression.walk())
        if any(p.op == "recurrence" and p.name not in self._scope.function.loops for p in parts):
            raise Unsupported("LLVM reshapes a neighbouring loop before it reaches this one")
        role, step = self._role(expression, parts, bits), None
        if role == Role.RECURRENCE and expression.operands[1].op != "constant":
            step = self._name(Typed(expression.operands[1], bits))
            if self.described[step].step:
                raise Unsupported("a recurrence has a degree above two")
        return Register(
            role=role,
            bits=bits,
            uniform=self._scope.divergent.isdisjoint(p.name for p in parts if p.op == "value"),
            setup=min(expression.setup_cost(), 2**20),
            operations=max(1, self._operations(expression)),
            step=step,
            expression=str(expression),
        )

    def _role(self, expression: Scev, parts: list[Scev], bits: int) -> Role:
        if expression.recurs_in(self._header):
            return Role.RECURRENCE
        if expression.op == "recurrence":
            return Role.EXISTING if self._scope.has_phi_for(expression, bits) else Role.OUTER
        if any(map(self._is_computed_in_loop, parts)):
            return Role.VARYING
        if any(part.recurs_in(self._header) for part in parts):
            return Role.PRODUCT if expression.op == "*" else Role.VARYING
        return Role.INVARIANT

    def _operations(self, expression: Scev) -> int:
        """How many of its operations must run in every iteration."""
        if expression.recurs_in(self._header):
            return 1
        inner = sum(map(self._operations, expression.operands))
        return inner + bool(inner or any(map(self._is_computed_in_loop, expression.operands)))

    def _is_computed_in_loop(self, part: Scev) -> bool:
        function = self._scope.function
        definition = function.definitions.get(part.name) if part.op == "value" else None
        return bool(definition and definition.block.label in function.loops[self._header].blocks)
