"""`verify`: two files of finished code, compared kernel by kernel."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wavesched.checks.execution import Stated, compare_kernels
from wavesched.checks.execution.descriptors import descriptor_faults, descriptor_notes, shortfalls
from wavesched.checks.execution.inputs import argument_names
from wavesched.checks.executor.metadata import MOST_LDS, MOST_THREADS
from wavesched.checks.guards import lost_guards
from wavesched.checks.hazards import check_program
from wavesched.checks.values import unproved_change
from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError, unknown
from wavesched.files import errors_in
from wavesched.formats.load import load_program
from wavesched.ir.code import Function
from wavesched.ir.program import Program
from wavesched.names import symbol_for
from wavesched.results.hazards import Violation
from wavesched.results.verify import KernelFault, KernelVerdict, VerifyResult

MOST_WORKGROUPS = (1 << 31) - 1
_MOST_OF_A_KIND = 5


def verify(
    baseline: str | Path,
    other: str | Path,
    *,
    cpu: str | None = None,
    function: str | None = None,
    arguments: Mapping[str, int | float | str] | None = None,
    grid: Sequence[int] | None = None,
    workgroup_size: Sequence[int] | None = None,
    lds_bytes: int | None = None,
) -> VerifyResult:
    """Run each kernel of `other` beside that of `baseline`, and check it statically.

    The launch is chosen for each kernel, but for what the last four options state of it.
    """
    stated = _stated(arguments or {}, grid, workgroup_size, lds_bytes)
    old, new = load_program(Path(baseline), cpu), load_program(Path(other), cpu)
    machine = _common_machine(old, new, other)
    names = list(dict.fromkeys(kernel.name for kernel in [*old.kernels, *new.kernels]))
    if not old.kernels:
        raise InputError(f"{baseline}: there is no kernel in it")
    if function is not None and (function := symbol_for(function, names)) not in names:
        raise InputError(f"{baseline}: {unknown('kernel', function, names)}")
    with errors_in(Path(baseline)):
        launches = _stated_for_each(old, names if function is None else [function], stated)
        kernels = [_verdict(old, new, name, machine, each) for name, each in launches.items()]
    return VerifyResult(baseline=str(baseline), other=str(other), cpu=machine.cpu, kernels=kernels)


def _stated(
    arguments: Mapping[str, int | float | str],
    grid: Sequence[int] | None,
    workgroup_size: Sequence[int] | None,
    lds_bytes: int | None,
) -> Stated:
    if lds_bytes is not None and not 0 <= lds_bytes <= MOST_LDS:
        raise InputError(f"dynamic LDS must be from 0 to {MOST_LDS:,} bytes, not {lds_bytes:,}")
    size = _extent("a workgroup", workgroup_size, MOST_THREADS, "threads")
    return Stated(
        arguments, _extent("a grid", grid, MOST_WORKGROUPS, "workgroups"), size, lds_bytes
    )


def _stated_for_each(program: Program, kernels: list[str], stated: Stated) -> dict[str, Stated]:
    """An argument goes to every kernel that has it, and some kernel must."""
    if not stated.arguments:
        return dict.fromkeys(kernels, stated)
    names = {k: argument_names(program.by_name[k]) if k in program.by_name else [] for k in kernels}
    known = dict.fromkeys(name for own in names.values() for name in own)
    for name in stated.arguments:
        if name not in known:
            raise InputError(unknown("argument", name, known))
    return {
        kernel: replace(stated, arguments={n: v for n, v in stated.arguments.items() if n in own})
        for kernel, own in names.items()
    }


def _extent(
    what: str, sizes: Sequence[int] | None, most: int, unit: str
) -> tuple[int, int, int] | None:
    if sizes is None:
        return None
    x, y, z = (*sizes, 1, 1, 1)[:3]
    if not 1 <= len(sizes) <= 3 or min(x, y, z) < 1 or x * y * z > most:
        raise InputError(f"{what} has one to three positive sizes, and at most {most:,} {unit}")
    return x, y, z


def _common_machine(old: Program, new: Program, other: str | Path) -> Machine:
    wanted, found = (load_machine(program.target_id or "") for program in (old, new))
    if wanted.cpu != found.cpu:
        raise InputError(
            f"{other}: this is code for {found.cpu}, and the baseline for {wanted.cpu}"
        )
    return found


def _verdict(
    old: Program, new: Program, name: str, machine: Machine, stated: Stated
) -> KernelVerdict:
    if name not in old.by_name or name not in new.by_name:
        is_lost = name in old.by_name
        message = (
            "only the baseline has this kernel" if is_lost else "the baseline has no such kernel"
        )
        fault = KernelFault(kind="missing", message=message)
        return KernelVerdict(
            name=name, verdict="different" if is_lost else "unverified", faults=[fault]
        )
    machine = machine.with_wave_size(new.function(name).wave_size)
    result = compare_kernels(old, new, name, machine, stated)
    before, after = old.with_callees(name), new.with_callees(name)
    result.notes += descriptor_notes(before[0], after[0])
    short = [
        text for text in shortfalls(after, machine) if text not in set(shortfalls(before, machine))
    ]
    for message in [*descriptor_faults(before[0], after[0]), *short]:
        result.reject(KernelFault(kind="descriptor", message=message))
    known, found = (
        check_program(replace(program, functions=functions), machine).violations
        for program, functions in ((old, before), (new, after))
    )
    if known:
        result.notes.append(
            "The baseline lacks waits or wait states; `wavesched hazards` lists them."
        )
    for violation in list(_new_violations(known, found))[:_MOST_OF_A_KIND]:
        result.reject(_hazard_fault(violation))
    for message in list(_lost_guards(old, after, machine))[:_MOST_OF_A_KIND]:
        result.doubt(KernelFault(kind="guard", message=message))
    result.unproved = next(_objections(old, after, machine), None)
    # The proof leaves wait states and data to the checks above.
    result.proved = not result.unproved and result.verdict != "different"
    return result


def _objections(old: Program, functions: list[Function], machine: Machine) -> Iterator[str]:
    """Why the kernel, which comes first, or one of its callees is not proved equal."""
    for function in functions:
        baseline = old.by_name.get(function.name)
        why = unproved_change(baseline, function, machine) if baseline else "the baseline lacks it"
        if why:
            yield why if function is functions[0] else f"in {function.name}, {why}"


def _new_violations(known: list[Violation], found: list[Violation]) -> Iterator[Violation]:
    """Those of each rule that is broken more often than in the baseline."""
    excess = Counter((v.function, v.rule) for v in found) - Counter(
        (v.function, v.rule) for v in known
    )
    old_pairs = {(v.earlier.text, v.later.text) for v in known}
    return (
        violation
        for violation in sorted(found, key=lambda v: (v.earlier.text, v.later.text) in old_pairs)
        if excess[violation.function, violation.rule]
    )


def _hazard_fault(violation: Violation) -> KernelFault:
    lacking = violation.wait or f"{violation.missing} of {violation.required} wait states"
    where = f" at line {violation.later.line}" if violation.later.line else ""
    return KernelFault(
        kind="hazard",
        message=f"`{violation.later.text}`{where} lacks {lacking} after "
        f"`{violation.earlier.text}`: {violation.rule}",
        instruction=violation.later,
    )


def _lost_guards(old: Program, functions: list[Function], machine: Machine) -> Iterator[str]:
    for function in functions:
        if baseline := old.by_name.get(function.name):
            yield from lost_guards(baseline, function, machine)
