"""What is bought is what the plan said."""

from datetime import timedelta

import pytest

import gpuhound
from gpuhound.cli.run import Run
from gpuhound.model.errors import CloudError
from tests.launch.helpers import creates, places
from tests.support import NOW

RUN_TIME = {"maxRunDuration": {"seconds": "3600"}, "instanceTerminationAction": "DELETE"}
END_TIME = {"terminationTime": "2027-01-04T15:00:00Z", "instanceTerminationAction": "STOP"}


def add_template(project, scheduling):
    project.add_image("ours")
    disk = {"boot": True, "initializeParams": {"sourceImage": "global/images/ours", "diskSizeGb": "50"}}
    nic = {"network": "global/networks/default"}
    properties = {"machineType": "g2-standard-4", "disks": [disk], "networkInterfaces": [nic]}
    project.add_template("base", properties | {"scheduling": scheduling})


@pytest.mark.parametrize(("metric", "region"), [("NVIDIA_T4_GPUS", "us-west1"), ("NVIDIA_L4_GPUS", "us-east4")])
@pytest.mark.parametrize("wait", [None, "1h"])
def test_only_a_wait_buys_what_the_plan_did_not_list_and_says_so(session, cloud, project, metric, region, wait):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west1")
    action = gpuhound.launch(session, "vm", ["l4", "t4"], regions="us-*", duration="1h", wait=wait)
    project.set_quota("NVIDIA_L4_GPUS", 0, "us-west1")
    project.set_quota(metric, 1, region)
    cloud.clock.sleep(40)
    outcome = action.apply()
    if wait:
        assert outcome.done and "l4:1 or t4:1 in us-*, also in zones" in action.plan.facts["Keeps trying"]
    else:
        assert (outcome.done, [each.code for each in outcome.findings], creates(cloud)) == (
            False,
            ["plan-outdated"],
            [],
        )


def test_an_old_plan_still_buys_what_it_listed(session, cloud, l4):
    action = gpuhound.launch(session, "vm", "l4", regions="us-*")
    l4.add_reservation("late", "us-west1-b", "g2-standard-32")
    cloud.clock.sleep(40)
    assert action.apply().instances[0].machine_type == "g2-standard-4"


@pytest.mark.parametrize(
    ("flex_start", "minutes", "done"), [(True, 120, False), (True, 25, False), (False, 120, False), (False, 25, True)]
)
def test_nothing_is_bought_that_would_run_past_the_end(session, cloud, l4, flex_start, minutes, done):
    action = gpuhound.launch(
        session, "vm", "l4", regions="us-*", until=NOW + timedelta(minutes=30), flex_start=flex_start
    )
    cloud.clock.sleep(minutes * 60)
    assert (action.apply().done, len(creates(cloud))) == (done, done)


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ("--keep", "--for 1h", "has no time limit"),
        ("", "--until 2027-01-05T00:00", "has no time limit"),
        ("--for 1h", "--keep", "has a time limit"),
        ("--for 1h", "--for 1h", None),
        ("--for 1h", "", None),
    ],
)
def test_a_vm_that_is_there_must_end_if_and_as_asked(launch, cloud, l4, first, second, fault):
    launch(first)
    result = launch(second)
    assert (result.status, len(creates(cloud))) == (bool(fault), 1) and (fault or "") in result.text


@pytest.mark.parametrize(
    ("scheduling", "flags"),
    [
        (RUN_TIME, "--keep"),
        (RUN_TIME, "--until 2027-01-05T00:00"),
        (END_TIME, "--keep"),
        (END_TIME, "--for 1h"),
        (END_TIME, "--flex-start --until 2027-01-05T00:00"),
        (END_TIME | {"terminationTime": "2027-01-01T00:00:00Z"}, ""),
    ],
)
def test_a_template_limit_that_cannot_be_replaced_is_refused(launch, cloud, l4, scheduling, flags):
    add_template(l4, scheduling)
    result = launch(f"--template base {flags}")
    assert (result.status, creates(cloud)) == (2, []) and "The template " in result.json["error"]["message"]


@pytest.mark.parametrize(
    ("scheduling", "flags", "said", "hours", "left"),
    [
        (RUN_TIME, "", "Is deleted: after 1h, as the template says", 1, []),
        (RUN_TIME, "--spot", "Stops: after 1h, as the template says", 1, ["TERMINATED"]),
        (RUN_TIME, "--for 2h", "Stops: after 2h, instead of the limit in the template", 2, ["TERMINATED"]),
        (END_TIME, "", "(2027-01-04T15:00:00Z), as the template says", 3, ["TERMINATED"]),
        (END_TIME, "--until 2027-01-04T16:00", "(2027-01-04T16:00:00Z), instead of", 4, ["TERMINATED"]),
    ],
)
def test_the_plan_says_how_a_vm_from_a_template_ends(launch, cloud, l4, scheduling, flags, said, hours, left):
    add_template(l4, scheduling)
    result = launch(f"--template base {flags}")
    assert said in result.text and result.json["ends_at"].startswith(f"2027-01-04T{12 + hours}:00:00")
    cloud.clock.sleep(hours * 3600)
    assert [vm.status for vm in l4.vms] == left


@pytest.mark.parametrize(("duration", "hours"), [("30d", 24), (None, 24), ("2h", 2)])
def test_a_bound_vm_ends_with_its_reservation_at_the_latest(cloud, project, duration, hours):
    day = timedelta(days=1)
    project.add_future_reservation(
        "cal", "us-central1-a", "a3-highgpu-8g", 2, NOW - day, NOW + day, calendar=True, status="FULFILLED"
    )
    session = gpuhound.Session(prices=True, clock=cloud.clock)
    action = gpuhound.launch(session, "vm", "h100-80gb:8", regions="us-*", use_reservation="cal", duration=duration)
    facts, price = action.plan.facts, action.plan.options[0].usd_per_hour
    assert ("2027-01-05T12:00:00Z" in facts["Stops"]) == (hours == 24)
    assert f"${price * hours:,.0f}"[:-1] in facts["Cost"] and "paid for already" in facts["Cost"]
    assert action.apply().ends_at.replace(microsecond=0) == NOW + timedelta(hours=hours)


def test_the_plan_points_out_an_automatic_reservation_that_it_passes_by(launch, l4):
    l4.add_reservation("big", "us-central1-a", "g2-standard-32")
    plan = launch("--max-price 1 --dry-run").json
    assert "reservation-idle" in [each["code"] for each in plan["findings"]]
    assert "paid for" not in plan["facts"]["Cost"] and not places(l4)


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("--no-address", "has an external address"),
        ("--no-service-account", "runs as"),
        ("--service-account other@acme-ml.iam.gserviceaccount.com", "runs as"),
        ("--scopes cloud-platform", "has other scopes"),
        ("--boot-disk-size 500GB", "has a boot disk of 100 GB"),
        ("--for 1h", "ends after 30d, not after 1h"),
        ("--until 2027-01-05T00:00Z", "ends after 30d, not at"),
        ("--labels team=b", "lacks the label team=b"),
        ("--metadata mode=b", "differs in the metadata mode"),
        ("--subnet private", "is in subnet default"),
        ("--for 30d --labels team=a --metadata mode=a --boot-disk-size 100GB --subnet default", None),
    ],
)
def test_a_repeat_with_other_settings_says_what_differs(launch, cloud, l4, flags, fault):
    l4.add_subnet("private", "us-central1")
    launch("--for 30d --labels team=a --metadata mode=a")
    result = launch(flags)
    assert (result.status, len(creates(cloud))) == (bool(fault), 1) and (fault or "") in result.text


def test_a_result_that_cannot_be_written_goes_to_standard_error(cli, l4, monkeypatch):
    def full_disk(run, text, *, err=False):
        if not err:
            raise CloudError("Cannot write the output: No space left on device.")
        write(run, text, err=True)

    write = Run.print
    monkeypatch.setattr(Run, "print", full_disk)
    result = cli("launch vm --gpu l4 --zone us-east4-a --yes")
    assert result.status == 4 and "Created vm in us-east4-a" in result.err and "gpuhound delete vm" in result.err
