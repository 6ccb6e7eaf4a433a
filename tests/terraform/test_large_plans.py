"""Equal VMs are assessed together, whatever reservations stand beside them."""

import json

import pytest

from benchmarks.plans import large_plan
from gpuhound.engine import sequence

ZONE = "us-central1-a"


@pytest.mark.parametrize(("specific", "slots"), [(True, 2), (False, 2), (True, 70)])
def test_a_small_reservation_does_not_make_them_go_one_by_one(cli, project, monkeypatch, specific, slots):
    project.set_quota("NVIDIA_L4_GPUS", 200)
    project.set_quota("IN_USE_ADDRESSES", 200)
    project.add_reservation("pool", ZONE, "g2-standard-8", count=slots, specific=specific)
    plan = json.dumps(large_plan(60, [project.id], zones=[ZONE], machines=["g2-standard-8"], disk_sizes=[10]))
    assessed, assess = [], sequence.assess_and_charge
    monkeypatch.setattr(sequence, "assess_and_charge", lambda *given: assessed.append(1) or assess(*given))

    def outcome():
        workloads = cli.json("check -", stdin=plan).json["workloads"]
        return [(each["verdict"], {finding["code"] for finding in each["findings"]}) for each in workloads]

    together = outcome()
    assert len(together) == 60 and len(assessed) < 10
    monkeypatch.setattr(sequence, "FEWEST_MERGED", 1000)
    assert together == outcome()
