"""A project's id and its number are one project."""

import pytest

from gpuhound import Session
from tests.support import PROJECT, sent

ZONE = "us-central1-a"


@pytest.fixture
def held(project):
    project.set_quota("NVIDIA_L4_GPUS", 2)
    project.add_reservation("pool", ZONE, "g2-standard-4", count=2)
    return project


@pytest.fixture
def lab(cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 8)
    lab = cloud.add_project("lab")
    lab.add_reservation("shared", ZONE, "g2-standard-4", count=3, shared_with=[PROJECT])
    return lab


@pytest.mark.parametrize("line", ["find l4", "find l4 --no-reservation", "reservations", "quota l4"])
def test_the_answer_by_number_is_the_answer_by_id(cli, held, line):
    assert cli.json(f"{line} --project {held.number}").json == cli.json(line).json


def test_one_project_named_twice_is_read_once(cli, held):
    twice = f"--project {held.number},{PROJECT} --reservation-project {held.number}"
    assert cli.json(f"reservations {twice}").json == cli.json("reservations").json


def test_an_owner_named_twice_has_its_slots_counted_once(cli, lab):
    by_id = cli.json("find l4 --reservation-project lab")
    assert by_id.option(ZONE)["verdict"] == "reserved"
    assert cli.json(f"find l4 --reservation-project lab,{lab.number}").json == by_id.json


def test_a_path_by_number_names_the_owners_reservation(cli, lab, tmp_path):
    lab.add_reservation("named", ZONE, "g2-standard-8", specific=True, shared_with=[PROJECT])
    line = f"find l4 --use-reservation projects/{lab.number}/reservations/named"
    assert cli.json(f"{line} --reservation-project lab").option(ZONE)["verdict"] == "reserved"
    cli(f"snapshot --reservation-project {lab.number}", tmp_path / "saved.json")
    assert cli.json(f"{line} --snapshot {tmp_path / 'saved.json'}").option(ZONE)["verdict"] == "reserved"


def test_an_id_costs_no_call_and_a_number_costs_one_once(cloud, held):
    assert (Session(PROJECT).source().project, cloud.requests) == (PROJECT, [])
    sources = [Session(held.number).source() for _ in range(2)]
    assert [(source.project, source.number) for source in sources] == [(PROJECT, held.number)] * 2
    assert len(sent(cloud, "projects.get")) == 1


def test_a_number_that_may_not_be_looked_up_keeps_its_reservations(cli, cloud, held):
    cloud.fail("compute.projects.get", "permission", times=1)
    assert cli.json(f"find l4 --project {held.number}").option(ZONE)["verdict"] == "reserved"
