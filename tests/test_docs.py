"""The manual's examples run, and print what it shows."""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from fakecloud import scenarios
from gpuhound.model import codes
from gpuhound.model.refusals.failures import Cause
from scripts import make_codes_page
from tests.check.test_why import DELAY
from tests.terraform.support import plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their answer may be no, so any verdict will do. Every other command has to succeed.
QUESTIONS = ("check", "why")


def examples():
    """Each block's gpuhound commands, with the output that a console block shows under them."""
    command = r"(?:(terraform show .*) \| )?gpuhound ((?:.*\\\n)*.*)\n"
    patterns = {"sh": rf"^{command}()", "console": rf"^\$ {command}((?:(?!\$ ).*\n)*)"}
    for page in PAGES:
        for kind, block in re.findall(r"```(sh|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            if steps := re.findall(patterns[kind], block, re.MULTILINE):
                yield pytest.param(page.stem, steps, id=f"{page.name}: {steps[0][1][:40].strip()}")


@pytest.fixture
def project(cloud, monkeypatch, page):
    """The demo's project, live, with what the examples name and where they find no stock."""
    project = scenarios.demo(cloud)
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", project.id)
    monkeypatch.setenv("PATH", "")  # so that this machine's wb is not asked for a workspace
    project.quota_warning_regions.clear()
    project.add_cluster("serve", "us-east4", ["us-east4-a", "us-east4-c"])
    project.set_vertex_quota("nvidia_l4_gpus", 2)
    project.set_vertex_quota("g2_cpus", 96)
    job = json.loads((ROOT / "examples/t4-job.json").read_text())
    project.add_job("train-0", "us-central1", job, "QUEUED", [DELAY])
    project.set_policy("compute.sharedReservationsOwnerProjects", allow=[f"projects/{project.number}"])
    for name in ("team-vision", "team-speech"):
        cloud.add_project(name)
    for zone in ("us-central1-a", "us-central1-b", "us-central1-c", "us-west1-a"):
        project.set_stock(zone, "l4", 0)
    if page == "vms":
        project.add_vm("trainer", "us-west1-b", "g2-standard-4")
    if page == "terraform":
        project.set_quota("NVIDIA_L4_GPUS", 2, "us-central1")
    return project


@pytest.mark.parametrize(("page", "steps"), list(examples()))
def test_a_blocks_commands_work_in_turn_and_print_what_is_shown(cli, project, steps):
    shutil.copytree(ROOT / "examples", "examples")
    for piped, line, shown in steps:
        words = shlex.split(line.replace("\\\n", " ").partition(" > ")[0], comments=True)
        words = [each for word in words for each in (sorted(Path().glob(word)) if "/*" in word else [word])]
        if words[0] == "ssh":  # there is no VM to log in to
            words.insert(1, "--dry-run")
        typed = json.dumps(plan("instances", "google_compute_instance.trainer")) if piped else "y\n"
        result = cli("", *words, stdin=typed, terminal=" > " not in line)
        printed = (result.err + result.out).strip()
        assert result.status in ((0, 1) if words[0] in QUESTIONS else (0,)), f"{line}\n{printed}"
        if shown.strip():
            assert doctest.OutputChecker().check_output(shown.strip(), printed, doctest.ELLIPSIS), printed


def test_the_teams_settings_file_is_read(cli):
    text = (ROOT / "docs/team.md").read_text("utf-8")
    Path("gpuhound.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    assert "team-policy" in cli.json("find h100 --demo").codes


def test_the_manual_has_the_gauges_that_are_written_and_no_others(cli):
    page = (ROOT / "docs/overview.md").read_text("utf-8")
    used = set(re.findall(r"gpuhound_\w+", page))
    written = "".join(cli(f"{name} --format prometheus --demo").out for name in ("vms", "quota", "reservations"))
    assert len(used) > 5 and used <= set(re.findall(r"# TYPE (\w+)", written))
    assert [name for name in re.findall(r"# TYPE gpuhound_[a-z]+(\w+)", written) if f"{name}`" not in page] == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>> " in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_python_examples(page):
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
