"""`optimize` on a library."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

from wavesched.configs.machine import machine_files
from wavesched.errors import InputError
from wavesched.files import make_directory, write_whole
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES
from wavesched.formats.load import ASSEMBLY_SUFFIXES
from wavesched.jobs.library.discovery import find_files, mirrored
from wavesched.jobs.library.runner import Job, Row, Runner
from wavesched.jobs.optimize import optimize
from wavesched.lsr.orders import load_order, order_file
from wavesched.results.optimize import OptimizeResult
from wavesched.results.record import Record
from wavesched.toolchain.linker import CODE_OBJECT_SUFFIXES
from wavesched.toolchain.llc import find_llc


class LibraryOptimization(Record):
    speedup: float  # the geometric mean over the kernels
    cut_short: bool
    files: list[Row]
    kernels: list[OptimizeResult]


class Optimized(Record):
    result: OptimizeResult
    output: str  # the file that it wrote, in base 64

    @property
    def cut_short(self) -> bool:
        return self.result.cut_short


def optimize_library(
    paths: Sequence[Path],
    directory: Path | None = None,
    runner: Runner | None = None,
    *,
    time_limit: float | None = None,
    **options: Any,
) -> LibraryOptimization:
    """`optimize`, with its `options`, on files and directories. `directory` mirrors their tree."""
    if options.get("measure") is not None:
        raise InputError("--measure takes one file: kernels timed at once would disturb each other")
    if options.get("trace") is not None:
        raise InputError("--trace takes one file, whose kernels were traced")
    kinds = IR_SUFFIXES, ASSEMBLY_SUFFIXES, CODE_OBJECT_SUFFIXES
    runner, files = runner or Runner(), find_files(paths, *kinds, besides=directory)
    settings = machine_files(options.get("cpu"), options.get("machine_file"))
    if order := options.get("lsr_order"):
        load_order(order)
        settings += filter(None, [order_file(order)])
    if not runner.cluster and any(file.suffix.lower() in IR_SUFFIXES for file in files):
        find_llc(options.get("llc"))
    emit = options.get("emit", "asm")
    outputs = mirrored(paths, files, directory, partial(_suffix_for, emit)) if directory else {}
    if directory:
        if (
            directory.suffix.lower() in {one.suffix for one in outputs.values()}
            and not directory.is_dir()
        ):
            raise InputError(f"{directory}: for several inputs, the output must be a directory")
        for file, output in outputs.items():
            if output.exists() and output.samefile(file):
                raise InputError(f"{file}: would be overwritten; name another output directory")
        make_directory(directory)

    def keep(path: Path, optimized: Optimized) -> None:
        if output := outputs.get(path):
            make_directory(output.parent)
            write_whole(output, b64decode(optimized.output))
            optimized.result.output = str(output)

    options |= {"time_limit": time_limit}
    job = Job(_optimize_file, Optimized, options, time_limit, settings)
    rows, results = runner.run(job, files, keep)
    kernels = [optimized.result for optimized in results]
    speedup = geometric_mean([kernel.speedup for kernel in kernels] or [1])
    cut_short = any(row.cut_short for row in rows)
    return LibraryOptimization(
        speedup=round(speedup, 4), cut_short=cut_short, files=rows, kernels=kernels
    )


def _suffix_for(emit: str, path: Path) -> str:
    """Finished code keeps its form, unless another is asked for."""
    if emit != "asm":
        return f".{emit}"
    return ".s" if path.suffix.lower() in IR_SUFFIXES else path.suffix


def _optimize_file(path: Path, **options: Any) -> Optimized:
    suffix = _suffix_for(options.get("emit", "asm"), path)
    with TemporaryDirectory(prefix="wavesched-") as scratch:
        result = optimize(path, output := Path(scratch, f"kernel{suffix}"), **options)
        result.output = None
        return Optimized(result=result, output=b64encode(output.read_bytes()).decode())
