"""A mixture-of-experts GEMM and causal attention, as an inference server has them."""

# ruff: noqa: E741
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def moe(
    a_ptr,
    b_ptr,
    c_ptr,
    w_ptr,
    tok_ptr,
    exp_ptr,
    N,
    K,
    nvalid,
    sam,
    sbe,
    sbn,
    scm,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TOPK: tl.constexpr,
):
    pm = tl.program_id(0)
    pn = tl.program_id(1)
    tok = tl.load(tok_ptr + pm * BM + tl.arange(0, BM))
    m = tok < nvalid
    e = tl.load(exp_ptr + pm).to(tl.int64)
    on = pn * BN + tl.arange(0, BN)
    ok = tl.arange(0, BK)
    ap = a_ptr + (tok[:, None] // TOPK) * sam + ok[None, :]
    bp = b_ptr + e * sbe + ok[:, None] + on[None, :] * sbn
    acc = tl.zeros((BM, BN), tl.float32)
    for _k in range(tl.cdiv(K, BK)):
        a = tl.load(ap, mask=m[:, None], other=0.0)
        b = tl.load(bp)
        acc += tl.dot(a, b)
        ap += BK
        bp += BK
    acc *= tl.load(w_ptr + tok, mask=m, other=0.0)[:, None]
    acc = acc * tl.sigmoid(acc)
    tl.store(
        c_ptr + tok[:, None] * scm + on[None, :],
        acc.to(tl.bfloat16),
        mask=m[:, None] & (on[None, :] < N),
    )


@triton.jit
def attn(Q, Kp, V, O, S, scale, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr):
    pm = tl.program_id(0)
    h = tl.program_id(1)
    om = pm * BM + tl.arange(0, BM)
    on = tl.arange(0, BN)
    od = tl.arange(0, D)
    base = h * S * D
    q = tl.load(Q + base + om[:, None] * D + od[None, :])
    mi = tl.full((BM,), -float("inf"), tl.float32)
    li = tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for n in range(0, (pm + 1) * BM, BN):
        k = tl.load(Kp + base + (n + on)[None, :] * D + od[:, None])
        s = tl.dot(q, k) * scale
        s = tl.where(om[:, None] >= (n + on)[None, :], s, -1e6)
        mn = tl.maximum(mi, tl.max(s, 1))
        p = tl.exp2(s - mn[:, None])
        al = tl.exp2(mi - mn)
        li = li * al + tl.sum(p, 1)
        v = tl.load(V + base + (n + on)[:, None] * D + od[None, :])
        acc = tl.dot(p.to(tl.float16), v, acc * al[:, None])
        mi = mn
    tl.store(O + base + om[:, None] * D + od[None, :], (acc / li[:, None]).to(tl.float16))


KERNELS = ("moe", "attn")


def compile_for(arch, name):
    if name == "moe":
        fn = moe
        ce = {"BM": 64, "BN": 128, "BK": 64, "TOPK": 2}
        sig = {
            "a_ptr": "*bf16",
            "b_ptr": "*bf16",
            "c_ptr": "*bf16",
            "w_ptr": "*fp32",
            "tok_ptr": "*i32",
            "exp_ptr": "*i32",
            "N": "i32",
            "K": "i32",
            "nvalid": "i32",
            "sam": "i32",
            "sbe": "i32",
            "sbn": "i32",
            "scm": "i32",
        }
        opt = {"num_warps": 4, "num_stages": 2}
    else:
        fn = attn
        ce = {"BM": 128, "BN": 64, "D": 128}
        sig = {"Q": "*fp16", "Kp": "*fp16", "V": "*fp16", "O": "*fp16", "S": "i32", "scale": "fp32"}
        opt = {"num_warps": 4, "num_stages": 1, "waves_per_eu": 2}
    attrs = {
        (i,): [["tt.divisibility", 16]] + ([["tt.pointer_range", 32]] if t[0] == "*" else [])
        for i, t in enumerate(sig.values())
        if t != "fp32"
    }
    sig.update(dict.fromkeys(ce, "constexpr"))
    return triton.compile(
        ASTSource(fn, sig, ce, attrs),
        target=GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32),
        options=opt,
    )
