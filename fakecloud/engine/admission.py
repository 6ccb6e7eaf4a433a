"""What is decided once, when a VM or a reservation is created, before quota and stock are looked at."""

from fakecloud.engine import disks, iam, networks, policies
from fakecloud.errors import Refusal
from fakecloud.world import Shaped, Vm

FREE_TRIAL = (
    "Your billing account is currently in the free tier where non-TPU accelerators are not available. Please "
    "upgrade to a paid billing account as described here: https://cloud.google.com/free/docs/gcp-free-tier#how-to-upgrade"
)


def admit_vm(vm: Vm) -> None:
    _require_paid_account(vm)
    policies.require_for_vm(vm)
    for account in vm.body.get("serviceAccounts", ()):
        iam.require_account(vm.project, account.get("email", "default"), vm.by_caller)
    for zone in vm.project.zones() if vm.project.global_dns else ():
        if (other := vm.project.vms.get(zone, vm.name)) and other is not vm:
            raise Refusal(409, "RESOURCE_ALREADY_EXISTS", f"The resource '{other.path}' already exists")
    disks.require_free(vm)
    networks.require_addresses(vm)


def admit_reservation(record: Shaped, shared: bool) -> None:
    _require_paid_account(record)
    policies.require_for_reservation(record, shared)


def _require_paid_account(record: Shaped) -> None:
    if record.gpu and record.project.free_trial:
        raise Refusal(400, "INVALID_USAGE", FREE_TRIAL)
