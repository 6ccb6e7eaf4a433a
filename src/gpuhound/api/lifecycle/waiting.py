"""Waiting until a VM either runs or is stopped."""

from gpuhound.changes import sending
from gpuhound.changes.polling import poll
from gpuhound.cloud.compute import operations, vm_details
from gpuhound.cloud.source import Source
from gpuhound.model.errors import UndecidedError
from gpuhound.model.vm import VmDetail

_PASSING = ("PROVISIONING", "STAGING", "PENDING_STOP", "STOPPING")
_POLL_SECONDS = 5


def settled_vm(source: Source, zone: str, name_or_id: str, *, operations_too: bool = False) -> VmDetail | None:
    """`operations_too` also waits for changes that its status does not show, such as a new name."""

    def read(_: object = None) -> tuple[VmDetail | None, bool]:
        known = operations.operations_on(source.compute, zone, name_or_id) if operations_too else []
        vm = vm_details.read_vm(source.compute, zone, name_or_id)
        return vm, bool(vm and (vm.status in _PASSING or not all(each.done for each in known)))

    until = source.clock.now() + sending.OPERATION_TIMEOUT
    vm, busy = poll(source.clock, read(), read, pending=lambda state: state[1], until=until, pause=_POLL_SECONDS)
    if vm and busy:
        raise UndecidedError(f"Google is still working on {vm.name} in {zone}.", "Run the command again later.")
    return vm
