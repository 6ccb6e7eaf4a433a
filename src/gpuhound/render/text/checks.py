"""Text for `check` and `why`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import click

from gpuhound.model.answers.checked import CheckedWithFix, CheckedWorkloads, WorkloadAnswer
from gpuhound.model.answers.listings import Checked, Explanation
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.text.words import counted, dollars, some
from gpuhound.render.text.findings import finding_lines, provenance
from gpuhound.render.text.headline import headline
from gpuhound.render.text.layout import Lines, Screen, blocks, bold, coloured, command, plain, wrapped
from gpuhound.render.text.options import SHORT_LIST, option_lines

MOST_ALIKE = 10
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def checked_lines(answer: Checked, screen: Screen) -> Lines:
    if isinstance(answer, CheckedWorkloads):
        return blocks(headline(answer, screen), *_listed(answer.workloads, screen))
    open_options = [each for each in answer.options if Verdict.BLOCKED not in (each.verdict, answer.verdict)]
    open_options = list({(each.zone, each.shape, each.verdict): each for each in open_options}.values())
    what = f"It asks for {counted(answer.vms, 'VM')}" if answer.vms else "It makes no VM now, and describes"
    asked = f"{what}: {_shapes(answer)}." if answer.best else ""
    return blocks(
        headline(answer, screen) + (wrapped(asked, screen) if asked else []),
        option_lines(open_options, screen, SHORT_LIST),
        finding_lines(answer.deciding_findings, screen),
        _fix_lines(answer, screen),
    )


def _taken(answer: Checked | WorkloadAnswer) -> tuple[Option, ...]:
    return answer.options if answer.split else answer.options[:1]


def _shapes(answer: Checked | WorkloadAnswer) -> str:
    return " and ".join(dict.fromkeys(str(each.shape) for each in _taken(answer)))


def _listed(workloads: Sequence[WorkloadAnswer], screen: Screen) -> Iterator[Lines]:
    """Of many in a row that fare alike, as in a large plan, the first stands for all."""

    def outcome(each: WorkloadAnswer) -> object:
        places = [(option.zone, option.machine_type, option.gpu, option.gpu_count) for option in _taken(each)]
        return each.project, each.verdict, each.vms, places, [finding.message for finding in each.deciding_findings]

    for _, run in groupby(workloads, outcome):
        first, *others = run
        if others and all(each.address == first.address for each in others):
            yield _workload_lines(first, screen, times=len(others) + 1)
        elif len(others) < MOST_ALIKE:
            yield from (_workload_lines(each, screen) for each in (first, *others))
        else:
            same = f"The same goes for {some([each.address for each in others])}. --format json lists them."
            yield _workload_lines(first, screen) + wrapped(same, screen)


def _workload_lines(workload: WorkloadAnswer, screen: Screen, times: int = 1) -> Lines:
    """`times` is for a line in a loop."""
    zones = some(sorted({each.zone for each in _taken(workload)}))
    count = f"{counted(workload.vms, 'VM')} of" if workload.vms else "no VM now, and later"
    asked = f": {count} {_shapes(workload)} in {zones}" if zones else ""
    asked += f", {times} times" * (times > 1)
    lead = f"{coloured(workload.verdict)} "
    return wrapped(f"{workload.address}{asked}", screen, lead=lead) + finding_lines(workload.deciding_findings, screen)


def _fix_lines(answer: Checked, screen: Screen) -> Lines:
    fixes = [line for fix in answer.fixes for line in wrapped(fix, screen, lead="- ")]
    if not isinstance(answer, CheckedWithFix):
        if answer.diff is not None:
            return ["There is nothing that --fix would change."]
        return [bold(f"Changed in {answer.source}:"), *fixes] if fixes else []
    verdict = coloured(answer.fixed_verdict)
    if answer.diff is None:
        return blocks(
            [f"With these fixes, the verdict is {verdict}:", *fixes], _command(answer.fixed_shell_words, screen)
        )
    diff = (plain(line.expandtabs()) for line in answer.diff.splitlines())
    painted = [click.style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in diff]
    return blocks([f"With --fix, the verdict is {verdict}:", *fixes], painted)


def _command(words: Sequence[str], screen: Screen) -> Lines:
    """Broken before flags only. Line breaks within a word, as in a start-up script, stay."""
    phrases: list[str] = []
    for word in words:
        if not phrases or word.lstrip("'\"").startswith("--"):
            phrases.append(word)
        else:
            phrases[-1] += f" {word}"
    lines = phrases[:1]
    for phrase in phrases[1:]:
        if len(f"{lines[-1]} {phrase} \\") > screen.width:
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {phrase}"
    return lines


def explanation_lines(answer: Explanation, screen: Screen) -> Lines:
    findings = finding_lines(answer.findings, screen._replace(everything=True))
    if not answer.project:  # a pasted error, of which the finding says all
        return findings
    top = [*provenance(answer, screen), *map(bold, wrapped(answer.subject, screen)), *wrapped(answer.summary, screen)]
    if answer.usd_per_hour:
        top += wrapped(f"List price: {dollars(answer.usd_per_hour)} an hour for one VM.", screen)
    steps = ([f"To {purpose} it:", *command(text, screen, 2)] for purpose, text in answer.commands.items())
    return blocks(top, findings, *steps)
