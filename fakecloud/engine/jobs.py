"""How Batch turns a job into VMs."""

import math
from datetime import timedelta

from fakecloud import catalog
from fakecloud.engine import charges, hardware, policies, slots, specs, templates, vms
from fakecloud.errors import ApiError, Json, Refusal
from fakecloud.world import Job, ProjectState, Vm

SKIP_LABEL = "goog-batch-skip-quota-check"
IMAGES = {
    "batch-cos": "batch-cos-stable-official",
    "batch-debian": "batch-debian-12-official",
    "batch-hpc-rocky": "batch-hpc-rocky-linux-8-official",
}
RETRY_SECONDS = 60
QUEUE_LIMIT = timedelta(days=2)


def note(project: ProjectState, job: Job, description: str, kind: str = "OPERATIONAL_INFO") -> None:
    if description not in job.events:
        job.history.append((project.world.clock.now(), kind, description))


def move(project: ProjectState, job: Job, state: str, why: str = "") -> None:
    if state != job.state:
        path = f"projects/{project.number}/locations/{job.region}/jobs/{job.name}"
        text = f"Job state is set from {job.state} to {state} for job {path}. {why}".strip()
        note(project, job, text, "STATUS_CHANGED")
        job.state = state
    while state in ("SUCCEEDED", "FAILED", "CANCELLED") and job.vms:
        vms.delete(job.vms.pop())


def schedule(project: ProjectState, job: Job) -> None:
    clock = project.world.clock
    if job.state not in ("QUEUED", "SCHEDULED"):
        return
    if clock.now() - job.created >= QUEUE_LIMIT:
        move(project, job, "FAILED", "The job exceeded the maximum queue time.")
        return
    try:
        _attempt(project, job)
    except ApiError as error:
        codes = {403: "QUOTA_EXCEEDED", 404: "RESOURCE_NOT_FOUND", 503: "ZONE_RESOURCE_POOL_EXHAUSTED"}
        text = (
            f"Batch Error: code - CODE_GCE_{codes.get(error.status, 'BAD_REQUEST')}, description - error "
            f"count is 1, latest message example: Instance '{job.uid}-group0-0' creation failed: {error}"
        )
        if error.status in (403, 503):
            move(project, job, "SCHEDULED")
            note(project, job, f"VM in Managed Instance Group meets error: {text}")
        else:
            note(project, job, f"Job gets no longer retryable information {text}")
            move(project, job, "FAILED")
    clock.after(RETRY_SECONDS, lambda: schedule(project, job))


def _attempt(project: ProjectState, job: Job) -> None:
    properties = _properties(project, job)
    first = _candidates(project, job, properties, 0)[0]
    if job.body.get("labels", {}).get(SKIP_LABEL) != "true" and _delayed(project, job, first):
        return
    for index in range(_vm_count(job, first)):
        try:
            vm = _place(_candidates(project, job, properties, index))
        except Refusal:
            if not job.vms:
                raise
            break  # the tasks take turns on the VMs that there are
        job.vms.append(project.vms.add(vm.zone, vm))
        vms.run(vm)
    move(project, job, "SCHEDULED")
    move(project, job, "RUNNING")


def _delayed(project: ProjectState, job: Job, vm: Vm) -> bool:
    """Batch wants free quota for a VM, even when a reservation holds that quota for it."""
    if vm.model == "RESERVATION_BOUND":
        return False
    wanted = charges.for_vm(vm, True, None)
    rows = [
        f"Quota: {charges.public_name(key[1])}, limit: {project.ledger.limit(*key)}, "
        f"usage: {project.ledger.used(*key)}, wanted: {wanted[key]}."
        for key in charges.short_quota(project, wanted)
    ]
    if rows:
        text = f"Quota checking process decided to delay scheduling for the job {job.uid} due to inadequate"
        note(project, job, f"{text} quotas [{' '.join(rows)}].")
    return bool(rows)


def _candidates(project: ProjectState, job: Job, properties: Json, index: int) -> list[Vm]:
    """The same VM in each allowed zone that offers it, those with a reservation for it first."""
    allowed = job.body["allocationPolicy"].get("location", {}).get("allowedLocations", [])
    zones = [catalog.last(place) for place in allowed if place.startswith("zones/")]
    found, errors = [], []
    for zone in zones or project.regions()[job.region]:
        try:
            found.append(specs.read_vm(project, zone, f"{job.uid}-group0-{index}", properties, by_caller=False))
        except ApiError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return sorted(found, key=lambda vm: not (slots.lookup(vm) if vm.target else slots.choose(vm)))


def _place(candidates: list[Vm]) -> Vm:
    refusals = []
    for vm in candidates:
        try:
            vms.acquire(vm)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            return vm
    raise refusals[0]


def _vm_count(job: Job, vm: Vm) -> int:
    group, machine = job.body["taskGroups"][0], vm.shape.machine
    if group.get("schedulingPolicy") == "IN_ORDER":
        return 1
    tasks, need = (
        min(int(group["taskCount"]), int(group["parallelism"])),
        group["taskSpec"]["computeResource"],
    )
    fit = min(machine.cpus * 1000 // int(need["cpuMilli"]), machine.memory_mb // int(need["memoryMib"]))
    return math.ceil(tasks / max(1, min(int(group.get("taskCountPerNode", 0)) or fit, 20)))


def _properties(project: ProjectState, job: Job) -> Json:
    """The job's allocation policy as Compute Engine would be asked for it."""
    allocation = job.body["allocationPolicy"]
    instance = (allocation.get("instances") or [{}])[0]
    if reference := instance.get("instanceTemplate"):
        template = templates.find(project, reference, job.region).properties
        bare = {"disks": [{"boot": True, "autoDelete": True}], "networkInterfaces": [{}]}
        scheduling = {"onHostMaintenance": "TERMINATE"} | template.get("scheduling", {})
        return bare | template | {"scheduling": scheduling}
    policy = instance.get("policy", {})
    cards = [
        {"acceleratorType": each.get("type", ""), "acceleratorCount": int(each.get("count", 1))}
        for each in policy.get("accelerators", ())
    ]
    machine_type = policy.get("machineType") or _pick_machine(cards)
    # Batch has no field for Secure Boot. That it meets the policy by itself is a guess.
    secure = policies.in_effect(project, "compute.requireShieldedVm").enforced
    collocated = allocation.get("placement", {}).get("collocation") == "COLLOCATED"
    interfaces = allocation.get("network", {}).get("networkInterfaces") or [{}]
    return {
        "machineType": machine_type,
        "guestAccelerators": cards,
        "minCpuPlatform": policy.get("minCpuPlatform"),
        "resourcePolicies": [f"{job.uid}-placement"] if collocated else [],
        "disks": _disks(policy, job),
        "networkInterfaces": [
            {key: each[key] for key in ("network", "subnetwork") if key in each}
            | ({} if each.get("noExternalIpAddress") else {"accessConfigs": [{}]})
            for each in interfaces
        ],
        "serviceAccounts": [{"email": allocation["serviceAccount"]["email"], "scopes": ["cloud-platform"]}],
        "shieldedInstanceConfig": {"enableSecureBoot": secure},
        "labels": {"batch-job-id": job.name},
        **_purchase(policy, machine_type),
    }


def _pick_machine(cards: list[Json]) -> str:
    if not cards:
        return "e2-highcpu-2"
    wanted = (cards[0]["acceleratorType"], cards[0]["acceleratorCount"])
    fitting = [each for each in catalog.machines().values() if (each.gpu, each.gpu_share) == wanted]
    fitting.sort(key=lambda each: (each.cpus, -len(each.zones)))
    return fitting[0].name if fitting else "n1-standard-4"


def _disks(policy: Json, job: Job) -> list[Json]:
    def persistent(disk: Json, kind: str, image: str | None = None) -> Json:
        image = disk.get("image", image)
        if image in IMAGES:
            image = f"projects/batch-custom-image/global/images/family/{IMAGES[image]}"
        params = {"diskType": disk.get("type", kind), "diskSizeGb": disk.get("sizeGb"), "sourceImage": image}
        return {"autoDelete": True, "initializeParams": params}

    runnables = job.body["taskGroups"][0]["taskSpec"]["runnables"]
    image = "batch-cos" if all("container" in each for each in runnables) else "batch-debian"
    disks = [persistent(policy.get("bootDisk", {}), "pd-balanced", image) | {"boot": True}]
    disks += [{"source": each["existingDisk"]} for each in policy.get("disks", ()) if "existingDisk" in each]
    for new in (each["newDisk"] for each in policy.get("disks", ()) if "newDisk" in each):
        if new.get("type") == "local-ssd":
            partitions = math.ceil(int(new.get("sizeGb", hardware.SSD_GB)) / hardware.SSD_GB)
            disks += [{"type": "SCRATCH", "interface": new.get("diskInterface", "NVME").upper()}] * partitions
        else:
            disks.append(persistent(new, "pd-standard"))
    return disks


def _purchase(policy: Json, machine_type: str) -> Json:
    named, model = policy.get("reservation"), policy.get("provisioningModel", "STANDARD")
    model = {"PREEMPTIBLE": "SPOT", "PROVISIONING_MODEL_UNSPECIFIED": "STANDARD"}.get(model, model)
    if (model, named) == ("STANDARD", "NO_RESERVATION") and machine_type.startswith("a3-"):
        model = "FLEX_START"
    scheduling: Json = {"provisioningModel": model, "onHostMaintenance": "TERMINATE"}
    if model == "FLEX_START":
        scheduling["maxRunDuration"] = {"seconds": str(7 * 86400)}
    # Without NO_RESERVATION a flex-start job gets no termination action, which is how it fails.
    if model == "RESERVATION_BOUND" or (model, named) == ("FLEX_START", "NO_RESERVATION"):
        scheduling["instanceTerminationAction"] = "DELETE"
    affinity: Json = {"consumeReservationType": named or "ANY_RESERVATION"}
    if named and named != "NO_RESERVATION":
        affinity = {
            "consumeReservationType": "SPECIFIC_RESERVATION",
            "key": specs.AFFINITY_KEY,
            "values": [named],
        }
    return {"scheduling": scheduling, "reservationAffinity": affinity}
