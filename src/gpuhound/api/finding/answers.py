"""The engine's assessments as the answer of `find`, with advice and a next step."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace

from gpuhound.engine.search.alternatives import advice
from gpuhound.engine.search.next_step import next_step
from gpuhound.engine.search.ranking import merged
from gpuhound.model import codes
from gpuhound.model.answers.found import Found
from gpuhound.model.findings import Assessment, Finding, Severity, Verdict, note, unique, worst_verdict
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import ANY_GPU, Search
from gpuhound.model.text.patterns import is_card_size
from gpuhound.services.workbench import App


def of_one_project(search: Search, answer: Assessment, snapshot: Snapshot, *, alone: bool) -> Found:
    if alone:
        findings = unique([*answer.findings, *advice(search, answer, snapshot), *_caveats(search, answer, snapshot)])
    else:
        findings = tuple(
            each if each.severity is Severity.NOTE else replace(each, project=snapshot.project)
            for each in answer.findings
        )
    answer = replace(answer, findings=findings)
    dialect = "wb" if isinstance(search.like.service, App) else "gcloud"
    return Found(
        **asdict(answer),
        gpus=tuple(each for each in search.gpus if each != ANY_GPU),
        gpu_memory=search.gpu_memory,
        next_step=next_step(search, answer, snapshot, dialect),
    )


def of_all_projects(search: Search, projects: Sequence[str], answers: list[Found], failures: list[Finding]) -> Found:
    """`failures` say why some of the projects have no answer."""
    options = merged([option for answer in answers for option in answer.options], search)
    verdicts = [answer.verdict for answer in answers] + [Verdict.UNKNOWN] * (worst_verdict(failures) is Verdict.UNKNOWN)
    best = next((answer for answer in answers if options and answer.project == options[0].project), answers[0])
    return replace(
        best,
        project=",".join(projects),
        verdict=min(verdicts, key=lambda verdict: verdict.rank),
        options=tuple(options),
        findings=unique([*failures, *(finding for answer in answers for finding in answer.findings)]),
    )


def _caveats(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[Finding]:
    """Where the answer is not quite the one that may have been meant."""
    if len(search.gpus) == 1 and is_card_size(size := search.gpus[0]):
        yield note(codes.CARD_SIZE, f"{size} means cards of exactly that size; {size}+ compares all VMs that reach it.")
    if search.gpu_memory and search.order == "price" and answer.verdict.usable and not snapshot.prices:
        yield note(codes.NO_PRICES, "Without prices, the smallest comes first. --prices fetches them.")
