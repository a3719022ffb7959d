"""How many registers a kernel may take, and the edits that say it has taken them.

Assembly states the counts in four places: the descriptor, the metadata, the symbols that llc
sets, and llc's closing comments. Only the first decides what a wave gets, but profilers and
Triton read the others.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

import yaml

from wavesched.configs.machine import MAX_WORKGROUP_SIZE, Machine
from wavesched.errors import InputError
from wavesched.formats.asm.expressions import align_to, number
from wavesched.formats.asm.statements import RAW_BLOCKS, code_lines, split_directive
from wavesched.formats.edits import Editor
from wavesched.formats.metadata import count_in
from wavesched.formats.resources import registers_named, required_workgroup_size
from wavesched.ir.code import Function
from wavesched.ir.opcodes import SETS_PC, Kind

_SIMDS = 4  # that share the waves of one workgroup
_AGPR_ALIGNMENT = 4
_RESERVED_SGPRS = 6  # at most, for VCC, XNACK and flat scratch
_MOST_SGPRS = 90  # which every CPU has, also those that must allocate exactly 96
_COMMENT = re.compile(r"(\s*; (\S+): )(.*?)(\r?)$")


def held_registers(function: Function, machine: Machine) -> tuple[int, int]:
    """The VGPRs and AGPRs that it has now. Indexing may reach more than the code names."""
    named, used = registers_named(function), function.resources
    vgprs, agprs = used.vgprs, max(used.agprs, named.get("a", 0))
    if machine.family.registers.unified and agprs:
        vgprs = (function.descriptor or {}).get("accum_offset", vgprs - agprs)
    return max(vgprs, named.get("v", 0)), agprs


def vector_budget(function: Function, machine: Machine, waves: int) -> list[tuple[int, int]]:
    """The largest pairs of VGPRs and AGPRs that leave room for `waves`, most VGPRs first.

    Each pair covers what the function holds, and leaves its largest workgroup launchable.
    """
    machine = machine.with_wave_size(function.wave_size)
    files, held = machine.family.registers, held_registers(function, machine)
    if not _may_grow(function):
        return [held]
    launchable = min(_waves_of_one_workgroup(function), machine.occupancy(*held))
    total = machine.vector_budget(max(1, waves, launchable))
    most = min(total, files.vgprs)
    if files.unified:
        fewest = max(_accum_offset(function, held[0]), total - files.agprs)
        splits = [(vgprs, total - vgprs) for vgprs in range(most, fewest - 1, -_AGPR_ALIGNMENT)]
    else:
        splits = [(most, min(total, files.agprs))]
    return [split for split in splits if split[0] >= held[0] and split[1] >= held[1]] or [held]


def scalar_budget(function: Function, machine: Machine) -> int:
    """How many numbered SGPRs it may have without losing a wave."""
    held, waves = registers_named(function).get("s", 0), function.resources.occupancy
    counts = range(held, _MOST_SGPRS + 1) if _may_grow(function) else ()
    fitting = (n for n in counts if machine.occupancy(1, 0, n + _RESERVED_SGPRS) >= waves)
    return max(fitting, default=held)


def with_registers(
    text: str, function: Function, machine: Machine, vgprs: int, agprs: int, sgprs: int = 0
) -> str:
    """`text` with counts that cover this many VGPRs, AGPRs and numbered SGPRs.

    No count shrinks. `function` gives the old counts, and its lines need not match `text` any
    more. Raises InputError if the counts must grow and cannot.
    """
    machine = machine.with_wave_size(function.wave_size)
    held = held_registers(function, machine)
    more_sgprs = sgprs > registers_named(function).get("s", 0)
    if not _may_grow(function) and vgprs <= held[0] and agprs <= held[1] and not more_sgprs:
        return text
    lines = code_lines(text)
    descriptor = next(_raw_blocks(lines, ".amdhsa_kernel", function.name), None)
    if descriptor is None or not _may_grow(function):
        raise InputError(f"{function.name}: its register counts cannot be raised")
    vgprs = max(vgprs, registers_named(function).get("v", 0))
    counts = _counts(function, machine, vgprs, max(agprs, held[1]))
    counts |= _scalar_counts(function, sgprs) if more_sgprs else {}
    editor = Editor(text.split("\n"))
    _restate_descriptor(editor, lines, descriptor, counts)
    _restate_symbols(editor, lines, function.name, counts)
    _restate_comments(editor, lines, descriptor.stop, counts)
    for document in _raw_blocks(lines, ".amdgpu_metadata"):
        _restate_metadata(editor, lines, document, function.name, counts)
    return editor.text()


def _may_grow(function: Function) -> bool:
    """Across a call, the convention says which registers are free, and the callers count them.

    Without HSA's metadata, a driver takes the counts from tables of its own.
    """
    calls = function.callees or any(op.kind is Kind.CALL for op in function.ops())
    ends = (block.ops[-1] for block in function.blocks if block.ops and not block.successors)
    leaves = any(op.mnemonic.startswith(SETS_PC) for op in ends)
    is_hsa_kernel = function.descriptor is not None and ".symbol" in function.metadata
    return is_hsa_kernel and not calls and not leaves


def _waves_of_one_workgroup(function: Function) -> int:
    """How many waves the largest workgroup puts on one SIMD."""
    largest = count_in(function.metadata, ".max_flat_workgroup_size") or MAX_WORKGROUP_SIZE
    return -(-(required_workgroup_size(function) or largest) // (function.wave_size * _SIMDS))


def _accum_offset(function: Function, vgprs: int) -> int:
    stated = (function.descriptor or {}).get("accum_offset", 0)
    return max(stated, align_to(max(1, vgprs), _AGPR_ALIGNMENT))


def _counts(function: Function, machine: Machine, vgprs: int, agprs: int) -> dict[str, int]:
    """Each number under the name that the descriptor, metadata, symbols or comments give it."""
    unified = machine.family.registers.unified
    offset = _accum_offset(function, vgprs)
    total = max(
        offset + agprs if unified and agprs else max(vgprs, agprs), function.resources.vgprs
    )
    allocated = max(1, total, (function.descriptor or {})["next_free_vgpr"])
    granule = 16 if machine.has_high_vgprs else 8 if unified or function.wave_size == 32 else 4
    return {
        **dict.fromkeys(("num_vgpr", "NumVgprs"), vgprs),
        **dict.fromkeys(("num_agpr", ".agpr_count", "NumAgprs"), agprs),
        **dict.fromkeys((".vgpr_count", "TotalNumVgprs"), total),
        **dict.fromkeys((".amdhsa_next_free_vgpr", "NumVGPRsForWavesPerEU"), allocated),
        **dict.fromkeys((".amdhsa_accum_offset", "AccumOffset"), offset),
        "COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET": offset // _AGPR_ALIGNMENT - 1,
        "VGPRBlocks": (allocated - 1) // granule,
        "Occupancy": min(function.resources.occupancy, machine.occupancy(allocated)),
    }


def _scalar_counts(function: Function, sgprs: int) -> dict[str, int]:
    had = function.resources.sgprs
    reserved = min(max(0, had - registers_named(function).get("s", 0)), _RESERVED_SGPRS)
    total = max(had, sgprs + reserved)
    return {
        "numbered_sgpr": sgprs,
        ".amdhsa_next_free_sgpr": max(sgprs, (function.descriptor or {})["next_free_sgpr"]),
        **dict.fromkeys(
            (".sgpr_count", "NumSgprs", "TotalNumSgprs", "NumSGPRsForWavesPerEU"), total
        ),
        "SGPRBlocks": (total - 1) // 8,
    }


def _raw_blocks(lines: Sequence[str], directive: str, name: str = "") -> Iterator[range]:
    """The numbers of the lines between each such directive and its end."""
    start = 0
    for line, code in enumerate(lines, 1):
        if code.startswith("."):
            word, rest = split_directive(code)
            if word == directive and rest.strip('"') == name:
                start = line
            elif word == RAW_BLOCKS[directive] and start:
                yield range(start + 1, line)
                start = 0


def _restate_descriptor(
    editor: Editor, lines: Sequence[str], block: range, counts: Mapping[str, int]
) -> None:
    """An expression becomes a number, since other kernels may share the symbols in it."""
    for line in block:
        word, value = split_directive(lines[line - 1])
        if word in counts:
            _replace_value(editor, line, lines[line - 1], value, counts[word])


def _restate_symbols(
    editor: Editor, lines: Sequence[str], name: str, counts: Mapping[str, int]
) -> None:
    symbol = rf'"?(?:\.L)?{re.escape(name)}\.(num_[va]gpr|numbered_sgpr)"?'
    definition = re.compile(rf"(?:(?i:\.set|\.equ)\s+)?{symbol}\s*[,=]\s*(.+)")
    for line, code in enumerate(lines, 1):
        if (match := definition.fullmatch(code)) and match[1] in counts:
            count = max(counts[match[1]], number(match[2]) or 0)
            _replace_value(editor, line, code, match[2], count)


def _replace_value(editor: Editor, line: int, code: str, value: str, count: int) -> None:
    """`value` ends the line's code. A comment after it stays."""
    new = f"{code.removesuffix(value)}{count}"
    editor.replace(line, editor[line].replace(code, new, 1) if code in editor[line] else new)


def _restate_comments(
    editor: Editor, lines: Sequence[str], start: int, counts: Mapping[str, int]
) -> None:
    """llc's comments follow the descriptor, before any instruction of the next function."""
    for line in range(start + 1, len(lines) + 1):
        if lines[line - 1][:1] not in ("", "."):
            return
        if (match := _COMMENT.match(editor[line])) and match[2] in counts:
            old, new = number(match[3]), counts[match[2]]
            count = new if old is None else (min if match[2] == "Occupancy" else max)(old, new)
            editor.replace(line, f"{match[1]}{count}{match[4]}")


def _restate_metadata(
    editor: Editor, lines: Sequence[str], block: range, name: str, counts: Mapping[str, int]
) -> None:
    """The parser says where each value stands, so any layout of YAML will do."""
    rows = [editor[line].expandtabs() if lines[line - 1] else "" for line in block]
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    kernels = _fields(yaml.compose("\n".join(rows), loader)).get("amdhsa.kernels")
    for kernel in map(_fields, kernels.value if kernels else ()):
        if ".symbol" in kernel and kernel[".symbol"].value.removesuffix(".kd") == name:
            for key in reversed([key for key in kernel if key in counts]):
                start, end = kernel[key].start_mark, kernel[key].end_mark
                row = rows[start.line]
                rows[start.line] = f"{row[: start.column]}{counts[key]}{row[end.column :]}"
                editor.replace(block[start.line], rows[start.line])


def _fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    is_table = isinstance(node, yaml.MappingNode)
    return {key.value: value for key, value in node.value} if node and is_table else {}
