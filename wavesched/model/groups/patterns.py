"""Sequences of instruction classes, with their repeats folded so that long ones stay readable."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from wavesched.ir.masks import mask_name

LONGEST_PERIOD = 24
LETTERS = {
    "mfma": "M",
    "valu": "V",
    "salu": "C",
    "trans": "T",
    "alu": "A",
    "ds_read": "R",
    "ds_write": "W",
    "ds": "D",
    "vmem_read": "L",
    "vmem_write": "S",
    "vmem": "G",
}


class Run(NamedTuple):
    mask: int
    length: int


class Repeat(NamedTuple):
    runs: tuple[Run, ...]
    times: int


def merged(runs: Iterable[Run]) -> list[Run]:
    by_mask = groupby((run for run in runs if run.mask and run.length), lambda run: run.mask)
    return [Run(mask, sum(run.length for run in alike)) for mask, alike in by_mask]


def folded(runs: Sequence[Run]) -> list[Repeat]:
    """The shortest spelling, where a loop costs one line more than its body."""
    cost, first = [0] * (len(runs) + 1), [Repeat((), 0)] * len(runs)
    for start in reversed(range(len(runs))):
        cost[start], first[start] = 1 + cost[start + 1], Repeat((runs[start],), 1)
        for period in range(2, LONGEST_PERIOD + 1):
            body, stop = runs[start : start + period], start + period
            while stop + period <= len(runs) and runs[stop : stop + period] == body:
                stop += period
                if period + 1 + cost[stop] <= cost[start]:
                    cost[start] = period + 1 + cost[stop]
                    first[start] = Repeat(tuple(body), (stop - start) // period)
    repeats, start = [], 0
    while start < len(runs):
        repeats.append(first[start])
        start += len(first[start].runs) * first[start].times
    return repeats


def smoothed(runs: Sequence[Run], lines: int) -> list[Run]:
    """The same instructions in a few stretches, each of which repeats one even round."""
    masks = [mask for mask, length in runs for _ in range(length)]
    stretches = max(1, lines // (len(set(masks)) + 5))
    even: list[Run] = []
    for part in range(stretches):
        start, stop = len(masks) * part // stretches, len(masks) * (part + 1) // stretches
        counts = Counter(masks[start:stop])
        rounds = min(counts.values(), default=0)
        even += [Run(mask, count // rounds) for mask, count in counts.items()] * rounds
        even += [Run(mask, count % rounds) for mask, count in counts.items()]
    return [run for run in even if run.length] if len(set(masks)) > 1 else list(runs)


def spelt(runs: Iterable[Run]) -> str:
    """Such as `R4 (M2 R)x8 W`."""
    parts = []
    for repeat in folded(merged(runs)):
        body = " ".join(letter(mask) + str(length) * (length > 1) for mask, length in repeat.runs)
        parts.append(body if repeat.times == 1 else f"({body})x{repeat.times}")
    return " ".join(parts)


def letter(mask: int) -> str:
    letters = [LETTERS.get(name, "?") for name in mask_name(mask).split("|")]
    return letters[0] if len(letters) == 1 else f"[{''.join(letters)}]"
