"""Starting a stopped VM in its own zone."""

from datetime import timedelta

import pytest

import gpuhound
from tests.support import NOW, changes, sent


def limited(vm, **fields):
    vm.body["scheduling"] |= {"instanceTerminationAction": "STOP", **fields}


def test_it_starts_and_tells_the_address_and_what_to_run_next(start, trainer):
    answer = start().json
    assert (answer["done"], trainer.status, answer["attempts"][0]["outcome"]) == (True, "RUNNING", "started")
    assert answer["instances"][0]["external_ip"].startswith("203.0.113.")
    assert answer["commands"]["stop"] == "gpuhound stop trainer --zone us-central1-a --project acme-ml"


def test_a_second_start_sends_nothing(start, cloud, trainer):
    assert (start().status, start().status, len(changes(cloud))) == (0, 0, 1)


def test_a_dry_run_shows_the_requests_and_sends_none(cli, cloud, trainer):
    requests = cli.json("start trainer --for 8h --dry-run").json["requests"]
    assert [each["url"].rpartition("/")[2] for each in requests] == ["setScheduling", "start"]
    assert changes(cloud) == []


def test_a_stockout_offers_to_wait_or_to_move(start, stranded, project):
    """skypilot#2088."""
    result = start()
    remedy = result.findings("stockout")[0]["remedy"]
    assert (result.status, stranded.status) == (1, "TERMINATED")
    assert "--wait" in remedy and "--move-to" in remedy


@pytest.mark.parametrize("direct", [False, True])
def test_a_stockout_is_tried_again_as_for_a_create(start, cloud, stranded, project, direct):
    """opentelemetry-operations-collector#607."""
    project.direct_errors = direct
    cloud.clock.after(400, lambda: project.set_stock("us-central1-a", "l4", 1))
    outcomes = [each["outcome"] for each in start("--wait 1h --for 8h").json["attempts"]]
    assert (set(outcomes[:-1]), outcomes[-1], stranded.status) == ({"stockout"}, "started", "RUNNING")


def test_a_wait_needs_an_end_which_the_vm_may_have_already(start, trainer):
    assert start("--wait 1h").status == 2
    limited(trainer, maxRunDuration={"seconds": "3600"})
    assert start("--wait 1h").status == 0


def test_short_quota_is_told_before_anything_is_sent_and_can_be_waited_for(start, cloud, trainer, project):
    project.set_quota("NVIDIA_L4_GPUS", 0)
    result = start()
    assert (result.status, "quota-short" in result.codes, changes(cloud)) == (1, True, [])
    cloud.clock.after(100, lambda: project.set_quota("NVIDIA_L4_GPUS", 1))
    assert start("--wait 1h --keep").status == 0


def test_a_full_reservation_that_it_names_blocks_it(start, cloud, project):
    project.add_reservation("pool", "us-central1-a", "g2-standard-4", specific=True)
    project.add_vm("trainer", "us-central1-a", "g2-standard-4", status="TERMINATED", reservation="pool")
    project.add_vm("other", "us-central1-a", "g2-standard-4", reservation="pool")
    result = start()
    assert (result.status, "reservation-full" in result.codes, changes(cloud)) == (1, True, [])


def test_a_spot_vm_that_is_preempted_as_it_boots_is_kept_and_tried_again(start, cloud, trainer, project):
    trainer.model = "SPOT"
    project.preempting_zones.add(trainer.zone)
    cloud.clock.after(100, project.preempting_zones.clear)
    assert start("--wait 1h --keep").json["attempts"][0]["outcome"] == "preempted"
    assert (trainer.status, sent(cloud, "instances.delete")) == ("RUNNING", [])


@pytest.mark.parametrize("merges", [True, False])
@pytest.mark.parametrize(
    ("flags", "limit"),
    [
        ("--for 8h", {"maxRunDuration": {"seconds": "28800"}, "instanceTerminationAction": "STOP"}),
        ("--until 2027-01-05T09:00Z", {"terminationTime": "2027-01-05T09:00:00Z", "instanceTerminationAction": "STOP"}),
        ("--keep", {}),  # cluster-toolkit#4435: a standard VM with no limit takes no action
    ],
)
def test_a_passed_end_needs_a_new_limit(start, cloud, trainer, project, flags, limit, merges):
    """terraform-provider-google#21944: it is the same VM afterwards."""
    project.merges_scheduling = merges
    limited(trainer, terminationTime=NOW.isoformat())
    refused = start()
    assert (refused.status, changes(cloud)) == (1, [])
    assert "start trainer --zone us-central1-a --for 8h" in refused.findings("time-limit")[0]["remedy"]
    assert (start(flags).status, trainer.status) == (0, "RUNNING")
    unchanged = {"onHostMaintenance": "TERMINATE", "automaticRestart": True, "preemptible": False}
    assert trainer.scheduling == unchanged | {"provisioningModel": "STANDARD"} | limit


def test_a_running_vm_gets_a_limit_by_a_stop_and_a_start(cli, start, trainer):
    """terraform-provider-google#26148."""
    start()
    result = start("--for 2h")
    assert (result.status, "gpuhound stop trainer" in result.findings("time-limit")[0]["remedy"]) == (1, True)
    cli("stop trainer --yes")
    assert start("--for 2h").json["ends_at"] and trainer.deadline == trainer.started + timedelta(hours=2)


def test_a_limit_that_deletes_is_warned_of_and_a_new_one_only_stops(cli, start, trainer):
    limited(trainer, maxRunDuration={"seconds": "3600"}, instanceTerminationAction="DELETE")
    plan = cli.json("start trainer --dry-run")
    assert "Is deleted" in plan.json["facts"] and "time-limit" in plan.codes
    start("--for 1h")
    assert trainer.scheduling["instanceTerminationAction"] == "STOP"


def test_a_new_limit_says_that_it_discards_local_ssd(cli, start, project):
    project.set_quota("NVIDIA_A100_80GB_GPUS", 1)
    project.add_vm("trainer", "us-central1-a", "a2-ultragpu-1g", status="TERMINATED")
    assert "local-ssd" in cli.json("start trainer --for 1h --dry-run").codes
    assert start("--for 1h").status == 0


def test_the_old_limit_is_put_back_if_it_does_not_start(start, stranded):
    limited(stranded, maxRunDuration={"seconds": "3600"})
    assert (start("--keep").status, stranded.scheduling["maxRunDuration"]) == (1, {"seconds": "3600"})


def interrupted(cloud, after, seconds=0):
    """Ctrl-C at the first pause of that length that follows a request."""
    action = gpuhound.start(gpuhound.Session(clock=cloud.clock), "trainer", keep=True, wait="1h")
    monkeypatch, real_sleep = pytest.MonkeyPatch(), cloud.clock.sleep

    def sleep(pause):
        if pause < seconds:
            return real_sleep(pause)
        monkeypatch.undo()
        raise KeyboardInterrupt

    def on_request(request):
        if request.name.endswith(after):
            cloud.on_request = None
            monkeypatch.setattr(cloud.clock, "sleep", sleep)

    cloud.on_request = on_request
    with pytest.raises(KeyboardInterrupt) as raised:
        action.apply()
    return str(raised.value)


@pytest.mark.parametrize(("after", "pause"), [("instances.start", 20), ("instances.setScheduling", 0)])
def test_ctrl_c_puts_the_old_limit_back(cloud, stranded, after, pause):
    limited(stranded, maxRunDuration={"seconds": "3600"})
    cloud.operation_seconds = 0 if pause else 300
    assert "time limit" not in interrupted(cloud, after, pause)
    cloud.clock.sleep(600)
    assert (stranded.status, stranded.scheduling.get("maxRunDuration")) == ("TERMINATED", {"seconds": "3600"})


def test_ctrl_c_while_it_may_yet_start_says_that_the_old_limit_is_gone(cloud, stranded):
    limited(stranded, maxRunDuration={"seconds": "3600"})
    cloud.operation_seconds = 300
    assert "old time limit" in interrupted(cloud, "instances.start")


def test_a_limit_that_a_colleague_sets_meanwhile_is_not_put_back(start, cloud, stranded):
    limited(stranded, maxRunDuration={"seconds": "3600"})
    theirs = {"seconds": "7200"}
    cloud.on_request = lambda request: (
        limited(stranded, maxRunDuration=theirs) if request.name.endswith("instances.start") else None
    )
    assert (start("--keep").status, stranded.scheduling["maxRunDuration"]) == (1, theirs)


def test_a_vm_that_google_has_barred_is_not_tried(start, cloud, trainer):
    trainer.body["startRestricted"] = True
    assert ("start-barred" in start().codes, changes(cloud)) == (True, [])


def test_a_vm_that_is_still_stopping_is_waited_for(cli, start, cloud, trainer, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    start()
    cloud.operation_seconds = 40
    cloud.fail("compute.zoneOperations.get", 503)
    assert (cli("stop trainer --yes").status, trainer.status) == (3, "STOPPING")
    cloud.faults.clear()
    assert (start().status, trainer.status) == (0, "RUNNING")


def test_a_lost_reply_is_asked_again_under_the_same_id(start, cloud, trainer):
    """cloud-gpu-reliability#5."""
    cloud.fail("compute.instances.start", "drop", times=2, after=True)
    assert start().status == 0
    assert (
        len({each.query["requestId"] for each in sent(cloud, "instances.start")})
        == len(trainer.project.operations)
        == 1
    )


def test_a_vm_that_was_changed_at_the_prompt_is_not_started(session, cloud, trainer, project):
    action = gpuhound.start(session, "trainer")
    trainer.model = "SPOT"
    assert (action.apply().findings[0].code, changes(cloud)) == ("plan-outdated", [])


def test_starting_needs_no_permission_on_snapshots(start, cloud, trainer):
    cloud.fail("compute.snapshots.*", "permission")
    assert start().status == 0


@pytest.mark.parametrize("flags", ["--for 1h --keep", "--for 1s", "--subnet x", "--move-to us-centrall", "--zone x"])
def test_bad_flags_change_nothing(start, cloud, trainer, flags):
    assert (start(flags).status, changes(cloud)) == (2, [])


def test_launch_on_a_stopped_vm_points_to_start(cli, trainer):
    result = cli.json("launch trainer --gpu l4 --region us-central1 --yes")
    assert result.json["commands"]["start"] == "gpuhound start trainer --zone us-central1-a --project acme-ml"


def test_launch_prints_the_address_and_the_commands(cli, trainer):
    said = cli("launch other --gpu l4 --region us-central1 --yes").text
    assert "Address 203.0.113." in said.replace(":", "")
    assert all(f"gpuhound {verb} other --zone" in said for verb in ("ssh", "stop", "delete"))
