"""What Google asks of a client: lengths, quota projects and rate limits."""

import _thread
import threading
from datetime import timedelta

import pytest

from gpuhound import Session, launch
from gpuhound.cloud.client import wave
from gpuhound.model.answers.plans import Call
from tests.support import NOW, PROJECT, sent


def payers(cloud):
    return {(request.name.partition(".")[0], request.headers.get("x-goog-user-project")) for request in cloud.requests}


def test_a_post_with_no_body_states_its_length(session, cloud, project):
    project.add_future_reservation(
        "later", "us-central1-a", "g2-standard-4", 1, NOW + timedelta(90), NOW + timedelta(99)
    )
    compute = session.source().compute
    compute.send(Call("POST", compute.url("zones/us-central1-a/futureReservations/later/cancel")), dict)
    assert cloud.requests[-1].headers["content-length"] == "0"


def test_a_viewer_reads_cloud_quotas_with_no_quota_project(cli, cloud, project):
    project.set_family_quota("NVIDIA_H100", 8)
    cloud.unusable_quota_projects.add(PROJECT)
    assert cli("find h100").status == 0
    assert {payer for api, payer in payers(cloud) if api in ("compute", "cloudquotas")} == {None}


def test_a_bare_token_gets_a_quota_project_when_google_asks_for_one(cli, cloud, project):
    project.set_family_quota("NVIDIA_H100", 8)
    cloud.user_adc_tokens.add("fakecloud-token")
    assert cli("find h100").status == 0
    cloud.unusable_quota_projects.add(PROJECT)
    result = cli.json("quota requests")
    assert f"Ask for serviceusage.services.use on {PROJECT}" in result.json["error"]["remedy"]


@pytest.mark.parametrize("demanded", [True, False])
def test_organization_policy_alone_is_given_a_quota_project_as_gcloud_does(session, cloud, project, demanded):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    cloud.quota_project_apis = {"orgpolicy"} if demanded else set()
    cloud.unusable_quota_projects.add(PROJECT)
    for _ in range(2):
        launch(session, "vm", gpu="l4", zones="us-central1-a")
    assert {api for api, payer in payers(cloud) if payer} == {"orgpolicy"}
    assert (200 in {request.status for request in sent(cloud, "getEffectivePolicy")}) != demanded


def test_a_chosen_quota_project_is_the_one_to_correct(cli, cloud, project, monkeypatch):
    cloud.add_project("payer").disabled_apis.add("cloudquotas")
    monkeypatch.setenv("CLOUDSDK_BILLING_QUOTA_PROJECT", "payer")
    assert cli.json("quota requests").json["error"]["remedy"].endswith("cloudquotas.googleapis.com --project payer")


def test_an_error_with_status_200_is_no_empty_list(cli, cloud, project):
    cloud.fail("compute.reservations.aggregatedList", "error_200")
    result = cli("reservations")
    assert result.status == 3
    assert "Internal error" in result.text


def test_many_projects_outlast_a_rate_limit_without_hammering_it(cli, cloud):
    names = [cloud.add_project(f"team-{number}").id for number in range(30)]
    cloud.limits.calls = 40
    result = cli.json(f"quota t4 --project {','.join(names)}")
    refused = [request for request in cloud.requests if request.status == 403]
    minutes = (len(cloud.requests) - len(refused)) / 40
    assert (result.status, result.findings("unreadable")) == (0, [])
    assert "rate limit" in result.err
    assert len(refused) < minutes * (wave.MOST_THREADS + 15)


def test_the_quota_of_filtered_lists_is_outlasted(cli, cloud, project):
    cloud.limits.filter_units = 20
    assert [cli("types --refresh").status for _ in range(3)] == [0, 0, 0]
    assert 403 in {request.status for request in sent(cloud, "machineTypes.aggregatedList")}


def test_a_rate_limit_that_never_lifts_costs_one_wait(cli, cloud, project):
    cloud.limits.calls = 0
    assert cli("quota t4").status == 4
    assert timedelta(minutes=1) < cloud.clock.now() - NOW < timedelta(minutes=2)


def test_a_launch_outlasts_a_rate_limit_while_it_polls(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    cloud.operation_seconds = 20

    def limit_polls(request):
        polls = "Operations" in request.name and cloud.clock.now() < NOW + timedelta(seconds=60)
        return "rate_limit" if polls else None

    cloud.on_request = limit_polls
    assert cli("launch vm --gpu l4 --zone us-central1-a --yes").status == 0


@pytest.mark.parametrize("allowed", [0, 3, None])
def test_reads_that_wait_for_reads_end_however_few_threads_there_are(monkeypatch, allowed):
    start, started, inside, at_once = _thread.start_new_thread, [], [], set()

    def limited(*given):
        if len(started) == allowed:
            raise RuntimeError("can't start new thread")
        started.append(start(*given))

    def leaf(number):
        inside.append(number)
        at_once.add(len(inside))
        threading.Event().wait(0.001)
        inside.pop()
        return number

    monkeypatch.setattr(_thread, "start_new_thread", limited)
    sums = wave.each(lambda _: sum(wave.each(leaf, range(15))), range(24))
    assert list(sums) == [105] * 24
    assert bool(started) == (allowed != 0)
    assert max(at_once) <= (wave.MOST_THREADS if allowed is None else allowed) + 1  # the caller's own works too


def test_another_universe_has_its_own_hosts(monkeypatch):
    monkeypatch.setenv("CLOUDSDK_CORE_UNIVERSE_DOMAIN", "sovereign.example")
    for api in ("COMPUTE", "BATCH"):
        monkeypatch.delenv(f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{api}")
    settings = Session(PROJECT).transport.settings
    assert [settings.endpoint(api) for api in ("compute", "batch")] == [
        "https://compute.sovereign.example/compute/v1",
        "https://batch.sovereign.example/v1",
    ]


def test_the_main_thread_prepares_while_it_waits_for_a_read():
    prepared = threading.Event()
    wave.meanwhile(threading.Event.set, prepared)
    assert wave.Pending(lambda: prepared.wait(60)).result()
