import pytest

from gpuhound.model.refusals.failures import Cause, classify


@pytest.mark.parametrize("name", ["stockout", "stockout-model", "quotaexceeded", "ratelimitexceeded", "alreadyexists"])
@pytest.mark.parametrize(
    ("message", "status", "cause"),
    [
        ("Required 'compute.instances.create' permission for 'projects/{}'", 403, Cause.PERMISSION),
        ("The resource 'projects/p/zones/us-east4-a/instances/{}' already exists", 409, Cause.ALREADY_EXISTS),
        ("Instance {} met something new", None, Cause.UNRECOGNISED),
    ],
)
def test_a_users_name_does_not_steer_the_classifier(name, message, status, cause):
    assert classify(message.format(name), status=status).cause is cause
