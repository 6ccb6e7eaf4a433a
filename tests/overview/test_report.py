import shlex
from datetime import timedelta

import pytest

import gpuhound
from fakecloud import scenarios
from gpuhound.api import reporting
from gpuhound.api.reporting import read_report
from gpuhound.model.places import region_of
from tests.support import L4, NOW, sent

DAY = timedelta(days=1)


@pytest.fixture
def page(tmp_path):
    return tmp_path / "gpus.html"


def test_every_cell_is_what_find_answers():
    session, expected = gpuhound.Session(demo=True), {}
    cells = read_report(session).cells
    for gpu, model in {(cell.gpu, cell.model) for cell in cells}:
        for option in gpuhound.find(session, gpu, spot=model == "SPOT").options:
            expected.setdefault((gpu, region_of(option.zone), model), (option.verdict, option.max_vms))
    assert {cell.key: (cell.best.verdict, cell.best.max_vms) for cell in cells} == expected
    assert {verdict for verdict, _ in expected.values()} == set(gpuhound.Verdict)


def test_a_cell_of_several_projects_is_the_best_of_their_own(cloud, monkeypatch):
    monkeypatch.setattr(reporting, "COMBINED_AT_ONCE", 2)
    scenarios.many(cloud, 3)
    cloud.add_project("empty")
    cloud.add_project("booked").add_reservation("block", "us-central1-b", "a4-highgpu-8g", dense=True)
    together, best = read_report(gpuhound.Session(all_projects=True, clock=cloud.clock)), {}
    for name in together.read:
        for cell in read_report(gpuhound.Session(name, clock=cloud.clock)).cells:
            best.setdefault(cell.key, []).append((cell.best.verdict.rank, -(cell.best.max_vms or 0)))
    found = {cell.key: (cell.best.verdict.rank, -(cell.best.max_vms or 0)) for cell in together.cells}
    assert found == {key: min(each) for key, each in best.items()}
    assert len(together.read) == 5


def test_a_shared_reservation_is_listed_and_advised_on_once(cloud):
    scenarios.many(cloud, 3)
    report = read_report(gpuhound.Session(all_projects=True, reservation_projects="team-0000", clock=cloud.clock))
    assert sum(row.name == "shared-a100" for row in report.reservations) == 1
    assert sum("shared-a100" in task.command for task in report.tasks) == 1
    assert sum("shared-a100" in (offer.reservation or "") for cell in report.cells for offer in cell.offers) == 1


def test_it_reads_each_list_once_and_only_gpu_vms(session, cloud, project, page):
    project.set_family_quota("NVIDIA_L4", 4, "us-east4")
    assert gpuhound.report(session, page).findings == ()
    others, n1 = sorted(request.query["filter"] for request in sent(cloud, "instances.aggregatedList"))
    assert "g2-" in others and "n1" not in others
    assert "onHostMaintenance" in n1
    assert len(sent(cloud, "reservations.aggregatedList")) == len(sent(cloud, "regions.list")) == 1


def test_what_is_worth_doing_comes_with_a_command_that_runs(cli, session, project):
    project.set_quota("NVIDIA_L4_GPUS", 8, "us-east4")
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west1")
    project.add_vm("full", "us-west1-a", "g2-standard-4")
    project.add_reservation("half", "us-east4-a", "g2-standard-8", count=3, delete_at=NOW + 2 * DAY)
    project.add_vm("one", "us-east4-a", "g2-standard-8")
    project.add_reservation("unused", "us-east4-c", "g2-standard-8")
    project.add_future_reservation(
        "next", "us-east4-a", "a3-highgpu-8g", 1, NOW + 90 * DAY, NOW + 120 * DAY, status="DRAFTING"
    )
    commands = [task.command for task in read_report(session).tasks]
    assert [" ".join(command.split()[1:4]) for command in commands] == [
        "reservations extend half",
        "reservations resize half",
        "reservations delete unused",
        "future submit next",
        "quota request l4",
    ]
    for command in commands:
        email = " --email a@example.com" * ("quota" in command)
        assert cli(f"{command.removeprefix('gpuhound ')}{email} --dry-run").status == 0, command


def test_a_reservation_that_cannot_shrink_is_to_be_used(session, project):
    project.add_reservation("block", "us-central1-b", "a4-highgpu-8g", dense=True)
    (task,) = read_report(session).tasks
    assert shlex.split(task.command)[1:4] == ["reservations", "show", "block"]


def test_a_project_with_no_quota_is_told_where_to_start(session):
    report = read_report(session)
    assert [task.kind for task in report.tasks] == ["start"]
    assert all("quota request" in cell.best.reasons[0].remedy for cell in report.cells if cell.gpu == L4)


def test_unread_reservations_are_never_shown_as_none(cli, cloud, project, page):
    cloud.fail("compute.reservations.*", "permission", times=None)
    assert "unreadable" in cli.json("report", page).codes
    assert "not every reservation was read" in page.read_text()
    assert "no slot is idle" not in page.read_text()


@pytest.mark.parametrize("read", ["acceleratorTypes", "machineTypes", "zones", "regions", "instances", "quotaInfos"])
def test_any_one_read_may_fail(cli, cloud, project, page, read):
    cloud.fail(f"*.{read}.*", "permission", times=None)
    assert cli("report", page).status == 0
    assert "What could not be read" in page.read_text()


def test_only_the_demo_is_labelled_as_one(cli, cloud, project, page, tmp_path):
    cli("report --demo", page)
    assert all(words in page.read_text() for words in ("Demo: an invented project", "GPU locations", "CC BY 4.0"))
    assert not cloud.requests
    cli("snapshot", tmp_path / "s.json")
    cli("report", page, "--snapshot", tmp_path / "s.json")
    assert "From a snapshot" in page.read_text()
    assert "invented" not in page.read_text()


def test_a_file_that_is_not_html_is_left_alone(cli, cloud, project, page):
    page.write_text("notes on <html>")
    assert cli("report", page).status == cli("report", page.parent / "missing" / "r.html").status == 2
    assert (page.read_text(), list(cloud.requests)) == ("notes on <html>", [])


def test_the_old_page_stays_when_nothing_can_be_read(cli, cloud, page):
    cli("report --demo", page)
    old = page.read_bytes()
    assert cli("report --project missing", page).status == 4
    assert page.read_bytes() == old
