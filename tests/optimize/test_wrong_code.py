"""Inputs on which a route through `optimize` can give wrong code.

Each test states the right result, and asks it of every candidate that could be written.
"""

import re

import pytest
from contests import held, module_contests
from support import KERNELS

import wavesched
from wavesched.checks.hazards import check_program
from wavesched.formats.asm.reader import read_program
from wavesched.jobs.optimize.finalists import result_of

FAULTS = KERNELS / "wrong_code"


def outputs(llc, name, cpu=None, folder=FAULTS):
    """llc's own assembly, and the whole module with each candidate that passes the gate."""
    contests = module_contests(llc, folder / f"{name}.ll", cpu)
    texts = [contests.gate.assembly]
    for function in contests.gate.program.functions:
        contest = held(contests, function.name)
        assert contest.remarks.bugs == []
        for candidate in contest.best(len(contest.entries)):
            if not contest.ruling(candidate).faults:
                texts.append(contests.build([result_of(contest, [candidate])], 0).assembly)
    for text in texts:
        assert check_program(read_program(text), contests.gate.machine).violations == []
    return list(dict.fromkeys(texts))


def code_of(text, function="k"):
    return [op.text for op in read_program(text).function(function).ops()]


def descriptors(texts, field, kernel="k"):
    return {read_program(text).function(kernel).descriptor[field] for text in texts}


def test_an_lds_write_is_awaited_before_the_next_barrier(llc):
    texts = outputs(llc, "lds_race", "gfx942")
    assert len(texts) > 1
    for text in texts:
        loop = text.partition("Loop Header")[2].partition("s_cbranch")[0]
        after_write = (loop + loop).partition("ds_write")[2].partition("s_barrier")[0]
        assert "lgkmcnt(0)" in after_write


def test_a_private_array_is_read_where_it_was_written(llc):
    for text in outputs(llc, "stack_block"):
        assert "0x2120" in text
        assert not re.search("0x211[04]", text)


def test_scratch_covers_a_callee_that_realigns_its_stack(llc):
    texts = outputs(llc, "realign")
    assert len(texts) > 1
    assert descriptors(texts, "private_segment_fixed_size") == {544}
    assert {re.search(r" \.private_segment_fixed_size: (\d+)", t)[1] for t in texts} == {"544"}


def test_no_vgpr_is_copied_above_an_exec_restore(llc):
    for text in outputs(llc, "lr_split"):
        for above in re.findall(r"; %join\d*\n((?:\t.*\n|\s+;.*\n)*?)\ts_or_b32 exec_lo", text):
            assert not re.search(r"v_(dual_)?mov_b32|scratch_", above)


def test_both_halves_of_a_pair_are_written(llc):
    for text in outputs(llc, "stale_undef"):
        assert "v_mov_b32_e32 v2, v21" in code_of(text, "pair")


def test_no_load_comes_between_a_replay_guard_and_its_atomic(llc):
    texts = outputs(llc, "xcnt_atomic")
    assert len(texts) > 1
    for text in texts:
        guarded = text.partition("global_atomic")[0].rpartition("buffer_load")[2]
        assert re.search(r"s_wait_(xcnt|loadcnt) 0x0", guarded)


def test_named_barriers_stay_in_the_descriptor(llc):
    assert descriptors(outputs(llc, "named_barrier"), "named_barrier_count") == {2}


@pytest.mark.parametrize("system", ["mesa-mesa3d", "amd-amdpal"])
def test_padded_user_sgprs_stay_on_other_systems(llc, tmp_path, system):
    source = (FAULTS / "user_sgprs_mesa3d.ll").read_text().replace("mesa-mesa3d", system)
    (tmp_path / "k.ll").write_text(source)
    setting = re.compile(r"COMPUTE_PGM_RSRC2:USER_SGPR: (\d+)")
    assert {setting.search(text)[1] for text in outputs(llc, "k", folder=tmp_path)} == {"13"}


def test_the_time_is_used_only_after_its_hand_written_wait(llc):
    for text in outputs(llc, "asm_memtime"):
        register = re.search(r"s_memtime s\[(\d+):", text)[1]
        before_wait = text.partition("s_memtime")[2].partition("s_waitcnt lgkmcnt(0)")[0]
        assert not re.search(rf"\bs{register}\b", before_wait)


def test_each_kernel_keeps_its_wave_size(llc):
    texts = outputs(llc, "mixed_wave")
    assert descriptors(texts, "wavefront_size32", "narrow") == {1}
    assert descriptors(texts, "wavefront_size32", "wide") == {0}


def test_another_cpu_keeps_wave64(llc):
    texts = outputs(llc, "cpu_override_wave64", "gfx1101")
    assert descriptors(texts, "wavefront_size32", "wide") == {0}


def test_arguments_keep_their_names(llc):
    texts = outputs(llc, "arg_names")
    assert len(texts) > 1
    assert all(re.search(r"\.name: +tmp\n", text) for text in texts)


def test_a_buffer_offset_has_no_negative_part(llc):
    for text in outputs(llc, "buffer_offset"):
        negative = re.findall(r"v_add\w+ (v\d+), 0xffff\w+,|v_add\w+ (v\d+), -\d", text)
        for register in map("".join, negative):
            assert not re.search(rf"buffer_load_dword v\d+, {register},.* offset:", text)


def test_a_hazard_in_llvms_own_code_is_padded_and_reported(llc):
    outputs(llc, "asm_mfma")
    result = wavesched.optimize(FAULTS / "asm_mfma.ll", effort=0)
    assert any(line.startswith("padded 4 hazards in LLVM's own code") for line in result.warnings)


def test_no_lsr_is_not_offered_after_a_divergent_exit(llc):
    contest = held(module_contests(llc, FAULTS / "divergent_exit.ll", "gfx950"), "k")
    assert not {"no LSR", "-disable-lsr"} & {entry.step for entry in contest.entries}
    wrong = contest.baseline.module.with_options("-disable-lsr")
    ruling = contest.ruling(contest.build("forced", "ir", contest.baseline, wrong))
    assert ruling.verdict == "different"
    assert ruling.faults
