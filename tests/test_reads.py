"""Reads are declared: one can be added from outside, and none counts as made unless it was."""

import json
import re
from pathlib import Path

import pytest
from msgspec import Struct

import gpuhound
from gpuhound import Session
from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.interface import Read
from gpuhound.cloud.reads import READS
from gpuhound.cloud.snapshot_file import load_snapshot, save_snapshot
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Entries, Part
from tests.support import sent

ROOT = Path(__file__).parent.parent


class DiskType(Struct, frozen=True):
    name: str


class WireDiskType(Wire):
    name: str


def fetch_disk_type(scope, name):
    found = scope.compute.get_or_none(f"zones/us-central1-a/diskTypes/{name}", WireDiskType)
    return found and DiskType(found.name)


DISK_TYPES = Entries("disk types", DiskType)
TOY = Read(DISK_TYPES, "compute", "compute.diskTypes.get", fetch_disk_type)


@pytest.fixture
def source(cloud, project):
    return Session(clock=cloud.clock, reads=(*READS, TOY)).source()


def test_a_read_from_outside_is_made_saved_and_loaded(source, cloud, tmp_path):
    cloud.fail("compute.diskTypes.get", 403, where="pd-balanced")
    live = source.survey(Needs.of(DISK_TYPES, "pd-ssd", "floppy", "pd-balanced"))
    save_snapshot(live, tmp_path / "saved.json")
    for snapshot in (live, load_snapshot(tmp_path / "saved.json")):
        assert (snapshot.entry(DISK_TYPES, "pd-ssd"), snapshot.gap(DISK_TYPES, key="pd-ssd")) == (
            DiskType("pd-ssd"),
            None,
        )
        assert (snapshot.entry(DISK_TYPES, "floppy"), snapshot.gap(DISK_TYPES, key="floppy")) == (None, None)
        assert "compute.diskTypes.get" in snapshot.gap(DISK_TYPES, key="pd-balanced").remedy
        assert "not made" in snapshot.gap(DISK_TYPES, key="pd-standard").reason
        assert all(snapshot.gap(part) for part in Part)
    assert len(cloud.requests) == 3


def test_a_part_that_no_read_fills_is_not_read(session):
    snapshot = session.source().survey(Needs.of(DISK_TYPES, "pd-ssd") | Needs.of(Part.ZONES))
    assert (snapshot.parts, len(snapshot.gaps_in(DISK_TYPES, Part.ZONES, Part.VMS))) == ({"zones"}, 2)


def test_a_second_wave_reads_only_what_the_first_did_not(source, cloud):
    needs = Needs.of(DISK_TYPES, "pd-ssd") | Needs(then=(lambda first: Needs.of(DISK_TYPES, "pd-ssd", "pd-balanced"),))
    assert source.survey(needs).entry(DISK_TYPES, "pd-balanced") == DiskType("pd-balanced")
    assert len(cloud.requests) == 2


def test_a_part_is_optional_only_if_nothing_requires_it():
    optional = Needs.of(DISK_TYPES, "a", optional=True)
    both = optional | Needs.of(DISK_TYPES, "b")
    assert ((optional | Needs.of(Part.ZONES)).optional, both.optional) == ({DISK_TYPES}, set())
    assert both.covers(optional)
    assert not optional.covers(both)


def test_a_file_that_lists_no_parts_has_exactly_the_first_ten():
    path = ROOT / "tests/data/snapshot-format-1.json"
    assert "parts" not in json.loads(path.read_text())["snapshot"]
    snapshot = load_snapshot(path)
    assert snapshot.parts == {
        "zones",
        "GPU types",
        "machine types",
        "regional quota",
        "project-wide quota",
        "Cloud Quotas limits",
        "quota requests",
        "reservations",
        "future reservations",
        "VMs",
    }
    assert snapshot.gap(DISK_TYPES)
    assert snapshot.gap("a later part")


@pytest.mark.parametrize(
    ("sample", "fault", "state"), [((), None, "unseen"), (("pd-ssd",), None, "ok"), (("pd-ssd",), 403, "failed")]
)
def test_doctor_calls_ok_only_a_read_that_was_made(cloud, project, sample, fault, state):
    toy = Read(DISK_TYPES, "compute", "compute.diskTypes.get", fetch_disk_type, sample=sample)
    cloud.on_request = lambda request: fault if request.name == "compute.diskTypes.get" else None
    probes = gpuhound.doctor(Session(clock=cloud.clock, reads=(*READS, toy))).rows
    assert [probe.state for probe in probes if probe.check == "disk types"] == [state]


def test_the_permissions_page_has_every_declared_read():
    page = (ROOT / "docs/permissions.md").read_text()
    apis = set(re.findall(r"^\| `(\w+)\.googleapis\.com` \|", page, re.MULTILINE))
    assert apis == {read.api for read in READS}
    role = re.search(r"--permissions (.*?)```", page, re.DOTALL)[1]
    assert {read.permission for read in READS} <= set(re.findall(r"[\w.]+", role))


def test_a_zone_that_goes_down_is_blocked_at_once(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    assert cli.json("find l4").option("us-central1-a")["verdict"] == "fits"
    project.down_zones.add("us-central1-a")
    cloud.requests.clear()
    assert cli.json("find l4").option("us-central1-a")["verdict"] == "blocked"
    assert not sent(cloud, "machineTypes.aggregatedList")


@pytest.mark.parametrize("read", ["compute.futureReservations.aggregatedList", "cloudquotas.*.quotaPreferences.list"])
def test_an_optional_read_that_stalls_gets_one_short_try(cli, cloud, project, monkeypatch, read):
    project.set_family_quota("NVIDIA_H100", 8)
    cli("find h100")
    monkeypatch.setenv("GPUHOUND_TIMEOUT", "6s")
    cloud.fail(read, "stall")
    cloud.requests.clear()
    result = cli.json("find h100")
    assert (result.status, len([request for request in cloud.requests if not request.status])) == (0, 1)
    if "future" in read:
        assert [each["severity"] for each in result.findings("unreadable")] == ["note"]


def test_an_optional_read_that_is_rate_limited_gives_way(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    cloud.fail("compute.futureReservations.aggregatedList", "rate_limit")
    began = cloud.clock.now()
    result = cli.json("find l4")
    assert (result.status, [each["severity"] for each in result.findings("unreadable")]) == (0, ["note"])
    assert (cloud.clock.now() - began).total_seconds() < 2
