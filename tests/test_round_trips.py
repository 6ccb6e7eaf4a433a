"""How many round trips a question takes. They are counted, never timed."""

import contextlib
import json
import threading

import pytest

from benchmarks.inputs import job
from fakecloud import scenarios
from gpuhound.model.project.environment import VM_NAMES
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Part
from tests.support import sent

CREATE = "gcloud compute instances create vm --zone us-central1-a --machine-type g2-standard-8"
ZONE = "us-central1-a"
ENDINGS = "0123456789abcdefghijklmnopqrstuvwxyz"


def hold_until_all_have_come(cloud, calls, counts=lambda request: True):
    """No reply is sent before the last request, so the barrier breaks if a request waits for a reply."""
    barrier = threading.Barrier(calls, timeout=30)

    def hold(request):
        if counts(request):
            with contextlib.suppress(threading.BrokenBarrierError):
                barrier.wait()

    cloud.on_request = hold
    return barrier


@pytest.mark.parametrize(
    "line",
    [
        "find",
        "find t4",
        "find l4",
        "find h100",
        "find l4 --emit gcloud",
        f"check -- {CREATE}",
        "check job.json --location us-central1",
        "launch vm --gpu l4 --region us-central1 --dry-run",
        "vms",
        "quota",
        "reservations",
        "types",
    ],
)
def test_a_common_question_is_one_round_trip_with_an_empty_cache(cli, cloud, monkeypatch, tmp_path, line):
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", scenarios.small(cloud).id)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.json").write_text(json.dumps(job(1)))
    first = cli(line)
    barrier = hold_until_all_have_come(cloud, len(cloud.requests))
    monkeypatch.setenv("GPUHOUND_HOME", str(tmp_path))
    assert cli(line).status == first.status in (0, 1)
    assert (barrier.broken, len(cloud.requests)) == (False, 2 * barrier.parties)


@pytest.mark.parametrize("line", ["snapshot acme.json", "doctor", "check many.sh"])
def test_the_catalogue_needs_no_second_page_and_keeps_to_the_rate_limit(cli, cloud, monkeypatch, tmp_path, line):
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", scenarios.small(cloud).id)
    monkeypatch.chdir(tmp_path)
    machines = [f"{series}-standard-{cpus}" for series in ("e2", "n2", "n2d") for cpus in (2, 4, 8, 16, 32)]
    lines = (f"gcloud compute instances create vm-{each} --zone {ZONE} --machine-type {each}" for each in machines)
    (tmp_path / "many.sh").write_text("\n".join(lines))
    cloud.limits.filter_units = 75
    assert cli(line).status in (0, 1)
    lists = sent(cloud, "machineTypes.aggregatedList")
    assert len(lists) >= 8 and not any("pageToken" in each.query for each in cloud.requests)
    assert not any(each.status == 403 and "filter" in each.query for each in cloud.requests)


def add_reservations(project, count):
    names = [f"pool-{number}{ENDINGS[number % len(ENDINGS)]}" for number in range(count)]
    for name in names:
        project.add_reservation(name, ZONE, "g2-standard-8")
    return sorted(names)


def reservations(session):
    return session.source().survey(Needs.of(Part.RESERVATIONS) | Needs.of(Part.GLOBAL_QUOTA))


def test_two_thousand_reservations_take_two_round_trips(session, cloud, project):
    names = add_reservations(project, 2000)
    barrier = hold_until_all_have_come(cloud, 10, lambda request: "filter" in request.query)
    assert [each.name for each in reservations(session).reservations] == names
    assert (barrier.broken, len(sent(cloud, "reservations.aggregatedList"))) == (False, 11)


def test_a_list_that_fits_on_a_page_draws_no_quota_for_filtered_lists(session, cloud, project):
    add_reservations(project, 500)
    cloud.fail("compute.reservations.aggregatedList", "empty_page", times=1)
    assert len(reservations(session).reservations) == 500
    assert [each.query.get("filter") for each in sent(cloud, "reservations.aggregatedList")] == [None, None]


def test_names_that_all_end_alike_are_all_read(session, project):
    for number in range(1100):
        project.add_vm(f"vm-{number}-prod", ZONE, "e2-small")
    assert len(session.source().survey(Needs.vms([".*"])).vms) == 1100


def test_a_long_list_of_which_one_part_fails_is_not_taken_for_whole(session, cloud, project):
    add_reservations(project, 501)
    cloud.on_request = lambda request: 403 if "[3" in request.query.get("filter", "") else None
    assert reservations(session).gap(Part.RESERVATIONS, ZONE)


def test_a_long_list_names_the_zones_that_it_lacks(session, project):
    add_reservations(project, 501)
    project.unreachable_zones.add("us-east4-a")
    snapshot = reservations(session)
    assert (len(snapshot.reservations), [gap.places for gap in snapshot.gaps]) == (501, [("us-east4-a",)])


def test_many_names_are_found_in_two_round_trips_among_many_that_begin_alike(session, cloud, project):
    names = ["vm", *(f"vm-{number}" for number in range(1200))]
    for name in names:
        project.add_vm(name, ZONE, "e2-small")
    snapshot = session.source().survey(Needs.of(VM_NAMES, *names[::40], "vm-new"))
    assert [list(snapshot.entry(VM_NAMES, name)) for name in (*names[::40], "vm-new")] == [[ZONE]] * 31 + [[]]
    assert not any("pageToken" in each.query for each in cloud.requests)


def test_why_reservation_lists_only_the_n1_vms_that_could_be_meant_for_it(cli, cloud, project):
    t4 = {"gpu": "nvidia-tesla-t4", "gpu_count": 1}
    project.add_reservation("pool", "us-central1-f", "n1-highcpu-8", **t4)
    project.add_vm("larger", "us-central1-f", "n1-standard-16", **t4)
    project.add_vm("bare", "us-central1-f", "n1-highcpu-8")
    for number in range(501):
        project.add_vm(f"web-{number}", ZONE, "n1-standard-1")
    text = cli("why reservation pool").out
    assert "larger" in text and "bare" in text
    assert not any("pageToken" in each.query for each in sent(cloud, "instances.aggregatedList"))
