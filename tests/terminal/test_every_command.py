"""What holds for the text of every command, on kernels with long names in a long path."""

import io
import re
import shutil
import sys
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout

import pytest
import typer
from support import EXAMPLES, KERNELS, TRITON_NAME, ck_symbol, run, unwrapped

import wavesched
from wavesched.cli.app import app
from wavesched.cli.main import main
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.toolchain.embedded import compile_embedded

SYMBOLS = ck_symbol(128), ck_symbol(256), TRITON_NAME
QUICK = "--effort 0"
# A command line, with @ for the folder, and how its output starts.
REPORTS = {
    "analyze @/k.s": r".*: [\d,]+ clocks per wave",
    "analyze @/k.s @/wrong.s": "The two files differ|Take the|Keep the",
    "analyze @/finished": r"\d of 6 kernels could gain",
    f"optimize @/k.s -o @/out.s {QUICK}": r"Unchanged from|[\d.]+ times as fast",
    f"optimize @/finished -o @/out {QUICK}": r"\d of 2 files got faster",
    "verify @/k.s @/wrong.s": "3 kernels on gfx942: 3 different",
    "hazards @/wrong.s": r"\d+ violations in",
    "hazards @/finished": r"\d+ violations in 1 of 2 files",
    f"pipeline @/k.ll --suggest {QUICK}": "3 pipelines: ",
    f"pipeline @/ir {QUICK}": "6 pipelines: ",
    f"solve @/k.ll --timeline {QUICK}": "The best schedules take",
    f"solve @/k.s --timeline {QUICK}": "The best schedules take",
    f"compare @/k.ll {QUICK}": r"LLVM takes \d+ cycles",
    f"compare @/ir {QUICK}": r"LLVM takes \d+ cycles",
    "extract @/k.ll -o @/regions": r"Wrote \d regions",
    "check @/k.ll @/backwards.json": r"invalid: \d+ violations",
    "lsr rank @/rows.ll --formulae": "Loop loop in kernel_gemm.* comes first",
    "lsr tune @/measured.json": "The data cannot tell",
}
WITHOUT_REPORT = {"schema", "lsr schema", "lsr extract", "cc", "triton"}  # JSON, or another's text
ERRORS = [
    "analyze @/missing.s",
    "hazards @/k.ll",
    f"solve @/k.ll --function {TRITON_NAME}x",
    f"verify @/k.s @/k.s --function {ck_symbol(512)}",
    "optimize @/k.s -o @/no/such/folder.s",
    "pipeline @/k.ll --fail-on something-that-is-no-verdict-and-makes-a-long-message",
    "compare @/k.ll --no-such-option",
    "lsr rank @/k.s",
    "cc",
]


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands_of(typer.main.get_command(app)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, llc):
    root = tmp_path_factory.mktemp("wide") / "a build of ours" / ("deeply-nested-" * 4 + "kernels")
    for own in "ir", "finished":
        (root / own).mkdir(parents=True)
    head, define, rest = (KERNELS / "pipeline_missed.ll").read_text().partition("define ")
    body, end, tail = rest.partition("\n}\n")
    copies = (define + body.replace("@pipeline_missed", f"@{name}") + end for name in SYMBOLS)
    (root / "k.ll").write_text(head + "".join(copies) + tail)
    (root / "k.s").write_text(assembly := compile_embedded(load_module(root / "k.ll")).text)
    (root / "wrong.s").write_text(re.sub(r"\ts_waitcnt.*\n", "", assembly))
    rows = (EXAMPLES / "lsr_rows.ll").read_text()
    (root / "rows.ll").write_text(rows.replace("@rows", f"@{SYMBOLS[0]}"))
    shutil.copy(EXAMPLES / "lsr_candidates.json", root / "measured.json")
    for name, copy in ("k.ll", "ir/a.ll"), ("k.ll", "ir/b.ll"):
        shutil.copy(root / name, root / copy)
    for name in "k.s", "wrong.s":
        shutil.copy(root / name, root / "finished")
    result = wavesched.solve(root / "k.ll", effort=0)
    for region in result.regions:
        ids = [issue.id for issue in region.schedule]
        for issue, other in zip(region.schedule, reversed(ids), strict=True):
            issue.id = other
    (root / "backwards.json").write_text(result.model_dump_json())
    return root


@pytest.fixture
def printed(monkeypatch):
    """Runs a command line in this process. Gives its status, its output and its log."""

    def ran(line, folder="", columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr("gc.set_threshold", lambda *_: None)
        words = (word.replace("@", str(folder)) for word in line.split())
        monkeypatch.setattr(sys, "argv", ["wavesched", *words])
        out, log = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(log), pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, out.getvalue(), log.getvalue()

    return ran


def assert_readable(text, folder):
    for line in text.splitlines():
        is_lone_path = re.fullmatch(rf" *{re.escape(str(folder))}\S*", line)
        assert len(line) <= 80 or is_lone_path, line
    assert text.count(folder.parts[-3]) == text.count(str(folder)), "a path was split"
    assert not re.search(r"(?<!/)_ZN", text), "a name is mangled"
    without_ir_types = re.sub(r"(call void|zext|sext|trunc)\s[^()]*[()][^)]*|to\s+i\d+", "", text)
    assert not re.search(r"(?<!%)\bi\d+\b", without_ir_types), "an instruction is named by its id"


def words_in(text):
    """But for names, which are cut to fit, and the rules under headings."""
    return {
        w for w in text.split() if not re.search(r"\.\.\.|─|kernel_gemm|_gemm_k|^\d+\.\d\d$", w)
    }


def test_every_command_is_covered():
    covered = {name for name in COMMANDS if any(line.startswith(f"{name} ") for line in REPORTS)}
    assert covered == COMMANDS.keys() - WITHOUT_REPORT


@pytest.mark.parametrize("line", REPORTS)
def test_a_report_leads_with_its_answer_and_fits(printed, folder, line):
    _, brief, log = printed(line, folder)
    _, whole, _ = printed(f"{line} --verbose", folder)
    _, wide, _ = printed(f"{line} --verbose", folder, columns=2000)
    for text in brief, whole:
        assert re.match(REPORTS[line], unwrapped(text)), text + log
        assert_readable(text + log, folder)
    assert words_in(whole) == words_in(wide), "a word was split or lost"
    caveats = re.findall(r"^(?:warning|[Nn]ote|cut short|Not checked):(?:.*: )?(.*)", wide, re.M)
    caveats += [one for one in wide.splitlines() if re.search("estimate|assumed|not a proof", one)]
    assert [caveat for caveat, times in Counter(caveats).items() if times > 1] == []


@pytest.mark.parametrize("line", ERRORS)
def test_an_error_fits(printed, folder, line):
    status, output, log = printed(line, folder)
    assert (status, output, log.count("wavesched:")) == (2, "", 1), log
    assert_readable(log, folder)
    assert words_in(log) == words_in(printed(line, folder, columns=2000)[2])


@pytest.mark.parametrize("name", ["", "lsr", *COMMANDS])
def test_help_fits_in_whole_words_and_sentences(printed, name):
    status, text, _ = printed(f"{name} --help")
    assert status == 0
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"\w-$|[a-z]\.\.\.$", text, re.M), "a word or a summary was cut"
    for parameter in COMMANDS[name].params if name in COMMANDS.keys() - {"cc"} else ():
        assert parameter.hidden or re.fullmatch(r"[A-Z].*\.", parameter.help), parameter.name


def test_a_log_is_80_columns_wide(folder, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    done = run("hazards", folder / "wrong.s")
    assert "missing" in done.stdout
    assert_readable(done.stdout, folder)


def test_an_error_in_a_log_is_one_line(folder, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    (line,) = run("analyze", folder / "missing.s").stderr.splitlines()
    assert str(folder / "missing.s") in line


@pytest.mark.parametrize(
    "command",
    ["analyze @/k.s", "verify @/k.s @/k.s", f"solve @/k.ll {QUICK}", f"optimize @/k.s {QUICK}"],
)
def test_function_takes_the_name_that_a_report_shows(printed, folder, command):
    name = "kernel_gemm_xdl_cshuffle_v3<256,256,128,64,...>"
    by_name, by_symbol = (
        printed(f"{command} --function {one}", folder) for one in (name, SYMBOLS[1])
    )
    assert by_name[:2] == by_symbol[:2]
    assert by_name[0] == 0


def test_a_conflict_names_instructions_by_text_and_source_line(printed, tmp_path):
    """Each MFMA needs its load, so asking for the MFMAs first is impossible."""
    ir = (KERNELS / "pipeline_missed.ll").read_text()
    ir = re.sub(r"barrier\(i32 (8|256),", lambda m: f"barrier(i32 {264 - int(m[1])},", ir)
    ir = re.sub(r"^(define .*) \{", r"\1 !dbg !103 {", ir, flags=re.M)
    ir = re.sub(r"^(  %.* = .*(?:mfma|load).*)", r"\1, !dbg !104", ir, flags=re.M)
    (tmp_path / "k.ll").write_text(f"""{ir}
!llvm.dbg.cu = !{{!100}}
!llvm.module.flags = !{{!102}}
!100 = distinct !DICompileUnit(language: DW_LANG_C, file: !101, emissionKind: LineTablesOnly)
!101 = !DIFile(filename: "src/gemm.hip", directory: "/")
!102 = !{{i32 2, !"Debug Info Version", i32 3}}
!103 = distinct !DISubprogram(name: "k", file: !101, spFlags: DISPFlagDefinition, unit: !100)
!104 = !DILocation(line: 42, scope: !103)
""")
    _, text, log = printed("pipeline @/k.ll", tmp_path)
    assert re.search(r"`%\S+ = V_MFMA[^`]*` at gemm\.hip:42 in group", unwrapped(text)), text + log
