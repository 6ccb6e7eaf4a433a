from datetime import timedelta

import pytest

from tests.support import NOW, Cli

DAY = timedelta(days=1)
ACTIONS = [
    "reservations create pool --gpu l4 --region us-central1 --for 8h",
    "reservations create pool --like serve-1 --until {soon}",
    "reservations resize h100-train --vms 1",
    "reservations extend h100-train --for 30d",
    "reservations extend t4-pool --until {soon}",
    "reservations delete t4-pool",
    "future create x --gpu b200 --zone us-central1-b --start {soon} --duration 7d",
    "future create x --gpu h100-80gb --mode request --zone us-east4-a --start {soon} --duration 7d",
    "future submit h100-next",
    "future cancel b200-sprint",
    "future delete h100-next",
    "quota request h100-80gb --more 8 --region us-east5",
]


class StoppedClock:
    def __init__(self, moment):
        self.moment = moment

    def now(self):
        return self.moment


@pytest.mark.parametrize("line", ACTIONS)
@pytest.mark.parametrize("days_off", [-3, 900])
def test_a_dry_run_on_the_demo_works_by_the_real_clock_and_by_the_snapshots(cloud, line, days_off):
    now = NOW + days_off * DAY
    for words in {line.format(soon=f"{each + 4 * DAY:%FT%R}") for each in (now, NOW)}:
        result = Cli(StoppedClock(now)).json(f"{words} --demo --dry-run")
        assert result.status == 0 and result.json["requests"], result.text
        assert "--project" not in result.out  # the demo's is invented
        assert "$-" not in result.out and "-$" not in result.out
    assert not cloud.requests


@pytest.mark.parametrize("line", ACTIONS)
def test_the_demo_cannot_be_changed(cli, line):
    result = cli(f"{line.format(soon='2027-02-01')} --demo --yes")
    assert result.status == 2 and "--dry-run" in result.text
