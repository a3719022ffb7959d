"""The metadata that tells the runtime how to launch each kernel."""

from typing import Any

from wavesched.errors import InputError
from wavesched.formats.asm.expressions import number

_ALWAYS_TEXT = (".name", ".symbol", ".type_name", ".entry_point_symbol")
_MAX_NESTING = 16
_DISPATCH_INITIATOR, _COMPUTE_RSRC1, _COMPUTE_RSRC2 = 0x2E00, 0x2E12, 0x2E13
_LDS_BLOCK_BYTES = 512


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
        for kind, stage in stages.items() if isinstance(stages, dict) else ():
            if isinstance(stage, dict):
                name = stage.get(".entry_point_symbol", stage.get(".entry_point"))
                implied = _compute_settings(pipeline.get(".registers")) if kind == ".cs" else {}
                entries[str(name)] = implied | stage
    return entries


def _compute_settings(registers: Any) -> dict[str, int]:
    """What version 2 of PAL's metadata says only in the values of hardware registers."""
    values = {
        number(str(key).partition(" ")[0]): value
        for key, value in (registers.items() if isinstance(registers, dict) else ())
        if isinstance(value, int)
    }
    settings = {}
    if _COMPUTE_RSRC1 in values:
        settings[".wgp_mode"] = values[_COMPUTE_RSRC1] >> 29 & 1
    if _COMPUTE_RSRC2 in values:
        settings[".lds_size"] = (values[_COMPUTE_RSRC2] >> 15 & 0x1FF) * _LDS_BLOCK_BYTES
    if values.get(_DISPATCH_INITIATOR, 0) >> 15 & 1:
        settings[".wavefront_size"] = 32
    return settings


def _tables(node: Any) -> list[dict[str, Any]]:
    return [entry for entry in node if isinstance(entry, dict)] if isinstance(node, list) else []


def count_in(entry: dict[str, Any], key: str) -> int:
    """A field that should hold a count, or 0 if it does not."""
    value = entry.get(key)
    return value if isinstance(value, int) and value > 0 else 0
