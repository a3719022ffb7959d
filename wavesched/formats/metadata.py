"""The metadata that tells the runtime how to launch each kernel."""

from typing import Any

from wavesched.errors import InputError
from wavesched.formats.asm.expressions import number

_ALWAYS_TEXT = (".name", ".symbol", ".type_name", ".entry_point_symbol")
_MAX_NESTING = 16


def read_metadata(text: str) -> dict[str, Any]:
    """A YAML document of assembly, as its MessagePack form in a code object would read."""
    import yaml  # only code with metadata pays for the import

    try:
        # LLVM does not follow YAML's rules for types: an argument may be called `on` or `null`.
        loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
        document = yaml.load(text.expandtabs(), loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"the metadata is not YAML: {getattr(error, 'problem', error)}") from None
    return _typed(document, "", 0) if isinstance(document, dict) else {}


def _typed(node: Any, key: str, depth: int) -> Any:
    if depth > _MAX_NESTING:
        raise InputError("the metadata is nested too deeply")
    if isinstance(node, dict):
        return {name: _typed(value, name, depth + 1) for name, value in node.items()}
    if isinstance(node, list):
        return [_typed(value, key, depth + 1) for value in node]
    if key in _ALWAYS_TEXT:
        return node
    value = number(node)
    return {"true": True, "false": False}.get(node, node) if value is None else value


def entries_by_function(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each kernel's entry of `amdhsa.kernels`, or its hardware stage in a PAL pipeline."""
    entries = {
        str(kernel.get(".symbol", kernel.get(".name"))).removesuffix(".kd"): kernel
        for kernel in _tables(document.get("amdhsa.kernels"))
    }
    for pipeline in _tables(document.get("amdpal.pipelines")):
        stages = pipeline.get(".hardware_stages")
        for stage in _tables(list(stages.values()) if isinstance(stages, dict) else None):
            entries[str(stage.get(".entry_point_symbol", stage.get(".entry_point")))] = stage
    return entries


def _tables(node: Any) -> list[dict[str, Any]]:
    return [entry for entry in node if isinstance(entry, dict)] if isinstance(node, list) else []


def count_in(entry: dict[str, Any], key: str) -> int:
    """A field that should hold a count, or 0 if it does not."""
    value = entry.get(key)
    return value if isinstance(value, int) and value > 0 else 0
