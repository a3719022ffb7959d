"""A report works in Firefox too. Playwright cannot drive a stock one, so the page tests itself."""

import json
import os
import re
import shutil
import subprocess

import pytest
from input.samples import invoke
from support import KERNELS

PREFERENCES = {
    "browser.dom.window.dump.enabled": True,  # dump() prints to standard output
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}
WATCH = "<script>const errors = []; window.onerror = (error) => errors.push(error);</script>"
PROBE = """<script>
byId("search").value = "ds_read";
byId("search").dispatchEvent(new Event("input"));
document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "+", bubbles: true }));
const pixels = chart.pen.getImageData(0, 0, canvas.width, canvas.height).data;
dump(`PROBE ${JSON.stringify({
  errors,
  zoom: chart.total / chart.span,
  found: document.querySelectorAll("li.found").length,
  unfilled: document.querySelectorAll("#pipelines td:first-child").length,
  colours: new Set(new Uint32Array(pixels.buffer)).size,
})}\\n`);
</script>"""


def test_a_page_draws_searches_and_zooms(tmp_path):
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("this needs Firefox")
    page, profile = tmp_path / "report.html", tmp_path / "profile"
    assert invoke("pipeline", KERNELS / "pipeline_missed.ll", "--html", page)[0] == 0
    html = page.read_text().replace("<body>", f"<body>{WATCH}")
    page.write_text(html.replace("</body>", f"{PROBE}</body>"))
    profile.mkdir()
    settings = (f'user_pref("{key}", {json.dumps(value)});' for key, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(settings))
    options = "--headless", "--offline", "--no-remote", "--profile", profile
    done = subprocess.run(
        [firefox, *options, "--screenshot", tmp_path / "shot.png", page.as_uri()],
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    printed = re.search("PROBE (.*)", done.stdout)
    assert printed, done.stdout + done.stderr
    seen = json.loads(printed[1])
    assert seen.pop("colours") > 20
    assert seen == {"errors": [], "zoom": 2, "found": 12, "unfilled": 3}
