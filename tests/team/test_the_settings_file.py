"""Which gpuhound.toml counts, and what it may hold."""

import os
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from gpuhound.api.team.locating import team_settings
from gpuhound.api.team.reading import DEFAULTS, parse_team_settings
from gpuhound.model.errors import InputError
from tests.support import spawn

SAMPLE = """# Our settings
[defaults]
regions = [
  "us-*",  # near the data
]
no_address = true
labels = { team = "vision" }

[limits]
regions = ["us-*", "europe-west4"]
max_price = 12.0
max_duration = "3d"
"""


def parsed(text):
    return parse_team_settings(text.encode(errors="replace"), "f")


def test_the_nearest_file_in_the_repository_counts_and_else_the_users(team, monkeypatch):
    Path("a/b").mkdir(parents=True)
    monkeypatch.chdir("a/b")
    team(SAMPLE, "../../..")  # above the repository
    assert team_settings().file == ""
    for folder in (Path(os.environ["XDG_CONFIG_HOME"], "gpuhound"), "../..", "..", "."):
        nearest = team(SAMPLE, folder)
        assert team_settings().file == str(nearest)


def test_outside_a_repository_the_folders_above_do_not_count(team, monkeypatch, tmp_path):
    team(SAMPLE, tmp_path)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert team_settings().file == ""


def test_a_file_that_cannot_be_read_is_not_passed_over(cli):
    Path("gpuhound.toml").symlink_to("gone")
    result = cli("find l4 --demo")
    assert (result.status, "gpuhound.toml" in result.text) == (2, True)


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n"), SAMPLE.replace("us-*", " US-* ")])
def test_it_reads_the_same_however_it_is_saved(text):
    found = parsed(text)
    assert found.defaults == {"regions": ("us-*",), "no_address": True, "labels": ("team=vision",)}
    limits = found.limits
    assert (limits.regions, limits.max_price, limits.max_duration) == (("us-*", "europe-west4"), 12, timedelta(days=3))


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("no_address", "no-address", 6, "Did you mean no_address"),
        ("max_price", "max_prize", 11, "Did you mean max_price"),
        ("[limits]", "[limit]", 9, "only the tables"),
        ("# Our settings", "regions = 1", 1, "only the tables"),
        ("true", '"yes"', 6, "true or false"),
        ('["us-*", "europe-west4"]', "[]", 10, "empty"),
        ('"europe-west4"', '"europe-west4-a"', 10, "regions or globs"),
        ('"us-*",  #', "4,  #", 3, "text"),
        ("12.0", "nan", 11, "above zero"),
        ("12.0", "true", 11, "above zero"),
        ('"3d"', "3", 12, "duration"),
        ('"3d"', '"3 months"', 12, "not a duration"),
        ('"vision"', '"a,b=c"', 7, "letters"),
        ("no_address = true", 'region = "us-east4"', 6, "another name"),
        ("12.0", "12,0", 11, "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(team, cli, old, new, line, said):
    team(SAMPLE.replace(old, new))
    result = cli("find l4 --demo")
    assert (result.status, f"line {line}" in result.text, said in result.text) == (2, True, True), result.text


@pytest.mark.parametrize(
    "key",
    ["project", "service_account", "endpoint", "image_family", "metadata", "startup_script", "command", "yes", "force"],
)
def test_a_cloned_repository_cannot_choose_what_runs_or_as_whom(key):
    with pytest.raises(InputError, match=f"line 2: {key}: The file cannot set this"):
        parsed(f'[defaults]\n{key} = "x"')


def test_without_a_file_its_reader_is_not_loaded():
    code = "import sys; from gpuhound.cli import invoke; invoke(['types', '--demo']); print(*sys.modules)"
    loaded = set(spawn([sys.executable, "-c", code]).out.split())
    assert loaded & {"gpuhound.api.team.locating", "gpuhound.api.team.reading", "gpuhound.cli.defaults"} == {
        "gpuhound.api.team.locating"
    }


VALUES = [
    "1",
    "-0.0",
    "inf",
    "9" * 400,
    "true",
    '""',
    '"*"',
    '"\\u001b"',
    "[[]]",
    "[1]",
    "{}",
    "{a=1}",
    "2027-01-01",
    "[" * 999,
]
LINES = st.builds("{} = {}".format, st.sampled_from([*DEFAULTS, "max_duration", "a.b"]), st.sampled_from(VALUES))


@settings(max_examples=400)
@given(st.integers(0, 12), LINES | st.text(max_size=8), st.integers(0, len(SAMPLE)), st.integers(0, 3))
def test_any_file_is_read_or_refused_by_name(where, line, at, cut):
    lines = (SAMPLE[:at] + SAMPLE[at + cut :]).split("\n")
    try:
        limits = parsed("\n".join([*lines[:where], line, *lines[where:]])).limits
    except InputError as error:
        assert error.message.startswith(("f, line", "f is not"))
    else:
        assert limits.max_price is None or 0 < limits.max_price < 1e9
