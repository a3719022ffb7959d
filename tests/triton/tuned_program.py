"""A program that knows nothing of wavesched. It tunes and launches a kernel on a pretended GPU.

It prints a line of JSON for each distinct kernel that was launched, in the order of the launches.
"""

import json
from types import SimpleNamespace

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

launched = []
triton.knobs.amd.use_buffer_ops = False  # it would ask PyTorch for the size of each tensor


def launcher(source, metadata):
    return lambda *_: launched.append(metadata)


def time_by_warps(launch, quantiles):
    launch()
    return [abs(launched[-1].num_warps - 2)] * len(quantiles)


triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_target=lambda: GPUTarget("hip", "gfx942", 64),
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        launcher_cls=launcher,
        utils=SimpleNamespace(
            load_binary=lambda *_: (1, 1, 0, 0, 1024),
            unload_module=lambda _: None,
            get_device_properties=lambda _: {"max_shared_mem": 65536},
        ),
    )
)


@triton.autotune(
    [triton.Config({}, num_warps=warps) for warps in (1, 2, 4)], key=[], do_bench=time_by_warps
)
@triton.jit
def double(x):
    place = x + tl.arange(0, 256)
    tl.store(place, 2 * tl.load(place))


if __name__ == "__main__":
    for _ in range(2):
        double[1,](SimpleNamespace(dtype=tl.float32, data_ptr=lambda: 0))
    for metadata in {one.hash: one for one in launched}.values():
        outcome = getattr(metadata, "wavesched", None)
        print(json.dumps([triton.__version__, metadata.num_warps, outcome]))
