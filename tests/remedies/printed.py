"""Two projects that hold the same names, and the commands that gpuhound prints about one of them."""

import html
import json
import re
import shlex
from datetime import timedelta

from fakecloud import scenarios
from tests.check.inputs import T4_POLICY, job
from tests.support import L4

LAB, PROD, OWNER = "acme-ml", "acme-prod", "acme-shared"
_PROGRAM = r"(?:gpuhound|gcloud) "


def build(cloud, monkeypatch):
    """gcloud's default project is PROD, where a command that lost its project would find all that it names."""
    cloud.reset()
    add_project = cloud.add_project
    with monkeypatch.context() as patch:
        patch.setattr(cloud, "add_project", lambda _: add_project(PROD))
        prod = scenarios.demo(cloud)
    lab, owner = scenarios.demo(cloud), cloud.add_project(OWNER, limits="recorded")
    soon = cloud.clock.now() + timedelta(hours=20)
    for project in (prod, lab):
        project.add_reservation("l4-pool", "us-west1-b", "g2-standard-4", count=2, delete_at=soon)
        project.add_vm("pooled", "us-west1-b", "g2-standard-4")
        project.add_reservation("l4-pool", "europe-west4-a", "g2-standard-4", specific=True)
        project.add_reservation("ssd-pool", "asia-east1-a", "n1-standard-4", 2, "nvidia-tesla-t4", 1, local_ssds=1)
        project.add_reservation("full", "us-central1-a", "g2-standard-4", specific=True)
        project.add_vm("filler", "us-central1-a", "g2-standard-4", reservation="full")
        project.add_reservation("odd", "us-central1-b", "g2-standard-8", specific=True, status="SOMETHING_NEW")
        project.add_job("stuck", "us-central1", job(T4_POLICY | {"reservation": "t4-pool"}), "QUEUED")
        project.add_job("stray", "us-central1", job(T4_POLICY), "QUEUED")
    owner.add_reservation("lent", "us-east4-c", "g2-standard-4", 1, L4, 1, delete_at=soon, shared_with=[LAB])
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", PROD)
    monkeypatch.setenv("CLOUDSDK_CORE_ACCOUNT", "me@example.com")
    return lab, owner


def in_json(text):
    """Every string that is a command or quotes one, whatever its field."""

    def strings(node):
        if isinstance(node, str):
            yield node
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from strings(child)

    for string in strings(json.loads(text)):
        yield from re.findall(f"`({_PROGRAM}.*?)`", string)
        yield from (line for line in string.splitlines() if re.match(_PROGRAM, line) and not line.endswith("."))


def on_screen(text):
    """As a shell reads what is copied: only a backslash carries a command over a line."""
    text = re.sub(r" \\\n *", " ", text)
    return re.findall(f"`({_PROGRAM}[^`\n]*)", text) + re.findall(f"^ +(?:\\w+: )?({_PROGRAM}.*--.*)$", text, re.M)


def on_page(page):
    blocks = (html.unescape(re.sub("<.*?>", "", each)) for each in re.findall("<code.*?>(.*?)</code>", page))
    return [each for each in blocks if re.match(_PROGRAM, each)]


def flag(command, name):
    words = [part for word in shlex.split(command) for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    return words[words.index(name) + 1] if name in words else None


def projects_called(cloud):
    return {found[1] for each in cloud.requests if (found := re.search("/projects/([^/]+)", each.path))}
