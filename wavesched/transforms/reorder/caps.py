"""The register caps for a pre-RA search, and how they tighten when allocation needs more."""

from dataclasses import dataclass

from wavesched.ir.code import Resources
from wavesched.model.timing.score import loop_scores
from wavesched.model.values import occupancy_budget
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.reorder.search import BodyOrder, Caps

RESERVED_SGPRS = 8
SPILL_STEP = 0.03  # the share of a cap to give up after a spill, times the attempt's number
SLOW_TO_RETRY = 1000  # instructions
DISAPPOINTMENT = 1.15  # finished cycles over predicted ones


@dataclass
class CapLadder:
    """`start` is LLVM's own compile of the code that `orders` were cut from."""

    contest: Contest
    orders: list[BodyOrder]
    start: Resources
    waves: int  # to keep

    def __post_init__(self) -> None:
        machine = self.contest.machine
        waves = min(self.waves, machine.family.registers.max_waves)
        self.budget = occupancy_budget(machine, waves)
        self.caps = {order: self._first_caps(order) for order in self.orders}
        self.attempt = 0

    def _first_caps(self, order: BodyOrder) -> Caps:
        """The kernel-wide budget of the occupancy, which most bodies have room to spend."""
        budget, start, peaks = dict(self.budget), self.start, order.first_peaks
        vgprs, agprs = (
            max(other.first_peaks[pool] for other in self.orders) for pool in ("vgpr", "agpr")
        )
        counted = vgprs
        if (shared := budget.pop("vector", None)) is not None:
            # AGPRs are placed above the highest VGPR, so their peaks add up.
            budget |= {"agpr": agprs, "vgpr": min(budget["vgpr"], shared - agprs)}
            counted += agprs
        budget["sgpr"] -= RESERVED_SGPRS
        caps = {pool: max(cap, peaks[pool]) for pool, cap in budget.items()}
        if start.scratch_bytes and vgprs > budget["vgpr"]:
            return caps | {"vgpr": round(budget["vgpr"] * (1 - SPILL_STEP))}
        # Allocation adds to our count, or removes copies from it; LLVM's own order shows how much.
        cap = budget["vgpr"] - min(start.vgprs - counted, budget["vgpr"] // 32)
        if not order.body.region.loop and any(other.body.region.loop for other in self.orders):
            cap -= cap // 12  # little is gained here, so it should never be what spoils a kernel
        has_waves = start.occupancy >= self.waves
        return caps | {"vgpr": max(cap, peaks["vgpr"] * has_waves)}

    def tighten(self, made: Candidate) -> bool:
        """Lower the caps of whatever allocation has spoilt. False if all is well."""
        self.attempt += 1
        if slowed := self.slowed(made):
            for order in slowed:
                self._lower(order, round(order.vgprs * (1 - SPILL_STEP * self.attempt)) - 1)
            return True
        has_waves = made.function.resources.occupancy >= self.waves
        if (has_waves and self.contest.fits(made)) or not self.orders:
            return False
        peak = max(order.vgprs for order in self.orders)
        over = made.function.resources.vgprs - self.budget.get("vector", self.budget["vgpr"])
        if over > 0 and sum(order.best.problem.size for order in self.orders) > SLOW_TO_RETRY:
            over += over + 2  # a large kernel gets few attempts, so its steps must not fall short
        step = (over + self.attempt) // 2 if over > 0 else peak * SPILL_STEP * self.attempt + 1
        for order in self.orders:
            self._lower(order, peak - round(step))
            if over <= 0 and order.first_peaks["sgpr"] < self.caps[order]["sgpr"]:
                self.caps[order]["sgpr"] -= 4
        return True

    def _lower(self, order: BodyOrder, vgprs: int) -> None:
        caps = self.caps[order]
        self.caps[order] = caps | {"vgpr": max(0, min(caps["vgpr"], vgprs))}

    def slowed(self, made: Candidate) -> list[BodyOrder]:
        """The bodies near their cap to which allocation has added copies or reloads."""
        loops = loop_scores(made.estimate.profile, made.estimate.machine)
        finished = {loop.id: loop.cycles for loop in loops}
        return [
            order
            for order in self.orders
            if finished.get(order.loop.id, 0) > DISAPPOINTMENT * order.best.rank.cycles
            and order.vgprs > 0.85 * self.caps[order]["vgpr"]
        ]
