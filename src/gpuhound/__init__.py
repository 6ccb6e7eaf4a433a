"""Get GPUs on Google Cloud without trial and error.

>>> import gpuhound
>>> gpuhound.find(gpuhound.Session(demo=True), "t4").best.zone
'us-central1-f'
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpuhound.api import future as future, quota as quota, reservations as reservations, why as why
    from gpuhound.api.batch_jobs import jobs as jobs
    from gpuhound.api.catalog import types as types, zones as zones
    from gpuhound.api.checking.check import (
        check as check,
        check_command as check_command,
        check_job as check_job,
        submit as submit,
    )
    from gpuhound.api.doctor import doctor as doctor
    from gpuhound.api.finding.emit import emit as emit
    from gpuhound.api.finding.find import find as find
    from gpuhound.api.launching.launch import launch as launch
    from gpuhound.api.lifecycle.commands import delete as delete, ssh as ssh, start as start, stop as stop
    from gpuhound.api.overview import snapshot as snapshot
    from gpuhound.api.session import Session as Session
    from gpuhound.api.values import *  # noqa: F403
    from gpuhound.api.vm_list import vms as vms
    from gpuhound.page import report as report

# Each name is imported when first used, since start-up is most of a command's time.
_NAMES = {
    "api.batch_jobs": ["jobs"],
    "api.catalog": ["types", "zones"],
    "api.checking.check": ["check", "check_command", "check_job", "submit"],
    "api.doctor": ["doctor"],
    "api.finding.emit": ["emit"],
    "api.finding.find": ["find"],
    "api.launching.launch": ["launch"],
    "api.lifecycle.commands": ["delete", "ssh", "start", "stop"],
    "api.overview": ["snapshot"],
    "api.session": ["Session"],
    "api.vm_list": ["vms"],
    "page": ["report"],
}
_MODULES = ["future", "quota", "reservations", "why"]


def __dir__() -> list[str]:
    values = (name for name in vars(import_module("gpuhound.api.values")) if name[0].isupper())
    return [*_MODULES, *(name for names in _NAMES.values() for name in names), *values]


if not TYPE_CHECKING:  # a type checker would take any name for an attribute

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"gpuhound.api.{name}")
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"gpuhound.{module}"), name)
        if name == "__all__":
            return __dir__()
        if name[:1].isupper() and name in __dir__():
            return getattr(import_module("gpuhound.api.values"), name)
        raise AttributeError(f"module 'gpuhound' has no attribute {name!r}")
