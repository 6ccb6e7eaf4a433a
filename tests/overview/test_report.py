import re
import shlex
from datetime import timedelta

import pytest

import gpuhound
from fakecloud import scenarios
from gpuhound.api import reporting
from gpuhound.api.reporting import read_report
from gpuhound.engine.report.overview import combined
from gpuhound.model.places import region_of
from tests.support import H100, L4, NOW, T4, sent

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
    together, best, rooms = read_report(gpuhound.Session(all_projects=True, clock=cloud.clock)), {}, {}
    for name in together.read:
        for cell in read_report(gpuhound.Session(name, clock=cloud.clock)).cells:
            gpus = (cell.best.max_vms or 0) * cell.best.shape.gpu_count
            best.setdefault(cell.key, []).append((cell.best.verdict.rank, -gpus))
            if cell.best.verdict.usable:
                rooms.setdefault(cell.key, {})[name] = (cell.best.verdict, gpus)
    assert {cell.key: cell.rooms for cell in together.cells if cell.rooms} == rooms
    found = {cell.key: (cell.best.verdict.rank, -(cell.best.room.gpus or 0)) for cell in together.cells}
    assert found == {key: min(each) for key, each in best.items()}
    assert len(together.read) == 5


def test_the_cells_do_not_depend_on_which_project_answers_first(cloud, monkeypatch):
    def cells(*order):
        session = gpuhound.Session(["a-lab", "b-lab"], clock=cloud.clock)
        monkeypatch.setattr(session, "across", lambda read: ([read(session.source(name)) for name in order], []))
        return {cell.key: cell for cell in read_report(session).cells}

    cloud.add_project("a-lab")
    cloud.add_project("b-lab")
    assert cells("b-lab", "a-lab") == cells("a-lab", "b-lab")


def test_a_shared_reservation_is_listed_and_advised_on_once(cloud):
    scenarios.many(cloud, 3)
    report = read_report(gpuhound.Session(all_projects=True, reservation_projects="team-0000", clock=cloud.clock))
    assert sum(row.name == "shared-a100" for row in report.reservations) == 1
    assert sum("shared-a100" in task.command for task in report.tasks) == 1
    assert sum("team-0000/shared-a100" in cell.best.free_slots for cell in report.cells) == 1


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
        "future submit next",
        "quota request l4",
        "reservations delete unused",
    ]
    for command in commands:
        email = " --email a@example.com" * ("quota" in command)
        assert cli(f"{command.removeprefix('gpuhound ')}{email} --dry-run").status == 0, command


@pytest.mark.parametrize(("waited", "told"), [(timedelta(hours=23), True), (timedelta(hours=25), False)])
def test_a_booking_comes_first_for_as_long_as_it_can_be_cancelled(cli, cloud, monkeypatch, waited, told):
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", scenarios.demo(cloud).id)
    cloud.clock.sleep(waited.total_seconds())
    first = read_report(gpuhound.Session(clock=cloud.clock)).tasks[0]
    assert ("b200-sprint" in first.title, first.due) == (told, NOW + DAY if told else None)
    assert cli("future cancel b200-sprint --yes").status == (0 if told else 1)


def test_a_vm_outside_an_idle_reservation_is_worth_a_look(cli):
    task = next(task for task in read_report(gpuhound.Session(demo=True)).tasks if task.kind == "outside")
    assert task.title == "See why llm-eval is not in h100-train"
    assert "h100-train" in cli(task.command.removeprefix("gpuhound ")).text


def test_no_deadline_is_put_behind_anything_else(session, project):
    project.add_reservation("idle", "us-east4-c", "g2-standard-8")
    for days in range(1, 7):
        project.add_reservation(f"r{days}", "us-east4-a", "g2-standard-4", specific=True, delete_at=NOW + days * DAY)
        project.add_vm(f"vm{days}", "us-east4-a", "g2-standard-4", reservation=f"r{days}")
    assert [task.due for task in read_report(session).tasks] == [*(NOW + days * DAY for days in range(1, 7)), None]


def test_quota_that_was_asked_for_is_not_advised_again(cli, session, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west1")
    project.set_quota("NVIDIA_T4_GPUS", 1, "us-west1")  # so that some GPU fits
    project.add_vm("full", "us-west1-a", "g2-standard-4")
    (task,) = read_report(session).tasks
    assert cli(f"{task.command.removeprefix('gpuhound ')} --email a@example.com --yes").status == 0
    assert read_report(session).tasks == ()


@pytest.mark.parametrize(
    ("key", "zone", "reservation"),
    [
        ((L4, "us-east4", "STANDARD"), "us-east4-a", "l4-serving"),
        ((T4, "us-central1", "STANDARD"), "us-central1-f", "t4-pool"),
        ((H100, "europe-west4", "STANDARD"), "europe-west4", None),
        ((H100, "us-east5", "SPOT"), "us-east5", None),
    ],
)
def test_the_command_of_a_usable_cell_creates_its_vm(cli, cloud, key, zone, reservation):
    project = scenarios.demo(cloud)
    (offer,) = (cell.best for cell in read_report(gpuhound.Session(project.id)).cells if cell.key == key)
    assert cli(shlex.join([*offer.step.command[1:], "--yes"])).status == 0
    (made,) = (row for row in cli.json(f"vms --project {project.id}").json["instances"] if row["name"] == "gpu-vm")
    assert made["zone"].startswith(zone)
    assert (made["machine_type"], made["provisioning_model"]) == (offer.shape.machine_type, key[2])
    assert made["reservation"] == reservation


def test_a_machine_that_is_not_sold_that_way_gets_neither_a_price_nor_a_quota_request():
    offers = {cell.key: cell.best for cell in read_report(gpuhound.Session(demo=True)).cells}
    b200, gb200 = (offers[f"nvidia-{gpu}", "us-central1", "STANDARD"] for gpu in ("b200", "gb200"))
    for offer in (b200, gb200):
        assert ([each.code for each in offer.reasons], offer.usd_per_hour) == (["model-unsupported"], None)
    assert b200.step.remedy == (
        "gpuhound future slots b200 --duration 7d --region us-central1 --project YOUR_REAL_PROJECT"
    )
    assert (gb200.step, "account team" in gb200.reasons[0].remedy) == (None, True)


def test_without_prices_the_most_idle_gpus_come_first(cli, project, page):
    project.add_reservation("a-plain", "us-east4-a", "n2-standard-8", count=50)
    project.add_reservation("b-three", "us-east4-a", "g2-standard-4", count=3)
    project.add_reservation("c-eight", "us-east4-a", "a3-highgpu-8g")
    cli("report", page)
    listed = page.read_text("utf-8").partition('id="reservations"')[2]
    assert re.findall("<b>(.*?)</b>", listed) == ["c-eight", "b-three", "a-plain"]
    assert "This page has no costs." in page.read_text("utf-8")
    assert "no price" not in listed


def test_idle_gpus_that_quota_counts_otherwise_are_explained(cli, project, page):
    project.add_reservation("whole", "us-east4-a", "g2-standard-4")
    cli("report", page)
    assert "Idle here" not in page.read_text("utf-8")
    project.add_reservation("degraded", "us-central1-c", "a2-highgpu-2g", count=4, assured=3)
    project.add_reservation("block", "us-central1-b", "a4-highgpu-8g", dense=True)
    cli("report", page)
    assert re.findall(r"Idle here (\D+ \d+) GPUs", page.read_text("utf-8")) == ["includes 2", "leaves out 8"]


def test_a_reservation_that_cannot_shrink_is_to_be_used(session, project):
    project.add_reservation("block", "us-central1-b", "a4-highgpu-8g", dense=True)
    (task,) = read_report(session).tasks
    assert shlex.split(task.command)[1:4] == ["reservations", "show", "block"]


def test_what_a_future_reservation_delivered_is_neither_to_be_shrunk_nor_extended(session, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    project.add_future_reservation("booked", "us-east4-a", "g2-standard-8", 2, NOW + DAY, NOW + 5 * DAY)
    cloud.clock.sleep(2 * DAY.total_seconds())
    project.add_vm("one", "us-east4-a", "g2-standard-8", reservation="booked")
    assert [shlex.split(task.command)[1:4] for task in read_report(session).tasks] == [
        ["reservations", "show", "booked"]
    ]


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


@pytest.mark.parametrize("order", ["abcd", "dcba", "cadb"])
def test_work_spared_for_beaten_projects_changes_no_cell(cloud, monkeypatch, order):
    monkeypatch.setattr("gpuhound.api.session.PROJECTS_AT_ONCE", 0)  # one after another, in this order
    projects = {letter: cloud.add_project(f"team-{letter}") for letter in "abcd"}
    for project, limit in zip(projects.values(), (8, 8, 2, 1), strict=True):
        for region in ("us-central1", "us-east4"):
            project.set_quota("NVIDIA_L4_GPUS", limit, region)
    projects["d"].add_reservation("late", "us-central1-c", "g2-standard-4")
    together = read_report(gpuhound.Session([projects[letter].id for letter in order], clock=cloud.clock))
    alone = [read_report(gpuhound.Session(project.id, clock=cloud.clock)) for project in projects.values()]
    cells = {cell.key: cell for cell in together.cells if cell.rooms}
    assert cells == {cell.key: cell for cell in combined(alone).cells if cell.rooms}
    assert cells[L4, "us-central1", "STANDARD"].best.zones == ("us-central1-c",)
    assert cells[L4, "us-east4", "STANDARD"].best.project == "team-a"


def test_a_zone_whose_reservations_are_unread_is_not_passed_over(cloud, monkeypatch):
    monkeypatch.setattr("gpuhound.api.session.PROJECTS_AT_ONCE", 0)
    cloud.add_project("team-a")
    cloud.add_project("team-b").unreachable_zones.add("us-central1-c")
    cells = read_report(gpuhound.Session(["team-a", "team-b"], clock=cloud.clock)).cells
    best = next(cell.best for cell in cells if cell.key == (L4, "us-central1", "STANDARD"))
    assert (best.verdict, best.project, best.zones) == ("unknown", "team-b", ("us-central1-c",))
