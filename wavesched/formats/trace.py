"""Reads the thread traces of `rocprofv3 --att`: the CSV of totals, or the folder beside it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from wavesched.errors import InputError
from wavesched.files import errors_in, read_data, read_text

_CODE, _WAVES = "code.json", "filenames.json"
_NEEDED = ("Vaddr", "Instruction", "Hitcount", "Latency")
_CODE_OBJECT = re.compile(r"_(gfx[\da-f]+)_code_object")


class Sample(NamedTuple):
    """One instruction, with its totals over all traced waves."""

    text: str  # `; name` starts a function
    address: int
    hits: int
    clocks: int  # from the end of the instruction before it to its own end
    source: str


class Overlap(NamedTuple):
    """How many waves shared a SIMD while it had any."""

    most: int
    mean: float


@dataclass(frozen=True)
class Dispatch:
    path: Path
    samples: list[Sample]
    waves: Overlap | None  # if the folder is there to tell
    cpu: str | None  # if the profiler left a code object that names it


def is_trace(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".csv" or path.name.lower() == _CODE


def holds_traces(folder: Path) -> bool:
    return any(chain(_below(folder, "stats_*.csv"), _below(folder, _CODE)))


def read_trace(path: Path) -> list[Dispatch]:
    """`path` is a CSV, a dispatch's folder, or the profiler's output with any number of those."""
    if not path.is_dir():
        return [_from_folder(path.parent) if path.name.lower() == _CODE else _from_csv(path)]
    if (path / _CODE).exists():
        return [_from_folder(path)]
    with errors_in(path):
        found = {_folder_of(table): table for table in _below(path, "stats_*.csv")}
        found = {code.parent: code for code in _below(path, _CODE)} | found
        if not found:
            raise InputError(
                f"no stats_*.csv or {_CODE} is here; expected the output of rocprofv3 --att"
            )
    return [one for folder in sorted(found, key=_numbered) for one in read_trace(found[folder])]


def _below(folder: Path, pattern: str) -> Iterator[Path]:
    """The profiler may put its files under a folder for the host, and one for the dispatch."""
    return (path for depth in range(3) for path in folder.glob("*/" * depth + pattern))


def _numbered(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _folder_of(table: Path) -> Path:
    return table.with_name(table.stem.removeprefix("stats_"))


def _from_csv(path: Path) -> Dispatch:
    rows = csv.reader(io.StringIO(read_text(path)))
    samples = []
    with errors_in(path):
        try:
            header = [name.strip().capitalize() for name in next(rows, [])]
            if missing := [name for name in _NEEDED if name not in header]:
                raise InputError(
                    f"line 1 has no column {missing[0]}; "
                    "expected the stats_*.csv of rocprofv3 --att"
                )
            for row in filter(None, rows):
                with errors_in(f"line {rows.line_num}"):
                    if len(row) != len(header):
                        raise InputError(f"expected {len(header)} fields, not {len(row)}")
                    samples.append(_sample(dict(zip(header, row, strict=True))))
        except csv.Error as error:
            raise InputError(f"line {rows.line_num}: {error}") from None
    return Dispatch(path, samples, _waves_in(_folder_of(path)), _cpu_in(path.parent))


def _from_folder(folder: Path) -> Dispatch:
    data = read_data(folder / _CODE)
    columns = ("Instruction", "", "", "Source", "", "Vaddr", "Hitcount", "Latency", "", "Idle")
    samples = []
    with errors_in(folder / _CODE):
        if not isinstance(data, dict) or not isinstance(data.get("code", 0), list | None):
            raise InputError('expected a list of instructions under "code"')
        for index, row in enumerate(data["code"] or ()):
            with errors_in(f"code[{index}]"):
                if not isinstance(row, list) or len(row) < 8:
                    raise InputError("expected a list of at least 8 fields")
                samples.append(_sample(dict(zip(columns, row, strict=False))))
    return Dispatch(folder, samples, _waves_in(folder), _cpu_in(folder.resolve().parent))


def _sample(fields: dict[str, Any]) -> Sample:
    def number(column: str) -> int:
        text = str(fields.get(column, 0)).strip().lower()
        if not re.fullmatch(r"\d{1,20}|0x[\da-f]{1,16}", text):
            raise InputError(f"{column} is {text[:40]!r}; expected a whole number")
        return int(text, 16 if "x" in text else 10)

    text, source = (
        " ".join(str(fields.get(key) or "").split()) for key in ("Instruction", "Source")
    )
    clocks = number("Latency") + number("Idle")
    return Sample(text, number("Vaddr"), number("Hitcount"), clocks, source)


def _waves_in(folder: Path) -> Overlap | None:
    if not (path := folder / _WAVES).is_file():
        return None
    data = read_data(path)
    try:
        simds = [simd for engine in data["wave_filenames"].values() for simd in engine.values()]
        lives = ([wave[1:3] for slot in simd.values() for wave in slot.values()] for simd in simds)
        return _overlap(list(lives))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}: expected wave_filenames, with [file, begin, end] for each wave"
        ) from None


def _overlap(simds: Sequence[Sequence[Sequence[int]]]) -> Overlap | None:
    """`simds` has the begin and end of each wave of each SIMD."""
    most = occupied = lived = 0
    for lives in simds:
        events = sorted(event for begin, end in lives for event in ((begin, 1), (end, -1)))
        counts = accumulate(change for _, change in events)
        for ((time, _), (later, _)), count in zip(pairwise(events), counts, strict=False):
            most = max(most, count)
            occupied += (later - time) * (count > 0)
            lived += (later - time) * max(0, count)
    return Overlap(most, lived / occupied) if occupied else None


def _cpu_in(folder: Path) -> str | None:
    matches = (_CODE_OBJECT.search(path.name) for path in folder.glob("*_code_object*"))
    cpus = {match[1] for match in matches if match}
    return cpus.pop() if len(cpus) == 1 else None
