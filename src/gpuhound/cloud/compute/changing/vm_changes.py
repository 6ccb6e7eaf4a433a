"""The requests that change a VM. Each goes by its id, so that it cannot reach a VM that has taken the name since."""

from typing import Any

from gpuhound.cloud.compute.changing.vm_requests import wire_duration
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.resources import TimeLimit, Vm
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.times import rfc3339

Json = dict[str, Any]


def read_whole(compute: Compute, path: str) -> Json:
    """With the fields that gpuhound does not know, for a request that has to carry them over or report them."""
    return compute.send(Call("GET", compute.url(path)), Json)


def path_of(vm: Vm) -> str:
    return f"zones/{vm.zone}/instances/{vm.id}"


def _post(compute: Compute, vm: Vm, method: str, body: Json | None = None, **params: object) -> Call:
    query = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in params.items()}
    return Call("POST", compute.url(f"{path_of(vm)}/{method}"), query, body)


def start_call(compute: Compute, vm: Vm) -> Call:
    return _post(compute, vm, "start")


def is_start(call: Call) -> bool:
    return call.url.endswith("/start")


def stop_call(compute: Compute, vm: Vm, discard_local_ssd: bool | None) -> Call:
    choice = {} if discard_local_ssd is None else {"discardLocalSsd": discard_local_ssd}
    return _post(compute, vm, "stop", None, **choice)


def rename_call(compute: Compute, vm: Vm, name: str) -> Call:
    return _post(compute, vm, "setName", {"currentName": vm.name, "name": name})


def auto_delete_call(compute: Compute, vm: Vm, device: str, on: bool) -> Call:
    return _post(compute, vm, "setDiskAutoDelete", autoDelete=on, deviceName=device)


def protect_call(compute: Compute, vm: Vm) -> Call:
    return _post(compute, vm, "setDeletionProtection", deletionProtection=True)


def unlabel_call(compute: Compute, vm: Vm, whole: Json, keys: tuple[str, ...]) -> Call:
    labels = {key: value for key, value in whole.get("labels", {}).items() if key not in keys}
    return _post(compute, vm, "setLabels", {"labels": labels, "labelFingerprint": whole.get("labelFingerprint", "")})


def scheduling_call(compute: Compute, vm: Vm, scheduling: Json) -> Call:
    """Google does not say whether it merges or replaces, so all is sent, with null for what is to go."""
    cleared = dict.fromkeys(("maxRunDuration", "terminationTime", "instanceTerminationAction", "onInstanceStopAction"))
    return _post(compute, vm, "setScheduling", cleared | scheduling)


def with_limit(scheduling: Json, vm: Vm, limit: TimeLimit | None) -> Json:
    """A new limit stops the VM, whatever the old one did. Google keeps no local SSD through such a stop."""
    gone = ["maxRunDuration", "terminationTime"]
    gone += ["instanceTerminationAction"] * (vm.model is Provisioning.STANDARD)
    gone += ["onInstanceStopAction"] * (vm.model is not Provisioning.RESERVATION_BOUND)
    result = {key: value for key, value in scheduling.items() if key not in gone}
    if limit:
        result["instanceTerminationAction"] = "STOP"
        if limit.run_for:
            result["maxRunDuration"] = wire_duration(limit.run_for)
        if limit.until:
            result["terminationTime"] = rfc3339(limit.until)
        if vm.has_local_ssd:
            result["onInstanceStopAction"] = {"discardLocalSsd": True}
    return result
