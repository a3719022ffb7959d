"""Our `amdgcn` stage: Triton's own, and then a search in a process of its own."""

import json
import logging
import math
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavesched.cache import Store, key_of
from wavesched.errors import WaveschedError, one_line
from wavesched.terminal import with_readable_names
from wavesched.triton.settings import Settings
from wavesched.worker import call_in_worker

# Beyond its time limit, the worker may have to compile the solver and finish its last candidate.
SPARE_SECONDS = 600.0
_SEARCH = "wavesched.jobs.optimize.triton:reschedule"

log = logging.getLogger("wavesched.triton")
Metadata = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    normal_stage: Callable[[str, Metadata], str]
    options: Any
    settings: Settings

    def __call__(self, ir: str, metadata: Metadata) -> str:
        normal = self.normal_stage(ir, metadata)
        try:
            outcome = self._outcome(ir, normal, metadata)
        except Exception as error:  # nothing of ours may break a compile
            kind = "" if isinstance(error, WaveschedError) else f"{type(error).__name__}: "
            outcome = {"reason": kind + one_line(error), "provisional": True}
        assembly: str = outcome.pop("assembly", normal)
        metadata["wavesched"] = {"rescheduled": "reason" not in outcome, **outcome}
        kernel = with_readable_names(f"wavesched: {metadata.get('name')} on {self.options.arch}")
        if "padded" in outcome:
            log.warning("%s: %s", kernel, outcome["padded"])
        if "reason" in outcome:
            log.warning("%s keeps Triton's code: %s", kernel, outcome["reason"])
        else:
            log.info("%s is an estimated %.3f times as fast", kernel, outcome["speedup"])
        return assembly

    def _outcome(self, ir: str, normal: str, metadata: Metadata) -> Metadata:
        import triton

        if variable := _overriding_variable(triton.knobs):
            return {"reason": f"{variable} is set", "provisional": True}
        settings = self.settings
        request = {
            "ir": ir if hasattr(triton.knobs.amd, "swap_mir") else None,
            "normal_assembly": normal,
            "cpu": self.options.arch,
            "fuses_floats": bool(self.options.enable_fp_fusion),
            # Triton allocates LDS at the launch, so the assembly does not state it.
            "lds_bytes": metadata.get("shared"),
            "workgroup_size": metadata["num_warps"] * metadata["warp_size"],
            "triton_home": str(Path(triton.__file__).parent.parent),
            "time_limit": settings.time_limit,
            "effort": settings.effort,
            "machine_file": settings.machine_file and str(settings.machine_file),
        }
        # The processes of a program on many GPUs all compile the same kernel at the same moment.
        store, key = (
            Store(Path(triton.knobs.cache.dir, "wavesched")),
            key_of(metadata["hash"], normal),
        )
        is_shared = not triton.knobs.compilation.always_compile and math.isinf(settings.time_limit)
        with store.working_on(key) if is_shared else nullcontext():
            if not (reply := is_shared and store.read(key)):
                seconds = settings.time_limit + SPARE_SECONDS
                reply = call_in_worker(_SEARCH, request, seconds).encode()
                if is_shared and not json.loads(reply)["provisional"]:
                    store.write(key, reply)
        return {field: value for field, value in json.loads(reply).items() if value is not None}


def _overriding_variable(knobs: Any) -> str | None:
    """One with which the user has asked for code of their own choosing."""
    if getattr(knobs.amd, "swap_mir", None):
        return "TRITON_SWAP_MIR"
    if knobs.compilation.enable_asan:
        return "TRITON_ENABLE_ASAN"
    is_disabled = os.environ.get("DISABLE_LLVM_OPT", "").lower() not in ("", "0", "false", "off")
    return "DISABLE_LLVM_OPT" if is_disabled else None
