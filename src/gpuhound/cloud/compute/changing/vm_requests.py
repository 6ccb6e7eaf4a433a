"""The requests that create and delete VMs."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.hardware import LOCAL_SSD_GB
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Vm
from gpuhound.model.setup import Nic
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.times import rfc3339
from gpuhound.model.vm import VmSpec
from gpuhound.model.workload import RESERVATION_KEY, ReservationRef

_SCOPE_URL = "https://www.googleapis.com/auth/"
# gcloud's names for scopes, where they differ from the end of the URL.
_SCOPE_ALIASES = {
    "default": "devstorage.read_only logging.write monitoring.write pubsub service.management.readonly "
    "servicecontrol trace.append",
    "gke-default": "devstorage.read_only logging.write monitoring service.management.readonly servicecontrol "
    "trace.append",
    "storage-ro": "devstorage.read_only",
    "storage-rw": "devstorage.read_write",
    "storage-full": "devstorage.full_control",
    "compute-ro": "compute.readonly",
    "compute-rw": "compute",
    "logging-write": "logging.write",
    "monitoring-read": "monitoring.read",
    "monitoring-write": "monitoring.write",
    "service-control": "servicecontrol",
    "service-management": "service.management.readonly",
    "cloud-source-repos": "source.full_control",
    "cloud-source-repos-ro": "source.read_only",
    "sql": "sqlservice",
    "sql-admin": "sqlservice.admin",
    "trace": "trace.append",
    "userinfo-email": "userinfo.email",
}


def create_call(compute: Compute, spec: VmSpec) -> Call:
    """instances.insert for one VM; for several, a bulk insert that makes all or none."""
    url = compute.url(f"zones/{spec.zone}/instances")
    if len(spec.names) > 1:
        return Call("POST", f"{url}/bulkInsert", body=_bulk(spec))
    body = {"name": spec.names[0], **_properties(spec, zonal=True)}
    if spec.queue_for is not None:
        body["params"] = {"requestValidForDuration": wire_duration(spec.queue_for)}
    return Call("POST", url, _template(spec), body)


def regional_call(compute: Compute, spec: VmSpec, allowed: Sequence[str], region_zones: Sequence[str]) -> Call:
    """A bulk insert that makes all or none, in whichever one of the allowed zones Google chooses."""
    locations = {f"zones/{zone}": {"preference": "ALLOW" if zone in allowed else "DENY"} for zone in region_zones}
    policy = {"locationPolicy": {"locations": locations, "targetShape": "ANY_SINGLE_ZONE"}}
    return Call("POST", compute.url(f"regions/{region_of(spec.zone)}/instances/bulkInsert"), body=_bulk(spec) | policy)


def requested_names(call: Call) -> tuple[str, ...]:
    body = call.body or {}
    return tuple(body.get("perInstanceProperties") or [body["name"]])


def queued_vm(call: Call) -> tuple[str, timedelta] | None:
    """For a create that may wait in Google's queue: the VM's name, and for how long."""
    match call.body:
        case {"name": name, "params": {"requestValidForDuration": {"seconds": seconds}}}:
            return name, timedelta(seconds=int(seconds))
    return None


def delete_call(compute: Compute, vm: Vm) -> Call:
    """By id, so that it cannot reach a VM that has taken the name since."""
    return Call("DELETE", compute.url(f"zones/{vm.zone}/instances/{vm.id}"))


def _template(spec: VmSpec) -> dict[str, str]:
    return {"sourceInstanceTemplate": spec.settings.template} if spec.settings.template else {}


def _bulk(spec: VmSpec) -> dict[str, Any]:
    return {
        "count": str(len(spec.names)),
        "minCount": str(len(spec.names)),
        "perInstanceProperties": {name: {} for name in spec.names},
        "instanceProperties": _properties(spec, zonal=False),
        **_template(spec),
    }


def _properties(spec: VmSpec, *, zonal: bool) -> dict[str, Any]:
    """A single VM names its types by zonal path; a bulk insert by bare name."""

    def typed(collection: str, name: str | None) -> str | None:
        return f"zones/{spec.zone}/{collection}/{name}" if zonal and name else name

    shape, settings = spec.shape, spec.settings
    key = {"kmsKeyName": settings.kms_key} if settings.kms_key else None

    def new_disk(size_gb: int, kind: str | None, **more: str | None) -> dict[str, Any]:
        params = _set({**more, "diskSizeGb": str(size_gb), "diskType": typed("diskTypes", kind)})
        return _set({"autoDelete": True, "type": "PERSISTENT", "initializeParams": params, "diskEncryptionKey": key})

    policy = f"projects/{spec.project}/regions/{region_of(spec.zone)}/resourcePolicies/" if zonal else ""
    disks: list[dict[str, Any]] = []
    if boot := spec.boot_disk:
        own = {"boot": True, **new_disk(boot.size_gb, boot.type, sourceImage=boot.image)}
        disks.append(_like_the_templates(own, settings.template_disk, policy))
        disks += (new_disk(disk.size_gb, disk.type, diskName=disk.name) for disk in spec.data_disks)
        disks += (
            {
                "autoDelete": False,
                "type": "PERSISTENT",
                "source": disk.source if "/" in disk.source else typed("disks", disk.source),
                "mode": "READ_ONLY" if disk.read_only else "READ_WRITE",
            }
            for disk in settings.existing_disks
        )
        scratch = {"diskType": typed("diskTypes", "local-ssd"), "diskSizeGb": str(LOCAL_SSD_GB)}
        ssd = {"type": "SCRATCH", "autoDelete": True, "interface": shape.local_ssd_interface}
        disks += [ssd | {"initializeParams": scratch}] * shape.local_ssds
    gpu = {"acceleratorType": typed("acceleratorTypes", shape.gpu), "acceleratorCount": shape.gpu_count}
    items = [{"key": name, "value": value} for name, value in settings.metadata.items()]
    return _set(
        {
            "machineType": typed("machineTypes", shape.machine_type),
            "guestAccelerators": [gpu] if spec.attach_gpu else None,
            "minCpuPlatform": shape.min_cpu_platform,
            "resourcePolicies": [policy + name for name in shape.placement.split(",")] if shape.placement else None,
            "disks": disks or None,
            "networkInterfaces": [_nic(spec.nic, spec)] if spec.nic else None,
            "scheduling": _scheduling(spec),
            "reservationAffinity": affinity(spec.reservation, spec.any_reservation),
            "serviceAccounts": _service_accounts(spec),
            "shieldedInstanceConfig": {"enableSecureBoot": True} if settings.secure_boot else None,
            "tags": {"items": list(settings.tags)} if settings.tags else None,
            "labels": settings.labels or None,
            "metadata": {"items": items} if items else None,
        }
    )


def _like_the_templates(disk: dict[str, Any], theirs: dict[str, Any], policy_path: str) -> dict[str, Any]:
    """With what the template says of its boot disk that does not come with the image."""
    params, their_params = disk["initializeParams"], theirs.get("initializeParams", {})
    kept = {key: their_params.get(key) for key in ("description", "labels", "resourceManagerTags")}
    if last_segment(params.get("diskType", "")) == their_params.get("diskType"):
        kept |= {key: their_params.get(key) for key in ("provisionedIops", "provisionedThroughput")}
    policies = [policy_path + last_segment(name) for name in their_params.get("resourcePolicies", ())]
    return disk | _set(
        {key: theirs.get(key) for key in ("autoDelete", "deviceName", "interface")}
        | {"initializeParams": _set(kept | {"resourcePolicies": policies or None}) | params}
    )


def _nic(nic: Nic, spec: VmSpec) -> dict[str, Any]:
    def path(scope: str, name: str | None) -> str | None:
        return name if not name or "/" in name else f"projects/{spec.project}/{scope}/{name}"

    theirs = spec.settings.template_nic
    access = theirs.get("accessConfigs") or [{"name": "external-nat", "type": "ONE_TO_ONE_NAT"}]
    return _set(
        {
            **theirs,
            "network": path("global/networks", nic.network or (None if nic.subnet else "default")),
            "subnetwork": path(f"regions/{region_of(spec.zone)}/subnetworks", nic.subnet),
            "nicType": nic.type or spec.settings.nic_type,
            "accessConfigs": access if nic.external_address else None,
        }
    )


def _scheduling(spec: VmSpec) -> dict[str, Any]:
    return _set(
        {
            "onHostMaintenance": "TERMINATE",
            "provisioningModel": spec.model.value,
            "preemptible": spec.model is Provisioning.SPOT or None,
            "automaticRestart": spec.model is not Provisioning.SPOT,
            "instanceTerminationAction": spec.termination_action,
            "maxRunDuration": spec.run_for and wire_duration(spec.run_for),
            "terminationTime": spec.until and rfc3339(spec.until),
            "onInstanceStopAction": {"discardLocalSsd": True} if spec.discard_local_ssd else None,
        }
    )


def affinity(reservation: ReservationRef | None, any_reservation: bool) -> dict[str, Any]:
    if reservation:
        named = {"key": RESERVATION_KEY, "values": [str(reservation)]}
        return {"consumeReservationType": "SPECIFIC_RESERVATION", **named}
    return {"consumeReservationType": "ANY_RESERVATION" if any_reservation else "NO_RESERVATION"}


def _service_accounts(spec: VmSpec) -> list[dict[str, Any]] | None:
    settings = spec.settings
    if settings.service_account == "none":
        return []
    if settings.template and not (settings.service_account or settings.scopes):
        return None
    return [{"email": settings.service_account or "default", "scopes": sorted(scope_urls(settings.scopes))}]


def scope_urls(scopes: tuple[str, ...]) -> set[str]:
    names = [name for scope in scopes or ["default"] for name in _SCOPE_ALIASES.get(scope, scope).split()]
    return {name if "://" in name else _SCOPE_URL + name for name in names}


def wire_duration(length: timedelta) -> dict[str, str]:
    return {"seconds": str(int(length.total_seconds()))}


def _set(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
