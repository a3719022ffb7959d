"""`extract`: a kernel's regions as JSON files."""

import json
import re
from pathlib import Path
from typing import Any, Unpack

from wavesched.files import make_directory, write_whole
from wavesched.ir.region import Region
from wavesched.jobs.inputs import Source, load_input
from wavesched.jobs.target import Selection
from wavesched.results.record import Record

LONGEST_FUNCTION_NAME = 80  # mangled C++ names pass what a file system allows


class ExtractedRegion(Record):
    name: str
    size: int
    depth: int
    path: str


class ExtractResult(Record):
    regions: list[ExtractedRegion]


def regions(source: Source, **selection: Unpack[Selection]) -> list[Region]:
    """A file's regions, the hottest first. `selection` takes the fields of `Selection`."""
    return load_input(source, selection).regions


def extract(source: Source, directory: str | Path, **selection: Unpack[Selection]) -> ExtractResult:
    """Write each region to a file of its own, from which `solve` gives the same answer."""
    found, folder = regions(source, **selection), Path(directory)
    make_directory(folder)
    written: list[ExtractedRegion] = []
    taken: set[str] = set()
    for region in found:
        function, _, place = region.name.rpartition(":")
        stem = base = re.sub(r"[^\w.]+", "_", f"{function[:LONGEST_FUNCTION_NAME]}.{place}").strip(
            "."
        )
        while stem.lower() in taken:
            stem = f"{base}-{len(taken)}" if stem == base else f"{stem}_"
        taken.add(stem.lower())
        write_whole(path := folder / f"{stem}.json", region_json(region))
        size = len(region.instructions)
        written.append(
            ExtractedRegion(name=region.name, size=size, depth=region.depth, path=str(path))
        )
    return ExtractResult(regions=written)


def region_json(region: Region) -> str:
    """One instruction, edge or group to a line."""

    def laid_out(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(entry)}" for entry in value) + "\n  ]"
        return json.dumps(value)

    fields = {"version": region.version} | region.model_dump(mode="json", exclude_defaults=True)
    return (
        "{\n"
        + ",\n".join(f'  "{key}": {laid_out(value)}' for key, value in fields.items())
        + "\n}\n"
    )


def schema() -> dict[str, Any]:
    """The JSON Schema of the region format."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Region.model_json_schema()
