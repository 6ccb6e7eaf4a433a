import json
import shlex
import shutil

import pytest

import gpuhound
from gpuhound.cloud.snapshot_file import DEMO

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the report. Afterwards, the page must have asked for nothing and logged nothing."""
    path, seen = tmp_path / "gpus.html", []
    page = browser.new_page()
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))

    def open_report(**session):
        gpuhound.report(gpuhound.Session(**session or {"demo": True}), path)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert seen == [path.as_uri()]


def cell(page, name):
    return page.get_by_role("button", name=f"{name}:")


def test_a_click_on_a_cell_gives_its_reason(visit):
    page = visit()
    assert not page.locator(":popover-open").count()
    cell(page, "H100 80GB in us-west1").click()
    reason = page.locator(":popover-open").inner_text()
    assert "limit 8" in reason
    assert "gpuhound quota request" in reason


def test_the_keyboard_works_the_switch_and_the_cells(visit):
    page = visit()
    assert cell(page, "L4 in us-central1").inner_text() == "✓ 8"
    page.get_by_label("Standard", exact=True).focus()
    page.keyboard.press("ArrowRight")
    assert cell(page, "L4 in us-central1").inner_text() == "✓ 16"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert "Spot" in page.locator(":popover-open h3").inner_text()
    page.keyboard.press("Escape")
    assert not page.locator(":popover-open").count()


def test_blocked_regions_unfold(visit):
    page = visit()
    assert not cell(page, "T4 in europe-west2").count()
    page.get_by_role("checkbox").check()
    assert cell(page, "T4 in europe-west2").is_visible()


def test_verdicts_and_bars_differ_without_colour(visit):
    page = visit()
    signs = {page.locator(f".cell.{verdict}:visible").first.inner_text()[0] for verdict in gpuhound.Verdict}
    assert len(signs) == 4
    assert "8 running, 8 idle, 0 free of 16" in page.locator("#quota").inner_text()


@pytest.mark.parametrize("width", [320, 840, 1280])
def test_the_page_never_scrolls_sideways(visit, width):
    page = visit()
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_names_stay_text_and_commands_stay_quoted(visit, tmp_path):
    name = "</code><b id='made'>{{ 7*7 }} $(id); \"x\""
    saved = DEMO.read_text().replace('"h100-train"', json.dumps(name)).replace('"h100-next"', json.dumps(name))
    (tmp_path / "s.json").write_text(saved)
    page = visit(snapshot=tmp_path / "s.json")
    assert not page.locator("#made").count()
    assert name in page.locator("#reservations").inner_text()
    assert name in page.locator("#future").inner_text()
    assert shlex.split(page.locator("#tasks code").first.inner_text())[3] == name
