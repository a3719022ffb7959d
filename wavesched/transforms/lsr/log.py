"""Reads `-debug-only=loop-reduce` into its parts. Expressions stay text here."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wavesched.lsr.data import Cost, UseKind

_USE = re.compile(
    r"  LSR Use: Kind=(?P<kind>\w+)(?: of (?P<access>.*) in addrspace\((?P<space>\d+)\))?"
    r", Offsets=\{(?P<offsets>[^}]*)\}(?P<flags>.*?)(?:, widest fixup type: (?P<type>.*))?"
)
_FIXUP = re.compile(r"  UserInst=(.*), OperandValToReplace=([^,\n]*)(.*)")
_TERM = re.compile(r"(?:^| \+ )(?=(?:-?\d+\*)?reg\(|imm\(|\*\*error)")
_COST_FIELDS = {
    "insns": r"(\d+) instruction",
    "num_regs": r"(\d+) reg",
    "add_rec_cost": r"addrec cost (\d+)",
    "num_iv_muls": r"(\d+) IV mul",
    "num_base_adds": r"(\d+) base add",
    "scale_cost": r"(\d+) scale cost",
    "imm_cost": r"(\d+) imm cost",
    "setup_cost": r"(\d+) setup cost",
}


class LoggedFormula(NamedTuple):
    registers: tuple[str, ...]
    scaled: str | None
    scale: int
    offset: int
    unfolded_offset: int

    @property
    def operands(self) -> tuple[str, ...]:
        return self.registers if self.scaled is None else (self.scaled, *self.registers)


class LoggedFixup(NamedTuple):
    user: str  # a name, "store VALUE", or the opcode of any other instruction without a result
    operand: str
    incremented: frozenset[str]  # the loops whose next iteration's value it needs
    offset: int


class LoggedUse(NamedTuple):
    kind: UseKind
    access: str
    address_space: int
    offsets: tuple[int, ...]
    in_loop: bool
    type: str
    formulae: list[LoggedFormula]


class LoggedLoop(NamedTuple):
    header: str
    fixups: list[LoggedFixup]  # grouped by use, in the order of the uses
    uses: list[LoggedUse]  # with every formula that LLVM generates, before it prunes any
    chosen: list[LoggedUse]  # with one formula each; LLVM may have merged some uses by now
    chosen_registers: list[str]
    cost: Cost | None


def read_log(log: str) -> Iterator[LoggedLoop]:
    for section in log.split("\nLSR on loop ")[1:]:
        header = section[: section.index(":\n")]
        sites = _indented_after(section, "LSR is examining the following fixup sites:")
        generated = "After generating reuse formulae:\nLSR is examining the following uses:"
        chosen = "\nThe chosen solution requires "
        cost = section.partition(chosen)[2].partition("\n")[0]
        last_best = section.rpartition("\nRegs:\n")[2].partition("\n\n")[0] if cost else ""
        yield LoggedLoop(
            header,
            [_fixup(line) for line in sites],
            _uses(_indented_after(section, generated)),
            _uses(_indented_after(section, chosen)),
            [without_flags(line.removeprefix("- ")) for line in last_best.splitlines()],
            _cost(cost) if cost else None,
        )


def without_flags(text: str) -> str:
    """LLVM proves wrap flags as it goes, so one register is printed with and without them."""
    return text.replace("<nuw>", "").replace("<nsw>", "").replace("<nw>", "")


def _indented_after(section: str, title: str) -> list[str]:
    found = re.search(rf"{re.escape(title)}.*\n((?:  .*\n)*)", section)
    return without_flags(found[1]).splitlines() if found else []


def _fixup(line: str) -> LoggedFixup:
    found = _FIXUP.fullmatch(line)
    assert found, line
    offset = re.search(r"Offset=(-?\d+)", found[3])
    loops = frozenset(re.findall(r"PostIncLoop=([^,]+)", found[3]))
    return LoggedFixup(found[1], found[2], loops, int(offset[1]) if offset else 0)


def _uses(lines: list[str]) -> list[LoggedUse]:
    uses: list[LoggedUse] = []
    for line in lines:
        if head := _USE.fullmatch(line):
            uses.append(
                LoggedUse(
                    kind=UseKind.read(head["kind"]),
                    access=head["access"] or "",
                    address_space=int(head["space"] or 0),
                    offsets=tuple(map(int, head["offsets"].split(","))),
                    in_loop="all-fixups-outside-loop" not in head["flags"],
                    type=head["type"] or "",
                    formulae=[],
                )
            )
        else:
            uses[-1].formulae.append(_formula(line.strip()))
    return uses


def _formula(text: str) -> LoggedFormula:
    registers, scaled, scale, offset, unfolded = [], None, 1, 0, 0
    for term in filter(None, _TERM.split(text)):
        factor, _, operand = term.partition("reg(")
        if term.startswith("imm("):
            unfolded = int(term[4:-1])
        elif operand and factor:
            scaled, scale = operand[:-1], int(factor[:-1])
        elif operand:
            registers.append(operand[:-1])
        elif not term.startswith("**error"):  # a remark on LLVM's own bookkeeping
            offset = int(term)
    return LoggedFormula(tuple(registers), scaled, scale, offset, unfolded)


def _cost(text: str) -> Cost:
    found = {field: re.search(pattern, text) for field, pattern in _COST_FIELDS.items()}
    return Cost(**{field: int(value[1]) for field, value in found.items() if value})
