"""Shell scripts: a verdict for each command, on one ledger."""

import json

import pytest

from tests.support import PROJECT

ZONE = "us-central1-a"
L4 = "--machine-type=g2-standard-8 --maintenance-policy=TERMINATE"
JOB = {
    "taskGroups": [{"taskSpec": {"runnables": [{"script": {"text": "nvidia-smi"}}]}}],
    "allocationPolicy": {"instances": [{"installGpuDrivers": True, "policy": {"machineType": "g2-standard-8"}}]},
}
SUBMIT = "gcloud batch jobs submit train --location us-central1 --config"


def create(name, flags=f"--zone={ZONE}"):
    return f"gcloud compute instances create {name} {L4} {flags}"


@pytest.fixture
def check(cli, project, tmp_path, monkeypatch):
    """With quota for two L4s."""
    project.set_quota("NVIDIA_L4_GPUS", 2)
    monkeypatch.chdir(tmp_path)

    def run(*lines):
        (tmp_path / "up.sh").write_text("\n".join(lines) + "\n")
        return cli.json("check up.sh")

    return run


def delete(name):
    return f"gcloud compute instances delete {name} --zone {ZONE}"


def verdicts(result):
    return [(each["address"], each["verdict"]) for each in result.json["workloads"]]


def test_a_file_and_standard_input_are_read_alike(check, cli):
    lines = ["#!/bin/bash", "set -euo pipefail", create("a"), "", create("b", "--zone=us-central1-f")]
    assert verdicts(check(*lines)) == [("up.sh:3", "fits"), ("up.sh:5", "blocked")]
    assert verdicts(cli.json("check -", stdin="\n".join(lines))) == [("stdin:3", "fits"), ("stdin:5", "blocked")]


@pytest.mark.parametrize(
    "script",
    [
        f"gcloud config set project {PROJECT}\n{create('a')}\ngcloud compute ssh a --zone={ZONE}",
        f"{create('a')} --network-interface=network-tier=PREMIUM,stack-type=IPV4_ONLY,subnet=default"
        " --create-disk=auto-delete=yes,boot=yes,size=50,type=pd-balanced && printf 'rule:\\n  on: 1\\n' > c.yaml"
        " && gcloud compute instances ops-agents policies create p --file=c.yaml",
        f'export WHERE="{ZONE}"\nSIZE=8\n' + create("a", "--zone=$WHERE").replace("-8", "-$SIZE"),
        f"usage() {{ echo 'It runs {create('x')}'; }}\ngcloud compute instances create --help\n{create('a')}",
        f"{SUBMIT} - <<END\n{json.dumps(JOB, indent=2)}\nEND",
        f"M=g2-standard-8\ncat > job.json <<E\n{json.dumps(JOB).replace('g2-standard-8', '$M')}\nE\n{SUBMIT} job.json",
        f"cat <<'E' | {SUBMIT} -\n{json.dumps(JOB)}\nE",
    ],
)
def test_one_command_among_others_is_answered_as_by_itself(check, script):
    answer = check(script).json
    assert (answer["verdict"], answer["options"][0]["machine_type"]) == ("fits", "g2-standard-8")
    assert "workloads" not in answer


def test_the_findings_of_a_lone_command_have_its_line(check):
    result = check("#!/bin/sh", "", create("a", f"--zone={ZONE} --boot-disk-type=pd-standard --tag=x"))
    assert {each["line"] for each in result.findings() if each["severity"] == "error"} == {3}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"for i in {{1..3}}; do {create('vm-$i')}; done", ["fits", "fits", "blocked"]),
        (f"for i in $(seq 3); do {create('vm-$i')} & done; wait", ["fits", "fits", "blocked"]),
        (f"{create('a b')}\n{create('c')}", ["fits", "blocked"]),
        (f"for z in a b c; do {create('a b', '--zone=us-central1-$z')} && break; done", ["fits"] * 3),
        (f'if [ -n "$1" ]; then {create("a b")}; else {create("c d")}; fi', ["fits"] * 2),
        (
            f"{create('a')} || {create('a', '--zone=us-central1-b')}\n{create('b')}\n{create('c')}",
            ["fits"] * 3 + ["blocked"],
        ),
        (f"if x; then {create('a')}; else {create('a b')}; fi\n{create('c')}", ["fits", "fits", "blocked"]),
        (f"for i in 1 2 3; do {create('a')}; {delete('a')}; done", ["fits"] * 3),
        (
            f"for i in 1 2 3; do {create('a$i')}; x && {delete('a$i')}; done",
            ["fits", "fits", "blocked"],
        ),
    ],
)
def test_commands_share_quota_unless_they_never_hold_it_together(check, script, expected):
    assert [verdict for _, verdict in verdicts(check(script))] == expected


def test_braces_make_several_vms(check):
    result = check(create("vm-{1..8}"))
    assert (result.json["vms"], result.json["verdict"], "command-invalid" in result.codes) == (8, "blocked", False)


def test_a_reservation_that_the_script_makes_serves_a_later_vm(check):
    reserve = f"gcloud compute reservations create pool --zone={ZONE} --vm-count=2 --machine-type=g2-standard-8"
    result = check(reserve, create("a b"))
    assert result.status == 0
    assert result.json["workloads"][1]["options"][0]["reservation"] == "pool"


@pytest.mark.parametrize(
    "setting",
    [
        "export CLOUDSDK_CORE_PROJECT=other CLOUDSDK_COMPUTE_ZONE=us-east4-a\n",
        "CLOUDSDK_CORE_PROJECT=other CLOUDSDK_COMPUTE_ZONE=us-east4-a ",
        "gcloud config set project other\ngcloud config set compute/zone us-east4-a --quiet\n",
        "export CLOUDSDK_CORE_PROJECT=other\ngcloud config set project x\n"
        "(gcloud config set compute/zone us-east4-a)\n",
        '$env:CLOUDSDK_CORE_PROJECT = "other"\n$env:CLOUDSDK_COMPUTE_ZONE = "us-east4-a"\n',
    ],
)
def test_the_scripts_project_and_zone_count(check, cloud, setting):
    cloud.add_project("other")
    answer = check(setting + create("a", "")).json
    assert (answer["project"], [each["zone"] for each in answer["options"]]) == ("other", ["us-east4-a"])


def test_flags_beat_the_scripts_settings(check):
    answer = check(
        "export CLOUDSDK_CORE_PROJECT=$1 CLOUDSDK_COMPUTE_ZONE=$2", create("a") + f" --project={PROJECT}"
    ).json
    assert (answer["project"], answer["verdict"]) == (PROJECT, "fits")


def test_a_default_is_taken_only_while_nothing_sets_the_variable(check, monkeypatch):
    script = f'WHERE="${{WHERE:-{ZONE}}}"', create("a", '--zone="$WHERE"')
    assert "defaults for $WHERE" in check(*script).findings("script-assumed")[0]["message"]
    monkeypatch.setenv("WHERE", "us-east4-a")
    assert check(*script).status == 2


@pytest.mark.parametrize(
    ("script", "variable"),
    [
        (create("a") + " --configuration=prod", "CLOUDSDK_ACTIVE_CONFIG_NAME=prod"),
        ("gcloud config configurations activate prod\n" + create("a"), "CLOUDSDK_ACTIVE_CONFIG_NAME=prod"),
        (create("a") + " --account ana@example.com", "CLOUDSDK_CORE_ACCOUNT=ana@example.com"),
        ("gcloud config set account ana@example.com\n" + create("a"), "CLOUDSDK_CORE_ACCOUNT=ana@example.com"),
        (create("a") + " --impersonate-service-account=ci@x", "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT=ci@x"),
    ],
)
def test_another_identity_is_refused_until_gpuhound_has_it_too(check, monkeypatch, script, variable):
    refused = check(script)
    assert (refused.status, variable in refused.text) == (2, True)
    monkeypatch.setenv(*variable.split("="))
    assert check(script).status == 0


def test_a_command_that_makes_vms_and_is_not_checked_is_pointed_out(check):
    result = check("gcloud compute instance-groups managed create g --template=t --size=4", create("a"))
    assert "line 1" in result.findings("script-assumed")[0]["message"]


def test_a_template_is_checked_and_takes_no_quota(check, project):
    template = f"gcloud compute instance-templates create l4 {L4}"
    project.set_quota("NVIDIA_L4_GPUS", 0)
    assert check(template).json["verdict"] == "fits"
    assert check(f"{template} --boot-disk-type=pd-standard").json["verdict"] == "blocked"


def test_a_template_that_the_script_makes_shapes_its_vms(check):
    use = f"gcloud compute instances create a b c --zone={ZONE} --source-instance-template=l4"
    _, vms = check(f"gcloud compute instance-templates create l4 {L4}", use).json["workloads"]
    assert (vms["verdict"], vms["options"][0]["gpu"]) == ("blocked", "nvidia-l4")


def test_a_job_file_is_found_as_the_script_would_find_it(check, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/job.json").write_text(json.dumps(JOB))
    assert check("cd jobs", f"{SUBMIT} - < job.json").status == 0
    rewritten = check("cd jobs", "envsubst < job.in > job.json", f"{SUBMIT} job.json")
    assert (rewritten.status, "up.sh, line 3" in rewritten.text, "output of line 2" in rewritten.text) == (
        2,
        True,
        True,
    )


def test_nothing_is_run(check, tmp_path):
    check("touch one; x=$(touch two) `touch three`; eval 'touch four'; echo > five", create("a"))
    assert [path.name for path in tmp_path.iterdir()] == ["up.sh"]


@pytest.mark.parametrize(
    "job",
    [
        {"parent": f"projects/{PROJECT}/locations/us-east4", "jobId": "train", "job": JOB},
        {"name": f"projects/{PROJECT}/locations/us-east4/jobs/train", "uid": "u", "status": {"state": "FAILED"}} | JOB,
    ],
)
def test_a_request_or_a_described_job_gives_its_region(check, job):
    answer = check(json.dumps(job)).json
    assert (answer["verdict"], {each["zone"][:-2] for each in answer["options"]}) == ("fits", {"us-east4"})


def test_a_job_in_a_request_is_fixed_where_it_stands(check, cli, tmp_path):
    request = json.dumps({"parent": f"projects/{PROJECT}/locations/us-east4", "job": JOB}, indent=2)
    (path := tmp_path / "request.json").write_text(request.replace("true", "false"))
    assert (
        path.read_text().splitlines()[cli.json("check", path).findings()[0]["line"] - 1].strip().startswith('"install')
    )


def test_a_misspelt_gpu_is_named_as_such(check):
    policy = {"machineType": "n1-standard-4", "accelerators": [{"type": "nvidia-t4", "count": 1}]}
    job = JOB | {"allocationPolicy": {"instances": [{"installGpuDrivers": True, "policy": policy}]}}
    result = check(f"{SUBMIT} - <<E", json.dumps(job), "E")
    assert (result.status, "Did you mean nvidia-tesla-t4?" in result.text) == (1, True)


def test_a_job_that_leaves_the_machine_open_is_not_warned_of_reservations_that_do_not_exist(check, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    policy = {"accelerators": [{"type": "nvidia-tesla-t4", "count": 1}]}
    job = JOB | {"allocationPolicy": {"instances": [{"installGpuDrivers": True, "policy": policy}]}}
    result = check(f"{SUBMIT} - <<E", json.dumps(job), "E")
    assert (result.status, [each for each in result.findings() if "reservation" in each["message"]]) == (0, [])


@pytest.mark.parametrize(
    ("making", "using"),
    [
        ("gcloud compute networks subnets create lab --network=default --range=10.9.0.0/24", "--subnet=lab"),
        ("x || gcloud compute networks create lab", "--network=lab"),
        ("gcloud compute images create base-1 --family base --source-disk d", "--image-family=base"),
        (f"gcloud compute disks create data --zone={ZONE}", "--disk=name=data"),
        ("gcloud iam service-accounts create run", f"--service-account=run@{PROJECT}.iam.gserviceaccount.com"),
    ],
)
def test_what_an_earlier_line_makes_is_not_missed(check, making, using):
    command = f"{create('a')} {using}"
    assert (check(command).status, check(making, command).status, check(command, making).status) == (1, 0, 1)


def test_a_name_is_free_only_once_it_is_deleted(check, project):
    assert verdicts(check(create("a"), create("a"))) == [("up.sh:1", "fits"), ("up.sh:2", "blocked")]
    project.add_vm("a", ZONE, "n1-standard-1")
    assert (check(create("a")).status, check(f"{delete('a')} || true", create("a")).status) == (1, 0)


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ([delete("old"), create("a")], 0),
        ([delete("old"), create("a"), create("b")], 1),
        ([delete("old"), delete("old"), create("a b")], 1),
        ([f"export CLOUDSDK_COMPUTE_ZONE={ZONE}", "gcloud compute instances delete old", create("a", "")], 0),
        ([f'if [ -n "$FRESH" ]; then {delete("old")}; fi', create("old")], 0),
        ([f'if [ -n "$FRESH" ]; then {delete("old")}; fi', create("a")], 1),
        ([create("a"), delete("old")], 1),
        ([f"{delete('old')} --async", create("a")], 1),
        ([f"{delete('old')} --project other", create("a")], 1),
        ([delete("old").replace(ZONE, "us-central1-b"), create("a")], 1),
        ([delete("stopped"), create("a")], 1),
        ([delete("kept"), create("a")], 1),
    ],
)
def test_deleting_a_vm_of_the_project_gives_back_its_quota(check, project, lines, status):
    project.add_vm("old", ZONE, "g2-standard-8")
    project.add_vm("stopped", ZONE, "g2-standard-8", status="TERMINATED")
    project.add_vm("kept", ZONE, "g2-standard-8").body["deletionProtection"] = True
    assert check(*lines).status == status


@pytest.mark.parametrize(
    ("flag", "status"),
    [
        ("--labels=Team=x", 1),
        ("--tags=a,Bad_Tag", 1),
        ("--labels=team=x,by=$USER --tags=a,$TAG", 0),
        ("--labels=a=", 0),
    ],
)
def test_labels_and_tags_have_to_be_valid(check, flag, status):
    assert check(f"{create('a')} {flag}").status == status


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("gcloud compute networks delete default", 1),
        (f"gcloud compute reservations delete pool --zone {ZONE}", 1),
        ("gcloud compute networks delete default --project other", 0),
        ("gcloud compute reservations delete pool --zone us-central1-b", 0),
        ("gcloud compute networks delete default; gcloud compute networks create default", 0),
    ],
)
def test_what_an_earlier_line_deletes_is_missing(check, project, line, status):
    project.add_reservation("pool", ZONE, "g2-standard-8", specific=True)
    assert check(line, f"{create('a')} --reservation-affinity=specific --reservation=pool").status == status


def test_one_command_cannot_use_a_name_twice(check):
    assert check(create("a a")).codes == {"already-exists"}


@pytest.mark.parametrize("line", ["pip install dsub --user", "python3 -m pip install -q dsub --upgrade"])
def test_installing_a_program_does_not_run_it(check, line):
    assert check(line, create("a")).status == 0


def test_an_alias_that_hides_a_command_is_refused(check):
    result = check("alias gc='gcloud compute'", create("a b c").replace("gcloud compute", "gc"), create("d"))
    assert (result.status, "alias" in result.text) == (2, True)


def test_an_unknown_image_or_subnet_skips_only_its_own_check(check):
    result = check(f"{create('$VM_NAME')} --image=$IMAGE --subnet=$SUBNET --service-account=$ACCOUNT")
    assert (result.status, len(result.findings("not-checked"))) == (0, 1)


def test_every_kind_of_command_is_found(check):
    result = check(
        "pip install dsub",
        f"Z={ZONE}",
        "gcloud container clusters create lab --zone $Z --num-nodes 1",
        "gcloud container node-pools create gpu --cluster lab --zone $Z --num-nodes 1 -m g2-standard-4",
        "gcloud ai custom-jobs create --region ${Z%-*} --display-name j --worker-pool-spec=machine-type=g2-standard-4,"
        "accelerator-type=NVIDIA_L4,accelerator-count=1,container-image-uri=i",
        f"dsub --provider google-batch --project {PROJECT} --zones $Z --machine-type g2-standard-4 --logging gs://b"
        " --accelerator-type nvidia-l4 --accelerator-count 1 --command nvidia-smi",
        create("a"),
    )
    found = [(each["address"], each["options"][0]["gpu"]) for each in result.json["workloads"]]
    assert found == [(f"up.sh:{line}", "nvidia-l4") for line in (4, 5, 6, 7)]
