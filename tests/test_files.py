"""Only what gpuhound wrote is replaced, and --fix edits the file itself."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from gpuhound.cloud import files
from tests.check.inputs import LABEL, REGION, job, saved, t4_pool
from tests.support import GPUHOUND, spawn

DATA = Path(__file__).parent / "data"
OLD_PAGE, OLD_SNAPSHOT = DATA / "report-321d99b.html", DATA / "snapshot-format-1.json"
FIX = f"check --location {REGION} --fix"


@pytest.fixture
def path(project, tmp_path):
    """A job that --fix changes."""
    t4_pool(project)
    return saved(tmp_path, job())


@pytest.mark.parametrize(
    ("command", "content"),
    [
        ("snapshot", "#!/bin/sh\ngrep gpuhound-snapshot *.json\n"),
        ("snapshot", '{"format": "gpuhound-snapshot-list", "version": 1, "snapshot": {}}'),
        ("snapshot", f"[{OLD_SNAPSHOT.read_text()}]"),
        ("report", "<!doctype html><html><title>gpuhound</title>Our team's page</html>"),
        ("report", f'<!doctype html><html lang="en"><head></head><body>Ours{OLD_PAGE.read_text("utf-8")}'),
    ],
    ids=["script", "other format", "collection", "page", "page that includes a report"],
)
def test_someone_elses_file_is_left_alone(cli, project, tmp_path, command, content):
    (target := tmp_path / "theirs").write_bytes(content.encode())
    assert (cli(command, target).status, target.read_bytes()) == (2, content.encode())


@pytest.mark.parametrize(("command", "old"), [("snapshot", OLD_SNAPSHOT), ("report", OLD_PAGE)])
def test_what_this_release_or_the_last_wrote_is_replaced(cli, project, tmp_path, command, old):
    shutil.copy(old, target := tmp_path / "ours")
    os.link(target, tmp_path / "link")
    assert [cli(command, target).status for _ in range(2)] == [0, 0]
    assert (tmp_path / "link").read_bytes() == target.read_bytes() != old.read_bytes()


def test_a_page_that_appears_during_the_reads_is_left_alone(cli, cloud, project, tmp_path):
    def write_page(_):
        (tmp_path / "index.html").write_text("<html>")

    cloud.on_request = write_page
    assert (cli("report", tmp_path / "index.html").status, (tmp_path / "index.html").read_text()) == (2, "<html>")


def test_fix_keeps_the_owner_and_the_links(cli, path, tmp_path):
    os.link(path, link := tmp_path / "link.json")
    if os.geteuid() == 0:
        os.chown(path, 1234, 1234)
    before = path.stat()
    assert cli(FIX, path).status == 0
    assert path.stat()[:6] == before[:6] and LABEL in link.read_text()
    assert set(tmp_path.iterdir()) == {path, link}


def test_fix_edits_a_bind_mounted_file(path, tmp_path):
    (mounted := tmp_path / "mounted.json").touch()
    inside = ["unshare", "-m", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && "$@"', "sh", path, mounted]
    if not shutil.which("unshare") or spawn([*inside, "true"]).status:
        pytest.skip("mounting is not allowed here")
    assert spawn([*inside, *GPUHOUND, *FIX.split(), mounted]).status == 0
    assert LABEL in path.read_text()


@pytest.mark.parametrize("recovers", [True, False])
def test_a_write_that_fails_halfway_loses_nothing(cli, path, tmp_path, monkeypatch, recovers):
    original = path.read_bytes()

    def overwrite(file, data, whole=files._overwrite):
        if recovers and data == original:
            return whole(file, data)
        whole(file, data[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "_overwrite", overwrite)
    result = cli.json(FIX, path)
    (kept,) = (each for each in tmp_path.iterdir() if each.read_bytes() == original)
    assert result.status == 2 and "No space left" in result.text
    assert kept == path if recovers else kept.name in result.json["error"]["remedy"]


@pytest.mark.parametrize("moment", ["9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"])
def test_a_snapshot_from_the_end_of_the_calendar_is_refused(cli, tmp_path, moment):
    for place in (lambda each: (each, "taken_at"), lambda each: (each["reservations"][0], "delete_at")):
        content = json.loads(OLD_SNAPSHOT.read_text())
        node, key = place(content["snapshot"])
        node[key] = moment
        result = cli("find t4 --snapshot", saved(tmp_path, content))
        assert result.status == 2 and f"{key} is in the year {int(moment[:4])}" in result.text
