import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from fakecloud import scenarios
from gpuhound.cloud.snapshot_file import DEMO

FORMAT_1 = Path(__file__).parent / "data" / "snapshot-format-1.json"
QUESTIONS = [
    "find h100",
    "find t4 --vms 3",
    "find t4 --machine-type n1-highmem-8",
    "find l4 --flex-start",
    "find b200",
    "quota",
    "types",
    "zones l4",
    "reservations",
    "future",
    "why vm notebook",
]


def test_a_snapshot_answers_as_the_live_project_does_with_no_network(cli, cloud, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", scenarios.demo(cloud).id)
    live = [cli.json(question) for question in QUESTIONS]
    cli("snapshot", tmp_path / "saved.json")
    cloud.requests.clear()
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    for question, expected in zip(QUESTIONS, live, strict=True):
        saved = cli.json(question, "--snapshot", tmp_path / "saved.json")
        assert saved.json == expected.json | {"snapshot_taken_at": "2027-01-04T12:00:00Z"}
        assert saved.status == expected.status
    assert not cloud.requests


def test_it_holds_no_token_metadata_or_script(cli, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", "made-up-secret")
    vm = project.add_vm("one", "us-east4-a", "g2-standard-4")
    vm.body["metadata"] = {"items": [{"key": "startup-script", "value": "export KEY=hush"}]}
    result = cli("snapshot --verbose", tmp_path / "saved.json")
    text = (tmp_path / "saved.json").read_text()
    assert (result.status, json.loads(text)["version"]) == (0, 1)
    assert '"one"' in text
    assert not any(secret in text + result.text for secret in ("made-up-secret", "hush"))


def test_what_could_not_be_read_stays_unknown(cli, project, tmp_path):
    project.disabled_apis.add("cloudquotas")
    assert "cloudquotas.googleapis.com" in cli("snapshot", tmp_path / "saved.json").text
    assert cli("find h100 --snapshot", tmp_path / "saved.json").status == 3


def test_it_replaces_a_snapshot_but_no_other_file(cli, project, tmp_path):
    (job := tmp_path / "job.json").write_text('{"taskGroups": []}')
    assert cli("snapshot", job).status == 2
    assert job.read_text() == '{"taskGroups": []}'
    assert [cli("snapshot", tmp_path / "saved.json").status for _ in range(2)] == [0, 0]
    assert cli("snapshot", tmp_path / "no" / "folder.json").status == 2


def test_format_1_still_opens(cli):
    best = cli.json("find t4", "--snapshot", FORMAT_1).json["options"][0]
    assert (best["verdict"], best["reservation"]) == ("reserved", "pool")
    assert cli.json("find h100-80gb", "--snapshot", FORMAT_1).json["options"][0]["max_vms"] == 1


def test_a_byte_order_mark_and_reformatting_change_nothing(cli, tmp_path):
    pretty = json.dumps(json.loads(FORMAT_1.read_text()), indent=4).replace("\n", "\r\n")
    (path := tmp_path / "saved.json").write_bytes(pretty.encode("utf-8-sig"))
    assert cli("find t4 --snapshot", path) == cli("find t4 --snapshot", FORMAT_1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a gpuhound snapshot"),
        (b"[" * 100_000, "not a gpuhound snapshot"),
        (DEMO.read_bytes()[:5000], "not a gpuhound snapshot"),
        (b'{"format": "gpuhound-snapshot", "version": 2, "snapshot": {}}', "Upgrade"),
    ],
    ids=["empty", "nested", "cut", "newer"],
)
def test_a_file_that_cannot_be_read_is_bad_input(cli, tmp_path, content, message):
    (path := tmp_path / "saved.json").write_bytes(content)
    result = cli("find t4 --snapshot", path)
    assert result.status == 2
    assert message in result.text


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from leaves(value)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_snapshot_never_crashes_a_command(cli, tmp_path, data):
    saved = json.loads(FORMAT_1.read_text())
    odd = st.sampled_from(
        [None, 0, -1, 10**12, "", "(", "x\x1b[2J", [], {}, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
    )
    for _ in range(2):
        places = list(leaves(saved))
        node, key = places[data.draw(st.integers(0, len(places) - 1))]
        node[key] = data.draw(odd)
    (path := tmp_path / "saved.json").write_text(json.dumps(saved))
    for line in ("find t4", "find h100 --vms 2", "quota", "types", "reservations", "future"):
        result = cli(line, "--snapshot", path)
        assert result.status in (0, 1, 2, 3)
        assert "\x1b" not in result.text


def test_the_demo_needs_no_account_says_what_it_is_and_shows_every_verdict(cli, cloud, monkeypatch):
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    answer = cli.json("find h100 --demo").json
    assert answer["demo"]
    assert {each["verdict"] for each in answer["options"]} == {"reserved", "fits", "unknown", "blocked"}
    assert cli("find h100 --demo").out.startswith("Demo: an invented project")
    assert not cloud.requests


def test_an_owner_that_the_snapshot_lacks_is_unknown(cli):
    result = cli("find v100 --demo --reservation-project elsewhere")
    assert result.status == 3
    assert "not in this snapshot" in result.text
