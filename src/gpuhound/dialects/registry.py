"""The dialects. Each is imported only when it is wanted, since start-up is most of a command's time."""

from importlib import import_module

from gpuhound.dialects.interface import Dialect, Document, Input
from gpuhound.model.errors import InputError
from gpuhound.model.limits import MOST_INPUT_BYTES
from gpuhound.model.text.words import either

DIALECTS = (
    ("terraform", "gpuhound.dialects.terraform.dialect"),
    ("shell", "gpuhound.dialects.script.dialect"),
    ("vertex", "gpuhound.dialects.vertex.dialect"),
    ("kubernetes", "gpuhound.dialects.kubernetes"),
)
"""A name, and the module whose `DIALECT` it is, in the order in which they are offered an input."""
_BY_NAME_ONLY = (
    ("batch", "gpuhound.dialects.batch.dialect"),
    ("gcloud", "gpuhound.dialects.gcloud.dialect"),
    ("wb", "gpuhound.dialects.wb"),
    ("gke", "gpuhound.dialects.gke.dialect"),
    ("dsub", "gpuhound.dialects.dsub.dialect"),
    ("nextflow", "gpuhound.dialects.nextflow"),
)


def dialect(name: str) -> Dialect:
    modules = dict(DIALECTS + _BY_NAME_ONLY)
    if name not in modules:
        raise InputError(f"{name!r} is not a dialect.", f"Use {either(modules)}.")
    found: Dialect = import_module(modules[name]).DIALECT
    return found


def read(given: Input) -> Document:
    """What no dialect recognises is taken for a job, whose reader says what it lacks."""
    if (size := len(given.data)) > MOST_INPUT_BYTES:
        raise InputError(f"The input is larger than {MOST_INPUT_BYTES >> 20} MB, the most that is read.")
    if given.path and not given.data:
        raise InputError(f"{given.name} is empty.", "If a command wrote it, see why that gave nothing.")
    if not (given.data or given.words):
        raise InputError("The input is empty.", "If it was piped, see why the command before it gave nothing.")
    offered = (each for name, _ in DIALECTS if size <= (each := dialect(name)).most_bytes)
    recognised = (each for each in offered if each.recognises(given))
    return (next(recognised, None) or dialect("batch")).read(given)
