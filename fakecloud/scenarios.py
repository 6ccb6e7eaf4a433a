"""Invented projects. Each function fills a cloud and returns the project to look at first."""

import random
from datetime import timedelta

from fakecloud import catalog
from fakecloud.cloud import FakeCloud
from fakecloud.project import Project

DAY = timedelta(days=1)
T4 = "nvidia-tesla-t4"


def demo(cloud: FakeCloud) -> Project:
    """A research team's project, with something behind every verdict."""
    project = cloud.add_project("acme-ml")
    today = cloud.clock.now().replace(hour=9, minute=0, second=0, microsecond=0)
    limits = {
        "NVIDIA_T4_GPUS": {
            "us-central1": 1,
            "us-east1": 4,
            "us-west1": 4,
            "europe-west4": 8,
            "asia-east1": 2,
        },
        "NVIDIA_L4_GPUS": {"us-central1": 8, "us-east4": 8, "us-west1": 4, "europe-west4": 4},
        "NVIDIA_A100_GPUS": {"us-central1": 8, "europe-west4": 4},
        "NVIDIA_A100_80GB_GPUS": {"us-east4": 4},
        "PREEMPTIBLE_NVIDIA_T4_GPUS": {"us-east1": 8},
        "PREEMPTIBLE_NVIDIA_L4_GPUS": {"us-central1": 16},
        "PREEMPTIBLE_NVIDIA_A100_GPUS": {"us-central1": 16},
        "PREEMPTIBLE_NVIDIA_H100_GPUS": {"us-central1": 16, "us-east5": 8},
    }
    for metric, regions in limits.items():
        for region, limit in regions.items():
            project.set_quota(metric, limit, region)
    h100 = {"us-central1": 16, "us-east4": 32, "us-west1": 8, "europe-west4": 16, "asia-southeast1": 8}
    for region, limit in h100.items():
        project.set_family_quota("NVIDIA_H100", limit, region)
    project.set_quota("GPUS_ALL_REGIONS", 128)
    project.quota_warning_regions.add("asia-southeast1")

    project.add_reservation("h100-train", "us-central1-a", "a3-highgpu-8g", count=2, delete_at=today + 21 * DAY)
    project.add_vm("llm-train-1", "us-central1-a", "a3-highgpu-8g", disk_gb=500)
    project.add_vm("llm-eval", "us-east4-a", "a3-highgpu-8g", disk_gb=500)
    project.add_vm("protein-fold", "us-west1-a", "a3-highgpu-8g", disk_gb=500)
    project.add_reservation("t4-pool", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, specific=True)
    project.add_vm("transcribe", "us-east1-c", "n1-standard-8", gpu=T4, gpu_count=1, disk_gb=100)
    project.add_reservation("l4-serving", "us-east4-a", "g2-standard-8", count=4)
    for number in (1, 2, 3):
        project.add_vm(f"serve-{number}", "us-east4-a", "g2-standard-8", disk_gb=100)
    project.add_reservation("a100-lab", "us-central1-c", "a2-highgpu-1g", count=4, specific=True, assured=3)
    project.add_vm("lab-1", "us-central1-c", "a2-highgpu-1g", reservation="a100-lab", disk_gb=200)
    project.add_vm("sweep-1", "us-central1-b", "a2-highgpu-2g", model="SPOT", disk_gb=200)
    project.add_vm("notebook", "us-west1-a", "g2-standard-4", status="TERMINATED", disk_gb=200)
    project.add_vm("bastion", "us-central1-a", "e2-small")
    hours_up = {"llm-train-1": 77, "llm-eval": 221, "protein-fold": 19, "transcribe": 5, "lab-1": 30, "sweep-1": 2}
    for name, hours in (hours_up | {f"serve-{number}": 290 for number in (1, 2, 3)}).items():
        vm = project.vms[name]
        vm.created = vm.started = cloud.clock.now() - timedelta(hours=hours)

    project.add_future_reservation(
        "b200-sprint",
        "us-central1-b",
        "a4-highgpu-8g",
        2,
        today + 6 * DAY,
        today + 13 * DAY,
        True,
        "PROCURING",
    )
    project.add_future_reservation(
        "h100-next",
        "europe-west4-b",
        "a3-highgpu-8g",
        2,
        today + 90 * DAY,
        today + 180 * DAY,
        status="DRAFTING",
    )
    return project


def small(cloud: FakeCloud, name: str = "small-project", seed: int = 0) -> Project:
    """The recorded limits, H100 quota in three regions, and a few VMs and reservations."""
    project, chance = cloud.add_project(name, limits="recorded"), random.Random(seed)
    for region in ("us-central1", "us-east4", "europe-west4"):
        project.set_family_quota("NVIDIA_H100", chance.choice((16, 32, 64)), region)
    project.add_reservation("l4-pool", "us-central1-a", "g2-standard-8", count=chance.randint(2, 4))
    project.add_reservation("t4-pool", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, specific=True)
    project.add_vm("serve-1", "us-central1-a", "g2-standard-8")
    project.add_vm("train-1", "us-east4-a", "a3-highgpu-8g")
    project.add_vm("web-1", "europe-west4-a", "e2-standard-4")
    return project


def large(cloud: FakeCloud, vms: int = 20_000, reservations: int = 2_000) -> Project:
    """One VM in fifty has GPUs, and so does every other reservation."""
    project, chance = cloud.add_project("large-project"), random.Random(0)
    for model in ("T4", "L4", "A100"):
        project.set_quota(f"NVIDIA_{model}_GPUS", 2000)
    project.set_family_quota("NVIDIA_H100", 2000)
    plain = [(name, None) for name in ("n1-standard-4", "n1-highmem-8", "n2-standard-8", "e2-standard-4")]
    with_gpus = [
        ("n1-standard-8", T4),
        ("g2-standard-8", None),
        ("a2-highgpu-1g", None),
        ("a3-highgpu-8g", None),
    ]
    zones = {
        (name, gpu): [
            zone
            for zone in project.zones()
            if zone in catalog.machines()[name].zones and (not gpu or zone in catalog.accelerators()[gpu].zones)
        ]
        for name, gpu in plain + with_gpus
    }
    for number in range(reservations):
        name, gpu = chance.choice(with_gpus if number % 2 else plain)
        zone, count = chance.choice(zones[name, gpu]), chance.randint(1, 4)
        project.add_reservation(f"pool-{number}", zone, name, count, gpu, specific=chance.random() < 0.5)
    for number in range(vms):
        name, gpu = chance.choice(plain if number % 50 else with_gpus)
        status = "RUNNING" if chance.random() < 0.9 else "TERMINATED"
        project.add_vm(f"vm-{number}", chance.choice(zones[name, gpu]), name, gpu, status=status)
    return project


def many(cloud: FakeCloud, projects: int = 100) -> Project:
    """Small projects named team-0000 and on. The first shares a reservation with the next two."""
    made = [small(cloud, f"team-{number:04}", seed=number) for number in range(projects)]
    consumers = [project.id for project in made[1:3]]
    made[0].add_reservation("shared-a100", "us-central1-a", "a2-highgpu-1g", count=4, shared_with=consumers)
    return made[0]
