"""Read a VM's disks, network, identity and security settings from gcloud's flags."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gpuhound.dialects.syntax.common import placeholder_in
from gpuhound.dialects.syntax.flags import Flag, Flags, filled, gigabytes
from gpuhound.model.hardware import BLANK_DISK_GB, IMAGE_GB
from gpuhound.model.places import split_list
from gpuhound.model.setup import DEFAULT_ACCOUNT, ExistingDisk, Nic, VmSetup
from gpuhound.model.shape import last_segment
from gpuhound.model.text.times import run_duration, termination_time
from gpuhound.model.workload import Disk, Setting, Unverified

_DEFAULT_IMAGE = "projects/debian-cloud/global/images/family/debian-12"
_OTHER_SOURCES = ("--source-snapshot", "--source-instant-snapshot", "--source-machine-image")
_KEY_PARTS = ("project", "location", "keyring", "key")
# As flags, and as keys of --create-disk and --network-interface.
_UNVERIFIED = {
    "source-snapshot": Unverified.SNAPSHOT,
    "source-instant-snapshot": Unverified.SNAPSHOT,
    "address": Unverified.STATIC_ADDRESS,
    "private-network-ip": Unverified.STATIC_ADDRESS,
    "external-ipv6-address": Unverified.STATIC_ADDRESS,
    "internal-ipv6-address": Unverified.STATIC_ADDRESS,
    "resource-policies": Unverified.RESOURCE_POLICY,
    "disk-resource-policy": Unverified.RESOURCE_POLICY,
    "placement-policy": Unverified.RESOURCE_POLICY,
    "node-group": Unverified.NODE_GROUP,
    "node": Unverified.NODE_GROUP,
    "node-affinity-file": Unverified.NODE_GROUP,
    "sole-tenant-node-affinity-file": Unverified.NODE_GROUP,
}
_HOLDS_THE_NAME = ("node", "node-affinity-file", "sole-tenant-node-affinity-file")
BOOT_DISK = ("--boot-disk-size", "--boot-disk-type", "--image", "--image-family", "--boot-disk-kms-key")


class Setup:
    """A value that the shell has yet to fill in is left out, and its setting is added to `unknown`."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self.unknown: set[Setting] = set()

    def known(self, setting: Setting, text: str | None) -> str | None:
        if placeholder_in(text):
            self.unknown.add(setting)
            return None
        return text or None

    def time_limit(self) -> tuple[timedelta | None, datetime | None]:
        """The maximum run duration and the termination time. One that only gcloud can read is unknown."""
        duration, time = self._flags.value("--max-run-duration"), self._flags.value("--termination-time")
        run_for, until = run_duration(duration), termination_time(time)
        if (duration and run_for is None) or (time and until is None):
            self.unknown.add(Setting.TIME_LIMIT)
        return run_for, until

    def unverified(self) -> tuple[tuple[Unverified, str], ...]:
        flags = self._flags
        given = [(flag.name.removeprefix("--"), flag.value) for flag in flags.all]
        given += [part for flag in flags.every("--create-disk", "--network-interface") for part in flag.parts]
        return tuple(
            (_UNVERIFIED[key], "of " * (key in _HOLDS_THE_NAME) + last_segment(name.rpartition("=")[2]))
            for key, value in given
            if key in _UNVERIFIED
            for name in split_list(value or "")
        )

    def disks(self, *, default_boot: bool, arm: bool) -> tuple[Disk, ...]:
        flags = self._flags
        disks = [self._disk(flag.pairs, flag.name) for flag in flags.every("--create-disk")]
        has_boot = any(is_on(flag.pairs.get("boot")) for flag in flags.every("--create-disk", "--disk"))
        if not has_boot and (default_boot or flags.last(*BOOT_DISK)):
            given = {flag.name.removeprefix("--").removeprefix("boot-disk-"): flag.value or "" for flag in flags.all}
            pairs = {key: value for key, value in given.items() if key.startswith(("image", "kms-", "size", "type"))}
            if not flags.last("--image", "--image-family", *_OTHER_SOURCES):
                pairs["image"] = _DEFAULT_IMAGE + "-arm64" * arm
            disks.insert(0, self._disk({**pairs, "boot": "yes"}, "--boot-disk-size", "--boot-disk-type"))
        return tuple(disks)

    def _disk(self, pairs: dict[str, str], size_flag: str, type_flag: str = "--create-disk") -> Disk:
        boot = is_on(pairs.get("boot"))
        has_source = boot or any(key.startswith(("image", "source-")) for key in pairs)
        return Disk(
            gigabytes(size_flag, pairs.get("size"), IMAGE_GB if has_source else BLANK_DISK_GB),
            last_segment(filled(type_flag, pairs.get("type", ""))) or None,
            boot,
            image=self.known(Setting.IMAGE, _image(pairs)),
            name=self.known(Setting.NAME, pairs.get("name")),
            kms_key=self.known(Setting.KMS_KEY, _key(pairs)),
            sized="size" in pairs or not has_source,
        )

    def vm_setup(self) -> VmSetup:
        flags = self._flags
        account = self.known(Setting.ACCOUNT, flags.value("--service-account")) or DEFAULT_ACCOUNT
        from_files = dict.fromkeys(self._pairs(Setting.METADATA, flags.last("--metadata-from-file")), "")
        return VmSetup(
            nics=tuple(map(self._nic, _interfaces(flags))),
            existing_disks=tuple(self._existing_disks()),
            service_account=None if flags.last("--no-service-account") else account,
            secure_boot=flags.switch("--shielded-secure-boot"),
            confidential=flags.switch("--confidential-compute") or bool(flags.last("--confidential-compute-type")),
            metadata=from_files | self._pairs(Setting.METADATA, flags.last("--metadata")),
            labels={key: value or "" for flag in flags.every("--labels") for key, value in flag.parts},
            tags=tuple(key for flag in flags.every("--tags")[-1:] for key, _ in flag.parts),
            resource_tags=bool(flags.last("--resource-manager-tags")),
        )

    def _pairs(self, setting: Setting, flag: Flag | None) -> dict[str, str]:
        return {key: value or "" for key, value in (flag.parts if flag else ()) if self.known(setting, key)}

    def _nic(self, pairs: dict[str, str]) -> Nic:
        return Nic(
            network=self.known(Setting.NETWORK, pairs.get("network")),
            subnet=self.known(Setting.NETWORK, pairs.get("subnet")),
            type=(self.known(Setting.NETWORK, pairs.get("nic-type")) or "").upper() or None,
            external_address="no-address" not in pairs and pairs.get("stack-type", "").upper() != "IPV6_ONLY",
        )

    def _existing_disks(self) -> Iterator[ExistingDisk]:
        for pairs in (flag.pairs for flag in self._flags.every("--disk")):
            # A regional disk's bare name is not one of the zone's disks.
            if pairs.get("scope") == "regional" and "/" not in pairs.get("name", ""):
                self.unknown.add(Setting.EXISTING_DISKS)
            elif name := self.known(Setting.EXISTING_DISKS, pairs.get("name")):
                yield ExistingDisk(name, is_on(pairs.get("boot")), pairs.get("mode", "").lower() == "ro")


def _interfaces(flags: Flags) -> list[dict[str, str]]:
    own = flags.every("--network", "--subnet", "--no-address", "--stack-type")
    return [flag.pairs for flag in flags.every("--network-interface")] or [{f.name[2:]: f.value or "" for f in own}]


def _image(pairs: dict[str, str]) -> str | None:
    name, family, project = (pairs.get(key) for key in ("image", "image-family", "image-project"))
    if not (given := name or family) or "global/" in given:
        return given
    path = f"global/images/{name}" if name else f"global/images/family/{given.removeprefix('family/')}"
    return f"projects/{project}/{path}" if project else path


def _key(pairs: dict[str, str]) -> str | None:
    project, location, ring, key = (pairs.get(f"kms-{part}") for part in _KEY_PARTS)
    if not (key and location and ring) or "/" in key:
        return key
    return f"projects/{project}/" * bool(project) + f"locations/{location}/keyRings/{ring}/cryptoKeys/{key}"


def is_on(text: str | None) -> bool:
    return (text or "").lower() in ("yes", "true")
