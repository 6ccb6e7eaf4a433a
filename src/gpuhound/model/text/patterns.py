"""From what people type to accelerator names."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise

from gpuhound.model.errors import InputError
from gpuhound.model.hardware import GPUS, gpu_facts
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import gpuhound

LONGEST_PATTERN = 100
MOST_WAYS = 10_000
_MEMORY = re.compile(r"(>=)?\s*([0-9]{1,6})\s*gi?b\s*(\+)?", re.IGNORECASE)
_TIMES = re.compile(r"([1-9][0-9]?) ?x[ -]?([a-z][\w-]*)|([a-z][\w-]*(?:[0-9]|gb))[ -]?x ?([1-9][0-9]?)", re.IGNORECASE)
_REGEX_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\??|\S", re.DOTALL)


def matching_gpus(pattern: str, live: Iterable[str] = ()) -> list[str]:
    """A whole name, else a run of whole words in one, else one card's memory, else a regular expression."""
    if len(pattern) > LONGEST_PATTERN:
        raise InputError(f"A GPU pattern has at most {LONGEST_PATTERN} characters.")
    pattern = pattern.strip()
    names = sorted(name for name in {*GPUS, *live} if name.endswith("-vws") == ("vws" in pattern.lower()))
    if named := _named(pattern, names):
        return named
    if size := _MEMORY.fullmatch(pattern):
        least, most = int(size[2]), math.inf if size[1] or size[3] else int(size[2])
        return [name for name in names if least <= (gpu_facts(name).memory_gb or -1) <= most]
    if pattern.endswith("+") and (named := _named(pattern[:-1], names)):
        memory = gpu_facts(named[0]).memory_gb or 80
        raise InputError(f"GPUs have no order, so {pattern!r} means nothing.", f"Ask by memory, as in {memory}gb+.")
    if re.fullmatch(r"[\w|-]+", pattern):
        return [name for name in names if any(_has_part(name, part) for part in pattern.lower().split("|"))]
    return _searched(pattern, names)


def memory_asked(text: str) -> int | None:
    """The GB in `48gb` or `80gb+`, unless that is part of a GPU's name, as `80gb` is."""
    size = _MEMORY.fullmatch(text.strip())
    return int(size[2]) if size and not _named(text.strip(), list(GPUS)) else None


def is_card_size(text: str) -> bool:
    """Whether it reads as an amount of memory, but stands for the GPUs that are named after it."""
    return bool(_MEMORY.fullmatch(text.strip())) and memory_asked(text) is None


def _named(pattern: str, names: list[str]) -> list[str]:
    words = re.sub(r"[\s_-]+", "-", pattern.lower())
    whole = [name for name in names if words == name or words in gpu_facts(name).aliases]
    return whole or [name for name in names if f"-{words}-" in f"-{name}-"]


def _has_part(name: str, part: str) -> bool:
    """Part of a model's name is another model: the A10 is no A100, and the B300 no GB300."""
    before = "(?<![a-z])" if re.match(r"[a-z]+[0-9]", part) else ""
    after = "(?![0-9])" if re.search(r"(?<![a-z])[a-z]{1,2}[0-9]+$", part) else ""
    return bool(part and re.search(before + re.escape(part) + after, name))


def _searched(pattern: str, names: list[str]) -> list[str]:
    try:
        expression = re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise InputError(f"{pattern!r} is neither a GPU name nor a regular expression: {error}.") from None
    if _ways_to_match(pattern) > MOST_WAYS:
        message = f"The regular expression {pattern!r} could take too long to match."
        raise InputError(message, "Repeat no group, and use at most four of *, + and {}.")
    return [name for name in names if expression.search(name)]


def _ways_to_match(pattern: str) -> float:
    """A rough bound on backtracking, since a match cannot be given a time limit. The pattern is valid."""
    if "#" in pattern:  # a comment could hide the brackets, and no GPU has this in its name
        return math.inf
    groups = [[1]]  # for each open group, the ways of each of its alternatives
    for before, token in pairwise(["", *_REGEX_TOKEN.findall(pattern)]):
        if token.startswith("("):
            groups.append([1])
        elif token == ")":
            inner = sum(groups.pop())
            groups[-1][-1] *= inner
        elif token == "|":
            groups[-1].append(1)
        elif token in ("*", "+", "{"):
            if before == ")":
                return math.inf
            groups[-1][-1] *= 10
        elif token == "?":
            groups[-1][-1] *= 2
    return sum(groups[0])


def require_gpus(pattern: str, live: Iterable[str] = (), *, vm_names: set[str] | None = None) -> list[str]:
    """`vm_names` is for where the pattern could have been one of those."""
    live = list(live)
    if found := matching_gpus(pattern, live):
        return found
    if size := _MEMORY.fullmatch(pattern.strip()):
        hint = "" if size[1] or size[3] else f" {size[2]}gb+ takes the larger ones."
        raise InputError(f"No GPU has {size[2]} GB of memory.{hint}", gpuhound("types", project=None))
    spellings = {short_gpu(name) for name in (*GPUS, *live) if not name.endswith("-vws")}
    spellings |= {spelling.partition("-")[0] for spelling in spellings}
    hint = did_you_mean(short_gpu(pattern.lower().replace("_", "-")), spellings | (vm_names or set()))
    what = "GPU type" if vm_names is None else "GPU type or GPU VM"
    raise InputError(f"No {what} matches {pattern!r}.{hint}", gpuhound("types", project=None))


def require_one_gpu(pattern: str, live: Iterable[str] = ()) -> str:
    first, *others = require_gpus(pattern, live)
    if others:
        raise InputError(
            f"{pattern!r} matches several GPU types: {', '.join([first, *others])}.",
            f"Name one of them, such as {short_gpu(first)}.",
        )
    return first


def split_count(gpu: str) -> tuple[str, int | None]:
    """PATTERN[:COUNT] as its two parts. `8xh100` and `h100x8` mean h100:8."""
    if times := _TIMES.fullmatch(gpu.strip()):
        return times[2] or times[3], int(times[1] or times[4])
    pattern, colon, count = gpu.rpartition(":")
    if not gpu.strip():
        raise InputError("The GPU is empty.", gpuhound("types", project=None))
    if not colon or pattern.endswith("(?"):
        return gpu, None
    if not pattern.strip() or not re.fullmatch(r"\s*[1-9][0-9]{0,3}\s*", count):
        raise InputError(f"{gpu!r} is not GPU[:COUNT], where the count is a whole number from 1, as in t4:2.")
    return pattern, int(count)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, sorted(choices), cutoff=0.5)
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""
