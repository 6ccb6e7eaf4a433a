"""A script that stops one of the project's VMs to make room for another."""

import pytest

ZONE = "us-central1-a"
CREATE = f"gcloud compute instances create a --zone {ZONE} --machine-type g2-standard-8 --maintenance-policy TERMINATE"
STOP = f"gcloud compute instances stop old --zone {ZONE}"


@pytest.fixture
def verdict(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    return lambda *lines: cli.json("check -", stdin="\n".join(lines)).json["verdict"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([STOP, CREATE], "fits"),
        ([STOP, STOP.replace("stop", "delete"), CREATE, CREATE.replace(" a ", " b ")], "blocked"),
        ([CREATE, STOP], "blocked"),
        ([f"{STOP} --async", CREATE], "blocked"),
        ([f"{STOP} --project other", CREATE], "blocked"),
        ([STOP.replace(ZONE, "us-central1-b"), CREATE], "blocked"),
        ([f'if [ -n "$FRESH" ]; then {STOP}; fi', CREATE], "blocked"),
        ([STOP, "gcloud compute instances start old", CREATE], "blocked"),
        ([STOP, 'gcloud compute instances start "$VM"', CREATE], "blocked"),
        ([STOP, "gcloud compute instances start old", STOP, CREATE], "fits"),
        ([STOP, CREATE.replace(" a ", " old ")], "blocked"),
    ],
)
def test_a_sure_stop_gives_back_the_gpu(verdict, project, lines, expected):
    project.add_vm("old", ZONE, "g2-standard-8")
    assert verdict(*lines) == expected


def test_a_stopped_vm_still_counts_as_an_instance(verdict, project):
    project.add_vm("old", ZONE, "g2-standard-8")
    project.set_quota("INSTANCES", 1)
    assert verdict(STOP, CREATE) == "blocked"


def test_local_ssd_has_to_be_decided(verdict, project):
    project.set_quota("NVIDIA_A100_80GB_GPUS", 1)
    project.add_vm("old", ZONE, "a2-ultragpu-1g")
    create = CREATE.replace("g2-standard-8", "a2-ultragpu-1g")
    assert (verdict(STOP, create), verdict(f"{STOP} --discard-local-ssd=true", create)) == ("blocked", "fits")


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (STOP, "blocked"),
        (f"{STOP.replace('stop', 'detach-disk')} --disk data", "fits"),
        (f"{STOP.replace('stop', 'detach-disk')} --disk other", "blocked"),
    ],
)
def test_a_disk_is_free_once_it_is_detached(verdict, project, first, expected):
    project.attach(project.add_vm("old", ZONE, "n1-standard-4"), project.add_disk("data", ZONE), "data")
    assert verdict(first, f"{CREATE} --disk name=data") == expected


@pytest.mark.parametrize(
    ("auto_delete", "flag", "expected"),
    [
        (False, "", "fits"),
        (True, "", "blocked"),
        (True, "--keep-disks data", "fits"),
        (True, "--keep-disks=boot", "blocked"),
        (False, "--delete-disks=all", "blocked"),
        (False, "--delete-disks boot", "fits"),
        (False, '--delete-disks "$WHICH"', "blocked"),
    ],
)
def test_a_deleted_vm_leaves_its_disk_free_unless_it_takes_it_along(verdict, project, auto_delete, flag, expected):
    project.attach(project.add_vm("old", ZONE, "g2-standard-8"), project.add_disk("data", ZONE), "data", auto_delete)
    assert verdict(f"{STOP.replace('stop', 'delete')} {flag}", f"{CREATE} --disk name=data") == expected


@pytest.mark.parametrize(("zone", "expected"), [(ZONE, "blocked"), ("us-central1-b", "fits")])
def test_a_deleted_disk_cannot_be_attached(verdict, project, zone, expected):
    project.add_disk("data", ZONE)
    assert verdict(f"gcloud compute disks delete data --zone {zone}", f"{CREATE} --disk name=data") == expected


@pytest.mark.parametrize(("mode", "warnings"), [("rw", 1), ("ro", 0)])
def test_two_writers_of_a_disk_that_the_script_makes_are_named(cli, project, mode, warnings):
    project.set_quota("NVIDIA_L4_GPUS", 2)
    create = f"{CREATE} --disk name=data,mode={mode}"
    script = "\n".join([f"gcloud compute disks create data --zone {ZONE}", create, create.replace(" a ", " b ")])
    assert cli("check -", stdin=script).text.count("which has to detach it") == warnings
