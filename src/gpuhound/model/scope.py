"""The commands that follow from an answer. Each asks about the same project, and keeps what was asked for."""

from gpuhound.model.project.resources import FutureReservation, Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.text.commands import Command, gpuhound


def command_in(snapshot: Snapshot, verb: str, *operands: object, **flags: object) -> Command:
    return _command(snapshot, snapshot.project, verb, operands, flags)


def command_about(subject: Reservation | FutureReservation, snapshot: Snapshot, verb: str, **flags: object) -> Command:
    """In its owner's project and its own zone, since the name alone may stand for another."""
    return _command(snapshot, subject.project, verb, (subject.name,), flags | {"zone": subject.zone})


def settings_command(reservation: Reservation, snapshot: Snapshot) -> Command:
    """Shows how a workload of the snapshot's project consumes the reservation, whoever owns it."""
    return command_in(snapshot, "reservations show", reservation.ref_from(snapshot.project), zone=reservation.zone)


def _command(
    snapshot: Snapshot, project: str, verb: str, operands: tuple[object, ...], flags: dict[str, object]
) -> Command:
    """The demo's project is invented, so its id must not be sent to Google."""
    return gpuhound(verb, *operands, **flags, demo=snapshot.demo, project=None if snapshot.demo else project)
