"""Updates, replacements and deletions count by what they change."""

import pytest

from tests.terraform.support import GROUP, POOL, RESERVATION, VM, A, B, change, plan

L4 = "NVIDIA_L4_GPUS"


def vm(key):
    return f'{VM}.vm["{key}"]'


@pytest.fixture
def applied(project):
    """What the plan `changes` starts from. Its VMs hold 7 L4s, and its reservations 2 A100s."""
    for name in ("relabelled", "resized", "unstoppable", "replaced", "stopped", "deleted", "overlapping-1"):
        project.add_vm(name, A, "g2-standard-4", address=False)
    project.add_vm("started", A, "g2-standard-4", status="TERMINATED", address=False)
    for name in ("grown", "retargeted"):
        project.add_reservation(name, A, "a2-highgpu-1g", specific=True)
    return project


@pytest.mark.parametrize(
    ("address", "metric", "enough", "gives_up"),
    [
        (vm("added"), L4, 8, False),
        (vm("started"), L4, 8, False),
        (vm("resized"), L4, 8, True),
        (vm("replaced"), L4, 7, True),
        (f"{VM}.overlapping", L4, 8, False),
        (f'{RESERVATION}.held["grown"]', "NVIDIA_A100_GPUS", 4, False),
        (f'{RESERVATION}.held["retargeted"]', "NVIDIA_A100_GPUS", 2, True),
    ],
)
def test_what_each_change_needs(check, applied, address, metric, enough, gives_up):
    applied.set_quota(metric, enough)
    found = check(plan("changes", address))[address]
    assert (found["verdict"], "gives-up-gpus" in found.codes) == ("fits", gives_up)
    applied.set_quota(metric, enough - 1)
    assert check(plan("changes", address)).verdict == "blocked"


def test_what_takes_nothing_is_not_listed(check, applied):
    answer = check(plan("changes", vm("relabelled"), vm("stopped"), vm("deleted")))
    assert (answer.verdict, answer) == ("fits", {})


def test_a_new_machine_type_has_to_be_allowed_to_stop_the_vm(check, applied):
    applied.set_quota(L4, 16)
    found = check(plan("changes", vm("unstoppable")))[vm("unstoppable")].finding("apply-fails")
    assert found["severity"] == "error" and "allow_stopping_for_update = true" in found["remedy"]


@pytest.mark.parametrize("freeing", ["deleted", "stopped"])
@pytest.mark.parametrize(("limit", "warned"), [(7, True), (8, False)])
def test_room_that_another_change_frees_is_not_waited_for(check, applied, freeing, limit, warned):
    applied.set_quota(L4, limit)
    added = check(plan("changes", vm(freeing), vm("added")))[vm("added")]
    assert added["verdict"] == "fits"
    assert [vm(freeing) in each["message"] for each in added.findings("needs-deletion")] == [True] * warned


def test_what_is_not_there_frees_nothing(check, project):
    assert check(plan("changes", vm("deleted"), vm("added"))).verdict == "blocked"


@pytest.mark.parametrize(("outside", "verdict"), [(0, "reserved"), (1, "fits")])
def test_a_replacement_keeps_its_slot_unless_another_vm_would_take_it(check, project, outside, verdict):
    project.add_reservation("pool", A, "g2-standard-4")
    for name in ["replaced", "waiting"][: 1 + outside]:
        project.add_vm(name, A, "g2-standard-4")
    found = check(plan("changes", vm("replaced")))[vm("replaced")]
    assert (found["verdict"], "gives-up-gpus" in found.codes) == (verdict, verdict == "fits")


def test_a_vm_that_leaves_a_slot_frees_no_quota(check, project):
    project.set_quota(L4, 1)
    project.add_reservation("pool", A, "g2-standard-4")
    project.add_vm("deleted", A, "g2-standard-4")
    document = plan("changes", vm("deleted"), vm("added"))
    change(document, vm("added"))["after"]["machine_type"] = "g2-standard-8"
    assert check(document).verdict == "blocked"


def test_a_specific_reservation_in_use_cannot_be_replaced(check, applied):
    applied.set_quota("NVIDIA_A100_GPUS", 8)
    applied.add_vm("user", A, "a2-highgpu-1g", reservation="retargeted")
    (found,) = check(plan("changes", f'{RESERVATION}.held["retargeted"]')).values()
    assert (found["verdict"], found.finding("reservation-in-use")["reservation"]) == ("blocked", "retargeted")


def test_only_the_new_slots_of_a_reservation_are_no_promise(check, applied):
    applied.set_quota("NVIDIA_A100_GPUS", 4)
    document, consumers = plan("changes", f'{RESERVATION}.held["grown"]'), plan("reservations", f"{VM}.consumer")
    for number in range(3):
        after = change(consumers, f"{VM}.consumer[{number}]")["after"]
        after["machine_type"] = "a2-highgpu-1g"
        after["reservation_affinity"][0]["specific_reservation"][0]["values"] = ["grown"]
    document["resource_changes"] += consumers["resource_changes"]
    assert check(document).verdicts == ["fits", "reserved", "fits", "fits"]


@pytest.fixture
def running(project):
    """Two VMs or nodes with an L4 each, as every resource of the plan `rollouts` has."""
    for name, machine in (("small", "g2-standard-4"), ("large", "g2-standard-24")):
        project.add_template(name, {"machineType": machine, "scheduling": {"onHostMaintenance": "TERMINATE"}})
    for zone in (A, B):
        project.add_vm("member", zone, "g2-standard-4")
    project.add_cluster("existing", "us-central1", nodePools=[{"name": "grown"}, {"name": "driver"}])
    return project


@pytest.mark.parametrize(
    ("addresses", "enough"),
    [
        ([f"{GROUP}.grown"], 5),
        ([f'{GROUP}.rolled["PROACTIVE"]'], 4),
        ([f"{GROUP}.scaled", "google_compute_autoscaler"], 4),
        ([f"{POOL}.grown"], 6),
        ([f"{POOL}.driver"], 2),
    ],
)
def test_what_groups_and_pools_need(check, running, addresses, enough):
    running.set_quota(L4, enough)
    assert check(plan("rollouts", *addresses)).verdicts == ["fits"]
    running.set_quota(L4, enough - 1)
    assert check(plan("rollouts", *addresses)).verdicts == ["blocked"]


def test_a_new_template_changes_nothing_unless_it_rolls_out(check, running):
    assert check(plan("rollouts", f'{GROUP}.rolled["OPPORTUNISTIC"]')) == {}
    running.set_quota(L4, 4)
    (rolled,) = check(plan("rollouts", f'{GROUP}.rolled["PROACTIVE"]')).values()
    assert rolled.finding("group-maximum")["needed"] == 6


def test_a_group_that_grows_without_a_rollout_needs_only_its_new_vms(check, running):
    address = f'{GROUP}.rolled["OPPORTUNISTIC"]'
    document = plan("rollouts", address)
    change(document, address)["after"]["target_size"] = 3
    running.set_quota(L4, 3)
    assert check(document)[address].finding("quota-short")["needed"] == 2


def test_a_pools_new_machine_type_brings_its_own_gpus(check, running):
    document = plan("rollouts", f"{POOL}.driver")
    change(document, f"{POOL}.driver")["actions"] = ["update"]
    change(document, f"{POOL}.driver")["after"]["node_config"][0]["machine_type"] = "g2-standard-24"
    running.set_quota(L4, 8)
    (pool,) = check(document).values()
    assert (pool["verdict"], pool["options"][0]["gpu_count"]) == ("fits", 2)


def test_a_new_driver_replaces_the_pool(check, running):
    """hashicorp/terraform-provider-google#23248"""
    running.set_quota(L4, 2)
    message = check(plan("rollouts", f"{POOL}.driver"))[f"{POOL}.driver"].finding("gives-up-gpus")["message"]
    assert "gpu_driver_installation_config.gpu_driver_version" in message and "2 GPUs" in message


def test_a_pool_cannot_be_made_before_its_duplicate_is_deleted(check, running):
    """mozilla/terraform-modules#464"""
    running.set_quota("PREEMPTIBLE_NVIDIA_H100_GPUS", 8)
    found = check(plan("rollouts", f"{POOL}.same_name"))[f"{POOL}.same_name"].finding("already-exists")
    assert found["severity"] == "error" and "node_config.ephemeral_storage_local_ssd_config" in found["message"]
