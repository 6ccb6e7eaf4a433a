"""gpuhound's requests, beside what real gcloud sends for the same thing."""

import shlex

from tests.support import changes, needs_gcloud, spawn

pytestmark = needs_gcloud
HERE = "--zone us-central1-a"


def by_gcloud(cloud, line):
    cloud.requests.clear()
    done = spawn(["gcloud", "compute", *shlex.split(line), "--project", "acme-ml", "--quiet"])
    assert done.status == 0, done.err
    return next(each for each in changes(cloud) if "Operations." not in each.name)


def by_gpuhound(cli, cloud, line):
    cloud.requests.clear()
    assert cli(f"{line} --yes").status == 0
    return {each.name: each for each in reversed(changes(cloud))}


def bare(value):
    """gcloud spells URLs out."""
    if isinstance(value, dict):
        return {key: bare(each) for key, each in value.items()}
    return "/".join(value.split("/")[-2:]) if isinstance(value, str) else value


def covers(ours, theirs):
    """The same method and parameters, and every field that gcloud sets, with the same value."""
    own = ours[theirs.name]
    query = [{k: v.lower() for k, v in each.query.items() if k not in ("alt", "requestId")} for each in (own, theirs)]
    assert (own.method, query[0]) == (theirs.method, query[1])
    assert bare(theirs.body or {}).items() <= bare(own.body or {}).items()


def test_stopping_starting_and_deleting(cli, cloud, project):
    project.set_quota("NVIDIA_A100_80GB_GPUS", 2)
    for name in ("ours", "theirs"):
        project.add_vm(name, "us-central1-a", "a2-ultragpu-1g")
    limit = (
        "--max-run-duration 8h --instance-termination-action STOP --discard-local-ssds-at-termination-timestamp true"
    )
    for ours, lines in {
        "stop ours --keep-local-ssd": ["stop theirs --discard-local-ssd=false"],
        "start ours --for 8h": [f"set-scheduling theirs {limit}", "start theirs"],
        "delete ours --keep-disks": ["set-disk-auto-delete theirs --device-name persistent-disk-0 --no-auto-delete"],
    }.items():
        requests = by_gpuhound(cli, cloud, ours)
        for line in lines:
            covers(requests, by_gcloud(cloud, f"instances {line} {HERE}"))


def test_the_steps_of_a_move(cli, cloud, stranded, project):
    ours = by_gpuhound(cli, cloud, "start trainer --move-to us-central1-c")
    snapshot, labels = (ours["compute.snapshots.insert"].body[key] for key in ("name", "labels"))
    cloud.reset()
    cloud.add_project("acme-ml").add_vm("trainer", "us-central1-a", "g2-standard-4", status="TERMINATED")
    labelled = "--labels " + ",".join(map("=".join, labels.items()))
    for line in (
        f"snapshots create {snapshot} --source-disk trainer --source-disk-zone us-central1-a "
        f"--storage-location us-central1 {labelled}",
        f"instances set-name trainer --new-name trainer-old {HERE}",
        f"disks create trainer --source-snapshot {snapshot} --type pd-balanced --size 100GB --zone us-central1-c",
    ):
        covers(ours, by_gcloud(cloud, line))
