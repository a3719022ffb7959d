"""`solve` and `compare`: the best schedule of each region, with a bound."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Unpack

from wavesched.clock import DEFAULT_SECONDS, Deadline
from wavesched.files import errors_in
from wavesched.ir.region import Region
from wavesched.jobs.inputs import Input, Selection, Source, load_input
from wavesched.jobs.results import breaks_hard_limits, heuristic_results, infeasible, result_of
from wavesched.model.problem import Problem, UnsatisfiableError
from wavesched.results.schedule import RegionResult, SolveResult
from wavesched.solver.rounds import run_rounds
from wavesched.solver.search import Search
from wavesched.solver.warm_up import warm_up

Progress = Callable[[str], None]
FINISHING_SECONDS = 2e-4  # per instruction: what describing and checking a schedule takes


def solve(
    source: Source,
    *,
    time_limit: float | Deadline = DEFAULT_SECONDS,
    rounds: int | None = None,
    progress: Progress = lambda _: None,
    **selection: Unpack[Selection],
) -> SolveResult:
    """The best schedule of a region, or of each region of a kernel.

    `selection` takes the fields of `Selection`. With `rounds`, the search does a fixed amount of
    work, and so gives the same result on every run that the time limit does not cut short.
    """
    return _Run(time_limit, rounds, progress, with_heuristics=False).on(source, selection)


def compare(
    source: Source,
    *,
    time_limit: float | Deadline = DEFAULT_SECONDS,
    rounds: int | None = None,
    progress: Progress = lambda _: None,
    **selection: Unpack[Selection],
) -> SolveResult:
    """As `solve`, with each heuristic's figures beside the best, LLVM's own among them."""
    return _Run(time_limit, rounds, progress, with_heuristics=True).on(source, selection)


@dataclass
class _Run:
    time_limit: float | Deadline
    rounds: int | None
    progress: Progress
    with_heuristics: bool
    deadline: Deadline = field(init=False)

    def on(self, source: Source, selection: Selection) -> SolveResult:
        self.deadline = Deadline.of(self.time_limit).extended(warm_up(self.progress))
        loaded = load_input(
            source, selection, self.deadline.share(0.4) if self.with_heuristics else None
        )
        with errors_in(loaded.name):
            results = self._solve(loaded, loaded.regions)
        for result in results:
            result.file, result.cpu = loaded.name, loaded.machine.target_id
        return SolveResult(
            file=loaded.name,
            cpu=loaded.machine.target_id,
            phase=selection.get("phase", "pre-ra"),
            occupancy_target=selection.get("occupancy"),
            regions=results,
            warnings=loaded.warnings,
        )

    def _solve(self, loaded: Input, regions: list[Region]) -> list[RegionResult]:
        started: list[Search | RegionResult] = []
        for region in regions:
            try:
                started.append(Search(Problem.of(region, loaded.machine), self.deadline))
            except UnsatisfiableError as error:
                started.append(infeasible(region, error.conflict))
        searches = [search for search in started if isinstance(search, Search)]
        heuristics = {s: heuristic_results(s) for s in searches if self.with_heuristics}
        self._search(searches)

        results = []
        for region, search in zip(regions, started, strict=True):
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
        deadline = self.deadline.within(self.deadline.left - size * FINISHING_SECONDS)
        leaders: dict[bytes, Search] = {}
        for search in searches:
            leaders.setdefault(search.signature, search).learn_from(search)

        def report() -> None:
            proved = sum(leaders[search.signature].best.is_optimal for search in searches)
            self.progress(f"{proved} of {len(searches)} regions proved, {deadline.left:.0f} s left")

        distinct = list(leaders.values())
        run_rounds(distinct, deadline.share(0.95), most_rounds=self.rounds, progress=report)
        for search in distinct:
            search.polish(deadline)
        for search in searches:
            search.learn_from(leaders[search.signature])
