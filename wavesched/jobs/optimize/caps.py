"""The register caps for a pre-RA search, and how they tighten when allocation needs more."""

from collections import Counter
from dataclasses import dataclass

from wavesched.jobs.optimize.candidates import Candidate, Contest
from wavesched.model.values import occupancy_budget
from wavesched.results.score import KernelScore
from wavesched.transforms.reorder.search import Caps, Part

RESERVED_SGPRS = 8
SPILL_STEP = 0.03  # the share of a cap to give up after a spill, times the attempt's number
SLOW_TO_RETRY = 1000  # instructions
DISAPPOINTMENT = 1.15  # finished cycles over predicted ones


@dataclass
class CapLadder:
    """`start` is LLVM's own compile of the code that `parts` were cut from."""

    contest: Contest
    parts: list[Part]
    start: KernelScore

    def __post_init__(self) -> None:
        self.caps = {part: self._first_caps(part) for part in self.parts}
        self.attempt = 0

    def _budget(self, function: str) -> Caps:
        machine, is_known = self.contest.machine, function in self.contest.baseline.score.functions
        waves = self.contest.waves_wanted(function) if is_known else 1
        return occupancy_budget(machine, min(waves, machine.family.registers.max_waves))

    def _first_caps(self, part: Part) -> Caps:
        """The kernel-wide budget of the occupancy, which most parts have room to spend."""
        budget, start = self._budget(part.function), self.start.functions.get(part.function)
        siblings = [other.peaks for other in self.parts if other.function == part.function]
        counted, agprs = (max(peaks[pool] for peaks in siblings) for pool in ("vgpr", "agpr"))
        if (shared := budget.pop("vector", None)) is not None:
            # AGPRs are placed above the highest VGPR, so their peaks add up.
            budget |= {"agpr": agprs, "vgpr": min(budget["vgpr"], shared - agprs)}
            counted += agprs
        budget["sgpr"] -= RESERVED_SGPRS
        caps = {pool: max(cap, part.peaks[pool]) for pool, cap in budget.items()}
        if start is None:
            return caps
        if start.scratch_bytes and max(peaks["vgpr"] for peaks in siblings) > budget["vgpr"]:
            return caps | {"vgpr": round(budget["vgpr"] * (1 - SPILL_STEP))}
        # Allocation adds to our count, or removes copies from it; LLVM's own order shows how much.
        added = min(start.vgprs - counted, budget["vgpr"] // 32) if start.vgprs else 0
        cap = budget["vgpr"] - added
        if not part.depth and any(other.depth for other in self.parts):
            cap -= cap // 12  # little is gained here, so it should never be what spoils a kernel
        has_waves = start.occupancy >= self.contest.waves_wanted(part.function)
        return caps | {"vgpr": max(cap, part.peaks["vgpr"] * has_waves)}

    def tighten(self, made: Candidate) -> bool:
        """Lower the caps of whatever allocation has spoilt. False if all is well."""
        self.attempt += 1
        slowed, spoilt = self.slowed(made.score), self.contest.spoilt_functions(made)
        for part in slowed:
            self._lower(part, round(part.vgprs * (1 - SPILL_STEP * self.attempt)) - 1)
        for function in set(spoilt) - {part.function for part in slowed}:
            own = [part for part in self.parts if part.function == function]
            budget, peak = self._budget(function), max((part.vgprs for part in own), default=0)
            over = made.score.functions[function].vgprs - budget.get("vector", budget["vgpr"])
            # A large kernel has time for few attempts, so its steps must not fall short.
            over += (over + 2) * (
                over > 0 and sum(p.best.problem.size for p in own) > SLOW_TO_RETRY
            )
            step = (over + self.attempt) // 2 if over > 0 else peak * SPILL_STEP * self.attempt + 1
            for part in own:
                self._lower(part, peak - round(step))
                self.caps[part]["sgpr"] -= 4 * (
                    over <= 0 and part.peaks["sgpr"] < self.caps[part]["sgpr"]
                )
        return bool(slowed or spoilt)

    def _lower(self, part: Part, vgprs: int) -> None:
        self.caps[part] = self.caps[part] | {"vgpr": max(0, min(self.caps[part]["vgpr"], vgprs))}

    def slowed(self, score: KernelScore) -> list[Part]:
        """The parts near their cap to which allocation has added copies or reloads."""
        surplus: Counter[tuple[str, int]] = Counter()
        for loop in score.loops:
            surplus[loop.function, loop.depth] += loop.cycles
        for part in self.parts:
            surplus[part.function, part.depth] -= round(DISAPPOINTMENT * part.best.rank.cycles)
        return [
            part
            for part in self.parts
            if surplus[part.function, part.depth] > 0
            and part.vgprs > 0.85 * self.caps[part]["vgpr"]
        ]
