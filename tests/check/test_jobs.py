import errno
import json
import os
import threading

import pytest

from tests.check.inputs import DAY, LABEL, NAMING, REGION, T4_POLICY, ZONE, differing, job, occupy, t4_pool, verdict
from tests.support import NOW, T4, changes, sent

L4_POLICY = {"machineType": "g2-standard-8"}
TEMPLATE = {"machineType": "n1-highcpu-8", "guestAccelerators": [{"acceleratorType": T4, "acceleratorCount": 1}]}
FROM_TEMPLATE = {"instances": [{"instanceTemplate": "tpl", "installGpuDrivers": True}]}


def test_a_job_whose_reservation_holds_all_the_quota_is_blocked_until_fixed(check, cloud, project):
    t4_pool(project)
    original = job(T4_POLICY | {"reservation": "projects/acme-ml/reservations/pool"})
    before = check(original)
    (found,) = before.findings("batch-quota-precheck")
    assert verdict(before) == (1, "blocked")
    assert (found["metric"], found["limit"], found["usage"], found["needed"]) == ("NVIDIA_T4_GPUS", 1, 1, 1)
    assert '"reservation"' in check.path.read_text().splitlines()[found["line"] - 1]
    assert verdict(check(flags="--fix")) == verdict(check()) == (0, "reserved")
    assert json.loads(check.path.read_text()) == original | {"labels": {LABEL: "true"}}
    assert not changes(cloud)


def test_diff_checks_the_original_and_leaves_it(check, project):
    t4_pool(project)
    result = check(job(), "--diff")
    assert (*verdict(result), result.json["fixed_verdict"]) == (1, "blocked", "reserved")
    assert f'+    "{LABEL}": "true"' in result.json["diff"]
    assert LABEL not in check.path.read_text()


def test_the_label_waits_for_a_parallelism_that_the_slots_cover(check, project):
    t4_pool(project, 2)
    tasks = {"taskCount": 12, "taskCountPerNode": 3}
    result = check(job(group=tasks), "--fix")
    assert "parallelism: 6" in result.findings("batch-quota-precheck")[0]["remedy"]
    assert LABEL not in check.path.read_text()
    assert verdict(check(job(group=tasks | {"parallelism": 6}), "--fix")) == (0, "reserved")


def test_every_difference_is_named_at_once_and_none_is_fixed_unasked(check, cli, project):
    t4_pool(project, local_ssds=1, min_cpu_platform="Intel Skylake")
    policy = {"machineType": "n1-standard-8", "accelerators": [{"type": T4, "count": 2}], "reservation": "pool"}
    original = job(policy, zones=["us-central1-a"])
    result = check(original, "--fix")
    assert differing(result).keys() == {"zone", "machine_type", "gpu_count", "local_ssd", "min_cpu_platform"}
    assert json.loads(check.path.read_text()) == original
    assert "machine_type n1-standard-8 n1-highcpu-8" in cli("check", check.path).text
    assert verdict(check(flags="--fix --use-reservation pool")) == (0, "reserved")
    assert check(flags="--fix --use-reservation pool").json["fixes"] == []


def test_only_some_vms_fitting_differs_from_none(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 3, REGION)
    some = check(job(L4_POLICY, vms=5, zones=()))
    assert verdict(some) == (0, "fits")
    assert some.findings("batch-partial-fit")[0]["remedy"] == "Set parallelism: 3."
    assert verdict(check(job({"machineType": "g2-standard-48"}, zones=()))) == (1, "blocked")


@pytest.mark.parametrize(
    ("content", "code", "status"),
    [
        (job(L4_POLICY, zones=["us-east4-a"]), "batch-location", 1),
        (job(L4_POLICY, zones=["us-central1-a", "us-east4-a"]), "batch-location", 1),
        (job(L4_POLICY | {"bootDisk": {"type": "pd-standard"}}, zones=()), "invalid-shape", 1),
        (job(NAMING | {"provisioningModel": "SPOT"}), "reservation-model", 1),
        (job(NAMING | {"provisioningModel": "FLEX_START"}), "reservation-model", 1),
        (job(T4_POLICY | {"provisioningModel": "RESERVATION_BOUND"}), "reservation-model", 1),
        (job(allocation={"placement": {"collocation": "COLLOCATED"}}), "batch-placement", 1),
        (job(T4_POLICY | {"reservation": "poll"}), "reservation-not-found", 1),
        (job(allocation={"reservation": "pool"}), "batch-misplaced-key", 1),
        (job(vms=2, group={"schedulingPolicy": "IN_ORDER", "parallelism": 2}), "batch-invalid", 1),
        (job(group={"taskSpec": {"computeResource": {"cpuMilli": 16000}}}), "batch-task-size", 0),
        (job(NAMING | {"bootDisk": {"image": "batch-debian-11-official"}}), "batch-old-image", 0),
        (job({"accelerators": T4_POLICY["accelerators"]}, zones=()), "batch-machine-type", 0),
        (job(T4_POLICY), "reservation-not-named", 0),
        (job(T4_POLICY), "paying-twice", 0),
        (job(L4_POLICY, zones=(), labels={LABEL: "true"}), "batch-skip-label", 0),
        (job(labels={LABEL: True}), "batch-skip-label", 0),
        (job(allocation={"labels": {LABEL: "true"}}), "batch-skip-label", 0),
    ],
)
def test_each_fault_has_its_finding(check, project, content, code, status):
    t4_pool(project, spare=4)
    project.set_quota("NVIDIA_L4_GPUS", -1)
    result = check(content)
    assert result.status == status
    assert code == "paying-twice" or result.findings(code)[0]["line"]
    assert code in result.codes


@pytest.mark.parametrize("fault", [{"labels": {LABEL: True}}, {"allocation": {"labels": {LABEL: "true"}}}])
def test_a_label_that_does_not_count_is_put_right(check, project, fault):
    t4_pool(project)
    assert verdict(check(job(**fault))) == (1, "blocked")
    assert verdict(check(flags="--fix")) == (0, "reserved")
    assert json.loads(check.path.read_text()) == job(labels={LABEL: "true"})


def test_a_calendar_reservation_gets_its_model(check, project):
    project.add_future_reservation("sprint", "us-central1-a", "a3-highgpu-8g", 1, NOW - DAY, NOW + 5 * DAY, True)
    assert "reservation-model" in check(job({"machineType": "a3-highgpu-8g", "reservation": "sprint"}, zones=())).codes
    assert verdict(check(flags="--fix")) == (0, "reserved")
    assert "RESERVATION_BOUND" in check.path.read_text()


def test_unread_machine_types_make_no_mismatch(check, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    project.add_reservation("pool", "us-central1-a", "g2-standard-24", specific=True)
    cloud.fail("compute.machineTypes.*", "permission")
    result = check(job({"machineType": "g2-standard-24", "reservation": "pool"}, zones=()))
    assert verdict(result) == (0, "reserved")


def test_unread_reservations_prove_nothing_for_or_against_the_label(check, cloud, project):
    t4_pool(project)
    cloud.fail("compute.reservations.*", "permission")
    assert verdict(check(job(), "--fix")) == (3, "unknown")
    assert LABEL not in check.path.read_text()
    assert "batch-skip-label" not in check(job(labels={LABEL: "true"})).codes


def test_a_template_supplies_the_vm(check, project):
    t4_pool(project, specific=False)
    project.add_template("tpl", TEMPLATE)
    assert "batch-quota-precheck" in check(job(allocation=FROM_TEMPLATE)).codes
    assert verdict(check(flags="--fix")) == (0, "reserved")


def test_a_template_that_is_missing_blocks_and_one_that_is_hidden_is_unknown(check, cloud):
    missing = check(job(allocation=FROM_TEMPLATE))
    assert (verdict(missing), missing.codes) == ((1, "blocked"), {"not-found"})
    cloud.fail("compute.instanceTemplates.get", "permission")
    assert verdict(check()) == (3, "unknown")
    cloud.fail("*", "permission")
    assert check().status == 4


def test_the_region_comes_from_the_flag_then_gcloud_then_the_job(check, cli, project, monkeypatch):
    t4_pool(project, spare=1)
    check(job())
    assert cli("check", check.path).status == 0
    monkeypatch.setenv("CLOUDSDK_BATCH_LOCATION", "us-east4")
    assert "batch-location" in cli.json("check", check.path).codes
    assert check().status == 0
    monkeypatch.delenv("CLOUDSDK_BATCH_LOCATION")
    check(job(zones=()))
    assert "--location" in cli.json("check", check.path).json["error"]["remedy"]


def test_require_reserved_refuses_what_merely_fits(check, project):
    t4_pool(project, spare=1)
    assert verdict(check(job(T4_POLICY), "--require-reserved")) == (1, "fits")
    assert verdict(check(job(), "--require-reserved")) == (0, "reserved")


def test_a_full_match_does_not_hide_an_idle_near_miss(check, project):
    t4_pool(project, spare=5, specific=False)
    occupy(project)
    project.add_reservation("idle", ZONE, "n1-standard-8", gpu=T4, gpu_count=1)
    result = check(job(T4_POLICY))
    assert [result.findings(code)[0]["reservation"] for code in ("reservation-full", "paying-twice")] == [
        "pool",
        "idle",
    ]


def test_fix_keeps_a_link_and_the_files_mode(check, cli, project, tmp_path):
    t4_pool(project)
    check(job())
    check.path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(check.path)
    assert cli("check --fix", link).status == 0
    assert (link.is_symlink(), check.path.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (True, 0o640, 2)


def test_fix_leaves_a_protected_file(check, project, monkeypatch):
    t4_pool(project)

    def protected(*_):  # root may write to any file
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr("gpuhound.cloud.files.FileIO", protected)
    assert "Permission denied" in check(job(), "--fix").json["error"]["message"]
    assert LABEL not in check.path.read_text()


def test_fix_leaves_a_file_that_was_edited_meanwhile(check, cloud, project):
    t4_pool(project)
    edited = json.dumps(job(priority=5))
    cloud.on_request = lambda _: check.path.write_text(edited) and None
    assert check(job(), "--fix").status == 2
    assert check.path.read_text() == edited


@pytest.mark.parametrize("flags", ["", "--fix", "--fix --use-reservation pool"])
def test_a_check_is_one_wave_with_a_warm_catalogue(check, cloud, project, flags):
    t4_pool(project)
    content = job(NAMING | ({"machineType": "n1-standard-4"} if "pool" in flags else {}), drivers=None)
    check(content)
    cloud.requests.clear()
    check(content)
    everyone = threading.Barrier(len(cloud.requests), timeout=10)  # no reply until every request is in
    cloud.requests.clear()
    cloud.on_request = lambda _: (everyone.wait(), None)[1]
    check(content, flags)
    assert (len(cloud.requests), everyone.broken) == (everyone.parties, False)
    assert not sent(cloud, "machineTypes.aggregatedList")


@pytest.mark.parametrize("flags", ["t4", "l4 --spot", "l4 --flex-start", "h100:8"])
def test_an_emitted_job_runs(cli, submit, project, flags):
    t4_pool(project)
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 1, REGION)
    project.set_family_quota("NVIDIA_H100", 8, REGION)
    result = submit(job() | json.loads(cli(f"find {flags} --emit batch").out))
    assert (result.status, result.findings("mended"), project.jobs["train"].state) == (0, [], "RUNNING")


def test_an_emitted_job_has_the_vms_settings_or_says_that_it_lacks_them(cli, submit, project):
    t4_pool(project)
    flags = "--labels team=ml --tags web --boot-disk-type pd-ssd --boot-disk-size 500 --shielded-secure-boot"
    result = cli.json(f"find t4 --emit batch {flags}")
    emitted = json.loads(result.json["emitted"])
    policy = emitted["allocationPolicy"]
    assert (policy["labels"], policy["tags"]) == ({"team": "ml"}, ["web"])
    assert policy["instances"][0]["policy"]["bootDisk"] == {"type": "pd-ssd"}
    assert result.findings("flag-ignored")[0]["message"].endswith("settings: boot disk gb, secure boot.")
    assert submit(job() | emitted).status == 0


def test_a_job_whose_slots_lack_addresses_only_fits(check, project):
    t4_pool(project, 3)
    project.set_quota("IN_USE_ADDRESSES", 2)
    result = check(job(vms=3), "--fix")
    assert (*verdict(result), "batch-partial-fit" in result.codes) == (0, "fits", True)


def test_an_escaped_pair_is_a_character_and_half_of_one_is_refused(submit, cloud, project):
    t4_pool(project)
    text = json.dumps(job()).replace("nvidia-smi", r"echo \ud83d\ude00")
    assert submit(text.replace(r"\ude00", "")).status == 2
    assert submit(text).status == 0
    assert "echo \N{GRINNING FACE}" in str(sent(cloud, "jobs.create")[0].body)
