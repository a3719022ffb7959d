"""What strength reduction chooses from: a loop's uses, their formulae, and the registers in those.

The words are LLVM's. A use is a value that the loop needs, a fixup is one place that needs it, a
formula is one way to compute it from registers, and a solution is one formula per use.
"""

import json
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from wavesched.errors import unknown
from wavesched.files import Document

MAX_USES = 2_000
MAX_FORMULAE = 50_000  # per loop
LLVM, UNTOUCHED = "llvm", "untouched"  # the two candidates with a meaning of their own
NO_TIME = "time ran out; raise --time-limit"
NO_WORK = "the solver's allowance of work ran out; raise --effort"

Count = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Immediate = Annotated[int, Field(ge=-(2**63), lt=2**63, strict=True)]
Choice = tuple[int, ...]  # for each use, the index of its formula


class Word(StrEnum):
    """A name that people type: letter case, hyphens and underscores do not matter."""

    @classmethod
    def read(cls, name: object) -> Self:
        letters = str(name).lower().replace("_", "").replace("-", "")
        for member in cls:
            if member.replace("_", "") == letters:
                return member
        raise ValueError(
            unknown(cls.__name__.removeprefix("Use").lower(), str(name), map(str, cls))
        )


class Role(Word):
    RECURRENCE = "recurrence"  # of this loop: a phi and an increment
    INVARIANT = "invariant"
    PRODUCT = "product"  # a multiplication that varies with the loop
    VARYING = "varying"  # any other expression that varies with the loop
    OUTER = "outer"  # a recurrence that an enclosing loop would have to gain
    EXISTING = "existing"  # a recurrence that another loop has already

    @property
    def varies(self) -> bool:
        return self in (Role.RECURRENCE, Role.PRODUCT, Role.VARYING)


class UseKind(Word):
    BASIC = "basic"
    SPECIAL = "special"  # a basic use that can absorb a negation
    ADDRESS = "address"
    ICMP_ZERO = "icmp_zero"  # an equality test, as a difference that is compared with zero


class Cost(Document):
    """LLVM's eight fields, then two that weigh registers by width and uniformity."""

    insns: Count = 0
    scale_cost: Count = 0
    num_iv_muls: Count = 0
    add_rec_cost: Count = 0
    num_base_adds: Count = 0
    setup_cost: Count = 0
    imm_cost: Count = 0
    num_regs: Count = 0
    alu_ops: Count = 0
    vgprs: Count = 0


class Register(Document):
    role: Annotated[Role, BeforeValidator(Role.read)] = Role.INVARIANT
    bits: int = Field(32, ge=1, le=1024)
    uniform: bool = True  # the same in every lane, so it can live in SGPRs
    setup: int = Field(1, ge=0, le=2**20)  # the leaves of the expression that initialises it
    operations: int = Field(1, ge=0, le=2**20)  # per iteration, if it varies with the loop
    step: str | None = None  # the register that a recurrence advances by, unless a constant
    expression: str | None = None


class Formula(Document, frozen=True):
    """offset + the sum of `registers` + scale * `scaled` + unfolded_offset."""

    registers: tuple[str, ...] = ()
    scaled: str | None = None
    scale: Immediate = 1
    offset: Immediate = 0
    unfolded_offset: Immediate = 0  # a constant that takes an add of its own

    @property
    def operands(self) -> tuple[str, ...]:
        """All its registers, in the order in which LLVM charges them."""
        return self.registers if self.scaled is None else (self.scaled, *self.registers)

    @property
    def index_scale(self) -> int:
        """The scale of the addressing mode: 0 where there is no index."""
        return 0 if self.scaled is None else self.scale

    def __str__(self) -> str:
        terms = [*self.registers]
        if self.scaled is not None:
            terms.append(self.scaled if self.scale == 1 else f"{self.scale}*{self.scaled}")
        terms += [str(self.offset)] if self.offset else []
        terms += [f"imm({self.unfolded_offset})"] if self.unfolded_offset else []
        return " + ".join(terms) or "0"


class Fixup(Document):
    offset: Immediate = 0
    user: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_offset(cls, data: Any) -> Any:
        return {"offset": data} if isinstance(data, int) else data


class Use(Document):
    name: str | None = None
    kind: Annotated[UseKind, BeforeValidator(UseKind.read)] = UseKind.BASIC
    address_space: Count = 1
    access_bytes: Count = 4
    buffer_offset: bool = False  # basic to LLVM, yet a buffer instruction absorbs a constant
    in_loop: bool = True  # if not, all its fixups come after the loop
    fixups: tuple[Fixup, ...] = Field((Fixup(),), min_length=1)
    formulae: tuple[Formula, ...] = Field(min_length=1)  # the first is the loop as it stands


class Candidate(Document):
    """A solution that is known beforehand, by its formulae, its ready cost, or both."""

    name: str
    formulae: tuple[Count, ...] | None = None
    cost: Cost | None = None
    measured: float | None = Field(None, gt=0, allow_inf_nan=False)  # lower is better

    @model_validator(mode="after")
    def _can_be_priced(self) -> Self:
        if self.formulae is None and self.cost is None:
            raise ValueError(f"candidate {self.name!r} needs a cost or formulae")
        return self

    def is_named(self, name: str) -> bool:
        return self.name.lower() == name


class Loop(Document):
    name: str
    function: str | None = None
    registers: dict[str, Register] = Field(default_factory=dict)
    uses: tuple[Use, ...] = Field((), max_length=MAX_USES)
    candidates: tuple[Candidate, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if problem := next(self._problems(), None):
            raise ValueError(problem)
        return self

    def _problems(self) -> Iterator[str]:
        if sum(len(use.formulae) for use in self.uses) > MAX_FORMULAE:
            yield f"more than the limit of {MAX_FORMULAE} formulae"
        for name, register in self.registers.items():
            if register.step is None:
                continue
            if register.step not in self.registers:
                yield f"registers.{name}.step: {unknown('register', register.step, self.registers)}"
            if register.role != Role.RECURRENCE or self.registers[register.step].step is not None:
                yield f"registers.{name}: only a recurrence has a step, and a step has none itself"
        for u, use in enumerate(self.uses):
            for f, formula in enumerate(use.formulae):
                for name in formula.operands:
                    if name not in self.registers:
                        cause = unknown("register", name, self.registers)
                        yield f"uses[{u}].formulae[{f}]: {cause}"
        for c, candidate in enumerate(self.candidates):
            if (choice := candidate.formulae) is None:
                continue
            if len(choice) != len(self.uses):
                yield f"candidates[{c}].formulae: expected one for each of {len(self.uses)} uses"
            for u, (use, f) in enumerate(zip(self.uses, choice, strict=True)):
                if f >= len(use.formulae):
                    yield f"candidates[{c}].formulae[{u}]: that use has no formula {f}"

    def candidate(self, name: str) -> Candidate | None:
        return next((known for known in self.candidates if known.is_named(name)), None)


class Skipped(Document):
    name: str
    function: str | None = None
    reason: str


class LoopFile(Document):
    version: Literal[1] = 1
    cpu: str | None = None
    loops: tuple[Loop, ...]
    skipped: tuple[Skipped, ...] = ()

    def as_json(self) -> str:
        """Without the fields that have their defaults, but for the version."""
        fields = self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps({"version": self.version} | fields, indent=1)
