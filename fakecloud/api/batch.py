"""Batch jobs."""

import re

from fakecloud import catalog
from fakecloud.clock import utc
from fakecloud.engine import iam, jobs, specs
from fakecloud.errors import ApiError, Json
from fakecloud.project import Project
from fakecloud.web import pages, protojson
from fakecloud.web.routes import Call, route
from fakecloud.world import Job

ID = "batch.projects.locations.jobs"
JOBS = "/v1/projects/{project}/locations/{region}/jobs"


def _render(project: Project, job: Job) -> Json:
    events = [{"type": kind, "description": text, "eventTime": utc(time)} for time, kind, text in job.history]
    return job.body | {
        "name": f"projects/{project.id}/locations/{job.region}/jobs/{job.name}",
        "uid": job.uid,
        "status": {"state": job.state, "runDuration": "0s"} | ({"statusEvents": events} if events else {}),
        "createTime": utc(job.created),
        "updateTime": utc(job.history[-1][0] if job.history else job.created),
    }


def _check(call: Call, job: Json) -> None:
    groups, allocation = job.get("taskGroups", []), job.get("allocationPolicy", {})
    if len(groups) != 1 or not groups[0].get("taskSpec", {}).get("runnables"):
        raise ApiError(400, "A job must have exactly one task group, with at least one runnable.")
    if any({"policy", "instanceTemplate"} <= each.keys() for each in allocation.get("instances", ())):
        raise ApiError(400, "Only one of policy and instanceTemplate can be set.")
    for each in allocation.get("instances", ()):
        if call.project.owner_of(each.get("instanceTemplate", "")) is not call.project:
            raise ApiError(400, "instance_template field is invalid. The template must be in the job's project.")
    allowed = allocation.get("location", {}).get("allowedLocations", [])
    here = {f"regions/{call.region}", *(f"zones/{zone}" for zone in call.project.regions()[call.region])}
    if not set(allowed) <= here:
        raise ApiError(
            400,
            "allowed locations must be in the same region as the resource. "
            f"Resource region: {call.region}, allowed locations: {', '.join(allowed)}",
        )
    for disk in (disk for each in allocation.get("instances", ()) for disk in each.get("policy", {}).get("disks", ())):
        zone = re.search(r"zones/[^/]+", disk.get("existingDisk", ""))
        if zone and [place for place in allowed if place.startswith("zones/")] != [zone[0]]:
            raise ApiError(400, f"allowed locations must be {zone[0]} alone, where the existing disk is.")


def _fill_defaults(call: Call, job: Json, name: str) -> None:
    group = job["taskGroups"][0]
    tasks = len(group.get("taskEnvironments", ())) or int(group.get("taskCount", 0)) or 1
    at_once = 1 if group.get("schedulingPolicy") == "IN_ORDER" else min(tasks, 5000)
    group["name"] = f"projects/{call.project.number}/locations/{call.region}/jobs/{name}/taskGroups/group0"
    group["taskCount"], group["parallelism"] = str(tasks), str(int(group.get("parallelism", 0)) or at_once)
    need = group["taskSpec"].setdefault("computeResource", {})
    need |= {key: str(int(need.get(key, 0)) or 2000) for key in ("cpuMilli", "memoryMib")}
    allocation = job.setdefault("allocationPolicy", {})
    allocation.setdefault("labels", {})["batch-job-id"] = name
    allocation.setdefault("serviceAccount", {}).setdefault("email", call.project.service_account)
    zones = [f"zones/{zone}" for zone in call.project.regions()[call.region]]
    allocation.setdefault("location", {}).setdefault("allowedLocations", [f"regions/{call.region}", *zones])


@route(f"{ID}.create", "POST", JOBS)
def create(call: Call) -> Json:
    project, key = call.project, (ID, call.region, call.request_id or "")
    if isinstance(earlier := project.requested.get(key), Job):
        return _render(project, earlier)
    number = next(call.world.ids)
    name = call.query.get("jobId") or f"job-{number:x}"
    if not re.fullmatch(specs.NAME, name):
        raise ApiError(400, f'job_id field is invalid. "{name}" does not match ^{specs.NAME}$')
    given = {field: value for field, value in call.body.items() if field != "status"}  # output only
    body = protojson.read(catalog.data("batch"), "Job", given, "job")
    _check(call, body)
    iam.require(project, "batch.jobs.create")
    if project.jobs.get(call.region, name):
        raise ApiError(409, f"Resource '{call.path}/{name}' already exists")
    _fill_defaults(call, body, name)
    iam.require_account(project, body["allocationPolicy"]["serviceAccount"]["email"])
    uid = f"{name[:18]}-{catalog.stable_id(number):08x}"
    job = Job(name=name, region=call.region, uid=uid, body=body, state="QUEUED", created=call.world.clock.now())
    project.jobs.add(call.region, job)
    if call.request_id:
        project.requested[key] = job
    call.world.clock.after(0, lambda: jobs.schedule(project, job))
    return _render(project, job)


@route(f"{ID}.get", "GET", JOBS + "/{name}")
def get(call: Call) -> Json:
    if job := call.project.jobs.get(call.region, call.name):
        return _render(call.project, job)
    raise ApiError(404, f"Resource '{call.path}' was not found")


@route(f"{ID}.list", "GET", JOBS)
def in_region(call: Call) -> Json:
    table = call.project.jobs
    found = table.values() if call.parts["region"] == "-" else table.within(call.region)
    silent = sorted(call.project.unreachable_regions) if call.parts["region"] == "-" else []
    page = pages.simple(call.query, "jobs", [_render(call.project, job) for job in found if job.region not in silent])
    return page | ({"unreachable": silent} if silent else {})
