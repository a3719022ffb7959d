"""Writes small kernels, and takes them through the rescheduler and the gate."""

from written_kernels import written

from wavesched.checks.gate import Gate
from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.model.groups.hints import Hints
from wavesched.model.throughput.launch import Launch
from wavesched.toolchain.assembler import find_assembler
from wavesched.transforms.contest import Contest, Context
from wavesched.transforms.padding import pad_assembly
from wavesched.transforms.reschedule.transform import Reschedule

LOAD, WAIT = "global_load_dword v2, v1, s[6:7] offset:{}", "s_waitcnt vmcnt(0)"
STORE = "global_store_dword v1, v3, s[4:5]"
METADATA = {  # what the assembler insists on
    "kernarg_segment_size": 20,
    "kernarg_segment_align": 8,
    "group_segment_fixed_size": 4096,
    "private_segment_fixed_size": 0,
    "wavefront_size": 64,
    "sgpr_count": 48,
    "vgpr_count": 32,
}


def kernel(*lines, cpu="gfx942", **fields):
    body = "\n".join(line if line.endswith(":") else f"\t{line}" for line in lines)
    text = written(body, cpu, group_segment_fixed_size=4096, **fields)
    stated = "".join(f"    .{name}: {value}\n" for name, value in METADATA.items())
    text = text.replace("    .name: k\n", f"{stated}    .name: k\n")
    text = text.replace("amdhsa.kernels:", "amdhsa.version: [1, 2]\namdhsa.kernels:")
    return pad_assembly(text, load_machine(cpu))


def rescheduled(text, cpu="gfx942", work=0.005):
    """Every version that the search makes. Each must pass the gate, with its proof."""
    gate, deadline = Gate(text, load_machine(cpu), find_assembler().assemble), Deadline.of(None)
    contest = Contest("k", None, gate, Hints(), Context(None, deadline, launch=Launch(waves=1)))
    made = list(Reschedule(work=work).apply(contest.baseline, contest, deadline))
    for candidate in made:
        assert contest.ruling(candidate).faults == []
    return made


def best(text):
    return min(rescheduled(text), key=lambda one: one.estimate.clocks()).assembly


def sums(count, between=()):
    """Each load goes into the same register, and is added up before the next."""
    rounds = [[LOAD.format(256 * n), WAIT, "v_add_u32 v3, v3, v2", *between] for n in range(count)]
    return ["v_mov_b32 v3, 0", *(line for lines in rounds for line in lines), STORE]


def pattern(text, *opcodes):
    """For each instruction that starts with one of these, the index of that one."""
    ops = read_program(text).function("k").ops()
    return [k for op in ops for k, opcode in enumerate(opcodes) if op.text.startswith(opcode)]
