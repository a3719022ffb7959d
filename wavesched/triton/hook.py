"""Triton's `add_stages_inspection_hook`: our part of its cache key, and our `amdgcn` stage."""

import hashlib
import json
import logging
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from wavesched.cache import installed_version
from wavesched.errors import WaveschedError
from wavesched.files import read_bytes
from wavesched.worker import call_in_worker

# Beyond its time limit, the worker may have to compile the solver and finish its last candidate.
SPARE_SECONDS = 600.0
_SEARCH = "wavesched.jobs.optimize.triton:reschedule"

log = logging.getLogger("wavesched.triton")
Metadata = dict[str, Any]
Stage = Callable[[str, Metadata], str]


class Hook:
    def __init__(
        self,
        time_limit: float | None,
        effort: float,
        machine_file: Path | None,
        earlier: Callable[..., Any] | None,
    ) -> None:
        self.time_limit = math.inf if time_limit is None else float(time_limit)
        self.effort, self.machine_file, self.earlier = float(effort), machine_file, earlier
        overrides = read_bytes(machine_file) if machine_file else b""
        settings = f"{installed_version()} {self.time_limit} {self.effort} ".encode() + overrides
        self.key = hashlib.sha256(settings).hexdigest()

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        """Triton calls with no arguments at each launch, for a key and a hash to cache under.

        Its own key covers the kernel, the options, the target and its own version.
        """
        theirs = self.earlier(*arguments) if self.earlier else None
        if not arguments:
            key, digest = theirs or ("", "")
            return f"{key}wavesched-{self.key}", f"{digest}{self.key}"
        _, stages, options, *_ = arguments
        if "amdgcn" in stages:
            stages["amdgcn"] = partial(self._stage, stages["amdgcn"], options)
        return None

    def _stage(self, normal_stage: Stage, options: Any, ir: str, metadata: Metadata) -> str:
        normal = normal_stage(ir, metadata)
        outcome = self._reschedule(ir, normal, options)
        assembly: str = outcome.pop("assembly", normal)
        metadata["wavesched"] = {"rescheduled": "reason" not in outcome, **outcome}
        kernel = f"wavesched: {metadata['name']} on {options.arch}"
        if "padded" in outcome:
            log.warning("%s: %s", kernel, outcome["padded"])
        if "reason" in outcome:
            log.warning("%s keeps Triton's code: %s", kernel, outcome["reason"])
        else:
            speedup = outcome["cycles_before"] / outcome["cycles_after"]
            log.info("%s is an estimated %.3f times as fast", kernel, speedup)
        return assembly

    def _reschedule(self, ir: str, normal: str, options: Any) -> Metadata:
        if variable := _overriding_variable():
            return {"reason": f"{variable} is set"}
        request = {
            "ir": ir,
            "normal_assembly": normal,
            "cpu": options.arch,
            "fuses_floats": bool(options.enable_fp_fusion),
            "time_limit": self.time_limit,
            "effort": self.effort,
            "machine_file": self.machine_file and str(self.machine_file),
        }
        try:
            reply = call_in_worker(_SEARCH, request, self.time_limit + SPARE_SECONDS)
        except WaveschedError as error:
            return {"reason": str(error)}
        return {field: value for field, value in json.loads(reply).items() if value is not None}


def _overriding_variable() -> str | None:
    """One with which the user has asked for code of their own choosing."""
    from triton import knobs

    if knobs.amd.swap_mir:
        return "TRITON_SWAP_MIR"
    is_disabled = os.environ.get("DISABLE_LLVM_OPT", "").lower() not in ("", "0", "false", "off")
    return "DISABLE_LLVM_OPT" if is_disabled else None
