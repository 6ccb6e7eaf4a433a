"""`find` beside what people use without it, timed in the same run."""

import shutil
import sys

from benchmarks.timing import heading, row, serving

# What a shell function does for T4: list the GPU's zones, then describe each of their regions in turn.
LOOP = """
set -e
gcloud compute accelerator-types list --filter=name=nvidia-tesla-t4 --format='value(zone)' |
    sed 's/-[a-z0-9]*$//' | sort -u |
    while read -r region; do gcloud compute regions describe "$region" --format=json; done
"""
FLOOR = """
import os, urllib.request as http
url = "{CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE}projects/{CLOUDSDK_CORE_PROJECT}".format(**os.environ)
http.urlopen(http.Request(url, headers={"Authorization": "Bearer dummy"})).read()
"""


def main() -> None:
    if not shutil.which("gcloud"):
        print("gcloud is not installed.")
        return
    with serving("small") as bench:
        single = bench.process(["gcloud", "compute", "regions", "list", "--format=json"], 5)
        loop = bench.process(["sh", "-c", LOOP], 1, cold=True)
        timings = {
            "`gcloud compute regions list --format=json`": single,
            "A gcloud loop over T4's regions": loop,
            "Python making one call with urllib": bench.process([sys.executable, "-c", FLOOR], 11),
            "`gpuhound --help`": bench.gpuhound("--help", 11),
        }
        for gpu in ("t4", "h100"):
            timings[f"`gpuhound find {gpu}`"] = bench.gpuhound(f"find {gpu}", 11)
            timings[f"`gpuhound find {gpu}`, cold"] = bench.gpuhound(f"find {gpu}", 11, cold=True)
    heading("Command", "Seconds", "MB", "Faster than one call", "Faster than the loop")
    for name, (seconds, megabytes) in timings.items():
        ratios = [f"{peer.seconds / seconds:.1f}x" if "find" in name else "" for peer in (single, loop)]
        row(name, seconds, round(megabytes), *ratios)
