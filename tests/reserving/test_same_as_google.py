"""For the same intent, gpuhound sends what Google's own clients send."""

import shlex
import shutil
from datetime import datetime, timedelta

import pytest

from tests.support import NOW, changes, needs_gcloud, spawn

ZONE = "--zone us-central1-a"
WINDOW = "2027-03-01T09:00:00Z", "2027-03-08T09:00:00Z"
OURS = f"{ZONE} --gpu h100-80gb --start {WINDOW[0]} --end {WINDOW[1]} --vms 2"
THEIRS = (
    f"{ZONE} --machine-type a3-highgpu-8g --start-time {WINDOW[0]} --end-time {WINDOW[1]} --total-count 2 "
    "--auto-delete-auto-created-reservations"
)
INTENTS = {
    "reserve": (
        f"reservations create r {ZONE} --gpu t4:2 --machine-type n1-standard-8 --vms 2 --specific --for 8h "
        "--local-ssd 1 --min-cpu-platform 'Intel Skylake' --share-with friend",
        f"reservations create r {ZONE} --accelerator type=nvidia-tesla-t4,count=2 --machine-type n1-standard-8 "
        "--vm-count 2 --require-specific-reservation --delete-after-duration 8h --local-ssd interface=nvme,size=375 "
        "--min-cpu-platform 'Intel Skylake' --share-setting projects --share-with friend",
    ),
    "resize": ("reservations resize pool --vms 3", f"reservations update pool {ZONE} --vm-count 3"),
    "extend": (
        f"reservations extend pool --until {WINDOW[0]}",
        f"reservations update pool {ZONE} --delete-at-time {WINDOW[0]}",
    ),
    "keep": ("reservations extend pool --keep", f"reservations update pool {ZONE} --disable-auto-delete"),
    "share": (
        "reservations share pool --add friend,other",
        f"reservations update pool {ZONE} --add-share-with friend,other",
    ),
    "unshare": (
        "reservations share pool --remove 111,222",
        f"reservations update pool {ZONE} --remove-share-with 111,222",
    ),
    "book": (
        f"future create f {OURS} --mode calendar --commit",
        f"future-reservations create f {THEIRS} --reservation-mode CALENDAR --deployment-type DENSE "
        "--planning-status SUBMITTED --require-specific-reservation --reservation-name f",
    ),
    "draft": (
        f"future create f {OURS} --mode request",
        f"future-reservations create f {THEIRS} --planning-status DRAFT --name-prefix f",
    ),
    "submit": ("future submit draft --commit", f"future-reservations update draft {ZONE} --planning-status SUBMITTED"),
}


def meaning(value):
    """Without defaults, the zone that the path has too, and differences in how a time is spelt."""
    if isinstance(value, dict):
        pairs = ((key, meaning(each)) for key, each in value.items() if key not in ("zone", "requestId", "alt"))
        return {key: each for key, each in pairs if each}
    return datetime.fromisoformat(value) if str(value).startswith("2027-") else value


@needs_gcloud
@pytest.mark.parametrize(("ours", "theirs"), INTENTS.values(), ids=INTENTS)
def test_gcloud_sends_the_same(cli, cloud, project, monkeypatch, ours, theirs):
    cloud.add_project("friend")
    cloud.add_project("other")
    pool = project.add_reservation(
        "pool", "us-central1-a", "g2-standard-4", delete_at=NOW + timedelta(days=1), shared_with=["111", "222", "333"]
    )
    window = NOW + timedelta(days=90), NOW + timedelta(days=99)
    project.add_future_reservation("draft", "us-central1-a", "a3-highgpu-8g", 1, *window, status="DRAFTING")
    (call,) = cli.json(f"{ours} --dry-run").json["requests"]
    # gcloud has these flags only in beta, which it then calls at the endpoint for v1.
    done = spawn([shutil.which("gcloud"), "--quiet", "beta", "compute", *shlex.split(theirs)])
    assert done.status == 0, done.err
    (request,) = (each for each in changes(cloud) if "Operations" not in each.name)
    by_name = call["url"].replace(str(pool.id), pool.name)  # gcloud sends the name
    assert call["method"] == request.method and by_name.endswith(request.path.partition("/projects/")[2])
    assert meaning(call["body"]) == meaning(request.body)
    params = {key: each if isinstance(each, str) else ",".join(each) for key, each in call.get("params", {}).items()}
    assert params == meaning(request.query)


def test_the_quotas_client_sends_the_same(cli, cloud, project):
    from google.cloud import cloudquotas_v1 as quotas
    from google.oauth2.credentials import Credentials

    credentials = Credentials("made-up", quota_project_id=project.id)
    client = quotas.CloudQuotasClient(
        transport="rest", credentials=credentials, client_options={"api_endpoint": cloud.url}
    )
    project.set_family_quota("NVIDIA_H100", 8)
    parent, ask = f"projects/{project.id}/locations/global", "quota request h100-80gb --region us-east4 --dry-run"
    preference = quotas.QuotaPreference(
        service="compute.googleapis.com",
        quota_id="GPUS-PER-GPU-FAMILY-per-project-region",
        dimensions={"region": "us-east4", "gpu_family": "NVIDIA_H100"},
        quota_config={"preferred_value": 16, "annotations": {"gpuhound-limit-before": "8"}},
        contact_email="me@example.com",
        justification="why",
    )
    (create,) = cli.json(f"{ask} --more 16 --email me@example.com --reason why").json["requests"]
    made = client.create_quota_preference(
        parent=parent, quota_preference=preference, quota_preference_id=create["params"]["quotaPreferenceId"]
    )
    (update,) = cli.json(f"{ask} --more 24 --email me@example.com --reason why").json["requests"]
    preference.name = f"{parent}/quotaPreferences/{made.name.rpartition('/')[2]}"
    preference.etag, preference.quota_config.preferred_value = made.etag, 24
    client.update_quota_preference(quota_preference=preference)
    for ours, theirs in zip((create, update), changes(cloud), strict=True):
        assert (ours["method"], ours["url"]) == (theirs.method, cloud.url + theirs.path)
        assert ours["body"] == {key: value for key, value in theirs.body.items() if key != "name"}
