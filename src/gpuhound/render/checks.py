"""Text for `check` and `why`."""

import shlex

from gpuhound.model.findings import Verdict
from gpuhound.model.listings import Checked, Explanation
from gpuhound.render.findings import finding_lines, provenance
from gpuhound.render.layout import Lines, Screen, blocks, bold, command, plain, wrapped
from gpuhound.render.options import SHORT_LIST, headline, option_lines


def checked_lines(answer: Checked, screen: Screen) -> Lines:
    open_options = [each for each in answer.options if each.verdict is not Verdict.BLOCKED]
    fixes = [line for fix in answer.fixes for line in wrapped(fix, screen, lead="- ")]
    if answer.fixed_command:
        mend = [bold("Mended:"), *fixes, *command(shlex.join(answer.fixed_command), screen)]
    elif answer.diff is None:
        mend = [bold(f"Changed in {answer.source}:"), *fixes] if fixes else []
    else:
        mend = [*(plain(line.expandtabs()) for line in answer.diff.splitlines())] or ["There is nothing to change."]
    return blocks(
        headline(answer, screen),
        option_lines(open_options, screen, SHORT_LIST),
        finding_lines(answer.deciding_findings, screen),
        mend,
    )


def explanation_lines(answer: Explanation, screen: Screen) -> Lines:
    top = [*provenance(answer, screen), *map(bold, wrapped(answer.subject, screen)), *wrapped(answer.summary, screen)]
    return blocks(top, finding_lines(answer.findings, screen._replace(everything=True)))
