"""The source line of each MIR instruction, from the debug information of the IR module."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from wavesched.ir.code import Op

_NODE = re.compile(r"^ *(!\d+) = (?:distinct )?(!DI.*)", re.MULTILINE)
_LOCATION = re.compile(r"debug-location (?:(!\d+)|(!DILocation\(.*))")


def place_in_source(ops: Iterable[Op], module: str) -> None:
    """Set `place` to `file:line` wherever the module says where an instruction came from."""
    if not (nodes := dict(_NODE.findall(module))):
        return

    def field(node: str, name: str) -> str:
        found = re.search(rf'\b{name}: (?:"([^"]*)"|([!\d]+))', node)
        return found[1] or found[2] or "" if found else ""

    for op in ops:
        if found := _LOCATION.search(op.text):
            location = found[2] or nodes.get(found[1], "")
            scope = nodes.get(field(location, "scope"), "")
            file = field(nodes.get(field(scope, "file"), ""), "filename")
            if file and (line := field(location, "line")) not in ("", "0"):
                op.place = f"{PurePath(file).name}:{line}"
