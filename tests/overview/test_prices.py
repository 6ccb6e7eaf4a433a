from datetime import timedelta

import msgspec
import pytest

import gpuhound
from gpuhound.cloud.billing import Sku, price_list
from tests.support import NOW, sent

A100 = "nvidia-tesla-a100"


def sku(description, *prices, usage="OnDemand", unit="h", regions=("us-central1",)):
    tiers = [{"unitPrice": {"units": str(int(price)), "nanos": round(price % 1 * 1e9)}} for price in prices or [2.5]]
    row = {
        "description": description,
        "category": {"usageType": usage},
        "serviceRegions": regions,
        "pricingInfo": [{"pricingExpression": {"usageUnit": unit, "tieredRates": tiers}}],
    }
    return msgspec.convert(row, Sku, strict=False)


def rates(*skus):
    return {key: regions for key, regions in price_list(skus, NOW).rates.items() if regions}


@pytest.fixture
def funded(project):
    project.set_quota("NVIDIA_A100_GPUS", 8)
    return project


@pytest.mark.parametrize(
    ("description", "usage", "key"),
    [
        ("Nvidia Tesla A100 GPU running in Americas", "OnDemand", f"STANDARD/gpu/{A100}"),
        ("Nvidia Tesla A100 80GB GPU running in Iowa", "OnDemand", "STANDARD/gpu/nvidia-a100-80gb"),
        ("Nvidia L4 GPU attached to Spot Preemptible VMs running in Iowa", "Preemptible", "SPOT/gpu/nvidia-l4"),
        ("Nvidia L4 GPU attached to DWS Defined Duration VMs running in Iowa", "OnDemand", "FLEX_START/gpu/nvidia-l4"),
        ("Nvidia H100 80GB Plus GPU running in Iowa", "OnDemand", "STANDARD/gpu/nvidia-h100-mega-80gb"),
        ("RTX 6000 96GB running in Oregon", "OnDemand", "STANDARD/gpu/nvidia-rtx-pro-6000"),
        ("Spot Preemptible A4 Nvidia B200 (1 gpu slice) running in Iowa", "OnDemand", "SPOT/gpu/nvidia-b200"),
        ("DWS Calendar Mode A4 Nvidia B200 (1 gpu slice) in Iowa", "OnDemand", "CALENDAR/gpu/nvidia-b200"),
        ("H200 141GB GPU running in Americas", "OnDemand", "STANDARD/gpu/nvidia-h200-141gb"),
        ("Reserved H200 141GB GPU in Americas in Calendar Mode", "OnDemand", "CALENDAR/gpu/nvidia-h200-141gb"),
        ("Reserved A3Plus Instance Core in Iowa in Calendar Mode", "OnDemand", "CALENDAR/core/A3Plus Instance"),
        ("A3Plus Instance Core running in Iowa", "OnDemand", "STANDARD/core/A3Plus Instance"),
        ("DWS Defined Duration A2 Core running in Iowa", "OnDemand", "FLEX_START/core/A2 Instance"),
    ],
)
def test_a_description_says_what_it_prices(description, usage, key):
    assert rates(sku(description, usage=usage)) == {key: {"us-central1": 2.5}}


def test_local_ssd_is_priced_by_the_month_with_or_without_a_place():
    plain = sku("SSD backed Local Storage", 73, unit="GiBy.mo")
    spot = sku("SSD backed Local Storage attached to Spot Preemptible VMs", 36.5, unit="GiBy.mo")
    assert rates(plain, spot) == {"STANDARD/ssd/": {"us-central1": 0.1}, "SPOT/ssd/": {"us-central1": 0.05}}


@pytest.mark.parametrize(
    "skus",
    [
        [sku("Reserved Nvidia L4 GPU in Iowa")],
        [sku("Nvidia L4 GPU running in Iowa", usage="Commit1Yr")],
        [sku("Nvidia L4 GPU attached to Some New Plan VMs running in Iowa")],
        [sku("Nvidia L4 GPU running in Iowa with DWS Something")],
        [sku("A2 Instance Core Sole Tenancy running in Iowa")],
        [sku("Nvidia L4 GPU running in Iowa", 0)],
        [sku("Nvidia L4 GPU running in Iowa", 1, 2)],
        [sku("Nvidia L4 GPU running in Iowa", unit="mo")],
        [sku("Nvidia L4 GPU running in Iowa", 1), sku("Nvidia L4 GPU running in Americas", 2)],
    ],
)
def test_what_is_ambiguous_or_no_list_price_is_left_out(skus):
    assert rates(*skus) == {}


@pytest.mark.parametrize(
    ("words", "price"),
    [("a100-40gb", 3.67339), ("a100-40gb --spot", 1.92802), ("a100-40gb:2", 7.34677), ("h100-80gb", 88.49)],
)
def test_a_price_is_the_sum_of_the_parts(cli, project, words, price):
    option = cli.json(f"find {words} --prices").option("us-central1-a")
    assert option["usd_per_hour"] == pytest.approx(price, rel=1e-4)


def test_prices_are_fetched_on_request_and_kept_for_a_week(cli, cloud, funded):
    def price(flags=""):
        return cli.json(f"find a100-40gb {flags}").option("us-central1-a")["usd_per_hour"]

    assert price() is None
    assert not sent(cloud, "skus.list")
    assert price("--prices")
    pages = len(sent(cloud, "skus.list"))
    cloud.clock.sleep(timedelta(days=6).total_seconds())
    assert price() == price("--prices") > 0
    assert len(sent(cloud, "skus.list")) == pages
    cloud.clock.sleep(timedelta(days=2).total_seconds())
    assert price() is None


def test_the_bar_ends_even_when_a_page_fails(cloud, project):
    events = []
    cloud.fail("*.skus.list", "permission")
    gpuhound.find(gpuhound.Session(prices=True, on_event=events.append, clock=cloud.clock), "l4")
    last = [event for event in events if event.total][-1]
    assert last.done == last.total


def test_find_and_launch_sort_by_price_and_keep_under_a_ceiling(cli, funded):
    options = cli.json("find a100-40gb --sort price --max-price 3.8").json["options"]
    prices = [each["usd_per_hour"] for each in options if each["verdict"] == "fits"]
    assert prices == sorted(prices)
    assert prices[0] < prices[-1] <= 3.8
    plan = cli.json("launch vm --gpu a100-40gb --region '*' --sort price --max-price 3.8 --for 2h --dry-run").json
    assert [each["usd_per_hour"] for each in plan["options"]] == prices
    assert "$7.35" in plan["facts"]["Cost"]


def test_a_ceiling_does_not_let_an_unknown_price_through(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    assert cli("find t4 --machine-type custom-4-16384").status == 0
    result = cli.json("find t4 --machine-type custom-4-16384 --max-price 100")
    assert (result.status, "over-price" in result.codes) == (1, True)


def test_a_disabled_billing_api_stops_nothing_else(cli, cloud, funded):
    cloud.fail("*.skus.list", "api_disabled", times=None)
    result = cli.json("find a100-40gb --prices")
    (lack,) = result.findings("no-prices")
    assert (result.status, lack["severity"]) == (0, "note")
    assert "cloudbilling.googleapis.com" in lack["remedy"]
    assert cli("reservations --prices").status == 0
    assert cli("launch vm --gpu a100-40gb --zone us-central1-a --for 1h", stdin="y\n", terminal=True).status == 0


def test_an_empty_catalogue_is_not_kept(cli, cloud, funded, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fakecloud.api.billing._page", lambda *_: {})
        assert cli.json("find a100-40gb --prices").json["options"][0]["usd_per_hour"] is None
    assert cli.json("find a100-40gb --prices").json["options"][0]["usd_per_hour"]


def test_a_failed_refresh_keeps_the_fresh_prices(cli, cloud, funded):
    cli("find a100-40gb --prices")
    cloud.fail("*.skus.list", "permission", times=None)
    assert cli.json("find a100-40gb --prices --refresh").option("us-central1-a")["usd_per_hour"]


def test_a_snapshot_without_prices_says_so(cli, funded, tmp_path):
    cli("snapshot", tmp_path / "s.json")
    assert "no-prices" in cli.json("find a100-40gb --sort price", "--snapshot", tmp_path / "s.json").codes


def test_idle_slots_have_a_daily_cost(cli, funded):
    funded.add_reservation("lab", "us-central1-a", "a2-highgpu-1g", count=3)
    funded.add_vm("one", "us-central1-a", "a2-highgpu-1g")
    (row,) = cli.json("reservations --prices").json["reservations"]
    assert row["idle_usd_per_day"] == 176.32
    assert "$176.32 a day at list prices" in cli("reservations").text


def test_a_plan_fetches_prices_before_it_asks_a_person(cli, funded):
    line = "reservations create lab --gpu a100-40gb --vms 2 --zone us-central1-a --for 10h"
    text = cli(line, stdin="n\n", terminal=True).text
    assert all(words in text for words in ("$7.35 an hour", "$73.47", "list prices"))


def test_slots_set_the_calendar_price_beside_the_on_demand_one(cli, project):
    slot = cli.json("future slots h100-80gb --duration 7d --region us-central1 --prices").json["slots"][0]
    assert 0 < slot["usd_per_hour"] < slot["on_demand_usd_per_hour"] == pytest.approx(88.49, rel=1e-4)
