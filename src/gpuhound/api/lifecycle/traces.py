"""What moves of a VM have left in the project. Labels tell, so that any machine can finish or undo a move."""

import re
from dataclasses import dataclass

from gpuhound.api.common.inventory import one_vm
from gpuhound.changes.sending import not_answered
from gpuhound.cloud.client import store
from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.compute import vm_details
from gpuhound.cloud.compute.changing import storage
from gpuhound.cloud.compute.changing.storage import Stored
from gpuhound.cloud.compute.changing.vm_changes import Json
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.model.errors import UndecidedError
from gpuhound.model.places import Places
from gpuhound.model.refusals.failures import ApiError, Cause
from gpuhound.model.vm import MOVE_LABELS, VmDetail

# On the snapshots and the new disks for good, and on the copy until it has all its settings.
NAME, SOURCE, RUN = LABELS = MOVE_LABELS
_STEM = 55
_SNAPSHOT_NAME = r".+-move-[0-9a-f]{10}"


def run_of(vm: VmDetail) -> str:
    """Changes whenever the VM has run, and so may have written to its disks."""
    return store.digest(vm.id, vm.started_at and vm.started_at.timestamp())[:10]


def labels_for(name: str, original: VmDetail) -> dict[str, str]:
    return {NAME: name, SOURCE: original.id, RUN: run_of(original)}


def snapshot_name(original: VmDetail, disk: Json) -> str:
    """Another name once the disk may have changed, so that no outdated snapshot is taken for a fresh one."""
    state = store.digest(disk["id"], run_of(original), disk.get("lastAttachTimestamp"))
    return f"{disk['name'][:47]}-move-{state[:10]}"


def snapshots_of_moves(source: Source, *, needed: bool) -> list[Stored]:
    """A backup tool may copy a disk's labels to its own snapshots, so the name has to be ours too.

    Unless they are `needed`, the caller need not be able to list snapshots.
    """
    try:
        labelled = storage.snapshots_with(source.live("disks and their snapshots"), NAME)
    except ApiError as refusal:
        if needed or refusal.failure.cause is not Cause.PERMISSION:
            raise
        return []
    return [each for each in labelled if re.fullmatch(_SNAPSHOT_NAME, each.name)]


@dataclass(frozen=True)
class Traces:
    name: str
    vms: list[VmDetail]
    """Those that have the name, or one that an original would be given."""
    stored: list[Stored]
    """The snapshots and disks that moves of this name have made."""
    names_before: dict[str, str]
    """By id, the name under which each VM of the project was moved."""
    unreachable: tuple[str, ...] | None = None

    @property
    def named(self) -> list[VmDetail]:
        return [vm for vm in self.vms if vm.name == self.name]

    @property
    def originals(self) -> list[VmDetail]:
        """Those that a move has renamed."""
        return [vm for vm in self.vms if vm.name != self.name and self.made_from(vm)]

    def made_from(self, original: VmDetail) -> list[Stored]:
        return [each for each in self.stored if each.labels.get(SOURCE) == original.id]

    def copies_of(self, original: VmDetail) -> list[VmDetail]:
        used = {each.zone for each in self.made_from(original) if self.name in each.users}
        others = (vm for vm in self.named if vm.id != original.id)
        return [vm for vm in others if vm.labels.get(SOURCE) == original.id or vm.zone in used]

    def twins_of(self, vm: VmDetail) -> list[VmDetail]:
        """Its originals and its copies, over any number of moves."""

        def copied(original: VmDetail, other: VmDetail) -> bool:
            on_its_disks = (each.zone == other.zone and other.name in each.users for each in self.made_from(original))
            return other.labels.get(SOURCE) == original.id or any(on_its_disks)

        line = [vm]
        for known in line:  # it grows on the way
            ids = {each.id for each in line}
            line += [each for each in self.vms if each.id not in ids and (copied(each, known) or copied(known, each))]
        return line[1:]

    def unfinished(self, original: VmDetail) -> bool:
        made = self.made_from(original)
        if any(SOURCE in copy.labels for copy in self.copies_of(original)):
            return True
        return bool(made) and not any(each.users for each in made)

    def has_run_since(self, original: VmDetail) -> bool:
        """Since the snapshots that its copy was made from."""
        runs = {each.labels.get(RUN) for each in self.made_from(original) if each.users}
        return original.holds_hardware or bool(runs - {run_of(original)})

    def old_name(self) -> str:
        taken, stem = {vm.name for vm in self.vms}, f"{self.name[:_STEM]}-old"
        return next(name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if name not in taken)

    def subject(self, places: Places) -> VmDetail:
        """The VM that `start` is about: the one of the name, or the original of a move that has not ended."""
        here = [vm for vm in self.originals if places.allows(vm.zone)]
        for original in sorted(here, key=lambda vm: -int(vm.created_at.timestamp() if vm.created_at else 0)):
            copies = self.copies_of(original)
            strangers = [vm for vm in self.named if vm not in copies and places.allows(vm.zone)]
            if not strangers and (self.unfinished(original) or copies):
                return original if self.unfinished(original) else copies[0]
        return one_vm(self.name, Listed(self.vms, self.unreachable), places, certain=True)

    def require_whole(self) -> None:
        if self.unreachable is not None:
            message = f"Could not make sure that {self.name} has no copy yet: {not_answered(self.unreachable)}"
            raise UndecidedError(message, "Run the command again.")


def read_traces(source: Source, name: str, *, moving: bool) -> Traces:
    compute, listing = source.compute, Pending(lambda: snapshots_of_moves(source, needed=moving))
    vms = vm_details.vms_named(compute, f"{name[:_STEM]}({name[_STEM:]}|-old.*)")
    every = listing.result()
    stored, gaps = [each for each in every if each.labels[NAME] == name], [vms.unreachable]
    if moving or stored:
        disks = storage.disks_with(compute, NAME, name)
        stored, gaps = stored + disks.items, [*gaps, disks.unreachable]
    ours = [vm for vm in vms.items if vm.name == name or re.search(r"-old(-[0-9]+)?$", vm.name)]
    names_before = {each.labels.get(SOURCE, ""): each.labels[NAME] for each in every}
    return Traces(name, ours, stored, names_before, next((gap for gap in gaps if gap is not None), None))
