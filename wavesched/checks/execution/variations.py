"""Repeats a launch in ways that show the faults which ordinary data hides.

A sum's last bit is lost when it is narrowed, an address seldom carries into its high word, most of
a last tile is masked off, and no value is huge or NaN. Timing and the meeting of waves have been
tested by the launch itself, so each variation runs once, and with few waves.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wavesched.checks.execution.inputs import Inputs, Role, Setting
from wavesched.checks.execution.outcomes import stored_words
from wavesched.checks.execution.reference import LATE_FORWARDS, Reference
from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel, Run
from wavesched.checks.executor.memory import REGION_BITS, Content
from wavesched.checks.executor.registers import Stress

_COMPARES_FLOATS = re.compile(r"[sv]_cmpx?_\w+_f(16|32|64)")
# One NaN spoils a whole sum, so finite data has a run of its own. Each has its own boundaries.
_DATA = ((Content.WIDE, None, 0.2), (Content.EXTREMES, Stress.NANS, 0.8))
_ALIGNMENT = 256  # of a buffer, as allocators give it
_SLACK = 2  # how many times the launch's instructions a variation may take


def variations_of(
    setting: Setting, original: Reference, inputs: Inputs
) -> Iterator[tuple[Setting, Reference]]:
    """Those in which the baseline finishes."""
    kernel, limit = original.kernel, _SLACK * original.first.instructions
    last = original.launch.wave_count(kernel.function.wave_size) - 1

    edge = _at_the_edges(setting, inputs)
    probe = kernel.run(replace(inputs.launch(edge), waves=(0,)), limit=limit, skips_matrices=True)
    if probe.stop or not stored_words(probe):
        edge, probe = setting, original.first
    launch = inputs.launch(edge, _across_boundaries(original.launch, probe, 0.5))
    varied = [(edge, replace(launch, waves=tuple(sorted({0, last})), stress=Stress.ROUNDING))]
    for content, stress, share in _DATA if _compares_floats(kernel) else ():
        other = _filled_with(content, setting, inputs)
        launch = inputs.launch(other, _across_boundaries(original.launch, original.first, share))
        varied.append((other, replace(launch, waves=(0,), stress=stress)))
    for other, launch in varied:
        if not (reference := Reference(kernel, launch, LATE_FORWARDS, limit)).stop:
            yield other, reference


def _at_the_edges(setting: Setting, inputs: Inputs) -> Setting:
    """The first workgroup, which often masks lanes off, and last tiles that lack one element."""
    values = [
        value | (127 if value > 127 else 63) if knob.role is Role.SIZE and value >= 32 else value
        for knob, value in zip(inputs.knobs, setting, strict=True)
    ]
    return (values[0], (0, 0, 0), *values[2:])


def _filled_with(content: Content, setting: Setting, inputs: Inputs) -> Setting:
    """A stated buffer has no sources, and keeps its content."""
    return tuple(
        content if value is Content.FLOATS and knob.sources else value
        for knob, value in zip(inputs.knobs, setting, strict=True)
    )


def _compares_floats(kernel: Kernel) -> bool:
    ops = (op for function in kernel.code.functions for op in function.ops())
    return any(_COMPARES_FLOATS.match(op.mnemonic) for op in ops)


def _across_boundaries(launch: Launch, run: Run, share: float) -> dict[int, int]:
    """How far to lower each buffer of floats to put `share` of its accesses below 4 GiB."""
    accesses = [access.addresses for access in run.record.accesses]
    addresses = np.sort(np.concatenate(accesses)) if accesses else np.zeros(0, np.int64)
    lowered = {}
    for region, content in launch.contents.items():
        inside = addresses[addresses >> REGION_BITS == region]
        if content is Content.FLOATS and len(inside):
            boundary = int(inside[int(share * len(inside))])
            lowered[region] = boundary % (1 << 32) // _ALIGNMENT * _ALIGNMENT
    return lowered
