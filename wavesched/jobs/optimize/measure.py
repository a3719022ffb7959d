"""Times the best few candidates with the user's own harness."""

import math
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wavesched.errors import InputError, InternalError, ToolError
from wavesched.files import write_whole
from wavesched.jobs.optimize.finalists import FunctionResult
from wavesched.jobs.optimize.functions import Build, ModuleContests
from wavesched.results.optimize import Measurement
from wavesched.toolchain.process import run

MEASURED_CANDIDATES = 4  # and LLVM's own code
RUN_SECONDS = 60.0
PLACEHOLDER = "{}"
WHOLE_RUN = "s for the whole run"
# A number that stands alone, unlike those in `gfx942` or `1.hsaco`, and perhaps a unit of time.
_TIME = re.compile(
    r"(?<![\w./-])(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?([nuµμm]?s(?:ec(?:ond)?s?)?\b)?"
    r"(?!\w|\.\w)"
)


@dataclass(frozen=True)
class Harness:
    words: tuple[str, ...]
    seconds: float  # for each run
    suffix: str  # of the files that it is given

    @classmethod
    def of(cls, command: str, seconds: float, suffix: str = ".s") -> "Harness":
        """Words are split and quoted as in a shell, but nothing is expanded."""
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"--measure: {str(error).lower()}") from None
        if not words:
            raise InputError("--measure: the command is empty")
        if not shutil.which(words[0]):
            raise InputError(f"--measure: {words[0]} is not a program that can be run")
        if not seconds > 0:
            raise InputError("--measure-limit: expected a positive number of seconds")
        return cls((*words, *[PLACEHOLDER] * (PLACEHOLDER not in words)), seconds, suffix)

    def time(self, file: Path, what: str) -> tuple[float, str]:
        """The time and unit on its last line of output, or how long it ran if it is silent."""
        harness = f"--measure: on {what}, the harness"
        command = [str(file) if word == PLACEHOLDER else word for word in self.words]
        started = time.monotonic()
        lines = run(harness, command, "", self.seconds).text.strip().splitlines()
        if not lines:
            return time.monotonic() - started, WHOLE_RUN
        times = _TIME.findall(lines[-1].replace(str(file), ""))
        if len(times) != 1 or not 0 <= float(times[0][0]) < math.inf:
            raise ToolError(
                f"{harness} must end its output with a line that holds one number, the time, "
                f"not {lines[-1][:80]!r}"
            )
        return float(times[0][0]), times[0][1]


def measured(
    contests: ModuleContests, results: Sequence[FunctionResult], harness: Harness
) -> tuple[int | None, list[Measurement]]:
    """The rank whose finalists the user's harness finds fastest. LLVM's code wins a tie."""
    builds: dict[str, tuple[int | None, Build]] = {}
    for place in None, *range(MEASURED_CANDIDATES):
        with suppress(InternalError):  # runners-up that do not fit together are not timed
            build = contests.build(results, place)
            builds.setdefault(build.assembly, (place, build))
    contents = [contests.content(build) for _, build in builds.values()]
    times, unit = _time_each(contents, harness, contests.progress)
    fastest = times.index(min(times))
    return [place for place, _ in builds.values()][fastest], [
        Measurement(
            steps=[one.step for pick in build.picks.values() for one in pick.lineage[1:]],
            clocks=contests.score(build).clocks,
            cycles=contests.score(build).cycles,
            time=times[number],
            unit=unit,
            kept=number == fastest,
        )
        for number, (_, build) in enumerate(builds.values())
    ]


def _time_each(
    contents: Sequence[str | bytes], harness: Harness, progress: Callable[[str], None]
) -> tuple[list[float], str]:
    """The time of each file's content, and their unit. LLVM's code comes first."""
    times, units = [], {}
    with tempfile.TemporaryDirectory(prefix="wavesched-") as folder:
        for number, content in enumerate(contents):
            what = f"candidate {number}" if number else "LLVM's code"
            progress(f"measuring {what}")
            file = Path(folder, (f"candidate{number}" if number else "llvm") + harness.suffix)
            write_whole(file, content)
            taken, unit = harness.time(file, what)
            times.append(taken)
            units[unit] = unit or "no unit"
            if len(units) > 1:
                raise ToolError(f"--measure: the harness mixes {' and '.join(units.values())}")
    return times, unit
