"""What is answered for custom jobs, with the failures that people have reported."""

import pytest

from tests.support import changes
from tests.vertex.jobs import CREATE, PATH, REGION, ZONE, job, pool

METRIC = "aiplatform.googleapis.com/custom_model_training_"
T4 = {"machine": "n1-standard-4", "gpu": "NVIDIA_TESLA_T4"}


def errors(result):
    deciding = result.json["findings"] + [each for best in result.json["options"][:1] for each in best["findings"]]
    return {each["code"] for each in deciding if each["severity"] == "error"}


def test_a_short_quota_is_named_with_its_service_and_with_what_has_room(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    project.set_vertex_quota("nvidia_t4_gpus", 4)
    project.set_vertex_quota("preemptible_nvidia_l4_gpus", 1)
    result = check(job())
    assert result.json["verdict"] == "blocked"
    assert {each["metric"] for each in result.findings("quota-short")} == {f"{METRIC}nvidia_l4_gpus"}
    assert result.findings("alternative")[0]["message"].endswith("room for 4 x t4, 1 x l4 as Spot or flex-start.")


def test_compute_quota_does_not_count(check, project):
    project.set_quota("NVIDIA_T4_GPUS", 4)
    project.set_quota("GPUS_ALL_REGIONS", 0)
    project.set_vertex_quota("nvidia_t4_gpus", 12)
    result = check(job(pool(**T4), pool(**T4, replicas=6)))
    assert (result.json["verdict"], result.json["vms"]) == ("fits", 7)
    assert "vertex-availability" in result.codes


@pytest.mark.parametrize(("limit", "verdict"), [(7, "blocked"), (8, "fits"), (-1, "fits")])
def test_the_pools_and_what_is_in_use_add_up(check, project, limit, verdict):
    project.set_vertex_quota("nvidia_l4_gpus", limit, REGION, used=3)
    project.set_vertex_quota("nvidia_l4_gpus", 99, "us-east4", used=99)
    result = check(job(pool(), pool("g2-standard-24", count=2, replicas=2), {}, pool("n1-highcpu-16", None, None)))
    assert result.json["verdict"] == verdict
    assert {(each["usage"], each["needed"]) for each in result.findings("quota-short")} == (
        set() if verdict == "fits" else {(3, 5)}
    )


@pytest.mark.parametrize("strategy", ["SPOT", "FLEX_START", 4])
def test_preemptible_jobs_never_fall_back_to_standard_quota(check, project, strategy):
    project.set_vertex_quota("nvidia_l4_gpus", 8)
    assert check(job(strategy=strategy)).json["verdict"] == "blocked"
    project.set_vertex_quota("preemptible_nvidia_l4_gpus", 1)
    assert check(job(strategy=strategy)).json["verdict"] == "fits"


def test_spot_cpus_block_and_the_project_may_not_ask_for_more(check, cli, cloud, project):
    project.set_vertex_quota("preemptible_nvidia_t4_gpus", 1)
    project.set_vertex_quota("preemptible_cpus", 1)
    project.quota_eligible = False
    result = check(job(pool(**T4), strategy="SPOT"))
    short = result.findings("quota-short")[0]
    assert (result.json["verdict"], short["metric"]) == ("blocked", f"{METRIC}preemptible_cpus")
    asked = cli("", *short["command"][1:], "--email", "me@example.com", "--yes")
    assert asked.status == 1 and "NOT_ENOUGH_USAGE_HISTORY" in asked.text and not changes(cloud)


@pytest.mark.parametrize("strategy", [None, "SPOT"])
def test_the_remedy_asks_for_enough_once(check, cli, project, strategy):
    name = "preemptible_nvidia_l4_gpus" if strategy else "nvidia_l4_gpus"
    project.set_vertex_quota(name, 1, REGION, used=1)
    project.set_vertex_quota("g2_cpus", 8)
    text = job(pool(), pool(replicas=2), strategy=strategy)
    command = (*check(text).findings("quota-short")[0]["command"][1:], "--email", "me@example.com", "--yes")
    first, again = cli("", *command), cli("", *command)
    assert (first.status, again.status) == (0, 0) and "spot-fallback-ends" not in first.text
    assert "pending already" in again.text
    assert sorted(each.preferred for each in project.preferences) == ([4] if strategy else [4, 24])
    assert len(cli.json("quota requests").json["quota_requests"]) == len(project.preferences)
    for each in project.preferences:
        project.decide_preference(each.name, each.preferred)
    assert check(text).json["verdict"] == "fits"


@pytest.mark.parametrize(
    ("api", "limit", "verdict"),
    [("monitoring", 0, "blocked"), ("monitoring", 8, "unknown"), ("cloudquotas", 8, "unknown")],
)
def test_what_cannot_be_read_is_not_zero(check, project, api, limit, verdict):
    project.set_vertex_quota("nvidia_l4_gpus", limit)
    project.disabled_apis.add(api)
    assert check(job()).json["verdict"] == verdict


def test_a_gpu_whose_quota_google_does_not_list_is_unknown(check):
    assert check(job(pool("g4-standard-48", "NVIDIA_RTX_PRO_6000"))).json["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("wrong", "code", "said"),
    [
        (pool("n1-standard-4", "NVIDIA_TESLA_K80"), "not-offered", "retired"),
        (pool(count=None), "vertex-invalid", "acceleratorCount to 1"),
        (pool(gpu=None), "vertex-invalid", "Add acceleratorType"),
        (pool("e2-standard-8", "NVIDIA_TESLA_T4"), "invalid-shape", "N1"),
        (pool("n1-standard-1", "NVIDIA_TESLA_T4"), "invalid-shape", "n1-standard-4"),
        (pool(count=8), "invalid-shape", "comes with 1"),
        (pool(gpu="NVIDIA_TESLA_L4_24TH"), "vertex-invalid", "Write NVIDIA_L4."),
        (pool("a2-ultragpu-1g", "nvidia-a100-80gb"), "vertex-invalid", "Write NVIDIA_A100_80GB."),
        (pool() | {"replicaCont": 9}, "vertex-invalid", "Did you mean replicaCount?"),
        (pool() | {"acceleratorCount": 2}, "vertex-invalid", "MachineSpec"),
        (pool(replicas="many"), "vertex-invalid", "whole number"),
        (pool(machine=None), "vertex-invalid", "machineType"),
    ],
)
def test_a_pool_that_vertex_ai_refuses(check, project, wrong, code, said):
    for gpu in ("l4", "t4", "a100_80gb"):
        project.set_vertex_quota(f"nvidia_{gpu}_gpus", 99)
    result = check(job(wrong))
    assert code in errors(result) and said in result.out


def test_a_region_in_which_no_zone_has_the_gpu_blocks(check, project):
    project.set_vertex_quota("nvidia_l4_gpus", 9)
    assert errors(check(job(), "--region us-east5")) == {"not-offered"}


@pytest.mark.parametrize(
    "doubtful",
    [pool("a3-highgpu-1g", "NVIDIA_H100_80GB"), pool("n1-standard-64", "NVIDIA_TESLA_T4"), pool(gpu=None, count=None)],
)
def test_what_is_only_inferred_warns(check, project, doubtful):
    for gpu in ("l4", "t4", "h100"):
        project.set_vertex_quota(f"nvidia_{gpu}_gpus", 1)
    result = check(job(doubtful))
    assert result.json["verdict"] == "fits" and "warning" in {each["severity"] for each in result.findings()}


@pytest.mark.parametrize("text", [job(pool("cloud-tpu", "TPU_V3", 8)), job(persistentResourceId="held")])
def test_what_is_not_checked_is_unknown(check, text):
    assert check(text).json["verdict"] == "unknown"


@pytest.mark.parametrize("affinity", [PATH, "any"])
def test_a_slot_is_reserved_and_no_quota_beside_it_warns(check, project, affinity):
    project.add_reservation("lab", ZONE, "g2-standard-8", count=2, specific=affinity != "any", open_to_services=True)
    result = check(job(pool(reservation=affinity), pool(reservation=affinity)))
    assert result.json["verdict"] == "reserved" and "vertex-quota" in result.codes
    assert check(job(pool(reservation=affinity), pool(replicas=2, reservation=affinity))).json["verdict"] == "blocked"


@pytest.mark.parametrize(("affinity", "verdict"), [(PATH, "blocked"), ("any", "fits")])
def test_a_reservation_that_is_not_shared_with_vertex_ai(check, project, affinity, verdict):
    project.set_vertex_quota("nvidia_l4_gpus", 1)
    project.add_reservation("lab", ZONE, "g2-standard-8", specific=affinity != "any")
    result = check(job(pool(reservation=affinity)))
    assert result.json["verdict"] == verdict and ("paying-twice" in result.codes) is (verdict == "fits")
    assert f"update lab --zone {ZONE} --reservation-sharing-policy ALLOW_ALL" in result.out


@pytest.mark.parametrize("specific", [True, False])
def test_a_job_with_no_affinity_pays_twice_until_it_is_fixed(check, project, specific):
    project.set_vertex_quota("nvidia_l4_gpus", 2)
    project.add_reservation("lab", ZONE, "g2-standard-4", count=2, specific=specific, open_to_services=True)
    text = "# mine\n" + job(pool(), pool(), pool("n1-highcpu-16", None, None)).replace("\n", "\r\n")
    assert "paying-twice" in check(text).codes
    fixed = check(text, "--use-reservation lab --fix")
    assert sorted(each["verdict"] for each in fixed.json["options"]) == ["fits", "reserved", "reserved"]
    after = check.path.read_bytes().decode()
    assert after.startswith("# mine\n") and after.count(PATH if specific else "ANY_RESERVATION") == 2


def test_a_bare_name_is_completed(check, project):
    project.add_reservation("lab", ZONE, "g2-standard-8", specific=True, open_to_services=True)
    text = job(pool(reservation="lab"))
    assert check(text, "--fix").json["verdict"] == "reserved"
    assert check.path.read_text() == text.replace("- lab", f"- {PATH}")


@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [
        (job(pool(reservation=PATH), strategy="FLEX_START"), "", "reservation-model"),
        (job(pool(reservation=PATH), strategy="SPOT"), "", "reservation-model"),
        (job(pool(reservation=PATH)), "--region us-east4", "vertex-invalid"),
        (job(pool("g2-standard-4", reservation=PATH)), "", "reservation-mismatch"),
        (job(pool(reservation=f"{PATH}x")), "", "reservation-not-found"),
    ],
)
def test_a_reservation_that_the_job_cannot_use(check, project, text, flags, code):
    project.add_reservation("lab", ZONE, "g2-standard-8", specific=True, open_to_services=True)
    assert errors(check(text, flags)) == {code}


def test_the_flag_drops_the_files_reservation_and_keeps_its_scheduling(check, cli, project):
    project.set_vertex_quota("nvidia_l4_gpus", 1)
    project.add_reservation("lab", ZONE, "g2-standard-8", specific=True, open_to_services=True)
    check(job(pool(reservation=PATH)))
    command = f"check -- {CREATE} --config {check.path}"
    flag = " --worker-pool-spec machine-type=g2-standard-8,accelerator-type=NVIDIA_L4,container-image-uri=img"
    assert cli.json(command).json["verdict"] == "reserved"
    dropped = cli.json(command + flag)
    assert dropped.json["verdict"] == "fits" and {"reservation-ignored", "paying-twice"} <= dropped.codes
    check(job(strategy="SPOT"))
    assert cli.json(command + flag).json["verdict"] == "blocked"


def test_a_whole_job_is_read_but_is_no_config_for_gcloud(check, cli, project):
    project.set_vertex_quota("nvidia_l4_gpus", 1)
    whole = "displayName: x\njobSpec:\n" + "".join(f"  {line}\n" for line in job().splitlines())
    assert check(whole).json["verdict"] == "fits"
    assert errors(cli.json(f"check -- {CREATE} --config {check.path}")) == {"vertex-invalid"}


def test_each_finding_has_the_line_of_its_own_pool(check, project):
    project.set_vertex_quota("nvidia_l4_gpus", 99)
    text = job(pool(), pool(count=2))
    assert check(text).findings("invalid-shape")[0]["line"] == text.splitlines().index("    acceleratorCount: 2") + 1


def test_the_region_is_gclouds_unless_given(check, cli, monkeypatch):
    check(job())
    assert cli("check", check.path).status == 2
    monkeypatch.setenv("CLOUDSDK_AI_REGION", "us-east4")
    assert cli.json("check", check.path).findings("quota-short")[0]["region"] == "us-east4"


@pytest.mark.parametrize("shared", [True, False])
def test_a_reservation_in_another_region_needs_the_job_submitted_there(check, project, shared):
    project.set_vertex_quota("nvidia_l4_gpus", 1)
    project.add_reservation("lab", "us-east4-a", "g2-standard-8", open_to_services=shared)
    result = check(job(pool(reservation="any")))
    assert result.findings("reservation-mismatch")[0]["remedy"].startswith("Submit it to us-east4")
    assert "vertex-not-shared" not in result.codes
    assert not check(job(pool())).codes & {"paying-twice", "reservation-mismatch"}  # it asks for no reservation


def test_what_is_said_of_several_pools_is_said_once_and_without_computes_prices(check, cli, project):
    project.add_reservation("lab", ZONE, "g2-standard-4", specific=True)
    check(job(pool(), pool()))
    said = cli(f"check --region {REGION} --prices", check.path).text
    assert "not enough Vertex AI L4 quota" in said and said.count("[vertex-not-shared]") == 1
    assert "changes the workload to match it" in said
    assert {each["usd_per_hour"] for each in check(job(), "--prices").json["options"]} == {None}


@pytest.mark.parametrize(
    "flags",
    ["--persistent-resource-id held", "--worker-pool-spec machine-type=ct5lp-hightpu-4t,container-image-uri=img"],
)
def test_a_command_for_what_is_not_checked_is_unknown(check, cli, flags):
    check(job())
    assert cli.json(f"check -- {CREATE} --config {check.path} {flags}").json["verdict"] == "unknown"
