"""Runs a generated kernel on the host, through LLVM's JIT, and on the executor."""

import ctypes
import re
import struct
import threading

import llvmlite.binding as llvm
import numpy as np

from generated.builder import HOST
from generated.kernels import COUNTERS, INPUT_WORDS, NAME, SLOTS
from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel
from wavesched.checks.executor.memory import buffer_address

GROUP, BOUNDS = 1, (7, 3)  # the workgroup that runs, and the kernel's two integers

_WORD, _POINTER = ctypes.c_int32, ctypes.c_void_p
_BARRIER, _SHUFFLE = ctypes.CFUNCTYPE(None), ctypes.CFUNCTYPE(*[_WORD] * 4)
_THREAD = ctypes.CFUNCTYPE(None, *[_POINTER] * 3, *[_WORD] * 5, _BARRIER, _SHUFFLE)
_HOST_PARAMETERS = "i32 %thread, i32 %block, i32 %wave_size, ptr %barrier, ptr %shuffle"
# x86 calls this for an fma of halves, and the JIT has no runtime library. It rounds to odd first.
_DOUBLE_TO_HALF = """
define half @__truncdfhf2(double %x) {
  %near = fptrunc double %x to float
  %back = fpext float %near to double
  %inexact = fcmp one double %back, %x
  %size = call double @llvm.fabs.f64(double %x)
  %rounded = call double @llvm.fabs.f64(double %back)
  %grew = fcmp ogt double %rounded, %size
  %bits = bitcast float %near to i32
  %step = sext i1 %grew to i32
  %truncated = add i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %truncated, %sticky
  %single = bitcast i32 %odd to float
  %result = fptrunc float %single to half
  ret half %result
}
"""


def initial_buffers(kernel):
    """The input, the output and the counters. Some words are small, as random ones never are."""
    random = np.random.default_rng(kernel.seed)
    sizes = INPUT_WORDS, (GROUP + 1) * kernel.threads * SLOTS, COUNTERS
    return [
        random.integers(-(1 << 31), 1 << 31, size, np.int32)
        >> random.choice(np.int32([0, 0, 16, 28]), size)
        for size in sizes
    ]


def host_text(text):
    """The same IR, with one address space and with what only a GPU has passed in as arguments."""
    text = re.sub(rf"(?m)^.*{HOST}", "  ", text)
    text = re.sub(r"(?m)^(target triple|attributes|!0).*", "", text)
    text = re.sub(r',? addrspace\(\d\)| syncscope\("\w+"\)| amdgpu_kernel| #1', "", text)
    text = re.sub(r"\) #0 .*", f", {_HOST_PARAMETERS}) {{", text)
    return text.replace("memset.p5", "memset.p0") + _DOUBLE_TO_HALF


def run_on_host(kernel):
    """The buffers that the kernel leaves."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(host_text(kernel.text))
    module.verify()
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=0, jit=True
    )
    buffers, meeting, posted = initial_buffers(kernel), threading.Barrier(kernel.threads), {}

    def shuffle(thread, word, source):
        posted[thread] = word
        meeting.wait()
        word = posted[source]
        meeting.wait()
        return word

    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        function = _THREAD(engine.get_function_address(NAME))
        before = [*(buffer.ctypes.data for buffer in buffers), *BOUNDS]
        after = [GROUP, kernel.wave_size, _BARRIER(meeting.wait), _SHUFFLE(shuffle)]
        threads = [
            threading.Thread(target=function, args=(*before, thread, *after))
            for thread in range(kernel.threads)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    return buffers


def launch_of(kernel):
    addresses = [buffer_address(region) for region in (1, 2, 3)]
    buffers = initial_buffers(kernel)
    return Launch(
        struct.pack("<3Q2i", *addresses, *BOUNDS),
        (kernel.threads, 1, 1),
        grid=(GROUP + 1, 1, 1),
        workgroups=((GROUP, 0, 0),),
        data={at: buffer.tobytes() for at, buffer in zip(addresses, buffers, strict=True)},
    )


def run_on_executor(kernel, program, schedule):
    launch = launch_of(kernel)
    run = Kernel(program, NAME).run(launch, schedule)
    if run.stop:
        raise run.stop
    return [
        np.frombuffer(run.memory.read_bytes(at, len(content)), np.int32)
        for at, content in launch.data.items()
    ]
