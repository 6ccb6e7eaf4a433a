"""After the fact: why a VM, a job or a reservation did what it did, and what an error means."""

import re

from gpuhound.api.common.inventory import reservation_in_context, vm_named
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.lifecycle.stop_cause import with_stop_cause
from gpuhound.api.session import Names, Session
from gpuhound.engine import explain
from gpuhound.engine.needs import workload_needs
from gpuhound.model.answers.listings import Explanation
from gpuhound.model.errors import InputError
from gpuhound.model.needs import Needs
from gpuhound.model.places import Places
from gpuhound.services.workbench import closed_to_apps

MOST_ERROR_CHARACTERS = 1024 * 1024


def vm(session: Session, name: str, *, zone: Names = ()) -> Explanation:
    """Which reservation a VM consumes, or how it differs from the nearest; why it stopped, and if it can start."""
    source = session.source()
    found = vm_named(source, name, Places.parse(zones=zone))
    needs = workload_needs(explain.vm_workload(found))
    if found.holds_hardware and not found.consumes:  # its peers show whose the slots in use are
        needs |= Needs.vms([found.shape.machine_type or ""])
    answer = explain.explain_vm(found, Pipeline(source).read(needs))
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
    return session.with_provenance(explain.explain_reservation(held, snapshot, of_services))


def error(text: str) -> Explanation:
    """The cause of a pasted Compute Engine, Batch, GKE or Vertex AI error. Needs no session, since nothing is read."""
    if not text.strip() or len(text) > MOST_ERROR_CHARACTERS:
        raise InputError("Give the text of the error, up to 1 MB.")
    return explain.explain_error(text)
