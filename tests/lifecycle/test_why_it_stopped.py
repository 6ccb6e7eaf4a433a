import pytest

from tests.support import NOW


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("preempted", "preemption"),
        ("deferredStop", "time-limit"),
        ("guestTerminate", "guest"),
        ("hostError", "host-error"),
        ("terminateOnHostMaintenance", "maintenance"),
    ],
)
def test_the_cause_is_that_of_its_last_run(cli, cloud, start, trainer, project, event, cause):
    start()
    cli("stop trainer --yes")
    assert "user@example.com stopped it" in cli("why vm trainer").text
    cloud.clock.sleep(60)
    start()
    project.interrupt("trainer", event)
    answer = cli.json("why vm trainer").json
    assert (answer["stopped_by"], answer["verdict"]) == (cause, "fits")


def test_a_passed_end_means_that_it_cannot_start(cli, trainer):
    trainer.body["scheduling"] |= {"terminationTime": NOW.isoformat(), "instanceTerminationAction": "STOP"}
    result = cli.json("why vm trainer")
    assert (result.status, "time-limit" in result.codes) == (1, True)


def test_a_start_that_found_no_stock_points_to_a_move(cli, start, stranded):
    start()
    assert "--move-to us-central1" in cli.json("why vm trainer").findings("stockout")[0]["remedy"]


def test_an_unread_cause_leaves_the_verdict(cli, cloud, trainer):
    cloud.fail("compute.zoneOperations.list", "permission")
    result = cli.json("why vm trainer")
    assert (result.status, result.json["stopped_by"], "not-checked" in result.codes) == (0, None, True)
