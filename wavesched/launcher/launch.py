"""Runs the user's command, and ends as that command does."""

import os
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from wavesched.errors import InputError
from wavesched.launcher.command import may_link_device_code
from wavesched.launcher.driver_jobs import HEADING, logged_jobs, read_log
from wavesched.launcher.session import FOLDER_VARIABLE, STAND_INS, Options, Session, say

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def launch(command: Sequence[str], options: Options) -> NoReturn:
    """Takes over this process. It raises `InputError` if the compiler cannot be started."""
    end_on_interrupt()
    environment = _callers_environment()
    if FOLDER_VARIABLE in environment or not may_link_device_code(command):
        become(command, environment)
    with ExitStack() as stack:
        try:
            if not os.access(STAND_INS / "lld", os.X_OK):
                raise PermissionError(f"{STAND_INS / 'lld'} is not executable")
            session = stack.enter_context(Session.started(command, options))
            variables = session.variables | _ccache_variables(session)
        except OSError as error:
            stack.close()
            say(f"warning: keeping the compiler's own code: {error}")
            become(command, environment)
        status = _run(command, environment | variables)
        _pass_on_log(session)
        if status == 0:
            _warn_if_bypassed(session)
    end_with(status)


def become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None


def end_on_interrupt() -> None:
    """A compiler answers Ctrl-C by dying of it, where Python would print a traceback."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_with(status: int) -> NoReturn:
    """Exits with a child's status. A negative one is the signal that killed it."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    raise SystemExit(status)


def _callers_environment() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE as it starts, which would change GCC's diagnostics."""
    try:
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    except OSError:
        return dict(os.environ)
    given = {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}
    return given or dict(os.environ)


def _run(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """The child inherits every open file, such as make's jobserver, and gets our signals."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    try:
        child = os.posix_spawnp(
            command[0], list(command), environment, setsigmask=mask, setsigdef=_IGNORED_BY_PYTHON
        )
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    def forward(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in _FORWARDED:
        signal.signal(number, forward)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _ccache_variables(session: Session) -> dict[str, str]:
    """Makes a ccache that runs inside us keep our objects apart from those of plain builds."""
    program = Path(shutil.which(session.command[0]) or "").resolve()
    if program.name != "ccache":  # the compiler's name may be a link to it
        return {}
    import subprocess

    from wavesched.launcher.stored import settings_key

    stamp = session.folder / "for-ccache"
    stamp.write_text(f"{settings_key(session.options)} {session.options.time_limit}")
    asked = [str(program), "--get-config", "extra_files_to_hash"]
    theirs = os.fsdecode(subprocess.run(asked, capture_output=True, check=False).stdout).strip()
    return {"CCACHE_EXTRAFILES": os.pathsep.join(filter(None, [theirs, str(stamp)]))}


def _pass_on_log(session: Session) -> None:
    """The driver lists its jobs in one place only, so the user's own list has come to us."""
    log, users = read_log(session.driver_log), session.users_variables
    is_logging = users["CC_PRINT_OPTIONS"] is not None
    with suppress(OSError):
        if is_logging and (name := users["CC_PRINT_OPTIONS_FILE"]):
            with Path(name).open("ab") as destination:
                destination.write(log)
        elif is_logging or b' "-v" ' in log:
            os.write(2, log.replace(HEADING, b""))


def _warn_if_bypassed(session: Session) -> None:
    """A linker that `-B` or `--ld-path` names comes before our stand-in."""
    for job in logged_jobs(session.driver_log):
        is_device_link = job.value("-plugin-opt=mcpu=").startswith("gfx")
        if is_device_link and Path(job.program).parent != STAND_INS:
            session.warn(f"keeping the compiler's own code: the command names {job.program} itself")
