"""Random projects and workloads: the verdict against what fakecloud, by its own rules, does with the create."""

import json
import os
import random
import urllib.error
import urllib.request
from dataclasses import dataclass, replace

import pytest

from tests.check.inputs import CREATE, LABEL, REGION, job
from tests.support import PROJECT, T4

SEEDS = range(int(os.environ.get("SEEDS", "40")))
MACHINES = [
    ("n1-standard-4", T4, 1),
    ("n1-standard-4", T4, 2),
    ("n1-highcpu-8", T4, 1),
    ("g2-standard-8", None, 0),
    ("g2-standard-24", None, 0),
    ("a2-highgpu-1g", None, 0),
    ("a3-highgpu-8g", None, 0),
    ("n2-standard-2", None, 0),
]


@dataclass(frozen=True)
class Wish:
    zone: str
    machine: str
    gpu: str | None
    gpus: int
    ssds: int = 0
    vms: int = 1
    spot: bool = False
    reservation: str | None = None


def random_case(project, chance):
    """Fills the project, and returns a workload that is on or near what it holds."""

    def hardware():
        machine, gpu, gpus = chance.choice(MACHINES)
        zone = chance.choice(["us-central1-a"] * 4 + ["us-central1-b", "us-central1-f"])
        return Wish(zone, machine, gpu, gpus, int(bool(gpu) and chance.random() < 0.2))

    wish, names = hardware(), []
    for number in range(chance.randint(0, 3)):
        held = replace(
            wish if chance.random() < 0.7 else hardware(), zone=chance.choice(["us-central1-a"] * 5 + ["us-central1-c"])
        )
        count, name = chance.randint(1, 3), f"pool-{number}"
        project.add_reservation(
            name, held.zone, held.machine, count, held.gpu, held.gpus, chance.random() < 0.5, held.ssds
        )
        names.append(name)
        for user in range(chance.choice([0, 0, 1, count])):
            project.add_vm(
                f"user-{number}-{user}",
                held.zone,
                held.machine,
                held.gpu,
                held.gpus,
                reservation=name,
                local_ssds=held.ssds,
            )
    for model in ("T4", "L4", "A100"):
        metric = f"NVIDIA_{model}_GPUS"
        project.set_quota(metric, project.ledger.used(REGION, metric) + chance.choice([0, 0, 1, 2, 8]))
        project.set_quota(f"PREEMPTIBLE_{metric}", chance.choice([0, 0, 2]))
    project.set_family_quota("NVIDIA_H100", chance.choice([0, 8, 24, 80]))
    project.set_quota("GPUS_ALL_REGIONS", chance.choice([None, None, None, 4, 100]))
    project.set_quota("IN_USE_ADDRESSES", chance.choice([2, 50, 50, 50]))
    named = chance.choice([None, None, None, "NO_RESERVATION", *names, *names, *["gone"] * (chance.random() < 0.2)])
    return replace(wish, vms=chance.choice([1, 1, 2, 3]), spot=chance.random() < 0.15, reservation=named)


def post(cloud, path, body):
    headers = {"Authorization": "Bearer any", "Content-Type": "application/json"}
    try:
        urllib.request.urlopen(urllib.request.Request(cloud.url + path, json.dumps(body).encode(), headers)).close()
    except urllib.error.HTTPError as refusal:
        refusal.close()
    cloud.clock.sleep(30)


def command_for(wish):
    words = [*CREATE.split(), *(f"vm-{number}" for number in range(1, wish.vms))]
    words += [f"--zone={wish.zone}", f"--machine-type={wish.machine}", "--maintenance-policy=TERMINATE"]
    words += [f"--accelerator=type={wish.gpu},count={wish.gpus}"] * bool(wish.gpu)
    words += ["--local-ssd=interface=NVME"] * wish.ssds + ["--provisioning-model=SPOT"] * wish.spot
    if wish.reservation == "NO_RESERVATION":
        return [*words, "--reservation-affinity=none"]
    return words + ["--reservation-affinity=specific", f"--reservation={wish.reservation}"] * bool(wish.reservation)


def instance_for(wish):
    affinity = {"consumeReservationType": wish.reservation or "ANY_RESERVATION"}
    if wish.reservation not in (None, "NO_RESERVATION"):
        key = "compute.googleapis.com/reservation-name"
        affinity = {"consumeReservationType": "SPECIFIC_RESERVATION", "key": key, "values": [wish.reservation]}
    cards = {"acceleratorType": f"zones/{wish.zone}/acceleratorTypes/{wish.gpu}", "acceleratorCount": wish.gpus}
    return {
        "machineType": f"zones/{wish.zone}/machineTypes/{wish.machine}",
        "guestAccelerators": [cards] * bool(wish.gpu),
        "disks": [{"boot": True, "initializeParams": {}}] + [{"type": "SCRATCH", "interface": "NVME"}] * wish.ssds,
        "networkInterfaces": [{"accessConfigs": [{}]}],
        "scheduling": {"onHostMaintenance": "TERMINATE", "provisioningModel": "SPOT" if wish.spot else "STANDARD"},
        "reservationAffinity": affinity,
    }


def job_for(wish, chance):
    policy = {
        "machineType": wish.machine,
        "accelerators": [{"type": wish.gpu, "count": wish.gpus}] * bool(wish.gpu),
        "disks": [{"deviceName": "ssd", "newDisk": {"type": "local-ssd", "sizeGb": 375}}] * wish.ssds,
        "provisioningModel": "SPOT" * wish.spot,
        "reservation": wish.reservation,
    }
    zones = [wish.zone] * (chance.random() < 0.7)
    stated = {key: value for key, value in policy.items() if value}
    return job(stated, vms=wish.vms, zones=zones, drivers=chance.choice([True, None]))


def outcome(vms, wanted, fewest):
    if len(vms) < fewest:
        return "blocked"
    return "reserved" if sum(bool(vm.reservation) for vm in vms) == wanted else "fits"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_on_a_command_is_what_then_happens(cli, cloud, project, seed):
    wish = random_case(project, random.Random(seed))
    answer = cli.json("check --", *command_for(wish)).json
    for number in range(wish.vms):
        body = instance_for(wish) | {"name": f"vm-{number}"}
        post(cloud, f"/compute/v1/projects/{PROJECT}/zones/{wish.zone}/instances", body)
    made = [vm for vm in project.vms if vm.name.startswith("vm-")]
    assert answer["verdict"] == outcome(made, wish.vms, wish.vms), wish


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_on_a_job_is_what_then_happens(check, cloud, project, seed):
    chance = random.Random(f"job {seed}")
    wish = random_case(project, chance)
    answer = check(job_for(wish, chance), "--fix" * (seed % 2)).json
    post(cloud, f"/v1/projects/{PROJECT}/locations/{REGION}/jobs?jobId=j", json.loads(check.path.read_text()))
    assert answer["verdict"] == outcome(project.jobs["j"].vms, wish.vms, 1), (wish, project.jobs["j"].events)


def leaves(data, path=()):
    if not isinstance(data, dict | list):
        return {(path, data)}
    members = data.items() if isinstance(data, dict) else enumerate(data)
    return {leaf for key, value in members for leaf in leaves(value, (*path, key))}


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_a_fix_is_no_worse_is_idempotent_and_differs_only_where_reported(check, project, seed):
    chance = random.Random(f"fix {seed}")
    original = job_for(random_case(project, chance), chance)
    before, fixed = check(original).json, check(flags="--fix").json
    text = check.path.read_text()
    again = check(flags="--fix").json
    assert (again["fixes"], again["verdict"], check.path.read_text()) == ([], fixed["verdict"], text)
    assert before["verdict"] in (fixed["verdict"], "blocked")
    changed = {path[-1] for path, _ in leaves(original) ^ leaves(json.loads(text))}
    assert changed <= {LABEL, "installGpuDrivers", "reservation"}
    assert len(changed) == len(fixed["fixes"])
    assert all(any(key in fix for fix in fixed["fixes"]) for key in changed)
    assert LABEL not in changed or fixed["options"][0]["reserved_vms"] >= fixed["vms"]


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
def test_a_job_reshaped_to_an_idle_reservation_runs_in_it(check, cloud, project, seed):
    chance = random.Random(f"reshape {seed}")
    wish = random_case(project, chance)
    machine, gpu, gpus = chance.choice(MACHINES)
    project.add_reservation("idle", "us-central1-c", machine, 3, gpu, gpus, True, int(bool(gpu)))
    project.set_quota("IN_USE_ADDRESSES", 50)
    assert check(job_for(wish, chance), "--fix --use-reservation idle").json["verdict"] == "reserved"
    post(cloud, f"/v1/projects/{PROJECT}/locations/{REGION}/jobs?jobId=j", json.loads(check.path.read_text()))
    assert [vm.reservation for vm in project.jobs["j"].vms] == ["idle"] * wish.vms
