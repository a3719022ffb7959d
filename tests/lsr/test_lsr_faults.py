"""No variant changes what a kernel is called with, or meets one of LLVM's faults."""

import os
import re
import subprocess
import sys
from itertools import product

import pytest
from support import EXAMPLES, KERNELS

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.function import read_functions
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.lsr_rank import lsr_rank
from wavesched.transforms.lsr.buffers import OffsetLimits
from wavesched.transforms.lsr.divergence import may_exit_divergently
from wavesched.transforms.lsr.extract import extract
from wavesched.transforms.lsr.rewrite import rewrite
from wavesched.transforms.lsr.stages import before_lsr
from wavesched.transforms.lsr.variants import LsrChoices

WRONG_CODE = KERNELS / "wrong_code"
UNLIMITED = Deadline.of(None)
BUFFER_OFFSET = (WRONG_CODE / "buffer_offset.ll").read_text()
DIVERGENT_EXIT = (WRONG_CODE / "divergent_exit.ll").read_text()


@pytest.fixture
def loaded(tmp_path):
    def load(text, cpu="gfx942"):
        (path := tmp_path / "kernel.ll").write_text(text)
        return load_module(path, cpu)

    return load


def variants_of(module):
    return dict(LsrChoices(module, UNLIMITED).variants())


@pytest.mark.parametrize(
    "names", [("buf", "tmp", "n"), ("0", "1", "2"), ("lsr.iv", '"a b"', "0"), ("v0", "0", "loop1")]
)
def test_arguments_and_globals_keep_their_names(loaded, llc, names):
    text = (WRONG_CODE / "arg_names.ll").read_text()
    new = dict(zip(("buf", "tmp", "n"), names, strict=True))
    text = re.sub(r"%(buf|tmp|n)\b", lambda found: f"%{new[found[1]]}", text)
    text += '@tmp = addrspace(1) global i32 0\n@"%s.1" = addrspace(1) global ptr @k\n'
    module = loaded(text)

    def interface(one):
        return re.findall(r"(?m)^\s*(?:- )?\.(?:name:|offset:|globl).*", llc.compile(one))

    variants = variants_of(module)
    assert len(variants) > 1
    assert all(interface(variant) == interface(module) for variant in variants.values())


def test_the_prepared_ir_has_the_targets_alignments():
    module = load_module(KERNELS.parent / "llvm_ir" / "no_datalayout.ll")
    assert "ptr addrspace(3) %p, align 4" in before_lsr(module, UNLIMITED).text


def first_offsets(text):
    """The register part and the constant of each buffer offset, in lane 0's first iteration."""
    [function] = read_functions(text)

    def value(name):
        if not name.startswith("%"):
            return int(name)
        definition = function.definitions[name]
        if definition.opcode == "phi":
            return value(definition.incoming["%entry"])
        if definition.opcode == "call":
            return 0
        left, right = map(value, re.findall(r"(\S+), (\S+)$", definition.text)[0])
        return left << right if definition.opcode == "shl" else left + right

    for offset in re.findall(r"call float @\S+buffer.load\S+ addrspace\(8\) \S+, i32 (\S+),", text):
        added = re.fullmatch(r"add .*, (\d+)", function.definitions[offset].body)
        constant = int(added[1]) if added else 0
        yield value(offset) - constant, constant


def has_negative_part(text):
    return any(register < 0 < constant for register, constant in first_offsets(text))


@pytest.mark.parametrize("is_guarded", [True, False])
def test_no_solution_puts_a_negative_register_beside_an_immediate(loaded, monkeypatch, is_guarded):
    if not is_guarded:
        monkeypatch.setattr(OffsetLimits, "check_constant", lambda *_: None)
        monkeypatch.setattr(OffsetLimits, "complaint", lambda *_: None)
    module = loaded(BUFFER_OFFSET)
    kernel = extract(module, UNLIMITED)
    [loop] = kernel.loops
    each = [range(len(use.formulae)) if use.buffer_offset else [0] for use in loop.data.uses]
    choices = list(product(*each))
    plans = ({loop.header: choice} for choice in choices[:: 1 + len(choices) // 60])
    rewrites = [r.module for plan in plans if not (r := rewrite(kernel, plan, UNLIMITED)).refused]
    texts = [one.text for one in (*rewrites, *variants_of(module).values())]
    assert len(texts) > 4
    assert any(map(has_negative_part, texts)) != is_guarded


def test_safe_immediates_are_kept(loaded, llc):
    first = next(iter(variants_of(loaded(BUFFER_OFFSET)).values()))
    assert "offen offset:1024" in llc.compile(first)


def test_a_negative_part_in_the_source_rules_out_leaving_the_loop_alone(loaded):
    """The offset is right in every iteration, and LLVM's own reduction makes it one register."""
    text = """
        define amdgpu_kernel void @k(ptr addrspace(8) %buf, i32 %start, i32 %n) {
        entry: br label %loop
        loop:
          %x = phi i32 [%start, %entry], [%next, %loop]
          %i = phi i32 [0, %entry], [%j, %loop]
          %at = add i32 %x, 256
          call void @llvm.amdgcn.raw.ptr.buffer.store.i32(
              i32 1, ptr addrspace(8) %buf, i32 %at, i32 0, i32 0)
          %next = add i32 %x, 4
          %j = add i32 %i, 1
          %more = icmp ne i32 %j, %n
          br i1 %more, label %loop, label %exit
        exit: ret void
        }"""
    for cpu, is_safe in (("gfx942", False), ("gfx1250", True)):
        choices = LsrChoices(loaded(text, cpu), UNLIMITED)
        assert ("no LSR" in dict(choices.variants())) == choices.allows("-disable-lsr") == is_safe


def test_no_variant_reads_a_scalar_after_a_divergent_exit(loaded, llc):
    def is_wrong(module):
        return bool(
            re.search(r"s_or_b64 exec, exec, \S+\n\tv_mov_b32_e32 v\d+, s", llc.compile(module))
        )

    module = loaded(DIVERGENT_EXIT, "gfx950")
    choices = LsrChoices(module, UNLIMITED)
    assert is_wrong(module.with_options("-disable-lsr"))
    assert not choices.allows("-disable-lsr")
    variants = dict(choices.variants())
    assert "no LSR" not in variants
    assert not any(map(is_wrong, variants.values()))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("xor i32 %res, %v84", "xor i32 %res, 1"),
        ("and i32 %acc.next, 31", "and i32 %c.next, %step"),
    ],
    ids=["only vectors leave", "uniform exit"],
)
def test_loops_that_cannot_meet_that_fault_keep_their_variants(loaded, old, new):
    choices = LsrChoices(loaded(DIVERGENT_EXIT.replace(old, new), "gfx950"), UNLIMITED)
    assert choices.allows("-disable-lsr") and choices.allows("-lsr-drop-solution")
    assert "no LSR" in dict(choices.variants())


@pytest.mark.parametrize(
    ("source", "is_divergent"),
    [
        ("call i32 @llvm.amdgcn.workitem.id.x()", True),
        (
            "call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %n, i32 1, i32 1, i32 1, i1 false)",
            True,
        ),
        ('call i32 asm "", "=v"()', True),
        ("load i32, ptr addrspace(5) null, align 4", True),
        ("load i32, ptr addrspace(1) null, align 4", False),
        ("call i32 @llvm.amdgcn.workgroup.id.x()", False),
    ],
)
def test_an_exit_that_only_some_lanes_come_by_is_divergent(source, is_divergent):
    lines = [
        "define amdgpu_kernel void @k(i32 %n, i1 %stop) {",
        "entry:\n  br label %loop",
        f"loop:\n  %x = {source}\n  %c = icmp eq i32 %x, %n\n  br i1 %c, label %some, label %latch",
        "some:\n  br i1 %stop, label %exit, label %latch",
        "latch:\n  br label %loop",
        "exit:\n  ret void\n}",
    ]
    [function] = read_functions("\n".join(lines))
    assert may_exit_divergently(function) == is_divergent


def test_results_do_not_depend_on_the_hash_seed_or_the_cores():
    def tuned(seed):
        files = [str(EXAMPLES / "lsr_rows.ll")]
        command = [sys.executable, "-m", "wavesched", "lsr", "tune", *files, "--json"]
        changes = {"PYTHONHASHSEED": str(seed), "WAVESCHED_CORES": str(seed)}
        return subprocess.check_output(command, env=os.environ | changes)

    assert tuned(1) == tuned(2)


def test_only_a_time_limit_cuts_work_short():
    path = EXAMPLES / "lsr_loop.json"
    idle, hurried, whole = lsr_rank(path, effort=0), lsr_rank(path, time_limit=0), lsr_rank(path)
    assert [ranking.cut_short for ranking in (idle, hurried, whole)] == [False, True, False]
    assert [ranking.loops[0].status for ranking in (idle, whole)] == ["feasible", "optimal"]
