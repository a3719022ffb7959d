"""Where the results of two runs differ, and which of those places the code leaves open."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from wavesched.checks.executor.machine import Run
from wavesched.checks.executor.memory import Addresses
from wavesched.checks.executor.wave import Access, Observation, Use

# A word of memory, by its address divided by 4; or a wave, and the number of its observation.
Output = int | tuple[int, int]


def word_at(run: Run, word: int) -> int:
    return int(run.memory.read(np.array([4 * word]), 4)[0, 0])


def observations(run: Run) -> dict[Output, Observation]:
    counts: defaultdict[int, int] = defaultdict(int)
    found: dict[Output, Observation] = {}
    for observation in run.record.observed:
        found[observation.wave, counts[observation.wave]] = observation
        counts[observation.wave] += 1
    return found


def differences(first: Run, second: Run, with_observations: bool = True) -> set[Output]:
    differing: set[Output] = set()
    ones, others = first.memory.words, second.memory.words
    if ones != others:
        # What was only placed in memory, such as the code's own constants, is no result.
        unequal = {word for word, _ in ones.items() ^ others.items()}
        words = np.array(sorted(unequal & (stored_words(first) | stored_words(second))), np.int64)
        found = first.memory.read(4 * words, 4)[0] != second.memory.read(4 * words, 4)[0]
        differing.update(words[found].tolist())
    if with_observations:
        mine, theirs = ({(k, o.value) for k, o in observations(r).items()} for r in (first, second))
        differing.update(key for key, _ in mine ^ theirs)
    return differing


def stored_words(run: Run) -> set[int]:
    return {word for access in _writes(run) for word in _words(access).ravel().tolist()}


def loaded_words(run: Run) -> set[int]:
    """Scalar loads are left out, as two builds may widen them differently."""
    loads = (a for a in run.record.accesses if a.use is Use.LOAD and (a.lanes >= 0).all())
    return {word for access in loads for word in _words(access).ravel().tolist()}


def _writes(run: Run) -> Iterator[Access]:
    return (access for access in run.record.accesses if access.use is not Use.LOAD)


def _words(access: Access) -> Addresses:
    """The words that each lane touches, a row for each lane."""
    offsets = np.array([*range(0, access.size, 4), access.size - 1])
    words: Addresses = (access.addresses[:, None] + offsets) >> 2
    return words


def writers(run: Run, words: Collection[Output]) -> Iterator[tuple[Access, int, int]]:
    """Each write to one of these words, in order, with its lane and the word."""
    wanted = {word for word in words if isinstance(word, int)}
    for access in _writes(run):
        touched = _words(access)
        if not wanted.isdisjoint(touched.ravel().tolist()):
            for lane, row in zip(access.lanes.tolist(), touched.tolist(), strict=True):
                yield from ((access, lane, word) for word in dict.fromkeys(row) if word in wanted)


def shared_by_waves(run: Run, words: Collection[Output]) -> set[Output]:
    """Those of `words` that several waves write with no barrier between them."""
    waves: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    for access, _, word in writers(run, words):
        waves[word, access.interval].add(access.wave)
    return {word for (word, _), found in waves.items() if len(found) > 1}


def unordered(run: Run, words: Collection[Output]) -> set[Output]:
    """Those of `words` whose value depends on the order of two lanes' different instructions.

    A compiler only keeps the order of accesses that may meet within one thread.
    """
    history: defaultdict[tuple[int, int, int], dict[int, set[int]]] = defaultdict(dict)
    for access, lane, word in writers(run, words):
        if access.use is Use.ATOMIC and not any(t in access.op.mnemonic for t in ("_f", "swap")):
            continue  # integer sums do not depend on the order
        start = int(access.addresses[access.lanes == lane][0])
        for octet in range(max(start, 4 * word), min(start + access.size, 4 * word + 4)):
            history[octet, access.wave, access.interval].setdefault(id(access), set()).add(lane)
    return {
        octet >> 2
        for (octet, _, _), writes in history.items()
        if set().union(*writes.values()) != list(writes.values())[-1]
    }


def read_across_lanes(run: Run) -> Access | None:
    """A load of what only another lane of the wave stores, with no barrier between them."""
    owners: defaultdict[tuple[int, int, int], set[int]] = defaultdict(set)
    for access in _writes(run):
        if access.use is Use.STORE:
            for lane, address in zip(access.lanes.tolist(), access.addresses.tolist(), strict=True):
                owners[address, access.wave, access.interval].add(lane)
    for access in run.record.accesses:
        if access.use is Use.LOAD:
            for lane, address in zip(access.lanes.tolist(), access.addresses.tolist(), strict=True):
                lanes = owners.get((address, access.wave, access.interval))
                if lanes and lane >= 0 and lane not in lanes:
                    return access
    return None
