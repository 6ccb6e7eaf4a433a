import json
from datetime import timedelta

import pytest

import gpuhound
from tests.support import NOW, T4, changes, sent

HOUR = timedelta(hours=1)
CREATE = "reservations create pool --gpu l4 --region us-central1"


def job_file(tmp_path, tasks=1, **policy):
    job = {
        "taskGroups": [
            {
                "taskSpec": {"runnables": [{"script": {"text": "true"}}]},
                "taskCount": tasks,
                "taskCountPerNode": 1,
            }
        ],
        "allocationPolicy": {
            "instances": [{"installGpuDrivers": True, "policy": policy}],
            "location": {"allowedLocations": ["zones/us-central1-b"]},
        },
        "labels": {"goog-batch-skip-quota-check": "true"},
    }
    path = tmp_path / "job.json"
    path.write_text(json.dumps(job))
    return path


def test_a_reservation_is_made_used_resized_extended_and_expires(cli, cloud, project):
    assert cli(f"{CREATE} --vms 2 --for 8h --yes").status == 0
    held = project.reservations["pool"]
    assert (held.count, held.specific, held.delete_at) == (2, False, NOW + 8 * HOUR)
    project.add_vm("user", held.zone, "g2-standard-4")
    assert [vm["name"] for vm in cli.json("reservations show pool").json["consumers"]] == ["user"]
    resized = cli("reservations resize pool --vms 3 --yes")
    assert (resized.status, held.count) == (0, 3) and "by user" in resized.text
    assert cli("reservations extend pool --for 2d --yes").status == 0
    cloud.clock.sleep(47 * 3600)
    assert cli.json("reservations").json["reservations"][0]["in_use"] == 1
    cloud.clock.sleep(2 * 3600)
    assert cli.json("reservations").json["reservations"] == []


def test_the_python_api_plans_and_then_applies(session, cloud, project):
    action = gpuhound.reservations.create(session, "pool", gpu="t4:2", zones="us-central1-a", duration=HOUR)
    assert "even while VMs use it" in action.plan.facts["Expiry"] and not changes(cloud)
    assert action.apply().reservation.shape.gpu_count == 2
    properties = sent(cloud, "reservations.insert")[0].body["specificReservation"]["instanceProperties"]
    assert set(properties) == {"machineType", "guestAccelerators"}


def test_a_stockout_moves_on_to_the_next_zone(cli, project):
    project.set_stock("us-central1-a", "l4", 0)
    result = cli.json(f"{CREATE} --for 1h --yes")
    assert [each["outcome"] for each in result.json["attempts"]] == ["stockout", "created"]
    assert project.reservations["pool"].zone == "us-central1-b"


@pytest.mark.parametrize("fault", ["drop", "cut", 503, "html"])
@pytest.mark.parametrize("after", [False, True])
def test_lost_replies_and_repeats_leave_one_reservation(cli, cloud, project, fault, after):
    cloud.fail("*.reservations.insert", fault, times=2, after=after)
    assert [cli(f"{CREATE} --for 1h --yes").status for _ in range(2)] == [0, 0]
    assert len(list(project.reservations)) == 1


def test_a_create_whose_every_reply_is_lost_is_found_through_its_operation(cli, cloud, project):
    cloud.fail("*.reservations.insert", "drop", times=99, after=True)
    assert cli(f"{CREATE} --for 1h --yes").status == 0


def test_a_create_left_in_doubt_is_settled_by_the_next_run(cli, cloud, project):
    cloud.operation_seconds, cloud.list_pending = 600, False
    cloud.fail("*.zoneOperations.*", 503, times=1000)
    assert cli(f"{CREATE} --for 1d --yes").status == 3
    cloud.faults.clear()
    assert cli(f"{CREATE} --for 1d --yes").status == 0
    assert len(sent(cloud, "reservations.insert")) == 1


@pytest.mark.parametrize(
    ("again", "says"),
    [
        ("--vms 2 --for 8h", "holds 1 VM"),
        ("--specific --for 8h", "any VM"),
        ("--keep", "expires"),
        ("--until 2027-02-01T00:00", "expires"),
        ("--for 8h --share-with other", "nobody"),
    ],
)
def test_a_duplicate_on_other_terms_is_no_success(cli, cloud, project, again, says):
    cli(f"{CREATE} --for 8h --yes")
    result = cli(f"{CREATE} {again} --yes")
    assert result.status == 1 and says in result.text and len(changes(cloud)) == 1


def test_a_repeat_with_a_longer_lifetime_says_that_the_expiry_stays(cli, project):
    cli(f"{CREATE} --for 8h --yes")
    assert "reservations extend pool" in cli(f"{CREATE} --for 7d --yes").text


@pytest.mark.parametrize(("status", "exits"), [("DELETING", 1), ("CREATING", 3)])
def test_a_duplicate_that_is_coming_or_going_is_no_success(cli, project, status, exits):
    project.add_reservation("pool", "us-central1-a", "g2-standard-4", status=status)
    assert cli(f"{CREATE} --keep --yes").status == exits


def ignore_expiry(cloud, *methods):
    def hook(request):
        if request.name.endswith(methods):
            request.body.pop("deleteAfterDuration", None)
            request.body.pop("deleteAtTime", None)

    cloud.on_request = hook


def test_an_expiry_that_did_not_take_is_set_again(cli, cloud, project):
    ignore_expiry(cloud, "reservations.insert")
    assert cli(f"{CREATE} --for 8h --yes").status == 0
    assert project.reservations["pool"].delete_at == NOW + 8 * HOUR


def test_an_expiry_that_cannot_be_set_is_no_success(cli, cloud, project):
    ignore_expiry(cloud, "reservations.insert", "reservations.update")
    result = cli(f"{CREATE} --for 8h --yes")
    assert result.status == 3 and "was not set" in result.text and "reservations delete pool" in result.text
    assert cli("reservations extend pool --until 2027-01-04T12:10 --yes").status == 3


@pytest.mark.parametrize(
    "flags",
    [
        "--gpu l4 --region us-central1",
        "--gpu l4 --region us-central1 --for 1h --keep",
        "--gpu l4 --region us-central1 --for soon",
        "--gpu l4 --region us-central1 --until 2026-01-01",
        "--gpu l4 --region us-central1 --keep --vms 0",
        "--gpu l4 --region us-central1 --keep --vms 1001",
        "--gpu l4 --region us-central1 --keep --share-with acme-ml",
        "--gpu l4 --region us-centrl1 --keep",
        "--gpu l4 --keep",
        "--gpu a100 --region us-central1 --keep",
        "--region us-central1 --keep",
        "--like missing.json --keep",
        "--like no-such-vm --keep",
    ],
)
def test_bad_input_changes_nothing(cli, cloud, project, flags):
    result = cli.json(f"reservations create pool {flags} --yes")
    assert result.status == 2 and result.json["error"]["message"] and not changes(cloud)


@pytest.mark.parametrize(
    ("how", "exits"),
    [({}, 2), ({"terminal": True, "stdin": "n\n"}, 1), ({"terminal": True, "stdin": ""}, 1)],
)
def test_nothing_is_made_without_consent(cli, cloud, project, how, exits):
    assert cli(f"{CREATE} --for 1h", **how).status == exits and not changes(cloud)


def test_the_question_comes_with_the_price(cli, project):
    result = cli(f"{CREATE} --for 1h", terminal=True, stdin="y\n")
    assert result.status == 0 and "an hour" in result.err


def test_a_dry_run_prints_the_request_that_is_then_sent(cli, cloud, project):
    (planned,) = cli.json(f"{CREATE} --for 1h --dry-run").json["requests"]
    assert not changes(cloud)
    cli(f"{CREATE} --for 1h --yes")
    (request,) = changes(cloud)
    assert request.body == planned["body"] and planned["url"].endswith(request.path)


@pytest.mark.parametrize("gpu", ["h200", "b200"])
def test_h200_and_b200_are_refused_with_the_command_that_works(cli, project, gpu):
    result = cli.json(f"reservations create pool --gpu {gpu} --region us-central1 --for 1d --yes")
    (finding,) = result.findings()
    assert (result.status, finding["code"]) == (1, "model-unsupported")
    assert cli.json(finding["remedy"].removeprefix("gpuhound ")).json["slots"]


def test_short_quota_is_the_only_reason_given_where_some_zones_lack_the_gpu(cli, cloud, project):
    result = cli.json(f"{CREATE} --vms 9 --for 1h --yes")
    assert (result.status, result.codes) == (1, {"quota-short"}) and not changes(cloud)


def test_the_plan_names_the_vms_that_would_be_absorbed(cli, project):
    project.add_vm("old", "us-central1-a", "g2-standard-4")
    (finding,) = cli.json(f"{CREATE} --for 1h --dry-run").json["findings"]
    assert finding["code"] == "reservation-absorbs" and "old" in finding["message"]
    assert not cli.json(f"{CREATE} --for 1h --specific --dry-run").findings()


def test_a_shared_reservation_is_listed_for_its_consumer(cli, cloud, project):
    cloud.add_project("friend")
    assert [cli(f"{CREATE} --keep --share-with friend,friend --yes").status for _ in range(2)] == [0, 0]
    (row,) = cli.json("reservations --project friend --reservation-project acme-ml").json["reservations"]
    assert (row["project"], row["name"]) == ("acme-ml", "pool")


def test_like_a_job_reserves_all_that_the_job_runs(cli, project, tmp_path):
    job = job_file(tmp_path, 3, machineType="n1-highmem-4", accelerators=[{"type": T4, "count": 1}], reservation="pool")
    assert cli("reservations create pool --for 1d --yes --like", job).status == 0
    assert project.reservations["pool"].count == 3
    assert cli.json("check --location us-central1", job).json["verdict"] == "reserved"


def test_like_a_job_that_names_another_reservation_warns(cli, project, tmp_path):
    job = job_file(tmp_path, machineType="g2-standard-4", reservation="other")
    assert "reservation-not-named" in cli.json("reservations create pool --for 1d --dry-run", "--like", job).codes


def test_like_a_job_reads_its_template(cli, project, tmp_path):
    project.add_template("base", {"machineType": "g2-standard-8"})
    path = job_file(tmp_path)
    path.write_text(path.read_text().replace('"policy": {}', '"instanceTemplate": "base"'))
    assert cli("reservations create pool --for 1d --yes --like", path).status == 0
    assert project.reservations["pool"].machine_type == "g2-standard-8"


def test_like_a_spot_job_is_refused(cli, project, tmp_path):
    job = job_file(tmp_path, machineType="g2-standard-4", provisioningModel="SPOT")
    result = cli("reservations create pool --for 1d --yes --like", job)
    assert result.status == 2 and "consume no reservation" in result.text


def test_like_a_vm_matches_it_in_every_property(cli, project):
    for zone in ("us-east1-c", "us-west1-a"):
        project.add_vm("vm", zone, "n1-standard-8", T4, 2, local_ssds=1, min_cpu_platform="Intel Skylake")
    assert cli("reservations create pool --like vm --for 1d --yes").status == 2
    assert cli("reservations create pool --like vm --zone us-west1-a --for 1d --yes").status == 0
    assert project.reservations["pool"].in_use == 1


def test_workbench_sets_the_project_and_the_region(cli, workspace):
    assert cli("reservations create pool --gpu l4 --workbench --for 1d --yes").status == 0
    assert workspace.reservations["pool"].zone.startswith("us-east4")


def test_workbench_keeps_the_zone_of_the_vm_that_it_is_like(cli, workspace):
    workspace.add_vm("app", "us-east4-c", "g2-standard-8", status="TERMINATED")
    cli("reservations create pool --like app --workbench --for 1d --yes")
    assert workspace.reservations["pool"].zone == "us-east4-c"


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--zone us-central1-a", "workbench-region"),
        ("--local-ssd 1", "workbench-reservation"),
        ("--min-cpu-platform 'Intel Cascade Lake'", "workbench-reservation"),
    ],
)
def test_workbench_refuses_what_no_app_could_use(cli, cloud, workspace, flags, code):
    result = cli.json(f"reservations create pool --gpu l4 --workbench {flags} --for 1d --yes")
    assert result.status == 1 and code in result.codes and not changes(cloud)


def test_the_remedy_of_a_repeat_with_a_shorter_lifetime_works(cli, project):
    cli(f"{CREATE} --for 30d --yes")
    (finding,) = cli.json(f"{CREATE} --for 1h --yes").findings("already-exists")
    assert cli(finding["remedy"].removeprefix("gpuhound "), "--yes").status == 0
    assert project.reservations["pool"].delete_at - NOW < timedelta(hours=2)


def test_a_repeat_that_shares_with_others_is_no_success(cli, cloud, project):
    for name in ("friend", "stranger"):
        cloud.add_project(name)
    cli(f"{CREATE} --keep --share-with friend --yes")
    assert cli(f"{CREATE} --keep --share-with stranger --yes").status == 1
    cloud.fail("compute.projects.get", "permission", times=99, where="stranger")
    result = cli(f"{CREATE} --keep --share-with stranger --yes")
    assert result.status == 3 and "could not be determined" in result.text and len(changes(cloud)) == 1
