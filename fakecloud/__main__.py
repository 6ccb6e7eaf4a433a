"""Serve a scenario until interrupted, and print the variables that point tools at it."""

import argparse
import contextlib
import shlex
import signal
import sys
import tempfile
import time

from fakecloud import FakeCloud, scenarios


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fakecloud", description=__doc__)
    parser.add_argument("--latency", type=float, default=0.0, metavar="S", help="seconds for each call")
    parser.add_argument("--scenario", choices=("demo", "small", "large", "many"), default="demo")
    parser.add_argument("--projects", type=int, default=100, metavar="N", help="how many, for `many`")
    parser.add_argument("--port", type=int, default=0, metavar="P", help="a free one by default")
    args = parser.parse_args()
    if args.projects < 1:
        parser.error("--projects must be at least 1")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the temporary folder goes
    with FakeCloud(args.latency, port=args.port) as cloud, tempfile.TemporaryDirectory() as config:
        if args.scenario == "many":
            project = scenarios.many(cloud, args.projects)
        else:
            project = getattr(scenarios, args.scenario)(cloud)
        for name, value in (cloud.env() | {"CLOUDSDK_CONFIG": config, "CLOUDSDK_CORE_PROJECT": project.id}).items():
            print(f"export {name}={shlex.quote(value)}")
        print(f"# Serving {args.scenario} at {cloud.url}. Ctrl-C stops it.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(5)
                cloud.requests.clear()  # nobody can read the log from outside


if __name__ == "__main__":
    main()
