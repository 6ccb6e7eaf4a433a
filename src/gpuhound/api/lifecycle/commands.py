"""`start`, `stop`, `delete` and `ssh`."""

import re
from collections.abc import Iterable

from gpuhound.api.common.inventory import vm_named
from gpuhound.api.common.planning import ending, present, with_provenance
from gpuhound.api.launching.vm_order import Timing
from gpuhound.api.launching.vm_outcomes import instance
from gpuhound.api.lifecycle import outcomes
from gpuhound.api.lifecycle.start_order import StartOrder
from gpuhound.api.lifecycle.start_plan import plan_start
from gpuhound.api.lifecycle.stopping import plan_delete, plan_stop
from gpuhound.api.session import Names, Session
from gpuhound.changes.action import Action
from gpuhound.changes.recheck import rechecked
from gpuhound.model.answers.plans import Connection
from gpuhound.model.errors import InputError
from gpuhound.model.places import Places, split_list
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.names import resource_name
from gpuhound.model.text.times import Duration, Time, parse_duration
from gpuhound.model.workload import ReservationRef


def start(
    session: Session,
    name: str,
    *,
    zone: Names = (),
    duration: Duration | None = None,
    until: Time | None = None,
    keep: bool = False,
    wait: Duration | None = None,
    move_to: Names = (),
    subnets: Names = (),
    use_reservation: str | None = None,
) -> Action:
    """Start a stopped VM. With `move_to`, rebuild it there if its own zone cannot; the original is never deleted."""
    source, places = session.source(), _regions_or_zones(move_to)
    if not places and (subnets or use_reservation):
        raise InputError("<--subnet> and <--use-reservation> are for the copy, so they need <--move-to>.")
    run_for, end = ending(present(source), duration, until, keep)
    timing = Timing(run_for=run_for, until=end, keep=keep, wait=None if wait is None else parse_duration(wait))
    reservation = ReservationRef.parse(use_reservation.strip()) if use_reservation else None
    order = StartOrder(resource_name(name, "a VM"), timing, places or None, split_list(subnets), reservation)
    if places:
        session.want_prices(needed=False)  # to say what the original goes on costing
    return with_provenance(session, plan_start(source, order, Places.parse(zones=zone)))


def stop(
    session: Session, name: str, *, zone: Names = (), discard_local_ssd: bool = False, keep_local_ssd: bool = False
) -> Action:
    """Stop a VM. One with local SSD needs to be told what becomes of that."""
    if discard_local_ssd and keep_local_ssd:
        raise InputError("Give <--discard-local-ssd> or <--keep-local-ssd>, not both.")
    source, places = session.source(), Places.parse(zones=zone)
    discard = discard_local_ssd if discard_local_ssd or keep_local_ssd else None
    return with_provenance(
        session, rechecked(source, lambda: plan_stop(source, vm_named(source, name, places, certain=True), discard))
    )


def delete(
    session: Session, name: str, *, zone: Names = (), keep_disks: bool = False, all_disks: bool = False
) -> Action:
    """Delete a VM and its auto-delete disks. `all_disks` adds its other disks, and the snapshots of its move."""
    if keep_disks and all_disks:
        raise InputError("Give <--keep-disks> or <--all-disks>, not both.")
    source, places = session.source(), Places.parse(zones=zone)

    def plan() -> Action:
        vm = vm_named(source, name, places, certain=True)
        return plan_delete(source, vm, keep_disks=keep_disks, all_disks=all_disks)

    return with_provenance(session, rechecked(source, plan))


def ssh(session: Session, name: str, *, zone: Names = (), arguments: Iterable[str] = ()) -> Connection:
    """The gcloud command that connects to a VM, through IAP where it has no external address. It is not run."""
    source = session.source()
    project, vm = source.project, vm_named(source, name, Places.parse(zones=zone), certain=True)
    if vm.status != "RUNNING":
        cause = outcomes.not_running(project, vm)
        return session.with_provenance(
            Connection(project=project, done=False, message="Cannot connect.", findings=(cause,))
        )
    command = gcloud("compute ssh", name, zone=vm.zone, tunnel_through_iap=not vm.external_address, project=project)
    words = (*command, "--", *rest) if (rest := tuple(arguments)) else tuple(command)
    message, instances = f"{name} is running in {vm.zone}.", (instance(vm, vm.shape),)
    return session.with_provenance(
        Connection(project=project, done=True, message=message, instances=instances, command=words)
    )


def _regions_or_zones(given: Names) -> Places:
    """A zone has a third part, as in us-east4-a, us-east4-* or *-a."""
    patterns = Places.asked(given).regions
    zones = tuple(each for each in patterns if re.search(r"-.*-|-[a-z]$", each))
    return Places(tuple(each for each in patterns if each not in zones), zones)
