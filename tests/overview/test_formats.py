import csv
import io
import json
import math
import re

import icalendar
import pytest
from prometheus_client.parser import text_string_to_metric_families

from gpuhound.cloud.snapshot_file import DEMO

AWKWARD = '=1+1 <b id="x">[bold]\x1b[2J\x9b"\\ $(id);\r\nEND:VEVENT \u202e'
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def samples(result, name):
    families = text_string_to_metric_families(result.out)
    return [(each.labels, each.value) for family in families for each in family.samples if each.name == name]


@pytest.fixture
def renamed(tmp_path):
    """The demo, with awkward names for a reservation and a future reservation."""
    text, name = DEMO.read_text(), json.dumps(AWKWARD)
    (tmp_path / "s.json").write_text(text.replace('"h100-train"', name).replace('"h100-next"', name))
    return tmp_path / "s.json"


def test_quota_gauges_tell_idle_from_room(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 5, "us-east4")
    project.set_quota("NVIDIA_L4_GPUS", -1, "us-west1")
    project.add_reservation("pool", "us-east4-a", "g2-standard-8", count=2)
    result = cli("quota l4 --format prometheus")

    def by_region(name):
        return {labels["region"]: value for labels, value in samples(result, f"gpuhound_quota_{name}")}

    assert by_region("room") == {"us-east4": 3, "us-west1": math.inf}
    assert by_region("idle_reserved")["us-east4"] == 2
    assert result.out.endswith("\n")


def test_reservation_gauges_have_a_cost_only_where_there_is_a_price(cli, project):
    project.add_reservation("pool", "us-central1-a", "a2-highgpu-1g", count=2)
    result = cli("reservations --format prometheus")
    ((labels, idle),) = samples(result, "gpuhound_reservation_slots_idle")
    assert (labels["name"], labels["project"], idle) == ("pool", project.id, 2)
    assert not samples(result, "gpuhound_reservation_idle_usd_per_day")
    priced = cli("reservations --format prometheus --prices")
    assert samples(priced, "gpuhound_reservation_idle_usd_per_day") == [(labels, 176.32)]


def test_a_failed_read_is_a_gauge_and_never_a_zero(cli, cloud, project):
    project.set_quota("NVIDIA_T4_GPUS", 5, "us-west1")
    cloud.fail("compute.reservations.*", "permission", times=None)
    result = cli("quota t4 --format prometheus")
    assert samples(result, "gpuhound_quota_failed_reads") == [({}, 1)]
    assert not samples(result, "gpuhound_quota_idle_reserved")


@pytest.mark.parametrize(
    "command",
    [
        "reservations",
        "future",
        "find h100",
        "find h100 --all",
        "find h100 --emit gcloud",
        *(f"reservations --format {each}" for each in ("json", "csv", "prometheus")),
    ],
)
def test_names_bring_no_escape_codes(cli, renamed, command):
    result = cli(f"{command} --snapshot", renamed)
    assert result.out
    assert not CONTROL.search(result.out + result.err)


def test_a_name_is_no_formula_in_csv(cli, renamed):
    rows = list(csv.DictReader(io.StringIO(cli("reservations --format csv --snapshot", renamed).out)))
    assert sum(row["name"].startswith("'=1+1") for row in rows) == 1
    assert all(row["zone"].startswith("us-") for row in rows)


def test_a_name_survives_json_and_stays_one_label_and_one_event(cli, renamed):
    assert AWKWARD in [row["name"] for row in cli.json("reservations", "--snapshot", renamed).json["reservations"]]
    slots = samples(cli("reservations --format prometheus --snapshot", renamed), "gpuhound_reservation_slots")
    assert sum('<b id="x">' in labels["name"] for labels, _ in slots) == 1
    events = icalendar.Calendar.from_ical(cli("future --format ics --snapshot", renamed).out).walk("VEVENT")
    assert any("END:VEVENT" in event["summary"] for event in events)
