"""The attributes of Google's resources that decide. A plan holds secrets in clear, so no other is ever used.

Names are the provider's. Every nested block is a list, and any value is missing while it is unknown.
"""

from typing import ClassVar, TypeAlias, TypeVar

from msgspec import Raw, Struct

Text: TypeAlias = str | None
Number: TypeAlias = int | str | None
Switch: TypeAlias = bool | None
Texts: TypeAlias = tuple[str | None, ...] | None


class Block(Struct, frozen=True, gc=False):
    computed: ClassVar[set[str]] = set()
    """Attributes that a plan also shows as unknown when they are simply left out."""
    optional: ClassVar[set[str]] = set()
    """Attributes without whose values the resource can still be checked."""


B = TypeVar("B", bound=Block)
Blocks: TypeAlias = tuple[B, ...] | None


def one(blocks: Blocks[B], kind: type[B]) -> B:
    return blocks[0] if blocks else kind()


class Named(Block, frozen=True):
    computed = {"project", "zone", "region", "location"}
    optional = {"name", "self_link"}
    name: Text = None
    self_link: Text = None
    project: Text = None


class Placed(Named, frozen=True):
    zone: Text = None
    region: Text = None
    location: Text = None


class Created(Placed, frozen=True):
    """Something that a VM may name."""

    family: Text = None
    account_id: Text = None
    project_id: Text = None
    constraint: Text = None


# Instances and templates


class Accelerator(Block, frozen=True):
    type: Text = None
    count: Number = None


class Seconds(Block, frozen=True):
    optional = {"seconds"}
    seconds: Number = None


class Scheduling(Block, frozen=True):
    computed = {"on_host_maintenance", "provisioning_model", "preemptible", "instance_termination_action"}
    optional = {"termination_time", "automatic_restart", "max_run_duration"}
    on_host_maintenance: Text = None
    provisioning_model: Text = None
    preemptible: Switch = None
    automatic_restart: Switch = None
    instance_termination_action: Text = None
    max_run_duration: Blocks[Seconds] = None
    termination_time: Text = None


class Target(Block, frozen=True):
    optional = {"values"}
    values: Texts = None


class Affinity(Block, frozen=True):
    type: Text = None
    specific_reservation: Blocks[Target] = None


class NewDisk(Block, frozen=True):
    computed = {"size", "type"}
    optional = {"image"}
    size: Number = None
    type: Text = None
    image: Text = None


class BootDisk(Block, frozen=True):
    computed = {"initialize_params"}
    optional = {"source", "kms_key_self_link"}
    initialize_params: Blocks[NewDisk] = None
    source: Text = None
    kms_key_self_link: Text = None


class AttachedDisk(Block, frozen=True):
    optional = {"source", "mode"}
    source: Text = None
    mode: Text = None


class ScratchDisk(Block, frozen=True):
    interface: Text = None
    size: Number = None


class Present(Block, frozen=True):
    """A block whose contents do not matter."""


class Interface(Block, frozen=True):
    optional = {"network", "subnetwork", "subnetwork_project", "nic_type"}
    network: Text = None
    subnetwork: Text = None
    subnetwork_project: Text = None
    nic_type: Text = None
    access_config: Blocks[Present] = None


class Account(Block, frozen=True):
    optional = {"email"}
    email: Text = None


class Shield(Block, frozen=True):
    optional = {"enable_secure_boot"}
    enable_secure_boot: Switch = None


class Confidential(Block, frozen=True):
    enable_confidential_compute: Switch = None
    confidential_instance_type: Text = None


class Metadata(Block, frozen=True, rename={"os_login": "enable-oslogin"}):
    """The one key that a policy is about."""

    os_login: Text = None


class Params(Block, frozen=True):
    resource_manager_tags: dict[str, Raw] | None = None


class Machine(Named, frozen=True):
    computed = {"scheduling", "reservation_affinity", "guest_accelerator", "min_cpu_platform"}
    optional = {
        *Named.optional,
        "service_account",
        "shielded_instance_config",
        "confidential_instance_config",
        "metadata",
        "params",
        "resource_manager_tags",
    }
    machine_type: Text = None
    guest_accelerator: Blocks[Accelerator] = None
    min_cpu_platform: Text = None
    resource_policies: Texts = None
    scheduling: Blocks[Scheduling] = None
    reservation_affinity: Blocks[Affinity] = None
    network_interface: Blocks[Interface] = None
    service_account: Blocks[Account] = None
    shielded_instance_config: Blocks[Shield] = None
    confidential_instance_config: Blocks[Confidential] = None
    metadata: Metadata | None = None
    params: Blocks[Params] = None
    resource_manager_tags: dict[str, Raw] | None = None


class Instance(Machine, frozen=True):
    optional = {*Machine.optional, "current_status", "allow_stopping_for_update", "attached_disk"}
    zone: Text = None
    attached_disk: Blocks[AttachedDisk] = None
    boot_disk: Blocks[BootDisk] = None
    scratch_disk: Blocks[ScratchDisk] = None
    desired_status: Text = None
    current_status: Text = None
    allow_stopping_for_update: Switch = None


class FromTemplate(Instance, frozen=True):
    computed = set(Instance.__struct_fields__)
    optional = {*Instance.optional, "source_instance_template"}
    source_instance_template: Text = None


class Key(Block, frozen=True):
    kms_key_self_link: Text = None


class TemplateDisk(Block, frozen=True):
    computed = {"boot", "type", "disk_type", "disk_size_gb", "interface"}
    optional = {"source_image", "source", "disk_encryption_key"}
    boot: Switch = None
    type: Text = None
    disk_type: Text = None
    disk_size_gb: Number = None
    interface: Text = None
    source: Text = None
    source_image: Text = None
    disk_encryption_key: Blocks[Key] = None


class Template(Machine, frozen=True):
    computed = {"scheduling", "min_cpu_platform"}
    optional = {*Machine.optional, "region"}
    region: Text = None
    disk: Blocks[TemplateDisk] = None


class SeparateDisk(Placed, frozen=True):
    computed = {*Named.computed, "size"}
    size: Number = None
    type: Text = None
    replica_zones: Texts = None


class Referring(Block, frozen=True):
    """A VM, template or node pool, or any of its blocks, with what it names that is not looked up."""

    snapshot: Text = None
    source_snapshot: Text = None
    nat_ip: Text = None
    network_ip: Text = None
    resource_policies: Texts = None
    policy_name: Text = None
    node_group: Text = None
    node_affinities: Blocks[Target] = None
    boot_disk: "tuple[Referring, ...] | None" = None
    initialize_params: "tuple[Referring, ...] | None" = None
    disk: "tuple[Referring, ...] | None" = None
    network_interface: "tuple[Referring, ...] | None" = None
    access_config: "tuple[Referring, ...] | None" = None
    scheduling: "tuple[Referring, ...] | None" = None
    node_pool: "tuple[Referring, ...] | None" = None
    node_config: "tuple[Referring, ...] | None" = None
    placement_policy: "tuple[Referring, ...] | None" = None

    @property
    def blocks(self) -> list["Referring"]:
        of_vms = self.boot_disk, self.initialize_params, self.disk, self.network_interface, self.access_config
        others = self.scheduling, self.node_pool, self.node_config, self.placement_policy
        return [block for each in (*of_vms, *others) for block in each or ()]


# Managed instance groups


class Share(Block, frozen=True):
    fixed: Number = None
    percent: Number = None


class Version(Block, frozen=True):
    optional = {"instance_template"}
    instance_template: Text = None
    target_size: Blocks[Share] = None


class Selection(Block, frozen=True):
    rank: Number = None
    machine_types: Texts = None


class Flexibility(Block, frozen=True):
    instance_selections: Blocks[Selection] = None


class UpdatePolicy(Block, frozen=True):
    computed = {"max_surge_fixed"}
    type: Text = None
    max_surge_fixed: Number = None
    max_surge_percent: Number = None


class Group(Placed, frozen=True):
    computed = {
        *Named.computed,
        "target_size",
        "target_stopped_size",
        "target_suspended_size",
        "update_policy",
        "distribution_policy_zones",
        "distribution_policy_target_shape",
    }
    version: Blocks[Version] = None
    target_size: Number = None
    target_stopped_size: Number = None
    target_suspended_size: Number = None
    distribution_policy_zones: Texts = None
    distribution_policy_target_shape: Text = None
    instance_flexibility_policy: Blocks[Flexibility] = None
    update_policy: Blocks[UpdatePolicy] = None


class Replicas(Block, frozen=True):
    min_replicas: Number = None
    max_replicas: Number = None
    mode: Text = None


class Autoscaler(Placed, frozen=True):
    optional = {*Named.optional, "target", "zone", "region"}
    target: Text = None
    autoscaling_policy: Blocks[Replicas] = None


class GroupAddition(Placed, frozen=True):
    """A resize request, or the configuration of one more instance."""

    optional = {*Named.optional, "instance_group_manager", "region_instance_group_manager", "zone", "region"}
    instance_group_manager: Text = None
    region_instance_group_manager: Text = None
    resize_by: Number = None
    requested_run_duration: Blocks[Seconds] = None


# Reservations


class ReservedAccelerator(Block, frozen=True):
    accelerator_type: Text = None
    accelerator_count: Number = None


class ReservedSsd(Block, frozen=True):
    interface: Text = None
    disk_size_gb: Number = None


class Properties(Block, frozen=True):
    computed = {"min_cpu_platform"}
    machine_type: Text = None
    min_cpu_platform: Text = None
    guest_accelerators: Blocks[ReservedAccelerator] = None
    local_ssds: Blocks[ReservedSsd] = None


class Reserved(Block, frozen=True):
    computed = {"instance_properties"}
    optional = {"source_instance_template"}
    count: Number = None
    total_count: Number = None
    instance_properties: Blocks[Properties] = None
    source_instance_template: Text = None


class Consumer(Block, frozen=True):
    optional = {"id"}
    id: Text = None


class Sharing(Block, frozen=True):
    optional = {"project_map"}
    project_map: Blocks[Consumer] = None


class Window(Block, frozen=True):
    computed = {"end_time"}
    start_time: Text = None
    end_time: Text = None
    duration: Blocks[Seconds] = None


class Reservation(Placed, frozen=True):
    """On demand or future."""

    computed = {*Named.computed, "planning_status", "reservation_mode", "specific_reservation_required"}
    optional = {*Named.optional, "delete_at_time", "share_settings", "auto_delete_auto_created_reservations"}
    specific_reservation: Blocks[Reserved] = None
    specific_reservation_required: Switch = None
    delete_at_time: Text = None
    delete_after_duration: Blocks[Seconds] = None
    share_settings: Blocks[Sharing] = None
    specific_sku_properties: Blocks[Reserved] = None
    time_window: Blocks[Window] = None
    planning_status: Text = None
    reservation_mode: Text = None
    auto_delete_auto_created_reservations: Switch = None


# GKE


class NodeAffinity(Target, frozen=True):
    computed = {"consume_reservation_type"}
    consume_reservation_type: Text = None


class NodeSsds(Block, frozen=True):
    local_ssd_count: Number = None


class NodeDisk(Block, frozen=True):
    computed = {"disk_type", "size_gb"}
    disk_type: Text = None
    size_gb: Number = None


class NodeConfig(Block, frozen=True):
    computed = {
        "machine_type",
        "guest_accelerator",
        "min_cpu_platform",
        "disk_type",
        "disk_size_gb",
        "boot_disk",
        "local_ssd_count",
    }
    optional = {"service_account"}
    service_account: Text = None
    machine_type: Text = None
    guest_accelerator: Blocks[Accelerator] = None
    min_cpu_platform: Text = None
    spot: Switch = None
    preemptible: Switch = None
    flex_start: Switch = None
    max_run_duration: Text = None
    reservation_affinity: Blocks[NodeAffinity] = None
    disk_type: Text = None
    disk_size_gb: Number = None
    boot_disk: Blocks[NodeDisk] = None
    local_ssd_count: Number = None
    ephemeral_storage_local_ssd_config: Blocks[NodeSsds] = None
    local_nvme_ssd_block_config: Blocks[NodeSsds] = None


class Autoscaling(Block, frozen=True):
    min_node_count: Number = None
    max_node_count: Number = None
    total_min_node_count: Number = None
    total_max_node_count: Number = None


class Enabled(Block, frozen=True):
    enabled: Switch = None


class Privacy(Block, frozen=True):
    computed = {"enable_private_nodes"}
    enable_private_nodes: Switch = None


class Upgrades(Block, frozen=True):
    optional = {"max_surge", "max_unavailable", "strategy"}
    max_surge: Number = None
    max_unavailable: Number = None
    strategy: Text = None


class Placement(Block, frozen=True):
    type: Text = None
    policy_name: Text = None


class Pool(Placed, frozen=True):
    computed = {*Named.computed, "node_config", "node_count", "initial_node_count", "node_locations", "network_config"}
    optional = {*Named.optional, "cluster", "upgrade_settings"}
    cluster: Text = None
    node_config: Blocks[NodeConfig] = None
    node_count: Number = None
    initial_node_count: Number = None
    node_locations: Texts = None
    autoscaling: Blocks[Autoscaling] = None
    queued_provisioning: Blocks[Enabled] = None
    network_config: Blocks[Privacy] = None
    upgrade_settings: Blocks[Upgrades] = None
    placement_policy: Blocks[Placement] = None


class Limit(Block, frozen=True):
    resource_type: Text = None
    maximum: Number = None


class ClusterAutoscaling(Enabled, frozen=True):
    resource_limits: Blocks[Limit] = None


class Cluster(Placed, frozen=True):
    optional = {*Named.optional, "cluster_autoscaling", "network", "subnetwork"}
    computed = {*Named.computed, "node_config", "node_pool", "node_locations", "private_cluster_config"}
    node_config: Blocks[NodeConfig] = None
    initial_node_count: Number = None
    node_locations: Texts = None
    node_pool: Blocks[Pool] = None
    network: Text = None
    subnetwork: Text = None
    remove_default_node_pool: Switch = None
    enable_autopilot: Switch = None
    private_cluster_config: Blocks[Privacy] = None
    cluster_autoscaling: Blocks[ClusterAutoscaling] = None


# Vertex AI Workbench


class NotebookAccelerator(Block, frozen=True):
    type: Text = None
    core_count: Number = None


class NotebookDisk(Block, frozen=True):
    computed = {"disk_type", "disk_size_gb"}
    disk_type: Text = None
    disk_size_gb: Number = None


class NotebookSetup(Block, frozen=True):
    computed = {"machine_type", "boot_disk", "data_disks", "disable_public_ip", "reservation_affinity"}
    machine_type: Text = None
    accelerator_configs: Blocks[NotebookAccelerator] = None
    boot_disk: Blocks[NotebookDisk] = None
    data_disks: Blocks[NotebookDisk] = None
    disable_public_ip: Switch = None
    reservation_affinity: Blocks[NodeAffinity] = None


class Notebook(Placed, frozen=True):
    computed = {*Named.computed, "gce_setup"}
    gce_setup: Blocks[NotebookSetup] = None
    desired_state: Text = None
