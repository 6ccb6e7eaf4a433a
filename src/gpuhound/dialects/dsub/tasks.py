"""The file of `--tasks`, which has a job on each line after the first. What dsub would refuse is refused."""

import csv
import re

from gpuhound.dialects.call import Call
from gpuhound.dialects.dsub.flags import lists
from gpuhound.dialects.syntax.common import excerpt, placeholder_in
from gpuhound.model.errors import InputError
from gpuhound.model.text.words import counted

_COLUMN = re.compile(
    r"(?:--env )?[A-Za-z_]\w*|--label [a-z][a-z0-9_-]*|--(?:in|out)put(?:-recursive)?(?: |(?: [A-Za-z_]\w*)?)", re.A
)


def count_tasks(call: Call) -> int | None:
    """None if the file cannot be read."""
    if not (given := next(reversed(lists(call.flags, "--tasks")), None)):
        return 1
    path, span = given[0], " ".join(given[1:])
    if any(map(placeholder_in, given)) or path.startswith("gs://") or not call.given.include:
        return None
    if not (bounds := re.fullmatch(r"([0-9]{1,9})(-?)([0-9]{0,9})", span or "1-")):
        raise InputError(f"--tasks takes a range such as 1-10, not {excerpt(span)}.")
    first, last = int(bounds[1]), int((bounds[3] if bounds[2] else bounds[1]) or 0)
    if not (tasks := _rows_between(call.given.include(path).data, path, first, last)):
        raise InputError(f"{path} has no task{f' in the range {span}' if span else ''}, which dsub refuses.")
    return tasks


def _rows_between(data: bytes, path: str, first: int, last: int) -> int:
    """A `last` of 0 is no limit."""

    def refused(line: int, what: str, remedy: str) -> InputError:
        return InputError(f"{path}, line {line}: dsub refuses {what}.", remedy)

    try:
        lines = data.decode().splitlines()
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    if "" in lines:
        raise refused(lines.index("") + 1, "a blank line", "Remove it.")
    reader, tasks = csv.reader(lines, delimiter="\t"), 0
    try:
        header = next(reader, [])
        for column in (column for column in header if not _COLUMN.fullmatch(column)):
            remedy = "Write headings such as `--env NAME`, with tabs between them and no byte order mark."
            raise refused(1, f"the heading {excerpt(column)}", remedy)
        for row in (row for row in reader if first <= reader.line_num - 1 <= (last or len(lines))):
            if len(row) != len(header):
                what = f"{counted(len(row), 'value')} under {counted(len(header), 'heading')}"
                raise refused(reader.line_num, what, "Put one tab between the values.")
            tasks += 1
    except csv.Error as error:
        raise refused(reader.line_num, f"it: {error}", "Look for a quote that is left open.") from None
    return tasks
