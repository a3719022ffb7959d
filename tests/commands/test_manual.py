"""Runs the commands and the Python of the manual, and follows its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, KERNELS, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need a toolchain or Triton, so their own tests run them.
RUN_ELSEWHERE = ("hip.md", "triton.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def script_of(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    commands = [line for line in lines if line.startswith("wavesched ") and "--cluster" not in line]
    return re.sub(r"wavesched (optimize|compare) ", r"\g<0>--effort 0.05 ", "\n".join(commands))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if script_of(p) and p.name not in RUN_ELSEWHERE], ids=lambda p: p.name
)
def test_the_commands_run(page, tmp_path, llc):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "kernels").mkdir()
    shutil.copy(KERNELS / "lsr_shared_offset.ll", tmp_path / "kernels")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(tmp_path)}
    runs = [["sh", "-ec", script_of(page)]]
    runs += [[sys.executable, "-c", code] for code in blocks(page, "python")]
    for command in runs:
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
