"""Listing GPU VMs."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from gpuhound.api.common.projects import check_places
from gpuhound.api.session import Names, Session
from gpuhound.cloud.source import Source
from gpuhound.engine.report.listings import unread
from gpuhound.engine.report.vms import disk_price_needs, in_order, unpriced_disks, vm_needs, vm_rows
from gpuhound.model.answers.listings import VmListing, VmRow, VmTotals
from gpuhound.model.findings import Finding, Verdict, worst_verdict
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.text.patterns import matching_gpus, require_gpus


def vms(session: Session, pattern: str | None = None, *, regions: Names = (), zones: Names = ()) -> VmListing:
    """VMs with GPUs, active ones first, and of those the most expensive. `pattern` is a GPU, or else a VM's name."""
    places, needs = Places.asked(regions, zones), vm_needs(matching_gpus(pattern) if pattern else ())
    gpu_types, names = set[str](), set[str]()

    def read(source: Source) -> tuple[Iterable[VmRow], Iterable[Finding]]:
        snapshot = survey_with_disk_prices(source, needs)
        check_places(source, places, snapshot)
        gpus = matching_gpus(pattern, snapshot.gpu_zones) if pattern else ()
        rows = list(vm_rows(gpus, places, snapshot))
        gpu_types.update(snapshot.gpu_zones)
        names.update(row.name for row in rows)
        findings = [*unread(snapshot, Part.VMS, Part.RESERVATIONS, Part.MACHINE_TYPES), *unpriced_disks(snapshot)]
        return (row for row in rows if gpus or not pattern or row.name == pattern), findings

    listing = session.listing(read)
    if pattern and not listing.rows and worst_verdict(listing.findings) is not Verdict.UNKNOWN:
        require_gpus(pattern, gpu_types, vm_names=names)
    return VmListing(**asdict(replace(listing, rows=in_order(listing.rows))), totals=VmTotals.of(listing.rows))


def survey_with_disk_prices(source: Source, needs: Needs) -> Snapshot:
    """Disks take a round trip of their own, which is spared where there are no prices to give them."""
    priced = not source.saved and source.prices()
    return source.survey(needs | disk_price_needs() if priced else needs)
