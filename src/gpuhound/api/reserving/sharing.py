"""Changing which projects a reservation is shared with."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gpuhound.api.common.projects import with_consumer_ids
from gpuhound.api.reserving.common import read_back
from gpuhound.api.reserving.create import reservation_outcome
from gpuhound.api.reserving.modify import left_without_slots, planned_change, why_fixed
from gpuhound.changes.action import Action, no_op, refused
from gpuhound.cloud.compute.changing import reservation_requests
from gpuhound.cloud.source import Source
from gpuhound.engine.checks.booking import MOST_CONSUMERS
from gpuhound.engine.checks.policies import may_share
from gpuhound.engine.interface import RequestCase
from gpuhound.engine.lookup import consumers
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.match import is_attached
from gpuhound.engine.runner import Runner, check_needs, not_checked
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, Verdict, error, warning
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.shape import short_gpu
from gpuhound.model.team import exactly
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.times import rfc3339
from gpuhound.model.text.words import counted, some
from gpuhound.model.workload import Booking, Workload


def plan_share(
    source: Source, held: Reservation, snapshot: Snapshot, add: tuple[str, ...], remove: tuple[str, ...]
) -> Action:
    ids = source.known_ids([*held.shared_with, *add, *remove])
    listed = {ids[project]: project for project in held.shared_with}  # Google removes one by its number
    add, remove = (tuple(dict.fromkeys(ids[project] for project in named)) for named in (add, remove))
    if both := [project for project in add if project in remove]:
        raise InputError(f"{some(both)} cannot be both added and removed.")
    if held.project in (*add, *remove):
        raise InputError(f"{held.project} owns {held.name}, and can always consume it.")
    added = tuple(project for project in add if project not in listed)
    removed = tuple(project for project in remove if project in listed)
    if unplaced := _perhaps_listed([project for project in remove if project not in listed], listed):
        return refused(source, f"{held.name} is unchanged.", [_needs_number(unplaced[0], listed)], Verdict.UNKNOWN)
    if not (added or removed or "*" in listed):
        return no_op(_outcome(source, held, snapshot, " already"))
    after = [*(project for project in listed if project not in removed), *added]
    findings = [
        *why_fixed(held, snapshot, sharing=True),
        *_against_the_terms(held, snapshot, after, added),
        *(_against_policy(source, added) if added and held.shared_with else ()),
        *(_others_in_it(held, snapshot, removed) if removed else ()),
    ]
    adding = reservation_requests.sharing_call(source.compute, held, added, allowed=True)
    numbers = tuple(listed[project] for project in removed)
    removing = reservation_requests.sharing_call(source.compute, held, numbers, allowed=False)
    # In an order that keeps the list from becoming empty, or too long, in between.
    calls = [adding] * bool(added) + [removing] * bool(removed)
    calls = calls[:: -1 if len(listed) + len(added) > MOST_CONSUMERS else 1]
    facts = {"Shared with now": ", ".join(listed), "Shared with after": ", ".join(after)}
    if added and not held.specific:
        facts["Consumed by"] = f"any VM in {some(added)} that matches, also one that runs already"

    def result() -> Outcome:
        outcome = _outcome(source, now := read_back(source, held, snapshot), snapshot)
        shared = source.known_ids(now.shared_with).values()
        missing = [project for project in added if project not in shared]
        as_asked = missing == _perhaps_listed(missing, shared) and not set(numbers) & set(now.shared_with)
        return outcome if as_asked else replace(outcome, done=None)

    return planned_change(source, "Change the sharing of", held, snapshot, facts, findings, calls, result)


def _outcome(source: Source, held: Reservation, snapshot: Snapshot, when: str = "") -> Outcome:
    (held,) = with_consumer_ids(source, held)
    return reservation_outcome(
        held, f"{held.name} is shared with {some(held.shared_with, 10) or 'nobody'}{when}.", snapshot
    )


def _perhaps_listed(projects: list[str], listed: Iterable[str]) -> list[str]:
    """The ids among them, if the list holds a number whose id could not be read."""
    return [project for project in projects if not project.isdecimal()] if any(map(str.isdecimal, listed)) else []


def _needs_number(project: str, listed: Iterable[str]) -> Finding:
    numbers = [each for each in listed if each.isdecimal()]
    message = f"It is shared with {some(numbers)}. Whether that includes {project} could not be determined."
    describe = gcloud("projects describe", project, project=None)
    return warning(codes.UNREADABLE, message, f"Give --remove the project's number, which `{describe}` shows.")


def _against_the_terms(
    held: Reservation, snapshot: Snapshot, after: list[str], added: tuple[str, ...]
) -> Iterator[Finding]:
    if "*" in held.shared_with:
        yield error(codes.RESERVATION_FIXED, "It is shared with the whole organization, not with a list of projects.")
    elif not held.shared_with:
        message = "It was made for one project, and Google cannot turn it into a shared reservation."
        yield error(codes.RESERVATION_FIXED, message, _replacement(held, snapshot, added))
    elif not after:
        message = "A shared reservation keeps at least one other project."
        yield error(codes.RESERVATION_FIXED, message, _replacement(held, snapshot, ()))
    elif len(after) > MOST_CONSUMERS:
        message = f"It would be shared with {len(after)} projects, and Google allows {MOST_CONSUMERS}."
        yield error(codes.BOOKING_TERMS, message, "Remove some.")


def _replacement(held: Reservation, snapshot: Snapshot, shared_with: tuple[str, ...]) -> str:
    shape = held.shape
    create = command_in(
        snapshot,
        "reservations create",
        f"{held.name[:56]}-{'shared' if shared_with else 'own'}",
        zone=held.zone,
        machine_type=shape.machine_type,
        gpu=shape.gpu and is_attached(shape) and f"{short_gpu(shape.gpu)}:{shape.gpu_count}",
        local_ssd=shape.local_ssds or None,
        min_cpu_platform=shape.min_cpu_platform,
        vms=held.count,
        specific=held.specific,
        share_with=shared_with,
        until=held.delete_at and rfc3339(held.delete_at),
        keep=not held.delete_at,
        **exactly(snapshot.team_defaults or (), wait=None),
    )
    return f"Make another with `{create}`, which needs quota and stock of its own. Then delete {held.name}."


def _against_policy(source: Source, added: tuple[str, ...]) -> list[Finding]:
    workload, checks = Workload(booking=Booking(shared_with=added), project=source.project), (may_share,)
    snapshot = source.survey(Needs.union([Needs.of(Part.GLOBAL_QUOTA), *check_needs(workload, checks)]))
    runner = Runner(workload, snapshot, checks)
    return [*runner.run(RequestCase(workload, Ledger(snapshot))), *not_checked([runner], snapshot)]


def _others_in_it(held: Reservation, snapshot: Snapshot, removed: tuple[str, ...]) -> Iterator[Finding]:
    if (others := held.in_use - len(consumers(held, snapshot))) > 0:
        message = f"Other projects have {counted(others, 'VM')} in it. Any in {some(removed)} would lose their slots."
        yield left_without_slots(held, message)
