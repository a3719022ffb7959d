"""Follows a wrong result back to the first instruction that went wrong.

Two builds have different registers and orders, so their instructions cannot be paired. But most
values of one also turn up in the other. So the wave is traced in both, and the search goes back
from the wrong result along the inputs that the right run never saw.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel, Run
from wavesched.checks.executor.probes import value_of
from wavesched.checks.executor.registers import Unsupported
from wavesched.checks.executor.wave import Schedule, Wave
from wavesched.ir.code import Op, Register, RegUnit, reg_units_of
from wavesched.ir.opcodes import DS


class _Input(NamedTuple):
    register: Register
    value: int  # a hash
    writer: int | None  # the time of the instruction that wrote it
    flaw: str  # what is wrong with reading it, if anything


@dataclass
class Trace:
    """What one wave's instructions read."""

    wave: int
    events: list[tuple[Op, list[_Input]]] = field(default_factory=list)
    _writers: dict[RegUnit, int] = field(default_factory=dict)

    def __call__(self, wave: Wave, op: Op) -> None:
        if wave.number != self.wave:
            return
        wave.time = len(self.events)
        self.events.append((op, list(self._inputs(wave, op))))
        self._writers.update(dict.fromkeys(reg_units_of(op.defs), wave.time))

    def _inputs(self, wave: Wave, op: Op) -> Iterator[_Input]:
        in_flight = {load for queue in wave.queues for load, _ in queue}
        for use in op.uses:
            for unit in use.reg_units():
                register = use._replace(first=unit[1], width=1)
                try:
                    value = hash(value_of(wave, register))
                except Unsupported:  # such as SCC, which is no register of either file
                    value = wave.scc
                writer, flaw = self._writers.get(unit), ""
                if writer is None and wave.is_unwritten(register) and use not in op.defs:
                    flaw = f"reads {register}, which nothing wrote"
                elif writer is not None and (load := self.events[writer][0]) in in_flight:
                    is_merged = use in op.defs and "d16" in op.mnemonic
                    where = f"line {load.line}" if load.line else f"`{load.text}`"
                    flaw = "" if is_merged else f"reads {register} with no wait for {where}"
                yield _Input(register, value, writer, flaw)


def traced(kernel: Kernel, launch: Launch, schedule: Schedule, wave: int) -> tuple[Run, Trace]:
    trace = Trace(wave)
    return kernel.run(launch, schedule, tracer=trace), trace


def first_divergence(wrong: Trace, right: Trace, time: int) -> tuple[Op, str]:
    """The earliest instruction that the one at `time` owes a wrong input to, and what it did."""
    known = {each.value for _, inputs in right.events for each in inputs}
    pending, seen, causes = [time], {time}, {}
    while pending:
        op, inputs = wrong.events[now := pending.pop()]
        if flaw := next((each.flaw for each in inputs if each.flaw), ""):
            causes[0, now] = flaw
        strange = {each.writer for each in inputs if each.value not in known} - {None}
        if not strange:
            reads_lds = op.kind in DS and op.defs
            what = (
                "finds other data in LDS"
                if reads_lds
                else "gives a value that the baseline never has"
            )
            causes[1, now] = what
        fresh = [writer for writer in strange - seen if writer is not None]
        seen.update(fresh)
        pending += fresh
    # Another way to work out an address also has values of its own. Data says more than they do.
    first = min(causes, key=lambda cause: (cause[0], _is_incidental(wrong, cause[1]), cause[1]))
    return wrong.events[first[1]][0], causes[first]


def _is_incidental(trace: Trace, time: int) -> bool:
    return trace.events[time][0].kind not in DS
