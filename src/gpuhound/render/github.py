"""The answer of `check` as workflow commands, which GitHub Actions shows as annotations on a pull request."""

import re
from collections.abc import Callable, Collection

from gpuhound.model.answers.checked import findings_by_address
from gpuhound.model.answers.listings import Checked
from gpuhound.model.findings import Severity
from gpuhound.render.text.layout import plain

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def annotations(answer: Checked, fail_on: Collection[str], locate: Callable[[str], str | None]) -> list[str]:
    """Each once, though a loop repeats its line. `locate` gives a file's path in the repository, or None."""
    found = list(findings_by_address(answer))
    # A finding about a workload as a whole goes beside its others.
    lines = {address: finding.line for address, finding in reversed(found) if finding.line}
    annotated = []
    for address, finding in found:
        in_script = re.fullmatch(r"(.+):([0-9]+)", address)
        file = locate(in_script[1] if in_script else address)
        line = in_script[2] if in_script else finding.line or lines.get(address)
        level = "error" if finding.code in fail_on else _LEVELS[finding.severity]
        message = finding.message if file else f"{address}: {finding.message}"
        annotated.append(annotation(level, message, finding.remedy, file=file, line=file and line, title=finding.code))
    return list(dict.fromkeys(annotated))


def annotation(level: str, *lines: str, **properties: object) -> str:
    """Always one line, so that nothing in a user's file can start a command of its own."""
    stated = (
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {','.join(stated)}::{'%0A'.join(_escaped(line) for line in lines if line)}"


def _escaped(text: object) -> str:
    return plain(text).replace("%", "%25")
