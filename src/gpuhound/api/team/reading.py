"""Reading gpuhound.toml. Every error names its line."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Iterator
from datetime import timedelta
from difflib import get_close_matches
from itertools import islice
from typing import Any

from gpuhound.model.errors import InputError
from gpuhound.model.places import split_list
from gpuhound.model.team import Limits, TeamSettings
from gpuhound.model.text.times import duration_text, parse_duration

_MOST_LINES_TRIED = 20


def _text(value: object) -> str:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise InputError("It takes text in quotes.")
    return value.strip()


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError("It takes true or false, without quotes.")
    return value


def _names(value: object) -> tuple[str, ...]:
    if names := split_list(map(_text, value if isinstance(value, list) else [value])):
        return names
    raise InputError("It is empty. Name at least one, or remove the line.")


def _regions(value: object) -> tuple[str, ...]:
    regions = tuple(map(str.lower, _names(value)))
    for name in regions:
        if not re.fullmatch(r"[a-z]+-[a-z]+[0-9]+|(?=.*[*?[])[a-z0-9*?![\]-]+", name):
            raise InputError(f'It takes regions or globs, such as "europe-west4" or "us-*", and not {name!r}.')
    return regions


def _price(value: object) -> float:
    if isinstance(value, bool) or not (isinstance(value, int | float) and 0 < value < 1e9):
        raise InputError("It takes dollars an hour for one VM, as a number above zero without quotes.")
    return float(value)


def _duration(value: object) -> timedelta:
    if not isinstance(value, str):
        raise InputError('It takes a duration in quotes, such as "8h" or "3d".')
    return parse_duration(value)


def _duration_flag(value: object) -> str:
    return duration_text(_duration(value))


def _size(value: object) -> str:
    return f"{value}GB" if type(value) is int and 0 < value < 1e9 else _text(value)


def _labels(value: object) -> tuple[str, ...]:
    pairs = tuple(f"{key}={text}" for key, text in value.items()) if isinstance(value, dict) else _names(value)
    all_text = not isinstance(value, dict) or all(isinstance(text, str) for text in value.values())
    if not (all_text and all(re.fullmatch(r"[\w-]{1,63}=[\w-]{0,63}", pair) for pair in pairs)):
        raise InputError('It takes keys and values of letters, digits, - and _, such as { team = "vision" }.')
    return pairs


Readers = dict[str, Callable[[object], Any]]
# Only what is listed can be set, so a new option is out of a cloned repository's reach until it is added here.
DEFAULTS: Readers = {
    "regions": _regions,
    "zones": _names,
    "network": _text,
    "subnets": _names,
    "no_address": _switch,
    "tags": _names,
    "labels": _labels,
    "shielded_secure_boot": _switch,
    "boot_disk_size": _size,
    "boot_disk_type": _text,
    "boot_disk_kms_key": _text,
    "spot": _switch,
    "flex_start": _switch,
    "no_reservation": _switch,
    "reservation_projects": _names,
    "duration": _duration_flag,
    "wait": _duration_flag,
    "max_price": _price,
    "sort": _text,
    "prices": _switch,
    "fail_on": _names,
}
_TABLES: dict[str, Readers] = {
    "defaults": DEFAULTS,
    "limits": {"regions": _regions, "max_price": _price, "max_duration": _duration},
}
_FLAG_NAMES = {key.removesuffix("s"): key for key in ("regions", "zones", "subnets", "labels", "reservation_projects")}
_FLAG_NAMES["for"] = "duration"
_UNSAFE = re.compile(
    r"(?:all_|billing_|quota_)?projects?|.*(?:account|scopes|endpoint|image|metadata|script|command|template).*"
    r"|yes|commit|force"
)


def parse_team_settings(data: bytes, file: str) -> TeamSettings:
    try:
        text = data.decode("utf-8-sig")
        document = tomllib.loads(text)
    except UnicodeError:
        raise InputError(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None

    @contextlib.contextmanager
    def at(*path: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            line = _line_of(text, path)
            place = f"{file}, line {line}" if line else file
            raise InputError(f"{place}: {path[-1][:80]}: {error.message}", error.next_step) from None

    read: dict[str, dict[str, Any]] = {name: {} for name in _TABLES}
    for name, table in document.items():
        with at(name):
            if name not in _TABLES or not isinstance(table, dict):
                misplaced = "Put it under a line [defaults]." if _FLAG_NAMES.get(name, name) in DEFAULTS else ""
                raise InputError(
                    "The file takes only the tables [defaults] and [limits], and keys under them.", misplaced
                )
        for written, value in table.items():
            with at(name, written):
                key = _key(name, written)
                if key in read[name]:
                    raise InputError(f"It is another name for {key}, which is set already.")
                read[name][key] = _TABLES[name][key](value)
    return TeamSettings(file=file, defaults=read["defaults"], limits=Limits(file=file, **read["limits"]))


def _key(table: str, written: str) -> str:
    known = _TABLES[table]
    key = _FLAG_NAMES.get(written, written) if known is DEFAULTS else written
    if key in known:
        return key
    if _UNSAFE.fullmatch(written[:80]):
        message = "The file cannot set this, because it may come with a cloned repository."
        raise InputError(message, "Remove the line. Give it as a flag, or in gcloud's configuration.")
    near = get_close_matches(written[:80], known, 1, 0.75)
    remedy = f"Did you mean {near[0]}?" if near else f"Its keys are {', '.join(known)}."
    raise InputError(f"[{table}] has no such key.", remedy)


def _line_of(text: str, path: tuple[str, ...]) -> int | None:
    """tomllib gives no lines. It is the last line with the key's name before which the key is not set."""
    lines, found = text.split("\n"), None
    naming = (index for index, line in enumerate(lines) if path[-1] in line and not line.lstrip().startswith("#"))
    for index in islice(naming, _MOST_LINES_TRIED):
        with contextlib.suppress(ValueError):  # the line is inside a value
            before = tomllib.loads("\n".join([*lines[:index], ""]))
            if path[-1] in (before.get(path[0], ()) if len(path) > 1 else before):
                break
            found = index + 1
    return found
