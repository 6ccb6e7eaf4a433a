"""Quota: what there is, and asking for more."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from gpuhound.api.common.projects import check_places
from gpuhound.api.session import Names, Session
from gpuhound.cloud.source import Source
from gpuhound.engine.lookup import require_places
from gpuhound.engine.quota.needs import quota_needs, vms_with
from gpuhound.engine.report.listings import quota_rows, unread
from gpuhound.model.answers.listings import Listing, QuotaRequestRow, QuotaRow
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding
from gpuhound.model.hardware import GPUS, base_gpu
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import CATALOG, QUOTA, Part
from gpuhound.model.text.names import machine_name, region_name
from gpuhound.model.text.patterns import matching_gpus, require_one_gpu, split_count

if TYPE_CHECKING:
    from gpuhound.changes.action import Action


def limits(
    session: Session, pattern: str | None = None, *, regions: Names = (), zones: Names = (), everything: bool = False
) -> Listing[QuotaRow]:
    """Limit, usage and room. `everything` adds zero limits, committed quota and regions that lack the GPU."""
    places = Places.asked(regions, zones)
    gpus = matching_gpus(pattern) if pattern else [gpu for gpu in GPUS if gpu == base_gpu(gpu)]

    def read(source: Source) -> tuple[Iterable[QuotaRow], Iterable[Finding]]:
        snapshot = source.survey(Needs(parts=CATALOG | QUOTA) | quota_needs(gpus))
        check_places(source, places, snapshot)
        return quota_rows(pattern, places, snapshot, everything=everything)

    return session.listing(read)


def requests(session: Session) -> Listing[QuotaRequestRow]:
    """Requests for Compute Engine and Vertex AI quota, and how each was answered."""

    def read(source: Source) -> tuple[Iterable[QuotaRequestRow], Iterable[Finding]]:
        snapshot = source.survey(Needs.of(Part.QUOTA_REQUESTS))
        rows = [QuotaRequestRow(**asdict(each), project=snapshot.project) for each in snapshot.quota_requests]
        return rows, unread(snapshot, Part.QUOTA_REQUESTS)

    return session.listing(read)


def request(
    session: Session,
    gpu: str,
    *,
    more: int,
    region: str,
    email: str | None = None,
    spot: bool = False,
    reason: str | None = None,
    machine_type: str | None = None,
    vertex: bool = False,
) -> "Action":
    """Plans a request for every limit that is short of `more` GPUs beyond those in use.

    `machine_type` and a count in `gpu` say how many CPUs go with them. `vertex` asks for Vertex AI's training quota.
    """
    from gpuhound.api.common.planning import with_provenance
    from gpuhound.api.quota_request import plan_request
    from gpuhound.engine.quota.increases import Wish
    from gpuhound.model.workload import Workload
    from gpuhound.services.vertex.service import CustomJob

    source, region, machine_type = session.source(), region_name(region), machine_name(machine_type)
    if not 1 <= more <= 100_000:
        raise InputError(f"<--more> is from 1 to 100,000 GPUs, not {more}.")
    account = source.transport.settings.get("core/account") or ""
    contact = email or ("" if account.endswith("gserviceaccount.com") else account)
    if session.offline:  # nothing can be sent, so a missing address need not stop the plan
        contact = contact or "you@example.com"
    if not re.fullmatch(r"[^@\s]{1,64}@[^@\s]{1,255}\.\w+", contact):
        problem = (
            f"{email!r} is not an email address."
            if email
            else "Google needs a contact address, and gcloud has no user account."
        )
        raise InputError(problem, "Pass <--email ADDRESS>.")
    pattern, per_vm = split_count(gpu)
    gpus = tuple(matching_gpus(pattern))
    needs = Needs(parts=CATALOG | {Part.QUOTA_REQUESTS}, machine_types=(machine_type,) if machine_type else ())
    if service := CustomJob(region=region) if vertex else None:
        needs |= service.quota_needs(Workload())
    else:
        needs |= Needs(parts=QUOTA) | quota_needs(gpus) | vms_with(*(gpus if spot else ()))
    snapshot = source.survey(needs)
    require_places(Places((region,)), snapshot)
    name = require_one_gpu(pattern, snapshot.gpu_zones)
    wish = Wish(
        gpu=name, more=more, region=region, spot=spot, machine_type=machine_type, gpus_per_vm=per_vm, service=service
    )
    reason = reason or f"{more} more {name} GPUs are needed in {region}."
    return with_provenance(session, plan_request(source, wish, snapshot, needs, email=contact, reason=reason))
