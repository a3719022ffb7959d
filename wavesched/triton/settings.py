"""What the user asks of the hook."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from wavesched.cache import installed_version, key_of
from wavesched.configs.machine import machine_files
from wavesched.errors import InputError, unknown
from wavesched.files import read_bytes

MOST_SECONDS, MOST_EFFORT = 1e6, 1000

Autotune = Literal["winner", "all"]


@dataclass(frozen=True)
class Settings:
    time_limit: float
    machine_file: Path | None
    effort: float
    autotune: Autotune
    key: str  # differs if the search could give other code

    @classmethod
    def checked(
        cls,
        time_limit: float | None,
        machine_file: str | Path | None,
        effort: float,
        autotune: Autotune,
    ) -> "Settings":
        if time_limit is not None and not _is_at_most(time_limit, MOST_SECONDS):
            raise InputError(f"time_limit: expected a number of seconds, not {time_limit!r}")
        if not _is_at_most(effort, MOST_EFFORT):
            raise InputError(f"effort: expected a number from 0 to {MOST_EFFORT}, not {effort!r}")
        if autotune not in get_args(Autotune):
            raise InputError(unknown("autotune setting", str(autotune), get_args(Autotune)))
        seconds = math.inf if time_limit is None else float(time_limit)
        overrides = Path(machine_file).resolve() if machine_file else None
        numbers = map(read_bytes, machine_files(None, overrides))
        key = key_of(installed_version(), f"{seconds} {float(effort)}", *numbers)
        return cls(seconds, overrides, float(effort), autotune, key)


def _is_at_most(value: object, most: float) -> bool:
    return isinstance(value, int | float) and 0 <= value <= most
