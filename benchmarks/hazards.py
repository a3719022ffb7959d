"""The figures for `hazards` in docs/figures.md.

python benchmarks/hazards.py oracle            generated sequences, against llc's hazard pass
python benchmarks/hazards.py kernels FOLDER    LLVM's finished code for each .ll or .s file
python benchmarks/hazards.py waits FOLDER      each memory wait of each .ll file, deleted in turn
python benchmarks/hazards.py guards FOLDER     llc's other strategies, against its default code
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

from wavesched.checks.guards import lost_guards
from wavesched.checks.waits.missing import check_waits
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program, target_id_in
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.mir.reader import read_mir
from wavesched.jobs.hazards import check_assembly, pad_assembly
from wavesched.model.hazards.matcher import rules_for
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.mir_repairs import round_trippable
from wavesched.toolchain.process import run

NOP = re.compile(r"^\t[sv]_nop\b.*\n", re.MULTILINE)
WAIT = re.compile(r"^\s+s_wait(cnt(_vscnt)?|_\w+cnt) .*\n", re.MULTILINE | re.IGNORECASE)
STRATEGIES = ("max-ilp", "max-memory-clause", "iterative-ilp", "iterative-minreg")
OTHER_COMPILES = (
    *(f"-amdgpu-sched-strategy={strategy}" for strategy in STRATEGIES),
    "-disable-lsr",
    "-misched-postra-direction=bottomup",
    "-enable-post-misched=0",
)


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
        for violation in result.violations + result.cautions:
            print(f"    {violation.rule}: {violation.earlier.text} / {violation.later.text}")
        totals.update(row)
    print("total", dict(totals))


def _missing(result):
    return sum(finding.missing for finding in result.violations + result.cautions)


def waits(folder):
    """A wait is needed if llc's own si-insert-waitcnts, run again, makes up for its deletion."""
    totals = Counter()
    for path in sorted(folder.glob("*.ll")):
        llc, module = find_llc(), load_module(path)
        text, machine = llc.compile(module), load_machine(module.target_id)
        mir = round_trippable(llc.compile(module, "-stop-after=si-insert-waitcnts"))
        original = read_program(text).functions
        row = Counter(alarms=sum(len(check_waits(one, machine).missing) for one in original))
        row["added by an unedited run"] = _is_mended(llc, module, mir)
        for in_text, in_mir in zip(_compiled_waits(text), WAIT.finditer(mir), strict=True):
            without = read_program(_deleted(text, in_text)).functions
            needed = _is_mended(llc, module, _deleted(mir, in_mir))
            if any(check_waits(function, machine).missing for function in without):
                outcome = "a violation"
            elif any(lost_guards(*pair, machine) for pair in zip(original, without, strict=True)):
                outcome = "a lost guard"
            else:
                outcome = "not found"
            row[f"{'needed' if needed else 'not needed'}: {outcome}"] += 1
            if needed != (outcome == "a violation"):
                following = text[in_text.end() :].split("\n", 1)[0]
                line = text.count("\n", 0, in_text.end())
                print(f"    {line}: {needed=}, {outcome}:", *in_text[0].split(), "/", following)
        print(path.name, dict(+row), flush=True)
        totals.update(row)
    print("total", dict(sorted(totals.items())))


def _compiled_waits(text):
    """Without those of inline asm and of a preload header, which MIR does not show."""
    hidden = (
        r"(?s);;#ASMSTART.*?;;#ASMEND|(\ts_load[^\n]*\n)+\ts_wait[^\n]*\n\ts_branch[^\n]*\n\t\.p2"
    )
    return WAIT.finditer(re.sub(hidden, lambda part: ";" * len(part[0]), text))


def _deleted(text, match):
    return text[: match.start()] + text[match.end() :]


def _is_mended(llc, module, mir):
    """Whether llc adds a wait to the MIR, or tightens one."""
    again = llc.compile(module, "-run-pass=si-insert-waitcnts", mir=mir)
    before, after = ([wait[0].split() for wait in WAIT.finditer(one)] for one in (mir, again))
    return before != after


def guards(folder):
    totals = Counter()
    for path in sorted(folder.glob("*.ll")):
        llc, module = find_llc(), load_module(path)
        baseline, machine = read_program(llc.compile(module)), load_machine(module.target_id)
        for option in OTHER_COMPILES:
            other = read_program(llc.compile(module, option))
            faults = [
                fault
                for function in baseline.functions
                for fault in lost_guards(function, other.function(function.name), machine)
            ]
            totals["rejected" if faults else "accepted"] += 1
            for fault in faults:
                print(path.name, option, fault)
    print("total", dict(totals))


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
    for name in ("kernels", "waits", "guards"):
        runs.add_parser(name).add_argument("folder", type=Path)
    runs.add_parser("speed")
    arguments = vars(parser.parse_args())
    measures = {measure.__name__: measure for measure in (oracle, kernels, waits, guards, speed)}
    measures[arguments.pop("run")](**arguments)
