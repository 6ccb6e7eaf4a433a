"""Verily Workbench: apps, and what is made for a workspace."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from msgspec.structs import replace

from gpuhound.engine.interface import Check, RequestCase, Service, ZoneCase, check, service_of
from gpuhound.engine.reservations.match import model_for
from gpuhound.engine.search.commands import slots_command
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, Severity, error, graded, note, with_remedy
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_about, command_in, settings_command
from gpuhound.model.shape import Provisioning, Shape, extras, short_gpu
from gpuhound.model.team import exactly
from gpuhound.model.text.commands import Remedy
from gpuhound.model.workload import Disk, Setting, Workload

APP_DISKS = (Disk(100, boot=True), Disk(500))
"""The defaults of Workbench's API."""


class Workspace(Service, frozen=True, kw_only=True):
    """Ties a VM or a reservation to a workspace's region."""

    region: str | None = None

    @property
    def home_region(self) -> str | None:
        return self.region

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return apps_can_consume_it, in_workspace_region

    @property
    def flags(self) -> dict[str, object]:
        return {"workspace_region": self.region}


class App(Workspace, frozen=True, kw_only=True):
    workspace: str | None = None
    """Its id, where that is not wb's current one."""

    direct: ClassVar[bool] = False
    chooses_model: ClassVar[bool] = False
    full_reservation_hint: ClassVar[str] = " A slot frees only some minutes after an app stops."

    @property
    def flags(self) -> dict[str, object]:
        return {"workspace_region": self.region} if self.region else {"emit": "wb"}

    def with_defaults(self, workload: Workload, setting: Callable[[str], str | None]) -> Workload:
        """wb does not read gcloud's properties."""
        return workload

    def cannot_ask_for(self, shape: Shape) -> list[str]:
        return extras(shape)

    def unusable(
        self, workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity
    ) -> list[Finding]:
        """The last finding has the remedy."""
        name, region = reservation.name, self.region
        reasons, places = {}, Places(zones=(reservation.zone,))
        if region and region_of(reservation.zone) != region:
            reasons[codes.WORKBENCH_REGION] = f"is in {reservation.zone}, outside the workspace's region, {region}"
            places = Places((region,))
        if found := extras(reservation.shape):
            reasons[codes.WORKBENCH_RESERVATION] = f"has {' and '.join(found)}, which no app can ask for"
        findings = [graded(code, severity, f"{name} {reason}.", reservation=name) for code, reason in reasons.items()]
        if findings:
            wanted = replace(workload, shape=reservation.shape, vms=reservation.count, places=places)
            last = replace(findings[-1], message=f"{findings[-1].message} A new reservation is needed.")
            findings[-1] = with_remedy(last, _replacement(reservation, wanted, snapshot))
        return findings


@check(RequestCase, applies=lambda workload: workload.booking)
def apps_can_consume_it(case: RequestCase) -> Iterator[Finding]:
    if found := extras(case.workload.shape):
        message = f"No Workbench app can consume a reservation with {' and '.join(found)}."
        yield error(codes.WORKBENCH_RESERVATION, message, "Leave that out.")


@check(ZoneCase)
def in_workspace_region(case: ZoneCase) -> Iterator[Finding]:
    if (region := service_of(case.workload).home_region) and region_of(case.zone) != region:
        message = f"{case.zone} is outside the workspace's region, {region}."
        yield error(codes.WORKBENCH_REGION, message, f"Choose a zone of {region}.", setting=Setting.ZONE)


def closed_to_apps(reservation: Reservation, snapshot: Snapshot) -> Iterator[Finding]:
    """A reason for a reservation to be idle."""
    if reservation.free and (found := extras(reservation.shape)):
        message = (
            f"It has {' and '.join(found)}. Only a VM or job that asks for the same matches, and no Workbench app."
        )
        show = settings_command(reservation, snapshot)
        yield note(codes.WORKBENCH_RESERVATION, message, show, reservation=reservation.name)


def _replacement(reservation: Reservation, wanted: Workload, snapshot: Snapshot) -> Remedy:
    shape = wanted.shape
    if shape.gpu and model_for(reservation) is Provisioning.RESERVATION_BOUND:
        return slots_command(wanted, snapshot)
    create = command_in(
        snapshot,
        "reservations create",
        f"{reservation.name[:60]}-wb",
        machine_type=shape.machine_type,
        gpu=shape.gpu and f"{short_gpu(shape.gpu)}:{shape.gpu_count}",
        vms=wanted.vms,
        region=wanted.places.regions,
        zone=wanted.places.zones,
        for_="7d",
        specific=reservation.specific,
        workbench=True,
        workspace_region=service_of(wanted).home_region,
        **exactly(snapshot.team_defaults or (), wait=None),
    )
    if reservation.project != snapshot.project or reservation.commitment or reservation.in_use:
        return create
    delete = command_about(reservation, snapshot, "reservations delete")
    return f"If nothing else needs it, free its quota with `{delete}`. Then run `{create}`."


def as_app(plain: Workload) -> Workload:
    if plain.model.preemptible or plain.vms > 1 or not plain.any_reservation:
        raise InputError("A Workbench app is one standard VM, and cannot opt out of reservations.")
    return replace(plain, service=App(), disks=APP_DISKS)
