"""Lists across an organization, many of whose projects have nothing to do with GPUs."""

from datetime import timedelta

import pytest

from tests.support import NOW

ZONE = "us-central1-a"


@pytest.fixture
def unused(cloud, project):
    for number in range(6):
        cloud.add_project(f"website-{number}").disabled_apis |= {"compute", "cloudquotas", "batch"}


@pytest.mark.parametrize("line", ["vms", "reservations", "quota", "quota requests", "future", "jobs", "find l4"])
def test_projects_without_compute_engine_are_one_note(cli, unused, line):
    alone, result = cli.json(line), cli.json(f"{line} --all-projects")
    (skipped,) = result.findings("project-skipped")
    assert (result.status, skipped["severity"], "unreadable" in result.codes) == (alone.status, "note", False)
    assert skipped["message"].startswith("Skipped 6 projects without")


def test_the_alert_clears_and_the_report_misses_nothing(cli, cloud, unused, tmp_path):
    cloud.projects["website-0"].disabled_apis.remove("cloudquotas")
    assert "gpuhound_quota_failed_reads 0.0" in cli("quota --all-projects --format prometheus").out
    cli("report --all-projects", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "Skipped 6 projects without Compute Engine" in page and "could not be read</a>" not in page


def test_any_other_failure_still_counts(cli, cloud, project, unused):
    cloud.add_project("no-quotas-api").disabled_apis.add("cloudquotas")
    assert cli("quota requests --all-projects").status == 3
    assert [cli(f"vms --project {names}").status for names in ("website-0", "website-0,website-1")] == [4, 4]


def test_future_and_quota_requests_take_many_projects(cli, cloud, project):
    for days, each in ((30, project), (20, cloud.add_project("other-team"))):
        start = NOW + timedelta(days=days)
        each.add_future_reservation("next", ZONE, "a3-highgpu-8g", 1, start, start + timedelta(days=7))
        assert cli(f"quota request l4 --more 4 --region us-east4 --email a@b.co --yes --project {each.id}").status == 0
    rows = cli.json("future --all-projects").json["future_reservations"]
    assert [row["project"] for row in rows] == ["other-team", "acme-ml"]
    assert {row["project"] for row in cli.json("quota requests --all-projects").json["quota_requests"]} == {
        "other-team",
        "acme-ml",
    }
    assert all("other-team" in cli(f"{line} --all-projects").out for line in ("future", "quota requests"))


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("reservations --idle", {"h100-train", "a100-lab", "l4-serving", "t4-pool"}),
        ("reservations --gpu b200", {"b200-sprint"}),
        ("reservations --idle --gpu b200", set()),
        ("future --gpu h100", {"h100-next"}),
    ],
)
def test_filters(cli, line, names):
    answer = cli.json(f"{line} --demo").json
    assert {row["name"] for row in answer.get("future_reservations", answer.get("reservations"))} == names


def test_only_an_unused_reservation_is_called_idle(cli):
    text = cli("reservations --demo").text
    assert "partly used l4-serving" in text and "idle t4-pool" in text


def test_a_new_reservation_does_not_warn_of_its_end_unless_the_vm_outlasts_it(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    cli(f"reservations create pool --gpu l4 --zone {ZONE} --for 1d --yes")
    create = (
        f"check -- gcloud compute instances create vm --zone {ZONE} --machine-type g2-standard-4 --max-run-duration"
    )
    lines = ("find l4", f"{create} 1d", f"{create} 3d")
    assert ["reservation-ending" in cli.json(line).codes for line in lines] == [False, False, True]
    assert "reservation-ending" in cli.json(f"launch vm --gpu l4 --zone {ZONE} --for 3d --dry-run").codes
    cloud.clock.sleep(13 * 3600)
    assert "reservation-ending" in cli.json("find l4").codes
