"""The one sentence on what to do next."""

from collections.abc import Sequence

from wavesched.results.analyze import KernelAnalysis, KernelComparison, NextWave

# The model's error on speed-ups is about this large, so a smaller gain is not worth the work.
TRUSTED_GAIN = 1.06
_WITHIN_REACH = 0.25  # the largest part of its registers or LDS that a kernel is asked to give up
_CULPRIT = 0.15  # the part of a kernel's clocks from which one cause is named ahead of the rest
_LESS_WORK = {
    "matrix": "fewer or denser matrix instructions",
    "valu": "fewer VALU instructions",
    "salu": "fewer scalar instructions",
    "lds": "less LDS traffic",
    "vmem": "less memory traffic",
    "issue": "fewer instructions or more waves",
}


def advice_for(kernel: KernelAnalysis) -> str:
    room, wave = kernel.clocks / (kernel.limit or kernel.clocks or 1), kernel.next_wave
    if not kernel.parts:
        return "Nothing here takes any time."
    hottest = kernel.parts[0]
    where = f"loop {hottest.name}" if hottest.depth else "the code outside loops"
    spilling = sum(
        part.share * (1 - part.clocks_without_spills / part.clocks)
        for part in kernel.parts
        if part.clocks_without_spills is not None
    )
    if spilling >= _CULPRIT:
        return f"Remove the spills first: they take {spilling:.0%} of the clocks."
    if wave and wave.speedup >= TRUSTED_GAIN and _is_within_reach(wave, kernel):
        return (
            f"{_savings(wave)} give {wave.waves_per_simd} waves per SIMD in place of "
            f"{kernel.waves_per_simd}, for a predicted gain of {wave.speedup:.2f}x."
        )
    if room < TRUSTED_GAIN and kernel.bound_by == "vmem" and hottest.memory_scale is None:
        return "Nothing but less memory traffic will help, unless caches serve it; --trace tells."
    if room < TRUSTED_GAIN:
        return f"Nothing but {_LESS_WORK[kernel.bound_by]} will help: this is at its limit."
    for first in hottest.early_waits[:1]:
        alike = [wait for wait in hottest.early_waits if wait.cause == first.cause]
        part = sum(wait.clocks for wait in alike) / hottest.clocks
        if part * hottest.share >= _CULPRIT:
            others = f" and {len(alike) - 1} like it" if alike[1:] else ""
            place = hottest.instructions[first.instruction].place
            return (
                f"Remove the early wait at {place}{others}, "
                f"{part:.0%} of {where}: {first.explanation}."
            )
    if cause := next((cause for cause in hottest.stalls if cause != hottest.bound_by), None):
        return f"Reordering can gain up to {room:.2f}x; start with the {cause} stalls in {where}."
    return f"Reordering can gain up to {room:.2f}x."


def comparison_advice(comparison: Sequence[KernelComparison]) -> str:
    """About the kernel that changes most."""
    most = max(comparison, key=lambda one: max(one.speedup, 1 / one.speedup))
    on = f" on {most.name}" if comparison[1:] else ""
    if most.speedup >= TRUSTED_GAIN:
        lost = [one for one in comparison if 1 / one.speedup >= TRUSTED_GAIN]
        but = f", but keep the first for {lost[0].name}" if lost else ""
        return f"Take the second file: it is predicted to be {most.speedup:.2f}x as fast{on}{but}."
    if 1 / most.speedup >= TRUSTED_GAIN:
        return f"Keep the first file: it is predicted to be {1 / most.speedup:.2f}x as fast{on}."
    return "The two files differ by less than the model's error; only a GPU can tell them apart."


def _is_within_reach(wave: NextWave, kernel: KernelAnalysis) -> bool:
    return (
        wave.fewer_vgprs <= _WITHIN_REACH * kernel.vgprs
        and wave.fewer_lds_bytes <= _WITHIN_REACH * kernel.lds_bytes
    )


def _savings(wave: NextWave) -> str:
    counts = {
        "VGPRs": wave.fewer_vgprs,
        "SGPRs": wave.fewer_sgprs,
        "bytes of LDS": wave.fewer_lds_bytes,
    }
    return " and ".join(f"{count} fewer {what}" for what, count in counts.items() if count)
