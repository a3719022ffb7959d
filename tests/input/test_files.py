"""Every command, on files as people save them and on files that are no good."""

import json
import os
import re
from pathlib import Path

import pytest
from input.samples import ALL_USES, KERNEL, LOOPS, NO_SEARCH, REGION, invoke, sample, use
from support import EXAMPLES, run

from wavesched.errors import InputError
from wavesched.files import write_whole

every_use = pytest.mark.parametrize("name", ALL_USES)


@pytest.fixture(autouse=True)
def _optimize_needs_llc(request):
    if "optimize" in request.node.name:
        request.getfixturevalue("llc")


def answer(name, path):
    """Without what differs from run to run: times, and the file's own name."""
    status, output = use(name, path, "--json")
    assert status in (0, 1), output
    output = re.sub(r'"seconds": [\d.e-]+', '"seconds": 0', output)
    return json.loads(output.replace(str(path), "FILE").replace(f'"{path.stem}', '"STEM'))


@every_use
def test_a_file_from_another_system_gives_the_same_answer(name):
    plain = Path(ALL_USES[name][0])
    plain.write_text(text := sample(plain.name))
    saved = Path("Mes données", plain.stem + plain.suffix.upper())
    saved.parent.mkdir()
    expected = answer(name, plain)
    for newline in "\r\n", "\r":
        saved.write_text(text, encoding="utf-8-sig", newline=newline)
        assert answer(name, saved) == expected


@every_use
def test_a_file_that_is_no_good_is_named(name):
    own = ALL_USES[name][0]
    text, path = sample(own), Path(f"bad-{own}")
    wrong_kind = REGION if path.suffix != ".json" else KERNEL
    contents = [b"", b" \n", wrong_kind.read_bytes(), b"\x7fELF\x02\xff\0", text.encode("utf-16")]
    contents.append(f"{text}\0{text}".encode())
    if path.suffix in (".json", ".ll"):  # the other formats may end after any line
        contents.append(text[: text.rindex("}")].encode())

    def is_refused():
        status, output = use(name, path)
        return status == 2 and str(path) in output

    assert is_refused()  # it is missing
    assert use(name, Path("x" * 300 + path.suffix))[0] == 2
    for content in contents:
        path.write_bytes(content)
        assert is_refused(), content[:40]
    path.unlink()
    path.mkdir()
    assert is_refused()
    assert not [*Path().glob("out.*"), *Path().glob("padded.*"), *Path().glob("regions")]


@pytest.mark.parametrize(
    "arguments",
    [
        ("compare", REGION, "--html"),
        ("pipeline", REGION, "--html"),
        ("optimize", KERNEL, *NO_SEARCH, "-o"),
        ("optimize", KERNEL, *NO_SEARCH, "--html"),
        ("hazards", "kernel.s", "-o"),
        ("extract", REGION, "-o"),
        ("lsr", "extract", KERNEL, "-o"),
        ("lsr", "tune", EXAMPLES / "lsr_candidates.json", "-o"),
        ("lsr", "tune", EXAMPLES / "lsr_candidates.json", "--html"),
    ],
    ids=lambda arguments: f"{arguments[0]} {arguments[-1]}",
)
def test_an_output_that_cannot_be_written_is_named(arguments):
    Path("kernel.s").write_text(sample("kernel.s"))
    Path("loop").symlink_to("loop")
    for output in ["kernel.s/out", "x" * 300, "/dev/full", "loop"]:
        status, message = invoke(*arguments, output)
        assert (status, message.partition(": ")[0]) == (2, output)
    assert sorted(map(str, Path().iterdir())) == ["kernel.s", "loop"]


@pytest.mark.parametrize(
    "command", ["compare --html", "pipeline --html", "optimize -o", "lsr tune -o", "lsr extract -o"]
)
def test_an_input_is_not_overwritten(command):
    Path("k.ll").write_text(sample("kernel.ll"))
    assert invoke(*command.split(), "k.ll", "k.ll") == (
        2,
        "k.ll: the output would overwrite the input",
    )


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def half_written(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (target := Path("out.s")).write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half_written)
    with pytest.raises(InputError, match=r"out\.s: No space"):
        write_whole(target, "new")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_accents_are_printed_in_any_locale():
    Path("order.toml").write_text('name = "Zoë"\nkeys = ["insns"]', encoding="utf-8")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = run("lsr", "rank", LOOPS, "--order", "order.toml", env=ascii_only, encoding="utf-8")
    assert "Order Zoë" in done.stdout, done.stderr


def test_names_are_read_in_any_case():
    shouted = re.sub(
        r'("(?:cpu|class|mask)": )("\w+")', lambda m: m[1] + m[2].upper(), REGION.read_text()
    )
    Path("upper.json").write_text(shouted)
    assert answer("solve region", Path("upper.json")) == answer("solve region", REGION)
    upper = invoke("lsr", "rank", LOOPS, "--order", "NUM_REGS,Insns", "--cpu", "GFX942")
    assert upper == invoke("lsr", "rank", LOOPS, "--order", "num_regs,insns")
    assert upper[0] == 0


@pytest.mark.parametrize("command", ["solve", "compare", "pipeline"])
def test_a_name_that_is_not_utf8_is_refused(command):
    (path := Path(os.fsdecode(b"caf\xe9.json"))).write_text(REGION.read_text())
    assert invoke(command, path, "--json") == (2, f"{path}: the name is not UTF-8; rename it")
    assert invoke("compare", ".", "--json") == (2, f"{path}: the name is not UTF-8; rename it")
