"""What dsub would refuse, or would quietly not do."""

import math
import re
from collections.abc import Iterator

from gpuhound.dialects.dsub.flags import FLAGS, RELEASE, surplus, values
from gpuhound.dialects.dsub.job import spot_attempts
from gpuhound.dialects.syntax.common import excerpt, near_miss, placeholder_in
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, note, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.text.words import either
from gpuhound.model.workload import Workload

_EXCLUSIVE = (("--zones", "--regions"), ("--machine-type", "--min-cores"), ("--machine-type", "--min-ram"))
_NEEDED = (("--project",), ("--logging",), ("--command", "--script"))
_PRIVATE_IMAGE = re.compile(r"[^/]*(?:gcr\.io|pkg\.dev)/")
_MOST_FLAGS_NAMED = 20


def refusals(flags: Flags) -> Iterator[Finding]:
    for name in [flag.name for flag in flags.all if flag.name not in FLAGS][:_MOST_FLAGS_NAMED]:
        message = f"dsub {RELEASE} has no flag {excerpt(name)[1:-1]}."
        meant = near_miss(name, FLAGS)
        yield error(codes.COMMAND_INVALID, message, f"Did you mean {meant}?" if meant else "Remove it.")
    for word in surplus(flags)[:1]:
        message = f"dsub does not expect the word {excerpt(str(word))}."
        yield error(codes.COMMAND_INVALID, message, "Remove it, or quote the value that it is part of.")
    image = flags.value("--image") or ""
    if flags.switch("--use-private-address") and not (placeholder_in(image) or _PRIVATE_IMAGE.match(image)):
        message = "With --use-private-address, dsub takes only an --image from gcr.io or pkg.dev."
        yield error(codes.COMMAND_INVALID, message, "Copy the image to Artifact Registry.")
    for one, other in _EXCLUSIVE:
        if flags.last(one) and flags.last(other):
            yield error(codes.COMMAND_INVALID, f"dsub does not take {one} with {other}.", "Keep one of them.")
    for names in _NEEDED:
        if not flags.last(*names):
            yield error(codes.COMMAND_INVALID, f"dsub needs {either(names)}.", "Add it.")
    for name in ("--zones", "--regions"):
        if any("*" in place or "," in place for place in values(flags, name)):
            message = f"On Batch, {name} takes neither wildcards nor commas."
            yield error(codes.COMMAND_INVALID, message, "Name each place, with spaces between them.")


def surprises(flags: Flags, workload: Workload) -> Iterator[Finding]:
    brought = series_of(workload.shape.machine_type).gpu
    if flags.last("--accelerator-type"):
        if not flags.count("--accelerator-count"):
            message = "Without --accelerator-count, dsub asks Batch for 0 GPUs."
            yield (warning if brought else error)(codes.INVALID_SHAPE, message, "Add --accelerator-count.")
    elif brought or flags.count("--accelerator-count"):
        message = "Without --accelerator-type, dsub gives the container no GPU."
        remedy = f"Add --accelerator-type {brought or 'TYPE'} and --accelerator-count."
        yield warning(codes.FLAG_IGNORED, message, remedy)
    if flags.last("--cpu-platform"):
        yield warning(codes.FLAG_IGNORED, "dsub does not pass --cpu-platform on to Batch.", "Remove it.")
    if 0 < (attempts := spot_attempts(flags)) < math.inf and (flags.count("--retries") or 0) >= attempts:
        message = "Only the Spot attempts were checked. The later ones need standard quota."
        yield note(codes.NOT_CHECKED, message, "Check the command without --preemptible too.")
