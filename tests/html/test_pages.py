"""The HTML reports, as headless Chromium shows them."""

import json
import re

import pytest
from input.samples import invoke
from support import EXAMPLES, KERNELS, TRITON_NAME

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.ir.profile import profile_of
from wavesched.model.timing.finished_timeline import FinishedTimelines
from wavesched.model.timing.score import score_assembly
from wavesched.toolchain.embedded import compile_embedded

HOSTILE = '</script><img src=x onerror="window.hit=1"><!--{{7*7}}&amp;'
NO_SEARCH = "--time-limit", 0


def saved(path, **fields):
    path.write_text(json.dumps({"cpu": "gfx942"} | fields))
    return path


def point_at(page, track, lane, cycle):
    """Move the mouse to the middle of a cycle, and return that place on the canvas."""
    x, y = page.evaluate(
        "([track, lane, cycle]) => [chart.x(cycle + 0.5), chart.y(chart.tracks[track], lane) + 9]",
        [track, lane, cycle],
    )
    page.hover("#timeline", position={"x": x, "y": y})
    return {"x": x, "y": y}


def colour_at(page, place):
    pixel = page.evaluate("({x, y}) => [...chart.pen.getImageData(x, y, 1, 1).data]", place)
    return "#" + bytes(pixel[:3]).hex()


def colour_named(page, name):
    return page.evaluate("(name) => chart.colour(name)", name)


def luminance(page, part):
    colour = page.evaluate("(part) => getComputedStyle(document.body)[part]", part)
    return sum(map(int, re.findall(r"\d+", colour))) / (3 * 255)


@pytest.fixture
def stalling(tmp_path):
    """In source order, `use` waits for `load` at once, and `other` comes too late to help."""
    instructions = [
        {"id": "load", "class": "valu", "text": "v_first"},
        {"id": "use", "class": "valu", "text": "v_second"},
        {"id": "other", "class": "salu", "text": "s_third"},
    ]
    edges = [{"from": "load", "to": "use", "latency": 10}]
    return saved(tmp_path / "stalling.json", instructions=instructions, edges=edges)


def test_hovering_names_the_instruction_and_the_cause_of_its_stall(report_of, stalling):
    page = report_of("compare", stalling)
    assert page.locator(".figure").all_inner_texts() == ["12", "11", "1.091", "1 of 1"]
    assert "estimated" in page.inner_text("header")
    place = point_at(page, 0, "stalls", 7)
    assert "v_second" in page.inner_text("#tip")
    assert "held up 9 by latency of load" in page.inner_text("#tip")
    page.click("#timeline", position=place)
    assert page.locator(".chosen .text").all_inner_texts() == ["v_second", "v_second"]
    page.hover("h1")
    assert page.is_hidden("#tip")


def test_bars_are_drawn_in_light_and_in_dark(report_of, stalling):
    page, seen = report_of("compare", stalling), set()
    for scheme, sign in ("light", 1), ("dark", -1):
        page.emulate_media(color_scheme=scheme)
        place = point_at(page, 0, "stalls", 7)
        page.hover("h1")
        assert colour_at(page, place) == colour_named(page, "dependence")
        assert sign * (luminance(page, "backgroundColor") - luminance(page, "color")) > 0.7
        seen.add(colour_at(page, place))
    assert len(seen) == 2


@pytest.mark.parametrize("command", ["compare", "pipeline"])
def test_users_text_stays_text(report_of, tmp_path, command):
    instructions = [
        {"id": HOSTILE, "class": "mfma", "text": HOSTILE},
        {"id": "__proto__", "class": "valu"},
    ]
    file = tmp_path / "<img src=x onerror=hit=1>.json"
    saved(file, name=HOSTILE, instructions=instructions, groups=[{"mask": "mfma"}])
    page = report_of(command, file)
    point_at(page, 0, "matrix", 0)
    for place in "#tip", "#listings", "#region", "#report":
        assert HOSTILE in page.text_content(place)
    assert file.name in page.inner_text("h1")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hit") is None


def test_one_of_3000_instructions_can_be_reached(report_of, tmp_path):
    instructions = [{"id": f"n{k}", "class": "valu", "text": f"v_op{k}"} for k in range(3000)]
    edges = [{"from": f"n{k}", "to": f"n{k + 1}", "latency": 2} for k in range(2999)]
    file = saved(tmp_path / "long.json", instructions=instructions, edges=edges)
    page = report_of("compare", file, *NO_SEARCH)
    assert page.inner_text("#shown") == "cycles 0 to 5999 of 5999"
    for _ in range(7):
        page.click("#zoom-in")
    page.locator("#listings li").nth(2500).click()
    assert page.inner_text("#shown") == "cycles 4977 to 5023 of 5999"
    place = point_at(page, 1, "vector", 5002)
    assert "v_op2501" in page.inner_text("#tip")
    assert colour_at(page, place) == colour_named(page, "vector")
    page.fill("#search", "v_op2500")
    assert colour_at(page, place) != colour_named(page, "vector")
    page.press("#timeline", "ArrowLeft")
    assert page.inner_text("#shown") == "cycles 4965 to 5012 of 5999"
    page.click("#fit")
    assert page.inner_text("#shown") == "cycles 0 to 5999 of 5999"


def test_pipeline_shows_which_group_an_instruction_fills(report_of):
    page = report_of("pipeline", KERNELS / "pipeline_missed.ll", "--time-limit", 300)
    assert page.locator("#listings h2").count() == 3
    point_at(page, 1, "groups", 0)
    assert "fills group 1 of sync 0 (ds_read)" in page.inner_text("#tip")
    assert re.search(r"live after it: .*\d+ VGPRs", page.inner_text("#tip"))


def test_optimize_draws_each_part_of_the_finished_code(report_of, llc):
    page = report_of("optimize", EXAMPLES / "gemm.ll", *NO_SEARCH)
    assert "(loop)" in page.locator("#region option").first.inner_text()
    assert "s_waitcnt" in page.text_content("#listings")
    assert "s_load_dword" not in page.text_content("#listings")
    page.select_option("#region", index=1)
    assert "s_load_dword" in page.text_content("#listings")


def test_finished_timelines_agree_with_the_score():
    assembly = compile_embedded(load_module(EXAMPLES / "gemm.ll")).text
    score = score_assembly(assembly, machine := load_machine("gfx942"))
    timelines = FinishedTimelines(profile_of(read_program(assembly).functions[0]), machine)
    for loop in score.loops:
        schedule = timelines.schedule(loop.id)
        stalls = sum(stall.cycles for issue in schedule for stall in issue.stalls)
        assert stalls + loop.nops + loop.waits == sum(loop.stalls.values())
        assert 0 < max(issue.live.get("vgpr", 0) for issue in schedule) <= score.vgprs


def test_tune_plots_wins_to_the_left_and_losses_to_the_right(report_of, tmp_path):
    def trade(name, fewer_instructions, fewer_registers):
        costs = {"insns": 1, "num_regs": 9}, {"insns": 9, "num_regs": 1}
        measured = zip(costs, (fewer_instructions, fewer_registers), strict=True)
        candidates = [{"name": f"c{m}", "cost": cost, "measured": m} for cost, m in measured]
        return {"name": name, "candidates": candidates}

    file = saved(tmp_path / "loops.json", loops=[trade(HOSTILE, 100, 50), trade("b", 100, 125)])
    page = report_of("lsr", "tune", file)
    plot = page.locator(".plots figure", has_text="against gfx9")
    assert HOSTILE in plot.locator(".win").text_content()
    assert "-50.0%" in plot.locator(".win").inner_text()
    assert "+25.0%" in plot.locator(".loss").inner_text()
    win, loss = (plot.locator(f".{side} i").bounding_box() for side in ("win", "loss"))
    assert win["x"] + win["width"] == pytest.approx(loss["x"], abs=1)
    assert win["width"] == pytest.approx(2 * loss["width"], abs=1)
    assert page.locator("img").count() == 0


def assembly(tmp_path, body, name="k"):
    """A kernel that is one loop."""
    lines = [f"{name}:", ".LBB0_1:", *body, "s_cbranch_scc1 .LBB0_1", "s_endpgm"]
    path = tmp_path / "kernel.s"
    path.write_text('.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n' + "\n".join(lines) + "\n")
    return path


def found(page, query):
    page.fill("#search", query)
    return page.locator("li.found .opcode").all_inner_texts()


def pipelines_in(tmp_path, *functions):
    """Copies of a kernel whose pipeline LLVM misses, each with a name and one change."""
    head, define, rest = (KERNELS / "pipeline_missed.ll").read_text().partition("define ")
    body, end, tail = rest.partition("\n}\n")
    copies = (
        define + body.replace("@pipeline_missed", f"@{name}").replace(*change) + end
        for name, change in functions
    )
    (path := tmp_path / "kernels.ll").write_text(head + "".join(copies) + tail)
    return path


def test_a_register_is_found_whole_and_in_ranges(report_of, tmp_path):
    body = [
        "v_mov_b32 v102, v110",
        "v_mfma_f32_32x32x8_f16 v[0:15], v[20:21], v[22:23], v[0:15]",
        "v_not_b32 v16, v1",
        "s_mov_b32 s1, 0",
    ]
    page = report_of("analyze", assembly(tmp_path, body))
    mfma = "v_mfma_f32_32x32x8_f16"
    assert found(page, "v1") == found(page, " V1 ") == [mfma, "v_not_b32"]
    assert page.inner_text("#count").startswith("Found 2 in predicted")
    assert found(page, "v[16:19]") == ["v_not_b32"]
    assert found(page, "s1") == ["s_mov_b32"]
    assert found(page, "mfma") == [mfma]
    assert (found(page, "v17"), page.inner_text("#count")) == ([], "Found none.")
    assert (found(page, ""), page.inner_text("#count")) == ([], "")


def test_registers_of_mir_are_found(report_of, tmp_path):
    texts = "%1 = V_A %12.sub0", "%10 = V_B %1.sub1", "$vgpr0_vgpr1 = V_C $vgpr10"
    instructions = [{"id": f"i{k}", "class": "valu", "text": t} for k, t in enumerate(texts)]
    page = report_of("solve", saved(tmp_path / "mir.json", instructions=instructions))
    assert sorted(found(page, "%1")) == ["V_A", "V_B"]
    assert found(page, "v1") == found(page, "$vgpr1") == found(page, "i2") == ["V_C"]


def test_what_a_tooltip_cites_can_be_found(report_of, tmp_path):
    body = ["ds_read_b32 v1, v0", "s_waitcnt lgkmcnt(0)", "v_not_b32 v2, v1"]
    page = report_of("solve", assembly(tmp_path, body + ["v_not_b32 v2, v2"] * 40))
    stall = page.evaluate("chart.tracks[0].bars.find((bar) => bar.colour === 'lds-memory').start")
    point_at(page, 0, "stalls", stall + 1)
    assert "lgkmcnt of line 4 (ds_read_b32)" in page.inner_text("#tip")
    assert found(page, "line 4") == ["ds_read_b32"]  # and not lines 40 to 46
    page.press("#search", "Enter")
    assert page.inner_text(".chosen .place") == "line 4"


def test_each_memory_has_a_labelled_total(report_of, tmp_path):
    body = [
        *("global_load_dword v1, v[2:3], off", "s_waitcnt vmcnt(0)"),
        *("ds_read_b32 v4, v1", "s_waitcnt lgkmcnt(0)", "v_readfirstlane_b32 s2, v4"),
        *("s_load_dword s3, s[0:1], s2", "s_waitcnt lgkmcnt(0)", "v_add_u32 v2, s3, v2"),
    ]
    for command, *options in ["solve"], ["analyze", "--waves", 1]:
        page = report_of(command, assembly(tmp_path, body), *options)
        totals = dict(text.rsplit(" ", 1) for text in page.locator(".total").all_inner_texts())
        assert int(totals["global memory"]) > int(totals["LDS"]) > 0
        assert int(totals["scalar memory"]) > 0


def test_pipeline_says_which_groups_are_unfilled_and_why(report_of, tmp_path):
    too_many = "barrier(i32 8, i32 1,", "barrier(i32 8, i32 2,"
    page = report_of("pipeline", pipelines_in(tmp_path, ("a", ("", "")), ("b", too_many)))
    for index, entry in enumerate(page.locator("#region option").all_inner_texts()):
        page.select_option("#region", index=index)
        filled, slots = map(int, re.search(r"missed, (\d+) of (\d+) slots", entry).groups())
        rows = [row.split("\t") for row in page.locator("#pipelines tr").all_inner_texts()[1:]]
        counts = [map(int, row[2].split(" of ")) for row in rows]
        assert sum(size - taken for taken, size in counts) == slots - filled > 0
        reasons = " ".join(row[4] for row in rows)
        assert "LLVM missed it" in reasons
        assert ("ask for 8 of these; the region has 4" in reasons) == entry.endswith("b")
    assert index == 1


def test_the_hottest_pipeline_comes_first(report_of, tmp_path):
    file = pipelines_in(tmp_path, ("cold", ("", "")), ("hot", ("", "")))
    cold, hot = file.read_text().split("@hot")
    hot = (
        hot.replace(" noalias", "")
        .replace("entry:\n", "entry:\n  br label %again\nagain:\n")
        .replace(
            "ret void",
            "%more = load volatile i1, ptr addrspace(1) poison\n"
            "  br i1 %more, label %again, label %end\nend:\n  ret void",
        )
    )
    file.write_text(f"{cold}@hot{hot}")
    entries = report_of("pipeline", file).locator("#region option").all_inner_texts()
    assert [entry.split()[-1] for entry in entries] == ["hot", "cold"]


def test_at_900_pixels_opcodes_and_cycles_stay_in_sight(report_of, tmp_path):
    page = report_of("pipeline", pipelines_in(tmp_path, (TRITON_NAME, ("", ""))))
    page.set_viewport_size({"width": 900, "height": 900})
    overhangs = page.eval_on_selector_all(
        ".opcode",
        """all => all.map(opcode => opcode.getBoundingClientRect().right - Math.min(
            ...[".text", "ol"].map(box => opcode.closest(box).getBoundingClientRect().right)))""",
    )
    assert len(overhangs) == 3 * 8
    assert max(overhangs) < 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 900
    entry = page.locator("#region option").first.inner_text()
    assert re.match(r"bb\.0\.1 · missed, .* cycles · _gemm_kernel_BLOCK.*\.\.\..*_LAST$", entry)
    assert entry.index("cycles") < 60


def test_a_bar_is_labelled_with_its_opcode(report_of, tmp_path):
    texts = {
        "v_cvt_f32_f16_sdwa v1, v2 dst_sel:DWORD src0_sel:WORD_1": "v_cvt_f32_f16_sdwa",
        "undef %1.sub0:vreg_64 = nnan V_ADD_F32_e32 %2, %3": "v_add_f32_e32",
        "DS_WRITE_B32 %1, %2": "ds_write_b32",
    }
    instructions = [{"id": f"n{k}", "class": "valu", "text": t} for k, t in enumerate(texts)]
    page = report_of("solve", saved(tmp_path / "sdwa.json", instructions=instructions))
    assert set(page.evaluate("chart.tracks[0].bars.map(bar => bar.label)")) == set(texts.values())


def test_after_back_the_menu_and_the_chart_agree(report_of, tmp_path):
    page = report_of("analyze", assembly(tmp_path, ["v_not_b32 v1, v1"]))
    page.select_option("#region", index=1)
    for leave, come_back in (lambda: page.goto("about:blank"), page.go_back), (list, page.reload):
        leave()
        come_back()
        assert page.input_value("#region").startswith("outside loops")
        assert page.locator("#listings .opcode").all_inner_texts() == ["s_endpgm"]


def test_the_keys_work_at_once_but_not_in_the_search_box(report_of, tmp_path):
    instructions = [{"id": f"n{k}", "class": "salu"} for k in range(64)]
    page = report_of("solve", saved(tmp_path / "row.json", instructions=instructions))
    for key, shown in ("+", "16 to 48"), ("ArrowRight", "24 to 56"), ("0", "0 to 64"):
        page.keyboard.press(key)
        assert page.inner_text("#shown") == f"cycles {shown} of 64"
    page.press("#search", "+")
    assert (page.inner_text("#shown"), page.input_value("#search")) == ("cycles 0 to 64 of 64", "+")


def test_tune_labels_its_winner(report_of):
    file = EXAMPLES / "lsr_candidates.json"
    first, *others = json.loads(invoke("lsr", "tune", file, "--json")[1])["winner"]["keys"]
    page = report_of("lsr", "tune", file)
    tile = page.locator(".tiles div").first.inner_text().split("\n")
    assert tile == ["winner", f"{first} first", f"then {', '.join(others)}"]
    assert page.inner_text("tr.bold").startswith(f"winner\t{', '.join([first, *others])}")


@pytest.mark.parametrize("command", ["solve", "compare", "analyze"])
def test_a_page_says_how_many_regions_it_leaves_out(report_of, tmp_path, command):
    loops = "".join(
        f".L{k}:\nv_not_b32 v1, v1\ns_add_u32 s0, s0, 1\ns_cbranch_scc1 .L{k}\n" for k in range(50)
    )
    page = report_of(command, assembly(tmp_path, [loops]))
    shown = page.locator("#region option").count()
    total = re.search(rf"the hottest {shown} of (\d+)", page.inner_text("#left-out"))[1]
    assert shown < 50 <= int(total)
    assert not report_of(command, assembly(tmp_path, ["s_not_b32 s0, s0"] * 2)).inner_text(
        "#left-out"
    )


def test_optimize_leads_with_clocks(report_of, llc):
    page = report_of("optimize", KERNELS / "nops_fillable.ll", *NO_SEARCH)
    for first in ".tiles div", "#answer", "#region option", ".heading b":
        assert " clocks" in page.locator(first).first.inner_text().replace("\n", " ")
