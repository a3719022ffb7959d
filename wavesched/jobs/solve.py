"""`solve` and `compare`: the best schedule of each region, with a bound."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from wavesched.clock import SECOND, Deadline
from wavesched.errors import InputError
from wavesched.files import errors_in
from wavesched.formats.load import FileKind, expect
from wavesched.ir.region import Region
from wavesched.jobs.build_changes import changes_between
from wavesched.jobs.inputs import Input, Source, load_input
from wavesched.jobs.results import breaks_hard_limits, heuristic_results, infeasible, result_of
from wavesched.jobs.target import Selection
from wavesched.llvm.builds import builds_at
from wavesched.llvm.kernel import Wanted
from wavesched.model.entry_point import announcing_compiles
from wavesched.model.problem import Problem, UnsatisfiableError
from wavesched.results.builds import Comparison
from wavesched.results.schedule import TIMING_MODEL, RegionResult, SolveResult
from wavesched.solver.rounds import run_rounds
from wavesched.solver.search import Search
from wavesched.toolchain.process import patient_until

Progress = Callable[[str], None]
# At the default effort. A region runs on one core, so it gets less than a file does.
WORK_PER_FILE, WORK_PER_REGION = 45 * SECOND, 27 * SECOND
FINISHING_SECONDS = 2e-4  # per instruction: what describing and checking a schedule takes


def solve(
    source: Source,
    *,
    time_limit: float | Deadline | None = None,
    effort: float = 1,
    rounds: int | None = None,
    progress: Progress = lambda _: None,
    **selection: Unpack[Selection],
) -> SolveResult:
    """The best schedule of a region, or of each region of a kernel.

    `selection` takes the fields of `Selection`. `effort` is a multiple of the default work. The
    result is the same on every run, unless `time_limit` cuts it short.
    """
    with started(time_limit, effort, progress) as deadline:
        loaded = load_input(source, selection, Wanted(effort=effort))
        return _Run(deadline, effort, rounds, progress, with_heuristics=False).on(loaded, selection)


def compare(
    source: Source,
    *,
    time_limit: float | Deadline | None = None,
    effort: float = 1,
    rounds: int | None = None,
    llc: str | Path | Sequence[str | Path] = (),
    progress: Progress = lambda _: None,
    **selection: Unpack[Selection],
) -> Comparison:
    """As `solve`, with each heuristic's figures beside the best, LLVM's own among them.

    `llc` names builds of your own, each of which adds its order.
    """
    if builds := builds_at(llc):
        if isinstance(source, Region):
            raise InputError("a build of llc cannot order a typed region; it needs LLVM IR")
        expect(Path(source), "--llc needs LLVM IR, as a .ll or .bc file", FileKind.IR)
    with started(time_limit, effort, progress) as deadline:
        wanted = Wanted(
            finished_code=True, alternatives_by=deadline.share(0.5), builds=builds, effort=effort
        )
        loaded = load_input(source, selection, wanted)
        result = _Run(deadline, effort, rounds, progress, with_heuristics=True).on(
            loaded, selection
        )
    names = [build.name for build in builds]
    return Comparison(**dict(result), builds=names, changes=changes_between(names, result.regions))


@contextmanager
def started(
    time_limit: float | Deadline | None, effort: float, progress: Progress
) -> Iterator[Deadline]:
    """The deadline of a job that searches. Compiling the solver is not charged to it."""
    if not 0 <= effort < float("inf"):
        raise InputError(f"effort: expected a number of 0 or more, not {effort}")
    deadline = Deadline.of(time_limit)
    with patient_until(deadline), announcing_compiles(progress):
        yield deadline


@dataclass
class _Run:
    deadline: Deadline
    effort: float
    rounds: int | None
    progress: Progress
    with_heuristics: bool
    skipped: list[str] = field(default_factory=list)

    def on(self, loaded: Input, selection: Selection) -> SolveResult:
        with errors_in(loaded.name):
            results = self._solve(loaded, loaded.regions)
        for result in results:
            result.file, result.cpu = loaded.name, loaded.machine.target_id
            compiled = loaded.compiled.get(result.name)
            if compiled and result.depth and (loop := compiled.finished_loop):
                result.llvm_loop_cycles = loop.cycles
        return SolveResult(
            timing_model=TIMING_MODEL,
            file=loaded.name,
            cpu=loaded.machine.target_id,
            phase=loaded.regions[0].phase if loaded.regions else selection.get("phase", "pre-ra"),
            occupancy_target=selection.get("occupancy"),
            regions=results,
            warnings=loaded.warnings,
            cut_short=self.deadline.cut_short,
            skipped=list(dict.fromkeys([*loaded.skipped, *self.skipped])),
        )

    def _solve(self, loaded: Input, regions: list[Region]) -> list[RegionResult]:
        begun: list[Search | RegionResult] = []
        deadline = self.deadline.part()
        for region in regions:
            try:
                problem = Problem.of(region, loaded.machine)
                begun.append(Search(problem, deadline, WORK_PER_REGION * self.effort))
            except UnsatisfiableError as error:
                begun.append(infeasible(region, error.conflict))
        self.skipped += ["part of the search for group assignments"] * deadline.cut_short
        searches = [search for search in begun if isinstance(search, Search)]
        heuristics = {s: heuristic_results(s) for s in searches if self.with_heuristics}
        self._search(searches)

        results = []
        for region, search in zip(regions, begun, strict=True):
            if isinstance(search, RegionResult):
                results.append(search)
            elif breaks_hard_limits(search) and search.best.problem.caps != region.max_registers:
                # The occupancy target may be what pulled it over a hard limit.
                hard_only = region.model_copy(update={"occupancy": None, "register_budget": {}})
                results += self._solve(loaded, [hard_only])
            else:
                results.append(result_of(search, heuristics.get(search, {})))
        return results

    def _search(self, searches: list[Search]) -> None:
        """Regions that differ only in their names are solved once."""
        size = sum(search.best.problem.size for search in searches)
        deadline = self.deadline.extended(-size * FINISHING_SECONDS)
        leaders: dict[bytes, Search] = {}
        for search in searches:
            leaders.setdefault(search.signature, search).learn_from(search)

        def proved() -> int:
            return sum(leaders[search.signature].best.is_optimal for search in searches)

        distinct, searching = list(leaders.values()), deadline.share(0.95).part()
        run_rounds(
            distinct,
            searching,
            work=WORK_PER_FILE * self.effort,
            most_rounds=self.rounds,
            progress=lambda: self.progress(f"{proved()} of {len(searches)} regions proved"),
        )
        if searching.cut_short:
            unproved = f"{len(searches) - proved()} of {len(searches)} regions unproved"
            self.skipped.append(f"the rest of the search, which leaves {unproved}")
        polishing = deadline.part()
        for search in distinct if self.effort else ():
            search.polish(polishing)
        self.skipped += ["the search for fewer registers"] * polishing.cut_short
        for search in searches:
            search.learn_from(leaders[search.signature])
