"""Restarts functions without editing them, and compares the objects with a straight compile.

Usage: python benchmarks/restarts.py FOLDER [--files N] [--functions N] [--cpus A,B] [--seed N]

FOLDER holds `.ll` files, such as llvm/test/CodeGen/AMDGPU. A file that names no CPU gets one of
`--cpus`. Exits with 1 if an accepted function loses something, or changes after allocation.
"""

import argparse
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from wavesched.checks.guards import lost_guards
from wavesched.checks.objects import object_faults
from wavesched.errors import ToolError, WaveschedError
from wavesched.formats.asm.reader import read_program
from wavesched.formats.asm.splice import launched_like, spliced
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.llvm_ir.split import split_module
from wavesched.ir.opcodes import Kind
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.llc import find_llc
from wavesched.transforms.restart import Point, Restarter, UnrestartableError

CPUS = "gfx803,gfx900,gfx908,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201,gfx1250"
SAME, FENCE_WAITS, FAULT = "identical", "identical but for added waits", "FAULT"


def outcome(restarter, name, point, straight):
    """What an unedited restart does to a function: a kind of difference, and any detail."""
    module = restarter.baseline
    try:
        restart = restarter.stop(module, name, point)
        finished = restart.finish()
    except UnrestartableError as error:
        return f"refused: {error}", ""
    except ToolError as error:
        return "refused: LLVM fails on its own MIR", str(error)
    # Calls get their masks before allocation, so a function with calls is always allocated anew.
    same_allocation = point is Point.ALLOCATED and not restarter.masks_for(restart.mir)
    finished = launched_like(straight, finished, name, same_allocation=same_allocation)
    finished = spliced(straight, {name: finished})
    before, after = (read_program(t, module.target_id).function(name) for t in (straight, finished))
    try:
        objects = [find_assembler().assemble(t, module.target_id) for t in (straight, finished)]
    except ToolError as error:
        return FAULT, str(error)
    faults = object_faults(*objects, same_allocation=same_allocation)
    if faults := faults + lost_guards(before, after, restarter.machine):
        return FAULT, faults[0]
    kind = difference(before, after)
    return (FAULT, kind) if same_allocation and kind not in (SAME, FENCE_WAITS) else (kind, "")


def difference(before, after):
    def listed(function, part, *skipped):
        return [part(op) for op in function.ops() if op.kind not in skipped]

    def agree(part, *skipped, view=list):
        return view(listed(before, part, *skipped)) == view(listed(after, part, *skipped))

    def text(op):
        return op.opcode, [re.sub(r"\.L\w+", "", operand) for operand in op.operands]

    def opcode(op):
        return op.mnemonic

    padding = Kind.WAIT, Kind.NOP, Kind.BOUNDARY
    if agree(text):
        return SAME
    if agree(text, *padding):
        return FENCE_WAITS
    if before.resources.scratch_bytes != after.resources.scratch_bytes:
        return "other spills"
    if agree(opcode, *padding):
        return "other registers"
    if agree(opcode, *padding, view=Counter):
        return "another order"
    return "other copies or encodings"


def sample(folder, files, cpus, rng):
    """Modules that llc compiles. LLVM's tests name no triple, and shaders cannot use HSA's."""
    paths = sorted(folder.glob("*.ll"))
    for path in rng.sample(paths, min(files, len(paths))):
        text, cpu = path.read_text(errors="replace"), rng.choice(cpus)
        if "target triple" not in text and (
            system := re.search(r"amdpal|mesa3d|amdgpu_[a-z]s ", text)
        ):
            name = "mesa3d" if system[0] == "mesa3d" else "amdpal"
            text = f'target triple = "amdgcn--{name}"\n{text}'
        if tested := [name for name in re.findall(r"-mcpu=(\w+)", text) if name in cpus]:
            cpu = rng.choice(tested)
        if named := re.search(r"-(gfx\w+)$", path.stem):
            cpu = named[1]
        with tempfile.TemporaryDirectory() as scratch:
            (copy := Path(scratch, path.name)).write_text(text)
            try:
                yield load_module(copy, None if '"target-cpu"' in text else cpu)
            except WaveschedError:
                continue


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=300)
    parser.add_argument("--functions", type=int, default=1, help="from each file")
    parser.add_argument("--cpus", default=CPUS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    llc, rng = find_llc(), random.Random(options.seed)
    counts = {point: Counter() for point in Point}
    for module in sample(options.folder, options.files, options.cpus.split(","), rng):
        parts = split_module(module)
        # Most functions of a test file are a few instructions long, and show nothing.
        longest = sorted(parts, key=lambda name: -len(parts[name].text))[: 3 * options.functions]
        for name in rng.sample(longest, min(options.functions, len(longest))):
            try:
                straight = llc.compile(parts[name])
                find_assembler().assemble(straight, parts[name].target_id)
                read_program(straight, parts[name].target_id).function(name)
            except WaveschedError:
                continue  # many tests need options or another CPU, or are meant to fail
            restarter = Restarter(llc, parts[name])
            for point in Point:
                kind, detail = outcome(restarter, name, point, straight)
                counts[point][kind] += 1
                if detail or kind == FENCE_WAITS:
                    place = f"{module.path.name} {name[:40]} {module.cpu} {point.name}"
                    print(f"{place}: {kind}: {detail[:200]}", flush=True)
    for point, kinds in counts.items():
        print(f"\nAfter {point}: {kinds.total()} functions")
        for kind, count in kinds.most_common():
            print(f"{count:6}  {kind}")
    sys.exit(any(kinds[FAULT] for kinds in counts.values()))


if __name__ == "__main__":
    main()
