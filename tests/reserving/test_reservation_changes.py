from datetime import timedelta

import pytest

from tests.support import NOW, changes

DAY = timedelta(days=1)
ZONE = "us-central1-a"
CHANGES = ["resize pool --vms 3", "extend pool --until 2027-01-13T12:00", "delete pool"]


def test_the_list_puts_idle_ones_first_and_shows_their_traits(cli, project):
    project.add_reservation("busy", ZONE, "g2-standard-4")
    project.add_vm("user", ZONE, "g2-standard-4")
    project.add_reservation("spare", "us-west1-a", "g2-standard-8", 3, specific=True, assured=2, delete_at=NOW + DAY)
    text = cli("reservations").text
    assert text.index("idle spare") < text.index("full busy")
    assert "specific, degraded, expires 2027-01-05 12:00" in text


def test_the_settings_that_show_gives_consume_the_reservation(cli, project):
    project.add_reservation("pool", ZONE, "n1-highcpu-8", gpu="t4", gpu_count=1, specific=True)
    settings = cli.json("reservations show pool").json["settings"]
    assert cli.json(f"check -- {settings['gcloud']}").json["verdict"] == "reserved"
    assert cli.json(f"check --workspace-region us-central1 -- {settings['wb']}").json["verdict"] == "reserved"


@pytest.mark.parametrize("change", ["show pool", *(f"{each} --yes" for each in CHANGES)])
def test_a_name_in_two_zones_is_an_error_that_lists_them(cli, cloud, project, change):
    for zone in (ZONE, "us-west1-a"):
        project.add_reservation("pool", zone, "g2-standard-4")
    result = cli(f"reservations {change}")
    assert result.status == 2 and f"{ZONE}, us-west1-a" in result.text and not changes(cloud)
    assert cli(f"reservations {change} --zone {ZONE}").status == 0


def test_a_path_deletes_nothing_outside_its_zone(cli, cloud, project):
    project.add_reservation("pool", ZONE, "g2-standard-4")
    result = cli("reservations delete projects/acme-ml/zones/us-west1-a/reservations/pool --yes")
    assert result.status == 2 and not changes(cloud)


def test_an_unread_zone_is_not_taken_for_an_empty_one(cli, project):
    project.unreachable_zones.add(ZONE)
    assert [cli(f"reservations {each}").status for each in ("list", "show pool", "delete pool --yes")] == [3, 3, 3]


@pytest.mark.parametrize("change", CHANGES)
def test_a_lost_reply_does_not_fail_a_change(cli, cloud, project, change):
    project.add_reservation("pool", ZONE, "g2-standard-4")
    cloud.on_request = lambda request: ("drop", True) if request.method != "GET" else None
    assert cli(f"reservations {change} --yes").status == 0
    assert len({request.query["requestId"] for request in changes(cloud)}) == 1


@pytest.mark.parametrize("change", CHANGES[:2])
def test_a_repeated_change_sends_nothing(cli, cloud, project, change):
    project.add_reservation("pool", ZONE, "g2-standard-4")
    assert [cli(f"reservations {change} --yes").status for _ in range(2)] == [0, 0]
    assert len(changes(cloud)) == 1


@pytest.mark.parametrize("change", CHANGES)
def test_a_commitment_is_explained_before_any_call(cli, cloud, project, change):
    project.add_reservation("pool", ZONE, "g2-standard-4", commitment="three-years")
    result = cli.json(f"reservations {change} --yes")
    assert (result.status, result.codes) == (1, {"reservation-fixed"}) and not changes(cloud)


@pytest.mark.parametrize(("specific", "exits"), [(True, 1), (False, 0)])
def test_only_an_automatic_reservation_is_deleted_while_in_use(cli, project, specific, exits):
    project.add_reservation("pool", ZONE, "g2-standard-4", specific=specific)
    project.add_vm("user", ZONE, "g2-standard-4", reservation="pool")
    result = cli("reservations delete pool --yes")
    assert result.status == exits and "by user" in result.text


def test_deleting_warns_of_stopped_vms_that_name_it(cli, project):
    project.add_reservation("pool", ZONE, "g2-standard-4", specific=True)
    project.add_vm("asleep", ZONE, "g2-standard-4", reservation="pool", status="TERMINATED")
    assert "cannot start until an identical one exists: asleep" in cli("reservations delete pool --dry-run").text


def test_a_cancelled_booking_does_not_pin_a_reservation_of_its_name(cli, project):
    project.add_future_reservation("pool", ZONE, "a3-highgpu-8g", 1, NOW + 9 * DAY, NOW + 20 * DAY, status="CANCELLED")
    project.add_reservation("pool", ZONE, "g2-standard-4")
    assert cli("reservations delete pool --yes").status == 0


def test_growing_needs_quota_only_for_the_new_slots(cli, project):
    project.add_reservation("pool", ZONE, "g2-standard-4", count=6)
    assert cli.json("reservations resize pool --vms 9 --yes").codes == {"quota-short"}
    assert cli("reservations resize pool --vms 8 --yes").status == 0


def test_only_until_brings_an_expiry_forward(cli, project):
    held = project.add_reservation("pool", ZONE, "g2-standard-4", delete_at=NOW + 5 * DAY)
    assert cli("reservations extend pool --for 1d --yes").status == 2
    assert cli("reservations extend pool --until 2027-01-05T12:00 --yes").status == 0
    assert held.delete_at == NOW + DAY


@pytest.mark.parametrize("change", CHANGES)
def test_a_bare_name_changes_nothing_while_a_duplicate_may_be_hidden(cli, cloud, project, change):
    for zone in (ZONE, "us-west1-a"):
        project.add_reservation("pool", zone, "g2-standard-4")
    project.unreachable_zones.add("us-west1-a")
    for where in ("", "--zone 'us-*'"):
        result = cli(f"reservations {change} {where} --yes")
        assert result.status == 3 and "--zone" in result.text and not changes(cloud)
    assert cli(f"reservations {change} --zone {ZONE} --yes").status == 0


@pytest.mark.parametrize("change", CHANGES)
def test_a_plan_says_when_the_vms_could_not_be_listed(cli, cloud, project, change):
    project.add_reservation("pool", ZONE, "g2-standard-4", count=4, specific=True)
    cloud.fail("*.instances.*", "permission", times=99)
    assert "Could not read the VMs" in cli(f"reservations {change} --dry-run").text


@pytest.mark.parametrize("change", CHANGES[:2])
def test_a_change_that_cannot_be_read_back_is_not_called_a_failure(cli, cloud, project, change):
    project.add_reservation("pool", ZONE, "g2-standard-4")
    cloud.fail("compute.reservations.get", 503, times=99)
    result = cli(f"reservations {change} --yes")
    assert result.status == 3 and "Google accepted it, but it could not be read back" in result.text


def test_an_interrupt_says_what_is_in_progress(cli, project, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    project.add_reservation("pool", ZONE, "g2-standard-4")
    monkeypatch.setattr("gpuhound.changes.sending.follow", interrupt)
    result = cli("reservations resize pool --vms 3 --yes")
    assert (
        result.status == 130 and f"in progress in {ZONE}" in result.text and "reservations/pool/resize" in result.text
    )


@pytest.mark.parametrize(("delete_at", "warns"), [(None, True), (NOW + 9 * DAY, True), (NOW + DAY, False)])
def test_hastening_the_deletion_of_one_in_use_warns(cli, project, delete_at, warns):
    project.add_reservation("pool", ZONE, "g2-standard-4", delete_at=delete_at)
    project.add_vm("user", ZONE, "g2-standard-4")
    assert ("reservation-in-use" in cli.json("reservations extend pool --until 2027-01-08 --dry-run").codes) is warns


def test_capital_m_could_be_months(cli, cloud, project):
    project.add_reservation("pool", ZONE, "g2-standard-4", delete_at=NOW + DAY / 1440)
    result = cli("reservations extend pool --for 6M --yes")
    assert result.status == 2 and "minutes or months" in result.text and not changes(cloud)


def test_only_until_gives_an_end_and_keep_takes_it_away(cli, project):
    held = project.add_reservation("pool", ZONE, "g2-standard-4")
    refused = cli("reservations extend pool --for 7d --yes")
    assert (refused.status, held.delete_at) == (2, None) and "--until" in refused.text
    scheduled = cli("reservations extend pool --until 2027-01-05T12:00 --yes")
    assert held.delete_at == NOW + DAY and "Schedule the deletion of pool" in scheduled.text
    assert [cli("reservations extend pool --keep --yes").status for _ in range(2)] == [0, 0]
    assert held.delete_at is None
