"""Images and their families."""

import contextlib

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.project.environment import Image, ImageLookup
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.setup import split_path


class _Feature(Wire):
    type: str = ""


class _Deprecation(Wire):
    state: str = "ACTIVE"


class _Listed(Wire):
    family: str = ""
    deprecated: _Deprecation | None = None

    @property
    def state(self) -> str:
        return self.deprecated.state if self.deprecated else "ACTIVE"


class _Image(_Listed, kw_only=True):
    name: str
    disk_size_gb: int = 10
    architecture: str | None = None
    guest_os_features: list[_Feature] = []

    def image(self) -> Image:
        features = tuple(feature.type for feature in self.guest_os_features)
        return Image(self.name, self.disk_size_gb, self.architecture, features, self.state)


def look_up(compute: Compute, reference: str) -> ImageLookup:
    project, path = split_path(reference, compute.project)
    wire = compute.of(project).get_or_none(path, _Image)
    image = wire.image() if wire else None
    current = image and image.state == "ACTIVE"
    return ImageLookup(image, () if current else _current_families(compute.of(project)))


def _current_families(compute: Compute) -> tuple[str, ...]:
    """They are only a suggestion. Public projects keep thousands of deprecated images."""
    with contextlib.suppress(ApiError):
        listed = compute.list("global/images", _Listed, "deprecated.state != DEPRECATED")
        return tuple(sorted({each.family for each in listed if each.family and each.state == "ACTIVE"}))
    return ()
