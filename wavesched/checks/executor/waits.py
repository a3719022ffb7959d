"""Wait instructions, and the replay of accesses that gfx1250's xcnt guards against."""

from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.fields import integer, is_absent
from wavesched.checks.executor.registers import Unsupported, scalar_slot, vector_slot
from wavesched.checks.executor.wave import Counter, Effect, Translation, Wave, WaveStep
from wavesched.ir.code import Op
from wavesched.ir.operands import Integer, Operation, Special

# The counters that no instruction of the executor uses have no entries.
_COUNTERS: dict[str, tuple[Counter, ...]] = {
    "vmcnt": (Counter.LOAD,),
    "loadcnt": (Counter.LOAD,),
    "vscnt": (Counter.STORE,),
    "storecnt": (Counter.STORE,),
    "lgkmcnt": (Counter.DS, Counter.SCALAR),
    "dscnt": (Counter.DS,),
    "kmcnt": (Counter.SCALAR,),
    "asynccnt": (Counter.ASYNC,),
    **dict.fromkeys(("expcnt", "samplecnt", "bvhcnt", "tensorcnt"), ()),
}


def decode_wait(operation: Operation, chip: Chip) -> WaveStep | None:
    if operation.mnemonic == "s_wait_xcnt":
        count = integer(operation.operands[0])
        return lambda wave: wave.wait_for_translations(count)
    if (counts := _counts(operation, chip.generation)) is None:
        return None
    if not counts.keys() <= _COUNTERS.keys():
        raise Unsupported
    limits = [(counter, count) for name, count in counts.items() for counter in _COUNTERS[name]]

    def wait(wave: Wave) -> None:
        if wave.is_late:
            for counter, count in limits:
                wave.wait(counter, count)

    return wait


def _counts(operation: Operation, generation: int) -> dict[str, int] | None:
    """What a wait leaves pending, by the name of the counter."""
    mnemonic, operands = operation.mnemonic, operation.operands
    if mnemonic == "s_wait_idle":
        return dict.fromkeys(_COUNTERS, 0)
    if mnemonic == "s_waitcnt":
        if isinstance(operands[0], Integer):
            return _packed_counts(operands[0].value, generation)
        named = [operand for operand in operands if isinstance(operand, Special)]
        if len(named) < len(operands):
            raise Unsupported
        return {count.name.removesuffix("_sat"): int(count.arguments[0]) for count in named}
    if not mnemonic.startswith(("s_wait_", "s_waitcnt_")) or not mnemonic.endswith("cnt"):
        return None
    if not all(map(is_absent, operands[:-1])):
        raise Unsupported("a count in a register")
    names, value = mnemonic.split("_")[2:], integer(operands[-1])
    return {names[0]: value >> 8 & 63, names[1]: value & 63} if names[1:] else {names[0]: value}


def _packed_counts(bits: int, generation: int) -> dict[str, int]:
    if generation >= 11:
        return {"vmcnt": bits >> 10 & 63, "lgkmcnt": bits >> 4 & 63}
    high = bits >> 14 & 3 if generation >= 9 else 0
    return {"vmcnt": bits & 15 | high << 4, "lgkmcnt": bits >> 8 & (63 if generation > 9 else 15)}


class Sources:
    """The registers that an access reads again if a page fault replays it."""

    def __init__(self, op: Op, is_scalar: bool) -> None:
        self._op, self._is_scalar = op, is_scalar
        self._vectors: list[tuple[str, int]] = []
        self._scalars: list[tuple[str, int]] = []
        # The part that a d16 load keeps is no source: it is read when the data comes back.
        kept = op.defs if "d16" in op.mnemonic else ()
        for register in (use for use in op.uses if use not in kept):
            is_vector = register.file in ("vgpr", "agpr")
            first = vector_slot(register) if is_vector else scalar_slot(register)
            slots = self._vectors if is_vector else self._scalars
            slots += [(str(register), first + word) for word in range(register.width)]

    def hold(self, wave: Wave, effect: Effect | None) -> Effect | None:
        """Watch the sources until the access is translated, and give what finishes the access."""
        if not wave.is_late:
            return effect
        if wave.translating and wave.translating[0].is_scalar != self._is_scalar:
            wave.wait_for_translations(0)  # hardware never translates both kinds at once
        rows = [wave.v[slot] for _, slot in self._vectors]
        words = [wave.s[slot] for _, slot in self._scalars]

        def check() -> None:
            changed = [
                name
                for (name, slot), row in zip(self._vectors, rows, strict=True)
                if wave.v[slot] is not row and (wave.v[slot] != row).any()
            ] + [
                name
                for (name, slot), word in zip(self._scalars, words, strict=True)
                if wave.s[slot] != word
            ]
            if changed:
                message = f"may be replayed after {changed[0]} has changed: s_wait_xcnt is missing"
                wave.group.record.add_fault("replay", self._op, message)

        ticket = wave.tickets = wave.tickets + 1
        wave.translating.append(Translation(ticket, self._is_scalar, check))

        def finish() -> None:
            wave.translated(wave.tickets if self._is_scalar and _is_scalar_run(wave) else ticket)
            if effect:
                effect()

        return finish


def _is_scalar_run(wave: Wave) -> bool:
    """Scalar loads only come back when all have, so then all are translated."""
    return bool(wave.translating) and wave.translating[0].is_scalar


def check_replay_guard(wave: Wave, op: Op) -> None:
    """A replay starts at the oldest access that is not translated, and repeats all after it."""
    if wave.translating and not wave.translating[0].is_scalar:
        message = "may be repeated if an earlier access is replayed: s_wait_xcnt 0 is missing"
        wave.group.record.add_fault("replay", op, message)
