"""fakecloud in a process of its own, so that it shares no interpreter or memory with what is timed."""

import json
import sys
from dataclasses import replace
from datetime import timedelta

from benchmarks.inputs import HERE, job
from fakecloud import FakeCloud, scenarios
from fakecloud.web.messages import Reply, Request

LATENCY = 0.16
T4 = "nvidia-tesla-t4"


class UnchangingCloud(FakeCloud):
    """Nothing that is timed changes a project, so each reply is worked out once. That leaves the cores free."""

    def __init__(self, latency: float) -> None:
        super().__init__(latency)
        self._replies: dict[str, Reply | None] = {}

    def answer(self, request: Request) -> Reply | None:
        asked = repr((request.method, request.path, request.query, request.body))
        if asked not in self._replies:
            self._replies[asked] = super().answer(request)
        reply = self._replies[asked]
        return reply and replace(reply, date=self.clock.now())


def main(scenario: str, *sizes: str) -> None:
    with UnchangingCloud(LATENCY) as cloud:
        project = getattr(scenarios, scenario)(cloud, *map(int, sizes))
        start = cloud.clock.now() + timedelta(days=90)
        project.add_reservation(
            "bench", "us-central1-f", "n1-highcpu-4", gpu=T4, gpu_count=1, specific=True, delete_at=start
        )
        project.add_reservation("bench-shared", "us-east1-c", "n1-highcpu-4", shared_with=["100000000001"])
        project.add_vm("bench", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, status="TERMINATED")
        project.add_future_reservation(
            "bench", "us-east4-a", "a3-highgpu-8g", 1, start, start + timedelta(days=30), status="DRAFTING"
        )
        project.add_job("bench", HERE, job(1), "QUEUED")
        project.add_cluster("bench", HERE)
        project.set_vertex_quota("nvidia_l4_gpus", 8)
        print(json.dumps(cloud.env() | {"CLOUDSDK_CORE_PROJECT": project.id}), flush=True)
        sys.stdin.read()  # until the benchmark ends


if __name__ == "__main__":
    main(*sys.argv[1:])
