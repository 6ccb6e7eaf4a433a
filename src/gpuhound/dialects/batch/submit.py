"""`gcloud batch jobs submit`, whose workload stands in a job file."""

import re

from msgspec.structs import replace

from gpuhound.dialects.batch.dialect import DIALECT, JobDocument
from gpuhound.dialects.call import Call
from gpuhound.dialects.interface import Input
from gpuhound.dialects.syntax.common import placeholder_in
from gpuhound.dialects.syntax.flags import Flags, filled
from gpuhound.model.errors import InputError
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.names import region_name

_JOB_NAME = re.compile(r"projects/[^/]+/locations/([^/]+)/jobs/")
_RUNNABLE = ("--script-text", "--script-file-path", "--container-image-uri")
_EMPTY_JOB = b'{"taskGroups": [{"taskSpec": {}}]}'


def read_submit(call: Call) -> JobDocument:
    flags, path = call.flags, _JOB_NAME.match("".join(call.names[:1]))
    region = filled("The job's name", path[1]) if path else flags.text("--location") or call.setting("batch/location")
    document = DIALECT.read(replace(_job_file(call), location=region_name(region) if region else call.given.location))
    model = flags.choice(Provisioning.__members__, "--provisioning-model")
    if document.job.is_request:
        raise InputError("gcloud's --config takes the job itself, and this is a request.", "Keep what is under `job`.")
    job = document.job.overridden(flags.text("--machine-type"), model, _nic(flags))
    return replace(
        document, job=job, names=tuple(last_segment(name) for name in call.names if not placeholder_in(name))
    )


def _nic(flags: Flags) -> dict[str, object] | None:
    network, subnet = flags.value("--network"), flags.value("--subnetwork")
    private = flags.switch("--no-external-ip-address")
    return {"network": network, "subnetwork": subnet, "noExternalIpAddress": private} if network and subnet else None


def _job_file(call: Call) -> Input:
    config, include = call.flags.text("--config"), call.given.include
    if not config and call.flags.last(*_RUNNABLE):
        return Input(name="the job", data=_EMPTY_JOB)
    if config and include and (file := include(config)).data:
        return file
    raise InputError("The command has no job file to check.", "Give --config FILE, or check the job file by itself.")
