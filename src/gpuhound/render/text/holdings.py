"""Text for one reservation or one future reservation."""

from gpuhound.model.answers.listings import FutureDetail, ReservationDetail
from gpuhound.model.project.resources import FutureReservation, consumed_by, holding
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.names import NEW_NAME
from gpuhound.model.text.times import local_and_utc
from gpuhound.model.text.words import counted, dollars
from gpuhound.render.text.findings import finding_lines, provenance
from gpuhound.render.text.layout import Lines, Screen, blocks, bold, command, facts, plain


def reservation_lines(answer: ReservationDetail, screen: Screen) -> Lines:
    held, cost = answer.reservation, answer.idle_usd_per_day
    degraded = f"; degraded: only {held.usable} can be used" if held.usable < held.count else ""
    pairs = {
        "Shape": str(held.shape),
        "Local SSD": held.shape.local_ssd if held.shape.local_ssds else None,
        "CPU platform": held.shape.min_cpu_platform,
        "Placement": held.shape.placement,
        "Status": held.status,
        "In use": f"{held.in_use} of {counted(held.count, 'slot')}{degraded}",
        "Consumed by": consumed_by(held.specific),
        "VMs": ", ".join(vm.name for vm in answer.consumers),
        "Shared with": ", ".join(held.shared_with),
        "Expiry": local_and_utc(held.delete_at) if held.delete_at else "none",
        "Idle cost": f"{dollars(cost)} a day at list prices" if cost else None,
    }
    title = [*provenance(answer, screen), bold(f"{held.name} in {held.zone} ({held.project})")]
    launch = gpuhound(
        "launch",
        NEW_NAME,
        use_reservation=held.ref_from(answer.project),
        zone=held.zone,
        demo=answer.demo,
        project=None if answer.demo else answer.project,
    )
    settings = [[bold("With gpuhound:"), *command(str(launch), screen, 2)]] if held.shape.gpu else []
    for dialect, label in (("gcloud", "With gcloud"), ("batch", "In a Batch job"), ("wb", "In Workbench")):
        text = answer.settings.get(dialect, "This cannot ask for the reservation's shape.")
        lines = [f"  {plain(line)}" for line in text.splitlines()] if dialect == "batch" else command(text, screen, 2)
        settings.append([bold(f"{label}:"), *lines])
    stated = {name: value for name, value in pairs.items() if value}
    return blocks(title + facts(stated, screen), *settings, finding_lines(answer.findings, screen))


def _last_moment(future: FutureReservation) -> str | None:
    """Only calendar mode can be cancelled after its lock."""
    if not (future.calendar and future.approved and future.created_at):
        return None
    deadline = future.cancel_deadline(approved_at=future.created_at)
    return local_and_utc(deadline) if deadline else "none"


def future_lines(answer: FutureDetail, screen: Screen) -> Lines:
    future = answer.future_reservation
    pairs = {
        "State": f"{future.state} ({future.status})",
        "Mode": "calendar" if future.calendar else "ordinary request",
        "Holds": holding(future),
        "Consumed by": consumed_by(future.specific),
        "From": local_and_utc(future.start),
        "Until": local_and_utc(future.end),
        "Cost, used or not": answer.usd_total and f"{dollars(answer.usd_total)} at list prices",
        "Lock": future.lock_at and local_and_utc(future.lock_at),
        "Last moment to cancel": _last_moment(future),
        "Delivers": ", ".join(future.delivered) or future.reservation_name,
        "At the end": future.ending,
        "Commitment": "it makes or extends one, which may outlast it" if future.commitment else None,
    }
    title = [*provenance(answer, screen), bold(f"{future.name} in {future.zone} ({future.project})")]
    return title + facts({name: value for name, value in pairs.items() if value}, screen)
