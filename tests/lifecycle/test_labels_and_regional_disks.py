"""A move of what has too many labels, and a delete that leaves a regional disk."""

import pytest

from fakecloud.world import Disk
from tests.support import changes


@pytest.mark.parametrize("kind", ["VM", "disk"])
def test_a_move_needs_room_for_its_labels(start, cloud, stranded, kind):
    body = stranded.body if kind == "VM" else stranded.disks[1].disk.body
    body["labels"] = {f"key{number}": "x" for number in range(62)}
    result = start("--move-to us-east4")
    assert (result.status, changes(cloud)) == (1, [])
    assert f"The {kind} " in result.findings("not-copied")[0]["message"]
    del body["labels"]["key0"]
    assert start("--move-to us-east4").status == 0


def test_a_kept_regional_disk_is_not_free(cli, trainer, monkeypatch):
    zonal = Disk.link.fget

    def link(disk):
        return zonal(disk).replace("zones/us-central1-a", "regions/us-central1") if disk.name == "data" else zonal(disk)

    monkeypatch.setattr(Disk, "link", property(link))
    result = cli.json("delete trainer --yes")
    assert [(each["name"], each["size_gb"], each["usd_per_month"]) for each in result.json["leftovers"]] == [
        ("data", 200, None)
    ]
    assert "disks delete data --region" in result.findings("left-behind")[0]["remedy"]
