"""GKE clusters, which are only read. Their nodes are not made."""

from fakecloud.engine import iam
from fakecloud.errors import ApiError, Json
from fakecloud.web.routes import Call, route


@route(
    "container.projects.locations.clusters.get", "GET", "/v1/projects/{project}/locations/{location}/clusters/{name}"
)
def get(call: Call) -> Json:
    iam.require(call.project, "container.clusters.get")
    if cluster := call.project.clusters.get((call.parts["location"], call.name)):
        return cluster
    raise ApiError(404, f"Not found: {call.path}.")
