"""The subnet and the service account of a cluster or a node pool."""

import pytest

from tests.preflight.helpers import REGION, ZONE, blocked_by, fits

NODES = f"--location {ZONE} --machine-type g2-standard-4 --num-nodes 1"
CLUSTER = f"gcloud container clusters create new {NODES}"
POOL = f"gcloud container node-pools create gpu --cluster c {NODES}"


@pytest.fixture
def check(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 8)
    project.add_cluster("c", ZONE, [ZONE])
    project.add_subnet("iowa", REGION, "corp")
    return lambda command: cli.json(f"check -- {command}")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{CLUSTER} --network corp --subnetwork gone", "no subnet gone"),
        (f"{CLUSTER} --network gone", "no network gone"),
        (f"{CLUSTER} --network corp", "custom mode"),
        (f"{POOL} --additional-node-network network=corp,subnetwork=gone", "no subnet gone"),
    ],
)
def test_a_missing_subnet_blocks(check, command, cause):
    assert cause in blocked_by(check(command), "subnet")


def test_only_a_new_cluster_needs_the_default_network(check, project):
    project.networks.pop("default", None)
    project.default_network = False
    assert "no network default" in blocked_by(check(CLUSTER), "subnet")
    assert fits(check(POOL))
    assert fits(check(f"{CLUSTER} --network corp --subnetwork iowa"))
    assert fits(check(f"{CLUSTER} --network corp --enable-ip-alias --create-subnetwork name=made"))


@pytest.mark.parametrize("command", [CLUSTER, POOL])
def test_a_missing_account_blocks(check, project, command):
    email = project.add_account("nodes")
    assert fits(check(f"{command} --service-account {email}"))
    assert "--service-account=EMAIL" in blocked_by(check(f"{command} --service-account x{email}"), "service-account")


def test_only_a_clear_no_blocks(check, cloud, project):
    project.set_policy("gcp.restrictNonCmekServices", deny=["compute.googleapis.com"])
    cloud.fail("compute.subnetworks.*", "permission")
    result = check(f"{CLUSTER} --network corp --subnetwork gone --boot-disk-kms-key key")
    assert fits(result) and "not-checked" in result.codes


def test_what_the_script_makes_is_not_missing(check, cli):
    script = f"gcloud compute networks subnets create made\n{CLUSTER} --network corp --subnetwork made"
    assert fits(cli.json("check -", stdin=script))


def test_flex_start_nodes_run_for_7_days_at_most(check, project):
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 8)
    flex = f"{POOL} --flex-start --reservation-affinity none --max-run-duration"
    assert fits(check(f"{flex} 604800s"))
    assert "7 days" in blocked_by(check(f"{flex} 604801s"), "time-limit")
