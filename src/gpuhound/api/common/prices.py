"""A session's price list: fetched once at most, however many projects ask for it."""

import threading
from collections.abc import Callable

from gpuhound.cloud.client.transport import Transport
from gpuhound.model import codes
from gpuhound.model.answers.plans import Event
from gpuhound.model.errors import CloudError
from gpuhound.model.findings import Finding, note
from gpuhound.model.project.prices import PriceList


class Prices:
    def __init__(self, transport: Transport, report: Callable[[Event], None], *, wanted: bool, refresh: bool) -> None:
        self.wanted = wanted
        """Whether to fetch them, unless fresh ones are cached."""
        self.needed = wanted
        """Whether the user asked for them. Otherwise a slow answer is not waited for."""
        self.failure: Finding | None = None
        self._transport = transport
        self._report = report
        self._refresh = wanted and refresh
        self._known: PriceList | None = None
        self._lock = threading.Lock()

    def get(self, project: str) -> PriceList | None:
        """A fetch that fails costs only the prices, and not those that are still fresh."""
        from gpuhound.cloud import billing

        with self._lock:
            if not (self._known and billing.is_fresh(self._known, self._transport.clock.now())):
                self._known = billing.cached_prices(self._transport)
            if self.wanted and not self.failure and (self._refresh or not self._known):
                self._refresh = False
                transport = self._transport if self.needed else self._transport.impatient()
                timeout = transport.timeout * (4 if self.needed else 1)
                try:
                    self._known = billing.fetch_prices(transport, project, self._report, timeout)
                except CloudError as error:
                    self.failure = note(codes.NO_PRICES, f"Could not fetch prices: {error.message}", error.next_step)
            return self._known
