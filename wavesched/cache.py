"""What is kept between runs. A cache that cannot be used costs time and a warning, never a result.

The compiler launcher imports this for every compile, so it imports little itself.
"""

import fcntl
import hashlib
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

DIRECTORY_VARIABLE = "WAVESCHED_CACHE_DIR"
SIZE_VARIABLE = "WAVESCHED_CACHE_MEGABYTES"
DEFAULT_MEGABYTES = 1024  # for each kind of entry

_WARNING = "wavesched: warning: cannot use the cache"
_warnings: list[str] = []


@cache
def installed_version() -> str:
    """A digest of the package's own files, since installs from git share a version number."""
    sources = sorted(
        Path(folder, name)
        for folder, _, names in os.walk(Path(__file__).parent)
        for name in names
        if name.endswith((".py", ".toml", ".txt"))
    )
    return key_of(*(source.read_bytes() for source in sources))[:12]


def key_of(*parts: str | bytes) -> str:
    """A digest that differs if any part does, or if the parts are divided differently."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()


def usual_directory() -> Path:
    """Where the user's cache should be. It may not exist, and it may not be writable."""
    if chosen := os.environ.get(DIRECTORY_VARIABLE):
        return Path(chosen)
    home = os.path.expanduser("~")  # noqa: PTH111 (pathlib raises for a user without a home)
    caches = os.environ.get("XDG_CACHE_HOME") or f"{home if home != '~' else os.devnull}/.cache"
    return Path(caches, "wavesched")


def directory(kind: str) -> Path:
    """The folder for one kind of entry, or a private temporary one if that cannot be written."""
    usual = usual_directory() / kind
    try:
        return made_writable(usual)
    except OSError as error:
        with suppress(OSError):
            spare = made_writable(_private_temporary_directory() / kind)
            warn(usual, error, f"using {spare.parent} instead")
            return spare
    return usual  # It may still be readable. The first write will give the warning.


def made_writable(folder: Path) -> Path:
    """Creates the folder if need be. Raises `OSError` unless files can be put in it."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError("Permission denied")
    return folder


def _private_temporary_directory() -> Path:
    """Cached code is run, so no other user may be able to write here."""
    folder = Path(os.environ.get("TMPDIR") or "/tmp", f"wavesched-cache-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077 or folder.is_symlink():
        raise PermissionError(folder)
    return folder


def warn(place: Path, error: Exception, outcome: str = "work will be repeated") -> None:
    """Says that the cache cannot be used. Only the first trouble of a process is printed."""
    cause = getattr(error, "strerror", None) or " ".join(str(error).split())
    _say_once(f"{_WARNING} {place}: {cause}; {outcome}")


def relay_warning(log: str) -> None:
    """Repeats the warning, if any, that a child process of ours printed to its own log."""
    for line in log.splitlines():
        if line.startswith(_WARNING):
            _say_once(line)


def _say_once(line: str) -> None:
    _warnings.append(line)
    if len(_warnings) == 1:
        with suppress(OSError):  # the log may be on the same full disk
            print(line, file=sys.stderr)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits until no other process or thread holds `path`. A holder that dies lets go.

    A lock only saves work, so where none can be had the caller goes on without it.
    """
    with ExitStack() as held:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(path.open("ab")), fcntl.LOCK_EX)
        yield


class Store:
    """Bytes by key, in a folder that any number of processes share. No method raises."""

    def __init__(self, folder: Path, *, has_limit: bool = True) -> None:
        """With a limit, old files are deleted, so the folder must hold nothing of the user's."""
        self.folder, self._has_limit = folder, has_limit

    def read(self, key: str) -> bytes | None:
        """None if the entry is absent, or damaged: the compressed form has a checksum."""
        try:
            content = zlib.decompress((self.folder / key).read_bytes())
        except (OSError, zlib.error):
            return None
        with suppress(OSError):
            os.utime(self.folder / key)
        return content

    def write(self, key: str, content: bytes) -> None:
        """The entry appears whole or not at all."""
        draft = self.folder / f".{os.urandom(8).hex()}.tmp"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(zlib.compress(content, 1))
            draft.replace(self.folder / key)
        except OSError as error:
            warn(self.folder, error)
            with suppress(OSError):
                draft.unlink()
        if self._has_limit:
            self._trim()

    def _trim(self) -> None:
        """Deletes the entries that were used longest ago, until the rest are within the limit."""
        given = os.environ.get(SIZE_VARIABLE, "")
        room = (int(given) if given.isdecimal() else DEFAULT_MEGABYTES) << 20
        entries = []
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                with suppress(FileNotFoundError):  # another process has deleted it
                    status = entry.stat()
                    entries.append((status.st_mtime_ns, status.st_size, entry.name))
        for _, size, name in sorted(entries, reverse=True):
            if (room := room - size) < 0 and size:  # the empty files are locks
                with suppress(OSError):
                    (self.folder / name).unlink()

    @contextmanager
    def working_on(self, key: str) -> Iterator[None]:
        """Makes others who want the same entry wait. Read it again once inside."""
        lock = self.folder / f".{key}.lock"
        with locked(lock):
            try:
                yield
            finally:
                with suppress(OSError):
                    lock.unlink()
