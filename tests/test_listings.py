import csv
import io

import pytest

from gpuhound.model.errors import InputError
from gpuhound.model.text.patterns import require_gpus
from tests.support import H100, L4, T4


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("b200", ["b200"]),
        ("80gb", ["a100-80gb", "h100-80gb", "h100-mega-80gb"]),
        ("A100-80GB", ["a100-80gb"]),
        ("a100_80gb", ["a100-80gb"]),
        ("a100-40gb", ["tesla-a100"]),
        ("NVIDIA_TESLA_T4", ["tesla-t4"]),
        ("RTX PRO 6000", ["rtx-pro-6000"]),
        ("l4", ["l4"]),
        ("l4-vws", ["l4-vws"]),
        ("nvidia-h100-80gb", ["h100-80gb"]),
        ("gb[23]00", ["gb200", "gb300"]),
    ],
)
def test_patterns(pattern, names):
    assert require_gpus(pattern) == [f"nvidia-{name}" for name in names]


def test_a_gpu_that_the_table_lacks_still_matches():
    assert require_gpus("z900", ["nvidia-z900"]) == ["nvidia-z900"]
    with pytest.raises(InputError, match="No GPU type matches"):
        require_gpus("z900")


def test_types_tells_memory_series_counts_models_and_retirement(cli, project):
    types = {each["name"]: each for each in cli.json("types").json["types"]}
    assert (types[T4]["memory_gb"], types[T4]["counts"], types[T4]["retires"]) == (16, [1, 2, 4], "2027-08-01")
    assert (types[H100]["series"], types[H100]["counts"]) == (["A3 High", "A3 Edge"], [1, 2, 4, 8])
    assert "STANDARD" not in types["nvidia-b200"]["models"]
    assert all(name.startswith("nvidia-") and not name.endswith(("-vws", "p100")) for name in types)


def test_zones_leaves_out_the_test_region(cli, project):
    project.test_region = True
    project.set_quota("NVIDIA_T4_GPUS", 4)
    assert {each["zone"] for each in cli.json("zones t4 --region 'us-west*'").json["zones"]} >= {"us-west1-a"}
    for line in ("zones nvidia", "quota --all", "find t4 --all", "find t4 --format json"):
        assert "us-test" not in cli(line).out


def test_quota_tells_idle_reservations_from_running_vms(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 8, "us-east4")
    project.set_quota("NVIDIA_L4_GPUS", 8, "africa-south1")
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", -1, "us-east4")
    project.set_quota("GPUS_ALL_REGIONS", 10)
    project.add_reservation("pool", "us-east4-a", "g2-standard-24", count=3)
    project.add_vm("one", "us-east4-a", "g2-standard-24")
    fields = ("gpu", "region", "pool", "limit", "usage", "room", "idle_reserved", "unlimited")
    assert [tuple(row[field] for field in fields) for row in cli.json("quota l4").json["quotas"]] == [
        (L4, "us-east4", "standard", 8, 6, 2, 4, False),
        (L4, "us-east4", "spot", None, 0, None, 0, True),
        (None, "global", "standard", 10, 6, 4, 4, False),
    ]
    everything = {(row["region"], row["pool"]) for row in cli.json("quota l4 --all").json["quotas"]}
    assert everything >= {("africa-south1", "standard"), ("us-west1", "standard"), ("us-east4", "committed")}


def test_an_unread_limit_is_unknown_and_not_zero(cli, project):
    project.disabled_apis.add("cloudquotas")
    project.set_quota("NVIDIA_T4_GPUS", 1, "us-west1")
    result = cli.json("quota")
    assert result.status == 3
    assert {(row["limit"], row["room"]) for row in result.json["quotas"] if row["gpu"] == H100} == {(None, None)}
    assert [row["room"] for row in result.json["quotas"] if row["gpu"] == T4] == [1]
    assert "gcloud services enable cloudquotas.googleapis.com --project acme-ml" in cli("quota").text
    assert cli("quota t4").status == 0


def test_csv_has_a_heading_even_with_no_rows(cli, project):
    rows = list(csv.DictReader(io.StringIO(cli("zones b200 --region us-central1 --format csv").out)))
    assert ("us-central1-b", "a4-highgpu-8g") in [(row["zone"], row["machine_types"]) for row in rows]
    assert cli("quota l4 --format csv").out.splitlines() == [
        "project,gpu,region,pool,metric,family,limit,usage,room,unlimited,idle_reserved,usd_per_gpu_hour"
    ]


@pytest.mark.parametrize("line", ["types", "zones nvidia", "quota", "quota t4 --all", "reservations", "future"])
def test_tables_fit_80_columns(cli, line):
    assert max(map(len, cli(f"{line} --demo", terminal=True).out.splitlines())) <= 80


def test_a_regions_name_without_its_number_takes_no_other_direction(cli):
    listed = cli("zones t4 --region asia-south --demo").out
    assert "asia-south1-a" in listed and "southeast" not in listed
