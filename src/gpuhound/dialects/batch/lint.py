"""Findings about the way in which a job is written."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from gpuhound.dialects.batch.normalise import Flaw, Normalised
from gpuhound.dialects.batch.schema import MESSAGES, camel, home_of
from gpuhound.dialects.syntax.common import excerpt, placeholder_in
from gpuhound.dialects.syntax.document.paths import KeyPath, path_text, snake
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.workload import SKIP_QUOTA_LABEL
from gpuhound.services.batch.job import SkipLabel

LineOf = Callable[[KeyPath], int]

_MOST_OF_A_KIND = 20
_TYPE_NAMES = {
    "string": "a string",
    "boolean": "true or false",
    "int32": "a whole number",
    "int64": "a whole number",
    "enum": "a name",
}


def lint(job: Normalised, skip_label: SkipLabel, line_of: LineOf) -> Iterator[Finding]:
    def worth_reporting(flaws: Iterable[Flaw]) -> Iterator[Flaw]:
        if skip_label in (SkipLabel.MISPLACED, SkipLabel.NOT_A_STRING):  # The rules tell, and fix it.
            flaws = (flaw for flaw in flaws if not _is_skip_label(flaw))
        return islice(flaws, _MOST_OF_A_KIND)

    for flaw in worth_reporting(job.unknown_keys):
        yield _unknown_key(flaw, line_of(flaw.path))
    for flaw in worth_reporting(flaw for flaw in job.wrong_types if not placeholder_in(flaw.value)):
        yield error(codes.BATCH_INVALID, *wrong_type(flaw), line=line_of(flaw.path))
    for flaw in job.repeated_keys[:_MOST_OF_A_KIND]:
        yield warning(
            codes.BATCH_DUPLICATE_KEY,
            f"{path_text(flaw.path)} is given more than once, and only the last counts.",
            "Merge them into one: gcloud lets this pass only in strict JSON.",
            line=line_of(flaw.path),
        )
    for flaw in job.unwrapped[:1]:
        yield warning(
            codes.BATCH_LONE_VALUE,
            f"{path_text(flaw.path)} should be a list. gcloud wraps a lone value only under camelCase keys.",
            "Write it as a list, or let gpuhound's `submit` send the job.",
            line=line_of(flaw.path),
        )


def wrong_type(flaw: Flaw) -> tuple[str, str]:
    """A message and a remedy."""
    expected = _TYPE_NAMES.get(flaw.expected, "an object")
    value = flaw.value
    shown = {"True": "true", "False": "false", "None": "null"}.get(repr(value), excerpt(value))
    if not isinstance(value, str | int | float | list | dict | None):
        shown = f"the date {value}"
    if placeholder_in(value):
        remedy = "Fill in the placeholder."
    elif flaw.expected == "string" and not isinstance(value, dict | list):
        remedy = "Put the value in quotes."
    elif flaw.expected == "boolean" and isinstance(value, str):
        remedy = "Write true or false, without quotes."
    else:
        remedy = "Correct the value; gcloud rejects it."
    return f"{path_text(flaw.path)} must be {expected}, not {shown}.", remedy


def _is_skip_label(flaw: Flaw) -> bool:
    holds_only_it = isinstance(flaw.value, dict) and list(flaw.value) == [SKIP_QUOTA_LABEL]
    return flaw.path[-1] == SKIP_QUOTA_LABEL or holds_only_it


def _unknown_key(flaw: Flaw, line: int) -> Finding:
    from difflib import get_close_matches

    parent, key = flaw.path[:-1], str(flaw.path[-1])[:60]
    fields = {name.lower(): name for name in MESSAGES[flaw.expected]}
    if (home := home_of(camel(key), parent)) is not None:
        return error(
            codes.BATCH_MISPLACED_KEY,
            f"{key} does not belong {_at(parent)}, and Batch rejects it there.",
            f"Put it {_at(home)}.",
            line=line,
        )
    message = f"Batch has no field {key} {_at(parent)}."
    if near := get_close_matches(key.lower().replace("_", ""), fields, n=1, cutoff=0.8):
        meant = snake(fields[near[0]]) if "_" in key else fields[near[0]]
        return error(codes.BATCH_UNKNOWN_KEY, message, f"Did you mean {meant}?", line=line)
    remedy = "Remove it, unless it is a preview field or newer than this version of gpuhound."
    return warning(codes.BATCH_UNKNOWN_KEY, message, remedy, line=line)


def _at(path: KeyPath) -> str:
    return f"in {path_text(path)}" if path else "at the top level"
