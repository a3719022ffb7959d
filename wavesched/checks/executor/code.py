"""A kernel and its callees, cut into segments that are decoded when a wave first reaches them."""

from dataclasses import dataclass
from functools import cached_property, partial

from wavesched.checks.executor import alu
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.control import decode_control, ends_segment, nothing
from wavesched.checks.executor.faults import Fault, NotUnderstood
from wavesched.checks.executor.fields import integer
from wavesched.checks.executor.lds import decode_ds
from wavesched.checks.executor.linking import Image
from wavesched.checks.executor.probes import decode_probe, with_probes
from wavesched.checks.executor.registers import Unsupported
from wavesched.checks.executor.scalar_memory import decode_scalar_memory
from wavesched.checks.executor.vector_memory import decode_vector_memory
from wavesched.checks.executor.waits import decode_wait
from wavesched.checks.executor.wave import Wave, WaveStep
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import DS, VECTOR_ALU, VMEM, Kind
from wavesched.ir.operands import Expression, Operand
from wavesched.ir.program import Program
from wavesched.ir.traits import UNKNOWN_TARGET

_PER_LANE = VECTOR_ALU | VMEM | DS
_PRELOAD_HEADER_BYTES = 256


@dataclass(eq=False)
class Segment:
    """Instructions that always run together, under one EXEC mask."""

    number: int
    function: Function
    block: int
    ops: list[Op]
    steps: list[tuple[Op, WaveStep]] | None = None

    @cached_property
    def needs_lanes(self) -> bool:
        """Whether running it with no active lane tests nothing."""
        return any(op.kind in _PER_LANE for op in self.ops)


class Code:
    def __init__(self, program: Program, kernel: Function, chip: Chip) -> None:
        self.chip, self.image = chip, Image(program)
        self.segments: list[Segment] = []
        self.functions: list[Function] = []
        self.first_segments: dict[tuple[Function, int], int] = {}  # of each block
        self._by_address: dict[int, int] = {}
        self._taken: dict[Op, int] = {}
        for function in program.with_callees(kernel.name):
            self._add(function)

    def _add(self, function: Function) -> None:
        self.functions.append(function)
        for index, block in enumerate(function.blocks):
            self.first_segments[function, index] = len(self.segments)
            labelled = {block.ops[at] for at in block.labels.values() if at < len(block.ops)}
            ops: list[Op] = []
            self.segments.append(Segment(len(self.segments), function, index, ops))
            for op in with_probes(block):
                if ops and (op in labelled or _is_last(ops[-1])):
                    self.segments.append(Segment(len(self.segments), function, index, ops := []))
                ops.append(op)
                if op in self.image.addresses and not any(o.operations for o in ops[-2:-1]):
                    self._by_address.setdefault(self.image.addresses[op], len(self.segments) - 1)
        # Nothing follows a function, so a wave that runs off its end must not reach the next.
        last = next((op for block in function.blocks[::-1] for op in block.ops[::-1]), None)
        stop = Op("", "", Kind.UNKNOWN) if last is None else last
        self.segments.append(Segment(len(self.segments), function, -1, [], [(stop, _run_off)]))
        for block in function.blocks:
            if block.ops and block.successors:
                self._taken[block.ops[-1]] = self.first_segments[function, block.successors[0]]

    def preloaded_entry(self) -> int:
        """Where firmware that preloads arguments enters: past the code that would load them."""
        kernel = self.functions[0]
        first = kernel.blocks[0].ops
        if self.chip.is_gfx125 or not first:
            return 0
        if first[0].address is not None:
            return self.segment_at(self.image.addresses[first[0]] + _PRELOAD_HEADER_BYTES)
        return self._taken[first[-1]] if self.has_loading_header else int(self.has_header)

    @property
    def has_loading_header(self) -> bool:
        ops = self.functions[0].blocks[0].ops
        is_loading = all(op.kind in (Kind.SMEM, Kind.WAIT) for op in ops[:-1])
        return bool(ops) and is_loading and ops[-1].mnemonic == "s_branch"

    @property
    def has_header(self) -> bool:
        """Older compilers start with an instruction that stops firmware that does not preload."""
        preloads = (self.functions[0].descriptor or {})["user_sgpr_kernarg_preload_length"]
        starts = (op.mnemonic in ("s_trap", "s_endpgm") for op in self.segments[0].ops[:1])
        return bool(preloads) and any(starts)

    @cached_property
    def has_meeting_waves(self) -> bool:
        """Whether waves may wait for each other, or share LDS."""
        return any(
            (op.kind in DS and op.kind is not Kind.DS_PERMUTE)
            or op.mnemonic.startswith(("s_barrier", "s_sleep"))
            for function in self.functions
            for op in function.ops()
        )

    def taken(self, branch: Op) -> int:
        if UNKNOWN_TARGET in branch.traits:
            raise Unsupported("a branch out of its function")
        return self._taken[branch]

    def segment_at(self, address: int) -> int:
        if address not in self._by_address:
            name = self.image.name_at(address)
            callee = self.image.program.by_name.get(name or "")
            if not callee or callee in self.functions:
                target = f"{name}, which is not in the file" if name else f"{address:#x}"
                raise Fault("jump", f"jumps to {target}")
            self._add(callee)
        return self._by_address[address]

    def address_after(self, op: Op) -> int:
        return self.image.ends[op]

    def value(self, op: Op, operand: Operand) -> int:
        if isinstance(operand, Expression):
            return self.image.operand_value(op, operand)
        return integer(operand)

    def decode(self, segment: Segment) -> list[tuple[Op, WaveStep]]:
        steps = ((op, self._step(op)) for op in segment.ops)
        segment.steps = [(op, step) for op, step in steps if step is not nothing]
        return segment.steps

    def _step(self, op: Op) -> WaveStep:
        try:
            step = self._known_step(op)
        except Unsupported as error:
            raise not_understood(op, error) from None
        except (IndexError, ValueError):  # it has other operands than this opcode takes
            step = None
        if step is None:
            raise not_understood(op, Unsupported())
        return step

    def _known_step(self, op: Op) -> WaveStep | None:
        if not op.operations:
            return decode_probe(op)
        chip = self.chip
        if op.mnemonic.startswith("s_"):
            step = (
                decode_control(op, chip, self)
                or decode_wait(op.operations[0], chip)
                or decode_scalar_memory(op, chip)
            )
            if step:
                return step
        elif not op.mnemonic.startswith("v_"):
            return decode_ds(op, chip) or decode_vector_memory(op, chip)
        return alu.decode(op, chip.target, partial(self.image.operand_value, op))


def not_understood(op: Op, error: Unsupported) -> NotUnderstood:
    stop = NotUnderstood("is not known to the executor" + (f" ({error})" if error.args else ""))
    stop.op = op
    return stop


def _is_last(op: Op) -> bool:
    return ends_segment(op) or any(register.name == "exec" for register in op.defs)


def _run_off(wave: Wave) -> None:
    raise Fault("jump", "is the last of its function, and the wave goes on past it")
