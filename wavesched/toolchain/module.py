"""LLVM IR, tied to one target and one list of options."""

from dataclasses import dataclass, replace
from pathlib import Path

from wavesched.configs.machine import split_target_id


@dataclass(frozen=True)
class Module:
    """IR text, and what every compile of it is given. `dataclasses.replace` makes a variant."""

    path: Path
    text: str
    target_id: str  # such as "gfx942:xnack-"
    options: tuple[str, ...] = ()  # the user's own LLVM flags
    mattr: str | None = None  # the features to force on every function; by default the target id's
    notes: tuple[str, ...] = ()  # sentences for the user on how the file was taken
    attributes_inferred: bool = False  # on loading, so they are not the owner's own choice

    @property
    def cpu(self) -> str:
        return split_target_id(self.target_id)[0]

    def with_options(self, *options: str) -> "Module":
        return replace(self, options=tuple(with_overrides(self.options, options)))

    @property
    def features(self) -> str:
        """What LLVM is given as `-mattr`."""
        if self.mattr is not None:
            return self.mattr
        settings = split_target_id(self.target_id)[1]
        return ",".join("-+"[on] + name for name, on in settings.items())


def with_overrides(users: tuple[str, ...], ours: tuple[str, ...]) -> list[str]:
    """Both lists of options, with ours winning where they set the same one."""

    def name(option: str) -> str:
        return option.lstrip("-").partition("=")[0]

    overridden = set(map(name, ours))
    return [*(option for option in users if name(option) not in overridden), *ours]
