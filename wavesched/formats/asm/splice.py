"""Moves functions from one of llc's assembly files to another.

A function is its code, its kernel descriptor, the symbols that count its resources, and its entry
in the metadata. Everything else in the file stays as llc printed it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from wavesched.formats.asm.names import name_in
from wavesched.formats.mir.documents import unquoted

_END = re.compile(
    r"^\t\.size\t(.+), \.Lfunc_end(\d+)-\1\n"
    r"(?:\t\.cfi_endproc\n| +; -- End function\n|\t\.set .*\n"
    r"|\t\.section\t\.AMDGPU\.csdata.*\n(?:;.*\n)*)*",
    re.MULTILINE,
)
_METADATA_ENTRY = re.compile(r"^  - \..*\n(?: {4}.*\n)+", re.MULTILINE)
_ENTRY_SYMBOL = re.compile(r"^ {4}\.symbol: +(.*)", re.MULTILINE)
_ALLOCATION = (
    "next_free_[sv]gpr|accum_offset|reserve_(?:vcc|flat_scratch)|private_segment_fixed_size"
    "|enable_private_segment|system_sgpr_private_segment_wavefront_offset"
)
# What follows from the allocation, in a descriptor or in the metadata, where it is a plain number.
_COUNT = re.compile(
    rf"^((?:\t\t\.amdhsa_|[ -]{{4}}\.)({_ALLOCATION}|[asv]gpr(?:_spill)?_count):? +)(\d+)$",
    re.MULTILINE,
)
_COUNTS_CALLEES = re.compile(r'\.num_vgpr"?, max\(')
_OWN_FRAME = re.compile(r'\.private_seg_size"?, (\d+)')
_LAUNCH_LINE = re.compile(
    r"^(\t\t\.amdhsa_\w+|\t\.set \S+\.num_named_barrier,|; COMPUTE_PGM_RSRC2:USER_SGPR:) .*$",
    re.MULTILINE,
)
_TEMPORARY = re.compile(r"\.L(?:tmp|post_)\w+")
_TEMPORARY_LABEL = re.compile(r"^\.Ltmp\w+:\n", re.MULTILINE)
_INLINE_ASM = re.compile(r";;#ASMSTART\n.*?;;#ASMEND", re.DOTALL)
_NAMED_LABEL = re.compile(r"^\s*([A-Za-z_.$][\w.$]*):", re.MULTILINE)
_FILE = re.compile(r"^\t\.file\t(\d+) (.*)\n", re.MULTILINE)
_LOCATION = re.compile(r"^\t\.loc\t(\d+)( [^;\n]*?)( *;.*)?$", re.MULTILINE)
_CFI_SECTIONS = re.compile(r"^\t\.cfi_sections .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Place:
    number: str  # as in the function's labels, such as .LBB3_1
    code: slice
    metadata: slice  # empty where the function is no kernel


def function_names(assembly: str) -> list[str]:
    return list(places_of(assembly))


def spliced(host: str, donors: Mapping[str, str]) -> str:
    """`host` with each named function taken from its donor's assembly.

    Line numbers come along. The host's other debug information describes the old code, so the
    ranges of variables and inlined calls inside a replaced function are closed at its end.
    """
    if not donors:
        return host
    if len(function_names(host)) == 1:
        return next(iter(donors.values()))
    return spliced_into(host, donors)


def spliced_into(host: str, donors: Mapping[str, str]) -> str:
    """As `spliced`, but the host's header and data stay even if it has only one function."""
    files = {path: number for number, path in _FILE.findall(host)}
    host = _FILE.sub("", _with_stated_flags(host))
    places, edits = places_of(host), []
    for name, donor in donors.items():
        donor = _with_stated_flags(donor)
        old, new = places[name], places_of(donor)[name]
        code = _with_asm_labels_of(host[old.code], donor[new.code])
        code = _relabelled(code, new.number, old.number)
        code = _with_file_numbers(code, donor, files)
        entry = donor[new.metadata]
        if _COUNTS_CALLEES.search(code) and entry:
            counts = _covering_callees(code + entry, host[old.code] + host[old.metadata])
            code, entry = with_counts(code, counts), with_counts(entry, counts)
        edits += [(old.code, _with_labels_of(host[old.code], code)), (old.metadata, entry)]
    first = min(place.code.start for place in places.values())
    directives = "".join(f"\t.file\t{number} {path}\n" for path, number in files.items())
    return _replaced(host, [(slice(first, first), directives), *edits])


def launched_like(original: str, restarted: str, name: str, same_allocation: bool) -> str:
    """`restarted` with the launch settings that MIR does not carry taken from `original`.

    Both must come from one instruction selection, which is what decides those settings.
    """
    old, new = places_of(original)[name], places_of(restarted)[name]
    settings = {
        line[1]: line[0]
        for line in _LAUNCH_LINE.finditer(original[old.code])
        if not re.search(f"{_ALLOCATION}|inst_pref_size", line[1])
    }
    code = _LAUNCH_LINE.sub(lambda line: settings.get(line[1], line[0]), restarted[new.code])
    counts = counts_in(restarted[new.metadata])
    if same_allocation:  # only the allocator counts spills
        counts = {field: count for field, count in counts.items() if "spill" not in field}
    entry = with_counts(original[old.metadata], counts)
    return _replaced(restarted, [(new.code, code), (new.metadata, entry)])


def places_of(assembly: str) -> dict[str, Place]:
    entries = {
        unquoted(symbol[1]).removesuffix(".kd"): slice(*entry.span())
        for entry in _METADATA_ENTRY.finditer(assembly, assembly.rfind("\namdhsa.kernels:"))
        if (symbol := _ENTRY_SYMBOL.search(entry[0]))
    }
    places = {}
    for end in _END.finditer(assembly):
        start = assembly.rfind(f"\t.type\t{end[1]},@function\n", 0, end.start())
        name = name_in(end[1])
        places[name] = Place(end[2], slice(start, end.end()), entries.get(name, slice(0, 0)))
    return places


def _replaced(text: str, edits: list[tuple[slice, str]]) -> str:
    pieces, done = [], 0
    for span, new in sorted(edits, key=lambda edit: (edit[0].start, edit[0].stop)):
        pieces += [text[done : span.start], new]
        done = span.stop
    return "".join([*pieces, text[done:]])


def counts_in(text: str) -> dict[str, int]:
    return {field: int(count) for _, field, count in _COUNT.findall(text)}


def with_counts(text: str, counts: Mapping[str, int]) -> str:
    return _COUNT.sub(lambda line: f"{line[1]}{counts.get(line[2], line[3])}", text)


def _covering_callees(kernel: str, old_kernel: str) -> dict[str, int]:
    """Counts for a kernel that will call the host's functions, and not the donor's.

    llc folds the callees into a kernel's numbers, so the larger of both sides covers them.
    """
    new, old = counts_in(kernel), counts_in(old_kernel)
    counts = {f: max(count, old.get(f, 0)) for f, count in new.items() if "spill" not in f}
    if counts.get("agpr_count") and "accum_offset" in counts:
        for total in counts.keys() & {"next_free_vgpr", "vgpr_count"}:
            counts[total] = max(counts[total], counts["accum_offset"] + counts["agpr_count"])
    new_frame, old_frame = (
        sum(map(int, _OWN_FRAME.findall(text))) for text in (kernel, old_kernel)
    )
    if "private_segment_fixed_size" in old:
        growth = max(0, new_frame - old_frame)
        counts["private_segment_fixed_size"] = old["private_segment_fixed_size"] + growth
    return counts


def _relabelled(code: str, old_number: str, number: str) -> str:
    """Labels are numbered through the whole file, so the donor's may clash with the host's."""
    code = re.sub(rf"((?:\.L|Header=|Loop )BB){old_number}(?=_\d)", rf"\g<1>{number}", code)
    code = re.sub(rf"(\.Lfunc_(?:begin|end)){old_number}\b", rf"\g<1>{number}", code)
    return _TEMPORARY.sub(rf"\g<0>_{number}", code)


def _with_asm_labels_of(old_code: str, code: str) -> str:
    """Inline asm numbers its labels through the whole file too, where it asks for that by `%=`."""
    old, new = (
        dict.fromkeys(_NAMED_LABEL.findall("\n".join(_INLINE_ASM.findall(text))))
        for text in (old_code, code)
    )
    unused = (label for label in old if label not in new)
    names = dict(zip((label for label in new if label not in old), unused, strict=False))
    return re.sub(r"[\w.$]+", lambda word: names.get(word[0], word[0]), code) if names else code


def _with_labels_of(old_code: str, code: str) -> str:
    """`code` with the old code's labels and `.cfi_sections`, on which the host still relies."""
    labels = "".join(_TEMPORARY_LABEL.findall(old_code))
    head, end, tail = _CFI_SECTIONS.sub("", code).partition("\n.Lfunc_end")
    return "".join([*_CFI_SECTIONS.findall(old_code), head, f"\n{labels}", end[1:], tail])


def _with_file_numbers(code: str, donor: str, files: dict[str, str]) -> str:
    """`code` with the host's numbers for its source files. New ones are added to `files`."""
    numbers = {}
    for number, path in _FILE.findall(donor):
        numbers[number] = files.setdefault(path, str(max(map(int, files.values()), default=0) + 1))
    return _LOCATION.sub(
        lambda at: f"\t.loc\t{numbers[at[1]]}{at[2]}{at[3] or ''}", _FILE.sub("", code)
    )


def _with_stated_flags(assembly: str) -> str:
    """A `.loc` inherits `is_stmt` from the one before, which may be another function's."""
    flag = "1"

    def stated(at: re.Match[str]) -> str:
        nonlocal flag
        if own := re.search(r"is_stmt (\d)", at[2]):
            flag = own[1]
            return at[0]
        return f"\t.loc\t{at[1]}{at[2]} is_stmt {flag}{at[3] or ''}"

    return _LOCATION.sub(stated, assembly)
