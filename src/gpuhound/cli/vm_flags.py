"""The flags of `launch` and `find` that describe the VM, spelt as gcloud spells them."""

import re
from typing import IO, Any

from gpuhound.model.errors import InputError
from gpuhound.model.places import split_list
from gpuhound.model.setup import ExistingDisk
from gpuhound.model.text.flag_values import key_values, size_in_mebibytes
from gpuhound.model.text.names import resource_name
from gpuhound.model.vm import MOST_DISK_GB, MOST_METADATA_BYTES, VmSettings
from gpuhound.model.workload import Disk


def take_settings(given: dict[str, Any]) -> VmSettings:
    """Removes these flags from `given`, which has at least those of `options.vm_settings`."""
    account, no_account = given.pop("service_account", None), given.pop("no_service_account", None)
    scopes = split_list(given.pop("scopes", ()))
    if no_account and (account or scopes):
        raise InputError("--no-service-account does not go with --service-account or --scopes.")
    return VmSettings(
        image=_image(given.pop("image", None), given.pop("image_family", None), given.pop("image_project", None)),
        boot_disk_gb=_gigabytes(given.pop("boot_disk_size")),
        boot_disk_type=given.pop("boot_disk_type"),
        kms_key=_kms_key(given.pop("boot_disk_kms_key")),
        data_disks=tuple(map(_new_disk, given.pop("create_disk", ()))),
        existing_disks=tuple(map(_existing_disk, given.pop("disk", ()))),
        secure_boot=given.pop("shielded_secure_boot"),
        tags=split_list(given.pop("tags")),
        network=given.pop("network"),
        subnets=split_list(given.pop("subnet")),
        external_address=not given.pop("no_address"),
        service_account="none" if no_account else account,
        scopes=scopes,
        labels=_pairs("--labels", given.pop("labels")),
        metadata=_pairs("--metadata", given.pop("metadata", ())) | _script(given.pop("startup_script", None)),
        template=given.pop("template", None),
    )


def _image(image: str | None, family: str | None, project: str | None) -> str | None:
    if (image and family) or (project and not (image or family)):
        raise InputError("Give --image or --image-family, and --image-project only with one of them.")
    name = f"family/{family}" if family else image
    return f"projects/{project}/global/images/{name}" if project and "projects/" not in (name or "") else name


def _gigabytes(size: str | None) -> int | None:
    if size is None:
        return None
    gigabytes, rest = divmod(size_in_mebibytes(size.strip()) or 0, 1024)
    if rest or not 10 <= gigabytes <= MOST_DISK_GB:
        raise InputError(f"{size!r} is not a disk size from 10GB to 64TB.")
    return gigabytes


def _kms_key(path: str | None) -> str | None:
    if path is not None and not re.fullmatch(r"projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/.+", path):
        raise InputError(f"--boot-disk-kms-key takes projects/P/locations/L/keyRings/R/cryptoKeys/K, not {path!r}.")
    return path


def _new_disk(text: str) -> Disk:
    pairs = _pairs("--create-disk", (text,))
    if "size" not in pairs or pairs.keys() - {"size", "type", "name"}:
        raise InputError(f"--create-disk takes size=SIZE, and perhaps type=TYPE and name=NAME, not {text!r}.")
    name = resource_name(pairs["name"], "a disk") if "name" in pairs else None
    return Disk(_gigabytes(pairs["size"]) or 0, pairs.get("type"), name=name)


def _existing_disk(text: str) -> ExistingDisk:
    pairs = _pairs("--disk", (text,))
    if not pairs.get("name") or pairs.keys() - {"name", "mode"} or pairs.get("mode", "rw") not in ("ro", "rw"):
        raise InputError(f"--disk takes name=NAME, and perhaps mode=ro, not {text!r}.")
    return ExistingDisk(pairs["name"], read_only=pairs.get("mode") == "ro")


def _pairs(flag: str, values: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for key, value in (pair for text in values for pair in key_values(text, commas_in_values=True) or [(text, None)]):
        if value is None or not re.fullmatch(r"[\w-]{1,128}", key):
            text = key if value is None else f"{key}={value}"
            raise InputError(f"{flag} takes KEY=VALUE, not {text!r}.")
        pairs[key] = value
    return pairs


def _script(file: IO[str] | None) -> dict[str, str]:
    """Read as text, so that a script saved on Windows loses its carriage returns."""
    try:
        return {"startup-script": file.read(MOST_METADATA_BYTES + 1)} if file else {}
    except UnicodeError:
        raise InputError("The start-up script is not UTF-8 text.") from None
