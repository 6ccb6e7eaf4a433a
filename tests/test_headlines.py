"""An answer's first line says yes, no or unknown, and gives only a reason that holds everywhere."""

import pytest

from gpuhound.model import codes
from gpuhound.model.answers.checked import CheckedWorkloads
from gpuhound.model.findings import Verdict, error, warning
from gpuhound.model.text.quota_names import quota_name
from gpuhound.render.text.findings import finding_lines
from gpuhound.render.text.headline import _reason
from gpuhound.render.text.layout import Screen
from tests.support import PROJECT


def headline(result):
    return result.text.partition(f" (project {PROJECT}).")[0]


def test_a_free_slot_is_a_plain_yes(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west1")
    project.add_reservation("pool", "us-west1-a", "g2-standard-8")
    assert headline(cli("find l4")) == "Yes: a reservation in us-west1-a has a free slot"


def test_quota_alone_promises_no_stock(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west1")
    assert headline(cli("find l4")) == "Yes, if there is stock: nothing known blocks it"


def test_no_names_the_quota_and_the_region(cli, project):
    assert headline(cli("find l4 --region us-west1")) == "No: there is not enough L4 quota in us-west1"


def test_no_names_no_region_when_many_lack_quota(cli, project):
    assert headline(cli("find l4")) == "No: there is not enough L4 quota"


def test_an_input_that_is_blocked_as_a_whole_counts_no_workloads():
    finding = error(codes.APPLY_FAILS, "It fails.")
    answer = CheckedWorkloads(project=PROJECT, verdict=Verdict.BLOCKED, findings=(finding,), source="", workloads=())
    assert _reason(answer) == "it would fail or never start"


def test_an_impossible_vm_is_not_blamed_on_quota(cli, project):
    command = "gcloud compute instances create vm --zone us-west1-a --machine-type g2-standard-8"
    result = cli(f"check -- {command} --accelerator type=nvidia-l4,count=2")
    assert headline(result) == "No: Google offers no VM with these settings"


@pytest.mark.parametrize(
    ("metric", "family", "name"),
    [
        ("NVIDIA_A100_80GB_GPUS", None, "A100 80GB quota"),
        ("PREEMPTIBLE_NVIDIA_T4_GPUS", None, "Spot T4 quota"),
        ("GPUS_PER_GPU_FAMILY", "NVIDIA_H100", "H100 quota"),
        ("GPUS_ALL_REGIONS", None, "GPU quota"),
        ("A2_CPUS", None, "CPU quota"),
        ("LOCAL_SSD_TOTAL_GB", None, "local SSD quota"),
        ("SOMETHING_NEW", None, "quota"),
    ],
)
def test_a_quota_is_named_in_ordinary_words(metric, family, name):
    assert quota_name(metric, family) == name


def test_findings_that_are_left_out_are_always_counted():
    many = [warning(codes.UNREADABLE, f"Part {number}.") for number in range(8)]
    lines = finding_lines([*many, warning(codes.PROJECT_SKIPPED, "Skipped.", project="other")], Screen())
    assert lines[-1] == "(3 more unreadable findings are in --format json.)"
