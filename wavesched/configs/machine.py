"""The machine model: latencies, counters and register files, read from one TOML file per family."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from wavesched.errors import InputError, unknown
from wavesched.files import Document, errors_in, read_data, validate
from wavesched.ir.opcodes import MAX_CYCLES, Counter, Kind

FAMILIES = Path(__file__).parent / "gpus"
MAX_WORKGROUP_SIZE = 1024

Cycles = Annotated[int, Field(ge=0, le=MAX_CYCLES)]
Positive = Annotated[int, Field(ge=1, le=MAX_CYCLES)]


def _compilable(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"invalid regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compilable)]


class Timing(Document):
    """How one class or opcode behaves. An opcode's entry overrides its class field by field."""

    latency: Cycles = 1  # for a memory access, `Simd` gives it unless a file states it here
    hold: Positive = 1  # cycles for which a slow VALU instruction keeps the VALU and its wave
    busy: Positive = 1  # cycles before the next instruction of the class may issue
    lds_cycles: Cycles = 0  # if not 0, the time in the LDS pipe, in place of what `Simd` gives
    counters: tuple[Counter, ...] = ()
    in_order: bool = True  # if not, waiting on its counter means waiting for everything

    @property
    def has_latency(self) -> bool:
        return "latency" in self.model_fields_set


class OpcodeTiming(Timing):
    match: Pattern


class RegisterFiles(Document):
    max_waves: Positive
    vgpr_pool: Positive  # per SIMD lane, at the default wave size
    vgpr_granule: Positive
    vgprs: Positive  # the most that one wave can address
    agprs: Cycles = 0
    unified: bool = False  # VGPRs and AGPRs come out of one pool
    sgprs: Positive
    sgpr_steps: tuple[tuple[int, int], ...] = ()  # (most SGPRs, waves), where SGPRs limit waves


class Simd(Document):
    """The units, pipes and queues that waves share. Times are clocks.

    Bandwidths and sizes are those of four SIMDs together.
    """

    issue: Positive  # between two instructions of one wave; also the clocks in a cycle
    interlocked: bool  # whether the hardware waits for an ALU result, or the code has to
    branch_taken: Positive
    branch_not_taken: Positive
    barrier: Cycles  # from the last wave's arrival
    valu_to_memory: Cycles
    valu_to_scalar: Cycles  # after a VALU instruction that writes an SGPR
    transcendental: Positive
    matrix_blocks: Positive  # how long a matrix instruction keeps other vector ones from issuing
    packed_after_matrix: Cycles  # packed FP32 waits this long after the matrix unit falls idle
    scalar_latency: Cycles
    lds_latency: Cycles
    lds_bandwidth: Positive
    lds_queue: Annotated[int, Field(ge=1, le=64)]  # instructions of one SIMD
    lds_store_sharers: Positive  # SIMDs that send their data over one path
    l2_latency: Cycles
    l2_bytes: Positive
    memory_latency: Cycles  # these two are for the usual mix of cache levels
    memory_bandwidth: Positive
    stream_latency: Cycles  # these two are for accesses that no cache serves
    stream_bandwidth: Positive
    bytes_in_flight: Positive
    latency_drift: Annotated[int, Field(ge=0, le=100)]  # percent, either way


class Family(Document):
    version: Literal[1] = 1
    cpus: tuple[str, ...]
    generation: int
    wave_size: Literal[32, 64]
    xnack: bool = False  # whether the hardware can replay memory instructions
    architected_scratch: bool = False  # whether the hardware sets up FLAT_SCRATCH
    lds_bytes: Positive  # of four SIMDs: a compute unit, or on RDNA a workgroup processor
    hazards: str  # a rule set's name, or the path of a file of rules
    counter_limits: dict[Counter, Positive]
    xcnt_cycles: Cycles = 0  # time to translate an address; 0 where there is no xcnt counter
    registers: RegisterFiles
    classes: dict[Kind, Timing]
    opcodes: tuple[OpcodeTiming, ...] = ()
    simd: Simd  # a user's file inherits it from the shipped one


@dataclass(frozen=True, eq=False)
class Machine:
    """A family's numbers, applied to one target id."""

    cpu: str
    family: Family
    xnack: bool
    wave_size: int

    @property
    def generation(self) -> int:
        return self.family.generation

    @property
    def target_id(self) -> str:
        """The shortest target id that gives this machine."""
        no_xnack = ":xnack-" * (self.family.xnack and not self.xnack)
        return self.cpu + no_xnack + ":wavefrontsize64+" * (self.wave_size != self.family.wave_size)

    @property
    def has_high_vgprs(self) -> bool:
        return self.family.registers.vgprs > 256

    @property
    def has_wave64(self) -> bool:
        return not self.has_high_vgprs

    @property
    def has_wgp_mode(self) -> bool:
        """Whether a kernel chooses between a workgroup processor and one of its two halves."""
        return self.generation >= 10 and not self.has_high_vgprs

    def with_wave_size(self, wave_size: int) -> "Machine":
        """This machine as a function of that wave size sees it."""
        return self if wave_size == self.wave_size else _resized(self, wave_size)

    @cached_property
    def _timings(self) -> dict[tuple[Kind, str], Timing]:
        return {}

    def timing(self, kind: Kind, mnemonic: str = "") -> Timing:
        if (kind, mnemonic) not in self._timings:
            timing = self.family.classes.get(kind, Timing())
            rule = next((r for r in self.family.opcodes if re.match(r.match, mnemonic)), None)
            if rule and mnemonic:
                timing = timing.model_copy(
                    update=rule.model_dump(exclude_unset=True, exclude={"match"})
                )
            self._timings[kind, mnemonic] = timing
        return self._timings[kind, mnemonic]

    def vector_budget(self, waves: int) -> int:
        """The most VGPRs (with AGPRs, where they share a pool) that leave room for `waves`."""
        files = self.family.registers
        scale = self.wave_size // self.family.wave_size or 1
        granule = max(1, files.vgpr_granule // scale)
        addressable = files.vgprs + (files.agprs if files.unified else 0)
        return min(addressable, files.vgpr_pool // scale // waves // granule * granule)

    def sgpr_budget(self, waves: int) -> int:
        files = self.family.registers
        if all(allowed >= waves for _, allowed in files.sgpr_steps):
            return files.sgprs
        fitting = (most for most, allowed in files.sgpr_steps if allowed >= waves)
        return min(files.sgprs, max(fitting, default=0))

    def occupancy(self, vgprs: int, agprs: int = 0, sgprs: int = 0) -> int:
        """Waves per SIMD that these registers allow; 0 if they cannot be had without spilling."""
        files = self.family.registers
        vector = self.vector_registers(vgprs, agprs)
        sgprs = min(sgprs, files.sgprs)  # the rest spill to VGPR lanes, at no cost in waves
        fitting = (
            waves
            for waves in range(files.max_waves, 0, -1)
            if vector <= self.vector_budget(waves) and sgprs <= self.sgpr_budget(waves)
        )
        return next(fitting, 0)

    def vector_registers(self, vgprs: int, agprs: int) -> int:
        """What both take from the pool. Where they share it, AGPRs start at a multiple of four."""
        if self.family.registers.unified and agprs:
            return -(-vgprs // 4) * 4 + agprs
        return max(vgprs, agprs)

    def extra_sgprs(self, vcc: bool, flat_scratch: bool, xnack: bool) -> int:
        """The SGPRs above the numbered ones. They lie in a fixed order, so the last used counts."""
        if self.generation < 10 and (flat_scratch or self.family.architected_scratch):
            return 6
        return 4 if self.generation < 10 and xnack else 2 * vcc

    def workgroup_occupancy(
        self, lds_bytes: int, sizes: Iterable[int], cu_mode: bool = False
    ) -> int:
        """The most waves per SIMD that LDS and barriers allow, over these workgroup sizes."""
        share = 2 if self.has_wgp_mode and cu_mode else 1
        simds, barriers = 4 // share, (32 if self.has_wgp_mode else 16) // share
        slots = simds * self.family.registers.max_waves
        by_lds = self.family.lds_bytes // share // max(1, lds_bytes)
        resident = max(
            waves * min(slots // waves, by_lds, barriers if waves > 1 else slots)
            for waves in (-(-size // self.wave_size) for size in sizes)
        )
        return max(1, -(-resident // simds))


@lru_cache(maxsize=64)
def _resized(machine: Machine, wave_size: int) -> Machine:
    return replace(machine, wave_size=wave_size)


def split_target_id(target_id: str) -> tuple[str, dict[str, bool]]:
    """`gfx942:xnack-` as ("gfx942", {"xnack": False}). The CPU must be a known one."""
    cpu, *settings = target_id.strip().lower().split(":")
    if cpu not in _family_files():
        raise InputError(unknown("CPU", cpu, _family_files()))
    for setting in settings:
        if not re.fullmatch(r"(xnack|sramecc|wavefrontsize64)[+-]", setting):
            raise InputError(
                f"unknown setting {setting!r} in target id {target_id!r}; "
                "expected xnack, sramecc or wavefrontsize64, followed by + or -"
            )
    return cpu, {setting[:-1]: setting[-1] == "+" for setting in settings}


def load_machine(target_id: str, config: Path | None = None) -> Machine:
    """The machine for a target id. `config` is a user's file of overrides to its family."""
    if config is None:
        return _shipped_machine(target_id)
    overrides = read_data(config)
    shipped = _inherited(_family_files()[split_target_id(target_id)[0]])
    with errors_in(config):
        if not isinstance(overrides, dict):
            raise InputError("expected a table of settings")
        for rules in _rule_files(config, overrides):
            overrides["hazards"] = str(rules)
        return _machine(target_id, validate(Family, _merged(shipped, _upgraded(overrides))))


def machine_files(target_id: str | None, config: Path | None = None) -> list[Path]:
    """The user's files that `load_machine` reads. Where the target is known, they are checked."""
    if target_id:
        load_machine(target_id, config)
    return [config, *_rule_files(config, read_data(config))] if config else []


def _upgraded(overrides: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2 listed the opcodes that hold the VALU for one cycle as `simd.full_rate`."""
    simd, opcodes = overrides.get("simd"), overrides.get("opcodes", [])
    if isinstance(simd, dict) and "full_rate" in simd and isinstance(opcodes, list):
        overrides["opcodes"] = [*opcodes, {"match": simd.pop("full_rate"), "hold": 1}]
    return overrides


def _rule_files(config: Path, overrides: Any) -> list[Path]:
    rules = overrides.get("hazards") if isinstance(overrides, dict) else None
    is_file = isinstance(rules, str) and rules.lower().endswith(".toml")
    return [config.parent / str(rules)] if is_file else []


@cache
def _shipped_machine(target_id: str) -> Machine:
    path = _family_files()[split_target_id(target_id)[0]]
    return _machine(target_id, validate(Family, _inherited(path)))


def _machine(target_id: str, family: Family) -> Machine:
    cpu, settings = split_target_id(target_id)
    wave_size = 64 if settings.get("wavefrontsize64") else family.wave_size
    return Machine(cpu, family, family.xnack and settings.get("xnack", True), wave_size)


@cache
def _family_files() -> dict[str, Path]:
    return {
        cpu: path for path in sorted(FAMILIES.glob("*.toml")) for cpu in read_data(path)["cpus"]
    }


def _inherited(path: Path) -> dict[str, Any]:
    data: dict[str, Any] = read_data(path)
    parent = data.pop("extends", None)
    return _merged(_inherited(FAMILIES / f"{parent}.toml"), data) if parent else data


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. New opcode rules go first, since the first match wins."""
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value)
        elif key == "opcodes" and isinstance(value, list):
            merged[key] = value + base.get(key, [])
        else:
            merged[key] = value
    return merged
