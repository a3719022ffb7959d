"""The text report of `verify`."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType

from wavesched.names import told_apart
from wavesched.report.tables import said_once, sections
from wavesched.results.verify import KernelVerdict, LaunchSummary, VerifyResult
from wavesched.terminal import counted

_MOST_LISTED_BLOCKS, _MOST_LISTED_SAME = 5, 8
_NEXT_STEPS = {
    "different": "The second build cannot stand in for the first. What differs is listed below.",
    "unverified": "The reason for each unverified kernel is below. --arg and --grid may help.",
    "same": "",
}


def verify_report(result: VerifyResult, verbose: bool = False) -> RenderableType:
    """The kernels that need attention come first. Of the others, only a few are listed."""
    counts = Counter[str](kernel.verdict for kernel in result.kernels)
    summary = ", ".join(f"{counts[one]:,} {one}" for one in _NEXT_STEPS if counts[one])
    answer = [f"{counted(len(result.kernels), 'kernel')} on {result.cpu}: {summary}."]
    answer += [step for verdict, step in _NEXT_STEPS.items() if step and counts[verdict]]
    if counts["same"]:
        answer.append(_assurance([one for one in result.kernels if one.verdict == "same"]))
    kernels = sorted(result.kernels, key=lambda kernel: list(_NEXT_STEPS).index(kernel.verdict))
    shown = kernels if verbose else kernels[: len(kernels) - counts["same"] + _MOST_LISTED_SAME]
    names = told_apart(kernel.name for kernel in kernels)
    lines = [line for one in shown for line in _kernel(one, names[one.name], verbose)]
    if hidden := len(kernels) - len(shown):
        lines.append(f"and {hidden:,} more that are the same, which --verbose lists")
    notes = ((names[one.name] * bool(kernels[1:]), note) for one in kernels for note in one.notes)
    return sections(answer, lines, said_once(notes, "kernel", "Note: "))


def _assurance(kernels: list[KernelVerdict]) -> str:
    proved = sum(kernel.proved for kernel in kernels)
    if not proved:
        return "This is a test on a few inputs, not a proof."
    if proved == len(kernels):
        return "The code is also proved equal."
    return f"The code of {proved:,} is also proved equal. The rest is a test on a few inputs."


def _kernel(kernel: KernelVerdict, name: str, verbose: bool) -> Iterator[str]:
    # Rounding down keeps 100% for a kernel of which all ran.
    yield f"{name}: {kernel.verdict}, {int(100 * kernel.coverage)}% of its instructions ran"
    yield from (f"  {fault.kind}: {fault.message}" for fault in kernel.faults)
    if verbose or kernel.verdict == "different":
        yield from (f"  {_launch(launch)}" for launch in kernel.launches)
    if kernel.proved:
        yield "  proved: every operand gets the same value as in the baseline"
    elif kernel.unproved and verbose:
        yield f"  not proved: {kernel.unproved}"
    if kernel.untested and kernel.verdict != "different" and not kernel.proved:
        blocks = [f"line {code.line}" if code.line else code.block for code in kernel.untested]
        more = len(blocks) - _MOST_LISTED_BLOCKS
        listed = ", ".join(blocks[:_MOST_LISTED_BLOCKS]) + f" and {more:,} more" * (more > 0)
        yield f"  changed code that did not run: {listed}"


def _launch(launch: LaunchSummary) -> str:
    """The options that repeat it. Buffers of floats are the default, and so are left out."""
    options = [f"--workgroup-size {','.join(map(str, launch.workgroup_size))}"] + [
        f"--arg {name}={value}" for name, value in launch.arguments.items() if value != "floats"
    ]
    variation = f", and {launch.variation}" if launch.variation else ""
    return f"compared {launch.words_compared:,} words with {' '.join(options)}{variation}"
