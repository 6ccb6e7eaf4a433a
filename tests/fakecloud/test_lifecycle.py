"""A VM after its create: stopping, starting, time limits, and copies of its disks."""

import pytest

A, B = "zones/us-central1-a", "zones/us-central1-b"
VM = f"{A}/instances/a"


def test_a_vm_cannot_start_after_its_termination_time_until_that_is_cleared(api, cloud, project):
    api.create("a", scheduling={"terminationTime": "2027-01-04T13:00:00Z", "instanceTerminationAction": "STOP"})
    assert api.get(VM)["resourceStatus"]["scheduling"]["terminationTimestamp"].startswith("2027-01-04T13:00:00")
    assert "not ready" in api.outcome("POST", f"{VM}/setScheduling", {})
    cloud.clock.sleep(3601)
    assert "resourceStatus" not in api.get(VM)
    assert api.get(f"{A}/operations")["items"][-1]["operationType"] == "compute.instances.deferredStop"
    assert "termination time has passed" in api.outcome("POST", f"{VM}/start")
    assert "termination action needs" in api.outcome("POST", f"{VM}/setScheduling", {"terminationTime": None})
    cleared = {"terminationTime": None, "instanceTerminationAction": None}
    assert api.outcome("POST", f"{VM}/setScheduling", cleared) == api.outcome("POST", f"{VM}/start") == "ok"


def test_a_start_without_stock_leaves_the_vm_stopped(api, project):
    project.add_vm("a", "us-central1-a", "g2-standard-4", status="TERMINATED")
    project.set_stock("*", "l4", 0)
    assert "does not have enough resources" in api.outcome("POST", f"{VM}/start")
    assert api.get(VM)["status"] == "TERMINATED"


@pytest.mark.parametrize(("machine", "saved"), [("a2-ultragpu-1g", "PRESERVED"), ("g4-standard-48", None)])
def test_local_ssd_is_saved_on_request_except_titanium(api, project, machine, saved):
    project.add_vm("a", "us-central1-a", machine, local_ssds=4)
    assert "discard-local-ssd" in api.outcome("POST", f"{VM}/stop")
    assert (api.outcome("POST", f"{VM}/stop", discardLocalSsd="false") == "ok") == bool(saved)
    assert api.get(VM)["disks"][1].get("savedState") == saved


def test_a_new_name_must_be_free_in_every_zone(api, project):
    project.add_vm("a", "us-central1-a", "g2-standard-4", status="TERMINATED")
    project.add_vm("b", "us-central1-b", "g2-standard-4")
    assert "already exists" in api.outcome("POST", f"{VM}/setName", {"currentName": "a", "name": "b"})
    assert api.outcome("POST", f"{VM}/setName", {"currentName": "a", "name": "c"}) == "ok"
    assert api.get(f"{A}/instances/c")["disks"][0]["source"].endswith("/disks/a")


def test_protection_and_auto_delete_decide_what_a_delete_takes(api, project):
    api.create("a", deletionProtection=True)
    assert "protected against deletion" in api.outcome("DELETE", VM)
    api.outcome("POST", f"{VM}/setDeletionProtection", deletionProtection="false")
    api.outcome("POST", f"{VM}/setDiskAutoDelete", autoDelete="false", deviceName="persistent-disk-0")
    assert api.outcome("DELETE", VM) == "ok"
    assert "a" in project.disks


def test_a_snapshot_restores_a_disk_six_times_an_hour_in_each_zone(api, cloud, project):
    api.create("a")
    assert api.outcome("POST", "global/snapshots", {"name": "s", "sourceDisk": f"{A}/disks/a"}) == "ok"
    assert api.get("global/snapshots")["items"][0]["sourceDiskId"] == str(project.disks["a"].id)

    def restore(name, zone=B):
        return api.outcome("POST", f"{zone}/disks", {"name": name, "sourceSnapshot": "global/snapshots/s"})

    assert [restore(f"d{n}") for n in range(6)] == ["ok"] * 6
    assert "rate exceeded" in restore("d6") and "d6" not in project.disks
    assert restore("e", A) == "ok"
    cloud.clock.sleep(3600)
    assert restore("d6") == "ok"
    assert project.disks["d6"].writes == project.disks["a"].writes != ()
    assert api.get(f"{B}/disks/d6")["type"].endswith("/pd-standard")


def test_a_disk_cannot_be_cloned_to_another_zone(api):
    api.create("a")
    assert "same zone" in api.outcome("POST", f"{B}/disks", {"name": "c", "sourceDisk": f"{A}/disks/a"})


def test_a_preemption_leaves_an_operation_that_says_so(api, project):
    vm = project.add_vm("a", "us-central1-a", "g2-standard-4", model="SPOT")
    project.interrupt("a")
    (event,) = api.get(f"{A}/operations", filter=f"targetId = {vm.id}")["items"]
    assert (event["operationType"], event["user"]) == ("compute.instances.preempted", "system")
