"""Sizes and KEY=VALUE lists as gcloud spells them, for our own flags and for the commands that we read."""

import re

_SIZE = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(?:([KMGT])i?B?)?", re.I)
_MIB = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2}


def size_in_mebibytes(text: str) -> int | None:
    """Of a size such as 200GB or 1TB. Without a unit it is in GB. None if it is not a size."""
    size = _SIZE.fullmatch(text)
    return round(float(size[1]) * _MIB[(size[2] or "G").upper()]) if size else None


def key_values(text: str, *, commas_in_values: bool = False) -> list[tuple[str, str | None]]:
    """KEY=VALUE,... with gcloud's ^DELIMITER^ prefix. A key without `=` has the value None.

    With `commas_in_values`, a comma starts a new pair only before KEY=.
    """
    if chosen := re.match(r"\^([^^]+)\^", text):
        parts = text[chosen.end() :].split(chosen[1])
    else:
        parts = re.split(r",\s*(?=[\w-]+=)" if commas_in_values else ",", text)
    split = (part.partition("=") for part in parts if part)
    return [(key, value if equals else None) for key, equals, value in split]
