"""One run of a command: its session, its output and its exit status."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.api.team.locating import team_settings
from gpuhound.model.errors import CloudError, GpuhoundError
from gpuhound.model.findings import Answer, Severity, Verdict
from gpuhound.model.limits import MOST_INPUT_BYTES
from gpuhound.model.team import from_file
from gpuhound.render.text.findings import finding_lines, provenance
from gpuhound.render.text.layout import UNWRAPPED, Lines, Screen, coloured, plain, remedy, wrapped

if TYPE_CHECKING:
    from gpuhound.model.answers.listings import Listing
    from gpuhound.model.answers.plans import Event

_SESSION_OPTIONS = ("project", "all_projects", "reservation_projects", "demo", "snapshot", "prices", "refresh")
_RUN_OPTIONS = ("output", "verbose", "dry_run", "yes", "commit")
_EXIT_STATUS = {Verdict.BLOCKED: 1, Verdict.UNKNOWN: 3}
INTERRUPTED = 130


def execute(function: Callable[..., int], arguments: dict[str, Any], context: click.Context) -> int:
    run = Run(**{name: arguments.pop(name) for name in _RUN_OPTIONS if name in arguments})
    try:
        team, ignored = team_settings(), arguments.pop("ignore_default", ())
        if team.defaults or ignored:
            from gpuhound.cli.defaults import take_defaults

            run.unreported_defaults = from_file(take_defaults(context, arguments, team, ignored), team.file)
        run.session_options = {name: arguments.pop(name) for name in _SESSION_OPTIONS if name in arguments}
        run.session_options |= context.obj or {}
        return function(run, **arguments)
    except GpuhoundError as error:
        return run.fail(error)
    except KeyboardInterrupt as interrupt:
        return run.interrupted(f"Interrupted. {interrupt}".strip())
    finally:
        if run.unreported_defaults:
            run.tell(wrapped(f"Defaults: {run.unreported_defaults}", run.screen))


class Run:
    def __init__(
        self,
        output: str,
        verbose: bool,
        dry_run: bool = False,
        yes: bool = False,
        commit: bool = False,
    ) -> None:
        self.session_options: dict[str, Any] = {}
        self.unreported_defaults = ""
        """Those of gpuhound.toml that took effect, until a plan has shown them."""
        self.output = output
        self.verbose = verbose
        self.dry_run = dry_run
        self.yes = yes
        self.commit = commit
        size = shutil.get_terminal_size()
        width = max(size.columns, 30) if sys.stdout and sys.stdout.isatty() else UNWRAPPED
        self.screen = Screen(width, max(size.lines - 1, 24))
        self._renderers: list[str] = []
        self._bar: Any = None
        self._over = False
        self._lock = threading.RLock()

    @cached_property
    def session(self) -> gpuhound.Session:
        session = gpuhound.Session(**self.session_options, on_event=self._progress)
        if not session.offline:
            session.transport.prepare(*self._renderers)
        return session

    def session_for(self, renderer: str) -> gpuhound.Session:
        """The module that renders the answer as text is imported while the session waits for Google."""
        self._renderers = [renderer if self.output == "table" else "render.data"]
        return self.session

    @property
    def named_project(self) -> str | None:
        """The one that an option names. gcloud's default does not count."""
        named = any(self.session_options.get(name) for name in ("project", "demo", "snapshot"))
        return self.session.projects[0] if named else None

    def print(self, text: str | bytes | Lines, *, err: bool = False) -> None:
        """A reader that has gone away, such as `head`, changes neither the work nor the exit status."""
        try:
            colour = False if os.environ.get("NO_COLOR") else None
            click.echo(
                "\n".join(text) if isinstance(text, list) else text,
                err=err,
                nl=not isinstance(text, bytes),
                color=colour,
            )
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
            if not (err or isinstance(error, BrokenPipeError)):
                raise CloudError(f"Cannot write the output: {error.strerror}.") from None

    def tell(self, lines: Lines) -> None:
        """To standard error."""
        if lines:
            self.print(lines, err=True)

    def show(
        self, answer: Answer, lines: Callable[[], Lines], verdict: Verdict | None = None, key: str = "rows"
    ) -> int:
        if self.output == "json":
            from gpuhound.render.data import answer_json

            self.print(answer_json(answer, key))
        elif text := lines():
            self.print(text)
        return _EXIT_STATUS.get(verdict, 0) if verdict else 0

    def show_list(self, listing: Listing[Any], key: str, lines: Callable[[], Lines] | None = None) -> int:
        """A list that may lack rows exits 3."""
        if self.output in ("table", "json"):
            from gpuhound.render.text.listings import listing_lines

            self.show(listing, lines or (lambda: listing_lines(listing, key, self.screen)), key=key)
        else:
            self.print(self._exported(listing, key))
            self.tell(provenance(listing, self.screen) + finding_lines(listing.findings, self.screen))
        return 3 if any(finding.severity is Severity.WARNING for finding in listing.findings) else 0

    def _exported(self, listing: Listing[Any], key: str) -> str | bytes:
        if self.output == "prometheus":
            from gpuhound.render.prometheus import listing_metrics

            return listing_metrics(listing, key)
        if self.output == "ics":
            from gpuhound.render.calendar import future_calendar

            return future_calendar(listing, listing.snapshot_taken_at or self.session.transport.clock.now())
        from gpuhound.render.data import listing_csv

        return listing_csv(listing, key)

    def show_saved(self, answer: Answer, file: str) -> int:
        said = provenance(answer, self.screen) + wrapped(f"Wrote {file}.", self.screen)
        return self.show(answer, lambda: said + finding_lines(answer.findings, self.screen))

    def fail(self, error: GpuhoundError) -> int:
        self._break_off(error)
        if self.output == "github":
            from gpuhound.render.github import annotation

            self.print(annotation("error", error.with_flags, str(error.next_step), title="gpuhound"))
            return error.exit_status
        self.tell(
            wrapped(error.with_flags, self.screen, lead=f"{coloured('error')}: ") + remedy(error.next_step, self.screen)
        )
        return error.exit_status

    def interrupted(self, message: str) -> int:
        with contextlib.suppress(CloudError):  # the terminal may be gone
            self._break_off(GpuhoundError(message))
        self.tell(["", *wrapped(message, self.screen)])
        return INTERRUPTED

    def _break_off(self, error: GpuhoundError) -> None:
        """Reads may still be under way, and a bar of theirs would hide the cursor again."""
        with self._lock, contextlib.suppress(OSError):
            self._over = True
            self._end_bar()
        if self.output == "json":
            from gpuhound.render.data import to_json

            self.print(to_json({"error": {"message": error.with_flags, "remedy": str(error.next_step)}}))

    def read_input(self) -> bytes:
        """One byte more than any reader takes, so that each can refuse it by its own limit."""
        if sys.stdin is None or sys.stdin.isatty():
            self.tell(["Reading standard input; end it with Ctrl-D."])
        return sys.stdin.buffer.read(MOST_INPUT_BYTES + 1) if sys.stdin else b""

    def _progress(self, event: Event) -> None:
        if event.verbose and not self.verbose:
            return
        with self._lock:
            if event.total is None:
                self.tell([plain(event.message)])
            elif sys.stderr and sys.stderr.isatty() and not self._over:
                if self._bar is None or self._bar.label != event.message:
                    self._end_bar()
                    self._bar = click.progressbar(
                        length=event.total, label=event.message, show_eta=False, file=sys.stderr
                    )
                    self._bar.render_progress()
                self._bar.length = event.total
                self._bar.update(max(0, (event.done or 0) - self._bar.pos))
                if self._bar.pos >= event.total:
                    self._bar.render_progress()  # full, even if there were fewer steps than expected
                    self._end_bar()

    def _end_bar(self) -> None:
        if self._bar is not None:
            self._bar.render_finish()
            self._bar = None
