"""Instance templates."""

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.instances import TemplateProperties
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.errors import InputError
from gpuhound.model.setup import split_path
from gpuhound.model.text.commands import gcloud
from gpuhound.model.workload import Workload


class WireTemplate(Wire):
    properties: TemplateProperties


class NoTemplateError(InputError):
    pass


def read_template(compute: Compute, reference: str, region: str | None = None) -> Workload:
    return find_template(compute, reference, region).properties.workload()


def find_template(compute: Compute, reference: str, region: str | None = None) -> WireTemplate:
    """A bare name is looked up as a global template first, as Batch does."""
    project, path = split_path(reference, compute.project)
    scopes = ["global", f"regions/{region}"] if region else ["global"]
    for candidate in [path] if "/" in path else [f"{scope}/instanceTemplates/{path}" for scope in scopes]:
        if template := compute.of(project).get_or_none(candidate, WireTemplate):
            return template
    raise NoTemplateError(
        f"There is no instance template {reference} in {project}.",
        gcloud("compute instance-templates list", project=project),
    )
