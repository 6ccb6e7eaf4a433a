"""Future reservations as an iCalendar file, with a reminder before each lock, start and end."""

from datetime import UTC, datetime, timedelta

from icalendar import Alarm, Calendar, Event

from gpuhound.model.answers.listings import FutureRow, Listing
from gpuhound.model.project.resources import CAME_TO_NOTHING, cancel_deadline
from gpuhound.render.text.layout import plain

_REMINDERS = {
    "lock": ("locks", [timedelta(days=7), timedelta(days=1)]),
    "cancel": ("can no longer be cancelled", [timedelta(days=7), timedelta(days=1)]),
    "start": ("starts, and begins to bill", [timedelta(days=1), timedelta(hours=1)]),
    "end": ("ends", [timedelta(days=1), timedelta(hours=1)]),
}
_STATUS = {"DRAFTING": "TENTATIVE", "PENDING_APPROVAL": "TENTATIVE"} | dict.fromkeys(CAME_TO_NOTHING, "CANCELLED")


def future_calendar(listing: Listing[FutureRow], now: datetime) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//gpuhound//future reservations//EN")
    calendar.add("version", "2.0")
    for row in listing.rows:
        for what, moment in _moments(row, now).items():
            if moment:
                calendar.add_component(_event(row, what, moment, now, listing.demo))
    return bytes(calendar.to_ical())


def _moments(row: FutureRow, now: datetime) -> dict[str, datetime | None]:
    window = {"start": row.start, "end": row.end}
    if row.mode != "calendar":  # Google gives the lock time only once it has approved
        return {"lock": row.lock_at or cancel_deadline(row.start, now, None, calendar=False), **window}
    # Calendar mode locks as it is approved, and can be cancelled for a while after that.
    deadline = cancel_deadline(row.start, row.lock_at or now, row.lock_at, calendar=True)
    return {"lock": row.lock_at, "cancel": deadline if deadline and deadline > now else None, **window}


def _event(row: FutureRow, what: str, moment: datetime, now: datetime, demo: bool) -> Event:
    happens, leads = _REMINDERS[what]
    summary, status = plain(f"{'Demo: ' * demo}{row.name} {happens}"), _STATUS.get(row.status, "CONFIRMED")
    event = Event()
    # The id leaves the time out, so that importing the file again moves an event and adds none.
    event.add("uid", plain(f"{what}.{row.name}.{row.zone}.{row.project}@gpuhound"))
    event.add("dtstamp", now.astimezone(UTC))
    event.add("dtstart", moment.astimezone(UTC))
    event.add("summary", summary)
    event.add("status", status)
    event.add("description", plain(f"{row.count} x {row.machine_type} in {row.zone}, {row.project}: {row.state}"))
    for lead in leads if status != "CANCELLED" else ():
        alarm = Alarm()
        alarm.add("action", "DISPLAY")
        alarm.add("description", summary)
        alarm.add("trigger", -lead)
        event.add_component(alarm)
    return event
