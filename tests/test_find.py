import shlex

import pytest
from msgspec.structs import replace

from gpuhound.api.overview import read_everything
from gpuhound.engine.quota.ledger import Ledger
from tests.support import H100, L4, T4, needs_gcloud, sent, spawn


def usable(result):
    return [each["zone"] for each in result.json["options"] if each["verdict"] in ("reserved", "fits")]


def test_only_regions_with_quota_fit(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 2, "us-west1")
    result = cli.json("find t4")
    assert (result.status, result.json["verdict"]) == (0, "fits")
    assert usable(result) == ["us-west1-a", "us-west1-b"]
    assert result.option("us-west1-a")["max_vms"] == 2
    (short,) = result.option("us-central1-a")["findings"]
    assert (short["metric"], short["limit"], short["usage"], short["needed"]) == ("NVIDIA_T4_GPUS", 0, 0, 1)


def test_reservations_come_first_then_most_room_then_names(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west4")
    project.set_quota("NVIDIA_L4_GPUS", 2, "asia-east1")
    project.set_quota("NVIDIA_L4_GPUS", 8, "us-east4")
    project.add_reservation("pool", "us-west4-a", "g2-standard-8")
    assert usable(cli.json("find l4")) == [
        "us-west4-a",
        "us-east4-a",
        "us-east4-c",
        "asia-east1-a",
        "asia-east1-b",
        "asia-east1-c",
    ]


def test_a_free_slot_is_found_whatever_its_machine_type_and_with_no_free_quota(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 1, "us-central1")
    project.add_reservation("t4-pool", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, specific=True)
    best = cli.json("find t4").json["options"][0]
    expected = {"zone": "us-central1-f", "machine_type": "n1-highcpu-8", "gpu": T4, "gpu_count": 1}
    expected |= {"verdict": "reserved", "reservation": "t4-pool", "max_vms": 1, "findings": []}
    assert {key: best[key] for key in expected} == expected
    assert cli("find t4 --no-reservation").status == 1
    assert cli("find t4 --spot").status == 1


@pytest.mark.parametrize("specific", [False, True])
def test_reservations_and_free_quota_add_up(cli, project, specific):
    project.set_quota("NVIDIA_L4_GPUS", 5, "us-east4")
    project.add_reservation("pool", "us-east4-a", "g2-standard-8", count=2, specific=specific)
    verdicts = [cli.json(f"find l4 --vms {vms}").option("us-east4-a")["verdict"] for vms in (2, 3, 5, 6)]
    assert verdicts == ["reserved", "fits", "fits", "blocked"]
    assert cli.json("find l4").option("us-east4-a")["max_vms"] == 5


@pytest.mark.parametrize("state", [{"assured": 0}, {"status": "CREATING"}])
def test_a_reservation_that_cannot_be_used_is_no_promise(cli, project, state):
    project.set_quota("NVIDIA_L4_GPUS", 2, "us-east4")
    project.add_reservation("pool", "us-east4-a", "g2-standard-8", count=2, **state)
    assert cli.json("find l4").json["verdict"] == "blocked"


def test_a_shared_reservation_needs_its_owner_named_and_the_consumers_own_quota(cli, cloud, project):
    owner = cloud.add_project("owner", limits="recorded")
    owner.add_reservation("ours", "us-east4-a", "g2-standard-8", shared_with=[project.id])
    owner.add_reservation("theirs", "us-east4-c", "g2-standard-8")
    assert cli.json("find l4 --reservation-project owner").json["verdict"] == "blocked"
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    assert cli.json("find l4").json["verdict"] == "fits"
    result = cli.json("find l4 --reservation-project owner")
    assert [result.option(f"us-east4-{zone}")["verdict"] for zone in "ac"] == ["reserved", "fits"]
    assert result.option("us-east4-a")["reservation_project"] == "owner"


@pytest.mark.parametrize("specific", [False, True])
def test_use_reservation_takes_a_glob_and_never_falls_back(cli, project, specific):
    project.set_quota("NVIDIA_L4_GPUS", 20)
    project.add_reservation("team-a", "us-east4-a", "g2-standard-24", specific=specific)
    result = cli.json("find l4 --use-reservation 'team-*'")
    assert [(each["verdict"], each["gpu_count"]) for each in result.json["options"]] == [("reserved", 2)]
    assert "reservation-full" in cli.json("find l4 --use-reservation team-a --vms 2").codes
    for flags in ("team-a --vms 2", "team-a --spot", "team-a --region us-west1", "team-b"):
        assert cli(f"find l4 --use-reservation {flags}").status == 1
    assert "reservation-mismatch" in cli.json("find l4:1 --use-reservation team-a").codes


def test_every_short_quota_is_reported(cli, project):
    for metric in ("CPUS", "INSTANCES", "IN_USE_ADDRESSES", "SSD_TOTAL_GB", "GPUS_ALL_REGIONS"):
        project.set_quota(metric, 0)
    metrics = {each["metric"] for each in cli.json("find t4 --zone us-west1-a").findings("quota-short")}
    assert metrics == {"NVIDIA_T4_GPUS", "CPUS", "INSTANCES", "IN_USE_ADDRESSES", "SSD_TOTAL_GB", "GPUS_ALL_REGIONS"}


def test_cpu_quota_binds_only_the_series_that_need_it(cli, project):
    for metric in ("NVIDIA_T4_GPUS", "NVIDIA_L4_GPUS", "NVIDIA_A100_GPUS"):
        project.set_quota(metric, 8)
    project.set_quota("CPUS", 0)
    project.set_quota("A2_CPUS", 0)
    assert [cli(f"find {gpu}").status for gpu in ("t4", "l4", "a100-40gb")] == [1, 0, 0]
    assert {each["severity"] for each in cli.json("find a100-40gb").findings("quota-short")} == {"warning"}


def test_short_disk_quota_blocks_even_a_free_slot(cli, project):
    project.add_reservation("pool", "us-east4-a", "g2-standard-8")
    project.set_quota("SSD_TOTAL_GB", 50)
    option = cli.json("find l4").option("us-east4-a")
    assert [each.get("metric") or each["code"] for each in option["findings"]] == ["SSD_TOTAL_GB", "reservation-idle"]


def test_family_usage_is_counted_from_reservations_and_the_vms_outside_them(cli, project):
    project.set_family_quota("NVIDIA_H100", 40, "us-central1")
    project.add_reservation("pool", "us-central1-a", "a3-highgpu-8g", count=2)
    project.add_reservation("calendar", "us-central1-a", "a3-highgpu-8g", specific=True, dense=True)
    project.add_vm("inside", "us-central1-a", "a3-highgpu-8g")
    project.add_vm("outside", "us-central1-b", "a3-highgpu-8g")
    project.add_vm("spot-on-standard-quota", "us-central1-b", "a3-highgpu-2g", model="SPOT")
    project.add_vm("stopped", "us-central1-b", "a3-highgpu-8g", status="TERMINATED")
    project.add_vm("other-family", "us-central1-a", "a3-megagpu-8g")
    (short,) = cli.json("find h100-80gb --vms 2 --zone us-central1-b").findings("quota-short")
    assert (short["metric"], short["limit"], short["usage"], short["needed"]) == ("GPUS_PER_GPU_FAMILY", 40, 26, 16)


def test_h100_with_no_family_quota_is_blocked_everywhere(cli, cloud):
    cloud.add_project("typical", limits="recorded")
    result = cli.json("find h100 --project typical")
    assert result.status == 1
    assert {each["verdict"] for each in result.json["options"]} == {"blocked"}


def test_spot_falls_back_to_standard_quota_only_where_its_own_limit_is_zero(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 1, "us-east4")
    project.add_vm("busy", "us-east4-a", "g2-standard-4", model="SPOT")
    for flag in ("--spot", "--flex-start"):
        result = cli.json(f"find l4 {flag}")
        assert (result.option("us-east4-a")["verdict"], result.option("us-west1-a")["max_vms"]) == ("blocked", 4)


def test_l4_takes_a_family_limit_that_names_it(cli, project):
    project.set_family_quota("NVIDIA_L4", 3, "us-east4")
    project.add_vm("busy", "us-east4-a", "g2-standard-4")
    assert cli.json("find l4").option("us-east4-a")["max_vms"] == 2


@pytest.mark.parametrize(
    ("request_", "machine", "count"),
    [
        ("t4", "n1-standard-4", 1),
        ("v100:8", "n1-standard-32", 8),
        ("l4:2", "g2-standard-24", 2),
        ("rtx-pro-6000", "g4-standard-48", 1),
        ("h100-80gb", "a3-highgpu-8g", 8),
        ("h100-80gb --spot", "a3-highgpu-1g", 1),
        ("h200 --spot", "a3-ultragpu-8g", 8),
        ("a100 --machine-type a2-ultragpu-2g", "a2-ultragpu-2g", 2),
        ("t4 --machine-type n1-custom-6-23040", "custom-6-23040", 1),
    ],
)
def test_the_default_shape_is_the_smallest_whole_one_that_is_sold(cli, project, request_, machine, count):
    options = cli.json(f"find {request_} --region us-central1").json["options"]
    assert (options[0]["machine_type"], options[0]["gpu_count"]) == (machine, count)
    assert "not-offered" not in {each["code"] for each in options[0]["findings"]}


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ("t4:3", "invalid-shape"),
        ("l4:3", "invalid-shape"),
        ("v100 --machine-type n1-standard-16", "invalid-shape"),
        ("t4 --machine-type e2-standard-4", "invalid-shape"),
        ("t4 --machine-type g2-standard-4", "invalid-shape"),
        ("l4:2 --machine-type g2-standard-32", "invalid-shape"),
        ("rtx-pro-6000:1 --machine-type g4-standard-12", "invalid-shape"),
        ("l4 --machine-type g2-custom-4-65536", "invalid-shape"),
        ("h100-80gb:1", "model-unsupported"),
        ("b200", "model-unsupported"),
        ("gb200 --spot", "model-unsupported"),
        ("p100", "not-offered"),
    ],
)
def test_a_request_that_is_wrong_everywhere_says_so_at_the_top(cli, cloud, request_, code):
    cloud.add_project("typical", limits="recorded")
    result = cli.json(f"find {request_} --project typical")
    assert result.status == 1
    assert result.json["findings"][0]["code"] == code


def test_a_gpu_is_retired_on_its_date(cli, cloud, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    assert cli("find t4").status == 0
    cloud.clock.sleep(240 * 86400)
    assert "retired on 2027-08-01" in cli("find t4").text


def test_zones_that_lack_it_are_down_or_are_hidden_are_blocked(cli, project):
    project.set_quota("NVIDIA_A100_GPUS", 16)
    project.down_zones.add("us-central1-a")
    result = cli.json("find a100-40gb:16 --zone us-central1-a,us-central1-b,us-east1-b,us-west2-a,us-central1-ai1a")
    assert {each["zone"]: [finding["code"] for finding in each["findings"]] for each in result.json["options"]} == {
        "us-central1-b": [],
        "us-central1-a": ["zone-down"],
        "us-east1-b": ["not-offered"],
        "us-west2-a": ["not-offered"],
        "us-central1-ai1a": ["not-offered"],
    }


def test_when_nothing_fits_it_says_what_would(cli, project):
    project.set_quota("PREEMPTIBLE_NVIDIA_H100_GPUS", 8, "us-east5")
    project.set_quota("NVIDIA_L4_GPUS", 2, "us-west1")
    assert "Spot would fit in us-east5" in cli("find h100-80gb").text
    assert "gpuhound quota request h100-80gb --more 8" in cli("find h100-80gb").text
    assert "gpuhound find l4:2" in cli("find l4:4").text
    assert "2 VMs would fit" in cli("find l4 --vms 3").text
    assert "would fit in us-west1" in cli("find l4 --region us-east4").text


@pytest.mark.parametrize(
    "request_", ["t4", "l4 --spot", "h100", "80gb", "a100 --vms 9", "t4:3", "b200", "rtx-pro-6000", "nvidia"]
)
def test_the_table_fits_one_screen(cli, cloud, request_):
    project = cloud.add_project("typical", limits="recorded")
    project.add_reservation(
        "a-reservation-with-a-long-name", "northamerica-northeast1-c", "n1-highcpu-8", gpu=T4, gpu_count=1
    )
    for place in ("--project typical", "--demo"):
        lines = cli(f"find {request_} {place}", terminal=True).out.splitlines()
        assert max(map(len, lines)) <= 80
        assert len(lines) <= 24
        assert "available" not in "".join(lines)


def test_all_lists_every_blocked_region(cli, project):
    assert "southamerica-east1" not in cli("find t4").out
    assert "southamerica-east1-a" in cli("find t4 --all").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("find h1000", "Did you mean h100"),
        ("find t4:0", "GPU[:COUNT]"),
        ("find '('", "regular expression"),
        ("find '(.*.*)*!'", "too long"),
        (f"find '{'.*' * 20}!'", "too long"),
        (f"find '{'(.|.)' * 19}!'", "too long"),
        (f"find '{'.?' * 40}!'", "too long"),
        ("find t4 --region us-centrl1", "Did you mean us-central1"),
        ("find t4 --region us-central1-a", "use --zone"),
        ("find t4 --vms 0", "from 1 to"),
        ("find t4 --spot --flex-start", "not both"),
        ("find t4 --project 'a b'", "not a project id"),
        ("find t4 --machine-type '.*'", "not the name of a machine type"),
        ("find t4 --vms many", "not a valid integer"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(cli, project, line, message):
    result = cli.json(line)
    assert result.status == 2
    assert message in result.json["error"]["message"]


def test_with_a_warm_catalogue_it_reads_only_what_changes(cli, cloud, project):
    cli("find t4")
    assert all("filter" in request.query for request in sent(cloud, "machineTypes.aggregatedList"))
    cloud.requests.clear()
    cli("find t4")
    assert sorted(request.name.partition(".")[2] for request in cloud.requests) == [
        "futureReservations.aggregatedList",
        "networks.list",
        "projects.get",
        "projects.getBillingInfo",
        "projects.getEffectiveOrgPolicy",
        "projects.getXpnHost",
        "projects.locations.quotaPreferences.list",
        "projects.policies.getEffectivePolicy",
        "regions.list",
        "reservations.aggregatedList",
        "subnetworks.aggregatedList",
        "zones.list",
    ]
    cli("find l4")
    assert not sent(cloud, "instances.aggregatedList")
    cli("find h100")
    (listing,) = sent(cloud, "instances.aggregatedList")
    assert "a3-" in listing.query["filter"]
    assert "metadata" not in listing.query["fields"]
    assert not sent(cloud, "quotaInfos.list")


@needs_gcloud
@pytest.mark.parametrize(
    ("request_", "made"),
    [
        ("t4", [(T4, "STANDARD", "t4-pool")]),
        ("l4 --vms 3", [(L4, "STANDARD", "l4-pool")] * 2 + [(L4, "STANDARD", None)]),
        ("h100-80gb --spot", [(H100, "SPOT", None)]),
    ],
)
def test_the_emitted_command_works_in_real_gcloud(cli, project, request_, made):
    project.set_quota("NVIDIA_L4_GPUS", 3, "us-east4")
    project.set_quota("PREEMPTIBLE_NVIDIA_H100_GPUS", 1)
    project.add_reservation(
        "t4-pool", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, specific=True, local_ssds=1
    )
    project.add_reservation("l4-pool", "us-east4-a", "g2-standard-8", count=2, specific=True)
    for command in cli(f"find {request_} --emit gcloud").out.splitlines():
        done = spawn(shlex.split(command))
        assert done.status == 0, done.err
    assert [(vm.gpu, vm.model, vm.reservation) for vm in project.vms] == made


def test_nothing_is_emitted_when_everything_is_blocked(cli, project):
    result = cli("find t4 --emit gcloud")
    assert (result.status, result.out) == (1, "")


def test_a_vm_that_does_not_report_its_reservation_is_not_counted_twice(session, project):
    project.set_family_quota("NVIDIA_H100", 24, "us-central1")
    project.add_reservation("pool", "us-central1-a", "a3-highgpu-8g")
    for name in ("inside", "outside"):
        project.add_vm(name, "us-central1-a", "a3-highgpu-8g")
    seen = read_everything(session.source())
    silent = replace(seen, vms=tuple(replace(vm, consumes=None) for vm in seen.vms))
    assert [Ledger(each).standard(H100, "us-central1").usage for each in (seen, silent)] == [16, 16]


@pytest.mark.parametrize("prices", ["", "--prices"])
def test_one_idle_slot_does_not_make_every_vm_a_large_one(cli, project, prices):
    project.set_quota("NVIDIA_T4_GPUS", 16)
    project.add_reservation("big", "us-central1-a", "n1-highmem-32", gpu=T4, gpu_count=1)
    project.add_reservation("most", "us-west1-a", "n1-standard-8", count=6, gpu=T4, gpu_count=1)
    result = cli.json(f"find t4 --vms 8 {prices}")
    assert [result.option(zone)["machine_type"] for zone in ("us-central1-a", "us-west1-a")] == [
        "n1-standard-4",
        "n1-standard-8",
    ]
    assert "reservation-idle" in result.codes


def test_the_remedy_for_the_global_cap_leaves_the_spot_fallback_alone(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 4)
    project.set_quota("GPUS_ALL_REGIONS", 0)
    (short,) = cli.json("find t4 --spot --zone us-west1-a").findings("quota-short")
    assert "--spot" not in short["remedy"]


def test_an_l4_limit_of_zero_is_doubted_while_cloud_quotas_is_unread(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    project.disabled_apis.add("cloudquotas")
    result = cli.json("find l4")
    assert [result.option(zone)["verdict"] for zone in ("us-east4-a", "us-west1-a")] == ["fits", "unknown"]


def test_a_blocked_answer_names_the_reservation_that_holds_the_quota(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    project.add_reservation("coming", "us-east4-a", "g2-standard-8", status="CREATING")
    assert "coming is CREATING" in cli("find l4").text


def test_a_reservation_that_was_not_seen_can_only_be_where_nothing_was_read(cli, cloud, project):
    cli("types")
    project.unreachable_zones.add("us-central1-f")
    options = cli.json("find t4 --use-reservation pool").json["options"]
    assert [(each["zone"], each["verdict"]) for each in options] == [("us-central1-f", "unknown")]
    cloud.fail("compute.reservations.*", "permission")
    for request in ("t4 --use-reservation 'pool*' --zone us-west1-a", "t4 --use-reservation pool", "b200"):
        result = cli(f"find {request} --emit gcloud")
        assert (result.status, result.out) == (3, "")


def test_a_zone_that_is_down_is_not_remembered(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.down_zones.add("us-east4-a")
    assert cli("find l4 --zone us-east4-a").status == 1
    project.down_zones.clear()
    assert cli("find l4 --zone us-east4-a").status == 0
