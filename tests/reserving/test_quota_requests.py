import msgspec
import pytest

import gpuhound
from fakecloud.engine import vertex
from gpuhound.cloud.cloud_quotas import CloudQuotas, Preference
from gpuhound.model.hardware import GPUS
from tests.support import PROJECT, changes

EMAIL = "--email me@example.com"
ASK = f"quota request l4 --region us-central1 {EMAIL} --yes"


def asked(project):
    return {each.quota_id.partition("-per-")[0]: each.preferred for each in project.preferences}


def test_every_short_limit_is_filed_together(cli, project):
    project.add_vm("old", "us-central1-a", "n1-standard-8", "t4", 2)
    project.set_quota("GPUS_ALL_REGIONS", 4)
    project.set_quota("CPUS", 24, "us-central1")
    line = f"quota request t4:4 --machine-type n1-standard-32 --more 8 --region us-central1 {EMAIL} --yes"
    assert cli(line).status == 0
    assert asked(project) == {"NVIDIA-T4-GPUS": 10, "GPUS-ALL-REGIONS": 10, "CPUS": 72}


@pytest.mark.parametrize(
    "wanted",
    [
        "l4 --vms 9",
        "l4:8 --vms 2",
        "l4 --spot --vms 12",
        "t4:4 --machine-type n1-highmem-64 --vms 3",
        "t4 --spot --vms 12",
        "a100-80gb --vms 2",
        "a100-40gb:4 --flex-start",
        "h100-80gb --vms 2",
        "h100-80gb --spot",
        "h200 --spot",
        "b200 --flex-start",
        "rtx-pro-6000",
    ],
)
def test_the_pasted_remedy_lifts_the_block_once_granted(cli, project, wanted):
    project.set_quota("GPUS_ALL_REGIONS", 1)
    project.set_quota("CPUS", 8)
    project.add_vm("old", "us-central1-a", "n1-standard-8", "t4", 1)
    find = f"find {wanted} --region us-central1"
    blocked = cli.json(find)
    assert blocked.status == 1
    remedy = next(each["remedy"] for each in blocked.findings("quota-short") if each["severity"] == "error")
    assert cli(f"{remedy.removeprefix('gpuhound ')} {EMAIL} --yes").status == 0
    assert cli(find).status == 1
    for each in list(project.preferences):
        project.decide_preference(each.name, each.preferred)
    assert cli.json(find).json["verdict"] == "fits"


def test_enough_room_files_nothing(cli, cloud, project):
    assert cli(f"{ASK} --more 8").status == 0 and not changes(cloud)


def test_a_pending_request_is_raised_and_never_lowered(cli, cloud, project):
    for more in (20, 20, 10, 30):
        assert cli(f"{ASK} --more {more}").status == 0
    assert [each.method for each in changes(cloud)] == ["POST", "PATCH"]
    assert asked(project) == {"NVIDIA-L4-GPUS": 30}


def test_a_pending_request_for_every_region_is_not_undercut(cli, cloud, project):
    cli(f"{ASK} --more 64")
    project.preferences[0].dimensions = {}
    assert "pending already" in cli(f"{ASK} --more 10").text and len(changes(cloud)) == 1


@pytest.mark.parametrize("granted", [64, -1])
def test_a_grant_that_compute_does_not_show_yet_is_not_lowered(cli, cloud, project, granted):
    cli(f"{ASK} --more 64")
    project.decide_preference("NVIDIA_L4_GPUS", granted)
    project.set_quota("NVIDIA_L4_GPUS", 8, "us-central1")
    assert "enough is granted" in cli(f"{ASK} --more 10").text and len(changes(cloud)) == 1


@pytest.mark.parametrize("fault", ["drop", "cut", 503])
def test_a_lost_reply_files_once(cli, cloud, project, fault):
    for more, method in ((10, "create"), (20, "patch")):
        cloud.fail(f"*.quotaPreferences.{method}", fault, times=1, after=True)
        assert cli(f"{ASK} --more {more}").status == 0
        assert [each.preferred for each in project.preferences] == [more]


@pytest.mark.parametrize("read", ["*.instances.aggregatedList", "*.reservations.aggregatedList", "*Preferences.list"])
def test_nothing_is_filed_where_usage_or_earlier_requests_are_unknown(cli, cloud, project, read):
    cloud.fail(read, "permission", times=99)
    assert cli(f"quota request h100-80gb --more 8 --region us-central1 {EMAIL} --yes").status == 3
    assert not changes(cloud)


def test_an_ineligible_project_is_told_why(cli, cloud, project):
    project.quota_eligible = False
    result = cli(f"{ASK} --more 10")
    assert result.status == 1 and "too little usage history" in result.text and not changes(cloud)


def test_only_a_first_spot_request_warns(cli, project):
    assert "spot-fallback-ends" in cli(f"{ASK} --spot --more 2").err
    assert "spot-fallback-ends" not in cli(f"{ASK} --spot --more 4").text
    assert asked(project) == {"PREEMPTIBLE-NVIDIA-L4-GPUS": 4}


@pytest.mark.parametrize(
    ("granted", "state"), [(None, "pending"), (20, "granted"), (9, "partly granted"), (8, "denied")]
)
def test_the_answer_is_told_even_where_google_adds_no_note(cli, project, granted, state):
    cli(f"{ASK} --more 20")
    if granted:
        project.decide_preference("NVIDIA_L4_GPUS", granted)
        project.preferences[0].detail = ""
    assert [each["state"] for each in cli.json("quota requests").json["quota_requests"]] == [state]


@pytest.mark.parametrize(
    ("config", "state"),
    [
        ({}, "denied"),
        ({"grantedValue": "8", "stateDetail": "Request denied"}, "denied"),
        ({"grantedValue": "8", "stateDetail": "Partially approved; the rest was denied"}, "partly granted"),
        ({"grantedValue": "8", "annotations": {"gpuhound-limit-before": "junk"}}, "not fully granted"),
        ({"grantedValue": "8"}, "not fully granted"),
        ({"grantedValue": "8", "annotations": {"gpuhound-limit-before": "0"}}, "partly granted"),
        ({"grantedValue": "-1"}, "granted"),
    ],
)
def test_a_request_made_elsewhere_is_read_by_googles_note(config, state):
    wire = {"name": "x", "quotaConfig": {"preferredValue": "20", **config}}
    assert msgspec.convert(wire, Preference, strict=False).request().state == state


def test_the_address_defaults_to_gclouds_account(cli, project, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_CORE_ACCOUNT", "ada@example.com")
    cli("quota request l4 --more 10 --region us-central1 --yes --reason", 'a "b" {c}')
    assert (project.preferences[0].email, project.preferences[0].justification) == ("ada@example.com", 'a "b" {c}')


@pytest.mark.parametrize(
    "flags",
    [
        f"l4 --more 0 --region us-central1 {EMAIL}",
        f"l4 --more 10 --region us-central1-a {EMAIL}",
        f"l4 --more 10 --region us-nowhere1 {EMAIL}",
        f"h100 --more 10 --region us-central1 {EMAIL}",
        "l4 --more 10 --region us-central1 --email me",
        "l4 --more 10 --region us-central1",
    ],
)
def test_bad_input_files_nothing(cli, cloud, project, flags):
    assert cli(f"quota request {flags} --yes").status == 2 and not changes(cloud)


def planned(session, more):
    return gpuhound.quota.request(session, "l4", more=more, region="us-central1", email="me@example.com")


def test_a_limit_that_rose_since_the_plan_is_not_lowered(session, cloud, project):
    action = planned(session, 15)
    project.set_quota("NVIDIA_L4_GPUS", 16, "us-central1")
    assert action.apply().done and not changes(cloud)


@pytest.mark.parametrize(("meanwhile", "final"), [(30, 30), (10, 15)])
def test_a_request_filed_since_the_plan_is_only_ever_raised(session, project, meanwhile, final):
    action = planned(session, 15)
    planned(session, meanwhile).apply()
    assert action.apply().done and asked(project) == {"NVIDIA-L4-GPUS": final}


def test_no_more_is_filed_than_the_plan_showed(session, cloud, project):
    action = planned(session, 15)
    project.add_vm("new", "us-central1-a", "g2-standard-4")
    assert action.apply().done is False and not changes(cloud)


@pytest.mark.parametrize(("gpu", "shape"), [("l4", ["g2-standard-4"]), ("t4", ["n1-highmem-4", "t4", 1])])
def test_a_first_spot_request_covers_the_spot_gpus_on_standard_quota(cli, project, gpu, shape):
    for number in range(8):
        project.add_vm(f"spot-{number}", "us-central1-a", *shape, model="SPOT")
    project.add_vm("elsewhere", "us-west1-a", *shape, model="SPOT")
    assert cli(f"quota request {gpu} --more 1 --spot --region us-central1 {EMAIL} --yes").status == 0
    assert asked(project)[f"PREEMPTIBLE-NVIDIA-{gpu.upper()}-GPUS"] == 9


def test_a_first_spot_request_is_not_filed_while_the_vms_are_unknown(cli, cloud, project):
    cloud.fail("*.instances.aggregatedList", "permission", times=99)
    assert cli(f"{ASK} --more 1 --spot").status == 3 and not changes(cloud)


def test_the_longest_quotas_and_regions_get_ids_of_their_own(session):
    quotas = [f"{vertex.SERVICE}/{name}" for name in vertex.METRICS]
    quotas += [metric for gpu in GPUS.values() for metric in (gpu.standard_metric, gpu.spot_metric)]
    request = CloudQuotas(session.transport, PROJECT).request_call
    ids = [
        request(quota, {"region": region}, 1, None, limit=0, email="", reason="").params["quotaPreferenceId"]
        for quota in quotas
        for region in ("northamerica-northeast1", "northamerica-northeast2")
    ]
    assert len(set(ids)) == len(ids) and max(map(len, ids)) == 63
