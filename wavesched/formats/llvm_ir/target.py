"""What IR is compiled for. Each function names its own CPU and features, wave size included."""

import re
from collections.abc import Iterable

from wavesched.configs.machine import load_machine, split_target_id
from wavesched.errors import InputError
from wavesched.formats.llvm_ir.entities import Entities, Entity
from wavesched.toolchain.module import Module

_SETTINGS = ("xnack", "sramecc", "wavefrontsize64")
# The features that choose a mode or a policy, with the CPUs that have each. All others say
# which instructions exist, and so belong to the CPU that the IR was made for.
_MODES = {
    "cumode": "gfx1.*",
    "real-true16": "gfx1[12].*",
    "block-vgpr-csr": "gfx12.*",
    "sramecc": "gfx9(06|08|0a|4.|5.)|gfx125.",
    "tgsplit": "gfx9(0a|4.|5.)",
    "enable-flat-scratch": "gfx[19].*",
    **dict.fromkeys(
        (
            "auto-waitcnt-before-barrier",
            "enable-ds128",
            "enable-prt-strict-null",
            "flat-for-global",
            "load-store-opt",
            "max-private-element-size-4",
            "max-private-element-size-8",
            "max-private-element-size-16",
            "precise-memory",
            "promote-alloca",
            "relaxed-buffer-oob-mode",
            "si-scheduler",
            "trap-handler",
            "unaligned-access-mode",
            "unsafe-ds-offset-folding",
        ),
        ".*",
    ),
}
_ACROSS_LANES = re.compile(
    r"@(llvm\.amdgcn\.(?:mbcnt|ballot|inverse\.ballot|[if]cmp|(?:read|write)lane|permlane\w*"
    r"|ds\.(?:b?permute|swizzle)|(?:update|mov)\.dpp8?|s?wmmac?|s?mfmac?))\b"
)
_TARGET_ATTRIBUTE = re.compile(r'"target-(?:cpu|features)"\s*=\s*"[^"]*"')


def target_id_of(text: str, cpu: str | None) -> str:
    """The target id that IR or MIR asks for, under what `cpu` overrides.

    It has the settings on which all functions agree.
    """
    entities = Entities(text)
    name, given = _chosen_cpu(entities, cpu)
    each = [_settings(_features_on(name, given, entities, f)) for f in entities.functions] or [{}]
    agreed = {key: on for key, on in each[0].items() if all(s.get(key) == on for s in each)}
    return _target_id(name, agreed | given)


def target_id_of_function(entities: Entities, function: Entity, module: Module) -> str:
    """The target id of one function of `module`, whose text `entities` has read."""
    features = [*_own_features(entities, function), *module.features.split(",")]
    return _target_id(module.cpu, _settings(features))


def retargeted(text: str, cpu: str | None) -> tuple[str, list[str]]:
    """IR whose functions are compiled as `cpu` says, and a note on each change of wave size.

    A function's attributes beat `-mcpu`, so they are edited. Line numbers stay.
    """
    entities = Entities(text)
    name, given = _chosen_cpu(entities, cpu)
    own = {
        f: (entities.attribute(f, "target-cpu") or name, _own_features(entities, f))
        for f in entities.functions
    }
    wanted = {f: (name, _features_on(name, given, entities, f)) for f in entities.functions}
    if wanted == own:
        return text, []
    # Functions that share a group of attributes may now differ, so each states its features itself.
    pieces = [
        _with_target(entity, *wanted[entity])
        if entity.is_definition
        else _TARGET_ATTRIBUTE.sub(f'"target-cpu"="{name}"', entity.text)
        for entity in entities.all
    ]
    changed = [f for f in entities.functions if _wave_size(*own[f]) != _wave_size(*wanted[f])]
    unasked = changed and "wavefrontsize64" not in given
    return "".join(pieces), [_changed_wave_size(name, changed)] if unasked else []


def _with_target(function: Entity, cpu: str, features: list[str]) -> str:
    stated = f'"target-cpu"="{cpu}" "target-features"="{",".join(features)}"'
    return function.with_attributes(stated, dropped=_TARGET_ATTRIBUTE.pattern)


def _changed_wave_size(cpu: str, changed: list[Entity]) -> str:
    size = _wave_size(cpu, [])
    fact = f"{cpu} has only waves of {size} lanes, and {{}} was built for {96 - size}"
    for function in changed:
        if found := _ACROSS_LANES.search(function.code):
            insisting = _target_id(cpu, {"wavefrontsize64": size == 64})
            raise InputError(
                f"{fact.format(function.symbol)} and calls {found[1]}, which works across lanes; "
                f"build it again for {cpu}, or insist with --cpu {insisting}"
            )
    others = f" (like {len(changed) - 1} more)" if changed[1:] else ""
    return f"{fact.format(changed[0].symbol + others)}: check that it does not rely on that."


def _chosen_cpu(entities: Entities, cpu: str | None) -> tuple[str, dict[str, bool]]:
    if cpu is not None:
        name, given = split_target_id(cpu)
        size = 64 if given.get("wavefrontsize64") else 32
        if "wavefrontsize64" in given and size not in _wave_sizes(name):
            raise InputError(f"{name} has no waves of {size} lanes")
        return name, given
    own = sorted(filter(None, {entities.attribute(f, "target-cpu") for f in entities.functions}))
    # Triton's newer LLVM names the CPU in the triple instead.
    triple = "".join(entity.code for entity in entities.all if entity.keyword == "target triple")
    own = own or [f"gfx{a}{b}" for a, b in re.findall(r'"amdgpu(\d+)\.(\w\w)-', triple)[:1]]
    if len(own) != 1:
        found = f"names several CPUs ({', '.join(own)})" if own else "names no CPU"
        raise InputError(f"the file {found}; pass one with --cpu, such as --cpu gfx942")
    return split_target_id(own[0])


def _own_features(entities: Entities, function: Entity) -> list[str]:
    return list(filter(None, (entities.attribute(function, "target-features") or "").split(",")))


def _features_on(
    cpu: str, given: dict[str, bool], entities: Entities, function: Entity
) -> list[str]:
    """A function's features once it is moved to `cpu`, and the user's settings are applied."""
    features = _own_features(entities, function)
    own_cpu = entities.attribute(function, "target-cpu") or cpu
    size = _wave_size(own_cpu, features)
    if "wavefrontsize64" in given:
        size = 64 if given["wavefrontsize64"] else 32
    if own_cpu != cpu or "wavefrontsize64" in given:
        features = [feature for feature in features if "wavefrontsize" not in feature]
        if own_cpu != cpu:
            features = [feature for feature in features if _carries_over(feature, cpu)]
        if size in _wave_sizes(cpu)[1:]:
            features.append(f"+wavefrontsize{size}")
    forced = {key: on for key, on in given.items() if key != "wavefrontsize64"}
    features = [feature for feature in features if feature[1:] not in forced]
    return features + ["-+"[on] + key for key, on in forced.items()]


def _carries_over(feature: str, cpu: str) -> bool:
    if feature[1:] == "xnack":
        return load_machine(cpu).family.xnack
    if feature[1:] in _MODES:
        return bool(re.fullmatch(_MODES[feature[1:]], cpu))
    return feature.startswith("-")  # What the owner turned off stays off.


def _wave_sizes(cpu: str) -> tuple[int, ...]:
    """The default comes first."""
    return (32,) if cpu.startswith("gfx125") else (32, 64) if cpu.startswith("gfx1") else (64,)


def _wave_size(cpu: str, features: list[str]) -> int:
    wide = _settings(features).get("wavefrontsize64")
    return 64 if wide else 32 if "+wavefrontsize32" in features else _wave_sizes(cpu)[0]


def _settings(features: Iterable[str]) -> dict[str, bool]:
    """The features that a target id can state. The last mention of each counts."""
    return {feature[1:]: feature[0] == "+" for feature in features if feature[1:] in _SETTINGS}


def _target_id(cpu: str, settings: dict[str, bool]) -> str:
    return ":".join([cpu, *(setting + "-+"[on] for setting, on in settings.items())])
