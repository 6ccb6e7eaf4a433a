"""A dsub command gets the verdict of its Batch job, with remedies in dsub's flags."""

import shlex

import pytest

REGION, ZONE = "us-central1", "us-central1-f"
DSUB = "dsub --provider google-batch --project acme-ml --logging gs://b/logs --command 'nvidia-smi -L'"
T4 = "--machine-type n1-standard-8 --accelerator-type nvidia-tesla-t4 --accelerator-count 1"


@pytest.fixture
def check(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 2)
    return lambda flags, options="": cli.json(f"check {options} -- {DSUB} {flags}")


def test_a_job_that_would_wait_beside_its_reservation_gets_the_label(check, project):
    project.add_reservation("lab", ZONE, "n1-standard-8", count=2, gpu="t4")
    result = check(f"{T4} --zones {ZONE} --label team=a")
    assert (result.json["verdict"], result.json["fixed_verdict"]) == ("blocked", "reserved")
    assert result.findings("batch-quota-precheck")[0]["remedy"] == "Set --label goog-batch-skip-quota-check=true."
    assert result.json["fixed_command"][-4:] == ["--label", "team=a", "--label", "goog-batch-skip-quota-check=true"]


@pytest.mark.parametrize(
    ("flags", "verdict", "code", "remedy"),
    [
        (f"{T4} --regions europe-west4", "blocked", "batch-location", "--location"),
        (f"{T4} --zones us-central1-a us-east1-c", "blocked", "batch-location", "--zones"),
        (T4.removesuffix(" --accelerator-count 1"), "blocked", "invalid-shape", "--accelerator-count"),
        ("--machine-type g2-standard-4", "blocked", "invalid-shape", "always boots from pd-standard"),
        ("--machine-type a2-highgpu-1g", "fits", "flag-ignored", "--accelerator-type nvidia-tesla-a100"),
        (f"{T4} --cpu-platform 'Intel Skylake'", "fits", "flag-ignored", "Remove"),
        (f"{T4} --command python train.py", "blocked", "command-invalid", "quote the value"),
        (f"{T4} --min-cores 4", "blocked", "command-invalid", "Keep one"),
        (f"{T4} --zones 'us-*'", "blocked", "command-invalid", "Name each"),
        (f"{T4} --acelerator-count 8", "blocked", "command-invalid", "--accelerator-count"),
        (f"{T4} --preemptible 2 --retries 3 --wait", "fits", "not-checked", "without --preemptible"),
        (f"{T4} --tasks gs://b/tasks.tsv", "fits", "script-assumed", "local copy"),
    ],
)
def test_what_goes_wrong(check, project, flags, verdict, code, remedy):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.set_quota("NVIDIA_A100_GPUS", 1)
    result = check(flags)
    assert result.json["verdict"] == verdict
    assert any(remedy in each["remedy"] for each in result.findings(code))
    assert not any(word in each["remedy"] for each in result.findings() for word in ("policy.", "parallelism", "--fix"))


@pytest.mark.parametrize(("span", "vms"), [("", 5), ("2-3", 2), ("4-", 2), ("3", 1), ("2-99", 4)])
def test_each_task_is_a_vm(check, tmp_path, span, vms):
    (tmp_path / "tasks.tsv").write_text("--env A\n" + "x\n" * 5)
    result = check(f"--tasks {tmp_path / 'tasks.tsv'} {span} {T4}")
    assert (result.json["verdict"], result.json["vms"]) == ("fits", vms)
    assert ["--tasks" in each["remedy"] for each in result.findings("batch-partial-fit")] == [True] * (vms > 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("--env A\nx\n\n", "line 3: dsub refuses a blank line"), ("A\tB\nx\n", "line 2: dsub refuses 1 value under 2")],
)
def test_a_tasks_file_that_dsub_refuses_is_refused_by_its_line(cli, tmp_path, text, cause):
    (tmp_path / "tasks.tsv").write_text(text)
    result = cli(f"check --demo -- {DSUB} --tasks {tmp_path / 'tasks.tsv'}")
    assert result.status == 2 and cause in result.text


def test_a_specific_reservation_is_out_of_reach(check, project):
    project.add_reservation("lab", ZONE, "n1-standard-8", gpu="t4", specific=True)
    result = check(T4)
    assert result.json["verdict"] == "fits" and result.json["fixed_command"] is None and "paying-twice" in result.codes
    assert ["dsub has no setting" in each["message"] for each in result.findings("reservation-not-named")] == [True]
    assert check(T4, "--use-reservation lab").status == 2


def test_a_custom_machine_misses_a_reservation_until_it_is_reshaped(check, project):
    project.add_reservation("lab", ZONE, "n1-standard-8", gpu="t4")
    flags = "--min-cores 8 --min-ram 30 --regions us-central1 --accelerator-type nvidia-tesla-t4 --accelerator-count 1"
    result = check(flags, "--use-reservation lab")
    assert result.findings("reservation-mismatch")[0]["wanted"] == "custom-8-30720"
    assert result.json["fixed_verdict"] == "reserved" and "--regions" not in result.json["fixed_command"]


def test_a_script_is_checked_in_the_commands_own_project(cli, cloud, project):
    cloud.add_project("other").set_quota("NVIDIA_T4_GPUS", 1)
    script = f"P=other\n{DSUB.replace('acme-ml', '$P')} \\\n  --env A=1 B=$B --input IN=$BUCKET/x {T4}\n"
    result = cli.json("check -", stdin=script).json
    assert (result["project"], result["verdict"]) == ("other", "fits")


def test_another_provider_is_refused(check):
    assert check("--provider local").status == 2


@pytest.mark.parametrize(("flags", "verdict"), [("", "reserved"), ("--spot --region europe-west4", "fits")])
def test_an_emitted_command_gets_the_verdict_that_find_gave(check, cli, project, flags, verdict):
    project.add_reservation("named", "us-central1-a", "n1-standard-4", gpu="t4", specific=True)
    project.add_reservation("lab", ZONE, "n1-standard-8", gpu="t4")
    found = cli.json(f"find t4 --emit dsub {flags}").json
    assert found["verdict"] == cli.json("check -- ", *shlex.split(found["emitted"])).json["verdict"] == verdict


def test_nothing_is_emitted_that_dsub_cannot_boot(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    result = cli("find l4 --emit dsub")
    assert (result.status, result.out) == (1, "") and "dsub always boots" in result.text


def test_nextflow_gets_the_zone_the_machine_and_the_label(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 2)
    project.add_reservation("lab", ZONE, "n1-standard-8", count=2, gpu="t4")
    assert cli("find t4 --vms 2 --emit nextflow").out.splitlines() == [
        "google.project = 'acme-ml'",
        f"google.location = '{REGION}'",
        f"google.batch.allowedLocations = ['zones/{ZONE}']",
        "google.batch.spot = false",
        "process {",
        "    withLabel: gpu {",
        "        executor = 'google-batch'",
        "        machineType = 'n1-standard-8'",
        "        accelerator = [request: 1, type: 'nvidia-tesla-t4']",
        "        maxForks = 2",
        "        resourceLabels = ['goog-batch-skip-quota-check': 'true']",
        "    }",
        "}",
    ]


@pytest.mark.parametrize("engine", ["dsub", "nextflow"])
def test_what_an_engine_cannot_ask_for_is_not_emitted(cli, project, engine):
    project.add_reservation("lab", ZONE, "n1-standard-8", gpu="t4", specific=True)
    assert cli(f"find t4 --emit {engine} --flex-start").status == 2
    assert (cli(f"find t4 --emit {engine}").out, cli(f"find t4 --emit {engine} --use-reservation lab").out) == ("", "")


@pytest.mark.parametrize("dialect", ["dsub", "nextflow", "gke"])
def test_a_setting_that_is_not_written_is_not_dropped_in_silence(cli, project, dialect):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    assert "flag-ignored" not in cli.json(f"find t4 --emit {dialect} --no-address").codes
    assert "flag-ignored" in cli.json(f"find t4 --emit {dialect} --tags web").codes
