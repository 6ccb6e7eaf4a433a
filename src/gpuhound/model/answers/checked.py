"""The answers of `check` that say more than a verdict."""

from msgspec import Struct

from gpuhound.model.answers.listings import Checked
from gpuhound.model.findings import Finding, Option, Verdict


class CheckedWithFix(Checked, frozen=True, kw_only=True):
    """`verdict` is about the job or command as it stands."""

    fixed_verdict: Verdict
    fixed_shell_words: tuple[str, ...] = ()
    """`fixed_command` as it is typed: quoted, but for the variables that a pasted command left to the shell."""


class WorkloadAnswer(Struct, frozen=True, kw_only=True):
    address: str
    project: str
    verdict: Verdict
    vms: int
    findings: tuple[Finding, ...]
    options: tuple[Option, ...]


class CheckedWorkloads(Checked, frozen=True, kw_only=True):
    """`verdict` is the worst of theirs."""

    workloads: tuple[WorkloadAnswer, ...]
