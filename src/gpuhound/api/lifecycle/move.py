"""The steps of a move. Each first reads what is there, so that it can be repeated after a crash.

Nothing here deletes the original or its disks: only snapshots, and restored disks that no VM has worked on.
"""

import dataclasses
from collections.abc import Iterable
from datetime import timedelta

from gpuhound.api.lifecycle.traces import LABELS, NAME, SOURCE, Traces, labels_for, read_traces, snapshot_name
from gpuhound.api.lifecycle.waiting import settled_vm
from gpuhound.changes import sending
from gpuhound.changes.attempt_log import tell
from gpuhound.changes.polling import poll
from gpuhound.cloud.client import store
from gpuhound.cloud.compute import vm_details
from gpuhound.cloud.compute.changing import storage, vm_changes, vm_copy
from gpuhound.cloud.compute.changing.storage import Stored
from gpuhound.cloud.compute.changing.vm_definition import Definition
from gpuhound.cloud.source import Source
from gpuhound.model.answers.plans import Call
from gpuhound.model.errors import UndecidedError
from gpuhound.model.places import GLOBAL
from gpuhound.model.refusals.failures import ApiError, Cause, Failure
from gpuhound.model.text.words import counted, some
from gpuhound.model.vm import VmDetail

# Google promises no time for a snapshot or a restore, and a large disk can take hours.
_SLOW = timedelta(hours=12)
_POLL_SECONDS = 10


class Move:
    def __init__(self, source: Source, name: str, original: VmDetail) -> None:
        self._source, self._compute = source, source.compute
        self._name = name
        self._original = original
        self._asked_for: set[tuple[str, str]] = set()
        self.unused: set[str] = set()
        """The ids of disks on which this run knows that no VM has worked, whatever Google notes of a failed create."""

    def traces(self) -> Traces:
        """With what this run has asked for, which lists may not show yet."""
        traces = read_traces(self._source, self._name, moving=True)
        traces.require_whole()
        unlisted = self._asked_for - {(each.zone, each.name) for each in traces.stored}
        found = (storage.read(self._compute, zone, name) for zone, name in sorted(unlisted))
        ours = [each for each in found if each and each.labels.get(NAME) == self._name]
        return dataclasses.replace(traces, stored=traces.stored + ours)

    def snapshot(self, original: VmDetail, definition: Definition) -> dict[str, Stored]:
        """A ready snapshot of each disk, by the disk's name."""
        names = {disk["name"]: snapshot_name(original, disk) for disk in definition.disks}
        labels = labels_for(self._name, original)
        missing = [disk for disk in definition.disks if not self._usable(GLOBAL, names[disk["name"]])]
        if missing:
            tell(self._source, f"Taking a snapshot of {some([disk['name'] for disk in missing])}")
            calls = [vm_copy.snapshot_call(self._compute, disk, names[disk["name"]], labels) for disk in missing]
            if failure := self._create(GLOBAL, calls):
                raise sending.refusal(self._source, failure)
        return {disk["name"]: self._made(GLOBAL, names[disk["name"]], disk["id"]) for disk in definition.disks}

    def restore(
        self, original: VmDetail, definition: Definition, snapshots: dict[str, Stored], zone: str, traces: Traces
    ) -> dict[str, str] | Failure:
        """The names of the disks in the zone, by the original's. Those of the zone before are deleted first."""
        wanted = {each.id for each in snapshots.values()}
        self._remove(
            each
            for each in traces.made_from(original)
            if each.id not in wanted and not (each.zone == zone and each.source_id in wanted)
        )
        names, calls, labels = {}, [], labels_for(self._name, original)
        for disk in definition.disks:
            snapshot = snapshots[disk["name"]]
            names[disk["name"]], there = self._place_for(disk["name"], snapshot, zone)
            if not there:
                calls.append(
                    vm_copy.restore_call(self._compute, disk, snapshot.name, zone, names[disk["name"]], labels)
                )
        if calls:
            tell(self._source, f"Restoring {counted(len(calls), 'disk')} in {zone}")
            if failure := self._create(zone, calls):
                return failure
        made = [self._made(zone, name, snapshots[old].id) for old, name in names.items()]
        if busy := [disk.name for disk in made if not self._spare(disk)]:
            return Failure(cause=Cause.ALREADY_EXISTS, message=f"Another VM has taken the disk {some(busy)} in {zone}.")
        self.unused |= {disk.id for disk in made}
        return names

    def rename(self, original: VmDetail, name: str) -> None:
        if original.name == name:
            return
        tell(self._source, f"Renaming {original.name} to {name}")
        self._apply(original, vm_changes.rename_call(self._compute, original, name))

    def conclude(self, original: VmDetail | None) -> Traces:
        """Finishes the copy, or puts everything back if there is none. Returns what is left."""
        traces = self.traces()
        listed = traces.copies_of(self._original)
        copies = [copy for each in listed if (copy := settled_vm(self._source, each.zone, each.id))]
        if len(copies) == 1:  # of two, one has yet to give way
            self._finish(original or self._original, copies[0], traces)
        elif original and not (copies or original.holds_hardware or traces.named):
            self.rename(original, self._name)
            original = vm_details.read_vm(self._compute, original.zone, original.id)
        put_back = not copies and original and original.name == self._name
        self._remove(each for each in traces.made_from(self._original) if put_back or each.zone != GLOBAL)
        return self.traces()

    def _finish(self, original: VmDetail, copy: VmDetail, traces: Traces) -> None:
        """Gives the copy what would have been a danger or a hindrance while its create could still fail."""
        if SOURCE not in copy.labels:
            return
        doomed = {disk.device for disk in original.disks if disk.auto_delete}
        restored = {each.name for each in traces.made_from(original) if each.zone == copy.zone}
        for disk in copy.disks:
            if disk.device in doomed and disk.name in restored and not disk.auto_delete:
                self._apply(copy, vm_changes.auto_delete_call(self._compute, copy, disk.device, True))
        if original.protected and not copy.protected:
            self._apply(copy, vm_changes.protect_call(self._compute, copy))
        whole = vm_changes.read_whole(self._compute, vm_changes.path_of(copy))
        self._apply(copy, vm_changes.unlabel_call(self._compute, copy, whole, LABELS))

    def _remove(self, found: Iterable[Stored]) -> None:
        """Snapshots go last, since they are what shows that a move is unfinished."""
        for listed in sorted((each for each in found if not each.users), key=lambda each: each.zone == GLOBAL):
            if (item := self._settled(listed.zone, listed.id)) and self._spare(item):
                tell(self._source, f"Deleting the {item.kind} {item.name}" + f" in {item.zone}" * (item.zone != GLOBAL))
                sending.delete(self._source, item.zone, storage.delete_call(self._compute, item))

    def _spare(self, item: Stored) -> bool:
        ours = item.labels.get(SOURCE) == self._original.id
        return ours and not item.users and (item.id in self.unused or not item.ever_attached)

    def _place_for(self, name: str, snapshot: Stored, zone: str) -> tuple[str, bool]:
        """The disk's own name if that is free in the zone, and whether an earlier try has restored it there."""
        others = (f"{name[:52]}-{store.digest(snapshot.id, number)[:10]}" for number in range(8))
        for candidate in (name, *others):
            disk = self._usable(zone, candidate)
            if disk is None or (disk.source_id == snapshot.id and self._spare(disk)):
                return candidate, disk is not None
        raise UndecidedError(f"No name is free for a copy of {name} in {zone}.", "Delete the disks of earlier moves.")

    def _usable(self, zone: str, name: str) -> Stored | None:
        """What has the name, once it is ready. One of ours that failed is deleted."""
        item = self._settled(zone, name)
        if item and item.status == "FAILED" and self._spare(item):
            self._remove([item])
            return None
        return item

    def _create(self, zone: str, calls: list[Call]) -> Failure | None:
        """An earlier run's request may have taken a name, so what is there decides."""
        self._asked_for |= {(zone, call.body["name"]) for call in calls if call.body}
        failures = sending.apply_together(self._source, zone, calls, _SLOW)
        return next((failure for failure in failures if failure.cause is not Cause.ALREADY_EXISTS), None)

    def _made(self, zone: str, name: str, source_id: str) -> Stored:
        item = self._settled(zone, name)
        if not (item and item.status == "READY" and item.source_id == source_id):
            raise UndecidedError(f"{name} is not there as it was asked for.", sending.RUN_AGAIN)
        return item

    def _settled(self, zone: str, name: str) -> Stored | None:
        def read(_: object = None) -> Stored | None:
            return storage.read(self._compute, zone, name)

        clock = self._source.clock
        until = clock.now() + _SLOW
        item = poll(
            clock, read(), read, pending=lambda each: bool(each and each.busy), until=until, pause=_POLL_SECONDS
        )
        if item and item.busy:
            raise UndecidedError(f"The {item.kind} {item.name} is still {item.status.lower()}.", sending.RUN_AGAIN)
        return item

    def _apply(self, vm: VmDetail, call: Call) -> None:
        """A refusal may mean that another run has just done the same, which then shows in the VM."""
        try:
            sending.apply(self._source, vm.zone, call)
        except ApiError:
            now = vm_details.read_vm(self._compute, vm.zone, vm.id)
            if now and (now.name, now.labels) == (vm.name, vm.labels):
                raise
