"""The manual's examples run, and print what it shows."""

import doctest
import re
from pathlib import Path

import pytest

from gpuhound.model import codes
from gpuhound.model.refusals.failures import Cause
from scripts import make_codes_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples():
    for page in PAGES:
        for block in re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line, shown in re.findall(r"^\$ gpuhound ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                yield pytest.param(line.replace("\\\n", " "), shown, id=f"{page.name}: {line[:50]}")


@pytest.mark.parametrize(("line", "shown"), list(examples()))
def test_a_command_prints_what_is_shown(cli, cloud, line, shown):
    if "--demo" not in line and not line.startswith("why error"):
        # It needs a project, so only its options can be checked against the real ones.
        words, _, _ = re.split(r" (--|[<>|]|#) ", f"{line} -- ", maxsplit=1)
        assert "No such" not in cli(f"{words} --help").text
        return
    Path("examples").symlink_to(ROOT / "examples")
    result = cli(line.partition(" > ")[0], terminal=" > " not in line)
    assert result.status in (0, 1, 3), result.text
    if shown.strip():
        expected = re.sub(r"https://(compute|batch|cloudquotas)\.googleapis\.com", cloud.url, shown.strip())
        printed = (result.err + result.out).strip()
        assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>> " in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_python_examples(page):
    Path("examples").symlink_to(ROOT / "examples")
    text = page.read_text("utf-8").replace("\n```", "\n\n```")
    example = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not heading or heading in anchors(target), f"{file}#{heading}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []


def test_the_page_of_codes_is_up_to_date():
    assert make_codes_page.PAGE.read_text("utf-8") == make_codes_page.page(), "python -m scripts.make_codes_page"


def test_every_cause_of_a_failure_is_a_declared_code():
    assert {cause.code for cause in Cause} <= set(codes.DECLARED)
