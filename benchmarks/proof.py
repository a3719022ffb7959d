"""The figures of the static proof.

python benchmarks/proof.py growth          its CPU time on long functions of several shapes
python benchmarks/proof.py gate FOLDER     llc's code for each .ll file, beside two other compiles
"""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from wavesched.checks.gate import Gate
from wavesched.checks.values import is_same_code, unproved_change
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.tools import find_tool

OPTIONS = ("-amdgpu-sched-strategy=max-ilp", "-disable-lsr")
SIZES = (3_000, 12_000)
MASKED = (
    "v_cmp_lt_u32 vcc, {i}, v0; s_and_saveexec_b64 s[2:3], vcc; s_cbranch_execz .L{i}; BODY;"
    ".L{i}:; s_or_b64 exec, exec, s[2:3]"
)
SHAPES = {
    "arithmetic": "v_add_u32 v1, v1, v2; v_xor_b32 v2, v1, v3; ds_write_b32 v0, v2",
    "masked loads": MASKED.replace("BODY", "global_load_dword v1, v0, s[4:5]")
    + "; s_waitcnt vmcnt(0); ds_write_b32 v0, v1",
    "masked fences": MASKED.replace("BODY", "global_load_lds_dword v0, s[4:5]; s_waitcnt vmcnt(1)"),
    "atomics": "global_store_dword v0, v1, s[6:7]; global_atomic_add v0, v1, s[4:5]",
    "fences": "global_load_lds_dword v0, s[4:5]; s_waitcnt vmcnt(2); s_barrier",
    "loops": ".L{i}:; v_add_u32 v1, v1, v2; s_add_u32 s2, s2, 1; s_cbranch_scc0 .L{i};"
    "ds_write_b32 v0, v1",
    "branches": "s_bitcmp1_b32 s2, 3; s_cbranch_scc0 .L{i}; v_not_b32 v1, v1; s_not_b32 s2, s2;"
    ".L{i}:; ds_write_b32 v0, v1; s_barrier",
}


def growth() -> None:
    for name, shape in SHAPES.items():
        seconds = []
        for size in SIZES:
            body = ";".join(shape.format(i=i) for i in range(size // (shape.count(";") + 1)))
            texts = (f"k:; {padding}; {body}; s_endpgm" for padding in ("", "s_nop 0"))
            old, new = (read_program(t.replace(";", "\n"), "gfx942").function("k") for t in texts)
            start = time.process_time()
            why = unproved_change(old, new, load_machine("gfx942"))
            seconds.append(f"{size:,}: {time.process_time() - start:.2f} s")
        print(f"{name:15}", *seconds, why or "proved", sep="   ", flush=True)


def compiled(path: Path, *options: str) -> str:
    command = [find_tool("llc"), "-O3", f"-mcpu={path.stem.rpartition('-')[2]}", *options]
    return subprocess.check_output([*command, path, "-o", "-"], text=True)


def gate(folder: Path) -> None:
    counts = {option: Counter[str]() for option in OPTIONS}
    for path in sorted(folder.glob("*.ll")):
        text = compiled(path)
        judge = Gate(
            text, load_machine(read_program(text).target_id or ""), find_assembler().assemble
        )
        baseline = judge.program.kernels[0]
        for option in OPTIONS:
            program = read_program(other := compiled(path, option))
            if is_same_code(baseline, candidate := program.function(baseline.name)):
                counts[option]["unchanged"] += 1
                continue
            faults = judge.rule(other, program, baseline.name).faults
            counts[option]["rejected" if faults else "passed"] += 1
            counts[option]["proved"] += not unproved_change(baseline, candidate, judge.machine)
            for fault in faults[:1]:
                print(path.stem, option, fault, flush=True)
    for option, count in counts.items():
        print(option, dict(count))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["growth"]:
            growth()
        case ["gate", folder]:
            gate(Path(folder))
        case _:
            sys.exit(__doc__)
