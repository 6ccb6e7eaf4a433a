"""Write the table of gcloud's flags from the installed gcloud's own parsers: python -m scripts.make_gcloud_flags

To teach gpuhound the flags of another command, add it to COMMANDS and run this again.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMANDS = (
    "ai custom-jobs create",
    "batch jobs submit",
    "compute future-reservations create",
    "compute instance-templates create",
    "compute instances bulk create",
    "compute instances create",
    "compute reservations create",
    "container clusters create",
    "container node-pools create",
)
TRACKS = ("ga", "beta", "alpha")
TABLE = Path(__file__).parents[1] / "src/gpuhound/dialects/gcloud/flags.json"
Json = dict[str, Any]


def load_gcloud(home: str) -> Any:
    """gcloud's tree of commands, with no configuration, no credentials and no look at the metadata server."""
    program = shutil.which("gcloud") or sys.exit("gcloud is not installed.")
    library = Path(program).resolve().parents[1] / "lib"
    sys.path[:0] = [str(library), str(library / "third_party")]
    sys.dont_write_bytecode = True
    os.environ.update(
        CLOUDSDK_CONFIG=home,
        NO_GCE_CHECK="true",
        CLOUDSDK_CORE_CHECK_GCE_METADATA="false",
        CLOUDSDK_METRICS_ENVIRONMENT="test",
    )
    from googlecloudsdk import gcloud_main

    return gcloud_main.CreateCLI([])._TopElement()


def describe_flag(action: Any) -> Json:
    parse = action.type
    choices = sorted(map(str, action.choices or ()))
    spec = getattr(parse, "spec", None)
    is_dict = type(parse).__name__ == "ArgDict"
    described = {
        "switch": action.nargs == 0,
        "optional_value": action.nargs in ("?", "*"),
        "once": type(action).__name__ == "StoreOnceAction",
        "whole_number": parse is int,
        "choices": [] if hasattr(parse, "element_type") else choices,  # A list has choices for each element.
        "any_case": bool(choices) and parse is not None and _reads_as(parse, choices[0].swapcase(), choices[0]),
        "pairs": is_dict and not parse.allow_key_only,
        "keys": sorted(spec) if is_dict and spec else [],
        "required_keys": sorted(parse.required_keys) if is_dict else [],
    }
    return {key: value for key, value in described.items() if value}


def _reads_as(parse: Any, text: str, choice: str) -> bool:
    try:
        return str(parse(text)) == choice
    except Exception:  # gcloud's parsers raise errors of their own.
        return False


def describe_rules(group: Any, *, required: bool = True) -> Iterator[Json]:
    """Which flags exclude each other, and which are needed: always, or once another of their group is given."""
    members = list(dict.fromkeys(tuple(_names(member, group)) for member in group.arguments))
    if group.is_mutex and len(alternatives := [names for names in members if names]) > 1:
        yield {"exclusive": alternatives}
    for member in group.arguments:
        needed = member.is_required and not group.is_mutex and not _has_operand(member)
        if needed and not (member.is_group and any(inner.is_required for inner in member.arguments)):
            names = _names(member, group)
            if required:
                yield {"one_of": names}
            elif others := sorted(set(_names(group, group)) - set(names)):
                yield {"one_of": names, "given": others}
        if member.is_group:
            yield from describe_rules(member, required=required and needed)


def _names(member: Any, group: Any) -> list[str]:
    """Its flags. `--x` and `--no-x` are one member where they set the same thing."""
    if member.is_group:
        return sorted({name for inner in member.arguments for name in _names(inner, member)})
    alike = (other for other in group.arguments if not other.is_group and other.dest == member.dest)
    return sorted(name for other in alike for name in other.option_strings)


def _has_operand(member: Any) -> bool:
    return any(map(_has_operand, member.arguments)) if member.is_group else not member.option_strings


def flags_of(command: Any) -> dict[str, Json]:
    actions = command._parser._option_string_actions
    return {name: describe_flag(actions[name]) for name in sorted(actions) if not name.startswith("---")}


def describe_command(top: Any, name: str, shared: Json) -> Json:
    flags: dict[str, Json] = {}
    rules: dict[str, list[str]] = {}
    tracks: list[str] = []
    for track in TRACKS:
        if command := top.LoadSubElementByPath([*([] if track == "ga" else [track]), *name.split()]):
            for flag, described in flags_of(command).items():
                known = flags.setdefault(flag, described | ({"track": track} if tracks else {}))
                # What a later track adds may have reached the others by the time that the table is used.
                for key in ("choices", "keys"):
                    if key in known:
                        known[key] = sorted({*known[key], *described.get(key, ())})
            tracks.append(track)
            for rule in dict.fromkeys(map(json.dumps, describe_rules(command.ai))):
                rules.setdefault(rule, []).append(track)
            operands = [action.nargs for action in command.ai.positional_args if action.nargs != argparse.REMAINDER]
    own = {flag: flags[flag] for flag in sorted(flags) if flags[flag] != shared.get(flag)}
    return {
        "tracks": tracks,
        "fewest_operands": sum(nargs in (None, "+") for nargs in operands),
        "most_operands": None if {"+", "*"} & set(operands) else len(operands),
        "flags": own,
        "rules": [json.loads(rule) | {"tracks": on} for rule, on in rules.items()],
    }


def make_table(top: Any) -> Json:
    from googlecloudsdk.core import config

    shared = flags_of(top)
    commands = {name: describe_command(top, name, shared) for name in COMMANDS}
    return {"release": config.CLOUD_SDK_VERSION, "shared": shared, "commands": commands}


def lines(value: Any) -> str:
    """JSON with a line for each flag, so that a new release of gcloud makes a readable difference."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not any(isinstance(one, dict) for one in inner):
        return json.dumps(value, separators=(",", ":"))
    labels = [f"{json.dumps(key)}:" for key in value] if isinstance(value, dict) else [""] * len(value)
    rows = ",\n".join(label + lines(one) for label, one in zip(labels, inner, strict=True))
    return f"{{\n{rows}\n}}" if isinstance(value, dict) else f"[\n{rows}\n]"


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        TABLE.write_text(lines(make_table(load_gcloud(home))) + "\n")


if __name__ == "__main__":
    main()
