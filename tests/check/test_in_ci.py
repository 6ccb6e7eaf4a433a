"""Several files in one run, --fail-on, and annotations for GitHub."""

import re
from pathlib import Path

import pytest
import yaml

from tests.vertex.jobs import job

ZONE = "us-central1-a"
VM = f"gcloud compute instances create {{}} --zone={ZONE} --machine-type=g2-standard-4 --maintenance-policy=TERMINATE\n"


@pytest.fixture(autouse=True)
def files(project, tmp_path, monkeypatch):
    """Quota for one VM, beside an idle reservation that it does not name."""
    project.set_quota("NVIDIA_L4_GPUS", 2)
    project.add_reservation("lab", ZONE, "g2-standard-4", specific=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    Path("a.sh").write_text("#!/bin/sh\n\n" + VM.format("a"))
    Path("b.sh").write_text(VM.format("b"))
    Path("train.yaml").write_text(job())


def annotations(result):
    found = re.findall(r"^::(\w+) (.*?)::(.*)$", result.out, re.MULTILINE)
    return [(level, dict(each.split("=") for each in stated.split(",")), text) for level, stated, text in found]


def test_files_of_several_kinds_and_standard_input_draw_on_one_quota(cli):
    result = cli.json("check --region us-central1 a.sh train.yaml -", stdin=VM.format("c"))
    listed = [(each["address"], each["verdict"]) for each in result.json["workloads"]]
    assert listed == [("a.sh:3", "fits"), ("train.yaml", "blocked"), ("stdin:1", "blocked")] and result.status == 1


def test_a_file_that_is_named_twice_counts_once(cli):
    assert cli("check a.sh ./a.sh").status == 0


def test_one_bad_file_fails_the_run_and_is_named(cli):
    Path("notes.txt").write_text("hello")
    result = cli("check a.sh notes.txt")
    assert result.status == 2 and "notes.txt" in result.err


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 0),
        ("--fail-on stockout", 0),
        ("--fail-on paying-twice", 1),
        ("--fail-on stockout --fail-on paying-twice --format json", 1),
        ("--fail-on stockout,paying-twice --format github", 1),
    ],
)
@pytest.mark.parametrize("several", [False, True])
def test_a_named_finding_fails_the_run(cli, project, flags, status, several):
    project.set_quota("NVIDIA_L4_GPUS", 3)
    result = cli(f"check a.sh {'b.sh' * several} {flags}")
    assert (result.status, "--fail-on names paying-twice" in result.text) == (status, bool(status))


def test_a_misspelt_code_is_refused_before_anything_is_read(cli, cloud):
    result = cli("check a.sh --fail-on paying-twise")
    assert result.status == 2 and "paying-twice" in result.err and not cloud.requests


def test_each_annotation_has_its_file_its_line_and_its_code(cli):
    result = cli("check --format github --fail-on paying-twice --region us-central1 ./a.sh b.sh train.yaml")
    assert {(level, *stated.values()) for level, stated, _ in annotations(result)} >= {
        ("warning", "a.sh", "3", "reservation-not-named"),
        ("error", "a.sh", "3", "paying-twice"),
        ("error", "b.sh", "1", "quota-short"),
        ("error", "train.yaml", "4", "quota-short"),
    }
    assert result.status == 1 and "No: 2 of 3" in result.out


def test_one_script_is_annotated_from_the_repositorys_root(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    places = {(stated["file"], stated.get("line")) for _, stated, _ in annotations(cli("check a.sh --format github"))}
    assert places == {(f"{tmp_path.name}/a.sh", "3")}


def test_a_users_text_cannot_start_a_command(cli):
    Path("a,b::c%0A.yaml").write_text(job(**{"x%0A\n::add-mask::y": 1}))
    result = cli("check --format github --region us-central1", "a,b::c%0A.yaml")
    assert {stated["file"] for _, stated, _ in annotations(result)} == {"a%2Cb%3A%3Ac%250A.yaml"}
    assert "x%250A ::add-mask::y" in result.out and "\n::add-mask" not in result.out


def test_bad_input_is_an_annotation_too(cli):
    result = cli("check --format github missing.yaml")
    assert result.status == 2 and result.out.startswith("::error title=gpuhound::") and not result.err


def test_the_gate_in_the_manual_runs(cli):
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text("utf-8")
    steps = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])["jobs"]["check"]["steps"]
    options = re.match(r"gpuhound (check(?: --\S+ \S+)+)", steps[-1]["run"])[1]
    result = cli(options.replace("my-project", "acme-ml"), "a.sh")
    assert result.status == 1 and ("error", "paying-twice") in {(a, b["title"]) for a, b, _ in annotations(result)}


def test_a_loop_says_the_same_of_its_line_only_once(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 8)
    Path("loop.sh").write_text(f"for i in 1 2 3; do\n{VM.format('v$i --resource-policies=nightly')}done\n")
    titles = [stated["title"] for _, stated, _ in annotations(cli("check loop.sh --format github"))]
    assert titles.count("not-checked") == 1
