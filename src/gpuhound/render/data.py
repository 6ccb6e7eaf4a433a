"""JSON and CSV, for scripts and spreadsheets."""

import csv
import io
import json
from typing import Any

import msgspec

from gpuhound.model.answers.listings import ROW_TYPES, Listing
from gpuhound.model.answers.plans import Plan
from gpuhound.model.findings import Answer
from gpuhound.render.text.layout import plain


def to_json(value: object) -> str:
    """ASCII only, so that it is the same in every locale and holds no raw control characters."""
    try:
        encoded = msgspec.json.format(msgspec.json.encode(value), indent=2)
        if encoded.isascii():
            return encoded.decode()
    except UnicodeEncodeError:  # bytes from the command line that are not text
        pass
    return json.dumps(msgspec.to_builtins(value), indent=2)


def answer_json(answer: Answer, key: str = "rows") -> str:
    fields = {key if name == "rows" else name: value for name, value in msgspec.structs.asdict(answer).items()}
    if isinstance(answer, Plan):
        fields |= {"dry_run": True, "instances": [], "attempts": []}
    return to_json(fields)


def listing_csv(listing: Listing[Any], key: str) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(ROW_TYPES[key].__struct_fields__)
    writer.writerows(map(_cell, msgspec.to_builtins(row).values()) for row in listing.rows)
    return out.getvalue().removesuffix("\n")


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = " ".join(map(str, value))
    if isinstance(value, str):
        text = plain(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # else a spreadsheet runs it
    return str(value).lower() if isinstance(value, bool) else value
