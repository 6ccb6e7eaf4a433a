"""The answers of `check` that say more than a verdict."""

from collections.abc import Iterator

from gpuhound.model.answers.listings import Checked
from gpuhound.model.findings import Finding, Option, Verdict, unique
from gpuhound.model.result import Result


class CheckedWithFix(Checked, frozen=True, kw_only=True):
    """`verdict` is about the job or command as it stands."""

    fixed_verdict: Verdict
    fixed_shell_words: tuple[str, ...] = ()
    """`fixed_command` as it is typed: quoted, but for the variables that a pasted command left to the shell."""


class WorkloadAnswer(Result, frozen=True, kw_only=True):
    address: str
    project: str
    verdict: Verdict
    vms: int
    findings: tuple[Finding, ...]
    options: tuple[Option, ...]
    split: bool = False

    @property
    def deciding_findings(self) -> tuple[Finding, ...]:
        return unique(self.findings + (self.options[0].findings if self.options else ()))


class CheckedWorkloads(Checked, frozen=True, kw_only=True):
    """`verdict` is the worst of theirs."""

    workloads: tuple[WorkloadAnswer, ...]


def findings_by_address(answer: Checked) -> Iterator[tuple[str, Finding]]:
    """Those that the text shows: not what only a worse zone would meet."""
    workloads = answer.workloads if isinstance(answer, CheckedWorkloads) else ()
    listed = [(each.address, finding) for each in workloads for finding in each.deciding_findings]
    reported = {finding for _, finding in listed}
    yield from ((answer.source, finding) for finding in answer.deciding_findings if finding not in reported)
    yield from listed
