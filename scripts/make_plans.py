"""Make the tests' Terraform plans again, with the real provider: python -m scripts.make_plans [NAME...]"""

import json
import re
import sys
import tempfile
from typing import Any

from fakecloud import FakeCloud
from tests.terraform.provider import HERE, Terraform

NAMES = ("instances", "reservations", "groups", "modules", "unknowns", "dynamic", "gke", "other", "changes", "rollouts")
KEPT = ("format_version", "terraform_version", "variables", "configuration", "relevant_attributes", "errored")


def make(name: str, cloud: FakeCloud, folder: str) -> dict[str, Any]:
    terraform = Terraform(name, folder, cloud)
    if name not in ("changes", "rollouts"):
        return json.loads(terraform.plan())
    first = json.loads(terraform.plan("-var=later=false"))
    if name == "changes":
        project = cloud.add_project("acme-ml")
        project.set_quota("NVIDIA_L4_GPUS", 16)
        project.set_quota("NVIDIA_A100_GPUS", 16)
        if errors := terraform.apply():
            sys.exit(str(errors))
    else:
        (terraform.folder / "terraform.tfstate").write_text(json.dumps(as_applied(first)))
    return json.loads(terraform.plan("-var=later=true", "-refresh=false"))


def as_applied(plan: dict[str, Any]) -> dict[str, Any]:
    """The state of a plan without modules, had it been applied and had Google filled in nothing."""
    resources: dict[tuple[str, str], dict[str, Any]] = {}
    for each in plan["planned_values"]["root_module"]["resources"]:
        head = {key: each[key] for key in ("mode", "type", "name")}
        head |= {"provider": f'provider["{each["provider_name"]}"]', "instances": []}
        attributes = each["values"] | {"id": each["values"]["name"]}
        instance = {"index_key": each.get("index"), "schema_version": each["schema_version"], "attributes": attributes}
        resources.setdefault((each["type"], each["name"]), head)["instances"].append(instance)
    return {
        "version": 4,
        "terraform_version": plan["terraform_version"],
        "serial": 1,
        "resources": [*resources.values()],
    }


def shortened(plan: dict[str, Any]) -> str:
    """A line for each change, without the parts that repeat the changes and without the provider's host."""
    head = json.dumps({key: plan[key] for key in KEPT if key in plan} | {"planned_values": {}}, separators=(",", ":"))
    for each in plan["resource_changes"]:
        each["change"] = {key: value for key, value in each["change"].items() if not key.endswith("_sensitive")}
    changes = ",\n".join(json.dumps(each, separators=(",", ":")) for each in plan["resource_changes"])
    return re.sub(r'"[\w.]+/(hashicorp|builtin)/', r'"\1/', f'{head[:-1]},"resource_changes":[\n{changes}\n]}}\n')


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        with FakeCloud() as cloud, tempfile.TemporaryDirectory() as folder:
            (HERE / "plans" / f"{name}.json").write_text(shortened(make(name, cloud, folder)))
