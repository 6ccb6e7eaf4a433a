"""What is answered for the commands that make node pools, with the failures that people have reported."""

import pytest

from tests.support import L4, T4, sent

REGION = "us-central1"
A, B, C, F = (f"{REGION}-{letter}" for letter in "abcf")
POOL = f"gcloud container node-pools create gpu --cluster c --location {REGION}"
G2 = f"--machine-type g2-standard-4 --accelerator type={L4}"
IN_PLACE = "--max-surge-upgrade 0 --max-unavailable-upgrade 1"


@pytest.fixture
def check(cli, project):
    project.add_cluster("c", REGION, [A, B, C])
    return lambda flags, command=POOL, options="": cli.json(f"check {options} -- {command} {flags}")


def one(result, code):
    (found,) = {str(each): each for each in result.findings(code)}.values()
    return found


@pytest.mark.parametrize(("limit", "verdict"), [(8, "blocked"), (9, "fits")])
def test_three_nodes_in_each_of_the_clusters_zones(check, project, limit, verdict):
    project.set_quota("NVIDIA_L4_GPUS", limit)
    result = check(G2)
    assert (result.json["verdict"], result.json["vms"]) == (verdict, 9)
    assert "the default" in one(result, "gke-node-count")["message"]


def test_the_shortage_is_told_once_and_its_remedy_is_enough(check, cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    short = one(check(G2), "quota-short")
    assert (short["limit"], short["needed"]) == (4, 9)
    assert cli("", *short["command"][1:], "--email", "me@example.com", "--yes").status == 0
    project.decide_preference("NVIDIA_L4_GPUS", project.preferences[0].preferred)
    assert check(G2).json["verdict"] == "fits"


def test_the_cluster_is_read_once(check, cloud):
    check(G2)
    assert len(sent(cloud, "clusters.get")) == 1


def test_cpus_and_addresses_are_both_reported(check, project):
    project.set_quota("CPUS", 24)
    project.set_quota("IN_USE_ADDRESSES", 8)
    found = check("--machine-type n1-standard-8").findings("quota-short")
    assert {(each["metric"], each["needed"]) for each in found} == {("CPUS", 72), ("IN_USE_ADDRESSES", 9)}


@pytest.mark.parametrize(
    ("cluster", "flags", "verdict"),
    [
        ({}, "", "blocked"),
        ({}, "--enable-private-nodes", "fits"),
        ({"privateClusterConfig": {"enablePrivateNodes": True}}, "", "fits"),
        ({"networkConfig": {"defaultEnablePrivateNodes": True}}, "--no-enable-private-nodes", "blocked"),
    ],
)
def test_each_public_node_takes_an_address(check, project, cluster, flags, verdict):
    project.add_cluster("c", REGION, [A], **cluster)
    project.set_quota("IN_USE_ADDRESSES", 2)
    project.add_vm("web", A, "n1-standard-1")
    assert check(f"--num-nodes 2 {flags}").json["verdict"] == verdict


@pytest.mark.parametrize(("metric", "limit"), [("GPUS_ALL_REGIONS", 8), ("SSD_TOTAL_GB", 899)])
def test_the_other_quota_that_is_short_is_named(check, project, metric, limit):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    project.set_quota(metric, limit)
    assert one(check(G2), "quota-short")["metric"] == metric


def test_a_zone_without_the_gpu_is_named_with_the_zones_to_use(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    project.add_cluster("c", REGION, [A, B, F])
    result = check(G2)
    lacking = one(result, "not-offered")
    assert result.json["verdict"] == "blocked" and F in lacking["message"]
    assert lacking["remedy"] == f"Set --node-locations={A},{B}."
    assert check(f"{G2} --node-locations={A},{B}").json["verdict"] == "fits"
    assert check(f"{G2} --num-nodes 0").json["verdict"] == "blocked"


def test_a_region_without_the_gpu_says_so(check, project):
    project.add_cluster("c", "us-west4")
    result = check("--machine-type n1-standard-4 --accelerator type=nvidia-tesla-p4 --location us-west4")
    assert "No zone of us-west4" in one(result, "not-offered")["message"]


def test_the_default_machine_takes_no_gpu(check, project):
    project.set_quota("NVIDIA_T4_GPUS", 99)
    wrong = one(check(f"--accelerator type={T4}"), "invalid-shape")
    assert "e2-medium" in wrong["message"] and wrong["remedy"] == "Set --machine-type=n1-standard-4."


@pytest.mark.parametrize("kind", ["--enable-queued-provisioning", "--flex-start"])
def test_a_pool_that_queues_has_to_opt_out_of_reservations(check, project, kind):
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 4)
    result = check(f"{G2} {kind} --num-nodes 0 --enable-autoscaling --total-max-nodes 4").json
    assert (result["verdict"], result["fixed_verdict"]) == ("blocked", "fits")
    assert "none" in result["fixed_command"]


@pytest.mark.parametrize(
    ("sizes", "fitting"), [("--max-nodes 2", 4), ("--total-max-nodes 5", 4), ("--total-max-nodes 4", None)]
)
def test_a_maximum_beyond_the_quota_warns(check, project, sizes, fitting):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    result = check(f"{G2} --num-nodes 0 --enable-autoscaling {sizes} {IN_PLACE}")
    assert result.json["verdict"] == "fits"
    assert [each["message"][:6] for each in result.findings("gke-maximum")] == [f"Only {fitting}"] * bool(fitting)


def test_an_empty_pool_is_unknown_if_its_quota_cannot_be_read(check, cloud):
    cloud.fail("compute.regions.list", "permission")
    assert check(f"{G2} --num-nodes 0 --enable-autoscaling --max-nodes 2").json["verdict"] == "unknown"


def test_a_maximum_without_autoscaling_is_dropped(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    assert check(f"{G2} --max-nodes 400").codes & {"flag-ignored", "gke-maximum"} == {"flag-ignored"}


@pytest.mark.parametrize(
    ("limit", "flags", "warns"),
    [
        (3, "", True),
        (4, "", False),
        (3, IN_PLACE, False),
        (5, "--enable-blue-green-upgrade", True),
        (6, "--enable-blue-green-upgrade", False),
    ],
)
def test_an_upgrade_needs_room(check, project, limit, flags, warns):
    project.set_quota("NVIDIA_L4_GPUS", limit)
    result = check(f"{G2} --num-nodes 1 {flags}")
    assert (result.json["verdict"], "gke-upgrade" in result.codes) == ("fits", warns)


def test_the_clusters_own_limit_is_named_and_not_quota(check, project):
    limits = {"enableNodeAutoprovisioning": True, "resourceLimits": [{"resourceType": "cpu", "maximum": "20"}]}
    others = [{"name": "cpu", "locations": [A], "initialNodeCount": 2, "config": {"machineType": "n2-standard-8"}}]
    project.add_cluster("c", REGION, [A], autoscaling=limits, nodePools=others)
    result = check("--machine-type n1-standard-8 --num-nodes 0 --enable-autoscaling --max-nodes 1")
    assert "stop at 0" in one(result, "gke-cluster-limit")["message"] and "quota-short" not in result.codes


NAMED = f"{G2} --reservation-affinity specific --reservation lab"


@pytest.mark.parametrize(("nodes", "verdict"), [(2, "reserved"), (3, "blocked")])
def test_nodes_are_compared_with_free_slots(check, project, nodes, verdict):
    project.add_reservation("lab", A, "g2-standard-4", count=2, specific=True)
    result = check(f"{NAMED} --node-locations {A} --num-nodes {nodes}")
    assert result.json["verdict"] == verdict
    assert result.codes & {"gke-upgrade", "reservation-full"} == {"gke-upgrade" if nodes == 2 else "reservation-full"}


def test_a_maximum_beyond_the_reservation_warns(check, project):
    project.add_reservation("lab", A, "g2-standard-4", count=2, specific=True)
    result = check(f"{NAMED} --node-locations {A} --num-nodes 0 --enable-autoscaling --max-nodes 3")
    assert result.json["verdict"] == "reserved" and one(result, "gke-maximum")["reservation"] == "lab"


def test_a_pool_with_no_nodes_yet_is_not_said_to_have_reserved_vms(cli, check, project):
    project.add_reservation("lab", A, "g2-standard-4", count=2, specific=True)
    pool = f"{POOL} {NAMED} --node-locations {A} --num-nodes 0 --enable-autoscaling --max-nodes 3\n"
    for script in (pool, pool + pool.replace("create gpu", "create other")):
        text = cli("check -", stdin=script).text
        assert "free slot for the first VM" in text and "no VM now" in text and "0 VMs" not in text


def test_every_zone_needs_the_named_reservation(check, project):
    project.add_reservation("lab", A, "g2-standard-4", count=9, specific=True)
    result = check(NAMED, options="--use-reservation lab")
    assert (result.json["verdict"], result.json["fixed_verdict"]) == ("blocked", "reserved")
    assert result.json["fixed_command"][-2:] == ["--node-locations", A]


def test_a_reservation_with_free_slots_may_differ_in_its_local_ssds(check, project):
    project.add_reservation("lab", A, "n1-standard-8", count=1, specific=True, local_ssds=2, ssd_interface="SCSI")
    pool = f"--machine-type n1-standard-8 --reservation-affinity specific --reservation lab --node-locations {A}"
    result = check(f"{pool} --num-nodes 1 --ephemeral-storage-local-ssd count=2")
    assert one(result, "reservation-mismatch")["reserved"] == "2 x SCSI" and "reservation-full" not in result.codes
    assert check(f"{pool} --num-nodes 1 --local-ssd-count 2").json["verdict"] == "reserved"


def test_a_block_of_a_dense_reservation_is_found_and_its_short_name_warns(check, project):
    project.add_reservation("lab", A, "a3-highgpu-8g", count=3, dense=True)
    flags = "--machine-type a3-highgpu-8g --reservation-affinity specific --reservation lab/reservationBlocks/b"
    result = check(f"{flags} --node-locations {A}")
    assert result.json["verdict"] == "reserved" and "projects/" in one(result, "gke-invalid")["remedy"]


@pytest.mark.parametrize("nodes", [0, 1])
def test_a_pool_beside_an_idle_reservation_pays_twice(check, project, nodes):
    project.set_quota("NVIDIA_L4_GPUS", 9)
    project.add_reservation("lab", A, "g2-standard-4", count=2, specific=True)
    assert "paying-twice" in check(f"{G2} --node-locations {A} --num-nodes {nodes}").codes


@pytest.mark.parametrize(
    ("cluster", "flags", "code"),
    [
        ({}, "--cluster other", "not-found"),
        ({"autopilot": {"enabled": True}}, "", "gke-invalid"),
        ({"nodePools": [{"name": "gpu"}]}, "", "already-exists"),
        ({}, "--node-locations us-east4-a", "gke-invalid"),
        ({}, "--node-locations 'us-central1-[a]'", "gke-invalid"),
        ({}, "--spot --flex-start --reservation-affinity none", "model-unsupported"),
    ],
)
def test_what_gke_refuses(check, project, cluster, flags, code):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    project.add_cluster("c", REGION, [A], **cluster)
    answer = check(f"{G2} {flags}").json
    assert {
        each["code"] for each in answer["findings"] + answer["options"][0]["findings"] if each["severity"] == "error"
    } == {code}


@pytest.mark.parametrize(("flags", "verdict"), [("", "unknown"), (f"--node-locations {A}", "fits")])
def test_a_cluster_that_cannot_be_read_matters_for_its_zones(check, project, flags, verdict):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    project.set_quota("IN_USE_ADDRESSES", 0)
    project.denied_permissions.add("container.clusters.get")
    result = check(f"{G2} {flags}")
    assert result.json["verdict"] == verdict and "container.clusters.get" in result.out


@pytest.mark.parametrize(
    ("place", "verdict", "vms"),
    [
        (f"--zone {A}", "fits", 3),
        (f"--zone {A} --additional-zones {B}", "fits", 6),
        (f"--zone {A} --node-locations {B}", "blocked", 3),
        (f"--region {REGION}", "unknown", 9),
        (f"--region {REGION} --node-locations {A},{B}", "fits", 6),
        ("--region europe-west4", "fits", 9),
        ("--region us-east4", "blocked", 9),
    ],
)
def test_a_new_cluster(check, project, place, verdict, vms):
    project.set_quota("NVIDIA_L4_GPUS", 99)
    result = check(f"{G2} {place}", "gcloud container clusters create new").json
    assert (result["verdict"], result["vms"]) == (verdict, vms)


def test_the_defaults_are_gclouds_properties(check, project, monkeypatch):
    assert check("", "gcloud container node-pools create gpu --cluster c").status == 2
    monkeypatch.setenv("CLOUDSDK_COMPUTE_REGION", REGION)
    monkeypatch.setenv("CLOUDSDK_CONTAINER_CLUSTER", "c")
    assert check("", "gcloud container node-pools create gpu").json["vms"] == 9


def test_a_script_may_make_the_cluster_first_and_a_blocked_pool_takes_nothing(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    script = f"""gcloud container clusters create c --location {REGION} --node-locations {A},{B}
        {POOL} {G2} --num-nodes 3
        {POOL.replace("gpu", "small")} {G2} --num-nodes 2"""
    listed = cli.json("check -", stdin=script).json["workloads"]
    assert [(each["verdict"], each["vms"]) for each in listed] == [("blocked", 6), ("fits", 4)]
    assert f"4 VMs of g2-standard-4 + 1 x l4 in {A}, {B}" in cli("check -", stdin=script).text


@pytest.mark.parametrize(
    "manifest",
    [
        "# pod\napiVersion: v1\nkind: Pod\nspec:\n  command: |\n    gcloud compute instances create vm\n",
        "\ufeffkind: Job\r\napiVersion: batch/v1\r\n---\r\nkind: ${KIND}\r\n",
        '{"apiVersion": "v1", "kind": "Pod"}',
    ],
)
def test_a_manifest_is_said_not_to_be_checked(cli, project, manifest):
    result = cli("check -", stdin=manifest)
    assert result.status == 2 and "Kubernetes manifest" in result.text


@pytest.mark.parametrize("flags", ["--vms 2", "--spot", "--flex-start", "--no-reservation --no-address", "--vms 3"])
def test_an_emitted_pool_gets_the_verdict_that_find_gave(cli, project, flags):
    project.add_cluster("c", REGION)
    project.set_quota("NVIDIA_L4_GPUS", 5, REGION)
    project.add_reservation("lab", B, "g2-standard-8", count=2, specific=True, local_ssds=1)
    found = cli.json(f"find l4 --emit gke {flags}").json
    result = cli.json(f"check -- {found['emitted'].replace('CLUSTER', 'c')}")
    assert result.json["verdict"] == found["verdict"] == ("reserved" if flags == "--vms 2" else "fits")
    assert not result.codes & {"gke-upgrade", "gke-maximum", "gke-invalid", "gcloud-version"}
