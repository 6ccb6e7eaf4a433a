"""The cloud as tests and benchmarks hold it."""

import os
from datetime import datetime
from typing import Self

from fakecloud import api  # noqa: F401  (importing it registers the routes)
from fakecloud.project import Project
from fakecloud.web import faults
from fakecloud.web.gateway import Gateway
from fakecloud.web.server import Server

ROOTED_APIS = (
    "BATCH",
    "CLOUDQUOTAS",
    "CLOUDBILLING",
    "MONITORING",
    "CONTAINER",
    "AIPLATFORM",
    "SERVICEUSAGE",
    "CLOUDRESOURCEMANAGER",
    "IAMCREDENTIALS",
    "IAM",
    "ORGPOLICY",
)


class FakeCloud(Gateway):
    """Serves from a thread of this process while it is entered. `now` freezes the clock."""

    def __init__(self, latency: float = 0.0, now: datetime | None = None, port: int = 0) -> None:
        super().__init__(now)
        self.latency = self._first_latency = latency
        self._port = port

    def __enter__(self) -> Self:
        self._server = Server(self._port, self.answer, lambda: self.latency)
        self.url = f"http://127.0.0.1:{self._server.port}"
        return self

    def __exit__(self, *_: object) -> None:
        self.release_stalls()
        self._server.close()

    def env(self) -> dict[str, str]:
        """The variables that point gcloud and Google's libraries here, and away from the metadata server."""
        bypass = ",".join(filter(None, ["127.0.0.1", os.environ.get("NO_PROXY")]))
        return {
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": f"{self.url}/compute/v1/",
            **{f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{name}": f"{self.url}/" for name in ROOTED_APIS},
            "CLOUDSDK_AUTH_ACCESS_TOKEN": "fakecloud-token",
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "CLOUDSDK_METRICS_ENVIRONMENT": "test",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
            "NO_GCE_CHECK": "true",
            "NO_PROXY": bypass,
        }

    def add_project(self, project_id: str, limits: str = "none") -> Project:
        with self.clock.lock:
            if project_id in self.projects:
                raise ValueError(f"project {project_id} exists already")
            project = Project(self, project_id, limits)
            self.projects[project_id] = self.numbered[project.number] = project
            return project

    def fail(
        self,
        name_glob: str,
        fault: faults.Fault,
        times: int | None = None,
        after: bool = False,
        where: str | None = None,
    ) -> None:
        """Make matching calls fail. With `after`, the call takes effect all the same."""
        if not isinstance(fault, int) and fault not in faults.NAMES:
            raise ValueError(f"no such fault: {fault}")
        self.faults.append(faults.Rule(name_glob, fault, times, after, where))

    def reset(self) -> None:
        """Go back to how the cloud was made: no projects, faults or log, and the first time and latency."""
        with self.clock.lock:
            self.forget()
            self.latency = self._first_latency
            self.clock.lock.notify_all()
