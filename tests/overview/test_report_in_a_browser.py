import json
import shlex
import shutil

import pytest

import gpuhound
from fakecloud import scenarios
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

    def open_report(script=True, **session):
        page = browser.new_page(java_script_enabled=script, permissions=["clipboard-read", "clipboard-write"])
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.on("pageerror", lambda error: seen.append(error))
        gpuhound.report(gpuhound.Session(**session or {"demo": True}), path)
        page.goto(path.as_uri())
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert seen == [path.as_uri()]


def cell(page, name):
    return page.get_by_role("button", name=f"{name}:")


def narrow(page, words):
    page.get_by_label("Filter").fill(words)
    page.evaluate("new Promise(done => setTimeout(done, 200))")  # fires after the page's own timer


def rows(page, section):
    return [each.partition("\n")[0] for each in page.locator(f"#{section} [data-row]:visible").all_inner_texts()]


def test_a_click_on_a_cell_gives_its_reason_even_with_no_script(visit):
    page = visit(script=False)
    assert not page.locator(".copy:visible, #filter:visible").count()
    assert not page.locator(":popover-open").count()
    cell(page, "H100 80GB in us-west1").click()
    reason = page.locator(":popover-open").inner_text()
    assert "limit 8" in reason
    assert "gpuhound quota request" in reason


def test_the_keyboard_works_the_switch_and_the_cells(visit):
    page = visit()
    assert cell(page, "L4 in us-central1").inner_text() == "✓ 8\n$0.71"
    page.get_by_label("Standard", exact=True).focus()
    page.keyboard.press("ArrowRight")
    assert cell(page, "L4 in us-central1").inner_text().startswith("✓ 16\n")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert "Spot" in page.locator(":popover-open h3").inner_text()
    page.keyboard.press("Escape")
    assert not page.locator(":popover-open").count()


def test_a_command_is_reached_and_copied_by_keyboard(visit):
    page = visit()
    cell(page, "T4 in europe-west4").focus()
    for key in ("ArrowRight", "ArrowDown", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == "gpuhound launch gpu-vm --gpu l4 --region us-central1 --demo"


def test_an_open_detail_never_covers_the_focus(visit):
    page = visit()
    cell(page, "L4 in europe-west4").focus()
    on_top = """() => {
        const focused = document.activeElement, box = focused.getBoundingClientRect();
        return focused.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
    }"""
    for key in ("Enter", "ArrowUp", "ArrowDown", "ArrowDown", "ArrowDown", "Tab"):
        page.keyboard.press(key)
        assert page.evaluate(on_top), key


def test_blocked_regions_unfold_once_for_both_models_under_a_header_that_stays(visit):
    page = visit()
    assert not cell(page, "T4 in europe-west2").count()
    page.get_by_text("regions where everything is blocked").click()
    page.get_by_label("Spot", exact=True).check()
    assert cell(page, "T4 in europe-west2").is_visible()
    cell(page, "T4 in us-west3").evaluate("cell => cell.scrollIntoView({block: 'center'})")
    nav, header = page.locator("nav").bounding_box(), page.locator("#where details thead th").first.bounding_box()
    assert (nav["y"], header["y"]) == (0, nav["height"])


def test_a_cell_counts_gpus_whatever_the_size_of_the_machine(visit):
    page = visit()
    assert cell(page, "H100 80GB in us-east4").inner_text().startswith("✓ 24\n")
    page.get_by_label("Spot", exact=True).check()
    assert cell(page, "H100 80GB in us-east4").inner_text().startswith("✓ 24\n")


def test_the_filter_narrows_every_part_and_can_be_undone(visit):
    page = visit()
    before = page.locator("main").inner_text()
    narrow(page, "T4 us")  # not us-east4
    assert (rows(page, "vms"), rows(page, "reservations")) == (["transcribe"], ["t4-pool"])
    assert rows(page, "tasks") == ["Use or delete t4-pool"]
    assert "Nothing here matches" in page.locator("#future").inner_text()
    shown = page.locator(".cell:visible").evaluate_all("cells => cells.map(cell => cell.ariaLabel)")
    assert "T4 in us-west3: blocked" in shown
    assert all(each.startswith("T4 in us-") for each in shown)
    narrow(page, "")
    assert page.locator("main").inner_text() == before


def test_each_of_many_projects_can_be_found(visit, cloud):
    for number in range(12):
        cloud.add_project(f"lab-{number:02}").set_quota("NVIDIA_A100_80GB_GPUS", 1 + (number == 7), "us-east4")
    scenarios.small(cloud, "team")
    page = visit(all_projects=True, clock=cloud.clock)
    cell(page, "A100 80GB in us-east4").click()
    detail = page.locator(":popover-open").inner_text()
    assert "--project lab-07" in detail
    assert all(f"lab-{number:02}" in detail for number in range(12))
    page.keyboard.press("Escape")
    assert rows(page, "projects")[0] == "team"
    narrow(page, "lab-11")
    assert (rows(page, "projects"), rows(page, "vms")) == (["lab-11"], [])
    narrow(page, "team")
    page.locator("#projects summary:visible").click()
    held = page.locator("#projects").inner_text()
    assert all(each in held for each in ("train-1", "l4-pool", "H100 80GB", "gpuhound find --project team"))


def test_verdicts_and_bars_differ_without_colour(visit):
    page = visit()
    signs = {page.locator(f".cell.{verdict}:visible").first.inner_text()[0] for verdict in gpuhound.Verdict}
    assert len(signs) == 4
    assert "8 running, 8 idle, 0 free of 16" in page.locator("#quota").inner_text()


def test_at_no_width_is_anything_clipped_or_a_name_broken(visit):
    page = visit()
    spoiled = """all => all.filter(each => {
        const text = document.createRange();
        text.selectNodeContents(each);
        const name = each.matches("span, b") && !each.children.length && !each.textContent.includes(" ");
        const broken = name && text.getClientRects().length > 1;
        return broken || each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1;
    }).map(each => each.textContent)"""
    for width in (320, 390, 840, 1120, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(":is(.cell, .list td, .list b, main span):visible").evaluate_all(spoiled) == [], width


def test_names_stay_text_and_commands_stay_quoted(visit, tmp_path):
    name = "</code><b id='made'>{{ 7*7 }} $(id); \"x\""
    saved = DEMO.read_text().replace('"h100-train"', json.dumps(name)).replace('"h100-next"', json.dumps(name))
    (tmp_path / "s.json").write_text(saved)
    page = visit(snapshot=tmp_path / "s.json")
    assert not page.locator("#made").count()
    assert name in page.locator("#reservations").inner_text()
    assert name in page.locator("#future").inner_text()
    narrow(page, name)
    assert not page.locator("#made").count()
    assert shlex.split(page.locator("#tasks code:visible").first.inner_text())[3] == name
