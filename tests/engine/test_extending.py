"""A dialect, a service, a read and a check are added from outside the package."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import pytest
from msgspec import Struct

import gpuhound
from gpuhound.cloud.interface import Read
from gpuhound.cloud.reads import READS
from gpuhound.dialects import registry
from gpuhound.dialects.interface import Dialect, Input, Item
from gpuhound.engine.interface import Service, Unread, ZoneCase, check
from gpuhound.model import codes
from gpuhound.model.findings import Edit, error
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Entries
from gpuhound.model.shape import Shape
from gpuhound.model.workload import Setting, Workload

CURFEWS = Entries("curfews", list[str])


class Pairs(Service, frozen=True):
    """Makes two VMs for each that is asked for."""

    direct: ClassVar[bool] = False

    @property
    def checks(self):
        return (no_curfew,)

    def parts(self, workload, snapshot):
        return [workload, workload]


@check(ZoneCase, reads=lambda workload: Needs.of(CURFEWS, "tonight"), unread=Unread.NOTE)
def no_curfew(case):
    if case.zone in case.snapshot.entry(CURFEWS, "tonight"):
        yield error(codes.Code("curfew"), "It is too late.", edits=(Edit(Setting.ZONE, "us-east4-c", safe=False),))


class Lines(Struct):
    written: Input
    items: list


class Toy(Dialect):
    name = "toy"

    def recognises(self, given):
        return given.data.startswith(b"toy ")

    def read(self, given):
        rows = enumerate(map(str.split, given.data.decode().splitlines()), 1)
        return Lines(given, [self.item(f"line {number}", machine, zone) for number, (_, machine, zone) in rows])

    def item(self, address, machine, zone):
        workload = Workload(service=Pairs(), shape=Shape(machine_type=machine), places=Places(zones=(zone,)))
        return Item(address=address, workload=workload, dialect=self)

    def spell(self, edit):
        return f"Write {edit.value}"


@pytest.fixture
def toy(cloud, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "toy", SimpleNamespace(DIALECT=Toy(), __spec__=None))
    monkeypatch.setattr(registry, "DIALECTS", (*registry.DIALECTS, ("toy", "toy")))
    project.set_quota("NVIDIA_L4_GPUS", 3, "us-east4")
    read = Read(CURFEWS, "compute", "toy.curfews.get", fetch=lambda scope, key: ["us-east4-a"])
    return gpuhound.Session(clock=cloud.clock, reads=(*READS, read))


def test_the_service_says_how_many_vms_there_are(toy):
    answer = gpuhound.check(toy, b"toy g2-standard-4 us-east4-c")
    assert (answer.verdict, answer.vms) == ("fits", 2)


def test_the_check_uses_its_read_and_the_dialect_words_the_remedy(toy):
    answer = gpuhound.check(toy, b"toy g2-standard-4 us-east4-a")
    assert answer.verdict == "blocked"
    assert [(each.code, each.remedy) for each in answer.findings] == [("curfew", "Write us-east4-c.")]


def test_its_items_share_a_ledger(toy):
    answer = gpuhound.check(toy, b"toy g2-standard-4 us-east4-c\n" * 2)
    assert [(each.address, each.verdict) for each in answer.workloads] == [("line 1", "fits"), ("line 2", "blocked")]


def test_an_older_snapshot_lacks_the_read_so_the_check_is_skipped_and_named(toy):
    answer = gpuhound.check(gpuhound.Session(demo=True), b"toy g2-standard-4 us-east4-a")
    assert answer.verdict == "fits"
    assert ["curfews" in each.message for each in answer.findings if each.code == "not-checked"] == [True]


def test_the_engine_names_no_dialect_and_no_service():
    names = re.compile(r"\b(batch|workbench|wb|gke|vertex|terraform|dsub|nextflow)\b", re.IGNORECASE)
    files = (Path(gpuhound.__file__).parent / "engine").rglob("*.py")
    assert [f"{path.name}: {name}" for path in files for name in names.findall(path.read_text("utf-8"))] == []
