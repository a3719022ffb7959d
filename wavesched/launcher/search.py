"""The search for one code object. This is the only part of the launcher that is slow to import."""

from wavesched.clock import Deadline
from wavesched.jobs.optimize import optimize_assembly
from wavesched.launcher.device_build import DeviceBuild, has_functions
from wavesched.launcher.session import Options
from wavesched.launcher.stored import Gain, Result, unchanged


def search(build: DeviceBuild, assemblies: list[str], options: Options) -> Result:
    """The gate uses the user's own assembler, so no candidate that it cannot read can win."""
    deadline = Deadline.of(options.time_limit)
    result = unchanged()
    optimized = list(assemblies)
    for number, (assembly, ir) in enumerate(zip(assemblies, build.irs, strict=True)):
        if not has_functions(assembly):
            continue
        found = optimize_assembly(
            assembly,
            build.target_id,
            ir=ir,
            llvm_options=build.llvm_options,
            effort=options.effort,
            assemble=lambda text, _: build.assembled(text),
            time_limit=deadline.share(1 / (len(assemblies) - number)),
        )
        optimized[number] = found.assembly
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
    result["assemblies"] = optimized if optimized != assemblies else None
    return result
