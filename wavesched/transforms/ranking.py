"""Which of two versions of a function is better, and which changes are worth making."""

from wavesched.model.throughput.estimate import FAST_MEMORY, SLOW_MEMORY, Estimate

LEAST_GAIN = 1.02  # a smaller one is within the error of the model
LEAST_REMOVED = 0.002  # of all that a wave issues
JITTER = 1.002  # equally good orders differ by this much, as their waves fall into other steps
MEMORY_JITTER = 1.01  # and by this much with other memory times
ISSUE_WEIGHT = 0.05


def cost_of(estimate: Estimate) -> float:
    """The clocks, averaged over memory speeds. Among equals, the one that issues less is better.

    Real waves hide less than the model's do, so what they need not issue still counts a little.
    """
    spread = estimate.clocks(FAST_MEMORY) * estimate.clocks(SLOW_MEMORY)
    return float(estimate.clocks() ** 0.6 * spread**0.2 * sum(estimate.issued) ** ISSUE_WEIGHT)


def is_near_limit(estimate: Estimate) -> bool:
    """Whether no other order of its instructions could gain enough to count."""
    return estimate.clocks() < LEAST_GAIN * estimate.limit


def is_worth_making(new: Estimate, old: Estimate) -> bool:
    """Whether a change is clearly faster or else leaner, and holds up with any memory."""
    is_faster = new.clocks() * LEAST_GAIN <= old.clocks()
    is_leaner = new.clocks() <= JITTER * old.clocks() and _removes_something(new, old)
    return (is_faster or is_leaner) and all(
        new.clocks(scale) <= MEMORY_JITTER * old.clocks(scale)
        for scale in (FAST_MEMORY, SLOW_MEMORY)
    )


def _removes_something(new: Estimate, old: Estimate) -> bool:
    """Instructions, no-ops or xcnt waits: from the text, and from what a wave runs."""
    enough = LEAST_REMOVED * sum(old.issued)
    return any(
        new.written[kind] < old.written[kind] and new.issued[kind] < old.issued[kind] - enough
        for kind in range(len(old.issued))
    )
