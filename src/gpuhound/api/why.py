"""After the fact: why a VM, a job or a reservation did what it did, and what an error means."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from gpuhound.api.common.inventory import reservation_in_context, vm_named
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.lifecycle.stop_cause import with_stop_cause
from gpuhound.api.session import Names, Session
from gpuhound.cloud.client.wave import each
from gpuhound.engine import explain
from gpuhound.engine.needs import workload_needs
from gpuhound.engine.pricing import hourly_price, slot_price
from gpuhound.model.answers.listings import Explanation
from gpuhound.model.errors import GpuhoundError, InputError, NotFoundError
from gpuhound.model.places import Places, split_list
from gpuhound.model.project.needs import Needs
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.names import is_resource_name, project_id
from gpuhound.model.text.patterns import did_you_mean
from gpuhound.services.workbench import closed_to_apps

MOST_ERROR_CHARACTERS = 1024 * 1024


def named(session: Session, name: str, *, zone: Names = ()) -> Explanation:
    """Explains whichever VM, reservation or Batch job has this name. A job has no zone."""
    project, valid = session.source().project, is_resource_name(name)
    kinds = {"vm": partial(vm, zone=zone), "reservation": partial(reservation, zone=zone)}
    if not (zone or session.offline):
        kinds["job"] = partial(job)

    def attempt(ask: Callable[[Session, str], Explanation]) -> Explanation | GpuhoundError:
        try:
            return ask(session, name)
        except GpuhoundError as problem:
            unused = isinstance(problem, ApiError) and problem.failure.disabled_api == "batch.googleapis.com"
            return NotFoundError(problem.message) if unused else problem

    results = dict(zip(kinds, each(attempt, kinds.values()), strict=True))
    found = {kind: result for kind, result in results.items() if isinstance(result, Explanation)}
    # A valid name that is refused, though it was found, stands in two places.
    having = [kind for kind, result in results.items() if kind in found or (type(result) is InputError and valid)]
    if len(having) > 1:
        asks = (f"`{gpuhound(f'why {kind}', name, zone=split_list(zone), project=project)}`" for kind in having)
        raise InputError(f"More than one kind of thing is called {name}.", f"Run {' or '.join(asks)}.")
    if found:
        return next(iter(found.values()))
    known: set[str] = set()
    for result in results.values():
        if isinstance(result, NotFoundError):
            known |= result.known
        elif isinstance(result, GpuhoundError):
            raise result
    what = "VM, reservation or job" if "job" in kinds else "VM or reservation"
    raise NotFoundError(
        f"There is no {what} called {name}.{did_you_mean(name, known)}", gpuhound("vms", project=project)
    )


def vm(session: Session, name: str, *, zone: Names = ()) -> Explanation:
    """Which reservation a VM consumes, or how it differs from the nearest; why it stopped, and if it can start."""
    source = session.source()
    found = vm_named(source, name, Places.parse(zones=zone))
    needs = workload_needs(explain.vm_workload(found))
    if found.holds_hardware and not found.consumes:  # its peers show whose the slots in use are
        needs |= Needs.vms([found.shape.machine_type or ""])
    snapshot = Pipeline(source).read(needs)
    price = hourly_price(found.shape, found.model, found.zone, snapshot)
    answer = replace(explain.explain_vm(found, snapshot), usd_per_hour=price)
    stopped = found.status == "TERMINATED" and not source.saved
    return session.with_provenance(with_stop_cause(source, found, answer) if stopped else answer)


def job(session: Session, name: str, *, location: str | None = None) -> Explanation:
    """Why a Batch job is queued, or failed. `name` is its name, its uid or its path."""
    from gpuhound.api.batch_jobs import explain_jobs, job_named

    project = None
    if path := re.fullmatch(r"projects/([^/]+)/locations/([^/]+)/jobs/([^/]+)", name):
        project, location, name = path.groups()
    source = session.source(project)
    ((_, explanation),) = explain_jobs(source, [job_named(source, name, location)])
    return session.with_provenance(explanation)


def reservation(session: Session, name: str, *, zone: Names = ()) -> Explanation:
    """Who uses a reservation, which VMs nearly match it, and which Batch jobs wait beside it."""
    from gpuhound.api.queued_jobs import jobs_waiting_for

    source = session.source()
    held, snapshot = reservation_in_context(source, name, zone, every_vm=True)
    of_services = [*jobs_waiting_for(held, source, snapshot), *closed_to_apps(held, snapshot)]
    answer = explain.explain_reservation(held, snapshot, of_services)
    return session.with_provenance(replace(answer, usd_per_hour=slot_price(held, snapshot)))


def error(text: str, *, project: str | None = None) -> Explanation:
    """The cause of a pasted Compute Engine, Batch, GKE or Vertex AI error. Needs no session, since nothing is read.

    `project` goes into the remedies, unless the text names one.
    """
    if not text.strip() or len(text) > MOST_ERROR_CHARACTERS:
        raise InputError("Give the text of the error, up to 1 MB.")
    return explain.explain_error(text, project and project_id(project))
