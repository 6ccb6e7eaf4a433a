"""Snapshots on disk."""

import codecs
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gpuhound.cloud.files import MOST_OUTPUT_BYTES, Output, read_file
from gpuhound.model.errors import InputError
from gpuhound.model.project.snapshot import Snapshot

FORMAT = "gpuhound-snapshot"
VERSION = 1
YEARS = range(1970, 9000)
"""Far enough from the ends of the calendar for any sum or time zone."""
DEMO = Path(__file__).with_name("demo.json")


class _Envelope(msgspec.Struct):
    format: str
    version: int
    snapshot: msgspec.Raw


def _is_snapshot(data: bytes) -> bool:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=_Envelope).format == FORMAT
    except (ValueError, RecursionError):
        return False


def save_snapshot(snapshot: Snapshot, path: Path) -> None:
    content = msgspec.Raw(
        msgspec.json.encode(
            replace(snapshot, team_limits=msgspec.UNSET, team_defaults=msgspec.UNSET), order="deterministic"
        )
    )
    Output("snapshot", _is_snapshot).write(path, msgspec.json.encode(_Envelope(FORMAT, VERSION, content)) + b"\n")


def load_snapshot(path: Path) -> Snapshot:
    data = read_file(path, MOST_OUTPUT_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        if envelope.format != FORMAT:
            raise ValueError(f"its format is {envelope.format!r}")
        if envelope.version != VERSION:
            message = f"{path} has snapshot format {envelope.version}; this gpuhound reads format {VERSION}."
            raise InputError(message, "Upgrade gpuhound.")
        snapshot = msgspec.json.decode(envelope.snapshot, type=Snapshot)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a gpuhound snapshot: {error}.", "Give a file that the snapshot command wrote."
        ) from None
    dated = (snapshot, snapshot.prices, *snapshot.reservations, *snapshot.future_reservations, *snapshot.quota_requests)
    for name, value in (pair for each in dated if each for pair in msgspec.structs.asdict(each).items()):
        if isinstance(value, datetime) and value.year not in YEARS:
            message = f"{path} cannot be used: its {name} is in the year {value.year}."
            raise InputError(message, f"Times in a snapshot are from {YEARS[0]} to {YEARS[-1]}.")
    return snapshot
