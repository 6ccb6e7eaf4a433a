"""Nothing is sent after its time."""

from datetime import timedelta

import pytest

from fakecloud.clock import SkewedClock
from gpuhound.changes.polling import poll
from tests.launch.helpers import at_first, creates, places
from tests.support import NOW, Cli

DAYS = 3 * 86400


@pytest.mark.parametrize("flags", ["", "--wait 1h --keep"])
@pytest.mark.parametrize("during", ["instances.insert", "zoneOperations.get"])
@pytest.mark.usefixtures("zone_by_zone")
def test_a_suspend_in_the_first_round_ends_the_run(launch, cloud, l4, flags, during):
    cloud.operation_seconds = 5
    l4.set_stock("us-central1-a", "l4", 0)
    at_first(cloud, during, lambda: cloud.clock.sleep(DAYS))
    result = launch(flags)
    assert (result.status, len(creates(cloud)), places(l4)) == (1, 1, []) and "plan-outdated" in result.codes


def test_a_suspend_between_rounds_buys_nothing_on_waking(launch, cloud, l4, monkeypatch):
    def suspend(seconds):
        sleep(DAYS if seconds > 20 else seconds)
        l4.set_stock("*", "l4", 1)

    sleep = cloud.clock.sleep
    monkeypatch.setattr(cloud.clock, "sleep", suspend)
    l4.set_stock("*", "l4", 0)
    assert (launch("--wait 1h --keep", where="--zone us-east4-a").status, len(creates(cloud))) == (1, 1)


@pytest.mark.parametrize(("flags", "seconds"), [("", DAYS), ("--until 2027-01-04T12:05Z", 600)])
def test_a_request_is_not_sent_again_after_its_time(launch, cloud, l4, flags, seconds):
    cloud.fail("compute.*nsert", 503, times=1)
    at_first(cloud, "nsert", lambda: cloud.clock.sleep(seconds))
    result = launch(flags)
    assert (result.status, len(creates(cloud)), result.codes) == (1, 1, {"plan-outdated"})


def test_the_end_counts_from_googles_clock(cloud, l4):
    slow = Cli(SkewedClock(cloud.clock, timedelta(hours=-6)))
    result = slow.json("launch vm --gpu l4 --region us-* --yes --flex-start --until 2027-01-04T14:00Z")
    assert abs(int(l4.vms["vm"].scheduling["maxRunDuration"]["seconds"]) - 7200) <= 2
    assert result.json["ends_at"] == "2027-01-04T14:00:00Z"


def test_polling_outlasts_a_rate_limit(launch, cloud, l4):
    cloud.operation_seconds = 5
    at_first(cloud, "nsert", lambda: cloud.fail("compute.*Operations.get", "rate_limit"))
    cloud.clock.after(900, cloud.faults.clear)
    assert launch().status == 0


def test_the_first_round_also_ends_with_the_wait(launch, cloud, l4):
    cloud.operation_seconds, times = 40, []
    l4.set_stock("*", "l4", 0)
    cloud.on_request = lambda each: times.append(cloud.clock.now()) if each.name.endswith("nsert") else None
    result = launch("--wait 1m --keep", where="--zone us-central1-a,us-east4-a,us-west1-a")
    assert (result.status, len(times)) == (1, 2) and times[-1] <= NOW + timedelta(minutes=1)
    assert "longer --wait" in result.findings("plan-outdated")[0]["remedy"]


def test_a_poll_that_a_suspend_interrupts_reads_once_more(cloud):
    states = iter(["running", "done"])

    def read(_):
        cloud.clock.sleep(DAYS)  # the reply is from before the suspend
        return next(states)

    until = NOW + timedelta(minutes=30)
    assert poll(cloud.clock, "running", read, pending="running".__eq__, until=until, pause=1) == "done"
