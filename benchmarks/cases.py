"""Every command, as a command line and as a call. Run as a module, it times the calls."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import gpuhound as gh
from benchmarks.inputs import HERE

START = f"{datetime.now(UTC) + timedelta(days=10):%Y-%m-%dT00:00Z}"
CREATE = "gcloud compute instances create vm --zone us-central1-a --machine-type g2-standard-8"
ERROR = "Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally."
DSUB = (
    f"dsub --provider google-batch --logging gs://lab/logs --command nvidia-smi --regions {HERE}"
    " --accelerator-type nvidia-tesla-t4 --accelerator-count 1 --tasks tasks.tsv"
)


class Case(NamedTuple):
    line: str
    call: Callable[[Any], object]
    within: str = "."


# An action is timed up to its plan, as --dry-run is: what follows is Google's own time.
CASES = {
    "find t4": Case("find t4", lambda s: gh.find(s, "t4")),
    "find h100": Case("find h100", lambda s: gh.find(s, "h100")),
    "find": Case("find", gh.find),
    "find l4 a100 h100": Case("find l4 a100 h100", lambda s: gh.find(s, ["l4", "a100", "h100"])),
    "find, with gpuhound.toml": Case("find l4", lambda s: gh.find(s, "l4", regions="us-*"), "team"),
    "find --spot": Case("find l4 --spot", lambda s: gh.find(s, "l4", spot=True)),
    "find --emit": Case("find l4 --emit gcloud", lambda s: gh.emit(s, "l4")),
    "types": Case("types", gh.types),
    "zones": Case("zones l4", lambda s: gh.zones(s, "l4")),
    "quota": Case("quota", gh.quota.limits),
    "quota requests": Case("quota requests", gh.quota.requests),
    "quota request": Case(
        f"quota request l4 --more 5000 --region {HERE} --email me@example.com --dry-run",
        lambda s: gh.quota.request(s, "l4", more=5000, region=HERE, email="me@example.com"),
    ),
    "check FILE": Case(f"check job.json --location {HERE}", lambda s: gh.check_job(s, "job.json", location=HERE)),
    "check FILE --diff": Case("check job.json --diff", lambda s: gh.check_job(s, "job.json", diff=True)),
    "check COMMAND": Case(f"check -- {CREATE}", lambda s: gh.check_command(s, CREATE)),
    "check SCRIPT": Case("check create.sh", lambda s: gh.check(s, "create.sh")),
    "check PLAN": Case("check plan.json", lambda s: gh.check(s, "plan.json")),
    "check GKE": Case("check pools.sh", lambda s: gh.check(s, "pools.sh")),
    "check VERTEX": Case(f"check vertex.yaml --region {HERE}", lambda s: gh.check(s, "vertex.yaml", location=HERE)),
    "check DSUB": Case(f"check -- {DSUB}", lambda s: gh.check_command(s, DSUB)),
    "submit": Case("submit job --config job.json --dry-run", lambda s: gh.submit(s, "job", "job.json")),
    "vms": Case("vms", gh.vms),
    "jobs": Case("jobs", gh.jobs),
    "why vm": Case("why vm bench", lambda s: gh.why.vm(s, "bench")),
    "why job": Case(f"why job bench --location {HERE}", lambda s: gh.why.job(s, "bench", location=HERE)),
    "why job, any region": Case("why job bench", lambda s: gh.why.job(s, "bench")),
    "why reservation": Case("why reservation bench", lambda s: gh.why.reservation(s, "bench")),
    "why error": Case(f'why error "{ERROR}"', lambda s: gh.why.error(ERROR)),
    "reservations": Case("reservations", gh.reservations.list),
    "reservations show": Case("reservations show bench", lambda s: gh.reservations.show(s, "bench")),
    "reservations create": Case(
        f"reservations create new --gpu l4 --region {HERE} --for 1d --dry-run",
        lambda s: gh.reservations.create(s, "new", gpu="l4", regions=HERE, duration="1d"),
    ),
    "reservations resize": Case(
        "reservations resize bench --vms 2 --dry-run",
        lambda s: gh.reservations.resize(s, "bench", vms=2),
    ),
    "reservations extend": Case(
        "reservations extend bench --for 100d --dry-run",
        lambda s: gh.reservations.extend(s, "bench", duration="100d"),
    ),
    "reservations share": Case(
        "reservations share bench-shared --add 100000000002 --dry-run",
        lambda s: gh.reservations.share(s, "bench-shared", add="100000000002"),
    ),
    "reservations delete": Case("reservations delete bench --dry-run", lambda s: gh.reservations.delete(s, "bench")),
    "future": Case("future", gh.future.list),
    "future show": Case("future show bench", lambda s: gh.future.show(s, "bench")),
    "future slots": Case("future slots b200 --duration 7d", lambda s: gh.future.slots(s, "b200", duration="7d")),
    "future create": Case(
        f"future create new --gpu b200 --zone {HERE}-b --start {START} --duration 7d --dry-run",
        lambda s: gh.future.create(s, "new", gpu="b200", zone=f"{HERE}-b", start=START, duration="7d"),
    ),
    "future submit": Case("future submit bench --dry-run", lambda s: gh.future.submit(s, "bench")),
    "future cancel": Case("future cancel bench --dry-run", lambda s: gh.future.cancel(s, "bench")),
    "future delete": Case("future delete bench --dry-run", lambda s: gh.future.delete(s, "bench")),
    "launch": Case("launch new --gpu l4 --region '*' --dry-run", lambda s: gh.launch(s, "new", "l4", regions="*")),
    "start": Case("start bench --dry-run", lambda s: gh.start(s, "bench")),
    "start --move-to": Case(
        "start bench --move-to us-east1 --dry-run", lambda s: gh.start(s, "bench", move_to="us-east1")
    ),
    "delete": Case("delete bench --dry-run", lambda s: gh.delete(s, "bench")),
    "snapshot": Case("snapshot saved.json", lambda s: gh.snapshot(s, "saved.json")),
    "find --snapshot": Case(
        "find h100 --snapshot saved.json",
        lambda s: gh.find(gh.Session(snapshot="saved.json"), "h100"),
    ),
    "report": Case("report page.html", lambda s: gh.report(s, "page.html")),
    "doctor": Case("doctor", gh.doctor),
}


def time_calls() -> Iterator[tuple[str, float]]:
    """Each with a new session, after one call that pays for the imports."""
    for name, case in CASES.items():
        with contextlib.chdir(case.within):
            case.call(gh.Session())
            started = time.perf_counter()
            case.call(gh.Session())
            yield name, time.perf_counter() - started


if __name__ == "__main__":
    print(json.dumps(dict(time_calls())))
