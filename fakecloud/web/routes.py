"""Which function answers which path."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from fakecloud.errors import ApiError, Json, invalid
from fakecloud.project import Project
from fakecloud.web.masks import Shared
from fakecloud.web.messages import Request
from fakecloud.world import World

COMPUTE = "/compute/{version}/projects/{project}"
ZONE = COMPUTE + "/zones/{zone}"
REGION = COMPUTE + "/regions/{region}"
# Stands for the project's id in replies that all projects share.
ANY_PROJECT = "~project~"


@dataclass
class Call:
    """A request with the parts of its path."""

    world: World
    request: Request
    parts: dict[str, str]

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @property
    def body(self) -> Json:
        body = {} if self.request.body is None else self.request.body
        if not isinstance(body, dict):
            raise ApiError(400, "Invalid JSON payload received.", "parseError")
        return body

    @property
    def name(self) -> str:
        return self.parts["name"]

    @cached_property
    def project(self) -> Project:
        wanted = self.parts["project"]
        if project := self.world.find(wanted):
            return project
        if self.request.name.startswith("compute."):
            raise ApiError(404, f"The resource 'projects/{wanted}' was not found")
        raise ApiError(403, f"Permission denied on resource project {wanted}.")

    @cached_property
    def zone(self) -> str:
        zone = self.parts["zone"]
        if zone not in self.project.zones():
            raise invalid("zone", zone, "Unknown zone.")
        if zone in self.project.unreachable_zones:
            raise ApiError(503, f"The zone '{zone}' is currently unreachable. Please try again.")
        return zone

    @property
    def place(self) -> str:
        """Its zone, its region, or "global"."""
        return self.zone if "zone" in self.parts else self.region if "region" in self.parts else "global"

    @cached_property
    def region(self) -> str:
        region = self.parts["region"]
        if region not in self.project.regions():
            raise invalid("region", region, "Unknown region.")
        return region

    @property
    def path(self) -> str:
        """From `projects/` on, as Google names a resource in errors."""
        return self.request.path[self.request.path.index("projects/") :]

    @property
    def request_id(self) -> str | None:
        value = self.query.get("requestId")
        if value and not (
            re.fullmatch(r"[\da-fA-F]{8}(-?[\da-fA-F]{4}){3}-?[\da-fA-F]{12}", value) and value.strip("0-")
        ):
            raise invalid("requestId", value, "Must be a valid, non-zero UUID.")
        return value or None


Handler = Callable[[Call], Json | Shared]


@dataclass
class Route:
    name: str
    method: str
    template: str
    handler: Handler

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        text = self.template.replace("{version}", "(?P<version>v1|beta)")
        return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", text))


# By HTTP method and the number of slashes in the path.
ROUTES: dict[tuple[str, int], list[Route]] = {}


def route(name: str, method: str, template: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ROUTES.setdefault((method, template.count("/")), []).append(Route(name, method, template, handler))
        return handler

    return register


def find(request: Request) -> tuple[Route, dict[str, str]] | None:
    for candidate in ROUTES.get((request.method, request.path.count("/")), ()):
        if parts := candidate.pattern.fullmatch(request.path):
            return candidate, parts.groupdict()
    return None
