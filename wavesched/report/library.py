"""The summary of a run over many files."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rich.console import RenderableType
from rich.table import Table

from wavesched.jobs.library.compare import LibraryComparison
from wavesched.jobs.library.optimize import LibraryOptimization
from wavesched.jobs.library.runner import Row
from wavesched.report.schedules import compare_report, weighed_cycles
from wavesched.report.tables import change, said_once, sections, table
from wavesched.results.schedule import RegionResult
from wavesched.terminal import counted


def compare_library_report(result: LibraryComparison, verbose: bool = False) -> RenderableType:
    files = compared_files(result)
    return compare_report(result, verbose, files) if result.regions else files


def optimize_library_report(result: LibraryOptimization) -> RenderableType:
    kernels = result.kernels
    faster = sum(kernel.speedup > 1 for kernel in kernels)
    answer = (
        f"{faster} of {counted(len(kernels), 'file')} got faster: {result.speedup:.3f} times as "
        "fast over all of them, as a geometric mean of estimated clocks."
    )
    remarks = ((one.file, remark) for one in kernels for remark in one.warnings + one.bugs)
    return sections(
        [answer] * bool(kernels), [optimized_files(result)], said_once(remarks, "file", "warning: ")
    )


def compared_files(result: LibraryComparison) -> Table:
    by_file: dict[str, list[RegionResult]] = {}
    for region in result.regions:
        if region.heuristics:
            by_file.setdefault(region.file, []).append(region)
    cells = {}
    for file, regions in by_file.items():
        before = sum(weighed_cycles(one, one.heuristics[one.baseline]) for one in regions)
        after = sum(map(weighed_cycles, regions))
        proved = sum(one.status == "optimal" for one in regions)
        figures = f"{before:,}", f"{after:,}", f"{before / after if after else 1:.3f}"
        off_target = sum(not one.heuristics[one.baseline].meets_constraints for one in regions)
        cells[file] = [f"{proved} of {len(regions)}", *figures, str(off_target)]
    columns = "regions proved", "LLVM or source", "wavesched", "speedup", "LLVM off target"
    return files_table(result.files, columns, cells)


def optimized_files(result: LibraryOptimization) -> Table:
    cells = {
        one.file: [
            one.cpu,
            f"{one.before.clocks:,.0f}",
            f"{one.after.clocks:,.0f}",
            f"{one.speedup:.3f}",
            change(one.before.vgprs, one.after.vgprs),
            change(one.before.occupancy, one.after.occupancy),
        ]
        for one in result.kernels
    }
    columns = "<CPU", "before", "after", "speedup", "VGPRs", "occupancy"
    return files_table(result.files, columns, cells)


def files_table(
    rows: Sequence[Row], columns: Sequence[str], cells: Mapping[str, list[str]]
) -> Table:
    files = table("", "file", *columns, "<status")
    for row in rows:
        figures = cells.get(row.file, [""] * len(columns))
        status = row.status + ", cut short" * row.cut_short
        files.add_row(row.file, *figures, status, style="red" * bool(row.error))
    files.caption = tally(rows)
    return files


def tally(rows: Sequence[Row]) -> str:
    counts = Counter(row.status for row in rows)
    resume = "; run it again to go on" * ("interrupted" in counts)
    return ", ".join(f"{count} {status}" for status, count in counts.items()) + resume
