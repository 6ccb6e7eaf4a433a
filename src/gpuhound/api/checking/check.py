"""Will this job or command run, and use its reservation?"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from gpuhound.api.checking.checker import Checker
from gpuhound.api.checking.inputs import File, command_input, file_input, locator
from gpuhound.api.session import Session
from gpuhound.cloud.files import edit_file
from gpuhound.dialects import registry
from gpuhound.dialects.interface import Document, Item
from gpuhound.model.answers.checked import CheckedWithFix, CheckedWorkloads, WorkloadAnswer
from gpuhound.model.answers.listings import Checked
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Severity, Verdict
from gpuhound.model.text.times import Duration, parse_duration

if TYPE_CHECKING:
    from gpuhound.changes.action import Action


def check(
    session: Session,
    *files: File,
    location: str | None = None,
    workspace_region: str | None = None,
    fix: bool = False,
    diff: bool = False,
    use_reservation: str | None = None,
) -> Checked:
    """Checks files of any kind that gpuhound reads, on one ledger. The kind is told from the content."""
    documents = [registry.read(file_input(file, location)) for file in files]
    return _checked(session, documents, workspace_region, use_reservation, fix=fix, diff=diff)


def check_job(
    session: Session,
    job: File,
    *,
    location: str | None = None,
    fix: bool = False,
    diff: bool = False,
    use_reservation: str | None = None,
) -> Checked:
    """Checks a Batch job. `fix` edits the file and checks the result; `diff` only shows how it would."""
    document = registry.dialect("batch").read(file_input(job, location))
    return _checked(session, [document], None, use_reservation, fix=fix, diff=diff)


def check_command(
    session: Session,
    command: str | Sequence[str],
    *,
    location: str | None = None,
    workspace_region: str | None = None,
    fix: bool = False,
    diff: bool = False,
    use_reservation: str | None = None,
    stdin: Callable[[], bytes] | None = None,
) -> Checked:
    """Checks a gcloud or wb command, as one string or as words, without running it.

    `location`, `fix`, `diff` and `stdin` serve `gcloud batch jobs submit`, and concern its job file.
    """
    document = registry.dialect("shell").read(command_input(command, location, stdin))
    return _checked(session, [document], workspace_region, use_reservation, fix=fix, diff=diff)


def submit(
    session: Session,
    name: str,
    job: File,
    *,
    location: str | None = None,
    use_reservation: str | None = None,
    force: bool = False,
    wait: Duration | None = None,
) -> "Action":
    """Plans a Batch job, with the safe fixes applied to what is sent and not to the file."""
    from gpuhound.api.checking.submit import plan_submit
    from gpuhound.api.common.planning import with_provenance
    from gpuhound.dialects.batch.dialect import DIALECT as BATCH

    document, timeout = BATCH.read(file_input(job, location)), None if wait is None else parse_duration(wait)
    return with_provenance(
        session,
        plan_submit(session.source(), name, document, use_reservation=use_reservation, force=force, wait=timeout),
    )


def _checked(
    session: Session,
    documents: Sequence[Document],
    workspace_region: str | None,
    use_reservation: str | None,
    *,
    fix: bool,
    diff: bool,
) -> Checked:
    if fix and diff:
        raise InputError("Give <--fix> or <--diff>, not both.")
    checker = Checker(session.source, locate=locator(session, workspace_region), use_reservation=use_reservation)
    items = [item for document in documents for item in document.items]
    if len(items) != 1 or len(documents) > 1 or items[0].dialect.addressed:
        if fix or diff or use_reservation:
            raise InputError(
                "<--fix>, <--diff> and <--use-reservation> take one job or command at a time, and no plan."
            )
        answer: Checked = _together(session, documents, items, checker.assess(items))
    elif documents[0].written.words:
        if fix or diff:
            raise InputError("<--fix> and <--diff> are for job files. A fixed command is always printed.")
        answer = _command(checker, documents[0])
    else:
        answer = _file(checker, documents[0], fix=fix, diff=diff or bool(use_reservation and not fix))
    return session.with_provenance(answer)


def _together(
    session: Session, documents: Sequence[Document], items: Sequence[Item], answers: Sequence[Assessment]
) -> CheckedWorkloads:
    """A workload with no GPU and no reservation counts towards quota, and is listed only if it does not fit."""

    def worth_listing(answer: Assessment) -> bool:
        warns = not answer.options and any(each.severity is Severity.WARNING for each in answer.findings)
        return warns or not answer.verdict.usable or any(option.gpu or option.reservation for option in answer.options)

    listed = tuple(
        WorkloadAnswer(
            address=item.address,
            project=answer.project,
            verdict=answer.verdict,
            vms=answer.vms,
            findings=answer.findings,
            options=answer.options,
            split=answer.split,
        )
        for item, answer in zip(items, answers, strict=True)
        if worth_listing(answer)
    )
    only = answers[0] if len(answers) == 1 else None  # which also answers as any single workload does
    return CheckedWorkloads(
        findings=only.findings if only else (),
        options=only.options if only else (),
        split=bool(only and only.split),
        project=",".join(dict.fromkeys(filter(None, (answer.project for answer in answers)))),
        verdict=max((each.verdict for each in listed), key=lambda verdict: verdict.rank, default=Verdict.FITS),
        vms=sum(each.vms for each in listed),
        source=", ".join(document.written.name for document in documents),
        workloads=listed,
    )


def _command(checker: Checker, document: Document) -> Checked:
    from gpuhound.dialects.syntax.shell.word import as_typed

    fixed, fixes = checker.fix(document)
    answer, words = (
        Checked(**asdict(checker.assess(document.items)[0]), source=document.written.name),
        fixed.written.words,
    )
    if words == document.written.words:
        return answer
    return CheckedWithFix(
        **asdict(replace(answer, fixes=tuple(fixes), fixed_command=tuple(map(str, words)))),
        fixed_verdict=checker.assess(fixed.items)[0].verdict,
        fixed_shell_words=tuple(map(as_typed, words)),
    )


def _file(checker: Checker, document: Document, *, fix: bool, diff: bool) -> Checked:
    before = document.written
    if fix and not (before.path and before.path.is_file()):
        raise InputError("<--fix> edits a file in place, and this input is not a file.", "Use <--diff>.")
    fixed, fixes = checker.fix(document) if fix or diff else (document, [])
    after = fixed.written.data
    found = checker.assess((fixed if fix else document).items)[0]
    answer = Checked(**asdict(found), source=before.name, fixes=tuple(fixes))
    if fix and before.path and after != before.data:
        edit_file(before.path, before.data, after)
    elif diff:
        answer = replace(answer, diff=_diff(before.data, after, before.name))
        if after != before.data:
            return CheckedWithFix(**asdict(answer), fixed_verdict=checker.assess(fixed.items)[0].verdict)
    return answer


def _diff(before: bytes, after: bytes, name: str) -> str:
    from difflib import diff_bytes, unified_diff

    label = name.encode(errors="replace")
    lines = diff_bytes(unified_diff, before.splitlines(True), after.splitlines(True), label, label)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    ).decode()
