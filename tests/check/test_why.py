import pytest

from tests.check.inputs import LABEL, REGION, T4_POLICY, ZONE, differing, job, occupy, t4_pool, verdict
from tests.support import T4

WHY_JOB = f"why job --location {REGION}"
DELAY = (
    "Quota checking process decided to delay scheduling for the job j-1 due to inadequate quotas "
    "[Quota: NVIDIA_T4_GPUS, limit: 1, usage: 1, wanted: 1.]"
)
STOCKOUT = "VM in Managed Instance Group meets error: Batch Error: code - CODE_GCE_ZONE_RESOURCE_POOL_EXHAUSTED"


def test_a_vm_and_its_reservation_name_each_other(cli, project):
    t4_pool(project, 2)
    occupy(project)
    project.add_vm("stray", ZONE, "n1-standard-8", T4, 1)
    assert cli.json("why vm user").json["reservation"] == "pool"
    stray = cli.json("why vm stray")
    assert differing(stray) == {"machine_type": ("n1-standard-8", "n1-highcpu-8")}
    assert ("paying-twice" in stray.codes, "--use-reservation" in stray.out) == (True, False)
    pool = cli.json("why reservation pool")
    assert pool.json["summary"] == "1 of 2 slots in use, by user."
    assert {each["vm"] for each in pool.findings()} == {"stray"}


def test_a_vm_that_does_not_report_its_reservation_is_placed_by_its_shape(cli, project):
    t4_pool(project, specific=False)
    occupy(project).consumed = None
    assert cli.json("why vm user").json["reservation"] == "pool"
    assert "by user." in cli("why reservation pool").text
    occupy(project, "rival")
    assert verdict(cli.json("why vm user")) == (3, "unknown")


def test_a_stopped_vm_can_start_while_its_slot_is_free(cli, project):
    t4_pool(project)
    project.add_vm("asleep", ZONE, "n1-highcpu-8", T4, 1, "TERMINATED", reservation="pool")
    assert verdict(cli.json("why vm asleep")) == (0, "reserved")
    assert cli.json("why reservation pool").codes == {"vm-not-running"}
    occupy(project)
    blocked = cli.json("why vm asleep")
    assert (blocked.status, "reservation-full" in blocked.codes) == (1, True)


@pytest.mark.parametrize("line", ["why vm nobody", "why reservation nobody", f"{WHY_JOB} nobody"])
def test_a_name_that_does_not_exist_is_bad_input(cli, project, line):
    result = cli(line)
    assert (result.status, "nobody" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "labels", "setting"),
    [
        ("train", {}, "--fix"),
        ("nf-1a2b3c", {}, "resourceLabels"),
        ("align", {"dsub-version": "v0-5-2"}, "--label"),
        ("call", {"cromwell-workflow-id": "c-1"}, "google_labels"),
    ],
)
def test_a_job_held_by_its_own_reservation_gets_its_makers_setting(cli, project, name, labels, setting):
    t4_pool(project, specific=False)
    project.add_job(name, REGION, job(T4_POLICY, labels=labels), "QUEUED", [DELAY])
    result = cli.json(WHY_JOB, name)
    (found,) = result.findings("batch-quota-precheck")
    assert (result.status, LABEL in found["remedy"], setting in found["remedy"]) == (1, True, True)


def test_the_same_event_without_a_reservation_is_a_real_shortage(cli, project):
    project.add_job("train", REGION, job(T4_POLICY), "QUEUED", [DELAY])
    result = cli.json(f"why job projects/acme-ml/locations/{REGION}/jobs/train")
    assert ("quota-short" in result.codes, LABEL in result.out) == (True, False)
    project.set_quota("NVIDIA_T4_GPUS", 1)
    assert verdict(cli.json(WHY_JOB, "train")) == (0, "fits")


def test_a_job_is_not_blamed_for_the_slot_that_its_own_vm_holds(cli, project):
    t4_pool(project)
    occupy(project)
    project.add_job("train", REGION, job(), "SCHEDULED", [DELAY])
    result = cli.json(WHY_JOB, "train")
    assert (result.status, result.findings()) == (0, [])


@pytest.mark.parametrize(
    ("state", "events", "codes", "status"),
    [
        ("SCHEDULED", [STOCKOUT], {"stockout"}, 1),
        ("FAILED", [STOCKOUT, "Task failed with exit code 50001."], {"preempted"}, 1),
        ("FAILED", [DELAY, "Task failed with exit code 7."], {"batch-event"}, 3),
        ("FAILED", ["Batch Error: code - CODE_NEW_KIND", "Job state is set to FAILED"], {"batch-event"}, 3),
        ("SUCCEEDED", [STOCKOUT], set(), 0),
    ],
)
def test_events_give_the_cause_that_still_stands(cli, project, state, events, codes, status):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    project.add_job("train", REGION, job(T4_POLICY), state, events)
    result = cli.json(WHY_JOB, "train")
    assert (result.codes - {"gpu-retiring"}, result.status) == (codes, status)
    assert "Job state is set" not in result.out


def test_events_are_explained_even_where_compute_cannot_be_read(cli, cloud, project):
    project.add_job("train", REGION, job(), "QUEUED", [DELAY])
    cloud.fail("compute.*", "permission")
    assert cli.json(WHY_JOB, "train").codes == {"batch-quota-precheck"}


@pytest.mark.parametrize(
    ("text", "code", "remedy"),
    [
        (DELAY, "batch-quota-precheck", LABEL),
        (
            r'{"message": "Quota \u0027NVIDIA_L4_GPUS\u0027 exceeded. Limit: 1.0 in region us-east4."}',
            "quota-short",
            "l4",
        ),
        (
            "Quota 'GPUS_PER_GPU_FAMILY' exceeded.  Limit: 0.0 in region us-east4.\n  gpu_family: NVIDIA_H100",
            "quota-short",
            "request h100-80gb --more N --region us-east4",
        ),
        ("Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'", "rate-limit", "again"),
        ("Required 'compute.instances.create' permission for 'projects/lab-space/zones/z'", "permission", "lab-space"),
        ("Constraint constraints/compute.vmExternalIpAccess violated", "org-policy", "--no-address"),
        ("No VM has agent reporting correctly within time window", "batch-agent", "agentReporter"),
    ],
)
def test_a_pasted_error_needs_no_project_or_credentials(cli, cloud, monkeypatch, text, code, remedy):
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    (found,) = cli.json("why error", stdin=text).findings()
    assert (found["code"], remedy in found["remedy"], list(cloud.requests)) == (code, True, [])


def test_an_unknown_error_is_not_guessed_at(cli):
    assert [cli("why error", text).status for text in ("high_availability is off", " ")] == [3, 2]
