"""A name is not an identity: only what our own operation made is claimed or deleted."""

import hashlib
import json
import os
from datetime import timedelta
from pathlib import Path

import pytest

import gpuhound
from fakecloud.engine import vms
from gpuhound.changes.journal import intent
from gpuhound.model.vm import VmSettings
from tests.launch.helpers import at_first, creates, places, tried
from tests.support import NOW, sent

OLD_ENTRY = Path(__file__).parents[1] / "data" / "journal-321d99b.json"
HERE = "--zone us-west1-b"


def leave_open(launch, cloud, flags="", where=HERE):
    cloud.operation_seconds, cloud.list_pending = 60, False
    cloud.fail("compute.zoneOperations.get", 503)
    assert launch(flags, where=where).status == 3
    cloud.faults.clear()


@pytest.mark.parametrize("flags", ["", "--use-reservation pool"])
def test_a_duplicate_that_turns_up_while_a_request_is_in_doubt_is_left_alone(launch, cloud, l4, flags):
    def colleague():
        l4.add_vm("other", "us-west1-b", "g2-standard-4")
        l4.add_vm("vm", "us-west1-b", "e2-standard-4")

    l4.add_reservation("pool", "us-west1-b", "g2-standard-4")
    cloud.fail("compute.instances.insert", 503)
    cloud.clock.after(40, colleague)
    result = launch(f"--wait 10m --keep {flags}", where=HERE)
    assert (result.status, result.codes, result.json["commands"]) == (1, {"already-exists"}, {})
    assert "created" not in dict(tried(result)).values() and not sent(cloud, "instances.delete")


def test_a_duplicate_that_replaces_our_vm_is_not_called_created(launch, cloud, l4):
    def replace_it():
        vms.delete(l4.vms["vm"])
        l4.add_vm("vm", "us-west1-b", "g2-standard-4")

    at_first(cloud, "instances.get", replace_it)
    result = launch(where=HERE)
    assert "Created" not in result.json["message"] and tried(result) == [("us-west1-b", "already-exists")]


def test_a_queued_duplicate_is_not_withdrawn(launch, cloud, l4):
    def replace_it():
        vms.delete(l4.vms["vm"])
        l4.add_vm("vm", "us-west1-b", "g2-standard-4", status="PENDING")

    l4.set_stock("*", "l4", 0)
    cloud.clock.after(30, replace_it)
    launch("--flex-start --for 1h --wait 2m", where=HERE)
    assert (places(l4), sent(cloud, "instances.delete")) == ([("vm", "us-west1-b")], [])


@pytest.mark.parametrize(("first", "second", "names"), [("--vms 2", "", ["vm-1", "vm-2"]), ("", "--vms 2", ["vm"])])
def test_an_open_request_is_reported_whatever_the_next_command_asks(launch, cloud, l4, first, second, names):
    leave_open(launch, cloud, first)
    result = launch(second)
    assert (result.status, [each["name"] for each in result.json["instances"]]) == (1, names)
    assert len(creates(cloud)) == 1 and " ".join(names) in result.json["commands"]["delete"]


def test_a_project_has_one_journal_by_id_and_by_number(launch, cloud, l4):
    leave_open(launch, cloud, f"--project {l4.number}")
    assert (launch().status, places(l4)) == (0, [("vm", "us-west1-b")])


@pytest.mark.parametrize("by_number", [False, True])
@pytest.mark.parametrize("arrived", [False, True])
def test_an_entry_of_the_last_release_is_found_and_never_sent_again(launch, cloud, l4, by_number, arrived):
    folder, entry = Path(os.environ["GPUHOUND_HOME"], "state"), json.loads(OLD_ENTRY.read_text())
    if arrived:
        leave_open(launch, cloud)
        next(folder.glob("*.json")).unlink()
    url = f"{cloud.url}/compute/v1/projects/{l4.number if by_number else l4.id}"
    entry["call"]["url"] = f"{url}/zones/us-west1-b/instances"
    entry["operation"] = l4.operations[0].name if arrived else None
    folder.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(f"('{url}',)".encode()).hexdigest()[:32]
    (folder / f"instances-vm-{key}.json").write_text(json.dumps(entry))
    result = launch()
    assert (result.status, places(l4)) == (0, [("vm", "us-west1-b" if arrived else "us-central1-a")])
    assert "Checking an earlier request" in result.err and not list(folder.glob("*.json"))
    assert entry["request_id"] not in [each.query["requestId"] for each in creates(cloud)]


def test_an_intent_rests_only_on_the_choices_that_were_made():
    made = intent(vms=2, until=None, settings=VmSettings(boot_disk_gb=200))
    assert made == hashlib.sha256(b'{"settings": {"boot_disk_gb": 200}, "vms": 2}').hexdigest()[:32]


@pytest.mark.parametrize(("flags", "name"), [("", "vm"), ("--vms 2", "vm-1")])
def test_the_younger_of_two_duplicates_is_deleted_by_its_maker(launch, cloud, l4, flags, name):
    at_first(cloud, "nsert", lambda: l4.add_vm(name, "us-east4-a", "g2-standard-4"))
    result = launch(flags, where="--region us-*")
    assert (result.status, places(l4)) == (bool(flags), [(name, "us-east4-a")])
    assert (
        tried(result) == [("us-central1-a", "already-exists")]
        and "that this run created in us-central1-a was deleted" in result.text
    )
    assert all(each.path.rpartition("/")[2].isdigit() for each in sent(cloud, "instances.delete"))


@pytest.mark.parametrize(("fate", "left"), [(vms.run, "us-east4-a"), (vms.delete, "us-central1-a")])
def test_an_older_duplicate_that_is_still_starting_is_waited_for(launch, cloud, l4, fate, left):
    at_first(cloud, "nsert", lambda: l4.add_vm("vm", "us-east4-a", "g2-standard-4", status="STAGING"))
    cloud.clock.after(40, lambda: fate(l4.vms["us-east4-a", "vm"]))
    assert (launch().status, places(l4)) == (0, [("vm", left)])


@pytest.mark.parametrize(("gives_way", "left"), [(True, "us-central1-a"), (False, "us-east4-a")])
def test_the_older_stays_unless_the_younger_one_was_never_told(launch, cloud, l4, gives_way, left):
    at_first(cloud, "instances.get", lambda: l4.add_vm("vm", "us-east4-a", "g2-standard-4"))
    if gives_way:
        cloud.clock.after(10, lambda: vms.delete(l4.vms["us-east4-a", "vm"]))
    assert (launch().status, places(l4)) == (0, [("vm", left)])


def test_a_vm_that_has_run_for_a_while_is_not_deleted_for_a_duplicate(launch, cloud, l4):
    leave_open(launch, cloud)
    l4.add_vm("vm", "us-east4-a", "g2-standard-4")
    cloud.clock.sleep(3600)
    result = launch()
    assert (result.status, len(l4.vms)) == (1, 2) and "us-east4-a" in result.findings()[0]["message"]
    assert "us-west1-b" in result.json["commands"]["delete"]


def test_a_second_look_that_fails_is_made_up_for_by_the_next_run(launch, cloud, l4):
    def rival_unseen():
        l4.add_vm("vm", "us-east4-a", "g2-standard-4")
        cloud.fail("compute.instances.aggregatedList", 503)

    at_first(cloud, "nsert", rival_unseen)
    result = launch(where=HERE)
    assert (result.status, result.codes) == (3, {"outcome-unknown"}) and "Created vm in us-west1-b" in result.text
    cloud.faults.clear()
    launch(where=HERE)
    assert [vm.zone for vm in l4.vms] == ["us-east4-a"]


def test_two_machines_leave_one_reservation(session, cloud, l4):
    action = gpuhound.reservations.create(session, "pool", gpu="l4", zones="us-west1-b", until=NOW + timedelta(days=1))
    at_first(cloud, "reservations.insert", lambda: l4.add_reservation("pool", "us-east4-a", "g2-standard-4"))
    action.apply()
    assert [each.zone for each in l4.reservations] == ["us-east4-a"]


def test_a_resend_that_finds_the_name_taken_reports_the_duplicate(launch, cloud, l4):
    cloud.fail("compute.instances.insert", 503, times=1)
    at_first(cloud, "instances.insert", lambda: l4.add_vm("vm", "us-west1-b", "e2-standard-4"))
    result = launch(where=HERE)
    assert (result.status, tried(result)) == (1, [("us-west1-b", "already-exists")])
