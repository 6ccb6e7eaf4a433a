"""Refused creates under scarce stock: `launch` beside a loop over zones. The model is in docs/benchmarks.md."""

import random
from collections.abc import Callable
from statistics import mean
from typing import NamedTuple

import gpuhound
from benchmarks.in_process import frozen_cloud
from fakecloud import FakeCloud, catalog
from gpuhound.changes import sending
from gpuhound.cloud.compute.changing.vm_requests import create_call
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.vm import VmSettings
from gpuhound.services.compute import vm_spec

PROJECTS = 200
CHANCE_OF_STOCK = 0.2
REGIONS_WITH_QUOTA = 3
PROJECT = "scarce"
# Assumed seconds: a create that works, a stockout in an operation, any other refusal, and launch's own reads.
CREATE, STOCKOUT, AT_ONCE, READS = 30, 15, 2, 3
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
    """The outcome in each zone that was asked."""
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


class Counts(NamedTuple):
    """Of one project. Requests are counted as fakecloud received them."""

    got_vm: bool
    refused: int
    refused_regions: int
    refused_zones: int
    foreseeable: int

    def seconds(self, region_refusal: float) -> float:
        stockouts = self.refused - self.refused_regions - self.foreseeable
        return CREATE + stockouts * STOCKOUT + self.foreseeable * AT_ONCE + self.refused_regions * region_refusal


def _counts(cloud: FakeCloud, outcomes: list[str]) -> Counts:
    creates = [each.name for each in cloud.requests if each.name.endswith((".insert", ".bulkInsert"))]
    got_vm = "created" in outcomes
    refused = creates[: len(creates) - got_vm]
    foreseeable = sum(each not in ("created", "stockout") for each in outcomes)
    regions = refused.count("compute.regionInstances.bulkInsert")
    return Counts(got_vm, len(refused), regions, len(outcomes) - got_vm, foreseeable)


def _row(cloud: FakeCloud, *, everywhere: bool, hints: bool) -> list[str]:
    def counted(launcher: Callable[[FakeCloud, str, list[str]], list[str]]) -> list[Counts]:
        scenes = (scene(cloud, seed, everywhere=everywhere, hints=hints) for seed in range(PROJECTS))
        return [_counts(cloud, launcher(cloud, *each)) for each in scenes]

    def seconds(runs: list[Counts], region_refusal: float) -> float:
        return mean(run.seconds(region_refusal) for run in runs if run.got_vm)

    both = loop, launch = counted(by_loop), counted(by_launch)
    refused = [mean(run.refused for run in runs) for runs in both]
    times = [seconds(loop, 0), *(READS + seconds(launch, refusal) for refusal in (AT_ONCE, STOCKOUT))]
    return [
        "recorded limits" if everywhere else f"{REGIONS_WITH_QUOTA} regions",
        "on" if hints else "off",
        " / ".join(f"{each:.2f}" for each in refused),
        f"{refused[0] / refused[1]:.1f}x",
        f"{mean(run.refused_zones for run in launch):.2f}",
        " / ".join(f"{mean(run.foreseeable for run in runs):.2f}" for runs in both),
        " / ".join(str(sum(run.got_vm for run in runs)) for runs in both),
        "{:.0f} / {:.0f} ({:.0f})".format(*times),
    ]


def main() -> None:
    print("| Quota | Hints | Refused creates | Ratio | Zones in those of `launch` | Foreseeable | Got a VM | Seconds |")
    print("|---" * 8 + "|")
    with frozen_cloud() as cloud:
        for everywhere in (False, True):
            for hints in (True, False):
                print(f"| {' | '.join(_row(cloud, everywhere=everywhere, hints=hints))} |", flush=True)


if __name__ == "__main__":
    main()
