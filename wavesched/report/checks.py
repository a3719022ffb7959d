"""The summaries of `analyze` and `pipeline` over many files."""

from collections import Counter

from rich.console import Group, RenderableType

from wavesched.jobs.library.checks import LibraryResults
from wavesched.report.library import files_table, tally
from wavesched.report.pipeline import pipeline_report
from wavesched.report.tables import short, table
from wavesched.results.analyze import AnalyzeResult
from wavesched.results.pipeline import PipelineResult

_VERDICTS = ("honoured", "missed", "impossible", "unknown")


def analyze_library_report(library: LibraryResults[AnalyzeResult]) -> RenderableType:
    columns = "<kernel", "waves", "clocks", "limit", "times the limit", "<bound by"
    kernels = table("", "file", *columns)
    for result in library.results:
        for one in result.kernels:
            figures = f"{one.waves_per_simd:g}", f"{one.clocks:,.0f}", f"{one.limit:,.0f}"
            ratio = f"{one.clocks / one.limit:.2f}" if one.limit else "-"
            kernels.add_row(result.file, short(one.name, 48), *figures, ratio, one.bound_by)
    for row in library.files:
        if row.error:
            kernels.add_row(row.file, row.status, style="red")
    kernels.caption = f"{tally(library.files)}; analyze a file by itself to see its loops"
    warnings = [f"warning: {one.file}: {text}" for one in library.results for text in one.warnings]
    return Group(kernels, *warnings)


def pipeline_library_report(library: LibraryResults[PipelineResult]) -> RenderableType:
    """Only the files that need attention are shown in full."""
    parts: list[RenderableType] = []
    cells = {}
    for result in library.results:
        verdicts = Counter[str](one.verdict for one in result.pipelines)
        cells[result.file] = [str(verdicts[verdict]) for verdict in _VERDICTS]
        if verdicts.keys() - {"honoured"} or result.suggestions:
            parts += [f"{result.file}:", pipeline_report(result), ""]
        else:
            parts += [f"warning: {result.file}: {warning}" for warning in result.warnings]
    return Group(*parts, files_table(library.files, _VERDICTS, cells))
