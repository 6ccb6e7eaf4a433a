"""What people type without the manual works, or is corrected."""

import re
import time

import pytest

from fakecloud import scenarios
from gpuhound.cli import cli as root
from gpuhound.model.text.times import parse_time, rfc3339
from tests.support import NOW, changes


@pytest.mark.parametrize(
    ("guess", "meant"),
    [
        ("quotas l4 --demo", "quota l4 --demo"),
        ("list --demo", "vms --demo"),
        ("reservation ls --demo", "reservations list --demo"),
        ("reservations describe t4-pool --demo", "reservations show t4-pool --demo"),
        ("help", "--help"),
        ("help find", "find --help"),
        ("help reservations share", "reservations share --help"),
        ("future help", "future --help"),
        ("version", "--version"),
        ("find 8xH100 --demo", "find h100:8 --demo"),
        ("find '2 x a100-40gb' l4x2 --demo", "find a100-40gb:2 l4:2 --demo"),
        ("find g2-standard-8 --demo", "find --machine-type g2-standard-8 --demo"),
        ("--demo --project acme-ml find l4", "find l4 --demo"),
        ("--demo --format=json reservations show t4-pool", "reservations show t4-pool --demo --format json"),
        ("quota --demo --region us-east4 requests", "quota requests --demo --region us-east4"),
        ("quota --region us-east4 l4 --demo", "quota l4 --region us-east4 --demo"),
        ("--demo stop serve-1 --dry-run --json", "stop serve-1 --demo --dry-run --format json"),
        ("find l4 --region us --demo", "find l4 --region 'us-*' --demo"),
        ("vms --region US-East,europe --demo", "vms --region 'us-east*,europe-*' --demo"),
        ("why notebook --demo", "why vm notebook --demo"),
        ("--demo why a100-lab", "why reservation a100-lab --demo"),
        ("why 'ZONE_RESOURCE_POOL_EXHAUSTED in us-east4-a'", "why error ZONE_RESOURCE_POOL_EXHAUSTED in us-east4-a"),
    ],
)
def test_a_guess_works(cli, guess, meant):
    result = cli(guess)
    assert result == cli(meant)
    assert result.out or "requests" in guess


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("fnd l4", "No such command 'fnd'. Did you mean find?"),
        ("--demo lanch x", "Did you mean launch?"),
        ("rm trainer", "Did you mean delete?"),
        ("create trainer", "Did you mean launch?"),
        ("reserve pool", "Did you mean reservations create?"),
        ("share pool", "Did you mean reservations share?"),
        ("xyzzy", "The commands are find, launch, "),
        ("reservations shar pool", "No such command 'shar'. Did you mean share?"),
        ("reservations t4-pool", "No such command 't4-pool'. The commands are create, delete, "),
        ("quota reqest l4", "Did you mean request"),
        ("quota increase l4", "Did you mean request?"),
        ("why reservaton pool", "Did you mean reservation?"),
        ("why notebok --demo", "There is no VM or reservation called notebok. Did you mean notebook?"),
        ("find l4 --regoin us", "Did you mean --region?"),
        ("vms --zones us-east4-a", "Did you mean --zone?"),
        ("launch x --gpu l4 --preemptible", "Did you mean --spot?"),
        ("start x --max-run-duration 8h", "Did you mean --for?"),
        ("stop x --keep-disks", "It is an option of delete."),
        ("quota request l4 --mode 1", "It is an option of future create."),
        ("ssh trainer -L 8888:localhost:8888", "Put -- before the arguments that are for ssh."),
        ("find l4 --region eu --demo", "Did you mean europe"),
        ("submit job.json --location us-east4", "gpuhound submit job --config job.json --location us-east4"),
        ("submit --yes jobs/Train_1.yaml", "gpuhound submit --yes train-1 --config jobs/Train_1.yaml"),
        ("find l4 2 --demo", "2 is no GPU."),
        ("submit train job.json", "gpuhound submit train --config job.json"),
        ("vms notebok --demo", "No GPU type or GPU VM matches 'notebok'. Did you mean notebook?"),
    ],
)
def test_a_guess_is_corrected(cli, line, advice):
    result = cli(line)
    assert result.status == 2
    assert advice in result.text
    assert advice in cli(line, "--json").json["error"]["message"]


@pytest.mark.parametrize("line", ["launch x --cpu 8", "vms --memory 80", "reservations resize x --vram 80"])
def test_an_option_that_only_looks_alike_is_not_suggested(cli, line):
    result = cli(line)
    assert (result.status, "Did you mean" in result.text) == (2, False)


def test_forgetting_the_dashes_gives_a_command_that_works(cli):
    result = cli("check gcloud compute instances create vm --zone us-east4-a --machine-type g2-standard-8 --demo")
    assert result.status == 2
    line = result.err.splitlines()[-1].strip().removeprefix("gpuhound ")
    assert line.startswith("check --demo -- gcloud compute")
    assert "It asks for 1 VM: g2-standard-8" in cli(line).text


def test_vms_takes_a_vms_name(cli):
    assert [each["name"] for each in cli.json("vms notebook --demo").json["instances"]] == ["notebook"]


def test_a_vm_that_could_not_be_listed_is_not_said_to_be_missing(cli, cloud, project):
    cloud.fail("compute.instances.aggregatedList", "permission")
    assert cli("vms trainer").status == 3


def test_two_formats_are_refused(cli):
    assert cli("quota --json --format csv --demo").status == 2


def test_an_area_is_no_region_in_a_gcloud_command(cli):
    command = "gcloud compute instances bulk create --name-pattern v-# --count 1 --machine-type g2-standard-4"
    assert "not-offered" in cli.json(f"check --demo -- {command} --region us").codes


def test_why_asks_which_kind_is_meant(cli, project):
    project.add_reservation("twin", "us-east4-a", "g2-standard-8")
    assert cli.json("why twin").json["subject"] == cli.json("why reservation twin").json["subject"]
    project.add_vm("twin", "us-west1-a", "g2-standard-4")
    result = cli("why twin")
    assert (result.status, "`gpuhound why vm twin --project acme-ml`" in result.text) == (2, True)
    project.add_vm("twin", "us-west1-b", "g2-standard-4")
    assert cli("why twin") == result
    project.add_job("train", "us-west1", {"taskGroups": [{"taskSpec": {}}]}, "RUNNING")
    assert cli.json("why train").json["subject"] == cli.json("why job train").json["subject"]
    assert "There is no VM, reservation or job called other." in cli("why other").text


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        ("18:00", "2027-01-04T18:00:00Z"),
        ("6 PM", "2027-01-04T18:00:00Z"),
        ("9:30", "2027-01-05T09:30:00Z"),
        ("12:00", "2027-01-05T12:00:00Z"),
        ("12am", "2027-01-05T00:00:00Z"),
        ("tomorrow 18:00", "2027-01-05T18:00:00Z"),
    ],
)
def test_until_takes_a_time_of_day(cli, typed, moment):
    plan = cli("launch vm --gpu l4 --region us-west1 --demo --dry-run --json --until", typed).json
    assert plan["requests"][0]["body"]["scheduling"]["terminationTime"] == moment


@pytest.mark.parametrize("typed", ["18", "24:00", "18:60", "13pm", "today 9:00"])
def test_what_is_no_time_to_come_is_refused(cli, typed):
    result = cli("launch vm --gpu l4 --region us-west1 --demo --dry-run --until", typed)
    assert (result.status, typed in result.text) == (2, True)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set")
def test_a_time_of_day_is_local_when_the_clocks_change(monkeypatch):
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    time.tzset()
    assert rfc3339(parse_time("9:00", NOW.replace(month=3, day=13, hour=20))) == "2027-03-14T13:00:00Z"


LINES = ["find l4 --spot --all", "find h100", "types", "vms", "reservations", "why a100-lab", "quota"]


@pytest.mark.parametrize("line", LINES)
def test_no_name_is_broken_across_lines(cli, monkeypatch, line):
    def names(text):
        return set(re.findall(r"[a-z0-9]+(?:-[a-z0-9]*)+", text))

    monkeypatch.setenv("LINES", "500")
    whole = names(cli(f"{line} --demo").out)
    for columns in ("40", "60", "80"):
        monkeypatch.setenv("COLUMNS", columns)
        assert names(cli(f"{line} --demo", terminal=True).out) == whole


def test_help_breaks_no_name(cli):
    groups = {name: root.get_command(None, name) for name in root.list_commands(None)}
    for name, group in groups.items():
        for verb in ["", *getattr(group, "commands", ())]:
            assert not re.search(r"\w-\n", cli(f"{name} {verb} --help").out), (name, verb)


@pytest.mark.parametrize("line", [*LINES, "launch vm --gpu l4 --region us --dry-run", "find nothing"])
def test_a_pipe_is_not_wrapped(cli, monkeypatch, line):
    monkeypatch.setenv("COLUMNS", "40")
    narrow = cli(f"{line} --demo")
    monkeypatch.setenv("COLUMNS", "4000")
    assert narrow == cli(f"{line} --demo", terminal=True)


def test_no_guess_changes_a_project(cli, cloud):
    scenarios.demo(cloud)
    for line in ("rm serve-1", "kill serve-1", "reservations remove t4-pool", "del serve-1"):
        assert cli(f"{line} --project acme-ml --yes").status == 2
    assert changes(cloud) == []


def test_a_stockout_is_told_once_in_the_result(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    project.set_quota("GPUS_ALL_REGIONS", 1)
    for zone in "abc":
        project.set_stock(f"us-east4-{zone}", "l4", 0)
    result = cli("launch vm --gpu l4 --region us-east4 --for 1h --yes")
    assert result.status == 1
    (told,) = (line for line in result.out.splitlines() if "stock" in line.lower())
    assert "Out of stock for now: us-east4-a" in told
