"""Every command that gpuhound prints parses, stays in its project and does what it says."""

import json
import re
import shlex
import shutil
from datetime import timedelta

import pytest

from tests.check.inputs import T4_POLICY, job
from tests.remedies.printed import LAB, OWNER, PROD, build, flag, in_json, on_page, on_screen, projects_called
from tests.support import changes, needs_gcloud, spawn

VM = "gcloud compute instances create vm --maintenance-policy=TERMINATE"
APP = "wb app create gcp --id=a --machine-type=n1-standard-4 --accelerator-type=nvidia-tesla-t4"
BOOKING = "--gpu h200 --zone us-west1-c --start 2027-01-20T09:00 --duration 7d"
LAUNCH = "launch new --gpu l4 --zone us-east4-c --for 1h --yes"
SUBMIT = "submit train --config job.json --location us-central1 --yes"
SCENARIOS = [
    "find l4 --region us-west1",
    "find l4 --zone us-east4-c --reservation-project acme-shared",
    "find l4 --region us-east4 --vms 100 --no-reservation --max-price 5",
    "find l4 --use-reservation full",
    "find l4 --use-reservation odd",
    "find l4 --use-reservation nothing --region us-west1",
    "find t4:4 --region us-east4 --spot",
    "find t4 --zone us-east5-a",
    "find b200 --region us-central1",
    "find h200 --workspace-region us-west1",
    "find t4 --region us-west1 --emit gcloud",
    f"check -- {VM} --zone=us-central1-c --machine-type=a2-highgpu-1g",
    f"check -- {VM} --zone=us-central1-b --machine-type=a4-highgpu-8g --reservation-affinity=specific "
    "--reservation=b200-sprint",
    f"check --workspace-region asia-east1 -- {APP} --zone=asia-east1-a --reservation-uri=ssd-pool",
    "why vm llm-eval",
    "why job stuck --location us-central1",
    "why job stray --location us-central1",
    "why job nothing --location us-central1",
    "why reservation t4-pool",
    "why reservation ssd-pool",
    "reservations show t4-pool",
    "reservations create new --gpu l4 --zone us-east4-c --for 1d --yes",
    "reservations create l4-serving --machine-type g2-standard-8 --vms 4 --zone us-east4-a --for 1d --yes",
    "reservations create new --gpu b200 --workbench --workspace-region us-central1 --for 1d --dry-run",
    "reservations resize l4-serving --vms 3 --yes",
    "reservations extend h100-train --for 30d --yes",
    "future slots b200 --duration 7d --region us-central1",
    f"future create new {BOOKING} --yes --commit",
    "future create new --gpu h100-80gb:8 --zone us-east4-a --start 2027-05-01T09:00 --for 30d --mode request --yes",
    "future delete b200-sprint --yes",
    "future cancel b200-sprint --yes",
    "quota request l4 --more 9 --region us-east4 --yes",
    "quota request t4 --more 1 --region us-east5 --yes",
    LAUNCH,
    "launch new --gpu t4 --region us-central1 --yes",
    SUBMIT,
    "report page.html",
]
PLACEHOLDERS = {"FILE": "job.json", "GPU": "l4", "N": "1"}
CHANGES = ("create", "extend", "resize", "delete", "request", "submit", "cancel")


@pytest.fixture
def scene(cli, cloud, monkeypatch, tmp_path):
    """Rebuilds the projects, and runs a line in LAB."""
    monkeypatch.chdir(tmp_path)

    def run(line, how=cli.json):
        run.lab, run.owner = build(cloud, monkeypatch)
        (tmp_path / "job.json").write_text(json.dumps(job(T4_POLICY | {"reservation": "t4-pool"})))
        before, dashes, after = line.partition(" -- ")
        return how(f"{before} --project {LAB}{dashes}{after}")

    return run


def commands_of(line, scene, cli, tmp_path):
    commands = [*on_screen(scene(line, cli).out), *in_json(scene(line).out)]
    if line.startswith("report"):
        commands += on_page((tmp_path / "page.html").read_text("utf-8"))
    # The report repeats a few commands for each GPU and region.
    place = r"^(gpuhound (find|quota request|zones|future slots)) \S+|--(region|gpu) \S+"
    by_form = {re.sub(place, r"\1", each): each for each in commands}
    return list(by_form.values() if line.startswith("report") else dict.fromkeys(commands))


def holds_what_it_says(words, result, project, cloud):
    """For a change, by what the stand-in holds afterwards."""
    command, name = shlex.join(words), words[2] if words[2:] else None
    zone = flag(command, "--zone")
    match words[:2]:
        case ["reservations", "extend"]:
            days = int(flag(command, "--for").removesuffix("d"))
            assert abs(project.reservations[zone, name].delete_at - cloud.clock.now() - timedelta(days)) < timedelta(
                hours=1
            )
        case ["reservations", "resize"]:
            assert project.reservations[zone, name].count == int(flag(command, "--vms"))
        case ["reservations", "delete"]:
            assert project.reservations.get(zone, name) is None
        case ["future", "delete"]:
            assert project.future_reservations.get(zone, name) is None
        case ["reservations" | "future", "create"] | ["quota", "request"] | ["future", "submit" | "cancel"]:
            assert result.json["done"] and changes(cloud)
        case ["reservations" | "future", "show"] | ["why", "reservation" | "vm" | "job"]:
            assert name.rpartition("/")[2] in result.out
        case ["future", "slots"]:
            region = flag(command, "--workspace-region") or flag(command, "--region") or zone
            assert {row["zone"].startswith(region) for row in result.json["slots"]} == {True}
        case ["stop" | "delete" as verb, vm]:
            left = project.vms.get(zone, vm)
            assert (left and left.status) == ("TERMINATED" if verb == "stop" else None)
        case ["launch", vm]:
            assert project.vms[vm].zone.startswith(zone or flag(command, "--region"))
        case ["find", _]:
            assert result.json["verdict"] in ("fits", "reserved")


@pytest.mark.parametrize("line", SCENARIOS)
def test_pasted_where_another_project_is_the_default(line, scene, cli, cloud, tmp_path):
    commands = commands_of(line, scene, cli, tmp_path)
    assert commands
    for command in commands:
        program, *words = (PLACEHOLDERS.get(word, word) for word in shlex.split(command))
        meant = OWNER if "lent" in words else LAB
        assert flag(command, "--project") == meant, command
        if program == "gcloud":
            continue
        scene(line)
        if "ssd-pool-wb" in words:  # the second step of two
            assert cli(commands[commands.index(command) - 1].partition(" ")[2], "--yes").status == 0
        cloud.requests.clear()
        changing = words[0] in ("launch", "start", "stop", "delete") or words[1] in CHANGES
        consent = ["--yes"] * changing + ["--commit"] * (words[:2] in (["future", "create"], ["future", "submit"]))
        result = cli.json(shlex.join([*words, *consent]))
        assert result.status in ((0,) if consent else (0, 1, 3)), f"{command}: {result.text}"
        assert (result.json["project"], PROD in projects_called(cloud)) == (meant, False), command
        holds_what_it_says(words, result, scene.owner if meant == OWNER else scene.lab, cloud)


@needs_gcloud
@pytest.mark.parametrize(
    ("line", "verb", "left"),
    [
        ("find t4 --region us-west1 --emit gcloud", "instances create", lambda lab: lab.vms["gpu-vm"]),
        ("find l4 --use-reservation odd", "reservations describe", lambda lab: lab.reservations["odd"]),
    ],
    ids=["create", "describe"],
)
def test_pasted_into_real_gcloud(line, verb, left, scene, cloud):
    (command,) = {each for each in in_json(scene(line).out) if verb in each}
    cloud.requests.clear()
    result = spawn([shutil.which("gcloud"), *shlex.split(command)[1:], "--quiet"])
    assert result.status == 0, result.err
    assert left(scene.lab) and PROD not in projects_called(cloud)


@needs_gcloud
def test_real_gcloud_asks_to_delete_the_job_that_was_submitted(scene, cloud):
    """fakecloud deletes no jobs, so only the request is looked at."""
    command = scene(SUBMIT).json["commands"]["delete"]
    spawn([shutil.which("gcloud"), *shlex.split(command)[1:], "--quiet"])
    sent = cloud.requests[-1]
    assert (sent.method, sent.path.partition("/projects/")[2]) == ("DELETE", f"{LAB}/locations/us-central1/jobs/train")


@pytest.mark.parametrize("fault", ["api_disabled", "billing_disabled"])
def test_the_remedy_for_an_error_names_the_project(fault, cli, cloud, monkeypatch):
    build(cloud, monkeypatch)
    cloud.fail("compute.*", fault)
    (command,) = set(in_json(cli.json(f"find l4 --project {LAB}").out))
    assert LAB in shlex.split(command)


@pytest.mark.parametrize(
    "line", ["find h100", "find b200", "why vm llm-eval", "launch x --gpu t4 --zone us-central1-f"]
)
def test_the_demo_prints_no_command_that_reaches_google(line, cli, cloud):
    commands = set(in_json(cli.json(f"{line} --demo" + " --dry-run" * line.startswith("launch")).out))
    for command in commands:
        words = shlex.split(command)[1:]
        result = cli(shlex.join(words + ["--dry-run"] * (words[1] in CHANGES)))
        assert any(said in result.text for said in ("Demo: ", "use --dry-run", "PROJECT' is not a project")), command
    assert commands and not cloud.requests
