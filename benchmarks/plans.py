"""Terraform plans of many resources, each a copy of an instance that the real provider planned."""

import json
from collections.abc import Sequence
from itertools import cycle, product
from typing import Any

from benchmarks.timing import ROOT

ZONES = ("us-central1-a", "us-central1-b", "us-east4-a", "europe-west4-a")
MACHINES = ("g2-standard-4", "g2-standard-8", "g2-standard-24", "a2-highgpu-1g", "n2-standard-4")


def large_plan(
    resources: int,
    projects: Sequence[str],
    zones: Sequence[str] = ZONES,
    machines: Sequence[str] = MACHINES,
    disk_sizes: Sequence[int] = (100,),
    actions: Sequence[str] = ("create",),
) -> dict[str, Any]:
    plan = json.loads((ROOT / "tests/terraform/plans/instances.json").read_text())
    model = next(each for each in plan["resource_changes"] if each["name"] == "trainer")
    changes, values = [], []
    kinds = cycle(product(disk_sizes, projects, zones, machines))
    for number, (size, project, zone, machine) in zip(range(resources), kinds, strict=False):
        after = json.loads(json.dumps(model["change"]["after"]))
        after |= {"name": f"vm-{number}", "project": project, "zone": zone, "machine_type": machine}
        after["boot_disk"][0]["initialize_params"][0]["size"] = size
        after["metadata_startup_script"] *= 80  # 2 kB, as a real one may be
        head = model | {"address": f"google_compute_instance.trainer[{number}]", "index": number}
        change = head.pop("change") | {"after": after, "after_sensitive": model["change"]["after_unknown"]}
        if "delete" in actions:
            change |= {"actions": actions, "before": after, "after": after if "create" in actions else None}
        changes.append(head | {"change": change})
        values.append(head | {"values": after, "sensitive_values": change["after_sensitive"]})
    return plan | {"planned_values": {"root_module": {"resources": values}}, "resource_changes": changes}
