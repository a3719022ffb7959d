"""What reports call regions and instructions."""

import re
from collections.abc import Iterable

from wavesched.names import told_apart
from wavesched.report.tables import Name
from wavesched.results.schedule import Issue

_MADE_UP_ID = re.compile(r"\bi\d+\b")  # as we number the instructions of a kernel's region
_CITATION = re.compile(rf"({_MADE_UP_ID.pattern})(?: \([a-z]\w*\))?")
_REGISTER_CLASS = re.compile(r"(%\d+[.\w]*):\w+")
_FLAGS = re.compile(r"(?<== )(?:[a-z]+ )+(?=[A-Z])")  # such as `nnan contract`, in MIR
_CITED_OPERANDS = 3


class RegionNames:
    """A region is called `function:block`. If all share their function, the block is enough."""

    def __init__(self, regions: Iterable[str]) -> None:
        functions = (_split(region)[0] for region in regions)
        self._functions = told_apart(functions)
        self.function = next(iter(self._functions)) if len(self._functions) == 1 else ""

    def parts(self, region: str) -> tuple[str, str]:
        """Its function's short name, and its block."""
        function, block = _split(region)
        return self._functions[function], block

    def cell(self, region: str) -> str:
        function, block = _split(region)
        return Name(function, f":{block}") if function and not self.function else block

    def __call__(self, region: str) -> str:
        return self.parts(region)[1] if self.function else self.whole(region)

    def whole(self, region: str) -> str:
        return ":".join(filter(None, self.parts(region)))


def _split(region: str) -> tuple[str, str]:
    """A typed region may have any name."""
    function, _, block = region.rpartition(":")
    return (function, block) if re.fullmatch(r"[\w.$+-]+", block) else ("", region)


def has_own_id(issue: Issue) -> bool:
    """Whether its id means something to the user."""
    return not (issue.text and _MADE_UP_ID.fullmatch(issue.id))


def text_of(issue: Issue) -> str:
    return _FLAGS.sub("", _REGISTER_CLASS.sub(r"\1", issue.text)) or issue.kind


def with_instructions(sentences: Iterable[str], schedule: Iterable[Issue]) -> list[str]:
    """The sentences, with each id that we made up replaced by its instruction."""
    issues = {issue.id: issue for issue in schedule if not has_own_id(issue)}
    cited = set()

    def label(citation: re.Match[str]) -> str:
        if not (issue := issues.get(citation[1])):
            return citation[0]
        text = text_of(issue)
        if issue.id in cited:  # its first operand is now enough to know it by
            return f"`{text.partition(',')[0]}`"
        cited.add(issue.id)
        first, rest = text.split(", ")[:_CITED_OPERANDS], text.split(", ")[_CITED_OPERANDS:]
        place = f" at {issue.place}" * bool(issue.place)
        return f"`{', '.join(first + ['...'] * bool(rest))}`{place}"

    return [_CITATION.sub(label, sentence) for sentence in sentences]


def cites_instructions(sentence: str) -> bool:
    return bool(_MADE_UP_ID.search(sentence))
