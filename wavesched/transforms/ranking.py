"""Which of two versions of a function is better, and which changes are worth making."""

from collections.abc import Callable
from operator import attrgetter

from wavesched.model.throughput.estimate import FAST_MEMORY, SLOW_MEMORY, Estimate, Issued

LEAST_GAIN = 1.02  # a smaller one is within the error of the model
# A loop that sets priorities relies on the rhythm of its waves, which a model knows least well.
LEAST_GAIN_OVER_PRIORITIES = 1.05
# What a change must remove to be made without such a gain, as a share of all that a wave issues.
# Other waves issue during a no-op, so only a great many of those are worth a new order.
LEAST_REMOVED = Issued(instructions=0.01, nops=0.1, xcnt_waits=0.001)
JITTER = 1.003  # equally good orders differ by this much, as their waves fall into other steps
MEMORY_JITTER = 1.02  # and by this much with other memory times
ISSUE_WEIGHT = 0.05


def cost_of(estimate: Estimate) -> float:
    """The clocks, averaged over memory speeds.

    Real waves hide less than the model's do. So among equals, the better one issues less and is
    faster alone.
    """
    spread = estimate.clocks(FAST_MEMORY) * estimate.clocks(SLOW_MEMORY)
    issued = estimate.issued
    slots = issued.instructions + 4 * issued.nops + 8 * issued.xcnt_waits
    unhidden = slots * estimate.alone.clocks()
    return float(estimate.clocks() ** 0.6 * spread**0.2 * unhidden**ISSUE_WEIGHT)


def promise_of(estimate: Estimate) -> float:
    """What the code may cost in a better order, which closes part of the gap to its limit."""
    work = estimate.limit * estimate.issued.instructions ** (4 * ISSUE_WEIGHT)
    return float((cost_of(estimate) * work) ** 0.5)


def is_near_limit(estimate: Estimate) -> bool:
    """Whether no other order of its instructions could gain enough to count."""
    return estimate.clocks() <= LEAST_GAIN * estimate.limit


def has_idle_slots(estimate: Estimate) -> bool:
    """Whether an order without its no-ops or xcnt waits would be worth making."""
    issued = estimate.issued
    return issued.nops > LEAST_REMOVED.nops * sum(
        issued
    ) or issued.xcnt_waits > LEAST_REMOVED.xcnt_waits * sum(issued)


def is_faster(new: Estimate, old: Estimate) -> bool:
    loops = (path for path in old.paths if path.depth)
    has_priorities = any(op.mnemonic == "s_setprio" for path in loops for op in path.ops)
    least = LEAST_GAIN_OVER_PRIORITIES if has_priorities and old.lives.overlaps else LEAST_GAIN
    return new.clocks() * least <= old.clocks()


def is_worth_making(new: Estimate, old: Estimate) -> bool:
    """Whether a change is clearly faster or else leaner, and holds up if our guesses are wrong."""
    return (is_faster(new, old) or _is_leaner(new, old)) and _holds_up(new, old)


def _is_leaner(new: Estimate, old: Estimate) -> bool:
    """At the limit every order ties, so a lone wave shows which of them stalls more.

    Nobody has published how long an xcnt wait takes, so the model cannot speak for keeping one.
    """
    if _removes("xcnt_waits", new, old):
        return new.clocks() <= JITTER * old.clocks()
    return (
        (_removes("instructions", new, old) or _removes("nops", new, old))
        and new.clocks() <= JITTER * old.clocks()
        and new.alone.clocks() <= MEMORY_JITTER * old.alone.clocks()
    )


def _removes(kind: str, new: Estimate, old: Estimate) -> bool:
    """Whether some of a kind are gone from the text, and enough from what a wave runs."""
    of_kind: Callable[[Issued], float] = attrgetter(kind)
    enough = of_kind(LEAST_REMOVED) * sum(old.issued)
    is_shorter = of_kind(new.written) < of_kind(old.written)
    return is_shorter and of_kind(new.issued) < of_kind(old.issued) - enough


def _holds_up(new: Estimate, old: Estimate) -> bool:
    """With other memory times, and if a sliver in a long loop does not pay for the rest."""
    return new.clocks_with_short_loops <= JITTER * old.clocks_with_short_loops and all(
        new.clocks(scale) <= MEMORY_JITTER * old.clocks(scale)
        for scale in (FAST_MEMORY, SLOW_MEMORY)
    )
