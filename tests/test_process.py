"""gpuhound as a real process, in unkind surroundings."""

import json
import os
import subprocess
import sys

import click
import pytest

from gpuhound.cli import cli as root
from tests.support import GPUHOUND, spawn


def commands(command=root, path=()):
    yield path, command
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*path, name))


@pytest.mark.parametrize("path", [path for path, _ in commands()], ids=" ".join)
def test_every_help_has_an_example(cli, path):
    result = cli(" ".join([*path, "--help"]))
    assert result.status == 0
    assert (
        f"gpuhound {' '.join(path).removesuffix(' list').removesuffix(' NAME')}" in result.out.partition("Example")[2]
    )


def test_help_imports_neither_the_engine_nor_the_network():
    imported = spawn([sys.executable, "-X", "importtime", "-m", "gpuhound", "--help"]).err
    assert "click" in imported
    assert not any(name in imported for name in ("msgspec", "pyreqwest", "gpuhound.engine"))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("res", "reservations"),
        ("find h1", "h100-80gb"),
        ("launch vm --gpu a100-4", "a100-40gb"),
        ("future sl", "slots"),
        ("quota l", "l4"),
        ("quota req", "request"),
    ],
)
def test_completion_knows_commands_and_gpus(typed, offered):
    request = {
        "_GPUHOUND_COMPLETE": "bash_complete",
        "COMP_WORDS": f"gpuhound {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert f"plain,{offered}" in spawn(GPUHOUND, env=os.environ | request).out.split()


def test_a_closed_pipe_is_silent_and_keeps_the_exit_status():
    with subprocess.Popen(
        [*GPUHOUND, "find", "b200", "--demo"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_locale_that_is_not_utf8():
    ascii_only = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "ascii",
    }
    assert spawn([*GPUHOUND, "find", "h100", "--demo"], env=ascii_only).status == 0
    result = spawn([*GPUHOUND, "find", "h100\N{SNOWMAN}", "--demo", "--format", "json"], env=ascii_only)
    assert result.status == 2
    assert "No GPU type matches" in result.json["error"]["message"]


@pytest.mark.parametrize("line", ["find h100", "find t4 --all", "reservations", "why reservation a100-lab"])
def test_a_narrow_terminal_wraps(cli, monkeypatch, line):
    monkeypatch.setenv("COLUMNS", "50")
    lines = cli(f"{line} --demo", terminal=True).out.splitlines()
    assert max(len(line) for line in lines if "gpuhound quota" not in line) <= 50


def test_colour_is_for_terminals_without_no_color(cli, monkeypatch):
    assert "\x1b[" not in cli("find h100 --demo").out
    assert "\x1b[32m" in cli("find h100 --demo", colour=True).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in cli("find h100 --demo", colour=True).out


def test_concurrent_runs_share_a_cold_cache(project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    runs = [subprocess.Popen([*GPUHOUND, "find", "l4"], stdout=subprocess.PIPE) for _ in range(4)]
    assert len({run.communicate()[0] for run in runs}) == 1
    assert [run.returncode for run in runs] == [0] * 4


def test_a_bug_is_not_taken_for_a_verdict():
    broken = "import gpuhound, gpuhound.cli; gpuhound.find = lambda *_, **__: 1 / 0; gpuhound.cli.main()"
    result = spawn([sys.executable, "-c", broken, "find", "t4", "--demo", "--format", "json"])
    assert result.status == 4
    assert "ZeroDivisionError" in result.json["error"]["message"]


def test_find_imports_no_dialect():
    imported = spawn([sys.executable, "-X", "importtime", "-m", "gpuhound", "find", "l4", "--demo"]).err
    assert "gpuhound.engine.runner" in imported
    assert "gpuhound.dialects" not in imported


IMPORTS_BY_STAGE = """
import json, sys
from gpuhound.cli import invoke
from gpuhound.cloud.client import http, wave

stages, send = {}, http._send
wave._HEAD_START_SECONDS = 60  # a slow machine must not begin before the first request

def watched(request):
    stages.setdefault("first request", sorted(sys.modules))
    return send(request)

http._send = watched
invoke(sys.argv[1:])
print(json.dumps(stages | {"end": sorted(sys.modules)}))
"""


@pytest.mark.parametrize(
    "line", ["find t4", "check -- gcloud compute instances create vm --zone us-central1-a --machine-type g2-standard-8"]
)
def test_what_only_the_answer_needs_is_not_imported_before_the_requests(project, line):
    stages = json.loads(spawn([sys.executable, "-c", IMPORTS_BY_STAGE, *line.split()]).out.splitlines()[-1])
    for_the_answer = {"gpuhound.engine.assess", "gpuhound.engine.option", "gpuhound.render.text.options"}
    assert for_the_answer <= set(stages["end"]) - set(stages["first request"])


def test_it_reads_where_open_files_have_no_limit(project):
    program = "import os; os.sysconf = lambda name: -1; from gpuhound.cli import main; main()"
    assert spawn([sys.executable, "-c", program, "vms"]).status == 0
