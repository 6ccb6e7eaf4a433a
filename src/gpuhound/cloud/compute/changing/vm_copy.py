"""The requests that rebuild a VM in another zone. Whatever names a zone or a region is rewritten."""

from collections.abc import Mapping

from gpuhound.cloud.compute.changing import storage
from gpuhound.cloud.compute.changing.vm_changes import Json
from gpuhound.cloud.compute.changing.vm_definition import DISK_COPIED, NIC_COPIED, VM_COPIED, Definition
from gpuhound.cloud.compute.changing.vm_requests import affinity
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.findings import Option
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.setup import Nic, VmSetup, place_in, split_path
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.workload import Disk

Labels = Mapping[str, str]


def snapshot_call(compute: Compute, disk: Json, name: str, labels: Labels) -> Call:
    """Stored in the disk's region: the default, a multi-region, costs more, and a location policy may forbid it."""
    zone = last_segment(disk["zone"])
    body = {
        "name": name,
        "sourceDisk": f"projects/{compute.project}/zones/{zone}/disks/{disk['name']}",
        "storageLocations": [region_of(zone)],
        "labels": dict(labels),
        "snapshotEncryptionKey": _key(disk.get("diskEncryptionKey")),
    }
    return Call("POST", compute.url(storage.collection_in(GLOBAL)), body=_set(body))


def restore_call(compute: Compute, disk: Json, snapshot: str, zone: str, name: str, labels: Labels) -> Call:
    body = _only(disk, DISK_COPIED) | {
        "name": name,
        "sourceSnapshot": f"projects/{compute.project}/global/snapshots/{snapshot}",
        "type": _in_zone(disk["type"], zone),
        "labels": disk.get("labels", {}) | dict(labels),
        "diskEncryptionKey": _key(disk.get("diskEncryptionKey")),
        "resourcePolicies": _policies(disk, zone),
    }
    return Call("POST", compute.url(storage.collection_in(zone)), body=_set(body))


def insert_call(
    compute: Compute,
    definition: Definition,
    option: Option,
    *,
    name: str,
    disk_names: Mapping[str, str],
    scheduling: Json,
    subnets: tuple[str, ...],
    labels: Labels,
) -> Call:
    """`disk_names` maps the original's to the copy's. None is auto-deleted yet, so a create that fails leaves them."""
    instance, zone = definition.instance, option.zone

    def attached(disk: Json) -> Json:
        kept = _only(disk, ("boot", "deviceName", "interface", "mode", "type"))
        if disk.get("type") == "SCRATCH":
            params = {"diskType": f"zones/{zone}/diskTypes/local-ssd"} | _only(disk, ("diskSizeGb",))
            return kept | {"autoDelete": True, "initializeParams": params}
        source = f"projects/{compute.project}/zones/{zone}/disks/{disk_names[last_segment(disk['source'])]}"
        return kept | {"autoDelete": False, "source": source}

    interfaces = zip(definition.nics, _nics(definition, subnets), strict=True)
    gpus = instance.get("guestAccelerators", ())
    policies = _policies(instance, zone)
    unplaced = ("locationHint", *(() if policies else ("availabilityDomain",)))
    body = _only(instance, VM_COPIED) | {
        "name": name,
        "machineType": _in_zone(instance["machineType"], zone),
        "guestAccelerators": [gpu | {"acceleratorType": _in_zone(gpu["acceleratorType"], zone)} for gpu in gpus],
        # Local SSD that comes with the machine type is not asked for.
        "disks": [attached(disk) for disk in instance["disks"] if disk.get("type") != "SCRATCH" or option.local_ssds],
        "networkInterfaces": [_interface(raw, nic, region_of(zone)) for raw, nic in interfaces],
        "labels": instance.get("labels", {}) | dict(labels),
        "metadata": _only(instance.get("metadata", {}), ("items",)),
        "tags": _only(instance.get("tags", {}), ("items",)),
        "scheduling": {key: value for key, value in scheduling.items() if key not in unplaced},
        "reservationAffinity": affinity(option.target, definition.vm.any_reservation),
        "resourcePolicies": policies,
        "instanceEncryptionKey": _key(instance.get("instanceEncryptionKey")),
    }
    if option.provisioning_model is Provisioning.FLEX_START:  # it fails at once, and does not queue
        body["params"] = {"requestValidForDuration": {"seconds": "0"}}
    return Call("POST", compute.url(f"zones/{zone}/instances"), body=_set(body))


def new_disks(definition: Definition) -> tuple[Disk, ...]:
    """As the engine counts them."""

    def counted(index: int, disk: Json) -> Disk:
        key = (_key(disk.get("diskEncryptionKey")) or {}).get("kmsKeyName")
        return Disk(int(disk["sizeGb"]), last_segment(disk["type"]), boot=not index, kms_key=key)

    return tuple(counted(index, disk) for index, disk in enumerate(definition.disks))


def vm_setup(definition: Definition, subnets: tuple[str, ...]) -> VmSetup:
    instance = definition.instance
    return VmSetup(
        nics=_nics(definition, subnets),
        service_account=next((account["email"] for account in instance.get("serviceAccounts", ())), None),
        secure_boot=bool(instance.get("shieldedInstanceConfig", {}).get("enableSecureBoot")),
        confidential=any(instance.get("confidentialInstanceConfig", {}).values()),
        metadata=definition.metadata,
        labels=instance.get("labels", {}),
        tags=tuple(instance.get("tags", {}).get("items", ())),
    )


def _nics(definition: Definition, subnets: tuple[str, ...]) -> tuple[Nic, ...]:
    """In another region, the subnet of the same name, unless the user names one for the first interface."""

    def nic(index: int, raw: Json) -> Nic:
        owner, path = split_path(raw.get("subnetwork", ""), definition.project)
        same_name = [last_segment(path)] * (owner == definition.project)
        own = [f"projects/{owner}/{path}", *same_name] if path else []
        return Nic(
            network="projects/{}/{}".format(*split_path(raw.get("network", "global/networks/default"), owner)),
            type=raw.get("nicType"),
            external_address=bool(raw.get("accessConfigs")),
            subnets=(*(() if index else subnets), *own),
        )

    return tuple(nic(index, raw) for index, raw in enumerate(definition.nics))


def _interface(raw: Json, nic: Nic, region: str) -> Json:
    """Without its addresses, which the original keeps."""
    subnet = (nic.in_region(region) or nic).subnet
    if subnet and "/" not in subnet:
        subnet = f"projects/{split_path(nic.network or '', '')[0]}/regions/{region}/subnetworks/{subnet}"
    accesses = {
        key: [_only(access, ("name", "networkTier", "type")) for access in raw.get(key, ())]
        for key in ("accessConfigs", "ipv6AccessConfigs")
    }
    return _set(_only(raw, NIC_COPIED) | accesses | {"subnetwork": subnet})


def _in_zone(url: str, zone: str) -> str:
    return "/".join(["zones", zone, *url.split("/")[-2:]])


def _policies(item: Json, zone: str) -> list[str]:
    return [url for url in item.get("resourcePolicies", ()) if place_in(url) == region_of(zone)]


def _key(key: Json | None) -> Json | None:
    """A read names the version of a key, and a request must not."""
    if not (key and (name := key.get("kmsKeyName"))):
        return None
    return _only(key, ("kmsKeyServiceAccount",)) | {"kmsKeyName": name.partition("/cryptoKeyVersions/")[0]}


def _only(item: Json, keys: tuple[str, ...]) -> Json:
    return {key: item[key] for key in keys if key in item}


def _set(body: Json) -> Json:
    return {key: value for key, value in body.items() if value not in (None, [], {})}
