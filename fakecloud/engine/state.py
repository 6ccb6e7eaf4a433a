"""A project's contents, and the switches that tests set on it."""

from datetime import datetime

from fakecloud import catalog
from fakecloud.engine.assets import Image, Subnet, Template
from fakecloud.engine.ledger import Ledger
from fakecloud.engine.records import FutureReservation, Job, Operation, Preference, Reservation, Vm
from fakecloud.engine.table import Table
from fakecloud.world import World


class ProjectState:
    def __init__(self, world: World, project_id: str, limits: str) -> None:
        self.world = world
        self.id = project_id
        self.number = str(100_000_000_000 + catalog.stable_id(project_id) * 97)
        self.service_account = f"{self.number}-compute@developer.gserviceaccount.com"
        self.ledger = Ledger(limits)

        self.vms: Table[Vm] = Table()
        self.reservations: Table[Reservation] = Table()
        self.future_reservations: Table[FutureReservation] = Table()
        self.jobs: Table[Job] = Table()
        self.preferences: Table[Preference] = Table()
        self.operations: Table[Operation] = Table()
        self.templates: Table[Template] = Table()
        self.subnets: Table[Subnet] = Table()
        self.images: list[Image] = []
        # What each requestId led to, by method and place.
        self.requested: dict[tuple[str, str, str], Operation | Job] = {}

        self.hints = True
        self.stockout_first = False
        self.direct_errors = False
        self.denied_locations: set[str] = set()
        self.unreachable_zones: set[str] = set()
        self.quota_warning_regions: set[str] = set()
        self.down_zones: set[str] = set()
        self.disabled_apis: set[str] = set()
        self.ai_zones = False
        self.test_region = False
        self.default_network = True
        self.echo_bundled = True
        self.quota_eligible = True
        self.approves_futures = True
        self.lifecycle_state = "ACTIVE"
        self.calendar_from: dict[str, datetime | None] = {}
        self.spot_odds: dict[str, float] = {}

    def zones(self) -> tuple[str, ...]:
        return catalog.zones(self.ai_zones, self.test_region)

    def regions(self) -> dict[str, list[str]]:
        return catalog.regions(self.ai_zones, self.test_region)
