"""`reservations share`."""

import re

import pytest

import gpuhound
from tests.support import changes

ZONE = "us-central1-a"
SHARE = "reservations share pool --yes"


@pytest.fixture
def teams(cloud):
    return {name: cloud.add_project(name) for name in ("vision", "speech", "robots")}


@pytest.fixture
def pool(project, teams):
    return project.add_reservation("pool", ZONE, "g2-standard-4", count=2, shared_with=["vision"])


def test_it_adds_and_removes_by_id_or_number_and_a_repeat_sends_nothing(cli, cloud, pool, teams):
    line = f"{SHARE} --add speech,{teams['robots'].number} --remove vision"
    result = cli(line)
    assert (result.status, pool.shared_with) == (0, ("speech", "robots"))
    assert "Shared with now: vision" in result.text and "pool is shared with speech, robots." in result.text
    before = len(changes(cloud))
    assert (cli(line).status, len(changes(cloud))) == (0, before)


def test_lists_show_ids_where_they_can_be_read(cli, cloud, project, teams):
    project.add_reservation("pool", ZONE, "g2-standard-4", shared_with=["vision", "123456789"])
    assert cli.json("reservations").json["reservations"][0]["shared_with"] == ["vision", "123456789"]
    assert "Shared with: vision, 123456789" in cli("reservations show pool").text


def test_a_number_that_cannot_be_read_is_not_taken_for_another_project(cli, cloud, project, teams):
    held = project.add_reservation("pool", ZONE, "g2-standard-4", shared_with=["vision", "123456789"])
    assert (cli(f"{SHARE} --remove secret").status, changes(cloud)) == (3, [])
    assert (cli(f"{SHARE} --remove 123456789").status, held.shared_with) == (0, ("vision",))


@pytest.mark.parametrize(
    ("words", "status"),
    [("", 2), ("--add speech --remove speech", 2), ("--add acme-ml", 2), ("--add 'A B'", 2), ("--remove vision", 1)],
)
def test_what_makes_no_sense_sends_nothing(cli, cloud, pool, words, status):
    assert (cli(f"{SHARE} {words}").status, changes(cloud)) == (status, [])


def test_one_that_was_not_made_shared_gets_a_replacement_that_works(cli, project, teams):
    project.set_quota("NVIDIA_T4_GPUS", 8)
    old = project.add_reservation("pool", ZONE, "n1-standard-8", 2, "nvidia-tesla-t4", 2, specific=True)
    (found,) = cli.json(f"{SHARE} --add vision").findings("reservation-fixed")
    assert cli(re.search("`gpuhound (.*?)`", found["remedy"])[1], "--yes").status == 0
    new = project.reservations["pool-shared"]
    assert (new.shape, new.count, new.specific, new.shared_with) == (old.shape, 2, True, ("vision",))


def test_the_policy_blocks_adding_but_not_removing(cli, cloud, project, teams):
    project.add_reservation("pool", ZONE, "g2-standard-4", shared_with=["vision", "speech"])
    project.set_policy("compute.sharedReservationsOwnerProjects")
    result = cli.json(f"{SHARE} --add robots")
    assert (result.status, result.codes, changes(cloud)) == (1, {"org-policy"}, [])
    assert cli(f"{SHARE} --remove speech").status == 0


def test_removing_warns_of_other_projects_vms(cli, pool, teams):
    teams["vision"].add_vm("theirs", ZONE, "g2-standard-4")
    assert "reservation-in-use" in cli.json("reservations share pool --add speech --remove vision --dry-run").codes


def test_a_colleagues_change_outdates_the_plan(session, cloud, pool):
    action = gpuhound.reservations.share(session, "pool", add="speech", remove="vision")
    gpuhound.reservations.share(session, "pool", add="robots").apply()
    outcome = action.apply()
    assert (outcome.done, outcome.findings[0].code, pool.shared_with) == (False, "plan-outdated", ("vision", "robots"))
