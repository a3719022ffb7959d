"""The rewrite from IR to finished assembly."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from xcnt.rows import row_kernel

from wavesched.checks.gate import Ruling
from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import InputError, InternalError
from wavesched.jobs.xcnt import rewrite_xcnt
from wavesched.report.layout import lines_of
from wavesched.report.xcnt import xcnt_report
from wavesched.toolchain.mir_repairs import restartable
from wavesched.toolchain.module import Module
from wavesched.transforms.xcnt import accesses

GFX1250 = load_machine("gfx1250")


def module_of(text):
    return Module(Path("rows.ll"), text, "gfx1250")


def rewritten(llc, text, method="best", seconds=30, **options):
    """The first kernel's outcome, and the assembly that the rewritten MIR compiles to."""
    module = module_of(text)
    rewrite = rewrite_xcnt(module, llc, GFX1250, Deadline.after(seconds), method, **options)
    assembly = llc.compile(module, rewrite.restart, "-verify-machineinstrs", mir=rewrite.mir)
    assert assembly.count("s_wait_xcnt") == sum(k.after.waits for k in rewrite.report.kernels)
    return rewrite.report.kernels[0], assembly


def actions(kernel):
    return {access.action for access in kernel.accesses}


def details(kernel):
    return " ".join(access.detail for access in kernel.accesses)


@pytest.mark.parametrize(
    ("rows", "access", "loop"),
    [
        (4, "load", False),
        (64, "load", False),
        (16, "load", True),
        (16, "fill", True),
        (8, "copy", True),
    ],
)
def test_most_waits_go_at_the_same_occupancy(llc, rows, access, loop):
    kernel, _ = rewritten(llc, row_kernel(rows, access, loop=loop))
    assert kernel.after.base_waits <= kernel.before.base_waits / 5 > 0
    assert kernel.after.weighted_waits <= kernel.greedy.weighted_waits
    assert kernel.after.occupancy == kernel.before.occupancy


def test_renaming_is_preferred_and_adds_nothing(llc):
    kernel, assembly = rewritten(llc, row_kernel(8))
    assert actions(kernel) == {"renamed"}
    assert (kernel.added_instructions, kernel.after.vgprs) == (0, kernel.before.vgprs)
    assert "v_mad" not in assembly


@pytest.mark.parametrize(
    ("element", "size"),
    [("i8", 1), ("i16", 2), ("float", 4), ("<2 x float>", 8), ("<4 x float>", 16)],
)
def test_conversion_scales_by_the_access_size(llc, element, size):
    kernel, assembly = rewritten(llc, row_kernel(6, "copy", element=element), "convert")
    converted = sum(access.action == "converted" for access in kernel.accesses)
    assert kernel.addresses_checked == converted > 0
    assert re.findall(r"v_mad_nc_i64_i32 \S+ \S+ (\d+),", assembly) == [str(size)] * converted


def test_a_zero_offset_becomes_a_copy(llc):
    kernel, assembly = rewritten(llc, row_kernel(8, "fill", loop=True, offset="zero"), "convert")
    assert kernel.addresses_checked > 4
    assert len(re.findall(r"v_mov_b64\S* v\S+ s\[", assembly)) > 4


def test_a_wrong_scale_is_caught(llc, monkeypatch):
    monkeypatch.setitem(accesses._BYTES, "DWORD", 2)
    with pytest.raises(InternalError, match="has another address"):
        rewritten(llc, row_kernel(4), "convert")


def test_a_kernel_at_its_vgpr_limit_is_not_converted(llc):
    takes_v63 = 'call void asm sideeffect "", "~{v63}"()'  # one more VGPR would cost waves
    limited = row_kernel(8).replace("done:\n", f"done:\n{takes_v63}\n")
    for method in ("convert", "greedy"):
        kernel, assembly = rewritten(llc, limited, method)
        assert actions(kernel) == {"skipped"}
        assert "at its VGPR limit" in details(kernel)
        assert "v_mad" not in assembly
    assert actions(rewritten(llc, limited)[0]) == {"renamed"}


def test_renaming_stays_under_a_stated_sgpr_limit(llc):
    kernel, assembly = rewritten(llc, row_kernel(16, extra='"amdgpu-num-sgpr"="24"'), "rename")
    assert kernel.after.waits < kernel.before.waits
    assert max(map(int, re.findall(r"s\[\d+:(\d+)\]", assembly))) < 22


def test_a_base_redefined_beyond_the_window_is_not_converted(llc):
    kernel, _ = rewritten(llc, row_kernel(8), "convert", window=0)
    assert actions(kernel) == {"skipped"}
    assert "beyond the window" in details(kernel)


def test_a_longer_kill_distance_keeps_more_addresses_live(llc):
    text = row_kernel(16, element="float")
    near, far = (rewritten(llc, text, "greedy", kill_distance=n)[0].after for n in (2, 64))
    assert near.vgprs < far.vgprs
    assert near.waits > far.waits


def test_a_kernel_that_spills_sgprs_is_rewritten(llc):
    kernel, assembly = rewritten(llc, row_kernel(64, loop=True, bases="stride", element="float"))
    assert "v_writelane" in assembly
    assert kernel.after.waits <= kernel.before.waits / 5


def test_a_kernel_with_a_call_is_only_renamed(llc):
    text = row_kernel(8).replace("done:\n", "done:\ncall void @other()\n")
    kernel, _ = rewritten(llc, text + "define weak hidden void @other() { ret void }\n")
    assert kernel.after.base_waits < kernel.before.base_waits
    assert "converted" not in actions(kernel)

    kernel, _ = rewritten(llc, text + "declare void @other()\n")
    assert kernel.after == kernel.before
    assert "could not be executed" in details(kernel)


def test_each_kernel_of_a_module_is_rewritten(llc):
    second = row_kernel(6).replace("@rows", "@more").partition("\n")[2]
    rewrite = rewrite_xcnt(module_of(row_kernel(8) + second), llc, GFX1250, Deadline.after(30))
    assert [(k.name, k.after.base_waits) for k in rewrite.report.kernels] == [
        ("rows", 0),
        ("more", 0),
    ]
    shown = "\n".join(map(str, lines_of(xcnt_report(rewrite.report), 80)))
    assert re.search(r"in rows.*greedy rule.*renamed.*in more", shown, re.DOTALL)


def test_it_continues_from_scheduled_mir(llc):
    module = replace(module_of(row_kernel(8)), options=("-enable-post-misched=0",))
    other = module_of(row_kernel(5))
    scheduled = restartable(llc.compile(other, "-stop-after=machine-scheduler"))
    rewrite = rewrite_xcnt(module, llc, GFX1250, Deadline.after(30), mir=scheduled)
    assert rewrite.mir.count("GLOBAL_LOAD") == scheduled.count("GLOBAL_LOAD")
    assert rewrite.report.changed
    assert rewrite.report.kernels[0].after.base_waits == 0


def test_with_no_time_nothing_changes(llc):
    kernel, _ = rewritten(llc, row_kernel(8), seconds=0)
    assert kernel.after == kernel.before
    assert "time ran out" in details(kernel)


def test_other_cpus_and_bad_options_need_no_llc():
    module, deadline = module_of(row_kernel(4)), Deadline.after(1)
    assert rewrite_xcnt(module, None, load_machine("gfx942"), deadline) is None
    with pytest.raises(InputError, match="did you mean 'rename'"):
        rewrite_xcnt(module, None, GFX1250, deadline, "renam")
    with pytest.raises(InputError, match="negative"):
        rewrite_xcnt(module, None, GFX1250, deadline, window=-1)


def test_a_rewrite_that_runs_differently_is_not_given_out(llc, monkeypatch):
    monkeypatch.setattr(
        "wavesched.checks.gate.Gate.execute", lambda *_: Ruling("different", ["a word"])
    )
    kernel, _ = rewritten(llc, row_kernel(8))
    assert kernel.after == kernel.before
    assert "the rewrite was rejected: a word" in details(kernel)
