import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.app import ADMIN_TOKEN, kill_workers, running_app
from tests.support.programs import program

PATIENCE_MS = 120_000
# As a page is left, Gradio aborts its open requests and logs that as an error.
QUIET_ON_LEAVING = "addEventListener('beforeunload', () => { console.error = () => {}; })"
FLAGS = [
    "--disable-background-networking",
    "--disable-gpu",
    # A page lives for seconds, and V8's background threads would take a third of its time.
    "--js-flags=--single-threaded --min-semi-space-size=64",
    # Chromium would start two more renderers for each visitor, for its address bar and as a spare.
    "--disable-features=SpareRendererForSitePerProcess,PreloadTopChromeWebUI,WebUIOmniboxPopup,"
    "WebUIOmniboxAimPopup,InitialWebUI",
]
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("app")) as running:
        yield running
        kill_workers(running.home)


@pytest.fixture(scope="package")
def public(tmp_path_factory):
    """An app with visitors and an admin, and no model."""
    folder = tmp_path_factory.mktemp("public")
    variables = {"POLYMATH_ADMIN_TOKEN": ADMIN_TOKEN, "POLYMATH_MODEL": str(folder / "none")}
    with running_app(folder, **variables) as app:
        yield app
        kill_workers(app.home)
        assert "Traceback" not in app.log.read_text()


@pytest.fixture
def visit(browser):
    """Open an app as a new visitor. Its console must stay clean, and it may call nobody else."""
    faults, logs = [], []
    with contextlib.ExitStack() as opened:

        def open_page(app, query="", **options):
            # With no GPU, drawing the busy signs would take the cores that the tests wait for.
            usual = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"}
            page = opened.enter_context(browser.new_context(**usual | options)).new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.add_init_script(QUIET_ON_LEAVING)
            own = (app.url, "data:", "blob:")
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda said: said.type == "error" and faults.append(said.text))
            page.on("request", lambda call: call.url.startswith(own) or faults.append(call.url))
            logs.append((app.log, len(app.log.read_text())))
            page.goto(app.url + query)
            page.wait_for_function("localStorage.getItem('polymath-visitor')")
            return page

        yield open_page
        assert not faults
        for log, start in logs:
            assert "Traceback" not in log.read_text()[start:]


@pytest.fixture
def page(visit, app):
    return visit(app)
