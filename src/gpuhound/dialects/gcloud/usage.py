"""Check a command against gcloud's own definition of it. The user's gcloud may be newer than the table."""

from collections.abc import Iterable, Iterator, Sequence

from gpuhound.dialects.gcloud.table import TRACKS, CommandSpec, FlagSpec, Rule, release
from gpuhound.dialects.syntax.common import excerpt, near_miss, placeholder_in, whole_number
from gpuhound.dialects.syntax.flags import Flag, Flags
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, unique, warning
from gpuhound.model.text.words import either

# How other commands and tools begin the name of a flag that decides, and the flags that may be meant.
_CONFUSED = {
    ("--gpu", "--num-gpu", "--accelerator-", "--guest-accel"): ("--accelerator",),
    ("--spot", "--flex-start"): ("--provisioning-model",),
    ("--region", "--location", "--zones"): ("--zone", "--location", "--region"),
    ("--count", "--vm-count", "--total-count", "--num-"): ("--count", "--vm-count", "--total-count", "--num-nodes"),
    ("--instance-type", "--machine"): ("--machine-type",),
    ("--subnetwork",): ("--subnet",),
}
_MOST_FLAGS_NAMED = 50


def misuses(spec: CommandSpec, track: str, flags: Flags, names: Sequence[str]) -> list[Finding]:
    unknown = [flag.name for flag in flags.all if flag.name not in spec.flags]
    found = [_unknown_flag(name, spec) for name in list(dict.fromkeys(unknown))[:_MOST_FLAGS_NAMED]]
    tracks = [track if track in spec.tracks else spec.tracks[0]]
    for flag in flags.all:
        if own := spec.flags.get(flag.name):
            found += _misused(flag, own, flags)
            tracks.append(own.track)
            if TRACKS.index(own.track) > TRACKS.index(tracks[0]):
                message = f"gcloud {release()} has {flag.name} only in `gcloud {own.track}`."
                found.append(warning(codes.GCLOUD_VERSION, message, f"If yours refuses it, add `{own.track}`."))
    latest = max(tracks, key=TRACKS.index)
    found += _broken((rule for rule in spec.rules if latest in rule.tracks), flags, complete=not unknown)
    if len(names) < spec.fewest_operands:
        found.append(_invalid("The command needs a name.", "Add one after `create`."))
    elif spec.most_operands is not None and len(names) > spec.most_operands:
        message = f"gcloud does not expect the word {excerpt(str(names[spec.most_operands]))}."
        found.append(_invalid(message, "Remove it, or quote the value that it is part of."))
    elif len(names) > flags.operands_together:
        message = f"gcloud does not expect the word {excerpt(str(names[-1]))}, apart from the other names."
        found.append(_invalid(message, "Put the names together, or quote the value that it is part of."))
    return list(unique(found))


def _invalid(message: str, remedy: str) -> Finding:
    return error(codes.COMMAND_INVALID, message, remedy)


def _unknown(what: str, meant: str | None, *, surely: bool = False, remedy: str = "") -> Finding:
    if meant or surely:
        return _invalid(f"gcloud has no {what}.", f"Did you mean {meant}?" if meant else remedy)
    message = f"gcloud {release()} has no {what}, so that was not checked."
    return warning(codes.GCLOUD_VERSION, message, "Only a newer gcloud can take it.")


def _unknown_flag(name: str, spec: CommandSpec) -> Finding:
    tidy = "--" + name.lstrip("-").lower().replace("_", "-")
    confused = (flag for starts, flags in _CONFUSED.items() if tidy.startswith(starts) for flag in flags)
    # gcloud takes no abbreviations.
    longer = (flag for flag in spec.flags if len(tidy) > 4 and (flag.startswith(tidy) or flag.endswith(tidy[1:])))
    meant = near_miss(tidy, spec.flags) or next((flag for flag in confused if flag in spec.flags), None)
    meant = meant or min(longer, key=lambda flag: (flag.startswith("--no-"), len(flag)), default=None)
    elsewhere = tidy != name or any(tidy in flags for flags in _CONFUSED.values()) or tidy in ("--spot", "--gpus")
    return _unknown(f"flag {excerpt(name)[1:-1]} in this command", meant, surely=elsewhere, remedy="Remove it.")


def _misused(flag: Flag, spec: FlagSpec, flags: Flags) -> Iterator[Finding]:
    name, value = flag.name, flag.value
    if spec.once and len(flags.every(name)) > 1:
        yield _invalid(f"gcloud takes {name} only once.", "Join its values with commas.")
    if value is None:
        if not (spec.switch or spec.optional_value):
            yield _invalid(f"{name} needs a value.", "Add one.")
    elif spec.switch:
        yield _invalid(f"{name} takes no value.", "Give it alone, or leave it out.")
    elif not placeholder_in(value):
        if spec.whole_number and whole_number(value) is None:
            yield _invalid(f"{name} needs a whole number, not {excerpt(value)}.", "Correct it.")
        if spec.choices and _folded(value, spec) not in (_folded(choice, spec) for choice in spec.choices):
            yield _unknown(f"choice {excerpt(value)} for {name}", near_miss(value, spec.choices))
        if spec.pairs or spec.keys:
            yield from _misused_keys(flag, spec)


def _folded(choice: str, spec: FlagSpec) -> str:
    return choice.upper().replace("-", "_") if spec.any_case else choice


def _misused_keys(flag: Flag, spec: FlagSpec) -> Iterator[Finding]:
    keys = [key for key, _ in flag.parts]
    if spec.pairs and (lone := next((key for key, value in flag.parts if value is None), None)):
        remedy = "Write KEY=VALUE. For a comma within a value, see `gcloud topic escaping`."
        yield _invalid(f"{flag.name} has {excerpt(lone)} with no value.", remedy)
    elif other := next((key for key in keys if spec.keys and key not in spec.keys), None):
        yield _unknown(f"key {excerpt(other)} for {flag.name}", near_miss(other, spec.keys))
    elif missing := [key for key in spec.required_keys if key not in keys]:
        yield _invalid(f"Here, {flag.name} needs {' and '.join(missing)}.", "Add it as KEY=VALUE.")


def _broken(rules: Iterable[Rule], flags: Flags, *, complete: bool) -> Iterator[Finding]:
    """A flag that the table lacks may be another way to give what is needed."""
    # Most switches set the same thing as their --no- form.
    given = {spelling for flag in flags.all for spelling in (flag.name, flag.name.replace("--no-", "--", 1))}
    for rule in rules:
        used = [name for names in rule.exclusive for name in [each for each in names if flags.last(each)][:1]]
        if len(used) > 1:
            yield _invalid(f"gcloud does not take {used[0]} with {used[1]}.", "Keep one of them.")
        reason = next((f"with {name}" for name in rule.given if flags.last(name)), None if rule.given else "here")
        if rule.one_of and reason and complete and given.isdisjoint(rule.one_of):
            usual = [name for name in rule.one_of if name in ("--machine-type", "--source-instance-template")]
            yield _invalid(f"gcloud needs {either(usual or rule.one_of)} {reason}.", "Add it.")
