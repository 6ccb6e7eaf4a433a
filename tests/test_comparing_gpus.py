"""Asking by GPU memory, for several GPUs, or for whatever the project can have."""

import pytest

import gpuhound
from gpuhound.model.shape import short_gpu
from tests.support import L4, T4, sent

REGION = "us-central1"


@pytest.fixture
def quota(project):
    for metric in ("NVIDIA_T4_GPUS", "NVIDIA_L4_GPUS", "NVIDIA_A100_GPUS", "NVIDIA_A100_80GB_GPUS"):
        project.set_quota(metric, 4, REGION)
    project.set_family_quota("NVIDIA_H100", 16, REGION)


def offered(options):
    usable = (each for each in options if each["verdict"] in ("reserved", "fits"))
    return list(dict.fromkeys(f"{short_gpu(each['gpu'])}:{each['gpu_count']}" for each in usable))


@pytest.mark.parametrize("asked", ["--gpu-memory 48", "--vram 48GB", "48gb", "'48 GB+'"])
def test_memory_compares_each_type_that_reaches_it_cheapest_first(cli, quota, asked):
    options = cli.json(f"find {asked} --prices").json["options"]
    assert offered(options) == ["l4:2", "t4:4", "a100-80gb:1", "a100-40gb:2", "h100-80gb:8"]
    assert min(each["gpu_memory_gb"] for each in options) == 48
    assert (options[0]["vcpus"], options[0]["ram_gb"]) == (24, 96)


def test_without_prices_the_smallest_comes_first_and_it_says_so(cli, quota):
    result = cli.json("find 24gb")
    assert offered(result.json["options"])[:3] == ["l4:1", "t4:2", "a100-40gb:1"]
    assert "no-prices" in result.codes


def test_a_free_slot_comes_first_unless_half_of_it_would_do(cli, project, quota):
    project.add_reservation("train", "us-central1-a", "a3-highgpu-8g")
    project.add_reservation("four", "us-east4-a", "g2-standard-48")
    assert offered(cli.json("find 48gb --prices").json["options"])[0] == "l4:2"
    assert offered(cli.json("find 96gb --prices").json["options"])[0] == "l4:4"
    assert cli.json("find 600gb").json["verdict"] == "reserved"


def test_memory_narrows_to_the_gpus_that_are_named(cli, quota):
    assert offered(cli.json("find l4 t4 --gpu-memory 30").json["options"]) == ["t4:2", "l4:2"]


@pytest.mark.parametrize("asked", ["t4 l4", "t4,l4", "--gpu t4 --gpu l4", "t4 --gpu l4"])
def test_several_gpus_are_an_order_of_preference(cli, quota, asked):
    assert offered(cli.json(f"find {asked}").json["options"]) == ["t4:1", "l4:1"]


def test_python_takes_a_list_and_memory(session, quota):
    assert gpuhound.find(session, ["l4", "t4"]).best.gpu == L4
    assert gpuhound.find(session, ["l4", "t4"], sort="price").best.gpu == T4
    assert gpuhound.find(session, gpu_memory=41).best.gpu_memory_gb == 48


def test_find_alone_has_a_line_for_each_gpu_that_the_project_can_have(cli, project, quota):
    project.set_quota("PREEMPTIBLE_NVIDIA_V100_GPUS", 1, REGION)
    result = cli("find")
    rows = [line.split() for line in result.out.splitlines() if line.startswith("fits")]
    assert [(row[3], row[-1]) for row in rows] == [
        (gpu, REGION) for gpu in ("t4", "l4", "a100-40gb", "a100-80gb", "h100-80gb")
    ]
    assert rows[1][-4:-1] == ["24", "4", "16"]
    assert "As Spot, v100" in result.text


def test_a_zone_without_gpus_is_told_once(cli):
    result = cli.json("find --zone us-west2-a --demo")
    assert (result.status, len(result.findings("not-offered"))) == (1, 1)


def test_every_gpu_is_read_in_one_wave(cli, cloud, project, quota):
    project.set_family_quota("NVIDIA_L4", 3, "us-east4")
    cli("find")
    assert [len(sent(cloud, name)) for name in ("regions.list", "instances.aggregatedList")] == [1, 1]


@pytest.mark.parametrize(
    ("pattern", "memories"),
    [
        ("80gb", {80}),
        ("80gb+", {80, 96, 141, 180, 186, 279, 288}),
        ("24gb", {24}),
        ("'a10|l4'", {24}),
        ("'^nvidia-h2'", {141}),
    ],
)
def test_a_pattern_means_what_it_says(cli, pattern, memories):
    assert {each["memory_gb"] for each in cli.json(f"types {pattern} --demo").json["types"]} == memories


def test_80gb_names_cards_and_says_how_to_ask_for_more(cli, quota):
    result = cli.json("find 80gb")
    assert offered(result.json["options"]) == ["a100-80gb:1", "h100-80gb:8"]
    assert "card-size" in result.codes
    assert "l4:4" in offered(cli.json("find 80gb+").json["options"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *((f"find {name}", "No GPU type matches") for name in ("a10", "nvidia-a10", "h20", "b300", "l40")),
        ("find a100+", "GPUs have no order"),
        ("types 48gb", "48gb+"),
        ("find 24gb --vram 48", "one amount"),
        ("find --vram 0", "above zero"),
        ("find --vram lots", "whole number of GB"),
        ("find --vram 9999", "No VM has 9999 GB"),
        ("find l4:1 --vram 48", "No such VM has 48 GB"),
        ("launch x --dry-run", "Say which GPU"),
        ("launch x --machine-type n1-standard-4 --dry-run", "Say which GPU"),
    ],
)
def test_what_cannot_be_answered_is_refused(cli, line, message):
    result = cli(f"{line} --demo")
    assert (result.status, message in result.text) == (2, True)


def test_launch_by_memory_tries_the_cheapest_first_and_never_eight_for_one(cli, project, quota):
    plan = cli.json(f"launch x --gpu-memory 48 --region {REGION} --dry-run").json
    assert offered(plan["options"]) == ["l4:2", "t4:4", "a100-80gb:1", "a100-40gb:2"]
    assert cli(f"launch x --gpu 48gb --region {REGION} --yes").status == 0
    assert project.vms["x"].machine_type == "g2-standard-24"


def test_a_machine_type_or_a_reservation_says_which_gpu(cli, project, quota):
    project.add_reservation("pool", "us-west1-a", "g2-standard-8", specific=True)
    assert cli(f"launch x --machine-type a2-highgpu-1g --region {REGION} --yes").status == 0
    assert cli("launch y --use-reservation pool --yes").status == 0
    assert [vm.machine_type for vm in project.vms] == ["a2-highgpu-1g", "g2-standard-8"]


@pytest.mark.parametrize(
    "line", ["find h100", "find 80gb+", "launch x --gpu h100 --dry-run", "launch x --gpu h100-80gb --dry-run"]
)
def test_a_smaller_machine_that_is_not_sold_as_standard_is_named_with_its_price(cli, line):
    text = cli(f"{line} --region {REGION} --demo").text
    assert "(a3-highgpu-1g) is sold only as Spot ($6.33 an hour) or flex-start ($5.57 an hour)" in text


@pytest.mark.parametrize("asked", ["h100-80gb:8", "h100 --spot", "l4", "640gb"])
def test_no_smaller_machine_is_named_where_none_would_do(cli, asked):
    assert "smaller-machine" not in cli.json(f"find {asked} --demo").codes


def test_types_sets_the_purchase_models_side_by_side_in_gclouds_region(cli, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_COMPUTE_REGION", "europe-west4")
    (row,) = cli.json("types l4 --prices --demo").json["types"]
    for model, flag in (("standard", ""), ("spot", "--spot"), ("flex_start", "--flex-start")):
        best = cli.json(f"find l4 {flag} --no-reservation --region europe-west4 --demo").json["options"][0]
        assert row[f"{model}_usd_per_hour"] == best["usd_per_hour"]
    assert f"europe-west4 {row['standard_usd_per_hour']:.2f}" in cli("types l4 --prices --demo").text
