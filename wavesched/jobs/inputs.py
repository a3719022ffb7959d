"""Any kind of input file, as regions on a machine."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError, unknown
from wavesched.files import errors_in, read_model, read_text
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.llvm_ir.target import target_id_of
from wavesched.formats.load import FINISHED, FileKind, expect, kind_of_file, load_program
from wavesched.formats.logs.dumped_dags import DumpedDags
from wavesched.formats.logs.triton_dump import dags_in_dump
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.source_lines import SourceOf, sources_in_assembly
from wavesched.ir.code import Function
from wavesched.ir.opcodes import Kind, is_pseudo, is_real_opcode, kind_of, mnemonic_of, real_opcodes
from wavesched.ir.region import Region
from wavesched.jobs.target import Selection, check_keywords
from wavesched.llvm.finished_loops import FinishedLoops
from wavesched.llvm.kernel import CompiledRegion, Kernel, Wanted, compile_kernel
from wavesched.llvm.source_lines import add_source_lines
from wavesched.model.regions.finished import unscheduled
from wavesched.names import symbol_for

Source = str | Path | Region
_NEAR = 0.8  # how alike two spellings must be for one to pass as a slip
_MOST_NAMED = 5


@dataclass
class Input:
    name: str
    machine: Machine
    regions: list[Region]  # the hottest first
    warnings: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # what the time limit left no time for
    compiled: dict[str, CompiledRegion] = field(default_factory=dict)  # by name, for IR and MIR


def load_input(source: Source, selection: Selection, wanted: Wanted | None = None) -> Input:
    check_keywords(selection, Selection)
    if isinstance(source, Region):
        loaded = _typed_region(source, "the region", selection)
    elif holds_functions(path := Path(source)):
        loaded = _kernel_input(load_kernel(path, selection, wanted or Wanted()), path, selection)
    else:
        loaded = _typed_region(read_model(path, Region), str(path), selection)
    if waves := selection.get("occupancy"):
        update = {"occupancy": waves, "register_budget": {}}
        loaded.regions = [region.model_copy(update=update) for region in loaded.regions]
    return loaded


def load_kernel(path: Path, selection: Selection, wanted: Wanted) -> Kernel:
    """The selected functions of IR, MIR or finished code."""
    if (kind := kind_of_file(path)) in FINISHED:
        kernel = _finished_kernel(path, selection)
    elif kind is FileKind.MIR:
        kernel = _mir_kernel(path, selection)
    else:
        module = load_module(path, selection.get("cpu"), selection.get("llvm_options") or ())
        machine = load_machine(module.target_id, selection.get("machine_file"))
        kernel = compile_kernel(module, machine, phase := selection.get("phase", "pre-ra"), wanted)
        add_source_lines(kernel, module, phase)
    if (name := selection.get("function")) is not None:
        names = [function.name for function in kernel.functions]
        if (name := symbol_for(name, names)) not in names:
            raise InputError(f"{path}: {unknown('function', name, names)}")
        kernel.functions = [f for f in kernel.functions if f.name == name]
    return kernel


def holds_functions(path: Path) -> bool:
    """Whether it is code of some kind, as against a JSON region."""
    wanted = "expected a JSON region, LLVM IR (.ll, .bc), MIR (.mir) or finished code"
    kind = expect(path, wanted, FileKind.DATA, FileKind.IR, FileKind.MIR, *FINISHED)
    return kind is not FileKind.DATA


def _finished_kernel(path: Path, selection: Selection) -> Kernel:
    program = load_program(path, selection.get("cpu"))
    name = symbol_for(selection.get("function") or "", program.by_name)
    first = program.by_name.get(name, program.functions[0])
    is_text = kind_of_file(path) is not FileKind.OBJECT
    _place_in_file(program.functions, sources_in_assembly(read_text(path) if is_text else ""))
    machine = load_machine(program.target_id or "", selection.get("machine_file"))
    warnings = [
        "finished code does not say which accesses can overlap, so each store keeps its place "
        "among the accesses to its kind of memory"
    ]
    if unread := [op for f in program.functions for op in f.ops() if op.kind is Kind.UNKNOWN]:
        warnings.append(f"nothing crosses {unread[0].text!r} or any other unknown instruction")
    functions = list(map(unscheduled, program.functions))
    machine = machine.with_wave_size(first.wave_size)
    loops = FinishedLoops(program, machine)
    return Kernel(machine, functions, warnings=warnings, finished_loops=loops)


def _mir_kernel(path: Path, selection: Selection) -> Kernel:
    text = read_text(path)
    with errors_in(path):
        functions, target_id = read_mir(text), target_id_of(text, selection.get("cpu"))
        dags, warnings = dags_in_dump(text, functions)
    _place_in_file(functions, lambda op: op.place)
    machine = load_machine(target_id, selection.get("machine_file"))
    return Kernel(machine, functions, warnings=warnings, dags=DumpedDags(listed=dags))


def _place_in_file(functions: Iterable[Function], source_of: SourceOf) -> None:
    """An instruction without a source line is known by its line or address in the input."""
    for op in (op for function in functions for op in function.ops()):
        own = f"line {op.line}" if op.line else f"{op.address or 0:#x}"
        op.place = Path(source_of(op) or own).name


def _typed_region(region: Region, name: str, selection: Selection) -> Input:
    with errors_in(name):
        if not (target_id := selection.get("cpu") or region.cpu):
            raise InputError('no CPU is named; add "cpu": "gfx942" or the like, or pass --cpu')
        machine = load_machine(target_id, selection.get("machine_file"))
        warnings = _check_opcodes(region)
    region = region.model_copy(update={"name": region.name or Path(name).stem})
    return Input(name, machine, named([region], name, selection.get("region")), warnings)


def _check_opcodes(region: Region) -> list[str]:
    """Refuses a misspelt opcode. One that is like no real one only gets a warning."""
    faults, warnings = [], []
    guessed = (one for one in (*region.instructions, *region.preceded_by) if one.kind is None)
    for opcode, one in {one.opcode or "": one for one in guessed if not one.pinned}.items():
        mnemonic = mnemonic_of(opcode)
        if is_real_opcode(mnemonic) or is_pseudo(mnemonic):
            continue
        message = f"{one.id}: {unknown('opcode', opcode, real_opcodes())}"
        if kind_of(mnemonic) is Kind.UNKNOWN and not get_close_matches(
            mnemonic, real_opcodes(), n=1, cutoff=_NEAR
        ):
            warnings.append(f"{one.id}: nothing crosses the unknown opcode {opcode!r}")
        else:
            faults.append(message)
        if len(faults) + len(warnings) == _MOST_NAMED:
            break
    if faults:
        raise InputError(f'{" ".join(faults)} (state the "class" of an opcode that is new)')
    return warnings


def _kernel_input(kernel: Kernel, path: Path, selection: Selection) -> Input:
    """One instruction has only one order, so such regions are left out."""
    with errors_in(path):
        compiled = {one.region.name: one for f in kernel.functions for one in kernel.regions(f)}
    found = [one.region for one in compiled.values() if len(one.region.instructions) > 1]
    found.sort(key=lambda region: (-region.depth, -len(region.instructions)))
    chosen = named(found, str(path), selection.get("region"))
    return Input(str(path), kernel.machine, chosen, kernel.warnings, kernel.skipped, compiled)


def named(regions: list[Region], file: str, wanted: str | None) -> list[Region]:
    """A region answers to `kernel:bb.3.1`, to `bb.3.1`, and to its block, `bb.3`."""
    if wanted is None:
        return regions
    chosen = [
        region
        for region in regions
        for place in [region.name.rpartition(":")[2].lower()]
        if wanted == region.name or f"{place}.".startswith(f"{wanted.lower()}.")
    ]
    if not chosen:
        names = (
            region.name if ":" in wanted else region.name.rpartition(":")[2] for region in regions
        )
        raise InputError(f"{file}: {unknown('region', wanted, names)}")
    return chosen
