"""The commands that make node pools, as a dialect."""

import shlex

from msgspec.structs import replace

from gpuhound.dialects.call import Syntax
from gpuhound.dialects.editing import inexpressible, local_ssds_in
from gpuhound.dialects.gcloud.edits import with_accelerator, with_reservation
from gpuhound.dialects.gke.read import MODEL_FLAGS, NVME_FLAGS, SPELLINGS, lint, read_cluster, read_pool
from gpuhound.dialects.interface import Dialect
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Option
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Remedy, gcloud
from gpuhound.model.workload import NO_RESERVATION, PREFERRED_DISK, Disk, Setting, Workload
from gpuhound.services.gke.pool import DEFAULT_DISK_GB
from gpuhound.services.gke.service import UnwrittenPool

_SWITCHES = {"--spot": True, "--flex-start": True, "--enable-private-nodes": True}


def _edited(flags: Flags, edit: Edit) -> Flags:
    setting, value = edit.setting, edit.value
    match setting:
        case Setting.GPU | Setting.GPU_COUNT:
            return with_accelerator(flags, edit)
        case Setting.RESERVATION:
            return with_reservation(flags, value)
        case Setting.MODEL:
            own = [name for name, model in MODEL_FLAGS.items() if model == value]
            return flags.without(*MODEL_FLAGS).with_switch(*own[:1])
        case Setting.LOCAL_SSD:
            ssds, interface = local_ssds_in(edit)
            flags = flags.without(*SPELLINGS[setting])
            if interface == "NVME":
                return flags.with_value(f"count={ssds}", NVME_FLAGS[0])
            return flags.with_value(ssds or None, "--local-ssd-count")
        case Setting.UPGRADE:
            flags = flags.without("--enable-blue-green-upgrade")
            return flags.with_value(0, "--max-surge-upgrade").with_value(1, "--max-unavailable-upgrade")
        case Setting.ADDRESS:
            return flags.with_switch("--enable-private-nodes")
        case Setting.MACHINE_TYPE | Setting.MIN_CPU_PLATFORM | Setting.PLACEMENT | Setting.ZONE | Setting.ACCOUNT:
            return flags.with_value(value, *SPELLINGS[setting])
    raise inexpressible(edit, "a node pool")


class _Gke(Dialect):
    name = "gke"

    def workload(self, plain: Workload) -> Workload:
        pool = UnwrittenPool(private_nodes=not plain.external_address)
        return replace(plain, service=pool, disks=(Disk(DEFAULT_DISK_GB, PREFERRED_DISK, boot=True),))

    def emit(self, option: Option, workload: Workload) -> str:
        """Flex-start nodes come only through the autoscaler. A pool that fills its room is upgraded in place."""
        model, nodes = option.provisioning_model, workload.vms
        flex = model is Provisioning.FLEX_START
        command = gcloud(
            "container node-pools create",
            "gpu-pool",
            cluster="CLUSTER",
            location=region_of(option.zone),
            node_locations=option.zone,
            machine_type=option.machine_type,
            accelerator=f"type={option.gpu},count={option.gpu_count},gpu-driver-version=default",
            disk_type=next(iter(series_of(option.machine_type).disks), None),
            num_nodes=str(0 if flex else nodes),
            enable_autoscaling=flex,
            total_max_nodes=flex and nodes,
            location_policy=flex and "ANY",
            no_enable_autorepair=flex,
            project=option.project,
        )
        opts_out = flex or not workload.any_reservation
        full = not flex and option.max_vms is not None and option.max_vms <= nodes
        settings = {
            Setting.MODEL: model,
            Setting.RESERVATION: str(option.target) if option.target else opts_out and NO_RESERVATION,
            Setting.LOCAL_SSD: option.local_ssds and option.local_ssd,
            Setting.MIN_CPU_PLATFORM: option.min_cpu_platform,
            Setting.PLACEMENT: option.placement,
            Setting.UPGRADE: full,
            Setting.ADDRESS: not workload.external_address,
        }
        flags = Flags(command, _SWITCHES)
        for setting, value in settings.items():
            flags = _edited(flags, Edit(setting, value)) if value else flags
        return shlex.join(flags.words)

    def spell(self, edit: Edit) -> str:
        if edit.setting is Setting.RESERVATION and edit.value is None:
            return "Remove --reservation and --reservation-affinity"
        if edit.setting is Setting.MODEL and not Provisioning(str(edit.value)).preemptible:
            return "Remove --spot, --preemptible and --flex-start"
        if edit.setting not in (*SPELLINGS, Setting.UPGRADE, Setting.ADDRESS):
            return str(edit)
        words = _edited(Flags(()), edit).words
        return f"Set {' '.join(words)}" if words else f"Remove {SPELLINGS[edit.setting][0]}"

    def remedy(self, finding: Finding) -> Remedy:
        if (finding.code, finding.setting) == (codes.QUOTA_SHORT, Setting.ADDRESS):
            return f"{super().remedy(finding)} Nodes made with --enable-private-nodes need none."
        return super().remedy(finding)


DIALECT = _Gke()
POOL = Syntax(DIALECT, read_pool, lambda flags, _, edit: _edited(flags, edit), lint)
CLUSTER = POOL._replace(read=read_cluster)
