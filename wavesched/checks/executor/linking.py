"""Where code and data lie, and the values of the expressions that name them.

Assembly has no addresses, so they are made up. A function's or a section's place depends only on
its name, so two builds of one module agree on any pointer that they store.
"""

from zlib import crc32

from wavesched.checks.executor.memory import REGION_BITS, Content
from wavesched.checks.executor.registers import WORD, Unsupported
from wavesched.ir.code import Function, Op
from wavesched.ir.operands import Expression
from wavesched.ir.program import Program, Section

CODE_REGION, TABLE_REGION, DATA_REGION, _FOREIGN_REGION = range(0x700, 0x704)
_FUNCTION_PITCH, _DATA_PITCH = 1 << 23, 1 << 26


class Image:
    """A program, loaded."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.addresses: dict[Op, int] = {}
        self.ends: dict[Op, int] = {}  # the address after each instruction
        self.symbols: dict[str, int] = {}
        self.contents = {CODE_REGION: Content.ZEROS, DATA_REGION: Content.ZEROS}
        self.data: dict[int, bytes] = {}
        self._table: dict[str, int] = {}
        for place, function in enumerate(sorted(program.functions, key=lambda f: f.name)):
            self._place_code(function, (CODE_REGION << REGION_BITS) + place * _FUNCTION_PITCH)
        self._place_data()

    def _place_code(self, function: Function, address: int) -> None:
        ops = list(function.ops())
        self.symbols[function.name] = address
        for op, following in zip(ops, [*ops[1:], None], strict=False):
            self.addresses[op] = address
            if following and following.address is not None and op.address is not None:
                address += following.address - op.address
            else:
                address += _size(op)
            self.ends[op] = address
        address = self.symbols[function.name]
        for block in function.blocks:
            starts = [address, *(self.ends[op] for op in block.ops)]
            self.symbols.update({label: starts[at] for label, at in block.labels.items()})
            address = starts[-1]

    def _place_data(self) -> None:
        starts: dict[Section, int] = {}
        for name, symbol in self.program.data.items():
            if symbol.section not in starts:
                start = _place_by_name(symbol.section.name, DATA_REGION)
                while start in starts.values():
                    start += _DATA_PITCH
                starts[symbol.section] = start
            self.symbols[name] = starts[symbol.section] + symbol.offset
        for section, start in starts.items():
            content = bytearray(section.content)
            for offset, (size, expression) in section.relocations.items():
                value = self.value(expression, start + offset) & (1 << 8 * size) - 1
                content += bytes(max(0, offset + size - len(content)))
                content[offset : offset + size] = value.to_bytes(size, "little")
            if content:
                self.data[start] = bytes(content)
        for op in self.addresses:
            for operand in (each for part in op.operations for each in part.operands):
                if isinstance(operand, Expression) and operand.specifier.startswith("gotpcrel"):
                    self._table_entry(operand.symbol)

    def _address(self, symbol: str) -> int:
        """What another module defines gets a place too. A call to it stops the run."""
        if symbol in self.program.constants:
            return self.program.constants[symbol]
        return self.symbols.setdefault(symbol, _place_by_name(symbol, _FOREIGN_REGION))

    def _table_entry(self, symbol: str) -> int:
        entry = self._table.setdefault(symbol, (TABLE_REGION << REGION_BITS) + 8 * len(self._table))
        self.data[entry] = self._address(symbol).to_bytes(8, "little")
        return entry

    def name_at(self, address: int) -> str | None:
        return next((name for name, place in self.symbols.items() if place == address), None)

    def operand_value(self, op: Op, expression: Expression) -> int:
        return self.value(expression, self.addresses[op] + 4)  # a literal follows the first word

    def value(self, expression: Expression, place: int) -> int:
        """The value of an expression that is stored at `place`."""
        kind, _, half = expression.specifier.partition("@")
        if kind in ("lo", "hi"):
            kind, half = "", kind
        is_absolute = not kind.startswith(("rel", "gotpcrel"))
        is_defined = (
            expression.symbol in self.symbols or expression.symbol in self.program.constants
        )
        # An undefined 32-bit address is that of an LDS variable, which only a linker can place.
        if not expression.symbol or (is_absolute and half and not is_defined):
            raise Unsupported(f"the expression {expression.text}")
        look_up = self._table_entry if kind.startswith("gotpcrel") else self._address
        value = look_up(expression.symbol) + expression.addend
        if expression.base:
            value -= self._address(expression.base)
        elif not is_absolute:
            value -= place
        return value >> 32 & WORD if half == "hi" else value & WORD if half else value


def _place_by_name(name: str, region: int) -> int:
    return (region << REGION_BITS) + crc32(name.encode()) % 512 * _DATA_PITCH


def _size(op: Op) -> int:
    """The true size of the scalar instructions that work out addresses. No other size matters."""
    for operand in (each for part in op.operations for each in part.operands):
        if isinstance(operand, Expression) and not op.mnemonic.startswith(("s_branch", "s_cbr")):
            return 12 if operand.specifier in ("rel64", "abs64", "gotpcrel") else 8
    return 4
