"""A read-only check of the set-up, and of what gpuhound assumes about Google's replies."""

import platform
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from importlib.metadata import version

from msgspec.structs import replace

from gpuhound.api.overview import read_everything
from gpuhound.api.session import Session
from gpuhound.cloud import billing
from gpuhound.cloud.batch import Batch
from gpuhound.cloud.client import programs
from gpuhound.cloud.client.wave import Pending, each
from gpuhound.cloud.compute import advice, operations
from gpuhound.cloud.interface import Read
from gpuhound.cloud.source import Source
from gpuhound.engine.report.assumptions import assumption_probes
from gpuhound.model.answers.listings import Listing, Probe
from gpuhound.model.errors import GpuhoundError, InputError
from gpuhound.model.hardware import IMAGES
from gpuhound.model.project import environment
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Shape
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB

_ZONE, _REGION = "us-central1-a", "us-central1"
_NO_SUCH_REQUEST = "00000000-0000-4000-8000-000000000001"


def doctor(session: Session) -> Listing[Probe]:
    """Each check with the command that fixes it. Nothing in the answer is secret."""
    if session.offline:
        raise InputError("doctor checks the live set-up.", "Run it without <--demo> or <--snapshot>.")
    tools = [name for name in ("gcloud", "wb") if programs.installed(name)]
    system = f"{version('gpuhound')}, Python {platform.python_version()}, {platform.system()}"
    probes = [
        Probe("gpuhound", "ok", f"{system}; on PATH: {', '.join(tools) or 'neither gcloud nor wb'}"),
        _tried("identity to try", lambda: session.transport.credentials.token().identity),
        _tried("project to try", lambda: session.source().project),
    ]
    if any(probe.state == "failed" for probe in probes):
        return _cut_short(probes)
    source = replace(session.source(), refresh=True)
    survey = Pending(partial(read_everything, source))
    others = list(each(lambda check: _tried(*check), _other_reads(source).items()))
    try:
        snapshot = survey.result()
    except GpuhoundError as error:
        return _cut_short([*probes, Probe.failed("reading the project", error.message, error.next_step)])
    rows = (*probes, *_parts(snapshot, source.reads), *_default_images(snapshot), *others, *assumption_probes(snapshot))
    return Listing(project=source.project, rows=rows)


def _cut_short(probes: list[Probe]) -> Listing[Probe]:
    """The answer names no project, since none could be read."""
    return Listing(project="", rows=tuple(probes))


def _tried(check: str, read: Callable[[], object]) -> Probe:
    try:
        result = read()
    except GpuhoundError as error:
        return Probe.failed(check, error.message, error.next_step)
    return Probe(check, "ok", result if isinstance(result, str) else "")


def _parts(snapshot: Snapshot, reads: Iterable[Read]) -> Iterator[Probe]:
    for part in (read.part for read in reads):
        gap = snapshot.gap(part)
        if gap is None:
            yield Probe(str(part), "ok")
        elif gap in snapshot.gaps:
            yield Probe.failed(str(part), gap.finding().message, gap.finding().next_step)
        else:
            yield Probe(str(part), "unseen", "There was nothing to try this read on.")


def _default_images(snapshot: Snapshot) -> Iterator[Probe]:
    for name, path in IMAGES.items():
        if not (found := snapshot.entry(environment.IMAGES, path)):
            continue
        if found.image and found.image.size_gb <= DEFAULT_BOOT_DISK_GB:
            yield Probe(f"{name} image", "ok", f"{found.image.size_gb} GB")
        else:
            yield Probe(f"{name} image", "differs", f"{path} is gone, or has grown.", "Launch with --image.")


def _other_reads(source: Source) -> dict[str, Callable[[], object]]:
    compute, transport = source.compute, source.transport
    start, day = source.clock.now() + timedelta(days=5), timedelta(days=1)
    return {
        "operations (launch)": partial(operations.find_operation, compute, _ZONE, _NO_SUCH_REQUEST),
        "Batch (submit, why job)": Batch(transport, source.project, _REGION).probe,
        "prices": partial(transport.send, billing.sku_call(transport, 1), billing.SkuPage, project=source.project),
        "Spot advice": partial(advice.spot_odds, compute, _ZONE, Shape(machine_type="g2-standard-4"), 1),
        "calendar advice": partial(
            advice.calendar_windows, compute, _REGION, "a3-highgpu-8g", 1, day, (start, start + day), []
        ),
    }
