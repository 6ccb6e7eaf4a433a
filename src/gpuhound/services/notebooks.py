"""Vertex AI Workbench, whose instances are VMs in the project and draw on Compute Engine's quota."""

from typing import ClassVar

from gpuhound.engine.interface import Service
from gpuhound.model.workload import PREFERRED_DISK, Disk

DEFAULT_MACHINE = "e2-standard-4"
BOOT_DISK = Disk(150, PREFERRED_DISK, boot=True)
DATA_DISK = Disk(100)


class Notebook(Service, frozen=True):
    direct: ClassVar[bool] = False
    chooses_model: ClassVar[bool] = False
