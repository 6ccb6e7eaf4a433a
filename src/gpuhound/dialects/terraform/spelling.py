"""Remedies in Terraform's own words: an attribute, its value, and the resource that has it if that is another."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from gpuhound.dialects.interface import Dialect
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Remedy
from gpuhound.model.text.times import parse_duration
from gpuhound.model.workload import NO_RESERVATION, RESERVATION_KEY, Setting

Attributes: TypeAlias = Mapping[Setting, str]


def _inside(block: str, attributes: Attributes) -> dict[Setting, str]:
    return {setting: f"{block}.{name}" for setting, name in attributes.items()}


_HARDWARE = {
    Setting.MACHINE_TYPE: "machine_type",
    Setting.GPU: "guest_accelerator.type",
    Setting.GPU_COUNT: "guest_accelerator.count",
    Setting.MIN_CPU_PLATFORM: "min_cpu_platform",
}
_VM = _HARDWARE | {
    Setting.PLACEMENT: "resource_policies",
    Setting.MODEL: "scheduling.provisioning_model",
    Setting.RESERVATION: "reservation_affinity.type",
    Setting.MAINTENANCE: "scheduling.on_host_maintenance",
    Setting.TERMINATION_ACTION: "scheduling.instance_termination_action",
    Setting.TIME_LIMIT: "scheduling.max_run_duration.seconds",
    Setting.ADDRESS: "network_interface.access_config",
    Setting.NETWORK: "network_interface.subnetwork",
    Setting.ACCOUNT: "service_account.email",
    Setting.SECURE_BOOT: "shielded_instance_config.enable_secure_boot",
}
INSTANCE = _VM | {
    Setting.ZONE: "zone",
    Setting.LOCAL_SSD: "scratch_disk",
    Setting.IMAGE: "boot_disk.initialize_params.image",
    Setting.BOOT_DISK_SIZE: "boot_disk.initialize_params.size",
    Setting.KMS_KEY: "boot_disk.kms_key_self_link",
}
TEMPLATE = _VM | {
    Setting.LOCAL_SSD: "SCRATCH disk",
    Setting.IMAGE: "disk.source_image",
    Setting.BOOT_DISK_SIZE: "disk.disk_size_gb",
    Setting.KMS_KEY: "disk.disk_encryption_key.kms_key_self_link",
}
GROUP = {Setting.ZONE: "zone"}
REGIONAL_GROUP = {Setting.ZONE: "distribution_policy_zones"}
_RESERVED = _HARDWARE | {
    Setting.GPU: "guest_accelerators.accelerator_type",
    Setting.GPU_COUNT: "guest_accelerators.accelerator_count",
    Setting.LOCAL_SSD: "local_ssds",
}
RESERVATION = GROUP | _inside("specific_reservation.instance_properties", _RESERVED)
FUTURE = GROUP | _inside("specific_sku_properties.instance_properties", _RESERVED)
NOTEBOOK = {
    Setting.ZONE: "location",
    Setting.MACHINE_TYPE: "gce_setup.machine_type",
    Setting.GPU: "gce_setup.accelerator_configs.type",
    Setting.GPU_COUNT: "gce_setup.accelerator_configs.core_count",
    Setting.RESERVATION: "gce_setup.reservation_affinity.consume_reservation_type",
    Setting.ADDRESS: "gce_setup.disable_public_ip",
}
POOL = _inside("node_config", _HARDWARE) | {
    Setting.ZONE: "node_locations",
    Setting.LOCAL_SSD: "node_config.local_ssd_count",
    Setting.PLACEMENT: "placement_policy.policy_name",
    Setting.MODEL: "node_config.spot",
    Setting.RESERVATION: "node_config.reservation_affinity.consume_reservation_type",
    Setting.TIME_LIMIT: "node_config.max_run_duration",
    Setting.ADDRESS: "network_config.enable_private_nodes",
    Setting.UPGRADE: "upgrade_settings",
    Setting.ACCOUNT: "node_config.service_account",
}
_LISTS = ("node_locations", "distribution_policy_zones", "resource_policies")
_ABSENT = ("none", "automatic", "not set")
# The engine's remedies for these name gpuhound's own options.
_REMEDIES = {
    codes.RESERVATION_ABSORBS: "set specific_reservation_required = true, to keep the slots for new VMs",
    codes.FUTURE_DRAFT: 'set planning_status = "SUBMITTED"',
}


@dataclass(frozen=True)
class Spelling(Dialect):
    address: str
    attributes: Attributes
    user: "Spelling | None" = None
    """For a template, the group that has the other settings."""
    subject: str = ""
    """The address that the findings stand under."""
    name = "terraform"
    addressed = True

    def used_by(self, address: str, attributes: Attributes) -> Self:
        return type(self)(self.address, self.attributes, Spelling(address, attributes))

    def under(self, address: str) -> Self:
        return replace(self, subject=address)

    def spell(self, edit: Edit) -> str:
        if self.user and edit.setting in self.user.attributes:
            return self.user.under(self.subject).spell(edit)
        if attribute := self.attributes.get(edit.setting):
            return self._here(_instruction(attribute, edit))
        return self._here(f"change the {edit.setting.replace('_', ' ')} to {edit.value}")

    def _here(self, instruction: str) -> str:
        if self.address == self.subject:
            return instruction[0].upper() + instruction[1:]
        return f"In {self.address}, {instruction}"

    def remedy(self, finding: Finding) -> Remedy:
        code = finding.code
        if finding.edits:
            return super().remedy(finding)
        zones = (self.user or self).attributes.get(Setting.ZONE)
        if finding.field == "zone" and zones in _LISTS and region_of(str(finding.reserved)) not in str(finding.wanted):
            return f"Only what runs in {region_of(str(finding.reserved))} can consume it."
        if code == codes.RESERVATION_MISMATCH and finding.setting and finding.field != "project":
            return f"{self.spell(Edit(finding.setting, None if finding.reserved in _ABSENT else finding.reserved))}."
        if code == codes.RESERVATION_NOT_NAMED:
            return f"{self.spell(Edit(Setting.RESERVATION, finding.reservation))}, and match its machine and zone."
        if code == codes.RESERVATION_MODEL:
            edit = Edit(Setting.MODEL, "STANDARD") if finding.reservation else Edit(Setting.RESERVATION, "NAME")
            return f"{self.spell(edit)}."
        return f"{self._here(_REMEDIES[code])}." if code in _REMEDIES else finding.next_step


def literal(value: object) -> str:
    """As HCL, in which a string must not start an interpolation."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


def _instruction(attribute: str, edit: Edit) -> str:
    value = edit.value
    if edit.setting is Setting.RESERVATION:
        return _affinity(attribute, value)
    if edit.setting is Setting.MODEL:
        return _model(attribute, Provisioning(str(value)))
    if edit.setting is Setting.ADDRESS:
        return f"remove {attribute}" if attribute.endswith("access_config") else f"set {attribute} = true"
    if value is None:
        return f"remove {attribute.rpartition('.')[0] if edit.setting is Setting.GPU else attribute}"
    if edit.setting is Setting.LOCAL_SSD:
        number, _, interface = str(value).partition(" x ")
        if attribute.endswith("_count"):
            nvme = "node_config.local_nvme_ssd_block_config.local_ssd_count"
            return f"set {attribute if interface == 'SCSI' else nvme} = {number}"
        return f"have {number} x {attribute} with interface = {literal(interface)}"
    if edit.setting is Setting.UPGRADE:
        return f"set {attribute}.max_surge = 0 and {attribute}.max_unavailable = 1"
    return f"set {attribute} = {literal(_value(attribute, edit))}"


def _value(attribute: str, edit: Edit) -> object:
    text = str(edit.value)
    if edit.setting is Setting.TIME_LIMIT:
        seconds = int(parse_duration(text).total_seconds())
        return seconds if attribute.endswith("seconds") else f"{seconds}s"
    if attribute == NOTEBOOK[Setting.GPU]:
        return text.upper().replace("-", "_")
    return text.split(",") if attribute in _LISTS else edit.value


def _affinity(attribute: str, name: object) -> str:
    block, is_notebook = attribute.rpartition(".")[0], attribute == NOTEBOOK[Setting.RESERVATION]
    if name is None:
        return f"remove {block}"
    if name == NO_RESERVATION:
        return f"set {attribute} = {literal('RESERVATION_NONE' if is_notebook else name)}"
    kind = "RESERVATION_SPECIFIC" if is_notebook else "SPECIFIC_RESERVATION"
    target = f"{block}.specific_reservation" if attribute.endswith(".type") else block
    key, values = literal(RESERVATION_KEY), literal([name])
    return f"set {attribute} = {literal(kind)}, {target}.key = {key} and {target}.values = {values}"


def _model(attribute: str, model: Provisioning) -> str:
    spot, flex = literal(model is Provisioning.SPOT), literal(model is Provisioning.FLEX_START)
    if attribute == POOL[Setting.MODEL]:
        return f"set node_config.spot = {spot} and node_config.flex_start = {flex}"
    restart = ", scheduling.automatic_restart = false" * model.preemptible
    return f"set {attribute} = {literal(model.value)}{restart} and scheduling.preemptible = {spot}"
