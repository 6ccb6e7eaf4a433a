"""What each classified failure means, and what to do next."""

import re
from functools import partial

from gpuhound.model.failures import Cause, Failure
from gpuhound.model.hardware import GPUS
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import Command, Remedy, gcloud, gpuhound
from gpuhound.model.workload import SKIP_QUOTA_LABEL

_ADVICE = {
    Cause.QUOTA: ("A quota lacks room. This says nothing about stock.", ""),
    Cause.BATCH_QUOTA_DELAY: (
        "Batch holds the job in its queue until this quota is free. It also counts quota that the job's own "
        "idle reservation holds, and then waits for ever.",
        "",
    ),
    Cause.STOCKOUT: (
        "The zone is out of stock for now. This does not show that quota is fine: it may be checked later.",
        "",
    ),
    Cause.NOT_OFFERED: ("The zone does not offer this GPU or machine type.", ""),
    Cause.LIVE_MIGRATION: (
        "A VM with GPUs, built-in ones included, cannot live-migrate.",
        "Set the maintenance policy to TERMINATE (--maintenance-policy=TERMINATE).",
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
    Cause.BAD_REQUEST: (
        "Google rejects the request as invalid, so it would fail anywhere.",
        "Mend what it names.",
    ),
    Cause.SERVER: ("Google failed to answer.", "Try again."),
    Cause.NETWORK: ("Google could not be reached.", "Check the network, HTTPS_PROXY and endpoint overrides."),
    Cause.UNRECOGNISED: ("gpuhound does not know this error.", "Go by Google's own text."),
}
_CONSTRAINT = re.compile(r"\b(?:customC|c)onstraints/(\w{1,40}(?:\.\w{1,80}){1,2})")
# By the last part of the name, which a constraint shares with its managed twin.
_CONSTRAINTS = {
    "vmExternalIpAccess": "give the VM no external address (--no-address)",
    "trustedImageProjects": "take the image from a project that is allowed (Batch's own are in batch-custom-image)",
    "requireShieldedVm": "turn on Secure Boot, with an image that is UEFI_COMPATIBLE",
    "requireOsLogin": "do not turn enable-oslogin off in the metadata",
    "restrictNonCmekServices": "give every disk a Cloud KMS key, and take a machine without local SSD",
    "restrictSharedVpcSubnetworks": "name a subnet that is allowed (--subnet)",
    "sharedReservationsOwnerProjects": "make the reservation in a project that may own shared ones, or do not share it",
    "restrictNonConfidentialComputing": "make it a Confidential VM",
    "disableCrossProjectServiceAccountUsage": "use a service account of the VM's own project",
    "disableNonFIPSMachineTypes": "take a machine type that complies with FIPS",
    "disallowGlobalDns": "set VmDnsSetting=ZonalOnly in the metadata",
    "resourceLocations": "choose another region",
}


def meaning(failure: Failure) -> str:
    return _ADVICE[failure.cause][0]


def remedy(failure: Failure, project: str | None = None) -> Remedy:
    """What is not known stands in capitals, so that no command falls back on gcloud's default project."""
    project_id = project or "PROJECT"
    match failure.cause:
        case Cause.QUOTA:
            return _quota_remedy(failure, project)
        case Cause.STOCKOUT if failure.zones_available:
            return f"Google says that there is stock in {', '.join(failure.zones_available)}."
        case Cause.ORG_POLICY | Cause.LOCATION_POLICY if constraints := _CONSTRAINT.findall(failure.message):
            return " ".join(map(_constraint_remedy, dict.fromkeys(constraints)))
        case Cause.PERMISSION:
            return f"Ask for {failure.permission or 'the permission that Google names'} on {project_id}."
    return _with_commands(failure, project_id).get(failure.cause) or _ADVICE[failure.cause][1]


def _with_commands(failure: Failure, project: str) -> dict[Cause, Remedy]:
    command = partial(gpuhound, project=project)
    check = f"See every cause at once with `{command('check', 'FILE')}`, which also takes a command."
    return {
        Cause.BATCH_QUOTA_DELAY: f"`{command('why job', 'NAME', location=failure.region)}` tells which it is. "
        f'If the job matches a reservation with free slots, add the top-level label {SKIP_QUOTA_LABEL}: "true"; '
        "otherwise ask for quota.",
        Cause.STOCKOUT: f"`{command('find', 'GPU')}` lists the zones that quota allows; `launch` tries them in turn.",
        Cause.NOT_OFFERED: command("zones", "GPU"),
        Cause.RESERVATION_FULL: command("why reservation", "NAME"),
        Cause.RESERVATION_MISMATCH: check,
        Cause.INVALID_SHAPE: check,
        Cause.RESERVATION_MISSING: missing_reservation(command("reservations")),
        Cause.RESERVATION_NOT_READY: command("future"),
        Cause.API_DISABLED: gcloud("services enable", failure.service or "compute.googleapis.com", project=project),
        Cause.BILLING_DISABLED: gcloud("billing projects link", project, billing_account="ACCOUNT", project=None),
        Cause.UNAUTHENTICATED: gcloud("auth login", project=None),
    }


def missing_reservation(listing: Command) -> str:
    return f"`{listing}` lists them. Name a shared one as projects/OWNER/reservations/NAME."


def _constraint_remedy(constraint: str) -> str:
    way = _CONSTRAINTS.get(constraint.rpartition(".")[2], "meet what Google's text says")
    return f"For {constraint}, {way}, or ask for an exception."


def quota_page(project: str | None) -> str:
    return "https://console.cloud.google.com/iam-admin/quotas" + (f"?project={project}" if project else "")


def _quota_remedy(failure: Failure, project: str | None) -> Remedy:
    metric = failure.metric or "GPUS"
    if "GPUS" not in metric:
        return f"Free some {metric}, or raise it at {quota_page(project)}"
    sought = f"{failure.family}_GPUS" if failure.family else metric
    gpu = next((name for name, facts in GPUS.items() if sought in (facts.standard_metric, facts.spot_metric)), "GPU")
    return gpuhound(
        "quota request",
        short_gpu(gpu),
        more=failure.needed or "N",
        region=failure.region or "REGION",
        spot=metric.startswith("PREEMPTIBLE"),
        project=project or "PROJECT",
    )
