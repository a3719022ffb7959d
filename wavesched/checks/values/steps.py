"""What the proof knows of an instruction: the values that it makes, and from what."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import NamedTuple

from wavesched.ir.addresses.spills import SLOT
from wavesched.ir.code import RegUnit

SCC, MODE, M0 = ("scc", 0), ("mode", 0), ("m0", 0)
EXEC, VCC = (("exec", 0), ("exec", 1)), (("vcc", 0), ("vcc", 1))
FLAT_SCRATCH = ("flat_scratch", 0), ("flat_scratch", 1)
VCCZ = "vccz", 0  # before gfx10, it lags behind a write to one half of VCC
VECTOR_FILES = frozenset({"v", "a", SLOT})


class Reach(Enum):
    """The lanes and bits in which a vector register is read or written."""

    ACTIVE = auto()
    LOW_HALF = auto()  # of the active lanes
    HIGH_HALF = auto()
    FIRST_LANE = auto()  # the first active one, or lane 0 if there is none
    EVERY_LANE = auto()
    ANY_LANE = auto()  # of a result: the inactive lanes may or may not be written


class Source(NamedTuple):
    place: RegUnit | int  # a register unit, or 32 constant bits
    reach: Reach = Reach.ACTIVE
    modifier: str = ""  # such as "neg"


class Action(Enum):
    COMPUTE = auto()  # a function of the sources, which only its label identifies
    COPY = auto()
    LOGIC = auto()  # bitwise. The label is the truth table, with a bit for each of 00, 01, 10, 11.
    COMPARE = auto()  # a mask that is zero in the inactive lanes
    READ_LANE = auto()  # the label is the lane
    WRITE_LANE = auto()


class Step(NamedTuple):
    """One instruction is one or more steps, which all read before any of them writes."""

    action: Action
    label: Hashable
    sources: tuple[Source, ...]
    results: tuple[RegUnit, ...]
    commutes: bool = False  # in its first two sources
    reach: Reach = Reach.ACTIVE  # of its vector results


AND, OR, XOR = 0b1000, 0b1110, 0b0110
