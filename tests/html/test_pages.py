"""The HTML reports, as headless Chromium shows them."""

import json
import re

import pytest
from support import EXAMPLES, KERNELS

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
