"""The region format: what `solve` reads, `extract` writes, and people type."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    StrictInt,
    WithJsonSchema,
    model_validator,
)

from wavesched.errors import unknown
from wavesched.files import Document
from wavesched.ir.code import Op, Register, physical_register
from wavesched.ir.masks import mask_name, parse_mask
from wavesched.ir.opcodes import MAX_CYCLES, Counter, Kind, kind_of, mnemonic_of
from wavesched.ir.traits import opcode_traits

MAX_INSTRUCTIONS = 100_000

Phase = Literal["pre-ra", "post-ra"]
RegisterFile = Literal["sgpr", "vgpr", "agpr"]
Pool = Literal["sgpr", "vgpr", "agpr", "vector"]  # "vector" is VGPRs and AGPRs together
FILES: tuple[RegisterFile, ...] = get_args(RegisterFile)
POOLS: tuple[Pool, ...] = get_args(Pool)


def _one_of(what: str, names: Iterable[str]) -> BeforeValidator:
    """Accept a name in any letter case, and suggest the near one for a misspelling."""
    known = list(names)

    def folded(value: Any) -> Any:
        if isinstance(value, str) and (value := value.strip().lower()) not in known:
            raise ValueError(unknown(what, value, known))
        return value

    return BeforeValidator(folded)


def size_fault(instructions: Sized) -> str:
    """Why these are too many for one region, or "" if they are not."""
    size = len(instructions)
    return f"{size:,} instructions; the limit is {MAX_INSTRUCTIONS:,}" * (size > MAX_INSTRUCTIONS)


def _mask(value: Any) -> Any:
    return parse_mask(value) if isinstance(value, str | list) else value


Id = Annotated[
    str, Field(coerce_numbers_to_str=True), WithJsonSchema({"type": ["string", "integer"]})
]
Count = Annotated[StrictInt, Field(ge=0, le=MAX_CYCLES)]
Mask = Annotated[
    StrictInt,
    Field(ge=0),
    BeforeValidator(_mask, json_schema_input_type=int | str | list[str]),
    PlainSerializer(mask_name, return_type=str),
]
Class = Annotated[Kind, _one_of("class", (kind.value for kind in Kind if kind is not Kind.NOTE))]
PerPool = dict[Annotated[Pool, _one_of("register file", POOLS)], Count]
FileName = Annotated[RegisterFile, _one_of("register file", FILES)]


class VirtualRegister(Document):
    """A register that allocation has yet to place. `"vgpr:4"` is short for four adjacent VGPRs."""

    file: FileName
    width: Annotated[StrictInt, Field(ge=1, le=1024)] = 1


def _declaration(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    file, _, width = value.partition(":")
    return {"file": file, "width": int(width) if width.isdecimal() else width or 1}


Declaration = Annotated[
    VirtualRegister,
    BeforeValidator(_declaration, json_schema_input_type=str | VirtualRegister),
    PlainSerializer(lambda register: f"{register.file}:{register.width}", return_type=str),
]


def _virtual_name(declared: str) -> str:
    """A virtual register's name starts with %, which keeps a declared `v` apart from the file."""
    return declared if re.match("%[^%]", declared) else "%%" + declared


def declared_name(name: str) -> str:
    """A register's name as the region spells it."""
    return name.removeprefix("%%")


class Instruction(Document):
    """One instruction. Stated numbers win; the rest come from its opcode, class and CPU."""

    id: Id
    kind: Class | None = Field(None, alias="class", description="Default: from the opcode.")
    opcode: str | None = Field(None, description="As in assembly or MIR.")
    defs: tuple[str, ...] = Field((), description="Registers written, in operand order.")
    uses: tuple[str, ...] = Field((), description="Registers read, in operand order.")
    clobbers: tuple[str, ...] = Field((), description="Those of `defs` that nothing reads.")
    traits: tuple[str, ...] = Field((), description="Modifiers that hazard rules look at.")
    latency: Count | None = Field(None, description="Cycles until its result is ready.")
    busy: Count | None = Field(None, description="Cycles that it holds its class's unit.")
    issue_cycles: Count | None = Field(
        None, alias="slots", description="Issue cycles; 0 if it emits nothing."
    )
    mask: Mask = Field(0, description="For a sched_barrier: what may cross it.")
    waits: dict[Counter, Count] = Field(
        default_factory=dict, description="Counts that it waits down to."
    )
    invariant: bool = Field(False, description="A load that may cross barriers and fences.")
    pinned: bool = Field(False, description="Nothing may cross it.")
    text: str | None = Field(None, description="Shown in reports, and otherwise ignored.")

    @model_validator(mode="after")
    def _has_a_class(self) -> Self:
        if self.kind is None and self.opcode is None:
            raise ValueError(f"{self.id!r} needs a class or an opcode")
        return self


class Predecessor(Instruction):
    """An instruction before the region whose hazards may still be open."""

    wait_states_since: Count = 0


class Edge(Document):
    """Keeps `to` after `from`."""

    source: Id = Field(alias="from")
    target: Id = Field(alias="to")
    kind: Annotated[Literal["data", "order"], _one_of("edge kind", ["data", "order"])] = Field(
        "data", description="An order edge has no latency unless one is stated."
    )
    latency: Count | None = Field(None, description="Default: that of `from`, with its wait.")
    wait_states: Count = Field(0, description="Instructions or no-ops needed between the two.")
    carried: bool = Field(False, description="In a loop body: `to` is in the next iteration.")


class Group(Document):
    """A `sched_group_barrier`. The groups of one sync id form a pipeline, in the order listed."""

    mask: Mask
    size: Annotated[StrictInt, Field(ge=0)] = Field(1, description="The most members it takes.")
    sync: StrictInt = 0
    above: Count | None = Field(
        None, description="How many instructions are listed above the barrier. Default: all."
    )
    members: tuple[Id, ...] | None = Field(None, description="Narrows its candidates to these.")


class Region(Document):
    """A straight run of instructions to schedule."""

    schema_url: str | None = Field(None, alias="$schema")
    version: Literal[1] = 1
    name: str = ""
    cpu: str | None = Field(None, description="A CPU or target id, such as gfx942:xnack-.")
    phase: Annotated[Phase, _one_of("phase", get_args(Phase))] = "pre-ra"
    loop: bool = Field(False, description="A whole loop body: its cost is its repeating interval.")
    depth: Annotated[StrictInt, Field(ge=0, le=64)] = Field(0, description="Loop nesting depth.")
    occupancy: Annotated[StrictInt, Field(ge=1)] | None = Field(None, description="Target waves.")
    register_budget: PerPool = Field({}, description="Targets in place of the occupancy's.")
    max_registers: PerPool = Field({}, description="Hard limits.")
    registers: dict[str, Declaration] = Field({})
    live_in: tuple[str, ...] = Field((), description="Beyond those read before they are written.")
    live_out: tuple[str, ...] = ()
    undefined: tuple[str, ...] = Field((), description="Read, but hold no value on entry.")
    live_through: dict[FileName, Count] = Field({}, description="Live, and not named here.")
    preceded_by: tuple[Predecessor, ...] = ()
    instructions: tuple[Instruction, ...]
    edges: tuple[Edge, ...] = ()
    bundles: tuple[tuple[Id, ...], ...] = Field((), description="Runs that issue back to back.")
    groups: tuple[Group, ...] = ()
    iglp_opt: Annotated[StrictInt, Field(ge=0, le=3)] | None = None
    orders: dict[str, tuple[Id, ...]] = Field({}, description="Known orders to compare against.")

    @model_validator(mode="before")
    @classmethod
    def _is_within_limits(cls, data: Any) -> Any:
        if isinstance(data, dict):
            if isinstance(version := data.get("version"), int) and version > 1:
                raise ValueError(f"format version {version} needs a newer wavesched")
            listed = data.get("instructions")
            if isinstance(listed, list | tuple) and (fault := size_fault(listed)):
                raise ValueError(fault)
        return data

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for position, instruction in enumerate(self.instructions):
            if self.index[instruction.id] != position:
                raise ValueError(
                    f"instructions[{self.index[instruction.id]}]: duplicate id {instruction.id!r}"
                )
        for position, edge in enumerate(self.edges):
            if edge.source not in self.index or edge.target not in self.index:
                self._check_ids(f"edges[{position}].from", [edge.source])
                self._check_ids(f"edges[{position}].to", [edge.target])
            if edge.carried and not self.loop:
                raise ValueError(f'edges[{position}]: a carried edge needs "loop": true')
        for position, group in enumerate(self.groups):
            self._check_ids(f"groups[{position}].members", group.members or ())
        self._check_ids("bundles", (member for bundle in self.bundles for member in bundle))
        for name, order in self.orders.items():
            self._check_ids(f"orders.{name}", order)
            if len(order) != len(self.instructions):
                raise ValueError(f"orders.{name}: must list every instruction once")
        for field in ("live_in", "live_out", "undefined"):
            self.resolve(getattr(self, field), field)
        _ = self.ops, self.preceding_ops
        return self

    def _check_ids(self, place: str, ids: Iterable[str]) -> None:
        seen: set[str] = set()
        for name in ids:
            if name not in self.index:
                raise ValueError(f"{place}: {unknown('id', name, self.index)}")
            if name in seen:
                raise ValueError(f"{place}: {name!r} appears twice")
            seen.add(name)

    @classmethod
    def of_ops(
        cls,
        ops: Sequence[Op],
        instructions: Iterable[Instruction],
        virtual_registers: Mapping[str, Register] | None = None,
        **fields: Any,
    ) -> "Region":
        """A region of code that is already read.

        Its instructions need only state what an `Op` does not say, such as a wait's counts.
        """
        region = cls.model_construct(instructions=tuple(instructions), **fields)
        vars(region).update(ops=list(ops), _resolved=dict(virtual_registers or {}))
        return region

    @cached_property
    def index(self) -> dict[str, int]:
        """Each id's position in `instructions`. Everything else calls that position a node."""
        return {instruction.id: node for node, instruction in enumerate(self.instructions)}

    def bundled_nodes(self) -> list[list[int]]:
        return [[self.index[member] for member in bundle] for bundle in self.bundles if bundle]

    @cached_property
    def ops(self) -> list[Op]:
        return [self._op(one, f"instructions[{k}]") for k, one in enumerate(self.instructions)]

    @cached_property
    def preceding_ops(self) -> list[Op]:
        return [self._op(one, f"preceded_by[{k}]") for k, one in enumerate(self.preceded_by)]

    def resolve(self, names: Sequence[str], place: str = "") -> tuple[Register, ...]:
        if not names:
            return ()
        try:
            return tuple(self._resolved.get(name) or self._register(name) for name in names)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None

    @cached_property
    def _resolved(self) -> dict[str, Register]:
        return {
            name: Register(_virtual_name(name), 0, declared.width, declared.file)
            for name, declared in self.registers.items()
        }

    def _register(self, text: str) -> Register:
        part = re.fullmatch(r"(.+)\[(\d{1,4})(?::(\d{1,4}))?\]", text)
        if part and (whole := self._resolved.get(part[1])) and whole.name[0] == "%":
            first, last = int(part[2]), int(part[3] or part[2])
            if not first <= last < whole.width:
                raise ValueError(f"{text!r} is outside {part[1]!r}, of width {whole.width}")
            register = whole._replace(first=first, width=last - first + 1)
        elif physical := physical_register(text.lower()):
            register = physical
        else:
            cause = unknown("register", text, self.registers)
            raise ValueError(f'{cause} (declare it under "registers", or write it like v[0:3])')
        self._resolved[text] = register
        return register

    @cached_property
    def has_registers(self) -> bool:
        return any(op.defs or op.uses for op in self.ops)

    def _op(self, instruction: Instruction, place: str) -> Op:
        opcode = instruction.opcode or ""
        mnemonic = mnemonic_of(opcode)
        return Op(
            opcode,
            mnemonic,
            instruction.kind or kind_of(mnemonic),
            defs=self.resolve(instruction.defs, f"{place}.defs"),
            uses=self.resolve(instruction.uses, f"{place}.uses"),
            clobbers=self.resolve(instruction.clobbers, f"{place}.clobbers"),
            traits=frozenset(instruction.traits) | opcode_traits(opcode),
        )
