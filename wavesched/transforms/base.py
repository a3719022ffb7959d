"""What every transform looks like."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, Self

from wavesched.clock import Deadline
from wavesched.transforms.candidate import Candidate, Stage

if TYPE_CHECKING:
    from wavesched.transforms.contest import Contest


class Transform(Protocol):
    """A frozen dataclass whose fields are its options.

    Transforms run side by side, so one may read the contest but not its entries. One that cannot
    go on raises a `ToolError`, and keeps the candidates that it has made.
    """

    @property
    def name(self) -> str: ...

    @property
    def stage(self) -> Stage: ...

    def apply(
        self, parent: Candidate, contest: "Contest", deadline: Deadline
    ) -> Iterator[Candidate]:
        """Candidates made from `parent` with `contest.build` or `contest.admit_finished`."""


@dataclass(frozen=True, kw_only=True)
class Search:
    """A transform that does better the longer it runs."""

    work: float = 1  # its share of the usual work, before the user's effort multiplies that

    def scaled(self, factor: float) -> Self:
        return replace(self, work=self.work * factor)
