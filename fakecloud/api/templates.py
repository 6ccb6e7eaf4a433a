"""Instance templates."""

from fakecloud.api.places import EPOCH
from fakecloud.catalog import API
from fakecloud.engine import templates
from fakecloud.errors import Json
from fakecloud.web.routes import COMPUTE, REGION, Call, route


@route("compute.instanceTemplates.get", "GET", COMPUTE + "/global/instanceTemplates/{name}")
@route("compute.regionInstanceTemplates.get", "GET", REGION + "/instanceTemplates/{name}")
def get_template(call: Call) -> Json:
    template = templates.find(call.project, call.path)
    document = {
        "kind": "compute#instanceTemplate",
        "id": str(template.id),
        "creationTimestamp": EPOCH,
        "name": template.name,
        "properties": template.properties,
        "selfLink": f"{API}/{call.path.rpartition('/')[0]}/{template.name}",
    }
    region = {"region": f"{API}/projects/{call.project.id}/regions/{template.region}"}
    return document | region if template.region else document
