"""References, unknown values, wrong inputs, secrets and size."""

import json
import os
import random
import zipfile
from pathlib import Path

import pytest

from benchmarks.plans import large_plan
from gpuhound.dialects.terraform.dialect import DIALECT
from gpuhound.engine import sequence
from tests.terraform.support import GROUP, PLANS, VM, A, change, plan

SHOW = "terraform show -json tfplan | gpuhound check -"
NAMES = sorted(path.stem for path in PLANS.iterdir())


def test_references_are_followed_through_modules(check, cloud, roomy):
    cloud.add_project("acme-lab").set_quota("NVIDIA_L4_GPUS", 3)
    answer = check(plan("modules"))
    found = {
        address.removesuffix(f".{GROUP}.this"): (
            each["project"],
            *(option["machine_type"] for option in each["options"]),
            *each.codes - {"no-nat"},
        )
        for address, each in answer.items()
    }
    assert found == {
        "module.named": ("acme-ml", "a2-highgpu-1g"),
        'module.by_key["a100"]': ("acme-ml", "a2-highgpu-1g", "link-assumed"),
        'module.by_key["l4.small"]': ("acme-ml", "g2-standard-4", "link-assumed"),
        "module.stack[0].module.group": ("acme-lab", "g2-standard-8", "link-assumed"),
        "module.stack[1].module.group": ("acme-lab", "g2-standard-24", "link-assumed"),
        "module.either": ("acme-ml", "unknown-until-apply"),
    }


def test_a_value_that_is_decided_at_apply_gives_unknown(check, roomy):
    answer = check(plan("unknowns"))
    assert {address: each["verdict"] for address, each in answer.items()} == {
        f"{VM}.harmless": "fits",
        f"{VM}.platform": "unknown",
        **{f'module.vm["{key}"].{VM}.this': "unknown" for key in ("block", "count", "machine", "zone")},
    }
    found = answer[f'module.vm["zone"].{VM}.this'].finding("unknown-until-apply")
    assert "zone" in found["message"] and "terraform apply -target=terraform_data.late" in found["remedy"]


def test_a_dynamic_block_that_is_decided_at_apply_gives_unknown_where_it_could_decide(check, roomy):
    answer = check(plan("dynamic"))
    fitting = {f'{VM}.vm["none"]', f'{VM}.vm["reservation_affinity"]', 'google_container_node_pool.pool["none"]'}
    assert {address for address, each in answer.items() if each["verdict"] != "unknown"} == fitting
    assert len(answer) == len(plan("dynamic")["resource_changes"]) - 1
    assert all("unknown-until-apply" in each.codes for address, each in answer.items() if address not in fitting)


def test_an_affinity_that_may_be_dynamic_decides_beside_a_reservation(check, roomy):
    roomy.add_reservation("pool", "us-central1-a", "g2-standard-4")
    assert check(plan("dynamic", f'{VM}.vm["reservation_affinity"]')).verdicts == ["unknown"]


def test_a_project_that_the_plan_creates_is_not_read(check, cloud):
    document = plan("instances", f"{VM}.spot")
    resource = {"address": "google_project.lab", "mode": "managed", "type": "google_project", "name": "lab"}
    document["resource_changes"].append(
        resource | {"change": {"actions": ["create"], "after": {"project_id": "acme-lab"}}}
    )
    assert check(document)[f"{VM}.spot"].codes == {"unknown-until-apply"}
    assert not [each for each in cloud.requests if "acme-lab" in each.path]


@pytest.mark.parametrize("options", ["", "--demo"])
def test_a_project_that_cannot_be_read_leaves_the_others_their_answers(check, roomy, options):
    answer = check(plan("instances", f"{VM}.trainer[0]", f"{VM}.spot"), options)
    assert (sorted(answer.verdicts), answer[f"{VM}.spot"].codes) == (["fits", "unknown"], {"unreadable"})


def test_a_plan_with_no_changes_and_a_partial_one(check):
    empty = {"format_version": "1.2", "planned_values": {"root_module": {}}}
    assert (check(empty).verdict, check(empty)) == ("fits", {})
    assert [each.codes for each in check(empty | {"complete": False}).values()] == [{"plan-partial"}]


def test_a_plan_of_one_resource_also_answers_as_a_single_workload(cli, roomy):
    answer = cli.json("check -", stdin=json.dumps(plan("instances", f"{VM}.trainer[0]"))).json
    assert answer["options"] == answer["workloads"][0]["options"] != []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_as_powershell_or_jq_saves_it(check, roomy, encoding):
    document = plan("groups")
    assert check(json.dumps(document, indent=2, sort_keys=True).replace("\n", "\r\n").encode(encoding)) == check(
        document
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"@level":"info","@message":"Terraform 1.11.4","type":"version"}\n{"@level":"info"}\n', "plan -json"),
        ('{"format_version":"1.0","terraform_version":"1.11.4","values":{"a":"SECRET"}}', "state"),
        ('{"format_version":"1.0"}', "state"),
        ('{\n  "version": 4,\n  "terraform_version": "1.11.4",\n  "resources": []\n}', "state"),
        ((PLANS.parent / "configurations/instances/main.tf").read_text(), "configuration"),
        ('{"resource": {"google_compute_instance": {}}}', "configuration"),
        ("\nTerraform used the selected providers to generate the following execution\nplan.", "as text"),
        (json.dumps(plan("instances") | {"errored": True}), "failed"),
        (json.dumps(plan("instances"))[:-900], "not a whole"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_gets_the_command_that_makes_a_plan(cli, content, cause):
    result = cli("check -", stdin=content)
    assert result.status == 2 and cause in result.text and "SECRET" not in result.text
    assert f"terraform plan -out tfplan && {SHOW}" in result.text


def test_a_binary_plan(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("tfplan", "w") as archive:
        archive.writestr("tfplan", os.urandom(64))
    for result in (cli("check tfplan"), cli("check -", stdin=Path("tfplan").read_bytes())):
        assert result.status == 2 and SHOW in result.text


def test_a_pipe_from_a_command_that_failed(cli):
    result = cli("check -", stdin="")
    assert result.status == 2 and "the command before it" in result.text


def test_the_wrapper_of_githubs_action(cli):
    result = cli("check -", stdin=f"[command]terraform-bin show -json tfplan\n{json.dumps(plan('other'))}")
    assert result.status == 2 and "terraform_wrapper: false" in result.text


def test_a_plan_is_never_edited(cli, roomy, tmp_path):
    path = tmp_path / "plan.json"
    for only in (f"{VM}.unscheduled", f'{VM}.unscheduled["bundled"]'):
        path.write_text(saved := json.dumps(plan("instances", only)))
        assert (cli("check --fix", path).status, path.read_text()) == (2, saved)


def test_past_the_limit_nothing_is_parsed_or_read(cli, cloud, tmp_path):
    with (path := tmp_path / "plan.json").open("wb") as file:
        file.write(b'{"format_version":"1.2",')
        file.truncate(DIALECT.most_bytes + 1)
    result = cli("check", path)
    assert result.status == 2 and "200 MB" in result.text and not cloud.requests


@pytest.mark.parametrize("name", ["instances", "changes"])
@pytest.mark.parametrize("options", ["--verbose", "--format json"])
def test_secrets_are_not_printed_stored_or_sent(cli, cloud, project, name, options):
    data = (PLANS / f"{name}.json").read_text()
    result = cli(f"check - {options}", stdin=data)
    stored = [
        path.read_bytes().decode(errors="replace")
        for path in Path(os.environ["GPUHOUND_HOME"]).rglob("*")
        if path.is_file()
    ]
    assert result.status == 1 and "SECRET-in" in data and stored
    assert "secret-in" not in f"{result.text} {stored} {cloud.requests}".lower()


def leaves(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from leaves(node[key])


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_plan_gives_a_verdict_or_a_clear_error(cli, name):
    chance = random.Random(name)
    junk = [
        None,
        True,
        -1,
        0,
        2**70,
        1.5,
        "",
        "x",
        "a/b",
        "é\n",
        "*",
        [],
        [None],
        [[]],
        [{}],
        {},
        {"references": ["var.x", 1]},
    ]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 15))):
        document = plan(name)
        places = [each for each in leaves(document) if each[0][each[1]] not in (None, [], {})]
        for node, key in chance.sample(places, chance.choice([1, 3, 10])):
            node[key] = chance.choice(junk)
        result = cli("check - --demo", stdin=json.dumps(document))
        assert result.status in (0, 1, 2, 3) and "SECRET" not in result.text, result.text


@pytest.mark.parametrize("name", ["instances", "groups"])
def test_a_workload_that_has_lost_what_the_provider_requires_gets_no_yes(cli, name):
    chance, document = random.Random(name), plan(name)
    damaged = [each for each in document["resource_changes"] if each["type"] in (VM, GROUP)]
    for each in damaged:
        rest = {key: value for key, value in each["change"]["after"].items() if key not in ("machine_type", "version")}
        each["change"]["after"] = chance.choice([None, {}, rest, rest | {"machine_type": "", "version": []}])
    listed = cli.json("check - --demo", stdin=json.dumps(document)).json["workloads"]
    assert {each["address"] for each in damaged} <= {each["address"] for each in listed if each["verdict"] == "unknown"}


@pytest.mark.parametrize(
    ("name", "address", "values"),
    [
        ("instances", f"{VM}.web", {"guest_accelerator": [{"type": "nvidia-l4", "count": 2**70}]}),
        ("instances", f"{VM}.web", {"reservation_affinity": [{"type": "ANY_RESERVATION_THEN_FAIL"}]}),
        ("reservations", "google_compute_reservation.automatic", {"specific_reservation": [{}]}),
    ],
)
def test_a_value_that_is_not_understood_gets_no_verdict(check, name, address, values):
    document = plan(name)
    change(document, address)["after"] |= values
    assert check(document)[address].codes == {"not-understood"}


def test_a_plan_without_its_changes_and_an_empty_file_are_refused(cli):
    document = plan("instances") | {"planned_values": {"root_module": {"resources": [{}]}}, "resource_changes": None}
    for text, cause in ((json.dumps(document), "no resource_changes"), ("", "plan.json is empty")):
        Path("plan.json").write_text(text)
        result = cli("check plan.json --demo")
        assert result.status == 2 and cause in result.text


def test_a_wrong_type_is_named_without_its_value(cli):
    document = plan("instances")
    change(document, f"{VM}.web")["after"]["scheduling"] = "SECRET"
    result = cli("check - --demo", stdin=json.dumps(document))
    assert result.status in (1, 2) and "$.scheduling" in result.text and "SECRET" not in result.text


def test_many_alike_are_shown_once(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 20)
    text = cli("check -", stdin=json.dumps(large_plan(50, ["acme-ml"], zones=[A], machines=["g2-standard-8"]))).text
    assert (
        (text.count("1 VM of"), text.count("[quota-short]")) == (2, 1) and "30 of 50" in text and "and 26 more" in text
    )


def test_more_resources_need_no_more_reads(check, cloud, roomy):
    reads = []
    for size in (100, 100, 600):  # the first fills the cache
        cloud.requests.clear()
        assert len(check(large_plan(size, ["acme-ml"]))) > size // 2
        reads.append(len(cloud.requests))
    assert reads[1] == reads[2]


@pytest.mark.parametrize("limit", [0, 19, 23, 500])
@pytest.mark.parametrize("replaced", [False, True])
def test_equal_vms_fare_together_as_they_do_one_by_one(check, project, monkeypatch, limit, replaced):
    project.set_quota("NVIDIA_L4_GPUS", limit)
    project.set_quota("IN_USE_ADDRESSES", 40)
    project.add_reservation("first", A, "g2-standard-8", count=6)
    project.add_reservation("second", A, "g2-standard-8", count=5)
    project.add_vm("vm-24", A, "e2-small")
    for number in range(20 * replaced):
        project.add_vm(f"vm-{number}", A, "g2-standard-8")
    actions = ["delete", "create"] if replaced else ["create"]
    document = large_plan(30, ["acme-ml"], zones=[A], machines=["g2-standard-8"], actions=actions)
    change(document, f"{VM}.trainer[17]")["after"]["name"] = "vm-15"

    def outcome():
        keys = ("verdict",) if replaced else ("verdict", "max_vms", "reserved_vms")
        return {
            address: (each.codes, [each["options"][0][key] for key in keys])
            for address, each in check(document).items()
        }

    together = outcome()
    monkeypatch.setattr(sequence, "FEWEST_MERGED", 1000)
    assert together == outcome()


@pytest.mark.parametrize("actions", [("create",), ("delete", "create")])
def test_instances_that_differ_only_in_name_and_disk_size_each_get_their_own_answer(check, roomy, actions):
    sizes = (100, 5, 200, 900, 300, 101)
    roomy.set_quota("SSD_TOTAL_GB", 1000)
    roomy.add_vm("vm-5", "us-central1-a", "e2-small")
    document = large_plan(6, ["acme-ml"], ["us-central1-a"], ["g2-standard-4"], sizes, actions)
    for each in document["resource_changes"]:
        each["change"]["after"]["boot_disk"][0]["initialize_params"][0]["type"] = "pd-balanced"
    errors = [
        [found["code"] for found in each.findings() if found["severity"] == "error"]
        for each in check(document).values()
    ]
    if actions == ("create",):
        assert errors == [[], ["image"], [], ["quota-short"], [], ["already-exists"]]
    else:
        assert [number for number, codes in enumerate(errors) if "image" in codes or "already-exists" in codes] == [1]
