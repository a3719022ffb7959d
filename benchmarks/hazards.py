"""The figures in docs/hazards.md.

python benchmarks/hazards.py oracle            generated sequences, against llc's hazard pass
python benchmarks/hazards.py kernels FOLDER    LLVM's finished code for each .ll or .s file
python benchmarks/hazards.py speed
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from hazard_oracle import CPUS, as_mir, compare, random_sequences

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import target_id_in
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.mir.reader import read_mir
from wavesched.jobs.hazards import check_assembly, pad_assembly
from wavesched.model.hazards.matcher import rules_for
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.process import run

NOP = re.compile(r"^\t[sv]_nop\b.*\n", re.MULTILINE)


def oracle(count):
    print("| CPU | Sequences | Equal | Deliberate | Unexplained |")
    print("| --- | ---: | ---: | --- | ---: |")
    for cpu in CPUS:
        sequences = random_sequences(cpu, count, lengths=(2, 2, 2, 3, 4, 5, 6), seed=0)
        outcomes = compare(find_llc(), cpu, sequences)
        excuses = Counter(outcome.excuse for outcome in outcomes if not outcome.agrees)
        unexplained = excuses.pop(None, 0)
        equal = sum(outcome.agrees for outcome in outcomes)
        deliberate = "; ".join(f"{number}: {why}" for why, number in excuses.items())
        print(f"| {cpu} | {count} | {equal} | {deliberate} | {unexplained} |")
        for outcome in outcomes:
            if not outcome.agrees and not outcome.excuse:
                print(*outcome.lines, outcome[1:], sep="\n", file=sys.stderr)


def kernels(folder):
    totals = Counter()
    for path in sorted([*folder.glob("*.ll"), *folder.glob("*.s")]):
        text = path.read_text() if path.suffix == ".s" else find_llc().compile(load_module(path))
        machine = load_machine(target_id_in(text))
        result = check_assembly(text, machine)
        row = Counter(
            instructions=result.instructions,
            violations=len(result.violations),
            nop_wait_states=result.nop_wait_states,
            unneeded=sum(nop.spare for nop in result.unneeded_nops),
            unknown_opcodes=sum(item.kind == "opcode" for item in result.unchecked),
        )
        for nop in NOP.finditer(text):
            without = check_assembly(text[: nop.start()] + text[nop.end() :], machine)
            found = _missing(without) > _missing(result)
            row.update({f"deleted on {_family(machine)}": 1, f"found on {_family(machine)}": found})
        print(path.name, dict(+row), flush=True)
        for violation in result.violations:
            print(f"    {violation.rule}: {violation.earlier.text} / {violation.later.text}")
        totals.update(row)
    print("total", dict(totals))


def _missing(result):
    return sum(violation.missing for violation in result.violations)


def _family(machine):
    return "gfx8 and gfx9" if machine.generation < 10 else "gfx10 and later"


def speed():
    """CPU time for random gfx942 code, which has far more hazards and no-ops than a real kernel."""
    machine = load_machine("gfx942")
    command = [find_llc().path, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-x=mir", "-o", "-"]
    for size in (10_000, 100_000):
        mir = as_mir(random_sequences("gfx942", 1, lengths=(size,), seed=0))
        unpadded = run("llc", [*command, "-start-after=post-RA-hazard-rec"], mir, 600).text
        padded = pad_assembly(unpadded, machine)
        for name, text in (("unpadded", unpadded), ("padded", padded)):
            print(f"{size:,} instructions, {name}: {_command_seconds(text):.2f} s")
        ops = list(read_mir(mir)[0].ops())
        start = time.process_time()
        pairs = sum(1 for _ in rules_for(machine).pairs(ops))
        print(f"{size:,} instructions, {pairs:,} pairs: {time.process_time() - start:.2f} s")


def _command_seconds(assembly):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.s"
        path.write_text(assembly)
        command = [sys.executable, "-m", "wavesched", "hazards", path, "--json"]
        start = _child_seconds()
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        return _child_seconds() - start


def _child_seconds():
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    runs = parser.add_subparsers(dest="run", required=True)
    runs.add_parser("oracle").add_argument("--count", type=int, default=4000)
    runs.add_parser("kernels").add_argument("folder", type=Path)
    runs.add_parser("speed")
    arguments = vars(parser.parse_args())
    {"oracle": oracle, "kernels": kernels, "speed": speed}[arguments.pop("run")](**arguments)
