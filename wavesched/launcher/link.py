"""What clang runs in place of its linker: the real link, and then ours if it has better code.

The compiler's own code object is in place before any of our work starts. So whatever goes wrong
afterwards, the build goes on with that.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from wavesched.errors import WaveschedError, one_line
from wavesched.launcher.device_build import DeviceBuild, has_functions
from wavesched.launcher.driver_jobs import Job, logged_jobs
from wavesched.launcher.launch import become, end_on_interrupt, end_with
from wavesched.launcher.session import Options, Session, say
from wavesched.launcher.stored import Result, result_for, unchanged


def main(name: str, *arguments: str) -> None:
    end_on_interrupt()
    session = Session.current()
    session.restore_variables()
    jobs = logged_jobs(session.driver_log)
    compiles = [job for job in jobs if job.is_for_gpu]
    driver = [compiles[0].program] if compiles else session.command
    if not (linker := _real_linker(name, driver)):
        sys.exit(f"wavesched: the compiler needs {name}, which is not installed")
    link = Job(linker, list(arguments))
    if not compiles or not link.value("-plugin-opt=mcpu=").startswith("gfx"):
        become(link.command, os.environ)
    if status := subprocess.call(link.command):
        end_with(status)

    threading.Thread(target=_stop_after, args=[session], daemon=True).start()
    place = compiles[-1].value("-main-file-name")
    try:
        with TemporaryDirectory(dir=session.folder) as scratch:
            if build := DeviceBuild.find(link, compiles, Path(scratch)):
                place = f"{build.source} for {build.target_id}"
                _improve(build, session, place)
    except Exception as error:
        kind = "" if isinstance(error, WaveschedError | OSError) else f"{type(error).__name__}: "
        session.warn(f"{place}: keeping the compiler's own code: {kind}{one_line(error)}")


def _real_linker(name: str, driver: Sequence[str]) -> str | None:
    """The program that the driver would have run without us."""
    asked = subprocess.run([*driver, f"-print-prog-name={name}"], capture_output=True, check=False)
    answer = os.fsdecode(asked.stdout).strip().rpartition("\n")[2]
    return shutil.which(answer) or shutil.which(name)


def _stop_after(session: Session) -> None:
    """A signal to the launcher stops the driver, but the driver does not stop its jobs."""
    session.wait_until_over()
    os._exit(1)


def _improve(build: DeviceBuild, session: Session, place: str) -> None:
    options = session.options
    with redirect_stderr(io.StringIO()) as complaints:  # the cache would repeat them for each GPU
        result, was_stored = result_for(build, options, partial(_search, build, options))
    for warning in complaints.getvalue().splitlines()[:1]:
        session.warn(warning.removeprefix("wavesched: warning: "), topic="cache")
    if result["assemblies"]:
        build.install(build.relinked(result["assemblies"]))
    if result["bugs"]:
        session.warn(f"{place}: internal error, please report it: {result['bugs'][0]}")
    if options.verbose:
        for line in _summary(result):
            say(f"{place}{' (cached)' * was_stored}: {line}")
    if options.report:
        record = {"source": build.source, "cpu": build.target_id, "cached": was_stored, **result}
        del record["assemblies"]
        try:
            with Path(options.report).open("ab", buffering=0) as report:
                report.write(f"{json.dumps(record)}\n".encode())
        except OSError as error:
            session.warn(f"cannot write {options.report}: {error.strerror}", topic="report")


def _search(build: DeviceBuild, options: Options) -> Result:
    """It gets a process of its own, as a crash of this one would fail the build."""
    from wavesched.clock import CORES_VARIABLE
    from wavesched.worker import call_in_worker

    assemblies = build.assemblies()
    if not any(map(has_functions, assemblies)):  # many HIP sources hold only host code
        return unchanged()
    os.environ.setdefault(CORES_VARIABLE, "1")  # a build tool counts each command as one core
    arguments = {"build": build, "assemblies": assemblies, "options": options}
    result: Result = json.loads(call_in_worker("wavesched.launcher.search:search", arguments))
    return result


def _summary(result: Result) -> list[str]:
    lines = [
        f"{one['name']}: {one['speedup']:.3f} times as fast, by {', '.join(one['steps'])}"
        if one["steps"]
        else f"{one['name']}: unchanged, as {one['kept_because'] or 'no faster code was found'}"
        for one in result["functions"]
    ]
    return (
        lines + result["warnings"] + ["the time limit cut the search short"] * result["cut_short"]
    )
