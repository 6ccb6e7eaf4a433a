"""Rebuilding a stopped VM in another zone."""

import itertools
import shlex

import pytest

import gpuhound
from benchmarks.faults.trial import Killed
from fakecloud.engine import slots, snapshots, vms
from tests.support import changes, sent

MOVE = "--move-to us-central1"
KEY = "projects/acme-ml/locations/us-central1/keyRings/ring/cryptoKeys/key"
POLICY = "projects/acme-ml/regions/us-central1/resourcePolicies/nightly"


def state(project):
    return {
        "vms": sorted((vm.zone[-4:], vm.name, vm.status) for vm in project.vms),
        "disks": sorted((disk.zone[-4:], disk.name) for disk in project.disks),
        "snapshots": len(project.snapshots),
    }


MOVED = {
    "vms": [("l1-a", "trainer-old", "TERMINATED"), ("l1-c", "trainer", "RUNNING")],
    "disks": [("l1-a", "data"), ("l1-a", "trainer"), ("l1-c", "data"), ("l1-c", "trainer")],
    "snapshots": 2,
}


def has_all_its_data(copy, original):
    pairs = zip(copy.disks, original.disks, strict=True)
    return all(old.disk.writes and new.disk.writes[:-1] == old.disk.writes for new, old in pairs)


def killed_at(cloud, number, **flags):
    """After the reply to that change. False if the move ends first."""

    def on_event(event):
        if event.verbose and len(changes(cloud)) >= number and not dead:
            dead.append(event)
            raise Killed

    dead = []
    try:
        gpuhound.start(gpuhound.Session(clock=cloud.clock, on_event=on_event), "trainer", **flags).apply()
    except Killed:
        return True
    return False


def test_its_own_zone_comes_first_even_before_a_reservation(start, cloud, trainer, project):
    project.add_reservation("pool", "us-central1-b", "g2-standard-4")
    assert (start(MOVE).status, [each.name for each in changes(cloud)]) == (0, ["compute.instances.start"])


def test_it_is_rebuilt_where_there_is_stock_and_the_original_is_kept(start, cloud, stranded, project):
    """mql#8416: through snapshots, since a disk cannot be cloned to another zone."""
    answer = start(MOVE).json
    assert (answer["done"], state(project)) == (True, MOVED)
    assert has_all_its_data(project.vms["trainer"], stranded)
    assert sorted(each["kind"] for each in answer["leftovers"]) == ["disk", "disk", "snapshot", "snapshot"]
    assert not sent(cloud, "instances.delete")


def test_the_result_prices_what_is_left_and_its_command_removes_just_that(cli, start, stranded, project):
    project.disabled_apis.clear()
    answer = start(MOVE).json
    assert sorted(each["usd_per_month"] for each in answer["leftovers"]) == [2.5, 5.0, 10.0, 34.0]
    assert cli("", *shlex.split(answer["commands"]["clean_up"])[1:], "--yes").status == 0
    assert state(project) == {"vms": MOVED["vms"][1:], "disks": MOVED["disks"][2:], "snapshots": 0}


def test_the_copy_has_every_setting_and_no_trace_of_the_old_zone(start, cloud, stranded, project):
    """velero#1624."""
    settings = {
        "description": "for vision",
        "canIpForward": True,
        "hostname": "trainer.example.com",
        "tags": {"items": ["ssh"]},
        "metadata": {"items": [{"key": "startup-script", "value": "echo é"}]},
        "serviceAccounts": [{"email": project.add_account("robot"), "scopes": ["https://x/auth/cloud-platform"]}],
        "shieldedInstanceConfig": {"enableSecureBoot": True},
        "advancedMachineFeatures": {"threadsPerCore": 1},
        "deletionProtection": True,
        "labels": {"team": "vision"},
    }
    stranded.body |= settings | {"networkInterfaces": [{"nicType": "GVNIC", "accessConfigs": [{"natIP": "192.0.2.7"}]}]}
    stranded.disks[1].interface = "NVME"
    result = start("--move-to us-east4 --for 8h")
    copy = project.vms["trainer"]
    assert (result.status, copy.zone, copy.subnets[0].region) == (0, "us-east4-a", "us-east4")
    assert {key: copy.body[key] for key in settings} == settings
    assert [(d.device_name, d.interface, d.auto_delete, d.disk.kind, d.disk.size_gb) for d in copy.disks] == [
        ("persistent-disk-0", "SCSI", True, "pd-balanced", 100),
        ("checkpoints", "NVME", False, "pd-ssd", 200),
    ]
    assert copy.deadline and "maxRunDuration" not in stranded.scheduling
    asked = str([each.body for each in sent(cloud, "disks.insert") + sent(cloud, "instances.insert")])
    assert not any(word in asked for word in ("us-central1", "natIP", "networkIP", "ingerprint"))


def test_a_hyperdisk_vm_keeps_its_performance_and_its_key(start, project):
    """flow#3208: machine images cannot hold Hyperdisk."""
    project.set_family_quota("NVIDIA_RTX_PRO_6000", 1)
    project.disabled_apis.add("cloudbilling")
    vm = project.add_vm("trainer", "us-central1-b", "g4-standard-48", status="TERMINATED", local_ssds=4)
    vm.disks[0].disk.body |= {"provisionedIops": "9000", "diskEncryptionKey": {"kmsKeyName": KEY}}
    project.set_stock("us-central1-b", "rtx-pro-6000", 0)
    assert start("--move-to us-*").status == 0
    copy = project.vms["trainer"]
    disk = copy.disks[0].disk
    assert (disk.kind, disk.body["provisionedIops"], disk.kms_key) == ("hyperdisk-balanced", "9000", KEY)
    assert (copy.zone[:-2], copy.shape) == ("us-central1", vm.shape)


def test_a_regional_key_keeps_it_in_its_region(start, cloud, stranded):
    stranded.disks[1].disk.body["diskEncryptionKey"] = {"kmsKeyName": KEY}
    assert (start("--move-to us-east4").status, sent(cloud, "snapshots.insert")) == (1, [])


def test_a_subnet_of_another_name_has_to_be_named(start, cloud, stranded, project):
    project.add_subnet("iowa", "us-central1", "corp")
    project.add_subnet("virginia", "us-east4", "corp")
    stranded.body["networkInterfaces"] = [{"network": "corp", "subnetwork": "iowa"}]
    assert (start("--move-to us-east4").status, sent(cloud, "snapshots.insert")) == (1, [])
    assert start("--move-to us-east4 --subnet us-east4=virginia").status == 0
    assert project.vms["trainer"].subnets[0].name == "virginia"


def test_the_copy_can_name_a_reservation(start, stranded, project):
    project.add_reservation("pool", "us-central1-b", "g2-standard-4", specific=True)
    assert start(f"{MOVE} --use-reservation pool").json["instances"][0]["reservation"] == "pool"


def test_the_plan_lists_what_changes(cli, cloud, stranded, project):
    project.resource_policies["nightly"] = {}
    stranded.disks[1].disk.body["resourcePolicies"] = [POLICY]
    stranded.bindings = [{"role": "roles/compute.osLogin", "members": ["user:a@example.com"]}]
    nic = {"aliasIpRanges": [{"ipCidrRange": "10.1.0.0/28"}], "accessConfigs": [{"natIP": "192.0.2.7"}]}
    stranded.body |= {"labels": {"goog-terraform-provisioned": "true"}, "networkInterfaces": [nic], "newField": "x"}
    said = cli("start trainer --move-to us-east4 --dry-run").text
    for word in ("trainer-old", "192.0.2.7", "aliasIpRanges", "newField", "IAM policy", "nightly", "Terraform"):
        assert word in said
    assert changes(cloud) == []


def share(vm, project):
    project.attach(project.add_vm("reader", vm.zone, "e2-small"), vm.disks[1].disk, "data", read_only=True)


def schedule(vm, project):
    project.resource_policies["nightly"] = {"instanceSchedulePolicy": {"vmStartSchedule": {"schedule": "0 8 * * *"}}}
    vm.body["resourcePolicies"] = [POLICY]


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda vm, _: vm.body.update(labels={"goog-gke-node": ""}), "vm-managed"),
        (lambda vm, _: vm.body.update(metadata={"items": [{"key": "created-by", "value": "x/mig"}]}), "vm-managed"),
        (lambda vm, _: vm.groups.append("backend"), "vm-managed"),
        (schedule, "vm-managed"),
        (share, "not-copied"),
        (lambda vm, _: vm.disks[1].disk.body.update(diskEncryptionKey={"sha256": "x"}), "not-copied"),
        (lambda vm, _: vm.disks[1].disk.body.update(storagePool="pool"), "not-copied"),
        (lambda vm, _: vm.body["scheduling"].update(nodeAffinities=[{"key": "node"}]), "not-copied"),
        (lambda _, project: project.add_vm("trainer", "us-west1-a", "e2-small"), "already-exists"),
    ],
)
def test_what_is_owned_or_cannot_be_copied_is_refused(start, cloud, stranded, project, spoil, code):
    spoil(stranded, project)
    result = start(f"{MOVE} --zone us-central1-a")
    assert (result.status, result.codes - {"no-prices"}, changes(cloud)) == (1, {code}, [])


@pytest.mark.parametrize("obstacle", ["stock", "disks", "snapshot quota", "permission"])
def test_if_no_place_works_everything_is_put_back(start, cloud, stranded, project, obstacle):
    before = state(project)
    if obstacle == "stock":
        project.set_stock("*", "l4", 0)
    elif obstacle == "disks":
        project.zones_out_of_disks |= {"us-central1-b", "us-central1-c"}
    elif obstacle == "snapshot quota":
        project.set_quota("SNAPSHOTS", 1)
    else:
        cloud.fail("compute.instances.insert", "permission")
    assert (start(MOVE).status in (1, 4), state(project)) == (True, before)
    assert sent(cloud, "snapshots.delete")


def test_stock_in_its_own_zone_during_a_wait_undoes_the_move(start, cloud, stranded, project):
    project.set_stock("*", "l4", 0)
    cloud.clock.after(300, lambda: project.set_stock("us-central1-a", "l4", 1))
    assert start(f"{MOVE} --wait 1h --keep").json["leftovers"] == []
    assert state(project) == {"vms": [("l1-a", "trainer", "RUNNING")], "disks": MOVED["disks"][:2], "snapshots": 0}


def test_a_long_wait_outlasts_the_limit_on_restores(start, cloud, stranded, project):
    project.set_stock("*", "l4", 0)
    cloud.clock.after(1800, lambda: project.set_stock("us-central1-c", "l4", 1))
    outcomes = {each["outcome"] for each in start(f"{MOVE} --wait 2h --keep").json["attempts"]}
    assert ("rate-limit" in outcomes, state(project), len(sent(cloud, "snapshots.insert"))) == (True, MOVED, 2)


def test_disks_that_are_held_for_one_zone_do_not_use_up_the_quota_for_it(start, cloud, stranded, project):
    project.set_quota("SSD_TOTAL_GB", 600)
    project.set_stock("*", "l4", 0)
    cloud.clock.after(200, lambda: project.set_stock("us-central1-c", "l4", 1))
    assert (start("--move-to us-central1-c --wait 1h --keep").status, len(sent(cloud, "disks.insert"))) == (0, 2)


def test_slow_snapshots_do_not_run_out_the_time(start, cloud, stranded):
    cloud.on_request = lambda each: setattr(cloud, "operation_seconds", 1200 * each.name.endswith("snapshots.insert"))
    assert start(MOVE).status == 0


def test_no_copy_is_created_after_this_machine_has_slept(cloud, stranded, project):
    def on_event(event):
        if "Restoring" in event.message:
            cloud.clock.sleep(86400)

    before, session = state(project), gpuhound.Session(clock=cloud.clock, on_event=on_event)
    assert gpuhound.start(session, "trainer", move_to="us-central1-c").apply().done is False
    assert (state(project), sent(cloud, "instances.insert")) == (before, [])


@pytest.mark.parametrize("number", range(1, 11))
def test_after_a_crash_at_any_change_the_same_command_finishes_it(start, cloud, stranded, project, number):
    cloud.operation_seconds, stranded.body["deletionProtection"] = 2, True
    assert killed_at(cloud, number, move_to="us-central1-c", zone="us-central1-a")
    answer = start("--move-to us-central1-c --zone us-central1-a").json
    copy = project.vms["trainer"]
    assert (answer["done"], state(project), len(answer["leftovers"])) == (True, MOVED, 4)
    assert has_all_its_data(copy, stranded) and [each.auto_delete for each in copy.disks] == [True, False]
    assert copy.body["deletionProtection"]


def test_another_machine_finishes_it_or_a_plain_start_undoes_it(start, cloud, stranded, project, monkeypatch, tmp_path):
    before = state(project)
    assert killed_at(cloud, 6, move_to="us-central1-c") and stranded.name == "trainer-old"
    monkeypatch.setenv("GPUHOUND_HOME", str(tmp_path))
    assert (start().status, state(project)) == (1, before)


def test_ctrl_c_says_what_is_left(cloud, stranded):
    def on_event(event):
        if "Restoring" in event.message:
            raise KeyboardInterrupt

    action = gpuhound.start(gpuhound.Session(clock=cloud.clock, on_event=on_event), "trainer", move_to="us-central1")
    with pytest.raises(KeyboardInterrupt, match=f"gpuhound-source={stranded.id} bill"):
        action.apply()


def run_by_someone(vm):
    slots.seat(vm, None)
    vms.run(vm)


def test_snapshots_from_before_its_last_run_are_not_used(start, cloud, stranded, project):
    assert killed_at(cloud, 6, move_to="us-central1-c")
    run_by_someone(stranded)
    vms.stop(stranded)
    assert (start(MOVE).status, state(project)) == (0, MOVED)
    assert has_all_its_data(project.vms["trainer"], stranded)


def test_a_new_copy_gives_way_to_an_original_that_someone_starts(start, cloud, stranded, project):
    cloud.on_request = lambda each: run_by_someone(stranded) if each.name.endswith("instances.insert") else None
    answer = start("--move-to us-central1-c").json
    assert (state(project)["vms"], answer["instances"][0]["name"]) == (
        [("l1-a", "trainer-old", "RUNNING")],
        "trainer-old",
    )
    assert "clean_up" not in answer["commands"]


def test_the_original_does_not_start_beside_its_copy(cli, start, stranded, project):
    start(MOVE)
    project.set_stock("*", "l4", None)
    assert "start-barred" in cli.json("start trainer-old --yes").codes
    cli("stop trainer --yes")
    assert (cli("start trainer-old --yes").status, len(project.snapshots)) == (0, 2)
    assert "start-barred" in start().codes
    cli("stop trainer-old --yes")
    assert "clean_up" not in start().json["commands"]  # it may hold newer data


def test_a_disk_that_a_copy_has_worked_on_is_neither_reused_nor_deleted(cli, start, stranded, project):
    start(MOVE)
    worked_on = project.vms["trainer"].disks[1].disk
    cli("delete trainer --yes")
    answer = start(MOVE).json
    assert (answer["done"], worked_on.status, worked_on.users) == (True, "READY", [])
    assert ("data", "us-central1-c") in [(each["name"], each["zone"]) for each in answer["leftovers"]]


def test_it_can_be_moved_again_and_back(cli, start, stranded, project):
    for zone in ("us-central1-c", "us-central1-a"):
        project.set_stock("*", "l4", 0)
        project.set_stock(zone, "l4", 1)
        assert start(f"--move-to {zone}").json["instances"][0]["zone"] == zone
        cli("stop trainer --yes")
    assert sorted(vm.name for vm in project.vms) == ["trainer", "trainer-old", "trainer-old-2"]
    assert len({each.disk for each in itertools.chain(*(vm.disks for vm in project.vms))}) == len(project.disks) == 6
    project.set_stock("*", "l4", None)
    assert start().status == 0
    assert "start-barred" in cli.json("start trainer-old --yes").codes


def test_a_name_of_full_length_is_moved(cli, project):
    name = "n" * 63
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.disabled_apis.add("cloudbilling")
    project.add_vm(name, "us-central1-a", "g2-standard-4", status="TERMINATED")
    project.set_stock("us-central1-a", "l4", 0)
    project.global_dns = True
    assert len(cli.json(f"start {name} {MOVE} --yes").json["leftovers"]) == 2


def test_deleting_the_original_alone_names_the_snapshots_that_go_on_billing(cli, start, stranded, project):
    start(MOVE)
    left = cli.json("delete trainer-old --yes").json["leftovers"]
    assert {each["name"] for each in left} == {"data", *(each.name for each in project.snapshots)}


def test_a_backup_that_has_taken_over_the_labels_is_not_deleted(cli, start, stranded, project):
    start(MOVE)
    disk = project.vms["trainer"].disks[1].disk
    backup = snapshots.read(project, "backup", {"sourceDisk": disk.path, "labels": disk.body["labels"]})
    snapshots.take(backup)
    snapshots.finish(backup)
    assert cli("delete trainer-old --all-disks --yes").status == 0
    assert [each.name for each in project.snapshots] == ["backup"]


def test_a_copy_does_not_start_beside_an_original_that_was_started_at_the_prompt(cli, session, start, cloud, stranded):
    start(MOVE)
    cli("stop trainer --yes")
    action = gpuhound.start(session, "trainer")
    vms.run(stranded)
    cloud.clock.sleep(60)
    outcome = action.apply()
    assert (outcome.done, outcome.findings[0].code) == (False, "start-barred")
