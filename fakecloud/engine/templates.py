"""Finding an instance template."""

import re

from fakecloud.catalog import last
from fakecloud.engine.assets import Template
from fakecloud.errors import invalid, not_found
from fakecloud.world import ProjectState


def find(project: ProjectState, reference: str, region: str | None = None) -> Template:
    """Resolve a URL, a path, a name or an id. A bare name is global first."""
    named, owner = re.search(r"regions/([^/]+)/", reference), project.owner_of(reference)
    if named and region and named[1] != region:
        raise invalid("sourceInstanceTemplate", reference, f"The template must be in region {region}.")
    scopes = [named[1]] if named else ["global"] if "/" in reference else ["global", region or "global"]
    for scope in scopes:
        for found in owner.templates.within(scope):
            if last(reference) in (found.name, str(found.id)):
                return found
    where = f"regions/{named[1]}" if named else "global"
    raise not_found(f"projects/{owner.id}/{where}/instanceTemplates/{last(reference)}")
