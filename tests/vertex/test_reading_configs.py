"""A config file reads as gcloud and Google's schema have it, however it is written."""

import contextlib
import json
import shlex

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from gpuhound.dialects import registry
from gpuhound.dialects.interface import Input
from gpuhound.dialects.vertex import names
from gpuhound.dialects.vertex.config import FIELDS
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit
from gpuhound.model.hardware import GPUS
from gpuhound.model.workload import Setting
from tests import discovery
from tests.support import needs_gcloud, spawn
from tests.vertex.jobs import CREATE, PATH, job, pool

CLEAN = job(pool(reservation=PATH), pool(replicas=3), strategy="STANDARD")


def document(data):
    return registry.read(Input(name="config", data=data.encode() if isinstance(data, str) else data))


def meaning(item):
    pools = [(each.shape, each.replicas, each.reservation) for each in item.workload.service.pools]
    return pools, item.workload.model


def test_the_names_are_googles():
    schemas = discovery._document("aiplatform", "v1")["schemas"]
    properties = {name: schemas[f"GoogleCloudAiplatformV1{name}"]["properties"] for name in FIELDS}
    assert {name: set(own.split()) for name, own in FIELDS.items()} == {
        name: set(own) for name, own in properties.items()
    }
    assert set(names.ACCELERATORS.values()) == set(properties["MachineSpec"]["acceleratorType"]["enum"])
    assert set(names.STRATEGIES.values()) == set(properties["Scheduling"]["strategy"]["enum"])
    assert {names.gpu_of(each) for each in names.ACCELERATORS.values() if "NVIDIA" in each} <= set(GPUS)


def in_snake_case(text):
    for key in ("workerPoolSpecs", "machineSpec", "machineType", "acceleratorType", "acceleratorCount", "replicaCount"):
        text = text.replace(key, "".join(f"_{each.lower()}" if each.isupper() else each for each in key))
    return text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# Licence\n---\n" + CLEAN.rstrip(),
        json.dumps(yaml.safe_load(CLEAN)),
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
        in_snake_case(CLEAN),
        CLEAN.replace("NVIDIA_L4", "11")
        .replace("replicaCount: 3", "replicaCount: '3'")
        .replace("Count: 1", "Count: 1.0"),
        CLEAN.replace("imageUri: img", "imageUri: ${IMAGE}\n    args:\n    - |\n      gcloud storage cp a b"),
    ],
)
def test_it_reads_the_same_however_it_is_saved(text):
    (item,) = document(text).items
    assert meaning(item) == meaning(document(CLEAN).items[0]) and item.findings == ()


def test_a_lone_pool_needs_no_list():
    assert document(yaml.safe_dump({"workerPoolSpecs": pool(replicas=2)})).items[0].workload.vms == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN.replace("g2-standard-8", "${MACHINE}"), "line 3.*unfilled placeholder"),
        (CLEAN.replace("  replicaCount", "\treplicaCount"), "line .*tabs"),
        (job(*[pool() for _ in range(21)]), "more than 20"),
        ("trialJobSpec:\n  workerPoolSpecs: []\n", "not a Vertex AI custom job"),
    ],
)
def test_bad_input_is_refused_with_its_cause(text, said):
    with pytest.raises(InputError, match=said):
        document(text).items  # noqa: B018


KEYS = st.sampled_from([*" ".join(FIELDS.values()).split(), "jobSpec", "machine_type"])
WORDS = st.sampled_from(["", "g2-standard-8", "custom-0-0", "NVIDIA_L4", "SPOT", "SPECIFIC_RESERVATION", PATH, "$X"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | st.integers(0, 1), inner, max_size=3),
    max_leaves=5,
)


def places(node):
    for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
        yield node, key
        yield from places(node[key])


def read_and_edit(data):
    """Whatever it holds gives a workload, a finding that rules out a yes, or an InputError."""
    with contextlib.suppress(InputError):
        read = registry.dialect("vertex").read(Input(name="config", data=data))
        (item,) = read.items
        assert item.workload or {each.code for each in item.findings} & {"vertex-invalid", "unreadable"}
        if item.workload:
            edited = read.edited({"config": [Edit(Setting.RESERVATION, f"{PATH}2")]})
            assert edited.items[0].workload.reservation.name == "lab2"


@settings(max_examples=300)
@given(st.data())
def test_any_value_in_any_place(data):
    spec = yaml.safe_load(CLEAN)
    node, key = data.draw(st.sampled_from(list(places(spec))))
    node[key] = data.draw(VALUES)
    read_and_edit(yaml.safe_dump(spec, sort_keys=False).encode())


@settings(max_examples=300)
@given(
    st.integers(0, len(CLEAN)), st.integers(0, 30), st.binary(max_size=3) | st.sampled_from([b"- ", b"\n ", b"&a *a"])
)
def test_any_damage_to_the_text(at, lost, added):
    read_and_edit(CLEAN.encode()[:at] + added + CLEAN.encode()[at + lost :])


FLAG = "--worker-pool-spec container-image-uri=img,machine-type="


@needs_gcloud
@pytest.mark.parametrize(
    "flags",
    [
        "--config config.yaml",
        f"--config config.yaml {FLAG}n1-standard-8,accelerator-type=NVIDIA_TESLA_T4",
        f"{FLAG}g2-standard-4 --worker-pool-spec '' {FLAG}n1-highcpu-16,replica-count=2",
        f"{FLAG}g2-standard-4,accelerator-type=nvidia-l4",
        f"{FLAG}g2-standard-4,accelerator-count=1",
    ],
)
def test_the_job_is_the_one_that_gcloud_sends(cloud, project, tmp_path, flags):
    text = job(pool(reservation=PATH), pool(replicas=3), strategy="SPOT")
    (tmp_path / "config.yaml").write_text(text)
    words = shlex.split(f"{CREATE} {flags}")
    spawn(words, cwd=tmp_path)
    command = Input(name="command", words=tuple(words), include=lambda name: Input(name=name, data=text.encode()))
    (item,) = registry.read(command).items
    sent = [each.body["jobSpec"] for each in cloud.requests if each.path.endswith("/locations/us-central1/customJobs")]
    assert bool(sent) is all(each.severity != "error" for each in item.findings)
    for spec in sent:
        assert meaning(item) == meaning(document(json.dumps(spec)).items[0])
        assert ("reservation-ignored" in {each.code for each in item.findings}) is (
            "--config" in flags and PATH not in json.dumps(spec)
        )


@pytest.mark.parametrize("text", [f"# A job\n{job()}".replace("\n", "\r"), "{scheduling: {}, workerPoolSpecs: [{}]}"])
def test_a_config_is_recognised_wherever_its_pools_stand(text):
    assert document(text).items[0].dialect.name == "vertex"
