"""How assembly spells the name of a symbol."""

import re

QUOTED = r'"(?:[^"\\\n]|\\.)*"'
SYMBOL = rf"[A-Za-z_.$][\w.$]*|{QUOTED}"
# Under -fno-semantic-interposition, llc gives each global this second name.
LOCAL_ALIAS = re.compile(r"\.L(.+)\$local")
_PLAIN = re.compile(r"[A-Za-z_.$][\w.$]*", re.ASCII)
_SPECIAL = re.compile(r'["\\]')
_ESCAPED = re.compile(r'\\(["\\])')


def spelt(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else '"{}"'.format(_SPECIAL.sub(r"\\\g<0>", name))


def name_in(spelling: str) -> str:
    """The name that a symbol has in the object, whether or not it is written in quotes."""
    if len(spelling) > 1 and spelling[0] == spelling[-1] == '"':
        return _ESCAPED.sub(r"\1", spelling[1:-1])
    return spelling


def local_alias(name: str) -> str:
    return f".L{name}$local"
