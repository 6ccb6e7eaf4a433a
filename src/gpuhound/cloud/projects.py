"""The projects that the caller can see."""

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wire import Paged, Wire
from gpuhound.model.answers.plans import Call


class _Project(Wire):
    project_id: str
    project_number: str


class _Projects(Paged):
    projects: list[_Project] = []


def list_projects(transport: Transport) -> dict[str, str]:
    """Their ids, by number."""
    params = {
        "filter": "lifecycleState:ACTIVE",
        "pageSize": "500",
        "fields": "projects(projectId,projectNumber),nextPageToken",
    }
    call = Call("GET", f"{transport.settings.endpoint('cloudresourcemanager')}/projects", params)
    pages = transport.pages(call, _Projects, permission="resourcemanager.projects.get")
    return {project.project_number: project.project_id for page in pages for project in page.projects}
