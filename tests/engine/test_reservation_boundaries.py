"""Which reservations a VM matches, and in which order they are filled."""

import pytest

from tests.support import T4

ZONE = "us-central1-a"
CREATE = f"check -- gcloud compute instances create vm --zone={ZONE} --maintenance-policy=TERMINATE"


@pytest.mark.parametrize(
    ("vms", "named"), [(1, {}), (2, {}), (3, {"a-specific": 1}), (5, {"a-specific": 3}), (6, {"a-specific": 3})]
)
def test_automatic_reservations_fill_before_specific_ones(cli, project, vms, named):
    project.set_quota("NVIDIA_L4_GPUS", 6)
    project.add_reservation("a-specific", ZONE, "g2-standard-8", count=3, specific=True)
    project.add_reservation("b-automatic", ZONE, "g2-standard-8", count=2)
    option = cli.json(f"find l4 --zone {ZONE} --vms {vms}").option(ZONE)
    assert (option["reservation"], option["named_slots"]) == ("b-automatic", named)
    assert option["verdict"] == ("reserved" if vms <= 5 else "fits")


@pytest.mark.parametrize(
    ("first", "second"), [({"count": 1}, {"count": 3, "shared_with": ["lab"]}), ({"count": 3}, {"count": 2})]
)
def test_an_unshared_reservation_fills_first_and_then_the_emptiest(cli, cloud, project, first, second):
    cloud.add_project("lab")
    project.set_quota("NVIDIA_L4_GPUS", 8)
    project.add_reservation("a-second", ZONE, "g2-standard-8", **second)
    project.add_reservation("b-first", ZONE, "g2-standard-8", **first)
    assert cli.json(f"find l4 --zone {ZONE}").option(ZONE)["reservation"] == "b-first"


@pytest.mark.parametrize(
    ("reserved", "flags", "differing"),
    [
        ({}, "", set()),
        ({"min_cpu_platform": "Intel Skylake"}, "--min-cpu-platform='Intel Skylake'", set()),
        ({"min_cpu_platform": "Intel Skylake"}, "--min-cpu-platform='intel skylake'", set()),
        ({"min_cpu_platform": "Intel Skylake"}, "--min-cpu-platform='Intel Haswell'", {"min_cpu_platform"}),
        ({"min_cpu_platform": "Intel Skylake"}, "", {"min_cpu_platform"}),
        ({}, "--min-cpu-platform='Intel Skylake'", {"min_cpu_platform"}),
        ({}, "--min-cpu-platform=AUTOMATIC", set()),
        ({"local_ssds": 1}, "--local-ssd=interface=nvme", set()),
        ({"local_ssds": 1}, "--local-ssd=interface=SCSI", {"local_ssd"}),
        ({"local_ssds": 2}, "--local-ssd=interface=NVME", {"local_ssd"}),
        ({"local_ssds": 1}, "", {"local_ssd"}),
        ({"gpu_count": 2}, "", {"gpu_count"}),
        ({"placement": "close"}, "--resource-policies=nightly,close", set()),
        ({"placement": "close"}, "--resource-policies=nightly", {"placement"}),
        ({}, "--resource-policies=nightly", set()),
    ],
)
def test_what_keeps_a_vm_out_of_the_reservation_that_it_names(cli, project, reserved, flags, differing):
    project.set_quota("NVIDIA_T4_GPUS", 2)
    project.add_reservation("pool", ZONE, "n1-standard-8", gpu=T4, specific=True, **{"gpu_count": 1} | reserved)
    naming = "--reservation-affinity=specific --reservation=pool"
    result = cli.json(f"{CREATE} --machine-type=n1-standard-8 --accelerator=type={T4} {naming} {flags}")
    assert {each["field"] for each in result.findings("reservation-mismatch")} == differing
    assert result.json["verdict"] == ("blocked" if differing else "reserved")
