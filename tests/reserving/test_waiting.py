"""`reservations create --wait`, and the bell at the end of a wait."""

import pytest

from tests.support import L4, sent

CREATE = "reservations create pool --gpu l4 --region us-central1 --yes"


@pytest.fixture(autouse=True)
def _no_stock(project):
    project.set_quota("NVIDIA_L4_GPUS", 4)
    project.set_stock("*", L4, 0)


def test_it_reserves_when_stock_comes_and_its_time_counts_from_then(cli, cloud, project):
    cloud.clock.after(3600, lambda: project.set_stock("us-central1-b", L4, 1))
    assert cli(f"{CREATE} --for 8h --wait 3h").status == 0
    (held,) = project.reservations.values()
    assert (held.zone, (held.delete_at - held.created).total_seconds()) == ("us-central1-b", 8 * 3600)


def test_it_waits_for_quota_that_is_in_use(cli, cloud, project):
    project.set_stock("*", L4, None)
    project.add_vm("hog", "us-central1-a", "g2-standard-48")
    assert cli(f"{CREATE} --for 8h").status == 1
    assert "quota-short" in cli.json(f"{CREATE} --for 8h --wait 5m").codes
    cloud.clock.after(600, lambda: project.interrupt("hog"))
    assert cli(f"{CREATE} --for 8h --wait 1h").status == 0


def test_it_never_tries_past_the_expiry(cli, cloud):
    assert cli(f"{CREATE} --until 2027-01-04T13:00 --wait 1d").status == 1
    assert cloud.clock.now().hour < 14 and len(sent(cloud, "reservations.insert")) > 3


@pytest.mark.parametrize("line", [f"{CREATE} --for 8h", "launch vm --gpu l4 --region us-central1 --for 8h --yes"])
def test_only_a_wait_on_a_terminal_rings(cli, line):
    runs = [cli(f"{line} --wait 5m", terminal=True), cli(f"{line} --wait 5m"), cli(line, terminal=True)]
    assert [(each.err.count("\a"), each.out.count("\a")) for each in runs] == [(1, 0), (0, 0), (0, 0)]


def test_a_wait_refreshes_the_catalogue_once(cli, cloud):
    assert cli(f"{CREATE} --for 8h --wait 10m --refresh").status == 1
    assert (
        len(sent(cloud, "reservations.aggregatedList")) > 2 and len(sent(cloud, "acceleratorTypes.aggregatedList")) == 1
    )
