import threading

import pytest

import gpuhound
from gpuhound.api import session as sessions
from tests.support import sent


@pytest.fixture
def teams(cloud):
    made = [cloud.add_project(name) for name in ("red", "green", "blue")]
    for limit, team in enumerate(made, 1):
        team.set_quota("NVIDIA_L4_GPUS", limit, "us-east4")
    return made


@pytest.mark.parametrize(
    "which", ["--project red,green,blue", "--project red --project green,blue,red", "--all-projects"]
)
def test_the_project_with_most_room_comes_first(cli, teams, which):
    options = cli.json(f"find l4 --zone us-east4-a {which}").json["options"]
    assert [(each["project"], each["max_vms"]) for each in options] == [("blue", 3), ("green", 2), ("red", 1)]


@pytest.mark.parametrize("command", ["find l4", "quota l4", "reservations", "report {}/r.html"])
@pytest.mark.parametrize("fault", ["permission", "billing_disabled"])
def test_an_unreadable_project_is_named_once_and_affects_no_other(cli, cloud, teams, tmp_path, command, fault):
    teams[0].add_reservation("pool", "us-east4-a", "g2-standard-8")
    cloud.fail("compute.*", fault, times=None, where="/green")
    result = cli.json(f"{command.format(tmp_path)} --all-projects")
    (unread,) = [each for each in result.findings("unreadable") if each["severity"] == "warning"]
    assert (unread["project"], bool(unread["remedy"])) == ("green", True)
    assert "us-east4" in (result.out if "report" not in command else (tmp_path / "r.html").read_text())


def test_blocked_is_not_claimed_while_a_project_is_unread(cli, teams):
    assert cli("find l4 --vms 9 --project red,green").status == 1
    assert cli("find l4 --vms 9 --project red,green,missing").status == 3


def test_no_readable_project_is_an_error(cli, cloud):
    result = cli.json("quota l4 --project one,two")
    assert result.status == 4
    assert "None of the 2 projects" in result.json["error"]["message"]


def test_a_shared_reservation_counts_once(cli, teams):
    teams[2].add_reservation("pool", "us-east4-a", "g2-standard-8", shared_with=["red", "green"])
    which = "--all-projects --reservation-project blue"
    assert [row["project"] for row in cli.json(f"reservations {which}").json["reservations"]] == ["blue"]
    assert sum(each["reserved_vms"] for each in cli.json(f"find l4 {which}").json["options"]) == 1


def test_a_shared_reservation_counts_once_though_it_changes_between_reads(cli, cloud, teams):
    held = teams[2].add_reservation("pool", "us-east4-a", "g2-standard-8", shared_with=["red", "green"])

    def grow(request):
        held.count += 1

    cloud.on_request = grow
    assert len(cli.json("reservations --all-projects --reservation-project blue").json["reservations"]) == 1


@pytest.mark.parametrize("command", ["find l4", "quota l4"])
def test_a_place_that_only_some_see_is_no_mistake(cli, teams, command):
    teams[0].ai_zones = True
    result = cli.json(f"{command} --all-projects --zone 'us-east4-a,*-ai*'")
    rows = result.json.get("quotas") or [each for each in result.json["options"] if each["verdict"] == "fits"]
    assert result.status == 0
    assert {row["project"] for row in rows} == {"red", "green", "blue"}


def test_what_blocks_one_project_is_not_said_of_all(cli, teams):
    teams[0].ai_zones = True
    result = cli.json("find h100 --all-projects --zone '*-ai*'")
    assert {each.get("project") for each in result.json["findings"] if each["code"] == "not-offered"} >= {"blue"}


@pytest.mark.parametrize("command", ["find l4", "quota l4", "reservations"])
def test_a_region_that_none_sees_is_bad_input(cli, teams, command):
    result = cli(f"{command} --all-projects --region us-east4,us-esat1")
    assert (result.status, "us-esat1" in result.err) == (2, True)


@pytest.mark.parametrize(
    "line",
    [
        "find l4 --project red --all-projects",
        "find l4 --project red,../x",
        "zones l4 --project red,green",
        "find l4 --demo --project acme-ml,green",
    ],
)
def test_a_wrong_choice_of_projects_sends_nothing(cli, cloud, teams, line):
    assert (cli(line).status, list(cloud.requests)) == (2, [])


def test_all_projects_of_a_snapshot_are_its_one_project(cli, cloud):
    assert cli.json("quota --demo --all-projects").json["project"] == "acme-ml"
    assert not cloud.requests


def test_reads_are_bounded_and_counted(cloud, monkeypatch):
    monkeypatch.setattr(sessions, "PROJECTS_AT_ONCE", 3)
    events, running, counts, together = [], set(), [], threading.Barrier(3)

    def read(source):
        running.add(source.project)
        together.wait(10)
        counts.append(len(running))
        running.remove(source.project)

    gpuhound.Session([f"p{number}" for number in range(9)], on_event=events.append).across(read)
    assert max(counts) == 3
    assert sorted((event.done, event.total) for event in events) == [(done, 9) for done in range(1, 10)]


def test_prices_are_fetched_once_for_all_projects(cli, cloud, teams):
    options = cli.json("find l4 --zone us-east4-a --all-projects --prices --refresh").json["options"]
    assert all(each["usd_per_hour"] for each in options)
    assert len([each for each in sent(cloud, "skus.list") if "pageToken" not in each.query]) == 1
