"""Kernels written in assembly, for tests of the executor."""

import struct

import numpy as np

from wavesched.checks.execution import compare_kernels
from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel
from wavesched.checks.executor.memory import buffer_address
from wavesched.checks.executor.wave import Schedule
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program

OUT, IN = buffer_address(1), buffer_address(2)
EARLY, LATE = Schedule(), Schedule(late=True)


def written(body, cpu="gfx942", threads=64, after="", **fields):
    """A kernel `k(out, in, n)`. `body` finds the two pointers in s[4:7], `n` in s8, four times
    its thread id in v1, and the id itself in v0."""
    machine = load_machine(cpu)
    new = machine.generation >= 11
    fields = {
        "user_sgpr_kernarg_segment_ptr": 1,
        "kernarg_size": 20,
        "next_free_vgpr": 32,
        "next_free_sgpr": 48,
        **({"accum_offset": 32} if machine.family.registers.unified else {}),
        **fields,
    }
    directives = "\n".join(f"\t\t.amdhsa_{name} {value}" for name, value in fields.items())
    return f"""\t.amdgcn_target "amdgcn-amd-amdhsa--{cpu}"
\t.text
\t.type k,@function
k:
\ts_load_{"b128" if new else "dwordx4"} s[4:7], s[0:1], 0x0
\ts_load_{"b32" if new else "dword"} s8, s[0:1], 0x10
\tv_lshlrev_b32_e32 v1, 2, v0
\t{"s_wait_kmcnt 0x0" if machine.generation >= 12 else "s_waitcnt lgkmcnt(0)"}
{body}
\ts_endpgm
{after}
\t.section .rodata
\t.amdhsa_kernel k
{directives}
\t.end_amdhsa_kernel
\t.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .name: out
        .offset: 0
        .size: 8
        .value_kind: global_buffer
      - .name: in
        .offset: 8
        .size: 8
        .value_kind: global_buffer
      - .name: n
        .offset: 16
        .size: 4
        .value_kind: by_value
    .max_flat_workgroup_size: {threads}
    .name: k
    .symbol: k.kd
...
\t.end_amdgpu_metadata
"""


def execute(text, schedule=LATE, *, words=range(1024), n=0, threads=64, **launch):
    """Run it with `words` behind `in`."""
    data = {IN: np.array(words, np.uint32).tobytes(), OUT: bytes(4096)}
    stated = Launch(struct.pack("<QQI", OUT, IN, n), (threads, 1, 1), data=data, **launch)
    return Kernel(read_program(text), "k").run(stated, schedule)


def output(text, schedule=LATE, count=64, **options):
    """The first words behind `out`."""
    run = execute(text, schedule, **options)
    assert run.stop is None, (run.stop, run.stop.op)
    assert not run.record.faults
    return np.frombuffer(run.memory.read_bytes(OUT, 4 * count), np.uint32).tolist()


def judged(baseline, other, name="k", stated=None):
    """The verdict of execution alone on two texts."""
    old, new = read_program(baseline), read_program(other)
    return compare_kernels(old, new, name, load_machine(old.target_id), stated)


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)
