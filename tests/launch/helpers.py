import os
import re
from pathlib import Path

from tests.support import sent


def tried(result):
    return [(each["zone"], each["outcome"]) for each in result.json["attempts"]]


def creates(cloud):
    return sent(cloud, ("instances.insert", ".bulkInsert"))


def places(project):
    return [(vm.name, vm.zone) for vm in project.vms]


def at_first(cloud, name, act):
    """Runs `act` once, just before the first request whose method ends in `name`."""
    waiting = [act]

    def hook(request):
        if request.name.endswith(name) and waiting:
            waiting.pop()()

    cloud.on_request = hook


def open_entries():
    return list(Path(os.environ["GPUHOUND_HOME"], "state").glob("*.json"))


def meaning(body):
    """What a create asks for, without the spelling: full URLs, and defaults that are written out."""
    defaults = {
        "provisioningModel": "STANDARD",
        "consumeReservationType": "ANY_RESERVATION",
        "mode": "READ_WRITE",
        "type": "PERSISTENT",
        "networkTier": "PREMIUM",
        "seconds": "0",
    }
    if isinstance(body, list):
        return [meaning(each) for each in body]
    if isinstance(body, dict):
        kept = {key: meaning(value) for key, value in body.items() if defaults.get(key) != value}
        return {key: value for key, value in kept.items() if value or key.startswith("gpu-vm")}
    if isinstance(body, str) and not body.startswith("https://www.googleapis.com/auth/"):
        body = re.sub(r"^(https?://[^/]+/compute/\w+/)?(projects/acme-ml/)?", "", body)
        return re.sub(r"(zones/[^/]+/imageFamilyViews/|global/images/family/)", "family/", body).removesuffix(
            "-v20261201"
        )
    return body
