"""A job file in JSON or YAML: reading it, finding its lines, and changing it with every other byte kept."""

import json
import re
from codecs import BOM_UTF8
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.syntax.common import is_text, placeholder_in
from gpuhound.dialects.syntax.document.nodes import MAX_BYTES, MalformedError, Node, line_at, line_end
from gpuhound.dialects.syntax.document.parse import parse
from gpuhound.dialects.syntax.document.paths import KeyPath, written_path
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit

FILL_IN = "Fill in the template first, for example with envsubst."
_SURROGATE = re.compile(r"\\(?:u|U0000)[dD][89a-fA-F][0-9a-fA-F]{2}")
# Slips of which the parser's own words say nothing useful: a sign, the cause and the remedy.
_MISTAKES = (
    (r"^```", "a Markdown fence is not part of the job", "Remove the lines of backticks."),
    (r"(?:^|\s)(?://|/\* )", "a comment cannot start with // or /*", "Start it with # instead."),
    (r"^ *\t\s*(?:- |\w+:)", "YAML cannot be indented with tabs", "Indent with spaces."),
    ("\N{NO-BREAK SPACE}", "there is a no-break space here or just above", "Type a plain space instead."),
)


class DataFile(Struct, frozen=True):
    name: str
    bom: bytes
    text: str
    root: Node

    @property
    def data(self) -> bytes:
        return self.bom + self.text.encode()

    def line_of(self, path: KeyPath) -> int:
        node = self.root
        for step in written_path(node.value, path)[0]:
            if (child := node.child(step)) is None:
                break  # What an alias brings in has the line of the alias.
            node = child
        return line_at(self.text, node.entry_start)

    def error(self, path: KeyPath, message: str, remedy: str) -> InputError:
        return InputError(f"{self.name}, line {self.line_of(path)}: {message}", remedy)

    def rewritten(self, value: Any, edit: Edit) -> Self:
        """So that it reads as `value`, which is its data after the edit."""
        from gpuhound.dialects.syntax.document.splice import rewrite

        try:
            text, root = rewrite(self.text, self.root, value)
        except (MalformedError, UnicodeError):
            setting = edit.setting.replace("_", " ")
            message = f"{self.name}: the {setting} cannot be edited without disturbing the rest of the file."
            raise InputError(message, "Make this change by hand.") from None
        return replace(self, text=text, root=root)


def read_data(data: bytes, source: str) -> DataFile:
    if len(data) > MAX_BYTES:
        raise InputError(
            f"{source} is larger than {MAX_BYTES >> 20} MB.", "Move what is large into a script or an image."
        )
    try:
        text = data.decode("utf-8-sig")
        root = parse(text)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8 text.", "Save it as UTF-8.") from None
    except MalformedError as error:
        raise _unreadable(source, text, error) from None
    if (escape := _SURROGATE.search(text)) and not is_text(json.dumps(root.value, ensure_ascii=False, default=str)):
        message = f"an escape such as {escape[0]} is only half of a character."
        raise InputError(f"{source}, line {line_at(text, escape.start())}: {message}", "Write the character itself.")
    return DataFile(source, BOM_UTF8 if data.startswith(BOM_UTF8) else b"", text, root)


def _unreadable(source: str, text: str, error: MalformedError) -> InputError:
    lines = [line[:500] for line in text[: line_end(text, error.offset)].rsplit("\n", 3)]
    nearby = "\n".join(lines[-3:])  # A parser may stumble a line or two late.
    cause, remedy = str(error), "gcloud reads JSON or YAML 1.1; correct the file there."
    if mistake := next((advice for sign, *advice in _MISTAKES if re.search(sign, nearby, re.M)), None):
        cause, remedy = mistake
    elif placeholder := placeholder_in(lines[-1]):
        cause, remedy = f"{cause}, near the unfilled placeholder {placeholder}", FILL_IN
    return InputError(f"{source}, line {line_at(text, error.offset)}: {cause}.", remedy)
