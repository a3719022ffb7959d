"""Three Triton kernels, and how to compile them ahead of time, which needs no GPU.

python triton_kernels.py CPU KERNEL SECONDS     reschedules one, and writes KERNEL-CPU.hsaco
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def gemm(a, b, c, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    """C = A B in f16, all row-major, with sizes that the tiles divide."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    depths = tl.arange(0, DEPTH)
    a_tile = a + rows[:, None] * k + depths[None, :]
    b_tile = b + depths[:, None] * n + columns[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for _ in range(0, k, DEPTH):
        total = tl.dot(tl.load(a_tile), tl.load(b_tile), total)
        a_tile += DEPTH
        b_tile += DEPTH * n
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, length, QUERIES: tl.constexpr, KEYS: tl.constexpr, HEAD: tl.constexpr):
    """softmax(Q K^T / sqrt(HEAD)) V for each head, with a running maximum and sum."""
    head = tl.program_id(1) * length * HEAD + tl.arange(0, HEAD)[None, :]
    own = head + (tl.program_id(0) * QUERIES + tl.arange(0, QUERIES))[:, None] * HEAD
    queries = tl.load(q + own)
    highest = tl.full((QUERIES,), float("-inf"), tl.float32)
    weight = tl.zeros((QUERIES,), tl.float32)
    mixed = tl.zeros((QUERIES, HEAD), tl.float32)
    for first in range(0, length, KEYS):
        block = head + (first + tl.arange(0, KEYS))[:, None] * HEAD
        scores = tl.dot(queries, tl.trans(tl.load(k + block))) * (1.442695 / HEAD**0.5)
        higher = tl.maximum(highest, tl.max(scores, 1))
        shares, fade = tl.exp2(scores - higher[:, None]), tl.exp2(highest - higher)
        weight = weight * fade + tl.sum(shares, 1)
        mixed = tl.dot(shares.to(tl.float16), tl.load(v + block), mixed * fade[:, None])
        highest = higher
    tl.store(out + own, (mixed / weight[:, None]).to(tl.float16))


@triton.jit
def variance(x, out, width, BLOCK: tl.constexpr):
    """The variance of each row."""
    row = x + tl.program_id(0) * width
    sums = tl.zeros((BLOCK,), tl.float32)
    squares = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, width, BLOCK):
        columns = first + tl.arange(0, BLOCK)
        values = tl.load(row + columns, mask=columns < width, other=0).to(tl.float32)
        sums += values
        squares += values * values
    mean = tl.sum(sums) / width
    tl.store(out + tl.program_id(0), tl.sum(squares) / width - mean * mean)


# The types of each kernel's arguments, and then its constants.
KERNELS = {
    "gemm": (gemm, ["*fp16"] * 3 + ["i32"] * 2, {"TILE": 128, "DEPTH": 64}),
    "attention": (attention, ["*fp16"] * 4 + ["i32"], {"QUERIES": 128, "KEYS": 64, "HEAD": 64}),
    "variance": (variance, ["*fp16", "*fp32", "i32"], {"BLOCK": 4096}),
}


def compile_for(cpu, name, **options):
    """As the JIT would, given aligned tensors under 2 GiB and sizes that 16 divides."""
    kernel, types, constants = KERNELS[name]
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    facts = {
        (place,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * kind.startswith("*")
        for place, kind in enumerate(types)
    }
    target = GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32)
    return triton.compile(ASTSource(kernel, signature, constants, facts), target, options)


if __name__ == "__main__":
    import wavesched.triton

    if len(sys.argv) != 4 or sys.argv[2] not in KERNELS:
        sys.exit(f"usage: {sys.argv[0]} CPU {'|'.join(KERNELS)} SECONDS")
    cpu, name, seconds = sys.argv[1:]
    wavesched.triton.install(time_limit=float(seconds))
    compiled = compile_for(cpu, name)
    Path(f"{name}-{cpu}.hsaco").write_bytes(compiled.asm["hsaco"])
    print(compiled.metadata.wavesched)
