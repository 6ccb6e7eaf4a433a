"""fakecloud in a process of its own, so that it shares no interpreter or memory with what is timed."""

import json
import sys
from datetime import timedelta

from fakecloud import FakeCloud, scenarios

LATENCY = 0.16
T4 = "nvidia-tesla-t4"


def main(scenario: str, *sizes: str) -> None:
    from benchmarks.cases import job

    with FakeCloud(LATENCY) as cloud:
        project = getattr(scenarios, scenario)(cloud, *map(int, sizes))
        start = cloud.clock.now() + timedelta(days=90)
        project.add_reservation("bench", "us-central1-f", "n1-highcpu-4", gpu=T4, gpu_count=1, specific=True)
        project.add_reservation("bench-shared", "us-east1-c", "n1-highcpu-4", shared_with=["100000000001"])
        project.add_vm("bench", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, status="TERMINATED")
        project.add_future_reservation(
            "bench", "us-east4-a", "a3-highgpu-8g", 1, start, start + timedelta(days=30), status="DRAFTING"
        )
        project.add_job("bench", "us-central1", job(1), "QUEUED")
        print(json.dumps(cloud.env() | {"CLOUDSDK_CORE_PROJECT": project.id}), flush=True)
        sys.stdin.read()  # until the benchmark ends


if __name__ == "__main__":
    main(*sys.argv[1:])
