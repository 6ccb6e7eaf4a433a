"""Hold requests and replies against Google's own descriptions of its APIs.

Those are the discovery documents in google-api-python-client and, for Cloud Quotas, which has none there,
the protos in google-cloud-quotas. Both checks raise AssertionError with every fault that they find.
"""

import re
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from fakecloud.web import masks

QUOTAS = "cloudquotas.projects.locations."
PARENT = "/v1/projects/[^/]+/locations/global"
INFOS, PREFERENCES = f"{PARENT}/services/[^/]+/quotaInfos", f"{PARENT}/quotaPreferences"
# Method: its verb, its path, and the protos of its request and its reply.
QUOTA_METHODS = {
    "services.quotaInfos.get": ("GET", f"{INFOS}/[^/]+", "GetQuotaInfoRequest", "QuotaInfo"),
    "services.quotaInfos.list": ("GET", INFOS, "ListQuotaInfosRequest", "ListQuotaInfosResponse"),
    "quotaPreferences.get": ("GET", f"{PREFERENCES}/[^/]+", "GetQuotaPreferenceRequest", "QuotaPreference"),
    "quotaPreferences.list": (
        "GET",
        PREFERENCES,
        "ListQuotaPreferencesRequest",
        "ListQuotaPreferencesResponse",
    ),
    "quotaPreferences.create": ("POST", PREFERENCES, "CreateQuotaPreferenceRequest", "QuotaPreference"),
    "quotaPreferences.patch": (
        "PATCH",
        f"{PREFERENCES}/[^/]+",
        "UpdateQuotaPreferenceRequest",
        "QuotaPreference",
    ),
}
SYSTEM_PARAMETERS = {"alt", "$alt", "fields", "prettyPrint", "$apiVersion"}
TYPES = {
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "array": list,
    "object": dict,
}
FORMATS = {"int64": r"-?\d+", "uint64": r"\d+", "google-duration": r"-?\d+(\.\d+)?s"}


def check_request(request):
    """Check an entry of `cloud.requests`: its method, path, query parameters, field mask and body."""
    assert request.name, f"no such method: {request.method} {request.path}"
    check = _quota_request if request.name.startswith(QUOTAS) else _request
    _report(request.name, check(request))


def check_reply(name, body, version="v1"):
    """Check a successful reply, decoded or not, of the method with this discovery id."""
    body = msgspec.json.decode(body) if isinstance(body, bytes | str) else body
    if name.startswith(QUOTAS):
        _report(name, _proto(QUOTA_METHODS[name.removeprefix(QUOTAS)][3], body))
    else:
        document, method = _method(name, version)
        _report(name, _value(document["schemas"], method["response"], body, "reply"))


def _report(name, faults):
    if faults := list(faults):
        raise AssertionError(f"{name}: " + "; ".join(faults[:20]))


@cache
def _document(api, version):
    folder = Path(find_spec("googleapiclient").origin).parent / "discovery_cache" / "documents"
    return msgspec.json.decode((folder / f"{api}.{version}.json").read_bytes())


def _method(name, version):
    api, *resources, verb = name.split(".")
    node = document = _document(api, {"orgpolicy": "v2", "monitoring": "v3"}.get(api, version))
    for resource in resources:
        node = node["resources"][resource]
    return document, node["methods"][verb]


def _request(request):
    document, method = _method(request.name, "beta" if request.path.startswith("/compute/beta/") else "v1")
    schemas, declared = document["schemas"], document["parameters"] | method.get("parameters", {})
    template = "/" + document["servicePath"] + method.get("flatPath", method["path"])
    if request.method != method["httpMethod"] or not re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), request.path):
        yield f"{request.method} {request.path} is not {method['httpMethod']} {template}"
    for key, value in request.query.items():
        if declared.get(key, {}).get("location") == "query":
            yield from _parameter(key, declared[key], value)
        elif key not in SYSTEM_PARAMETERS:
            yield f"no query parameter {key}"
    for key, parameter in declared.items():
        if parameter.get("required") and parameter["location"] == "query" and key not in request.query:
            yield f"query parameter {key} is required"
    yield from _mask(schemas, method["response"], masks.parse(request.query.get("fields", "")), "fields")
    if "request" in method:
        # Only Compute is not served from protos, whose JSON also takes snake_case, and int64 as a number.
        yield from _value(schemas, method["request"], request.body, "body", document["name"] != "compute")
    elif request.body:
        yield "this method takes no body"


def _parameter(key, parameter, value):
    pattern = {"integer": r"-?\d+", "boolean": "[Tt]rue|[Ff]alse"}.get(parameter["type"], "(?s).*")
    if not re.fullmatch(pattern, value) or value not in parameter.get("enum", [value]):
        yield f"query parameter {key} cannot be {value!r}"


def _mask(schemas, schema, mask, where):
    schema = schemas.get(schema.get("$ref"), schema)
    if schema.get("type") == "array":
        yield from _mask(schemas, schema["items"], mask, where)
        return
    for key, inner in mask or ():
        if child := schema.get("properties", {}).get(key) or schema.get("additionalProperties"):
            yield from _mask(schemas, child, inner, f"{where}/{key}")
        elif key != "*":
            yield f"{where}/{key} selects no field"


def _value(schemas, schema, value, where, lenient=False):
    schema = schemas.get(schema.get("$ref"), schema)
    kind = schema["type"]
    if kind == "any" or (lenient and schema.get("format") == "int64" and type(value) is int):
        return
    if not isinstance(value, TYPES[kind]) or isinstance(value, bool) != (kind == "boolean"):
        yield f"{where} must be {schema.get('format', kind)} as a JSON {kind}, not {value!r}"
    elif kind == "array":
        for index, item in enumerate(value):
            yield from _value(schemas, schema["items"], item, f"{where}[{index}]", lenient)
    elif kind == "object":
        for key, item in value.items():
            name = _camel(key) if lenient else key
            if item is None and where == "body" and name in schema.get("properties", {}):
                continue  # null clears a field, as gcloud's setScheduling does
            if child := schema.get("properties", {}).get(name) or schema.get("additionalProperties"):
                yield from _value(schemas, child, item, f"{where}.{key}", lenient)
            else:
                yield f"{where} has no field {key}"
    elif kind == "string" and not _valid_string(schema, value):
        yield f"{where} cannot be {value!r}"


def _valid_string(schema, value):
    if schema.get("format") == "google-datetime":
        try:
            return datetime.fromisoformat(value).tzinfo is not None
        except ValueError:
            return False
    return value in schema.get("enum", [value]) and re.fullmatch(FORMATS.get(schema.get("format"), "(?s).*"), value)


def _camel(key):
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), key)


def _message(name):
    from google.cloud import cloudquotas_v1

    return getattr(cloudquotas_v1, name).pb()()


def _proto(name, body):
    from google.protobuf import json_format

    try:
        json_format.ParseDict(body, _message(name))
    except json_format.ParseError as error:
        yield str(error)


def _quota_request(request):
    verb, path, message, reply = QUOTA_METHODS[request.name.removeprefix(QUOTAS)]
    if request.method != verb or not re.fullmatch(path, request.path):
        yield f"{request.method} {request.path} is not {verb} {path}"
    declared = {field.json_name for field in _message(message).DESCRIPTOR.fields}
    for key in request.query.keys() - SYSTEM_PARAMETERS - (declared - {"name", "parent", "quotaPreference"}):
        yield f"no query parameter {key}"
    yield from _proto_mask(_message(reply).DESCRIPTOR, masks.parse(request.query.get("fields", "")), "fields")
    if verb != "GET":
        yield from _proto("QuotaPreference", request.body or {})


def _proto_mask(descriptor, mask, where):
    fields = {field.json_name: field for field in descriptor.fields} if descriptor else {}
    for key, inner in mask or ():
        if key in fields:
            yield from _proto_mask(fields[key].message_type, inner, f"{where}/{key}")
        elif key != "*" and not (descriptor and descriptor.GetOptions().map_entry):
            yield f"{where}/{key} selects no field"
