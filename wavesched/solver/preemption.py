"""The one-resource bound of Jackson: with interruptions allowed, longest tail first is optimal."""

from wavesched.model.native import Ints, inner
from wavesched.model.timing.tables import Pipe


@inner
def reserve(busy: Ints, release: int, work: int) -> int:
    """Take the first `work` free cycles from `release` on, and return when they end.

    `busy[0, 0]` counts the sorted, disjoint intervals in the rows below it. Given jobs by falling
    tail, the largest end plus tail is a lower bound on any schedule of them.
    """
    count = busy[0, 0]
    first = count + 1
    while first > 1 and busy[first - 1, 1] >= release:
        first -= 1
    start, time, end, row = release, release, release, first
    while row <= count and busy[row, 0] <= time + work:
        start = min(start, busy[row, 0])
        if work:
            gap = max(0, busy[row, 0] - time)
            work, end = work - gap, time + gap
        time = busy[row, 1]
        row += 1
    if work:
        time = end = time + work
    # Rows first..row-1 merge into one.
    shift = first + 1 - row
    if shift > 0:
        for moved in range(count, row - 1, -1):
            busy[moved + 1, 0], busy[moved + 1, 1] = busy[moved, 0], busy[moved, 1]
    elif shift < 0:
        for moved in range(row, count + 1):
            busy[moved + shift, 0], busy[moved + shift, 1] = busy[moved, 0], busy[moved, 1]
    busy[first, 0], busy[first, 1], busy[0, 0] = start, time, count + shift
    return int(end)


@inner
def time_to_serve(busy: Ints, work: int) -> int:
    """When the first `work` of the reserved cycles are over. No schedule does as much sooner."""
    for row in range(1, busy[0, 0] + 1):
        if busy[row, 1] - busy[row, 0] >= work:
            return int(busy[row, 0] + work)
        work -= busy[row, 1] - busy[row, 0]
    return 0


@inner
def last_entry(busy: Ints, pipe: Pipe, service: int) -> int:
    """The earliest issue of an access that follows `service` cycles of those reserved in `busy`.

    All but a queue's worth of them must have been served and have left. It is 0 if they all fit.
    """
    if service <= pipe.most_queued:
        return 0
    return time_to_serve(busy, service - pipe.most_queued) + pipe.least_return
