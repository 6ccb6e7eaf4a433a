"""dsub's flags, as its argparse parser takes them: shortened, and some with several values."""

from collections.abc import Sequence

from gpuhound.dialects.syntax.flags import Flags, filled

RELEASE = "0.5.6"
_SWITCHES = (
    "unique-job-id dry-run wait skip summary use-private-address ssh enable-stackdriver-monitoring "
    "block-external-network"
)
_WITH_VALUES = (
    "provider version name tasks image command script env label input input-recursive output output-recursive user "
    "user-project mount retries poll-interval after min-cores min-ram disk-size logging project boot-disk-size "
    "preemptible zones scopes accelerator-type accelerator-count boot-disk-image install-gpu-drivers credentials-file "
    "regions machine-type cpu-platform network subnetwork timeout log-interval nvidia-driver-version service-account "
    "disk-type location"
)
_WITH_LISTS = "tasks env label input input-recursive output output-recursive mount after zones regions scopes"
FLAGS = {f"--{name}": name in _SWITCHES.split() for name in f"{_SWITCHES} {_WITH_VALUES}".split()} | {"-u": False}
"""Whether each stands alone."""


def parsed(words: Sequence[str]) -> Flags:
    """With every flag's name written out."""
    full = list(words)
    for flag in Flags(words, FLAGS).all:
        longer = [name for name in FLAGS if name.startswith(flag.name)]
        if flag.name not in FLAGS and len(longer) == 1:
            full[flag.start] = longer[0] + words[flag.start].removeprefix(flag.name)
    return Flags(full, FLAGS)


def _spans(flags: Flags, name: str) -> list[tuple[int, int]]:
    """Where the flag stands each time, with all the words up to the next flag."""
    starts = [*(flag.start for flag in flags.all), len(flags.words)]
    return [(flag.start, starts[index + 1]) for index, flag in enumerate(flags.all) if flag.name == name]


def lists(flags: Flags, name: str) -> list[list[str]]:
    """The values of each time that it is given."""
    spans = zip(flags.every(name), _spans(flags, name), strict=True)
    return [[flag.value, *flags.words[flag.end : end]] if flag.value else [] for flag, (_, end) in spans]


def surplus(flags: Flags) -> list[str]:
    """The words that belong to no flag."""
    lists_or_unknown = {
        flag.name for flag in flags.all if flag.name not in FLAGS or flag.name[2:] in _WITH_LISTS.split()
    }
    return without(flags, *lists_or_unknown).operands[1:]


def values(flags: Flags, name: str) -> list[str]:
    """Of the last time that it is given."""
    return [filled(name, value) for value in next(reversed(lists(flags, name)), [])]


def without(flags: Flags, *names: str) -> Flags:
    dropped = {index for name in names for span in _spans(flags, name) for index in range(*span)}
    return Flags([word for index, word in enumerate(flags.words) if index not in dropped], FLAGS)
