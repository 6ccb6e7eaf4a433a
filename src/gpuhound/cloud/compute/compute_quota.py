"""Limits and usage that Compute Engine reports for regions and for the whole project."""

import math
import re
from functools import cache, lru_cache

from gpuhound.cloud.client.wire import Wire, quota_limit
from gpuhound.cloud.compute.catalog import is_test_place
from gpuhound.cloud.compute.project import ApiWarning, Compute, Listed
from gpuhound.model.project.resources import Quota


class _Quota(Wire):
    metric: str = ""
    limit: float = 0
    usage: float = 0


class WireRegion(Wire):
    name: str
    quotas: list[_Quota] = []
    quota_status_warning: ApiWarning | None = None


class WireProject(Wire):
    name: str
    quotas: list[_Quota] = []
    default_service_account: str = ""
    vm_dns_setting: str = ""

    @property
    def number(self) -> str | None:
        """The project's number appears nowhere else in Compute's replies."""
        match = re.match(r"([0-9]+)-compute@", self.default_service_account)
        return match[1] if match else None


def regional_quotas(compute: Compute) -> Listed[tuple[str, dict[str, Quota]]]:
    regions = [region for region in compute.list("regions", WireRegion) if not is_test_place(region.name)]
    unread = tuple(region.name for region in regions if region.quota_status_warning or not region.quotas)
    read = [(region.name, vm_quotas(region.quotas)) for region in regions if region.name not in unread]
    return Listed(read, unread if unread or not regions else None)


def read_project(compute: Compute) -> WireProject:
    return compute.get("", WireProject)


def vm_quotas(rows: list[_Quota]) -> dict[str, Quota]:
    return {row.metric: _quota(row.limit, row.usage) for row in rows if _binds_vms(row.metric)}


@lru_cache(maxsize=1024)
def _quota(limit: float, usage: float) -> Quota:
    """A project has thousands of rows, and few different ones."""
    return Quota(quota_limit(limit), math.ceil(usage))


@cache
def _binds_vms(metric: str) -> bool:
    return bool(re.search(r"GPUS|CPUS|SSD|^(DISKS_TOTAL_GB|HDB_TOTAL_GB|INSTANCES|IN_USE_ADDRESSES)$", metric))
