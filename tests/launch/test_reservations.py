from datetime import timedelta

import pytest

import gpuhound
from tests.launch.helpers import at_first, creates, places, tried
from tests.support import NOW


def test_an_automatic_reservation_comes_first_in_its_own_shape(launch, l4):
    l4.add_reservation("pool", "us-west1-b", "g2-standard-8", local_ssds=1, min_cpu_platform="Intel Cascade Lake")
    (vm,) = launch("--for 1h").json["instances"]
    assert (vm["zone"], vm["machine_type"], vm["reservation"]) == ("us-west1-b", "g2-standard-8", "pool")


def test_a_reservation_never_brings_more_gpus_than_were_asked_for(launch, l4):
    l4.add_reservation("pool", "us-central1-a", "g2-standard-24")
    assert launch().json["instances"][0]["gpu_count"] == 1


def test_a_specific_reservation_is_pointed_out_and_used_only_by_name(cli, l4):
    l4.add_reservation("theirs", "us-west1-b", "g2-standard-8", specific=True)
    assert "--use-reservation theirs" in cli("launch one --gpu l4 --region us-* --yes").text
    cli("launch two --gpu l4 --region us-* --yes --use-reservation th*")
    assert [l4.vms[name].reservation for name in ("one", "two")] == [None, "theirs"]


@pytest.mark.parametrize("specific", [False, True])
def test_a_full_named_reservation_is_a_no(launch, cloud, l4, specific):
    l4.add_reservation("pool", "us-west1-b", "g2-standard-8", specific=specific)
    l4.add_vm("other", "us-west1-b", "g2-standard-8", reservation="pool")
    assert (launch("--use-reservation pool").status, creates(cloud)) == (1, [])


@pytest.mark.parametrize("specific", [False, True])
@pytest.mark.parametrize("reading", [0, 600])
def test_a_slot_that_goes_while_the_plan_is_read_buys_nothing(session, cloud, l4, specific, reading):
    l4.add_reservation("pool", "us-west1-b", "g2-standard-8", specific=specific)
    action = gpuhound.launch(session, "vm", "l4", regions="us-*", use_reservation="pool")
    l4.add_vm("other", "us-west1-b", "g2-standard-8", reservation="pool")
    cloud.clock.sleep(reading)
    outcome = action.apply()
    assert outcome.done is False and "reservation-full" in [each.code for each in outcome.findings]
    assert places(l4) == [("other", "us-west1-b")] and (specific or not creates(cloud))


def test_a_vm_that_loses_the_race_for_an_automatic_slot_is_deleted(launch, cloud, l4):
    def jump_in(request):
        if request.name.endswith("instances.insert"):
            l4.add_vm("other", "us-west1-b", "g2-standard-8")

    l4.add_reservation("pool", "us-west1-b", "g2-standard-8")
    cloud.on_request = jump_in
    result = launch("--use-reservation pool")
    assert (result.status, tried(result)) == (1, [("us-west1-b", "reservation-full")])
    assert places(l4) == [("other", "us-west1-b")]


def test_a_wait_takes_a_slot_that_frees_up(launch, cloud, l4):
    pool = l4.add_reservation("pool", "us-west1-b", "g2-standard-8", specific=True)
    l4.add_vm("other", "us-west1-b", "g2-standard-8", reservation="pool")
    cloud.clock.after(300, lambda: setattr(pool, "count", 2))
    assert tried(launch("--use-reservation pool --wait 1h --keep")) == [("us-west1-b", "created")]


def test_an_automatic_reservation_is_never_targeted(launch, cloud, l4):
    l4.add_reservation("pool", "us-west1-b", "g2-standard-8")
    assert launch("--use-reservation pool").json["instances"][0]["reservation"] == "pool"
    assert creates(cloud)[0].body["reservationAffinity"] == {"consumeReservationType": "ANY_RESERVATION"}
    assert launch("--use-reservation pool").status == 0


@pytest.mark.parametrize("readable", [True, False])
def test_a_shared_reservation_is_named_by_its_owner_even_if_it_cannot_be_read(launch, cloud, l4, readable):
    owner = cloud.add_project("owner-project")
    owner.add_reservation("pool", "us-west1-b", "g2-standard-4", specific=True, shared_with=[l4.id])
    if not readable:
        cloud.fail("compute.reservations.*", "permission")
    result = launch("--use-reservation projects/owner-project/reservations/pool", where="--region us-west1")
    assert (result.status, l4.vms["vm"].reservation) == (0, "pool")
    assert readable or "compute.reservations.list" in result.text


@pytest.mark.parametrize("moment", ["reservations.get", "instances.insert"])
def test_a_shape_that_was_chosen_for_its_slot_is_kept_only_in_the_slot(launch, cloud, l4, moment):
    l4.add_reservation("big", "us-west1-b", "g2-standard-32")
    at_first(cloud, moment, lambda: l4.add_vm("other", "us-west1-b", "g2-standard-32"))
    result = launch(where="--zone us-west1-b")
    assert tried(result) == [("us-west1-b", "reservation-full"), ("us-west1-b", "created")]
    assert l4.vms["vm"].machine_type == "g2-standard-4"


def test_a_rerun_also_gives_up_a_shape_that_missed_its_slot(launch, cloud, l4):
    l4.add_reservation("big", "us-west1-b", "g2-standard-32")
    at_first(cloud, "instances.insert", lambda: l4.add_vm("other", "us-west1-b", "g2-standard-32"))
    cloud.operation_seconds = 60
    cloud.fail("compute.zoneOperations.get", 503)
    assert launch().status == 3
    cloud.faults.clear()
    assert (launch().status, l4.vms["vm"].machine_type) == (0, "g2-standard-4")


def test_the_slots_of_several_reservations_of_one_shape_count_together(launch, l4):
    for name in ("one", "two"):
        l4.add_reservation(name, "us-west1-b", "g2-standard-8")
    assert sorted(each["reservation"] for each in launch("--vms 2").json["instances"]) == ["one", "two"]


@pytest.mark.parametrize(("flags", "taken"), [("--for 20m", True), ("--for 30d", False), ("", False)])
def test_a_larger_slot_is_taken_only_if_it_outlasts_the_run(launch, l4, flags, taken):
    l4.add_reservation("big", "us-west1-b", "g2-standard-32", delete_at=NOW + timedelta(minutes=30))
    result = launch(flags)
    assert l4.vms["vm"].machine_type == ("g2-standard-32" if taken else "g2-standard-4")
    assert ("--use-reservation big" in result.text) != taken
