"""Writes docs/codes.md from the declared codes: python -m scripts.make_codes_page"""

from pathlib import Path

from gpuhound.model.codes import DECLARED

PAGE = Path(__file__).parents[1] / "docs" / "codes.md"
INTRODUCTION = """\
<!-- Generated from src/gpuhound/model/codes.py by `python -m scripts.make_codes_page`. -->
# Finding codes

A finding has a stable `code`, a `severity`, a `message` and a `remedy`. An `error` blocks. A `warning` does not, but an
`unreadable` warning makes the verdict `unknown`. A `note` only informs. A code may come with different severities: a
mismatch is an error with a reservation that the workload names, and a warning with one that it merely comes near.

Where they apply, a finding also has `line`, `setting`, `reservation`, `region`, `vm`, `project`, the `edits` that would
fix it, and `command`, the words of a remedy that is one command. `why error`, `why job` and the `outcome` of an attempt
use the same codes.
"""


def page() -> str:
    text = INTRODUCTION
    for topic in dict.fromkeys(each.topic for each in DECLARED.values()):
        rows = (f"| `{code}` | {each.meaning} |\n" for code, each in DECLARED.items() if each.topic == topic)
        text += f"\n## {topic}\n\n| Code | When |\n|---|---|\n{''.join(rows)}"
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
