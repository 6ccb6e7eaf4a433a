"""Empty options, prompts, signals and the progress bar."""

import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from gpuhound.cli import acting
from gpuhound.cloud import billing
from gpuhound.model.answers.plans import Event
from gpuhound.model.errors import CloudError
from tests.launch.helpers import places
from tests.support import GPUHOUND, changes

LAUNCH = "launch vm --gpu l4 --zone us-east4-a --for 1h"
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


@pytest.mark.parametrize(
    ("line", "flag", "value"),
    [
        *(
            (f"{LAUNCH} --yes", f"--{name}", "")
            for name in ("project", "template", "network", "subnet", "image", "zone")
        ),
        (f"{LAUNCH} --yes", "--service-account", " "),
        ("find l4", "--region", ","),
        ("reservations", "--snapshot", ""),
        ("reservations delete pool --yes", "--project", ""),
    ],
)
def test_an_empty_option_is_not_the_default(cli, cloud, l4, line, flag, value):
    result = cli.json(line, flag, value)
    assert (result.status, list(cloud.requests)) == (2, []) and flag in result.json["error"]["message"]


def test_nobody_is_asked_who_cannot_see_the_question(cli, cloud, l4, monkeypatch):
    def act(*words, **how):
        sys.stderr.isatty = lambda: False
        return real(*words, **how)

    real = acting.act
    monkeypatch.setattr(acting, "act", act)
    result = cli(LAUNCH, stdin="y\n", terminal=True)
    assert (result.status, changes(cloud)) == (2, []) and "no terminal" in result.text


@pytest.mark.parametrize("typed", [b"", b"\xff\xfe\n"])
def test_end_of_input_is_a_no(cli, cloud, l4, typed):
    result = cli.json(LAUNCH, stdin=typed, terminal=True)
    assert (result.status, result.json["done"], changes(cloud)) == (1, False, [])


def test_ctrl_c_at_the_question_says_that_nothing_was_changed(cli, cloud, l4, monkeypatch):
    def press_ctrl_c(_):
        raise KeyboardInterrupt

    def ask(plan):
        with monkeypatch.context() as patch:
            patch.setattr("click.termui.visible_prompt_func", press_ctrl_c)
            return real(plan)

    real = acting._ask
    monkeypatch.setattr(acting, "_ask", ask)
    result = cli.json(LAUNCH, terminal=True)
    assert (result.status, result.json["error"]["message"]) == (130, "Interrupted. Nothing was changed.")


@pytest.mark.skipif(os.name == "nt", reason="click leaves the cursor alone on Windows")
def test_the_bar_is_drawn_at_once_and_ctrl_c_gives_the_cursor_back(cli, l4, monkeypatch):
    def fetch(transport, project, report, timeout):
        report(Event("Fetching prices", 0, 8))
        raise KeyboardInterrupt

    monkeypatch.setattr("gpuhound.cloud.source.Pending.result", lambda self: self._read())
    monkeypatch.setattr("gpuhound.cloud.source.Pending.__init__", lambda self, read: setattr(self, "_read", read))
    monkeypatch.setattr(billing, "fetch_prices", fetch)
    result = cli(LAUNCH, terminal=True, colour=True)
    assert result.status == 130 and 0 <= result.err.rindex(HIDE_CURSOR) < result.err.rindex(SHOW_CURSOR)


@pytest.mark.parametrize(
    ("flags", "seconds"),
    [
        ("", 5),
        ("--prices", 60),
        ("--max-price 5", 60),
    ],
)
def test_only_prices_that_were_asked_for_are_waited_for(cli, l4, monkeypatch, flags, seconds):
    def fetch(transport, project, report, timeout):
        given.append(timeout)
        raise CloudError("No answer.")

    given = []
    monkeypatch.setattr(billing, "fetch_prices", fetch)
    cli(f"{LAUNCH} {flags}", stdin="n\n", terminal=True)
    assert given == [timedelta(seconds=seconds)]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "nohup"), [("SIGTERM", False), ("SIGHUP", False), ("SIGHUP", True)])
def test_a_signal_withdraws_a_queued_request_unless_it_is_ignored(cloud, l4, name, nohup):
    def hook(request):
        if l4.vms and request.name.endswith(("instances.get", "zoneOperations.get")):
            queued.set()

    queued, number = threading.Event(), getattr(signal, name)
    l4.set_stock("*", "l4", 0)
    cloud.on_request = hook
    before = signal.signal(number, signal.SIG_IGN if nohup else signal.SIG_DFL)
    words = [*GPUHOUND, *LAUNCH.split(), "--flex-start", "--wait", "1h", "--yes"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(number, before)
        try:
            assert queued.wait(60)
            process.send_signal(number)
            if nohup:
                for _ in range(2):
                    queued.clear()
                    assert queued.wait(20)
                process.terminate()
            said = " ".join(process.communicate(timeout=20)[1].split())
        finally:
            process.kill()
    assert (process.returncode, places(l4)) == (130, []) and "was withdrawn" in said
