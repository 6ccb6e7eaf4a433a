import threading
from datetime import UTC, datetime, timedelta

import pytest
from icalendar import Calendar

import gpuhound
from tests.support import NOW, changes, sent

DAY = timedelta(days=1)
BOOK = "future create sprint --gpu b200 --zone us-central1-b --start 2027-03-01T09:00 --duration 7d --vms 2"
DRAFT = "future create next --gpu h100-80gb --mode request --zone us-central1-a --start 2027-06-01 --duration 30d"
START = datetime(2027, 3, 1, 9, tzinfo=UTC)


def skip_to(cloud, moment):
    cloud.clock.sleep((moment - cloud.clock.now()).total_seconds())


def state(cli):
    (row,) = cli.json("future").json["future_reservations"]
    return row["state"]


def test_a_calendar_booking_from_slot_to_end(cli, cloud, project):
    slot = cli.json("future slots b200 --duration 7d --zone us-central1-b").json["slots"][0]
    assert cli(slot["command"].removeprefix("gpuhound "), "--yes", "--commit").status == 0
    (future,) = project.future_reservations
    cloud.clock.sleep(120)
    assert state(cli) == "approved and booked"
    assert f"reserved from {future.start:%A %H:%M}" in cli("find b200").text
    skip_to(cloud, NOW + 2 * DAY)
    assert cli.json(f"future cancel {future.name} --yes").codes == {"future-locked"}
    skip_to(cloud, future.start)
    assert (state(cli), cli.json("find b200").json["verdict"]) == ("delivered", "reserved")
    assert cli.json(f"reservations delete {future.name} --yes").codes == {"reservation-fixed"}
    skip_to(cloud, future.end - DAY)
    assert "reservation-ending" in cli.json("find b200").codes
    skip_to(cloud, future.end)
    assert cli(f"future delete {future.name} --yes").status == 0
    assert not [*project.reservations, *project.future_reservations]


def test_an_ordinary_request_from_draft_to_end(cli, cloud, project):
    assert cli(f"{DRAFT} --yes").status == 0
    assert state(cli) == "draft, not submitted"
    assert cli("future submit next --yes").status == 2
    assert [cli("future submit next --yes --commit").status for _ in range(2)] == [0, 0]
    assert (state(cli), len(sent(cloud, "futureReservations.update"))) == ("waiting for Google", 1)
    skip_to(cloud, datetime(2027, 4, 7, tzinfo=UTC))
    for verb in ("cancel", "delete"):
        result = cli(f"future {verb} next --yes")
        assert result.status == 1 and "locked since Tuesday 00:00 UTC, 6 Apr" in result.text
    skip_to(cloud, datetime(2027, 6, 2, tzinfo=UTC))
    assert project.reservations[0].name in cli("future show next").text
    skip_to(cloud, datetime(2027, 7, 2, tzinfo=UTC))
    assert not list(project.reservations)


@pytest.mark.parametrize("lead_days", [3.8, 4.5, 10, 30.5, 45])
@pytest.mark.parametrize("hours_later", [1, 20, 30, 24 * 16])
def test_the_plans_deadline_is_when_cancelling_stops_working(session, cloud, project, lead_days, hours_later):
    start = NOW + lead_days * DAY
    booked = gpuhound.future.create(session, "x", gpu="b200", zone="us-central1-b", start=start, duration="30d")
    deadline = booked.apply(commit=True).future_reservation.cancel_deadline(approved_at=NOW)
    cloud.clock.sleep(hours_later * 3600)
    expected = bool(deadline and cloud.clock.now() < deadline)
    assert gpuhound.future.cancel(session, "x").apply().done is expected
    assert (project.future_reservations["x"].status == "CANCELLED") is expected


def test_the_plan_states_the_commitment(cli, project):
    text = cli(f"{BOOK} --dry-run").text
    assert "2,688 GPU-hours" in text and "cannot be cancelled from Saturday 09:00 UTC, 30 Jan" in text


@pytest.mark.parametrize(
    ("flags", "typed", "exits"),
    [
        ("", None, 2),
        ("--yes", None, 2),
        ("--commit", None, 2),
        ("", "y\n", 1),
        ("--commit", "\n", 1),
        ("", "", 1),
        ("", "sprint\n", 0),
        ("--yes --commit", None, 0),
    ],
)
def test_a_booking_needs_its_name_typed_or_both_flags(cli, cloud, project, flags, typed, exits):
    assert cli(f"{BOOK} {flags}", stdin=typed, terminal=typed is not None).status == exits
    assert len(changes(cloud)) == (exits == 0)


def test_the_python_api_needs_commit_too(session, cloud, project):
    action = gpuhound.future.create(session, "x", gpu="b200", zone="us-central1-b", start=START, duration="1d")
    with pytest.raises(gpuhound.GpuhoundError, match="cannot be undone"):
        action.apply()
    assert not changes(cloud)


def test_a_draft_that_changed_while_the_user_read_the_plan_is_not_submitted(cli, session, project):
    cli(f"{DRAFT} --yes")
    action = gpuhound.future.submit(session, "next")
    project.future_reservations["next"].count = 50
    assert action.apply(commit=True).done is False
    assert project.future_reservations["next"].status == "DRAFTING"


@pytest.mark.parametrize("fault", ["drop", "cut", 503])
def test_lost_replies_and_repeats_book_once(cli, cloud, project, fault):
    cloud.fail("*.futureReservations.insert", fault, times=1, after=True)
    for _ in range(2):
        assert cli(f"{BOOK} --yes --commit").status == 0
        cloud.clock.sleep(120)
    assert len(list(project.future_reservations)) == len({each.query["requestId"] for each in changes(cloud)}) == 1
    assert cli.json(f"{BOOK} --vms 3 --yes --commit").codes == {"already-exists"}


def test_no_capacity_is_one_attempt_and_points_at_other_windows(cli, cloud, project):
    project.calendar_from["us-central1-b"] = None
    result = cli(f"{BOOK} --yes --commit")
    assert (result.status, len(changes(cloud))) == (1, 1) and "gpuhound future slots b200 --duration 7d" in result.text


def test_a_booking_is_cancelled_and_then_deleted(cli, cloud, project):
    cli(f"{BOOK} --yes --commit")
    cloud.clock.sleep(120)
    assert "gpuhound future cancel sprint" in cli("future delete sprint --yes").text
    assert [cli("future cancel sprint --yes").status for _ in range(2)] == [0, 0]
    assert cli(f"{BOOK} --yes --commit").status == 1
    assert cli("future delete sprint --yes").status == 0 and not list(project.future_reservations)


def test_a_refusal_to_cancel_a_draft_points_at_delete(cli, project):
    cli(f"{DRAFT} --yes")
    assert "future delete next" in cli.json("future cancel next --yes").json["error"]["remedy"]


def test_a_booking_does_not_take_the_name_of_a_reservation(cli, cloud, project):
    project.add_reservation("sprint", "us-central1-b", "g2-standard-4")
    assert cli.json(f"{BOOK} --yes --commit").codes == {"already-exists"} and not changes(cloud)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--start 2027-01-07T12:00", "87 hours"),
        ("--start 2028-06-01", "within a year"),
        ("--start tomorrow", "ISO 8601"),
        ("--duration 23h", "24 hours"),
        ("--duration 91d", "90 days"),
        ("--vms 81", "at most 80"),
        ("--keep", "--keep"),
        ("--end 2027-03-09", "only one"),
        ("--zone 'us-*'", "one zone"),
        ("--gpu h100-80gb", "--mode"),
    ],
)
def test_bad_terms_are_refused_before_any_call(cli, cloud, project, flags, says):
    result = cli(f"{BOOK} {flags} --yes --commit")
    assert result.status == 2 and says in result.text and not cloud.requests


@pytest.mark.parametrize(
    ("flags", "way"), [("--mode request", "--mode calendar"), ("--gpu l4 --mode calendar", "reservations create")]
)
def test_a_way_that_the_series_lacks_points_at_one_that_it_has(cli, project, flags, way):
    (finding,) = (each for each in cli.json(f"{BOOK} {flags} --yes").findings() if each["severity"] == "error")
    assert way in finding["remedy"]


def test_workbench_holds_a_booking_to_the_workspace(cli, workspace):
    assert "workbench-region" in cli.json(f"{DRAFT} --workbench --yes").codes
    assert cli(f"{DRAFT} --zone us-east4-a --workbench --yes").status == 0
    assert workspace.future_reservations["next"].zone == "us-east4-a"


def test_slots_come_earliest_first_and_name_the_regions_that_failed(cli, cloud, project):
    project.calendar_from["us-central1-b"] = NOW + 20 * DAY
    cloud.fail("*.calendarMode", "permission", times=9, where="europe-west4")
    result = cli.json("future slots b200 --duration 2d")
    starts = [each["start"] for each in result.json["slots"]]
    assert starts == sorted(starts) and result.json["slots"][-1]["zone"] == "us-central1-b"
    assert "europe-west4" in result.findings("unreadable")[0]["message"]


def test_slots_say_when_no_region_offers_the_gpu(cli, project):
    result = cli.json("future slots b200 --duration 2d --region africa-south1")
    assert (result.status, result.codes) == (1, {"not-offered"})


@pytest.mark.parametrize("line", ["reservations", "future", "quota", "quota requests", "future slots b200 --for 2d"])
def test_with_a_warm_catalogue_all_requests_are_sent_together(cli, cloud, project, line, monkeypatch):
    from gpuhound.cloud.client.transport import Transport

    cli(line)
    cloud.requests.clear()
    cli(line)
    wave, send = threading.Barrier(len(cloud.requests), timeout=20), Transport.send

    def together(*arguments, **options):
        wave.wait()
        return send(*arguments, **options)

    monkeypatch.setattr(Transport, "send", together)
    assert cli(line).status == 0 and not wave.broken


def events(cli):
    found = Calendar.from_ical(cli("future --format ics").out).walk("VEVENT")
    return {str(event["uid"]).partition(".us-")[0]: event for event in found}


def test_the_calendar_reminds_before_each_deadline_under_stable_ids(cli, cloud, project):
    cli(f"{BOOK} --yes --commit")
    cli(f"{DRAFT} --yes")
    cloud.clock.sleep(120)
    before = events(cli)
    assert {uid: event.decoded("dtstart") for uid, event in before.items()} == {
        "lock.sprint": NOW + timedelta(minutes=2),
        "cancel.sprint": START - 30 * DAY,
        "start.sprint": START,
        "end.sprint": START + 7 * DAY,
        "lock.next": datetime(2027, 4, 6, tzinfo=UTC),
        "start.next": datetime(2027, 6, 1, tzinfo=UTC),
        "end.next": datetime(2027, 7, 1, tzinfo=UTC),
    }
    for event in before.values():
        assert [alarm.decoded("trigger") < timedelta() for alarm in event.walk("VALARM")] == [True, True]
    cli("future cancel sprint --yes")
    after = events(cli)
    assert set(after) == set(before)
    assert (after["start.sprint"]["status"], after["start.sprint"].walk("VALARM")) == ("CANCELLED", [])


def test_a_mistyped_place_among_good_ones_is_refused_with_a_warm_catalogue(cli, project):
    cli("types")
    result = cli("future slots b200 --for 2d --region us-central1,us-esat4")
    assert (result.status, "us-east4" in result.text) == (2, True)
