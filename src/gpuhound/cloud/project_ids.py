"""A project's id and its number are one project. gpuhound calls it by its id."""

from gpuhound.cloud.client import store
from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.compute.compute_quota import read_project
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.refusals.failures import ApiError


class ProjectIds:
    """Neither ever changes, so a number is looked up once and then cached for good. An id costs no call."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._by_number: dict[str, str] = {}

    def id_of(self, project: str) -> str:
        """A number that Google refuses to look up stays a number."""
        if not project.isdecimal():
            return project
        if project not in self._by_number:
            self._by_number[project] = store.read_cached(self._cache_name(project), str) or self._look_up(project)
        return self._by_number[project]

    def number_of(self, project: str) -> str | None:
        """Known once the project has been surveyed, or named by its number."""
        return next((number for number, known in list(self._by_number.items()) if known == project), None)

    def remember(self, by_number: dict[str, str]) -> None:
        """For this session only, as a list of projects is read anew each time."""
        self._by_number |= by_number

    def note(self, number: str, project: str) -> None:
        if project != number and self._by_number.get(number) != project:
            self._by_number[number] = project
            if store.read_cached(self._cache_name(number), str) != project:
                store.write_cached(self._cache_name(number), project)

    def _look_up(self, number: str) -> str:
        try:
            self.note(number, read_project(Compute(self._transport, number)).name)
        except ApiError as error:
            if error.failure.transient:
                raise
        return self._by_number.get(number, number)

    def _cache_name(self, number: str) -> str:
        return f"project-{store.digest(self._transport.settings.endpoint('compute'), number)}"
