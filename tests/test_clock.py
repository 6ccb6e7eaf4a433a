from datetime import timedelta

import pytest

from fakecloud.clock import SkewedClock
from gpuhound import Session
from gpuhound.cloud.client.transport import TooLateError
from gpuhound.cloud.compute.compute_quota import WireProject, read_project
from gpuhound.model.answers.plans import Call
from gpuhound.model.refusals.failures import ApiError, Cause
from tests.support import NOW

HOUR = timedelta(hours=1)


def send(source, not_after):
    return source.compute.send(Call("GET", source.compute.url()), WireProject, not_after=not_after)


@pytest.mark.parametrize("skew", [-6 * HOUR, 0 * HOUR, 9000 * HOUR])
def test_the_time_is_googles_after_one_reply(cloud, project, skew):
    local = SkewedClock(cloud.clock, skew)
    source = Session(clock=local).source()
    read_project(source.compute)
    assert source.clock.now() == NOW
    local.skew += HOUR
    read_project(source.compute)
    assert source.clock.now() == NOW


def test_a_slow_reply_is_not_taken_for_skew(cloud, session):
    cloud.on_request = lambda request: cloud.clock.sleep(7 * 3600)
    read_project(session.source().compute)
    assert session.source().clock.now() == NOW + 7 * HOUR


def test_nothing_is_sent_after_its_deadline(cloud, session):
    with pytest.raises(TooLateError) as raised:
        send(session.source(), NOW - timedelta(seconds=1))
    assert not cloud.requests
    assert not raised.value.maybe_applied


def test_nothing_is_sent_again_after_its_deadline(cloud, session):
    cloud.on_request = lambda request: cloud.clock.sleep(2 * 3600) or 503
    with pytest.raises(ApiError) as raised:
        send(session.source(), NOW + HOUR)
    assert len(cloud.requests) == 1
    assert raised.value.failure.cause is Cause.SERVER
    assert raised.value.maybe_applied
