"""`stop` and `delete`, and finding a VM by its name."""

import pytest

import gpuhound
from fakecloud.engine import vms
from tests.support import changes, sent


def test_stop_finds_the_zone_and_says_how_to_start_again(cli, cloud, project):
    vm = project.add_vm("box", "us-east4-a", "g2-standard-4")
    answer = cli.json("stop box --yes --keep-local-ssd").json
    assert (answer["done"], vm.status) == (True, "TERMINATED")
    assert answer["commands"]["start"].startswith("gpuhound start box --zone us-east4-a")
    assert (cli("stop box --yes").status, len(changes(cloud))) == (0, 1)
    assert "discardLocalSsd" not in changes(cloud)[0].query


def test_local_ssd_is_never_discarded_unasked(cli, cloud, project):
    """skypilot#2586 and gcsfuse-tools#196."""
    project.add_vm("box", "us-central1-a", "a2-ultragpu-1g")
    result = cli("stop box --yes")
    assert (result.status, changes(cloud)) == (2, [])
    assert "--discard-local-ssd" in result.text and "--keep-local-ssd" in result.text


@pytest.mark.parametrize(
    ("machine", "flag", "status", "saved"),
    [
        ("a2-ultragpu-1g", "keep", 0, True),
        ("a2-ultragpu-1g", "discard", 0, False),
        ("g4-standard-48", "keep", 1, False),  # skypilot#2587
        ("g4-standard-48", "discard", 0, False),
    ],
)
def test_local_ssd_is_kept_where_google_can(cli, cloud, project, machine, flag, status, saved):
    vm = project.add_vm("box", "us-central1-b", machine, local_ssds=4)
    assert (cli(f"stop box --{flag}-local-ssd --yes").status, vm.ssd_saved) == (status, saved)
    assert len(changes(cloud)) == 1 - status


@pytest.mark.parametrize("verb", ["start --yes", "stop --yes", "delete --yes", "ssh"])
def test_a_name_in_two_zones_is_refused(cli, cloud, project, verb):
    """nethermind#12789."""
    project.add_vm("box", "us-east4-a", "g2-standard-4")
    project.add_vm("box", "us-west1-a", "g2-standard-4")
    result = cli(f"{verb} box")
    assert (result.status, "us-east4-a, us-west1-a" in result.text, changes(cloud)) == (2, True, [])
    project.unreachable_zones.add("us-west1-a")
    assert (cli(f"{verb} box").status, changes(cloud)) == (3, [])


def test_no_filter_reaches_into_a_list_field(cli, cloud, stranded):
    """google-cloud-go#11318: Google answers 400."""
    assert cli("start trainer --move-to us-central1 --yes").status == cli("why vm trainer-old").status == 0
    fields = {each.query["filter"].split()[0].partition(".")[0] for each in cloud.requests if "filter" in each.query}
    assert not fields & {"disks", "guestAccelerators", "metadata", "networkInterfaces", "tags", "users"}


@pytest.mark.parametrize(
    ("flag", "deleted", "kept"),
    [
        ("", "trainer (100 GB)", ["data"]),
        ("--keep-disks", "none", ["data", "trainer"]),
        ("--all-disks", "trainer (100 GB), data (200 GB)", []),
    ],
)
def test_delete_names_each_disk_that_goes_and_each_that_stays(cli, trainer, project, flag, deleted, kept):
    assert cli.json(f"delete trainer {flag} --dry-run").json["facts"]["Disks deleted"] == deleted
    answer = cli.json(f"delete trainer {flag} --yes").json
    assert (answer["done"], len(project.vms)) == (True, 0)
    assert sorted(each.name for each in project.disks) == sorted(each["name"] for each in answer["leftovers"]) == kept


def test_all_disks_spares_one_that_another_vm_uses(cli, trainer, project):
    project.attach(project.add_vm("reader", trainer.zone, "e2-small"), project.disks["data"], "data", read_only=True)
    assert (cli("delete trainer --all-disks --yes").status, "data" in project.disks) == (0, True)


def test_a_disk_of_another_project_is_not_taken_for_ours_of_that_name(cli, cloud, trainer, project):
    theirs = cloud.add_project("datasets").add_disk("corpus", trainer.zone)
    project.attach(trainer, theirs, "corpus", read_only=True)
    project.add_disk("corpus", trainer.zone)
    moved = cli("start trainer --move-to us-east4 --dry-run")
    assert moved.status == 1 and "corpus, a disk of the project datasets" in moved.text
    assert cli("delete trainer --all-disks --yes").status == 0
    assert ([each.name for each in project.disks], theirs.status) == (["corpus"], "READY")


def test_a_disk_that_could_not_be_deleted_gets_a_command(cli, cloud, trainer):
    cloud.fail("compute.disks.delete", "permission")
    result = cli.json("delete trainer --all-disks --yes")
    assert (result.status, result.findings("left-behind")[0]["remedy"].split()[:5]) == (
        3,
        ["gcloud", "compute", "disks", "delete", "data"],
    )


def test_the_vm_stays_if_its_disks_could_not_be_spared(cli, cloud, trainer):
    cloud.fail("compute.instances.setDiskAutoDelete", "permission")
    assert (cli("delete trainer --keep-disks --yes").status, trainer.status) == (4, "TERMINATED")


def test_deletion_protection_is_never_lifted(cli, cloud, trainer):
    trainer.body["deletionProtection"] = True
    result = cli.json("delete trainer --yes")
    assert (result.status, result.codes, changes(cloud)) == (1, {"deletion-protected"}, [])


@pytest.mark.parametrize("meanwhile", ["replaced", "auto-delete", "started"])
def test_what_has_changed_at_the_prompt_is_not_deleted(session, cloud, trainer, project, meanwhile):
    action = gpuhound.delete(session, "trainer")
    if meanwhile == "replaced":
        vms.delete(trainer)
        project.add_vm("trainer", "us-central1-a", "g2-standard-4")
    elif meanwhile == "started":
        vms.run(trainer)
    else:
        trainer.disks[1].auto_delete = True
    assert (action.apply().findings[0].code, sent(cloud, "instances.delete")) == ("plan-outdated", [])
