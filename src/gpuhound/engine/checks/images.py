"""Does each image exist, fit on its disk, and suit the machine?"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.engine.interface import RequestCase, Unread, check
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Severity, error, graded
from gpuhound.model.hardware import IMAGES as DEFAULT_IMAGES, architecture_of, series_of
from gpuhound.model.project.environment import IMAGES, Image, ImageLookup
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.setup import split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.vm import image_of
from gpuhound.model.workload import PREFERRED_IMAGE, Disk, Setting, Workload


def image_needs(workload: Workload) -> Needs:
    """gpuhound's own choice turns on the machine type, which a search has yet to pick."""
    paths = [path for disk in workload.disks if (path := image_of(disk, workload))]
    preferred = any(disk.image == PREFERRED_IMAGE for disk in workload.disks)
    needs = Needs.of(IMAGES, *paths, *(DEFAULT_IMAGES.values() if preferred else ())) if paths else Needs()
    others = (_OthersIfMissing(image_of(disk, workload) or "", disk.other_images) for disk in workload.disks)
    return replace(needs, then=tuple(each for each in others if each.others))


class _OthersIfMissing(Struct, frozen=True):
    first: str
    others: tuple[str, ...]

    def __call__(self, snapshot: Snapshot) -> Needs:
        found = snapshot.entry(IMAGES, self.first)
        return Needs.of(IMAGES, *self.others, optional=True) if found and not found.image else Needs()


def _meant(disk: Disk, workload: Workload, snapshot: Snapshot) -> Disk:
    """The first of its images that exists, or could not be read."""
    for path in (image_of(disk, workload) or "", *disk.other_images) if disk.other_images else ():
        if not (found := snapshot.entry(IMAGES, path)) or found.image:
            return replace(disk, image=path, other_images=())
    return disk


def with_image_sizes(workload: Workload, snapshot: Snapshot) -> Workload:
    def sized(disk: Disk) -> Disk:
        found = snapshot.entry(IMAGES, image_of(disk, workload) or "")
        return replace(disk, size_gb=found.image.size_gb, sized=True) if found and found.image else disk

    disks = (_meant(disk, workload, snapshot) for disk in workload.disks)
    return replace(workload, disks=tuple(disk if disk.sized else sized(disk) for disk in disks))


def boot_image(workload: Workload, snapshot: Snapshot) -> Image | None:
    paths = (image_of(disk, workload) for disk in workload.disks if disk.boot)
    found = snapshot.entry(IMAGES, next(paths, None) or "")
    return found.image if found else None


@check(
    RequestCase,
    reads=image_needs,
    unread=Unread.NOTE,
    about=[Setting.IMAGE],
    applies=lambda workload: workload.setup and Setting.IMAGE not in workload.planned,
    forceable=True,
)
def images_can_be_used(case: RequestCase) -> Iterator[Finding]:
    workload = case.workload
    for disk in workload.disks:
        path = image_of(disk, workload) or ""
        if found := case.snapshot.entry(IMAGES, path):
            yield from _is_current(path, found)
            if found.image:
                yield from _fits(found.image, disk)
    if image := boot_image(workload, case.snapshot):
        yield from _suits(image, workload)


def _is_current(path: str, found: ImageLookup) -> Iterator[Finding]:
    (project, rest), image, name = split_path(path, ""), found.image, last_segment(path)
    if not image:
        kind = "current image in family" if "/family/" in rest else "image"
        severity, message = Severity.ERROR, f"{project} has no {kind} {name}."
    elif image.state in ("OBSOLETE", "DELETED"):
        severity, message = Severity.ERROR, f"The image {name} is {image.state.lower()}, and can no longer be used."
    elif image.state == "DEPRECATED":
        severity, message = Severity.WARNING, f"The image {name} is deprecated, and gets no more updates."
    else:
        return
    if closest := max(found.families, key=lambda family: (_similarity(name, family), family), default=None):
        message += f" The closest current family is {closest}."
        edits = (Edit(Setting.IMAGE, f"projects/{project}/global/images/family/{closest}", safe=False),)
        yield graded(codes.IMAGE, severity, message, setting=Setting.IMAGE, edits=edits)
    else:
        listing = gcloud("compute images list", no_standard_images=True, project=project)
        yield graded(codes.IMAGE, severity, message, listing, setting=Setting.IMAGE)


def _similarity(name: str, family: str) -> tuple[bool, float]:
    """A family's first word is its framework or its operating system."""
    from difflib import SequenceMatcher

    return name.split("-")[0] == family.split("-")[0], SequenceMatcher(None, name, family).ratio()


def _fits(image: Image, disk: Disk) -> Iterator[Finding]:
    if disk.sized and disk.size_gb < image.size_gb:
        message = f"{image.name} needs a disk of at least {image.size_gb} GB, not {disk.size_gb}."
        edits = (Edit(Setting.BOOT_DISK_SIZE, image.size_gb, safe=False),) if disk.boot else ()
        yield error(codes.IMAGE, message, "" if edits else "Make the disk larger.", setting=Setting.DISKS, edits=edits)


def _suits(image: Image, workload: Workload) -> Iterator[Finding]:
    machine, setup = workload.shape.machine_type, workload.vm_setup
    own = architecture_of(machine) if machine else None
    if own and image.architecture in {"ARM64", "X86_64"} - {own}:
        message = f"{image.name} is built for {image.architecture}, and {machine} is {own}."
        yield error(codes.IMAGE, message, f"Use an image for {own}.", setting=Setting.IMAGE)
    if "GVNIC" in (series_of(machine).nic, *(nic.type for nic in setup.nics)) and "GVNIC" not in image.features:
        message = f"{image.name} lacks the guest OS feature GVNIC, which this VM's network interface needs."
        remedy = "Use an image that has it, or make one from this with --guest-os-features=GVNIC."
        yield error(codes.IMAGE, message, remedy, setting=Setting.IMAGE)
    if setup.secure_boot and "UEFI_COMPATIBLE" not in image.features:
        message = f"{image.name} lacks the guest OS feature UEFI_COMPATIBLE, which Secure Boot needs."
        yield error(codes.IMAGE, message, "Use an image that supports Shielded VM.", setting=Setting.IMAGE)


@check(RequestCase, applies=lambda workload: workload.vm_setup.secure_boot and workload.shape.gpu)
def driver_is_signed(case: RequestCase) -> Iterator[Finding]:
    """No field of an image shows it."""
    paths = (image_of(disk, case.workload) or "" for disk in case.workload.disks if disk.boot)
    is_ubuntus = split_path(next(paths, ""), "")[0] == split_path(DEFAULT_IMAGES["ubuntu"], "")[0]
    message = "Secure Boot loads only signed kernel modules. With an unsigned NVIDIA driver, the VM has no GPU."
    remedy = "If nvidia-smi fails, use a signed driver, as in Ubuntu's accelerator images, and not one built at boot."
    if is_ubuntus:
        remedy = "This image's driver should be signed, so do not replace it with one that is built on the VM."
    severity = Severity.NOTE if is_ubuntus else Severity.WARNING
    yield graded(codes.IMAGE_DRIVER, severity, message, remedy, setting=Setting.SECURE_BOOT)
