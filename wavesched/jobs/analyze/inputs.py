"""Any file that `analyze` takes, as functions with the paths that they run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in, read_bytes, read_data, read_text
from wavesched.formats.asm.reader import read_program, target_id_in
from wavesched.formats.bundles import code_objects_in
from wavesched.formats.load import FINISHED, FileKind, expect, load_assembly, load_program
from wavesched.formats.source_lines import SourceOf, sources_in_assembly, sources_in_object
from wavesched.formats.trace import Dispatch, is_trace, read_trace
from wavesched.formats.trace_program import TracedFunction, likely_cpu, traced_functions
from wavesched.ir.code import Function
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import Kind
from wavesched.ir.profile import Profile, profiles_of
from wavesched.ir.program import Program
from wavesched.jobs.target import Target
from wavesched.model.throughput.launch import Launch
from wavesched.model.throughput.measured import Measurement, measure
from wavesched.model.throughput.paths import LoopPath, assumed_paths, body_path, calls_of
from wavesched.model.throughput.steps import SIMDS

Paths = Mapping[LoopPath, Measurement | None]

_WHOLE_FUNCTION = re.compile(r"\b(s_endpgm|s_set_?pc|\.include)|\.amdhsa_kernel", re.IGNORECASE)
_TAKEN = re.compile(r"(;|//)\s*taken\b", re.IGNORECASE)


@dataclass(eq=False)
class Subject:
    """A function, and all that is known about how it runs."""

    function: Function
    machine: Machine
    paths: Paths
    source_of: SourceOf
    launch: Launch = field(default_factory=Launch)  # what its file says
    profile: Profile | None = None
    traced: TracedFunction | None = None
    mean_waves: float | None = None  # per SIMD, in the trace
    body: LoopPath | None = None  # if the file holds nothing else

    @cached_property
    def calls(self) -> dict[str, float]:
        return calls_of(self.function, self.paths)


@dataclass
class Loaded:
    path: Path
    subjects: list[Subject]
    warnings: list[str]

    @property
    def kernels(self) -> list[Subject]:
        """In a trace, or where no function is a kernel, each stands for one."""
        kernels = [one for one in self.subjects if one.traced or one.function.is_kernel]
        return kernels or self.subjects


def load(path: Path, target: Target, like: Loaded | None = None) -> Loaded:
    """Loops inherit their trips from the same function in `like`."""
    if is_trace(path):
        return load_trace(path, target)
    wanted = "expected assembly, a code object, LLVM IR or a thread trace"
    kind, cpu = expect(path, wanted, FileKind.IR, *FINISHED), target.get("cpu")
    warnings: list[str] = []
    if kind is FileKind.IR:
        text, program, warnings = _compiled(path, target)
    elif kind is FileKind.OBJECT:
        text, program = "", load_program(path, cpu)
    elif body := _loop_body(path, text := read_text(path), kind, target):
        return Loaded(path, [body], [])
    else:
        program = load_program(path, cpu)
    source_of = sources_in_assembly(text)
    if kind is FileKind.OBJECT and len(objects := code_objects_in(read_bytes(path), cpu)) == 1:
        source_of = sources_in_object(objects[0])
    machine = load_machine(program.target_id or "", target.get("machine_file"))
    models = (
        {one.function.name: one.profile for one in like.subjects if one.profile} if like else {}
    )
    profiles = profiles_of(program.functions, models)
    launch, subjects = triton_launch(path, program, warnings), []
    for name, profile in profiles.items():
        sized = machine.with_wave_size(profile.function.wave_size)
        paths = dict.fromkeys(assumed_paths(profile))
        subjects.append(Subject(profile.function, sized, paths, source_of, launch, profile))
        if not profile.is_comparable:
            warnings.append(f"{name}: the two files differ in a loop whose trips are not known")
    return Loaded(path, subjects, warnings)


def load_trace(path: Path, target: Target) -> Loaded:
    """Dispatches that traced nothing are left out, unless there are no others."""
    if not is_trace(path):
        raise InputError(f"{path}: expected the stats_*.csv or the folder of rocprofv3 --att")
    dispatches = read_trace(path)
    dispatches = [one for one in dispatches if any(s.hits for s in one.samples)] or dispatches[:1]
    warnings = []
    if not (cpu := target.get("cpu") or dispatches[0].cpu):
        cpu = likely_cpu([sample for dispatch in dispatches for sample in dispatch.samples])
        warnings.append(f"a trace names no CPU, so {cpu} is assumed; if it is not, pass --cpu")
    machine = load_machine(cpu, target.get("machine_file"))
    subjects = []
    for dispatch in dispatches:
        with errors_in(dispatch.path):
            functions = traced_functions(dispatch.samples, machine.target_id)
        subjects += [_traced_subject(traced, dispatch, machine) for traced in functions]
    return Loaded(path, subjects, warnings)


def _traced_subject(traced: TracedFunction, dispatch: Dispatch, machine: Machine) -> Subject:
    """Without timelines, the waves that started bound those that shared a SIMD."""
    function, started = traced.function, next(filter(None, traced.hits), 1)
    guess = min(function.resources.occupancy, -(-started // SIMDS))
    waves, mean_waves = dispatch.waves or (guess, None)
    return Subject(
        function,
        machine.with_wave_size(function.wave_size),
        measure(traced),
        lambda op: traced.samples[op].source or None,
        Launch(waves=min(waves, machine.family.registers.max_waves)),
        traced=traced,
        mean_waves=mean_waves,
    )


def _compiled(path: Path, target: Target) -> tuple[str, Program, list[str]]:
    """The assembly of the owner's build."""
    from wavesched.formats.llvm_ir.owner import owners_build
    from wavesched.formats.llvm_ir.reader import explain_failure, load_module
    from wavesched.toolchain.embedded_llc import EmbeddedLlc

    module = load_module(path, target.get("cpu"), target.get("llvm_options") or ())
    compile_once = cache(EmbeddedLlc().compile)
    try:
        module = owners_build(module, compile_once)
        text = compile_once(module)
    except ToolError as error:
        raise explain_failure(module, error) from None
    with errors_in(path):
        return text, load_assembly(text, module.target_id), list(module.notes)


def _loop_body(path: Path, text: str, kind: FileKind, target: Target) -> Subject | None:
    """Code that neither ends nor returns, and has no loop but one around it all.

    It was cut out of a kernel, so a branch to an offset leads nowhere, and falls through.
    """
    cpu = target.get("cpu") or target_id_in(text)
    if kind is not FileKind.ASSEMBLY or not cpu or _WHOLE_FUNCTION.search(text):
        return None
    machine = load_machine(cpu, target.get("machine_file"))
    with errors_in(path):
        program = read_program(text, cpu) if ".macro" not in text.lower() else None
        if not program or any(op.kind is Kind.UNKNOWN for f in program.functions for op in f.ops()):
            program = load_assembly(text, cpu, path.parent)
    function, *others = program.functions
    if others or any(loop.header for loop in loop_tree(function).loops if loop.depth):
        return None
    if not function.name or function.name.startswith("."):
        function.name = path.stem
    lines = text.split("\n")
    taken = {op for op in function.ops() if _TAKEN.search("".join(lines[op.line - 1 : op.line]))}
    body = body_path(function, taken)
    machine = machine.with_wave_size(function.wave_size)
    return Subject(function, machine, {body: None}, sources_in_assembly(text), body=body)


def triton_launch(path: Path, program: Program, warnings: list[str]) -> Launch:
    """Triton's cache has a kernel's dynamic LDS in a JSON file beside its code."""
    beside = path.with_suffix(".json")
    try:
        data = read_data(beside)
    except InputError:  # there is none, or it is some other program's file
        data = None
    if not isinstance(data, dict) or str(data.get("name")) not in program.by_name:
        return Launch()
    if not isinstance(shared := data.get("shared"), int) or shared < 0:
        return Launch()
    warnings.append(f"the launch's {shared} bytes of LDS are taken from {beside.name}")
    return Launch(lds_bytes=shared)
