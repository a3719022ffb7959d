"""The summaries of `analyze` and `pipeline` over many files."""

from collections import Counter

from rich.console import RenderableType

from wavesched.jobs.analyze.advice import TRUSTED_GAIN
from wavesched.jobs.library.checks import LibraryResults
from wavesched.report.analyze import remarks_of
from wavesched.report.library import files_table, tally
from wavesched.report.pipeline import VERDICTS, answer_on, findings, footnotes
from wavesched.report.tables import Name, said_once, sections, table
from wavesched.results.analyze import AnalyzeResult, KernelAnalysis
from wavesched.results.pipeline import PipelineResult
from wavesched.terminal import counted


def analyze_library_report(library: LibraryResults[AnalyzeResult]) -> RenderableType:
    """The kernels that are furthest above their limits come first."""
    found = [(result.file, one) for result in library.results for one in result.kernels]
    found.sort(key=lambda pair: -_room(pair[1]))
    kernels = table("", "file", "<kernel", "waves", "clocks", "times the limit", "<bound by")
    for file, one in found:
        figures = f"{one.waves_per_simd:g}", f"{one.clocks:,.0f}", f"{_room(one):.2f}"
        kernels.add_row(file, Name(one.name), *figures, one.bound_by)
    for row in library.files:
        if row.error:
            kernels.add_row(row.file, row.status, style="red")
    kernels.caption = tally(library.files)
    roomy = sum(_room(one) >= TRUSTED_GAIN for _, one in found)
    answer = [f"{roomy} of {counted(len(found), 'kernel')} could gain from a better order."]
    answer += ["Analyze a file by itself to see its loops, and what to do next."] * bool(found)
    remarks = ((one.file, text) for one in library.results for _, text in remarks_of(one))
    return sections(answer, [kernels], said_once(remarks, "file", "warning: "))


def _room(kernel: KernelAnalysis) -> float:
    return kernel.clocks / kernel.limit if kernel.limit else 1


def pipeline_library_report(
    library: LibraryResults[PipelineResult], verbose: bool = False
) -> RenderableType:
    """Only the files that need attention are shown in full."""
    results, cells, shown = library.results, {}, list[list[RenderableType]]()
    for result in results:
        verdicts = Counter[str](one.verdict for one in result.pipelines)
        cells[result.file] = [str(verdicts[verdict]) for verdict in VERDICTS]
        if verbose or verdicts.keys() - {"honoured"} or result.suggestions:
            shown.append([f"{result.file}:", sections(*findings(result, verbose))])
    remarks = ((one.file, warning) for one in results for warning in one.warnings)
    return sections(
        answer_on([one for result in results for one in result.pipelines]),
        [files_table(library.files, VERDICTS, cells)],
        *shown,
        [*said_once(remarks, "file", "warning: "), *footnotes(results, verbose)],
    )
