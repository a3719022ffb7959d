"""Which files a library holds, and where their outputs go."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from wavesched.errors import InputError
from wavesched.files import check_name, errors_in


def find_files(
    paths: Sequence[Path], *kinds: Collection[str], besides: Path | None = None
) -> list[Path]:
    """Each named file, and from each directory's tree the first of `kinds` that it holds.

    A kind is a set of suffixes. So JSON beside kernels can be taken for their metadata.
    A subdirectory `besides` is left out, as it holds the results of an earlier run.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        with errors_in(path):
            path.stat()  # a mistyped name should not cost a long run
            files = _of_first_kind(sorted(_walk(path, besides)), kinds) if path.is_dir() else [path]
        for file in files:
            with errors_in(file):
                check_name(file)
            found.setdefault(_absolute(file), file)
    if not found:
        raise InputError("no files were given")
    return list(found.values())


def mirrored(
    paths: Sequence[Path], files: Sequence[Path], directory: Path, suffix_for: Callable[[Path], str]
) -> dict[Path, Path]:
    """Each file's place in `directory`, which mirrors the smallest tree that holds all `paths`."""
    root = os.path.commonpath([_absolute(p if p.is_dir() else p.parent) for p in paths])
    sources: dict[Path, Path] = {}
    for file in files:
        output = directory / _absolute(file).relative_to(root).with_suffix(suffix_for(file))
        if sources.setdefault(output, file) != file:
            raise InputError(f"{sources[output]} and {file} would both be written to {output}")
    return {file: output for output, file in sources.items()}


def _absolute(path: Path) -> Path:
    """Links are not followed, so a linked file keeps the place that it has in the tree."""
    return Path(os.path.normpath(path.absolute()))


def _walk(directory: Path, besides: Path | None) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif not path.is_symlink() and not (besides and _absolute(path) == _absolute(besides)):
            yield from _walk(path, besides)


def _of_first_kind(files: list[Path], kinds: Sequence[Collection[str]]) -> list[Path]:
    for suffixes in kinds:
        if matching := [file for file in files if file.suffix.lower() in suffixes]:
            return matching
    raise InputError(f"holds no {', '.join(suffix for kind in kinds for suffix in kind)} file")
