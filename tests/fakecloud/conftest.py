import gzip
import http.client
import json
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest

from fakecloud import FakeCloud
from tests import discovery


class Client:
    """Plain HTTP to the project `acme`. A path without a leading slash is one of Compute's."""

    def __init__(self, cloud):
        self.cloud = cloud
        self.headers = {"Authorization": "Bearer made-up", "X-Goog-User-Project": "acme"}

    def send(self, method, path, body=None, **query):
        path = path if path.startswith("/") else f"/compute/v1/projects/acme/{path}".rstrip("/")
        payload = None if body is None else json.dumps(body)
        connection = http.client.HTTPConnection(self.cloud.url.removeprefix("http://"), timeout=5)
        try:
            connection.request(method, f"{path}?{urlencode(query, True)}", payload, self.headers)
            response = connection.getresponse()
            data = response.read()
        finally:
            connection.close()
        data = gzip.decompress(data) if response.getheader("Content-Encoding") else data
        return response.status, json.loads(data) if "json" in response.getheader("Content-Type") else data

    def call(self, method, path, body=None, **query):
        """Every call that succeeds is checked against the discovery documents, both ways."""
        status, reply = self.send(method, path, body, **query)
        assert status == 200, reply
        discovery.check_request(self.cloud.requests[-1])
        discovery.check_reply(self.cloud.requests[-1].name, reply)
        return reply

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def listed(self, collection, **query):
        found, token = [], ""
        while token is not None:
            page = self.get(f"aggregated/{collection}", pageToken=token, **query)
            found += [item for scope in page.get("items", {}).values() for item in scope.get(collection, ())]
            token = page.get("nextPageToken")
        return found

    def outcome(self, method, path, body=None, **query):
        """The text of the error, whichever way it comes, or "ok"."""
        status, reply = self.send(method, path, body, **query)
        if status != 200:
            return reply["error"]["message"]
        done = self.call("POST", reply["selfLink"].removeprefix("https://www.googleapis.com") + "/wait")
        self.operation = done
        return done["error"]["errors"][0]["message"] if "error" in done else "ok"

    def vm(self, name, zone="us-central1-a", machine="g2-standard-4", t4=0, named=None, **fields):
        body = {
            "name": name,
            "machineType": f"zones/{zone}/machineTypes/{machine}",
            "disks": [{"boot": True, "autoDelete": True, "initializeParams": {"diskSizeGb": "50"}}],
            "networkInterfaces": [{"accessConfigs": [{}]}],
            **fields,
            "scheduling": {"onHostMaintenance": "TERMINATE", **fields.get("scheduling", {})},
        }
        if t4:
            kind = f"zones/{zone}/acceleratorTypes/nvidia-tesla-t4"
            body["guestAccelerators"] = [{"acceleratorType": kind, "acceleratorCount": t4}]
        if named:
            body["reservationAffinity"] = {
                "consumeReservationType": "SPECIFIC_RESERVATION",
                "key": "compute.googleapis.com/reservation-name",
                "values": [named],
            }
        return body

    def create(self, name, zone="us-central1-a", *args, **fields):
        return self.outcome("POST", f"zones/{zone}/instances", self.vm(name, zone, *args, **fields))

    def usage(self, metric, region="us-central1"):
        return {row["metric"]: row["usage"] for row in self.get(f"regions/{region}")["quotas"]}[metric]


@pytest.fixture(scope="module")
def running():
    with FakeCloud(now=datetime(2027, 1, 4, 12, tzinfo=UTC)) as cloud:
        yield cloud


@pytest.fixture
def cloud(running):
    running.reset()
    return running


@pytest.fixture
def project(cloud):
    project = cloud.add_project("acme")
    project.set_quota("NVIDIA_L4_GPUS", 4)
    return project


@pytest.fixture
def api(cloud, project):
    return Client(cloud)
