"""Small hinted inputs: typed regions, random ones, and kernels as IR."""

import random
import subprocess
import zlib
from pathlib import Path

from wavesched.configs.machine import load_machine
from wavesched.files import validate
from wavesched.ir.masks import parse_mask
from wavesched.ir.region import Region
from wavesched.model.problem import Problem, UnsatisfiableError

CLASSES = {"m": "mfma", "r": "ds_read", "w": "ds_write", "v": "valu", "s": "salu", "t": "trans"}
MASKS = ("valu", "mfma", "ds_read", "ds", "alu", "valu|mfma", "salu|ds_write")
INPUTS = Path(__file__).parent / "inputs"
FENCE = "call void @llvm.amdgcn.sched.barrier(i32 0)"


def typed(ids, edges="", groups="", **fields):
    """An id's first letter is its class. `a>b` is an edge, and `mask:size:sync` a group."""
    spelt = [
        [*group.split(":"), 1, 0] if ":" not in group else [*group.split(":"), 0]
        for group in groups.split()
    ]
    data = {
        "cpu": "gfx942",
        "instructions": [{"id": name, "class": CLASSES[name[0]]} for name in ids.split()],
        "edges": [
            dict(zip(("from", "to"), edge.split(">"), strict=True)) for edge in edges.split()
        ],
        "groups": [{"mask": g[0], "size": int(g[1]), "sync": int(g[2])} for g in spelt],
    }
    return validate(Region, data | fields)


def problem_of(region):
    return Problem.of(region, load_machine(region.cpu))


def random_problem(seed, size=7, syncs=2, density=0.25):
    """Overlapping masks, barriers part of the way down, and now and then a bundle."""
    rng = random.Random(seed)
    while True:
        ids = [f"{rng.choice('mmrrwvs')}{k}" for k in range(size)]
        pairs = (f"{a}>{b}" for k, a in enumerate(ids) for b in ids[k + 1 :])
        groups = [
            {"mask": rng.choice(MASKS), "size": rng.choice((1, 1, 2)), "sync": rng.randrange(syncs)}
            | ({"above": rng.randint(1, size)} if rng.random() < 0.2 else {})
            for _ in range(rng.randint(size // 2, size + syncs))
        ]
        bundles = [sorted(rng.sample(ids, 2), key=ids.index)] * (rng.random() < 0.2)
        edges = " ".join(pair for pair in pairs if rng.random() < density)
        region = typed(" ".join(ids), edges, bundles=bundles)
        try:
            return problem_of(
                validate(Region, region.model_dump(by_alias=True) | {"groups": groups})
            )
        except UnsatisfiableError:
            continue


def group(mask, size=1, sync=0):
    return (
        "call void @llvm.amdgcn.sched.group.barrier"
        f"(i32 {parse_mask(mask)}, i32 {size}, i32 {sync})"
    )


def iglp(strategy):
    return f"call void @llvm.amdgcn.iglp.opt(i32 {strategy})"


def reads_and_mfmas(tag, feeds, stores=False):
    """MFMA number k of a chain multiplies LDS read `feeds[k]`."""
    lines, total = [], "zeroinitializer"
    own = zlib.crc32(tag.encode()) % 509 * 8  # so that no two regions share a load
    for read in sorted(set(feeds)):
        lines += [
            f"%{tag}p{read} = getelementptr i8, ptr addrspace(3) %base, i32 {read * 4104 + own}",
            f"%{tag}a{read} = load <4 x half>, ptr addrspace(3) %{tag}p{read}, align 8",
        ]
    for step, read in enumerate(feeds):
        operand = f"<4 x half> %{tag}a{read}"
        lines.append(
            f"%{tag}c{step} = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16"
            f"({operand}, {operand}, <4 x float> {total}, i32 0, i32 0, i32 0)"
        )
        total = f"%{tag}c{step}"
    lines.append(f"store volatile <4 x float> {total}, ptr addrspace(1) %dst")
    return lines + [f"store <4 x float> {total}, ptr addrspace(3) %base"] * stores


def attention():
    """The smaller shape that iglp_opt 2 looks for: 32 exponentials, in fours, feed two chains."""
    lines, wide, half = [], "<16 x float>", "<4 x half>"

    def mfma(name, operand, total):
        offset = len(lines) * 520 % 65000
        lines.extend(
            [
                f"%{name}p = getelementptr i8, ptr addrspace(3) %base, i32 {offset}",
                f"%{name}a = load {half}, ptr addrspace(3) %{name}p, align 8",
                f"%{name} = call {wide} @llvm.amdgcn.mfma.f32.32x32x8f16({half} %{name}a, "
                f"{half} {operand or f'%{name}a'}, {wide} {total}, i32 0, i32 0, i32 0)",
            ]
        )
        return f"%{name}"

    scores = [mfma(f"score{k}", None, "zeroinitializer") for k in range(2)]
    totals = ["zeroinitializer"] * 2
    for four in range(8):
        packed = "poison"
        for k in range(4 * four, 4 * four + 4):
            lines += [
                f"%s{k} = extractelement {wide} {scores[k // 16]}, i32 {k % 16}",
                f"%f{k} = call float @llvm.fma.f32(float %s{k}, float 0.5, float 2.0)",
                f"%e{k} = call float @llvm.amdgcn.exp2.f32(float %f{k})",
                f"%h{k} = fptrunc float %e{k} to half",
                f"%v{k} = insertelement {half} {packed}, half %h{k}, i32 {k % 4}",
            ]
            packed = f"%v{k}"
        totals = [mfma(f"out{four}x{k}", packed, total) for k, total in enumerate(totals)]
    return lines + [f"store volatile {wide} {total}, ptr addrspace(1) %dst" for total in totals]


def kernel(folder, *regions):
    """A file with one kernel, whose regions are given as lists of IR lines."""
    body = "\n  ".join(line for region in regions for line in (FENCE, *region))
    path = folder / "kernel.ll"
    path.write_text(f"""target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @tile(ptr addrspace(3) noalias %lds, ptr addrspace(1) noalias %out) #0 {{
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %base = getelementptr <4 x half>, ptr addrspace(3) %lds, i32 %tid
  %dst = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %tid
  {body}
  {FENCE}
  ret void
}}
attributes #0 = {{ "target-cpu"="gfx942" "amdgpu-flat-work-group-size"="1,256" }}
""")
    return path


def from_hip(clang, source, output, *flags):
    """Compile a HIP file that needs no headers to IR."""
    options = "-x hip --offload-arch=gfx942 --offload-device-only -nogpulib -nogpuinc -O3 -S"
    subprocess.run(
        [clang, *options.split(), "-emit-llvm", *flags, source, "-o", output], check=True
    )
    return output
