"""The codes that findings have. Scripts rely on them, and docs/codes.md is generated from them."""

from typing import NamedTuple, NewType

Code = NewType("Code", str)
"""Only `Topic.declare` makes one, so the type checker refuses a finding whose code is not declared."""


class Declaration(NamedTuple):
    topic: str
    meaning: str
    clears_with_time: bool
    """Whether waiting can help."""


DECLARED: dict[Code, Declaration] = {}


class Topic(NamedTuple):
    title: str

    def declare(self, name: str, meaning: str, *, clears_with_time: bool = False) -> Code:
        DECLARED[Code(name)] = Declaration(self.title, meaning, clears_with_time)
        return Code(name)


_hardware = Topic("Hardware and quota").declare
QUOTA_SHORT = _hardware(
    "quota-short",
    "There is not enough quota. Has `metric` as Google's errors spell it, `limit`, `usage`, `needed`, and perhaps "
    "`family` and the state of an earlier `request`",
    clears_with_time=True,
)
UNREADABLE = _hardware(
    "unreadable", "Something that the answer depends on, such as a quota, a reservation or a project, could not be read"
)
REGION_ACCESS = _hardware(
    "region-access", "The region is open only by contract, and nothing shows that the project has access"
)
FORCED = _hardware("forced", "`--force` tries a place that a check rules out")
RANDOM_ZONES = _hardware(
    "random-zones", "Google picks the zones of a new cluster or group, and some of the region's lack the hardware"
)
NOT_CHECKED = _hardware(
    "not-checked",
    "Checks were skipped, because what they need could not be read or is not looked up. The verdict stands",
)
NOT_OFFERED = _hardware("not-offered", "The zone lacks the GPU or the machine type, or the GPU is retired")
ZONE_DOWN = _hardware("zone-down", "The zone is down", clears_with_time=True)
AI_ZONE = _hardware("ai-zone", "The zone is an AI zone, which has only some of Google's services")
ZONE_UNSTATED = _hardware("zone-unstated", "The input names no zone")
INVALID_SHAPE = _hardware("invalid-shape", "Machine type, GPU, count or disk do not go together")
MODEL_UNSUPPORTED = _hardware("model-unsupported", "The machine is not sold, or cannot be reserved, that way")
MAINTENANCE_POLICY = _hardware("maintenance-policy", "A GPU VM would live-migrate")
GPU_RETIRING = _hardware("gpu-retiring", "The GPU has a retirement date")
FRACTIONAL_GPU = _hardware("fractional-gpu", "The machine type has only part of a GPU")
IMAGE_DRIVER = _hardware("image-driver", "The GPU may need another driver than the default image's")
SPOT_FALLBACK = _hardware("spot-fallback", "Spot VMs use standard quota here")
SPOT_FALLBACK_ENDS = _hardware(
    "spot-fallback-ends", "After a first request for Spot quota, Spot VMs cannot use standard quota"
)
QUOTA_REQUESTED = _hardware("quota-requested", "Enough quota is requested already")
QUOTA_INELIGIBLE = _hardware("quota-ineligible", "The project may not ask for more quota")
ALTERNATIVE = _hardware("alternative", "What would fit instead")
SMALLER_MACHINE = _hardware("smaller-machine", "A machine with fewer of these GPUs is sold only as Spot or flex-start")
CARD_SIZE = _hardware("card-size", "A pattern such as `80gb` stands for the cards of exactly that size")
SINGLE_REGION = _hardware("single-region", "Only one region is usable")
OVER_PRICE = _hardware("over-price", "The price is above `--max-price`, or is not known")
TEAM_POLICY = _hardware("team-policy", "Outside the `[limits]` of `gpuhound.toml`. `field` names the limit")
NO_PRICES = _hardware("no-prices", "Prices could not be read")
NO_ODDS = _hardware("no-odds", "Google's advice on Spot capacity could not be read")
PROJECT_SKIPPED = _hardware("project-skipped", "The question does not apply to one of several projects")

_reservations = Topic("Reservations").declare
RESERVATION_NOT_FOUND = _reservations("reservation-not-found", "The named reservation does not exist")
RESERVATION_MISMATCH = _reservations(
    "reservation-mismatch",
    "One for each property that differs. Has `wanted`, `reserved` and `field`: `zone`, `machine_type`, `gpu`, "
    "`gpu_count`, `local_ssd`, `min_cpu_platform`, `placement` or `project`",
)
RESERVATION_FULL = _reservations("reservation-full", "The reservation has too few free slots", clears_with_time=True)
RESERVATION_NOT_READY = _reservations(
    "reservation-not-ready", "The reservation is not usable yet, or no longer", clears_with_time=True
)
RESERVATION_NOT_NAMED = _reservations(
    "reservation-not-named", "A specific reservation matches, but the workload does not name it"
)
RESERVATION_NOT_TARGETABLE = _reservations("reservation-not-targetable", "The workload names an automatic reservation")
RESERVATION_IGNORED = _reservations("reservation-ignored", "A reservation is named, but the affinity is not `specific`")
RESERVATION_MODEL = _reservations(
    "reservation-model", "The purchase model rules the reservation out, or has to be `RESERVATION_BOUND`"
)
RESERVATION_DECLINED = _reservations("reservation-declined", "The workload opts out of a reservation that matches")
RESERVATION_IDLE = _reservations("reservation-idle", "A reservation in the zone is idle, and does not make the VMs fit")
PAYING_TWICE = _reservations("paying-twice", "The VM runs on demand beside an idle reservation")
RESERVATION_ENDING = _reservations(
    "reservation-ending", "The reservation ends within 48 hours, and is half over or ends before the VM"
)
RESERVATION_ABSORBS = _reservations("reservation-absorbs", "Running VMs would take the new reservation's slots")
RESERVATION_NO_EXPIRY = _reservations("reservation-no-expiry", "The reservation bills until someone deletes it")
RESERVATION_IN_USE = _reservations("reservation-in-use", "VMs use or name the reservation")
RESERVATION_FIXED = _reservations("reservation-fixed", "Google lets nobody in this project change the reservation")
BOOKING_TERMS = _reservations("booking-terms", "Count, lead time or length is outside Google's limits")
FUTURE_DRAFT = _reservations("future-draft", "A draft books nothing until it is submitted")
FUTURE_LOCKED = _reservations("future-locked", "The future reservation can no longer be cancelled")
FUTURE_INACTIVE = _reservations("future-inactive", "The future reservation has nothing to cancel")
FUTURE_DECLINED = _reservations("future-declined", "Google did not grant the booking")
FUTURE_COMMITMENT = _reservations("future-commitment", "The draft carries a commitment, so it is not submitted")

_batch = Topic("Batch").declare
BATCH_QUOTA_PRECHECK = _batch("batch-quota-precheck", "Batch will count the job's own reservation against its quota")
BATCH_SKIP_LABEL = _batch(
    "batch-skip-label", "The label that skips that check is misplaced, is not a string, or has no reservation behind it"
)
BATCH_LOCATION = _batch("batch-location", "`allowedLocations` is malformed, outside the job's region, or spans two")
BATCH_ZONE_UNPINNED = _batch("batch-zone-unpinned", "The job may run in other zones than its reservation's")
BATCH_DRIVERS = _batch("batch-drivers", "A GPU job installs no driver")
BATCH_OLD_IMAGE = _batch("batch-old-image", "The job's image is out of support")
BATCH_BOOT_DISK = _batch(
    "batch-boot-disk", "The job sets no boot disk type, and its series cannot boot from Batch's default, `pd-balanced`"
)
BATCH_PARTIAL_FIT = _batch("batch-partial-fit", "Only some of the job's VMs fit at once")
BATCH_TASK_SIZE = _batch("batch-task-size", "A task asks for more than the machine has")
BATCH_MACHINE_TYPE = _batch("batch-machine-type", "The job has no machine type, so no reservation is sure to match")
BATCH_PLACEMENT = _batch("batch-placement", "A job with compact placement cannot consume a reservation")
BATCH_SHARED_RESERVATION = _batch("batch-shared-reservation", "Batch may not be able to consume a shared reservation")
BATCH_IMPLICIT_FLEX = _batch("batch-implicit-flex", "An A3 job queues like flex-start, at full price")
BATCH_MISPLACED_KEY = _batch("batch-misplaced-key", "A field of the job is in the wrong place")
BATCH_UNKNOWN_KEY = _batch("batch-unknown-key", "Batch has no such field")
BATCH_DUPLICATE_KEY = _batch("batch-duplicate-key", "A field is given twice")
BATCH_LONE_VALUE = _batch("batch-lone-value", "A single value stands where a list belongs")
BATCH_INVALID = _batch("batch-invalid", "A value or the structure of the job is wrong")
BATCH_EVENT = _batch("batch-event", "What Batch last said about the job")
BATCH_AGENT = _batch("batch-agent", "Batch's agent on the VM could not report back")
VM_LOST = _batch("vm-lost", "A task's VM rebooted or stopped reporting")
TIMED_OUT = _batch("timed-out", "A task ran past its time limit")
MENDED = _batch("mended", "What `submit` fixed in the job that it sent")

_gke = Topic("GKE and Vertex AI").declare
GKE_INVALID = _gke("gke-invalid", "The node pool's settings do not go together, or do not suit its cluster")
GKE_NODE_COUNT = _gke("gke-node-count", "How many nodes the pool starts with, over all its zones")
GKE_MAXIMUM = _gke("gke-maximum", "Quota or the reservation would stop the pool short of its maximum")
GKE_UPGRADE = _gke("gke-upgrade", "There would be no room for the extra nodes that an upgrade makes")
GKE_CLUSTER_LIMIT = _gke("gke-cluster-limit", "The cluster's own resource limits would stop the pool's growth")
FLAG_IGNORED = _gke("flag-ignored", "The tool does nothing with a flag, or `--emit` leaves a setting out")
VERTEX_INVALID = _gke("vertex-invalid", "A value or the structure of the custom job is wrong")
VERTEX_NOT_SHARED = _gke("vertex-not-shared", "The reservation is not shared with Vertex AI")
VERTEX_QUOTA = _gke("vertex-quota", "A job in a reservation has too little Vertex AI quota, which it may need too")
VERTEX_AVAILABILITY = _gke("vertex-availability", "Vertex AI may lack a GPU that Compute Engine has in the region")

_plans = Topic("Terraform").declare
UNKNOWN_UNTIL_APPLY = _plans("unknown-until-apply", "A value that decides is not known until the plan is applied")
NOT_UNDERSTOOD = _plans("not-understood", "The resource may use GPUs, and gpuhound cannot check it")
APPLY_FAILS = _plans("apply-fails", "The plan passes, but the provider or Google would refuse these settings")
GIVES_UP_GPUS = _plans("gives-up-gpus", "A replacement or a restart gives up GPUs that may not come back")
NEEDS_DELETION = _plans("needs-deletion", "The resource fits only once another is deleted, stopped or shrunk")
GROUP_MAXIMUM = _plans("group-maximum", "There is no room for an autoscaler's maximum, or for a rollout's extra VMs")
LINK_ASSUMED = _plans("link-assumed", "Which resource a reference was taken to mean, where the plan does not say")
PLAN_PARTIAL = _plans("plan-partial", "The plan leaves resources out, as with `-target`")

_commands = Topic("Commands and Workbench").declare
COMMAND_INVALID = _commands("command-invalid", "gcloud would refuse the flags")
GCLOUD_VERSION = _commands("gcloud-version", "The command needs another track, or a newer gcloud than 528")
SCRIPT_ASSUMED = _commands("script-assumed", "What was assumed about a script, such as the default of a variable")
WORKBENCH_REGION = _commands("workbench-region", "The zone is outside the workspace's region")
WORKBENCH_RESERVATION = _commands("workbench-reservation", "No app can consume the reservation")
WORKSPACE_UNKNOWN = _commands("workspace-unknown", "The workspace's region is not known")

_creating = Topic("Creating and changing").declare
STOCKOUT = _creating("stockout", "The zone has no capacity now")
FREE_TRIAL = _creating("free-trial", "The billing account is a free trial, which gets no GPUs")
NO_ACCELERATORS = _creating("no-accelerators", "The project may not use accelerators at all")
NO_DRIVER = _creating("no-driver", "The VM has no working NVIDIA driver")
SCALE_UP = _creating("scale-up", "GKE adds no node for a pod, for a cause other than quota, stock or a reservation")
PREEMPTED = _creating("preempted", "A Spot VM was preempted")
LOCATION_POLICY = _creating("location-policy", "A policy forbids the region or zone")
ORG_POLICY = _creating("org-policy", "An organization policy forbids part of the request")
SUBNET = _creating("subnet", "The network or subnet is missing, is in another region, or is out of addresses")
NO_NAT = _creating("no-nat", "The VM has neither an external address nor Cloud NAT, so it cannot reach the internet")
IMAGE = _creating(
    "image", "The image or family is missing, obsolete, larger than the disk, or does not suit the machine"
)
DISK = _creating("disk", "A disk to attach is missing, elsewhere or in use, or a disk's key is in another region")
SETTING_CHOSEN = _creating("setting-chosen", "Only one value of a setting is allowed, and it was taken")
ALREADY_EXISTS = _creating("already-exists", "The name is taken by something else")
VM_NOT_RUNNING = _creating("vm-not-running", "The VM exists but is not running")
TIME_LIMIT = _creating(
    "time-limit", "The VM's time limit is out of range, has passed, deletes it, or is not the one that was asked for"
)
START_BARRED = _creating("start-barred", "Google has barred the VM from starting, or a copy of it is running")
LOCAL_SSD = _creating("local-ssd", "What is on the VM's local SSD is lost, or cannot be kept")
DELETION_PROTECTED = _creating("deletion-protected", "The VM is protected against deletion")
VM_MANAGED = _creating("vm-managed", "Something else manages the VM, such as an instance group, GKE or Terraform")
NOT_COPIED = _creating("not-copied", "A move leaves this behind. As an error, the VM cannot be moved without it")
LEFT_BEHIND = _creating("left-behind", "A stopped VM's disks, or snapshots, remain and bill")
PLAN_OUTDATED = _creating("plan-outdated", "What the plan showed has changed, or its time has passed")
OUTCOME_UNKNOWN = _creating("outcome-unknown", "The result of a request could not be determined")

_calls = Topic("Calls to Google").declare
PERMISSION = _calls("permission", "A permission is missing")
UNAUTHENTICATED = _calls("unauthenticated", "Google did not accept the credentials")
SERVICE_ACCOUNT = _calls("service-account", "The service account cannot be used")
API_DISABLED = _calls("api-disabled", "The API is turned off in the project")
BILLING_DISABLED = _calls("billing-disabled", "The project has no billing account")
NOT_FOUND = _calls("not-found", "Something that the request names does not exist")
BAD_REQUEST = _calls("bad-request", "Google rejects the request as invalid")
RATE_LIMIT = _calls("rate-limit", "Too many calls in one minute")
SERVER_ERROR = _calls("server-error", "Google had an internal error")
NETWORK = _calls("network", "Google could not be reached")
UNRECOGNISED = _calls("unrecognised", "gpuhound does not know the error. Read Google's own message")

UNDECIDED = (UNREADABLE, REGION_ACCESS, FORCED, RANDOM_ZONES, UNKNOWN_UNTIL_APPLY, NOT_UNDERSTOOD)
"""A warning with one of these makes the verdict unknown."""
