"""Snapshots on disk."""

import codecs
from pathlib import Path

import msgspec

from gpuhound.cloud.files import read_file, write_file
from gpuhound.model.errors import InputError
from gpuhound.model.snapshot import Snapshot

FORMAT = "gpuhound-snapshot"
VERSION = 1
MOST_BYTES = 256 * 2**20
DEMO = Path(__file__).with_name("demo.json")


class _Envelope(msgspec.Struct):
    format: str
    version: int
    snapshot: msgspec.Raw


def save_snapshot(snapshot: Snapshot, path: Path) -> None:
    """Refuses to replace a file that is not a snapshot."""
    if path.is_file() and (old := read_file(path, MOST_BYTES)) and FORMAT.encode() not in old:
        raise InputError(f"{path} exists and is not a snapshot, so it was left alone.", "Choose another name.")
    content = msgspec.Raw(msgspec.json.encode(snapshot, order="deterministic"))
    write_file(path, msgspec.json.encode(_Envelope(FORMAT, VERSION, content)) + b"\n")


def load_snapshot(path: Path) -> Snapshot:
    data = read_file(path, MOST_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        if envelope.format != FORMAT:
            raise ValueError(f"its format is {envelope.format!r}")
        if envelope.version != VERSION:
            message = f"{path} has snapshot format {envelope.version}; this gpuhound reads format {VERSION}."
            raise InputError(message, "Upgrade gpuhound.")
        return msgspec.json.decode(envelope.snapshot, type=Snapshot)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a gpuhound snapshot: {error}.", "gpuhound snapshot FILE") from None
