"""gpuhound beside the least that Python can do, and beside gcloud, timed in the same run."""

import shutil
import sys
from functools import partial

from benchmarks.cases import CREATE
from benchmarks.timing import Timing, heading, row, serving

# What a shell function does for T4: list the GPU's zones, then describe each of their regions in turn.
LOOP = """
set -e
gcloud compute accelerator-types list --filter=name=nvidia-tesla-t4 --format='value(zone)' |
    sed 's/-[a-z0-9]*$//' | sort -u |
    while read -r region; do gcloud compute regions describe "$region" --format=json; done
"""
# The floor: Python starts, makes one small call with the standard library, and decodes the reply.
FLOOR = """
import json, os, urllib.request as http
url = "{CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE}projects/{CLOUDSDK_CORE_PROJECT}".format(**os.environ)
token = os.environ["CLOUDSDK_AUTH_ACCESS_TOKEN"]
json.load(http.urlopen(http.Request(url, headers={"Authorization": f"Bearer {token}"})))
"""
# fakecloud has no TLS, yet gpuhound loads these in any case, as any script that calls Google must.
CERTIFICATES = "import ssl; ssl.create_default_context()"
# The same call with none of gpuhound's code, after the imports that it cannot do without.
LIBRARIES = """
import configparser, os, pathlib, threading, pyreqwest.client
made = []
building = threading.Thread(target=lambda: made.append(pyreqwest.client.SyncClientBuilder().build()))
building.start()
import click, msgspec
building.join()
url = "{CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE}projects/{CLOUDSDK_CORE_PROJECT}".format(**os.environ)
reply = made[0].get(url).bearer_auth(os.environ["CLOUDSDK_AUTH_ACCESS_TOKEN"]).build().send()
msgspec.json.decode(reply.bytes().to_bytes())
os._exit(reply.status != 200)
"""
ROUNDS = 11


def main() -> None:
    with serving("small") as bench:
        scripts = {
            "The floor": FLOOR,
            "The floor, with the certificates for TLS": CERTIFICATES + FLOOR,
            "The same call with gpuhound's libraries": LIBRARIES,
        }
        runs = {name: partial(bench.process, [sys.executable, "-c", script]) for name, script in scripts.items()}
        for name, line in (("find t4", "find t4"), ("find h100", "find h100"), ("check COMMAND", f"check -- {CREATE}")):
            runs[f"`gpuhound {name}`"] = partial(bench.gpuhound, line)
            runs[f"`gpuhound {name}`, cold"] = partial(bench.gpuhound, line, cold=True)
        runs["`gpuhound --help`"] = partial(bench.gpuhound, "--help")
        # In turns, so that a slow moment of the machine falls on all alike.
        rounds = [[run() for run in runs.values()] for _ in range(ROUNDS + 1)][1:]
        timings = dict(zip(runs, map(Timing.of, zip(*rounds, strict=True)), strict=True))
        if shutil.which("gcloud"):
            regions = "gcloud compute regions list --format=json"
            timings[f"`{regions}`"] = Timing.of([bench.process(regions.split()) for _ in range(3)])
            timings["A gcloud loop over T4's regions"] = bench.process(["sh", "-c", LOOP])
    heading("Command", "Seconds", "MB", "Times the floor")
    for name, (seconds, megabytes) in timings.items():
        row(name, f"{seconds:.3f}", round(megabytes), seconds / timings["The floor"].seconds)
