import shutil

import pytest
from input.samples import invoke


@pytest.fixture(scope="module")
def browser():
    """One Chromium for all tests, which is why they share a module."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("this needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def report_of(browser, tmp_path):
    """Runs a command with --html and opens the page, which may neither fail nor load anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    context.set_default_timeout(120_000)
    path, mishaps = tmp_path / "report.html", []

    def opened(*arguments):
        status, output = invoke(*arguments, "--html", path)
        assert status == 0, output
        page = context.new_page()
        page.on("pageerror", mishaps.append)
        page.on("console", lambda message: message.type == "error" and mishaps.append(message))
        page.on(
            "request",
            lambda request: (
                request.url.partition("#")[0] == path.as_uri() or mishaps.append(request)
            ),
        )
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert mishaps == []
