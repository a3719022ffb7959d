"""The text report of `verify`."""

from collections import Counter
from collections.abc import Iterator

from wavesched.results.verify import KernelVerdict, LaunchSummary, VerifyResult

_MOST_LISTED_BLOCKS = 5


def verify_report(result: VerifyResult) -> str:
    counts = Counter(kernel.verdict for kernel in result.kernels)
    summary = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    closing = f"{result.cpu}: {summary}. {_assurance(result.kernels)}"
    return "\n\n".join([*("\n".join(_kernel(kernel)) for kernel in result.kernels), closing])


def _assurance(kernels: list[KernelVerdict]) -> str:
    proved = sum(kernel.proved for kernel in kernels)
    if not proved:
        return "This is a test on a few inputs, not a proof."
    if proved == len(kernels):
        return "The code is also proved equal."
    return f"The code of {proved:,} is also proved equal. The rest is a test on a few inputs."


def _kernel(kernel: KernelVerdict) -> Iterator[str]:
    # Rounding down keeps 100% for a kernel of which all ran.
    yield f"{kernel.name}: {kernel.verdict}, {int(100 * kernel.coverage)}% of its instructions ran"
    yield from (f"  {fault.kind}: {fault.message}" for fault in kernel.faults)
    yield from (f"  {_launch(launch)}" for launch in kernel.launches)
    if kernel.proved:
        yield "  proved: every operand gets the same value as in the baseline"
    elif kernel.unproved:
        yield f"  not proved: {kernel.unproved}"
    if kernel.untested and kernel.verdict != "different" and not kernel.proved:
        blocks = [f"line {code.line}" if code.line else code.block for code in kernel.untested]
        more = len(blocks) - _MOST_LISTED_BLOCKS
        listed = ", ".join(blocks[:_MOST_LISTED_BLOCKS]) + f" and {more:,} more" * (more > 0)
        yield f"  changed code that did not run: {listed}"
    yield from (f"  {note}" for note in kernel.notes)


def _launch(launch: LaunchSummary) -> str:
    """The options that repeat it. Buffers of floats are the default, and so are left out."""
    options = [f"--workgroup-size {','.join(map(str, launch.workgroup_size))}"] + [
        f"--arg {name}={value}" for name, value in launch.arguments.items() if value != "floats"
    ]
    variation = f", and {launch.variation}" if launch.variation else ""
    return f"compared {launch.words_compared:,} words with {' '.join(options)}{variation}"
