"""What is done follows from how things are when it is sent, and by Google's clock."""

from datetime import timedelta

import pytest

from fakecloud.clock import SkewedClock
from gpuhound import future, reservations
from tests.support import NOW, PROJECT, Cli, changes

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ZONE = "us-central1-a"
CREATE = f"reservations create pool --gpu l4 --zone {ZONE} --for 8h --yes"
BOOK = {"gpu": "b200", "zone": "us-central1-b", "duration": "7d"}
CHANGES = {
    "extend": lambda session: reservations.extend(session, "pool", duration="8h"),
    "keep": lambda session: reservations.extend(session, "pool", keep=True),
    "shrink": lambda session: reservations.resize(session, "pool", vms=6),
    "delete": lambda session: reservations.delete(session, "pool"),
}


@pytest.fixture
def pool(project):
    return project.add_reservation("pool", ZONE, "g2-standard-4", 8, delete_at=NOW + HOUR)


def add_draft(project):
    return project.add_future_reservation(
        "f", ZONE, "a3-highgpu-8g", 1, NOW + 90 * DAY, NOW + 99 * DAY, status="DRAFTING"
    )


def assert_outdated(action, cloud):
    before = len(changes(cloud))
    outcome = action.apply(commit=True)
    assert (outcome.done, outcome.findings[0].code, len(changes(cloud))) == (False, "plan-outdated", before)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("meanwhile", ["extend pool --for 30d", "resize pool --vms 1", "delete pool"])
def test_a_colleagues_change_at_the_prompt_stands(cli, session, cloud, pool, change, meanwhile):
    action = CHANGES[change](session)
    assert PROJECT in action.plan.title
    assert cli(f"reservations {meanwhile} --yes").status == 0
    assert_outdated(action, cloud)


@pytest.mark.parametrize("change", CHANGES)
def test_an_identical_duplicate_is_another_reservation(cli, session, cloud, project, pool, change):
    action = CHANGES[change](session)
    cli("reservations delete pool --yes")
    project.add_reservation("pool", ZONE, "g2-standard-4", 8, delete_at=NOW + HOUR)
    assert_outdated(action, cloud)


def test_a_new_vm_stops_only_a_change_that_would_harm_it(session, cloud, project, pool):
    extend, delete = CHANGES["extend"](session), CHANGES["delete"](session)
    project.add_vm("user", ZONE, "g2-standard-4")
    assert_outdated(delete, cloud)
    assert extend.apply().done


@pytest.mark.parametrize("change", [future.delete, future.cancel])
def test_a_draft_that_was_submitted_at_the_prompt_stands(cli, session, cloud, project, change):
    add_draft(project)
    action = change(session, "f")
    assert cli("future submit f --yes --commit").status == 0
    assert_outdated(action, cloud)


@pytest.mark.parametrize("change", [future.delete, future.cancel, future.submit])
def test_an_identical_duplicate_is_another_draft(cli, session, cloud, project, change):
    add_draft(project)
    action = change(session, "f")
    cli("future delete f --yes")
    add_draft(project)
    assert_outdated(action, cloud)


@pytest.mark.parametrize("hours", [18, 48], ids=["no longer cancellable", "too near"])
def test_a_booking_whose_terms_worsened_at_the_prompt_is_not_sent(session, cloud, hours):
    action = future.create(session, "f", start=NOW + 4.5 * DAY, **BOOK)
    cloud.clock.sleep(hours * 3600)
    assert_outdated(action, cloud)


def test_an_end_that_passed_at_the_prompt_is_not_sent(session, cloud, project):
    project.add_reservation("pool", ZONE, "g2-standard-4")
    extend = reservations.extend(session, "pool", until=NOW + HOUR)
    create = reservations.create(session, "new", gpu="l4", zones=ZONE, until=NOW + HOUR)
    cloud.clock.sleep(7200)
    assert_outdated(extend, cloud)
    assert create.apply().done is False and not changes(cloud)


def test_a_suspend_does_not_lengthen_a_lifetime(cli, cloud, project):
    def suspend(request):
        if request.name.endswith("reservations.get") and changes(cloud) and cloud.clock.now() < NOW + HOUR:
            cloud.clock.sleep(7 * 3600)

    cloud.on_request = suspend
    assert cli(CREATE).status == 0 and cloud.clock.now() > NOW + HOUR
    assert project.reservations["pool"].delete_at == NOW + 8 * HOUR


@pytest.mark.parametrize("skew", [-6, 6])
def test_lifetimes_count_by_googles_clock(cloud, project, skew):
    cli = Cli(SkewedClock(cloud.clock, skew * HOUR))
    assert cli(CREATE).status == 0 and project.reservations["pool"].delete_at == NOW + 8 * HOUR
    assert cli("reservations extend pool --for 9h --yes").status == 0
    assert abs(project.reservations["pool"].delete_at - (NOW + 9 * HOUR)) < HOUR / 60


def replace_when_sent(cloud, table, add, fault):
    """A colleague replaces the target just as the first request that changes something arrives."""
    made = []

    def hook(request):
        if request.method != "GET" and not made:
            table.discard(ZONE, next(iter(table)))
            made.append(add())
            return fault
        return None

    cloud.on_request = hook
    return made


@pytest.mark.parametrize(
    ("change", "fault"), [("delete pool", None), ("extend pool --for 8h", None), ("resize pool --vms 6", 503)]
)
def test_a_request_does_not_reach_a_reservation_that_took_the_name(cli, cloud, project, pool, change, fault):
    made = replace_when_sent(
        cloud, project.reservations, lambda: project.add_reservation("pool", ZONE, "g2-standard-4"), fault
    )
    assert cli(f"reservations {change} --yes").status != 0
    assert list(project.reservations) == made and (made[0].count, made[0].delete_at) == (1, None)


def test_a_repeated_request_does_not_reach_a_draft_that_took_the_name(cli, cloud, project):
    add_draft(project)
    made = replace_when_sent(cloud, project.future_reservations, lambda: add_draft(project), 503)
    assert cli("future delete f --yes").status == 3
    assert list(project.future_reservations) == made


@pytest.mark.parametrize("change", ["keep", "shrink", "delete"])
def test_what_was_read_again_before_a_suspend_is_not_acted_on(session, cloud, project, change):
    project.add_reservation("pool", ZONE, "g2-standard-4", 8, delete_at=NOW + 30 * DAY)
    action, naps = CHANGES[change](session), [3600]
    cloud.on_request = lambda _: cloud.clock.sleep(naps.pop()) if naps else None
    assert_outdated(action, cloud)


def test_a_quota_request_is_not_sent_again_after_a_suspend(cli, cloud, project):
    def suspend(request):
        if request.name.endswith("quotaPreferences.create"):
            cloud.clock.sleep(3600)
            return 503
        return None

    cloud.on_request = suspend
    assert cli("quota request l4 --more 1000 --region us-central1 --email me@example.com --yes").status == 3
    assert len(changes(cloud)) == 1
