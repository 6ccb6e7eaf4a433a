"""Failed creates under scarce stock: `launch` beside a loop over zones. The model is in docs/launching.md."""

import random
from statistics import mean

import gpuhound
from benchmarks.in_process import frozen_cloud
from fakecloud import FakeCloud, catalog
from gpuhound.changes import sending
from gpuhound.cloud.compute.vm_requests import create_call
from gpuhound.model.failures import ApiError
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.vm import VmSettings
from gpuhound.services.compute import vm_spec

PROJECTS = 200
CHANCE_OF_STOCK = 0.2
REGIONS_WITH_QUOTA = 3
PROJECT = "scarce"
GPUS = {"nvidia-tesla-t4": ("n1-standard-4", "NVIDIA_T4_GPUS"), "nvidia-l4": ("g2-standard-4", "NVIDIA_L4_GPUS")}


def scene(cloud: FakeCloud, seed: int, *, everywhere: bool, hints: bool) -> tuple[str, list[str]]:
    """Sets the project up afresh. Returns its GPU, and the zones that offer it."""
    cloud.reset()
    chance, gpu = random.Random(seed), list(GPUS)[seed % len(GPUS)]
    project = cloud.add_project(PROJECT, "recorded" if everywhere else "none")
    project.dammam_access = True
    project.hints = hints
    zones = sorted(set(catalog.accelerators()[gpu].zones) & set(project.zones()))
    for zone in zones:
        project.set_stock(zone, gpu, int(chance.random() < CHANCE_OF_STOCK))
    if not everywhere:
        for region in chance.sample(sorted(set(map(catalog.region_of, zones))), REGIONS_WITH_QUOTA):
            project.set_quota(GPUS[gpu][1], 1, region)
    return gpu, zones


def by_launch(cloud: FakeCloud, gpu: str, zones: list[str]) -> list[str]:
    """The outcome of each create."""
    action = gpuhound.launch(gpuhound.Session(PROJECT, clock=cloud.clock), "vm", gpu, regions="*")
    return [attempt.outcome for attempt in action.apply().attempts]


def by_loop(cloud: FakeCloud, gpu: str, zones: list[str]) -> list[str]:
    """Sends what gcloud sends for the emitted command, without starting gcloud each time."""
    source, outcomes = gpuhound.Session(PROJECT, clock=cloud.clock).source(), []
    for zone in zones:
        option = Option(
            project=PROJECT, zone=zone, verdict=Verdict.FITS, machine_type=GPUS[gpu][0], gpu=gpu, gpu_count=1
        )
        try:
            sending.apply(source, zone, create_call(source.compute, vm_spec(option, ("vm",), VmSettings())))
        except ApiError as error:
            outcomes.append(error.failure.cause.value)
        else:
            return [*outcomes, "created"]
    return outcomes


def _row(cloud: FakeCloud, *, everywhere: bool, hints: bool) -> list[str]:
    failed, foreseeable, got = [], [], []
    for launcher in (by_loop, by_launch):
        runs = [launcher(cloud, *scene(cloud, seed, everywhere=everywhere, hints=hints)) for seed in range(PROJECTS)]
        failed.append(mean(sum(each != "created" for each in run) for run in runs))
        foreseeable.append(mean(sum(each not in ("created", "stockout") for each in run) for run in runs))
        got.append(sum("created" in run for run in runs))
    return [
        "recorded limits" if everywhere else f"{REGIONS_WITH_QUOTA} regions",
        "on" if hints else "off",
        *(f"{each:.2f}" for each in failed),
        f"{failed[0] / failed[1]:.1f}x",
        " / ".join(f"{each:.2f}" for each in foreseeable),
        " / ".join(map(str, got)),
    ]


def main() -> None:
    print("| Quota | Hints | Failed: loop | Failed: `launch` | Ratio | Foreseeable: loop / `launch` | Got a VM |")
    print("|---" * 7 + "|")
    with frozen_cloud() as cloud:
        for everywhere in (False, True):
            for hints in (True, False):
                print(f"| {' | '.join(_row(cloud, everywhere=everywhere, hints=hints))} |", flush=True)


if __name__ == "__main__":
    main()
