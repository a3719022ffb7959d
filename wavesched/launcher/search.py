"""The search for one code object. This is the only part of the launcher that is slow to import."""

from collections.abc import Sequence

from wavesched.clock import Deadline
from wavesched.formats.asm.splice import function_names
from wavesched.jobs.optimize import optimize_assembly
from wavesched.launcher.device_build import DeviceBuild, Unit
from wavesched.launcher.session import Options
from wavesched.launcher.stored import Gain, Result


def search(build: DeviceBuild, units: Sequence[Unit], options: Options) -> Result:
    """The gate uses the user's own assembler, so no candidate that it cannot read can win."""
    deadline = Deadline.of(options.time_limit)
    result = Result(assemblies=None, functions=[], cut_short=False, warnings=[], bugs=[])
    assemblies = [unit.assembly for unit in units]
    for number, unit in enumerate(units):
        if not function_names(unit.assembly):
            continue
        found = optimize_assembly(
            unit.assembly,
            build.target_id,
            ir=unit.ir,
            llvm_options=build.llvm_options,
            effort=options.effort,
            assemble=lambda text, _: build.assembled(text),
            time_limit=deadline.share(1 / (len(units) - number)),
        )
        if found.assembly != unit.assembly:
            assemblies[number], result["assemblies"] = found.assembly, assemblies
        result["functions"] += [
            Gain(
                name=one.name,
                speedup=one.speedup,
                steps=[step.name for step in one.steps],
                kept_because=one.kept_because,
            )
            for one in found.functions
        ]
        result["cut_short"] |= found.cut_short
        result["warnings"] += found.warnings
        result["bugs"] += found.bugs
    return result
