"""Batch, Cloud Quotas and Cloud Billing."""

import pytest

JOBS = "/v1/projects/acme/locations/us-central1/jobs"
QUOTAS = "/v1/projects/acme/locations/global"
INFOS = f"{QUOTAS}/services/compute.googleapis.com/quotaInfos"
FAMILY = "GPUS-PER-GPU-FAMILY-per-project-region"
SKIP = {"goog-batch-skip-quota-check": "true"}


def job(machine="n1-highcpu-8", **fields):
    policy = {
        "machine_type": machine,
        "accelerators": [{"type": "nvidia-tesla-t4", "count": 1}],
        "reservation": "t4-pool",
    }
    return {
        "task_groups": [{"taskSpec": {"runnables": [{"script": {"text": "nvidia-smi"}}]}}],
        "allocationPolicy": {"instances": [{"policy": policy}]},
        **fields,
    }


def submit(api, name, body):
    assert api.call("POST", JOBS, body, jobId=name)["status"]["state"] == "QUEUED"
    status = api.get(f"{JOBS}/{name}")["status"]
    return status["state"], " ".join(event["description"] for event in status["statusEvents"])


@pytest.fixture
def pool(project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    return project.add_reservation("t4-pool", "us-central1-f", "n1-highcpu-8", gpu="t4", specific=True)


def test_batch_counts_a_reservation_against_the_job_that_names_it(api, cloud, project, pool):
    state, events = submit(api, "waits", job())
    assert state == "QUEUED" and "[Quota: NVIDIA_T4_GPUS, limit: 1, usage: 1, wanted: 1.]" in events
    assert submit(api, "runs", job(labels=SKIP))[0] == "RUNNING" and pool.in_use == 1
    assert submit(api, "full", job(labels=SKIP))[0] == "FAILED"
    project.finish_job("runs")
    assert submit(api, "mismatched", job("n1-standard-8", labels=SKIP))[0] == "FAILED" and pool.in_use == 0
    cloud.clock.sleep(2 * 86400)
    assert project.jobs["waits"].state == "FAILED"
    assert len(api.get(JOBS)["jobs"]) == 4


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"reservation": "x"}, 'Unknown name "reservation"'),
        ({"labels": {"goog-batch-skip-quota-check": True}}, "Invalid value"),
        ({"allocationPolicy": {"location": {"allowedLocations": ["zones/us-east1-b"]}}}, "same region"),
    ],
)
def test_batch_refuses_bad_jobs(api, fields, text):
    status, reply = api.send("POST", JOBS, job(**fields))
    assert status == 400 and text in reply["error"]["message"]


def test_family_rows_run_from_most_to_least_specific(api, project):
    project.set_family_quota("NVIDIA_H100", 16, "us-east4")
    first, *_, final = api.get(f"{INFOS}/{FAMILY}")["dimensionsInfos"]
    assert first["dimensions"] == {"region": "us-east4", "gpu_family": "NVIDIA_H100"}
    assert first["details"] == {"value": "16"}
    assert final["details"] == {} and "dimensions" not in final
    assert api.send("GET", f"{INFOS}/NVIDIA-H100-GPUS-per-project-region")[0] == 404
    assert api.get(INFOS)["nextPageToken"]


def test_a_users_default_credentials_need_a_quota_project_with_the_api_on(api, cloud, project):
    cloud.user_adc_tokens.add("made-up")
    project.disabled_apis.add("cloudquotas.googleapis.com")
    assert "SERVICE_DISABLED" in str(api.send("GET", f"{INFOS}/{FAMILY}"))
    del api.headers["X-Goog-User-Project"]
    assert "requires a quota project" in str(api.send("GET", f"{INFOS}/{FAMILY}"))


def test_a_granted_preference_raises_the_limit(api, project):
    body = {
        "service": "compute.googleapis.com",
        "quotaId": FAMILY,
        "dimensions": {"region": "us-central1", "gpu_family": "NVIDIA_H100"},
        "quotaConfig": {"preferredValue": "8"},
    }
    path = f"{QUOTAS}/quotaPreferences"
    assert api.send("POST", path, body)[0] == 400
    body["contactEmail"] = "me@example.com"
    assert api.call("POST", path, body, quotaPreferenceId="h100")["reconciling"]
    assert api.send("POST", path, body)[0] == 409
    api.call("PATCH", f"{path}/h100", body | {"quotaConfig": {"preferredValue": "16"}})
    project.decide_preference("h100", 8)
    (settled,) = api.get(path)["quotaPreferences"]
    assert settled["quotaConfig"]["grantedValue"] == "8" and "reconciling" not in settled
    assert api.create("a", machine="a3-highgpu-8g") == "ok"


def test_the_parts_add_up_to_the_list_price(api):
    path, skus, token = "/v1/services/6F81-5844-456A/skus", [], None
    assert len(api.get(path, pageSize=50)["skus"]) == 50
    mask = "nextPageToken,skus(description,serviceRegions,pricingInfo/pricingExpression/tieredRates/unitPrice)"
    while token != "":
        page = api.send("GET", path, pageToken=token or "", fields=mask)[1]
        skus, token = skus + page["skus"], page["nextPageToken"]

    def rate(start):
        (sku,) = (s for s in skus if s["description"].startswith(start) and "us-central1" in s["serviceRegions"])
        price = sku["pricingInfo"][0]["pricingExpression"]["tieredRates"][0]["unitPrice"]
        return int(price["units"]) + price["nanos"] / 1e9

    parts = {
        "A3 Instance Core": 208,
        "A3 Instance Ram": 1872,
        "Nvidia H100 80GB GPU running": 8,
        "SSD backed Local Storage in": 6000 / 730,
    }
    assert len(skus) > 30_000
    assert sum(rate(part) * amount for part, amount in parts.items()) == pytest.approx(88.49, abs=1e-4)
