"""Filling in a workload from its instance template."""

from msgspec.structs import replace

from gpuhound.engine.interface import service_of
from gpuhound.model.workload import Setting, Workload

_SHAPE_FIELDS = {
    Setting.MACHINE_TYPE: ("machine_type",),
    Setting.GPU: ("gpu", "gpu_count"),
    Setting.LOCAL_SSD: ("local_ssds", "local_ssd_interface"),
    Setting.MIN_CPU_PLATFORM: ("min_cpu_platform",),
    Setting.PLACEMENT: ("placement",),
}
_WORKLOAD_FIELDS = {
    Setting.MODEL: ("model",),
    Setting.RESERVATION: ("reservation", "any_reservation"),
    Setting.MAINTENANCE: ("maintenance",),
    Setting.TERMINATION_ACTION: ("termination_action",),
}
_SETUP_FIELDS: dict[Setting, tuple[str, ...]] = {
    Setting.ACCOUNT: ("service_account",),
    Setting.SECURE_BOOT: ("secure_boot",),
    Setting.METADATA: ("metadata",),
}
# A request replaces a template's lists whole.
_OF_DISKS = {Setting.DISKS, Setting.IMAGE, Setting.BOOT_DISK_SIZE, Setting.KMS_KEY, Setting.EXISTING_DISKS}
_OF_NICS = {Setting.NETWORK, Setting.ADDRESS}


def with_template(workload: Workload, template: Workload) -> Workload:
    """What the workload states itself wins."""

    def inherited(fields: dict[Setting, tuple[str, ...]], source: object) -> dict[str, object]:
        unstated = (names for setting, names in fields.items() if setting not in workload.stated)
        return {name: getattr(source, name) for names in unstated for name in names}

    shape = replace(workload.shape, **inherited(_SHAPE_FIELDS, template.shape))
    if workload.booking:
        return replace(workload, shape=shape)
    timed = workload.time_limited or template.time_limited
    limit_from = template if service_of(workload).limits_each_vm and not workload.time_limited else workload
    own, theirs = workload.vm_setup, template.vm_setup
    disks_from = workload if _OF_DISKS & workload.stated.keys() else template
    nics_from = workload if _OF_NICS & workload.stated.keys() else template
    setup = replace(
        own,
        nics=nics_from.vm_setup.nics,
        existing_disks=disks_from.vm_setup.existing_disks,
        confidential=own.confidential or theirs.confidential,
        resource_tags=own.resource_tags or theirs.resource_tags,
        **inherited(_SETUP_FIELDS, theirs),
    )
    return replace(
        workload,
        shape=shape,
        time_limited=timed,
        run_for=limit_from.run_for,
        until=limit_from.until,
        unverified=(*workload.unverified, *template.unverified),
        disks=disks_from.disks,
        external_address=nics_from.external_address,
        setup=setup if template.setup else workload.setup,
        **inherited(_WORKLOAD_FIELDS, template),
    )
