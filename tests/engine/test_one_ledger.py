"""The workloads of one run draw on the same quota and slots."""

import pytest

import gpuhound

ZONE = "us-east4-a"
VM = f"gcloud compute instances create {{}} --zone={ZONE} --machine-type=g2-standard-4 --maintenance-policy=TERMINATE"
POOL = f"gcloud compute reservations create pool --zone={ZONE} --machine-type=g2-standard-4 --vm-count=2"
A, B, C = map(VM.format, "abc")


def verdicts(session, *commands):
    answer = gpuhound.check(session, *map(str.encode, commands))
    return answer.verdict, [each.verdict for each in answer.workloads]


@pytest.mark.parametrize(
    ("limit", "expected"), [(1, ("blocked", ["fits", "blocked"])), (2, ("fits", ["fits", "fits"]))]
)
def test_two_vms_need_quota_for_two(session, project, limit, expected):
    project.set_quota("NVIDIA_L4_GPUS", limit, "us-east4")
    assert verdicts(session, A, B) == expected


def test_family_quota_is_drawn_on_too(session, project):
    project.set_family_quota("NVIDIA_H100", 8, "us-east4")
    assert verdicts(session, *(each.replace("g2-standard-4", "a3-highgpu-8g") for each in (A, B)))[1] == [
        "fits",
        "blocked",
    ]


def test_a_slot_is_promised_once(session, project):
    project.set_quota("NVIDIA_L4_GPUS", 2, "us-east4")
    project.add_reservation("pool", ZONE, "g2-standard-4")
    assert verdicts(session, A, B, C)[1] == ["reserved", "fits", "blocked"]


def test_a_reservation_that_the_run_makes_is_charged_once_and_promises_nothing(session, project):
    project.set_quota("NVIDIA_L4_GPUS", 2, "us-east4")
    assert verdicts(session, POOL, A, B, C)[1] == ["fits", "fits", "fits", "blocked"]


def test_the_last_remedy_asks_for_enough_for_all(session, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    last = gpuhound.check(session, *map(str.encode, (A, B, C))).workloads[-1]
    assert "--more 3 " in last.options[0].findings[0].remedy


def test_several_files_on_the_command_line(cli, project, tmp_path):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    for name, command in (("a.sh", A), ("b.sh", B)):
        (tmp_path / name).write_text(command)
    result = cli("check", tmp_path / "a.sh", tmp_path / "b.sh")
    assert result.status == 1
    assert "b.sh" in result.text and "1 for earlier workloads" in result.text


def paying_twice(session, *commands):
    answer = gpuhound.check(session, *map(str.encode, commands))
    return ["paying-twice" in {finding.code for finding in each.findings} for each in answer.workloads]


@pytest.mark.parametrize(("slots", "warned"), [(1, [True, False, False]), (2, [True, True, False])])
def test_only_as_many_vms_pay_twice_as_there_are_idle_slots(session, project, slots, warned):
    project.set_quota("NVIDIA_L4_GPUS", 8)
    project.add_reservation("pool", "us-west1-a", "g2-standard-4", count=slots)
    assert paying_twice(session, A, B, C) == warned


def test_the_vm_that_is_nearest_to_an_idle_slot_gets_the_warning(session, project):
    project.set_quota("NVIDIA_L4_GPUS", 8)
    project.add_reservation("pool", ZONE, "g2-standard-4", specific=True)
    assert paying_twice(session, A.replace(ZONE, "us-west1-a"), B) == [False, True]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("rw", "rw", "blocked"), ("rw", "ro", "blocked"), ("ro", "rw", "blocked"), ("ro", "ro", "fits")],
)
def test_two_vms_share_a_disk_only_for_reading(session, project, first, second, expected):
    project.set_quota("NVIDIA_L4_GPUS", 2)
    project.add_disk("data", ZONE)
    commands = f"{A} --disk=name=data,mode={first}", f"{B} --disk=name=data,mode={second}"
    assert verdicts(session, *commands)[1] == ["fits", expected]
