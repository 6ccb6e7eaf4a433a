"""The one command that follows from a search."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from gpuhound.engine import subnets
from gpuhound.engine.interface import service_of
from gpuhound.engine.search.commands import find_command, launch_command
from gpuhound.model import codes
from gpuhound.model.answers.found import NextStep
from gpuhound.model.findings import Assessment, Finding, Option, Severity, Verdict
from gpuhound.model.hardware import gpu_facts, series_of
from gpuhound.model.places import GLOBAL, Places, region_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import ANY_GPU, Search
from gpuhound.model.shape import Provisioning, last_segment, short_gpu
from gpuhound.model.text.words import counted
from gpuhound.model.workload import ReservationRef, Setting, Workload

RUN_FOR = timedelta(days=1)


def next_step(search: Search, answer: Assessment, snapshot: Snapshot, dialect: str) -> NextStep | None:
    """`dialect` is the one to write the VMs in, where `launch` cannot create them."""
    if answer.best and answer.verdict.usable:
        return _creating(search, answer, answer.best, snapshot, dialect)
    unread = next((each for each in answer.deciding_findings if each.code in codes.UNDECIDED and each.command), None)
    if answer.verdict is Verdict.UNKNOWN and unread:
        about_subnet = unread.setting is Setting.NETWORK
        return _first_command("choose a subnet" if about_subnet else "fix what could not be read", [unread])
    wrong = any(each.severity is Severity.ERROR for each in answer.findings)
    if not wrong and (step := quota_step(search, answer.options, snapshot)):
        return step
    return _first_command("see what would fit", (each for each in answer.findings if each.code == codes.ALTERNATIVE))


def quota_step(search: Search, options: Iterable[Option], snapshot: Snapshot) -> NextStep | None:
    """One request that would unblock a zone, as near to the project's work as can be; or the one to wait for."""
    helped = [(option, findings) for option in options if (findings := _shortages(option, search.max_price))]
    for option, findings in helped:
        if all(each.awaits_quota for each in findings if each.command):
            message = f"wait for the pending quota request for {region_of(option.zone)}"
            return _first_command(message, findings)
    if not helped:
        return None
    used, zones = _regions_in_use(snapshot), Counter((each.gpu, region_of(each.zone)) for each, _ in helped)
    continents = {region.partition("-")[0] for region in ([search.home_region] if search.home_region else used)}
    gpus = list(dict.fromkeys(each.gpu for each, _ in helped))

    def nearness(option: Option, findings: list[Finding]) -> tuple[object, ...]:
        region = region_of(option.zone)
        refused = any(each.request not in (None, "granted", "pending") for each in findings)
        near = region == search.home_region, region in used, region.partition("-")[0] in (continents or {"us"})
        alone = all(each.command for each in findings)
        facts = gpu_facts(option.gpu)
        old = ANY_GPU in search.gpus and bool(facts.retires or facts.closed_driver)  # whose drivers end too
        return not alone, old, refused, *(not it for it in near), gpus.index(option.gpu), -zones[option.gpu, region]

    option, findings = min(helped, key=lambda each: nearness(*each))
    message = f"ask for {short_gpu(option.gpu or 'GPU')} quota in {region_of(option.zone)}"
    return _first_command(message, (each for each in findings if not each.awaits_quota))


def _shortages(option: Option, max_price: float | None) -> list[Finding]:
    """Empty unless only quota blocks it, and `quota request` asks for some of that."""
    errors = [each for each in option.findings if each.severity is Severity.ERROR]
    too_expensive = max_price and (option.usd_per_hour or math.inf) > max_price
    helps = all(each.code == codes.QUOTA_SHORT for each in errors) and any(each.command for each in errors)
    return errors if helps and not too_expensive else []


def _regions_in_use(snapshot: Snapshot) -> set[str]:
    counted_in = {region for region, quotas in snapshot.quotas.items() if any(each.usage for each in quotas.values())}
    return {*counted_in, *map(region_of, snapshot.reservations_by_zone)} - {GLOBAL}


def _first_command(message: str, findings: Iterable[Finding]) -> NextStep | None:
    return next((NextStep.of(message, each.command) for each in findings if each.command), None)


def _creating(search: Search, answer: Assessment, best: Option, snapshot: Snapshot, dialect: str) -> NextStep:
    like, region = search.like, region_of(best.zone)
    whole = best.machine_type not in series_of(best.machine_type).fractions
    gpu = short_gpu(best.gpu or "") + (f":{best.gpu_count}" if whole and best.gpu_count > 1 else "")
    if best.reserved_vms:
        places = Places(zones=(best.zone,))
    elif like.places.zones:  # the rest of the region may not be wanted
        there = (each for each in answer.options if each.verdict.usable and region_of(each.zone) == region)
        places = Places(zones=tuple(each.zone for each in there if each.shape == best.shape))
    else:
        places = Places((region,))
    search = replace(search, gpus=(gpu,), gpu_memory=None, order="room", like=replace(like, places=places))
    subnet, given = _subnet_in(region, like, snapshot), search.settings and search.settings.subnets
    conditions = [f"{last_segment(subnet)} is the subnet to use"] if subnet and not given else []
    if subnet and search.settings:
        search = replace(search, settings=replace(search.settings, subnets=(subnet,)))
    what = "it" if like.vms == 1 else counted(like.vms, "VM")
    # `launch` makes only plain VMs, and names one reservation for them all.
    if not service_of(like).direct or [*best.named_slots.values()] not in ([], [like.vms]):
        return NextStep.of(f"write out how to create {what}", find_command(search, snapshot, dialect))
    named = next(map(ReservationRef.parse, best.named_slots), like.reservation)
    search = replace(search, like=replace(search.like, reservation=named))
    limit = snapshot.team_limits.max_duration if snapshot.team_limits else None
    run_for = min(RUN_FOR, limit or RUN_FOR) if limit or like.model is Provisioning.FLEX_START else None
    conditions += [f"{named.name} is yours to use"] if named and not like.reservation else []
    message = f"create {what} in {places}" + f", if {' and '.join(conditions)}" * bool(conditions)
    return NextStep.of(message, launch_command(search, snapshot, run_for, subnet))


def _subnet_in(region: str, like: Workload, snapshot: Snapshot) -> str | None:
    """As --subnet takes it, if one has to be named."""
    nic = next((each.in_region(region) for each in like.vm_setup.nics), None)
    if not (nic and nic.subnet):
        return None
    known = subnets.subnet_of(nic, region, snapshot)
    return subnets.reference(known, snapshot) if known else nic.subnet
