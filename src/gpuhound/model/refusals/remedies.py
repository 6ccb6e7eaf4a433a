"""What each classified failure means, and what to do next."""

import re
from functools import partial
from string import Template

from gpuhound.model.hardware import GPUS, IMAGES, series_of
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.shape import last_segment, short_gpu
from gpuhound.model.text.commands import Command, Remedy, gcloud, gpuhound
from gpuhound.model.workload import SKIP_QUOTA_LABEL

_ADVICE = {
    Cause.QUOTA: ("There is not enough quota. This says nothing about stock.", ""),
    Cause.BATCH_QUOTA_DELAY: (
        "Batch holds the job in its queue until this quota is free. It also counts quota that the job's own "
        "idle reservation holds, and then waits forever.",
        "",
    ),
    Cause.STOCKOUT: (
        "The zone is out of stock for now. This does not show that quota is fine: it may be checked later.",
        "",
    ),
    Cause.NOT_OFFERED: ("The zone does not offer this GPU or machine type.", ""),
    Cause.LIVE_MIGRATION: (
        "A VM with GPUs, built-in ones included, cannot live-migrate.",
        "Set the maintenance policy to TERMINATE: --maintenance-policy=TERMINATE, or scheduling.on_host_maintenance "
        "in Terraform.",
    ),
    Cause.RESERVATION_FULL: ("The named reservation has no free slot.", ""),
    Cause.RESERVATION_MISMATCH: ("The VM differs from the reservation that it names.", ""),
    Cause.RESERVATION_MISSING: (
        "No reservation of that name is in that zone and project.",
        "",
    ),
    Cause.RESERVATION_NOT_READY: ("The reservation is not usable yet, or no longer.", ""),
    Cause.RESERVATION_NOT_TARGETABLE: (
        "The reservation is automatic, so it cannot be named.",
        "Drop the name and use --reservation-affinity=any.",
    ),
    Cause.RESERVATION_MODEL: (
        "Calendar-mode and dense reservations take only reservation-bound VMs.",
        "Add --provisioning-model=RESERVATION_BOUND and an --instance-termination-action.",
    ),
    Cause.LOCATION_POLICY: (
        "The project may not use this location.",
        "Choose another region, or ask for access to this one.",
    ),
    Cause.ORG_POLICY: (
        "An organization policy forbids part of the request.",
        "Meet the constraint that it names, or ask for an exception.",
    ),
    Cause.SUBNET: (
        "The subnet is missing from this region, not ready, or out of addresses.",
        "Name a subnet of this region: --subnet REGION=NAME.",
    ),
    Cause.ALREADY_EXISTS: ("The name is taken.", "Choose another name, or use what is there."),
    Cause.BATCH_LOCATION: (
        "allowedLocations lies outside the job's region.",
        "Submit the job with --location set to the region of allowedLocations.",
    ),
    Cause.BATCH_DRIVERS: (
        "The VM has no GPU driver.",
        "Set installGpuDrivers: true beside `policy`.",
    ),
    Cause.BATCH_AGENT: (
        "Batch's agent on the VM could not report back.",
        "Give the job's service account roles/batch.agentReporter, and check that the VM can reach Google's APIs.",
    ),
    Cause.PREEMPTED: ("The Spot VM was preempted.", "Set maxRetryCount, or use flex-start or a reservation."),
    Cause.VM_LOST: (
        "The VM rebooted or stopped reporting.",
        "Set maxRetryCount, and check memory and disk use.",
    ),
    Cause.TIMED_OUT: ("The task ran past its time limit.", "Raise maxRunDuration."),
    Cause.INVALID_SHAPE: ("The machine type, GPU, count or disk do not go together.", ""),
    Cause.IMAGE: ("The image cannot be used.", ""),
    Cause.NO_DRIVER: (
        "The VM has no working NVIDIA driver. Quota and stock are not the cause.",
        "Use an image that has one, such as $image; in a Batch job, set installGpuDrivers: true. If it worked before "
        "a kernel update, install the driver again. With Secure Boot, only a signed driver loads.",
    ),
    Cause.SCALE_UP: ("GKE adds no node for the pod.", ""),
    Cause.COMMAND_INVALID: ("gcloud refuses the flags.", ""),
    Cause.BATCH_INVALID: ("The job file is neither valid JSON nor valid YAML.", ""),
    Cause.FREE_TRIAL: (
        "The billing account is a free trial, which gets no GPUs. Quota and the zone are not the cause.",
        "Upgrade it to a paid account at https://console.cloud.google.com/billing",
    ),
    Cause.NO_ACCELERATORS: (
        "The project may not use accelerators at all, as is usual in a training lab. No region or quota request helps.",
        "Use another project, or ask whoever provides this one.",
    ),
    Cause.SERVICE_ACCOUNT: (
        "The service account cannot be used.",
        "You need roles/iam.serviceAccountUser on it, and a Batch job must use its template's account.",
    ),
    Cause.API_DISABLED: ("The API is turned off in the project.", ""),
    Cause.BILLING_DISABLED: ("The project has no billing account.", ""),
    Cause.RATE_LIMIT: ("Too many calls in one minute.", "Try again in a minute."),
    Cause.UNAUTHENTICATED: ("Google did not accept the credentials.", ""),
    Cause.PERMISSION: ("A permission is missing.", ""),
    Cause.NOT_FOUND: ("Something that the request names does not exist.", "Check the name, and the project."),
    Cause.BAD_REQUEST: ("Google rejects the request as invalid.", "Fix the field that the error names."),
    Cause.SERVER: ("Google had an internal error.", "Try again."),
    Cause.NETWORK: ("Google could not be reached.", "Check the network, HTTPS_PROXY and endpoint overrides."),
    Cause.UNRECOGNISED: ("gpuhound does not know this error.", "Read Google's own message."),
}
# By the last part of the name, which a constraint shares with its managed twin.
_CONSTRAINTS = {
    "vmExternalIpAccess": "give the VM no external address (--no-address)",
    "trustedImageProjects": "take the image from a project that is allowed (Batch's own are in batch-custom-image)",
    "requireShieldedVm": "turn on Secure Boot (--shielded-secure-boot), with an image that is UEFI_COMPATIBLE",
    "requireOsLogin": "do not turn enable-oslogin off in the metadata",
    "restrictNonCmekServices": "give every disk a Cloud KMS key (--boot-disk-kms-key), and take no local SSD",
    "restrictSharedVpcSubnetworks": "name a subnet that is allowed (--subnet)",
    "sharedReservationsOwnerProjects": "make the reservation in a project that may own shared ones, or do not share it",
    "restrictNonConfidentialComputing": "make it a Confidential VM",
    "disableCrossProjectServiceAccountUsage": "use a service account of the VM's own project",
    "disableNonFIPSMachineTypes": "take a machine type that complies with FIPS",
    "disallowGlobalDns": "set VmDnsSetting=ZonalOnly in the metadata",
    "resourceLocations": "choose another region",
}
_VERTEX_GPU_QUOTA = re.compile(r"custommodel(?P<use>training|serving)(?:preemptible)?(?:nvidia)?(?P<gpu>\w+)gpus")


def meaning(failure: Failure) -> str:
    return failure.meaning or _ADVICE[failure.cause][0]


def remedy(failure: Failure, project: str | None = None) -> Remedy:
    """What is not known stands in capitals, so that no command falls back on gcloud's default project."""
    advice = failure.fix or _for_cause(failure, project) or _ADVICE[failure.cause][1]
    return Template(advice).safe_substitute(_steps(failure, project)) if isinstance(advice, str) else advice


def _for_cause(failure: Failure, project: str | None) -> Remedy:
    project_id, steps = project or "PROJECT", _steps(failure, project)
    match failure.cause:
        case Cause.QUOTA:
            return _quota_remedy(failure, project)
        case Cause.BATCH_QUOTA_DELAY:
            why = gpuhound("why job", "NAME", location=failure.region, project=project_id)
            return (
                f"`{why}` tells which it is. If the job matches a reservation with free slots, add the top-level "
                f'label {SKIP_QUOTA_LABEL}: "true"; otherwise ask for quota.'
            )
        case Cause.STOCKOUT if failure.zones_available:
            return f"Google says that there is stock in {', '.join(failure.zones_available)}."
        case Cause.STOCKOUT:
            return "`$find` lists the zones that quota allows; `launch` tries them in turn."
        case Cause.ORG_POLICY | Cause.LOCATION_POLICY:
            return " ".join(map(_constraint_remedy, failure.constraints))
        case Cause.PERMISSION:
            return f"Ask for {failure.permission or 'the permission that Google names'} on {project_id}."
        case Cause.RESERVATION_MISMATCH | Cause.INVALID_SHAPE:
            return "See every cause at once with `$check`, which also takes a command."
        case Cause.RESERVATION_MISSING:
            return missing_reservation(gpuhound("reservations", project=project_id))
    return {
        Cause.NOT_OFFERED: steps["zones"],
        Cause.RESERVATION_FULL: steps["why_reservation"],
        Cause.RESERVATION_NOT_READY: gpuhound("future", project=project_id),
        Cause.API_DISABLED: gcloud("services enable", failure.service or "compute.googleapis.com", project=project_id),
        Cause.BILLING_DISABLED: gcloud("billing projects link", project_id, billing_account="ACCOUNT", project=None),
        Cause.UNAUTHENTICATED: steps["login"],
    }.get(failure.cause, "")


def _steps(failure: Failure, project: str | None) -> dict[str, Remedy]:
    """What a fix can name as $NAME."""
    project_id = project or "PROJECT"
    command, gpu, reservation = partial(gpuhound, project=project_id), _gpu_of(failure), failure.reservation or "NAME"
    own_images = (path for path in IMAGES.values() if path.startswith(f"projects/{failure.image_project}/"))
    image = next(own_images, IMAGES["ubuntu"])
    return {
        "check": command("check", "FILE"),
        "find": command("find", gpu or "GPU"),
        "zones": command("zones", gpu or "GPU"),
        "types": command("types"),
        "quota": command("quota", *filter(None, [gpu]), region=failure.region),
        "reservations": command("reservations"),
        "why_reservation": command("why reservation", reservation),
        "show_reservation": command("reservations show", reservation),
        "subnets": gcloud("compute networks subnets list-usable", project=project_id),
        "operations": gcloud("compute operations list", filter="error:*", project=project_id),
        "login": gcloud("auth login", project=None),
        "quota_page": quota_page(project),
        "image": f"--image-project={image.split('/')[1]} --image-family={last_segment(image)}",
    }


def _gpu_of(failure: Failure) -> str | None:
    """The one that its quota counts, that it names, or that its machine type comes with."""
    sought = f"{failure.family}_GPUS" if failure.family else failure.metric or ""
    if vertex := _VERTEX_GPU_QUOTA.fullmatch(_squeezed(sought)):
        sought = f"NVIDIA_{vertex['gpu']}_GPUS"
    sought = _squeezed(sought).removeprefix("preemptible")
    counted = next((name for name, facts in GPUS.items() if _squeezed(facts.standard_metric) == sought), None)
    gpu = counted or failure.gpu or series_of(failure.machine_type).gpu
    return gpu and short_gpu(gpu)


def _squeezed(quota: str) -> str:
    """A quota's metric and its id are the same in this form."""
    return quota.lower().replace("_", "").removesuffix("perprojectperregion")


def missing_reservation(listing: Command) -> str:
    return f"`{listing}` lists them. Name a shared one as projects/OWNER/reservations/NAME."


def _constraint_remedy(constraint: str) -> str:
    way = _CONSTRAINTS.get(constraint.rpartition(".")[2], "do what Google's message says")
    return f"For {constraint}, {way}, or ask for an exception."


def quota_page(project: str | None) -> str:
    return "https://console.cloud.google.com/iam-admin/quotas" + (f"?project={project}" if project else "")


def _quota_remedy(failure: Failure, project: str | None) -> Remedy:
    metric = failure.metric or "GPUS"
    vertex = _VERTEX_GPU_QUOTA.fullmatch(_squeezed(metric))
    training = bool(vertex and vertex["use"] == "training")
    if not (training or (metric.isupper() and "GPUS" in metric)):
        return f"Free some {metric}, or raise it at {quota_page(project)}"
    return gpuhound(
        "quota request",
        _gpu_of(failure) or "GPU",
        more=failure.needed or "N",
        region=failure.region or "REGION",
        spot="preemptible" in metric.lower(),
        vertex=training,
        project=project or "PROJECT",
    )
