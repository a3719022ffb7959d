"""Thread traces, written here in the profiler's formats."""

import csv
import json

import pytest

from wavesched import InputError, analyze

HEADER = ["CodeObj", "Vaddr", "Instruction", "Hitcount", "Latency", "Stall", "Idle", "Source"]
# Four waves make 50 trips. Each row has an instruction, its runs in a wave, and its clocks in one.
CODE = [
    ("s_mov_b32 s0, 0", 1, 4),
    ("global_load_dword v1, v[2:3], off", 50, 4),
    ("s_waitcnt vmcnt(0)", 50, 1296),
    ("v_add_f32_e32 v0, v1, v1", 50, 4),
    ("s_barrier", 50, 28),
    ("s_cbranch_scc1 1", 50, 16),
    ("v_exp_f32_e32 v0, v0", 10, 20),
    ("s_cmp_lt_u32 s0, s1", 50, 4),
    ("s_cbranch_scc0 65534", 50, 8),  # never taken, so it makes no loop
    ("s_cbranch_vccnz 65527", 50, 20),
    ("s_endpgm", 1, 4),
]
MEASURED = 4 + 1296 + 4 + 28 + 16 + 20 / 5 + 4 + 8 + 20
ASSEMBLY = """.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
  s_mov_b32 s0, 0
.Lloop:
  global_load_dword v1, v[2:3], off
  s_waitcnt vmcnt(0)
  v_add_f32_e32 v0, v1, v1
  s_barrier
  s_cbranch_scc1 .Lskip
  v_exp_f32_e32 v0, v0
.Lskip:
  s_cmp_lt_u32 s0, s1
  s_cbranch_scc0 .Lskip
  s_cbranch_vccnz .Lloop
  s_endpgm
"""


def rows_of(code=CODE):
    yield [1, 256, "; k", 0, 0, 0, 0, ""]
    for index, (text, runs, clocks) in enumerate(code):
        hits = 4 * runs
        yield [1, 256 + 4 * index, text, hits, hits * (clocks - 1), 0, hits, f"k.hip:{index}"]


def write_csv(folder, rows=None, header=HEADER, encoding="utf-8"):
    path = folder / "stats_ui_output_agent_1_dispatch_1.csv"
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows([header, *(rows or rows_of())])
    return path


def write_folder(parent, lives=((0, 100),)):
    folder = parent / "ui_output_agent_1_dispatch_1"
    folder.mkdir()
    code = [[r[2], 0, line, r[7], *r[:2], *r[3:7]] for line, r in enumerate(rows_of())]
    slots = {str(slot): {"0": ["wave.json", *life]} for slot, life in enumerate(lives)}
    (folder / "code.json").write_text(json.dumps({"code": code}))
    (folder / "filenames.json").write_text(json.dumps({"wave_filenames": {"0": {"0": slots}}}))
    return folder


def only_loop(result):
    [kernel] = result.kernels
    [loop] = kernel.loops
    return loop


@pytest.mark.parametrize("form", ["csv", "folder", "output", "spelt otherwise"])
def test_every_form_gives_the_trips_and_the_measured_clocks(tmp_path, form):
    if form == "spelt otherwise":
        path = write_csv(tmp_path, header=[name.upper() for name in HEADER], encoding="utf-8-sig")
    else:
        path = {"csv": write_csv(tmp_path), "folder": write_folder(tmp_path)}.get(form, tmp_path)
    loop = only_loop(analyze(path, cpu="gfx942"))
    assert (loop.trips, loop.trips_known, loop.measured_clocks) == (50, True, MEASURED)
    assert (loop.instructions[1].measured_clocks, loop.instructions[1].source) == (1296, "k.hip:2")
    assert loop.instructions[5].clocks == pytest.approx(16 / 5, rel=0.05)
    assert loop.clocks < MEASURED / 2


def test_a_barrier_that_is_reported_twice_counts_once(tmp_path):
    rows = [[*r[:3], 2 * r[3], *r[4:]] if r[2] == "s_barrier" else r for r in rows_of()]
    assert only_loop(analyze(write_csv(tmp_path, rows))).measured_clocks == MEASURED


def test_a_label_that_the_trace_lacks_is_found_from_the_hits(tmp_path):
    code = [(text.replace("65527", "label_top"), *rest) for text, *rest in CODE]
    assert only_loop(analyze(write_csv(tmp_path, rows_of(code)))).trips == 50


def test_code_that_never_ran_may_be_left_out(tmp_path):
    rows = [row for row in rows_of() if "v_exp" not in row[2]]
    loop = only_loop(analyze(write_csv(tmp_path, rows)))
    assert (loop.trips, loop.measured_clocks) == (50, MEASURED - 4)


def test_the_timelines_give_the_waves(tmp_path):
    result = analyze(write_folder(tmp_path, [(0, 100), (0, 10), (5, 20), (100, 200)]))
    assert result.kernels[0].waves_per_simd == 3
    assert any("only 1.1 waves" in warning for warning in result.warnings)


def test_a_guessed_cpu_is_said_to_be_one(tmp_path):
    path = write_csv(tmp_path)
    assert "gfx942 is assumed" in analyze(path).warnings[0]
    (tmp_path / "7_gfx950_code_object_id_1.out").touch()
    assert (analyze(path).kernels[0].cpu, analyze(path).warnings) == ("gfx950", [])


@pytest.mark.parametrize("is_reordered", [False, True])
def test_a_trace_gives_a_build_its_trips_and_memory_times(tmp_path, is_reordered):
    lines = ASSEMBLY.splitlines()
    if is_reordered:
        lines[6], lines[7] = lines[7], lines[6] + "\n  s_nop 0"
    (path := tmp_path / "k.s").write_text("\n".join(lines))
    result = analyze(path, trace=write_csv(tmp_path))
    loop = only_loop(result)
    assert (loop.name, loop.trips, loop.measured_clocks) == (".Lloop", 50, MEASURED)
    assert result.kernels[0].waves_per_simd == 1
    assert loop.memory_scale == pytest.approx(3, rel=0.03)
    assert loop.clocks == pytest.approx(MEASURED, rel=0.02)


def test_a_trace_applies_to_a_loop_body_too(tmp_path):
    (path := tmp_path / "body.s").write_text("\n".join(text for text, _, _ in CODE[1:-1]))
    loop = only_loop(analyze(path, cpu="gfx942", trace=write_csv(tmp_path)))
    assert (loop.trips, loop.measured_clocks) == (50, MEASURED)
    assert loop.clocks == pytest.approx(MEASURED, rel=0.02)


def test_a_trace_of_other_code_is_refused(tmp_path):
    (path := tmp_path / "k.s").write_text("k:\n v_mul_f32 v0, v0, v0\n s_endpgm\n")
    with pytest.raises(InputError, match="too unlike k"):
        analyze(path, cpu="gfx942", trace=write_csv(tmp_path))


@pytest.mark.parametrize(
    ("rows", "header", "message"),
    [
        (None, ["Name", "Calls"], "line 1 has no column Vaddr"),
        ([[1, 4, "s_nop 0", "many", 0, 0, 0, ""]], HEADER, "line 2: Hitcount is 'many'"),
        ([[1, 4, "s_nop 0", -1, 0, 0, 0, ""]], HEADER, "line 2: Hitcount is '-1'"),
        ([[1, 4, "s_nop 0"]], HEADER, "line 2: expected 8 fields"),
        ([[1, 4, "s_nop 0", 0, 0, 0, 0, ""]], HEADER, "no instruction ran"),
    ],
)
def test_a_bad_csv_is_refused_with_its_line(tmp_path, rows, header, message):
    with pytest.raises(InputError, match=f"dispatch_1.csv: {message}"):
        analyze(write_csv(tmp_path, rows, header))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("code.json", '{"code": null}', "no instruction ran"),
        ("code.json", '{"code": [[1]]}', r"code\[0\]: expected a list"),
        ("code.json", "[]", "expected a list of instructions"),
        ("filenames.json", '{"wave_filenames": 3}', "expected wave_filenames"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, name, content, message):
    (write_folder(tmp_path) / name).write_text(content)
    with pytest.raises(InputError, match=message):
        analyze(tmp_path)
