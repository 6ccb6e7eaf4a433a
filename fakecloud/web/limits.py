"""Google's limits on calls. Each is refilled at the start of every minute."""

from collections import Counter
from functools import cache

from fakecloud import catalog
from fakecloud.clock import Clock
from fakecloud.web import faults, filters
from fakecloud.web.routes import Call

ITEMS_FOR_A_UNIT = 10_000


class RateLimits:
    def __init__(self, clock: Clock) -> None:
        # For each API, over all projects, as when they share one quota project.
        self.calls: int | None = None
        # For each project: a unit for each 10,000 items that a list's filter leaves out. Google's figure is 75.
        self.filter_units: int | None = None
        self._clock = clock
        self._minute = 0
        self._spent: Counter[tuple[str, str]] = Counter()

    def charge(self, call: Call) -> None:
        if (minute := int(self._clock.now().timestamp()) // 60) != self._minute:
            self._minute, self._spent = minute, Counter()
        api = call.request.name.partition(".")[0]
        project = call.world.find(call.parts.get("project", ""))
        number = project.number if project else "0"
        self._spend(api, number, "Queries", api, 1, self.calls)
        # Only the catalogue of machine types is long enough to cost a unit.
        if call.request.name == "compute.machineTypes.aggregatedList" and "pageToken" not in call.query:
            units = _machines_left_out(call.query.get("filter", "")) // ITEMS_FOR_A_UNIT
            self._spend(api, number, "Filtered list cost overhead", number, units, self.filter_units)

    def _spend(self, api: str, number: str, metric: str, scope: str, amount: int, limit: int | None) -> None:
        if limit is not None and self._spent[metric, scope] + amount > limit:
            raise faults.rate_limit(api, number, metric)
        self._spent[metric, scope] += amount


@cache
def _machines_left_out(condition: str) -> int:
    parsed = filters.parse(condition)
    if not parsed or parsed.fields != {"name"}:
        return 0
    return sum(len(each.zones) for name, each in catalog.machines().items() if not parsed.test({"name": name}))
