"""The list of VMs as text, and the sentences that the report shares with it."""

from typing import Any

from gpuhound.model import codes
from gpuhound.model.answers.listings import Listing, VmRow, VmTotals
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.times import age_text
from gpuhound.model.text.words import counted, dollars, some
from gpuhound.render.text.layout import Lines, Screen, blocks, local_times, minute, remedy, table, wrapped


def vm_lines(listing: Listing[VmRow], screen: Screen) -> Lines:
    rows = listing.rows
    cells = [
        (
            row.state,
            row.project if listing.many_projects else None,
            row.name,
            row.zone,
            f"{row.gpu_count or '?'} x {short_gpu(row.gpu) if row.gpu else '?'}",
            None if row.up_seconds is None else age_text(row.up_seconds),
            f"{row.usd_per_hour:.2f}" if row.usd_per_hour else None,
        )
        for row in rows
    ]
    lines, *body = table(["STATE", "PROJECT", "NAME", "ZONE", "GPUS", "UP", "$/H"], cells, screen.width)
    for row, text in zip(rows, body, strict=True):
        details = [row.machine_type, row.provisioning_model.label, *(_running(row) if row.active else _stopped(row))]
        lines += text + wrapped(", ".join(filter(None, details)), screen, 2)
    timed = any(row.ends_at or row.stopped_at for row in rows)
    totals = VmTotals.of(rows)
    unpriced = not (totals.usd_per_hour or totals.disks_usd_per_month)
    ending = [*total_sentences(totals), *price_hint(listing) * unpriced, *_paying_twice(listing)]
    return blocks(lines + local_times(screen) * timed, [line for text in ending for line in remedy(text, screen, 0)])


def price_hint(listing: Listing[Any]) -> list[str]:
    """For a list that has no prices."""
    in_vain = listing.snapshot_taken_at or any(each.code == codes.NO_PRICES for each in listing.findings)
    return [] if in_vain else ["--prices shows what they cost."]


def total_sentences(totals: VmTotals) -> list[str]:
    active = f"Running: {counted(totals.active, 'VM')} with {counted(totals.gpus, 'GPU')}"
    active += _cost(totals.usd_per_hour, "an hour", totals.unpriced)
    stopped = f"Stopped: {counted(totals.stopped, 'VM')} with {totals.disk_gb:,} GB of disks"
    stopped += _cost(totals.disks_usd_per_month, "a month", totals.disks_unpriced)
    return [active if totals.active else "None is running.", *[stopped] * bool(totals.stopped)]


def _cost(amount: float, period: str, unpriced: int) -> str:
    if not amount:
        return "."
    lacking = f", not counting {counted(unpriced, 'VM')} with no price" if unpriced else ""
    return f", {dollars(amount)} {period} at list prices{lacking}."


def _running(row: VmRow) -> list[str | None]:
    end = f"{'deleted' if row.deleted_at_end else 'stops'} {minute(row.ends_at) or 'at its time limit'}"
    return [
        end if row.time_limited or row.ends_at else "no time limit",
        row.reservation and f"in {row.reservation}",
        row.idle_reservation and f"outside idle {row.idle_reservation}",
    ]


def _stopped(row: VmRow) -> list[str | None]:
    price = f", {dollars(row.disks_usd_per_month)} a month" if row.disks_usd_per_month else ""
    return [
        f"since {minute(row.stopped_at)}" if row.stopped_at else None,
        f"disk{'s' * (len(row.disks) > 1)} {some(row.disks)} ({row.disk_gb:,} GB{price})" if row.disks else None,
        "saved local SSD, which also bills" if row.local_ssd_saved else None,
    ]


def _paying_twice(listing: Listing[VmRow]) -> list[str]:
    """About the first, which is the most expensive."""
    if not (row := next((row for row in listing.rows if row.idle_reservation), None)):
        return []
    project = None if listing.demo else row.project
    why = gpuhound("why vm", row.name, zone=row.zone, demo=listing.demo, project=project)
    return [f"{row.name} runs outside {row.idle_reservation}, which bills for a free slot. To see why: `{why}`."]
