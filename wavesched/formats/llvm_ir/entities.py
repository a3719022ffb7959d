"""A module's text, cut into its top-level entities: functions, globals, metadata and so on.

The text may be laid out in any way that LLVM's parser accepts. Nothing here checks it.
"""

import re
from dataclasses import dataclass
from functools import cached_property

NAME = r'(?:[-\w$.\\]+|"[^"]*")'
_COMMENT = r";[^\n]*|/\*(?s:.*?)\*/"
# None of these can stand inside a function, so finding them takes no count of brackets.
_START = re.compile(
    rf'(?P<name>[@!$]{NAME}(?=\s*=)|%{NAME}(?=\s*=\s*type\b))|"[^"]*"|{_COMMENT}'
    r"|(?<![-\w$.@%!])(?:attributes\s+(?P<group>#\d+)|(?P<keyword>"
    r"define|declare|source_filename|module\s+asm|target\s+(?:triple|datalayout)|uselistorder_bb"
    r")(?![-\w$.:]))"
)
_REFERENCE = re.compile(rf'([@%$]{NAME}|[!#]\d+)|"[^"]*"|{_COMMENT}')
_HEADER_TOKEN = re.compile(rf'@{NAME}|"[^"]*"|{_COMMENT}|[(){{]')
_STRING_OR_COMMENT = re.compile(rf'("[^"]*")|{_COMMENT}')
_BEFORE_ATTRIBUTES = re.compile(r"(?:\s*(?:(?:local_)?unnamed_addr|addrspace\(\d+\)))*")
_LDS = re.compile(r"\baddrspace\(3\)\s+(?:externally_initialized\s+)?(?:global|constant)\b")
_ENTRY_CONVENTIONS = re.compile(r"\b(?:amdgpu_(?:kernel|[vhlegpc]s)|spir_kernel)\b")


@dataclass(frozen=True, eq=False)
class Entity:
    """`text` runs up to the next entity, so the texts of all entities add up to the module."""

    keyword: str  # such as "define" or "target triple"; empty for those that start with a name
    name: str  # with its sigil, as in "@main", "%struct.Row", "!12" or "#0"; empty if it has none
    text: str

    @cached_property
    def code(self) -> str:
        """Its text without comments."""
        return without_comments(self.text)

    @cached_property
    def references(self) -> tuple[str, ...]:
        """The names that it mentions, each once. Its own and those of its locals are among them."""
        return tuple(map(canonical, filter(None, dict.fromkeys(_REFERENCE.findall(self.text)))))

    @cached_property
    def header(self) -> tuple[str, str, str]:
        """A function's text before its parameters, of them, and from there up to its body."""
        opened = closed = depth = 0
        named = False
        for token in _HEADER_TOKEN.finditer(self.text):
            named = named or token[0][0] == "@"
            if closed and token[0] == "{":
                text = self.text[: token.start()]
                return text[:opened], text[opened:closed], text[closed:]
            if named and not closed and token[0] in "()":
                opened = opened or token.start()
                depth += 1 if token[0] == "(" else -1
                closed = 0 if depth else token.end()
        return self.text[:opened], self.text[opened:closed], self.text[closed:]

    @property
    def is_definition(self) -> bool:
        return self.keyword == "define"

    @cached_property
    def is_kernel(self) -> bool:
        """Whether it is a function that the hardware starts: a kernel or a shader."""
        return self.is_definition and bool(_ENTRY_CONVENTIONS.search(self._qualifiers))

    @cached_property
    def is_local(self) -> bool:
        """Whether it is a function that no other module can call."""
        return self.is_definition and bool(re.search(r"\b(internal|private)\b", self._qualifiers))

    @property
    def is_lds(self) -> bool:
        """Whether it is a variable in the workgroup's local memory."""
        return self.name.startswith("@") and not self.keyword and bool(_LDS.search(self.code))

    @property
    def symbol(self) -> str:
        """Its name as people write it: no sigil, quotes or escapes."""
        return unescaped(self.name[1:].strip('"').removeprefix("\\01"))

    def with_attributes(self, added: str, dropped: str) -> str:
        """A function's text with more attributes, and none that match the pattern `dropped`."""
        before, parameters, after = self.header
        body = self.text[len(before) + len(parameters) + len(after) :]
        lead = _BEFORE_ATTRIBUTES.match(after)
        assert lead
        rest = re.sub(dropped, "", after[lead.end() :])
        return f"{before}{parameters}{lead[0]} {added} {rest}{body}"

    @property
    def _qualifiers(self) -> str:
        return self.header[0].partition("@")[0]


class Entities:
    """The entities of one module, in order and by name."""

    def __init__(self, text: str) -> None:
        starts = [found for found in _START.finditer(text) if found.lastgroup]
        ends = [*(found.start() for found in starts), len(text)]
        self.all = [Entity("", "", text[: ends[0]])]
        for found, end in zip(starts, ends[1:], strict=True):
            body = text[found.start() : end]
            keyword = " ".join((found["keyword"] or "").split())
            name = found["name"] or found["group"] or ""
            if keyword in ("define", "declare"):
                tokens = (token[0] for token in _HEADER_TOKEN.finditer(body))
                name = next((token for token in tokens if token[0] == "@"), "")
            self.all.append(Entity(keyword, canonical(name), body))
        self.named = {entity.name: entity for entity in self.all if entity.name}
        self.functions = [entity for entity in self.all if entity.is_definition]

    def attributes(self, function: Entity) -> str:
        """The text of a function's attributes, with its groups written out."""
        own = without_comments(function.header[2])
        return " ".join([own, *(group.code for group in self.groups(function))])

    def groups(self, function: Entity) -> list[Entity]:
        """The groups of attributes that a function has."""
        names = _REFERENCE.findall(function.header[2])
        return [self.named[name] for name in names if name[:1] == "#" and name in self.named]

    def attribute(self, function: Entity, key: str) -> str | None:
        """The value of a function's string attribute."""
        values = re.findall(rf'"{key}"\s*=\s*"([^"]*)"', self.attributes(function))
        return values[-1] if values else None


def canonical(name: str) -> str:
    """One spelling for `@f` and `@"f"`."""
    return re.sub(r'^(.)"([-A-Za-z$._][-\w$.]*)"$', r"\1\2", name) if name[-1:] == '"' else name


def unescaped(name: str) -> str:
    """What stands between the quotes of a name in IR or MIR, with its hexadecimal bytes read."""
    plain = re.sub(rb"\\([0-9A-Fa-f]{2})", lambda m: bytes.fromhex(m[1].decode()), name.encode())
    return plain.decode(errors="replace")


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(r"\1", text) if ";" in text or "/*" in text else text
