"""Function names as people read them: demangled, and shortened in the middle.

A build loads this module for every compile, so it imports the demangler only when it needs it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from wavesched.errors import InputError

GAP = "..."
NAME_WIDTH = 48  # enough for a kernel of Composable Kernel with its tile sizes
_QUALIFIER = re.compile(r"\b\w+::")
_CAST = re.compile(r"\([\w: ]+\)(?=-?\d)")
_SIZES = re.compile(r"(?<=[< ])\d+[ul]*(?:, \d+[ul]*){2,3}\b")
_WRAPPERS = ("kentry",)  # every kernel of CK Tile has this name, and its real one as an argument


@lru_cache(maxsize=4096)
def demangled(symbol: str) -> str:
    """The whole C++ signature, or else the symbol itself."""
    if not symbol.startswith("_Z"):
        return symbol
    import pycxxfilt

    try:
        return pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return symbol


def readable(symbol: str, width: int = NAME_WIDTH) -> str:
    """The most telling form of a name that fits."""
    forms = _forms(symbol)
    return next((form for form in forms if len(form) <= width), shortened(forms[-1], width))


def shortened(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    tail = (width - len(GAP)) // 3
    return text[: width - len(GAP) - tail] + GAP + text[len(text) - tail :]


def told_apart(symbols: Iterable[str], width: int = NAME_WIDTH) -> dict[str, str]:
    """A readable name for each symbol. Those that would look alike show where they differ."""
    shown = {symbol: readable(symbol, width) for symbol in symbols}
    for alike in _lookalikes(shown):
        # The shortest forms that differ, or else the whole signatures.
        choices = zip(*(_forms(symbol)[::-1] for symbol in alike), strict=False)
        distinct = (forms for forms in choices if len(set(forms)) == len(alike))
        forms = next(distinct, tuple(map(demangled, alike)))
        extremes = min(forms), max(forms)
        for symbol, form in zip(alike, forms, strict=True):
            shown[symbol] = _around_difference(form, extremes, width)
    still_alike = [symbol for alike in _lookalikes(shown) for symbol in alike]
    for number, symbol in enumerate(still_alike, 1):
        shown[symbol] = readable(symbol, width - len(f"#{number}")) + f"#{number}"
    return shown


def symbol_for(wanted: str, symbols: Iterable[str]) -> str:
    """The symbol that a report calls `wanted`. If there is none, `wanted` comes back."""
    known = list(dict.fromkeys(symbols))
    if wanted in known or not wanted:
        return wanted
    found = [
        symbol
        for symbol in known
        if any(_abbreviates(wanted, form) for form in (demangled(symbol), *_forms(symbol)))
    ]
    if found[1:]:
        raise InputError(
            f"--function {wanted}: {len(found)} functions have such a name; "
            "give one's whole symbol, which --json prints"
        )
    return found[0] if found else wanted


def _abbreviates(short: str, whole: str) -> bool:
    first, *rest = short.split(GAP)
    if not rest or not whole.startswith(first):
        return short == whole
    at = len(first)
    for part in rest[:-1]:
        if (at := whole.find(part, at)) < 0:
            return False
        at += len(part)
    return whole[at:].endswith(rest[-1])


@lru_cache(maxsize=4096)
def _forms(symbol: str) -> tuple[str, ...]:
    """From the longest to the shortest. None has a return type or parameters."""
    if (signature := demangled(symbol)) == symbol:
        return (symbol,)
    name = _name_in(signature.replace("(anonymous namespace)::", ""))
    plain = _CAST.sub("", _QUALIFIER.sub("", name))
    base, _, arguments = plain.partition("<")
    if not arguments.endswith(">"):
        return name, plain
    # Composable Kernel's templates run to thousands of characters. Engineers know an instance by
    # the class that it runs, and by its first run of numbers, which are block and tile sizes.
    classes = re.findall(r"\b([A-Za-z_]\w*)<", arguments)[:1]
    if base in _WRAPPERS and classes:
        base = classes.pop()
    sizes = [re.sub("[ul ]", "", run) for run in _SIZES.findall(plain)[:1]]
    summaries = (f"{base}<{','.join([*kept, GAP])}>" for kept in (classes + sizes, sizes, []))
    return name, plain, *summaries, base


def _name_in(signature: str) -> str:
    """What stands between the return type and the parameters."""
    start = depth = 0
    for at, character in enumerate(signature):
        if depth == 0 and character == "(":
            return signature[start:at]
        if depth == 0 and character == " ":
            start = at + 1
        depth += (character == "<") - (character == ">")
    return signature


def _lookalikes(shown: dict[str, str]) -> Iterator[list[str]]:
    groups: dict[str, list[str]] = {}
    for symbol, name in shown.items():
        groups.setdefault(name, []).append(symbol)
    return (group for group in groups.values() if group[1:])


def _around_difference(name: str, extremes: tuple[str, str], width: int) -> str:
    """The name's start, and then the part where the first and last of its like begin to differ."""
    if len(name) <= width:
        return name
    pairs = enumerate(zip(*extremes, strict=False))
    differs_at = next((at for at, (a, b) in pairs if a != b), len(extremes[0]))
    head = width // 3
    room = width - head - 2 * len(GAP)
    first = max(head, min(differs_at - room // 2, len(name) - room))
    rest = name[first : first + room] + GAP * (first + room < len(name))
    return name[:head] + GAP * (first > head) + rest
