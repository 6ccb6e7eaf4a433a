"""What the tests share."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from gpuhound.cli import invoke

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
PROJECT = "acme-ml"
T4, L4, H100 = "nvidia-tesla-t4", "nvidia-l4", "nvidia-h100-80gb"
GPUHOUND = [sys.executable, "-m", "gpuhound"]

needs_gcloud = pytest.mark.skipif(not shutil.which("gcloud"), reason="gcloud is not installed")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Both streams, unwrapped."""
        return " ".join(f"{self.out} {self.err}".replace("\\\n", " ").split())

    def findings(self, code=None):
        """At the top and in every option."""
        answer = self.json
        found = answer["findings"] + [each for option in answer.get("options", ()) for each in option["findings"]]
        return [each for each in found if code in (None, each["code"])]

    @property
    def codes(self):
        return {each["code"] for each in self.findings()}

    def option(self, zone):
        (found,) = (each for each in self.json["options"] if each["zone"] == zone)
        return found


class Cli:
    """Runs a command line in this process, on the stand-in's clock."""

    def __init__(self, clock):
        self.clock = clock

    def __call__(self, line, *words, stdin=None, terminal=False, colour=False):
        with CliRunner().isolation(input=stdin, color=colour) as (out, err, _):
            sys.stdin.isatty = sys.stdout.isatty = sys.stderr.isatty = lambda: terminal
            status = invoke([*shlex.split(line), *map(str, words)], clock=self.clock)
            sys.stdout.flush()
            sys.stderr.flush()
            return Result(status, out.getvalue().decode(), err.getvalue().decode())

    def json(self, line, *words, **how):
        """--format goes before a `--`, if there is one."""
        before, dashes, after = f"{line} ".partition(" -- ")
        return self(f"{before} --format json{dashes}{after}", *words, **how)


def spawn(words, **how):
    """A real process, which sees the same environment but the real clock."""
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, **how)
    return Result(done.returncode, done.stdout, done.stderr)


def sent(cloud, name):
    """The requests of one method, by the end of its discovery id, such as "instances.insert"."""
    return [request for request in cloud.requests if request.name.endswith(name)]


def changes(cloud):
    """The requests that could change something."""
    reads = re.compile(r"\.(advice\.|get|test)")
    return [request for request in cloud.requests if request.method != "GET" and not reads.search(request.name)]
