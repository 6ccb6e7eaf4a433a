"""Filling in a workload from its instance template."""

from msgspec.structs import replace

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
    Setting.DISKS: ("disks",),
    Setting.ADDRESS: ("external_address",),
}


def with_template(workload: Workload, template: Workload) -> Workload:
    """What the workload states itself wins."""

    def inherited(fields: dict[Setting, tuple[str, ...]], source: object) -> dict[str, object]:
        unstated = (names for setting, names in fields.items() if setting not in workload.stated)
        return {name: getattr(source, name) for names in unstated for name in names}

    shape = replace(workload.shape, **inherited(_SHAPE_FIELDS, template.shape))
    if workload.booking:
        return replace(workload, shape=shape)
    timed = workload.time_limited or template.time_limited
    return replace(workload, shape=shape, time_limited=timed, **inherited(_WORKLOAD_FIELDS, template))
