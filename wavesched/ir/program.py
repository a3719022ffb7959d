"""A whole file of finished code, whether it came as assembly, a listing or a code object."""

from dataclasses import dataclass, field
from functools import cached_property

from wavesched.errors import InputError, unknown
from wavesched.ir.code import Function
from wavesched.ir.graphs import reachable
from wavesched.ir.operands import Expression


@dataclass(eq=False)
class Section:
    """A section of data. It holds zeros from the end of `content` up to `size`."""

    name: str
    content: bytearray = field(default_factory=bytearray)
    size: int = 0
    address: int | None = None  # known once linked
    # What the linker or loader fills in, such as the address of a symbol: (bytes, value) by offset.
    relocations: dict[int, tuple[int, Expression]] = field(default_factory=dict)


@dataclass(frozen=True)
class DataSymbol:
    section: Section
    offset: int


@dataclass(eq=False)
class Program:
    target_id: str | None  # such as "gfx942:xnack-"; None if neither file nor caller named one
    functions: list[Function]
    data: dict[str, DataSymbol] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    constants: dict[str, int] = field(default_factory=dict)  # the values of `.set` symbols

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]

    @cached_property
    def by_name(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions}

    def function(self, name: str) -> Function:
        if name not in self.by_name:
            raise InputError(unknown("function", name, self.by_name))
        return self.by_name[name]

    def with_callees(self, name: str) -> list[Function]:
        """The function, and then those of the program that it may call, directly or not."""
        known = self.by_name.get
        return list(reachable([self.function(name)], lambda f: filter(None, map(known, f.callees))))
