"""`why error` names the cause of an error however it is wrapped, and a fix that uses what the text tells."""

import json
import textwrap

import pytest

import gpuhound
from gpuhound.model.refusals.failures import Cause, _known_errors, classify
from tests.support import sent

L4_QUOTA = "Quota 'NVIDIA_L4_GPUS' exceeded.  Limit: 1.0 in region us-west1."
VERTEX = "The following quota metrics exceed quota limits: aiplatform.googleapis.com/custom_model_training_"
POD = "Node scale up in zones us-west1-a associated with this pod failed: {}. Pod is at risk of not being scheduled."
NO_SCALE_UP = "pod didn't trigger scale-up: 2 node(s) didn't match Pod's node affinity/selector"
NOT_FOUND = "The resource 'projects/{}' was not found"
RUN_LIMIT = "max-run-duration for given provisioning model is not supported without an instance termination action"
# The text, its code, and what the answer has to say.
ERRORS = [
    (
        "Your billing account is currently in the free tier where non-TPU accelerators are not available.",
        "free-trial",
        "Upgrade",
    ),
    ("Accelerators are not supported for this project.", "no-accelerators", "another project"),
    (L4_QUOTA, "quota-short", "quota request l4 --more N --region us-west1"),
    (
        "Quota PREEMPTIBLE_NVIDIA_T4_GPUS exceeded. Limit: 2 in zone asia-east1-c",
        "quota-short",
        "t4 --more N --region asia-east1 --spot",
    ),
    ("Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally.", "quota-short", "No zone can work"),
    (VERTEX + "nvidia_a100_80gb_gpus", "quota-short", "a100-80gb --more N --region REGION --vertex"),
    (VERTEX + "preemptible_nvidia_t4_gpus", "quota-short", "t4 --more N --region REGION --spot --vertex"),
    (VERTEX + "preemptible_cpus", "quota-short", "Free some custom_model_training_preemptible_cpus"),
    (
        "The following quotas are exceeded: CustomModelServingA10080GBGPUsPerProjectPerRegion",
        "quota-short",
        "iam-admin/quotas",
    ),
    (
        "Quota failure for project lab. The request for 4 T4 accelerators exceeds the allowed maximum of 0",
        "quota-short",
        "ml.googleapis.com",
    ),
    (
        'Insufficient regional quota to satisfy request for resource: "IN_USE_ADDRESSES".',
        "quota-short",
        "Free some IN_USE_ADDRESSES",
    ),
    (POD.format("GCE quota exceeded"), "quota-short", "gpuhound quota --region us-west1"),
    (
        "inadequate quotas [Quota: NVIDIA_T4_GPUS, limit: 1, usage: 1, wanted: 1.]",
        "batch-quota-precheck",
        "goog-batch-skip",
    ),
    ("RESOURCE_OPERATION_RATE_EXCEEDED", "rate-limit", "in a minute"),
    (POD.format("GCE out of resources"), "stockout", "out of stock"),
    ("A g2-standard-8 VM instance is currently unavailable in the us-west1-a zone.", "stockout", "find l4"),
    (
        "Error waiting for Creating Reservation: The zone 'us-west1-a' does not have enough resources available",
        "stockout",
        "find",
    ),
    ("Resources are insufficient in region: us-west1. Please try a different region.", "stockout", "whole region"),
    ("503 Machine type temporarily unavailable", "stockout", "another region"),
    ("VM_MIN_COUNT_NOT_REACHED", "unrecognised", "operations list"),
    (
        NOT_FOUND.format("acme-ml/zones/us-west1-c/acceleratorTypes/nvidia-tesla-p100"),
        "not-offered",
        "zones p100 --project acme-ml",
    ),
    ("Machine type with name 'a3-highgpu-8g' does not exist in zone 'us-west2-a'.", "not-offered", "zones h100-80gb"),
    ('Accelerator type "nvidia-l4" does not exist in zone us-west4-b.', "not-offered", "--node-locations"),
    ('INVALID_ARGUMENT: Machine type "a2-ultragpu-1g" is not supported.', "not-offered", "zones a100-80gb"),
    ("Instances with guest accelerators do not support live migration.", "maintenance-policy", "on_host_maintenance"),
    ("the instance has to specify the same resource policy as the reservation.", "reservation-mismatch", "placement"),
    (POD.format("Reservation incompatible with node group"), "reservation-mismatch", "check FILE"),
    (POD.format("Invalid Reservation"), "reservation-mismatch", "reservations show"),
    (POD.format("Reservation capacity exceeded"), "reservation-full", "why reservation"),
    (POD.format("Any affinity reservations no capacity"), "reservation-full", "automatic"),
    (
        "Specified reservation 'pool' does not have available resources for the request.",
        "reservation-full",
        "why reservation pool",
    ),
    (
        'specific reservation "pool" is insufficient for node pool "gpu" at zone "us-west1-a"',
        "reservation-full",
        "or it differs",
    ),
    (POD.format("Reservation not found or incorrectly shared"), "reservation-not-found", "projects/OWNER"),
    (
        'reservation "pool" not found for node pool "gpu" at zone "us-west1-a".',
        "reservation-not-found",
        "projects/OWNER",
    ),
    (POD.format("Reservation not ready"), "reservation-not-ready", "future"),
    (
        "reservation 'pool' in project 'lab' is unusable, SpecificReservationRequired is not enabled",
        "reservation-not-targetable",
        "=any",
    ),
    (
        "Instances consuming DENSE reservations must use provisioningModel RESERVATION_BOUND.",
        "reservation-model",
        "--provisioning-model",
    ),
    (
        "Queued_provisioning requires reservation affinity to be set to none",
        "reservation-model",
        "consume_reservation_type",
    ),
    (f"Batch Error: code - CODE_GCE_BAD_REQUEST, description - {RUN_LIMIT}", "reservation-model", "NO_RESERVATION"),
    (RUN_LIMIT, "bad-request", "--instance-termination-action"),
    (
        "You cannot specify a termination action for a VM instance that has the standard provisioning model",
        "bad-request",
        "--max-run-duration",
    ),
    ("Updating 'sourceMachineImage' is not supported", "bad-request", "set-scheduling"),
    (
        "Location ZONE:us-west1-a violates constraint constraints/gcp.resourceLocations on it",
        "location-policy",
        "another region",
    ),
    ('Operation denied by custom org policy: ["customConstraints/custom.noGpus": "No"]', "org-policy", "custom.noGpus"),
    ("Request is prohibited by organization's policy.", "org-policy", "VPC Service Controls"),
    (
        "Shared reservation can not be created in this project for your organization.",
        "org-policy",
        "sharedReservationsOwner",
    ),
    ("Scratch disks are not supported for CMEK.", "org-policy", "without local SSD"),
    ("The referenced network resource cannot be found.", "subnet", "list-usable"),
    (
        "Network interface must specify a subnet if the network resource is in custom subnet mode.",
        "subnet",
        "custom mode",
    ),
    ("Cross-project references for this resource are not allowed.", "subnet", "projects/HOST"),
    (POD.format("IP space exhausted"), "subnet", "no free addresses"),
    ("The referenced subnetwork resource cannot be found.", "subnet", "--subnet REGION=NAME"),
    (
        NOT_FOUND.format("deeplearning-platform-release/global/images/family/tf-latest-gpu"),
        "image",
        "--image-family=common-cu",
    ),
    ("Disk cannot be smaller than the chosen image (40.0 GB).", "image", "at least 40 GB"),
    ("Requested disk size cannot be smaller than the image size (50 GB)", "image", "--boot-disk-size=50GB"),
    (
        "Requested boot disk architecture (X86_64) is not compatible with machine type architecture (ARM64).",
        "image",
        "image for ARM64",
    ),
    ("NicType can only be set to GVNIC on instances with GVNIC GuestOsFeature", "image", "gVNIC"),
    ("Shielded VM Config can only be set when using a UEFI-compatible disk.", "image", "UEFI_COMPATIBLE"),
    ("The resource 'projects/acme-ml/zones/us-west1-a/disks/vm' already exists", "already-exists", "another name"),
    (
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
        "no-driver",
        "--image-family=ubuntu-acc",
    ),
    ("GPU driver auto installation is disabled.", "no-driver", "gke-gpu-driver-version"),
    ('could not select device driver "" with capabilities: [[gpu]].', "batch-drivers", "installGpuDrivers"),
    ("allowed locations must be in the same region as the resource.", "batch-location", "--location"),
    ("No VM has agent reporting correctly within time window", "batch-agent", "agentReporter"),
    ("Task failed with exit code 50001.", "preempted", "maxRetryCount"),
    ("Task failed with exit code 50003.", "vm-lost", "maxRetryCount"),
    ("Task failed with exit code 50005.", "timed-out", "maxRunDuration"),
    ("Unable to parse config file: line 3", "batch-invalid", "check FILE"),
    (
        "Cannot use default machine type (e2-medium) with GPUs; choose a different machine type.",
        "invalid-shape",
        "--machine-type",
    ),
    (
        'The allowed numbers of accelerator "NVIDIA_T4" to use with machine type "n1-standard-8" are: [1, 2, 4].',
        "invalid-shape",
        "1, 2, 4",
    ),
    ('Accelerator "NVIDIA_TESLA_T4" is not supported for machine type "e2-standard-8"', "invalid-shape", "find t4"),
    (
        "Both `accelerator_type` and `accelerator_count` should be specified or none.",
        "invalid-shape",
        "acceleratorCount",
    ),
    ("Found invalid value of [accelerator-type]", "invalid-shape", "NVIDIA_L4"),
    ("[denied by autogke-gpu-limitation]", "invalid-shape", "gke-accelerator"),
    ("[denied by autogke-pod-limit-constraints]", "invalid-shape", "Init containers"),
    ("no.scale.up.nap.pod.gpu.request.invalid", "invalid-shape", "gpuhound types"),
    ("INVALID_ARGUMENT: Accelerator field is invalid.", "invalid-shape", "check FILE"),
    ('Some nodes in node group "gpu" failed to appear in time', "scale-up", "operations list"),
    (f"{NO_SCALE_UP}, 1 in backoff after failed scale-up", "scale-up", "earlier failure"),
    (f"{NO_SCALE_UP}, 1 max node group size reached", "scale-up", "--max-nodes"),
    (NO_SCALE_UP, "scale-up", "node selectors"),
    ("no.scale.up.nap.pod.gpu.no.limit.defined", "scale-up", "--max-accelerator"),
    ("no.scale.up.nap.ccc.not.found", "scale-up", "ComputeClass"),
    ("no.scale.up.nap.disabled", "scale-up", "auto-provisioning"),
    ("0/1 nodes are available: 1 Insufficient nvidia.com/gpu.", "scale-up", "Recreate"),
    ("Cannot specify --reservation for --reservation-affinity=any.", "command-invalid", "=specific"),
    ("The resource 'a@lab.example' of type 'serviceAccount' was not found.", "service-account", "--no-service-account"),
    ("CODE_SERVICE_ACCOUNT_MISMATCH", "service-account", "template"),
    ("Compute Engine API has not been used in project 1 before", "api-disabled", "services enable"),
    ("This API method requires billing to be enabled.", "billing-disabled", "billing projects link"),
    ("Request had insufficient authentication scopes.", "permission", "cloud-platform"),
    ("Required 'Alpha Access' permission for 'Compute API'", "permission", "Leave `alpha` out"),
    (
        "Required 'compute.disks.create' permission for 'projects/acme-ml'",
        "permission",
        "compute.disks.create on acme-ml",
    ),
    ("Request had invalid authentication credentials.", "unauthenticated", "auth login"),
    ("CODE_GCE_QUOTA_EXCEEDED", "quota-short", "quota request GPU"),
    ("CODE_GCE_RESOURCE_NOT_FOUND", "not-found", "Check the name"),
    ("INVALID_FIELD_VALUE,BACKEND_ERROR", "bad-request", "Fix the field"),
]


def in_terraform(text):
    body = f"Error: Error creating instance: googleapi: Error 400: {text}"
    lines = [*textwrap.wrap(body, 60, break_on_hyphens=False, break_long_words=False), ""]
    lines += [
        "  with google_compute_instance.STOCKOUT,",
        '  on main.tf line 1, in resource "google_compute_instance" "STOCKOUT":',
        '   1: resource "google_compute_instance" "STOCKOUT" {',
    ]
    return "╷\n" + "".join(f"\x1b[31m│\x1b[0m {line}\r\n" for line in lines) + "╵"


WRAPPINGS = [
    str,
    in_terraform,
    lambda text: json.dumps({"error": {"message": text}}),
    lambda text: "- description: '" + text.replace("'", "''") + "'",
]


@pytest.mark.parametrize(("text", "code", "said"), ERRORS, ids=[f"{code}:{said}" for _, code, said in ERRORS])
def test_an_error_has_one_answer_in_every_wrapping(text, code, said):
    (found,) = {gpuhound.why.error(wrap(text)).findings for wrap in WRAPPINGS}
    (finding,) = found
    assert finding.code == code
    assert said in f"{finding.message} {finding.remedy}"
    assert "$" not in finding.remedy


def test_every_known_error_has_an_example():
    seen = {next(known for known in _known_errors() if known.seen_in(text)) for text, _, _ in ERRORS}
    assert seen == set(_known_errors())


def test_each_quota_in_one_error_has_its_own_finding():
    text = " ".join(
        f'({number}) insufficient regional quota to satisfy request: resource "{metric}": '
        f"request requires '{needed}.0' and is short '1.0'. "
        f"project has a quota of '{limit}.0' with '{free}.0' available."
        for number, metric, needed, limit, free in [(1, "CPUS", 25, 32, 24), (2, "NVIDIA_T4_GPUS", 3, 2, 2)]
    )
    cpus, gpus = gpuhound.why.error(text).findings
    assert (cpus.metric, cpus.limit, cpus.usage, cpus.needed) == ("CPUS", 32, 8, 25)
    assert (gpus.metric, gpus.limit, gpus.usage, "t4 --more 3" in gpus.remedy) == ("NVIDIA_T4_GPUS", 2, 0, True)


@pytest.mark.parametrize(
    "name", ["reservation", "my-reservation", "globally", "insufficientcapacity", "reason-stockout", "train-run1-a"]
)
@pytest.mark.parametrize("text", [L4_QUOTA, "The zone 'us-west1-a' does not have enough resources available", "Odd."])
def test_a_vms_name_changes_nothing(name, text):
    named, plain = (gpuhound.why.error(f"Instance '{each}' creation failed: {text}") for each in (name, "vm"))
    assert named == plain


@pytest.mark.parametrize("value", [text for text, _, _ in ERRORS if "'." not in text])
def test_a_value_that_google_repeats_changes_nothing(value):
    failure = classify(f"Invalid value for field 'resource.description': '{value}'. Too long.", status=400)
    assert (failure.cause, failure.meaning, failure.metric) == (Cause.BAD_REQUEST, "", None)


def test_the_project_of_a_public_image_is_not_taken_for_the_users():
    text = "Required 'compute.images.useReadOnly' permission for 'projects/debian-cloud/global/images/x'"
    assert "--project debian-cloud" not in gpuhound.why.error(f"{text}; {L4_QUOTA}").findings[0].remedy


def test_a_launch_ends_at_a_free_trial_even_with_time_to_wait(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.free_trial = True
    result = cli.json("launch vm --gpu l4 --region '*' --wait 1h --for 1h --yes")
    assert (result.status, result.codes, len(sent(cloud, "instances.insert"))) == (1, {"free-trial"}, 1)


def test_the_remedy_names_the_project_that_was_given(cli):
    text = "Quota 'NVIDIA_L4_GPUS' exceeded. Limit: 1.0 in region us-east4."
    assert cli.json("why error --project lab-one", text).findings()[0]["command"][-2:] == ["--project", "lab-one"]
