"""What one launch shares with the linker's stand-ins, through a temporary folder."""

import fcntl
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wavesched.terminal import with_readable_names

FOLDER_VARIABLE = "WAVESCHED_CC_SESSION"
STAND_INS = Path(__file__).absolute().with_name("bin")
_SETTINGS = "session.json"


class Options(NamedTuple):
    effort: float = 1.0
    time_limit: float | None = None  # in seconds, for each GPU of each source file
    verbose: bool = False
    report: str | None = None  # a file to which a line of JSON is added for each code object


class Session(NamedTuple):
    folder: Path
    command: Sequence[str]
    options: Options
    users_variables: dict[str, str | None]  # what the variables that we set were before

    @classmethod
    @contextmanager
    def started(cls, command: Sequence[str], options: Options) -> Iterator["Session"]:
        with TemporaryDirectory(prefix="wavesched-cc-", ignore_cleanup_errors=True) as name:
            session = cls(Path(name).absolute(), command, options, {})
            session.users_variables.update({key: os.environ.get(key) for key in session.variables})
            with (session.folder / _SETTINGS).open("w") as settings:
                json.dump(session[1:], settings)
                settings.flush()
                fcntl.flock(settings, fcntl.LOCK_EX)
                yield session

    @classmethod
    def current(cls) -> "Session":
        folder = Path(os.environ[FOLDER_VARIABLE])
        command, options, users_variables = json.loads((folder / _SETTINGS).read_text())
        return cls(folder, command, Options(*options), users_variables)

    @property
    def driver_log(self) -> Path:
        return self.folder / "jobs.log"

    @property
    def variables(self) -> dict[str, str]:
        """These make the driver run our stand-in as its linker, and log each job before it runs.

        Options could do the same, but the driver hashes its options into the names of symbols.
        """
        programs = filter(None, [str(STAND_INS), self.users_variables.get("COMPILER_PATH")])
        return {
            "COMPILER_PATH": os.pathsep.join(programs),
            "CC_PRINT_OPTIONS": "1",
            "CC_PRINT_OPTIONS_FILE": str(self.driver_log),
            "WAVESCHED_CC_PYTHON": sys.executable,
            FOLDER_VARIABLE: str(self.folder),
        }

    def restore_variables(self) -> None:
        """Programs that a stand-in starts must not find the stand-ins again."""
        for name, value in self.users_variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def wait_until_over(self) -> None:
        """Returns when the launcher has ended, even if it was killed."""
        with suppress(FileNotFoundError), (self.folder / _SETTINGS).open() as settings:
            fcntl.flock(settings, fcntl.LOCK_SH)

    def warn(self, message: str, topic: str = "code") -> None:
        """A command gets one warning on a topic, however many sources and GPUs it has."""
        is_first = True
        try:
            (self.folder / f"warned-of-{topic}").touch(exist_ok=False)
        except OSError as error:  # a full disk must not fail the build
            is_first = not isinstance(error, FileExistsError)
        if is_first:
            say(f"warning: {message}")


def say(message: str) -> None:
    """One write for the line keeps it whole among those of parallel jobs."""
    with suppress(OSError):
        os.write(2, os.fsencode(f"wavesched: {with_readable_names(message)}\n"))
