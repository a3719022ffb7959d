"""Branches, calls, barriers, hardware registers, and the instructions that only affect timing."""

import re
from collections.abc import Callable
from typing import Protocol

from wavesched.checks.executor.barriers import WORKGROUP
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.faults import Fault
from wavesched.checks.executor.fields import (
    integer,
    pair_reader,
    scalar,
    words_of,
)
from wavesched.checks.executor.registers import M0, PRIVATE_BASE, SHARED_BASE, Unsupported
from wavesched.checks.executor.wave import Counter, Wave, WaveStep
from wavesched.ir.code import Op
from wavesched.ir.operands import Integer, Operand, Reg, Special, signed

_NO_EFFECT = re.compile(
    r"s_(nop|clause|delay_alu|wait_alu|waitcnt_depctr|wait_event|setprio\w*|(in|de)cperflevel"
    r"|icache_inv|inst_prefetch|set_inst_prefetch_distance|set_vgpr_msb|ttracedata\w*|wakeup\w*"
    r"|version|singleuse_vdst)"
)
_CONDITIONS: dict[str, Callable[[Wave], object]] = {
    "s_branch": lambda wave: True,
    "s_cbranch_scc0": lambda wave: not wave.scc,
    "s_cbranch_scc1": lambda wave: wave.scc,
    "s_cbranch_vccz": lambda wave: not wave.vcc,
    "s_cbranch_vccnz": lambda wave: wave.vcc,
    "s_cbranch_execz": lambda wave: not wave.exec,
    "s_cbranch_execnz": lambda wave: wave.exec,
}
_ENDS_SEGMENT = re.compile(
    r"s_(c?branch|endpgm|(set|swap|add)_?pc|call|barrier$|barrier_wait|sleep|monitor_sleep|trap)"
)
_DEALLOCATE_VGPRS = 3  # the message that LLVM sends just before s_endpgm

# The hardware registers other than MODE, by their names or numbers.
_ZERO_REGISTERS = re.compile(r"(wave_)?(hw_id[12]?|xcc_id|ib_sts2)|4|2[348]")
_TIMERS = re.compile(r"shader_cycles(_lo)?|29")
_IGNORED_WRITES = re.compile(r"flat_scr_(lo|hi)|(wave_)?sched_mode|2[016]")
_APERTURES = re.compile(r"(sh_)?mem_bases|15")


class Layout(Protocol):
    """What a control instruction must know of the program around it."""

    def taken(self, branch: Op) -> int: ...

    def segment_at(self, address: int) -> int: ...

    def address_after(self, op: Op) -> int: ...

    def value(self, op: Op, operand: Operand) -> int: ...


def nothing(wave: Wave) -> None:
    """The step of an instruction that only affects timing."""


def ends_segment(op: Op) -> bool:
    """Whether the wave may go elsewhere after `op`, or let another wave run."""
    return bool(_ENDS_SEGMENT.match(op.mnemonic))


def decode_control(op: Op, chip: Chip, code: Layout) -> WaveStep | None:
    operation = op.operations[0]
    mnemonic, operands = operation.mnemonic, operation.operands
    if _NO_EFFECT.fullmatch(mnemonic):
        return nothing
    if mnemonic in _CONDITIONS:
        return _branch(_CONDITIONS[mnemonic], code.taken(op))
    if mnemonic.startswith("s_barrier"):
        return _barrier(op)
    if mnemonic.startswith(("s_getreg", "s_setreg")):
        return _hardware_register(op)
    if mnemonic == "s_endpgm":
        return Wave.end
    if mnemonic in ("s_sleep", "s_sleep_var", "s_monitor_sleep"):
        return _sleep
    if mnemonic == "s_trap":
        return _trap if integer(operands[0]) == 2 else nothing  # a debugger's traps return
    if mnemonic == "s_sendmsg":
        is_named = operands[0] == Special("sendmsg", ("msg_dealloc_vgprs",))
        is_numbered = chip.generation >= 11 and operands[0] == Integer(_DEALLOCATE_VGPRS)
        return nothing if is_named or is_numbered else None
    match = re.fullmatch(r"s_(get|set|swap|add|call)_?(?:pc)?_[bi]64", mnemonic)
    return _program_counter(op, match[1], code) if match else None


def _branch(condition: Callable[[Wave], object], target: int) -> WaveStep:
    def step(wave: Wave) -> None:
        if condition(wave):
            wave.pc = target

    return step


def _sleep(wave: Wave) -> None:
    wave.running = False


def _trap(wave: Wave) -> None:
    raise Fault("trap", "traps")


def _program_counter(op: Op, verb: str, code: Layout) -> WaveStep:
    operands, after = op.operations[0].operands, code.address_after(op)
    link = scalar(operands[0], 2) if verb in ("get", "swap", "call") else None
    origin = after if verb == "add" else 0
    read = pair_reader(operands[-1]) if isinstance(operands[-1], Reg) else None
    fixed = 0 if read else code.value(op, operands[-1])
    if verb == "call" and isinstance(operands[-1], Integer):
        fixed = after + 4 * signed(fixed, 16)

    def step(wave: Wave) -> None:
        if verb != "get":
            wave.wait_for_translations(0)  # LLVM relies on this at calls and returns
            wave.pc = code.segment_at(origin + (read(wave) if read else fixed))
        if link is not None:
            wave.write_scalars(link, words_of(after, 2))

    return step


def _barrier(op: Op) -> WaveStep | None:
    verb, operands = op.mnemonic.removeprefix("s_barrier").lstrip("_"), op.operations[0].operands
    if verb not in ("", "signal", "signal_isfirst", "wait", "init", "join", "leave"):
        return None
    is_in_m0 = bool(operands) and isinstance(operands[0], Reg)
    stated = signed(integer(operands[0]), 16) if operands and not is_in_m0 else WORKGROUP

    def step(wave: Wave) -> None:
        barriers = wave.group.barriers
        number = signed(wave.s[M0], 6) if is_in_m0 else stated
        members = wave.s[M0] >> 16 & 63 if is_in_m0 or verb == "init" else 0
        if verb == "init" or (members and verb.startswith("signal") and number > 0):
            barriers.set_members(number, members)
        if verb == "join":
            wave.joined = number
            barriers.join(number, wave.index)
        elif verb == "leave":
            wave.scc = int(barriers.leave(wave.joined))
        elif verb in ("", "signal"):
            barriers.signal(number)
        elif verb == "signal_isfirst":
            is_first = int(barriers.signal(number))
            wave.issue(Counter.SCALAR, op, lambda: setattr(wave, "scc", is_first))
        if verb in ("", "wait"):
            wave.awaited = number if number < 0 else wave.joined
            wave.interval += 1
            wave.running = False

    return step


def _hardware_register(op: Op) -> WaveStep | None:
    """The ALU deals with MODE. Every wave is taken to run in the first slot of the first CU."""
    operands = op.operations[0].operands
    is_read = op.mnemonic.startswith("s_getreg")
    field = operands[is_read]
    if isinstance(field, Integer):
        name, first, width = str(field.value & 63), field.value >> 6 & 31, (field.value >> 11) + 1
    elif isinstance(field, Special) and field.name == "hwreg":
        name = str(field.arguments[0]).removeprefix("hw_reg_")
        first, width = map(int, field.arguments[1:] or (0, 32))
    else:
        raise Unsupported
    if not is_read:
        return nothing if _IGNORED_WRITES.fullmatch(name) else None
    is_timer, is_apertures = _TIMERS.fullmatch(name), _APERTURES.fullmatch(name)
    if not (is_timer or is_apertures or _ZERO_REGISTERS.fullmatch(name)):
        return None
    slot, fixed = (
        scalar(operands[0], 1),
        SHARED_BASE >> 32 | PRIVATE_BASE >> 48 if is_apertures else 0,
    )

    def step(wave: Wave) -> None:
        value = wave.read_clock() if is_timer else fixed
        wave.write_scalars(slot, [value >> first & (1 << width) - 1])

    return step
