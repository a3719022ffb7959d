"""Cost orders: which of two solutions is the better one, and which key says so."""

import json
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from wavesched.configs.machine import Machine
from wavesched.errors import InputError, unknown
from wavesched.files import SHIPPED, Document, errors_in, read_model, validate
from wavesched.lsr.data import Cost, Word

CONFIGS = Path(__file__).parent.parent / "configs" / "lsr"


class Key(Word):
    EFF_INSNS = "eff_insns"
    INSNS = "insns"
    SCALE_COST = "scale_cost"
    NUM_IV_MULS = "num_iv_muls"
    ADD_REC_COST = "add_rec_cost"
    NUM_BASE_ADDS = "num_base_adds"
    SETUP_COST = "setup_cost"
    IMM_COST = "imm_cost"
    NUM_REGS = "num_regs"
    ALU_OPS = "alu_ops"
    VGPRS = "vgprs"

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields of a cost that add up to this key."""
        return ("insns", "scale_cost") if self is Key.EFF_INSNS else (self.value,)

    def of(self, cost: Cost) -> int:
        return sum(getattr(cost, field) for field in self.fields)


TIE_BREAKS = (Key.ALU_OPS, Key.VGPRS)


class Rules(Word):
    """How the fields are counted, as opposed to how they are compared."""

    LLVM22 = "llvm22"  # an index that folds is free, and a step may be charged more than once
    GFX9 = "gfx9"  # an index beside a base costs an add, and every register is charged once


class Order(Document):
    version: Literal[1] = 1
    name: str = "custom"
    keys: tuple[Annotated[Key, BeforeValidator(Key.read)], ...] = Field(min_length=1)
    rules: Annotated[Rules, BeforeValidator(Rules.read)] = Rules.GFX9
    drop_if_worse: bool = True  # than the untouched loop

    @field_validator("keys")
    @classmethod
    def _has_no_repeats(cls, keys: tuple[Key, ...]) -> tuple[Key, ...]:
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise ValueError(f"{repeated} is listed twice")
        return keys

    @property
    def search_keys(self) -> tuple[Key, ...]:
        """Its keys, then those that settle which of several equal solutions is returned."""
        return (*self.keys, *(key for key in TIE_BREAKS if key not in self.keys))

    def rank(self, cost: Cost) -> tuple[int, ...]:
        """A tuple that sorts the better cost first."""
        return tuple(key.of(cost) for key in self.keys)

    def deciding_key(self, one: Cost, other: Cost) -> Key | None:
        return next((key for key in self.keys if key.of(one) != key.of(other)), None)

    def as_text(self, path: Path) -> str:
        """As TOML or JSON, whichever `load_order` will expect of that path."""
        fields = self.model_dump(mode="json")
        if path.suffix.lower() != ".toml":
            return json.dumps(fields) + "\n"
        return "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())


@cache
def shipped_orders() -> dict[str, Order]:
    return {path.stem: read_model(path, Order) for path in sorted(CONFIGS.glob("orders/*.toml"))}


def default_order(machine: Machine | None) -> Order:
    return shipped_orders()["llvm" if machine and machine.generation < 9 else "gfx9"]


def order_file(source: str) -> Path | None:
    """The file that `source` names, unless it is a word or a list of keys."""
    path = Path(source)
    is_path = path.suffix or len(path.parts) > 1 or path in SHIPPED
    return path if is_path or ("," not in source and path.is_file()) else None


def load_order(source: str | Path) -> Order:
    """A shipped order's name, a TOML or JSON file, or keys with commas between them."""
    text = str(source)
    if shipped := shipped_orders().get(text.lower().replace("_", "-")):
        return shipped
    if path := order_file(text):
        return read_model(path, Order)
    if "," not in text and text.lower() not in set(Key):
        raise InputError(unknown("order", text, shipped_orders()))
    with errors_in(f"order {text!r}"):
        return validate(Order, {"keys": [key.strip() for key in text.split(",") if key.strip()]})
