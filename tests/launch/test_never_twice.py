import json
import os
import signal
import subprocess
import threading
from datetime import timedelta

import pytest

import gpuhound
from benchmarks.faults.trial import Killed
from gpuhound.changes.journal import Journal
from tests.launch.helpers import creates, open_entries, places, tried
from tests.support import GPUHOUND, NOW, sent

COMMAND = [*GPUHOUND, "launch", "vm", "--gpu", "l4", "--region", "us-*", "--yes", "--format", "json"]
QUEUE = {"flags": "--flex-start --for 1h --wait 20m", "where": "--zone us-east4-a"}
FORMAT_1 = """{"version":1,"zone":"us-west1-b","call":{"method":"POST",
"url":"URL/compute/v1/projects/acme-ml/zones/us-west1-b/instances","body":{"name":"vm"}},
"request_id":"0b0e8f4e-6f0c-4a51-9d0c-3c1f6a1d2e77","sent_at":"2027-01-04T11:59:50Z","intent":"x","operation":"OP"}"""


@pytest.fixture
def start():
    started = []

    def run():
        started.append(subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def stall_create(cloud, *, after):
    """Returns an event that is set when the first create arrives. Its reply never comes."""
    arrived = threading.Event()

    def hook(request):
        if request.name.endswith("nsert") and not arrived.is_set():
            arrived.set()
            return "stall", after
        return None

    cloud.on_request = hook
    return arrived


def stopped_in_the_queue(cloud, how):
    def on_event(event):
        if cloud.clock.now() > NOW + timedelta(minutes=1) and not raised:
            raised.append(event)
            raise how

    raised = []
    session = gpuhound.Session(clock=cloud.clock, on_event=on_event)
    with pytest.raises(how) as stop:
        gpuhound.launch(session, "vm", "l4", zones="us-east4-a", flex_start=True, duration="1h", wait="20m").apply()
    return str(stop.value)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.usefixtures("zone_by_zone")
def test_a_lost_reply_is_asked_again_under_the_same_id(launch, cloud, l4, after):
    cloud.fail("compute.instances.insert", "drop", times=5, after=after)
    assert tried(launch()) == [("us-central1-a", "created")]
    assert len({each.query["requestId"] for each in creates(cloud)}) == len(l4.vms) == 1


@pytest.mark.usefixtures("zone_by_zone")
def test_an_unknown_outcome_names_the_zone_and_a_rerun_settles_it(launch, cloud, l4):
    cloud.operation_seconds, cloud.list_pending = 500, False
    cloud.fail("compute.zoneOperations.*", 503)
    first = launch()
    assert (first.status, first.json["instances"], tried(first)) == (3, [], [("us-central1-a", "unknown")])
    assert "us-central1-a" in first.findings("outcome-unknown")[0]["remedy"]
    cloud.faults.clear()
    assert (launch().status, len(creates(cloud)), open_entries()) == (0, 1, [])


@pytest.mark.parametrize(
    ("vm", "status"),
    [
        ({}, 0),
        ({"status": "TERMINATED"}, 1),
        ({"status": "STAGING"}, 3),
        ({"status": "PENDING"}, 3),
        ({"model": "SPOT"}, 1),
        ({"machine_type": "g2-standard-24"}, 1),
        ({"machine_type": "n1-standard-4"}, 1),
        ({"zone": "europe-west4-a"}, 1),
    ],
)
def test_a_vm_that_is_there_counts_only_if_it_runs_and_matches(launch, cloud, l4, vm, status):
    l4.add_vm("vm", **{"zone": "us-west1-b", "machine_type": "g2-standard-4"} | vm)
    result = launch()
    assert (result.status, len(result.json["instances"]), creates(cloud)) == (status, 1, [])


def test_a_repeat_says_when_the_vm_that_is_there_ends(launch, cloud, l4):
    first = launch("--for 8h")
    cloud.clock.sleep(3600)
    again = launch("--for 8h")
    assert len(creates(cloud)) == 1 and again.json["ends_at"] == first.json["ends_at"] is not None


def test_a_part_of_the_vms_is_not_topped_up(launch, cloud, l4):
    l4.add_vm("vm-2", "us-west1-b", "g2-standard-4")
    assert (launch("--vms 3").status, creates(cloud)) == (1, [])


@pytest.mark.parametrize("quota", [1, 8])
@pytest.mark.parametrize("denied", [False, True])
def test_an_incomplete_search_is_no_answer_even_when_the_vm_fills_the_quota(launch, cloud, project, quota, denied):
    project.set_quota("NVIDIA_L4_GPUS", quota, "us-east4")
    project.add_vm("vm", "us-east4-a", "g2-standard-4")
    if denied:
        cloud.fail("compute.instances.aggregatedList", "permission")
    else:
        project.unreachable_zones.add("us-east4-a")
    result = launch("--no-reservation")
    assert (result.status, result.json["instances"], result.json["attempts"], creates(cloud)) == (3, [], [], [])


def test_a_vm_that_lists_do_not_show_yet_is_not_made_again(launch, cloud, l4):
    l4.set_stock("us-central1-a", "l4", 0)
    launch()
    vm = l4.vms["vm"]
    cloud.on_request = lambda each: setattr(vm, "listed", each.name.endswith("instances.get"))
    l4.set_stock("us-central1-a", "l4", 1)
    assert (launch().status, len(l4.vms)) == (0, 1)


def test_the_trace_of_a_failed_create_in_a_list_is_no_vm(launch, cloud, l4):
    l4.add_vm("vm", "us-west1-b", "g2-standard-4", status="STOPPING")
    cloud.fail("compute.instances.get", 404, where="us-west1-b")
    assert tried(launch()) == [("us-central1-a", "created")]


def test_an_action_that_is_applied_twice_creates_once(session, l4):
    action = gpuhound.launch(session, "vm", "l4", regions="us-*")
    assert [len(action.apply().attempts) for _ in range(2)] == [1, 0]


def test_a_journal_of_format_1_is_settled(launch, cloud, session, l4):
    cloud.operation_seconds, cloud.list_pending = 600, False
    cloud.fail("compute.zoneOperations.get", 503)
    launch(where="--zone us-west1-b")
    cloud.faults.clear()
    (path,) = open_entries()
    assert json.loads(path.read_text()).keys() >= json.loads(FORMAT_1).keys()
    path.write_text(FORMAT_1.replace("URL", cloud.url).replace("OP", l4.operations[0].name))
    assert (launch().status, places(l4)) == (0, [("vm", "us-west1-b")])


@pytest.mark.parametrize("text", ["", "{", FORMAT_1.replace(":1,", ":3,")])
def test_a_journal_that_cannot_be_read_stops_the_launch(launch, cloud, session, l4, text):
    path = Journal(session.source(), "instances", "vm")._path
    path.parent.mkdir(parents=True)
    path.write_text(text)
    result = launch()
    assert (result.status, result.json["instances"], creates(cloud)) == (3, [], [])
    assert str(path) in result.findings()[0]["remedy"]


def test_no_create_is_sent_without_a_record(launch, cloud, l4, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPUHOUND_HOME", str(tmp_path / "file"))
    assert (launch().status, creates(cloud)) == (4, [])


@pytest.mark.parametrize("after", [False, True])
def test_a_rerun_after_kill_9_in_mid_create_makes_one_vm(start, cloud, l4, after):
    cloud.operation_seconds, cloud.list_pending = 60, False
    arrived, first = stall_create(cloud, after=after), start()
    assert arrived.wait(60)
    first.kill()
    first.wait()
    cloud.on_request = lambda each: cloud.clock.sleep(60) if "/operations/operation-" in each.path else None
    second = start()
    assert (second.wait(60), places(l4)) == (0, [("vm", "us-central1-a")])
    assert len({each.query["requestId"] for each in creates(cloud)}) == 1


def test_two_runs_at_once_make_one_vm(start, cloud, l4):
    cloud.operation_seconds, cloud.list_pending = 60, False
    runs = [start(), start()]
    arrived = threading.Semaphore(0)

    def watch(process):
        for line in process.stderr:
            if "Trying" in line or "Waiting for another run" in line:
                arrived.release()

    for process in runs:
        threading.Thread(target=watch, args=[process], daemon=True).start()
    assert arrived.acquire(timeout=60) and arrived.acquire(timeout=60)
    cloud.on_request = lambda each: cloud.clock.sleep(60) if "/operations/operation-" in each.path else None
    assert [json.load(each.stdout)["instances"][0]["zone"] for each in runs] == ["us-central1-a"] * 2
    assert ([each.wait() for each in runs], len(creates(cloud))) == ([0, 0], 1)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stall_ends", [True, False])
def test_ctrl_c_during_a_stalled_create_says_what_is_in_progress(start, cloud, l4, monkeypatch, stall_ends):
    monkeypatch.setenv("GPUHOUND_TIMEOUT", "10m")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a child inherits an ignored SIGINT
    arrived, process = stall_create(cloud, after=True), start()
    signal.signal(signal.SIGINT, handler)
    assert arrived.wait(60)
    process.send_signal(signal.SIGINT)
    if stall_ends:
        cloud.release_stalls()
    said = " ".join(process.communicate(timeout=20)[1].split())
    assert process.returncode == 130 and "vm in us-central1-a, us-central1-b or us-central1-c is in progress" in said
    assert len(open_entries()) == 1


def test_a_queued_request_gets_its_vm_when_stock_comes(launch, cloud, l4):
    l4.set_stock("*", "l4", 0)
    cloud.clock.after(200, lambda: l4.set_stock("*", "l4", 1))
    assert tried(launch(**QUEUE)) == [("us-east4-a", "created")]
    assert creates(cloud)[0].body["params"] == {"requestValidForDuration": {"seconds": "1200"}}


def test_a_queued_vm_that_cannot_be_withdrawn_is_not_called_created(launch, cloud, l4):
    def end_the_operation():
        for operation in l4.operations.values():
            operation.ended = cloud.clock.now()

    l4.set_stock("*", "l4", 0)
    cloud.clock.after(30, end_the_operation)
    cloud.clock.after(600, lambda: cloud.fail("compute.zoneOperations.get", 404, times=100))
    result = launch(**QUEUE)
    assert (result.status, [vm.status for vm in l4.vms.values()], len(open_entries())) == (3, ["PENDING"], 1)


def test_ctrl_c_withdraws_a_queued_request(cloud, l4):
    l4.set_stock("*", "l4", 0)
    assert "was withdrawn" in stopped_in_the_queue(cloud, KeyboardInterrupt)
    assert (places(l4), open_entries()) == ([], [])


def test_a_rerun_keeps_the_place_of_an_earlier_run_in_the_queue(launch, cloud, l4):
    l4.set_stock("*", "l4", 0)
    stopped_in_the_queue(cloud, Killed)
    cloud.clock.after(200, lambda: l4.set_stock("*", "l4", 1))
    assert (launch(**QUEUE).status, len(creates(cloud)), l4.vms["vm"].status) == (0, 1, "RUNNING")


@pytest.mark.parametrize(("flags", "where"), [("--flex-start --for 1h", "--zone us-east4-a"), ("", "--region us-*")])
def test_a_rerun_that_will_not_wait_withdraws_the_queued_request(launch, cloud, l4, flags, where):
    l4.set_stock("*", "l4", 0)
    stopped_in_the_queue(cloud, Killed)
    assert (launch(flags, where=where).status, places(l4), len(sent(cloud, "instances.delete"))) == (1, [], 1)
    assert cloud.clock.now() < NOW + timedelta(minutes=3)
