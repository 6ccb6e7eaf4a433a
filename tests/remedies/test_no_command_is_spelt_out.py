"""A command that is spelt in a string can lack its project, so all are built by model/text/commands.py."""

import ast
import re
from pathlib import Path

import pytest

import gpuhound
from gpuhound.cli import cli

SOURCE = Path(gpuhound.__file__).parent
OURS = "|".join(cli.list_commands(None))
SPELT = re.compile(
    rf"(?<!-)\b(?:gpuhound (?:(?:{OURS})\b(?=$| [-A-Z{{`]|`| [a-z]+(?:$|[ `]))|\{{)"
    r"|gcloud (?:alpha|beta|compute|batch|services|billing|quotas|\{))"
)
# These only speak of gcloud or gpuhound, and are not for pasting.
MENTIONS = (
    "gcloud {} has ",
    "`gcloud batch jobs submit --config` takes",
    "is not a gpuhound ",
    "In what was sent, gpuhound {}",
)
RECOGNISED = "dialects/script/commands.py"  # the commands that are read, none of which is printed for pasting


def strings(path):
    """Without docstrings, which are the help texts. A field of an f-string is "{}"."""
    if path.suffix == ".jinja":
        yield from re.findall(r'"([^"]*)"', path.read_text("utf-8"))
        return
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {node.value for node in nodes if isinstance(node, ast.keyword) and node.arg in ("help", "epilog")}
    skipped |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr) and node not in skipped:
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


@pytest.mark.parametrize(
    "text", ["gpuhound future", "See `gpuhound why vm {}`.", "gpuhound {} {}", "gcloud compute zones list"]
)
def test_a_spelt_command_is_noticed(text):
    assert SPELT.search(text)


def test_no_string_spells_a_command_that_needs_a_project():
    spelt = [
        f"{path.relative_to(SOURCE)}: {text}"
        for path in (*SOURCE.rglob("*.py"), *SOURCE.rglob("*.jinja"))
        if path != SOURCE / RECOGNISED
        for text in strings(path)
        if SPELT.search(text) and not any(each in text for each in MENTIONS)
    ]
    assert not spelt, "\n".join(spelt)
