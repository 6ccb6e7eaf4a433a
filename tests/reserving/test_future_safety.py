from datetime import timedelta

import pytest

import gpuhound
from tests.support import NOW, changes, sent

DAY = timedelta(days=1)
ZONE = "us-central1-a"
START = NOW + 90 * DAY
END = START + 30 * DAY
BOOK = "future create f --gpu b200 --zone us-central1-b --start 2027-03-01T09:00 --duration 7d --yes --commit"


def add(project, status="DRAFTING", **extras):
    return project.add_future_reservation("f", ZONE, "a3-highgpu-8g", 2, START, END, status=status, **extras)


@pytest.mark.parametrize(
    "later",
    [
        {"autoCreatedReservationsDeleteTime": "2027-07-03T12:00:00Z"},
        {"autoCreatedReservationsDuration": {"seconds": str(90 * 86400)}},
    ],
)
def test_the_plan_counts_a_reservation_that_outlasts_its_window(cli, project, later):
    add(project, **later)
    text = cli("future submit f --dry-run --prices").text
    assert "stays, and bills, until Saturday 12:00 UTC, 3 Jul 2027" in text and "is deleted" not in text
    window, further = (float(each.rpartition("$")[2].replace(",", "")) for each in text.split(" in all")[:2])
    assert further == pytest.approx(2 * window)


def test_a_deletion_time_is_not_trusted_while_auto_delete_is_off(cli, project):
    add(project, autoDeleteAutoCreatedReservations=False, autoCreatedReservationsDeleteTime="2028-01-01T00:00:00Z")
    assert "or indefinitely" in cli("future submit f --dry-run").text


def test_a_draft_with_a_commitment_is_left_to_gcloud(cli, cloud, project):
    add(project, commitmentInfo={"commitmentPlan": "THIRTY_SIX_MONTH"})
    result = cli("future submit f --yes --commit")
    assert (
        result.status == 1 and "gcloud beta compute future-reservations update f" in result.text and not changes(cloud)
    )


def test_submitting_warns_of_short_quota_and_goes_ahead(cli, project):
    add(project)
    assert "quota-short" in cli.json("future submit f --dry-run").codes
    assert cli("future submit f --yes --commit").status == 0


@pytest.mark.parametrize(("change", "status"), [("submit f --commit", "DRAFTING"), ("cancel f", "PENDING_APPROVAL")])
def test_a_change_that_cannot_be_read_back_is_not_called_a_failure(cli, cloud, project, change, status):
    add(project, status)
    cloud.on_request = lambda request: 503 if request.name.endswith("Reservations.get") and changes(cloud) else None
    result = cli(f"future {change} --yes")
    assert result.status == 3 and "Google accepted it, but it could not be read back" in result.text


@pytest.mark.parametrize("change", ["submit f --commit", "cancel f", "delete f"])
def test_a_bare_name_changes_nothing_while_a_zone_is_unlisted(cli, cloud, project, change):
    add(project, "PENDING_APPROVAL" if "cancel" in change else "DRAFTING")
    project.unreachable_zones.add("us-west1-a")
    result = cli(f"future {change} --yes")
    assert result.status == 3 and "--zone" in result.text and not changes(cloud)
    assert [cli(f"future {each}").status for each in ("show f", f"{change} --yes --zone {ZONE}")] == [0, 0]


@pytest.mark.parametrize(("approves", "exits", "says"), [(True, 0, "approved"), (False, 1, "future slots b200")])
def test_a_calendar_booking_ends_with_googles_decision(cli, project, approves, exits, says):
    project.approves_futures = approves
    result = cli(BOOK)
    assert result.status == exits and says in result.text


def test_an_undecided_booking_is_no_success_and_is_not_deleted(cli, cloud, project):
    def never_decide(request):
        for future in project.future_reservations:
            future.epoch += 1

    cloud.on_request = never_decide
    assert [cli(BOOK).status for _ in range(2)] == [3, 3]
    result = cli("future delete f --yes")
    assert result.status == 1 and "future cancel f" in result.text
    assert changes(cloud) == sent(cloud, "futureReservations.insert") and len(changes(cloud)) == 1


def test_a_booking_that_can_be_cancelled_is_not_called_locked(cli):
    result = cli("future cancel b200-sprint --demo --dry-run")
    assert result.status == 0 and "locked" not in result.text + cli("future --demo").text


def test_what_cannot_be_undone_is_priced_unasked(session, project):
    add(project)
    assert "in all at list prices" in gpuhound.future.submit(session, "f").plan.facts["Cost, used or not"]


def test_a_booking_with_yes_is_priced_or_says_why_not(cli, cloud, project):
    cloud.fail("*.skus.list", "permission", times=1)
    unpriced = cli(f"{BOOK} --dry-run").text
    assert "Could not fetch prices" in unpriced and "--prices" not in unpriced
    assert "in all at list prices" in cli(BOOK).err


def test_windows_for_a_workspace_stay_in_its_region(cli, project):
    slots = "future slots b200 --duration 7d --workbench --workspace-region us-central1"
    (slot,) = cli.json(slots).json["slots"]
    assert slot["zone"].startswith("us-central1-") and "--workspace-region us-central1" in slot["command"]
    assert cli(f"{slot['command'].removeprefix('gpuhound ')} --yes --commit").status == 0
    assert cli(f"{slots} --region asia-southeast1").status == 2


def test_a_declined_booking_keeps_its_project_zone_and_workspace(cli, project):
    project.approves_futures = False
    (declined,) = cli.json(f"{BOOK} --workspace-region us-central1").findings("future-declined")
    assert declined["remedy"].endswith(f"--zone us-central1-b --workspace-region us-central1 --project {project.id}")


def test_a_rerun_reports_the_booking_that_the_first_run_made(cli, cloud, project):
    cloud.on_request = lambda request: ("drop", True) if changes(cloud) else None
    assert cli(BOOK).status == 3
    cloud.on_request = None
    again = cli.json(f"{BOOK} --vms 2")
    assert again.status == 1 and "An earlier run created f in us-central1-b" in again.json["message"]
    assert [each.count for each in project.future_reservations] == [1]
