"""Every command, as a command line and as a call. Run as a module, it times one call."""

import statistics
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import gpuhound as gh

START = f"{datetime.now(UTC) + timedelta(days=10):%Y-%m-%dT00:00Z}"
CREATE = "gcloud compute instances create vm --zone us-central1-a --machine-type g2-standard-8"
ERROR = "Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally."
HERE = "us-central1"

# An action is timed up to its plan, as --dry-run is: what follows is Google's own time.
CASES: dict[str, tuple[str, Callable[[Any], object]]] = {
    "find t4": ("find t4", lambda s: gh.find(s, "t4")),
    "find h100": ("find h100", lambda s: gh.find(s, "h100")),
    "find --spot": ("find l4 --spot", lambda s: gh.find(s, "l4", spot=True)),
    "find --emit": ("find l4 --emit gcloud", lambda s: gh.emit(s, "l4")),
    "types": ("types", gh.types),
    "zones": ("zones l4", lambda s: gh.zones(s, "l4")),
    "quota": ("quota", gh.quota.limits),
    "quota requests": ("quota requests", gh.quota.requests),
    "quota request": (
        f"quota request l4 --more 5000 --region {HERE} --email me@example.com --dry-run",
        lambda s: gh.quota.request(s, "l4", more=5000, region=HERE, email="me@example.com"),
    ),
    "check FILE": (f"check job.json --location {HERE}", lambda s: gh.check_job(s, "job.json", location=HERE)),
    "check FILE --diff": ("check job.json --diff", lambda s: gh.check_job(s, "job.json", diff=True)),
    "check COMMAND": (f"check -- {CREATE}", lambda s: gh.check_command(s, CREATE)),
    "submit": ("submit job --config job.json --dry-run", lambda s: gh.submit(s, "job", "job.json")),
    "vms": ("vms", gh.vms),
    "jobs": ("jobs", gh.jobs),
    "why vm": ("why vm bench", lambda s: gh.why.vm(s, "bench")),
    "why job": (f"why job bench --location {HERE}", lambda s: gh.why.job(s, "bench", location=HERE)),
    "why job, any region": ("why job bench", lambda s: gh.why.job(s, "bench")),
    "why reservation": ("why reservation bench", lambda s: gh.why.reservation(s, "bench")),
    "why error": (f'why error "{ERROR}"', lambda s: gh.why.error(ERROR)),
    "reservations": ("reservations", gh.reservations.list),
    "reservations show": ("reservations show bench", lambda s: gh.reservations.show(s, "bench")),
    "reservations create": (
        f"reservations create new --gpu l4 --region {HERE} --for 1d --dry-run",
        lambda s: gh.reservations.create(s, "new", gpu="l4", regions=HERE, duration="1d"),
    ),
    "reservations resize": (
        "reservations resize bench --vms 2 --dry-run",
        lambda s: gh.reservations.resize(s, "bench", vms=2),
    ),
    "reservations extend": (
        "reservations extend bench --for 1d --dry-run",
        lambda s: gh.reservations.extend(s, "bench", duration="1d"),
    ),
    "reservations share": (
        "reservations share bench-shared --add 100000000002 --dry-run",
        lambda s: gh.reservations.share(s, "bench-shared", add="100000000002"),
    ),
    "reservations delete": ("reservations delete bench --dry-run", lambda s: gh.reservations.delete(s, "bench")),
    "future": ("future", gh.future.list),
    "future show": ("future show bench", lambda s: gh.future.show(s, "bench")),
    "future slots": ("future slots b200 --duration 7d", lambda s: gh.future.slots(s, "b200", duration="7d")),
    "future create": (
        f"future create new --gpu b200 --zone {HERE}-b --start {START} --duration 7d --dry-run",
        lambda s: gh.future.create(s, "new", gpu="b200", zone=f"{HERE}-b", start=START, duration="7d"),
    ),
    "future submit": ("future submit bench --dry-run", lambda s: gh.future.submit(s, "bench")),
    "future cancel": ("future cancel bench --dry-run", lambda s: gh.future.cancel(s, "bench")),
    "future delete": ("future delete bench --dry-run", lambda s: gh.future.delete(s, "bench")),
    "launch": ("launch new --gpu l4 --region '*' --dry-run", lambda s: gh.launch(s, "new", "l4", regions="*")),
    "snapshot": ("snapshot saved.json", lambda s: gh.snapshot(s, "saved.json")),
    "find --snapshot": (
        "find h100 --snapshot saved.json",
        lambda s: gh.find(gh.Session(snapshot="saved.json"), "h100"),
    ),
    "report": ("report page.html", lambda s: gh.report(s, "page.html")),
    "doctor": ("doctor", gh.doctor),
}


def job(tasks: int) -> dict[str, Any]:
    """A job for the reservation `bench`. Written out with indents, 7,500 tasks make 1 MB."""
    policy = {
        "machineType": "n1-highcpu-4",
        "accelerators": [{"type": "nvidia-tesla-t4", "count": 1}],
        "reservation": "bench",
    }
    group = {
        "taskSpec": {"runnables": [{"script": {"text": "nvidia-smi"}}]},
        "parallelism": 1,
        "taskEnvironments": [
            {"variables": {"SAMPLE": f"gs://bucket/samples/{task:07}.bam", "SHARD": str(task)}} for task in range(tasks)
        ],
    }
    location = {"allowedLocations": [f"zones/{HERE}-f"]}
    return {"taskGroups": [group], "allocationPolicy": {"instances": [{"policy": policy}], "location": location}}


def time_call(name: str, runs: int = 3) -> float:
    """With a new session each time, after one call that pays for the imports."""
    times = []
    for _ in range(runs + 1):
        started = time.perf_counter()
        CASES[name][1](gh.Session())
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


if __name__ == "__main__":
    print(time_call(sys.argv[1]))
