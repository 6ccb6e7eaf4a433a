"""The stored plans, and the answers to them."""

import json
from pathlib import Path

PLANS = Path(__file__).with_name("plans")
VM, RESERVATION = "google_compute_instance", "google_compute_reservation"
GROUP, REGIONAL_GROUP = "google_compute_instance_group_manager", "google_compute_region_instance_group_manager"
POOL, CLUSTER = "google_container_node_pool", "google_container_cluster"
A, B = "us-central1-a", "us-central1-b"
_DEMANDING = ("instance", "from_template", "reservation", "manager", "autoscaler", "request", "pool", "cluster", "disk")


def plan(name, *only):
    """With `only`, the other resources that would take quota are left out. Each is the start of an address."""
    whole = json.loads((PLANS / f"{name}.json").read_text())
    changes = whole["resource_changes"]
    kept = [
        each
        for each in changes
        if not only or each["address"].startswith(only) or not each["type"].endswith(_DEMANDING)
    ]
    assert all(any(each["address"].startswith(start) for each in kept) for start in only)
    return whole | {"resource_changes": kept}


def change(document, address):
    (found,) = (each["change"] for each in document["resource_changes"] if each["address"] == address)
    return found


class Workload(dict):
    def findings(self, code=None):
        found = self["findings"] + [each for option in self["options"][:1] for each in option["findings"]]
        return [
            each for number, each in enumerate(found) if code in (None, each["code"]) and each not in found[:number]
        ]

    @property
    def codes(self):
        return {each["code"] for each in self.findings()}

    def finding(self, code):
        (found,) = self.findings(code)
        return found


class Answer(dict):
    """The listed workloads by address."""

    def __init__(self, result):
        assert result.status in (0, 1, 3), result.text
        super().__init__({each["address"]: Workload(each) for each in result.json["workloads"]})
        self.verdict, self.status = result.json["verdict"], result.status

    @property
    def verdicts(self):
        return [each["verdict"] for each in self.values()]
