"""Compares two MIR files: the text that must not change, then each block that did."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from wavesched.checks.mir.counters import counted_in
from wavesched.checks.mir.instructions import BlockReader, Listing
from wavesched.checks.mir.late_results import late_results
from wavesched.checks.mir.ordering import order_differences
from wavesched.checks.mir.pairing import pair
from wavesched.checks.mir.registers import Trace, register_differences, trace_of
from wavesched.errors import InputError
from wavesched.formats.logs.dag import Independence
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Function, RegUnit
from wavesched.ir.liveness import Liveness, liveness_of

_BODY = re.compile(r"^body:.*\n((?:[ \t].*\n|\n)*)", re.MULTILINE)
_LABEL = re.compile(r"^( *bb\.\d+\b.*:) *$", re.MULTILINE)
_GENERATION = re.compile(r'"target-cpu"="gfx(\d{1,2})(?:\w\w|(?:-\d)?-generic)"')


def differences(before: str, after: str, independence: Mapping[str, Independence]) -> list[str]:
    """One line for each way in which `after` may not compute what `before` does."""
    frame, originals = _read_original(before)
    new_frame, bodies = _split_file(after)
    if new_frame != frame:
        return ["the text outside the function bodies changed"]
    return [
        line
        for original, body in zip(originals, bodies, strict=True)
        for line in original.differences(body, independence)
    ]


class _Original:
    """One function before the rewrite. What is worked out here serves every candidate."""

    def __init__(self, function: Function, body: str, generation: int | None) -> None:
        self.function, self.generation = function, generation
        self.labels, self.texts = _split_body(body)
        self.reader = BlockReader(function.virtual_registers, "lo16" in body or "hi16" in body)
        self.listings: dict[int, Listing] = {}
        self.traces: dict[int, Trace] = {}

    @cached_property
    def liveness(self) -> Liveness:
        return liveness_of(self.function)

    @cached_property
    def counted(self) -> dict[str, set[str]]:
        return counted_in(self.function, self.generation)

    @cached_property
    def late(self) -> set[RegUnit]:
        return late_results(self.function)

    def differences(self, body: str, independence: Mapping[str, Independence]) -> Iterator[str]:
        name = self.function.name
        labels, texts = _split_body(body)
        if labels != self.labels or len(texts) != len(self.function.blocks):
            yield f"{name}: the block labels changed"
            return
        changed = [index for index, text in enumerate(texts) if text != self.texts[index]]
        independent = independence.get(name, Independence())
        if changed:
            independent = independent.within(self.function)
        for index in changed:
            place = f"{name}: {self.function.blocks[index].name}"
            try:
                found = list(self._block_differences(index, texts[index], independent))
            except InputError as error:
                found = [str(error)]
            yield from (f"{place}: {line}" for line in dict.fromkeys(found))

    def _block_differences(self, index: int, text: str, independent: Independence) -> Iterator[str]:
        if index not in self.listings:
            self.listings[index] = self.reader.read(self.texts[index])
        old, new = self.listings[index], self.reader.read(text)
        if new.heading != old.heading:
            yield "the successors or liveins changed"
        yield from (f"`{note}` was added" for note in new.notes - old.notes)
        places, faults = pair(old.units, new.units)
        if faults:
            yield from faults
            return
        yield from order_differences(old.units, places, self.counted, self.late, independent)
        if index not in self.traces:
            self.traces[index] = trace_of(enumerate(old.units), heed_kills=False)
        order = sorted(range(len(places)), key=places.__getitem__)
        trace = trace_of(((k, new.units[places[k]]) for k in order), heed_kills=True)
        yield from register_differences(
            old.units,
            self.traces[index],
            trace,
            lambda lane: lane in self.liveness.live_in[index],
            lambda lane: lane in self.liveness.live_out[index],
        )


@lru_cache(maxsize=4)
def _read_original(text: str) -> tuple[list[str], list[_Original]]:
    frame, bodies = _split_file(text)
    generations = {int(number) for number in _GENERATION.findall(frame[0])}
    generation = generations.pop() if len(generations) == 1 else None
    functions = zip(read_mir(text), bodies, strict=True)
    return frame, [_Original(function, body, generation) for function, body in functions]


def _split_file(text: str) -> tuple[list[str], list[str]]:
    """The text around the function bodies, and the bodies."""
    pieces = _BODY.split(text.removesuffix("\n") + "\n")
    return pieces[::2], pieces[1::2]


def _split_body(body: str) -> tuple[list[str], list[str]]:
    """The labels, after whatever precedes the first, and the text under each."""
    preamble, *pieces = _LABEL.split(body)
    return [preamble.strip(), *pieces[::2]], pieces[1::2]
