"""After a yes of `find`, the command that it prints works."""

import pytest

from gpuhound.api.reporting import read_report
from tests.preflight.helpers import REGION, blocked_by, fits
from tests.remedies.printed import flag
from tests.support import L4, needs_gcloud, sent, spawn


@pytest.fixture
def follow(cli):
    def run(flags=""):
        found = cli.json(f"find l4 {flags}")
        assert fits(found), found.text
        step = found.json["next_step"]
        done = cli("", *step["command"][1:], "--yes")
        assert done.status == 0, done.text
        return step

    return run


@pytest.mark.parametrize("names", [["lab"], ["lab", "web"]])
def test_without_a_default_network_it_goes_where_there_is_a_subnet(follow, project, names):
    project.default_network = False
    lab, *_ = [project.add_subnet(name, "us-west1", "vpc") for name in names]
    assert "if lab is the subnet to use" in follow()["message"]
    assert [vm.subnets for vm in project.vms] == [[lab]]


def test_the_report_says_yes_only_where_there_is_a_subnet(cli, session, project, host):
    lab, _ = [host.add_subnet(name, "us-west1", "vpc", granted=True) for name in ("lab", "web")]
    (cell,) = [each for each in read_report(session).cells if each.rooms and each.key[::2] == (L4, "STANDARD")]
    assert cli("", *cell.best.step.command[1:], "--yes").status == 0
    assert [vm.subnets for vm in project.vms] == [[lab]]


def test_with_no_network_it_says_no(cli, project):
    project.default_network = False
    assert "no network default" in blocked_by(cli.json("find l4"), "subnet")
    assert "No: there is no usable subnet" in cli("find l4").text


def test_the_regions_that_lack_the_subnet_are_one_cause(cli):
    assert cli("find l4 --subnet nope").text.count("has no subnet nope") == 1


def test_a_shared_subnet_decides_the_region(follow, project, host):
    lab = host.add_subnet("lab", "us-west1", "vpc", granted=True)
    assert follow(f"--subnet {lab.path}")["message"] == "create it in us-west1"
    assert [vm.subnets for vm in project.vms] == [[lab]]


def test_under_shared_vpc_it_goes_where_the_host_has_a_subnet_for_the_user(follow, project, host):
    host.add_subnet("theirs", REGION, "vpc")
    lab = host.add_subnet("lab", "us-west1", "vpc", granted=True)
    assert "if lab is the subnet to use" in follow()["message"]
    assert [vm.subnets for vm in project.vms] == [[lab]]


def test_beside_a_default_network_the_host_takes_no_second_round_trip(cli, cloud, project, host):
    project.default_network = True
    assert fits(cli.json("find l4"))
    assert sent(cloud, "subnetworks.listUsable") == []


def test_where_the_hosts_subnets_cannot_be_read_it_asks_for_one(cli, cloud, host):
    host.add_subnet("lab", "us-west1", "vpc", granted=True)
    cloud.on_request = lambda request: "permission" if host.id in request.path else None
    result = cli.json("find l4")
    assert result.status == 3
    assert flag(result.json["next_step"]["remedy"], "--project") == host.id
    assert "--subnet" in cli("find l4").text


@needs_gcloud
def test_what_gcloud_then_lists_is_taken_as_the_subnet(cli, cloud, follow, project, host):
    lab = host.add_subnet("lab", "us-west1", "vpc", granted=True)
    cloud.on_request = lambda request: "permission" if host.id in request.path else None
    listing = cli.json("find l4").json["next_step"]["command"]
    cloud.on_request = lambda request: None
    listed = spawn(listing)
    assert listed.status == 0, listed.err
    follow(f"--subnet {listed.out.strip()}")
    assert [vm.subnets for vm in project.vms] == [[lab]]


def test_an_alternative_keeps_the_subnet(cli, project, host):
    lab = host.add_subnet("lab", "us-west1", "vpc", granted=True)
    project.set_quota("NVIDIA_L4_GPUS", 1)
    last = cli.json(f"find l4 --vms 2 --subnet {lab.path}").findings("alternative")[-1]
    assert cli("", *last["command"][1:]).status == 0


def test_the_boot_disk_counts_towards_quota(cli, project):
    project.set_quota("SSD_TOTAL_GB", 500)
    assert "SSD_TOTAL_GB" in blocked_by(cli.json(f"find l4 --region {REGION} --boot-disk-size 2TB"), "quota-short")


def test_what_launch_chooses_by_itself_is_no_obstacle(follow, project):
    project.set_policy("compute.vmExternalIpAccess")
    project.set_policy("compute.requireShieldedVm")
    follow()
