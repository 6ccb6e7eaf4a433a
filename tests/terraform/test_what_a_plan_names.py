"""Limits, subnets and accounts in a plan, and what it names that is not looked up."""

import pytest

from tests.terraform.support import CLUSTER, POOL, VM, change, plan

TRAINER, ZONAL = f"{VM}.trainer[0]", f"{CLUSTER}.zonal"


@pytest.mark.parametrize(("days", "verdict"), [(120, "fits"), (200, "blocked")])
def test_a_run_duration_has_bounds(check, roomy, days, verdict):
    document = plan("instances", TRAINER)
    change(document, TRAINER)["after"]["scheduling"][0]["max_run_duration"] = [{"seconds": days * 86_400}]
    assert check(document).verdicts == [verdict]


def test_what_is_not_looked_up_is_named(check, roomy):
    document = plan("instances", TRAINER)
    after = change(document, TRAINER)["after"]
    after["resource_policies"] = ["projects/p/regions/us-central1/resourcePolicies/close"]
    after["network_interface"][0]["access_config"] = [{"nat_ip": "203.0.113.7"}]
    message = check(document)[TRAINER].finding("not-checked")["message"]
    assert "the resource policy close, the static address 203.0.113.7 (not looked up)" in message


def test_a_clusters_subnet_is_missing(check, roomy):
    document = plan("gke", ZONAL)
    change(document, ZONAL)["after"]["subnetwork"] = "gone"
    assert "no subnet gone" in check(document)[ZONAL].findings("subnet")[0]["message"]


def test_a_pools_account_is_missing(check, roomy):
    document, pool = plan("gke", f"{CLUSTER}.main", f"{POOL}.l4"), f"{POOL}.l4"
    change(document, pool)["after"]["node_config"][0]["service_account"] = f"gone@{roomy.id}.iam.gserviceaccount.com"
    assert "node_config.service_account" in check(document)[pool].finding("service-account")["remedy"]
